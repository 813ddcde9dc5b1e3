"""The doubts of `--for` that a run has settled."""

from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence

from harness._calls.known import is_about
from harness._calls.replay import Replayed
from harness._catalogue.header import Header
from harness._catalogue.repro import Repro
from harness._rules.finding import Site, Touch


def checked_sites(
    doubts: Mapping[str, Touch],
    repros: Sequence[Repro],
    ran: Collection[Site],
    calls: Sequence[Replayed],
    *,
    trains_alike: bool,
) -> dict[str, list[Site]]:
    """Return, by repro, the sites that are fine on this run's inputs.

    `ran` has the lines of a job or of tests that then did not fail on the new side.
    """
    checked, names = {}, {each.call for each in calls}
    for repro in (each for each in repros if each.name in doubts):
        header = repro.header
        named = {name for name in names if is_about(header, name)}
        kinds: dict[Site | None, set[str]] = defaultdict(set)  # Under None, those of every site.
        for call in (each for each in calls if each.call in named):
            for site in (call.site, None):
                kinds[site].add(call.kind)
        # A line that builds a module makes none of its calls.
        checked[repro.name] = [
            site
            for site in doubts[repro.name].sites
            if site in ran and _is_settled(header, kinds.get(site) or kinds[None], trains_alike)
        ]
    return {name: sites for name, sites in checked.items() if sites}


def _is_settled(header: Header, kinds: set[str], trains_alike: bool) -> bool:
    """Tell whether a line that ran is fine, given what became of the repro's calls there."""
    if header.handoff or kinds - {"alike", "left out"}:  # No file crossed between the releases.
        return False
    is_silent = "silent" in header.tags or any(e.raises == "AssertionError" for e in header.symptom)
    return not is_silent or kinds == {"alike"} or trains_alike
