"""Removing user names, hosts, addresses and tokens, by their shape and by where they stand."""

import io
import ipaddress
import itertools
import re
import tokenize
import warnings
from collections.abc import Iterable, Iterator
from typing import Literal, NamedTuple

from harness._base.secrets import IS_SET_TO, REDACTED, TOKEN_SHAPES

Private = Literal["token", "user name", "host", "address"]

# No stand-in holds a quote, a brace or a backslash, so a redacted string literal stays valid.
_STAND_INS: dict[Private, str] = {
    "token": REDACTED,
    "user name": "user",
    "host": "localhost",
    "address": "127.0.0.1",
}
_NAME = r"[A-Za-z0-9][\w.-]{0,80}(?<![.-])"
_LABEL = r"(?!\d+\.)[a-z0-9][a-z0-9-]{0,62}"
_PATTERNS: dict[Private, tuple[str, ...]] = {
    "token": TOKEN_SHAPES,
    "user name": (
        rf"(?:/(?:homes?\d?|[Uu]sers?|scratch\d?|u)/|\\Users\\{{1,2}})({_NAME})",
        rf"(?:torchinductor_|pytest-of-|~(?=\w+/))({_NAME})",
        rf"(?i)\b(?:user(?:_?name)?|logname){IS_SET_TO}({_NAME})",
        rf"(?<![\w.+-])({_NAME})@(?={_NAME}(?::|\.[a-z]{{2}}| [^\s\]]{{1,80}}\]))",
        rf"\b(?:ssh|scp) ({_NAME})@",
    ),
    "host": (
        rf"://(?:[^\s/@]{{1,200}}@)?({_NAME})",
        rf"(?<=\w)@({_NAME})(?=:| [^\s\]]{{1,80}}\])",
        rf"\b(?:ssh|scp) (?:{_NAME})@({_NAME})",
        rf"(?i)(?:master[_-]?addr(?:ess)?|rdzv[_-]endpoint|host(?:_?name)?|nodelist){IS_SET_TO}({_NAME})",
        rf"(?i)--(?:master[_-]addr|rdzv[_-]endpoint|host|nodelist) ({_NAME})",
        rf"""TCPStore\( ?["']({_NAME})""",
        rf"(?<![\w./-])(?=[a-z]+[\d-])({_LABEL})(?:\]?:|, )\d{{4,5}}\b",
        rf"(?<![\w.-])((?:{_LABEL}\.){{1,8}}(?:com|org|edu|gov|internal|lan|corp|example))\b(?![\w(]|\.\w)",
        rf"(?<![\w.-])(?!torch\.|self\.)(?=[a-z.]*[\d-]|(?:[a-z]+\.){{2}})((?:{_LABEL}\.){{1,8}}"
        r"(?:net|io|ai|local|localdomain|cluster|cloud|de|uk|fr|ch|cn|jp|kr|ca))\b(?![\w(]|\.\w)",
        r"\b(ip(?:-\d{1,3}){4})\b",
    ),
    "address": (
        r"(?<![\w.])((?:\d{1,3}\.){3}\d{1,3})(?!\w|\.\d)",
        r"(?i)(?<![\w:])([\da-f]{4}:[\da-f:]{2,34}[\da-f])(?![\w:])",
    ),
}
_RULES = [(kind, re.compile(each)) for kind, patterns in _PATTERNS.items() for each in patterns]
_PUBLIC = re.compile(
    r"(?i)localhost|REDACTED|user|none|0\.0\.0\.0|127\.[\d.]+"
    r"|([a-z]+\.)?(pytorch\.org|github\.com|huggingface\.co|python\.org|nvidia\.com)"
)
# These are also ordinary words, so they are removed only where a pattern finds them.
_EVERYDAY = re.compile(
    r"(?i)root|admin|ubuntu|runner|test|data|models?|train|work(er|space)?|master|main|host|node"
    r"|server|shared|tmp|torch|python|gloo|nccl|cuda|cpu|gpu|env|rank|dev|git|app|.{0,2}|[\d.]+"
)
_MAX_LEARNT = 200


