"""Errors that a logger or a person has quoted."""

import json

import pytest

from harness._logs.reader import read_report
from tests.logs.support import traceback

ERROR = "OSError: the shard is cut short"


def report_of(folder, text):
    (folder / "report.md").write_text(text)
    return read_report([folder / "report.md"])


@pytest.mark.parametrize(
    "text",
    [
        traceback(ERROR, "# "),
        json.dumps({"level": "error", "extra": {"exc_info": traceback(ERROR)}}),
        "12:00:01 [ERROR] OSError while reading the weights: the shard is cut short",
        f"After the upgrade we get {ERROR}. Is that a known problem?",
    ],
)
def test_the_cause_is_the_error_and_no_more(tmp_path, text):
    cause = report_of(tmp_path, text).cause
    assert f"{cause.type}: {cause.message}" == ERROR


def test_the_torch_is_the_one_that_was_put_in(tmp_path):
    assert report_of(tmp_path, f"We replaced torch 2.3.1 with 2.6.0.\n{ERROR}").torch == "2.6.0"
