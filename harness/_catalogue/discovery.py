"""Finding repro files on disk."""

import os
from collections.abc import Collection, Iterable, Iterator, Sequence
from pathlib import Path

from harness._base.errors import UsageError
from harness._base.files import shown
from harness._base.schema import suggest
from harness._catalogue.repro import LEDGER_FOLDER, Repro, ReproFile
from harness._catalogue.sniff import is_repro

INSTALLED_CATALOGUE = Path(__file__).parent.parent / "_bundled" / "repros"
_BUNDLED = Path("bundled")  # As a PATH, it names our catalogue wherever that is installed.


def default_catalogue() -> Path:
    """Return ./repros or, if that folder is absent or empty, the bundled catalogue."""
    own = Path("repros")
    entries = os.listdir(own) if own.is_dir() else []
    is_empty = all(name == LEDGER_FOLDER or name.startswith(".") for name in entries)
    return bundled_catalogue() if is_empty else own


def with_bundled(paths: Sequence[Path]) -> Sequence[Path]:
    """Return the paths given, or else the team's own catalogue and the bundled one."""
    return paths or [default_catalogue(), bundled_catalogue()]


def bundled_catalogue() -> Path:
    # An editable install has no bundled copy.
    return next(filter(Path.is_dir, [INSTALLED_CATALOGUE]), Path(__file__).parents[2] / "repros")


def is_bundled(name: str) -> bool:
    """Tell whether the bundled catalogue has a repro of this name. A clone holds copies of them."""
    return (bundled_catalogue() / f"{name}.py").is_file()


def as_typed(file: ReproFile) -> str:
    """Return the PATH that names a repro from here, wherever the bundled catalogue is installed."""
    path = shown(file.path)
    if os.path.isabs(path) and file.root == bundled_catalogue() and not _BUNDLED.exists():
        return str(_BUNDLED / file.path.relative_to(file.root))
    return f"./{path}" if path.startswith("-") else path


def drops_bundled(paths: Sequence[Path], repros: Iterable[Repro]) -> bool:
    """Tell whether ./repros has taken the place of the bundled catalogue without being asked."""
    return not paths and not any(is_bundled(repro.name) for repro in repros)


def root_of(folder: Path, given: Path) -> Path:
    """Return the root of the catalogue that holds `folder`, reached from the path `given`."""
    for candidate in (folder, *folder.parents):
        if (candidate / LEDGER_FOLDER).is_dir():
            return candidate
    return given if given.is_dir() else given.parent


def find_repros(paths: Sequence[Path]) -> list[ReproFile]:
    found: dict[Path, ReproFile] = {}
    for path in paths or [default_catalogue()]:
        if path.is_relative_to(_BUNDLED) and not _BUNDLED.exists():
            path = bundled_catalogue() / path.relative_to(_BUNDLED)
        if not path.exists():
            siblings = map(str, path.parent.glob("*")) if path.parent.is_dir() else []
            raise UsageError(f"{path}: no such file or folder; {suggest(str(path), siblings)}")
        for file in _repros_below(Path(os.path.abspath(path))):
            found.setdefault(file.path, file)
    bundled = Path(os.path.abspath(bundled_catalogue()))
    own = {file.name for file in found.values() if file.root != bundled}  # These win a shared name.
    files = [file for file in found.values() if file.root != bundled or file.name not in own]
    refuse_shared_names(files)
    return sorted(files, key=lambda file: file.name)


def require_repros(paths: Sequence[Path]) -> list[ReproFile]:
    """Find repros, and refuse paths that hold none."""
    if not (files := find_repros(paths)):
        where = ", ".join(map(str, paths or [default_catalogue()]))
        raise UsageError(f"no repro in {where}; a repro is a .py file with a '# /// script' header")
    return files


def read_repros(paths: Sequence[Path]) -> list[Repro]:
    return [file.read_even_if_invalid() for file in require_repros(paths)]


def find_repro(name: str, paths: Sequence[Path]) -> ReproFile:
    """Find one repro by its file, its name, or the end of its name."""
    if Path(name).is_file():
        return find_repros([Path(name)])[0]
    files = {file.name: file for file in find_repros(paths)}
    wanted = name.removesuffix(".py")
    matches = [wanted] if wanted in files else [key for key in files if key.endswith(f"/{wanted}")]
    if len(matches) != 1:
        raise UsageError(
            f"'{name}' is not the name of one repro; {suggest(wanted, matches or files)}"
        )
    return files[matches[0]]


def refuse_shared_names(files: Iterable[ReproFile]) -> None:
    named: dict[str, Path] = {}
    for file in files:
        if (other := named.setdefault(file.name, file.path)) != file.path:
            raise UsageError(
                f"{shown(other)} and {shown(file.path)} are both named '{file.name}'; "
                "rename one, or give the folder that holds both"
            )


def _repros_below(given: Path) -> Iterator[ReproFile]:
    if not given.is_dir():
        yield ReproFile(given, root_of(given.parent, given))
        return
    for walked, subfolders, names in os.walk(given, onerror=_refuse_folder, followlinks=True):
        folder = Path(walked)
        subfolders[:] = [name for name in subfolders if _may_hold_repros(folder / name)]
        root = root_of(folder, given)
        for name in (name for name in names if not name.startswith(".")):
            path = folder / name
            if name.lower().endswith(".py"):
                if is_repro(path, in_catalogue=True):
                    yield ReproFile(path, root)
            elif not path.suffix and not path.exists() and (root / LEDGER_FOLDER).is_dir():
                raise UsageError(f"{shown(path)}: this link leads nowhere; mend it or remove it")


def _may_hold_repros(folder: Path) -> bool:
    if folder.name.startswith(".") or os.path.exists(folder / "pyvenv.cfg"):
        return False
    # A link to one of its own ancestors would be walked for ever.
    return not folder.is_symlink() or not any(
        above.resolve().is_relative_to(folder.resolve()) for above in folder.parents
    )


def _refuse_folder(error: OSError) -> None:
    raise UsageError(f"{error.filename}: {error.strerror}, so repros in it would be missed")


def find_repros_that_ran(ran: Collection[tuple[str, str | None]]) -> list[ReproFile]:
    """Find the catalogues that hold a run's repros, given as names and paths, else the default."""
    found: dict[str, ReproFile] = {}
    for name, typed in ran:
        if typed and os.path.isfile(typed):
            path = Path(os.path.abspath(typed))
            readings = (ReproFile(path, root) for root in path.parents)
            found |= {file.name: file for file in readings if file.name == name}
    # A folder with no ledger may be a home folder, in which one script was run.
    for root in sorted({file.root for file in found.values()}):
        if (root / LEDGER_FOLDER).is_dir():
            found = {file.name: file for file in find_repros([root])} | found
    unplaced = {name for name, _ in ran} - found.keys()
    if unplaced or not ran:
        default = {file.name: file for file in find_repros([])}
        if unplaced & default.keys() or not ran:
            found = default | found
    return list(found.values())
