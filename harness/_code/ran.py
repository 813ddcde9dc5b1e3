"""What reading says of the files and the lines that a run has shown."""

from collections.abc import Container, Iterable, Sequence
from pathlib import Path

from harness._catalogue.repro import Repro
from harness._code.files import Files
from harness._code.guards import Conditions, Torch, conditions_of, is_reached
from harness._code.search import Search
from harness._code.triggers import touch_of
from harness._code.uses import Use
from harness._rules.finding import Site, Touch


def touches_in(
    files: Iterable[Path],
    repros: Sequence[Repro],
    torch: str | None = None,
    only: Container[Site] | None = None,
    chosen: str = "",
) -> dict[str, Touch]:
    """Return the repros whose triggers fire in some files. `chosen` names backends and devices."""
    search = Search(
        Files(python=list(files)), [t for repro in repros for t in repro.header.trigger]
    )
    search.read_all()
    search.texts.choose(chosen)
    side = Torch.of(torch)
    found = {r.name: touch_of(r.header, search, side, r.name, only) for r in repros}
    return {name: touch for name, touch in found.items() if touch and touch.sites}


def is_made_on(torch: str | None, site: Site, function: str) -> bool:
    """Tell whether the checks of torch's version around a call let it be made on a release."""
    search = _CallSearch(site, function)
    search.read_all()
    reached = [is_reached(each, Torch.of(torch)) for each in search.conditions]
    return not reached or any(each is not False for each in reached)


class _CallSearch(Search):
    def __init__(self, site: Site, function: str) -> None:
        super().__init__(Files(python=[Path(site.file)]), ())
        self._site, self._function = site, function
        self.conditions: list[Conditions] = []

    def wants_member(self, word: str) -> bool:
        return word == self._function

    def add_use(self, use: Use) -> None:
        if use.site == self._site and use.name.rpartition(".")[2] == self._function:
            self.conditions.append(conditions_of(*use.guards, self.asked))
