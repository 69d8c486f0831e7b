"""Finds the ops that 16-bit floats would break."""

from collections.abc import Iterable, Iterator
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
_LIGHT = (nn.Reduction, nn.AlongAxis, nn.Pad)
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
        incoming = max([_Reach.NOWHERE, *(self._reach.get(v, _Reach.NOWHERE) for v in op.operands)])
        constants = list(_small_constants(op))
        is_wide = bool(incoming) or op in self.ops
        grows = _grows(op) or any(self._is_unfit(data, op, is_wide) for data in constants)
        has_epsilon = op.elementwise and any(map(self._is_tiny, constants))
        is_light = op.elementwise or op.moves_data or isinstance(op, _LIGHT)
        if grows or has_epsilon or (incoming and is_light) or isinstance(op, _GROWING_INSIDE):
            self.ops.add(op)
        reach = self._reach_from(op, incoming, grows, has_epsilon)
        self._reach.update((r, reach) for r in op.results if facts(r).dtype.is_float)

    def _reach_from(self, op: NnOp, incoming: _Reach, grows: bool, has_epsilon: bool) -> _Reach:
        if isinstance(op, nn.Sqrt | nn.Reciprocal | nn.ReduceL2):
            return _Reach.USERS if op in self.ops else _Reach.NOWHERE
        if isinstance(op, nn.Divide) and self._reach.get(op.rhs):
            return _Reach.NOWHERE  # a normalisation ends here
        if grows or (
            incoming is _Reach.ONWARD and (op.moves_data or isinstance(op, _KEEPING_SIZE))
        ):
            return _Reach.ONWARD
        passes_on = isinstance(op, nn.Clip | nn.Maximum | nn.Broadcast | nn.Reshaping)
        return _Reach.USERS if has_epsilon or (incoming and passes_on) else _Reach.NOWHERE

    def _is_tiny(self, data: Array) -> bool:
        return data.size == 1 and 0 < abs(data.item()) < float(self.limits.tiny)

    def _is_unfit(self, data: Array, user: NnOp, is_wide: bool) -> bool:
        """Out of range, and not to be clamped as a mask value or a bound is."""
        if isinstance(user, nn.Divide) and self._is_tiny(data):
            return True
        beyond = out_of_range(data, float(self.limits.max))
        if not beyond.size or isinstance(user, nn.Clip | nn.Minimum | nn.Maximum):
            return False
        is_mask = ((beyond < 0) | (beyond >= _SURELY_A_MASK)).all()
        return is_wide or isinstance(user, nn.Divide) or not is_mask


def _small_constants(op: NnOp) -> Iterator[Array]:
    for value in op.operands:
        weights = facts(value).weights
        if weights is not None and weights.dtype.is_float and weights.is_small:
            yield widened(weights.array())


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
