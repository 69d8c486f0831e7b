"""Turns what is added to attention's scores into a mask that ONNX Runtime reads the same way.

That runtime gives zeros for a query whose keys are all masked with the lowest float or with minus
infinity. Softmax gives equal weights for the first, and NaN for the second. Subtracting the row's
peak brings that NaN back.
"""

import numpy as np
from xdsl.ir import SSAValue

from planish.dialects import nn
from planish.dialects.dtypes import F16, DType
from planish.dialects.inference import facts
from planish.transforms.toolkit.constants import array, derived, is_constant


def lowest(dtype: DType) -> float:
    return float(np.finfo(dtype.numpy).min)


def above_lowest(dtype: DType) -> float:
    return float(np.nextafter(np.finfo(dtype.numpy).min, dtype.numpy.type(0)))


def hides(number: float, dtype: DType) -> bool:
    """Whether a key with this mask has no weight beside a key with the mask 0."""
    return number <= max(lowest(dtype), -1e9)


def for_runtime(mask: SSAValue, *, has_nan_guard: bool) -> SSAValue:
    dtype, levels = facts(mask).dtype, _levels(mask)
    if is_constant(mask) and (np.atleast_1d(array(mask)).max(-1, initial=-np.inf) > -100).all():
        return mask
    keeps_nan = not has_nan_guard and _least(mask) == -np.inf
    if levels == {0, -np.inf} or (keeps_nan and dtype is F16):
        return nn.Subtract(mask, _peak(mask)).result if keeps_nan else mask
    if dtype is F16:
        # The decomposed ops add the mask in f32, where it does not round the scores away.
        return nn.Subtract(mask, nn.Maximum(_peak(mask), lowest(dtype))).result
    if not levels or lowest(dtype) in levels:
        mask = _raised(mask)
    return nn.Add(mask, nn.Subtract(peak := _peak(mask), peak)).result if keeps_nan else mask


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


def _peak(mask: SSAValue) -> SSAValue:
    return nn.ReduceMax(mask, [-1] if facts(mask).rank else None).result


def _levels(mask: SSAValue) -> set[float] | None:
    """The numbers in the mask, where it selects between two."""
    match op := mask.owner:
        case nn.Broadcast() | nn.Reshaping():
            return _levels(op.x)
        case nn.Where() if None not in (numbers := {facts(v).item for v in op.operands[1:]}):
            return numbers
    return None


def _raised(mask: SSAValue) -> SSAValue:
    """The lowest float becomes the next one up: in the constant that it comes from, if one does."""
    dtype, op = facts(mask).dtype, mask.owner
    floor, raised = lowest(dtype), above_lowest(dtype)
    if is_constant(mask):
        if not (array(mask) == floor).any():
            return mask
        return derived(lambda a: np.where(a == floor, raised, a), mask, shape=array(mask).shape)
    match op:
        case nn.Broadcast() | nn.Reshaping():
            return op.with_inputs(_raised(op.x), *op.inputs[1:]).result
        case nn.Where() if _levels(mask):
            return nn.Where(op.condition, _raised(op.if_true), _raised(op.if_false)).result
        case nn.Multiply() if floor in (facts(value).item for value in op.operands):
            return nn.Multiply(*(_raised(v) if is_constant(v) else v for v in op.operands)).result
    return nn.Multiply(mask, raised / floor).result  # unlike a maximum, it keeps minus infinity
