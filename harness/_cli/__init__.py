"""The `repro` command line. Each module's `command` is one command, and returns its exit status."""

import gc
import importlib
import pkgutil
import signal
import sys

import typer

from harness._base.errors import BAD_USAGE, ONLY_ON_LINUX, HarnessError, UsageError
from harness._base.terminal import say

_COMMANDS = [each.name for each in pkgutil.iter_modules(__path__) if each.name[0] != "_"]
_RUN_NOTHING = ("list", "match", "report", "show")  # These work on other systems too.


def _app(arguments: list[str]) -> typer.Typer:
    app = typer.Typer(
        help="Which known PyTorch failures happen on this torch, and what changes if you upgrade.",
        callback=lambda: None,  # Or typer would take a lone command for the whole program.
        result_callback=sys.exit,
        add_completion=False,
        no_args_is_help=True,
        pretty_exceptions_enable=False,
        rich_markup_mode=None,
        context_settings={"help_option_names": ["-h", "--help"]},
    )
    usable = _COMMANDS if sys.platform == "linux" else _RUN_NOTHING
    # Importing every command would take longer than all of `repro list`.
    for name in [word for word in arguments[:1] if word in _COMMANDS] or usable:
        if name not in usable:
            raise UsageError(ONLY_ON_LINUX)
        app.command(name)(importlib.import_module(f"{__name__}.{name}").command)
    return app


def main() -> None:
    gc.set_threshold(50_000)  # Imports and headers make many objects and little garbage.
    # Either ends a run with its results kept, even where a shell started us with SIGINT ignored.
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, signal.default_int_handler)
    try:
        _app(sys.argv[1:])(prog_name="repro")
    except (HarnessError, OSError) as error:
        say(f"error: {error}", err=True)
        sys.exit(BAD_USAGE)
