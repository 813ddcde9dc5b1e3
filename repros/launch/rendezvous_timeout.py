# /// script
# dependencies = ["torch>=2.0"]
#
# [tool.repro]
# title = "The rendezvous times out when fewer ranks start than the world size says"
# source = "measured: 2.0.1 to 2.16.0"
# reach = "many"
# kind = "pitfall"
# ranks = 3
# tags = ["common", "rendezvous", "timeout"]
# reported_as = [
#   "RendezvousTimeoutError",
#   'Timed out after \d+ seconds waiting for clients',
#   "Timed out initializing process group in store based barrier",
# ]
#
# [[tool.repro.symptom]]
# raises = "RuntimeError"
# match = 'Timed out after \d+ seconds waiting for clients\. \d+/\d+ clients joined'
# at = "store = dist.TCPStore"
#
# [[tool.repro.symptom]]
# raises = "RuntimeError"
# match = 'Socket Timeout|wait timeout after \d+ms|client socket has timed out after \d+ms|Connection reset by peer'
# at = "store=store.*in init_process_group"
#
# [[tool.repro.remedy]]
# summary = "Take the world size from the launcher's WORLD_SIZE, and check that every node started"
# args = ["--from-launcher"]
#
# [[tool.repro.trigger]]
# uses = "torch.distributed.init_process_group(world_size=...)"
# when = "fewer processes may start than world_size says"
#
# [tool.repro.in_reports]
# also = [
#   'waiting for clients\. \d+/\d+ clients joined',
#   'RendezvousTimeoutError',
#   'Timed out initializing process group in store based barrier',
# ]
# perhaps = 'client socket has timed out|connect\(\) timed out'
# ///
"""Every rank waits at start-up, and then fails with a timeout of the store.

The job's configuration says four ranks, and the launcher started three. A node that is still in the
queue, or that crashed before it connected, looks the same. Newer releases say how many ranks joined.
The backend plays no part, so the messages are the same with NCCL.

The first process group only tells the ranks which port to use, as a launcher would.
"""

import os
import socket
import sys
import time
from datetime import timedelta

import torch
import torch.distributed as dist

rank = int(os.environ["RANK"])
world_size = int(os.environ["WORLD_SIZE"]) if "--from-launcher" in sys.argv else 4
timeout = timedelta(seconds=3)

dist.init_process_group("gloo")
with socket.create_server(("127.0.0.1", 0)) as probe:
    port = torch.tensor(probe.getsockname()[1])
dist.broadcast(port, src=0)
time.sleep(0.15)
dist.destroy_process_group()

store = dist.TCPStore("127.0.0.1", port.item(), world_size, is_master=rank == 0, timeout=timeout)
dist.init_process_group("gloo", store=store, rank=rank, world_size=world_size, timeout=timeout)
count = torch.tensor(1)
dist.all_reduce(count)
assert count == 3, "a rank is missing"
time.sleep(0.15)  # torch's teardown races with the last collective
dist.destroy_process_group()
