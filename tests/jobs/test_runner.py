"""Real runs of jobs: how far they go, how they are stopped, and that they harm nothing."""

import os
import runpy
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from harness._agent.job import stopping
from harness._jobs import runner as runner_module
from harness._jobs.rules.trust import Installation
from harness._jobs.runner import JobRunner
from harness._jobs.settings import TrainingJob
from harness._launch.private_copy import MAX_BYTES_OF_A_FILE
from harness._report.progress import Progress
from tests.jobs import hosts
from tests.support import eventually, site_packages

STEPPING = """\
import itertools, os, sys, time, torch, torch.distributed as dist
weight = torch.nn.Parameter(torch.ones(2))
optimizer = torch.optim.SGD([weight], lr=0.01)
def step():
    weight.sum().backward()
    if dist.is_initialized():
        dist.all_reduce(weight.grad)
    optimizer.step()
"""


@pytest.fixture(scope="module")
def side(torch_python):
    version = runpy.run_path(site_packages(Path(torch_python)) / "torch/version.py")["__version__"]
    return Installation("old", torch_python, version)


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "job").mkdir()
    return tmp_path / "job"


@pytest.fixture
def runner_of(side, folder, monkeypatch):
    monkeypatch.setattr(stopping, "LEAST_SECONDS", 1)

    def runner_of(code, command="python train.py", **settings):
        (folder / "train.py").write_text(STEPPING + code)
        job = TrainingJob(name="job", run=command, directory=folder, timeout=240, **settings)
        sides = side, Installation("new", sys.executable, "")
        return JobRunner(job, sides, folder / "logs", Progress())

    return runner_of


def test_later_runs_go_as_far_as_the_first_and_see_none_of_its_files(runner_of, side, folder):
    code = """
assert not os.path.exists("new.pt") and os.path.getsize("large.pt") > 1000_000
metrics = open("metrics.csv", "a")
if sys.argv[1] == "short":  # However busy the machine is.
    time.time = lambda now=time.time(): now
for _ in itertools.count() if sys.argv[1] == "endless" else range(150):
    step()
    if sys.argv[1] == "endless":
        print(1, file=metrics)
        for name in ("small.pt", "large.pt", "new.pt", f"{sys.argv[2]}/last.pt"):
            torch.save(weight, name)
        time.sleep(0.02)
"""
    (folder / "small.pt").write_text("mine")
    (folder / "metrics.csv").write_text("mine\n")
    (folder / "large.pt").write_bytes(large := bytes(MAX_BYTES_OF_A_FILE + 1))
    command = f"cd {folder}; python train.py short && python train.py endless {{out}}; touch after"
    runner = runner_of(code, command)
    first, second = (runner.train(side, "") for _ in range(2))
    steps = first.run.trainers[1].steps
    assert 20 <= steps < 150
    for ran in (first, second):
        assert (ran.run.end, ran.run.has_failed) == ("stopped", False), ran.run.output
        assert [each.steps for each in ran.run.trainers] == [150, steps]
        assert set(ran.written) == {
            "small.pt",
            "large.pt",
            "new.pt",
            "{out}/last.pt",
            "metrics.csv",
        }
        assert ran.written["metrics.csv"].read_text() == "mine\n" + "1\n" * steps
    assert (folder / "small.pt").read_text() == "mine"
    assert (folder / "large.pt").read_bytes() == large
    assert not (folder / "new.pt").exists()


def test_stopped_ranks_finish_their_saves_and_are_no_success_to_the_shell(runner_of, side):
    code = """
dist.init_process_group("gloo")
try:
    while True: step()
finally:
    time.sleep(dist.get_rank())
    torch.save(weight, f"rank-{dist.get_rank()}.pt")
    sys.exit(0)
"""
    launch = "torchrun --standalone --nproc-per-node 2 --max-restarts 3 train.py"
    ran = runner_of(code, f"{launch} && touch published || touch alerted", steps=3).train(side, "")
    assert (ran.run.end, ran.run.has_failed, ran.run.cut_short) == ("stopped", False, 0)
    assert [each.stopped_after for each in ran.run.trainers] == [(3, "step")] * 2
    assert set(ran.written) == {"rank-0.pt", "rank-1.pt"}


@pytest.mark.parametrize("worker", ["multiprocessing.Process", "threading.Thread"])
def test_a_stopped_worker_is_no_success_to_its_parent(runner_of, side, worker):
    code = f"""
import multiprocessing, threading
worker = {worker}(target=lambda: [step() for _ in range(100)])
worker.start()
worker.join()
open("published", "w").close()
"""
    ran = runner_of(code, steps=3).train(side, "")
    assert (ran.run.end, ran.run.has_failed, ran.written) == ("stopped", False, {})


def test_a_crash_after_the_stop_is_a_failure(runner_of, side):
    code = "try:\n    while True: step()\nfinally:\n    os.abort()"
    run = runner_of(code, steps=3).train(side, "").run
    assert (run.was_stopped, run.has_failed, run.cut_short) == (True, True, 1)


