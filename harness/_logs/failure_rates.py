"""How often a report says that its failure happens."""

import re

SOMETIMES = 0.15  # Assumed where a report gives no figure.
_WORDS = {"once": 1, "twice": 2, "other": 2, "second": 2, "third": 3, "fourth": 4}
_WORDS |= {"fifth": 5, "tenth": 10, "twenty": 20, "fifty": 50, "hundred": 100, "half": 50}
_ONE_TO_TEN = ("one", "two", "three", "four", "five", "six", "seven", "eight", "nine", "ten")
NUMBER_WORDS = {word: number for number, word in enumerate(_ONE_TO_TEN, 1)}
_WORDS |= NUMBER_WORDS
_NUMBER = rf"(?<![\w.])(?:\d{{1,5}}|{'|'.join(_WORDS)})\b"
_RUNS = r"(?:runs?|times?|launch(?:es)?|tries|try|attempts?|executions?|trials?|jobs?|cases)\b"
_OF = r"(?:out of|in|of|per)(?: every| about| a)?"
_RATIOS = [
    re.compile(rf"({_NUMBER}) {_RUNS} {_OF} ({_NUMBER})(?! ?(?:s|ms|sec|min|hour|day|gpu|rank))"),
    re.compile(rf"({_NUMBER})(?: {_OF} | ?/ ?)({_NUMBER})(?: of(?: the)?)? {_RUNS}"),
    re.compile(
        rf"(?:fails?|happens|crashes|hangs) \D{{0,20}}({_NUMBER}) (?:out of|in) ({_NUMBER})"
    ),
]
_EVERY = re.compile(rf"\bevery ({_NUMBER})(?:th|rd|nd)? {_RUNS}")
_PERCENT = re.compile(
    rf"({_NUMBER})(?: ?%| percent|(?<=half)) (?:(?:of )?(?:the |all |my )?{_RUNS}|chance|failure)"
)
_NOT_ALWAYS = re.compile(
    r"\b(?:intermittent|sporadic|occasional|flak[yi]|sometimes|rarely|racy\b|race condition"
    r"|a race\b|at random\b|from time to time|now and (?:then|again)|once in a while"
    r"|(?:some|most) (?:of the )?(?:runs|launches|time\b)|every few (?:runs|launches|tries)"
    r"|(?:several|a few|multiple) (?:runs|tries|times) (?:to|before|until)|hard to reproduce"
    r"|(?:randomly|non-?deterministic\w*) (?:fail|hang|crash|error|segfault|deadlock|raise|get)"
    r"|random (?:fail|hang|crash|error|segfault|deadlock)"
    r"|(?:fail|hang|crash|happen|occur|segfault|deadlock|is )\w* ?"
    r"(?:randomly(?! \w+ed)|non-?determ))"
    r"|(?:\bnot|n't) (?:\w+ ){0,2}(?:always|every (?:time|run)|consistently|reliably)"
)
_DENIED = re.compile(r"(?:\b(?:not|no|never|nor|than)|n't) (?:\w+ ){0,2}$")
_SIGNS = re.compile(r"time|run|launch|tr[iy]|fail|hang|crash|happen|occur|ly|[/%]|flak|rac|ent|ic")


def failure_rate_in(words: str) -> float | None:
    """Return the share of runs that fail, if a line in lower case says that not all do."""
    if not _SIGNS.search(words):
        return None
    rates = [
        _number(found[1]) / max(_number(found[2]), 1)
        for pattern in _RATIOS
        if (found := pattern.search(words))
    ]
    rates += [1 / max(_number(number), 1) for number in _EVERY.findall(words)]
    rates += [_number(number) / 100 for number in _PERCENT.findall(words)]
    if stated := [rate for rate in rates if 0 < rate < 1]:
        return stated[0]
    says_so = (not _DENIED.search(words[: found.start()]) for found in _NOT_ALWAYS.finditer(words))
    return SOMETIMES if any(says_so) else None


def _number(word: str) -> int:
    return _WORDS.get(word) or int(word)
