"""What torch's own kernels draw from one seed, to tell which functions differ by release."""

from __future__ import annotations

from typing import Any, Callable

import torch

WIDE_RANGE = 2**28  # From here up, releases take different amounts from the generator.
_SAMPLE = 64
# What a CUDA kernel takes from the generator changes once its threads each draw several times.
_DRAWN_ON_CUDA = 2**21


def name_on(device: Any, function: str) -> str:
    """Return the name of a function's numbers on this kind of device."""
    return function if device.type == "cpu" else f"{function} on CUDA"


def default_generator(device: Any) -> Any:
    if device.type == "cpu":
        return torch.default_generator
    return torch.cuda.default_generators[device.index or 0]


def probe(device: Any, trunc_normal_: Callable[[Any], Any]) -> dict[str, float]:
    """Return a sum of each function's numbers and of the next ones. The generator is put back."""
    size = _SAMPLE if device.type == "cpu" else _DRAWN_ON_CUDA

    def empty(dtype: Any = torch.float32) -> Any:
        return torch.empty(size, dtype=dtype, device=device)

    draws: dict[str, Callable[[], Any]] = {
        "rand": lambda: empty().uniform_(),
        "randn": lambda: empty().normal_(),
        "randperm": lambda: torch.randperm(size, device=device),
        "dropout": lambda: torch.dropout(empty().fill_(1), 0.5, True),
        "multinomial": lambda: empty().exponential_(),
        "16-bit rand": lambda: empty(torch.bfloat16).uniform_(),
        "64-bit rand": lambda: empty(torch.float64).uniform_(),
        "randint": lambda: empty(torch.int64).random_(0, WIDE_RANGE) / WIDE_RANGE,
        "trunc_normal_": lambda: trunc_normal_(empty()),
    }
    generator = default_generator(device)
    state = generator.get_state()
    sums: dict[str, float] = {}
    try:
        for function, draw in draws.items():
            generator.manual_seed(0)
            samples = [each[:: size // _SAMPLE].tolist() for each in (draw(), empty().uniform_())]
            weighted = (place * value for each in samples for place, value in enumerate(each, 1))
            sums[name_on(device, function)] = sum(weighted)
    finally:
        generator.set_state(state)
    return sums
