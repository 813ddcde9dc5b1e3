"""`repro list`."""

from harness._base.errors import FINE, NO_ANSWER, HeaderError
from harness._base.terminal import say
from harness._catalogue.discovery import require_repros
from harness._cli._options import Paths


def command(paths: Paths = None) -> int:
    """List repros with their titles and tags."""
    files = require_repros(paths or ())
    width = max(len(file.name) for file in files)
    lines, errors = [], []
    for file in files:
        try:
            header = file.read_header()
        except HeaderError as error:
            errors.append(f"error: {error}")
        else:
            tags = f"  [{', '.join(header.tags)}]" if header.tags else ""
            lines.append(f"{file.name:<{width}}  {header.title}{tags}")
    say("\n".join(lines))
    for line in errors:
        say(line, err=True)
    return NO_ANSWER if errors else FINE
