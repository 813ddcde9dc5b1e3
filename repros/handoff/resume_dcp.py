# /// script
# dependencies = ["torch>=2.3", "numpy"]
#
# [tool.repro]
# title = "Resuming a model and AdamW from a distributed checkpoint"
# source = "https://github.com/pytorch/pytorch/issues/146157"
# reach = "most"
# tags = ["canary", "checkpoint", "resume"]
# handoff = {write = ["--write"], read = ["--read"]}
#
# [[tool.repro.remedy]]
# summary = "Before dcp.load, drop from param_groups the options that the checkpoint's metadata lacks"
# args = ["--saved-options"]
#
# [[tool.repro.trigger]]
# uses = [
#   "torch.distributed.checkpoint.{load,load_state_dict}()",
#   "torch.distributed.checkpoint.state_dict.{get_state_dict,get_optimizer_state_dict}()",
# ]
# when = "the job resumes an optimizer from a checkpoint that the other release wrote"
#
# [[tool.repro.trigger]]
# uses = [
#   "torch.distributed.checkpoint.{load,load_state_dict}()",
#   "torch.optim.{Adam,AdamW}",
# ]
# when = "the job resumes an optimizer from a checkpoint that the other release wrote"
#
# [tool.repro.in_reports]
# also = 'Missing key in checkpoint state_dict: \S{0,200}param_groups\S{0,200}decoupled_weight'
# ///
"""Three steps, a checkpoint and three more steps must end where six steps in a row do.

This is the usual recipe: get_state_dict gives the shape of the state, load fills it in, and
set_state_dict applies it. So the reader asks for every key that its own optimizer has, and
an option that a later release adds, such as decoupled_weight_decay, is a missing key.
Gradients are averaged by hand, which keeps DDP's own failures out of the answer.

The remedy asks only for the options that were saved, and the optimizer fills in the rest, as it
does after torch.load. Unlike allow_partial_load, it still fails on a missing weight or moment.
"""

import sys
import time

import torch
import torch.distributed as dist
import torch.distributed.checkpoint as dcp
from torch import nn
from torch.distributed.checkpoint.state_dict import get_state_dict, set_state_dict


def new_job():
    model = nn.Linear(4, 1)
    model.load_state_dict({"weight": torch.linspace(-1, 1, 4)[None], "bias": torch.ones(1)})
    return model, torch.optim.AdamW(model.parameters(), lr=0.1, weight_decay=0.1)


def train(model, optimizer, steps):
    for step in steps:
        batch = torch.arange(8.0).add(step + 10 * dist.get_rank()).sin().reshape(2, 4)
        model(batch).square().mean().div(dist.get_world_size()).backward()
        for parameter in model.parameters():
            dist.all_reduce(parameter.grad)
        optimizer.step()
        optimizer.zero_grad()
    return nn.utils.parameters_to_vector(model.parameters())


def ask_for_saved_options(optim_state):
    saved = dcp.FileSystemReader("resume").read_metadata().state_dict_metadata
    if "optim.param_groups" in saved:  # up to 2.3, all the groups are one value
        optim_state["param_groups"] = None
        return
    optim_state["param_groups"] = [
        {name: value for name, value in group.items() if f"optim.param_groups.{i}.{name}" in saved}
        for i, group in enumerate(optim_state["param_groups"])
    ]


dist.init_process_group("gloo")

if "--read" not in sys.argv:
    job = new_job()
    train(*job, range(3))
    dcp.save(dict(zip(("model", "optim"), get_state_dict(*job))), checkpoint_id="resume")

if "--write" not in sys.argv:
    job = new_job()
    state = dict(zip(("model", "optim"), get_state_dict(*job)))
    if "--saved-options" in sys.argv:
        ask_for_saved_options(state["optim"])
    dcp.load(state, checkpoint_id="resume")
    set_state_dict(*job, model_state_dict=state["model"], optim_state_dict=state["optim"])
    resumed, unbroken = train(*job, range(3, 6)), train(*new_job(), range(6))
    assert torch.allclose(resumed, unbroken, atol=1e-5), f"resumed to {resumed}, not {unbroken}"

time.sleep(0.15)  # torch's teardown races with the last collective
dist.destroy_process_group()
