"""What a team's own command gets: its interpreter, and our agent in every Python."""

import os
import shlex
import shutil
from pathlib import Path

from harness._launch.kept import AGENT
from harness._launch.surroundings import search_path

_OURS = ("PYTHONHOME", "VIRTUAL_ENV", "PYTEST_CURRENT_TEST", "PYTEST_VERSION")
_LAUNCHERS = ("torchrun", "accelerate", "deepspeed")


def prepare(folder: Path, python: str, *, seeds_hashes: bool = True) -> dict[str, str]:
    """Put the agent into a run's folder, which other hosts can see, and return the variables."""
    env = prepare_programs(folder, python)
    shutil.copy(AGENT.parent / "job" / "startup.py", folder / "site" / "sitecustomize.py")
    return {
        **({"PYTHONHASHSEED": "0"} if seeds_hashes else {}),
        **env,
        "PYTHONFAULTHANDLER": "1",
    }


def shell_command(text: str) -> list[str]:
    # With pipefail, `| tee log` does not hide a crash.
    bash = shutil.which("bash")
    return [bash, "-o", "pipefail", "-c", text] if bash else ["/bin/sh", "-c", text]


def prepare_programs(folder: Path, python: str) -> dict[str, str]:
    """Return variables under which every Python is this one, and can import the agent."""
    site, programs = folder / "site", folder / "bin"
    shutil.copytree(AGENT.parent, site / "_repro_agent", ignore=shutil.ignore_patterns("*.pyc"))
    own = Path(python).parent
    # Without these, a missing torchrun would be another torch's, and a script that sets
    # PYTHONPATH would lose the agent.
    starts = {"python": [python], "python3": [python]}
    starts["torchrun"] = [python, "-m", "torch.distributed.run"]
    starts |= {name: [str(own / name)] for name in _LAUNCHERS if (own / name).exists()}
    # `python -m pytest` would also import from the working folder, which `pytest` does not.
    pytest = [str(own / "pytest")] if (own / "pytest").exists() else ["-m", "pytest"]
    starts["pytest"] = starts["py.test"] = [python, *pytest]
    programs.mkdir()
    for name, words in starts.items():
        (programs / name).write_text(
            "#!/bin/sh\n"
            f'export PYTHONPATH={shlex.quote(str(site))}"${{PYTHONPATH:+:$PYTHONPATH}}"\n'
            f'exec {shlex.join(words)} "$@"\n'
        )
        (programs / name).chmod(0o755)
    # The rest is the team's own: it may choose their network interface, or their threads.
    env = {k: v for k, v in os.environ.items() if k not in _OURS}
    return {
        **env,
        "PATH": os.pathsep.join([str(programs), search_path(python)]),
        "PYTHONPATH": os.pathsep.join(filter(None, [str(site), env.get("PYTHONPATH")])),
        "PYTHONUNBUFFERED": "1",
    }
