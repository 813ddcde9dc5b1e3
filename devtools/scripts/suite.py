"""A suite as a team might have it: small models that must learn, in 120 tests."""

import pytest
import torch
from torch import nn

MODELS = {
    "perceptron": lambda width: nn.Sequential(nn.Linear(width, width), nn.GELU()),
    "convolution": lambda width: nn.Sequential(nn.Conv1d(32, 32, 3, padding=1), nn.BatchNorm1d(32)),
    "transformer": lambda width: nn.TransformerEncoderLayer(width, 4, 2 * width, batch_first=True),
}


@pytest.mark.parametrize("seed", range(5))
@pytest.mark.parametrize("optimizer", [torch.optim.SGD, torch.optim.AdamW])
@pytest.mark.parametrize("width", [32, 64, 96, 128])
@pytest.mark.parametrize("name", MODELS)
def test_it_overfits_one_batch(name, width, optimizer, seed):
    torch.manual_seed(seed)
    model, inputs = MODELS[name](width), torch.randn(16, 32, width)
    optimizer, losses = optimizer(model.parameters(), lr=0.01), []
    for _ in range(40):
        optimizer.zero_grad()
        losses.append(nn.functional.mse_loss(model(inputs), inputs.flip(2).relu()))
        losses[-1].backward()
        optimizer.step()
    assert losses[-1] < losses[0]
