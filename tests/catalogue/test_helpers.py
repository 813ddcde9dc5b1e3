import pytest

from harness._catalogue.repro import ReproFile
from harness._rules.records import is_stale


def fingerprint_with(project, code, files):
    for name, text in files.items():
        (project.catalogue / name).parent.mkdir(parents=True, exist_ok=True)
        (project.catalogue / name).write_text(text)
    return ReproFile(project.add("area/a", "", code), project.catalogue).read().fingerprint


@pytest.mark.parametrize(
    ("code", "helper", "others"),
    [
        ("import helper", "area/helper.py", {}),
        ("def late():\n    from helper import x", "area/helper.py", {}),
        ("import first", "area/second.py", {"area/first.py": "import second, first"}),
        ("from package import module", "area/package/module.py", {}),
        ("import package.module", "area/package/__init__.py", {}),
        ("import package", "area/package/b.py", {"area/package/__init__.py": "from .b import x"}),
        ("importlib.import_module('helper')", "area/helper.py", {}),
        ("sys.path.insert(0, str(HERE.parent))\nimport common", "common.py", {}),
        ("sys.path.append(ROOT / 'lib')\nimport common", "lib/common.py", {}),
    ],
)
def test_a_helpers_code_is_in_the_fingerprint_but_its_comments_are_not(
    project, code, helper, others
):
    first, commented, edited = (
        fingerprint_with(project, code, {helper: text, **others})
        for text in ("x = 1", "x = 1  # one\r\n", "x = 2")
    )
    assert not is_stale(first, commented) and is_stale(first, edited)


def test_a_file_that_is_not_imported_changes_nothing(project):
    alone = fingerprint_with(project, "import json", {})
    assert fingerprint_with(project, "import json", {"area/helper.py": "", "json.py": ""}) == alone


def test_a_record_from_before_helpers_counted_stays_valid_until_the_script_changes(project):
    old = fingerprint_with(project, "import helper", {})
    assert not is_stale(old, fingerprint_with(project, "import helper", {"area/helper.py": "1 +"}))
    assert is_stale(old, fingerprint_with(project, "import helper, os", {}))
