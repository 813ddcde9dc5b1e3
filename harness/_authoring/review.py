"""Advice on a script, found without running it."""

import ast
import math
import re
from collections.abc import Iterator
from typing import NamedTuple

from harness._authoring.imports import unused_packages
from harness._base.syntax import calls_in, last_word, nodes_in, string_of
from harness._catalogue.header import Header
from harness._catalogue.repro import SPAWNERS, Repro

TODO = "TODO"
_PORT_IN_ADDRESS = re.compile(r"\btcp://[^\s/]*:\d+")
_GPU = re.compile(r"(?i)(cpu:gloo,)?(cuda(:\w*)?|nccl)")
_GPU_WORDS = {"cuda", "NCCL"}
_MACHINE_PATH = re.compile(r"(~|/(?!proc/|dev/|sys/)[\w.-]+)/[^\s]*")
_COMPARISONS = {"equal", "allclose", "isclose", "eq"}
# torch.distributed.checkpoint also works in one process.
_OF_SEVERAL_RANKS = re.compile(
    r"(.*\.)?distributed(?!\.checkpoint)(\..*)?|DistributedDataParallel|(LOCAL_)?(RANK|WORLD_SIZE)"
    r"|(accelerate|deepspeed|fairscale|horovod|(pytorch_)?lightning|nnscaler|torchrec)(\..*)?"
)
_ON_PORT = (
    "a hard-coded port clashes when repros run side by side; "
    "MASTER_ADDR and MASTER_PORT are already set"
)
_ON_PATH = "a path of one machine; make what is needed in the scratch working folder"
_ON_GPU = (
    "nccl or cuda may not be needed, and a repro sees no GPU; "
    "try gloo on the CPU, or else add needs = {gpus = N}"
)
_ON_SPAWN = (
    "it spawns its own ranks, so it needs ranks = 1 and hides them from the harness; "
    "unless spawning is the point, call the worker directly with RANK and WORLD_SIZE"
)
_ON_PRINT = "a print where an assert belongs; a wrong result that is only printed passes"


class Advice(NamedTuple):
    line: int
    text: str

    def __str__(self) -> str:
        return f"line {self.line}: {self.text}"


def review(repro: Repro) -> list[Advice]:
    """Give each kind of advice once, at the first line that needs it."""
    first_lines: dict[str, int] = {}
    for line, text in sorted([*_unfinished(repro.source), *_about_code(repro.tree, repro.header)]):
        first_lines.setdefault(text, line)
    return [Advice(line, text) for text, line in first_lines.items()]


def starts_ranks(tree: ast.AST) -> list[ast.Call]:
    """Return the calls by which a script starts its ranks without torchrun."""
    return calls_in(tree, *SPAWNERS) if calls_in(tree, "init_process_group") else []


def forks_workers(tree: ast.AST) -> bool:
    """Tell whether a script starts plain child processes, which are no ranks."""
    return bool(calls_in(tree, "Process", "Pool", "fork")) and not starts_ranks(tree)


def waits_for_children(tree: ast.AST) -> list[ast.Call]:
    """Return the calls in which a script waits for processes that it started."""
    if not calls_in(tree, *SPAWNERS):
        return []
    joins = [call for call in calls_in(tree, "join") if not (call.args or call.keywords)]
    return joins or calls_in(tree, "spawn", "start_processes")


def mesh_size(tree: ast.AST) -> int | None:
    """Return the number of ranks in a script's largest device mesh, if its shape is written out."""
    sizes = []
    for call in calls_in(tree, "init_device_mesh"):
        named = [keyword.value for keyword in call.keywords if keyword.arg == "mesh_shape"]
        for shape in (*call.args[1:2], *named):
            sides = [ast.unparse(side) for side in getattr(shape, "elts", [])]
            if sides and all(side.isdecimal() for side in sides):
                sizes.append(math.prod(map(int, sides)))
    return max(sizes, default=None)


