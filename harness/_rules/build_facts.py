"""What a torch build needs of the machine that runs it."""

from harness._base.schema import Frozen


class BuildFacts(Frozen):
    """Kept apart from `Build`, so that learning one more fact does not make a build new.

    A field is empty where the build does not say: a build from source has no wheel tag.
    """

    torch: str
    cuda: str | None = None
    architectures: tuple[str, ...] = ()  # Such as `sm_80` for a cubin, and `compute_90` for PTX.
    cxx11_abi: bool | None = None
    oldest_python: str | None = None
    oldest_glibc: str | None = None
