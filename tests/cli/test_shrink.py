"""`repro shrink`, its search and its rules."""

import math
import re
import shutil

import pytest
from hypothesis import given
from hypothesis import strategies as st

from harness._authoring.rules import rule, values_to_run
from harness._authoring.search import Axis, CaseResult, Search, Space
from harness._base.errors import HeaderError
from harness._catalogue.discovery import bundled_catalogue
from harness._catalogue.header import parse_header
from tests.support import PLAIN, WRONG_RESULT, source

OPTIONS = "options = dict(word[2:].split('=') for word in sys.argv[1:])\n"


def surveyed(values, fails):
    seen = {}
    while wanted := values_to_run(values, seen):
        seen.update({value: "reproduces" if fails(value) else "passes" for value in wanted})
    return seen


@pytest.mark.parametrize(
    ("values", "fails", "expected"),
    [
        (range(1, 33), lambda n: n % 8, "multiples of 8 pass, and the rest fail"),
        (range(1, 10**6), lambda n: n % 64, "multiples of 64 pass, and the rest fail"),
        (range(-9, 10), lambda n: n % 3 == 0, "multiples of 3 fail, and the rest pass"),
        (range(10**6), lambda n: n > 777, "values up to 777 pass, and those from 778 fail"),
        (range(1, 9), lambda n: n < 3, "values up to 2 fail, and those from 3 pass"),
        (range(1, 20), lambda n: n % 8, None),  # Only 8 and 16 pass.
        (range(1, 33), lambda n: n % 8 or n == 24, None),
        (range(1, 10**6), lambda n: n < 64 or n & (n - 1), None),  # Powers of two from 64.
        (range(1, 33), lambda n: True, None),
    ],
)
def test_the_rule_of_a_range(values, fails, expected):
    seen = surveyed(values, fails)
    assert rule(seen) == expected
    assert len(seen) < 150


OUTCOMES = st.sampled_from(["reproduces", "passes", "differs"])


@given(
    st.integers(2, 6),
    st.integers(0, 30),
    st.dictionaries(st.integers(0, 30), OUTCOMES, max_size=2),
    st.booleans(),
)
def test_a_rule_is_true_of_every_run(step, bound, exceptions, by_step):
    fails = (lambda n: n % step) if by_step else (lambda n: n > bound)
    seen = {**surveyed(range(31), fails), **exceptions}
    said = rule(seen) or ""
    word = {"reproduces": "fail", "passes": "pass", "differs": "differ"}
    if found := re.fullmatch(r"multiples of (\d+) (\w+), and the rest (\w+)", said):
        assert all(word[o] == found[3 if n % int(found[1]) else 2] for n, o in seen.items())
    elif found := re.fullmatch(r"values up to (\d+) (\w+), and those from \d+ (\w+)", said):
        assert all(word[o] == found[3 if n > int(found[1]) else 2] for n, o in seen.items())
    else:
        assert not said and (exceptions or bound == 30)


def searched(space, fails):
    ran = []

    def run(case):
        ran.append(case)
        values = [axis.values[position] for axis, position in zip(space.axes, case, strict=True)]
        return CaseResult("reproduces" if fails(*values) else "passes", "")

    search = Search(space, run, lambda work, cases: list(map(work, cases)))
    search.shrink(math.inf)
    assert len(ran) == len(set(ran))
    return search, ran


def test_fewer_ranks_are_found_though_they_need_larger_values():
    space = Space(range(1, 9), (Axis("--size", range(1, 1000)),))
    search, ran = searched(space, lambda ranks, size: ranks > 1 and ranks * size > 800)
    assert (space.ranks_of(search.smallest), *space.arguments(search.smallest)) == (2, "--size=401")
    assert searched(space, lambda ranks, size: ranks > 1 and ranks * size > 800)[1] == ran


