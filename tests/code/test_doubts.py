"""What reading rules out, unusual ways to reach torch, and the comments that accept a site."""

import subprocess

import pytest

from tests.code.support import certainty, findings, places, write

VERBOSE = 'uses = "torch.optim.lr_scheduler.StepLR(verbose=...)"'
FROM = "from torch.optim.lr_scheduler import StepLR"
CALL = "StepLR(o, verbose=True)"
WHOLE = f"torch.optim.lr_scheduler.{CALL}"


@pytest.mark.parametrize(
    "files",
    [
        f"torch = anything()\n{WHOLE}",
        f"from library import torch\n{WHOLE}",
        f"def test(torch): {WHOLE}",
        f"torch, optim = both()\noptim.lr_scheduler.{CALL}",
        f"from library import *\noptim.lr_scheduler.{CALL}",
        f"a, b = torch.nn, torch.optim.lr_scheduler\nb.{CALL}",
        f"m = importlib.import_module('torch.optim.lr_scheduler')\nm.{CALL}",
        f"def use(): {CALL}\ndef load():\n    global StepLR\n    {FROM}",
        f"{FROM} as S\nclass T:\n    StepLR = S\n    def f(self): self.{CALL}",
        f"if '+cu' in torch.__version__: {WHOLE}",
        f"match x:\n    case 1 if {WHOLE}: pass",
        {
            "p/__init__.py": "",
            "p/a.py": f"from . import b\n{FROM}",
            "p/b.py": f"from .a import StepLR\n{CALL}",
        },
        {
            "p/__init__.py": "",
            "p/q/__init__.py": "",
            "p/q/c.py": FROM,
            "a.py": f"import p.q.c\np.q.c.{CALL}",
        },
        {"src/p/c.py": FROM, "scripts/a.py": f"from p.c import StepLR\n{CALL}"},
        {".scripts/a.py": WHOLE},
        {"train-v1.5": f"#!/usr/bin/env -S uv run\n{WHOLE}"},
    ],
)
def test_torch_is_followed_however_the_code_comes_by_it(tmp_path, files):
    assert certainty(tmp_path, VERBOSE, files) == "yes"


@pytest.mark.parametrize(
    ("uses", "code", "expected"),
    [
        ("torch.optim.Adam", "from torch.optim import Adam\nKINDS = {'adam': Adam}", None),
        ("torch.optim.Adam", "isinstance(o, torch.optim.Adam)", None),
        ("torch.optim.Adam", "make(torch.optim.Adam)", "maybe"),
        ("torch.bfloat16", "def f(d: torch.bfloat16): return d in (torch.bfloat16,)", None),
        ("torch.bfloat16", "x.to(torch.bfloat16)", "maybe"),
        ("torch.Mode.FAST", "options = {'mode': torch.Mode.FAST}", "maybe"),
        ("torch.f(eps=0)", "torch.f(eps=self.eps)", None),
        ("torch.f(eps=0)", "def f(eps=0): torch.f(eps=eps)", "maybe"),
        ("torch.f(names=...)", "d = {'dtype': t}\ntorch.f(**d)\ng(names=1)", None),
        ("torch.f(names=...)", "d = {'dtype': t}\nd[k] = v\ntorch.f(**d)\ng(names=1)", "maybe"),
        ("torch.f(names=...)", "d = {}\nd.update(e)\ntorch.f(**d)\ng(names=1)", "maybe"),
        ("torch.f(names=...)", "import pandas\ntorch.f(**d)\npandas.g(names=1)", None),
        ("torch.f(b=(int, ...))", """d = loads('{"b": [0, 0.9]}')\ntorch.f(**d)""", "maybe"),
        ("torch.f(b=(int, ...))", """d = loads('{"b": [0.5, 0.9]}')\ntorch.f(**d)""", None),
        ("torch.compile(model@0=not function)", "@torch.compile\ndef f(): ...", None),
        ("torch.compile(model@0=not function)", "def f(x): ...\ntorch.compile(f)", None),
        ("torch.compile(model@0=not function)", "torch.compile(model)", "maybe"),
    ],
)
def test_a_doubt_needs_more_than_a_name(tmp_path, uses, code, expected):
    assert certainty(tmp_path, f'uses = "{uses}", when = "it rains"', code) == expected


@pytest.mark.parametrize(
    ("code", "expected"),
    [
        ("class Own:\n    def qr(self): ...\ndef f(x): x.qr()", None),
        ("class Own:\n    def qr(self): return self.data.qr()", "maybe"),
        ("x = torch.ones(1)\nif flag: x = other\nx.qr()", "maybe"),
        ("x = torch.ones(1)\nif flag: x = torch.eye(1)\nx.qr()", "yes"),
    ],
)
def test_a_member_of_an_unknown_class_is_never_certain(tmp_path, code, expected):
    assert certainty(tmp_path, 'uses = "torch.Tensor.qr()"', code) == expected


