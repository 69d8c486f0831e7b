"""Chooses the products whose input takes one calibrated scale, and not a scale for each token.

Those that add the least error for the time that they save go first.
"""

import math
from collections.abc import Iterable

from planish.checking.measuring.quality import Qualities
from planish.quantization.calibration import Calibration, by_statistics
from planish.quantization.estimates import Estimates
from planish.quantization.layers import Layer
from planish.quantization.schemes import Scheme
from planish.quantization.selection import Assignment

_MOST_ADDED = 0.2
"""The share by which calibrated scales may raise the loss."""
_MOST_GROWTH = 6
"""By how much they may multiply a layer's own. One sample may hide how much the layer matters."""


def calibrate_scales(
    calibration: Calibration, assignment: Assignment, qualities: Qualities
) -> Estimates | None:
    """Fills in `calibration.calibrated`, and gives the estimates that this took, if any."""
    per_token = (layer for layer, scheme in assignment.items() if scheme is Scheme.PER_TOKEN)
    able = [x for x in per_token if calibration.smoothing(x, Scheme.PER_TOKEN).fixed_range]
    if not able:
        return None
    rounded = {layer: scheme for layer, scheme in assignment.items() if scheme is not Scheme.FLOAT}
    estimates = Estimates(calibration, rounded, qualities, 1)

    def loss(layers: Iterable[Layer]) -> float:
        return sum(estimates.loss(layer, rounded[layer]) for layer in layers)

    groups = list(by_statistics(able, calibration.statistics).values())
    total, before = loss(rounded), list(map(loss, groups))
    calibration.calibrated.update(able)
    changes = zip(groups, before, map(loss, groups), strict=True)
    added = [(new - old if new <= _MOST_GROWTH * old else math.inf, x) for x, old, new in changes]
    left = total * _MOST_ADDED
    # The time of a scale for each token goes with the length of a row.
    for more, layers in sorted(added, key=lambda each: each[0] / each[1][0].depth):
        if more < left:
            left -= more
        else:
            calibration.calibrated.difference_update(layers)
    return estimates
