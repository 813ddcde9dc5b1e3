"""The `parameters` key of a header."""

import re

import pytest

from harness._base.errors import HeaderError
from harness._catalogue.header import parse_header
from tests.support import source


@pytest.mark.parametrize(
    ("table", "expected"),
    [
        ("{n = {min = 1}}", "parameters.n: needs 'min' and 'max', or else 'choices'"),
        ("{n = {choices = []}}", "parameters.n: needs 'min' and 'max'"),
        ("{n = {min = 1, max = 2, choices = [1]}}", "parameters.n: needs 'min' and 'max'"),
        ("{n = {min = 3, max = 2}}", "parameters.n.max: must be at least min, which is 3"),
        ("{n = {min = 0, max = 9000000000000000000}}", "parameters.n.max: must be less than"),
        ("{n = {min = 0.5, max = 2}}", "parameters.n.min: must be a valid integer"),
        ("{n = {mim = 1, max = 2}}", "parameters.n.mim: unknown key; did you mean 'min'?"),
        ("{n = {choices = [1, '1']}}", "parameters.n.choices: holds '1' twice"),
        ("{n = {choices = [true]}}", "parameters.n.choices[0]: must be a whole number or text"),
        (f"{{n = {{choices = {list(range(65))}}}}}", "may hold at most 64 values"),
        ("{--n = {choices = [1]}}", "parameters.--n: must be an option's name without its dashes"),
        ("{n = [1, 2]}", "parameters.n: must be a table"),
    ],
)
def test_a_mistake_in_parameters_is_named(table, expected):
    with pytest.raises(HeaderError, match=re.escape(expected)):
        parse_header(source(f"parameters = {table}"))
