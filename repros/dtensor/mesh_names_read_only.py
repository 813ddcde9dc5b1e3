# /// script
# dependencies = ["torch>=2.3"]
#
# [tool.repro]
# title = "DeviceMesh.mesh_dim_names can no longer be assigned"
# source = "torch/distributed/device_mesh.py, 2.9.1 against 2.10.0"
# reach = "few"
# kind = "change"
# tags = ["device-mesh"]
#
# [[tool.repro.symptom]]
# raises = "AttributeError"
# match = "'mesh_dim_names'.* has no setter|can't set attribute"
#
# [[tool.repro.remedy]]
# summary = "Pass mesh_dim_names when the mesh is created"
# args = ["--at-creation"]
#
# [[tool.repro.trigger]]
# uses = "torch.distributed.device_mesh.DeviceMesh.mesh_dim_names"
# in_file = '\.mesh_dim_names *=[^=]'
# when = "the code assigns to it"
# ///
"""Naming the dimensions of a mesh that already exists raises.

mesh_dim_names, mesh and device_type were plain attributes, and are now read-only properties.
"""

import sys
import time

import torch.distributed as dist
from torch.distributed.device_mesh import init_device_mesh

dist.init_process_group("gloo")
if "--at-creation" in sys.argv:
    mesh = init_device_mesh("cpu", (2,), mesh_dim_names=("dp",))
else:
    mesh = init_device_mesh("cpu", (2,))
    mesh.mesh_dim_names = ("dp",)

assert mesh["dp"].size() == 2

time.sleep(0.15)  # torch's teardown races with the last collective
dist.destroy_process_group()
