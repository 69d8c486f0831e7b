"""Finds the ops that 16-bit floats would break."""

from collections.abc import Iterable
from enum import IntEnum

import numpy as np
from xdsl.ir import Operation, SSAValue

from planish.dialects import nn
from planish.dialects.dtypes import Array, DType, widened
from planish.dialects.inference import facts
from planish.dialects.op import NnOp

_SURELY_A_MASK = 1e9
"""A constant this large, or a negative one that is out of range, stands for "infinitely far"."""

_GROWING = (
    *(nn.Exp, nn.Expm1, nn.Sinh, nn.Cosh, nn.Power, nn.CumSum, nn.Range, nn.ReduceSum),
    *(nn.ReduceProd, nn.ReduceL1, nn.ReduceSumSquare, nn.STFT),
)
_GROWING_INSIDE = (
    *(nn.ReduceMean, nn.ReduceL2, nn.ReduceLogSum, nn.ReduceLogSumExp, nn.LRN, nn.LpPool),
    *(nn.GlobalLpPool, nn.LpNormalization, nn.MeanVarianceNormalization),
)
_KEEPING_SIZE = (
    *(nn.Add, nn.Subtract, nn.Multiply, nn.Divide, nn.Negate, nn.Abs, nn.Maximum, nn.Minimum),
    *(nn.Clip, nn.Relu, nn.Where, nn.EltwiseN, nn.Cast, nn.Rounding, nn.Reduction, nn.Pad),
)
_QUANTIZING = (nn.LinearQuantization, nn.DynamicQuantizeLinear, nn.QLinearConv, nn.QLinearMatMul)


class _Reach(IntEnum):
    """How far the need for 32 bits goes on from a value."""

    NOWHERE = 0
    USERS = 1
    """As for a deviation, which may be too small to divide by."""
    ONWARD = 2
    """The value may be out of range, and so may those computed from it."""


class Delicate:
    """`ops` must keep their floats as they are."""

    def __init__(self, ops: list[NnOp], to: DType) -> None:
        self.limits = to.limits
        self.ops: set[NnOp] = {op for op in ops if op.is_random or isinstance(op, _QUANTIZING)}
        self._reach: dict[SSAValue, _Reach] = {}
        if to.bits == 16:
            for op in reversed(ops):
                self._keep_sources_of(op)
            for op in ops:
                self._follow(op)

    def _keep_sources_of(self, op: NnOp) -> None:
        """An angle, a size, or a number about to be rounded needs every digit."""
        if isinstance(op, nn.Resize):
            exacting: Iterable[SSAValue] = op.operands[1:]
        elif op.is_step or isinstance(op, nn.Sin | nn.Cos | nn.Tan | nn.Range):
            exacting = () if isinstance(op, _QUANTIZING) else op.operands
            self.ops.add(op)
        else:
            exacting = op.operands if op in self.ops and _passes_digits_on(op) else ()
        sources = (value.owner for value in exacting if facts(value).dtype.is_float)
        self.ops.update(s for s in sources if isinstance(s, NnOp) and _passes_digits_on(s))

    def _follow(self, op: NnOp) -> None:
        incoming = max((self._reach.get(v, _Reach.NOWHERE) for v in op.operands), default=0)
        grows = _grows(op) or self._has_unfit_constant(
            op, even_masks=bool(incoming) or op in self.ops
        )
        is_light = (
            op.elementwise or op.moves_data or isinstance(op, nn.Reduction | nn.AlongAxis | nn.Pad)
        )
        if grows or (incoming and is_light) or isinstance(op, _GROWING_INSIDE):
            self.ops.add(op)
        reach = _Reach.NOWHERE
        if isinstance(op, nn.Sqrt | nn.Reciprocal | nn.ReduceL2):
            reach = _Reach.USERS if op in self.ops else reach
        elif isinstance(op, nn.Divide) and self._reach.get(op.rhs):
            pass
        elif grows or (
            incoming is _Reach.ONWARD and (op.moves_data or isinstance(op, _KEEPING_SIZE))
        ):
            reach = _Reach.ONWARD
        elif incoming and isinstance(op, nn.Clip | nn.Maximum | nn.Broadcast | nn.Reshaping):
            reach = _Reach.USERS
        self._reach.update((r, reach) for r in op.results if facts(r).dtype.is_float)

    def _has_unfit_constant(self, op: NnOp, *, even_masks: bool) -> bool:
        """One that is out of range, where clamping it would change the answer."""
        for value in op.operands:
            weights = facts(value).weights
            if weights is None or not weights.dtype.is_float or not weights.is_small:
                continue
            data = widened(weights.array())
            beyond = out_of_range(data, float(self.limits.max))
            is_mask = (beyond < 0) | (beyond >= _SURELY_A_MASK)
            is_bound = isinstance(op, nn.Clip | nn.Minimum | nn.Maximum)
            may_clamp = not even_masks and not isinstance(op, nn.Divide)
            if beyond.size and not is_bound and not (may_clamp and is_mask.all()):
                return True
            is_factor = isinstance(op, nn.Multiply | nn.Divide) and data.size == 1
            if is_factor and 0 < abs(data.item()) < float(self.limits.tiny):
                return True
        return False


def out_of_range(data: Array, largest: float) -> Array:
    """The finite elements that are larger in size."""
    if not data.size or (-largest <= data.min() and data.max() <= largest):
        return data.ravel()[:0]
    return np.asarray(data[np.isfinite(data) & (np.abs(data) > largest)])


def _grows(op: NnOp) -> bool:
    if isinstance(op, nn.Multiply):
        return op.lhs is op.rhs
    if isinstance(op, nn.Cast):
        return op.to.is_float and _is_a_count(op.x)
    return isinstance(op, _GROWING)


def _is_a_count(value: SSAValue) -> bool:
    """A wide integer that the model computes, unlike a mask that it is given."""
    source: object = value.owner
    while isinstance(source, nn.Reshaping | nn.Broadcast | nn.Slice | nn.Cast):
        source = source.x.owner
    is_computed = isinstance(source, Operation) and facts(source.results[0]).dtype.is_integer
    return is_computed and facts(value).dtype.is_integer and facts(value).dtype.bits >= 16


def _passes_digits_on(op: NnOp) -> bool:
    is_outer_product = isinstance(op, nn.MatMul) and (facts(op.lhs).shape or (0,))[-1] == 1
    return op.elementwise or op.moves_data or is_outer_product