@pytest.mark.parametrize(
    ("code", "expected"),
    [
        ("x.clamp(0)", "maybe"),
        ("f(x.clamp(0), y.item())", "maybe"),
        ("(x + y.detach()).clamp(0)", "maybe"),
        ("with torch.no_grad():\n    with torch.enable_grad(): x.clamp(0)", "maybe"),
        ("with torch.no_grad(): pass\nx.clamp(0)", "maybe"),
        ("with torch.no_grad(): x.clamp(0)", None),
        ("@torch.no_grad()\ndef f(x): x.clamp(0)", None),
        ("class F(torch.autograd.Function):\n    def forward(ctx, x): x.clamp(0)", None),
        ("torch.norm(p.data).clamp(0)", None),
        ("x.clamp(0).sum().item()", None),
    ],
)
def test_a_change_of_a_gradient_spares_a_call_that_has_none(tmp_path, code, expected):
    trigger = 'uses = "torch.Tensor.clamp()", gradient = true, when = "it ties"'
    assert certainty(tmp_path, trigger, code) == expected


def test_a_regex_for_the_file_narrows_a_trigger_to_its_lines(tmp_path):
    trigger = """uses = "torch.a", in_file = 'a *=[^=]', when = "it is assigned\""""
    assert certainty(tmp_path, trigger, "torch.a") is None
    assert places(findings(tmp_path, trigger, "torch.a\ntorch.a = 1").touches["r"]) == [
        "train.py:2"
    ]


IS_NEW = "torch.__version__ >= '2.10'"


@pytest.mark.parametrize(
    "code",
    [
        f"def test():\n    if {IS_NEW}: pytest.skip()\n    torch.qr(x)",
        f"@pytest.mark.skipif({IS_NEW}, reason='')\ndef test(): torch.qr(x)",
        f"old = pytest.mark.skipif(condition={IS_NEW})\n@old\nclass T:\n def test(s): torch.qr(x)",
        f"pytestmark = [pytest.mark.skipif({IS_NEW})]\ndef test(): torch.qr(x)",
        f"@unittest.skipUnless(not {IS_NEW}, '')\ndef test(): torch.qr(x)",
    ],
)
def test_a_test_that_is_skipped_does_not_reach_its_lines(tmp_path, code):
    assert certainty(tmp_path, 'uses = "torch.qr"', code) is None
    assert certainty(tmp_path, 'uses = "torch.qr"', code, to="2.9.1") == "yes"


def test_comparing_with_one_backend_does_not_rule_out_the_other(tmp_path):
    code = "import torch.distributed as d\nif d.get_backend() == d.Backend.NCCL: pass\nd.gather(x)"
    assert (
        certainty(tmp_path, 'uses = "torch.distributed.gather", backend = "gloo"', code) == "maybe"
    )


def test_what_git_ignores_and_repros_are_not_the_teams_code(tmp_path):
    draft = "# /// script\n# [tool.repro]\n# ///\ntorch.qr"
    files = {".gitignore": "build/", "a.py": "", "build/a.py": "torch.qr", "drafts/a.py": draft}
    subprocess.run(["git", "init", "-q", write(tmp_path / "team", files)], check=True)
    assert certainty(tmp_path, 'uses = "torch.qr"', files) is None
    assert certainty(tmp_path, 'uses = "torch.qr"', {}, paths=[tmp_path / "team/build"]) == "yes"


def test_deep_folders_and_an_odd_encoding_end_in_no_traceback(tmp_path):
    folder = write(tmp_path / "team", {"a.py": "# coding: hex\n"})
    for _ in range(1100):
        (folder := folder / "d").mkdir()
    (folder / "b.py").write_text("torch.qr")
    try:
        found = findings(tmp_path, 'uses = "torch.qr"', {})
    finally:
        subprocess.run(["rm", "-r", tmp_path / "team/d"], check=True)  # pytest's own would recurse.
    assert (found.touches["r"].certainty, len(found.unread)) == ("yes", 1)


def test_a_file_that_does_not_parse_may_get_torch_from_another(tmp_path):
    files = {"common.py": FROM, "a.py": "from common import StepLR\ndef f(:"}
    assert [each.may_use_torch for each in findings(tmp_path, VERBOSE, files).unread] == [True]


def test_a_comment_accepts_one_name_at_one_line(tmp_path):
    lines = [
        "torch.qr(x)  # noqa # Repro: accept[other, r] it is small\r",
        "torch.qr(x)  # repro: accept[other] not this one",
        "torch.qr('# repro: accept[r] in a string')",
    ]
    touch = findings(tmp_path, 'uses = "torch.qr"', "\n".join(lines)).touches["r"]
    assert (places(touch), touch.accepted) == (["train.py:2", "train.py:3"], None)
    assert findings(tmp_path, 'uses = "torch.qr"', lines[0]).touches["r"].accepted == "it is small"
