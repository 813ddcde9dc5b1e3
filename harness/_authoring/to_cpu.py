"""Moving a script and its error from cuda and nccl to cpu and gloo."""

import ast
import re
from collections.abc import Iterator

from harness._authoring.source_edits import Edit, edited, end_of, removing, replacing
from harness._base.syntax import nodes_in

_CPU = '"cpu"'
_GPU_MODULE = r"torch\.(?:cuda|accelerator)\."
_HAS_NO_USE = re.compile(
    rf"(?:assert )?{_GPU_MODULE}(?:set_device\w*|synchronize|empty_cache|manual_seed\w*|reset_\w+"
    r"|is_available|device_count)\("
)
_ON_CPU_TOO = {
    r"torch\.cuda\.(\w+Tensor)": r"torch.\1",
    r"torch\.cuda\.amp\.(autocast|GradScaler)": r"torch.cpu.amp.\1",
    r"(.*Backend)\.NCCL": r"\1.GLOO",
}
_A_NUMBER_OF_A_GPU = re.compile(
    r"(?:int\()?(?:\d+|[\w.]*(?:rank|gpu|gpu_id)(?:\(\))?|os\.\w+.*RANK.*)\)?(?: % .*)?", re.I
)
_ONLY_FOR_GPUS = {"device_ids": "None", "output_device": "None", "pin_memory": "False"}
_NAMES_OF_A_DEVICE = ("device", "device_id", "dev")
# Words of errors that a CPU cannot give. A `cuda` tensor type or device alone is not among them.
_ONLY_ON_A_GPU = re.compile(
    r"\bCUDA\b|NCCL|nccl[A-Z]|(?i:cudnn|cublas|triton|\bgpus?\b)|same device|cuda:\d.*\bcpu\b"
    r"|\bcpu\b.*cuda:\d|_cuda\b"
)


def needs_a_gpu(message: str) -> bool:
    return bool(_ONLY_ON_A_GPU.search(message))


def message_on_cpu(message: str) -> str:
    """Return an error's message as the same failure words it on the CPU."""
    message = re.sub(r", device='cuda:\d+'|(?<=torch\.)cuda\.(?=\w+Tensor)", "", message)
    return re.sub(r"CUDA(?=\w+Type)", "CPU", re.sub(r"\bcuda(:\d+)?\b", "cpu", message))


def script_on_cpu(source: str, gpus: int) -> str:
    """Return the script rewritten for the CPU, with `gpus` in the place of `device_count()`."""
    tree = ast.parse(source)
    useless = [n for n in nodes_in(tree, ast.Expr, ast.Assert) if _HAS_NO_USE.match(ast.unparse(n))]
    return edited(source, [*removing(source, tree, useless), *_edits(tree, gpus)])


def _edits(node: ast.AST, gpus: int) -> Iterator[Edit]:
    if isinstance(node, ast.expr) and (text := _expression_on_cpu(node, gpus)):
        yield replacing(node, text)
    elif isinstance(node, ast.Call):
        yield from _call_on_cpu(node)
    elif (
        isinstance(node, ast.Assign)
        and ast.unparse(node.targets[0]).rpartition(".")[2] in _NAMES_OF_A_DEVICE
        and _is_a_gpus_number(node.value)
    ):
        yield replacing(node.value, _CPU)
    if not isinstance(node, ast.JoinedStr):  # Python 3.11 misplaces the code in an f-string.
        for child in ast.iter_child_nodes(node):
            yield from _edits(child, gpus)


def _expression_on_cpu(node: ast.expr, gpus: int) -> str | None:
    match node:
        case ast.Constant(value=str(text)):
            if re.fullmatch(r"(?i)(cpu:gloo, ?)?(cuda:)?nccl(, ?cpu:gloo)?", text):
                return '"gloo"'
            return _CPU if re.fullmatch(r"cuda(:\d+)?", text) else None
        case (
            ast.JoinedStr(values=[ast.Constant(value=str(text)), _])
            | ast.BinOp(left=ast.Constant(value=str(text)))
            | ast.Call(func=ast.Attribute(value=ast.Constant(value=str(text)), attr="format"))
        ):
            return _CPU if re.fullmatch(r"cuda:(%[ds]|\{\w*\})?", text) else None
        case ast.Call(func=ast.Attribute(attr="device"), args=[first, *rest]):
            is_gpu = _is_a_gpus_number(first) or (rest and _expression_on_cpu(first, gpus))
            is_torchs = ast.unparse(node.func) == "torch.device"
            return f"torch.device({_CPU})" if is_torchs and is_gpu else None
        case ast.Call(func=ast.Attribute(attr="current_device" | "device_count" | "is_available")):
            if re.match(_GPU_MODULE, called := ast.unparse(node.func)):
                answers = {"current_device": _CPU, "device_count": str(gpus)}
                return answers.get(called.rpartition(".")[2])
        case ast.Attribute(attr=str(word)) if word[0].isupper() or word == "autocast":
            for pattern, on_cpu in _ON_CPU_TOO.items():
                if found := re.fullmatch(pattern, ast.unparse(node)):
                    return found.expand(on_cpu)
    return None


def _call_on_cpu(call: ast.Call) -> Iterator[Edit]:
    method = call.func.attr if isinstance(call.func, ast.Attribute) else ""
    if method in ("cuda", "pin_memory"):
        line, column = end_of(call.func)
        yield Edit((line, column - len(method)), end_of(call), "cpu()")
    if method == "to" and call.args and _is_a_gpus_number(call.args[0]):
        yield replacing(call.args[0], _CPU)
    joins = ast.unparse(call.func).endswith("init_process_group")
    for keyword in call.keywords:
        if keyword.arg in _ONLY_FOR_GPUS or (joins and keyword.arg == "device_id"):
            yield replacing(keyword.value, _ONLY_FOR_GPUS.get(str(keyword.arg), "None"))
        elif keyword.arg in _NAMES_OF_A_DEVICE and _is_a_gpus_number(keyword.value):
            yield replacing(keyword.value, _CPU)


def _is_a_gpus_number(node: ast.expr) -> bool:
    """Tell whether an expression is like `0` or `local_rank`, which as a device means a GPU."""
    return bool(_A_NUMBER_OF_A_GPU.fullmatch(ast.unparse(node)))
