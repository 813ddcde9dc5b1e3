"""A run that is saved and resumed must equal the run that never stopped."""

import textwrap

from hypothesis import strategies as st

TORCH, DCP = "torch.load", "torch.distributed.checkpoint.load"
FULL = "torch.distributed.checkpoint.state_dict.set_state_dict"
CALLS = [TORCH, DCP, FULL]

# Muon is left out, since it computes in bfloat16.
OPTIMIZERS = {
    "AdamW": "",
    "Adam": ", amsgrad=True",
    "SGD": ", momentum=0.9",
    **dict.fromkeys(["Adadelta", "Adafactor", "Adagrad", "Adamax", "ASGD", "NAdam", "RAdam"], ""),
    "RMSprop": ", momentum=0.5, centered=True",
    "Rprop": "",
}
WARM_UP = "lr_scheduler.LinearLR(optimizer, total_iters=2), lr_scheduler.StepLR(optimizer, 2, 0.5)"
SCHEDULERS = {
    "": "",
    "StepLR": "optimizer, 2, 0.5",
    "MultiStepLR": "optimizer, [2, 4], 0.5",
    "LinearLR": "optimizer",
    "ExponentialLR": "optimizer, 0.8",
    "PolynomialLR": "optimizer, 8",
    "LambdaLR": "optimizer, lambda step: 1 / (step + 1)",
    "CosineAnnealingLR": "optimizer, 8",
    "CosineAnnealingWarmRestarts": "optimizer, 2, 2",
    "OneCycleLR": "optimizer, 0.1, 10, cycle_momentum=False",
    "CyclicLR": "optimizer, 0.01, 0.1, 2, cycle_momentum=False",
    "ReduceLROnPlateau": "optimizer, patience=1",
    "SequentialLR": f"optimizer, [{WARM_UP}], [2]",
    "ChainedScheduler": f"[{WARM_UP}]",
}
WRAPPERS = {
    "": ("", ""),
    "DDP": (
        "from torch.nn.parallel import DistributedDataParallel",
        "model = DistributedDataParallel(model, process_group=mesh.get_group())",
    ),
    "FSDP2": ("from torch.distributed.fsdp import fully_shard", "fully_shard(model, mesh=mesh)"),
}
SETUP = """\
import torch.distributed.checkpoint as dcp
from torch import nn
from torch.distributed.checkpoint.state_dict import StateDictOptions, get_state_dict, set_state_dict
from torch.distributed.device_mesh import DeviceMesh
from torch.optim import lr_scheduler
{imports}
rank = dist.get_rank()
writers, readers = DeviceMesh("cpu", {writers}), DeviceMesh("cpu", {readers})"""
# Every rank trains on the same batch, so that the number of ranks does not change the result.
CODE = """

def new_job(mesh):
    torch.manual_seed(0)
    model = nn.Sequential(nn.Linear(3, 5), nn.Tanh(), nn.Linear(5, 3)).double()
    {freeze}
    {wrap}
    optimizer = torch.optim.{optimizer}
    return model, optimizer{scheduler}


def train({job}, steps):
    for step in steps:
        model(probe.add(step).sin()).square().mean().backward()
        optimizer.step()
        optimizer.zero_grad()
        {step}


probe = torch.arange(12.0, dtype=torch.float64).reshape(4, 3)
got = expected = []
if {writes}rank < writers.size():
    {job} = new_job(writers)
    train({job}, range({stop}))
{save}
dist.barrier()
if {reads}rank < readers.size():
    {job} = new_job(readers)
{load}
    train({job}, range({stop}, 6))
    unbroken = new_job(readers)
    train(*unbroken, range(6))
    got, expected = model(probe.sin()), unbroken[0](probe.sin())
"""
SOMETIMES = st.sampled_from([False, False, False, True])


