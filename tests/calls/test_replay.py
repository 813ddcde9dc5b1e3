"""One recorded job, whose calls are then made on a torch with planted changes."""

import contextlib
import subprocess
from types import SimpleNamespace

import pytest

from devtools.environments import PROJECT
from harness._agent.calls.exchange import LIMIT_MIB, SPENT
from harness._calls.drafts import write_draft
from harness._calls.recording import Recording
from harness._calls.replay import replay
from harness._catalogue.repro import ReproFile
from harness._code.review import fires_on_its_own_script
from harness._jobs.rules.trust import Installation
from harness._jobs.runner import JobRunner
from harness._jobs.settings import TrainingJob
from harness._report.progress import Progress
from harness._rules.finding import Side
from tests.calls.support import planted
from tests.code.support import write
from tests.support import site_packages, venv_beside

JOB = """\
import torch, library
import torch.nn.functional as F
from torch import nn

secret = torch.full((3, 40), 0.123456).requires_grad_()
F.softsign(secret)  # result
wide = torch.randn(300, 700)
wide[0, 5] = 0
F.hardtanh(wide.requires_grad_())  # gradient
F.hardtanh(torch.randn(9).requires_grad_())  # no tie
for time in range(20):
    F.hardtanh(torch.tensor([float(time != 15) / 2], requires_grad=True))  # later
F.tanhshrink(torch.randn(8) * 3)  # float32
F.tanhshrink((torch.randn(8) * 3).bfloat16())  # bfloat16
torch.cumsum(torch.randn(4, 5), 0)  # contiguous
torch.cumsum(torch.randn(4, 5).T, 0)  # strided
torch.logsumexp(torch.randn(6, 500, requires_grad=True), 1)  # rounding
torch.logsumexp(torch.randn(6, 500).bfloat16().requires_grad_(), 1)  # coarse rounding
torch.rand(5)  # random
torch.linalg.cond(torch.arange(1.0, 10).view(3, 3).requires_grad_())  # singular
torch.trace(torch.eye(2))  # raises
torch.tril(torch.eye(2))  # crashes
library.squash(torch.randn(2))  # library
nn.Softsign()(torch.randn(2))  # module
torch.compile(lambda x: F.softsign(x), fullgraph=True)(torch.randn(2))  # compiled
torch.randn(2).requires_grad_().clone().relu_() ** 2  # in place
torch.eye(2).to_sparse().t()  # sparse
with torch.autocast("cpu"):
    F.linear(torch.randn(2, 2).bfloat16(), torch.randn(2, 2))  # autocast
weight = nn.Parameter(torch.randn(3))
optimizer = torch.optim.Adagrad([weight])
schedule = torch.optim.lr_scheduler.StepLR(optimizer, 2)  # scheduler
for _ in range(4):
    optimizer.step(lambda: weight.square().sum().backward())  # optimizer
    schedule.step()
if not weight.numel():
    F.softsign(weight)  # never
layer = nn.TransformerEncoderLayer(4, 2, 8, batch_first=True).eval()
with torch.no_grad():
    layer(torch.randn(1, 3, 4))  # fast path
"""


def line_of(comment):
    return next(n for n, line in enumerate(JOB.split("\n"), 1) if line.endswith(f"# {comment}"))


@pytest.fixture(scope="module")
def replayed(tmp_path_factory, torch_python):
    folder = tmp_path_factory.mktemp("calls")
    pythons = venv_beside(torch_python, folder / "old"), planted(torch_python, folder / "new")
    library = "import torch\ndef squash(x):\n    return torch.nn.functional.softsign(x)"
    write(site_packages(pythons[0]), {"library.py": library})
    job = TrainingJob(name="j", run="python train.py", directory=write(folder / "team", JOB))
    old, new = (Installation(path.parts[-3], str(path), "") for path in pythons)
    with contextlib.closing(Recording(folder / "calls", None)) as recording:
        ran = JobRunner(job, (old, new), folder / "logs", Progress()).record(old, recording)
        assert ran.run.status == 0, ran.run.output
        facts = {
            "kib": (recording.folder / SPENT).stat().st_size,
            "lines": {site.line for site in recording.lines_run()},
            "compiled": recording.compiled_in(),
        }
        calls = replay(recording, old.python, new.python)

    def at(comment):
        return [each for each in calls if each.site.line == line_of(comment)]

    return SimpleNamespace(at=at, calls=calls, pythons=pythons, folder=folder, **facts)


