"""All the results of a run's repros, in the form that the gate takes."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence

from harness._base.words import counted, first_few
from harness._report.text import notes_of
from harness._repros.findings import findings_of, rollback_risk
from harness._repros.upgrade import is_rollback_risk
from harness._rules.finding import REPROS, Checked, Finding, Item, Section, Side
from harness._rules.outcome import OBSERVED
from harness._rules.policy import Mode
from harness._rules.result import Change, Result, Results, by_environment, place_by_reach

_SKIP_REASONS_SHOWN = 3


def check_environments(run: Results, mode: Mode) -> Iterator[Checked]:
    """Yield the findings of each environment, with those of the handoffs to and from it."""
    columns = by_environment(run.results)
    current = {result.repro: result for result in columns.get(run.current or "", ())}
    old = side_of(run.current or "", run.results)
    for name, own in columns.items():
        if own[0].handoff:
            continue
        forward = [r for r in run.results if r.handoff == (run.current, name)]
        back = [r for r in run.results if r.handoff == (name, run.current)]
        broken = {result.repro for result in own if result.effect == "breaks"}
        # A handoff is listed unless its repro breaks anyway. Among equals, checkpoints come first.
        listed = [*(r for r in forward if r.repro not in broken or r.effect != "breaks"), *own]
        listed.sort(key=lambda result: place_by_reach(result.reach))
        findings = [f for r in listed for f in findings_of(r, mode, current.get(r.repro))]
        findings += [
            rollback_risk(r).model_copy(update={"environment": name, "is_in_ledger": None})
            for r in back
            if is_rollback_risk(r, current.get(r.repro))
        ]
        if mode == "upgrade":
            findings = (
                [] if name == run.current else [_with_old_error(f, current) for f in findings]
            )
        is_upgrade = any(r.effect for r in own) or (mode == "upgrade" and name != run.current)
        new = side_of(name, own)
        yield Checked(check=REPROS, old=old if is_upgrade else None, new=new, findings=(*findings,))


def check_run(run: Results, mode: Mode, *, is_part: bool = False) -> Checked:
    """Return what holds for a whole run or night. A part cannot tell whether all are skipped."""
    ran = {result.repro for result in run.results if result.outcome in OBSERVED}
    coverage = [_coverage(name, results) for name, results in by_environment(run.results).items()]
    if counts := ", ".join(f"{count} in {name}" for name, count in run.left_out.items()):
        coverage.append(Item(f"Left out as already recorded: {counts}"))
    checked = Checked(
        check=REPROS,
        covered=counted(len(ran), "repro") if ran else "",
        lead=tuple(_records(run, mode)),
        coverage=tuple(coverage),
        background=(notes_section(run.results),),
    )
    if {result.outcome for result in run.results} == {"skipped"} and not (is_part or run.left_out):
        return checked.with_finding("missing", "every repro was skipped")
    return checked


def check_earlier_news(results: Sequence[Result]) -> list[Checked]:
    """Return what a night found before it was interrupted, on builds that are now replaced."""
    checked = []
    for result in results:
        news = (each for each in findings_of(result, "nightly") if not each.is_in_ledger)
        when = "found before this night was interrupted"
        findings = (f.model_copy(update={"details": (when, *f.details)}) for f in news)
        new = Side(name=result.reader, torch=result.torch)
        checked.append(Checked(check=REPROS, new=new, findings=tuple(findings)))
    return checked


def notes_section(results: Sequence[Result]) -> Section:
    notes = notes_of(result for result in results if not result.news)  # News has its notes with it.
    return Section("Notes", list(map(Item, notes)), "yellow")


def side_of(name: str, results: Sequence[Result]) -> Side:
    torches = (result.torch for result in results if result.environment == name and result.torch)
    return Side(name=name, torch=next(torches, None))


def _with_old_error(finding: Finding, current: Mapping[str, Result]) -> Finding:
    """Explain a missing answer by the old side's error, if the old side had one."""
    before = current.get(finding.name)
    if finding.effect != "missing" or before is None or before.outcome != "error":
        return finding
    return finding.model_copy(update={"details": (f"on {before.environment}, {before.reason}",)})


def _records(run: Results, mode: Mode) -> Iterator[str]:
    """Yield the line that says how the results stand to their own records."""
    if run.left_out and not run.results and not run.interrupted:
        yield "Nothing to run: the ledger has a record of every repro."
    changes = Counter(r.change for r in run.results if r.is_held_to_current is False)
    records = "last night" if mode == "nightly" else "recorded"
    words = {"same": f"as {records}", "new": "with no record"}
    order: list[Change] = ["same", "worse", "better", "missing", "new"]
    if counts := [f"{changes[each]:,} {words.get(each, each)}" for each in order if changes[each]]:
        yield f"Results against their own records: {', '.join(counts)}."


def _coverage(environment: str, results: Sequence[Result]) -> Item:
    outcomes = Counter(result.outcome for result in results)
    name = str(side_of(environment, results))
    if pair := results[0].handoff:
        name = f"Written on {pair.writer} and read on {pair.reader}"
    ran = sum(outcomes[outcome] for outcome in OBSERVED)
    line = f"{name}: {ran} ran, {outcomes['skipped']} skipped"
    if reasons := Counter(result.reason for result in results if result.outcome == "skipped"):
        counts = [f"{count} {reason}" for reason, count in reasons.most_common()]
        line += f" ({first_few(counts, _SKIP_REASONS_SHOWN)})"
    return Item(f"{line}, {outcomes['error']} gave no answer" if outcomes["error"] else line)
