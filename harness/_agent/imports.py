"""Acting on a module once the job has imported it, without importing it any sooner."""

from __future__ import annotations

import contextlib
import sys
from typing import Any, Callable


def when_imported(
    name: str, action: Callable[[Any], None], within: Callable[[], Any] = contextlib.nullcontext
) -> None:
    """Call `action` with the module. `within` gives a context manager for the import itself."""
    if name in sys.modules:
        action(sys.modules[name])
    else:
        sys.meta_path.insert(0, _Watcher(name, action, within))


class _Watcher:
    def __init__(self, name: str, action: Callable[[Any], None], within: Callable[[], Any]) -> None:
        self._name = name
        self._within = within
        self._action = action

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> Any:
        if name != self._name:
            return None
        later = sys.meta_path[sys.meta_path.index(self) + 1 :]
        finders = (finder for finder in later if hasattr(finder, "find_spec"))
        spec: Any = next(filter(None, (f.find_spec(name, path, target) for f in finders)), None)
        if spec is None or spec.loader is None:
            return spec
        execute = spec.loader.exec_module

        def exec_module(module: Any) -> None:
            spec.loader.exec_module = execute
            sys.meta_path.remove(self)
            with self._within():
                execute(module)
            self._action(module)

        spec.loader.exec_module = exec_module
        return spec
