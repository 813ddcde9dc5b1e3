"""Reading families, and drawing and shrinking their cases."""

import ast
import itertools
import re

import pytest

from devtools.environments import PROJECT
from harness._base.errors import UsageError
from harness._explore.families import dtensor
from harness._explore.family import BUNDLED, Family, load_families
from harness._explore.script import script_of

FAMILY = """\
from hypothesis import strategies as st
CALLS = ["torch.one"]
def cases(call):
    return st.integers(0, 50).map(lambda n: {"code": f"n = {n}", "traits": ["odd"] * (n % 2)})
"""


def family_of(folder, text, encoding="utf-8"):
    (folder / "ours.py").write_bytes(text.encode(encoding))
    return Family(folder / "ours.py")


def first(family, count, seed=0):
    return list(itertools.islice(family.draw(seed), count))


@pytest.mark.parametrize("name", BUNDLED)
def test_a_seed_draws_the_same_cases_and_each_is_a_script(name):
    (family,) = load_families([name])
    drawn = first(family, 60)
    assert drawn == first(family, 60) != first(family, 60, seed=1)
    for each in drawn:
        tree = ast.parse(script_of(each.call, each.case), feature_version=(3, 8))
        assert {"got", "expected"} <= {n.id for n in ast.walk(tree) if isinstance(n, ast.Name)}


def test_one_round_reaches_every_dtensor_operator():
    (family,) = load_families(["DTensor"])
    calls = {each.call for each in first(family, 5 * len(dtensor.CALLS))}
    assert len(calls) == len(family.calls) >= 200
    assert f"{len(calls)} operators" in (PROJECT / "docs/upgrade.md").read_text()


def test_a_small_family_ends_and_repeats_no_case(tmp_path):
    windows = family_of(tmp_path, FAMILY.replace("\n", "\r\n"), "utf-8-sig")
    codes = [each.case.code for each in windows.draw(0)]
    assert 30 <= len(codes) == len(set(codes))


def test_shrinking_adds_no_trait(tmp_path):
    family = family_of(tmp_path, FAMILY)
    number = lambda case: int(case.code[4:])  # noqa: E731
    drawn = next(d for d in family.draw(0) if number(d.case) > 20 and not d.case.traits)
    smallest = family.shrink(drawn, lambda case: number(case) >= 7)
    assert 7 < number(smallest) < number(drawn.case) and not smallest.traits


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("CALLS", "NAMES", "ours.py: CALLS: is required"),
        ("torch.one", "torch one", "ours.py: CALLS[0]: "),
        ("from hypothesis", "from nowhere", "ours.py:1: ModuleNotFoundError"),
        ("def cases(call):", "def cases(call)", "ours.py: SyntaxError"),
        ("return st", "st", "must return a strategy"),
        ("(n % 2)", "(1 // 0)", "ours.py:4: ZeroDivisionError"),
        ('"traits"', '"trait"', "trait: unknown key; did you mean 'traits'?"),
        ("n = {n}", "n = = {n}", "code: is not Python"),
        ('"code"', '"ranks": 9, "code"', "ranks: must be less than or equal to 8"),
    ],
)
def test_a_mistake_in_a_family_is_named(tmp_path, old, new, message):
    with pytest.raises(UsageError, match=re.escape(message)):
        first(family_of(tmp_path, FAMILY.replace(old, new)), 5)


def test_an_unknown_family_gets_a_suggestion():
    with pytest.raises(UsageError, match="did you mean 'collectives'"):
        load_families(["collective"])


def test_the_manuals_family_draws_cases(tmp_path):
    code = (PROJECT / "docs/reference.md").read_text().split("```python\n")[1].split("```")[0]
    assert len(first(family_of(tmp_path, code), 10)) == 10
