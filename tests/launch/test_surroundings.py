"""The surroundings of a rank, and what is left of it afterwards."""

import contextlib
import json
import os
import socket
import sys
import time

import psutil
import pytest
from hypothesis import given
from hypothesis import strategies as st

from harness._agent import store
from harness._agent.channel import Channel
from harness._launch.capture import KEPT_BYTES, Capture
from harness._runner.executor import Executor
from tests.support import GLOO, PLAIN, attempt, attempt_in, venv_beside

DESCRIBE = """
import json, os, sys, tempfile
print(json.dumps(dict(
    env=dict(os.environ), argv=sys.argv, path=sys.path, name=__name__, file=__file__,
    is_main=sys.modules["__main__"].__dict__ is globals(), cwd=os.getcwd(),
    stdin=sys.stdin.read(), tmp=tempfile.gettempdir(),
)))
"""


@pytest.mark.parametrize("fresh", [False, True])
def test_surroundings_are_torchruns(on_torch, torch_python, tmp_path, monkeypatch, fresh):
    inherited = [
        "RANK",
        "PYTHONWARNINGS",
        "TORCH_DISTRIBUTED_DEBUG",
        "TORCHELASTIC_USE_AGENT_STORE",
    ]
    for name in inherited:
        monkeypatch.setenv(name, "7")
    first, second = (json.loads(r.output) for r in on_torch("", DESCRIBE, fresh=fresh).ranks)
    expected = {
        **dict.fromkeys(inherited),
        "RANK": "1",
        "LOCAL_RANK": "1",
        "WORLD_SIZE": "2",
        "LOCAL_WORLD_SIZE": "2",
        "GROUP_RANK": "0",
        "TORCHELASTIC_USE_AGENT_STORE": "False",
        "TORCHELASTIC_RUN_ID": first["env"]["TORCHELASTIC_RUN_ID"],
        "MASTER_ADDR": "127.0.0.1",
        "OMP_NUM_THREADS": "1",
        "GLOO_SOCKET_IFNAME": "lo",
        "MASTER_PORT": first["env"]["MASTER_PORT"],
        "TORCHINDUCTOR_CACHE_DIR": None,
    }
    assert {name: second["env"].get(name) for name in expected} == expected
    script = str(tmp_path / "train.py")
    assert (first["argv"], first["file"], first["name"]) == ([script], script, "__main__")
    assert (first["path"][0], first["is_main"], first["stdin"]) == (str(tmp_path), True, "")
    assert not [entry for entry in first["path"] if "_agent" in entry or sys.prefix in entry]
    assert first["env"]["PATH"].startswith(os.path.dirname(torch_python))
    assert first["cwd"] == second["cwd"]
    assert not os.path.exists(first["cwd"]) and not os.path.exists(first["tmp"])


OWN_STORES = """
import os, socket, subprocess, sys, threading, time
import torch.distributed as dist

def are_confined():
    found = {}
    for name in os.listdir("/proc/self/fd"):
        try:
            if not os.readlink(f"/proc/self/fd/{name}").startswith("socket:"):
                continue  # Its copy would stay open, and each look would double the descriptors.
            each = socket.socket(fileno=os.dup(int(name)))
        except OSError:
            continue
        listens = each.getsockopt(socket.SOL_SOCKET, socket.SO_ACCEPTCONN)
        if listens and each.family != socket.AF_UNIX:
            host, port = each.getsockname()[:2]
            device = each.getsockopt(socket.SOL_SOCKET, socket.SO_BINDTODEVICE, 16)
            found[port] = host == "127.0.0.1" or device == b"lo\\0"
    return found

def join_once_confined(earlier):
    while not (new := [port for port, ok in are_confined().items() if ok and port not in earlier]):
        time.sleep(0.01)
    dist.TCPStore("127.0.0.1", new[0], 2)

if "child" not in sys.argv:
    dist.init_process_group("gloo")
    assert int(os.environ["MASTER_PORT"]) in are_confined()
    subprocess.run([sys.executable, __file__, "child"], check=True)
alone = dist.TCPStore(host_name="localhost", port=0, is_master=True)
threading.Thread(target=join_once_confined, args=[are_confined()]).start()
waiting = dist.TCPStore("127.0.0.1", 0, 2, True)
assert {alone.port, waiting.port} <= set(are_confined()) and all(are_confined().values())
"""


def test_every_store_of_a_script_and_its_children_listens_on_loopback_only(on_torch):
    ran = on_torch("ranks = 1\ntimeout = 120", OWN_STORES)
    assert ran.outcome == "passes", ran.reason


def test_no_peer_can_connect_to_a_socket_that_torch_may_yet_refuse():
    connected = []

    def store_that_takes_no_socket(host, port, master_listen_fd=None, **options):
        if master_listen_fd is not None:
            with socket.socket() as peer:
                connected.append(peer.connect_ex((host, port)) == 0)
            raise RuntimeError

    with store.bound_socket(0) as reserved:
        store._serve(store_that_takes_no_socket, reserved.getsockname()[1], {})
    assert connected == [False]


