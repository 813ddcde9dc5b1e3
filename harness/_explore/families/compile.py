"""Small programs as people write them, compiled or exported, against the same in eager mode.

With `fullgraph` a graph break is an error, and so is a recompilation where none is allowed. Either
is a finding if only the newer release has it.
"""

import textwrap
from typing import Any, NamedTuple

from hypothesis import strategies as st

# Each is an expression of `x`, whose shape is (rows, 4), with a result of that shape.
_OPERATORS = {
    "torch.addcmul": "torch.addcmul(x, x, x.flip(0), value=0.5)",
    "torch.amax": "x - torch.amax(x, 1, keepdim=True)",
    "torch.argsort": "x.gather(1, torch.argsort(x, 1))",
    "torch.atan2": "torch.atan2(x, x.flip(1))",
    "torch.bucketize": "x * torch.bucketize(x.detach(), torch.tensor([-1.0, 0.0, 1.0]))",
    "torch.cat": "torch.cat([x[:, 2:], x[:, :2]], 1)",
    "torch.clamp": "torch.clamp(x, -0.5, 0.5)",
    "torch.cumsum": "torch.cumsum(x, 0)",
    "torch.div": "x + torch.div(x.detach() * 8, 3, rounding_mode='floor')",
    "torch.einsum": "torch.einsum('ij,kj,kl->il', x, x, x) / 8",
    "torch.fft.rfft": "torch.fft.irfft(torch.fft.rfft(x) * 2, 4)",
    "torch.index_add": "torch.index_add(x, 1, torch.tensor([0, 0]), x[:, 2:])",
    "torch.lerp": "torch.lerp(x, x.flip(1), 0.25)",
    "torch.linalg.vector_norm": "x / torch.linalg.vector_norm(x, dim=1, keepdim=True)",
    "torch.logsumexp": "x - torch.logsumexp(x, 0)",
    "torch.masked_fill": "torch.masked_fill(x, x > 0.5, 2.0)",
    "torch.matmul": "torch.matmul(x, x.T @ x) / 8",
    "torch.nonzero": "x + torch.nonzero(x > 0).shape[0]",
    "torch.remainder": "torch.remainder(x, -0.75)",
    "torch.repeat_interleave": "torch.repeat_interleave(x[:, :2], 2, dim=1)",
    "torch.roll": "torch.roll(x, (1, -1), (0, 1))",
    "torch.scatter_reduce": "torch.scatter_reduce(x, 1, (x > 0).long(), x, 'amax')",
    "torch.slice_scatter": "torch.slice_scatter(x, x[:, :2] * 2, 1, 1, 4, 2)",
    "torch.topk": "x + torch.topk(x, 2, 1).values.sum(1, keepdim=True)",
    "torch.tril": "torch.tril(x, 1)",
    "torch.var_mean": "x * torch.var_mean(x, 1, keepdim=True)[0]",
    "torch.where": "torch.where(x > 0, x, 0.1 * x)",
    "torch.nn.functional.avg_pool1d": "F.avg_pool1d(x, 3, 1, 1, count_include_pad=False)",
    "torch.nn.functional.cross_entropy": "x * F.cross_entropy(x, x.argmax(1), label_smoothing=0.1)",
    "torch.nn.functional.embedding": "F.embedding((x[:, 0] > 0).long(), x, padding_idx=0)",
    "torch.nn.functional.gelu": "F.gelu(x, approximate='tanh')",
    "torch.nn.functional.interpolate": "F.interpolate(x[None, :, :3], 4, mode='linear')[0]",
    "torch.nn.functional.layer_norm": "F.layer_norm(x, (4,))",
    "torch.nn.functional.pad": "F.pad(x[None, :, :3], (0, 1), mode='reflect')[0]",
    "torch.nn.functional.scaled_dot_product_attention": (
        "F.scaled_dot_product_attention(*[x[None, None]] * 3, is_causal=True)[0, 0]"
    ),
    "torch.nn.functional.softmax": "F.softmax(x, 0)",
}
CALLS = list(_OPERATORS)


class _Habit(NamedTuple):
    """Something that people write around a call."""

    line: str  # In forward.
    setup: str = ""  # In the constructor.
    between: str = ""  # After each call.
    state: str = ""  # An expression that must end up alike.
    definition: str = ""  # Before the class.
    can_be_exported: bool = True