class Span(NamedTuple):
    start: int
    end: int
    kind: Private


class Redactor:
    """Learns names from `log` and `script`, as in a home folder, and removes them everywhere."""

    def __init__(self, log: str = "", script: str = "", *, user: str = "", host: str = "") -> None:
        self.removed: set[Private] = set()
        names: dict[str, Private] = {user: "user name", host: "host"}
        in_script = _outside_code(script, _by_shape(script))
        for text, spans in ((script, in_script), (log, _by_shape(log))):
            for start, end, kind in spans:
                if kind != "address" and len(names) < _MAX_LEARNT:
                    names[text[start:end]] = kind
        for name, kind in list(names.items()):
            if kind == "host" and re.search(r"[\d-]", short := name.partition(".")[0]):
                names[short] = kind
        self._names = {
            name: kind
            for name, kind in names.items()
            if not _EVERYDAY.fullmatch(name) and not _PUBLIC.fullmatch(name)
        }

    def spans(self, text: str) -> list[Span]:
        """Return what to remove, in order and without overlaps."""
        found = list(_by_shape(text))
        for name, kind in self._names.items():
            if name in text:
                word = rf"(?:(?<![^\W_])|(?<=\\[nt])){re.escape(name)}(?![^\W_])"
                found += [Span(*m.span(), kind) for m in re.finditer(word, text)]
        kept: list[Span] = []
        for span in sorted(found, key=lambda span: (span.start, -span.end)):
            if kept and span.start < kept[-1].end:
                kept[-1] = kept[-1]._replace(end=max(span.end, kept[-1].end))
            else:
                kept.append(span)
        return kept

    def text(self, text: str) -> str:
        return self._replaced(text, self.spans(text))

    def code(self, source: str) -> str:
        """Redact only strings and comments, so that `self.net` or `token = read()` runs."""
        return self._replaced(source, _outside_code(source, self.spans(source)))

    def _replaced(self, text: str, spans: Iterable[Span]) -> str:
        pieces, position = [], 0
        for start, end, kind in spans:
            is_ipv6 = kind == "address" and ":" in text[start:end]
            pieces += [text[position:start], "::1" if is_ipv6 else _STAND_INS[kind]]
            position = end
            self.removed.add(kind)
        return "".join([*pieces, text[position:]])


def _by_shape(text: str) -> Iterator[Span]:
    for kind, rule in _RULES:
        for found in rule.finditer(text):
            is_address = _is_address(found[1])
            if not _PUBLIC.fullmatch(found[1]) and is_address == (kind == "address"):
                yield Span(*found.span(1), kind)


def _is_address(text: str) -> bool:
    try:
        ipaddress.ip_address(text)
    except ValueError:
        return False
    return True


def _outside_code(source: str, spans: Iterable[Span]) -> list[Span]:
    try:
        with warnings.catch_warnings(action="ignore"):
            is_text = _where_text_is(source)
    except (SyntaxError, ValueError, tokenize.TokenError):  # Invalid source counts as text.
        return list(spans)
    return [span for span in spans if all(is_text[span.start : span.end])]


def _where_text_is(source: str) -> bytearray:
    """Mark each character of valid Python that is in a comment or a string's text."""
    starts = [0, *itertools.accumulate(len(line) + 1 for line in source.split("\n"))]
    is_text = bytearray(len(source))
    for token in tokenize.generate_tokens(io.StringIO(source).readline):
        if tokenize.tok_name[token.type] in ("COMMENT", "STRING", "FSTRING_MIDDLE"):
            start, end = (starts[row - 1] + column for row, column in (token.start, token.end))
            is_text[start:end] = b"\1" * (end - start)
            # Before Python 3.12 an f-string is one token, with its code.
            if token.type == tokenize.STRING and re.match("(?i)r?f", token.string):
                for field in re.finditer(r"\{[^{}\"']*\}", token.string):
                    is_text[start + field.start() : start + field.end()] = bytes(len(field[0]))
    return is_text
