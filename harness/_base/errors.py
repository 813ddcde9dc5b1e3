"""Errors whose message is meant for the user: it names the place and the cure."""

INTERRUPTED = 130  # The exit status after Ctrl-C or SIGTERM.
ONLY_ON_LINUX = "repros run only on Linux"


class HarnessError(Exception):
    """The root of our errors."""


class UsageError(HarnessError):
    """The command line, matrix.yaml or the ledger is wrong, so nothing can run."""


class HeaderError(HarnessError):
    """One repro file is invalid. The others still run."""


class BrokenEnvironment(HarnessError):
    """One environment will not install or import torch. The others still run."""


class Conflict(BrokenEnvironment):
    """No set of package versions satisfies the requirements."""


class Cancelled(HarnessError):
    """The run is ending, so a worker gave up what it was doing."""
