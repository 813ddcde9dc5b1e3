"""What in a run needs attention, most urgent first."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, get_args

from harness._report.text import remedy_lines, what_happened, with_both_builds
from harness._rules.result import Result

Kind = Literal["worse", "better", "missing", "refused", "flaky", "accepted"]
KINDS: tuple[Kind, ...] = get_args(Kind)


@dataclass(frozen=True)
class News:
    kind: Kind
    result: Result
    count: int = 1  # A broken environment gives every repro the same error.

    @property
    def subject(self) -> str:
        return self.result.repro if self.count == 1 else f"{self.count} repros"

    @property
    def movement(self) -> str:
        return with_both_builds(self.result)

    @property
    def details(self) -> list[str]:
        return [*what_happened(self.result), *remedy_lines(self.result)]


def kind_of(result: Result) -> Kind | None:
    if result.change == "worse" or result.change == "better" or result.change == "missing":
        return result.change
    if result.verdict == "flaky":
        return "flaky"
    if result.accepted is not None:
        return "accepted"
    return "refused" if result.change_reason else None


def news_of(results: Sequence[Result]) -> dict[Kind, list[News]]:
    alike: dict[tuple[Kind, str, str], list[Result]] = defaultdict(list)
    for result in results:
        if kind := kind_of(result):
            subject = result.reason if result.never_started else result.repro
            alike[kind, result.environment, subject].append(result)
    news: dict[Kind, list[News]] = {kind: [] for kind in KINDS}
    for (kind, _, _), members in alike.items():
        news[kind].append(News(kind, members[0], len(members)))
    return {kind: items for kind, items in news.items() if items}
