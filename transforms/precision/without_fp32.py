"""Finds what 16 bits would get wrong on a target without float32, where no op can stay wide."""

from collections.abc import Iterator

import numpy as np
from xdsl.ir import SSAValue

from planish.analysis.origins import source_of
from planish.dialects import nn
from planish.dialects.half_precision import HalfPrecision
from planish.dialects.inference import facts
from planish.dialects.op import NnOp
from planish.transforms.precision.magnitudes import Constants, Peaks, reaches_a_pole
from planish.transforms.precision.masks import ClampedMask
from planish.transforms.precision.needs_fp32 import measured_peak

_FEWEST_STEPS = 16
"""A subnormal number of fewer steps than this is rounded by more than 3%."""


def out_of_range(
    ops: list[NnOp], constants: Constants, masks: list[ClampedMask], peaks: Peaks
) -> Iterator[tuple[NnOp, str]]:
    """Yields each op that holds or computes a number which the new type cannot hold, and why."""
    mask_ops = {op for mask in masks for op in mask.ops}
    masked = {value for mask in masks for value in mask.values}
    least = _FEWEST_STEPS * float(constants.to.limits.smallest_subnormal)
    for op in ops:
        large = [] if op in mask_ops else list(map(constants.peak, constants.large_operands(op)))
        tiny = (constants.tiny_elements(v) for v in op.operands if _needs_digits(op, v, constants))
        lost = [number for numbers in tiny for number in numbers[np.abs(numbers) < least]]
        if large := large or constants.large_attributes(op):
            yield op, f"its constant {large[0]:g} is out of range, and is not shown to be a mask"
        elif lost:
            yield op, f"its constant {lost[0]:g} is too small"
        elif (peak := measured_peak(op, peaks, masked)) > constants.largest:
            yield op, f"it reaches {peak:g} on the data"


def _needs_digits(op: NnOp, value: SSAValue, constants: Constants) -> bool:
    """Whether the result depends on just how small the constant `value` is."""
    if not constants.underflows(value, op):
        return isinstance(op, nn.Divide) and value is op.rhs
    if HalfPrecision.LAYER in (op.half_precision or HalfPrecision.SAFE):
        return value in op.operands[:2]  # the others are biases
    if isinstance(op, nn.Add | nn.Subtract | nn.Maximum | nn.Clip):
        return reaches_a_pole(op.result) and not _guards_a_normalization(op)
    return not op.moves_data


def _guards_a_normalization(op: NnOp) -> bool:
    """Whether `op` puts an epsilon beside a norm or a count, only to avoid 0 divided by 0."""
    return any(map(_is_reduced, op.operands)) and _only_divides(op.result)


def _is_reduced(value: SSAValue) -> bool:
    source = source_of(value, through=nn.Reshaping | nn.Broadcast | nn.Sqrt | nn.Cast)
    return isinstance(source.owner, nn.Reduction)


def _only_divides(value: SSAValue) -> bool:
    for use in value.uses:
        user = use.operation
        if isinstance(user, nn.Reshaping | nn.Broadcast | nn.Sqrt):
            divides = _only_divides(user.result)
        elif isinstance(user, nn.Power):
            divides = (facts(user.rhs).item or 0) < 0
        else:
            is_divisor = isinstance(user, nn.Divide) and use.index == 1
            divides = is_divisor or isinstance(user, nn.Reciprocal)
        if not divides:
            return False
    return True
