"""The same random numbers on every release.

One seed gives other dropout masks, 16-bit numbers and truncated normals on other releases. So
those are made here, from the float32 numbers that all releases share. The operators
are replaced below autograd, so that modules, compiled code and C++ callers all get them.
"""

from __future__ import annotations

import functools
import math
from typing import Any, Callable

import torch

from ..imports import when_imported
from . import attention, dtensor_random, streams
from .exchange import Exchange
from .kernels import Kernels

_FEWEST_FOR_A_SPREAD = 64
_kept: list[Kernels] = []
_aten = torch.ops.aten


def align(exchange: Exchange) -> None:
    draws = _Draws(exchange)
    draws.probe(torch.device("cpu"))
    kernels = Kernels()
    _kept.append(kernels)
    # BackendSelect is the last key before the device's own kernel, which stays within reach.
    for operator, kernel in _KERNELS.items():
        kernels.replace(operator, "BackendSelect", _replacement(operator, kernel, draws))
    kernels.replace("randperm.generator_out", "BackendSelect", _noted_randperm(draws))
    attention.turn_off_dropout(kernels, "AutogradCUDA", lambda: draws.note("attention dropout"))
    dtensor_random.align()
    _align_trunc_normal(draws)
    # Or compiled code would draw with a generator of its own.
    when_imported("torch._inductor.config", lambda c: setattr(c, "fallback_random", True))


class _Draws:
    """Reports which functions the job draws from, and what torch's own kernels give on a device."""

    def __init__(self, exchange: Exchange) -> None:
        self._exchange = exchange
        self._trunc_normal_ = torch.nn.init.trunc_normal_
        self._used: set[str] = set()
        self._probed: set[str] = set()
        self.is_probing = False

    def note(self, name: str) -> None:
        if name not in self._used:
            self._used.add(name)
            self._exchange.send("drew", name=name)

    def note_on(self, device: Any, function: str) -> None:
        """Note a draw. Only now is a GPU probed, so that no process gains a context by us."""
        self.note(streams.name_on(device, function))
        if device.type not in self._probed:
            with torch.cuda.device(device):
                if not torch.cuda.is_current_stream_capturing():
                    self.probe(device)

    def probe(self, device: Any) -> None:
        self._probed.add(device.type)
        self.is_probing = True
        try:
            self._exchange.send("streams", streams=streams.probe(device, self._trunc_normal_))
        finally:
            self.is_probing = False


def _replacement(operator: str, kernel: Callable[..., Any], draws: _Draws) -> Any:
    name, _, overload = operator.partition(".")
    original = getattr(getattr(_aten, name), overload or "default")

    def replacement(tensor: Any, *args: Any, **kwargs: Any) -> Any:
        if _is_plain(tensor) and not draws.is_probing:
            result = kernel(tensor, *args, **kwargs)
            if result is not None or (tensor.is_cuda and operator in _IN_FLOAT32):
                draws.note_on(tensor.device, _function(operator, tensor.dtype))
            if result is not None:
                return result
        return original._op_dk(_key_below(tensor), tensor, *args, **kwargs)

    return replacement


def _noted_randperm(draws: _Draws) -> Any:
    def randperm(n: Any, *, generator: Any, out: Any) -> Any:
        if _is_plain(out) and out.is_cuda and not draws.is_probing:
            draws.note_on(out.device, "randperm")
        return _aten.randperm.generator_out._op_dk(_key_below(out), n, generator=generator, out=out)

    return randperm


def _function(operator: str, dtype: Any) -> str:
    """Return the name under which an operator's numbers are probed and shown."""
    if operator in _REPLACED_WHOLE:
        return _REPLACED_WHOLE[operator]
    return _BY_DTYPE.get(dtype, _IN_FLOAT32[operator])


def _is_plain(tensor: Any) -> bool:
    is_strided = tensor.layout == torch.strided and not tensor.is_nested
    return is_strided and tensor.device.type in ("cpu", "cuda")


def _key_below(tensor: Any) -> Any:
    if tensor.device.type == "meta":  # A fake tensor has the keys of the device that it stands for.
        return torch._C.DispatchKey.Meta
    return (torch._C._dispatch_keys(tensor) & _BELOW).highestPriorityTypeId()


_BELOW = torch._C._dispatch_keyset_full_after(torch._C.DispatchKey.BackendSelect)


def _uniform(like: Any, generator: Any) -> Any:
    numbers = torch.empty(like.shape, dtype=torch.float32, device=like.device)
    return numbers.uniform_(generator=generator)


def _fine_uniform(like: Any, generator: Any) -> Any:
    """Return float64 numbers of 48 random bits, from two float32 ones.

    On CUDA, 2.3.1 and 2.6.0 take different amounts from the generator for a large float64 tensor.
    """
    coarse = _uniform(like, generator).double().mul_(2**24).floor_()
    return coarse.add_(_uniform(like, generator)).div_(2**24)


