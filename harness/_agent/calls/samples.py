"""torch's own sample inputs for its operators and modules, as cases."""

from __future__ import annotations

import contextlib
import functools
import importlib
import importlib.util
import itertools
import sys
import types
import unittest
from typing import Any, Callable, Iterable, Iterator, Tuple

import torch

from .names import public_names
from .running import Case
from .source import Source, code_of
from .tensors import NotKept, packed
from .variations import variations

Group = Tuple[str, Callable[[], Iterator[Case]]]
# The most samples of one operator in each dtype. They are spread evenly, as are the varied ones.
_SAMPLES = {torch.float32: 40, torch.bfloat16: 6, torch.int64: 6}
_VARIED, _MOST_DRAWN = 3, 400
# torch's test helpers import these modules, and only derive classes from their members.
_UNUSED_IMPORTS: dict[str, dict[str, type]] = {
    "expecttest": {"TestCase": unittest.TestCase},
    "setuptools": {"Command": object},
    "setuptools.command.build_ext": {"build_ext": object},
}


def groups() -> list[Group]:
    """Return the name of each operator and module, with a function that yields its cases."""
    _supply_missing_packages()
    internal = "torch.testing._internal"
    operators = importlib.import_module(f"{internal}.common_methods_invocations").op_db
    modules = importlib.import_module(f"{internal}.common_modules").module_db
    names = public_names()
    return [
        *(
            (f"{e.name} {e.variant_test_name}", functools.partial(_of_operator, e, names))
            for e in operators
        ),
        *((each.name, functools.partial(_of_module, each)) for each in modules),
    ]


def _supply_missing_packages() -> None:
    """Stand in for the packages that torch's samples import and its wheel does not require."""
    for name, members in _UNUSED_IMPORTS.items():
        try:
            importlib.import_module(name)  # The real setuptools brings `packaging` along.
        except ImportError:
            sys.modules[name] = stand_in = types.ModuleType(name)
            vars(stand_in).update(members)
    if not importlib.util.find_spec("packaging"):  # Torch 2.3 to 2.5 import it.
        with contextlib.suppress(ImportError):  # Older ones have no copy of their own.
            importlib.import_module("torch._vendor.packaging.version")
            sys.modules["packaging"] = sys.modules["torch._vendor.packaging"]


def _spread(samples: Callable[[], Iterable[Any]], count: int) -> list[Any]:
    found: list[Any] = []
    with contextlib.suppress(Exception):  # Some need scipy, or a GPU.
        found.extend(itertools.islice(samples(), _MOST_DRAWN))
    return found[:: -(-len(found) // count) or 1]


class _Calls(torch.overrides.TorchFunctionMode):  # type: ignore[misc]
    """Finds the public call behind a sample's wrapper: the last one that the wrapper makes."""

    def __init__(self, names: dict[int, str]) -> None:
        super().__init__()
        self._names = names
        self.last: Any = None

    def __torch_function__(
        self, func: Any, classes: Any, args: Any = (), kwargs: Any = None
    ) -> Any:
        if id(func) in self._names:
            self.last = func, args, kwargs or {}
        return func(*args, **kwargs or {})


def _of_operator(operator: Any, names: dict[int, str]) -> Iterator[Case]:
    for dtype, count in _SAMPLES.items():
        if dtype not in operator.supported_dtypes("cpu"):
            continue
        has_gradient = dtype.is_floating_point and operator.supports_autograd
        samples = functools.partial(
            operator.sample_inputs, "cpu", dtype, requires_grad=has_gradient
        )
        spread = _spread(samples, count)
        for index, sample in enumerate(spread):
            function, args, kwargs = operator.op, (sample.input, *sample.args), sample.kwargs
            if id(function) not in names:
                with contextlib.suppress(Exception), _Calls(names) as calls:
                    function(*args, **kwargs)
                if not calls.last:
                    continue
                function, args, kwargs = calls.last
            is_varied = not index % -(-len(spread) // _VARIED)
            forms = variations(names[id(function)], args, kwargs, operator) if is_varied else ()
            for name, *given in [(names[id(function)], args, kwargs), *forms]:
                write = functools.partial(code_of, name, function, *given)
                yield from case_of(name, write)


def _of_module(module: Any) -> Iterator[Case]:
    name = f"torch.nn.{module.module_cls.__name__}"
    if getattr(torch.nn, module.module_cls.__name__, None) is not module.module_cls:
        return
    for dtype, is_training in (
        (torch.float32, True),
        (torch.float32, False),
        (torch.bfloat16, True),
    ):
        options = {"device": "cpu", "dtype": dtype, "requires_grad": True, "training": is_training}
        samples = functools.partial(module.module_inputs_func, module, **options)
        for sample in _spread(samples, _SAMPLES[dtype] // 3):
            built, given = sample.constructor_input, sample.forward_input
            forms = variations(name, given.args, given.kwargs, None) if given else ()
            for _, args, kwargs in (
                [(name, given.args, given.kwargs), *list(forms)[:1]] if given else ()
            ):
                write = functools.partial(
                    _module_code, name, built, args, kwargs, dtype, is_training
                )
                yield from case_of(name, write)


def _module_code(
    name: str, built: Any, args: Any, kwargs: Any, dtype: Any, is_training: bool, source: Source
) -> str:
    module = getattr(torch.nn, name.rpartition(".")[2])(*built.args, **built.kwargs).to(dtype)
    state = {**dict(module.named_parameters()), **dict(module.named_buffers())}
    mode = "" if is_training else ".eval()"
    line = f"module = {name}({source.arguments(built.args, built.kwargs)}){mode}"
    if not state:
        return f"{line}\nresult = module({source.arguments(args, kwargs)})"
    given = source.arguments((state, tuple(args), dict(kwargs)), {})
    # The module's own weights are drawn and not used, so their drawing is undone.
    return f"{line}\ntorch.manual_seed(0)\nresult = torch.func.functional_call(module, {given})"


def case_of(call: str, write: Callable[[Source], str]) -> Iterator[Case]:
    """Yield the case whose code `write` returns, if its arguments can be written."""
    try:
        code = write(source := Source())
        tensors = {name: packed(each) for name, each in source.tensors.items()}
    except (NotKept, RuntimeError, TypeError, ValueError):
        return
    yield {"call": call, "code": code, "tensors": tensors, "is_public_data": True}
