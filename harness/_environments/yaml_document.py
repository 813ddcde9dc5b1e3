"""YAML as text and line numbers. No scalar is guessed at, so an unquoted 2.10 stays 2.10."""

from pathlib import Path
from typing import Any

import yaml

from harness._base.errors import UsageError
from harness._base.schema import Location

_MAX_BYTES = 1 << 18
_MAX_VALUES = 50_000  # Aliases can multiply a small file.
_MAX_DEPTH = 16
_NULL, _MERGE = "tag:yaml.org,2002:null", "tag:yaml.org,2002:merge"


class Document:
    def __init__(self, path: Path) -> None:
        self._path = path
        self._lines: dict[Location, int] = {}
        self._values = 0
        try:
            if path.stat().st_size > _MAX_BYTES:
                raise self.error((), f"the file may be at most {_MAX_BYTES >> 10} KiB")
            root = yaml.compose(path.read_bytes(), yaml.SafeLoader)
        except OSError as error:
            raise self.error((), str(error.strerror)) from None
        except yaml.MarkedYAMLError as error:
            line = f":{error.problem_mark.line + 1}" if error.problem_mark else ""
            raise UsageError(
                f"{path}{line}: not valid YAML: {error.problem}; indent with spaces, and quote "
                "values that hold punctuation"
            ) from None
        except yaml.YAMLError:
            raise self.error((), "not text; save the file as UTF-8") from None
        except RecursionError:
            raise self.error((), f"nested more than {_MAX_DEPTH} deep") from None
        self.data = self._convert(root, ()) if root else None

    def error(self, location: Location, message: str) -> UsageError:
        """Return an error that names the nearest line."""
        while location and location not in self._lines:
            location = location[:-1]
        line = f":{self._lines[location]}" if location else ""
        return UsageError(f"{self._path}{line}: {message}")

    def _convert(self, node: yaml.Node, location: Location) -> Any:
        self._values += 1
        self._lines.setdefault(location, node.start_mark.line + 1)
        if self._values > _MAX_VALUES or len(location) > _MAX_DEPTH:
            raise self.error(location, f"more than {_MAX_VALUES} values or {_MAX_DEPTH} levels")
        if isinstance(node, yaml.SequenceNode):
            return [self._convert(item, (*location, i)) for i, item in enumerate(node.value)]
        if not isinstance(node, yaml.MappingNode):
            return None if node.tag == _NULL else node.value.strip()
        inherited: dict[str, Any] = {}
        own: dict[str, Any] = {}
        for key, value in node.value:
            name = key.value if isinstance(key, yaml.ScalarNode) else "?"
            below = (*location, name)
            self._lines[below] = key.start_mark.line + 1
            if name in own:
                raise self.error(below, f"'{name}' is given twice; is a '-' missing before it?")
            converted = self._convert(value, below)
            if key.tag == _MERGE and isinstance(converted, dict):
                inherited.update(converted)
            else:
                own[name] = converted
        return {name: value for name, value in (inherited | own).items() if value is not None}
