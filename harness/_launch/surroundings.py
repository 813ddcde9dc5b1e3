"""The environment variables of a rank."""

import os
import re
from importlib.machinery import PathFinder
from pathlib import Path

from harness._agent.store import LOOPBACK
from harness._base.errors import UsageError
from harness._launch.job import Job

# What a launcher, a debugging session or our own interpreter may have left in the shell.
_NEVER_INHERITED = re.compile(
    r"(LOCAL_|GROUP_|ROLE_|NODE_)?(RANK|WORLD_SIZE)|ROLE_NAME|MASTER_(ADDR|PORT)|TORCHELASTIC_.*"
    r"|PYTHON(OPTIMIZE|INSPECT|HOME|EXECUTABLE)|PYTEST_.*|VIRTUAL_ENV"
)
_CHANGES_THE_ANSWER = re.compile(
    r"(PY)?TORCH.*|GLOO_.*|USE_LIBUV|(MKL|OPENBLAS|OMP)_NUM_THREADS"
    r"|PYTHON(WARNINGS|HASHSEED|DEVMODE|SAFEPATH|BREAKPOINT|IOENCODING|MALLOC|FAULTHANDLER)"
    r"|(SLURMD?|SUBMITIT|PMIX?)_.*"  # Libraries take their rank from these.
)
_DESCRIBES_THE_MACHINE = re.compile(
    r"TORCH_(CUDA_ARCH_LIST|DEVICE_BACKEND_AUTOLOAD|EXTENSIONS_DIR|HOME)"
)
_DEFAULTS = {
    "GLOO_SOCKET_IFNAME": "lo",
    "NCCL_SOCKET_IFNAME": "lo",
    "TP_SOCKET_IFNAME": "lo",
    "OMP_NUM_THREADS": "1",
    "TORCH_FR_BUFFER_SIZE": "2000",  # Flight Recorder is off by default in some releases.
}
_OUR_IMPORT_ROOT = Path(__file__).resolve().parents[2]


def shared_env(*, gpus: bool, in_place: bool = False) -> dict[str, str]:
    """Return the variables under which a rank or a warm parent imports torch."""
    env = {name: os.environ[name] for name in os.environ if not _NEVER_INHERITED.fullmatch(name)}
    if in_place:
        env = {**_DEFAULTS, **env}
    else:
        for name in list(filter(_CHANGES_THE_ANSWER.fullmatch, env)):
            if not _DESCRIBES_THE_MACHINE.fullmatch(name):
                del env[name]
        env.update(_DEFAULTS)
        if "PYTHONPATH" in env:
            entries = (Path(entry).resolve() for entry in env["PYTHONPATH"].split(os.pathsep))
            env["PYTHONPATH"] = os.pathsep.join(str(e) for e in entries if e != _OUR_IMPORT_ROOT)
    if not gpus:
        # A CPU repro then does the same on every machine, and belongs in the CPU ledger.
        env["CUDA_VISIBLE_DEVICES"] = ""
    return {**env, "PYTHONUNBUFFERED": "1"}


def search_path(python: str) -> str:
    """Return PATH with an interpreter's folder first, as if its environment were activated."""
    return os.pathsep.join([os.path.dirname(python), *os.get_exec_path()])


def rank_envs(job: Job, python: str, port: int, temporary: Path) -> list[dict[str, str]]:
    shared = {
        **shared_env(gpus=job.gpus, in_place=job.in_place),
        **dict.fromkeys(("WORLD_SIZE", "LOCAL_WORLD_SIZE", "ROLE_WORLD_SIZE"), str(job.ranks)),
        "GROUP_RANK": "0",
        "GROUP_WORLD_SIZE": "1",
        "ROLE_NAME": "default",
        "TORCHELASTIC_RUN_ID": f"repro-{port}",
        "TORCHELASTIC_RESTART_COUNT": "0",
        "TORCHELASTIC_MAX_RESTARTS": "0",
        # torchrun sets True and serves the store itself. Here rank 0 does, on any port.
        "TORCHELASTIC_USE_AGENT_STORE": "False",
        "MASTER_ADDR": LOOPBACK,
        "MASTER_PORT": str(port),
        "PATH": search_path(python),
        "TMPDIR": str(temporary),
    }
    return [
        {
            **shared,
            **dict.fromkeys(("RANK", "LOCAL_RANK", "ROLE_RANK"), str(rank)),
            "TORCHELASTIC_ERROR_FILE": str(temporary / f"error-{rank}.json"),
            **job.env,
        }
        for rank in range(job.ranks)
    ]


def refuse_torch_on_pythonpath() -> None:
    """Refuse a torch that every environment would import in the place of its own."""
    entries = shared_env(gpus=False).get("PYTHONPATH", "").split(os.pathsep)
    found = PathFinder.find_spec("torch", [entry for entry in entries if entry])
    if found and found.origin:
        raise UsageError(
            f"PYTHONPATH holds a torch, {found.origin}, which every environment would import in "
            "the place of its own; take it off PYTHONPATH"
        )
