"""Which files are read, and what is said of the others."""

import json
import os

import pytest

from harness._base.errors import UsageError
from tests.code.support import findings, places, write

USES = 'uses = "torch.jit.script"'
CODE = "import torch\ntorch.jit.script(f)\n"


def notebook(*cells):
    code = [{"cell_type": "code", "source": each.splitlines(keepends=True)} for each in cells]
    return json.dumps({"cells": [{"cell_type": "markdown", "source": CODE}, *code]})


def test_a_notebook_is_read_cell_by_cell_with_its_magics(tmp_path):
    cells = [
        "%matplotlib inline\nfrom torch import jit\nfiles = !ls",
        "%%bash\ntorch.jit.script is not Python here",
        "%%time\nfor _ in x:\n    !echo \\\n       more\n    %time jit.script(f)\njit?",
        "def broken(:",
    ]
    found = findings(tmp_path, USES, {"a.ipynb": notebook(*cells), ".ipynb_checkpoints/b.py": CODE})
    assert places(found.touches["r"]) == ["a.ipynb, cell 4:5"]
    assert [(each.reason[:7], each.may_use_torch) for each in found.unread] == [("cell 5:", True)]


def test_cells_that_only_ipython_accepts_are_read(tmp_path):
    cells = ["pip install -U torch\n", "?torch.jit", "\n # Pasted\n if x:\n   torch.jit.script(f)"]
    found = findings(tmp_path, USES, {"a.ipynb": notebook(*cells)})
    assert (places(found.touches["r"]), found.unread) == (["a.ipynb, cell 4:4"], [])


@pytest.mark.parametrize(
    "cell",
    [
        "%%writefile -a train.py\n    CALL",
        '%%file "my train.py"\nCALL',
        "%%python\nCALL",
        "%%script python3 --bg\nCALL",
        "%%px --targets 0\nCALL",
        "%%capture\n%%from_an_extension\nCALL",
        "%%timeit -n 3\nCALL",
        "%%timeit x = CALL\nx()",
        "x, self.y = %time CALL",
        "if x:\n    best = %timeit -o -n 10 -r3 CALL",
        "%time\n%lprun -f g CALL",
        "%px CALL",
    ],
)
def test_python_behind_a_magic_is_read(tmp_path, cell):
    cells = "import torch", cell.replace("CALL", "torch.jit.script(f)")
    found = findings(tmp_path, USES, {"a.ipynb": notebook(*cells)})
    line = cell.partition("CALL")[0].count("\n") + 1
    assert (places(found.touches["r"]), found.unread) == ([f"a.ipynb, cell 3:{line}"], [])


def test_only_a_cell_in_an_unknown_language_is_named_as_unread(tmp_path):
    magics = "%%capture\n%%bash", "%%writefile notes.txt", "%%script false", "%%cython"
    cells = [f"{magic}\ncdef torch.jit.script(f)" for magic in magics]
    found = findings(tmp_path, USES, {"a.ipynb": notebook(*cells)})
    assert [each.reason[:7] for each in found.unread] == ["cell 5:"]


@pytest.mark.parametrize(
    ("name", "content", "may_use_torch"),
    [
        ("old.py", "print 'hello'", False),
        ("new.py", "import torch\ndef f(:", True),
        ("wide.py", CODE.encode("utf-16"), True),
        ("nul.py", b"torch\0", True),
        ("deep.py", "x = " + "torch + " * 50_000 + "1", True),
        ("a.ipynb", "{", True),
        ("b.ipynb", "[1]", True),
    ],
    ids=lambda value: str(value)[:10],
)
def test_a_file_that_cannot_be_read_is_named_and_the_rest_are_read(
    tmp_path, name, content, may_use_torch
):
    found = findings(tmp_path, USES, {name: content, "train.py": CODE})
    assert [(os.path.basename(f.file), f.may_use_torch) for f in found.unread] == [
        (name, may_use_torch)
    ]
    assert places(found.touches["r"]) == ["train.py:2"]


def test_a_virtual_environment_is_left_out_unless_its_package_is_given(tmp_path):
    package = "lib/python3.11/site-packages/lib"
    files = {"a.py": "", ".venv/pyvenv.cfg": "", "env/conda-meta/history": ""}
    files |= {f"{folder}/{package}/b.py": CODE for folder in (".venv", "env")}
    found = findings(tmp_path, USES, files)
    assert (found.files, found.touches) == (1, {})
    assert list(map(os.path.basename, found.left_out)) == [".venv", "env"]
    given = findings(tmp_path, USES, {}, paths=[tmp_path / "team/.venv" / package])
    assert places(given.touches["r"]) == ["b.py:2"]


def test_links_pipes_cycles_and_commands_without_a_suffix(tmp_path):
    team = write(tmp_path / "team", {"train": f"#!/usr/bin/env python3\n{CODE}"})
    write(team, {"a.py": "import b", "b.py": "from a import *"})
    (team / "train").chmod(0o755)
    (team / "loop").symlink_to(team)
    (team / "gone.py").symlink_to("nowhere")
    os.mkfifo(team / "pipe.py")
    found = findings(tmp_path, USES, {}, paths=[team, team / "a.py"])
    assert places(found.touches["r"]) == ["train:3"]
    assert [os.path.basename(each.file) for each in found.unread] == ["gone.py", "pipe.py"]


def test_long_chains_of_imports_and_of_elif_are_read(tmp_path):
    files = {f"m{n:03}.py": f"import m{n + 1:03}" for n in range(300)}
    files["m300.py"] = "if a: pass\n" + "elif a: pass\n" * 500 + "else: torch.jit.script(f)"
    found = findings(tmp_path, USES, files)
    assert (places(found.touches["r"]), found.unread) == (["m300.py:502"], [])


def test_a_path_with_no_code_is_refused(tmp_path):
    with pytest.raises(UsageError, match="no Python file"):
        findings(tmp_path, USES, {"README.md": CODE})
    with pytest.raises(UsageError, match="typo: there is no such file"):
        findings(tmp_path, USES, {}, paths=[tmp_path / "typo"])
