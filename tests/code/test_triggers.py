"""Which code a trigger fires on, and how certainly."""

import keyword

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from devtools.environments import PROJECT
from harness._catalogue.discovery import find_repro
from harness._code.files import find_files
from harness._code.review import Code, Installed
from tests.code.support import certainty, findings, places, write

VERBOSE = 'uses = "torch.optim.lr_scheduler.*LR(verbose@4=...)"'
STEP = "torch.optim.lr_scheduler.StepLR"


@pytest.mark.parametrize(
    "code",
    [
        f"import torch\n{STEP}(o, 1, verbose=True)",
        f"import torch\n{STEP}(o, 1, 0.1, -1, False)",
        "import torch.optim as o\no.lr_scheduler.StepLR(x, verbose=v)",
        "from torch.optim.lr_scheduler import StepLR as S\nS(o, verbose=1)",
        "from torch.optim.lr_scheduler import *\nStepLR(o, verbose=1)",
        "from torch.optim.lr_scheduler import *\n@cache\ndef f(): StepLR(o, verbose=1)",
        "def f():\n    return S(o, verbose=1)\nfrom torch.optim.lr_scheduler import StepLR as S",
        f"import torch\nmake = {STEP}\nmake(o, verbose=1)",
        f"import functools, torch\nfunctools.partial({STEP}, verbose=1)",
        "import torch\ngetattr(torch.optim.lr_scheduler, 'StepLR')(o, verbose=1)",
        f"class S({STEP}):\n    def __init__(self, o): super().__init__(o, 1, verbose=True)",
        f"class S({STEP}):\n    def __init__(self, o): {STEP}.__init__(self, o, 1, 1, 1, True)",
        f"class S({STEP}): pass\nS(o, verbose=True)",
        f"x = [lambda o: f'{{{STEP}(o, verbose=1)}}' for _ in y]",
        f"match x:\n    case 1: {STEP}(o, verbose=1)",
    ],
)
def test_a_call_is_found_however_it_is_spelt(tmp_path, code):
    assert certainty(tmp_path, VERBOSE, code) == "yes"


@pytest.mark.parametrize(
    "code",
    [
        f"import torch\n{STEP}(o, 1, 0.1, -1)",
        f'"""{STEP}(o, verbose=True)"""\n# {STEP}(o, verbose=True)',
        "from mine import StepLR\nStepLR(o, verbose=True)",
        "from torch.optim.lr_scheduler import StepLR\ndef f(StepLR): StepLR(o, verbose=True)",
        f"import torch\nprint(verbose=True)\nisinstance(x, {STEP})",
        f"import torch\n{STEP}(o, **options)",  # Nothing in the code says `verbose`.
    ],
)
def test_what_only_looks_like_the_call_is_no_sign(tmp_path, code):
    assert certainty(tmp_path, VERBOSE, code) is None


@pytest.mark.parametrize(
    "files",
    [
        f"options = dict(verbose=True)\n{STEP}(o, **options)",
        f"{STEP}(o, *rest)",
        f"kinds = {{'step': {STEP}}}\nkinds[name](o, verbose=True)",
        {"train.py": f"{STEP}(o, **config)", "big.yaml": "scheduler:\n  verbose: true"},
        {"train.py": "", "big.yaml": f"scheduler:\n  _target_: {STEP}\n  verbose: true"},
    ],
)
def test_arguments_that_cannot_be_seen_are_a_maybe(tmp_path, files):
    assert certainty(tmp_path, VERBOSE, files) == "maybe"


@pytest.mark.parametrize(
    ("condition", "arguments", "expected"),
    [
        ("a=absent or True", "", "yes"),
        ("a=absent or True", "a=False", None),
        ("a=absent or True", "**options", "maybe"),
        ("a=absent or True", "a=flag", "maybe"),
        ("a=absent or True", "a=YES", "yes"),
        ("a=not None", "a=None", None),
        ("a=not None", "", None),
        ("a@1=(int, ...)", "x, (0, b)", "yes"),
        ("a@1=(int, ...)", "x, (0.0, 0.9)", None),
        ("a=-1", "a=-1", "yes"),
        ("a=not int", "a=len(x)", None),
        ("a=not int", "a=x.shape[0]", None),
        ("a=not int", "a=x.size(1)", None),
        ("a=not int", "a=x.size()", "maybe"),
        ("a=float", "a=float(x)", "yes"),
        ("a=2", "a=int(x)", "maybe"),
        ("a=0", "a=int(x)", None),  # Nothing in the code sets it to 0.
        ("a=not (None or 0)", "a=0", None),
        ("a=torch.half", "a=torch.half", "yes"),
        ("a=torch.half", "a=torch.float", None),
        ("a=torch.half", "a=torch.half if x else torch.float", "maybe"),
    ],
)
def test_conditions_on_arguments(tmp_path, condition, arguments, expected):
    code = f"import torch\nYES = True\ntorch.f({arguments})"
    assert certainty(tmp_path, f'uses = "torch.f({condition})"', code) == expected


