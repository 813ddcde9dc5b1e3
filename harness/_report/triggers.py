"""A repro's triggers in words."""

import ast
from collections.abc import Iterator

from harness._catalogue.patterns import Argument, Pattern
from harness._catalogue.triggers import Trigger


def describe_trigger(trigger: Trigger) -> str:
    """Return what follows "You are affected if"."""
    text = f"your code {', and '.join(_conditions(trigger))}"
    text += f", on {trigger.backend}" if trigger.backend else ""
    text += f", on {trigger.device.upper()}" if trigger.device else ""
    return f"{text}, and {trigger.when}" if trigger.when else text


def _conditions(trigger: Trigger) -> Iterator[str]:
    if trigger.subclasses:
        methods = [*trigger.overrides, *(f"no {each}" for each in trigger.inherits)]
        with_methods = f" with {' and '.join(methods)}" if methods else ""
        yield f"subclasses {trigger.subclasses}{with_methods}"
    for index, pattern in enumerate(trigger.patterns):
        caught = f" inside `except {trigger.catches}`" if trigger.catches and not index else ""
        with_gradients = " with gradients" if trigger.gradient and not index else ""
        yield _pattern(pattern) + with_gradients + caught
    if trigger.in_file:
        yield f"has /{trigger.in_file}/ in that file"
    if trigger.variable:
        yield f"sets {trigger.variable}"
    if trigger.text:
        yield f"has the text /{trigger.text}/"


def _pattern(pattern: Pattern) -> str:
    words = f"{'calls' if pattern.is_call else 'uses'} {pattern.written}"
    return f"{words} {describe_arguments(pattern)}".rstrip()


def describe_arguments(pattern: Pattern) -> str:
    return " and ".join(map(_argument, pattern.arguments))


def _argument(argument: Argument) -> str:
    name = argument.keyword or f"argument {(argument.position or 0) + 1}"
    value = ast.unparse(argument.value).replace("(not ", "(anything but ")
    if value in ("...", "absent"):
        return f"{'with' if value == '...' else 'without'} {name}"
    return f"with {name} {value}" if value.startswith(("not", "absent")) else f"with {name}={value}"
