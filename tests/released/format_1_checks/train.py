import sys

import torch

out, *saved = sys.argv[1:]
torch.manual_seed(0)
model = torch.nn.Linear(4, 1)
model.scale = torch.nn.Parameter(torch.ones(()))
optimizer = torch.optim.SGD(model.parameters(), lr=0.1, momentum=0.9)
for path in saved:
    weights, state = torch.load(path)
    model.load_state_dict(weights)
    optimizer.load_state_dict(state)
for _ in range(6):
    optimizer.zero_grad()
    (model(torch.randn(8, 4)) / model.scale.clamp(max=1.0)).square().mean().backward()
    optimizer.step()
torch.save((model.state_dict(), optimizer.state_dict()), f"{out}/last.pt")
