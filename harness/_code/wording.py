"""What was found in a team's code, in words."""

from collections.abc import Iterator, Sequence

from harness._base.words import counted, first_few
from harness._code.touches import Findings, Vanished
from harness._rules.finding import Site, Touch
from harness._rules.result import Result
from harness._rules.upgrade import Upgrade

_SITES_SHOWN = 3
_NAMES_SHOWN = 3


def where(found: Touch | Vanished, *, verbose: bool) -> list[str]:
    """Return the lines that say where it is in the code, and what is still in doubt."""
    # Each certain site has to be changed. Doubtful ones can be hundreds, and `--json` has them.
    if verbose and not found.doubt and len(found.sites) > _SITES_SHOWN:
        return [f"at {site}" for site in found.sites]
    lines = [f"at {_sites(found.sites)}"] if found.sites else []
    return lines + [f"if {found.doubt}"] * bool(found.doubt)


def _sites(sites: Sequence[Site]) -> str:
    more = len(sites) - _SITES_SHOWN
    return ", ".join(map(str, sites[:_SITES_SHOWN])) + f" and {more} more" * (more > 0)


def describe_vanished(found: Vanished, *, verbose: bool) -> tuple[str, list[str]]:
    accepted = [f"accepted: {found.accepted}"] if found.accepted else []
    return f"{found.name} is gone", [*where(found, verbose=verbose), *accepted]


def code_coverage(findings: Findings, results: Sequence[Result]) -> Iterator[tuple[str, list[str]]]:
    """Yield what was read and what was not, each with its details. `results` are the new side's."""
    unread = {each.file for each in findings.unread}
    yield (
        f"Your code: {counted(findings.files, 'Python file')}, without the libraries it imports",
        [],
    )
    if unread:
        details = [
            f"{each.file}: {each.reason}" + " (it may use torch)" * each.may_use_torch
            for each in findings.unread
        ]
        yield f"{counted(len(unread), 'file')} could not be read", details
    if findings.left_out:
        folders = first_few(findings.left_out, _NAMES_SHOWN)
        yield f"Left out as not your code: {folders}; give a package in there by its own path", []
    if why := findings.why_names_are_unchecked:
        yield f"Did not look for torch names that vanish: {why}", []
    if skipped := [r.repro for r in findings.touching(results) if r.outcome == "skipped"]:
        names = first_few(skipped, _NAMES_SHOWN)
        yield f"{len(skipped)} that may touch your code did not run: {names}", []


def count_in_code(findings: Findings, breaks: Sequence[Result]) -> str:
    """Count the breaks by how certainly they touch the code."""
    touching = findings.touching(breaks)
    certain = sum(findings.touches[each.repro].certainty == "yes" for each in touching)
    counts = [f"breaks {certain}", f"may break {len(touching) - certain}"]
    if not findings.why_names_are_unchecked:
        counts.append(f"takes away {counted(len(findings.vanished), 'name')}")
    text = f"in your code it {', '.join(counts)}; no sign of {len(breaks) - len(touching)} more"
    return text + "; names that vanish are unchecked" * bool(findings.why_names_are_unchecked)


def is_only_possibly_worse(upgrade: Upgrade) -> bool:
    """Tell whether all that speaks against an upgrade is in doubt, such as a `maybe`."""
    findings = upgrade.findings
    if not findings or upgrade.packages_break or any(job.status for job in upgrade.jobs):
        return False
    breaks = [each for each in findings.touching(upgrade.breaks) if not each.accepted]
    names = [each for each in findings.vanished if not each.accepted]
    found: list[Touch | Vanished] = [*(findings.touches[each.repro] for each in breaks), *names]
    return bool(found) and all(each.doubt for each in found)


def findings_as_json(findings: Findings, repros: Sequence[str]) -> dict[str, object]:
    def sites(found: Touch | Vanished) -> list[dict[str, object]]:
        return [
            {"file": each.file, "line": each.line, **({"cell": each.cell} if each.cell else {})}
            for each in found.sites
        ]

    touches = {name: findings.touches[name] for name in repros if name in findings.touches}
    return {
        "touches": [
            {"repro": name, "certainty": touch.certainty, "sites": sites(touch)}
            for name, touch in touches.items()
        ],
        "vanished": [{"name": each.name, "sites": sites(each)} for each in findings.vanished],
        "code": {
            "files": findings.files,
            "no_sign": [name for name in repros if name not in touches],
            "looked_for_vanished": not findings.why_names_are_unchecked,
            "unread": [{"file": each.file, "reason": each.reason} for each in findings.unread],
            "left_out": list(findings.left_out),
        },
    }
