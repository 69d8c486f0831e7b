"""Reads what is added to attention's scores."""

import numpy as np
from xdsl.ir import SSAValue

from planish.analysis.constants import array, is_constant
from planish.dialects import nn
from planish.dialects.dtypes import F16, DType
from planish.dialects.inference import facts
from planish.transforms.toolkit.reshape import reshape_sources


def lowest(dtype: DType) -> float:
    return float(dtype.limits.min)


def hides(number: float, dtype: DType) -> bool:
    """Whether a key with this mask has no weight beside a key with the mask 0."""
    return number <= max(lowest(dtype), -1e9)


def may_hide_a_row(mask: SSAValue) -> bool:
    source = reshape_sources(mask)[-1]
    if not is_constant(source):
        return facts(mask).dtype is F16 or not lower_bound(mask) > lowest(facts(mask).dtype) / 2
    rows = np.atleast_1d(array(source).reshape(facts(mask).static_shape or ()))
    return not (rows.max(-1, initial=-np.inf) > -100).all()


def keeping_nan(mask: SSAValue) -> SSAValue:
    """Softmax gives NaN for a row of minus infinity, where attention gives zeros.

    Subtracting the row's peak brings that NaN back.
    """
    if not may_hide_a_row(mask) or _least(mask) != -np.inf:
        return mask
    peak = row_peak(mask)
    if levels(mask) == {0, -np.inf} or facts(mask).dtype is F16:
        return nn.Subtract(mask, peak).result
    return nn.Add(mask, nn.Subtract(peak, peak)).result


def _least(mask: SSAValue, depth: int = 8) -> float:
    """The least number that the model's own constants put in the mask."""
    op = mask.owner
    if is_constant(mask):
        return float(array(mask).min(initial=0))
    if not isinstance(op, nn.Add | nn.Multiply | nn.Where | nn.Broadcast | nn.Reshaping):
        return 0
    floats = [value for value in op.operands if facts(value).dtype.is_float and depth]
    parts = [_least(value, depth - 1) for value in floats]
    least = sum(parts) if isinstance(op, nn.Add) else min(parts, default=0)
    return -np.inf if least < 1.5 * lowest(facts(mask).dtype) else least


def lower_bound(mask: SSAValue, depth: int = 8) -> float:
    """A number that no element is below, whatever the model's inputs."""
    if is_constant(mask):
        return float(array(mask).min(initial=0))
    match op := mask.owner if depth else None:
        case nn.Add():
            return sum(lower_bound(value, depth - 1) for value in op.operands)
        case nn.Where():
            return min(lower_bound(value, depth - 1) for value in op.operands[1:])
        case nn.Broadcast() | nn.Reshaping() | nn.Transpose() | nn.Gather() | nn.Slice():
            return lower_bound(op.operands[0], depth - 1)
    return -np.inf


def row_peak(mask: SSAValue) -> SSAValue:
    return nn.ReduceMax(mask, [-1] if facts(mask).rank else None).result


def levels(mask: SSAValue) -> set[float] | None:
    """The numbers in the mask, where it selects between two."""
    match op := mask.owner:
        case nn.Broadcast() | nn.Reshaping():
            return levels(op.x)
        case nn.Where() if None not in (numbers := {facts(v).item for v in op.operands[1:]}):
            return numbers
    return None
