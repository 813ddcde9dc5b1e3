"""One pass over a team's files, which gathers all that triggers and vanished names need."""

import contextlib
import functools
import gc
import os
import re
import sys
from collections import defaultdict
from collections.abc import Collection, Iterator
from pathlib import Path

from harness._base.files import shown
from harness._catalogue.triggers import Trigger
from harness._code.files import Files, read_python, read_text
from harness._code.guards import Conditions, conditions_of
from harness._code.patterns import PatternSearch
from harness._code.scope import Scope
from harness._code.statements import FileReader
from harness._code.texts import TextSearch
from harness._code.touches import Unread
from harness._code.uses import Call, Definition, Handlers, Listener, Use
from harness._code.vanished import NameSearch
from harness._rules.finding import Site

_MAX_IMPORT_DEPTH = 60  # Names that come from a deeper import stay unknown.
_RECURSION_LIMIT = 4000  # Each `elif` is nested in the one before.
# How Hydra and LightningCLI name a class in their configuration.
_NAMED_IN_CONFIGURATION = re.compile(r"""^[^#]*(?:_target_|class_path)\W+(torch(?:\.\w+)+)""")
_KEY = re.compile(r"^[ \t-]*(\w+) *[:=]", re.MULTILINE)
_CHOOSES = re.compile(r"torch\.(cuda)\b|torch\.distributed\..*Backend\.(GLOO|NCCL)$")


class Search(Listener):
    """Reads each file once. A module of the team's is read when another first imports it."""

    def __init__(self, files: Files, triggers: Collection[Trigger]) -> None:
        self.files = files
        self.asked: set[str] = set()  # The torch names that the code uses or tests for.
        self.patterns = PatternSearch({text for each in triggers for text in each.uses}, self.asked)
        self.keywords = self.patterns.arguments
        self.texts = TextSearch(triggers)
        self.names = NameSearch(self.asked)
        # The team's classes, by the name of their base.
        self.classes: dict[str, list[tuple[Definition, Conditions]]] = defaultdict(list)
        self._paths = {os.path.abspath(path): path for path in files.python}
        self._roots = list(dict.fromkeys(map(_root_of_package, map(os.path.dirname, self._paths))))
        self._roots_with = functools.cache(self._roots_with_package)
        self._modules: dict[str, Scope] = {}
        self._depth = 0

    def read_all(self) -> None:
        with _room_to_read():
            for path in self._paths:
                self._module_at(path)
        for file in self.files.text:
            try:
                self._read_text(Site(shown(file), 0, 0), read_text(file))
            except OSError as error:
                self.files.unread.append(Unread(shown(file), str(error.strerror), False))

    def add_keyword(self, call: Call) -> None:
        self.patterns.add_keyword(call)

    def wants_member(self, word: str) -> bool:
        return word == "cuda" or bool(self.patterns.members_named(word))

    def add_use(self, use: Use) -> None:
        if use.is_member and use.name == "cuda":
            self.texts.choose("cuda")
        elif use.name not in self.asked and (found := _CHOOSES.match(use.name)):
            self.texts.choose(found[1] or found[2])
        self.patterns.add(use)
        self.names.add(use)

    def add_class(self, definition: Definition) -> None:
        conditions = conditions_of(*definition.guards, self.asked)
        self.classes[definition.base].append((definition._replace(guards=(None, None)), conditions))

    def _read_text(self, start: Site, text: str) -> None:
        self.texts.add_text(start, text)
        self.patterns.add_words(_KEY.findall(text))
        for number, line in enumerate(text.split("\n") if "torch." in text else (), 1):
            if found := _NAMED_IN_CONFIGURATION.match(line):
                site = start._replace(line=number)
                self.add_use(Use(found[1], "passed", site, (None, None), Handlers()))

    def _module_at(self, path: str) -> Scope | None:
        if path in self._modules or path not in self._paths or self._depth >= _MAX_IMPORT_DEPTH:
            return self._modules.get(path)
        file, folder = self._paths[path], os.path.dirname(path)
        reader = FileReader(shown(file), self, lambda name, dots: self._find(folder, name, dots))
        self._modules[path] = reader.module
        self._depth += 1
        try:
            self._read(file, reader)
        except RecursionError:
            self.files.unread.append(Unread(shown(file), "it is nested too deeply", True))
        finally:
            self._depth -= 1
        return reader.module

    def _read(self, file: Path, reader: FileReader) -> None:
        sources = {}
        for cell, source, tree in read_python(file, self.files.unread):
            if tree:
                sources[cell] = source
                reader.read_top_level(tree, cell)
            else:
                self._read_text(Site(reader.file, cell, 0), source)
        reader.read_functions()
        for cell, source in sources.items():
            self.texts.add_python(Site(reader.file, cell, 0), source, reader.strings_of[cell])
            self.patterns.add_words(text for _, text in reader.strings_of[cell])

    def _find(self, folder: str, name: str, dots: int) -> Scope | None:
        """Return the team's module that a file in this folder imports, or None for a library."""
        words = name.split(".") if name else []
        if dots:
            places = [os.path.normpath(os.path.join(folder, *[".."] * (dots - 1)))]
        else:
            # A script sees its own folder, and may be run from any folder above it.
            above = [str(each) for each in Path(_root_of_package(folder), "_").parents]
            places = [*above, *self._roots_with(words[0])]
        for place in places:
            stem = os.path.join(place, *words)
            for path in (f"{stem}/__init__.py", f"{stem}.py"):
                if path in self._paths:
                    return self._module_at(path)
        return None

    def _roots_with_package(self, package: str) -> list[str]:
        return [root for root in self._roots if f"{root}/{package}/__init__.py" in self._paths]


def _root_of_package(folder: str) -> str:
    """Return the nearest folder that is not a package, from which imports start."""
    while os.path.exists(f"{folder}/__init__.py") and folder != "/":
        folder = os.path.dirname(folder)
    return folder


@contextlib.contextmanager
def _room_to_read() -> Iterator[None]:
    limit, thresholds = sys.getrecursionlimit(), gc.get_threshold()
    sys.setrecursionlimit(max(limit, _RECURSION_LIMIT))
    gc.set_threshold(500_000)  # Or most of the time goes on searching syntax trees for cycles.
    try:
        yield
    finally:
        sys.setrecursionlimit(limit)
        gc.set_threshold(*thresholds)
