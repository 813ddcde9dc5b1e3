"""The `repro` command line. Each module's `command` is one command, and returns its exit status."""

import gc
import importlib
import signal
import sys
from collections.abc import Sequence

import typer

from harness._base.errors import BAD_USAGE, ONLY_ON_LINUX, HarnessError, UsageError
from harness._base.terminal import say

# What `repro --help` lists, below these headings. Each name is a module of this package.
_GROUPS = {
    "Main commands": {
        "upgrade": "Say what a torch upgrade breaks in your code and your training.",
        "nightly": "Say what changed since last night.",
        "init": "Set up your repository for both.",
    },
    "Understand a failure": {
        "diagnose": "Run a job once, and say which rank failed or hangs.",
        "match": "Find the cause in a log, and known failures like it.",
        "bisect": "Find the release in which a failure starts or stops.",
    },
    "Run repros and read the results": {
        "list": "List the repros, each a small script with one known failure.",
        "show": "Show one repro's cause, releases and remedy.",
        "run": "Run repros, and compare them with their recorded outcomes.",
        "report": "Print or write the report of a run.",
        "merge": "Join the shards of a run.",
        "envs": "List or remove the environments that were built.",
    },
    "Add a repro": {
        "new": "Write one from a bug report, a failing script or a template.",
        "check": "Check that a repro fails reliably, and for its own reason.",
        "shrink": "Find the smallest case that still fails.",
        "explore": "Search for failures that nobody has reported.",
    },
}
_COMMANDS = [name for group in _GROUPS.values() for name in group]
_RUN_NOTHING = ("list", "match", "report", "show")  # These work on other systems too.
_USABLE = _COMMANDS if sys.platform == "linux" else _RUN_NOTHING
_HELP_OPTIONS = ["-h", "--help"]


def _overview() -> str:
    paragraphs = ["What a PyTorch upgrade breaks. Start with: repro upgrade FROM TO"]
    for heading, group in _GROUPS.items():
        if rows := [f"  {name:<9} {purpose}" for name, purpose in group.items() if name in _USABLE]:
            paragraphs.append("\n".join(["\b", f"{heading}:", *rows]))  # After \b, lines are kept.
    return "\n\n".join([*paragraphs, "'repro COMMAND --help' gives a command's options."])


def _commands_to_import(arguments: list[str]) -> Sequence[str]:
    """Return as few as will do: importing all would take longer than the whole of `repro list`."""
    if not arguments or arguments[0] in _HELP_OPTIONS:
        return []
    if arguments[0] not in _COMMANDS:
        return _USABLE  # So that the error can suggest a command.
    if arguments[0] not in _USABLE:
        raise UsageError(ONLY_ON_LINUX)
    return arguments[:1]


def _app(arguments: list[str]) -> typer.Typer:
    app = typer.Typer(
        help=_overview(),
        callback=lambda: None,  # Or typer would take a lone command for the whole program.
        result_callback=sys.exit,
        add_completion=False,
        no_args_is_help=True,
        pretty_exceptions_enable=False,
        rich_markup_mode=None,
        context_settings={"help_option_names": _HELP_OPTIONS},
    )
    for name in _commands_to_import(arguments):
        app.command(name)(importlib.import_module(f"{__name__}.{name}").command)
    return app


def main() -> None:
    gc.set_threshold(500_000)  # Imports and headers make many objects and little garbage.
    # Both signals end a run with its results kept, even if the shell had SIGINT ignored.
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, signal.default_int_handler)
    try:
        _app(sys.argv[1:])(prog_name="repro")
    except (HarnessError, OSError) as error:
        say(f"error: {error}", err=True)
        sys.exit(BAD_USAGE)
    finally:
        gc.freeze()  # Or Python would search every object for cycles as it exits.
