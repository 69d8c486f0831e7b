"""Reductions, and running sums and products."""

import math

from xdsl.ir import SSAValue

from planish.conversion.lowering.lowering import unknown_axes
from planish.conversion.nn_to_tosa.builders import moves
from planish.conversion.nn_to_tosa.builders.arithmetic import (
    apply,
    cast,
    in_32_bits,
    multiply,
    reduce,
)
from planish.conversion.nn_to_tosa.builders.tensors import BYTES, FLOATS, dtype_of, make, shape_of
from planish.conversion.nn_to_tosa.builders.views import TosaLayout, reshape
from planish.conversion.nn_to_tosa.lowerings.base import TosaLowering
from planish.dialects import nn
from planish.dialects.dtypes import BOOL, I8, I32
from planish.dialects.inference import facts


class _ReductionLowering(TosaLowering):
    @classmethod
    def why_unsupported(cls, op: nn.Reduction) -> str | None:
        return unknown_axes(op.axes)

    def reduced(self, op: nn.Reduction, axes: tuple[int, ...]) -> SSAValue:
        raise NotImplementedError

    def lower(self, op: nn.Reduction) -> SSAValue:
        result = cast(self.reduced(op, op.reduced_axes() or ()), dtype_of(op.result))
        return reshape(result, shape_of(op.result))


class TosaSum(_ReductionLowering):
    roots = (nn.ReduceSum, nn.ReduceMean)

    def reduced(self, op: nn.Reduction, axes: tuple[int, ...]) -> SSAValue:
        total = reduce("reduce_sum", in_32_bits(op.x), axes)
        count = math.prod(shape_of(op.x)[axis] for axis in axes)
        if isinstance(op, nn.ReduceSum) or count == 1:
            return total
        if dtype_of(total) is I32:
            return apply("intdiv", total, count)
        return multiply(total, 1 / count)


class TosaProduct(_ReductionLowering):
    dtypes = FLOATS
    roots = (nn.ReduceProd,)

    def reduced(self, op: nn.Reduction, axes: tuple[int, ...]) -> SSAValue:
        return reduce("reduce_product", in_32_bits(op.x), axes)


class TosaExtreme(_ReductionLowering):
    roots = (nn.ReduceMax, nn.ReduceMin)

    def reduced(self, op: nn.Reduction, axes: tuple[int, ...]) -> SSAValue:
        largest, least = ("any", "all") if dtype_of(op.x) is BOOL else ("max", "min")
        return reduce(f"reduce_{largest if isinstance(op, nn.ReduceMax) else least}", op.x, axes)


class TosaArgMax(TosaLowering):
    roots = (nn.ArgReduction,)

    def lower(self, op: nn.ArgReduction) -> SSAValue:
        x, axis, is_least = op.x, facts(op.x).axis(op.axis), isinstance(op, nn.ArgMin)
        last = shape_of(x)[axis] - 1
        if dtype_of(x).is_float:
            x = multiply(x, -1) if is_least else x
        elif is_least or dtype_of(x) not in BYTES:  # of the integers, TOSA's takes only bytes
            x = cast(x, I32)
            extreme = reduce("reduce_min" if is_least else "reduce_max", x, [axis])
            x = cast(apply("equal", x, extreme), I8)
        if op.select_last_index:
            x = moves.select_ranges(x, {axis: range(last, -1, -1)})
        layout = TosaLayout.of(x, whole=[axis])
        stored, place = layout.store(x), layout.place(axis)
        before, after = shape_of(stored)[:place], shape_of(stored)[place + 1 :]
        index = make("argmax", [stored], I32, before + after, axis=place)
        index = layout.restore(reshape(index, (*before, 1, *after)))
        index = apply("sub", last, index) if op.select_last_index else index
        return reshape(index, shape_of(op.result))


class TosaAccumulation(TosaLowering):
    """Each step joins in the element that is twice as far back."""

    roots = (nn.Accumulation,)

    @classmethod
    def why_unsupported(cls, op: nn.Accumulation) -> str | None:
        return unknown_axes(op.axis)

    def lower(self, op: nn.Accumulation) -> SSAValue:
        x, axis = in_32_bits(op.x), facts(op.x).axis(facts(op.axis).item)
        length, is_sum = shape_of(x)[axis], isinstance(op, nn.CumSum)

        def shifted(x: SSAValue, distance: int) -> SSAValue:
            added = (0, distance) if op.reverse else (distance, 0)
            cropped = (-distance, 0) if op.reverse else (0, -distance)
            return moves.pad(moves.pad(x, {axis: added}, 0 if is_sum else 1), {axis: cropped})

        x = shifted(x, 1) if op.exclusive else x
        for power in range((length - 1).bit_length()):
            earlier = shifted(x, 1 << power)
            x = apply("add", x, earlier) if is_sum else multiply(x, earlier)
        return cast(x, dtype_of(op.result))


RULES = (TosaSum, TosaProduct, TosaExtreme, TosaArgMax, TosaAccumulation)
