import json
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from harness._base.errors import UsageError
from harness._rules.records import BuildFacts, Record
from harness._store.ledger import Ledger
from tests.strategies import OBSERVED, RECORD, records
from tests.support import eventually

WRITER = """
import sys
from pathlib import Path
from harness._rules.records import Record
from harness._store.ledger import Ledger
folder, text, prefix, count = sys.argv[1:]
record = Record.model_validate_json(text)
for index in range(int(count)):
    Ledger(Path(folder)).record("cpu", "env", {f"{prefix}{index}": record})
"""


def writer(folder, prefix, count):
    arguments = [folder, RECORD.model_dump_json(), prefix, str(count)]
    return subprocess.Popen([sys.executable, "-c", WRITER, *arguments])


@given(st.dictionaries(st.text(min_size=1), records(OBSERVED), min_size=1, max_size=4))
def test_what_is_recorded_is_read_back_whatever_the_order(new):
    with tempfile.TemporaryDirectory() as folder:
        ledger = Ledger(Path(folder))
        ledger.record("cpu", "whole", new)
        for name in reversed(new):
            ledger.record("cpu", "piecemeal", {name: new[name]})
        assert ledger.read() == {"cpu": {"whole": new, "piecemeal": new}}
        assert len({path.read_bytes() for path in Path(folder, "cpu").iterdir()}) == 1


def test_facts_take_one_line_and_stay_until_a_recorded_build_brings_others(tmp_path):
    ledger, facts = Ledger(tmp_path), BuildFacts(torch=RECORD.build.torch, cxx11_abi=False)
    ledger.record("cpu", "env", {"a": RECORD})
    before = (tmp_path / "cpu/env.json").read_text().splitlines()
    ledger.record("cpu", "env", {"a": RECORD}, facts)
    after = (tmp_path / "cpu/env.json").read_text().splitlines()
    assert after[:2] + after[3:] == before
    ledger.record("cpu", "env", {"b": RECORD})
    ledger.record("cpu", "env", {}, BuildFacts(torch="99.0.0"))
    assert (ledger.facts("cpu", "env"), ledger.facts("cpu", "other")) == (facts, None)


def test_unknown_fields_of_other_records_survive(tmp_path):
    ledger = Ledger(tmp_path)
    ledger.record("cpu", "env", {"old": Record(**dict(RECORD), later="kept")})
    ledger.record("cpu", "env", {"new": RECORD})
    assert json.loads((tmp_path / "cpu/env.json").read_text())["records"]["old"]["later"] == "kept"


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("<<<<<<< HEAD", "restore the file"),
        ('{"format": 2}', "upgrade"),
        ("[]", "restore the file"),
    ],
)
def test_a_file_that_cannot_be_read_is_not_overwritten(tmp_path, text, expected):
    (tmp_path / "cpu").mkdir()
    (tmp_path / "cpu/env.json").write_text(text)
    with pytest.raises(UsageError, match=expected):
        Ledger(tmp_path).record("cpu", "env", {"a": RECORD})
    assert (tmp_path / "cpu/env.json").read_text() == text


def test_two_writers_at_once_lose_nothing(tmp_path):
    assert [each.wait() for each in [writer(tmp_path, "a", 60), writer(tmp_path, "b", 60)]] == [
        0,
        0,
    ]
    assert len(Ledger(tmp_path).read()["cpu"]["env"]) == 120


def test_it_can_be_read_during_a_write_and_after_the_writer_is_killed(tmp_path):
    def count():
        return len(Ledger(tmp_path).read().get("cpu", {}).get("env", {}))

    for prefix in "abc":
        before = count()
        with writer(tmp_path, prefix, 10**6) as process:
            try:
                assert eventually(lambda before=before: count() > before + 20)
            finally:
                process.kill()
        assert count() > before + 20


@pytest.mark.parametrize("name", ["a", "données"])
@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_a_repro_that_is_there_twice_is_refused_with_its_lines(tmp_path, name, newline):
    Ledger(tmp_path).record("cpu", "env", {name: RECORD, "z": RECORD})
    lines = (tmp_path / "cpu/env.json").read_text().splitlines()
    (tmp_path / "cpu/env.json").write_text("\n".join(lines[:4] + lines[3:]), newline=newline)
    with pytest.raises(UsageError, match=f"env.json:5: '{name}' is also on line 4"):
        Ledger(tmp_path).read()
