"""One pass over a team's files, which gathers all that triggers and vanished names need."""

import ast
import contextlib
import functools
import os
import re
import sys
from collections import defaultdict
from collections.abc import Collection, Iterator
from pathlib import Path

from harness._base.files import shown
from harness._catalogue.triggers import Trigger
from harness._code.comments import Comments
from harness._code.files import Files, read_python, read_sources, read_text
from harness._code.guards import Conditions, conditions_of
from harness._code.patterns import PatternSearch
from harness._code.scope import Scope
from harness._code.statements import FileReader
from harness._code.texts import TextSearch
from harness._code.touches import Unread
from harness._code.uses import Definition, Handlers, Listener, Use
from harness._code.vanished import NameSearch
from harness._rules.finding import Site

_MAX_IMPORT_DEPTH = 60  # Names that come from a deeper import stay unknown.
_RECURSION_LIMIT = 4000  # Each `elif` is nested in the one before.
# How Hydra and LightningCLI name a class in their configuration.
_NAMED_IN_CONFIGURATION = re.compile(r"""^[^#]*(?:_target_|class_path)\W+(torch(?:\.\w+)+)""")
_SOURCE_FOLDERS = {"src", "lib", "python"}  # A project puts these on the path.
_CHOOSES = re.compile(r"torch\.(cuda)\b|torch\.distributed\..*Backend\.(GLOO|NCCL)$")


class Search(Listener):
    """Reads each file once. A module of the team's is read when another first imports it."""

    def __init__(self, files: Files, triggers: Collection[Trigger]) -> None:
        self.files = files
        self.asked: set[str] = set()  # The libraries' names that the code uses or tests for.
        self.patterns = PatternSearch({text for each in triggers for text in each.uses}, self.asked)
        self.keywords = self.patterns.settings.keywords
        self.texts = TextSearch(triggers)
        self.comments = Comments()
        # The team's classes, by the name of their base.
        self.classes: dict[str, list[tuple[Definition, Conditions]]] = defaultdict(list)
        self._paths = {os.path.abspath(path): path for path in files.python}
        folders = dict.fromkeys(map(os.path.dirname, self._paths))
        roots = {each: _root_of_package(each) for each in folders}
        self._roots = list(dict.fromkeys(roots.values()))
        packages = {each[len(root) + 1 :].partition("/")[0] for each, root in roots.items()}
        self.names = NameSearch(self.asked, packages)
        above = (each for root in self._roots for each in Path(root, "_").parents)
        self._source_folders = sorted({str(e) for e in above if e.name in _SOURCE_FOLDERS})
        self._roots_with = functools.cache(self._roots_with_package)
        self._modules: dict[str, Scope] = {}
        self._sources: dict[str, dict[int, str]] = {}  # Of the files that were asked for.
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

    def sources_of(self, file: str) -> dict[int, str]:
        """Return a Python file's text by cell, given its name in a site."""
        if file not in self._sources:
            self._sources[file] = read_sources(Path(file), [])
        return self._sources[file]

    def add_value(self, word: str, value: ast.expr, scope: Scope, file: str | None) -> None:
        self.patterns.settings.add_value(word, value, scope, file)

    def add_method(self, name: str) -> None:
        self.patterns.methods.add(name)

    def wants_member(self, word: str) -> bool:
        return word == "cuda" or bool(self.patterns.members_named(word))

    def add_use(self, use: Use) -> None:
        if use.is_member and use.name == "cuda":
            self.texts.choose("cuda")
        elif use.how != "mentioned" and (found := _CHOOSES.match(use.name)):
            self.texts.choose(found[1] or found[2])
        self.patterns.add(use)
        self.names.add(use)

    def add_class(self, definition: Definition) -> None:
        conditions = conditions_of(*definition.guards, self.asked)
        self.classes[definition.base].append((definition._replace(guards=(None, None)), conditions))

    def _read_text(self, start: Site, text: str) -> None:
        self.patterns.settings.add_text(text)
        if start.file.endswith(".json"):  # These are often data, and start no job.
            return
        self.texts.add_text(start, text)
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
        def is_own_module(name: str) -> bool:
            return name[0] == "." or bool(self._find(os.path.abspath(file.parent), name, 0))

        sources = {}
        for cell, source, tree in read_python(file, self.files.unread, is_own_module):
            if tree:
                sources[cell] = source
                reader.read_top_level(tree, cell)
            else:
                self._read_text(Site(reader.file, cell, 0), source)
        reader.read_functions()
        for cell, source in sources.items():
            self.comments.add(Site(reader.file, cell, 0), source)
            self.texts.add_python(Site(reader.file, cell, 0), source, reader.strings_of[cell])
            strings = [text for _, text in reader.strings_of[cell]]
            self.patterns.settings.add_strings(strings, reader.file)

    def _find(self, folder: str, name: str, dots: int) -> Scope | None:
        """Return the team's module that a file in this folder imports, or None for a library."""
        words = name.split(".") if name else []
        if dots:
            places = [os.path.normpath(os.path.join(folder, *[".."] * (dots - 1)))]
        else:
            # A script sees its own folder, and may be run from any folder above it.
            above = [str(each) for each in Path(_root_of_package(folder), "_").parents]
            places = [*above, *self._roots_with(words[0]), *self._source_folders]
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
    limit = sys.getrecursionlimit()
    sys.setrecursionlimit(max(limit, _RECURSION_LIMIT))
    try:
        yield
    finally:
        sys.setrecursionlimit(limit)
