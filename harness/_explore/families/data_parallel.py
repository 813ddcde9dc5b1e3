"""A model that is trained on several ranks must equal one that is trained on the whole batch."""

import math

from hypothesis import strategies as st

DDP = "torch.nn.parallel.DistributedDataParallel"
FSDP1 = "torch.distributed.fsdp.FullyShardedDataParallel"
FSDP2 = "torch.distributed.fsdp.fully_shard"
CALLS = [DDP, FSDP2, FSDP1]
WEIGHT = 2

IMPORTS = {
    DDP: """\
from torch.distributed.algorithms.ddp_comm_hooks.default_hooks import allreduce_hook
from torch.distributed.optim import ZeroRedundancyOptimizer
from torch.nn.parallel import DistributedDataParallel""",
    FSDP1: "from torch.distributed.fsdp import FullyShardedDataParallel, ShardingStrategy",
    FSDP2: "from torch.distributed.fsdp import MixedPrecisionPolicy, fully_shard",
}
SETUP = """\
import contextlib
import copy
import dataclasses
from torch import nn
from torch.distributed.device_mesh import init_device_mesh
from torch.utils.checkpoint import checkpoint
"""
# A line that ends in `# [trait]` is kept only with that trait, and `# [no trait]` only without it.
CODE = """

@dataclasses.dataclass  # [a dataclass as output]
class Output:  # [a dataclass as output]
    value: torch.Tensor  # [a dataclass as output]


class Model(nn.Module):
    def __init__(self):
        super().__init__()
        self.first = nn.Linear({width}, {width})
        self.middle = nn.Sequential(nn.Linear({width}, 6), nn.Tanh(), nn.Linear(6, {width}))
        self.last = nn.Linear({width}, {width})
        self.extra = nn.Linear({width}, {width})  # [a layer that is often unused]
        self.last.weight = self.first.weight  # [tied weights]
        self.middle[0].requires_grad_(False)  # [a frozen layer]

    def forward(self, x, extra=False):  # [a layer that is often unused]
    def forward(self, x):  # [no a layer that is often unused]
        x = self.first(x)
        x = self.extra(x) if extra else x  # [a layer that is often unused]
        x = x.double()  # [mixed precision]
        x = {middle}
        x = x.mul_(2)  # [an in-place operation]
        return self.last(x)  # [no a dataclass as output]
        return Output(self.last(x))  # [a dataclass as output]


def train(model, batches, parallel):
    optimizer = {optimizer}
    with torch.{evaluation}():  # [an evaluation first]
        model(batches[0, 0])  # [an evaluation first]
    for first, second in batches:  # [two micro-batches]
    for first, _ in batches:  # [no two micro-batches]
        {passes}
        {clip}
        optimizer.step()
        optimizer.zero_grad({zero})
    with torch.no_grad():
        return model(probe){value}.double()


probe = torch.randn(2, 2, {width}, dtype={dtype})
batches = torch.randn(3, 2, {rows}, 2, {width}, dtype={dtype})
model = Model().to({dtype})
expected = train(copy.deepcopy(model), batches, parallel=False)
{wrap}
got = train(model, batches.chunk({ranks}, 2)[dist.get_rank()], parallel=True)
"""
SOMETIMES = st.sampled_from([False, False, False, False, True])
COMMON = [
    "tied weights",
    "a frozen layer",
    "a layer that is often unused",
    "a dataclass as output",
    "an in-place operation",
    "an evaluation first",
    "clipping",
    "zeroed gradients",
]
# The options of each wrapper, as arguments or, if they start with a dot, as a later call.
OPTIONS = {
    DDP: {
        "find_unused_parameters": "find_unused_parameters=True",
        "static_graph": "static_graph=True",
        "gradient_as_bucket_view": "gradient_as_bucket_view=True",
        "small buckets": "bucket_cap_mb=0.0001",
        "a communication hook": ".register_comm_hook(None, allreduce_hook)",
        "ZeroRedundancyOptimizer": "",
    },
    FSDP1: {"use_orig_params": "use_orig_params=True", "forward_prefetch": "forward_prefetch=True"},
    FSDP2: {
        "each layer sharded alone": "",
        "no resharding": "reshard_after_forward=False",
        "a resharded root": "reshard_after_forward=True",
        "mixed precision": "mp_policy=MixedPrecisionPolicy(param_dtype=torch.float32)",
        "a divide factor": ".set_gradient_divide_factor(dist.get_world_size())",
    },
}
MIDDLES = {
    "": "self.middle(x)",
    "activation checkpointing": "checkpoint(self.middle, x, use_reentrant=False)",
    "reentrant checkpointing": "checkpoint(self.middle, x, use_reentrant=True)",
}


