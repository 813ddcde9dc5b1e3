"""Outcomes of real ranks. Above all: a script that did not run to its end never passes."""

import pytest

from tests.support import GLOO, PLAIN, WRONG_RESULT

PEER_ERROR = 'symptom = {raises = "RuntimeError", match = "Connection (closed|reset) by peer"}'
BLOCK = "import threading\ndef block(): threading.Event().wait()"


@pytest.mark.parametrize(
    ("code", "outcome"),
    [
        ("dist.all_reduce(torch.ones(1))", "passes"),
        ("assert rank == 0, 'wrong result'", "reproduces"),
        ("dist.all_reduce_multigpu([torch.ones(1)])", "differs"),
        ("torch.ones(2) @ torch.ones(3)", "differs"),
        ("assert False, 'something else'", "differs"),
        ("if rank == 1: ctypes.string_at(0)", "differs"),
        ("if rank == 1: os._exit(0)", "differs"),
        ("dist.recv(torch.ones(1), 1 - rank)", "differs"),
        ("while True: pass", "error"),
    ],
    ids=[
        "right",
        "wrong",
        "removed API",
        "error",
        "other assert",
        "crash",
        "_exit",
        "hang",
        "busy",
    ],
)
def test_only_the_right_result_passes(on_torch, code, outcome):
    timeout = "\ntimeout = 3" if "recv" in code or "while" in code else ""
    assert on_torch(WRONG_RESULT + timeout, GLOO, code).outcome == outcome


@pytest.mark.parametrize(
    "cause",
    [
        "ctypes.string_at(0)",
        "os.kill(os.getpid(), 9)",
        "os._exit(3)",
        "1 / 0",
        "try: 1 / 0\n    finally: dist.destroy_process_group(); time.sleep(0.5)",
    ],
)
def test_a_peers_collateral_error_is_not_the_failure(on_torch, cause):
    for _ in range(3):
        ran = on_torch(PEER_ERROR, GLOO, f"if rank == 1:\n    {cause}\ndist.recv(torch.ones(1), 1)")
        assert ran.outcome == "differs"
        assert (ran.diagnosis.first_failure, ran.diagnosis.collateral) == (1, (0,))


def test_a_peer_error_that_comes_first_is_the_failure(on_torch):
    assert on_torch(PEER_ERROR, GLOO, "if rank == 0: dist.barrier()").outcome == "reproduces"


def test_asserts_survive_an_inherited_pythonoptimize(on_python, monkeypatch, tmp_path):
    monkeypatch.setenv("PYTHONOPTIMIZE", "2")
    (tmp_path / "sibling.py").write_text("assert False, 'wrong result'")
    assert on_python(WRONG_RESULT, "import sibling").outcome == "reproduces"


@pytest.mark.parametrize(
    ("symptom", "code", "outcome"),
    [
        ('raises = "LookupError"', "{}[1]", "reproduces"),
        (
            'raises = "KeyError"',
            "try: {}[1]\nexcept KeyError as e: raise OSError from e",
            "reproduces",
        ),
        ('raises = "KeyError"', "try: {}[1]\nexcept KeyError: raise OSError from None", "differs"),
        ('raises = "KeyError", at = "in f:"', "def f(): {}[1]\nf()", "reproduces"),
        ('raises = "KeyError", at = "in g:"', "def f(): {}[1]\nf()", "differs"),
        ('raises = "KeyError", rank = 0', "if rank == 1: {}[1]", "differs"),
        ('raises = "KeyError", rank = "all"', "if rank == 1: {}[1]", "differs"),
        ('raises = "KeyError", rank = "all"', "time.sleep(rank * 2); {}[1]", "reproduces"),
        ('raises = "KeyError"', "time.sleep(1 - rank); [1 / (1 - rank), {}[1]]", "differs"),
        (
            'raises = "KeyError"',
            "import threading; threading.Thread(target={}.popitem).start()",
            "reproduces",
        ),
        (
            'raises = "KeyError", phase = "exit"',
            "import atexit; atexit.register({}.popitem)",
            "reproduces",
        ),
        ('raises = "KeyError"', "import atexit; atexit.register({}.popitem)", "differs"),
        ('signal = "SIGSEGV", at = "in f:"', "def f(): ctypes.string_at(0)\nf()", "reproduces"),
        ('signal = "SIGSEGV"', "os.abort()", "differs"),
        ('signal = "SIGKILL"', "if rank: {}[1]\ntime.sleep(1000)", "differs"),
        (
            'signal = "SIGABRT", match = "why"',
            "print('why', file=sys.stderr); os.abort()",
            "reproduces",
        ),
        ('signal = "SIGABRT", match = "why"', "print('why'); os.abort()", "differs"),
        ('signal = "SIGABRT"', "import atexit; atexit.register(os.abort)", "differs"),
        (
            'signal = "SIGABRT", phase = "exit"',
            "import atexit; atexit.register(os.abort)",
            "reproduces",
        ),
        ('exits = 3, match = "why"', "print('why'); sys.exit(3)", "reproduces"),
        ("exits = 3", "sys.exit(4)", "differs"),
        ("exits = 3", "def main(): return 0\nsys.exit(main())", "passes"),
        ("exits = 3", "import argparse\nargparse.ArgumentParser().exit()\nassert False", "differs"),
        ("exits = 3", "import argparse\nargparse.ArgumentParser().exit()", "passes"),
        ("exits = 3", "if os.fork(): os.wait(); os._exit(0)", "differs"),
        ('prints = "Warning: old"', "import warnings; warnings.warn('old')", "reproduces"),
        ('prints = "Warning: old"', "print('new')", "passes"),
        ("exits = 3", "print('no GPU'); sys.exit(77)", "skipped"),
        ("exits = 3", "time.sleep(rank); sys.exit(77 if rank else 4)", "differs"),
    ],
)
def test_symptoms(on_python, symptom, code, outcome):
    assert on_python(f"symptom = {{{symptom}}}", PLAIN, code).outcome == outcome


