"""Changing a report's code so that it runs as a repro. Each change is told to the author."""

import ast
import re
import warnings
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from harness._authoring.draft import TEAR_DOWN, parsed
from harness._authoring.imports import undefined_names, with_usual_imports, without_unused_packages
from harness._authoring.quoted_errors import quoted_cause
from harness._authoring.review import gpu_uses
from harness._authoring.source_edits import Edit, after_imports, edited, end_of, removing, replacing
from harness._authoring.to_cpu import message_on_cpu, needs_a_gpu, script_on_cpu
from harness._base.syntax import last_word, nodes_in
from harness._base.words import first_few
from harness._logs.report import Cause, Report

MOVED = "Moved from cuda and nccl to cpu and gloo. If it then passes, write it again with --gpu."
_NAMES_LISTED = 6
_JOINS = re.compile(r"init_process_group|init_device_mesh")
_USES_A_GROUP = re.compile(r"\b(?:dist|distributed)\.\w+\(|\b(?:DDP|DistributedDataParallel)\(")
_REPORTS = re.compile(r"print(_exc)?|warn(ing)?|error|exception|info|critical")
_SET_UP = {"rank": "rank = dist.get_rank()", "world_size": "world_size = dist.get_world_size()"}
_SETS_THE_ADDRESS = re.compile(r"os\.environ\['MASTER_(?:ADDR|PORT)'\] = (?:str\()?['\d]")


class Adapted(NamedTuple):
    report: Report
    remarks: Sequence[str]
    needs_gpus: bool = False


def adapt(report: Report, *, gpu: bool | None) -> Adapted:
    """Return the report with a script that can run here. With `gpu` unset, the error decides."""
    with warnings.catch_warnings(action="ignore"):  # Python warns of bad escapes in the script.
        return _adapt(report, gpu)


def _adapt(report: Report, gpu: bool | None) -> Adapted:
    script, remarks = _assembled(report)
    cause = quoted_cause(report, script or "\n".join(report.fragments))
    report = replace(report, cause=cause)
    if script is None or parsed(script) is None:
        return Adapted(report, remarks)
    script, unused = without_unused_packages(script)
    if unused:
        remarks.append(f"Left out imports that it never uses: {first_few(unused, _NAMES_LISTED)}.")
    if (on_any_port := _on_any_port(script)) != script:
        script = on_any_port
        remarks.append("Left out its address and port: each attempt is given its own.")
    if (bare := _without_catch_all(script)) != script:
        script = bare
        remarks.append("Left out the `try` that caught every error, so that the failure shows.")
    needs_gpus = False
    if uses_a_gpu(script):
        cause = cause or Cause()
        needs_gpus = needs_a_gpu(cause.message or "") if gpu is None else gpu
        if needs_gpus and gpu is None:
            remarks.append("Kept on the GPU, which its error names. To try the CPU, give --cpu.")
        elif not needs_gpus:
            script, report = script_on_cpu(script, report.world_size or 2), _on_cpu(report)
            remarks.append(MOVED)
    if names := undefined_names(ast.parse(script)):
        remarks.append(f"It never defines {first_few(names, _NAMES_LISTED)}.")
    return Adapted(replace(report, script=script), remarks, needs_gpus)


def uses_a_gpu(script: str) -> bool:
    """Tell whether a script uses a GPU, by name or number. Asking if there is one is no use."""
    is_optional = "is_available()" in script and not re.search(r"(?i)nccl|\.cuda\(", script)
    has_a_use = gpu_uses(ast.parse(script)) or script_on_cpu(script, 1) != script
    return bool(has_a_use) and not is_optional


def with_arguments(script: str, arguments: Sequence[str]) -> str:
    """Write the arguments into the script's source, ahead of any that a remedy will pass."""
    if not arguments:
        return script
    code = (
        "import sys\n\n"
        'if __name__ == "__main__":  # A spawned child inherits them.\n'
        f"    sys.argv[1:1] = {list(arguments)!r}\n"
    )
    tree = ast.parse(script)
    if any(ast.unparse(statement) == "import sys" for statement in tree.body):
        code = code.removeprefix("import sys\n")
    return after_imports(script, tree, code)


