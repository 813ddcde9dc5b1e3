"""Whether the files that a job writes hold the same numbers on both releases."""

import math
import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass

from harness._base.words import counted, first_few, pair_of, share
from harness._jobs.rules.noise import TOO_NOISY_RESULT, Nudge, distance
from harness._jobs.rules.outputs import Compared
from harness._jobs.rules.runs import JobRun, Stored, WrittenFile

# These can be the same in all of one release's runs, and still differ on another.
_OF_THE_MACHINE = re.compile(
    r"(?i)(?<![a-z])((run|wall)?time(s|stamp)?|date|elapsed|duration|latency|speed|throughput"
    r"|[mnu]?s|sec(ond)?s?|fps|mfu|t?flops|mem(ory)?|rss|[kmg]i?b|bytes|pid|port|version)(?![a-z])"
)
# The least relative limits, in float32 and in 16 bits. One prediction that tips over moves a
# metric or a list of classes by far more than it moves the weights.
_FLOORS = {"tensor": (1e-4, 0.02), "metric": (1e-3, 0.05), "classes": (1e-3, 0.25)}
_TIMES_THE_DRIFT = 3


def compare_files(
    reference: JobRun,
    nudged: Sequence[tuple[Nudge, JobRun]],
    new: JobRun,
    names: tuple[str, str],
    *,
    drift: float,
    adrift: Collection[str],
) -> Compared:
    """Compare each file that every run on the old release wrote.

    `drift` is the weights' relative limit at the last step, and is infinite if training was too
    noisy to judge. `adrift` names the parameters that only rounding has moved.
    """
    runs = [reference, *(run for _, run in nudged), new]
    is_one_length = len({run.steps for run in runs}) == 1
    judge = _Judge(
        names, reference.has_16_bit_results, drift if is_one_length else math.inf, adrift
    )
    results = Compared([], [], [])
    for key, old in reference.files.items():
        if old.entries == {}:  # It holds no numbers, as with saved arguments.
            continue
        others = [(nudge.margin, run.files[key]) for nudge, run in nudged if key in run.files]
        file, is_always_written = new.files.get(key), len(others) == len(nudged)
        if file and is_always_written:
            verdicts = dict(judge.verdicts(old, others, file))
        elif is_always_written and math.isfinite(judge.drift) and not reference.was_stopped:
            has_the_like = any(each.pattern == key.pattern for each in new.files)
            verdicts = {} if has_the_like else {"": f"{old.name} is not written on {names[1]}"}
        else:
            verdicts = {}
        results.differences.extend(filter(None, verdicts.values()))
        left_out = [name for name, verdict in verdicts.items() if verdict is None]
        is_compared = len(left_out) < len(verdicts)
        (results.compared if is_compared else results.not_compared).append(old.name)
        if is_compared and left_out:
            results.not_compared.append(f"{first_few(left_out, 2)} in {old.name}")
    return results


@dataclass(frozen=True)
class _Judge:
    names: tuple[str, str]
    is_16_bit: bool
    drift: float
    adrift: Collection[str]

    def verdicts(
        self, old: WrittenFile, others: Sequence[tuple[float, WrittenFile]], new: WrittenFile
    ) -> Iterator[tuple[str, str | None]]:
        """Yield each entry's name and how it differs: empty if it does not, None if unknown."""
        if old.entries is None or any(file.entries is None for _, file in others):
            yield from [("", "")] if old.digest and old.digest == new.digest else []
            return
        if new.entries is None:
            unreadable = f"{new.name} cannot be read as {self.names[1]} wrote it: {new.error}"
            yield from [("", unreadable)] if new.error else []
            return
        entries = [(margin, file.entries or {}) for margin, file in others]
        shared = [name for name in old.entries if all(name in each for _, each in entries)]
        if lost := self._lost(shared, old.entries, new.entries):
            yield lost[0], f"{old.name} lacks {first_few(lost, 3)} on {self.names[1]}"
        for name in (name for name in shared if name in new.entries):
            stored, on_old = old.entries[name], [(margin, each[name]) for margin, each in entries]
            if stored.is_tensor or not _OF_THE_MACHINE.search(name):
                how = self._difference(name, stored, on_old, new.entries[name])
                yield name, how and f"in {old.name}, {name or 'the array'} {how}"

    def _lost(
        self, shared: Sequence[str], old: Mapping[str, Stored], new: Mapping[str, Stored]
    ) -> list[str]:
        """Name the tensors that are gone. If there are new ones, they may only be renamed."""
        if any(each.is_tensor for name, each in new.items() if name not in old):
            return []
        return [name for name in shared if name not in new and old[name].is_tensor]

    def _difference(
        self, name: str, old: Stored, others: Sequence[tuple[float, Stored]], new: Stored
    ) -> str | None:
        """Return how an entry differs, an empty text if it does not, or None if we cannot tell."""
        if odd := new.not_finite.difference(old.not_finite, *(e.not_finite for _, e in others)):
            return f"is {' or '.join(sorted(odd))} on {self.names[1]}"
        is_adrift = any(f".{name}".endswith(f".{each}") for each in self.adrift)
        if is_adrift or math.isinf(self.drift) or any(e.shape != old.shape for _, e in others):
            return None
        count, size = math.prod(old.shape), old.sketch[0]
        if count != math.prod(new.shape) or (old.shape != new.shape and count > 1):
            if not old.is_tensor:
                return f"has {counted(count, 'value')} on {self.names[0]}, and {new.shape[0]} after"
            return f"has the shape {old.shape} on {self.names[0]}, {new.shape} on {self.names[1]}"
        if distance(old.sketch, others[0][1].sketch) > TOO_NOISY_RESULT * size:
            return None
        kind = "classes" if old.is_whole else "tensor" if old.is_tensor else "metric"
        floor = _FLOORS["metric" if count == 1 else kind][self.is_16_bit or old.is_16_bit]
        # The share of predictions that tip over goes with the drift, and a distance with its root.
        is_smooth = kind == "tensor" and count > 1
        floor = max(floor, _TIMES_THE_DRIFT * self.drift if is_smooth else self.drift**0.5)
        limit = max(floor * size, *(m * distance(old.sketch, each.sketch) for m, each in others))
        if (apart := distance(old.sketch, new.sketch)) <= limit:
            return ""
        if count == 1 or not size:
            at = 1 if count == 1 else 0
            what = "is" if count == 1 else "has the norm"
            return f"{what} {pair_of(old.sketch[at], new.sketch[at], self.names)}"
        return f"differs by about {share(apart / size)}, where noise explains {share(limit / size)}"
