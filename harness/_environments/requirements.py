"""The packages that `--with` and `--requirements` add to both sides.

uv reads the requirements files. It is given copies without the pins and indexes of one torch,
since no option of uv drops those: `--overrides` leaves a constraint such as `torch==2.6.0` in
force, and like `--excludes` it hides a package's own need of an older torch.
"""

import contextlib
import json
import os
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from urllib.parse import unquote

from packaging.requirements import InvalidRequirement, Requirement

from harness._base.errors import UsageError
from harness._environments.pyproject import folder_of_settings, pyproject_for_any_torch
from harness._environments.torch_pins import for_any_torch, is_pytorch_index
from harness._launch.scratch import scratch_folder

_MAX_BYTES = 4 << 20  # Hashes make a file large.
_MAX_FILES = 100
_PYPROJECT = "pyproject.toml"
_EXPORTS = {
    r"uv\.lock": "uv export --no-emit-project -o requirements.txt",
    r"poetry\.lock": "poetry export -o requirements.txt",
    r"pdm\.lock": "pdm export -o requirements.txt",
    r"Pipfile(\.lock)?": "pipenv requirements > requirements.txt",
    r".*\.(ya?ml|toml)|pixi\.lock|setup\.(py|cfg)": "pip list --format=freeze > requirements.txt",
}
_OPTION = re.compile(r"""(--[a-z-]+|-[a-z])[=\s]*["']?(.*?)["']?""")
_INDEX_OPTIONS = ("-i", "--index-url", "--extra-index-url", "-f", "--find-links")
_PUBLIC_INDEX = re.compile(r"https://pypi(\.python)?\.org/")
_VARIABLE = re.compile(r"\$\{([A-Z0-9_]+)\}")  # The only form that pip and uv expand.
# The second form of a login is for a password with a slash in it.
_URL = re.compile(r"(https?://)(?:[^/\s]*@|[^/\s]*:\S*@)?([^/?#\s`]*)([^\s`)]*)")


@dataclass(frozen=True)
class RequirementsFile:
    """Our copies of one file and of those that it includes. They may hold tokens."""

    copies: dict[Path, str] = field(repr=False)  # Each one's text, by the original's path.
    options: tuple[str, ...]  # Those of its options that uv takes only on the command line.

    @property
    def contents(self) -> list[str]:
        """Return all that decides what is installed. A new password changes nothing."""
        texts = [_URL.sub(r"\1\2\3", _expanded(text)) for text in self.copies.values()]
        return [os.getcwd(), *texts]  # uv finds `./lib` from the current folder.


Extra = str | RequirementsFile


def extra_packages(packages: Sequence[str], files: Sequence[Path]) -> list[Extra]:
    """Check the packages, and read each file once, since it may be a pipe."""
    return [*(_package(text.strip()) for text in packages), *map(_requirements_file, files)]


@contextlib.contextmanager
def uv_arguments(files: Sequence[RequirementsFile]) -> Iterator[list[str]]:
    """Write the copies to a private folder, and yield the arguments that make uv read them."""
    with scratch_folder() as folder:
        arguments: list[str] = []
        for file in files:
            for original, text in file.copies.items():
                copy = Path(f"{folder}{original}")
                copy.parent.mkdir(parents=True, exist_ok=True)
                copy.write_text(text, encoding="utf-8")
            first = next(iter(file.copies))
            copy = Path(f"{folder}{first}")
            arguments += [f"--requirements={copy}", *file.options]
            if first.name == _PYPROJECT and (project := folder_of_settings(first, copy)):
                arguments.append(f"--project={project}")
        yield list(dict.fromkeys(arguments))


def fit_to_show(output: str, files: Sequence[RequirementsFile] = ()) -> str:
    """Return uv's output with the originals' paths, and nothing that may be a token.

    Of a URL only the host is left, since some indexes take a token in the path.
    """
    for file in files:
        for original, text in file.copies.items():
            output = re.sub(rf"[^\s`(]*/repro-\w+(?={re.escape(str(original))})", "", output)
            for name in _VARIABLE.findall(text):
                if value := os.environ.get(name):
                    output = re.sub(rf"(?<!\w){re.escape(value)}(?!\w)", f"${{{name}}}", output)
    return _URL.sub(lambda url: url[1] + url[2] + ("/..." if url[3] else ""), output)


