"""`upgrade --for` and `code:`, between two interpreters that share one real torch."""

import pytest

from tests.cli.support import ONE, REMEDY, upgrade
from tests.code.support import write
from tests.support import WRONG_RESULT, site_packages, venv_beside

# Each side gets a module `torch.extra`. The new one has lost some of it.
EXTRA = {
    "old": "def gone(): ...\ndef kept(a, loud=0, last=0): ...\nclass C:\n    def method(self): ...",
    "new": "def kept(a, last=0): ...\ndef added(): ...\nclass C: ...",
}
# What a property gives while nothing runs says nothing of what it gives in a job.
STATE = "\nclass State:\n    current = property(lambda self: {})\nstate = State()"
EXTRA = {"old": EXTRA["old"] + STATE.format(0), "new": EXTRA["new"] + STATE.format(None)}
FINDER = """\
import importlib.util, os, sys
side = {side!r}
class Finder:
    def find_spec(name, path, target=None):
        if name == "torch.extra":
            file = os.path.join(os.path.dirname(__file__), "extra_source.py")
            return importlib.util.spec_from_file_location(name, file)
sys.meta_path.append(Finder)
"""
TEAM = """\
import torch
from torch.extra import gone
torch.extra.kept(1, loud=True)
torch.extra.kept(1, 2, 3)
torch.extra.kept(1, last=2)
torch.extra.C().method()
torch.extra.never_was_there()
if hasattr(torch.extra, "gone"):
    torch.extra.gone()
try:
    from torch.extra import gone as fast
except ImportError:
    fast = None
if fast is not None:
    fast(1)
try:
    from torch.extra import added
except ImportError:
    from torch.extra import gone as added
if torch.__version__ >= "2.0":
    torch.extra.gone.__name__
if puzzle(torch.__version__):
    torch.extra.gone()
torch.extra.state.current.real
open("ran", "w")
"""


@pytest.fixture
def sides(project, torch_python):
    for side, text in EXTRA.items():
        packages = site_packages(venv_beside(torch_python, project.folder / side))
        files = {"extra_source.py": text, "stack.py": FINDER.format(side=side)}
        write(packages, {**files, "stack.pth": "import stack"})
    (project.folder / "matrix.yaml").write_text(
        "current: old\nenvironments:\n- {name: old, interpreter: old/bin/python}\n"
        "- {name: new, interpreter: new/bin/python, candidate: true}\n"
    )
    for name in ("qr", "svd"):
        keys = f'{ONE}{WRONG_RESULT}{REMEDY}\ntrigger = {{uses = "torch.{name}()"}}'
        code = "import sys, stack\nassert stack.side == 'old' or sys.argv[1:], 'wrong result'"
        project.add(name, keys, code)


@pytest.fixture
def recorded(project):
    for name in ("qr", "svd"):
        project.add(name, f'{ONE}{WRONG_RESULT}\ntrigger = {{uses = "torch.{name}()"}}')
        project.seen(name, "2.1.9", "passes")
        project.seen(name, "2.2.9", "reproduces")
    return lambda *options: upgrade(project, "2.1.9", "2.2.9", "--offline", *options)


def test_names_and_arguments_that_vanish_are_found_and_guards_are_evaluated(project, sides):
    write(project.folder, {"train.py": TEAM})
    ran, answer = upgrade(project, "old", "new", "--for=train.py")

    lines = {each["name"]: [site["line"] for site in each["sites"]] for each in answer["vanished"]}
    assert lines == {
        "torch.extra.C.method": [6],
        "torch.extra.gone": [2, 21],
        "torch.extra.kept(loud=)": [3, 4],
    }, ran.output
    assert (ran.status, answer["breaks"], answer["touches"]) == (1, ["qr", "svd"], [])
    assert "torch.extra.gone is gone\n      at train.py:2, train.py:21" in ran.output
    assert not (project.folder / "ran").exists()


