import pytest

from harness._catalogue.repro import ReproFile


@pytest.mark.parametrize(
    ("keys", "code", "fresh"),
    [
        ("", '"""Cause."""\nimport os, numpy\nrank = os.environ["RANK"]\nimport torch', False),
        ("", "try:\n  from torch import new\nexcept ImportError:\n  pass", False),
        ('env = {TORCH_DISTRIBUTED_DEBUG = "DETAIL"}', "import torch", False),
        ('env = {LD_LIBRARY_PATH = "/lib"}', "import torch", True),
        ("fresh = true", "import torch", True),
        ("needs = {gpus = 1}", "import torch", True),
        ('symptom = {signal = "SIGABRT", phase = "exit"}', "import torch", True),
        ('symptom = {prints = "deprecated"}', "import torch", True),
        ("", 'import os\nos.environ["A"] = "1"\nimport torch', True),
        ("", 'import os\nold = os.environ.setdefault("A", "1")\nimport torch', True),
        ("", "import pyarrow\nimport torch", True),
        ("", "def main():\n  import torch", True),
        ("", 'import os, torch\nos.environ["TORCHDYNAMO_DISABLE"] = "1"', True),
    ],
)
def test_fresh_ranks_are_chosen_where_a_fork_would_differ(project, keys, code, fresh):
    file = ReproFile(project.add("r", keys, code), project.catalogue)
    assert file.read().needs_fresh == fresh


@pytest.mark.parametrize(
    ("code", "fresh"),
    [
        ("order = list({'a', 'b'})", True),
        ("for name in set(names): pass", True),
        ("names = [*(ours.keys() - theirs.keys())]", True),
        ("assert hash('a') % 2 == 0", True),
        ("store.set('key', 'value')", False),
        ("assert name in {'a', 'b'}", False),
        ("names = sorted(set(ours) - set(theirs))", False),
    ],
)
def test_code_whose_order_depends_on_the_hash_seed_needs_fresh_ranks(project, code, fresh):
    (project.catalogue / "helper.py").write_text(code)
    for body in (code, "import helper"):
        file = ReproFile(project.add("a", "", "import torch", body), project.catalogue)
        assert file.read().needs_fresh == fresh