def test_a_script_may_spawn_its_own_ranks_on_our_port(on_torch):
    ran = on_torch(
        "ranks = 1",
        """
        import torch, torch.distributed as dist

        def work(rank):
            dist.init_process_group("gloo", rank=rank, world_size=1)
            print("spawned")

        if __name__ == "__main__":
            torch.multiprocessing.spawn(work)
            assert len(list(torch.utils.data.DataLoader(range(4), num_workers=2))) == 4
        """,
    )
    assert (ran.outcome, "spawned" in ran.ranks[0].output) == ("passes", True)


def test_importing_torch_does_not_count_towards_the_timeout(on_torch):
    ran = on_torch("ranks = 1\ntimeout = 0.5", "import torch", fresh=True)
    assert (ran.outcome, ran.observation.out_of_time) == ("passes", False)


def test_a_timeout_leaves_no_process_even_in_another_session(on_python):
    ran = on_python(
        "timeout = 1",
        PLAIN,
        """
        import signal, subprocess
        signal.signal(signal.SIGTERM, signal.SIG_IGN)
        subprocess.run("setsid sleep 1000 & echo $!", shell=True)
        print(os.getpid())
        time.sleep(1000)
        """,
    )
    pids = [int(word) for rank in ran.ranks for word in rank.output.split()]
    assert len(pids) == 4
    assert not any(map(psutil.pid_exists, pids))


def test_a_controller_that_stalls_between_two_reads_misses_nothing(on_python, monkeypatch):
    read = Channel.read

    def read_then_stall(channel):
        messages = read(channel)
        time.sleep(0.3)
        return messages

    monkeypatch.setattr(Channel, "read", read_then_stall)
    for pause in (0.1, 0.4, 0.7):
        ran = on_python("ranks = 1", PLAIN, f"time.sleep({pause}); print('last words')")
        assert (ran.outcome, ran.ranks[0].output) == ("passes", "last words\n")


def test_killing_a_keeper_is_an_error_and_not_a_failure(on_python):
    ran = on_python("", PLAIN, "os.kill(os.getppid(), 9); time.sleep(1000)")
    assert (ran.outcome, ran.observation.keeper_was_killed) == ("error", True)


def test_a_stack_is_read_from_a_path_that_is_not_ascii(tmp_path):
    folder = tmp_path / "données 模型"
    folder.mkdir()
    keys = 'symptom = {signal = "SIGABRT", at = "données 模型.*os.abort"}'
    ran = attempt_in(sys.executable, folder, keys, PLAIN, "os.abort()", fresh=True)
    assert ran.outcome == "reproduces"


def test_warm_ranks_share_no_seed(on_torch):
    code = """
        import random, numpy, torch
        print(hash("a"), torch.rand(1).item(), numpy.random.rand(), random.random())
    """
    first, second = (rank.output.split() for rank in on_torch("", code).ranks)
    again = on_torch("", code).ranks[0].output.split()
    assert len(first) == 4
    assert not set(first) & set(second)
    assert not set(first[1:]) & set(again[1:])


def test_warm_ranks_take_the_debug_level_and_run_exit_handlers(on_torch):
    ran = on_torch(
        'env = {TORCH_DISTRIBUTED_DEBUG = "DETAIL"}',
        """
        import atexit, threading, torch
        print(torch.distributed.get_debug_level().name)
        atexit.register(print, "handler")
        threading.Timer(0.2, print, ["thread"]).start()
        """,
    )
    assert (ran.fresh, ran.ranks[0].output.split()) == (False, ["DETAIL", "thread", "handler"])


def test_a_warm_parent_that_dies_is_replaced_and_costs_no_result(on_torch):
    kill_parent = """
        with open(f"/proc/{os.getppid()}/stat") as keeper:
            if rank == 1:
                os.kill(int(keeper.read().split()[3]), 9)
        dist.barrier()
    """
    for code in (kill_parent, "dist.barrier()"):
        ran = on_torch("", GLOO, code)
        assert (ran.outcome, ran.fresh) == ("passes", False)


def test_fresh_ranks_stand_in_where_no_parent_can_start(tmp_path):
    without_torch = venv_beside(sys.executable, tmp_path / "venv")
    (next((tmp_path / "venv").rglob("real.pth"))).unlink()
    ran = attempt_in(without_torch, tmp_path, "", "pass", fresh=False)
    assert (ran.outcome, ran.fresh) == ("passes", True)


@given(st.integers(0, 8 * KEPT_BYTES), st.integers(1000, 1 << 18))
def test_a_capture_is_bounded_but_keeps_both_ends_and_what_is_sought(offset, chunk):
    stream = b"head" + b"\xff" * offset + b"needle" + b"x" * 4 * KEPT_BYTES + b"tail"
    capture = Capture(["needle"])
    for start in range(0, len(stream), chunk):
        capture.feed(stream[start : start + chunk])
    text = capture.text()
    assert text.startswith("head") and text.endswith("tail") and "needle" in text
    assert len(text) < 4 * KEPT_BYTES + 1000


def test_the_second_warm_parent_starts_only_for_a_second_rank(torch_python, tmp_path):
    others = set(psutil.Process().children())
    with contextlib.closing(Executor(2)) as executor:
        for ranks in (1, 2):
            made = attempt(executor, torch_python, tmp_path, f"ranks = {ranks}", "", fresh=False)
            keepers = set(psutil.Process().children()) - others
            assert (made.outcome, made.fresh, len(keepers)) == ("passes", False, ranks)
