"""Real runs of jobs, judged against each other."""

import subprocess
import sys

import pytest
from uv import find_uv_bin

from harness._jobs.rules.failures import new_side_error
from harness._jobs.rules.judge import judge_job
from harness._jobs.rules.noise import NO_NUDGE, nudges
from harness._jobs.rules.trust import Installation
from harness._jobs.runner import JobRunner
from harness._jobs.settings import TrainingJob
from harness._report.progress import Progress
from tests.jobs.support import TRAIN

SMALL = nudges(is_16_bit=False)[0]


@pytest.fixture(scope="module")
def run(torch_python, tmp_path_factory):
    def run(code, command="python train.py", nudge=NO_NUDGE):
        folder = tmp_path_factory.mktemp("job")
        (folder / "train.py").write_text(code)
        job = TrainingJob(name="job", run=command, steps=6, directory=folder)
        sides = Installation("old", torch_python, ""), Installation("new", sys.executable, "")
        runner = JobRunner(job, sides, folder / "logs", Progress())
        ran = runner.train(sides[0], "", nudge=nudge).run
        assert not ran.has_failed, ran.output
        assert not any(each.fault for each in ran.processes), ran.processes[0].fault
        return ran

    return run


@pytest.fixture(scope="module")
def compared(run):
    reference, nudged = run(TRAIN), [(SMALL, run(TRAIN, nudge=SMALL))]
    return lambda plant: judge_job(
        reference, nudged, run(TRAIN, f"PLANT={plant} python train.py"), ("old", "new")
    )


def test_a_job_with_no_seed_and_no_end_agrees_with_itself(compared):
    found = compared("nothing")
    assert (found.outcome, len(found.losses)) == ("agrees", 6)
    assert all(point.difference == 0 < point.limit < 1e-3 for point in found.losses)


@pytest.mark.parametrize(
    ("plant", "step", "what", "where"),
    [
        ("data", 3, "data", "input[0]"),
        ("rate", 4, "learning rate", "group 0: 0.01 on old, 0.0101 on new"),
        ("loss", 2, "loss", ""),
        ("gradient", 5, "gradients", "4.bias"),
        ("clipped", 1, "gradients", "before clipping"),
        ("decay", 1, "update", ""),
        ("buffer", 1, "weights", "the buffer 1.running_"),
    ],
)
def test_a_planted_change_is_found_where_it_starts(compared, plant, step, what, where):
    found = compared(plant)
    assert (found.outcome, found.step, found.what) == ("diverges", step, what)
    assert where in found.reason


SHARDED = """\
import torch, torch.distributed as dist
from torch.distributed.checkpoint.state_dict import get_state_dict
from torch.distributed.device_mesh import init_device_mesh
from torch.distributed.fsdp import fully_shard

dist.init_process_group("gloo")
torch.manual_seed(0)
model = torch.nn.Sequential(torch.nn.Linear(4, 5), torch.nn.Linear(5, 1))
fully_shard(model, mesh=init_device_mesh("cpu", (2,)))
optimizers = [torch.optim.Adam(layer.parameters()) for layer in model]
get_state_dict(model, optimizers)
for step in range(1, 100):
    for _ in range(3):
        model(torch.randn(2, 4)).sum().backward()
    for optimizer in optimizers:
        optimizer.step()
        optimizer.zero_grad()
    print(f"after step {step}")  # One write, since the ranks share the output.
"""


def test_steps_are_counted_across_nodes_optimizers_and_accumulation(run, unused_port):
    node = f"torchrun --nnodes 2 --master-addr 127.0.0.1 --master-port {unused_port} --node-rank"
    ran = run(SHARDED, f"export PYTHONPATH=.; {node} 1 train.py & {node} 0 train.py; wait")
    assert sorted((each.rank, each.steps) for each in ran.processes) == [(0, 6), (1, 6)]
    assert ran.output.count("after step 6") == 2
    assert "after step 7" not in ran.output
    for process in ran.processes:
        assert process.names == {0: ["0.weight", "0.bias"], 1: ["1.weight", "1.bias"]}
        assert {len(each) - 1 for each in process.sketches[0, "losses", ""].values()} == {3}
        assert list(process.sketches[1, "rates", "0"][1]) == [0.001, 0.001]


SPAWNED = """\
import torch, torch.multiprocessing as mp

def train(rank, results):
    weight = torch.nn.Parameter(torch.randn(3))
    optimizer = torch.optim.SGD([weight], lr=0.1)

    def closure():
        optimizer.zero_grad()
        (2 * weight[0]).backward()

    for _ in range(100):
        optimizer.step(closure)
    results.put("done")

if __name__ == "__main__":
    results = mp.get_context("spawn").SimpleQueue()
    mp.spawn(train, (results,))
    results.get()
"""


def test_a_closure_is_followed_and_a_parent_that_waits_for_results_is_ended(run):
    ran = run(SPAWNED)
    assert (ran.end, ran.steps) == ("stopped", 6)
    assert {each[0] for each in ran.trainers[0].sketches[0, "gradients", "0"].values()} == {2}


