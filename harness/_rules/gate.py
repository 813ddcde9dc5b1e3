"""The gate: which findings fail a run, which leave its question open, and which do neither."""

from collections.abc import Mapping, Sequence

from harness._rules.answer import Answer
from harness._rules.finding import CALLS, REPROS, Checked, Finding, Standing, Touch
from harness._rules.policy import Policy

Told = Mapping[str, Sequence[Finding]]  # What earlier nights told, by `Checked.item_of`.


def gate(
    checked: Sequence[Checked], policy: Policy, told: Told, *, interrupted: bool = False
) -> Answer:
    """Give each finding its standing, and return the answer that they add up to."""
    touches = {each.environment: each.touches for each in checked if each.touches is not None}
    judged = [
        [_judged(f, each, touches.get(f.environment), policy, told) for f in each.findings]
        for each in checked
    ]
    judged = [[_settled(finding, checked) for finding in findings] for findings in judged]
    naming_a_repro = [finding for findings in judged for finding in findings if finding.repros]
    return Answer(
        mode=policy.mode,
        interrupted=interrupted,
        checked=tuple(
            each.model_copy(update={"findings": tuple(_once(f, naming_a_repro) for f in findings)})
            for each, findings in zip(checked, judged, strict=True)
        ),
    )


def told_after(answer: Answer, told: Told, answered_repros: Sequence[str]) -> Told:
    """Return what the next night must not tell again.

    A finding is forgotten once its item has an answer without it, so it is news if it comes back.
    `answered_repros` holds the keys of the repros that had an answer tonight.
    """
    answered = {*answered_repros}
    for each in answer.checked:
        if each.subject and all(finding.effect != "missing" for finding in each.findings):
            answered.add(f"{each.environment}/{each.subject}")
    kept = {item: [*findings] for item, findings in told.items() if item not in answered}
    for each in answer.checked:
        for finding in (f for f in each.findings if f.standing in ("fails", "doubt", "told")):
            earlier = kept.setdefault(each.item_of(finding), [])
            if not _is_among(finding, earlier):
                earlier.append(finding)
    return kept


def _judged(
    finding: Finding,
    source: Checked,
    touches: Mapping[str, Touch] | None,
    policy: Policy,
    told: Told,
) -> Finding:
    is_in_code = False
    if touches is not None and finding.check == REPROS and finding.name:
        if not (touch := touches.get(finding.name)):
            return finding.model_copy(update={"standing": "no sign"})
        is_in_code = True
        # A repro with no triggers has no sites. It applies to everybody, and was seen to fail.
        doubt = touch.doubt if touch.sites else None
        found = {"sites": tuple(touch.sites), "doubt": doubt, "rank": touch.rank}
        accepted = finding.accepted or touch.accepted
        finding = finding.model_copy(update={**found, "accepted": accepted})
    standing = _standing(finding, policy, is_in_code=is_in_code)
    if standing not in ("fails", "doubt") or finding.effect == "fixes":
        return finding.model_copy(update={"standing": standing})

    torch = source.new.torch if source.new else None
    names = [finding.name, *finding.repros]
    if finding.check == CALLS:  # Whoever has accepted a job's divergence has accepted its cause.
        names += [finding.name.rpartition(".")[2], source.subject.partition(":")[2]]
    reasons = (policy.reason_to_accept(name, torch) for name in names)
    accepted = finding.accepted or next(filter(None, reasons), None)
    # A night's ledger cannot know that the code has begun to touch a recorded break.
    goes_by_nights = policy.mode == "nightly" and (finding.is_in_ledger is None or is_in_code)
    if accepted and (goes_by_nights or not finding.is_in_ledger):
        standing = "accepted"
    elif goes_by_nights and finding.is_in_ledger is not False:
        standing = "told" if _is_among(finding, told.get(source.item_of(finding), ())) else standing
    elif finding.is_in_ledger:
        standing = "recorded"
    return finding.model_copy(update={"standing": standing, "accepted": accepted})


def _standing(finding: Finding, policy: Policy, *, is_in_code: bool) -> Standing:
    """Return the standing of a finding that is neither accepted nor known from before."""
    match finding.effect:
        case "missing":
            return "recorded" if finding.is_in_ledger else "unanswered"
        case "breaks":
            return "doubt" if finding.doubt else "fails"
        case "fixes" if policy.strict and finding.is_in_ledger is False:
            return "fails"
        case "refused" | "not compared" if is_in_code and finding.against == "current":
            # The code fails on the new side, but may have done so before. If neither that nor
            # the old side's outcome is known, nothing points to the upgrade.
            return "noted" if finding.doubt and finding.effect == "not compared" else "doubt"
        case _:
            return "noted"


def _settled(finding: Finding, checked: Sequence[Checked]) -> Finding:
    """Take from a doubt the sites that a run has found fine, or has shown to differ."""
    if finding.standing not in ("doubt", "told") or not (finding.doubt and finding.cell):
        return finding
    here = [each for each in checked if each.environment == finding.environment]
    named = (f for each in here for f in each.findings if f.check == CALLS)
    differing = {site for call in named if finding.name in call.repros for site in call.sites}
    fine = {site for each in here for site in each.checked_sites.get(finding.name, ())}
    if still_open := tuple(site for site in finding.sites if site not in fine | differing):
        return finding.model_copy(update={"sites": still_open})
    return finding.model_copy(update={"standing": "repeat" if differing else "checked"})


def _is_among(finding: Finding, others: Sequence[Finding]) -> bool:
    """Tell whether one of the others has the same cause, and was no less certain."""
    return any(
        (other.name, other.effect, other.cause) == (finding.name, finding.effect, finding.cause)
        and (finding.doubt or not other.doubt)
        for other in others
    )


def _once(finding: Finding, naming_a_repro: Sequence[Finding]) -> Finding:
    """Set aside a repro's break if findings that name that repro cover all of its sites."""
    if not finding.sites or (finding.effect, finding.against) != ("breaks", "current"):
        return finding
    covered = {
        site
        for other in naming_a_repro
        if finding.name in other.repros
        and other.environment == finding.environment
        and (finding.doubt or not other.doubt)
        for site in other.sites
    }
    is_repeat = covered.issuperset(finding.sites)
    return finding.model_copy(update={"standing": "repeat"}) if is_repeat else finding
