"""A script's imports: the usual ones that a report leaves out, and those that it does not need."""

import ast
import builtins
import copy
import sys

from harness._authoring.source_edits import after_imports, edited, removing, replacing
from harness._base.syntax import last_word, nodes_in

_USUAL = {
    **{name: f"import {name}" for name in ("copy", "io", "math", "os", "random", "sys", "time")},
    "timedelta": "from datetime import timedelta",
    "np": "import numpy as np",
    "torch": "import torch",
    "dist": "import torch.distributed as dist",
    "dcp": "import torch.distributed.checkpoint as dcp",
    "mp": "import torch.multiprocessing as mp",
    "nn": "import torch.nn as nn",
    "F": "import torch.nn.functional as F",
    "optim": "import torch.optim as optim",
    "init_device_mesh": "from torch.distributed.device_mesh import init_device_mesh",
    "FSDP": "from torch.distributed.fsdp import FullyShardedDataParallel as FSDP",
    "DDP": "from torch.nn.parallel import DistributedDataParallel as DDP",
    **{
        name: f"from {module} import {name}"
        for module, names in {
            "torch.distributed.tensor": ("DTensor", "Replicate", "Shard", "distribute_tensor"),
            "torch.nn.parallel": ("DistributedDataParallel",),
            "torch.utils.data": ("DataLoader", "Dataset", "DistributedSampler", "TensorDataset"),
        }.items()
        for name in names
    },
}
# `import torch` does not load these. A script may have worked only because a library loaded them.
_SUBMODULES = tuple(
    f"torch.distributed.{name}" for name in ("checkpoint", "fsdp", "pipelining", "tensor")
)
ALWAYS_INSTALLED = sys.stdlib_module_names | {"torch", "numpy"}
_BINDERS = (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef, ast.ExceptHandler, ast.MatchAs)


def undefined_names(tree: ast.Module) -> list[str]:
    """List the names that a script reads and never binds. With `import *`, list none."""
    bound = {*vars(builtins), "__file__"}
    for node in ast.walk(tree):
        if isinstance(node, ast.Name) and not isinstance(node.ctx, ast.Load):
            bound.add(node.id)
        elif isinstance(node, ast.alias):
            bound.add(_bound_by(node))
        elif isinstance(node, ast.arg):
            bound.add(node.arg)
        elif isinstance(node, _BINDERS) and node.name:
            bound.add(node.name)
    return [] if "*" in bound else sorted(_names_read(tree) - bound)


def with_usual_imports(source: str) -> tuple[str, list[str]]:
    """Add the imports of names such as `nn` and `dist`. Also return those names."""
    tree = ast.parse(source)
    undefined = undefined_names(tree)
    names = [name for name in _USUAL if name in undefined]
    modules = _submodules_not_imported(tree)
    lines = [*(_USUAL[name] for name in names), *(f"import {module}" for module in modules)]
    return after_imports(source, tree, "".join(f"{line}\n" for line in lines)), names + modules


def _submodules_not_imported(tree: ast.Module) -> list[str]:
    imports = "\n".join(map(ast.unparse, _imports(tree)))
    attributes = nodes_in(tree, ast.Attribute)
    used = (node.attr for node in attributes if last_word(node.value) in ("distributed", "dist"))
    named = {f"torch.distributed.{name}" for name in used}
    return [module for module in _SUBMODULES if module in named and module not in imports]


def unused_packages(tree: ast.Module) -> set[str]:
    """Return the packages that a script imports and never uses, unless always installed."""
    read = _names_read(tree) | {"*"}
    imported = [
        (_package_of(node, alias), _bound_by(alias) in read)
        for node in _imports(tree)
        for alias in node.names
    ]
    used = {package for package, is_used in imported if is_used}
    return {package for package, _ in imported} - used - ALWAYS_INSTALLED


def without_unused_packages(source: str) -> tuple[str, list[str]]:
    """Remove the imports of `unused_packages`. Also return their names."""
    tree = ast.parse(source)
    unused = unused_packages(tree)
    whole, edits = [], []
    for node in _imports(tree):
        rest = copy.copy(node)
        rest.names = [alias for alias in node.names if _package_of(node, alias) not in unused]
        if not rest.names:
            whole.append(node)
        elif rest.names != node.names:
            edits.append(replacing(node, ast.unparse(rest)))
    return edited(source, [*edits, *removing(source, tree, whole)]), sorted(unused)


def _imports(tree: ast.Module) -> list[ast.Import | ast.ImportFrom]:
    return [node for node in ast.walk(tree) if isinstance(node, ast.Import | ast.ImportFrom)]


def _package_of(node: ast.Import | ast.ImportFrom, alias: ast.alias) -> str:
    if isinstance(node, ast.Import):
        return alias.name.partition(".")[0]
    return "." * node.level + (node.module or alias.name).partition(".")[0]


def _bound_by(alias: ast.alias) -> str:
    return alias.asname or alias.name.partition(".")[0]


def _names_read(tree: ast.Module) -> set[str]:
    return {node.id for node in nodes_in(tree, ast.Name) if isinstance(node.ctx, ast.Load)}
