"""Finds the ops that 16-bit floats would break, from what each op declares and what feeds it."""

from collections.abc import Iterable, Iterator
from enum import IntEnum

import numpy as np
from xdsl.ir import Operation, SSAValue

from planish.dialects import nn
from planish.dialects.dtypes import Array, DType, widened
from planish.dialects.half_precision import HalfPrecision
from planish.dialects.inference import facts
from planish.dialects.op import NnOp

_SURELY_A_MASK = 1e9
"""A constant this large, or a negative one that is out of range, stands for "infinitely far"."""


class _Reach(IntEnum):
    """How far the need for 32 bits goes on from a value."""

    NOWHERE = 0
    USERS = 1
    """As for a deviation, which may be too small to divide by."""
    ONWARD = 2
    """The value may be out of range, and so may those computed from it."""


def needs_fp32(ops: list[NnOp], to: DType) -> set[NnOp]:
    """Those of `ops`, which are in order, that must keep their floats as they are."""
    analysis = _Analysis(to, {op for op in ops if _is(op, HalfPrecision.FIXED_TYPE)})
    if to.bits == 16:
        for op in reversed(ops):
            analysis.keep_sources_of(op)
        for op in ops:
            analysis.follow(op)
    return analysis.kept


def _is(op: NnOp, quality: HalfPrecision) -> bool:
    """An op that declares nothing may overflow, for all that is known."""
    declared = op.half_precision
    return quality in (HalfPrecision.OVERFLOWS if declared is None else declared)


class _Analysis:
    def __init__(self, to: DType, kept: set[NnOp]) -> None:
        self.to, self.kept = to, kept
        self._reach: dict[SSAValue, _Reach] = {}

    def keep_sources_of(self, op: NnOp) -> None:
        """An angle, a size, or a number about to be rounded needs every digit."""
        precise: Iterable[SSAValue] = ()
        if isinstance(op, nn.Resize):
            precise = op.operands[1:]
        elif _is(op, HalfPrecision.FIXED_TYPE) and op.is_discontinuous:
            pass  # quantising loses more digits than 16 bits do
        elif op.is_discontinuous or _is(op, HalfPrecision.NEEDS_DIGITS):
            precise = op.operands
            self.kept.add(op)
        elif op in self.kept and _passes_digits_on(op):
            precise = op.operands
        sources = (value.owner for value in precise if facts(value).dtype.is_float)
        self.kept.update(s for s in sources if isinstance(s, NnOp) and _passes_digits_on(s))

    def follow(self, op: NnOp) -> None:
        incoming = max([_Reach.NOWHERE, *(self._reach.get(v, _Reach.NOWHERE) for v in op.operands)])
        is_wide = bool(incoming) or op in self.kept
        overflows = (
            _is(op, HalfPrecision.OVERFLOWS)
            or _casts_a_count(op)
            or any(self._is_out_of_range(data, op, is_wide) for data in _small_constants(op))
        )
        underflows = any(underflows_in(self.to, value, op) for value in op.operands)
        if (
            overflows
            or underflows
            or _is(op, HalfPrecision.OVERFLOWS_INSIDE)
            or (incoming and not _is(op, HalfPrecision.LAYER))
        ):
            self.kept.add(op)
        reach = self._reach_from(op, incoming, overflows, underflows)
        self._reach.update((r, reach) for r in op.results if facts(r).dtype.is_float)

    def _reach_from(self, op: NnOp, incoming: _Reach, overflows: bool, underflows: bool) -> _Reach:
        if isinstance(op, nn.Sqrt | nn.Reciprocal | nn.ReduceL2):
            return _Reach.USERS if op in self.kept else _Reach.NOWHERE
        if isinstance(op, nn.Divide) and self._reach.get(op.rhs):
            return _Reach.NOWHERE  # a normalisation ends here
        if overflows or (incoming is _Reach.ONWARD and _is(op, HalfPrecision.KEEPS_MAGNITUDE)):
            return _Reach.ONWARD
        passes_on = op.moves_data or isinstance(op, nn.Clip | nn.Maximum)
        return _Reach.USERS if underflows or (incoming and passes_on) else _Reach.NOWHERE

    def _is_out_of_range(self, data: Array, user: NnOp, is_wide: bool) -> bool:
        """And not to be clamped, as a mask value or a bound is."""
        if isinstance(user, nn.Divide) and _tiny(data, self.to).any():
            return True
        beyond = out_of_range(data, float(self.to.limits.max))
        if not beyond.size or isinstance(user, nn.Clip | nn.Minimum | nn.Maximum):
            return False
        is_mask = ((beyond < 0) | (beyond >= _SURELY_A_MASK)).all()
        return is_wide or isinstance(user, nn.Divide) or not is_mask


def underflows_in(to: DType, value: SSAValue, user: NnOp) -> bool:
    """Whether `value` is a constant that is too small for `to`, where that matters to `user`.

    A few tiny elements among larger ones, as in any trained bias, matter only before a pole.
    """
    weights = facts(value).weights
    if weights is None or not weights.dtype.is_float or not weights.size:
        return False
    data, smallest = widened(weights.array()), float(to.limits.tiny)
    if max(data.max(), -data.min()) < smallest:
        return bool(data.any())
    return user.elementwise and _reaches_a_pole(user.result) and bool(_tiny(data, to).any())


def _tiny(data: Array, to: DType) -> Array:
    return np.asarray((data != 0) & (np.abs(data) < float(to.limits.tiny)))


def _reaches_a_pole(value: SSAValue, depth: int = 3) -> bool:
    """Whether a logarithm, a root or a division follows, which tells a tiny number from zero."""
    for use in value.uses:
        user = use.operation
        if isinstance(user, nn.Log | nn.Sqrt | nn.Reciprocal):
            return True
        if isinstance(user, nn.Divide) and use.index == 1:
            return True
        if isinstance(user, nn.Power) and (facts(user.rhs).item or 0) < 1:
            return True
        passes_on = isinstance(user, NnOp) and user.moves_data
        if depth and passes_on and any(_reaches_a_pole(r, depth - 1) for r in user.results):
            return True
    return False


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


def _casts_a_count(op: NnOp) -> bool:
    """A wide integer that the model computes, unlike a mask that it is given."""
    if not isinstance(op, nn.Cast) or not op.to.is_float:
        return False
    source: object = op.x.owner
    while isinstance(source, nn.Reshaping | nn.Broadcast | nn.Slice | nn.Cast):
        source = source.x.owner
    is_computed = isinstance(source, Operation) and facts(source.results[0]).dtype.is_integer
    return is_computed and facts(op.x).dtype.is_integer and facts(op.x).dtype.bits >= 16


def _passes_digits_on(op: NnOp) -> bool:
    is_outer_product = isinstance(op, nn.MatMul) and (facts(op.lhs).shape or (0,))[-1] == 1
    return op.elementwise or op.moves_data or is_outer_product
