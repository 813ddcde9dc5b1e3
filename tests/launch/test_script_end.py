"""Failures in threads and after the last line, and exits with status 0 that are not a pass."""

import pytest

from tests.support import PLAIN, WRONG_RESULT

ONE = WRONG_RESULT + "\nranks = 1"
THREAD = """
    import threading
    def in_thread(work, **options):
        thread = threading.Thread(target=work, **options)
        thread.start()
        return thread
    def wrong(): assert False, 'wrong result'
"""


@pytest.mark.parametrize(
    ("code", "outcome"),
    [
        ("in_thread({}.popitem).join()", "differs"),
        ("in_thread({}.popitem, daemon=True).join()", "differs"),
        ("import _thread; _thread.start_new_thread({}.popitem, ()); time.sleep(0.5)", "differs"),
        ("in_thread(lambda: [time.sleep(0.3), {}.popitem()])", "differs"),
        ("in_thread({}.popitem).join(); wrong()", "differs"),
        ("in_thread(wrong).join(); {}.popitem()", "reproduces"),
        ("in_thread(lambda: [time.sleep(0.3), wrong()])", "reproduces"),
        ("threading.excepthook = print; in_thread({}.popitem).join()", "differs"),
    ],
)
def test_an_uncaught_exception_in_any_thread_fails_the_rank(on_python, code, outcome):
    ran = on_python(ONE, PLAIN, THREAD, code)
    assert (ran.outcome, ran.is_late, ran.diagnosis.first_failure) == (outcome, False, 0)
    assert " in a thread: " in ran.reason


def test_an_exception_in_a_destructor_is_a_note(on_python):
    ran = on_python(ONE, "class Loader:\n    def __del__(self): {}.popitem()\nLoader()")
    assert ran.outcome == "passes" and "KeyError in a destructor" in ran.evidence.notes[0]


@pytest.mark.parametrize(
    ("code", "words"),
    [
        ("import atexit; atexit.register(ctypes.string_at, 0)", "died of SIGSEGV"),
        ("import atexit; atexit.register(os._exit, 3)", "exited with status 3"),
        ("import atexit; atexit.register({}.popitem)", "raised KeyError"),
        ("def save(): threading.Event().wait()\nin_thread(save)", "hung in wait at train.py"),
    ],
)
def test_a_failure_after_the_last_line_is_marked_as_such(on_python, code, words):
    keys = 'ranks = 1\ntimeout = 20\nsymptom = {signal = "SIGABRT", phase = "exit"}'
    ran = on_python(ONE if "hung" in words else keys, PLAIN, THREAD, code)
    assert (ran.outcome, ran.is_late) == ("differs", True)
    assert f"after the script's last line, rank 0 {words}" in ran.reason


def test_a_thread_may_wait_a_while_after_the_last_line(on_python):
    assert on_python(ONE, "import threading; threading.Timer(3, print).start()").outcome == "passes"


@pytest.mark.parametrize(
    ("library", "outcome"),
    [
        ("def main():\n    if not hasattr(sys, 'gone'): sys.exit(0)\n    work()", "differs"),
        ("def main():\n    try: import gone\n    except ImportError: sys.exit()", "differs"),
        ("def main():\n    if hasattr(sys, 'gone'): work()\n    else: exit(0)", "differs"),
        ("def stop(): sys.exit(0)\ndef main():\n    stop()\n    work()", "differs"),
        ("def stop(): sys.exit(0)\ndef main():\n    for step in range(3): stop()", "differs"),
        ("def main():\n    print('work')\n    sys.exit(0)", "passes"),
    ],
)
def test_an_exit_in_a_library_under_the_last_line(on_python, tmp_path, library, outcome):
    (tmp_path / "library.py").write_text(f"import sys\n{library}")
    ran = on_python(ONE, "from library import main\nif __name__ == '__main__':\n    main()")
    assert ran.outcome == outcome, ran.reason
    assert outcome == "differs" or "whether all the work was done" in ran.evidence.notes[0]


def test_a_command_line_framework_may_end_the_script(on_python):
    ran = on_python(ONE, "import typer\ndef main(): print('trained')\ntyper.run(main)")
    assert (ran.outcome, ran.ranks[0].output) == ("passes", "trained\n")


@pytest.mark.parametrize(
    ("code", "note"),
    [
        ("def main(): return 0\nif __name__ == '__main__':\n    sys.exit(main())", None),
        ("def main():\n    print()\n    sys.exit(0)\nmain()", None),
        ("if not hasattr(sys, 'gone'): sys.exit(0)\nassert False", "later code may not have run"),
    ],
)
def test_the_scripts_own_exit_passes_with_a_note_if_in_doubt(on_python, code, note):
    ran = on_python(ONE, PLAIN, code)
    assert ran.outcome == "passes"
    assert [note in each for each in ran.evidence.notes] == [True] * bool(note)


SKIPS = "    def test_a(self): self.skipTest('no feature')\n"
RUNS = "    def test_b(self): pass\n"
SKIPS_ALL = "    @classmethod\n    def setUpClass(cls): raise unittest.SkipTest('no feature')\n"


@pytest.mark.parametrize("call", ["unittest.main()", "unittest.main(exit=False)"])
@pytest.mark.parametrize(
    ("tests", "outcome", "words"),
    [
        (RUNS, "passes", "every rank ran"),
        (SKIPS + RUNS, "passes", "skipped 1 of the tests: no feature"),
        (SKIPS, "skipped", "unittest skipped every test: no feature"),
        (SKIPS_ALL + RUNS, "skipped", "unittest skipped every test: no feature"),
        ("    pass\n", "differs", "exited with status"),
    ],
)
def test_unittest_passes_only_if_a_test_ran(on_python, call, tests, outcome, words):
    ran = on_python(ONE, f"import unittest\nclass Case(unittest.TestCase):\n{tests}{call}")
    assert ran.outcome == outcome, ran.reason
    assert words in " ".join([ran.reason, *ran.evidence.notes])


@pytest.mark.parametrize(
    ("tests", "outcome", "words"),
    [
        ("def test_a(): pass", "passes", "every rank ran"),
        ("def test_a(): pass\ndef test_b(): pytest.skip('no GPU')", "passes", "skipped 1 of"),
        ("def test_a(): pytest.skip('no GPU')", "skipped", "pytest skipped every test"),
        ("@pytest.mark.skip(reason='no GPU')\ndef test_a(): pass", "skipped", "no GPU"),
    ],
)
def test_pytest_passes_only_if_a_test_ran(on_python, tmp_path, tests, outcome, words):
    (tmp_path / "test_it.py").write_text(f"import pytest\n{tests}")
    ran = on_python(
        ONE, f"import pytest, sys\nsys.exit(pytest.main([{str(tmp_path / 'test_it.py')!r}]))"
    )
    assert ran.outcome == outcome, ran.reason
    assert words in " ".join([ran.reason, *ran.evidence.notes])