@pytest.mark.parametrize(
    ("code", "expected"),
    [
        ("o = torch.optim.SGD(p)\no.load_state_dict(s)", "yes"),
        ("def f(o: torch.optim.Optimizer): o.load_state_dict(s)", "yes"),
        (
            "class T:\n    def a(self): self.o = torch.optim.sgd.SGD(p)\n"
            "    def b(self): self.o.load_state_dict(s)",
            "yes",
        ),
        ("def f(thing): thing.load_state_dict(s)", "maybe"),
        ("def f(model): model.load_state_dict(s)", None),
        ("m = torch.nn.Linear(1, 1)\nm.load_state_dict(s)", None),
        ("import pandas\nd = pandas.read_csv(f)\nd.load_state_dict(s)", None),
        ("''.load_state_dict(s)", None),
        ("class T:\n    def a(self): self.load_state_dict = f; self.load_state_dict(s)", None),
        ("class T(Theirs):\n    def a(self): self.load_state_dict(s)", "maybe"),
    ],
)
def test_a_member_is_certain_only_if_its_object_is(tmp_path, code, expected):
    trigger = 'uses = "torch.optim.Optimizer.load_state_dict()"'
    assert certainty(tmp_path, trigger, f"import torch\n{code}") == expected


@pytest.mark.parametrize(
    ("backend", "expected"),
    [("'gloo'", "yes"), ("'nccl'", None), ("'nccl' if x else 'gloo'", "maybe"), ("", "maybe")],
)
def test_a_bug_of_gloo_does_not_alarm_a_team_on_nccl(tmp_path, backend, expected):
    files = {
        "start.py": f"import torch.distributed as dist\ndist.init_process_group({backend})",
        "step.py": "import torch.distributed as d\nif d.get_backend() != 'gloo': d.gather(x)",
    }
    trigger = 'uses = "torch.distributed.gather()", backend = "gloo"'
    assert certainty(tmp_path, trigger, files) == expected


def test_an_object_that_is_named_like_the_class_comes_first(tmp_path):
    trigger = 'uses = "torch.optim.Optimizer.load_state_dict()"'
    code = "def f(thing, opt):\n    thing.load_state_dict(s)\n    opt.load_state_dict(s)"
    assert places(findings(tmp_path, trigger, code).touches["r"]) == ["train.py:3", "train.py:2"]


def test_every_condition_must_hold_and_the_first_gives_the_site(tmp_path):
    trigger = 'uses = ["torch.a()", "torch.b()"]'
    assert certainty(tmp_path, trigger, "torch.a()") is None
    assert certainty(tmp_path, trigger, {"other.py": "torch.b()"}) == "maybe"
    touch = findings(tmp_path, trigger, "torch.b()\ntorch.a()").touches["r"]
    assert (touch.certainty, places(touch)) == ("yes", ["train.py:2"])


def test_a_condition_in_words_and_a_repro_without_triggers_are_a_maybe(tmp_path):
    touch = findings(tmp_path, 'uses = "torch.a", when = "it rains"', "torch.a").touches["r"]
    assert (touch.certainty, touch.doubt) == ("maybe", "it rains")
    assert certainty(tmp_path, "", "pass") == "maybe"


@pytest.mark.parametrize(
    ("body", "expected"),
    [("def a(self): ...", "yes"), ("def a(self): ...\n    def b(self): ...", None), ("pass", None)],
)
def test_a_subclass_is_followed_through_the_teams_own_modules(tmp_path, body, expected):
    files = {
        "pkg/__init__.py": "from .base import Base",
        "pkg/base.py": "from torch.utils.data.dataset import Subset\nclass Base(Subset): pass",
        "a_train.py": f"import pkg\nclass Mine(pkg.Base):\n    {body}",
    }
    trigger = 'subclasses = "torch.utils.data.Subset", overrides = "a", inherits = "b"'
    assert certainty(tmp_path, trigger, files) == expected


