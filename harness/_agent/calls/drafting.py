"""A case that differs as a plain script, which passes on the old side and fails on the new."""

from __future__ import annotations

import math
import re
from typing import Any

import torch

from .judging import Runner, Verdict, judge
from .running import Case, Outcome, gradient_for
from .shrinking import Shrinker, pattern
from .tensors import is_fractional

_MOST_WRITTEN_OUT = 256  # Elements.


class _TooLarge(Exception):
    pass


def draft(case: Case, verdict: Verdict, both: Runner) -> dict[str, Any] | None:
    """Return a script and what it raises on the new side, or None if no short one differs."""
    error = verdict.why.partition(":")[0]

    def still_differs(smaller: Case) -> bool:
        again = judge(smaller, both)
        return again.kind == verdict.kind and again.why.partition(":")[0] == error

    shrinker = Shrinker(case, still_differs)
    shrinker.shrink()
    try:
        script = _script(shrinker, judge(shrinker.case, both), *both(shrinker.case))
    except _TooLarge:
        return None
    before, after = both({"call": "", "code": f"{script}result = None", "tensors": {}})
    if before.error or not after.error:
        return None
    is_made_up = case.get("is_public_data") or shrinker.made_up.issuperset(shrinker.tensors)
    holds_data = bool(case.get("holds_data") or not is_made_up)
    needs_gpu = "cuda" in script
    return {
        "script": script,
        "error": after.error,
        "holds_data": holds_data,
        "needs_gpu": needs_gpu,
    }


def _script(shrinker: Shrinker, verdict: Verdict, old: Outcome, new: Outcome) -> str:
    case, lines = shrinker.case, ["import torch", ""]
    for name, tensor in shrinker.tensors.items():
        needs_gradient = ".requires_grad_()" if case["tensors"][name]["requires_grad"] else ""
        lines.append(f"{name} = {_with_its_strides(tensor)}{needs_gradient}")
    lines.append(case["code"])
    if verdict.kind == "gradient" or new.error_is_in_backward:
        lines += _backward(old)
    if verdict.kind != "raises":
        lines += _check(case["call"], verdict, old, new)
    return "\n".join(lines) + "\n"


def _backward(old: Outcome) -> list[str]:
    lines = []
    for number, (name, shape) in enumerate(old.backward_from.items(), 1):
        given = gradient_for(torch.zeros(shape))
        if given.numel() > _MOST_WRITTEN_OUT:
            words = [f"(torch.arange({name}.numel()) % 3 + 1).view({name}.shape).to({name})"]
        else:
            words = [f"{name}.new_tensor({given.long().tolist()})"] if shape else []
        words += ["retain_graph=True"] if number < len(old.backward_from) else []
        lines.append(f"{name}.backward({', '.join(words)})")
    return lines


def _check(call: str, verdict: Verdict, old: Outcome, new: Outcome) -> list[str]:
    got, before = verdict.output, old.outputs[verdict.output]
    complaint = f"{call.rpartition('torch.')[2]} gives another {verdict.kind}"
    if verdict.element is None:
        wanted = f"({before.values.dtype}, {before.shape})"
        return [
            f"got = ({got}.dtype, tuple({got}.shape))",
            f'assert got == {wanted}, f"{complaint}: {{got}}"',
        ]
    expected, after = before.values[verdict.element], new.outputs[got].values[verdict.element]
    gap = float((expected.to(torch.complex128) - after.to(torch.complex128)).abs())
    if math.prod(before.shape) <= _MOST_WRITTEN_OUT // 8:
        expected = before.values.view(before.shape)
    elif len(before.values) == math.prod(before.shape):
        got = f"{got}.flatten()[{verdict.element}]"
    else:
        raise _TooLarge
    has_limit = math.isfinite(gap) and is_fractional(expected)
    limits = f"rtol=0, atol={gap / 4:.2g}, " if has_limit else ""
    return [
        f"got = torch.as_tensor({got}).detach().cpu()",
        f"expected = {_written_out(expected)}",
        "torch.testing.assert_close(",
        f"    got, expected, {limits}equal_nan=True, check_dtype=False,",
        f'    msg=f"{complaint}: {{got}}, and not {{expected}}",',
        ")",
    ]


def _with_its_strides(tensor: Any) -> str:
    values = _written_out(tensor)
    if tensor.is_contiguous():
        return values
    layout = f"{tuple(tensor.shape)}, {tuple(stride or 1 for stride in tensor.stride())}"
    return f"torch.empty_strided({layout}{_options(tensor)}).copy_({values})"


def _written_out(tensor: Any) -> str:
    shape, options = tuple(tensor.shape), _options(tensor)
    flat = tensor.reshape(-1)
    if not tensor.numel() or (tensor.numel() > 4 and bool((flat == flat[0]).all())):
        return f"torch.full({shape}, {_numbers(flat[0]) if len(flat) else 0.0}{options})"
    if tensor.numel() <= _MOST_WRITTEN_OUT:
        return f"torch.tensor({_numbers(tensor)}{options})"
    for shift in (each for each in range(7) if torch.equal(tensor, pattern(tensor, each))):
        steps = f"(torch.arange({tensor.numel()}) * 5 + {shift}) % 7"
        values = f"(({steps} - 3) / 2)" if is_fractional(tensor) else f"({steps} % 2)"
        return f"{values}.reshape{shape}" + (f".to({options[2:]})" if options else "")
    raise _TooLarge


def _numbers(tensor: Any) -> str:
    text = str(tensor.tolist())
    if tensor.dtype == torch.float32:  # Nine digits give each of its values back.
        text = re.sub(
            r"\d\.\d{9,}(e[-+]\d+)?", lambda found: repr(float(f"{float(found[0]):.9g}")), text
        )
    return re.sub(r"\b(inf|nan)\b", r"torch.\1", text)


def _options(tensor: Any) -> str:
    dtype = f", dtype={tensor.dtype}" if tensor.dtype != torch.float32 else ""
    return dtype + (f", device={tensor.device.type!r}" if tensor.device.type != "cpu" else "")
