"""The end of every command: the gate makes the one answer, which is stored and written out."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from harness._base.errors import INTERRUPTED
from harness._base.files import write_output
from harness._calls.check import calls_as_json
from harness._catalogue.discovery import drops_bundled
from harness._jobs.findings import CHECK as JOBS
from harness._jobs.findings import job_as_json
from harness._pipeline.checker import Checker, upgrades_of
from harness._pipeline.plan import Plan
from harness._pipeline.told import remember_told
from harness._report.headline import headline
from harness._report.text import ONLY_OWN_REPROS
from harness._repros.check import check_environments, check_run
from harness._rules.answer import Answer
from harness._rules.finding import REPROS, Checked, Item
from harness._rules.gate import gate, told_after
from harness._rules.outcome import OBSERVED
from harness._rules.result import Results
from harness._store.run_folder import RunFolder
from harness._suites.check import CHECK as TESTS

_PUBLIC = {
    *("check", "name", "environment", "effect", "against", "standing", "summary", "details"),
    *("doubt", "repros", "accepted"),
}


@dataclass(frozen=True)
class Finished:
    """A run that has ended, whether it was made here, in shards, on Slurm or from the ledger."""

    folder: RunFolder | None
    results: Results
    checker: Checker
    signalled: bool = False
    record: Callable[[], None] = lambda: None
    more_json: Mapping[str, Any] = field(default_factory=dict)

    def status(self, answer: Answer) -> int:
        return INTERRUPTED if self.signalled else answer.status


def conclude(plan: Plan, finished: Finished, more: Sequence[Checked] = ()) -> Answer:
    """Gate all that was found, store the answer, and write `--json`."""
    results, policy, checker = finished.results, plan.setup.policy, finished.checker
    for target in () if finished.signalled else upgrades_of(plan):
        checker.touches(target, results.results)
    checked = [*check_environments(results, policy.mode), *checker.checked, *more]
    if policy.mode != "upgrade":
        checked.append(check_run(results, policy.mode, is_part=bool(plan.options.shard)))
    checked.append(_left_out(plan, checked))
    answer = gate(checked, policy, plan.told, interrupted=results.interrupted)
    if not (finished.folder or plan.options.json):
        return answer
    document = as_json(answer, results)
    if finished.folder:
        finished.folder.save_all(answer, document)
    write_output(plan.options.json, {**document, **finished.more_json})
    return answer


def remember(plan: Plan, finished: Finished, answer: Answer) -> None:
    """Write the ledger and what a night has told. Call it last, so that no news goes untold."""
    if finished.signalled:
        return
    finished.record()
    if plan.options.nightly:
        answered = (r for r in finished.results.results if r.outcome in OBSERVED)
        keys = [f"{result.environment}/{result.repro}" for result in answered]
        remember_told(told_after(answer, plan.told, keys))


def as_json(answer: Answer, results: Results) -> dict[str, Any]:
    """Return the document of `--json`, and of results.json in a run's folder."""
    jobs = [job_as_json(each) for each in answer.checked if each.check == JOBS and each.data]
    tests = [each.data for each in answer.checked if each.check == TESTS and each.data]
    findings = [
        {
            **finding.model_dump(mode="json", include=_PUBLIC),
            "sites": [site.as_json() for site in finding.sites],
        }
        for finding in answer.findings
    ]
    document = {
        **results.model_dump(mode="json"),
        "jobs": jobs,
        "tests": tests,
        "calls": (calls := calls_as_json(answer.findings)),
        "answer": {"status": answer.status, "headline": headline(answer), "findings": findings},
    }
    if answer.mode == "upgrade":
        others = (each.data or {} for each in answer.checked if each.check not in (JOBS, TESTS))
        document["upgrade"] = {key: value for data in others for key, value in data.items()}
        document["upgrade"] |= {"jobs": jobs, "tests": tests, "calls": calls}
        document["upgrade"].setdefault("imports", [])
        if touches := document["upgrade"].get("touches"):
            shown = {call["repro"] for call in calls}
            document["upgrade"]["touches"] = [
                {**each, "certainty": "yes"} if each["repro"] in shown else each for each in touches
            ]
    return document


def _left_out(plan: Plan, checked: Sequence[Checked]) -> Checked:
    """Say what a reader might take to be covered, and is not."""
    lines = [ONLY_OWN_REPROS] if plan.repros and drops_bundled(plan.paths, plan.repros) else []
    made = {each.subject for each in checked}
    if subjects := [subject for subject in plan.subjects if subject not in made]:
        lines.append(f"Not checked in this run: {', '.join(subjects)}")
    return Checked(check=REPROS, coverage=tuple(map(Item, lines)))