def test_a_native_write_elsewhere_is_stopped_and_named(runner_of, side, tmp_path):
    (best := tmp_path / "best.pt").write_text("mine")
    code = f"torch.save(weight, '{tmp_path}/allowed/new.pt'); torch.save(weight, '{best}')"
    ran = runner_of(code, may_write=[f"{tmp_path}/allowed"]).train(side, "")
    assert f"it was stopped before it wrote {best}; " in ran.untrusted
    assert best.read_text() == "mine"
    assert (tmp_path / "allowed/new.pt").exists()
    assert f'File "{tmp_path}/job/train.py"' in ran.run.output


def test_a_late_part_of_a_save_is_awaited_and_a_resume_leaves_it_whole(runner_of, side):
    code = """
if os.listdir(sys.argv[1]):
    os.remove(f"{sys.argv[1]}/metadata")
    torch.save("newer", f"{sys.argv[1]}/shard")
    sys.exit()
for count in range(1, 200):
    step()
    if count in (5, 11):
        open(f"{sys.argv[1]}/{'shard' if count == 5 else 'metadata'}", "w").write("older")
"""
    runner = runner_of(code, "python train.py {out}", resume="python train.py {saved}", steps=3)
    writer = runner.train(side, "", keep=True)
    assert writer.run.was_stopped
    assert not runner.resume(side, writer).run.has_failed
    assert {path.name: path.read_text() for path in writer.out.iterdir()} == {
        "shard": "older",
        "metadata": "older",
    }


def test_silence_is_a_hang_only_between_steps(runner_of, side, monkeypatch):
    monkeypatch.setattr(runner_module, "limits_of_a_hang", lambda *_: (120, 4))
    code = """
compiler = compile("time.sleep(5)", "/site-packages/torch/_inductor/graph.py", "exec")
step(); time.sleep(5); step(); step(); exec(compiler); step()
while True: hash(time.time())
"""
    run = runner_of(code, steps=9).train(side, "").run
    assert (run.end, run.steps) == ("hung", 4)


@pytest.fixture
def two_hosts(tmp_path_factory):
    """The folder with the sockets of two hosts, which reach each other and nothing else."""
    env = {**os.environ, "PATH": f"{os.environ['PATH']}:/usr/sbin"}
    if not all(shutil.which(each, path=env["PATH"]) for each in ("ip", "unshare")):
        pytest.skip("needs iproute2 and util-linux")
    probe = [*hosts.UNSHARE, "ip", "link", "add", "repro-a", "type", "veth", "peer", "repro-b"]
    if refusal := subprocess.run(probe, env=env, capture_output=True, text=True).stderr:
        pytest.skip(f"network namespaces cannot be made here: {refusal.strip()}")
    sockets = tmp_path_factory.mktemp("hosts")
    setup = [*hosts.UNSHARE, sys.executable, hosts.__file__, "start", hosts.network()]
    with subprocess.Popen(setup, cwd=sockets, env=env) as daemons:
        try:
            eventually(lambda: len(list(sockets.glob("*.socket"))) == 2)
            yield sockets
        finally:
            daemons.kill()


def test_ranks_on_other_hosts_are_seen_protected_and_stopped_together(
    runner_of, side, two_hosts, folder, tmp_path
):
    code = f"""
store = "tcp://{hosts.ADDRESSES["a"]}:29500"
dist.init_process_group("gloo", store, world_size=2, rank=int(sys.argv[1]))
os.system("echo theirs > {tmp_path}/best.pt")
for count in itertools.count():
    step()
    time.sleep(0.01)
    if count % 10 == 9 and dist.get_rank() == 0:
        torch.save(weight, f"{{sys.argv[2]}}/last.pt")
    torch.save(weight, f"rank-{{dist.get_rank()}}.pt")
"""
    for path in (tmp_path / "best.pt", folder / "rank-1.pt"):
        path.write_text("mine")
    a, b = (
        f"python {hosts.__file__} run {two_hosts}/{host}.socket "
        f"'GLOO_SOCKET_IFNAME={hosts.LINKS[host]} "
        f"{side.python} train.py {rank} {{out}} && : > {tmp_path}/published'"
        for rank, host in enumerate("ab")
    )
    runner = runner_of(code, f"{a} & {b}; wait", resume="true {saved}")
    # The second run needs the port, and each host's daemon, that the first one held.
    first, second = (runner.train(side, "", keep=True) for _ in range(2))
    for ran in (first, second):
        assert (ran.run.end, ran.untrusted, ran.has_saved) == ("stopped", None, True), (
            ran.run.output
        )
        assert [each.steps for each in ran.run.trainers] == [first.run.steps] * 2
        assert len({each.host for each in ran.run.trainers}) == 2
        assert set(ran.written) == {"rank-0.pt", "rank-1.pt", "{out}/last.pt"}
        assert ran.refused == [f"{tmp_path}/best.pt"]
    assert (tmp_path / "best.pt").read_text() == (folder / "rank-1.pt").read_text() == "mine"
    assert not (tmp_path / "published").exists()
