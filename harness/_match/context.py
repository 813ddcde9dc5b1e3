"""Whether a report shows that its job does what a repro's trigger says."""

import ast
import functools
import re
from collections.abc import Iterator

from harness._catalogue.patterns import Pattern, parse_pattern
from harness._catalogue.triggers import Trigger, Variable
from harness._logs.report import Report

_EACH_END = 100_000  # Characters. A job says what it is at the start, and fails at the end.
_DTENSOR = r"dtensor|distributed[./]_?tensor|tensor.parallel"
_CHECKPOINTING = r"utils[./\\]checkpoint|(?:gradient|activation).checkpoint|recompute_fn"
# How a part of torch shows in stacks and in prose. The longest prefix of a name counts.
_FEATURES = {
    "torch.nn.parallel.DistributedDataParallel": (
        r"(?<![a-z])ddp|DistributedDataParallel|parallel[/\\]distributed\.py"
    ),
    "torch.distributed.fsdp.FullyShardedDataParallel": r"fsdp(?!2)|FullyShardedDataParallel",
    "torch.distributed.fsdp.fully_shard": r"fully_shard\b|fsdp2",
    "torch.distributed.fsdp": r"fsdp|fully_shard",
    "torch.distributed._composable.fsdp": r"_composable[./]fsdp",
    "torch.distributed.tensor.DTensor": _DTENSOR,
    "torch.distributed.tensor": _DTENSOR,
    "torch.distributed._tensor": _DTENSOR,
    "torch.distributed.checkpoint": r"distributed[./]checkpoint|\bdcp\b|CheckpointException",
    "torch.distributed.pipelining.PipelineStage": r"pipelining|pipeline.parallel|PipelineStage",
    "torch.utils.checkpoint": _CHECKPOINTING,
    "torch.utils.checkpoint.checkpoint": _CHECKPOINTING,
    "torch.utils.data.DataLoader": r"dataloader",
    "torch.optim.lr_scheduler": r"lr_scheduler|scheduler\.|(?-i:[a-z]LR)\b|Plateau|WarmRestarts",
    "torch.compile": r"torch\.compile|_dynamo|_inductor",
    "torch.export": r"torch[./]_?export",
    "torch.onnx": r"onnx",
    "torch.jit": r"\bjit\b",
}
_WORD = r"(?:torch\.)?[\w.-]{1,60}+"
# What is named only to say that it is off, or that it is merely installed.
_NOT_USED = re.compile(
    r"(?:\b(?:no|not|without|never|neither|disabled?)|n't) (?:(?:use|using|any|the|an?) ){0,2}"
    rf"(?:(?:gradient|activation) )?{_WORD}(?:(?:,? n?or |/){_WORD}){{0,4}}"
    r"|(?<![\w.-])[\w.-]{1,60}+(?: is)? (?:disabled|off|not used|not enabled)\b"
    r"|(?<![\w.-])[\w.-]{1,60}+['\"]? ?[=:] ?(?:false|none|null|no|off|\[\]|\{\})(?!\w)"
    r"|^(?:\[\w+\] )?[\w-]{1,60}+(?:==| {2,})\d[\w.+]*$",
    re.IGNORECASE | re.MULTILINE,
)


class Context:
    """The words of a report: its text, its script, and the stacks of its cause."""

    def __init__(self, report: Report) -> None:
        self._report = report

    def has(self, pattern: str) -> bool:
        """Tell whether the report has a pattern, in any case, other than to deny it."""
        return bool(re.search(pattern, self._affirmed, re.IGNORECASE))

    def shows(self, trigger: Trigger) -> bool:
        """Tell whether every part of a trigger shows, except `when` and `device`."""
        written = [
            *(_word(method) for method in trigger.overrides),
            *([rf"except\b.{{0,80}}{trigger.catches}"] if trigger.catches else []),
            *([trigger.text] if trigger.text else []),
        ]
        other_backend = {"gloo": "nccl", "nccl": "gloo"}.get(trigger.backend or "")
        return (
            all(map(self._shows_use, trigger.patterns))
            and (not trigger.subclasses or self._shows_base(trigger.subclasses))
            and (not trigger.variable or self._shows_variable(Variable.of(trigger.variable)))
            and all(re.search(each, self._all, re.MULTILINE) for each in written)
            and not (
                other_backend and self.has(other_backend) and not self.has(trigger.backend or "")
            )
        )

    def _shows_variable(self, variable: Variable) -> bool:
        """Tell whether a variable is set as wanted or, if no value is given, at least named."""
        mentions = list(variable.mention.finditer(self._all))
        values = [each["value"].rstrip(".") for each in mentions if each["value"]]
        return any(map(variable.accepts, values)) if values else bool(mentions)

    def _shows_base(self, written: str) -> bool:
        return any(map(self._shows_name, parse_pattern(written).names))

    def _shows_use(self, pattern: Pattern) -> bool:
        # `use_reentrant=False` is no denial, so keywords are sought in all the words.
        has_keywords = all(re.search(_word(each), self._all) for each in _keywords(pattern))
        return has_keywords and any(map(self._shows_name, pattern.names))

    def _shows_name(self, name: str) -> bool:
        if name in _FEATURES:
            return self.has(_FEATURES[name])
        feature = max(
            (each for each in _FEATURES if name.startswith(f"{each}.")), key=len, default=""
        )
        last = name.rpartition(".")[2]
        is_ordinary = "." in name and re.fullmatch("[a-z]{1,7}", last)  # Such as load or view.
        sign = rf"\.{last}\b|\b{last}\(|\bin {last}:" if is_ordinary else _word(last)
        return self.has(sign) and (not feature or self.has(_FEATURES[feature]))

    @functools.cached_property
    def _all(self) -> str:
        report = self._report
        causes = [failure for failure in report.failures if failure.is_cause]
        links = [link for failure in causes for link in failure.chain]
        stacks = [*(failure.stack for failure in causes), *(link.stack for link in links)]
        frames = dict.fromkeys(frame for stack in stacks for frame in stack)
        parts = [
            report.text[:_EACH_END],
            report.text[_EACH_END:][-_EACH_END:],
            (report.script or "")[:_EACH_END],
            "\n".join(map(str, frames))[-_EACH_END:],
            *(link.message for link in links[:1]),
            *(f"{name}={value}" for name, value in report.env.items()),
        ]
        if report.several_ranks or (report.cause and report.cause.ranks):
            parts.append("torch.distributed")  # Only its prefixes, which are gone, may show that.
        return "\n".join(parts)

    @functools.cached_property
    def _affirmed(self) -> str:
        return _NOT_USED.sub(" ", self._all)


def names_in(trigger: Trigger) -> Iterator[str]:
    """Yield the words by which an error about a name may refer to what a trigger uses."""
    for pattern in trigger.patterns:
        yield from (name.rpartition(".")[2] for name in pattern.names)
        yield from _keywords(pattern)


def _keywords(pattern: Pattern) -> Iterator[str]:
    """Yield the keywords that a call must pass."""
    for argument in pattern.arguments:
        names = {node.id for node in ast.walk(argument.value) if isinstance(node, ast.Name)}
        if argument.keyword and "absent" not in names:
            yield argument.keyword


def _word(name: str) -> str:
    """Return a regex for a name that may hold `*`. It may be a part of a longer snake_case name."""
    words = re.escape(name).replace(r"\*", r"[A-Za-z\d]{0,60}")
    return rf"(?<![A-Za-z\d]){words}(?![A-Za-z\d])"
