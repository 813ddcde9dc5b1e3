"""What is known of torch's names without torch: their other spellings, and the base classes."""

import functools
import re

TENSOR = "torch.Tensor"
_MODULE = "torch.nn.Module"
_OPTIMIZER = "torch.optim.Optimizer"
_SCHEDULER = "torch.optim.lr_scheduler.LRScheduler"
_DTENSOR = "torch.distributed.tensor.DTensor"
# Code holds objects of these classes without ever naming them.
COMMON_CLASSES = (TENSOR, _MODULE, _OPTIMIZER, _SCHEDULER)

# Modules whose contents are public under another name.
_MOVED = {
    "torch.distributed.distributed_c10d": "torch.distributed",
    "torch.distributed._tensor": "torch.distributed.tensor",
    "torch.distributed._composable.fsdp": "torch.distributed.fsdp",
    "torch.distributed.checkpoint.state_dict_loader": "torch.distributed.checkpoint",
    "torch.distributed.checkpoint.state_dict_saver": "torch.distributed.checkpoint",
    "torch.distributed.init_device_mesh": "torch.distributed.device_mesh.init_device_mesh",
    "torch.distributed.DeviceMesh": "torch.distributed.device_mesh.DeviceMesh",
    "torch.distributed.tensor.init_device_mesh": "torch.distributed.device_mesh.init_device_mesh",
    "torch.distributed.tensor.DeviceMesh": "torch.distributed.device_mesh.DeviceMesh",
    "torch.distributed.launcher.api": "torch.distributed.launcher",
    "torch.nn.utils.clip_grad": "torch.nn.utils",
    "torch.optim.lr_scheduler._LRScheduler": _SCHEDULER,
    "torch.serialization": "torch",
    "torch.functional": "torch",
}
# The packages that offer the classes of their own modules.
_CLASS_IN_A_MODULE = re.compile(
    r"(torch\.(?:optim(?!\.lr_scheduler|\.swa_utils)|nn\.parallel|nn(?=\.modules|\.parameter)"
    r"|utils\.data|autograd|(?:cuda\.)?amp|distributed\.(?:fsdp|optim|checkpoint|pipelining|tensor"
    r"(?:\.parallel)?)))(?:\.[a-z_]\w*)+?(\._?[A-Z].*)"
)
_BASES = {
    r"torch\.(\w*Tensor|nn\.Parameter)|.*\.DTensor": TENSOR,
    r"torch\.optim\.lr_scheduler\.\w+": _SCHEDULER,
    r"torch\.optim\.\w+|.*\.ZeroRedundancyOptimizer": _OPTIMIZER,
    r"torch\.nn\.(parallel\.)?\w+|.*\.FullyShardedDataParallel": _MODULE,
    r"torch\.utils\.data\.(\w*Dataset|Subset)": "torch.utils.data.Dataset",
    r"torch\.utils\.data\.\w*Sampler": "torch.utils.data.Sampler",
}
_RETURNS = {
    r"torch\.(load|compile|device|dtype|export|manual_seed|autocast|\w*_grad|get_\w+|is_\w+"
    r"|[fi]info|split|chunk|unbind|meshgrid)": None,
    r"torch\.(nn\.functional\.|linalg\.|fft\.)?[a-z]\w*": TENSOR,
    r"torch\.Tensor\.(item|tolist|numpy|size|dim|numel|split|chunk|unbind|\w*storage)": None,
    r"torch\.Tensor\.\w+": TENSOR,
    r".*\.(distribute_tensor|DTensor\.from_local|DTensor\.redistribute)": _DTENSOR,
    r"torch\.export\.(export|load)": "torch.export.ExportedProgram",
    r".*\.init_device_mesh": "torch.distributed.device_mesh.DeviceMesh",
}
_USUAL_VARIABLES = {
    r"sched\w*": _SCHEDULER,
    r"opt|optim(izer)?": _OPTIMIZER,
    r"model|module|net|network|layer|encoder|decoder|backbone": _MODULE,
    r"scaler": "torch.amp.GradScaler",
}
# What these variables hold where they come from a library that hands torch on.
USUAL_IMPORTS = {
    "nn": "torch.nn",
    "optim": "torch.optim",
    "F": "torch.nn.functional",
    "Tensor": TENSOR,
    "DataLoader": "torch.utils.data.DataLoader",
}


def is_class(name: str) -> bool:
    return name.rpartition(".")[2].lstrip("_*")[:1].isupper()


def is_torch(name: str) -> bool:
    return name.partition(".")[0] == "torch"


@functools.lru_cache(maxsize=65536)
def spellings(name: str) -> tuple[str, ...]:
    """Return a name as it is written, and then any shorter or newer ways to write it."""
    found = [name]
    for old, new in _MOVED.items():
        if f"{found[-1]}.".startswith(f"{old}."):
            found.append(new + found[-1].removeprefix(old))
    if in_module := _CLASS_IN_A_MODULE.fullmatch(found[-1]):
        found.append(in_module[1] + in_module[2])
    return tuple(found)


@functools.lru_cache(maxsize=65536)
def base_of(name: str) -> str | None:
    """Return the class at the top of a class's family, such as Optimizer, if that is known."""
    public = spellings(name)[-1].replace("*", "X")
    bases = (base for regex, base in _BASES.items() if re.fullmatch(regex, public))
    return next(bases, None) if is_class(public) else None


@functools.lru_cache(maxsize=65536)
def class_and_bases(name: str) -> tuple[str, ...]:
    return tuple(dict.fromkeys([*spellings(name), base_of(name) or name]))


@functools.lru_cache(maxsize=65536)
def returned_by(name: str) -> str | None:
    """Return the class of what a call gives. If the class is unknown, return the name called."""
    public = spellings(name)[-1]
    return next((kind for regex, kind in _RETURNS.items() if re.fullmatch(regex, public)), name)


def suggested_by(variable: str) -> str | None:
    """Return the class that a variable's last word suggests, as `lr_scheduler` does."""
    word = variable.lower().rpartition("_")[2]
    return next(
        (kind for regex, kind in _USUAL_VARIABLES.items() if re.fullmatch(regex, word)), None
    )
