"""Builds the masks that make a fused attention treat a hidden row as the ops before it did."""

import numpy as np
from xdsl.ir import SSAValue

from planish.analysis.masks import levels, may_hide_a_row, puts_minus_infinity
from planish.dialects import nn
from planish.dialects.dtypes import F16
from planish.dialects.inference import facts


def keeping_nan(mask: SSAValue) -> SSAValue:
    """Softmax gives NaN for a row of minus infinity, where attention gives zeros.

    Subtracting the row's peak brings that NaN back.
    """
    if not may_hide_a_row(mask) or not puts_minus_infinity(mask):
        return mask
    peak = row_peak(mask)
    if levels(mask) == {0, -np.inf} or facts(mask).dtype is F16:
        return nn.Subtract(mask, peak).result
    return nn.Add(mask, nn.Subtract(peak, peak)).result


def row_peak(mask: SSAValue) -> SSAValue:
    return nn.ReduceMax(mask, [-1] if facts(mask).rank else None).result
