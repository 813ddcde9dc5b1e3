"""A call that differs, in words."""

import re
from collections import Counter
from collections.abc import Sequence

from harness._base.words import counted, first_few
from harness._calls.replay import Replayed

_REASONS_SHOWN = 4


def short_name(call: str) -> str:
    """Return `clamp` for torch.Tensor.clamp, and `AdamW.step` for an optimizer's step."""
    return re.sub(r"^torch\.(nn\.functional\.|Tensor\.|optim\.(lr_scheduler\.)?)?", "", call)


def summary_of(call: Replayed) -> str:
    name = short_name(call.call)
    if call.kind == "raises":
        error = call.why.partition(":")[0]
        return f"{name} {'dies of' if error.startswith('SIG') else 'raises'} {error}"
    return f"{name} gives another {call.kind}"


def extent_of(calls: Sequence[Replayed]) -> str:
    """Say how many calls were compared, and why others were not."""
    reasons = Counter(each.why for each in calls if each.kind == "left out")
    line = f"{counted(len(calls) - reasons.total(), 'torch call')} compared"
    if counts := [f"{count} {why}" for why, count in reasons.most_common()]:
        line += f", and {reasons.total()} left out: {first_few(counts, _REASONS_SHOWN)}"
    return line
