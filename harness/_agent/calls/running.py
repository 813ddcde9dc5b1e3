"""Running one case on this torch, forward and backward."""

from __future__ import annotations

import ctypes
import gc
import re
import signal
import warnings
from typing import Any, Dict, Iterator, Mapping, NamedTuple

import torch

from .tensors import is_fractional, packed, unpacked

Case = Dict[str, Any]
_COMPARED = 1 << 17  # Of a larger result, this many first elements and as many spread evenly.
_LOW_PRECISION = re.compile(r"torch\.(bfloat16|float16|float32)\b")
_CHANGES_BUFFERS = re.compile(r"(batch|instance)_norm")  # Without counting a new version.
_NUDGE_IN_FLOAT64 = 1e-12
_M_PERTURB = -6  # glibc's option to fill the memory that it hands out.
_SECONDS_FOR_A_CASE = 300  # Then the process dies of SIGALRM.


class Output(NamedTuple):
    values: Any  # Flat, and on the CPU.
    shape: tuple[int, ...]


class Outcome(NamedTuple):
    """What a case gave. Outputs go by the expression that names them, such as `a.grad`."""

    outputs: Mapping[str, Output] = {}
    error: tuple[str, str] | None = None  # Its type and message.
    is_random: bool = False
    backward_from: Mapping[str, tuple[int, ...]] = {}  # With their shapes.
    error_is_in_backward: bool = False

    def as_data(self) -> tuple[Any, ...]:
        outputs = {k: (packed(v.values, whole=True), v.shape) for k, v in self.outputs.items()}
        return (outputs, *self[1:])

    @classmethod
    def of_data(cls, data: tuple[Any, ...]) -> Outcome:
        outputs = {key: Output(unpacked(values), shape) for key, (values, shape) in data[0].items()}
        return cls(outputs, *data[1:])


