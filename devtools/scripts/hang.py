import os
import pathlib
import time

import torch
import torch.distributed as dist

dist.init_process_group("gloo")
dist.barrier()
if "BLOCKED_FILE" in os.environ:
    pathlib.Path(os.environ["BLOCKED_FILE"]).write_text(str(time.time()))
dist.recv(torch.zeros(1), src=1 - dist.get_rank())
