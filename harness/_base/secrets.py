"""Keys and tokens: what counts as one, and text without them."""

import contextlib
import json
import os
import re
import shlex
from collections.abc import Iterator, Mapping
from typing import Any, TypeVar
from urllib.parse import quote

from pydantic import BaseModel

REDACTED = "REDACTED"
_SECRET = r"""[^\s"'\\{}&,;()<>]"""
IS_SET_TO = r"""["'\]]{0,2}(?: {0,40}[=:] {0,40}["']?|, ?["'])"""
# In each, the first group is the secret.
TOKEN_SHAPES = (
    r"-----BEGIN [A-Z ]{0,20}PRIVATE KEY-----([^-\"'{}]{1,8000})",
    r"\b((?:hf|gh[pousr]|github_pat|glpat|sk|xox[a-z]|wandb|pypi)[_-](?=[\w-]{0,40}[A-Z\d])[\w-]{16,})",
    r"\b((?:AKIA|ASIA)[A-Z\d]{16}|AIza[\w-]{30,}|eyJ[\w-]{8,200}\.[\w.-]{8,}|[\da-f]{32,})\b",
    rf"(?i)\b(?:bearer|authorization: \w+) ({_SECRET}{{8,}})",
    rf"://({_SECRET}{{1,200}}?)@",
    rf"(?i)(?:secret|passw(?:or)?d|(?:api|access)[_-]?key|credentials?)(?:{IS_SET_TO}| (?=\S*\d))"
    rf"({_SECRET}{{4,}})",
    # Tokenizers and dictionaries have tokens and keys too, so these must look random.
    rf"(?i)(?:token|key|auth|sig|signature)(?:{IS_SET_TO}| )"
    r"(?=[\w+/%=-]{0,80}\d)([\w+/%=-]{16,})(?!\.\w)",
    rf"_TOKEN{IS_SET_TO}(?!\[)({_SECRET}{{8,}})",
)
_SHAPES = [re.compile(each) for each in TOKEN_SHAPES]
# The last word of a name says what it holds: not so in TOKEN_FILE or MAX_TOKENS.
_NAMES_A_SECRET = re.compile(
    r"(?i)(?:.*[_.-])?(?:(?P<surely>\w*(?:secret|passw(?:or)?d|passphrase|apikey)|pass|pwd"
    r"|(?:api|access|secret|private)[_-]key(?:[_-]id)?)"
    r"|\w*token|key|auth|authorization|credentials?|pat|dsn|webhook(?:[_-]url)?|connection[_-]string)"
)
# Such as --pad-token '<|endoftext|>' and --metric-key eval_loss.
_ORDINARY_WORD = re.compile(r"[<\[].*[>\]]|[a-z]{1,12}(?:[_./][a-z]{1,12}\d?){0,3}")
_SHORTEST, _SHORTEST_IF_IN_DOUBT = 4, 8
_Model = TypeVar("_Model", bound=BaseModel)


class Secrets:
    """The secrets that some variables and commands hold, and any other that has a known shape."""

    def __init__(self, variables: Mapping[str, str], *commands: str) -> None:
        named = [*variables.items(), *(pair for each in commands for pair in _settings_in(each))]
        values = {value for name, value in named if _is_secret(name, value)}
        values |= {found[1] for each in commands for found in _shaped(each)}
        for value in variables.values():
            values.update(re.findall(r"://[^\s/@:]{0,200}:([^\s/@]{4,200})@", value))
        forms = {form for value in values for form in _forms_of(value)}
        longest_first = sorted(forms, key=len, reverse=True)
        self._values = [each for each in longest_first if len(each) >= _SHORTEST]

    def values_hidden_in(self, text: str) -> str:
        """Hide only the known values. That is quick, and leaves a line of JSON valid."""
        for value in self._values:
            if not re.fullmatch(r"[\d.e+-]+|[a-z_]{1,15}", value):  # It could be a number or a key.
                text = text.replace(value, REDACTED)
        return text

    def hidden_in(self, text: str) -> str:
        for value in self._values:
            # A password such as `test` must not be taken out of `latest`.
            whole = (
                rf"(?<![^\W_]){value}(?![^\W_])" if len(value) < 12 and value.isalnum() else None
            )
            text = re.sub(whole or re.escape(value), REDACTED, text)
        pieces, position = [], 0
        for start, end in sorted(found.span(1) for found in _shaped(text)):
            if start >= position:
                pieces += [text[position:start], REDACTED]
            position = max(position, end)
        return "".join([*pieces, text[position:]])


def without_secrets(model: _Model, *commands: str) -> _Model:
    """Return a model whose texts hold no secret of these commands, or of our environment."""
    secrets = Secrets(os.environ, *commands)

    def cleaned(value: Any) -> Any:
        if isinstance(value, BaseModel):
            return value.model_copy(update={name: cleaned(each) for name, each in value})
        if isinstance(value, dict):
            return {key: cleaned(each) for key, each in value.items()}
        if type(value) in (list, tuple):
            return type(value)(map(cleaned, value))
        # A single word is a name or a stored value, even if someone's password is `test`.
        is_text = isinstance(value, str) and not re.fullmatch(r"[\w./+-]*", value)
        return secrets.hidden_in(value) if is_text else value

    result: _Model = cleaned(model)
    return result


def _shaped(text: str) -> Iterator[re.Match[str]]:
    for shape in _SHAPES:
        for found in shape.finditer(text):
            is_in_a_path = found[1].isalnum() and text.endswith("/", 0, found.start(1))
            if not found[1].startswith("$") and not (is_in_a_path and "://" not in found[0]):
                yield found


def _settings_in(command: str, depth: int = 0) -> Iterator[tuple[str, str]]:
    """Yield each name=value and --name value of a command, and of the commands quoted in it."""
    words = command.split()
    with contextlib.suppress(ValueError):  # A comment can hold a lone quote.
        lexer = shlex.shlex(command, posix=True, punctuation_chars=True)
        lexer.whitespace_split, lexer.commenters = True, ""
        words = list(lexer)
    for word, following in zip(words, [*words[1:], ""], strict=False):
        parts = word.split("=")
        yield from ((parts[at], "=".join(parts[at + 1 :])) for at in range(min(len(parts) - 1, 3)))
        if word.startswith("-") and "=" not in word and not following.startswith("--"):
            yield word, following
        if " " in word and depth < 3:
            yield from _settings_in(word, depth + 1)


def _is_secret(name: str, value: str) -> bool:
    found = _NAMES_A_SECRET.fullmatch(name[-100:])
    if not found or name in ("PWD", "OLDPWD") or value.startswith("$"):
        return False
    if found["surely"]:
        return value.lower() not in ("true", "false", "none")
    is_a_file = value.startswith(("/", "~/", "./")) and os.path.exists(os.path.expanduser(value))
    return len(value) >= _SHORTEST_IF_IN_DOUBT and not (
        is_a_file or _ORDINARY_WORD.fullmatch(value)
    )


def _forms_of(value: str) -> set[str]:
    """Return the ways in which a value is printed: plainly, quoted, in a URL, and line by line."""
    lines = [line for line in value.splitlines() if len(line) >= 16]
    in_a_url = quote(value, safe="", errors="replace")
    return {value, json.dumps(value)[1:-1], repr(value)[1:-1], shlex.quote(value), in_a_url, *lines}
