import json
from dataclasses import replace

from harness._rules.diagnosis import diagnose, name_ranks
from tests.support import GLOO, PLAIN

# The guilty rank's loss has no graph, so it skips DDP's all-reduce and goes on to the barrier.
SKIPPED_BACKWARD = """
model = torch.nn.parallel.DistributedDataParallel(torch.nn.Linear(4, 4))
for step in range(3):
    loss = model(torch.ones(4)).sum()
    if (rank, step) == (1, 2):
        loss = torch.zeros((), requires_grad=True)
    loss.backward()
    dist.barrier()
"""


def test_ranks_are_named_in_spans():
    assert (name_ranks([1]), name_ranks([5, 0, 2, 3, 4])) == ("rank 1", "ranks 0, 2-5")


def test_the_guilty_rank_of_six_is_named_with_no_debug_variable(on_torch):
    ran = on_torch('ranks = 6\nsymptom = {hangs = "backward"}', GLOO, SKIPPED_BACKWARD)
    diagnosis = ran.diagnosis
    assert diagnosis.summary == (
        "hung: rank 1 in barrier at train.py:21; ranks 0, 2-5 in backward at train.py:20"
    )
    assert (diagnosis.suspects, diagnosis.collateral) == ((1,), (0, 2, 3, 4, 5))
    assert "called barrier and never joined all_reduce" in diagnosis.details[0]

    no_recorder = tuple(replace(rank, collectives=None) for rank in ran.ranks)
    assert diagnose(replace(ran.observation, ranks=no_recorder)).suspects == (1,)


def test_the_rank_that_never_joined_is_named_when_the_others_time_out(on_torch):
    code = """
        import datetime
        group = dist.new_group(timeout=datetime.timedelta(seconds=2))
        dist.barrier(group)
        time.sleep(1000) if rank == 0 else dist.all_reduce(torch.ones(1), group=group)
    """
    diagnosis = on_torch("", GLOO, code).diagnosis
    assert (diagnosis.first_failure, diagnosis.suspects) == (1, (0,))
    assert any("rank 0: never joined all_reduce" in line for line in diagnosis.details)


def test_a_crash_names_the_users_line(on_python):
    summary = on_python("", PLAIN, "if rank: ctypes.string_at(0)").diagnosis.summary
    assert summary == "rank 1 died of SIGSEGV in string_at at train.py:8"


def test_the_command_takes_a_plain_script_with_its_arguments_and_folder(project, torch_python):
    (project.folder / "data.txt").write_text("1")
    (project.folder / "train.py").write_text(
        f"{GLOO}assert sys.argv[1:] == ['--lr', '3']\n"
        "if rank == int(open('data.txt').read()): time.sleep(1000)\n"
        "dist.barrier()\n"
    )
    options = [f"--python={torch_python}", "--stall=2", "--json=out.json"]
    ran = project.call("diagnose", "-n", 2, *options, "train.py", "--", "--lr", "3")
    assert ran.status == 1
    assert "rank 0 in barrier at train.py:9; rank 1 in sleep at train.py:8" in ran.output
    assert json.loads((project.folder / "out.json").read_text())["diagnosis"]["suspects"] == [1]
