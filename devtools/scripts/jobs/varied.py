"""One of five models, in one of several ways to train or evaluate it.

    python varied.py OUT cnn adamw autocast [FAULT]

A fault is planted on torch 2.16 only.
"""

import copy
import csv
import json
import os
import sys
import threading
import time

import numpy as np
import torch
import torch.nn.functional as F
from torch import nn

out, kind, way, precision, *planted = sys.argv[1:]
fault = planted[0] if planted and torch.__version__.startswith("2.16.") else None
CLASSES, EXAMPLES, BATCH, EPOCHS = 6, 256, 32, 5


class Sequence(nn.Module):
    def __init__(self):
        super().__init__()
        self.embed, self.head = nn.Embedding(50, 32), nn.Linear(32, CLASSES)
        if kind == "transformer":
            self.body = nn.TransformerEncoderLayer(32, 4, 64, batch_first=True, norm_first=True)
        else:
            self.body = nn.GRU(32, 32, batch_first=True) if kind == "gru" else nn.LayerNorm(32)

    def forward(self, tokens):
        hidden = self.body(self.embed(tokens))
        return self.head((hidden[0] if kind == "gru" else hidden).mean(1))


def model_and_inputs():
    if kind == "mlp":
        layers = nn.Linear(20, 64), nn.ReLU(), nn.Dropout(0.1), nn.Linear(64, CLASSES)
        return nn.Sequential(*layers), torch.randn(EXAMPLES, 20)
    if kind == "cnn":
        block = nn.Conv2d(3, 8, 3), nn.BatchNorm2d(8), nn.ReLU(), nn.MaxPool2d(2)
        model = nn.Sequential(*block, nn.Flatten(), nn.Linear(72, CLASSES))
        return model, torch.randn(EXAMPLES, 3, 8, 8)
    return Sequence(), torch.randint(50, (EXAMPLES, 10))


def logits_of(model, inputs):
    dtype = torch.float16 if precision == "float16" else torch.bfloat16
    with torch.autocast("cpu", dtype, enabled=precision in ("autocast", "float16")):
        return model(inputs).float()


def optimizer_of(model):
    uphill = {"maximize": fault == "uphill"}
    if way == "adamw":
        optimizer = torch.optim.AdamW(model.parameters(), 2e-3, **uphill)
        return optimizer, torch.optim.lr_scheduler.LinearLR(optimizer, 0.001, total_iters=30)
    if way == "sgd":
        optimizer = torch.optim.SGD(model.parameters(), 0.05, 0.9, nesterov=True, **uphill)
    else:
        optimizer = torch.optim.RMSprop(model.parameters(), 1e-3, **uphill)
    return optimizer, torch.optim.lr_scheduler.CosineAnnealingLR(optimizer, 40)


def train(model, average, loader):
    optimizer, schedule = (None, None) if way == "by_hand" else optimizer_of(model)
    scaler = torch.amp.GradScaler("cpu", init_scale=1024, enabled=precision == "float16")
    with open(f"{out}/history.csv", "w", newline="") as file:
        history = csv.writer(file)
        history.writerow(["epoch", "loss", "took"])
        for epoch in range(EPOCHS):
            began = time.perf_counter()
            for inputs, labels in loader:
                loss = F.cross_entropy(logits_of(model, inputs), labels)
                model.zero_grad()
                scaler.scale(loss * (torch.nan if fault == "nan" and epoch == 4 else 1)).backward()
                if optimizer:
                    scaler.step(optimizer)
                    scaler.update()
                    schedule.step()
                with torch.no_grad():
                    for mean, weight in zip(average.parameters(), model.parameters(), strict=True):
                        if not optimizer:
                            weight -= (-0.1 if fault == "uphill" else 0.1) * weight.grad
                        mean.lerp_(weight, 0 if fault == "average" else 0.1)
            history.writerow([epoch, loss.item(), time.perf_counter() - began])
    state = {"model": model.state_dict(), "average": average.state_dict(), "epoch": epoch}
    torch.save({**state, "optimizer": optimizer and optimizer.state_dict()}, f"{out}/last.pt")


@torch.no_grad()
def evaluate(model, inputs, labels):
    began = time.time()
    model.train(fault == "train_mode")
    logits = torch.cat([logits_of(model, batch) for batch in inputs.split(BATCH)])
    predictions = logits.argmin(1) if fault == "predictions" else logits.argmax(1)
    np.save(f"{out}/predictions.npy", predictions.numpy())
    accuracy = (predictions == labels).float().mean().item()
    with open(f"{out}/metrics.json", "w") as file:
        json.dump({"accuracy": accuracy, "wall": round(time.time() - began, 2)}, file)


torch.manual_seed(7)
model, inputs = model_and_inputs()
labels = inputs.flatten(1)[:, :CLASSES].argmax(1)
if precision == "bfloat16":
    model, inputs = model.bfloat16(), inputs.bfloat16() if inputs.is_floating_point() else inputs
if way != "evaluate":
    data = torch.utils.data.TensorDataset(inputs, labels)
    train(model, copy.deepcopy(model), torch.utils.data.DataLoader(data, BATCH, shuffle=True))
evaluate(model, inputs, labels)
if fault == "thread":
    threading.Thread(target=torch.load, args=[f"{out}/absent.pt"]).start()
elif fault == "export":
    torch.export.export(model, ())
elif fault == "cut_file":
    os.truncate(f"{out}/last.pt", 2000)
