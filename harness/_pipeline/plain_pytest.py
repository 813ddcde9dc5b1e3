"""The plan of a team's own `pytest` command, which comes across repro files by itself."""

import os
from pathlib import Path

import pytest

from harness._base.options import Options
from harness._catalogue.discovery import root_of
from harness._catalogue.repro import Repro, ReproFile
from harness._environments.targets import choose_targets
from harness._pipeline.engine import PlainEngine
from harness._pipeline.matrix import MATRIX_FILE, find_matrix
from harness._pipeline.plan import Plan, checks_of
from harness._pipeline.pytest_items import CheckItem, ChecksCollector, ReproCollector
from harness._report.progress import Progress
from harness._runner.run import Setup

_PLUGIN_NAME = "repro-engine"
_REPROS = pytest.StashKey[list[Repro]]()  # The repros that pytest has met so far.


def collector_for(path: Path, parent: pytest.Collector) -> pytest.File:
    """Return the collector of a repro file, or of matrix.yaml."""
    config = parent.config
    engine = config.pluginmanager.get_plugin(_PLUGIN_NAME) or _register(config)
    if path.name == MATRIX_FILE.name:
        return ChecksCollector.from_parent(parent, path=path, engine=engine)
    given = next((each for each in _paths(config) if path.is_relative_to(each)), path)
    repro = ReproFile(path, root_of(path.parent, given)).read_even_if_invalid()
    config.stash[_REPROS].append(repro)
    return ReproCollector.from_parent(parent, path=path, repro=repro, engine=engine)


def check_items(session: pytest.Session, items: list[pytest.Item]) -> list[pytest.Item]:
    """Return the items of matrix.yaml's checks, unless pytest was given that file itself."""
    if any(isinstance(item, CheckItem) for item in items):
        return []
    collector = collector_for(session.config.rootpath / MATRIX_FILE, session)
    return [item for item in collector.collect() if isinstance(item, CheckItem)]


def _register(config: pytest.Config) -> PlainEngine:
    given, matrix = config.option, find_matrix(None, config.rootpath)
    options = Options(
        pythons=given.repro_python,
        torches=given.repro_torch,
        environments=given.repro_env,
        ledger=given.repro_ledger,
        json=given.repro_json,
        jobs=given.repro_jobs,
        fresh=given.repro_fresh,
        record=given.repro_record,
        strict=given.repro_strict,
    )
    setup = Setup(choose_targets(options, matrix), options, matrix.policy(options), Progress())
    repros = config.stash[_REPROS] = []
    engine = PlainEngine(Plan(setup, repros, checks_of(matrix), matrix, _paths(config)))
    config.pluginmanager.register(engine, _PLUGIN_NAME)
    return engine


def _paths(config: pytest.Config) -> list[Path]:
    return [Path(os.path.abspath(argument.partition("::")[0])) for argument in config.args]