@pytest.mark.parametrize(("code", "outcome"), [("1 / rank", "reproduces"), ("pass", "passes")])
def test_any_failure_of_a_canary_reproduces(on_python, code, outcome):
    assert on_python("", PLAIN, code).outcome == outcome


def test_a_declared_hang_ends_before_the_deadline(on_torch):
    keys = 'timeout = 200\nsymptom = {hangs = "dist.recv", rank = "all"}'
    ran = on_torch(keys, GLOO, "dist.recv(torch.ones(1), 1 - rank)")
    assert (ran.outcome, ran.ends) == ("reproduces", ["hung", "hung"])
    assert not ran.observation.out_of_time


@pytest.mark.parametrize(
    ("symptom", "code", "outcome"),
    [
        ('hangs = "in block"', "time.sleep(1000)", "differs"),
        ('hangs = "in block"', "if rank: block()\nwhile True: pass", "error"),
        ('hangs = "in spin"', "def spin():\n  while True: pass\nspin()", "error"),
        ('hangs = "in spin", busy = true', "def spin():\n  while True: pass\nspin()", "reproduces"),
        ('hangs = "in block"', "if rank: block()\n1 / 0", "differs"),
        (
            'hangs = "pause"',
            "ctypes.PyDLL(None).system(b'sleep 1000')  # pause, with the GIL",
            "reproduces",
        ),
        ('hangs = "system"', "os.system('while :; do :; done')", "error"),
        (
            'raises = "KeyError", rank = 0, also = [{hangs = "in block", rank = 1}]',
            "block() if rank else {}[1]",
            "reproduces",
        ),
        ("exits = 3", "threading.Thread(target=block).start()", "differs"),
        (
            'hangs = "in _shutdown", phase = "exit"',
            "threading.Thread(target=block).start()",
            "reproduces",
        ),
    ],
)
def test_hangs(on_python, symptom, code, outcome):
    assert on_python(f"timeout = 2\nsymptom = {{{symptom}}}", PLAIN, BLOCK, code).outcome == outcome


def test_waiting_for_a_peer_that_sleeps_is_no_hang(on_torch):
    ran = on_torch('symptom = {hangs = "barrier"}', GLOO, "time.sleep(3 * rank)\ndist.barrier()")
    assert ran.outcome == "passes"


def test_looking_at_a_blocked_rank_does_not_interrupt_it(on_python):
    code = "assert ctypes.CDLL(None).sleep(3) == 0"
    assert on_python('symptom = {hangs = "elsewhere"}', PLAIN, code).outcome == "passes"


NATIVE_SPIN_AT_EXIT = """
    libc = ctypes.CDLL(None)
    libc.malloc.restype = ctypes.c_void_p
    lock = ctypes.c_void_p(libc.malloc(64))
    libc.pthread_spin_init(lock, 0)
    libc.pthread_spin_lock(lock)
    getattr(libc, "__cxa_atexit")(libc.pthread_spin_lock, lock, None)
"""
LATE_THREAD = "import threading; threading.Thread(target=exec, args=['while True: pass']).start()"
NO_STACKS = "import faulthandler, signal; faulthandler.unregister(signal.SIGURG)\n"


@pytest.mark.parametrize(
    ("code", "outcome"),
    [
        (NATIVE_SPIN_AT_EXIT, "reproduces"),
        (LATE_THREAD, "error"),
        (NO_STACKS + LATE_THREAD, "error"),
    ],
    ids=["C", "Python", "Python with no stack"],
)
def test_a_teardown_that_spins_fails_or_if_python_still_runs_has_no_answer(
    on_python, code, outcome
):
    ran = on_python("ranks = 1\ntimeout = 2", PLAIN, code)
    assert (ran.outcome, ran.ends) == (outcome, ["stopped"])