def test_a_module_that_its_package_hides_behind_an_object_is_not_gone(project, sides):
    packages = site_packages(project.folder / "new/bin/python")
    hide = "import sys, torch.nn.init\nsys.modules['torch.nn'].init = object()\n"
    write(packages, {"extra_source.py": f"{hide}def kept(): ..."})
    code = "from torch.extra import kept\nfrom torch.nn.init import zeros_"
    write(project.folder, {"train.py": code})
    ran, answer = upgrade(project, "old", "new", "--for=train.py", "-k", "qr")
    assert (answer["code"]["looked_for_vanished"], answer["vanished"]) == (True, []), ran.output


def test_code_in_the_matrix_gates_a_run_and_a_name_can_be_accepted(project, sides):
    write(project.folder, {"src/train.py": "import torch.extra\ntorch.extra.gone()"})
    with (project.folder / "matrix.yaml").open("a") as matrix:
        matrix.write("code: src\n")
        matrix.flush()
        ran = project.call("run", "--env=old", "--env=new")
        assert ran.status == 1, ran.output
        assert "Worse: in your code it breaks 1" in ran.output
        assert "2 more break on new, with no sign in your code" in ran.output
        matrix.write("accept: [{repro: torch.extra.gone, reason: dead code}]\n")
    assert project.call("run", "--resume", "--env=old", "--env=new").status == 0
    write(project.folder, {"src/train.py": "import torch\ntorch.qr(x)"})
    assert project.call("run", "--resume", "--env=old", "--env=new").status == 1
    assert "at src/train.py:2" in project.call("report").output


def test_only_what_touches_the_code_gates_and_it_comes_first(project, recorded):
    write(
        project.folder, {"a.py": "import torch\ntorch.eig(x)", "b.py": "import torch\ntorch.qr(x)"}
    )
    ran, answer = recorded("--for=a.py")
    assert (ran.status, answer["breaks"], answer["touches"]) == (3, ["qr", "svd"], []), ran.output
    assert ran.output.startswith("No full answer: torch names that vanish were not looked for\n")
    assert "2 more break on 2.2.9, with no sign in your code" in ran.output
    assert (answer["code"]["looked_for_vanished"], answer["code"]["no_sign"]) == (
        False,
        ["qr", "svd"],
    )

    ran, answer = recorded("--for=a.py", "--for=b.py")
    touch = {"repro": "qr", "certainty": "yes", "sites": [{"file": "b.py", "line": 2}]}
    assert (ran.status, answer["touches"]) == (1, [touch])
    assert ran.output.index("at b.py:2") < ran.output.index("Coverage")


def test_the_verdict_is_only_as_certain_as_the_findings(project, recorded):
    keys = f'{ONE}{WRONG_RESULT}\ntrigger = {{uses = "torch.lu()", when = "it is large"}}'
    project.add("lu", keys)
    project.seen("lu", "2.1.9", "passes")
    project.seen("lu", "2.2.9", "reproduces")
    write(project.folder, {"a.py": "torch.lu(x)", "b.py": "torch.qr(x)"})
    ran, _ = recorded("--for=a.py")
    assert (ran.status, ran.output.partition(":")[0]) == (3, "May be worse")
    assert recorded("--for=a.py", "--for=b.py")[0].output.startswith("Worse:")


def test_verbose_lists_every_line_that_has_to_change(project, recorded):
    write(project.folder, {"a.py": "torch.qr(x)\n" * 5})
    assert "a.py:3 and 2 more" in recorded("--for=a.py")[0].output
    assert "at a.py:5" in recorded("--for=a.py", "-v")[0].output


def test_an_unread_file_that_may_use_torch_is_no_clean_bill(project, recorded):
    write(project.folder, {"src/a.py": "import torch", "src/old.py": "print 'hello'"})
    ran, _ = recorded("--for=src")
    assert "could not be read\n      src/old.py" in ran.output.partition("Coverage")[2], ran.output
    assert "No answer (1)" in ran.output  # Only the names that vanish.
    write(project.folder, {"src/new.py": "import torch\ndef f(:"})
    ran, _ = recorded("--for=src")
    assert "src/new.py" in ran.output.partition("No answer (2)")[2].partition("Coverage")[0]
    assert recorded("--for=typo")[0].status == 2