@pytest.mark.parametrize(
    ("files", "expected"),
    [
        ("import os\nos.environ['LEVEL'] = 'DETAIL'", "yes"),
        ("import os\nos.environ['LEVEL'] = level", "maybe"),
        ("import os\nos.environ['LEVEL'] = 'INFO'", None),
        ({"a.py": "", "run.sh": "export LEVEL=DETAIL\r\n"}, "yes"),
        ({"a.py": "", "run.sh": "# export LEVEL=DETAIL\nMY_LEVEL=DETAIL"}, None),
        ({"a.py": "", "job.yaml": "env:\n  LEVEL: detail"}, "yes"),
        ({"a.py": "", "Dockerfile": "ENV LEVEL=$WANTED"}, "maybe"),
    ],
)
def test_a_variable_is_found_in_python_and_in_launch_scripts(tmp_path, files, expected):
    assert certainty(tmp_path, 'variable = "LEVEL=DETAIL"', files) == expected


def test_an_error_that_changed_its_type_touches_only_code_that_catches_it(tmp_path):
    trigger = 'uses = "torch.cat()", catches = "RuntimeError"'
    assert certainty(tmp_path, trigger, "torch.cat(x)") is None
    assert certainty(tmp_path, trigger, "try: torch.cat(x)\nexcept RuntimeError: pass") == "yes"


NAMES = st.from_regex(r"[a-z]{2,8}_", fullmatch=True).filter(lambda n: not keyword.iskeyword(n))


@settings(max_examples=25)
@given(alias=NAMES, blank_lines=st.integers(0, 5), ending=st.sampled_from(["\n", "\r\n"]))
def test_names_blank_lines_and_line_ends_change_only_the_line(
    tmp_path_factory, alias, blank_lines, ending
):
    lines = [f"\ufefffrom torch import jit as {alias}", *[""] * blank_lines, f"{alias}.trace(f)"]
    files = {"train.py": ending.join(lines).encode()}
    found = findings(tmp_path_factory.mktemp("code"), 'uses = "torch.jit.trace()"', files)
    assert places(found.touches["r"]) == [f"train.py:{blank_lines + 2}"]


@pytest.mark.parametrize(
    ("parameter", "expected"),
    [
        ("mask: torch.Tensor", "yes"),
        ("mask: torch.Tensor, other=None", "yes"),
        ("mask: torch.Tensor = None", "maybe"),
        ("*, mask: torch.Tensor = None", "maybe"),
        ("mask: Optional[torch.Tensor]", "maybe"),
        ("mask: torch.Tensor | None", "maybe"),
    ],
)
def test_an_optional_parameter_may_be_none(tmp_path, parameter, expected):
    code = f"def f({parameter}): torch.attend(mask=mask)"
    assert certainty(tmp_path, 'uses = "torch.attend(mask=not None)"', code) == expected


@pytest.mark.parametrize(
    ("name", "error", "expected"),
    [
        ("torch.jit.script", "AttributeError", None),
        ("torch._dynamo.config.level", "AttributeError", "yes"),
        ("torch.backends.cudnn.allow_tf32", "RuntimeError", "yes"),
    ],
)
def test_a_lost_name_can_still_be_assigned_unless_it_is_a_setting(tmp_path, name, error, expected):
    keys = f'symptom = {{raises = "{error}"}}'
    assert certainty(tmp_path, f'uses = "{name}"', f"{name} = mine", keys=keys) == expected


@pytest.mark.parametrize(
    ("name", "text", "fires"),
    [
        ("run.sh", "torchrun --max-restarts=3 train.py", True),
        ("run.sh", 'torchrun --max_restarts "$RESTARTS" train.py', True),
        ("run.sh", "export PET_MAX_RESTARTS=3", True),
        ("run.sh", "torchrun --max-restarts=0 train.py", False),
        ("job.yaml", "elasticPolicy:\n  maxRestarts: 10", True),
        ("job.yaml", "args:\n- --max-restarts\n- '0'", False),
        ("run.py", "run(['torchrun', '--max-restarts', '3'])", True),
        ("run.py", "from torch.distributed.launcher import LaunchConfig as C\nC(1, 1, 2)", True),
        ("run.py", "torch.distributed.launcher.api.LaunchConfig(max_restarts=0)", False),
    ],
)
def test_each_way_to_allow_restarts_is_a_sign(tmp_path, name, text, fires):
    repro = find_repro("elastic/restart_stale_store", [PROJECT / "repros"]).read()
    code = Code(find_files([write(tmp_path, {"train.py": "import torch", name: text})]), [repro])
    side = Installed("2.16.0", "2.16.0", None)
    assert bool(code.review(side, side).touches) == fires
