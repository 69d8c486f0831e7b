"""Gives a fused attention a mask that ONNX Runtime reads as the standard does.

That runtime gives zeros for a query whose keys are all masked with the lowest float, where the
standard gives them equal weights. Nor does it broadcast a mask along the queries or the keys.
"""

import numpy as np
from xdsl.ir import SSAValue

from planish.analysis.constants import array, is_constant
from planish.analysis.masks import levels, lowest, may_hide_a_row
from planish.dialects import nn
from planish.dialects.dtypes import F16, F32
from planish.dialects.inference import facts
from planish.dialects.op import NnOp
from planish.transforms.rules.fusion.attention.masks import row_peak
from planish.transforms.toolkit.constants import derived
from planish.transforms.toolkit.reshape import repeated, reshape_sources


def with_readable_mask(op: nn.Attention) -> nn.Attention:
    if op.mask is None:
        return op
    lengths = (facts(op.query).dims[-2], facts(op.key).dims[-2])
    mask = repeated(_above_lowest(op.mask), lengths, op.query, op.key)
    return op if mask is op.mask else op.with_inputs(*op.inputs[:3], mask, *op.inputs[4:])


def changes_hidden_scores(op: NnOp, old_opset: int, new_opset: int) -> bool:
    """Whether hidden scores change: opsets 23 and 24 give the lowest float, not minus infinity."""
    gives_them = isinstance(op, nn.Attention) and len(op.results) > 3 and op.is_causal
    return gives_them and (old_opset in (23, 24)) != (new_opset in (23, 24))


def _above_lowest(mask: SSAValue) -> SSAValue:
    dtype, numbers = facts(mask).dtype, levels(mask)
    if not may_hide_a_row(mask) or numbers == {0, -np.inf} or _peaks_at_zero(mask):
        return mask
    if dtype is F16:
        # The decomposed ops add the mask in f32, where it does not round the scores away.
        return nn.Subtract(mask, nn.Maximum(row_peak(mask), lowest(dtype))).result
    return _raised(mask) if dtype is F32 and (not numbers or lowest(dtype) in numbers) else mask


def _peaks_at_zero(mask: SSAValue) -> bool:
    op = reshape_sources(mask)[-1].owner
    if not isinstance(op, nn.Subtract) or not isinstance(peak := op.rhs.owner, nn.ReduceMax):
        return False
    return (
        peak.x is op.lhs
        and peak.keepdims
        and facts(peak.result).dims[:-1] == facts(peak.x).dims[:-1]
    )


def _raised(mask: SSAValue) -> SSAValue:
    """The lowest float becomes the next one up: in the constant that it comes from, if one does."""
    dtype, op = facts(mask).dtype, mask.owner
    floor = lowest(dtype)
    raised = float(np.nextafter(dtype.limits.min, dtype.numpy.type(0)))
    if is_constant(mask):
        if not (array(mask) == floor).any():
            return mask
        return derived(lambda a: np.where(a == floor, raised, a), mask, shape=array(mask).shape)
    match op:
        case nn.Broadcast() | nn.Reshaping():
            return op.with_inputs(_raised(op.x), *op.inputs[1:]).result
        case nn.Where() if is_constant(op.if_true) and is_constant(op.if_false):
            return nn.Where(op.condition, _raised(op.if_true), _raised(op.if_false)).result
        case nn.Multiply() if floor in (facts(value).item for value in op.operands):
            return nn.Multiply(*(_raised(v) if is_constant(v) else v for v in op.operands)).result
    return nn.Multiply(mask, raised / floor).result  # unlike a maximum, it keeps minus infinity
