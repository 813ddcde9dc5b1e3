import pytest

from harness._base.errors import UsageError
from harness._pipeline.matrix import load_matrix
from harness._rules.policy import Acceptance

CLEAN = """\
current: "2.10.0"
environments:
  - torch: "2.10.0"
    python: "3.10"
    packages: ["numpy<2"]
    groups: [default]
  - name: next
    interpreter: envs/next/bin/python
    candidate: true
accept:
  - {repro: a/b, torch: "<2.17", reason: "unused"}
"""


@pytest.fixture
def load(tmp_path):
    def load(text):
        (tmp_path / "matrix.yaml").write_bytes(text if isinstance(text, bytes) else text.encode())
        return load_matrix(tmp_path / "matrix.yaml")

    return load


def test_it_is_read(load, tmp_path):
    matrix = load(CLEAN)
    assert [e.name for e in matrix.environments] == ["2.10.0", "next"]
    assert [e.name for e in matrix.group("default")] == [matrix.current] == ["2.10.0"]
    assert matrix.find("next").interpreter == str(tmp_path / "envs/next/bin/python")
    assert matrix.find("2.10").python == "3.10"


@pytest.mark.parametrize(
    "typed",
    [
        CLEAN.replace('"2.10.0"', "2.10").replace('"3.10"', "3.10"),
        CLEAN.replace("\n", "\r\n\r\n"),
        CLEAN.encode("utf-8-sig"),
        CLEAN.encode("utf-16"),
        CLEAN.replace("true", "Yes").replace("[default]", "Default"),
        CLEAN.replace("    candidate", "    groups:\n    candidate"),
        CLEAN.replace('python: "3.10"', '<<: {python: "3.10"}'),
    ],
    ids=["unquoted", "crlf", "bom", "utf-16", "case", "empty key", "merge"],
)
def test_quoting_encoding_and_case_make_no_difference(load, typed):
    assert load(typed) == load(CLEAN)


@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [
        ("groups", "group", ":6: environments[0].group: unknown key; did you mean 'groups'?"),
        ('current: "2.10.0"', "current: 2.11", ":1: current: '2.11' is not under environments"),
        ('- torch: "2.10.0"', "- torch: two", ":3: environments[0].torch: 'two' is not a torch"),
        ("- name: next", "- name: ../x", ":7: environments[1].name: names a file"),
        ("- name: next", "- name: 2.10.0", ":7: environments[1]: '2.10.0' is listed twice"),
        ("- name: next\n   ", "-", ":7: environments[1]: needs a 'name'"),
        ("  - name: next", "    torch: 2.9", ":7: 'torch' is given twice; is a '-' missing"),
        ("candidate: true", "torch: 2.9", ":9: environments[1].torch: is for environments that"),
        ('current: "2.10.0"', "", ":9: environments[1].candidate: needs a top-level 'current'"),
        ("<2.17", "soon", ":11: accept[0].torch: 'soon' is not a version"),
        (', reason: "unused"', "", ":11: accept[0].reason: is required"),
        ("numpy<2", "--upgrade", ":5: environments[0].packages[0]"),
        ("    python", "\tpython", ":4: not valid YAML"),
        (CLEAN, "", "list at least one entry under 'environments'"),
        (CLEAN, "- 2.6", "must be a table"),
        (CLEAN, "a: &a [*a]", "levels"),
        (CLEAN, "[" * 5000, "deep"),
    ],
    ids=range(17),
)
def test_a_mistake_is_reported_with_its_line_and_how_to_fix_it(load, old, new, expected):
    with pytest.raises(UsageError) as caught:
        load(CLEAN.replace(old, new))
    assert expected in str(caught.value)


def test_an_acceptance_covers_nightlies_of_its_releases():
    accept = Acceptance(repro="a/b", torch="<2.17", reason="unused")
    assert accept.covers("a/b", "2.16.0.dev20260101+cpu")
    assert not accept.covers("a/b", "2.17.0.dev20260101")
    assert not accept.covers("a/c", "2.16.0")
