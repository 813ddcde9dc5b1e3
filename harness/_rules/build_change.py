"""How two torch builds differ in what they need of a machine."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from harness._rules.records import BuildFacts

# The oldest Linux driver for each major version of CUDA, by NVIDIA's minor version compatibility:
# https://docs.nvidia.com/deploy/cuda-compatibility/minor-version-compatibility.html
_OLDEST_DRIVERS = {"11": "450", "12": "525", "13": "580"}
_ARCHITECTURE = re.compile(r"(sm|compute)_(\d+)([af]?)")


class Gpu(NamedTuple):
    capability: int  # 86 is compute capability 8.6.
    generation: str | None = None
    examples: str | None = None


_GPUS = (
    Gpu(35, "Kepler", "K40"),
    Gpu(37, "Kepler", "K80"),
    Gpu(50, "Maxwell", "M10"),
    Gpu(52, "Maxwell", "M40"),
    Gpu(60, "Pascal", "P100"),
    Gpu(61, "Pascal", "P40, GTX 10 series"),
    Gpu(70, "Volta", "V100"),
    Gpu(75, "Turing", "T4, RTX 20 series"),
    Gpu(80, "Ampere", "A100"),
    Gpu(86, "Ampere", "A10, RTX 30 series"),
    Gpu(89, "Ada", "L4, L40, RTX 40 series"),
    Gpu(90, "Hopper", "H100, H200"),
    Gpu(100, "Blackwell", "B200"),
    Gpu(103, "Blackwell", "B300"),
    Gpu(120, "Blackwell", "RTX 50 series"),
)


class BuildChange(NamedTuple):
    gpus_dropped: list[Gpu]
    gpus_added: list[Gpu]
    differences: dict[str, tuple[str | bool | None, str | bool | None]]  # Each with both values.


class _Kernels(NamedTuple):
    """The kernels that were compiled for one architecture."""

    is_ptx: bool
    capability: int
    suffix: str  # `a` is for that GPU alone, and `f` for its major version.

    def runs_on(self, gpu: Gpu) -> bool:
        if self.suffix == "a":
            return gpu.capability == self.capability
        is_same_major = gpu.capability // 10 == self.capability // 10
        is_portable = self.is_ptx and not self.suffix
        return gpu.capability >= self.capability and (is_same_major or is_portable)


def compare_builds(old: BuildFacts, new: BuildFacts) -> BuildChange:
    """Return what differs. GPUs are compared only if both builds list their architectures."""
    before, after = _values(old), _values(new)
    differences = {key: (before[key], after[key]) for key in before if before[key] != after[key]}
    old_code, new_code = _code_of(old), _code_of(new)
    if not (old_code and new_code):
        return BuildChange([], [], differences)
    known = {gpu.capability: gpu for gpu in _GPUS}
    capabilities = {*known, *(code.capability for code in (*old_code, *new_code))}
    gpus = [known.get(each, Gpu(each)) for each in sorted(capabilities)]
    return BuildChange(
        _only(gpus, old_code, new_code), _only(gpus, new_code, old_code), differences
    )


def _values(facts: BuildFacts) -> dict[str, str | bool | None]:
    return {
        "cuda": facts.cuda,
        "oldest_driver": _OLDEST_DRIVERS.get((facts.cuda or "").partition(".")[0]),
        "cxx11_abi": facts.cxx11_abi,
        "oldest_python": facts.oldest_python,
        "oldest_glibc": facts.oldest_glibc,
    }


def _code_of(facts: BuildFacts) -> list[_Kernels]:
    flags = filter(None, map(_ARCHITECTURE.fullmatch, facts.architectures))
    return [_Kernels(flag[1] == "compute", int(flag[2]), flag[3]) for flag in flags]


def _only(
    gpus: Sequence[Gpu], served_by: Sequence[_Kernels], not_by: Sequence[_Kernels]
) -> list[Gpu]:
    return [
        gpu
        for gpu in gpus
        if any(code.runs_on(gpu) for code in served_by)
        and not any(code.runs_on(gpu) for code in not_by)
    ]