def needs_peers(tree: ast.AST) -> bool:
    """Tell whether a script is meant for several ranks, and does not make a group of its own."""
    for call in calls_in(tree, "init_process_group"):
        given = {keyword.arg: ast.unparse(keyword.value) for keyword in call.keywords}
        if given.get("world_size") == "1" or "'fake'" in ast.unparse(call):
            return False
    for node in ast.walk(tree):
        imported_or_defined = getattr(node, "module", None) or getattr(node, "name", None)
        word = string_of(node) or last_word(node) or str(imported_or_defined)
        if _OF_SEVERAL_RANKS.fullmatch(word) or word == "dist":
            return True
    return False


def gpu_uses(tree: ast.AST) -> list[ast.expr]:
    only_asking = {getattr(call.func, "value", None) for call in calls_in(tree, "is_available")}
    return [
        node
        for node in ast.walk(tree)
        if (isinstance(node, ast.Attribute) and node.attr in _GPU_WORDS and node not in only_asking)
        or (isinstance(node, ast.Constant) and _GPU.fullmatch(string_of(node)))
    ]


def _unfinished(source: str) -> Iterator[Advice]:
    for number, line in enumerate(source.split("\n"), 1):
        if found := re.search(rf"\b{TODO}: [^\"']{{1,160}}", line):
            yield Advice(number, found[0].strip())


def _about_code(tree: ast.Module, header: Header) -> Iterator[Advice]:
    for node in ast.walk(tree):
        if isinstance(node, ast.expr | ast.stmt | ast.keyword) and _fixes_a_port(node):
            yield Advice(node.lineno, _ON_PORT)
        if isinstance(node, ast.Constant) and _MACHINE_PATH.fullmatch(string_of(node)):
            yield Advice(node.lineno, _ON_PATH)
    unused = unused_packages(tree).intersection(header.needs.modules)
    for node in tree.body:
        if isinstance(node, ast.Import | ast.ImportFrom):
            for name in unused.intersection(re.findall(r"\w+", ast.unparse(node))):
                yield Advice(node.lineno, f"it needs {name}, and uses nothing of it")
    if not header.needs.gpus:
        yield from (Advice(node.lineno, _ON_GPU) for node in gpu_uses(tree))
    yield from (Advice(node.lineno, _ON_SPAWN) for node in starts_ranks(tree))
    if not header.symptom or any(each.raises == "AssertionError" for each in header.symptom):
        yield from (Advice(node.lineno, _ON_PRINT) for node in _prints_in_place_of_asserts(tree))


def _fixes_a_port(node: ast.AST) -> bool:
    match node:
        case ast.Constant():
            return bool(_PORT_IN_ADDRESS.search(string_of(node)))
        case ast.Assign(targets=[ast.Subscript(slice=key)], value=value):
            return string_of(key) == "MASTER_PORT" and _is_number(value)
        case ast.Assign(targets=[ast.Name(id=name)]) | ast.keyword(arg=str(name)):
            return name.lower().split("_")[-1] == "port" and _is_number(node.value)
        case ast.Dict(keys=keys, values=values):
            pairs = zip(keys, values, strict=True)
            return any(
                string_of(key) == "MASTER_PORT" and _is_number(value) for key, value in pairs
            )
        case ast.Call(func=function, args=[first, second, *_]):
            # setdefault would leave the harness's port alone.
            sets_it = last_word(function) == "putenv" and string_of(first) == "MASTER_PORT"
            return (sets_it or last_word(function) == "TCPStore") and _is_number(second)
    return False


def _prints_in_place_of_asserts(tree: ast.Module) -> list[ast.Call]:
    prints = sorted(calls_in(tree, "print"), key=lambda call: call.lineno)
    comparing = [c for c in prints if calls_in(c, *_COMPARISONS) or any(nodes_in(c, ast.Compare))]
    asserts = any(
        isinstance(node, ast.Assert | ast.Raise) or last_word(node).startswith("assert")
        for node in ast.walk(tree)
    )
    of_values = [c for c in prints if not all(isinstance(a, ast.Constant) for a in c.args)]
    return comparing or ([] if asserts else of_values[-1:])


def _is_number(node: ast.expr) -> bool:
    """Recognise a port other than 0, also inside str()."""
    if isinstance(node, ast.Call) and last_word(node.func) == "str" and node.args:
        node = node.args[0]
    return isinstance(node, ast.Constant) and bool(re.fullmatch(r"[1-9]\d+", str(node.value)))
