"""What the tests of reports share."""

from markdown_it import MarkdownIt

PARSER = MarkdownIt("commonmark").enable(["table", "strikethrough"])


def rows(page):
    return page.locator("tbody th").evaluate_all("all => all.map(th => th.firstChild.data)")