# Each kernel returns None to leave the call, and any error in its arguments, to torch.


def _bernoulli(tensor: Any, p: float = 0.5, generator: Any = None) -> Any:
    return tensor.copy_(_uniform(tensor, generator).lt_(p)) if 0 <= p <= 1 else None


def _dropout(tensor: Any, p: float, train: bool | None) -> Any:
    if train is False or not 0 < p < 1:
        return None
    # Compiled code asserts that both results have the input's strides.
    mask = torch.empty_like(tensor, dtype=torch.bool).copy_(_uniform(tensor, None) < 1 - p)
    return tensor * mask / (1 - p), mask


def _exponential(tensor: Any, lambd: float = 1, generator: Any = None) -> Any:
    if not tensor.is_floating_point() or lambd <= 0:
        return None
    return tensor.copy_(_fine_uniform(tensor, generator).neg_().log1p_().div_(-lambd))


def _in_float32(method: str) -> Callable[..., Any]:
    def kernel(tensor: Any, *args: Any, **kwargs: Any) -> Any:
        is_16_bit = tensor.dtype in (torch.bfloat16, torch.float16)
        if not is_16_bit and not (tensor.dtype == torch.float64 and tensor.is_cuda):
            return None
        numbers = torch.empty(tensor.shape, dtype=torch.float32, device=tensor.device)
        return tensor.copy_(getattr(numbers, method)(*args, **kwargs))

    return kernel


def _integers(tensor: Any, low: int, high: int | None, generator: Any = None) -> Any:
    if high is None or high - low < streams.WIDE_RANGE or tensor.is_floating_point():
        return None
    # Halves, since the whole range may not fit the dtype.
    half = _fine_uniform(tensor, generator).mul_((high - low) // 2).long()
    return tensor.copy_(half + low + half + (_uniform(tensor, generator) < 0.5))


_KERNELS: dict[str, Callable[..., Any]] = {
    "bernoulli_.float": _bernoulli,
    "native_dropout": _dropout,
    "exponential_": _exponential,
    "uniform_": _in_float32("uniform_"),
    "normal_": _in_float32("normal_"),
    "random_.from": _integers,
}
_REPLACED_WHOLE = {
    "bernoulli_.float": "dropout",
    "native_dropout": "dropout",
    "exponential_": "multinomial",
    "random_.from": "randint",
}
_IN_FLOAT32 = {"uniform_": "rand", "normal_": "randn"}
_BY_DTYPE = {
    torch.bfloat16: "16-bit rand",
    torch.float16: "16-bit rand",
    torch.float64: "64-bit rand",
}


def _align_trunc_normal(draws: _Draws) -> None:
    original = torch.nn.init.trunc_normal_

    @functools.wraps(original)
    def trunc_normal_(
        tensor: Any,
        mean: float = 0,
        std: float = 1,
        a: float = -2,
        b: float = 2,
        *rest: Any,
        **more: Any,
    ) -> Any:
        generator = more.get("generator", rest[0] if rest else None)
        is_valid = tensor.numel() and std > 0 and a < b
        if tensor.device.type not in ("cpu", "cuda") or not is_valid:
            return original(tensor, mean, std, a, b, *rest, **more)
        # Ours come first: a DTensor's first draw makes its tracker, and that cannot be rewound.
        with torch.no_grad():
            low, high = (math.erf((bound - mean) / std / math.sqrt(2)) for bound in (a, b))
            low, high = (min(max(each, -1 + 1e-7), 1 - 1e-7) for each in (low, high))
            ours = torch.empty_like(tensor, dtype=torch.float32)
            ours.uniform_(low, high, generator=generator)
            ours.erfinv_().mul_(std * math.sqrt(2)).add_(mean).clamp_(a, b)
        source = generator or streams.default_generator(tensor.device)
        state = source.get_state()
        with dtensor_random.rewinding_the_tracker():
            original(tensor, mean, std, a, b, *rest, **more)
        source.set_state(state)
        with torch.no_grad():
            # A release whose own numbers have another distribution keeps them, so that it shows.
            if _have_one_spread(tensor, ours, mean):
                tensor.copy_(ours)
                draws.note(streams.name_on(tensor.device, "trunc_normal_"))
        return tensor

    torch.nn.init.trunc_normal_ = trunc_normal_


def _have_one_spread(theirs: Any, ours: Any, mean: float) -> bool:
    shards = [each.to_local() if hasattr(each, "to_local") else each for each in (theirs, ours)]
    if type(shards[1]) is not torch.Tensor or shards[1].numel() < _FEWEST_FOR_A_SPREAD:
        return True
    one, other = (float((each.float() - mean).norm()) for each in shards)
    return bool(abs(one - other) <= other * (0.05 + 8 / math.sqrt(shards[1].numel())))
