"""Builds the masks that make a fused attention treat a hidden row as the ops before it did."""

import numpy as np
from xdsl.ir import Operation, SSAValue

from planish.analysis.masks import levels, may_hide_a_row, puts_minus_infinity
from planish.analysis.origins import operands_near
from planish.dialects import nn
from planish.dialects.dtypes import F16
from planish.dialects.inference import facts


def puts_nan(mask: SSAValue) -> bool:
    """Whether a number that the mask is made of is NaN."""
    op = mask.owner
    near = operands_near(op, levels=4, width=8) if isinstance(op, Operation) else ()
    items = (facts(value).item for value in (mask, *near))
    return any(isinstance(item, float) and np.isnan(item) for item in items)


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
