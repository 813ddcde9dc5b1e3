import ctypes
import sys

import torch
import torch.distributed as dist

dist.init_process_group("gloo")
dist.barrier()
if dist.get_rank() == 1:
    if "--crash" in sys.argv:
        ctypes.string_at(0)
    torch.ones(2) @ torch.ones(3)
dist.all_reduce(torch.ones(1))
