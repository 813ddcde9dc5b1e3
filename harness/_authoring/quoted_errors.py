"""An error that a report gives without a traceback: in a sentence, or in a comment of its code."""

import ast
import io
import re
import tokenize
from collections.abc import Iterator
from dataclasses import replace

from harness._authoring.source_edits import function_at
from harness._base.syntax import NOT_PYTHON, parse_or_none
from harness._logs.report import Cause, Report
from harness._rules.observation import Frame

_ERROR = re.compile(
    r"(?<![\w.])(?:[a-z_]\w*\.)*(?P<type>(?:[A-Z]\w*?)?[a-zA-Z](?:Error|Exception))\b"
    r"(?P<joint>[`*]*(?::| -| with(?: the message)?:?| saying:?)[`*]* +|\((?=[\"']))?"
)
_MARK = re.compile(r"`+|\*\*|\*|\"|'|_|\(|<code>")
_CLOSERS = {"(": ")", "<code>": "</code>"}
# Where a sentence may go on after an error that has no quotes. Stopping too soon does no harm.
_GOES_ON = re.compile(
    r"[.!?] +[A-Z]| [-\u2013\u2014]+ |,? \(?(?:when|whenever|as soon as|after|before|if|but|while|"
    r"once|which|because|unless|instead|and (?:then|I)|on (?:rank|every|the|torch)|for me|here)\b"
)
_FEWEST_WORDS = 4
_NOT_THE_FAILURE = re.compile(
    r"(?i)\b(?:no|not|without|should|would|expected|rightly|correctly|works|fine|avoids?|"
    r"used to|previously)\b|n't"
)
_COMMENTED_OUT = re.compile(r"\w[(\[]|\w ?= ?\S")
_CRASH = re.compile(
    r"(?i)(?P<SIGSEGV>\bseg(?:mentation )?fault|SIGSEGV)|(?P<SIGBUS>\bbus error|SIGBUS)"
    r"|(?P<SIGFPE>floating.point exception|SIGFPE)|(?P<SIGABRT>aborted \(core dumped|SIGABRT)"
)
_MAKES_A_TENSOR = re.compile(r"\s*\w+ = \[?torch\.(?:ones|zeros|empty|full|rand|tensor|arange)")
_HANG = re.compile(r"(?i)\b(?:hangs?|hanging|stuck|deadlocks?|never returns|blocks for ?ever)\b")


def quoted_cause(report: Report, code: str) -> Cause | None:
    """Return the report's cause. If the cause has no stack, read quotes and comments too."""
    cause = report.cause
    if cause and (cause.stack or cause.secondhand):
        return cause
    in_comment = _in_comments(code)
    line = next((each.line.strip() for each in report.failures if each.is_cause), "")
    if cause and cause.type and line not in code:
        quoted = _error_in(line, in_prose=True)
        message = quoted.message if quoted and quoted.type == cause.type else None
        is_there = in_comment is not None and in_comment.type == cause.type
        stack = in_comment.stack if in_comment and is_there else ()
        is_whole = message is None or line.endswith(f": {message}")
        return replace(cause, message=cause.message if is_whole else message, stack=stack)
    if in_comment or (cause and not cause.type):
        return in_comment or cause
    prose = (line for line in report.text.split("\n") if line not in code)
    errors = (_error_in(line, in_prose=True) for line in prose)
    return next((each for each in errors if each and each.message), None)


def _error_in(line: str, *, in_prose: bool) -> Cause | None:
    """Read an error in a line of words, and end its message where the quotation does."""
    matches = list(_ERROR.finditer(line))
    found = next((each for each in matches if each["joint"]), matches[0] if matches else None)
    if found is None:
        return None
    before, message = line[: found.start()], line[found.end() :] if found["joint"] else ""
    ticks = re.findall("`+", before)
    opener = ticks[-1] if len(ticks) % 2 else _mark_at_the_end(before)
    if opener and opener not in (found["joint"] or ""):
        message = _up_to(_CLOSERS.get(opener, opener), message)
    elif closing := re.search("`+", message):  # The quotation began on an earlier line.
        message = _up_to(closing[0], message)
    is_call = found["joint"] == "("
    if inner := _MARK.match(message):
        within = _up_to(_CLOSERS.get(inner[0], inner[0]), message[inner.end() :])
        if is_call or len(within.split()) >= _FEWEST_WORDS:
            return Cause(found["type"], message=within.strip() or None)
    is_a_sentence = not opener and (not in_prose or re.search(r"[a-z]{2}[,:]? $", before))
    for end in _GOES_ON.finditer(message) if is_a_sentence else ():
        if len(message[: end.start()].split()) >= _FEWEST_WORDS:
            return Cause(found["type"], message=message[: end.start()])
    return Cause(found["type"], message=message.strip() or None)


