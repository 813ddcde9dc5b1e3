"""The real torch that the tests and the measurements run against."""

from collections.abc import Iterable
from pathlib import Path

from harness._environments.builder import Builder
from harness._environments.interpreter import Interpreter
from harness._environments.matrix import MATRIX_FILE, Environment, load_matrix

PROJECT = Path(__file__).parent.parent


def built(name: str | None = None, dependencies: Iterable[str] = ()) -> Interpreter:
    """Build an environment of matrix.yaml, by default `current`. `nox -s repro` shares it."""
    matrix = load_matrix(PROJECT / MATRIX_FILE)
    wanted = name or str(matrix.current)
    environment = matrix.find(wanted) or Environment(torch=wanted)
    return Builder(environment).provide(dependencies)
