"""The copy of a team's pyproject.toml that uv reads: without the pins and indexes of one torch."""

import os
import tomllib
from pathlib import Path
from typing import Any

import rtoml

from harness._base.errors import UsageError
from harness._environments.torch_pins import for_any_torch, is_pytorch_index

_Table = dict[str, Any]
_INDEX_KEYS = ("index-url", "extra-index-url", "find-links")
_PATH_KEYS = ("path", "url", "cache-dir", *_INDEX_KEYS)
_REQUIREMENT_KEYS = ("constraint-dependencies", "override-dependencies")


def pyproject_for_any_torch(file: Path, text: str) -> str:
    """Return the text of a copy, which uv can read in another folder."""
    try:
        document = tomllib.loads(text)
        _refuse_what_no_copy_holds(file, document)
        project = document["project"]
        _loosen(project, "dependencies")
        for extra in project.get("optional-dependencies", {}):
            _loosen(project["optional-dependencies"], extra)
        if settings := _settings(document):
            for key in _REQUIREMENT_KEYS:
                _loosen(settings, key)
            _drop_indexes_of_torch(settings)
            document["tool"]["uv"] = _with_absolute_paths(settings, file.parent)
        return rtoml.dumps(document)
    except tomllib.TOMLDecodeError as error:
        raise UsageError(f"{file}: {error}") from None
    except (AttributeError, KeyError, TypeError):
        raise UsageError(f"{file}: a value has the wrong type; 'uv lock' says which") from None


def folder_of_settings(file: Path, copy: Path) -> Path | None:
    """Return the folder in which uv finds the project's indexes, if the project has settings.

    By itself uv looks from the current folder, and would seek private packages in public.
    """
    if file.with_name("uv.toml").exists():
        return file.parent
    return copy.parent if _settings(tomllib.loads(copy.read_text("utf-8"))) else None


def _settings(document: _Table) -> _Table:
    settings: _Table = document.get("tool", {}).get("uv", {})
    return settings


def _refuse_what_no_copy_holds(file: Path, document: _Table) -> None:
    project = document.get("project", {})
    if "dependencies" not in project or "optional-dependencies" in project.get("dynamic", ()):
        raise UsageError(
            f"{file}: [project] does not list all dependencies itself. Give -r the file that "
            "does, or make one with 'poetry export' or 'uv export --no-emit-project'"
        )
    for tool in ("poetry", "pdm"):
        if {"source", "dependencies"} & document.get("tool", {}).get(tool, {}).keys():
            raise UsageError(
                f"{file}: uv does not read where [tool.{tool}] takes packages from. "
                f"Give -r the file that '{tool} export -o requirements.txt' writes"
            )
    # The workspace's root may say that a package is private, and a copy would not hear of it.
    above = [each for folder in file.parents[1:] if (each := folder / file.name).is_file()]
    documents = [document, *(tomllib.loads(each.read_text("utf-8", "replace")) for each in above)]
    if any("workspace" in _settings(each) for each in documents):
        raise UsageError(
            f"{file}: it is part of a uv workspace. Give -r the file that "
            "'uv export --no-emit-project -o requirements.txt' writes"
        )


def _loosen(table: _Table, key: str) -> None:
    if key in table:
        if not isinstance(table[key], list):
            raise TypeError
        loosened = (for_any_torch(each) if isinstance(each, str) else each for each in table[key])
        table[key] = [each for each in loosened if each]


def _drop_indexes_of_torch(settings: _Table) -> None:
    """Remove PyTorch's indexes, and the sources that name those or a wheel for one torch."""
    indexes = settings.get("index", [])
    dropped = [index for index in indexes if is_pytorch_index(index["url"])]
    settings["index"] = [index for index in indexes if index not in dropped]
    for table in (settings, settings.get("pip", {})):
        for key in set(_INDEX_KEYS).intersection(table):
            if isinstance(table[key], list):
                table[key] = [url for url in table[key] if not is_pytorch_index(url)]
            elif is_pytorch_index(table[key]):
                del table[key]

    def is_for_any_torch(name: str, source: _Table) -> bool:
        if "index" in source:
            return all(source["index"] != index.get("name") for index in dropped)
        requirement = f"{name} @ {source.get('url') or source.get('path') or 'source'}"
        return for_any_torch(requirement) == requirement

    sources = settings.get("sources", {})
    for name, given in list(sources.items()):
        listed = given if isinstance(given, list) else [given]
        sources[name] = [source for source in listed if is_for_any_torch(name, source)]
        if not sources[name]:
            del sources[name]


def _with_absolute_paths(value: Any, folder: Path, key: str = "") -> Any:
    if isinstance(value, dict):
        if "git" in value:  # Its paths are inside the repository.
            return value
        return {name: _with_absolute_paths(each, folder, name) for name, each in value.items()}
    if isinstance(value, list):
        return [_with_absolute_paths(each, folder, key) for each in value]
    is_path = key in _PATH_KEYS and "://" not in value and not value.startswith("${")
    return os.path.abspath(folder / value) if is_path else value
