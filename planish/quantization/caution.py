"""Keeps the few weights exact that rounding harms most, where no data can show which they are."""

from planish.quantization.calibration import Calibration
from planish.quantization.layers import LayerKind
from planish.quantization.planning import round_layers
from planish.quantization.schemes import Scheme
from planish.quantization.selection import Assignment

_SHARE_KEPT = 0.03
"""So many of the weights may stay floats, which adds a twelfth to the size."""


def with_small_layers_exact(calibration: Calibration, assignment: Assignment) -> Assignment:
    """Gives floats to the weights-only layers with the most relative error for their size.

    Those are first, last and depthwise layers, whose few weights average out no error.
    """
    plain = {x: scheme for x, scheme in assignment.items() if LayerKind.TABLE not in x.kinds}
    plain = {x: scheme for x, scheme in plain.items() if scheme is Scheme.WEIGHTS_ONLY}
    rounded = round_layers(calibration, plain)
    errors = {x: each.error / (each.signal or 1) / x.weights.size for x, each in rounded.items()}
    result, spare = dict(assignment), _SHARE_KEPT * sum(x.weights.size for x in assignment)
    for layer in sorted(errors, key=lambda layer: -errors[layer]):
        if errors[layer] and layer.weights.size <= spare:
            result[layer], spare = Scheme.FLOAT, spare - layer.weights.size
    return result
