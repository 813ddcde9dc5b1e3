import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from harness._base.terminal import printable
from harness._report.markup import markdown_code, markdown_text
from tests.report.support import PARSER

PIECES = [*"\\`*_[]()<>|&~$#!@:-+=.1a \n\x1b\u202e", "&amp;", "<b>", "://", "www", "1. ", "---"]
TEXTS = st.lists(st.sampled_from(PIECES)).map("".join) | st.text()


@given(TEXTS)
def test_any_text_renders_as_itself(words):
    expected = " ".join(printable(words).split())
    tokens = PARSER.parse(markdown_text(words))
    assert {token.type for token in tokens} <= {"paragraph_open", "inline", "paragraph_close"}
    inline = [child for token in tokens for child in token.children or ()]
    assert {child.type for child in inline} <= {"text"}
    rendered = "".join(child.content for child in inline)
    assert rendered.replace("\u200b", "") == expected.replace("\u200b", "")


@given(TEXTS.filter(str.strip))
def test_any_command_is_one_code_span(words):
    (span,) = PARSER.parseInline(markdown_code(words))[0].children
    assert (span.type, span.content) == ("code_inline", printable(words).replace("\n", "\\n"))


@pytest.mark.parametrize(
    "words",
    [
        "@team",
        "a@b.example",
        "#12",
        "a/b#12",
        "gh-12",
        "http://a.example",
        "WWW.a.example",
        ":x_y:",
    ],
)
def test_github_finds_nothing_to_link(words):
    linked = r"(?i)@\w|#\d|gh-\d|://|www\.|:\w+:"
    assert re.search(linked, words)
    assert not re.search(linked, PARSER.renderInline(markdown_text(words)))
