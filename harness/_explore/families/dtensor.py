"""An operator on DTensors must equal the same call on the whole tensors."""

import math
import re
from collections import defaultdict
from typing import NamedTuple

from hypothesis import strategies as st

WEIGHT = 4


class Form(NamedTuple):
    area: str
    dimensions: tuple[int, ...]  # That x may have.
    code: str  # `@` is the operator. `_inputs` has the tensors, and `cases` the rest.


ANY, MATRIX, BATCH, IMAGE, DEEP = (1, 2, 3), (2,), (3,), (4,), (2, 3)
OPERATORS = {
    Form("pointwise", ANY, "x.@()"): """clone abs acos asin asinh atan ceil cos cosh erf erfc exp
        exp2 expm1 floor frac lgamma log log10 log1p log2 logit neg reciprocal relu round rsqrt sgn
        sigmoid sign sin sinc sinh sqrt square tan tanh trunc nan_to_num isfinite isnan signbit
        float long bool contiguous detach""",
    Form("pointwise", ANY, "x.@(y)"): """add sub mul div atan2 copysign fmax fmin fmod hypot
        logaddexp maximum minimum remainder xlogy ge gt le lt eq ne logical_and logical_or""",
    Form("pointwise", ANY, "x.@(row)"): "add sub mul div maximum",
    Form("pointwise", ANY, "x.@({number})"): "add sub mul div pow clamp clamp_min clamp_max gt",
    Form("pointwise", ANY, "x.@(y, y, value={number})"): "addcmul addcdiv",
    Form("pointwise", ANY, "x.@(y, {number})"): "lerp",
    Form("pointwise", ANY, "x.@(mask, {number})"): "masked_fill",
    Form("pointwise", ANY, "torch.@(mask, x, y)"): "where",
    Form("pointwise", ANY, "torch.@(x)"): "zeros_like ones_like",
    Form("pointwise", ANY, "torch.@(x, {number})"): "full_like rsub",
    Form("activation", ANY, "F.@(x)"): """celu elu gelu hardshrink hardsigmoid hardswish hardtanh
        leaky_relu logsigmoid mish relu6 selu silu softplus softshrink softsign tanhshrink""",
    Form("activation", ANY, "F.@(x, dim={dim})"): "softmax log_softmax softmin glu",
    Form("in-place", ANY, "x.clone().@()"): "abs_ exp_ neg_ relu_ sigmoid_ sqrt_ tanh_ zero_",
    Form("in-place", ANY, "x.clone().@(y)"): "add_ sub_ mul_ div_ copy_",
    Form("in-place", ANY, "x.clone().@({number})"): "add_ sub_ mul_ div_ pow_ clamp_ fill_",
    Form("in-place", ANY, "x.clone().@(y, y, value={number})"): "addcmul_ addcdiv_",
    Form("in-place", ANY, "x.clone().@(y, {number})"): "lerp_",
    Form("in-place", ANY, "x.clone().@(mask, {number})"): "masked_fill_",
    Form("in-place", ANY, "x.clone().@({dim})"): "cumsum_ unsqueeze_ squeeze_",
    Form("in-place", DEEP, "x.clone().@(0, {dim})"): "transpose_",
    Form("in-place", ANY, "x = x.clone(); x[:1] = {number}; x"): "__setitem__",
    Form("in-place", ANY, "x = x.clone(); x[:1].@(); x"): "zero_",
    Form("foreach", ANY, "torch.@([x], [y])[0]"): "_foreach_add _foreach_mul _foreach_div",
    Form("foreach", ANY, "torch.@([x, y], {number})[1]"): "_foreach_add _foreach_mul",
    Form("foreach", ANY, "torch.@([x, y])[1]"): "_foreach_norm _foreach_sqrt _foreach_max",
    Form("reduction", ANY, "x.@()"): """sum mean prod max min amax amin argmax argmin std var nansum
        nanmean median count_nonzero""",
    Form("reduction", ANY, "x.@({dim}, keepdim={flag})"): """sum mean prod amax amin argmax argmin
        std var logsumexp nansum nanmean""",
    Form("reduction", ANY, "x.@({dim}, keepdim={flag}){part}"): "max min median",
    Form("reduction", ANY, "torch.@(x, dim={dim}){part}"): "var_mean std_mean aminmax",
    Form("reduction", ANY, "mask.@({dim})"): "all any sum",
    Form("reduction", ANY, "x.sum().@()"): "item",
    Form("scan", ANY, "x.@({dim})"): "cumsum cumprod logcumsumexp argsort",
    Form("scan", ANY, "x.@({dim}){part}"): "cummax cummin sort",
    Form("scan", ANY, "x.@({count}, {dim}){part}"): "topk kthvalue",
    Form("scan", ANY, "x.@(dim={dim})"): "diff",
    Form("norm", ANY, "x.@({order})"): "norm",
    Form("norm", ANY, "torch.linalg.@(x, {order}, {dim}, {flag})"): "vector_norm norm",
    Form("norm", ANY, "x.@(y, {order})"): "dist",
    Form("norm", DEEP, "torch.linalg.@(x)"): "matrix_norm",
    Form("norm", ANY, "torch.nn.utils.@([x, y], {order})"): "get_total_norm",
    Form("norm", ANY, "F.@(x, dim={dim})"): "normalize",
    Form("norm", ANY, "F.@(x, y, dim={dim})"): "cosine_similarity",
    Form("norm", MATRIX, "F.@(x, y)"): "pairwise_distance",
    Form("norm", MATRIX, "torch.@(x, y)"): "cdist",
    Form("layer", ANY, "F.@(x, x.shape[-1:], row)"): "layer_norm rms_norm",
    Form("layer", ANY, "F.@(x, x.shape[{dim}:])"): "layer_norm rms_norm",
    Form("layer", BATCH, "F.@(x, 1, channel, channel)"): "group_norm",
    Form("layer", DEEP, "F.@(x, None, None, channel, training=True)"): "batch_norm",
    Form("layer", BATCH, "F.@(x)"): "instance_norm",
    Form("layer", ANY, "F.@(x, 0.0)"): "dropout",
    Form("layer", IMAGE, "F.@(x, y, y, is_causal={flag})"): "scaled_dot_product_attention",
    Form("layer", BATCH, "F.@(x, kernel, padding=1)"): "conv1d",
    Form("layer", IMAGE, "F.@(x, kernel, padding=1)"): "conv2d",
    Form("layer", IMAGE, "F.@(x, 2)"): "avg_pool2d max_pool2d adaptive_avg_pool2d",
    Form("layer", IMAGE, "F.@(x, scale_factor=2)"): "interpolate",
    Form("loss", ANY, "F.@(x, y, reduction={reduction})"): """mse_loss l1_loss smooth_l1_loss
        huber_loss soft_margin_loss poisson_nll_loss binary_cross_entropy_with_logits""",
    Form("loss", ANY, "F.@(x.sigmoid(), y.sigmoid(), reduction={reduction})"): """kl_div
        binary_cross_entropy""",
    Form("loss", MATRIX, "F.@(x, labels, reduction={reduction})"): "cross_entropy nll_loss",
    Form("loss", MATRIX, "F.@(x, labels, row.exp(), reduction={reduction})"): """cross_entropy
        nll_loss""",
    Form("loss", MATRIX, "F.@(x, labels, ignore_index=0)"): "cross_entropy nll_loss",
    Form("loss", MATRIX, "F.@(x, labels, label_smoothing=0.1)"): "cross_entropy",
    Form("loss", MATRIX, "F.@(x, y.softmax(1), reduction={reduction})"): "cross_entropy",
    Form("product", ANY, "F.@(x, weight, bias)"): "linear",
    Form("product", ANY, "x.@(weight.t())"): "matmul",
    Form("product", MATRIX, "x.@(weight.t())"): "mm",
    Form("product", MATRIX, "torch.@(bias, x, weight.t(), beta={number})"): "addmm",
    Form("product", MATRIX, "x.@(row)"): "mv matmul",
    Form("product", (1,), "x.@(y)"): "dot outer",
    Form("product", BATCH, "x.@(y.mT)"): "bmm matmul",
    Form("product", BATCH, "torch.@(x @ y.mT, x, y.mT)"): "baddbmm",
    Form("product", DEEP, 'torch.@("...ij,kj->...ik", x, weight)'): "einsum",
    Form("indexing", ANY, "x.@({dim}, index)"): "gather",
    Form("indexing", ANY, "x.@({dim}, index, y)"): "scatter_add",
    Form("indexing", ANY, "x.@({dim}, index, {number})"): "scatter",
    Form("indexing", ANY, "x.@({dim}, picks)"): "index_select",
    Form("indexing", ANY, "x.@({dim}, picks, {number})"): "index_fill",
    Form("indexing", ANY, "x.@({dim}, picks, y.index_select({dim}, picks))"): "index_add",
    Form("indexing", ANY, "x.@((tokens,), y[tokens], accumulate=True)"): "index_put",
    Form("indexing", ANY, "x[tokens]"): "__getitem__",
    Form("indexing", ANY, "x[..., 1::{count}]"): "__getitem__",
    Form("indexing", ANY, "x.@(mask)"): "masked_select",
    Form("indexing", ANY, "x.@({dim}, -1)"): "select",
    Form("indexing", ANY, "x.@({dim}, 1, 1)"): "narrow",
    Form("indexing", MATRIX, "F.@(tokens, x)"): "embedding",
    Form("indexing", MATRIX, "F.@(tokens, x, padding_idx=0)"): "embedding",
    Form("indexing", MATRIX, "F.@(labels, 6)"): "one_hot",
    Form("shape", ANY, "x.@()"): "flatten squeeze",
    Form("shape", ANY, "x.@({dim})"): "squeeze unsqueeze flip flatten",
    Form("shape", ANY, "x.@(-1, {count})"): "view reshape",
    Form("shape", ANY, "x.@({dim}, ({count}, -1))"): "unflatten",
    Form("shape", ANY, "x.@(0, {dim})"): "transpose movedim",
    Form("shape", BATCH, "x.@(2, 0, 1)"): "permute",
    Form("shape", ANY, "x.@({count}, *x.shape)"): "expand repeat",
    Form("shape", ANY, "x.@({count}, {dim})"): "roll repeat_interleave",
    Form("shape", ANY, "x.@({count}, {dim})[-1]"): "split chunk tensor_split",
    Form("shape", ANY, "x.@({dim})[-1]"): "unbind",
    Form("shape", ANY, "x.@({dim}, {count}, 1)"): "unfold",
    Form("shape", ANY, "torch.@([x, y], {dim})"): "cat stack",
    Form("shape", ANY, "F.@(x, ({count}, 0), value={number})"): "pad",
    Form("shape", DEEP, "x.@()"): "tril triu diagonal",
    Form("shape", MATRIX, "x.@()"): "t trace diag",
}
SETUP = """\
import torch.nn.functional as F
from torch.distributed.device_mesh import init_device_mesh
from torch.distributed.tensor import Replicate, Shard, distribute_tensor
mesh = init_device_mesh("cpu", {mesh})"""
# Reducing a sharded dimension is how real code comes by a Partial tensor.
PARTIALS = {"sum": "sum(0)", "mean": "mean(0)", "maximum": "amax(0)", "norm": "norm(dim=0)"}
SOMETIMES = st.sampled_from([False, False, True])
MESHES = st.sampled_from([*[(2,)] * 8, (3,), (2, 2)])  # The last costs five times the first.
SIZES = st.sampled_from([2, 4, 3, 6, 5, 1])
NUMBERS = st.sampled_from([2, 0.5, -3])