DIFFERING = {
    **dict.fromkeys(("result", "bfloat16", "strided", "library", "module", "compiled"), "result"),
    **dict.fromkeys(("scheduler", "optimizer"), "result"),
    **dict.fromkeys(("gradient", "later"), "gradient"),
    **dict.fromkeys(("raises", "crashes"), "raises"),
}


def test_each_planted_change_is_named_at_its_line_and_nothing_else_is(replayed):
    differing = {
        (c.site.line, c.kind) for c in replayed.calls if c.kind not in ("alike", "left out")
    }
    assert differing == {(line_of(comment), kind) for comment, kind in DIFFERING.items()}


@pytest.mark.parametrize(
    "comment",
    ["no tie", "float32", "contiguous", "rounding", "coarse rounding", "in place", "autocast"],
)
def test_a_call_that_only_rounds_otherwise_is_compared_and_alike(replayed, comment):
    assert {each.kind for each in replayed.at(comment)} == {"alike"}


def test_what_cannot_be_compared_is_counted_with_its_reason(replayed):
    reasons = {each.site.line: each.why for each in replayed.calls if each.kind == "left out"}
    assert reasons == {
        line_of("random"): "that draw other random numbers",
        line_of("sparse"): "on a sparse, nested or quantized tensor",
    }


def test_a_librarys_call_has_the_teams_line_and_its_own(replayed):
    (call,) = (each for each in replayed.at("library") if each.kind == "result")
    assert (call.site.file[-9:], str(call.caller)[-12:]) == ("/train.py", "library.py:3")


def test_recording_keeps_the_fast_path_and_tells_what_ran_and_what_compiled(replayed):
    assert "torch._transformer_encoder_layer_fwd" in {
        each.call for each in replayed.at("fast path")
    }
    assert line_of("result") in replayed.lines
    assert line_of("never") not in replayed.lines
    assert replayed.compiled == {""}


def test_a_large_tensor_is_kept_in_part_and_the_recording_goes(replayed):
    assert replayed.kib < min(300 * 700 * 4 // 1024 * 2, LIMIT_MIB << 10)
    assert not (replayed.folder / "calls").exists()


def test_each_draft_is_short_made_up_and_fails_only_on_the_new_side(replayed, tmp_path):
    drafted = [each for each in replayed.calls if each.draft]
    assert len(drafted) == 8
    sides = Side(name="old", torch="1"), Side(name="new", torch="2")
    paths = [write_draft(each, each.draft, *sides, tmp_path) for each in drafted]
    for call, path in zip(drafted, paths, strict=True):
        assert not call.draft.holds_data
        assert "12345" not in path.read_text()
        assert len(call.draft.script) < 1000
        repro = ReproFile(path, tmp_path).read()
        assert repro.header.symptom
        assert fires_on_its_own_script(repro)
    # Forks of one interpreter, since each import of torch takes seconds.
    each_in_a_fork = (
        "import os, runpy, sys, torch, torch._dynamo\n"
        "for path in sys.argv[1:]:\n"
        "    if not os.fork():\n        runpy.run_path(path)\n        os._exit(0)\n"
        "    print(os.wait()[1] == 0, flush=True)"
    )
    commands = ([python, "-c", each_in_a_fork, *paths] for python in replayed.pythons)
    passes = [subprocess.run(each, capture_output=True, text=True).stdout for each in commands]
    assert [each.split() for each in passes] == [["True"] * 8, ["False"] * 8]


NEVER_SET = """\
from harness._agent.calls.judging import judge
from harness._agent.calls.running import run
unset, seven = ({"call": "f", "code": f"result = torch.{call}", "tensors": {}} for call in
                ("empty(900)", "full([900], 7.0)"))
print(judge(unset, lambda case, **options: (run(case), run(seven))).why)
"""


def test_a_result_that_was_never_set_is_no_difference(torch_python):
    ran = subprocess.run([torch_python, "-c", NEVER_SET], cwd=PROJECT, capture_output=True)
    assert ran.stdout == b"that give other results each time\n", ran.stderr
