"""The real torch that the tests and the measurements run against."""

from collections.abc import Iterable
from pathlib import Path

from harness._environments.builder import Builder
from harness._environments.interpreter import Interpreter
from harness._environments.matrix import Environment
from harness._pipeline.matrix import MATRIX_FILE, load_matrix

PROJECT = Path(__file__).parent.parent
MATRIX = PROJECT / MATRIX_FILE


def built(name: str | None = None, dependencies: Iterable[str] = ()) -> Interpreter:
    """Build an environment of matrix.yaml, by default `current`. `nox -s repro` shares it."""
    return Builder(environment_named(name)).provide(dependencies)


def environment_named(name: str | None) -> Environment:
    """Return an environment of matrix.yaml, by default `current`, or one with that torch."""
    matrix = load_matrix(MATRIX)
    wanted = name or str(matrix.current)
    return matrix.find(wanted) or Environment(torch=wanted)
