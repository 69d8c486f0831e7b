"""Turns what is added to attention's scores into a mask that ONNX Runtime reads the same way.

That runtime gives zeros for a query whose keys are all masked with the lowest float or with minus
infinity. Softmax gives equal weights for the first, and NaN for the second.
"""

import numpy as np
from xdsl.ir import SSAValue

from planish.dialects import nn
from planish.dialects.dtypes import F16, DType
from planish.dialects.inference import facts
from planish.transforms.constants import array, derived, is_constant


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
    if levels == {0, -np.inf}:
        return mask if has_nan_guard else nn.Subtract(mask, _peak(mask)).result  # NaN, as before
    if dtype is F16:
        # The decomposed ops add the mask in f32, where it does not round the scores away.
        return nn.Subtract(mask, nn.Maximum(_peak(mask), lowest(dtype))).result
    return mask if levels and lowest(dtype) not in levels else _raised(mask)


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
