"""A second interpreter whose real torch is changed in ways that no repro knows of."""

from tests.code.support import write
from tests.support import site_packages, venv_beside

PLANTS = """\
import ctypes, sys
import torch
import torch.nn.functional as F


def replace(owner, name):
    original = getattr(owner, name)
    return lambda planted: setattr(owner, name, lambda *a, **k: planted(original, *a, **k))


@replace(F, "hardtanh")
def no_gradient_near_zero(original, x, *args, **kwargs):
    return original(torch.where(x == 0, x.detach(), x), *args, **kwargs)


@replace(F, "softsign")
def another_result(original, x):
    return original(x) * 1.01


@replace(F, "tanhshrink")
def only_in_16_bits(original, x):
    return original(x) * (2 if x.dtype == torch.bfloat16 else 1)


@replace(torch, "cumsum")
def only_if_strided(original, x, *args, **kwargs):
    return original(x, *args, **kwargs) + (not x.is_contiguous())


@replace(torch, "logsumexp")
def other_rounding(original, x, dim):
    return x.flip(dim).exp().sum(dim).log()


@replace(torch, "rand")
def other_numbers(original, *args, **kwargs):
    return 1 - original(*args, **kwargs)


@replace(torch.linalg, "cond")
def other_rounding_of_zero(original, x):
    return original(x.flip(0).mT)


@replace(torch, "trace")
def gone(original, x):
    raise RuntimeError("torch.trace takes no matrix any more")


@replace(torch, "tril")
def crashes(original, x):
    ctypes.string_at(0)


@replace(torch.optim.lr_scheduler.StepLR, "get_lr")
def later_decay(original, self):
    return [rate * (1 + (self.last_epoch == 3)) for rate in original(self)]


@replace(torch.optim.Adagrad, "step")
def twice(original, self):
    original(self)
    original(self)
"""


def planted(python, folder):
    """Return an interpreter that imports torch as it starts, and makes those changes."""
    made = venv_beside(python, folder)
    write(site_packages(made), {"plants.py": PLANTS, "start_plants.pth": "import plants"})
    return made
