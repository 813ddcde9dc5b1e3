"""The packages that `--with` and `--requirements` add to both sides, as arguments for uv."""

import os
import re
from collections.abc import Iterator, Sequence
from pathlib import Path

from packaging.requirements import InvalidRequirement, Requirement
from packaging.utils import canonicalize_name

from harness._base.errors import UsageError

_MAX_BYTES = 4 << 20  # Hashes make a file large.
_MAX_FILES = 100
_OPTION = re.compile(r"(--[a-z-]+|-[a-z])[= ]*(.*)")
_INCLUDES = ("-r", "--requirement")
_TAKE_A_PLACE = {
    "-e": "--editable",
    "-f": "--find-links",
    "-i": "--index-url",
    **{name: name for name in ("--editable", "--find-links", "--index-url", "--extra-index-url")},
}


def extra_packages(packages: Sequence[str], files: Sequence[Path]) -> list[str]:
    """Return uv's arguments, without a file's own line for torch, which the upgrade replaces."""
    arguments = [_package(text.strip(), "--with") for text in packages]
    waiting, read = list(files), set()
    while waiting:
        file = waiting.pop(0)
        if file.resolve() in read:
            continue
        read.add(file.resolve())
        if len(read) > _MAX_FILES:
            raise UsageError(f"{file}: at most {_MAX_FILES} requirements files are read")
        for place, line in _lines(file):
            option = _OPTION.fullmatch(line)
            if option is None:
                arguments += [] if _is_torch(line) else [_package(line, place)]
            elif option[1] in _INCLUDES:
                waiting.append(file.parent / option[2])
            elif option[1] in _TAKE_A_PLACE:
                arguments.append(f"{_TAKE_A_PLACE[option[1]]}={_absolute(option[2])}")
            else:
                raise UsageError(f"{place}: the option {option[1]} is not supported; remove it")
    return arguments


def _lines(file: Path) -> Iterator[tuple[str, str]]:
    try:
        if file.stat().st_size > _MAX_BYTES:
            raise UsageError(f"{file}: a requirements file may be at most {_MAX_BYTES >> 20} MiB")
        text = file.read_text(encoding="utf-8-sig")
    except OSError as error:
        raise UsageError(f"{file}: {error.strerror}") from None
    except UnicodeError:
        raise UsageError(f"{file}: save the file as UTF-8") from None
    begun = ""
    for number, line in enumerate([*text.split("\n"), ""], 1):
        begun += re.sub(r"(^|\s)#.*", "", line).rstrip()
        if begun.endswith("\\"):
            begun = begun[:-1]
        elif whole := begun.partition("--hash")[0].strip():
            yield f"{file}:{number}", whole
            begun = ""


def _is_torch(line: str) -> bool:
    name = re.match(r"[\w.-]+", line)
    return bool(name and canonicalize_name(name[0]) == "torch")


def _package(text: str, place: str) -> str:
    if re.match(r"[./~]|[a-z+]+://", text):
        return _absolute(text)
    try:
        Requirement(text)
    except InvalidRequirement:
        raise UsageError(f"{place}: '{text}' is not a requirement such as 'numpy<2'") from None
    return text


def _absolute(place: str) -> str:
    """Make a path absolute, since an environment is shared by runs in different folders."""
    return place if ":" in place else os.path.abspath(os.path.expanduser(place))
