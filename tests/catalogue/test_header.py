import contextlib

import pytest
from hypothesis import given
from hypothesis import strategies as st

from harness._base.errors import HeaderError
from harness._catalogue.header import ReproTable, Symptom, parse_header
from harness._catalogue.repro import ReproFile
from tests.support import source

FULL = source(
    """
    source = "https://example.org/1"
    kind = "change"
    reach = "few"
    trigger = {uses = "torch.qr()"}
    fidelity = "analogue"
    ranks = 3
    env = {A = "b", N = 1}
    timeout = 2.5
    attempts = 4
    fresh = true
    needs = {gpus = 1, programs = ["cc"], modules = ["m"], machine = "x86_64"}
    tags = ["slow"]
    refusal = {raises = "ValueError", match = "not supported"}
    handoff = {write = ["w"], read = ["r"]}
reported_as = "other words"
in_reports = {needs = "a", unless = ["b", "c"]}
parameters = {size = {min = 1, max = 8}}
    [[tool.repro.symptom]]
    raises = "torch.distributed.DistError"
    match = "é"
    at = "y"
    rank = 0
    also = [{hangs = "z", busy = true, rank = 2}]
    [[tool.repro.symptom]]
    signal = "segv"
    phase = "Exit"
    [[tool.repro.remedy]]
    summary = "do it"
    args = ["--n", 8]
    """,
    "print('é')",
    dependencies='dependencies = ["torch>=2"]\n# requires-python = ">=3.9"',
)


def read(tmp_path, data):
    (tmp_path / "r.py").write_bytes(data)
    return ReproFile(tmp_path / "r.py", tmp_path).read()


def test_every_key_is_read():
    header = parse_header(FULL)
    assert header.model_fields_set >= set(ReproTable.model_fields)
    assert header.env == {"A": "b", "N": "1"}
    assert header.symptom[0].raises == "DistError"
    assert header.symptom[0].also == (Symptom(hangs="z", busy=True, rank=2),)
    assert header.symptom[1] == Symptom(signal="SIGSEGV", phase="exit")
    assert header.remedy[0].args == ("--n", "8")
    assert (header.dependencies, header.requires_python) == (("torch>=2",), ">=3.9")


def test_defaults():
    header = parse_header(source())
    assert (header.ranks, header.timeout, header.attempts, header.fresh) == (2, 60, 1, False)
    assert (header.kind, header.fidelity, header.symptom) == ("bug", "exact", ())


@pytest.mark.parametrize(
    ("keys", "expected"),
    [
        ("rank = 2", "rank: unknown key; did you mean 'ranks'?"),
        ("Timeout = 2", "Timeout: unknown key; did you mean 'timeout'?"),
        ('symptom = [{raise = "E"}]', "symptom[0].raise: unknown key; did you mean 'raises'?"),
        ('symptom = {hangs = "("}', "symptom[0].hangs: bad regular expression"),
        ('refusal = {raises = "E"}', "refusal[0]: needs 'raises' and 'match'"),
        ('symptom = {hangs = ""}', "symptom[0].hangs"),
        ("symptom = {exits = 1, rank = 2}", "symptom[0].rank: there is no rank 2"),
        ("symptom = {exits = 1, rank = -1}", "symptom[0].rank"),
        ("symptom = {exits = 1, rank = true}", "symptom[0].rank"),
        ("symptom = {exits = 1, also = [{exits = 2, rank = 9}]}", "symptom[0].also[0].rank"),
        ("symptom = {exits = 1, also = [{exits = 2, also = [{exits = 3}]}]}", "flat list"),
        ('symptom = {exits = 1, hangs = "x"}', "has hangs and exits"),
        ('symptom = {match = "x"}', "exactly one of"),
        ('symptom = {prints = "x", at = "y"}', "symptom[0].at: goes with raises or signal"),
        ("symptom = {exits = 77}", "means skipped"),
        ('symptom = {signal = "SIGSEV"}', "did you mean 'SIGSEGV'?"),
        ('symptom = {raises = "RuntimeError: boom"}', "put its text in 'match'"),
        ('kind = "bugs"', "kind: 'bugs' is unknown; did you mean 'bug'?"),
        ("ranks = 0", "ranks: must be greater than or equal to 1"),
        ("ranks = 1000", "ranks: must be less than or equal to 128"),
        ("timeout = nan", "timeout"),
        ('remedy = {summary = "x"}', "remedy[0]: needs 'args' or 'env'"),
        ('env = {PYTHONOPTIMIZE = "1"}', "env.PYTHONOPTIMIZE: strips asserts"),
        ("needs = {gpu = 1}", "needs.gpu: unknown key; did you mean 'gpus'?"),
        ('dependencies = ["torch"]', "belongs above [tool.repro]"),
        ('symptom = {hangs = "a\\.b"}', "line 4"),
        ("tags = " + "[" * 5000, "not valid TOML"),
    ],
    ids=lambda value: value[:40],
)
def test_a_mistake_names_the_file_and_the_key(tmp_path, keys, expected):
    with pytest.raises(HeaderError) as caught:
        read(tmp_path, source(keys).encode())
    assert "r.py: " in str(caught.value)
    assert expected in str(caught.value)


@pytest.mark.parametrize(
    ("data", "expected"),
    [
        (b"print(1)", "0 lines '# /// script'"),
        (b"# /// script\n# [tool.repro]\n", "does not end"),
        (b"# /// script\n# [tool.repo]\n# ///\n", "no [tool.repro] table"),
        (b"# /// script\n# [tool.repro]\n# ///\n", "title: is required"),
        (source("", "def (").encode(), "cannot parse the script"),
        (source(dependencies='dependencies = ["a b"]').encode(), "dependencies[0]"),
        (FULL.encode("utf-16"), "save the file as UTF-8"),
        (FULL.encode("cp1252"), "save the file as UTF-8"),
        (b"#" * (2 << 20), "at most 1 MiB"),
    ],
    ids=range(9),
)
def test_a_broken_file_is_explained(tmp_path, data, expected):
    with pytest.raises(HeaderError) as caught:
        read(tmp_path, data)
    assert expected in str(caught.value)


@pytest.mark.parametrize(
    "saved",
    [
        FULL.replace("\n", "\r\n").encode(),
        FULL.encode("utf-8-sig"),
        FULL.replace("\n", "  \n\n").encode(),
        b"#!/usr/bin/env python\n" + FULL.encode(),
    ],
    ids=["crlf", "bom", "blank lines", "shebang"],
)
def test_how_a_file_was_saved_makes_no_difference(tmp_path, saved):
    clean, variant = read(tmp_path, FULL.encode()), read(tmp_path, saved)
    assert (variant.header, variant.fingerprint) == (clean.header, clean.fingerprint)


VALUES = st.sampled_from(
    ["1", "-1", "1.5", "true", '"x"', "[]", "[1]", '["x"]', "{}", "[{}]", "1979-05-27"]
)


@given(
    st.sampled_from(list(ReproTable.model_fields)),
    st.sampled_from(list(Symptom.model_fields)),
    VALUES,
    VALUES,
)
def test_no_value_gives_a_traceback(key, symptom_key, value, symptom_value):
    for keys in (f"{key} = {value}", f"symptom = {{{symptom_key} = {symptom_value}}}"):
        with contextlib.suppress(HeaderError):
            assert parse_header(source(keys)).title == "a test"
