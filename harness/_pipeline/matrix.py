"""Reading matrix.yaml: the environments, and the settings of each check."""

import os
from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import ValidationError, model_validator

from harness._base.schema import OneOrMore, first_problem, mistake
from harness._environments.matrix import Environment, Environments
from harness._environments.yaml_document import Document
from harness._explore.settings import ExploreSettings
from harness._jobs.settings import TrainingJob
from harness._suites.settings import Suite

MATRIX_FILE = Path("matrix.yaml")


class Matrix(Environments):
    code: Annotated[tuple[Path, ...], OneOrMore] = ()  # The team's own.
    jobs: tuple[TrainingJob, ...] = ()
    tests: tuple[Suite, ...] = ()
    explore: ExploreSettings | None = None

    @model_validator(mode="after")
    def _checks_can_run(self) -> Self:
        for key in ("code", "jobs", "tests", "explore"):
            if getattr(self, key) and not self.current:
                raise mistake(key, "needs a top-level 'current' to upgrade from")
        for key in ("jobs", "tests"):
            names = [each.name for each in getattr(self, key)]
            for index, name in enumerate(names):
                if name in names[:index]:
                    raise mistake((key, index, "name"), f"'{name}' is listed twice")
        return self


def find_matrix(given: Path | None, folder: Path = Path()) -> Matrix:
    """Load the file given, else the folder's own, else an empty matrix."""
    path = given or folder / MATRIX_FILE
    return load_matrix(path) if given or path.exists() else Matrix()


def load_matrix(path: Path) -> Matrix:
    document = Document(path)
    try:
        matrix = Matrix.model_validate(document.data or {})
    except ValidationError as error:
        problem = first_problem(error)
        raise document.error(problem.location, str(problem)) from None
    if not matrix.environments:
        raise document.error(
            (), "list at least one entry under 'environments', such as '- torch: 2.13.0'"
        )
    located = [_located(environment, path.parent) for environment in matrix.environments]
    code = tuple(path.parent / each.expanduser() for each in matrix.code)
    update: dict[str, Any] = {"environments": tuple(located), "code": code}
    for key in ("jobs", "tests"):
        update[key] = tuple(
            each.model_copy(update={"directory": path.parent / each.directory.expanduser()})
            for each in getattr(matrix, key)
        )
    if matrix.explore:
        families = tuple(
            str(path.parent / os.path.expanduser(each)) if each.endswith(".py") else each
            for each in matrix.explore.families
        )
        update["explore"] = matrix.explore.model_copy(update={"families": families})
    return matrix.model_copy(update=update)


def _located(environment: Environment, folder: Path) -> Environment:
    """Make paths independent of the working directory. Resolving links would leave a venv."""
    update: dict[str, Any] = {}
    for key in ("interpreter", "index"):
        value = getattr(environment, key)
        if value and "://" not in value and "/" in value:
            update[key] = os.path.abspath(folder / os.path.expanduser(value))
    return environment.model_copy(update=update)
