"""Signs, anywhere in the code or its configuration, of an argument that a call does not show.

`Adam(parameters, **config)` is in doubt over `betas` only if something sets `betas`.
"""

import ast
import re
from collections import defaultdict
from collections.abc import Iterable, Sequence

from harness._base.syntax import parse_or_none
from harness._catalogue.patterns import Argument
from harness._code.arguments import is_unusual, meets
from harness._code.scope import Scope
from harness._code.uses import Call

# A key and its value in YAML, TOML or JSON, or on a command line.
_SETTING = re.compile(
    r"""(?:^[ \t-]*|["'{]|--)(\w+)["']? *[:=] *(\[[^\]]{0,200}\]|\([^)]{0,200}\)|[\w.+-]*)""",
    re.MULTILINE,
)
_CONSTANTS = {"true": "True", "false": "False", "null": "None"}


class SettingSearch:
    def __init__(self, arguments: Iterable[Argument]) -> None:
        self.keywords: dict[str, list[Argument]] = defaultdict(list)
        # With the file in which the sign counts, or None for everywhere.
        self._given: set[tuple[Argument, str | None]] = set()
        for each in arguments:
            if each.keyword:
                self.keywords[each.keyword].append(each)

    def gives(self, argument: Argument, file: str) -> bool:
        return (argument, None) in self._given or (argument, file) in self._given

    def add_value(self, word: str, value: ast.expr, scope: Scope, file: str | None) -> None:
        call = Call([], [ast.keyword(word, value)], scope)
        waiting = (each for each in self.keywords[word] if not self.gives(each, file or ""))
        self._given.update([(each, file) for each in waiting if meets(call, [each])])

    def add_strings(self, strings: Sequence[str], file: str) -> None:
        """Take in a file's strings, any of which may become a keyword or hold configuration."""
        for word in self.keywords.keys() & strings:
            self._given.update((each, file) for each in self.keywords[word] if not is_unusual(each))
        self.add_text("\n".join(each for each in strings if "{" in each and ":" in each))

    def add_text(self, text: str) -> None:
        for word, written in _SETTING.findall(text):
            if word not in self.keywords:
                continue
            tree, possible = parse_or_none(_CONSTANTS.get(written, written)), self.keywords[word]
            match tree.body if tree else None:  # A list on the next lines, say, cannot be read.
                case [ast.Expr(value)] if not isinstance(value, ast.Name | ast.Attribute):
                    self.add_value(word, value, Scope(), None)
                    possible = [each for each in possible if not is_unusual(each)]
            self._given.update((each, None) for each in possible)
