"""The answer of a run that is over. Nothing is run, and no source is read."""

from collections.abc import Sequence

from harness._pipeline.format_1 import checked_in_format_1
from harness._repros.check import check_environments, check_run
from harness._rules.answer import Answer
from harness._rules.gate import gate
from harness._rules.policy import Mode, Policy
from harness._rules.result import Result, Results
from harness._store.history import is_night
from harness._store.run_folder import RunFolder


def answer_of(folder: RunFolder, saved: Sequence[Result], current: str | None) -> Answer:
    """Return a run's answer. For a killed run or one of format 1, make it from the files."""
    ended = folder.results()
    if ended and (answer := folder.answer()):
        return answer
    mode: Mode = "nightly" if is_night(folder.path.name) else "run"
    results = Results(
        current=ended.current if ended else current,
        interrupted=not folder.is_whole,
        results=tuple(saved),
    )
    others = folder.checked() or list(checked_in_format_1(folder))
    # Each of format 1's jobs says itself whether it was told before.
    known = [each for each in others if each.data and each.data.get("is_known")]
    told = {each.item_of(finding): each.findings for each in known for finding in each.findings}
    checked = [*check_environments(results, mode), *others, check_run(results, mode)]
    return gate(checked, Policy(mode, results.current), told, interrupted=results.interrupted)