@pytest.mark.parametrize(
    ("table", "expected"),
    [
        ("{n = {min = 1}}", "parameters.n: needs 'min' and 'max', or else 'choices'"),
        ("{n = {choices = []}}", "parameters.n: needs 'min' and 'max'"),
        ("{n = {min = 1, max = 2, choices = [1]}}", "parameters.n: needs 'min' and 'max'"),
        ("{n = {min = 3, max = 2}}", "parameters.n.max: must be at least min, which is 3"),
        ("{n = {min = 0, max = 9000000000000000000}}", "parameters.n.max: must be less than"),
        ("{n = {min = 0.5, max = 2}}", "parameters.n.min: must be a valid integer"),
        ("{n = {mim = 1, max = 2}}", "parameters.n.mim: unknown key; did you mean 'min'?"),
        ("{n = {choices = [1, '1']}}", "parameters.n.choices: holds '1' twice"),
        ("{n = {choices = [true]}}", "parameters.n.choices[0]: must be a whole number or text"),
        (f"{{n = {{choices = {list(range(65))}}}}}", "may hold at most 64 values"),
        ("{--n = {choices = [1]}}", "parameters.--n: must be an option's name without its dashes"),
        ("{n = [1, 2]}", "parameters.n: must be a table"),
    ],
)
def test_a_mistake_in_parameters_is_named(table, expected):
    with pytest.raises(HeaderError, match=re.escape(expected)):
        parse_header(source(f"parameters = {table}"))


@pytest.mark.parametrize(
    ("keys", "expected"),
    [("ranks = 2", "declares no symptom"), (f"ranks = 1\n{WRONG_RESULT}", "nothing to shrink")],
)
def test_what_cannot_be_shrunk_is_refused(project, keys, expected):
    project.add("area/one", keys)
    ran = project.call("shrink", "one")
    assert (ran.status, expected in ran.output) == (2, True)


@pytest.mark.skipif(not shutil.which("gcc"), reason="the repro needs gcc")
def test_the_misaligned_weight_passes_at_multiples_of_8(project, torch_python):
    before = set(project.folder.rglob("*"))
    repro = bundled_catalogue() / "memory/flat_buffer_misaligned.py"
    ran = project.call("shrink", repro, f"--python={torch_python}", "--budget=280")
    assert ran.status == 0, ran.output
    assert "--outputs=1 on 1 rank, confirmed on fresh ranks" in ran.output
    assert "fails   1..7, 9..15, 17..23, 25..31\n    passes  8, 16, 24, 32\n" in ran.output
    assert "Multiples of 8 pass, and the rest fail." in ran.output
    assert set(project.folder.rglob("*")) == before


def test_another_failure_is_not_taken_for_the_symptom(project, torch_python):
    keys = "ranks = 3\nparameters = {size = {min = 0, max = 4}, mode = {choices = ['a', 'b']}}"
    code = """
        size = int(options["size"])
        1 / size
        assert size < 3 or options["mode"] == "a" or rank == 0, "wrong result"
    """
    project.add("area/one", f"{keys}\n{WRONG_RESULT}", PLAIN, OPTIONS, code)
    ran = project.call("shrink", "one", f"--python={torch_python}", "--budget=280")
    assert ran.status == 0, ran.output
    assert "--size=3 --mode=b on 2 ranks, confirmed" in ran.output
    assert re.search(r"fails in another way  0\n +at 0: rank \d raised ZeroDivision", ran.output)
    assert "Values up to 2" not in ran.output
    assert "torchrun --nproc-per-node 2 repros/area/one.py --size=3 --mode=b" in ran.output


def test_the_budget_ends_a_run_that_would_not_end(project, torch_python):
    project.add("area/one", f"timeout = 3600\n{WRONG_RESULT}", PLAIN, "time.sleep(3600)")
    ran = project.call("shrink", "one", f"--python={torch_python}", "--budget=1")
    assert ran.status == 3
    assert "0 cases ran" in ran.output and "raise --budget" in ran.output