FORMS: dict[str, list[Form]] = defaultdict(list)
for _form, _names in OPERATORS.items():
    _owner = re.search(r"\b(F|torch[.\w]*)\.@", _form.code)
    _module = _owner[1].replace("F", "torch.nn.functional") if _owner else "torch.Tensor"
    for _name in _names.split():
        _code = _form.code.replace(".@", f".{_name}")
        FORMS[f"{_module}.{_name}"].append(_form._replace(code=_code))
# Each form gets one turn a round, or two in the areas where operators shard in ways of their own.
TURNS = dict.fromkeys(("reduction", "scan", "loss", "shape"), 2)
CALLS = [c for c, forms in FORMS.items() for form in forms for _ in range(TURNS.get(form.area, 1))]


@st.composite
def cases(draw: st.DrawFn, call: str) -> dict[str, object]:
    form = draw(st.sampled_from(FORMS[call]))
    mesh = draw(MESHES)
    varied = next((key for key in ("count", "number") if f"{{{key}}}" in form.code), "")
    backward, twice = draw(SOMETIMES), bool(varied) and draw(st.booleans())
    dimensions = draw(st.sampled_from(form.dimensions))
    dim = draw(st.integers(0, dimensions - 1)) - dimensions * draw(st.booleans())
    dim *= "{dim}" in form.code
    choices: dict[str, st.SearchStrategy[object]] = {
        "number": NUMBERS,
        "count": st.sampled_from([1, 2, 3]),
        "flag": st.booleans(),
        "part": st.sampled_from(["[0]", "[1]"]),
        "order": st.sampled_from([2, 1, 3, "torch.inf"]),
        "reduction": st.sampled_from(['"none"', '"sum"', '"mean"']),
    }
    values = {key: draw(each) for key, each in choices.items() if f"{{{key}}}" in form.code}
    shape = [draw(SIZES) for _ in range(dimensions)]
    traits = {"a 2-D mesh": len(mesh) > 1, "a negative dim": dim < 0}
    traits["a slice"] = "x[:1]" in form.code

    whole, sharded, lines, leaves, pieces = {}, {}, [], [], []
    for name, (sizes, maker) in _inputs(shape, dim).items():
        if not re.search(rf"\b{name}\b", form.code):
            continue
        is_float = not maker
        # A dimension to shard, None to replicate, or -1 for Partial. Most faults need the
        # dimension that the operator works on.
        worked_on = [dim % len(sizes)] * 3 if name == "x" else []
        shards = [*range(len(sizes)), *range(len(sizes)), *worked_on]
        options = st.sampled_from([None, *shards, *([-1] * 3 if is_float else [])])
        layout = [draw(options) for _ in mesh]
        pieces += _pieces(sizes, layout, mesh)
        if is_partial := -1 in layout:
            # The gradients of the others are checked as operators, and would spoil every case.
            kind = draw(st.sampled_from(list(PARTIALS)[: 2 if backward else None]))
            lines.append(f"{name} = {name}.{PARTIALS[kind]}")
            sizes, traits["a Partial tensor"] = [math.prod(mesh), *sizes], True
            if kind != "sum":  # A trait of its own, which shrinking drops if a sum fails too.
                traits[f"a {kind}"] = True
        placements = ("Replicate()" if d is None else f"Shard({d + is_partial})" for d in layout)
        whole[name] = (maker or "torch.randn({}, dtype=torch.float64)").format(tuple(sizes))
        sharded[name] = f"distribute_tensor({name}, mesh, [{', '.join(placements)}])"
        if is_float:
            leaves.append(name)
    backward = backward and bool(leaves) and not call.endswith(".item")
    has_empty_shard = any(0 in lengths for lengths in pieces)
    traits |= {
        "uneven shards": any(len(lengths) > 1 for lengths in pieces),
        "an empty shard": has_empty_shard,
        "a dimension of size 1": 1 in shape and not has_empty_shard,
        "an earlier call with another number": twice,
        "a backward pass": backward,
    }

    template = form.code.replace(f"{{{varied}}}", "number") if twice else form.code
    *steps, result = template.format(dim=dim, **values).split("; ")
    plain, spread = ", ".join(whole), ", ".join(f"d{name}" for name in whole)
    last = f", {values[varied]}" if twice else ""
    # An earlier call with another number shows whether DTensor's cache mixes the two up.
    other_number = 2 if values.get(varied) == 1 else 1
    code = [
        f"\n\ndef compute({plain}{', number' if twice else ''}):",
        *(f"    {line}" for line in (*lines, *steps, f"return {result}\n\n")),
        *(f"{name} = {maker}" for name, maker in whole.items()),
        *(f"d{name} = {maker}" for name, maker in sharded.items()),
    ]
    if backward:
        code += [f"{each}.requires_grad_()" for name in leaves for each in (name, f"d{name}")]
    if twice:
        code.append(f"compute({spread}, {other_number})")
    gather = "" if call.endswith(".item") else ".full_tensor()"
    code += [f"expected = compute({plain}{last})", f"got = compute({spread}{last}){gather}"]
    if twice and not backward:  # The cache also holds the result's shape.
        code += [
            "expected = expected, list(expected.shape)",
            f"got = got, list(compute({spread}{last}).shape)",
        ]
    if backward:
        code += [
            "expected.sin().sum().backward()",
            "got.sin().sum().backward()",
            f"expected = expected, {', '.join(f'{name}.grad' for name in leaves)}",
            f"got = got, {', '.join(f'd{name}.grad.full_tensor()' for name in leaves)}",
        ]
    return {
        "setup": SETUP.format(mesh=mesh),
        "code": "\n".join(code),
        "ranks": math.prod(mesh),
        "traits": [trait for trait, holds in traits.items() if holds],
        "area": form.area,
        "uses": ["torch.distributed.tensor.distribute_tensor"],
    }


