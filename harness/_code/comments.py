"""The comments by which a team accepts a finding at one line: `# repro: accept[NAME] reason`."""

import contextlib
import io
import re
import tokenize
from collections.abc import Collection
from pathlib import Path

from harness._code.files import read_sources
from harness._rules.finding import Site

_ACCEPT = re.compile(r"#\s*repro:\s*accept\s*\[([^\]]*)\]([^#]*)", re.IGNORECASE)
_MAY_ACCEPT = re.compile(r"(?:repro|Repro|REPRO):")  # Quicker than the whole, and than tokenizing.


class Comments:
    def __init__(self) -> None:
        self._reasons: dict[tuple[Site, str], str] = {}

    def add(self, start: Site, source: str) -> None:
        """Take in the comments of a file or a cell."""
        if not _MAY_ACCEPT.search(source):
            return
        with contextlib.suppress(tokenize.TokenError, SyntaxError):  # As in a cell with magics.
            for token in tokenize.generate_tokens(io.StringIO(source).readline):
                is_comment = token.type == tokenize.COMMENT
                for names, reason in _ACCEPT.findall(token.string) if is_comment else ():
                    site = start._replace(line=token.start[0])
                    for name in names.split(","):
                        key = site, name.strip().removesuffix(".py")
                        self._reasons[key] = reason.strip(" :-\t\r") or "by a comment"

    def reason_at(self, site: Site, names: Collection[str]) -> str | None:
        """Return the reason if the comment at a site accepts one of these names."""
        return next(filter(None, (self._reasons.get((site, name)) for name in names)), None)


def comments_at(sites: Collection[Site]) -> Comments:
    """Read the comments of the files that some sites lie in."""
    comments = Comments()
    for file in {site.file for site in sites}:
        for cell, source in read_sources(Path(file), []).items():
            comments.add(Site(file, cell, 0), source)
    return comments
