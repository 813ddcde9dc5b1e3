"""A collective must equal plain arithmetic on the inputs of all its ranks."""

import textwrap

from hypothesis import strategies as st

# For each call: its arguments, what the buffer that it fills is like, and what that must hold.
# `inputs` has a tensor for each member, and `me` and `root` are positions.
IN_PLACE, REDUCED, MY_PART = "", "{reduced}", "inputs.chunk(size, 1)[me]"
WHOLE, PART, LIST = "inputs.flatten(0, 1)", "inputs[0].chunk(size)[0]", "inputs"
PARTS = "inputs[0].chunk(size)"
FORMS = {
    "all_reduce": ("mine, {op}", IN_PLACE, REDUCED),
    "reduce": ("mine, members[root], {op}", IN_PLACE, f"{REDUCED} if me == root else got"),
    "broadcast": ("mine, members[root]", IN_PLACE, "inputs[root]"),
    "all_gather": ("got, mine", LIST, "list(inputs)"),
    "all_gather_into_tensor": ("got, mine", WHOLE, WHOLE),
    "gather": (
        "mine, got if me == root else None, members[root]",
        LIST,
        "list(inputs) if me == root else got",
    ),
    "scatter": ("got, parts if me == root else None, members[root]", PART, f"{MY_PART}[root]"),
    "reduce_scatter": ("got, parts, {op}", PART, f"{REDUCED}.chunk(size)[me]"),
    "reduce_scatter_tensor": ("got, mine, {op}", PART, f"{REDUCED}.chunk(size)[me]"),
    "all_to_all": ("got, parts", PARTS, f"list({MY_PART})"),
    "all_to_all_single": ("got, mine", "inputs[0]", f"{MY_PART}.flatten(0, 1)"),
}
# These take no async_op, so each has all its lines.
OTHERS = {
    "send": """\
got, expected = {buffer}, inputs[0]
if me == 0:
    got = mine
    for member in members[1:]:
        dist.send(mine, member{group})
else:
    dist.recv(got, members[0]{group})""",
    "batch_isend_irecv": """\
got, expected = {buffer}, inputs[me - 1]
sending = dist.P2POp(dist.isend, mine, members[(me + 1) % size]{group})
receiving = dist.P2POp(dist.irecv, got, members[me - 1]{group})
for work in dist.batch_isend_irecv([sending, receiving]):
    work.wait()""",
    "all_gather_object": """\
got, expected = [None] * size, list(inputs)
dist.all_gather_object(got, mine{group})""",
    "broadcast_object_list": """\
got, expected = [mine], [inputs[root]]
dist.broadcast_object_list(got, members[root]{group})""",
    "scatter_object_list": """\
got, expected = [None], [inputs[me]]
dist.scatter_object_list(got, list(inputs), members[root]{group})""",
}
CALLS = [f"torch.distributed.{name}" for name in (*FORMS, *OTHERS)]

FLOATS = ["float32", "float64", "float16", "bfloat16"]
INTEGERS = ["int64", "int32", "int8", "uint8"]
# The inputs are whole numbers up to 5, so that even a product of three is exact in every dtype.
REDUCTIONS = {
    "SUM": ("inputs.sum(0).to(inputs.dtype)", [*FLOATS, *INTEGERS, "complex64"]),
    "AVG": ("inputs.mean(0)", [*FLOATS, "complex64"]),
    "MAX": ("inputs.amax(0)", FLOATS + INTEGERS),
    "MIN": ("inputs.amin(0)", FLOATS + INTEGERS),
    "PRODUCT": ("inputs.double().prod(0).to(inputs.dtype)", FLOATS + INTEGERS),
    "BOR": ("functools.reduce(torch.bitwise_or, inputs)", INTEGERS),
    "BXOR": ("functools.reduce(torch.bitwise_xor, inputs)", INTEGERS),
}
LAYOUTS = {
    "": "{}.clone()",
    "transposed": "{}.t().clone(memory_format=torch.contiguous_format).t()",
    "strided": "{}.repeat_interleave(2, 1)[:, ::2]",
    "offset": "torch.stack([{}] * 2)[1]",
}
SOMETIMES = st.sampled_from([False, False, False, True])
LAYOUT = st.sampled_from(["", "", "", *LAYOUTS])