def _assembled(report: Report) -> tuple[str | None, list[str]]:
    """Join a report's script and code fragments, and add the imports and set-up they omit."""
    script, joined = report.script or "", 0
    if script and parsed(script) is None:
        return script, []
    for fragment in report.fragments:
        longer = f"{script}\n{fragment}" if script else fragment
        if _compiles(longer) and not _missing(longer):
            script, joined = longer, joined + 1
        elif not report.script:  # The failure may be in the very piece that cannot run.
            return None, []
    if not report.script:
        if not script or all(map(_only_defines, ast.parse(script).body)):
            return None, []
        script = _with_a_group(script, report.cause)
    script, imported = with_usual_imports(script)
    remarks = [f"Added the imports of {', '.join(imported)}."] if imported else []
    if joined and report.script:
        remarks.append("Added the report's other code, which goes on from its script.")
    return script, remarks


def _compiles(code: str) -> bool:
    """Tell whether code compiles. A `return` outside a function parses, but does not compile."""
    try:
        return parsed(code) is not None and bool(compile(code, "", "exec", dont_inherit=True))
    except SyntaxError:
        return False


def _missing(code: str) -> set[str]:
    return set(undefined_names(ast.parse(with_usual_imports(code)[0]))) - {*_SET_UP, "device"}


def _only_defines(statement: ast.stmt) -> bool:
    return isinstance(statement, ast.FunctionDef | ast.ClassDef | ast.Import | ast.ImportFrom)


def _with_a_group(code: str, cause: Cause | None) -> str:
    """Give fragments the process group, rank and device that they take for granted."""
    tree = ast.parse(code)
    undefined = undefined_names(tree)
    lines = [line for name, line in _SET_UP.items() if name in undefined]
    fails_for_lack_of_one = cause and _JOINS.search(cause.message or "")
    if _JOINS.search(code) or fails_for_lack_of_one:
        lines = []
    elif lines or _USES_A_GROUP.search(code):
        lines.insert(0, 'dist.init_process_group("gloo")')
        if "destroy_process_group" not in code:
            code += TEAR_DOWN
    if "device" in undefined:
        lines.append('device = "cpu"')
    return after_imports(code, tree, "".join(f"{line}\n" for line in ["", *lines]))


def _on_any_port(script: str) -> str:
    """Remove a fixed address, which would clash when attempts run side by side."""
    tree = ast.parse(script)
    fixed = [n for n in nodes_in(tree, ast.Assign) if _SETS_THE_ADDRESS.match(ast.unparse(n))]
    methods = [
        value
        for call in nodes_in(tree, ast.Call)
        if last_word(call.func).endswith("init_process_group")
        for value in (*call.args, *(keyword.value for keyword in call.keywords))
        if re.fullmatch(r"'tcp://[^?]*:\d+'", ast.unparse(value))
    ]
    edits = [replacing(value, '"env://"') for value in methods]
    return edited(script, [*edits, *removing(script, tree, fixed)])


def _without_catch_all(script: str) -> str:
    """Remove each `try` whose one handler takes any error, and only prints or logs it."""
    lines, edits = script.split("\n"), []
    for node in nodes_in(ast.parse(script), ast.Try):
        if (
            node.orelse
            or node.finalbody
            or node.handlers[1:]
            or not _only_reports(node.handlers[0])
        ):
            continue
        handler, first = node.handlers[0], node.body[0]
        body, extra = lines[node.lineno : handler.lineno - 1], first.col_offset - node.col_offset
        has_long_text = any(e.lineno != e.end_lineno for e in nodes_in(node, ast.Constant))
        if first.lineno > node.lineno and not has_long_text:
            text = "".join(f"{line[extra:] if line[:extra].isspace() else line}\n" for line in body)
            edits.append(Edit((node.lineno, 0), (end_of(node)[0] + 1, 0), text))
    return edited(script, edits)


def _only_reports(handler: ast.ExceptHandler) -> bool:
    takes_any = handler.type is None or last_word(handler.type) in ("Exception", "BaseException")
    calls = (getattr(getattr(each, "value", None), "func", each) for each in handler.body)
    return takes_any and all(_REPORTS.fullmatch(last_word(each)) for each in calls)


def _on_cpu(report: Report) -> Report:
    cause = report.cause
    if cause and cause.message:
        cause = replace(cause, message=message_on_cpu(cause.message))
    env = {name: value for name, value in report.env.items() if not re.search("NCCL|CUDA", name)}
    return replace(report, cause=cause, env=env)
