"""Confidence must be earned: a message with many causes needs the repro's context."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from harness._catalogue.discovery import bundled_catalogue, find_repros
from harness._catalogue.triggers import Trigger
from harness._logs.report import Report
from harness._logs.stops import KILLED_FOR_MEMORY
from harness._match.context import Context
from harness._match.search import search
from tests.logs.support import traceback
from tests.match.support import matches

ILLEGAL = traceback("RuntimeError: CUDA error: an illegal memory access was encountered")
VAGUE = 'symptom = {raises = "RuntimeError", match = "an illegal memory access"}\n'
FSDP = "torch.distributed.fsdp.FullyShardedDataParallel"
BOTH = f'trigger = {{uses = ["{FSDP}", "torch.autocast"], when = "it is Monday"}}'
KEYWORD = """symptom = {raises = "TypeError", match = "unexpected keyword argument 'loud'"}
trigger = {uses = "torch.optim.lr_scheduler.*LR(loud=...)"}"""
UNUSED = traceback(
    "RuntimeError: Expected to have finished reduction in the prior iteration\n"
    "Parameter indices which did not receive grad for rank 0: 4"
)
INPLACE = "RuntimeError: a variable was modified by an inplace operation: [{}] is at version 3"
COUNTS = (
    "RuntimeError: DDP expects same model across all ranks, but Rank 1 has 10 params, "
    "while rank 0 has inconsistent {} params."
)
REFUSED = "_pickle.UnpicklingError: Weights only load failed.\nWeightsUnpickler error: {}"


@pytest.mark.parametrize(
    ("keys", "text", "confidence"),
    [
        (VAGUE, ILLEGAL, "low"),
        (VAGUE + 'tags = ["common"]', ILLEGAL, "medium"),
        (VAGUE + "in_reports = {needs = ['our_kernel', 'b']}", f"Our_Kernel\n{ILLEGAL}", "medium"),
        (VAGUE + "in_reports = {needs = 'our_kernel'}", ILLEGAL, "low"),
        (VAGUE + BOTH, f"FSDP with autocast\n{ILLEGAL}", "medium"),
        (VAGUE + BOTH, f"FSDP\n{ILLEGAL}", "low"),
        (VAGUE + f'trigger = {{uses = "{FSDP}"}}', f"FSDP\n{ILLEGAL}", "medium"),
        (VAGUE + f'trigger = {{uses = "{FSDP}", when = "x"}}', f"FSDP\n{ILLEGAL}", "low"),
        (VAGUE.replace("}", ', at = "step"}') + BOTH, ILLEGAL, "medium"),
        (VAGUE.replace("}", ', at = "step"}') + BOTH, f"FSDP, autocast\n{ILLEGAL}", "high"),
        (
            KEYWORD,
            traceback("TypeError: StepLR() got an unexpected keyword argument 'loud'"),
            "high",
        ),
        (KEYWORD, traceback("TypeError: fit() got an unexpected keyword argument 'loud'"), "low"),
    ],
)
def test_a_message_with_many_causes(project, keys, text, confidence):
    project.add("known", keys)
    assert matches(project.folder, text, project.catalogue) == [("known", confidence)]


def test_it_counts_for_little_on_a_release_that_passes(project):
    project.add("known", VAGUE + BOTH)
    project.seen("known", "2.6.0", "passes", attempts=5)
    text = f"torch==2.6.0\nFSDP with autocast\n{ILLEGAL}"
    assert matches(project.folder, text, project.catalogue) == [("known", "low")]


@pytest.mark.parametrize(
    ("trigger", "shown", "not_shown"),
    [
        ({"uses": "torch.load()"}, "torch.load(path)", "the load is high"),
        ({"uses": "torch.compile(fullgraph=True)"}, "_dynamo, fullgraph=True", "_dynamo"),
        ({"uses": "torch.distributed.checkpoint.load"}, "dcp.load(a)", "torch.load(a)"),
        ({"uses": "deepspeed"}, "deepspeed train.py", "deepspeed==0.16.1"),
        ({"uses": "torch.cat()", "backend": "gloo"}, "torch.cat(a)", "torch.cat(a) on NCCL"),
        ({"uses": "torch.cat", "catches": "OSError"}, "torch.cat\nexcept OSError:", "torch.cat"),
        ({"subclasses": "a.Subset", "overrides": "take"}, "Subset.take", "Subset"),
        ({"variable": "NCCL_ALGO=Ring"}, "NCCL_ALGO set to Ring", "NCCL_DEBUG"),
        ({"variable": "A_DEBUG=DETAIL"}, "I set A_DEBUG=detail.", "A_DEBUG=INFO; try A_DEBUG"),
        ({"variable": "A_DEBUG=1"}, 'environ["A_DEBUG"] = "1"', "MY_A_DEBUG=1 A_DEBUG: 0"),
        ({"text": "^nohup"}, "a\nnohup b", "a nohup"),
    ],
)
def test_what_shows_a_trigger(trigger, shown, not_shown):
    assert Context(Report(text=shown)).shows(Trigger(**trigger))
    assert not Context(Report(text=not_shown)).shows(Trigger(**trigger))


DENIALS = [
    *("no {}", "without {}", "I am not using {}", "we don't use {}", "neither amp nor {}"),
    *("{} is disabled", "{}=False", "'{}': None", "{}: []"),
]


@settings(max_examples=40)
@given(st.sampled_from(DENIALS), st.sampled_from(["FSDP", "fsdp"]), st.text("ab ,.\n", max_size=9))
def test_a_denial_is_no_sign(denial, name, other):
    text = f"{other}; {denial.format(name)}; {other}"
    assert not Context(Report(text=text)).shows(Trigger(uses=FSDP))
    assert Context(Report(text=f"{text}; it fails in {name}")).shows(Trigger(uses=FSDP))


@pytest.mark.parametrize(
    ("pattern", "line"),
    [
        (r"\[torch\.\w*Tensor \[", "[torch.cuda.HalfTensor [8]]"),
        (r"\[CPUBFloat16Type \[", "[CUDABFloat16Type [8]]"),
        (r"from the 'SparseCPU' backend", "from the 'SparseCUDA' backend"),
        (r"got tensor\(1\.\)$", "got tensor(1., device='cuda:3')"),
        (r"found on cpu", "found on cuda:1"),
        (r'"sort_cpu" not implemented', '"sort_cuda" not implemented'),
    ],
)
def test_a_cpu_symptom_finds_the_cuda_wording_and_quotes_it(pattern, line):
    assert search(pattern, f"on cuda:0\n{line}\nbye").line == line


@pytest.mark.parametrize(
    ("text", "confident"),
    [
        (ILLEGAL, []),
        (
            f"FSDP with gradient checkpointing\n{ILLEGAL}",
            ["cuda/side_loss_illegal_access", "fsdp1/side_loss_segfault"],
        ),
        (
            "deepspeed a.py\n" + traceback("RuntimeError: CUDA error: misaligned address"),
            ["cuda/flat_buffer_misaligned", "memory/flat_buffer_misaligned"],
        ),
        (
            traceback("torch.OutOfMemoryError: CUDA out of memory. Tried to allocate 2 GiB"),
            ["cuda/activations_out_of_memory", "memory/activations_out_of_memory"],
        ),
        (traceback("RuntimeError: CUDA out of memory. Tried to allocate", function="_apply"), []),
        (UNUSED, ["ddp/unused_parameters"]),
        (
            f"no_grad in autocast\n{UNUSED}",
            ["ddp/unused_parameters", "ddp/autocast_no_grad_unused"],
        ),
        (
            traceback(INPLACE.format("torch.cuda.FloatTensor [64]"), "[rank0]: "),
            ["ddp/batchnorm_two_forwards"],
        ),
        (traceback(REFUSED.format("Unsupported global: a.B")), ["handoff/load_namespace"]),
        (traceback(REFUSED.format("Unsupported operand 149")), ["serialization/pickle_protocol_4"]),
        (traceback(REFUSED.format("Unsupported operand 60")), []),
        (
            traceback("RuntimeError: DataLoader worker (pid 7) is killed by signal: Killed."),
            ["data/worker_killed"],
        ),
        (
            "ERROR: Unexpected bus error encountered in worker.\n"
            + traceback("RuntimeError: DataLoader worker (pid(s) 7) exited unexpectedly"),
            ["data/shared_memory_too_small"],
        ),
        (
            traceback(INPLACE.format("CUDABFloat16Type [64]"), "[rank0]: "),
            ["ddp/batchnorm_two_forwards"],
        ),
        (f"{UNUSED}\nSince `find_unused_parameters=True` is enabled, this likely means", []),
        (
            traceback(
                "RuntimeError: It looks like your LightningModule has parameters that were not "
                "used in producing the loss returned by training_step."
            ),
            ["ddp/unused_parameters"],
        ),
        (
            traceback("AttributeError: 'dict' object has no attribute 'done'").replace(
                "step()", "block._buffers.done = 1"
            ),
            ["nn/modules_plain_dict"],
        ),
        (traceback("AttributeError: 'dict' object has no attribute 'done'"), []),
        (traceback(COUNTS.format(12)), ["ddp/different_models"]),
        (traceback(COUNTS.format(0)), []),
        (
            traceback("RuntimeError: storage has wrong size: expected 8 got 4"),
            ["serialization/truncated_checkpoint"],
        ),
        (traceback(COUNTS.format(1073741824)), []),
        (traceback("RuntimeError: Address already in use"), ["launch/address_in_use"]),
        ("srun: error: n1: task 1: Out Of Memory", ["memory/rank_killed"]),
        (
            traceback("ValueError: Default process group has not been initialized"),
            ["c10d/group_not_initialized"],
        ),
    ],
    ids=lambda value: str(value)[-30:],
)
def test_the_bundled_repros_that_are_named_with_confidence(tmp_path, text, confident):
    found = matches(tmp_path, text, bundled_catalogue())
    assert [name for name, confidence in found if confidence != "low"] == confident


def test_the_repros_of_a_kill_for_memory_know_every_wording_that_the_log_reader_does():
    headers = {file.name: file.read_header() for file in find_repros([bundled_catalogue()])}
    assert headers["memory/rank_killed"].in_reports.also == KILLED_FOR_MEMORY
    assert headers["data/worker_killed"].in_reports.needs.endswith(KILLED_FOR_MEMORY)