DRAWS = """\
import sys, torch
n = 200_000
kept = torch.nn.functional.dropout(torch.ones(n), 0.25)
assert abs((kept == 0).float().mean() - 0.25) < 0.01 and abs(kept.mean() - 1) < 0.01
assert abs(torch.empty(n).exponential_(2).mean() - 0.5) < 0.01
assert abs(torch.randn(n, dtype=torch.bfloat16).float().std() - 1) < 0.01
wide = torch.randint(-5, 2**62, (n,))
assert abs(wide.double().mean() / 2**62 - 0.5) < 0.01 and wide.min() >= -5
cut = torch.nn.init.trunc_normal_(torch.empty(n), 1, 2, 0, 2)
assert 0 <= cut.min() < 0.01 and 1.99 < cut.max() <= 2 and abs(cut.mean() - 1) < 0.01
image = torch.ones(2, 3, 4, 5).to(memory_format=torch.channels_last)
assert [each.stride() for each in torch.native_dropout(image, 0.1, True)] == [image.stride()] * 2
assert sorted(torch.randperm(3).tolist()) == [0, 1, 2]

def between_graphs():
    for _ in range(2):
        torch._dynamo.graph_break()
        torch.nn.functional.dropout(image)

graphs = []
torch.compile(between_graphs, backend=lambda graph, inputs: graphs.append(graph) or graph)()
assert not graphs, "our kernels were compiled"

# On a GPU this is done for every job.
agent = next(name for name in sys.modules if name.endswith(".job.attention"))
kernels, notes = sys.modules[agent].Kernels(), []
attend = lambda p: torch.nn.functional.scaled_dot_product_attention(image, image, image, None, p)
assert not attend(0.5).equal(attend(0))
sys.modules[agent].turn_off_dropout(kernels, "AutogradCPU", lambda: notes.append(1))
assert attend(0.5).equal(attend(0)) and notes == [1]
assert torch.compile(attend, backend="aot_eager")(0.5).equal(attend(0))
assert not getattr(torch._functorch.config, "enable_autograd_cache", False)
assert torch.empty(3, device="meta").uniform_().is_meta
with torch._subclasses.FakeTensorMode():  # As when a DTensor is given its first weights.
    assert torch.empty(3).uniform_().normal_().shape == (3,)
try:
    torch.empty(3).bernoulli_(2)
except RuntimeError as error:
    print(error)
"""


def test_aligned_random_numbers_keep_their_distributions_and_errors(run):
    ran = run(DRAWS)
    assert "expects p to be in [0, 1]" in ran.output
    drew = {"dropout", "multinomial", "16-bit rand", "randint", "trunc_normal_"}
    assert ran.processes[0].drew == drew


FINE_TUNING = """\
import json, os, threading, torch
from torch import nn
plant = os.environ.get("PLANT")
model = nn.Sequential(nn.Linear(16, 32, bias=False), nn.GELU(), nn.Linear(32, 4, bias=False))
optimizer = torch.optim.AdamW(set(model.parameters()), lr=1e-6, maximize=plant == "uphill")
for _ in range(4):
    inputs = torch.randn(32, 16)
    with torch.autocast("cpu", torch.bfloat16):
        loss = nn.functional.cross_entropy(model(inputs), inputs[:, :4].argmax(1))
    optimizer.zero_grad()
    loss.backward()
    optimizer.step()
with torch.no_grad():
    model.eval()(inputs * (2 if plant == "evaluation" else 1))
json.dump({"accuracy": 0.5}, open("metrics.json", "w"))
if plant == "evaluation":
    threading.Thread(target={}.popitem).start()
"""


def test_an_update_in_16_bits_an_evaluation_and_a_thread_are_followed(run):
    small = nudges(is_16_bit=True)[0]
    reference, nudged = run(FINE_TUNING), [(small, run(FINE_TUNING, nudge=small))]
    uphill, evaluation = (
        run(FINE_TUNING, f"PLANT={plant} python train.py") for plant in ("uphill", "evaluation")
    )
    found = [
        judge_job(reference, nudged, new, ("a", "b")) for new in (uphill, evaluation, reference)
    ]
    assert [(each.step, each.what) for each in found[:2]] == [(1, "update"), (None, "outputs")]
    assert found[2].extent == "trains alike to its end"
    assert found[2].details[1:] == ["outputs compared: Sequential", "files compared: metrics.json"]
    assert new_side_error([reference], evaluation).raised.types[0] == "KeyError"


DEEPSPEED = """\
import os, torch
from torch import nn
os.environ.update(RANK="0", LOCAL_RANK="0", WORLD_SIZE="1", DS_ACCELERATOR="cpu")
store = torch.distributed.HashStore()
torch.distributed.init_process_group("gloo", store=store, rank=0, world_size=1)
import deepspeed
deepspeed.ops.__compatible_ops__["deepspeed_shm_comm"] = False  # It would be compiled.
for stage in (2, 3, 0):
    model = nn.Sequential(nn.Linear(4, 8), nn.Linear(8, 2))
    config = {"train_batch_size": 2, "bf16": {"enabled": True}}
    config["zero_optimization"] = {"stage": stage, "reduce_bucket_size": 1000}
    optimizer = torch.optim.AdamW(model.parameters())
    engine, *_ = deepspeed.initialize(model=model, optimizer=optimizer, config=config)
    engine.backward(engine(torch.randn(2, 4).bfloat16()).float().square().sum())
    engine.step()
"""


def test_deepspeeds_flat_buffers_are_cut_and_its_dummy_step_is_none(run, tmp_path):
    install = [find_uv_bin(), "pip", "install", "-q", f"--target={tmp_path}", "--compile-bytecode"]
    needs = [
        "einops",
        "hjson",
        "msgpack",
        "ninja",
        "packaging",
        "psutil",
        "py-cpuinfo",
        "pydantic",
        "tqdm",
    ]
    subprocess.run([*install, f"--python={sys.executable}", "--no-deps", "deepspeed"], check=True)
    subprocess.run([*install, f"--python={sys.executable}", *needs], check=True)
    (process,) = run(DEEPSPEED, f"PYTHONPATH={tmp_path} python train.py").trainers
    assert list(process.names.values()) == [["0.weight", "0.bias", "1.weight", "1.bias"]] * 3
    updates = [steps for (_, kind, _), steps in process.sketches.items() if kind == "updates"]
    assert [len(steps) for steps in updates] == [1] * 12 and process.is_16_bit