def test_a_file_name_stays_text(project, recorded):
    write(project.folder, {"src/<b>\x1b[2J.py": "import torch\ntorch.qr(x)"})
    ran, _ = recorded("--for=src", "--markdown=out.md")
    assert "\x1b" not in ran.output
    assert "<b>" not in (project.folder / "out.md").read_text().replace("\\<", "")


def test_show_says_who_is_affected(project):
    trigger = 'uses = "torch.load(weights_only=absent)", backend = "gloo", when = "it is old"'
    project.add("a", f"trigger = {{{trigger}}}")
    words = "your code calls torch.load without weights_only, on gloo, and it is old"
    assert f"You are affected if\n  {words}" in project.call("show", "a").output


LIBRARY = {
    "shapes/__init__.py": "from importlib import import_module\n"
    "def __getattr__(name): return getattr(import_module('shapes.lazy'), name)",
    "shapes/lazy.py": "import helper\ndef Box(): ...",
    "shapes-1.2.dist-info/METADATA": "Name: Shapes\nVersion: 1.2",
    "shapes-1.2.dist-info/RECORD": "shapes/__init__.py,,",
    "helper.py": "from torch.extra import gone",
    "crashing.py": "import ctypes, stack\nif stack.side == 'new': ctypes.string_at(0)",
    "optional.py": "from torch.extra import gone\ndef f(): ...",
    "healthy.py": "open('litter', 'w')",
    "never_worked.py": "raise ImportError",
}
USES_LIBRARIES = """\
import crashing, healthy, never_worked, absent, own
from shapes import Box
try:
    import optional
except ImportError:
    pass
optional.f()
"""


def test_a_library_that_stops_importing_is_named_and_the_teams_code_is_not_run(project, sides):
    for side in EXTRA:
        packages = write(site_packages(project.folder / side / "bin/python"), LIBRARY)
        (packages / "own.pth").write_text(str(project.folder / "elsewhere"))
    write(project.folder, {"train.py": USES_LIBRARIES, "elsewhere/own.py": "import optional"})
    ran, answer = upgrade(project, "old", "new", "--for=train.py", "-k", "qr")

    found = {e["name"]: (e["package"], e["version"], e["dies_in"]) for e in answer["imports"]}
    assert found == {
        "crashing": ("crashing", None, None),
        "optional": ("optional", None, "optional"),
        "shapes.Box": ("shapes", "1.2", "helper"),
    }, ran.output
    breaks, doubts = ran.output.split("May break your code (1)")
    assert "shapes 1.2 no longer imports shapes.Box\n      at train.py:2\n" in breaks
    assert "cannot import name 'gone' from 'torch.extra'" in breaks
    assert "the import dies of SIGSEGV" in breaks
    assert "optional no longer imports\n      at train.py:4\n" in doubts
    assert (ran.status, list(project.folder.glob("litter"))) == (1, [])


def test_a_call_that_lacks_a_new_argument_is_found_and_a_comment_accepts_a_site(project, sides):
    for side, parameters in (("old", "a, b=0"), ("new", "a, b")):
        packages = site_packages(project.folder / side / "bin/python")
        write(packages, {"extra_source.py": f"def kept({parameters}): ..."})
    calls = [
        "kept(1)",
        "kept(1, b=2)",
        "kept(*both)",
        "kept(1)  # repro: accept[torch.extra.kept(b=)] dead",
    ]
    write(project.folder, {"train.py": "\n".join(["from torch.extra import kept", *calls])})
    ran, _ = upgrade(project, "old", "new", "--for=train.py", "-k", "qr")
    breaks, accepted = ran.output.split("Accepted (1)")
    assert "torch.extra.kept(b=) is now required\n      at train.py:2\n" in breaks
    assert "at train.py:5\n      accepted: dead" in accepted


def test_other_random_numbers_are_one_line_and_no_break(project):
    project.add("draws", f'{ONE}{WRONG_RESULT}\ntags = ["other-random-numbers"]')
    project.seen("draws", "2.1.9", "passes")
    project.seen("draws", "2.2.9", "reproduces")
    ran, answer = upgrade(project, "2.1.9", "2.2.9", "--offline")
    assert (ran.status, answer["breaks"], answer["other_random_numbers"]) == (0, [], ["draws"])
    assert ran.output.count("draws") == 1, ran.output
