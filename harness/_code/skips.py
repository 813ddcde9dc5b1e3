"""The ways in which a test is skipped, or a program ended, before it reaches a line."""

import ast
from collections.abc import Iterator, Sequence

from harness._base.syntax import last_word
from harness._code.scope import Scope, Test, Written, look_up

EXITS = {"exit", "_exit", "abort"}
_SKIPS = {"skip", "skipTest", "xfail"}
# What the condition of each mark must be for the test to count.
_MARKS = {"skipif": False, "skipIf": False, "xfail": False, "skipUnless": True}


def called_word(statement: ast.stmt) -> str:
    """Return `exit` for the statement `sys.exit(1)`, and "" for one that is no call."""
    match statement:
        case ast.Expr(ast.Call(function)):
            return last_word(function)
    return ""


def ends_the_run(statement: ast.stmt) -> bool:
    return called_word(statement) in EXITS | _SKIPS


def tests_to_run(marks: Sequence[ast.expr], scope: Scope) -> Iterator[Test]:
    """Yield what must hold for a test with these decorators to run."""
    for mark in marks:
        held = look_up(mark, scope)[-1].value  # As after `needs_jit = pytest.mark.skipif(...)`.
        call, where = (held.node, held.scope) if isinstance(held, Written) else (mark, scope)
        if isinstance(call, ast.Call) and (word := last_word(call.func)) in _MARKS:
            by_keyword = [each.value for each in call.keywords if each.arg == "condition"]
            yield from (Test(each, where, _MARKS[word]) for each in [*call.args, *by_keyword][:1])
