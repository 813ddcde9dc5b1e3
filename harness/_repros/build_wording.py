"""The difference between an upgrade's two builds, in words and for JSON."""

import itertools
from collections.abc import Iterator, Sequence

from harness._repros.upgrade import SideInFull
from harness._rules.build_change import BuildChange, Gpu, compare_builds

_ABIS: dict[object, str] = {True: "C++11", False: "pre-C++11"}


def describe_builds(old: SideInFull, new: SideInFull, *, offline: bool) -> Iterator[str]:
    """Yield a line for each thing that differs or, offline, one that says what the ledger lacks."""
    if not (old.facts and new.facts):
        if offline:
            names = " and ".join(side.name for side in (old, new) if not side.facts)
            yield f"Not compared: the ledger lacks the build of {names}; drop --offline, or record"
        return
    change = compare_builds(old.facts, new.facts)
    differences = change.differences
    if change.gpus_dropped:
        yield f"No longer runs on {_named(change.gpus_dropped)}"
    if change.gpus_added:
        yield f"Now also runs on {_named(change.gpus_added)}"
    if "cuda" in differences:
        yield _cuda(change)
    if "cxx11_abi" in differences and None not in differences["cxx11_abi"]:
        before, after = (_ABIS[each] for each in differences["cxx11_abi"])
        yield f"C++ ABI: {before} -> {after}, so rebuild your C++ and CUDA extensions for it"
    for key, name in (("oldest_python", "Python"), ("oldest_glibc", "glibc")):
        if key in differences:
            before, after = (str(each or "not stated") for each in differences[key])
            yield f"Oldest {name}: {before} -> {after}"


def builds_as_json(old: SideInFull, new: SideInFull) -> dict[str, object]:
    change = compare_builds(old.facts, new.facts) if old.facts and new.facts else None
    return {
        "from": old.facts and old.facts.model_dump(mode="json"),
        "to": new.facts and new.facts.model_dump(mode="json"),
        "gpus_dropped": change and list(map(_gpu_as_json, change.gpus_dropped)),
        "gpus_added": change and list(map(_gpu_as_json, change.gpus_added)),
        "differences": change and change.differences,
    }


def _cuda(change: BuildChange) -> str:
    before, after = change.differences["cuda"]
    if not after:
        return f"CUDA: {before} -> none, so it cannot use an NVIDIA GPU"
    line = f"CUDA: {before or 'none'} -> {after}"
    had, needs = change.differences.get("oldest_driver", (None, None))
    if needs:
        line += f", which needs NVIDIA driver {needs} or later"
        return f"{line} (was {had})" if had else line
    if str(before).partition(".")[0] == str(after).partition(".")[0]:
        return f"{line}, with the same oldest NVIDIA driver"
    return f"{line}; look up the driver that it needs in NVIDIA's release notes"


def _named(gpus: Sequence[Gpu]) -> str:
    names = []
    for generation, members in itertools.groupby(gpus, lambda gpu: gpu.generation):
        if generation:
            names.append(f"{generation} ({', '.join(str(gpu.examples) for gpu in members)})")
        else:
            names += [f"compute capability {_capability(gpu)}" for gpu in members]
    return ", ".join(names)


def _gpu_as_json(gpu: Gpu) -> dict[str, str | None]:
    return {**gpu._asdict(), "capability": _capability(gpu)}


def _capability(gpu: Gpu) -> str:
    return "{}.{}".format(*divmod(gpu.capability, 10))
