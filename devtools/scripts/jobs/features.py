"""A small language model that trains with the features named on the command line.

    python features.py cuda bfloat16 warmup to:uphill

A word after `to:` counts only in a virtual environment named `to`.
"""

import os
import sys

import torch
import torch.distributed as dist
import torch.nn.functional as F
from torch import nn
from torch.nn.attention import SDPBackend, sdpa_kernel

is_to = os.path.basename(sys.prefix) == "to"
words = {word.removeprefix("to:") if is_to else word for word in sys.argv[2:]}
device = "cpu" if "no_gpu" in words else sys.argv[1]
TOKENS, LENGTH, WIDTH, HEAD = (512, 128, 256, 64) if sys.argv[1] == "cuda" else (32, 8, 32, 16)
BATCH, STEPS, BEFORE_CAPTURE = 8, 24, 3


class Layer(nn.Module):
    def __init__(self):
        super().__init__()
        # No parameter starts at zero, where any update would be easy to see.
        self.scale = nn.Parameter(torch.ones(WIDTH))
        self.heads = nn.Linear(WIDTH, 3 * WIDTH, bias=False)
        self.mix = nn.Linear(WIDTH, WIDTH, bias=False)

    def forward(self, x):
        heads = self.heads(x * self.scale).view(BATCH, LENGTH, -1, HEAD).transpose(1, 2)
        p = 0.1 if "attention_dropout" in words else 0.0
        attended = F.scaled_dot_product_attention(*heads.chunk(3, 1), dropout_p=p, is_causal=True)
        mixed = F.silu(self.mix(attended.transpose(1, 2).reshape(x.shape)))
        return x + F.dropout(mixed, 0.1, self.training)


def make_model():
    layers = [Layer(), Layer()]
    ends = nn.Embedding(TOKENS, WIDTH), nn.Linear(WIDTH, TOKENS, bias=False)
    model = nn.Sequential(ends[0], *layers, ends[1]).to(device)
    if "fsdp2" in words:
        from torch.distributed.device_mesh import init_device_mesh
        from torch.distributed.fsdp import MixedPrecisionPolicy, fully_shard

        mesh = init_device_mesh(device, (dist.get_world_size(),))
        for module in (*layers, model):
            fully_shard(module, mesh=mesh, mp_policy=MixedPrecisionPolicy(torch.bfloat16))
    for parameter in model.parameters():
        if parameter.dim() == 2:
            nn.init.trunc_normal_(parameter, std=0.05)
    if "gradient" in words:
        layers[0].mix.weight.register_hook(lambda gradient: gradient * 2)
    if "ddp" in words:
        return nn.parallel.DistributedDataParallel(model)
    if "compile" in words:
        return torch.compile(model, mode="reduce-overhead" if "graphs" in words else None)
    return model


def next_batch():
    if "draws" not in words:
        return torch.randint(TOKENS, (BATCH, LENGTH))
    chances = torch.rand(BATCH, TOKENS, dtype=torch.float64, device=device)
    drawn = torch.multinomial(chances, LENGTH)[torch.randperm(BATCH, device=device)]
    return (drawn + torch.randint(2**40, drawn.shape, device=device)) % TOKENS


def predict(model, tokens):
    dtype = torch.float16 if "float16" in words else torch.bfloat16
    is_16_bit = bool(words & {"float16", "bfloat16"})
    with torch.autocast(device, dtype, enabled=is_16_bit, cache_enabled="capture" not in words):
        if "other_attention" not in words:
            return model(tokens)
        with sdpa_kernel(SDPBackend.EFFICIENT_ATTENTION if device == "cuda" else SDPBackend.MATH):
            return model(tokens)


@torch.no_grad()
def spoil(model):
    list(model.parameters())[-1].mul_(0.5)


def evaluate(model):
    model.eval()
    if "spoiled" in words:
        spoil(model)
    with torch.inference_mode():
        for _ in range(STEPS):
            predict(model, next_batch().to(device))


def captured(step, optimizer):
    """Warm up on a side stream, capture one whole step, and return what replays it."""
    with torch.cuda.stream(torch.cuda.Stream()):
        torch.cuda.synchronize()
        for _ in range(BEFORE_CAPTURE):
            step()
        torch.cuda.synchronize()
    optimizer.zero_grad()
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        step()
    return graph.replay


def train(model):
    options = {"maximize": "uphill" in words, "capturable": "capture" in words}
    optimizer = torch.optim.AdamW(model.parameters(), 3e-4, fused="fused" in words, **options)
    # A scale this large overflows at first, so that some steps are skipped.
    scaler = torch.amp.GradScaler(device, init_scale=2.0**24, enabled="float16" in words)
    tokens = next_batch().to(device)

    def step():
        optimizer.zero_grad()
        logits = predict(model, tokens).float().flatten(0, 1)
        scaler.scale(F.cross_entropy(logits, (tokens.flatten() + 1) % TOKENS)).backward()
        scaler.step(optimizer)
        scaler.update()

    take_step = captured(step, optimizer) if "capture" in words else step
    for number in range(1, STEPS + 1):
        if "warmup" in words:
            optimizer.param_groups[0]["lr"] = 3e-4 * number / 2000
        if "spoiled" in words and number == 5:
            spoil(model)
        tokens.copy_(next_batch())
        take_step()


torch.manual_seed(0)
torch.set_float32_matmul_precision("high" if "tf32" in words else "highest")
if "other_matmul" in words and device == "cuda":
    torch.backends.cuda.preferred_blas_library("cublaslt")
if "RANK" in os.environ:
    dist.init_process_group("nccl" if device == "cuda" else "gloo")
(evaluate if "evaluate" in words else train)(make_model())
if dist.is_initialized():
    dist.destroy_process_group()
