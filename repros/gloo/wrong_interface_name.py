# /// script
# dependencies = ["torch>=2.0"]
#
# [tool.repro]
# title = "GLOO_SOCKET_IFNAME names a network interface that the machine lacks"
# source = "Ascend training FAQ, 'Common Error Causes and Solutions': Incorrect NIC Name"
# reach = "some"
# kind = "environment"
# ranks = 1
# env = {GLOO_SOCKET_IFNAME = "nosuchnic0"}
# tags = ["network"]
# reported_as = [
#   'Bootstrap : no socket interface found',
#   'Unable to find (address|interface) for',
# ]
#
# [[tool.repro.symptom]]
# raises = "RuntimeError"
# match = "Unable to find address for"
# at = "init_process_group"
#
# [[tool.repro.remedy]]
# summary = "Name an interface that `ip address` lists on this machine"
# env = {GLOO_SOCKET_IFNAME = "lo"}
#
# [[tool.repro.trigger]]
# variable = "GLOO_SOCKET_IFNAME"
# when = "the machine has no interface of that name"
#
# [tool.repro.in_reports]
# perhaps = 'connectFullMesh failed|gloo/transport/tcp.{0,40} connect\s{1,3}\[127\.'
# ///
"""init_process_group fails with "Unable to find address for" and the name of an interface.

gloo takes its listening address from the interface in GLOO_SOCKET_IFNAME, and has no fallback.
Interface names depend on the hardware, so a launch script copied from another cluster often
carries a wrong one. Run this with GLOO_SOCKET_IFNAME=nosuchnic0.
"""

import time

import torch
import torch.distributed as dist

dist.init_process_group("gloo")
count = torch.ones(())
dist.all_reduce(count)
assert count == dist.get_world_size(), "the all-reduce missed a rank"

time.sleep(0.15)  # torch's teardown races with the last collective
dist.destroy_process_group()
