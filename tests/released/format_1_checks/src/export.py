import torch


def export(model, example):
    return torch.jit.trace(model, example)