def prepare() -> None:
    """Set up a process that has just imported torch, for running cases beside another."""
    warnings.simplefilter("ignore")
    gc.freeze()
    gc.enable()
    torch.set_num_threads(max(torch.get_num_threads() // 2, 1))


def run(case: Case, *, in_float64: bool = False, nudge: str = "") -> Outcome:
    """Run a case. `nudge` moves `all` its inputs by their last digit, or all but their `ties`."""
    code = _LOW_PRECISION.sub("torch.float64", case["code"]) if in_float64 else case["code"]
    code = re.sub(r"autocast\((.*?), dtype=torch.float64", r"autocast(\1, enabled=False", code)
    forward = Outcome()
    signal.alarm(_SECONDS_FOR_A_CASE)
    try:
        inputs = {k: _input(v, code, in_float64, nudge) for k, v in case["tensors"].items()}
        results, forward = _forward(case["call"], code, inputs)
        gradients = _backward([results[name] for name in forward.backward_from], inputs)
        return forward._replace(outputs={**forward.outputs, **gradients})
    except Exception as error:
        # Many a call has no derivative, and its caller never asked for one.
        is_in_backward = bool(forward.backward_from)
        failure = type(error).__name__, str(error)
        return forward._replace(error=failure, error_is_in_backward=is_in_backward)
    finally:
        signal.alarm(0)
        torch.set_default_dtype(torch.float32)
        torch.set_grad_enabled(True)


def run_on_marked_memory(case: Case) -> Outcome:
    """Run a case while new memory holds a pattern, which shows in a result that was never set."""
    libc = ctypes.CDLL(None)
    libc.mallopt(_M_PERTURB, 0xA5)
    try:
        return run(case)
    finally:
        libc.mallopt(_M_PERTURB, 0)


def _forward(call: str, code: str, inputs: Mapping[str, Any]) -> tuple[dict[str, Any], Outcome]:
    """Return the tensors that a case's code gives or changes, and its outcome so far."""
    versions, state = {name: each._version for name, each in inputs.items()}, _seed()
    variables = {"torch": torch, "__name__": "__main__", **inputs}
    exec(compile(code, "<case>", "exec"), variables)
    is_random = not all(map(torch.equal, state, _random_state()))
    results = dict(_tensors_in("result", variables.get("result")))
    for name, each in inputs.items():
        has_changed = each._version != versions[name] or _CHANGES_BUFFERS.search(call)
        if has_changed and not any(each is result for result in results.values()):
            results[name] = each
    outputs = {name: _output(each) for name, each in results.items()}
    if any(each.requires_grad for each in inputs.values()):
        flags = {f"{name}.requires_grad": each.requires_grad for name, each in results.items()}
        outputs.update((name, Output(torch.tensor([flag]), ())) for name, flag in flags.items())
    shapes = {
        k: tuple(v.shape) for k, v in results.items() if v.grad_fn and v.layout == torch.strided
    }
    return results, Outcome(outputs, None, is_random, shapes)


def _backward(results: list[Any], inputs: Mapping[str, Any]) -> dict[str, Output]:
    if not results:
        return {}
    torch.autograd.backward(results, list(map(gradient_for, results)))
    return {
        f"{name}.grad": _output(torch.zeros_like(each) if each.grad is None else each.grad)
        for name, each in inputs.items()
        if each.requires_grad and each.is_leaf
    }


def gradient_for(result: Any) -> Any:
    """Return 1, 2, 3, 1, ... in a result's shape. Equal numbers would give softmax no gradient."""
    pattern = torch.tensor([1, 2, 3], device=result.device).to(result.dtype)
    return pattern.repeat(-(-result.numel() // 3))[: result.numel()].view(result.shape)


def _input(given: Mapping[str, Any], code: str, in_float64: bool, nudge: str) -> Any:
    tensor = unpacked(dict(given))
    if is_fractional(tensor):
        size = _NUDGE_IN_FLOAT64 if nudge == "ties" else torch.finfo(tensor.dtype).eps
        if in_float64:
            tensor = tensor.to(torch.complex128 if tensor.is_complex() else torch.float64)
        if nudge:
            tensor = _nudged(tensor, size, code if nudge == "ties" else None)
    return tensor.detach().requires_grad_(given["requires_grad"])


def _nudged(tensor: Any, size: float, code: str | None) -> Any:
    """Move each value up or down. Given the code, equal values stay equal, and so do its bounds."""
    if code is None:
        signs = torch.arange(tensor.numel(), device=tensor.device) * 7919 % 11 % 2 * 2 - 1
        return tensor * (1 + size * signs.view(tensor.shape).to(tensor.dtype))
    values = tensor.abs().double()
    stays = (values * 256).frac() == 0
    for number in numbers_in(code):
        stays |= (values - abs(number)).abs() <= abs(number) * 2**-7
    factors = 1 + size * ((values * 1e6).sin().nan_to_num() * ~stays)
    return (tensor * factors).to(tensor.dtype)


def numbers_in(code: str) -> list[float]:
    found = re.findall(r"(?<![\w.])-?\d+\.?\d*(?:e[-+]?\d+)?", code)
    return list(dict.fromkeys(map(float, found)))


def _seed() -> list[Any]:
    torch.default_generator.manual_seed(0)
    if torch.cuda.is_initialized():
        torch.cuda.manual_seed(0)
    return _random_state()


def _random_state() -> list[Any]:
    on_gpu = [torch.cuda.get_rng_state()] if torch.cuda.is_initialized() else []
    return [torch.get_rng_state(), *on_gpu]


def _tensors_in(name: str, value: Any) -> Iterator[tuple[str, Any]]:
    if isinstance(value, torch.Tensor):
        yield name, value
    elif isinstance(value, (bool, int, float, complex)):
        yield name, torch.tensor(value, dtype=torch.float64 if isinstance(value, float) else None)
    elif isinstance(value, (list, tuple, dict)):
        for key, each in value.items() if isinstance(value, dict) else enumerate(value):
            yield from _tensors_in(f"{name}[{key!r}]", each)


def _output(tensor: Any) -> Output:
    tensor = tensor.detach()
    if tensor.layout != torch.strided:
        tensor = tensor.to_dense()
    flat = (tensor.dequantize() if tensor.is_quantized else tensor).reshape(-1)
    if len(flat) > 2 * _COMPARED:
        flat = torch.cat([flat[:_COMPARED], flat[:: len(flat) // _COMPARED | 1]])
    return Output(flat.resolve_conj().to("cpu", copy=True), tuple(tensor.shape))
