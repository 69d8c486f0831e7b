"""Lowers the ops that combine the elements along some axes."""

from collections.abc import Sequence

from xdsl.ir import SSAValue

from planish.conversion.lowering.lowering import unknown_axes
from planish.conversion.nn_to_linalg import generics, sizes, values, views
from planish.conversion.nn_to_linalg.base import LinalgLowering
from planish.conversion.nn_to_linalg.generics import over
from planish.conversion.nn_to_linalg.physical import LinalgLayout
from planish.conversion.nn_to_linalg.scalars import Scalar, number, wide
from planish.dialects import nn
from planish.dialects.dims import Dim
from planish.dialects.dtypes import I64
from planish.dialects.inference import facts

_BLOCK, _LEVELS = 32, 3
"""A running sum's block size and depth. Above that, a billion elements leave 30,000 totals."""

_ACCUMULATIONS: dict[type, tuple[type[nn.Reduction], generics.Body, int]] = {
    nn.CumSum: (nn.ReduceSum, Scalar.__add__, 0),
    nn.CumProd: (nn.ReduceProd, Scalar.__mul__, 1),
}


def reduced(
    x: SSAValue, axes: Sequence[int], start: Scalar, body: generics.Body, *alongside: SSAValue
) -> SSAValue:
    """Reduces `x`. `body` takes an element, one of each reduced tensor `alongside`, and a total."""
    shape = sizes.shape(x)
    kept = [axis for axis in range(len(shape)) if axis not in axes]
    maps = [over(len(shape), range(len(shape))), *[over(len(shape), kept)] * (len(alongside) + 1)]
    destination = values.full(tuple(shape[axis] for axis in kept), start)
    return generics.generic([x, *alongside], destination, maps, body)


def _combined(x: SSAValue, axes: Sequence[int], kind: type[nn.Reduction]) -> SSAValue:
    dtype = wide(facts(x).dtype)
    lowest, highest = dtype.extremes
    combine, start = {
        nn.ReduceSum: (Scalar.__add__, 0),
        nn.ReduceProd: (Scalar.__mul__, 1),
        nn.ReduceMax: (Scalar.maximum, lowest),
        nn.ReduceMin: (Scalar.minimum, highest),
    }[kind]
    return reduced(x, axes, number(start, dtype), lambda a, total: combine(a.widened(), total))


def _with_unit_axes(result: SSAValue, x: SSAValue, axes: Sequence[int]) -> SSAValue:
    return views.reshape(result, [1 if i in axes else n for i, n in enumerate(sizes.shape(x))])


class LowerReduction(LinalgLowering):
    roots = (nn.ReduceSum, nn.ReduceProd, nn.ReduceMax, nn.ReduceMin)

    @classmethod
    def why_unsupported(cls, op: nn.Reduction) -> str | None:
        return unknown_axes(op.axes)

    def lower(self, op: nn.Reduction) -> SSAValue:
        if not (axes := op.reduced_axes()):
            return op.x
        layout = LinalgLayout.of(op.x, whole=axes)
        x, places = layout.store(op.x), [layout.place(axis) for axis in axes]
        totals = generics.converted(_combined(x, places, type(op)), facts(op.x).dtype)
        result = layout.restore(_with_unit_axes(totals, x, places))
        kept = (size for axis, size in enumerate(sizes.shape(op.x)) if axis not in axes)
        return result if op.keepdims else views.reshape(result, kept)


class LowerArgReduction(LinalgLowering):
    """Finds the extreme, and then the first or last place that has it. A NaN is the extreme."""

    roots = (nn.ArgMax, nn.ArgMin)

    def lower(self, op: nn.ArgReduction) -> SSAValue:
        axis = facts(op.x).axis(op.axis)
        extreme = _combined(op.x, [axis], nn.ReduceMax if type(op) is nn.ArgMax else nn.ReduceMin)
        choose, nowhere = (
            (Scalar.maximum, 0) if op.select_last_index else (Scalar.minimum, 2**31 - 1)
        )

        def body(x: Scalar, best: Scalar, found: Scalar) -> Scalar:
            is_best = x.widened().equals(best) | x.differs(x)
            return choose(is_best.select(generics.position(axis).to(I64), nowhere), found)

        result = reduced(op.x, [axis], number(nowhere, I64), body, extreme)
        return _with_unit_axes(result, op.x, [axis]) if op.keepdims else result


class LowerAccumulation(LinalgLowering):
    """Accumulates in blocks, so that the time is linear and compilers can still vectorise it."""

    roots = (nn.CumSum, nn.CumProd)

    @classmethod
    def why_unsupported(cls, op: nn.Accumulation) -> str | None:
        return unknown_axes(op.axis)

    def lower(self, op: nn.Accumulation) -> SSAValue:
        x = facts(op.x)
        totals = _accumulated(op, op.x, x.axis(facts(op.axis).item), op.exclusive, _LEVELS)
        return generics.converted(totals, x.dtype)


def _accumulated(
    op: nn.Accumulation, x: SSAValue, axis: int, exclusive: bool, levels: int
) -> SSAValue:
    """Accumulates in each block, and adds the earlier blocks' total, found the same way."""
    shape = sizes.shape(x)
    if (isinstance(size := shape[axis], int) and size <= _BLOCK) or not levels:
        return _masked(op, x, axis, exclusive)
    kind, combine, neutral = _ACCUMULATIONS[type(op)]
    blocks: Dim = (
        -(-size // _BLOCK)
        if isinstance(size, int)
        else sizes.symbol(lambda: (sizes.index(size) + (_BLOCK - 1)) / _BLOCK)
    )
    amounts = [(0, blocks * _BLOCK - size if i == axis else 0) for i in range(len(shape))]
    padded = views.pad(x, amounts, number(neutral, facts(x).dtype))
    parted = views.reshape(padded, (*shape[:axis], blocks, _BLOCK, *shape[axis + 1 :]))
    earlier = _accumulated(op, _combined(parted, [axis + 1], kind), axis, True, levels - 1)
    own = _masked(op, parted, axis + 1, exclusive)
    totals = generics.elementwise(
        facts(own).dtype, combine, own, _with_unit_axes(earlier, own, [axis + 1])
    )
    whole = views.reshape(totals, (*shape[:axis], blocks * _BLOCK, *shape[axis + 1 :]))
    return views.extract_slice(whole, (0,) * len(shape), shape)


def _masked(op: nn.Accumulation, x: SSAValue, axis: int, exclusive: bool) -> SSAValue:
    """Accumulates by a reduction for each place, which is quadratic in the axis."""
    rank, (_, combine, neutral) = facts(x).rank, _ACCUMULATIONS[type(op)]

    def body(element: Scalar, total: Scalar) -> Scalar:
        first, second = map(generics.position, (axis, rank) if op.reverse else (rank, axis))
        counts = first < second if exclusive else first <= second
        return combine(counts.select(element.widened(), neutral), total)

    read = [rank if loop == axis else loop for loop in range(rank)]
    maps = [over(rank + 1, read), over(rank + 1, range(rank))]
    start = values.full(sizes.shape(x), number(neutral, wide(facts(x).dtype)))
    return generics.generic([x], start, maps, body)


RULES = (LowerReduction, LowerArgReduction, LowerAccumulation)
