import torch
import torch.distributed as dist
from torch.nn.parallel import DistributedDataParallel

dist.init_process_group("gloo")
model = DistributedDataParallel(torch.nn.Linear(4, 1))
optimizer = torch.optim.SGD(model.parameters(), lr=0.1)
model(torch.full((1, 4), float(dist.get_rank()))).sum().backward()
optimizer.step()
mean_rank = (dist.get_world_size() - 1) / 2
assert torch.allclose(model.module.weight.grad, torch.tensor(mean_rank)), "wrong gradient"
dist.barrier()
print("step done", flush=True)
