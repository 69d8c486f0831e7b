"""Widens the weights that 8 bits may wreck, where no data can show which they are."""

import math

import numpy as np
from xdsl.ir import SSAValue

from planish.analysis.origins import ancestors
from planish.dialects import nn
from planish.dialects.inference import walk
from planish.quantization.calibration import Calibration
from planish.quantization.layers import Layer, LayerKind
from planish.quantization.planning import round_layers
from planish.quantization.schemes import Scheme
from planish.quantization.selection import Assignment
from planish.quantization.uneven_inputs import feeds_logarithm, takes_raw_features

_SHARE_ADDED = 0.08
"""The small layers may add so much to the size."""
_ERROR_OVER_USUAL = 3
_ERROR_OF_OUTLIERS = 0.012
"""In 8 bits, normally distributed weights have a relative error of about 0.008."""
_SHORTEST_FILTER_BANK, _WIDEST_SPREAD = 64, 8


def with_wide_weights(calibration: Calibration, assignment: Assignment) -> Assignment:
    """Widens fragile weights-only layers, and those with the most relative error for their size.

    Those are first, last and depthwise layers, whose few weights average out no error.
    """
    choices = calibration.selection.choices
    plain = (x for x, scheme in assignment.items() if scheme is Scheme.WEIGHTS_ONLY)
    layers = [layer for layer in plain if LayerKind.TABLE not in layer.kinds]
    wide = {layer: choices[layer].wide for layer in filter(_is_fragile, layers)}
    rounded = round_layers(calibration, {x: assignment[x] for x in layers if x not in wide})
    errors = {layer: each.error / (each.signal or 1) for layer, each in rounded.items()}
    weights = sum(layer.weights.size for layer in assignment)
    least, spare = (
        _ERROR_OVER_USUAL * sum(errors.values()) / max(weights, 1),
        _SHARE_ADDED * weights,
    )
    remembered = _before_a_state(calibration)
    for layer in [x for x, error in errors.items() if error > _ERROR_OF_OUTLIERS**2]:
        if any(y in remembered for use in layer.uses for y in use.op.results):
            wide[layer] = choices[layer].wide
    for layer in sorted(
        (x for x in errors if x not in wide), key=lambda layer: -errors[layer] / layer.weights.size
    ):
        added = layer.weights.size * (choices[layer].wide.bits // 8 - 1)
        if errors[layer] > least * layer.weights.size and added <= spare:
            wide[layer], spare = choices[layer].wide, spare - added
    return {**assignment, **wide}


def _before_a_state(calibration: Calibration) -> set[SSAValue]:
    """The values whose error a recurrent layer adds up, step after step."""
    ops = walk(calibration.selection.module)
    return ancestors(op.operands[0] for op in ops if isinstance(op, nn.Recurrent))


def _is_fragile(layer: Layer) -> bool:
    """A spectrum's faint bands, and the small weights of a large feature, drown in the rounding."""
    shape = layer.weights.shape
    if isinstance(layer.uses[0].op, nn.Convolution):
        is_long = max(shape[2:]) == math.prod(shape[2:]) >= _SHORTEST_FILTER_BANK
        return is_long and shape[1] == 1  # the waveform is its input or, transposed, its result
    if takes_raw_features(layer):
        sizes = np.sqrt(layer.column_squares[layer.column_squares > 0])
        return bool(sizes.size and sizes.max() > _WIDEST_SPREAD * sizes.min())
    return feeds_logarithm(layer)
