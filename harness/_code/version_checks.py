"""Reading the helpers with which libraries check torch's version, from their names."""

import functools
import re
from collections.abc import Mapping, Sequence

from packaging.specifiers import InvalidSpecifier, SpecifierSet

_ABOUT_TORCH = re.compile(r"(^|_)((py)?torch|pt)(_|\d|$)")
_VERSION = re.compile(r"\d+(\.\d+)+")
_VERSION_IN_A_NAME = re.compile(r"(?<!\d)([12])_(\d+)(?:_(\d+))?$")
# Longer phrases come before the shorter ones that they hold.
_OPERATORS = {
    r"(greater|newer|higher)(_than)?(_or)?_equal|(^|_)(ge|gte|geq|min|at_?least|after)(_|$)": ">=",
    r"(less|older|lower)(_than)?(_or)?_equal|(^|_)(le|lte|leq|max|at_?most)(_|$)": "<=",
    r"greater|newer|higher|(^|_)gt(_|$)": ">",
    r"less|older|lower|before|(^|_)lt(_|$)": "<",
    r"equal|(^|_)eq(_|$)": "==",
}


@functools.lru_cache(maxsize=65536)
def is_about_torchs_version(name: str, arguments: tuple[str, ...] = ()) -> bool:
    """Tell whether a flag or a helper, with these arguments, seems to check torch's version."""
    name = name.lower()
    if any(re.match(r"torch *([<>=!~]|$)", each) for each in arguments[:1]):
        return len(arguments) > 1 or arguments[0] != "torch"
    has_version = "version" in name or _VERSION_IN_A_NAME.search(name)
    return bool(_ABOUT_TORCH.search(name) and (has_version or any(map(_VERSION.match, arguments))))


def bound_of(
    name: str, arguments: Sequence[str] = (), keywords: Mapping[str, str] | None = None
) -> SpecifierSet | None:
    """Return the releases for which a flag or a helper is true, if its words say so.

    For example `TORCH_GREATER_EQUAL_2_1`, `is_torch_version(">=", "2.1")`,
    `required_torch_version(min_version=2.1)` and `RequirementCache("torch>=2.1")`.
    """
    name = name.lower()
    by_keyword = [
        f"{operator}{version[0]}"
        for keyword, text in (keywords or {}).items()
        if (operator := _operator_in(keyword)) and (version := _VERSION.match(text))
    ]
    if by_keyword:
        return SpecifierSet(",".join(by_keyword))
    for text in arguments:
        if whole := re.fullmatch(r"(?:torch)? *([<>=!~]=? *\d.*)", text):
            try:
                return SpecifierSet(whole[1])
            except InvalidSpecifier:
                return None
    versions = [found[0] for text in arguments if (found := _VERSION.match(text))]
    if in_name := _VERSION_IN_A_NAME.search(name):
        versions.append(".".join(filter(None, in_name.groups())))
    given = [text for text in arguments if re.fullmatch(r"[<>]=?|[=!]=", text)]
    operators = list(filter(None, [*given, *map(_operator_in, [*arguments, name])]))
    if len(versions) != 1 or not operators:
        return None
    is_series = operators[0] in ("==", "!=") and versions[0].count(".") == 1
    return SpecifierSet(operators[0] + (f"{versions[0]}.*" if is_series else versions[0]))


def _operator_in(words: str) -> str | None:
    return next((sign for regex, sign in _OPERATORS.items() if re.search(regex, words)), None)
