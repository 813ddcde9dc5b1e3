"""Start one of the project's measurements: `nox -s bench -- NAME [options]`."""

import os
import subprocess
import sys
from typing import NamedTuple


class Measurement(NamedTuple):
    command: str  # A module of devtools, and any arguments that come before the user's.
    purpose: str


MEASUREMENTS = {
    "speed": Measurement("speed", "time the next eight, beside their baselines"),
    "step": Measurement("speed step", "time copies of one DDP step"),
    "catalogue": Measurement("speed catalogue", "time the whole catalogue on one release"),
    "offline": Measurement("speed offline", "time --offline beside the last release"),
    "live": Measurement("speed live", "time a live --for beside the last release"),
    "code": Measurement("speed code", "time --for on a million lines"),
    "flip": Measurement("speed flip", "time the confirmation of a new flip"),
    "job": Measurement("speed job", "time what following a job adds to it"),
    "explore": Measurement("speed explore", "time `repro explore`"),
    "match": Measurement("match_bench", "time `repro match` on logs of 200 MB"),
    "report": Measurement("report_bench", "time a report of 1,000 repros; needs Chromium"),
    "ranks": Measurement("ranks_bench", "measure the memory for a job of 512 ranks"),
    "soak": Measurement("soak", "look for wrong outcomes and leaks in 2,000 attempts"),
    "soak_upgrade": Measurement("soak_upgrade", "try each way to a false green, under load"),
    "job_accuracy": Measurement(
        "job_accuracy", "check healthy jobs and jobs with a planted change"
    ),
    "calls_accuracy": Measurement(
        "calls_accuracy", "count the known silent changes that replayed calls name"
    ),
    "calls": Measurement("calls_bench", "time what replaying calls adds to a check of a job"),
    "tests": Measurement("tests_bench", "time --tests beside two plain runs of a suite"),
    "explore_recall": Measurement("explore_recall", "count the known bugs that explore finds"),
    "parity": Measurement("parity", "compare plain torchrun with the ledger, and match its logs"),
    "nights": Measurement("nights", "run three nights on an index whose torch changes"),
    "agreement": Measurement("agreement", "compare plain, sharded and Slurm runs"),
}
DEFAULTS = ("speed", "match", "report")


def command_for(name: str, *options: str) -> list[str]:
    module, *arguments = MEASUREMENTS[name].command.split()
    return [sys.executable, "-m", f"devtools.{module}", *arguments, *options]


def usage() -> str:
    width = max(map(len, MEASUREMENTS))
    rows = [f"  {name:<{width}}  {each.purpose}" for name, each in MEASUREMENTS.items()]
    advice = f"With no NAME, it runs {', '.join(DEFAULTS)}. NAME --help lists the options."
    return "\n".join(["usage: nox -s bench -- NAME [options]", *rows, advice])


def main(arguments: list[str]) -> int:
    if not arguments:
        statuses = [subprocess.call(command_for(name)) for name in DEFAULTS]
        return int(any(statuses))
    if arguments[0] in ("-h", "--help"):
        print(usage())
        return 0
    if arguments[0] not in MEASUREMENTS:
        print(f"error: no measurement is named '{arguments[0]}'\n{usage()}", file=sys.stderr)
        return 2
    # The measurement replaces this process, so that it gets Ctrl-C and has time to clean up.
    return os.execv(sys.executable, command_for(*arguments))


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