def _package(text: str) -> str:
    if re.match(r"[a-z+]+://", text):
        return text
    if text.startswith((".", "/", "~")):  # Runs in different folders share an environment.
        return os.path.abspath(os.path.expanduser(text))
    try:
        Requirement(text)
    except InvalidRequirement:
        shown = fit_to_show(text)
        raise UsageError(f"--with: '{shown}' is not a requirement such as 'numpy<2'") from None
    return text


def _requirements_file(given: Path) -> RequirementsFile:
    first = Path(os.path.abspath(given))
    if given.name == _PYPROJECT:
        return RequirementsFile({first: pyproject_for_any_torch(first, _read(first))}, ())
    for pattern, command in _EXPORTS.items():
        if re.fullmatch(pattern, given.name):
            raise UsageError(
                f"{given}: -r takes a requirements file or a {_PYPROJECT}. "
                f"Make one, where these packages are installed, with '{command}'"
            )
    copies: dict[Path, str] = {}
    options: list[str] = []
    waiting = [first]
    while waiting:
        if (file := waiting.pop(0)) in copies:
            continue
        if len(copies) == _MAX_FILES:
            raise UsageError(f"{given}: at most {_MAX_FILES} requirements files are read")
        lines = [_copy_of(line, file.parent, waiting, options) for line in _lines(_read(file))]
        copies[file] = "\n".join([*lines, *_main_index_as_extra(lines)])
    return RequirementsFile(copies, tuple(options))


def _read(file: Path) -> str:
    try:
        with file.open("rb") as opened:
            data = opened.read(_MAX_BYTES + 1)
        if len(data) > _MAX_BYTES:
            raise UsageError(f"{file}: a requirements file may be at most {_MAX_BYTES >> 20} MiB")
        return data.decode(json.detect_encoding(data))  # PowerShell's `>` writes UTF-16.
    except OSError as error:
        raise UsageError(f"{file}: {error.strerror}") from None
    except ValueError:
        raise UsageError(f"{file}: save the file as UTF-8") from None


def _lines(text: str) -> Iterator[str]:
    """Yield the lines without comments. A continued one is joined, and empty ones keep count."""
    begun: list[str] = []
    for line in [*text.splitlines(), ""]:
        begun.append(re.sub(r"(^|\s)#.*", "", line).rstrip())
        if not begun[-1].endswith("\\"):
            yield "".join(part.removesuffix("\\") for part in begun).strip()
            yield from ("" for _ in begun[1:])
            begun = []


def _copy_of(line: str, folder: Path, included: list[Path], options: list[str]) -> str:
    """Return a line for the copy, and add to the lists the file or the option that it names."""
    if not (option := _OPTION.fullmatch(line)):
        requirement = line.partition("--hash")[0].strip()
        loosened = for_any_torch(requirement)
        return line if loosened == requirement else loosened
    value = _expanded(option[2])
    is_remote = value.startswith(("http://", "https://"))
    match option[1]:
        case name if name in _INDEX_OPTIONS and is_pytorch_index(value):
            return ""
        case "-r" | "--requirement" | "-c" | "--constraint" if not is_remote:
            path = unquote(value.removeprefix("file://")) if value.startswith("file:") else value
            included.append(Path(os.path.abspath(folder / path)))
            return f"{option[1]} {os.path.relpath(included[-1], folder)}"
        case "-f" | "--find-links" if "://" not in value:  # As pip: beside the file, or here.
            place = folder / value if os.path.exists(folder / value) else os.path.expanduser(value)
            return f"{option[1]} {Path(place).absolute().as_uri()}"
        case "--trusted-host":
            options.append(f"--trusted-host={value}")
            return ""
        case "--require-hashes":  # The torch that we add has none. uv still checks the others.
            return ""
    return line


def _main_index_as_extra(lines: Sequence[str]) -> list[str]:
    """Return a line that repeats a team's `--index-url` as an extra index.

    Unlike pip, uv ignores that option where UV_DEFAULT_INDEX or uv.toml names a mirror, and would
    take a stranger's package of the same name from there.
    """
    options = filter(None, map(_OPTION.fullmatch, lines))
    return [
        f"--extra-index-url {option[2]}"
        for option in options
        if option[1] in ("-i", "--index-url") and not _PUBLIC_INDEX.match(option[2])
    ]


def _expanded(text: str) -> str:
    return _VARIABLE.sub(lambda variable: os.environ.get(variable[1], variable[0]), text)
