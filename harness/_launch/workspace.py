"""Where one run of a team's command may write, so that it changes none of their files.

The command works in a private copy of its folder, and the kernel refuses its writes elsewhere
(`_agent/protection.py`). Unlike an overlay, the copy is a plain folder that other hosts can see.

    with open_workspace(directory, folder, may_write, ours=logs) as workspace:
        Keeper.spawn(argv, cwd=workspace.directory, protection=workspace.protection, ...)
        ...
        written = workspace.written()
"""

import contextlib
import getpass
import json
import os
import re
import shlex
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from harness._agent.protection import is_below
from harness._base.errors import UsageError
from harness._launch.private_copy import PrivateCopy
from harness._launch.scratch import scratch_folder

_TEMPORARY = ("/tmp", "/var/tmp", "/dev", "/proc", "/sys")
_CACHES = ("~/.cache", "~/.triton", "~/.nv")
_NAMES_A_CACHE = re.compile(
    r"\w+_CACHE(_DIR|_PATH|_HOME)?|(HF|TORCH|TRITON)_HOME|TORCH_EXTENSIONS_DIR|XDG_RUNTIME_DIR|TMPDIR"
)
_REFUSAL = re.compile(r"Permission denied|Read-only file system")
_QUOTES = "'\"\u2018\u2019"
_PATH_IN_A_MESSAGE = re.compile(
    rf"[{_QUOTES}]([^{_QUOTES}]+)[{_QUOTES}]|([^\s:{_QUOTES}]+): (?={_REFUSAL.pattern})"
)


class Workspace:
    def __init__(
        self, directory: Path, folder: Path, listed: Sequence[Path], ours: Path, scratch: Path
    ) -> None:
        self._original = original = directory.resolve()
        folder.mkdir(parents=True, exist_ok=True)
        folder = folder.resolve()
        listed = [_made_if_missing(original / path) for path in listed]
        caches, variables = _caches_and_temporary_folders([original, folder], scratch)
        self._writable = [*map(str, (folder, *listed)), *caches]
        self._copy = PrivateCopy(folder / "copy")
        self.directory = original
        if original not in listed:
            shared = {*self._writable, str(ours.resolve())}
            self.directory = self._copy.make(original, shared)
        (canary := folder.with_suffix(".canary")).touch()
        canary.chmod(0o666)  # So that only the protection can refuse a write to it.
        self.protection: dict[str, Any] = {
            "writable": [*self._writable, *self._copy.pipes],
            "made_if_missing": [each for each in caches if not is_below(each, ["/dev", "/run"])],
            "variables": variables,
            "canary": str(canary),
            "copy": str(self._copy.root),
        }

    def in_the_copy(self, command: str) -> str:
        """Return a command that names the copy wherever it named the folder by its full path."""
        copy = str(self.directory)
        if shlex.quote(copy) != copy or self._original == Path("/"):
            return command
        named = rf"""(?<![^\s='":]){re.escape(str(self._original))}(?![^\s/'":;&|)])"""
        return re.sub(named, lambda _: copy, command)

    def as_the_team_knows(self, text: str) -> str:
        """Return text, or JSON, with the team's own paths in the place of the copy's."""
        root = f"{self._copy.root}/"
        return text.replace(root, "/").replace(json.dumps(root)[1:-1], "/")

    def written(self) -> dict[str, Path]:
        """Return the files that the command wrote, by their path from its folder."""
        changed = self._copy.keep_only_changes()
        return {os.path.relpath(path, self.directory): path for path in changed}

    def refused(self, output: str) -> list[str]:
        """Return the paths that this output says could not be written, because of us."""
        lines = filter(_REFUSAL.search, output.splitlines())
        named = (a or b for line in lines for a, b in _PATH_IN_A_MESSAGE.findall(line[-5000:]))
        found: dict[str, None] = {}
        for name in named:
            path = os.path.realpath(self.directory / name.replace("\0", ""))
            nearest = next(filter(os.path.exists, (path, *Path(path).parents)))
            if not is_below(path, self._writable) and os.access(nearest, os.W_OK):
                found[path] = None
        return list(found)


@contextlib.contextmanager
def open_workspace(
    directory: Path, folder: Path, listed: Sequence[Path], *, ours: Path
) -> Iterator[Workspace]:
    """Prepare a run in `directory`. It may write to `folder`, which the caller removes later.

    The team's `listed` paths may be written too. If `directory` is one, no copy is made.
    `ours` holds the logs and the folders of all runs, and is never copied.
    """
    with scratch_folder() as scratch:
        yield Workspace(directory, folder, listed, ours, scratch)


def _made_if_missing(path: Path) -> Path:
    """Return a listed path, resolved. The kernel can allow only what exists."""
    try:
        if not path.exists():
            path.mkdir(parents=True)
    except OSError as error:
        raise UsageError(f"{path} is listed as writable, but: {error.strerror}") from None
    return path.resolve()


def _caches_and_temporary_folders(
    protected: Sequence[Path], scratch: Path
) -> tuple[list[str], dict[str, str]]:
    """Return the folders that any command may write, and the variables that it needs for them."""
    named = [value for name, value in os.environ.items() if _NAMES_A_CACHE.fullmatch(name)]
    paths = filter(os.path.isabs, map(os.path.expanduser, (*_TEMPORARY, *_CACHES, *named)))
    held = [*map(str, protected), os.path.realpath(Path.home())]
    # A team that works in /tmp keeps more than temporary files there.
    folders = [
        path
        for path in map(os.path.realpath, paths)
        if not any(is_below(each, [path]) for each in held)
    ]
    if "/dev" not in folders:
        folders += [str(each) for each in Path("/dev").iterdir() if each.is_char_device()]
    if is_below(os.path.realpath(tempfile.gettempdir()), folders):
        return folders, {}
    compiled = Path(tempfile.gettempdir(), f"torchinductor_{_user_name()}").resolve()
    (scratch / compiled.name).symlink_to(compiled)
    return [*folders, str(scratch), str(compiled)], {"TMPDIR": str(scratch)}


def _user_name() -> str:
    try:
        return getpass.getuser()
    except (KeyError, OSError):  # A container's user may have none.
        return f"uid_{os.getuid()}"
