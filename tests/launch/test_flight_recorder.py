"""NCCL's collectives on torch 2.16, where each backend's name has a recorder of its own.

There is no NCCL without a GPU. So a backend with NCCL's name hands its work to gloo, and torch's
own hook files the collectives as it files NCCL's.
"""

from devtools.environments import PROJECT, built
from tests.support import attempt_in

SCRIPT = f"""
import os, sys, time
import torch
import torch.distributed as dist
sys.path.append({str(PROJECT)!r})
from harness._agent.flight_recorder import backends_with_pending_work

c10d = torch._C._distributed_c10d
rank = int(os.environ["RANK"])

class Named(c10d.Backend):
    def __init__(self, store, rank, size, timeout):
        super().__init__(rank, size)
        self.gloo = dist.ProcessGroupGloo(store, rank, size)

    def getBackendName(self):
        return ("nccl2", "nccl-lazy", "nccl2")[rank]

    def allreduce(self, tensors, options=None):
        return self.gloo.allreduce(tensors)

    def broadcast(self, tensors, options=None):  # Its work has no result to wait for.
        future = torch.futures.Future()
        future.set_result(tensors)
        return c10d._create_work_from_future(future)

dist.Backend.register_backend("named", Named, devices=["cpu"])
dist.init_process_group("cpu:named")
dist.all_reduce(torch.ones(1))
dist.broadcast(torch.ones(1), 0)
while backends_with_pending_work():  # Another thread notes the end of all_reduce.
    time.sleep(0.01)
if rank == 2:
    time.sleep(600)
work = dist.all_reduce(torch.ones(1), async_op=True)
assert backends_with_pending_work() == ["nccl"]
work.wait()
"""


def test_a_rank_that_skips_a_collective_of_nccl_is_named(tmp_path):
    keys = 'ranks = 3\nsymptom = {hangs = "wait"}'
    ran = attempt_in(built("2.16.0").executable, tmp_path, keys, SCRIPT, fresh=False)
    seen = [[(each.operation, each.done) for each in rank.collectives] for rank in ran.ranks]
    by_all = [("all_reduce", True), ("broadcast", True)]
    assert seen == [[*by_all, ("all_reduce", False)]] * 2 + [by_all]
    assert ran.diagnosis.suspects == (2,)
    assert "never joined all_reduce" in str(ran.diagnosis)
