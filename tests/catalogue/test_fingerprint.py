import ast

import pytest

from harness._catalogue.fingerprint import fingerprint
from harness._catalogue.header import parse_header
from tests.support import WRONG_RESULT, source

CODE = '''
"""Prose."""
class A:
    def f(self, x=1):
        return f"{x!r:>{x}} é", b"", 0, None
'''


def of(keys=WRONG_RESULT, code=CODE):
    text = source(keys, code)
    return fingerprint(ast.parse(text), parse_header(text), {})


def test_it_is_the_same_in_every_release_and_on_every_python():
    assert of() == "1d3f8f1db61fbc2b"


def test_docstrings_layout_and_other_keys_do_not_change_it():
    reworded = CODE.replace("Prose", "Other").replace("(self, ", "(  # why\n self,") + "\n\n# end"
    assert of(WRONG_RESULT + '\ntimeout = 5\ntags = ["x"]\nranks = 2', reworded) == of()


@pytest.mark.parametrize(
    "changed",
    [
        {"code": CODE.replace("x=1", "x=1.0")},
        {"code": CODE.replace(" 0,", " False,")},
        {"code": CODE.replace(", None", "")},
        {"keys": WRONG_RESULT.replace("wrong", "bad")},
        {"keys": WRONG_RESULT + "\nranks = 3"},
        {"keys": WRONG_RESULT + '\nenv = {A = "1"}'},
    ],
)
def test_code_symptoms_ranks_and_env_change_it(changed):
    assert of(**changed) != of()