def _inputs(shape: list[int], dim: int) -> dict[str, tuple[list[int], str | None]]:
    """Return the sizes of each tensor that a form may name, and how one of no floats is made."""
    return {
        "x": (shape, None),
        "y": (shape, None),
        "row": (shape[-1:], None),
        "channel": (shape[1:2], None),
        "weight": ([4, shape[-1]], None),
        "bias": ([4], None),
        "kernel": ([2, *shape[1:2], *[3] * len(shape[2:])], None),
        "mask": (shape, "torch.rand({}) < 0.5"),
        "labels": (shape[:1], f"torch.randint({shape[-1]}, {{}})"),
        "tokens": ([4], f"torch.randint({shape[0]}, {{}})"),
        "picks": ([4], f"torch.randint({shape[dim]}, {{}})"),
        "index": (shape, f"torch.randint({shape[dim]}, {{}})"),
    }


def _pieces(sizes: list[int], layout: list[int | None], mesh: tuple[int, ...]) -> list[set[int]]:
    """Return for each dimension the lengths that its shards have, as torch.chunk cuts them."""
    pieces = [{size} for size in sizes]
    for dim, ranks in zip(layout, mesh, strict=True):
        if dim is not None and dim >= 0:
            pieces[dim] = {
                max(0, min(chunk, size - chunk * rank))
                for size in pieces[dim]
                for chunk in [math.ceil(size / ranks)]
                for rank in range(ranks)
            }
    return pieces
