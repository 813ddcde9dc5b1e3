"""How much an error message says by itself, apart from any repro."""

import re

from harness._logs.report import Report

# Python's errors about a name. They fit any code, unless the name is one that a repro is about.
_ABOUT_A_NAME = re.compile(
    r"unexpected keyword argument|no attribute|is not defined|cannot import name|No module named"
)
_TORCH_LACKS = re.compile(
    r"^module '(?P<owner>torch(?:\.\w+)*)' has no attribute '(?P<name>\w+)'"
    r"|^cannot import name '(?P<imported>\w+)' from '(?P<source>torch(?:\.\w+)*)'"
    r"|^No module named '(?P<module>torch(?:\.\w+)+)'"
)
_MANY_CAUSES = re.compile(
    "|".join(
        [
            _ABOUT_A_NAME.pattern,
            # Python
            r"positional argument|takes exactly one|index out of range|unhashable|values to unpack",
            r"support item assignment|zip\(\) argument|float\(\) argument|cannot pickle",
            r"can't set attribute|EOF when reading|No such file|No space left|Connection refused",
            r"unable to access|does not support len",
            # Devices and memory
            r"out of memory|allocate memory|not enough memory|CUDA error|is misaligned|cuDNN error",
            r"illegal (?:memory access|instruction)|device-side assert|multiplication overflow",
            r"same device|Expected tensor on|for storage of size|exited unexpectedly",
            # Shapes and types
            r"size mismatch|size of tensor|[Ss]izes of tensors|cannot be multiplied|equal size",
            r"invalid tensor size|is invalid for input of size|view size is not compatible",
            r"Dimension out of range|non-zero size|shape must match|must be contiguous",
            r"same dtype|(?:expected|Invalid) scalar type|gradient with dtype|was resized",
            # Autograd
            r"modified by an inplace operation|can require gradients|does not require grad",
            r"Recomputed values|call numpy|a view of a leaf|[Ii]nference tensor|second time",
            # Between ranks
            r"Expected to have finished reduction|training graph has changed|NCCL error",
            r"parameters that were not used in producing",
            r"mismatch between collectives|op\.preamble\.length|data size doesn.t match",
            r"connectFullMesh|is not part of group|must be specified on source|got mixed",
            r"(?:same|different|cross)[ -]mesh|Forward order differs",
            # Checkpoints
            r"Missing key|Missing optimizer state|Error\(s\) in loading|Weights only load failed",
            r"deserializing header|zipfile format|Failed to validate global plan",
            r"initial_lr. is not specified",
            # Compiling and loading
            r"Constraints violated|limit reached|for tensor subclasses|_local_scalar_dense",
            r"Only a single TORCH_LIBRARY|unknown type specifier",
        ]
    )
)
_DAMAGED = re.compile(
    r"invalid load key|PytorchStreamReader failed (?:reading|locating file data)"
    r"|pickle data was truncated|The file might be corrupted|Invalid magic number; corrupt file"
    r"|storage has wrong (?:byte )?size"
)
_OPERAND = re.compile(r"Unsupported operand (\d{1,3})\b")
# Opcodes that real pickles have and that torch.load may not know. Any other is a byte of text.
# Protocol 0's "I" is left out: it more often begins a server's "Invalid username or password".
_PICKLE_OPCODES = {*b"01BCGL", *range(0x8A, 0x99)}


def has_many_causes(words: str) -> bool:
    """Tell whether unrelated mistakes, most of them in the user's code, give these words."""
    return bool(_MANY_CAUSES.search(words))


def is_about_a_name(words: str) -> bool:
    return bool(_ABOUT_A_NAME.search(words))


def names_a_module(words: str) -> bool:
    return bool(re.search(r"No module named '?\w", words))


def name_that_torch_lacks(report: Report) -> str | None:
    """Return the name of torch's that the cause failed to find, if that is what it is."""
    found = _TORCH_LACKS.search((report.cause and report.cause.message) or "")
    if not found:
        return None
    return (
        found["module"]
        or f"{found['owner'] or found['source']}.{found['name'] or found['imported']}"
    )


def shows_damaged_file(report: Report) -> bool:
    """Tell whether a file that was being loaded is cut short, or is no checkpoint at all."""
    messages = [link.message for each in report.failures if each.is_cause for link in each.chain]
    if not messages:
        messages = [report.text]
    return any(
        _DAMAGED.search(text) or set(map(int, _OPERAND.findall(text))) - _PICKLE_OPCODES
        for text in messages
    )