@st.composite
def cases(draw: st.DrawFn, call: str) -> dict[str, object]:
    meshes = [(2,), (2,), (2,), (3,), *([] if call == DDP else [(2, 1), (2, 2)])]
    mesh, width = draw(st.sampled_from(meshes)), draw(st.sampled_from([6, 5, 1]))
    middle = draw(st.sampled_from(["", "", *MIDDLES]))
    second = draw(
        st.sampled_from(["", "", "accumulation", "accumulation without sync", "two forward passes"])
    )
    evaluation = draw(st.sampled_from(["no_grad", "inference_mode"]))
    strategy = draw(st.sampled_from(["FULL_SHARD", "SHARD_GRAD_OP", "NO_SHARD"]))
    on = [trait for trait in (*COMMON, *OPTIONS[call]) if draw(SOMETIMES)]
    if call == DDP and "a layer that is often unused" in on:  # As DDP's manual asks.
        on = [t for t in on if t not in ("static_graph", "find_unused_parameters")]
        on.append("find_unused_parameters")
    if "a resharded root" in on:
        on = [trait for trait in on if trait != "no resharding"]

    chosen = [text for trait, text in OPTIONS[call].items() if trait in on and text]
    arguments = "".join(f", {text}" for text in chosen if text[0] != ".")
    calls = [text for text in chosen if text[0] == "."]
    if call == DDP:
        wrap = [f"model = DistributedDataParallel(model{arguments})", *(f"model{c}" for c in calls)]
    elif call == FSDP2:
        layers = ["model.first", "model.last"] if "each layer sharded alone" in on else []
        units = [*layers, "model.middle", "model"]
        wrap = [f"fully_shard({unit}, mesh=mesh{arguments}){''.join(calls)}" for unit in units]
        if layers and "tied weights" in on:  # Sharding gave each layer a weight of its own.
            wrap.insert(len(layers), "model.last.weight = model.first.weight")
    else:
        strategy = "HYBRID_SHARD" if len(mesh) > 1 else strategy
        arguments += (
            f', device_id="cpu", device_mesh=mesh, sharding_strategy=ShardingStrategy.{strategy}'
        )
        wrap = [
            f"{u} = FullyShardedDataParallel({u}{arguments})" for u in ("model.middle", "model")
        ]

    value = ".value" if "a dataclass as output" in on else ""
    first = "first, extra=True" if "a layer that is often unused" in on else "first"
    losses = (f"model({batch}){value}.square().mean()" for batch in (first, "second"))
    optimizer = "torch.optim.SGD(model.parameters(), lr=0.1, momentum=0.9)"
    if "ZeroRedundancyOptimizer" in on:
        zero = "ZeroRedundancyOptimizer(model.parameters(), torch.optim.SGD, lr=0.1, momentum=0.9)"
        optimizer = f"{zero} if parallel else {optimizer}"
    clip = "nn.utils.clip_grad_norm_(model.parameters(), 0.1)"
    clip = f"model.clip_grad_norm_(0.1) if parallel else {clip}" if call == FSDP1 else clip
    code = _with_traits([*on, "two micro-batches"] if second else on).format(
        width=width,
        rows=2 * math.prod(mesh),
        ranks=math.prod(mesh),
        middle=MIDDLES[middle],
        optimizer=optimizer,
        evaluation=evaluation,
        passes="\n        ".join(_passes(second, call, *losses)),
        dtype="torch.float32" if call == FSDP1 else "torch.float64",  # It clips only in float32.
        value=value,
        clip=clip if "clipping" in on else "",
        zero="set_to_none=False" if "zeroed gradients" in on else "",
        wrap="\n".join(wrap),
    )
    traits = [
        *(f"{t} in {evaluation}" if t == "an evaluation first" else t for t in on),
        middle,
        second,
        "a 2-D mesh" if len(mesh) > 1 else "",
        "uneven shards" if call != DDP and width % mesh[-1] else "",
        strategy if call == FSDP1 and strategy != "FULL_SHARD" else "",
    ]
    names = ', mesh_dim_names=("replicate", "shard")' if len(mesh) > 1 else ""
    make_mesh = "" if call == DDP else f'\nmesh = init_device_mesh("cpu", {mesh}{names})'
    return {
        "setup": SETUP + IMPORTS[call] + make_mesh,
        "code": "\n".join(line for line in code.split("\n") if not line.isspace()),
        "ranks": math.prod(mesh),
        "traits": list(filter(None, traits)),
    }


def _passes(how: str, call: str, first: str, second: str) -> list[str]:
    """Return the forward and backward passes of one step, given each micro-batch's loss."""
    if how == "two forward passes":
        return [f"({first} + {second}).backward()"]
    one, two = f"{first}.backward()", f"{second}.backward()"
    if how != "accumulation without sync":
        return [one, two] if how else [one]
    if call == FSDP2:
        switch = "    model.set_requires_gradient_sync({})"
        return ["if parallel:", switch.format(False), one, "if parallel:", switch.format(True), two]
    return ["with model.no_sync() if parallel else contextlib.nullcontext():", f"    {one}", two]


def _with_traits(traits: list[str]) -> str:
    lines = (
        line.removesuffix("]").partition("  # [") if "  # [" in line else (line, "", "")
        for line in CODE.split("\n")
    )
    return "\n".join(
        text
        for text, _, mark in lines
        if not mark or (mark.removeprefix("no ") in traits) != mark.startswith("no ")
    )
