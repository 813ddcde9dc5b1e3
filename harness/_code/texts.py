"""What strings, launch scripts and configuration say: variables, backends and devices."""

import bisect
import itertools
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence

from harness._catalogue.triggers import Trigger, Variable
from harness._code.patterns import Hit
from harness._rules.finding import Site

_COMMENT = re.compile(r"^[ \t]*(#(?!SBATCH|include|define|if)|//).*", re.MULTILINE)
# The whole of a Python string, such as "cuda:0" or "cpu:gloo,cuda:nccl".
_CHOICE_IN_PYTHON = re.compile(r"((cpu|cuda|gpu|gloo|nccl|mpi|ucc|xpu|mps)(:\d*|,)?)+", re.I)
_CHOICE_IN_TEXT = re.compile(r"(?:backend|device|accelerator)\W{1,4}(\w+)", re.I)
_WORDS = re.compile(r"cpu|cuda|gpu|gloo|nccl|mpi|ucc|xpu|mps")
_RIVALS = ({"gloo", "nccl", "mpi", "ucc"}, {"cpu", "cuda", "xpu", "mps"})
_MAX_CHOICE_LENGTH = 40


class TextSearch:
    def __init__(self, triggers: Iterable[Trigger]) -> None:
        self.hits: dict[str, list[Hit]] = defaultdict(list)  # By the regex, or by the variable.
        triggers = list(triggers)
        self._regexes = {
            each.text: re.compile(each.text, re.MULTILINE) for each in triggers if each.text
        }
        self._variables = {each.variable for each in triggers if each.variable}
        self._chosen: set[str] = set()

    def add_python(self, start: Site, source: str, strings: Sequence[tuple[int, str]]) -> None:
        """Search the strings of a Python file, given with their lines."""
        for _, text in strings:
            if len(text) < _MAX_CHOICE_LENGTH and _CHOICE_IN_PYTHON.fullmatch(text):
                self.choose(text)
        joined = "\n".join(text for _, text in strings)
        # Search the source and not the strings, since a variable's name and value are two strings.
        self._find_variables(start, source, only=joined)
        ends: list[int] = []
        for key, offset in self._matches(joined):
            ends = ends or list(itertools.accumulate(len(text) + 1 for _, text in strings))
            line = strings[bisect.bisect(ends, offset)][0] if strings else 1
            self.hits[key].append(Hit(start._replace(line=line)))

    def add_text(self, start: Site, text: str) -> None:
        text = _COMMENT.sub("", text)
        for word in _CHOICE_IN_TEXT.findall(text):
            if _WORDS.fullmatch(word.lower()):
                self.choose(word)
        self._find_variables(start, text, only=text)
        ends: list[int] = []
        for key, offset in self._matches(text):
            ends = ends or [each.end() for each in re.finditer("\n", text)]
            self.hits[key].append(Hit(start._replace(line=bisect.bisect(ends, offset) + 1)))

    def choose(self, text: str) -> None:
        """Note that the code names these backends or devices."""
        words = {word.replace("gpu", "cuda") for word in _WORDS.findall(text.lower())}
        self._chosen |= words | ({"cuda"} if "nccl" in words else set())

    def is_chosen(self, word: str) -> bool | None:
        """Tell whether the code uses a backend or device. None if it names several, or none."""
        named = self._chosen & next(each for each in _RIVALS if word in each)
        return None if not named or named > {word} else word in named

    def _matches(self, text: str) -> Iterator[tuple[str, int]]:
        for key, regex in self._regexes.items():
            yield from ((key, found.start()) for found in regex.finditer(text))

    def _find_variables(self, start: Site, source: str, *, only: str) -> None:
        for written in self._variables:
            variable = Variable.of(written)
            if variable.name not in only:
                continue
            regex, doubt = variable.mention, f"{variable.name} is {variable.value}"
            for number, line in enumerate(_COMMENT.sub("", source).split("\n"), 1):
                if found := regex.search(line):
                    is_literal = found["value"] and (found["quote"] or source is only)
                    if not is_literal or variable.accepts(found["value"]):
                        is_open = variable.value and not is_literal
                        hit = Hit(start._replace(line=number), doubt if is_open else None)
                        self.hits[written].append(hit)
