"""The team's libraries that import on one side of an upgrade, and not on the other."""

import contextlib
import threading
from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path

from harness._base.errors import BrokenEnvironment
from harness._base.words import first_few
from harness._code.touches import FailedImport
from harness._environments.builder import Builder
from harness._environments.names import describe_names
from harness._environments.targets import Target
from harness._launch.scratch import scratch_folder
from harness._report.progress import ProgressBar
from harness._rules.diagnosis import one_line

_NAMES_SHOWN = 3


def by_cause(imports: Sequence[FailedImport]) -> list[list[FailedImport]]:
    groups = defaultdict(list)
    for each in imports:
        groups[each.library.name, each.failure.error].append(each)
    return list(groups.values())


def summary_of(group: Sequence[FailedImport]) -> str:
    first = group[0]
    names = [each.name for each in group if "." in each.name]
    if len(names) < len(group):
        return f"{first.library} no longer imports"
    return f"{first.library} no longer imports {first_few(names, _NAMES_SHOWN)}"


def details_of(group: Sequence[FailedImport], new: Target, may_install: bool) -> Iterator[str]:
    library, failure = group[0].library, group[0].failure
    yield one_line(failure.error)
    if failure.dies_in and failure.dies_in.name != library.name:
        yield f"it dies in {failure.dies_in}, at {failure.place}"
    elif failure.place:
        yield f"it dies at {failure.place}"
    if may_install and new.interpreter and not new.environment.interpreter:
        yield _whether_the_newest_mends_it(group, new, new.interpreter.executable)


def _whether_the_newest_mends_it(group: Sequence[FailedImport], new: Target, python: str) -> str:
    """Try the newest releases in a folder of their own, so that the environment stays as it is."""
    libraries = filter(None, (group[0].library, group[0].failure.dies_in))
    packages = list(dict.fromkeys(each.name for each in libraries))
    both, names = " and ".join(packages), [each.name for each in group]
    ProgressBar().announce(f"trying the newest {both} on {new.name}")
    with scratch_folder() as folder, contextlib.suppress(BrokenEnvironment):
        ahead = Path(folder, "site-packages")
        builder = Builder(new.environment, extra=new.extra_packages)
        installed = builder.install_newest(packages, ahead)
        if not (newer := [f"{name} {installed[name]}" for name in packages if name in installed]):
            return f"no newer release of {both} installs beside {new.name}"
        described = describe_names(python, names, threading.Event(), ahead=ahead).names
        if all(each.exists for each in described.values()):
            return f"remedy (imports): move to {' and '.join(newer)}"
        return f"the newest release does not mend it: {' and '.join(newer)}"
    return f"the newest release of {both} could not be tried"