def _mark_at_the_end(text: str) -> str | None:
    marks = list(_MARK.finditer(text))
    return marks[-1][0] if marks and marks[-1].end() == len(text) else None


def _up_to(closer: str, text: str) -> str:
    """Return the text before the closing mark, past any pair of the same marks within it."""
    depth = 0
    for found in re.finditer(r"[()]" if closer == ")" else re.escape(closer), text):
        before, after = text[found.start() - 1 : found.start()], text[found.end() :][:1]
        if closer != ")" and before.isalnum() and after.isalnum():
            continue  # As in can't.
        opens = found[0] == "(" or (closer != ")" and before in " (=[" and bool(after.strip()))
        depth += 1 if opens else -1
        if depth < 0:
            return text[: found.start()]
    return text


def _in_comments(code: str) -> Cause | None:
    """Return the failure that a comment gives for a line that runs. An error beats a crash."""
    causes = []
    for words, frame in _comments(code):
        found = _ERROR.search(words) or _CRASH.search(words) or _HANG.search(words)
        if found and not _NOT_THE_FAILURE.search(words[: found.start()]):
            crash = Cause(signal=found.lastgroup) if found.re is _CRASH else Cause(hang=True)
            if found.re is _HANG and frame and "(" not in frame.source:
                frame = None  # As in `size = 40  # hangs above 30`, which cannot wait.
            cause = _error_in(words, in_prose=False) or crash
            causes.append(replace(cause, stack=(frame,) if frame else ()))
    return min(causes, key=lambda cause: (not cause.message, not cause.type), default=None)


def _comments(code: str) -> Iterator[tuple[str, Frame | None]]:
    """Yield comments and pasted output, each with the line it is about. Inline comments lead."""
    lines = code.split("\n")
    try:
        tree = ast.parse(code)
        tokens = list(tokenize.generate_tokens(io.StringIO(code).readline))
    except (*NOT_PYTHON, tokenize.TokenError):
        return
    comments = {t.start[0]: t for t in tokens if t.type == tokenize.COMMENT}
    alone = {n for n, token in comments.items() if not lines[n - 1][: token.start[1]].strip()}

    def frame_at(number: int) -> Frame | None:
        if not 0 < number <= len(lines) or number in alone or not lines[number - 1].strip():
            return None
        source = lines[number - 1][: comments[number].start[1] if number in comments else None]
        return Frame("script.py", number, function_at(tree, number), source.strip())

    for number in sorted(comments.keys() - alone):
        if _tells_of_a_failure(comments[number].string):
            yield comments[number].string, frame_at(number)
    for number in sorted(n for n in alone if _tells_of_a_failure(comments[n].string)):
        first = last = number
        while first - 1 in alone:
            first -= 1
        while last + 1 in alone:
            last += 1
        words = comments[number].string
        lead = [comments[n].string for n in range(first, number)] + _ERROR.split(words)[:1]
        following = last + 1  # The lines that make a failing call's inputs come before it.
        while frame_at(following + 1) and _MAKES_A_TENSOR.match(lines[following - 1]):
            following += 1
        rest = (comments[n].string for n in range(number + 1, last + 1))
        is_of_other_code = any(map(_COMMENTED_OUT.search, lead)) or any(map(_is_code, rest))
        if "Traceback" in "".join(lead) or not is_of_other_code:
            announces = re.search(r"(?i)\b(this|next|following|below|will)\b", lead[-1])
            above, below = frame_at(first - 1), frame_at(following)
            yield words, (below or above) if announces else (above or below)
    for node in ast.walk(tree):
        if isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant):
            pasted = str(node.value.value).split("\n")
            yield from ((line, None) for line in pasted if _ERROR.match(line.strip()))


def _is_code(comment: str) -> bool:
    """Tell whether a comment is a call or an assignment that has been commented out."""
    tree = parse_or_none(comment.lstrip("# "))
    return bool(tree and _COMMENTED_OUT.search(comment))


def _tells_of_a_failure(words: str) -> bool:
    return any(each.search(words) for each in (_ERROR, _CRASH, _HANG))
