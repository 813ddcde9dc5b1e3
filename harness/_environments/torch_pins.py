"""Which of a team's requirements and indexes belong to one torch, and so cannot serve two."""

import contextlib
import re
from urllib.parse import unquote

from packaging.requirements import InvalidRequirement, Requirement
from packaging.utils import InvalidWheelFilename, canonicalize_name, parse_wheel_filename

# `pip freeze` lists what came with the old torch. The new one brings its own versions of these.
_COMES_WITH_TORCH = re.compile(
    r"torch|(pytorch-)?triton(-rocm|-xpu)?|sympy|mpmath|pkg-resources"
    r"|cuda-(bindings|pathfinder|toolkit)"
    r"|nvidia-(cublas|cuda-(cccl|cupti|nvrtc|runtime)|cudnn|cufft|cufile|curand|cusolver|cusparse"
    r"|cusparselt|nccl|nvjitlink|nvshmem|nvtx)(-cu\d+)?"
)
_BUILT_FOR_ONE_TORCH = re.compile(r"torch(vision|audio|text|codec)|xformers")
# A team may have a reason for `setuptools<70`, so only the exact pins of these are loosened.
_LIMITED_BY_TORCH = re.compile(r"filelock|fsspec|jinja2|networkx|setuptools|typing-extensions")
# Not every `.../whl/cu124`: without a team's own index, its packages would be sought in public.
_PYTORCH_INDEX = re.compile(
    r"(^|[/@])download(-r2)?\.pytorch\.org(/|$)"
    r"|/pytorch(-wheels|-whl)?(/whl)?(/nightly|/test)?/(cpu|xpu|cu\d+|rocm[\d.]+)(/simple)?/?$"
)


def is_pytorch_index(url: str) -> bool:
    """Tell whether an index is PyTorch's own or a mirror of it. Each has only some releases."""
    return bool(_PYTORCH_INDEX.search(url))


def for_any_torch(text: str) -> str:
    """Return a requirement as it is, without its version or wheel, or as "" to leave it out.

    `torchvision~=0.21; os_name == "posix"` loses `~=0.21`. Other text is for uv to judge.
    """
    if not (requirement := _named(text)):
        return text
    name, url = canonicalize_name(requirement.name), requirement.url
    if _COMES_WITH_TORCH.fullmatch(name):
        return ""
    if _BUILT_FOR_ONE_TORCH.fullmatch(name):
        # Source code builds for any torch. For conda's packages, `pip freeze` gives a `file:` URL.
        is_pinned = not url or url.startswith("file:") or bool(_name_of_wheel(url))
    elif _LIMITED_BY_TORCH.fullmatch(name):
        is_exact = any(each.operator in ("==", "===", "~=") for each in requirement.specifier)
        is_pinned = url.startswith("file:") if url else is_exact
    else:
        is_pinned = False
    if not is_pinned:
        return text
    extras = f"[{','.join(sorted(requirement.extras))}]" if requirement.extras else ""
    marker = f"; {requirement.marker}" if requirement.marker else ""
    return f"{requirement.name}{extras}{marker}"


def _named(text: str) -> Requirement | None:
    """Return the requirement, if the text names its package or is the path or URL of a wheel."""
    name = _name_of_wheel(text.partition(";")[0].strip())
    is_bare_wheel = name and not re.match(r"[\w.-]+\s*(\[.*?\])?\s*@", text)
    with contextlib.suppress(InvalidRequirement):
        return Requirement(f"{name} @ {text}" if is_bare_wheel else text)
    return None


def _name_of_wheel(place: str) -> str | None:
    file = unquote(re.split(r"[#?]", place)[0]).rpartition("/")[2]
    with contextlib.suppress(InvalidWheelFilename):
        return parse_wheel_filename(file)[0]
    return None
