"""Whether a line of code is in a loop that only waits, however much CPU it uses."""

import ast
from collections.abc import Iterator

# Methods that ask whether something has happened.
_QUESTIONS = {
    *("is_completed", "is_success", "done", "query", "check", "num_keys", "ready", "poll"),
    *("is_set", "is_alive", "locked", "acquire", "empty", "exists", "isfile", "is_file"),
}
_PAUSES = {"sleep", "sched_yield", "print"}
_CLOCKS = {"time", "monotonic", "perf_counter", "now"}
_HELPS_TO_ASK = {"all", "any", "len", "bool", "str", "join", "Path", "get_future"}
_CONTROL = (ast.Pass, ast.Continue, ast.Break, ast.Return, ast.Raise, ast.If, ast.Try, ast.Expr)


def is_polling(tree: ast.Module, line: int, *, has_pending_collective: bool) -> bool:
    """Tell whether a `while` around the line only waits. If in doubt, return False."""
    return any(
        _awaits_a_collective(loop)
        or _only_asks(loop)
        or (has_pending_collective and _only_repeats_its_test(loop))
        for loop in ast.walk(tree)
        if isinstance(loop, ast.While) and loop.lineno <= line <= (loop.body[-1].end_lineno or 0)
    )


def _awaits_a_collective(loop: ast.While) -> bool:
    """Tell whether only a collective's end can end the loop, whatever the body does."""
    return (
        isinstance(loop.test, ast.UnaryOp)
        and _calls(loop.test) - _HELPS_TO_ASK == {"is_completed"}
        and not any(isinstance(node, ast.Break | ast.Return) for node in _inside(loop))
    )


def _only_asks(loop: ast.While) -> bool:
    """Tell whether a loop does nothing but ask, pause, count its turns and watch a time limit."""
    calls = _calls(loop)
    statements = [node for node in _inside(loop) if isinstance(node, ast.stmt)]
    if not calls & _QUESTIONS:  # As in `while not flag: pass`. A clock would end the loop.
        assigns = any(isinstance(node, ast.NamedExpr) for node in _inside(loop))
        return calls <= _PAUSES and not assigns and all(isinstance(s, _CONTROL) for s in statements)
    return calls <= _QUESTIONS | _PAUSES | _CLOCKS | _HELPS_TO_ASK and all(
        isinstance(each, (*_CONTROL, ast.For)) or _keeps_an_answer(each) or _counts(each, loop)
        for each in statements
    )


def _only_repeats_its_test(loop: ast.While) -> bool:
    """Tell whether a loop is like `while not ready(): pass`, with any function as `ready`."""
    return isinstance(loop.test, ast.UnaryOp) and all(
        isinstance(each, ast.Pass | ast.Continue | ast.Expr) and _calls(each) <= _PAUSES
        for each in loop.body
    )


def _keeps_an_answer(statement: ast.stmt) -> bool:
    return isinstance(statement, ast.Assign) and bool(_calls(statement) & (_QUESTIONS | _CLOCKS))


def _counts(statement: ast.stmt, loop: ast.While) -> bool:
    """Tell whether a statement is like `turns += 1`, and the loop's test ignores `turns`."""
    match statement:
        case ast.AugAssign(target=ast.Name(id=name), value=ast.Constant()):
            return all(getattr(node, "id", None) != name for node in ast.walk(loop.test))
    return False


def _inside(node: ast.AST) -> Iterator[ast.AST]:
    """Yield all that is in a node, except what builds an exception to give up with."""
    for child in () if isinstance(node, ast.Raise) else ast.iter_child_nodes(node):
        yield child
        yield from _inside(child)


def _calls(node: ast.AST) -> set[str]:
    """Return the names called. The script's own `check()` is told from a store's `.check()`."""
    names = set()
    for call in (each for each in (node, *_inside(node)) if isinstance(each, ast.Call)):
        name = getattr(call.func, "id", "")
        names.add(f"own {name}" if name in _QUESTIONS else getattr(call.func, "attr", name))
    return names
