"""The real command in a fork of a process that has imported it, which saves a second a call."""

import atexit
import multiprocessing
import os
import pkgutil
import sys
import tempfile

from harness import _cli

_COMMANDS = [each.name for each in pkgutil.iter_modules(_cli.__path__, f"{_cli.__name__}.")]
_CONTEXT = multiprocessing.get_context("forkserver")
_CONTEXT.set_forkserver_preload([*_COMMANDS, "harness._pipeline.pytest_session"])


def _read_at_start():
    return {k: v for k, v in os.environ.items() if k.startswith(("PYTHON", "LC_", "LANG", "LD_"))}


_USUAL = _read_at_start()


def can_fork():
    """Tell whether the variables that an interpreter reads only as it starts are the usual ones."""
    return _read_at_start() == _USUAL


def call_forked(arguments, folder):
    """Return the command's exit status, and all that it printed."""
    ours, theirs = _CONTEXT.Pipe(duplex=False)
    process = _CONTEXT.Process(target=_main, args=(arguments, folder, dict(os.environ), theirs))
    with ours, open(ours.fileno(), closefd=False) as printed:
        with theirs:
            process.start()
        try:
            output = printed.read()
            process.join()
        finally:  # A failed test must not wait for a run that never ends.
            process.kill()
    return process.exitcode, output


def _main(arguments, folder, variables, output):
    with output:
        for standard in (1, 2):
            os.dup2(output.fileno(), standard)
    os.environ.clear()
    os.environ.update(variables)
    os.chdir(folder)
    tempfile.tempdir, sys.argv = None, ["repro", *arguments]
    try:
        _cli.main()
    finally:
        atexit._run_exitfuncs()
