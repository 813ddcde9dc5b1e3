"""The first layer whose output or gradient differs, while what it is given does not."""

from collections.abc import Collection

from harness._jobs.rules.comparison import Comparison
from harness._jobs.rules.runs import Kind


def first_layer(comparison: Comparison, parameters: Collection[str]) -> str | None:
    """Describe that layer of the first step, given the parameters whose gradients differ."""

    def differing(kind: Kind) -> list[str]:
        return [gap.series.part for gap in comparison.beyond_noise(1, kind)]

    if outputs := differing("layers"):
        given = set(differing("layer_inputs"))
        if name := next((each for each in outputs if each not in given), None):
            return f"the first layer whose output differs is {name}, and its input does not"
        return f"the first layer whose output differs is {outputs[0]}, and so does its input"
    handed_on, given = differing("layer_input_gradients"), set(differing("layer_gradients"))
    owners = {name.rpartition(".")[0] for name in parameters}
    # Backward meets the layers in this order, and each before those inside it.
    suspects = [each for each in comparison.parts("layer_gradients") if each not in given]
    suspects = [each for each in suspects if each in handed_on or each in owners]
    inner = (s for s in suspects if not any(other.startswith(f"{s}.") for other in suspects))
    if name := next(inner, None):
        return f"the first layer whose gradient differs is {name}, and its output's does not"
    return None
