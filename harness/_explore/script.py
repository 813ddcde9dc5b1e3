"""A case as code: the parts that its ranks run, and the same parts as one plain script."""

import ast
import json
import re
from typing import NamedTuple

from harness._authoring.draft import TEAR_DOWN
from harness._explore.rules import Case
from harness._explore.wording import subject_of

_IMPORTS = "import sys\nimport time\nimport torch\nimport torch.distributed as dist\n"
WRITE, READ = "--write", "--read"


class Parts(NamedTuple):
    setup: str
    code: str
    check: str
    timeout: int


def complaint(call: str, case: Case) -> str:
    return f"wrong result of {subject_of(call, case)}:"


def parts_of(call: str, case: Case) -> Parts:
    words = json.dumps(f"{complaint(call, case)} ", ensure_ascii=False)
    check = (
        "torch.testing.assert_close(\n"
        f"    got, expected, rtol={case.tolerance:g}, atol={case.tolerance:g}, equal_nan=True,\n"
        f"    msg=lambda details: {words} + details,\n"
        ")"
    )
    if case.handoff:
        check = f'if "{WRITE}" not in sys.argv:\n    ' + check.replace("\n", "\n    ")
    gap = "\n\n" if case.code.startswith(("def ", "class ", "@")) else ""
    return Parts(
        _IMPORTS + case.setup, f"torch.manual_seed(0)\n{gap}{case.code}", check, case.timeout
    )


def script_of(call: str, case: Case) -> str:
    """Return the case as a script for torchrun, with only the imports that it uses."""
    setup, code, check, _ = parts_of(call, case)
    lines = setup.split("\n")
    imports = [n for n in ast.parse(setup).body if isinstance(n, ast.Import | ast.ImportFrom)]
    alone = [n for n in imports if lines[n.lineno - 1] == ast.unparse(n)]
    rest = [line for number, line in enumerate(lines, 1) if all(n.lineno != number for n in alone)]
    start = "\n".join(['dist.init_process_group("gloo")', *filter(None, rest)])
    body = f"{start}\n{code}\n{check}\n{TEAR_DOWN}"
    words = set(re.findall(r"(?<![\w.])\w+", body))
    for node in alone:
        node.names = [
            n
            for n in node.names
            if (n.asname or n.name.partition(".")[0]) in words or n.name == "*"
        ]
    kept = list(dict.fromkeys(ast.unparse(node) for node in alone if node.names))
    blocks = [
        [each for each in kept if ("torch" in each) == is_torch] for is_torch in (False, True)
    ]
    return "\n\n".join(["\n".join(sorted(blocks[0])), "\n".join(blocks[1]), body])
