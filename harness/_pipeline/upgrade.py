"""Answering one upgrade, by running the repros or from the ledger."""

import importlib
from collections.abc import Sequence
from dataclasses import replace
from types import ModuleType

from harness._base.errors import BrokenEnvironment
from harness._catalogue.discovery import bundled_catalogue, find_repros
from harness._code.check import SUBJECT as CODE
from harness._environments.targets import Target
from harness._pipeline.checker import Checker
from harness._pipeline.conclusion import Finished, conclude
from harness._pipeline.plan import Plan
from harness._report.progress import ProgressBar
from harness._repros.offline import answer_offline, sure_results
from harness._repros.upgrade import SideInFull, UpgradeResults
from harness._repros.upgrade_check import Question, check_upgrade
from harness._rules.answer import Answer
from harness._rules.result import Results
from harness._store.records import RecordStore
from harness._store.run_folder import RunFolder


def answer_upgrade(
    plan: Plan, sides: Sequence[Target], required_tags: Sequence[str]
) -> tuple[Finished, Answer]:
    """Perform the plan of `repro upgrade`, whose sides are FROM and TO."""
    asked = Question(required_tags, plan.matrix.accept, _acceptable(plan), bool(plan.subjects))
    if plan.options.offline:
        finished, both, asked = _from_the_ledger(plan, sides, asked)
    else:
        plan = _sparing_repros(plan, sides, required_tags)
        finished = _pytest_session().perform(plan)
        everything = {"results": (*finished.results.results, *plan.from_ledger)}
        finished = replace(finished, results=finished.results.model_copy(update=everything))
        asked = asked._replace(from_ledger=sorted({each.repro for each in plan.from_ledger}))
        both = list(map(_in_full, sides))
    results = finished.results.results
    ran = {result.repro for result in results}
    upgrade = UpgradeResults(
        both[0],
        both[1],
        results,
        tags={repro.name: repro.header.tags for repro in plan.repros if repro.name in ran},
        handoffs=[repro.name for repro in plan.repros if repro.header.handoff],
    )
    return finished, conclude(plan, finished, [check_upgrade(upgrade, asked)])


def _sparing_repros(plan: Plan, sides: Sequence[Target], required_tags: Sequence[str]) -> Plan:
    """Let the ledger answer for the repros that show no sign in the code given with `--for`."""
    if CODE not in plan.asked_for or plan.keyword:
        return plan
    touched = Checker(plan, None).touched(sides[1])
    required = {tag.lower() for tag in required_tags}
    spare = [
        repro
        for repro in plan.repros
        if repro.name not in touched and required.isdisjoint(map(str.lower, repro.header.tags))
    ]
    known = sure_results(spare, sides, plan.setup.policy, RecordStore(plan.options.ledger))
    left = {repro.name for repro in plan.repros} - {result.repro for result in known}
    return replace(plan, from_ledger=known, only={*left, *plan.subjects})


def _from_the_ledger(
    plan: Plan, sides: Sequence[Target], asked: Question
) -> tuple[Finished, list[SideInFull], Question]:
    names = {repro.name for repro in plan.repros}
    selected = _pytest_session().select(plan) if plan.keyword else {*names, *plan.offered_subjects}
    repros, store = [r for r in plan.repros if r.name in selected], RecordStore(plan.options.ledger)
    offline = answer_offline(repros, sides, plan.setup.policy, store) if repros else None
    results = Results(current=sides[0].name, results=tuple(offline.results if offline else ()))
    subjects = [each for each in plan.subjects if each in selected]
    folder = RunFolder.create() if set(subjects) - {CODE} else None
    for side in sides if folder or any(side.extra_packages for side in sides) else ():
        if isinstance(broken := side.prepare(announce=ProgressBar().announce), BrokenEnvironment):
            raise broken
    checker = Checker(plan, folder)
    checker.check_the_rest(subjects, results.results)
    if offline:
        asked = asked._replace(
            offline_platform=offline.platform, stand_ins=offline.stand_ins, unsure=offline.unsure
        )
    both = offline.sides if offline else list(map(_in_full, sides))
    both = [e.model_copy(update={"conflict": s.conflict}) for e, s in zip(both, sides, strict=True)]
    return Finished(folder, results, checker), both, asked


def _pytest_session() -> ModuleType:
    """Import pytest only if it is needed, which it seldom is for an answer from the ledger."""
    return importlib.import_module("harness._pipeline.pytest_session")


def _in_full(side: Target) -> SideInFull:
    if not (found := side.interpreter):
        return SideInFull(name=side.name, torch=side.torch)
    return SideInFull(
        name=side.name,
        torch=found.torch,
        packages={"python": found.python, **found.packages},
        import_warnings=found.warnings,
        conflict=side.conflict,
        facts=found.facts,
    )


def _acceptable(plan: Plan) -> set[str]:
    """Return every name that an `accept` entry could mean, whether or not it is selected."""
    if not plan.matrix.accept:
        return set()
    roots = {bundled_catalogue(), *(repro.file.root for repro in plan.repros)}
    repros = {file.name for root in roots for file in find_repros([root])}
    subjects = {subject.partition(":")[2] for subject in plan.subjects}
    jobs, suites = plan.matrix.jobs, plan.matrix.tests
    return {*repros, *subjects, *(job.name for job in jobs), *(suite.name for suite in suites)}
