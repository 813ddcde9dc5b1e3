"""The calls of a job and of tests in the answer, and their drafts."""

import pytest

from tests.calls.support import planted
from tests.cli.support import ONE, upgrade, with_pytest
from tests.code.support import write
from tests.support import venv_beside

TRAIN = """\
import torch
import torch.nn.functional as F
weight = torch.nn.Parameter(torch.ones(3))
optimizer = torch.optim.SGD([weight], 0.1)
logged = F.softsign(weight)
F.softsign(weight)  # repro: accept[torch.nn.functional.softsign] only for a plot
F.hardtanh(weight * 0)
if torch.__version__ < "2.0":
    torch.flip(weight, [0])
weight.sqrt().sum().backward()
torch.cumprod(weight, 0)
if not weight.numel():
    torch.cummax(weight, 0)
optimizer.step()
"""


@pytest.fixture
def sides(project, torch_python):
    with_pytest(venv_beside(torch_python, project.folder / "old"))
    with_pytest(planted(torch_python, project.folder / "new"))
    (project.folder / "matrix.yaml").write_text(
        "environments:\n- {name: old, interpreter: old/bin/python}\n"
        "- {name: new, interpreter: new/bin/python}\n"
    )
    return project


def add_break(project, name, title, call):
    trigger = f'trigger = {{uses = "{call}()", when = "it ties"}}'
    symptom = f'symptom = {{raises = "AssertionError", match = "{name}"}}'
    code = f"import sys\nassert 'plants' not in sys.modules, '{name}'"
    path = project.add(name, f"{ONE}{symptom}\n{trigger}", code)
    path.write_text(path.read_text().replace("a test", title))


def test_a_job_that_agrees_has_its_calls_named_its_doubts_settled_and_a_draft(sides):
    write(sides.folder, {"src/train.py": TRAIN})
    add_break(sides, "ties", "No gradient at a tie", "torch.nn.functional.hardtanh")
    add_break(sides, "product", "Another product", "torch.cumprod")
    add_break(sides, "maximum", "Another maximum", "torch.cummax")
    ran, answer = upgrade(sides, "old", "new", "--for=src", "--job=python src/train.py")

    assert (ran.status, answer["jobs"][0]["outcome"]) == (1, "agrees"), ran.output
    draft = "drafts/softsign_result.py"
    assert sorted(
        (c["site"]["line"], c["what"], c["repro"], c["draft"]) for c in answer["calls"]
    ) == [
        (5, "result", None, draft),
        (6, "result", None, draft),
        (7, "gradient", "ties", None),
    ]
    text = ran.output.partition("Worse: ")[2]
    assert "train.py trains alike to its end" in text.partition("\n")[0]
    assert "src/train.py:5 softsign gives another result: 0.505 on new, 0.5 on old\n" in text
    assert "accepted: only for a plot" in text
    assert "product" in text.partition("Checked on this run's inputs (1)")[2]
    assert "maximum" in text.partition("May break your code (1)")[2]
    assert not list(sides.folder.rglob("*.calls"))

    assert sides.call("new", "calls/softsign", "--from", draft).status == 0
    checked = sides.call("check", "repros/calls/softsign.py", "--env=new")
    assert checked.status == 0, checked.output


def test_a_failing_test_gets_its_call_and_a_call_that_is_guarded_is_no_finding(sides):
    tests = """
        import sys, pytest, torch
        import torch.nn.functional as F

        def squash(x):
            return F.hardtanh(x)

        @pytest.mark.parametrize("value", [0.5, 0.25, 0.0])
        def test_gradient(value):
            squash(x := torch.tensor(value, requires_grad=True)).backward()
            assert x.grad == 1

        def test_caught():
            try:
                torch.trace(torch.eye(2))
            except RuntimeError:
                pass

        def test_compiles():
            assert torch.compile(lambda: torch.compiler.is_compiling(), backend="eager")()

        def test_sees_no_mode():
            assert not torch._C._len_torch_function_stack() and "plants" not in sys.modules
    """
    write(sides.folder, {"test_a.py": tests})
    sides.catalogue.rename(sides.folder / "unused")
    ran, answer = upgrade(sides, "old", "new", "--tests=pytest test_a.py")

    (suite,), (call,) = answer["tests"], answer["calls"]
    assert (call["call"], call["site"]["line"]) == ("torch.nn.functional.hardtanh", 6), ran.output
    assert sorted(test for each in suite["broken"] for test in each["tests"]) == [
        "test_a.py::test_gradient[0.0]",
        "test_a.py::test_sees_no_mode",  # It fails while it is recorded too.
    ]
    assert (suite["passed_on_both"], suite["failed_on_both"], suite["flaky"]) == (4, [], [])
    assert "in it, hardtanh gives another gradient at test_a.py:6" in ran.output
