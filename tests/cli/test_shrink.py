"""`repro shrink`, with real runs."""

import re
import shutil

import pytest

from harness._catalogue.discovery import bundled_catalogue
from tests.support import PLAIN, WRONG_RESULT

OPTIONS = "options = dict(word[2:].split('=') for word in sys.argv[1:])\n"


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


def test_the_budget_stops_a_case_that_hangs(project, torch_python):
    project.add("area/one", f"timeout = 3600\n{WRONG_RESULT}", PLAIN, "time.sleep(3600)")
    ran = project.call("shrink", "one", f"--python={torch_python}", "--budget=1")
    assert ran.status == 3
    assert "0 cases ran" in ran.output and "raise --budget" in ran.output
