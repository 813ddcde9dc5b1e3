"""One result of a repro as findings: what it says of the records, and of the upgrade."""

from collections.abc import Iterator
from pathlib import Path

from harness._base.files import shown
from harness._report.text import on_current, remedy_lines, what_happened, with_both_builds
from harness._rules.effect import is_listed
from harness._rules.finding import REPROS, Finding, FindingEffect
from harness._rules.outcome import DECLARED_FAILURES, FAILURES
from harness._rules.policy import Mode
from harness._rules.result import NewsKind, Result

_NEWS: dict[NewsKind, FindingEffect] = {
    "worse": "breaks",
    "accepted": "breaks",
    "better": "fixes",
    "missing": "missing",
    "refused": "refused",
    "flaky": "flaky",
}


def findings_of(result: Result, mode: Mode, before: Result | None = None) -> Iterator[Finding]:
    """Yield a result's findings. `before` is the same repro's result on `current`."""
    news = _NEWS[result.news] if result.news else None
    effect = _effect_of_upgrade(result)
    is_held = result.is_held_to_current is not False or mode == "upgrade"
    # If the result's reference says what `current` says, one finding covers both comparisons.
    is_one = news == effect and (is_held or (mode == "nightly" and news == "breaks"))
    if effect and result.only_draws_differ:
        effect = "other random numbers"
    if news and not is_one:
        yield _about_records(result, news, mode)
    if effect:
        details, brief = _details(result, effect, mode, before)
        is_new = is_one or result.is_held_to_current or mode == "upgrade"
        yield _finding(result, effect, _summary(result, effect), details).model_copy(
            update={"brief": brief, "is_in_ledger": not is_new}
        )


def rollback_risk(result: Result) -> Finding:
    details, brief = _details(result, "rollback risk", "upgrade", None)
    finding = _finding(result, "rollback risk", _summary(result, "rollback risk"), details)
    return finding.model_copy(update={"brief": brief})


def _effect_of_upgrade(result: Result) -> FindingEffect | None:
    if result.effect == "skipped":
        return "not compared" if result.outcome in FAILURES else None
    if result.effect == "passes" or result.effect == "missing":
        return None
    is_across = result.handoff and result.effect != "breaks"  # Told by the reader's own result.
    return result.effect if is_listed(result.effect, result.kind) and not is_across else None


def _finding(result: Result, effect: FindingEffect, summary: str, details: list[str]) -> Finding:
    failing = (each.summary for each in result.remedies if each.outcome != "passes")
    return Finding(
        check=REPROS,
        name=result.repro,
        environment=result.reader,
        effect=effect,
        summary=summary,
        details=tuple(details),
        cause="; ".join((result.outcome, *failing)),
        is_in_ledger=False,
        cell=(result.repro, result.environment),
        accepted=result.accepted,
    )


def _about_records(result: Result, effect: FindingEffect, mode: Mode) -> Finding:
    if result.never_started:
        details = [f"on {result.environment}, {result.reason}"]
    else:
        details = [with_both_builds(result), *on_current(result), *what_happened(result)]
        details += [*remedy_lines(result), *_logs(result, mode)]
    finding = _finding(result, effect, _summary(result, "breaks"), details)
    return finding.model_copy(update={"against": "records"})


def _summary(result: Result, effect: FindingEffect) -> str:
    # A title describes the declared symptom, and no other.
    title = "fails in an undeclared way" if result.outcome == "differs" else result.title
    summary = f"{result.repro}: {title}" if title else result.repro
    if pair := result.handoff:
        return f"{summary} (written on {pair.writer}, read on {pair.reader})"
    remarks = {
        "refused": f" (not fixed: {result.environment} rejects this code with an error)",
        "not compared": f" (fails on {result.environment}, and cannot run before the upgrade)",
    }
    return summary + remarks.get(effect, "")


def _details(
    result: Result, effect: FindingEffect, mode: Mode, before: Result | None
) -> tuple[list[str], tuple[str, ...] | None]:
    """Return a finding's details, and the few that a long list shows in their place."""
    if effect == "fixes":
        remedies = before.remedies if before else ()
        return [f"workaround that can go: {remedy.summary}" for remedy in remedies], None
    details = []
    if result.passed_on:
        details.append(f"it cannot run before the upgrade, and passed on {result.passed_on}")
    elif result.change_reason and (result.outcome_on_current != "passes" or mode == "nightly"):
        details.append(with_both_builds(result))
    if result.ranks:
        details += what_happened(result)
    if 0 < result.hits < result.attempts:
        details.append(f"in {result.hits} of {result.attempts} attempts")
    details += remedy_lines(result)
    if result.fixed_in:
        details.append(f"fixed in {result.fixed_in}")
    elif result.outcome in DECLARED_FAILURES and not result.handoff:
        details.append("no later release is known to fix it")
    details += _logs(result, mode)
    if result.reach is None:  # A team's own repro, whose title may not say how it fails.
        return details, None
    passing = [each.summary for each in result.remedies if each.outcome == "passes"]
    remedy = f"remedy: {passing[0]}" if passing else "no remedy is known"
    return details, (f"{remedy} (fixed in {result.fixed_in})" if result.fixed_in else remedy,)


def _logs(result: Result, mode: Mode) -> list[str]:
    logs = [rank.log for rank in result.ranks[:1] if rank.log and mode != "upgrade"]
    return [f"logs: {shown(Path(log).parent)}" for log in logs]