_OWN_FUNCTION = """\
class Reversed(torch.autograd.Function):
    @staticmethod
    def forward(ctx, x):
        ctx.save_for_backward(x)
        return x * 2

    @staticmethod
    def backward(ctx, gradient):
        return -gradient * ctx.saved_tensors[0]
"""
_OWN_OPERATOR = """\
library = torch.library.Library("ours", "FRAGMENT")
if not hasattr(torch.ops.ours, "add_into"):
    library.define("add_into(Tensor(a!) out, Tensor x) -> ()")
    library.impl("add_into", lambda out, x: None, "Meta")
    library.impl("add_into", lambda out, x: (out.add_(x.stride(0)), None)[1], "CPU")
    torch.kept_library = library
"""
_HABITS = {
    "a counter on the module": _Habit(
        "self.calls += 1; x = x * self.calls", "self.calls = 0", state="model.calls"
    ),
    "a number that changes between calls": _Habit(
        "x = x * self.scale", "self.scale = 1.0", "model.scale += 0.5", can_be_exported=False
    ),
    "a flag on the class": _Habit(
        "x = -x if Model.flips else x", "Model.flips = False", "Model.flips ^= True", "", "", False
    ),
    "a global list": _Habit(
        "seen.append(x.sum().detach())", "seen.clear()", "", "list(seen)", "seen = []\n", False
    ),
    "a dict as a cache": _Habit(
        "x = x + self.cache.setdefault('last', 0); self.cache['last'] = x.mean().detach()",
        "self.cache = {}",
        can_be_exported=False,
    ),
    "a buffer that is updated in place": _Habit(
        "self.total.mul_(0.5).add_(x.detach().sum(0)); x = x + self.total",
        "self.register_buffer('total', torch.zeros(4))",
    ),
    "batch norm": _Habit("x = self.norm(x)", "self.norm = nn.BatchNorm1d(4)"),
    "a switch to eval": _Habit(
        "x = x * (2 if self.training else 3)", "", "model.eval()", "", "", False
    ),
    "a hook": _Habit("", "self.layer.register_forward_hook(lambda module, given, y: y + 1)"),
    "a branch on a value": _Habit("x = x + 1 if x.sum() > 0 else x - 1", can_be_exported=False),
    "a branch on a shape": _Habit("x = x * 2 if len(x) % 2 else x"),
    "a loop": _Habit("for index, layer in enumerate([self.layer] * 2): x = layer(x) + index"),
    "item": _Habit("x = x * x.max().item()", can_be_exported=False),
    "a write through a view": _Habit("x = x.clone(); x.T[1:3].mul_(2); x[0, ::2] = 1"),
    "out=": _Habit("y = torch.empty(4, len(x)).T; torch.add(x.detach(), 1, out=y); x = x * y"),
    "no_grad": _Habit("with torch.no_grad(): y = x.exp()\nx = x * y"),
    "autocast": _Habit("with torch.autocast('cpu'): x = self.layer(x)\nx = x.float()"),
    "checkpointing": _Habit(
        "x = checkpoint(lambda y: self.layer(y).sin(), x, use_reentrant=False)"
    ),
    "a custom function": _Habit("x = Reversed.apply(x)", definition=_OWN_FUNCTION),
    "a custom operator": _Habit(
        "y = torch.zeros(4, len(x)); torch.ops.ours.add_into(y, x.detach().T); x = x + y.T",
        definition=_OWN_OPERATOR,
    ),
}
# Inductor takes a hundred times as long as the others.
_BACKENDS = [*["eager"] * 8, *["aot_eager"] * 16, *["export"] * 7, "inductor"]
_SETUP = """\
import torch.nn.functional as F
from torch import nn
from torch.utils.checkpoint import checkpoint
"""
_PROGRAM = """\
{definitions}class Model(nn.Module):
    def __init__(self):
        super().__init__()
        self.layer = nn.Linear(4, 4)
{setup}
    def forward(self, x):
        x = self.layer(x)
{lines}        return {operator}


def run(wrap):
    torch.manual_seed(0)
    model, results = Model(), []
    called = wrap(model)
    for rows in {rows}:
        x = torch.randn(rows, 4, requires_grad=True)
        results.append(called(x))
{after}    return results


{prepare}expected = run(lambda model: model)
{got}
"""
_BACKWARD = [
    "results[-1].square().sum().backward()",
    "results += [x.grad, model.layer.weight.grad.clone()]",
]


def _indented(lines: list[str]) -> str:
    return "".join(f"{textwrap.indent(line, ' ' * 8)}\n" for line in lines if line)


@st.composite
def cases(draw: st.DrawFn, call: str) -> dict[str, Any]:
    backend = draw(st.sampled_from(_BACKENDS))
    is_export = backend == "export"
    offered = [name for name, each in _HABITS.items() if each.can_be_exported or not is_export]
    traits = draw(st.lists(st.sampled_from(offered), max_size=3, unique=True))
    habits = [_HABITS[name] for name in traits]
    changes_shape, is_whole, is_once = (draw(st.booleans()) for _ in range(3))
    if is_export:
        dynamic = ", dynamic_shapes=[{0: torch.export.Dim('rows')}]" if changes_shape else ""
        exported = f"torch.export.export(model, (torch.ones(3, 4),){dynamic})"
        got = f"got = run(lambda model: {exported}.module())"
        is_whole = is_once = False
    else:
        options = f"backend={backend!r}" + (", fullgraph=True" if is_whole else "")
        options += ", dynamic=True" if changes_shape and is_once else ""
        got = f"got = run(lambda model: torch.compile(model, {options}))"
        got = (
            f"with torch._dynamo.config.patch(error_on_recompile=True):\n    {got}"
            if is_once
            else got
        )
    states = [f"results.append({each.state})" for each in habits if each.state and not is_export]
    code = _PROGRAM.format(
        definitions="".join(f"{each.definition}\n\n" for each in habits if each.definition),
        setup=_indented([each.setup for each in habits]),
        lines=_indented([each.line for each in habits]),
        operator=_OPERATORS[call],
        rows=(3, 5, 6) if changes_shape else (3,) if is_export else (3, 3, 3),
        after=_indented([*([] if is_export else _BACKWARD), *states, *(h.between for h in habits)]),
        prepare="torch._dynamo.reset()\n",
        got=got,
    )
    also = {
        "changing shapes": changes_shape,
        "no graph break": is_whole,
        "no recompilation": is_once,
        "export" if is_export else f"the backend {backend}": backend != "eager",
    }
    return {
        "setup": f"import torch._dynamo\n{_SETUP}",
        "code": code,
        "ranks": 1,
        "traits": [*traits, *(trait for trait, holds in also.items() if holds)],
        "area": "export" if is_export else "compile",
        "uses": "torch.export.export" if is_export else "torch.compile",
        "tolerance": 0.1 if "autocast" in traits else 1e-3,
        "timeout": 300 if backend == "inductor" else 60,
    }