@st.composite
def cases(draw: st.DrawFn, call: str) -> dict[str, object]:
    name = call.rpartition(".")[2]
    arguments, like, expected = FORMS.get(name, ("", "inputs[0]", ""))
    ranks, members = draw(st.sampled_from([(2, [0, 1]), (3, [0, 1, 2]), (3, [0, 2]), (3, [1, 2])]))
    is_subgroup, size = len(members) < ranks, len(members)
    op = draw(st.sampled_from(list(REDUCTIONS))) if "{op}" in arguments else ""
    reduced, dtypes = REDUCTIONS.get(op, ("", [*FLOATS, *INTEGERS, "complex64", "bool"]))
    dtype = draw(st.sampled_from(dtypes))
    rows, columns = draw(st.sampled_from([(2, 3), (1, 2), (3, 1), (33, 17), (2, 3), (2, 0)]))
    root, given, filled = draw(st.integers(0, size - 1)), draw(LAYOUT), draw(LAYOUT)
    is_async = draw(SOMETIMES) and name in FORMS
    is_inference = draw(SOMETIMES)
    is_stacked = name == "all_gather_into_tensor" and draw(SOMETIMES)

    group = ", group=group" if is_subgroup else ""
    is_list = like in (LIST, PARTS)
    like, expected = ("inputs", "inputs") if is_stacked else (like, expected)
    # If only its irecv is refused, a batch leaves an isend behind for the next case.
    is_plain = not like or is_stacked or "object" in name or name == "batch_isend_irecv"
    filled = "" if is_plain else filled
    zeros = LAYOUTS[filled].format(f"torch.zeros_like({'each' if is_list else like})")
    buffer = f"[{zeros} for each in {like}]" if is_list else zeros if like else "mine"
    if name in OTHERS:
        lines = OTHERS[name].format(buffer=buffer, group=group).split("\n")
    else:
        options, wait = (f"{group}, async_op=True", ".wait()") if is_async else (group, "")
        lines = [
            f"got = {buffer}",
            f"dist.{name}({arguments.format(op=f'dist.ReduceOp.{op}')}{options}){wait}",
            f"expected = {expected.format(reduced=reduced)}",
        ]
    mine = f"mine = {LAYOUTS[given].format('inputs[me]')}"
    parts = f"parts = [{LAYOUTS[given].format('each')} for each in inputs[me].chunk(size)]"
    body = "\n".join([parts if "parts" in arguments else mine, *lines])
    if is_inference:
        body = f"with torch.inference_mode():\n{textwrap.indent(body, '    ')}"
    body = f"me = members.index(dist.get_rank())\n{body}"
    if is_subgroup:
        body = (
            f"got = expected = []\nif dist.get_rank() in members:\n{textwrap.indent(body, '    ')}"
        )
    numbers = f"{'0, 2' if dtype == 'bool' else '1, 6'}, (size, size * {rows}, {columns})"
    traits = {
        f"ReduceOp.{op}": op not in ("", "SUM"),
        dtype: dtype != dtypes[0],
        "a non-contiguous input": given in ("transposed", "strided"),
        "a non-contiguous output": filled in ("transposed", "strided"),
        "gaps between the elements": "strided" in (given, filled),
        "a storage offset": "offset" in (given, filled),
        "stacked output": is_stacked,
        "empty tensors": not columns,
        "a subgroup": is_subgroup,
        "async_op": is_async,
        "inference_mode": is_inference,
    }
    return {
        "setup": f"import functools\nmembers = {members}"
        + ("\ngroup = dist.new_group(members)" if is_subgroup else ""),
        "code": "\n".join(
            [
                f"size, root = {size}, {root}" if "root" in body else f"size = {size}",
                f"inputs = torch.randint({numbers}).to(torch.{dtype})",
                body,
            ]
        ),
        "ranks": ranks,
        "traits": [trait for trait, holds in traits.items() if holds],
        "tolerance": 0.02 if op == "AVG" else 0,  # A third is not exact.
    }
