"""The text of a new repro file. Of a report, only the script becomes code."""

import ast
import json
import re
import sys
import textwrap
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field

from harness._authoring.redaction import Redactor
from harness._authoring.review import TODO
from harness._base.syntax import NOT_PYTHON, imported_packages, parse
from harness._base.terminal import printable
from harness._catalogue.header import Symptom
from harness._catalogue.triggers import Trigger

_WIDTH = 100
# A line that starts like this is taken for a header's, even inside a string.
_HEADER_MARK = re.compile(r"(?m)^# ///")
TEAR_DOWN = """
time.sleep(0.15)  # torch's teardown races with the last collective
dist.destroy_process_group()
"""
_SKELETON = f"""\
import time

import torch.distributed as dist

dist.init_process_group("gloo")
# {TODO}: make the failure happen here, and assert the right result.
{TEAR_DOWN}"""

TEMPLATE = f'''\
# /// script
# dependencies = ["torch>=2.0"]
#
# [tool.repro]
# title = "all_reduce sums where the caller expects a mean"
# kind = "pitfall"
# ranks = 2
#
# [[tool.repro.symptom]]
# raises = "AssertionError"
# match = "the result is not the mean"
#
# [[tool.repro.remedy]]
# summary = "Divide by the world size"
# args = ["--divide"]
# ///
"""{TODO}: replace this working example with your failure, and explain its cause here."""

import sys
import time

import torch
import torch.distributed as dist

dist.init_process_group("gloo")
loss = torch.tensor(2.0)
dist.all_reduce(loss)
if "--divide" in sys.argv:
    loss /= dist.get_world_size()
assert loss.item() == 2.0, f"the result is not the mean: {{loss}}"
{TEAR_DOWN}'''


@dataclass(frozen=True)
class Body:
    source: str
    tree: ast.Module

    @classmethod
    def of(cls, script: str | None, redactor: Redactor) -> "Body":
        """Return the script as a repro's body, or a skeleton if the script is not valid Python."""
        script = re.sub(r"\r\n?", "\n", script or "").strip("\ufeff\n") + "\n"
        tree = parsed(script)
        if tree and tree.body:
            source = _adapted(script, tree, redactor)
            adapted = parsed(f'"""Our docstring."""\n{source}')
            if adapted and _shape(adapted) == _shape(tree) and adapted.body[1:]:
                return cls(source, adapted)
        advice = "the script below is not valid Python as it was given; mend it."
        return cls.skeleton(script, advice, redactor)

    @classmethod
    def skeleton(cls, code: str, advice: str, redactor: Redactor) -> "Body":
        """Return a body to fill in, with any code that cannot run as comments below it."""
        kept = ""
        if code.strip():
            lines = redactor.text(code).expandtabs().rstrip("\n").split("\n")
            kept = f"\n# {TODO}: {advice}\n"
            kept += "".join(f"#   {printable(line)}".rstrip() + "\n" for line in lines)
        return cls(_SKELETON + kept, ast.parse(_SKELETON))

    @property
    def dependencies(self) -> list[str]:
        return ["torch", "numpy"] if "numpy" in self._packages else ["torch"]

    @property
    def modules(self) -> list[str]:
        """List the other imports. They are never installed, since a report is untrusted."""
        return [package for package in self._packages if package != "numpy"]

    @property
    def _packages(self) -> list[str]:
        """List top-level imports besides torch and the standard library."""
        absolute = (node for node in self.tree.body if not getattr(node, "level", 0))
        names = {name for node in absolute for name in imported_packages(node)}
        return sorted(names - sys.stdlib_module_names - {"torch"})


@dataclass(frozen=True)
class Draft:
    title: str
    symptom: Symptom | None
    ranks: int
    prose: Sequence[str]  # Paragraphs. Those that start with a space are not wrapped.
    body: Body
    env: Mapping[str, str] = field(default_factory=dict)
    gpus: int = 0
    timeout: int | None = None
    attempts: int | None = None
    triggers: Sequence[Trigger] = ()
    packages: Sequence[str] = ()  # Dependencies that the script does not import itself.
    handoff: Mapping[str, Sequence[str]] = field(default_factory=dict)

    def __str__(self) -> str:
        header = "".join(f"# {line}".rstrip() + "\n" for line in self._header())
        return f"# /// script\n{header}# ///\n{self._docstring()}\n\n{self.body.source}"

    def _header(self) -> Iterator[str]:
        needs = {"gpus": self.gpus, "modules": self.body.modules}
        dependencies = list(dict.fromkeys([*self.body.dependencies, *self.packages]))
        yield f"dependencies = {_toml(dependencies)}"
        yield from ("", "[tool.repro]")
        settings = {
            "title": " ".join(self.title.split()),
            "ranks": self.ranks,
            "timeout": self.timeout,
            "attempts": self.attempts,
            "env": dict(self.env),
            "handoff": dict(self.handoff),
            "needs": {key: value for key, value in needs.items() if value},
        }
        yield from (f"{key} = {_toml(value)}" for key, value in settings.items() if value)
        if self.symptom:
            yield from ("", *symptom_table(self.symptom))
        for trigger in self.triggers:
            yield from ("", "[[tool.repro.trigger]]")
            uses = trigger.uses if trigger.uses[1:] else trigger.uses[0]
            yield from (f"uses = {_toml(uses)}", f"when = {_toml(trigger.when)}")

    def _docstring(self) -> str:
        paragraphs = [
            each if each.startswith(" ") else textwrap.fill(each, _WIDTH - 3) for each in self.prose
        ]
        text = printable("\n\n".join(paragraphs)).replace("\\", "\\\\").replace('"""', r"\"\"\"")
        return '"""' + _HEADER_MARK.sub("#  ///", text) + '\n"""'


def symptom_table(symptom: Symptom) -> list[str]:
    """Return the lines of TOML that declare a symptom in a header."""
    keys = symptom.model_dump(exclude_defaults=True)
    return ["[[tool.repro.symptom]]", *(f"{key} = {_toml(value)}" for key, value in keys.items())]


def _toml(value: object) -> str:
    if isinstance(value, list | tuple):
        return "[" + ", ".join(map(_toml, value)) + "]"
    if isinstance(value, dict):
        return "{" + ", ".join(f"{key} = {_toml(each)}" for key, each in value.items()) + "}"
    if isinstance(value, str):
        value = printable(value)
        if "\\" in value and not {"'", "\n"} & set(value):
            return f"'{value}'"
    return json.dumps(value, ensure_ascii=False)


def _adapted(script: str, tree: ast.Module, redactor: Redactor) -> str:
    """Redact a script, and comment out its docstring: after ours, it breaks `__future__`."""
    lines = script.split("\n")
    if ast.get_docstring(tree) is not None:
        first = tree.body[0]
        for index in range(first.lineno - 1, first.end_lineno or 0):
            lines[index] = f"# {lines[index]}".rstrip()
    return _HEADER_MARK.sub("#  ///", redactor.code("\n".join(lines)))


def parsed(source: str) -> ast.Module | None:
    try:
        tree = parse(source)
        _shape(tree)  # Code too deep to dump is too deep to fingerprint.
    except NOT_PYTHON:
        return None
    return tree


def _shape(tree: ast.Module) -> str:
    """Dump the code without its docstring and its strings' contents."""
    statements = tree.body if ast.get_docstring(tree) is None else tree.body[1:]
    dump = ast.dump(ast.Module(statements, []))
    return re.sub(r"""(Constant\(value=)b?('(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*")""", r"\1", dump)