@st.composite
def cases(draw: st.DrawFn, call: str) -> dict[str, object]:
    optimizer = draw(st.sampled_from(list(OPTIMIZERS)))
    scheduler = draw(st.sampled_from(["", "", "", *SCHEDULERS]))
    wrapper = draw(st.sampled_from(list(WRAPPERS)))
    writers, readers = draw(st.sampled_from([(2, 2), (2, 2), (2, 2), (1, 2), (2, 1), (2, 3)]))
    if call == TORCH and wrapper == "FSDP2":  # Each rank saves its own shards.
        writers = readers = 2
    handoff, frozen, groups, early, flat, background = (draw(SOMETIMES) for _ in range(6))
    flat, background = flat and call == DCP, background and call == DCP

    weights = "model.parameters()"
    if groups:
        weights = (
            '[{"params": list(model.parameters())[i::2], "lr": 0.1 / (i + 1)} for i in (0, 1)]'
        )
    job = "model, optimizer, scheduler" if scheduler else "model, optimizer"
    metric = "1.0" if scheduler == "ReduceLROnPlateau" else ""
    save, load = _save_and_load(call, scheduler, wrapper, flat, background)
    code = CODE.format(
        job=job,
        freeze="model[0].requires_grad_(False)" if frozen else "",
        wrap=WRAPPERS[wrapper][1],
        optimizer=f"{optimizer}({weights}, lr=0.1{OPTIMIZERS[optimizer]})",
        scheduler=f", lr_scheduler.{scheduler}({SCHEDULERS[scheduler]})" if scheduler else "",
        step=f"scheduler.step({metric})" if scheduler else "",
        stop=0 if early else 3,
        writes='"--read" not in sys.argv and ' if handoff else "",
        reads='"--write" not in sys.argv and ' if handoff else "",
        save=textwrap.indent("\n".join(save), "    "),
        load=textwrap.indent("\n".join(load), "    "),
    )
    traits = {
        optimizer: optimizer != "AdamW",
        scheduler: scheduler,
        wrapper: wrapper,
        "a frozen layer": frozen,
        "two parameter groups": groups,
        "a fresh optimizer": early,
        "a flattened optimizer state": flat,
        "async_save": background,
        "another number of ranks": writers != readers,
        "a checkpoint from the old release": handoff,
    }
    uses = {
        f"torch.optim.{optimizer}": True,
        f"torch.optim.lr_scheduler.{scheduler}": scheduler,
        "torch.distributed.checkpoint.state_dict.get_state_dict": call != TORCH,
        "torch.save": call != DCP,
        "torch.distributed.fsdp.fully_shard": wrapper == "FSDP2",
    }
    return {
        "setup": SETUP.format(
            imports=WRAPPERS[wrapper][0], writers=list(range(writers)), readers=list(range(readers))
        ),
        "code": "\n".join(line for line in code.split("\n") if not line.isspace()),
        "ranks": max(writers, readers),
        "traits": [trait for trait, holds in traits.items() if holds],
        "uses": [name for name, holds in uses.items() if holds],
        "handoff": handoff,
    }


def _save_and_load(
    call: str, scheduler: str, wrapper: str, flat: bool, background: bool
) -> tuple[list[str], list[str]]:
    option = "full_state_dict" if call == FULL else "flatten_optimizer_state_dict" if flat else ""
    options = f", options=StateDictOptions({option}=True)" if option else ""
    if call == TORCH:
        get = ['state = {"model": model.state_dict(), "optimizer": optimizer.state_dict()}']
        put = [f'{name}.load_state_dict(state["{name}"])' for name in ("model", "optimizer")]
    else:
        get = [
            f'state = dict(zip(("model", "optimizer"), get_state_dict(model, optimizer{options})))'
        ]
        states = 'model_state_dict=state["model"], optim_state_dict=state["optimizer"]'
        put = [f"set_state_dict(model, optimizer, {states}{options})"]
    if scheduler:
        get.append('state["scheduler"] = scheduler.state_dict()')
        put.append('scheduler.load_state_dict(state["scheduler"])')
    if call == DCP:
        save = 'dcp.{}(state, checkpoint_id="saved", process_group=writers.get_group())'
        load = 'dcp.load(state, checkpoint_id="saved", process_group=readers.get_group())'
        saving = save.format("async_save") + ".result()" if background else save.format("save")
        return [*get, saving], [*get, load, *put]
    path = 'f"{rank}.pt"' if call == TORCH and wrapper == "FSDP2" else '"0.pt"'
    return [*get, 'torch.save(state, f"{rank}.pt")'], [f"state = torch.load({path})", *put]
