"""Lowers the ops that combine the elements along some axes."""

from collections.abc import Sequence

from xdsl.ir import SSAValue

from planish.dialects import nn
from planish.dialects.dtypes import I64
from planish.dialects.inference import facts
from planish.transforms.targets.linalg import generics, sizes, values, views
from planish.transforms.targets.linalg.base import Lowering, unknown_axes
from planish.transforms.targets.linalg.generics import over
from planish.transforms.targets.linalg.scalars import Scalar, extremes, number, wide


def _reduced(
    x: SSAValue, axes: Sequence[int], start: Scalar, body: generics.Body, *alongside: SSAValue
) -> SSAValue:
    """`body` takes an element, one from each of the reduced tensors `alongside`, and the total."""
    shape = sizes.shape(x)
    kept = [axis for axis in range(len(shape)) if axis not in axes]
    maps = [over(len(shape), range(len(shape))), *[over(len(shape), kept)] * (len(alongside) + 1)]
    destination = values.full(tuple(shape[axis] for axis in kept), start)
    return generics.generic([x, *alongside], destination, maps, body)


def _combined(x: SSAValue, axes: Sequence[int], kind: type[nn.Reduction]) -> SSAValue:
    dtype = wide(facts(x).dtype)
    lowest, highest = extremes(dtype)
    combine, start = {
        nn.ReduceSum: (Scalar.__add__, 0),
        nn.ReduceProd: (Scalar.__mul__, 1),
        nn.ReduceMax: (Scalar.maximum, lowest),
        nn.ReduceMin: (Scalar.minimum, highest),
    }[kind]
    return _reduced(x, axes, number(start, dtype), lambda a, total: combine(a.widened(), total))


def _with_unit_axes(result: SSAValue, x: SSAValue, axes: Sequence[int]) -> SSAValue:
    return views.reshape(result, [1 if i in axes else n for i, n in enumerate(sizes.shape(x))])


class LowerReduction(Lowering):
    roots = (nn.ReduceSum, nn.ReduceProd, nn.ReduceMax, nn.ReduceMin)

    @classmethod
    def why_unsupported(cls, op: nn.Reduction) -> str | None:
        return unknown_axes(op.axes)

    def lower(self, op: nn.Reduction) -> SSAValue:
        if not (axes := op.reduced_axes()):
            return op.x
        result = generics.converted(_combined(op.x, axes, type(op)), facts(op.x).dtype)
        return _with_unit_axes(result, op.x, axes) if op.keepdims else result


class LowerArgReduction(Lowering):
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

        result = _reduced(op.x, [axis], number(nowhere, I64), body, extreme)
        return _with_unit_axes(result, op.x, [axis]) if op.keepdims else result


class LowerAccumulation(Lowering):
    """A masked reduction for each place: quadratic in the axis, but compilers vectorise it."""

    roots = (nn.CumSum, nn.CumProd)

    @classmethod
    def why_unsupported(cls, op: nn.Accumulation) -> str | None:
        return unknown_axes(op.axis)

    def lower(self, op: nn.Accumulation) -> SSAValue:
        x = facts(op.x)
        axis, rank = x.axis(facts(op.axis).item), x.rank
        combine, neutral = (Scalar.__add__, 0) if type(op) is nn.CumSum else (Scalar.__mul__, 1)

        def body(element: Scalar, total: Scalar) -> Scalar:
            first, second = map(generics.position, (axis, rank) if op.reverse else (rank, axis))
            counts = first < second if op.exclusive else first <= second
            return combine(counts.select(element.widened(), neutral), total)

        read = [rank if loop == axis else loop for loop in range(rank)]
        maps = [over(rank + 1, read), over(rank + 1, range(rank))]
        start = values.full(sizes.shape(op.x), number(neutral, wide(x.dtype)))
        return generics.converted(generics.generic([op.x], start, maps, body), x.dtype)


RULES = (LowerReduction, LowerArgReduction, LowerAccumulation)
