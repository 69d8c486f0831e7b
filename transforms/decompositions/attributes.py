"""Ops with other attributes or operands, for a target that limits those."""

from typing import Any, ClassVar

from planish.dialects import dims, nn
from planish.dialects.dtypes import BOOL
from planish.dialects.ops.layout import position
from planish.transforms.decompositions.base import Workaround
from planish.transforms.decompositions.formulas import is_in_branch
from planish.transforms.rewrite.rule import EXACT, ROUNDING, Declined, Outcome
from planish.transforms.toolkit.build import (
    TO_THE_END,
    Value,
    length,
    number,
    plus,
    sliced,
    swapped_with_last,
    tensor,
    times,
)
from planish.transforms.toolkit.reshape import reshaped
from planish.transforms.toolkit.sizes import shape_value


class MoveAxisLast(Workaround):
    """A softmax along an inner axis -> one along the last, between transposes"""

    numerics = ROUNDING
    lifts = ("axis",)
    roots: ClassVar[Any] = (nn.AlongAxis,)

    def decompose(self, op: nn.AlongAxis | nn.TopK) -> Outcome:
        if tensor(op.x).axis(op.axis) == tensor(op.x).rank - 1:
            return None
        new = op.with_inputs(swapped_with_last(op.x, op.axis), *op.inputs[1:], axis=-1)
        return [swapped_with_last(result, op.axis) for result in new.results]


class TopKAlongLastAxis(MoveAxisLast):
    """A top_k along an inner axis -> one along the last, between transposes"""

    name = "top-k-along-last-axis"
    numerics = EXACT
    roots = (nn.TopK,)


class SwitchKeepdims(Workaround):
    """A reduction -> one with the other keepdims, and a reshape"""

    numerics = EXACT
    roots = (nn.Reduction, nn.ArgReduction)
    lifts = ("keepdims",)

    def decompose(self, op: nn.Reduction | nn.ArgReduction) -> Outcome:
        return reshaped(op.with_inputs(*op.inputs, keepdims=not op.keepdims), tensor(op).dims)


class LastIndexFromReversed(Workaround):
    """arg_max that takes the last of equal elements -> length - 1 - arg_max(reversed x)"""

    numerics = EXACT
    roots = (nn.ArgReduction,)
    lifts = ("select_last_index",)

    def decompose(self, op: nn.ArgReduction) -> Outcome:
        if not op.select_last_index:
            return None
        first = op.with_inputs(sliced(op.x, op.axis, -1, -TO_THE_END, -1), select_last_index=False)
        return nn.Subtract(plus(length(op.x, op.axis), -1), first)


class CropBeforePad(Workaround):
    """pad with negative amounts -> slice, and pad with the others"""

    numerics = EXACT
    roots = (nn.Pad,)
    lifts = ("pads",)

    def decompose(self, op: nn.Pad) -> Outcome:
        amounts = [pair for pair in op.amounts() or () if all(type(n) is int for n in pair)]
        if len(amounts) != tensor(op).rank or all(dims.at_most(0, n) for p in amounts for n in p):
            return None
        starts = [dims.maximum(-before, 0) for before, _ in amounts]
        ends = [dims.minimum(after, 0) or TO_THE_END for _, after in amounts]
        rest = nn.Slice(op.x, shape_value(starts), shape_value(ends))
        added = [dims.maximum(pair[side], 0) for side in (0, 1) for pair in amounts]
        return op.with_inputs(rest, shape_value(added), op.fill) if any(added) else rest


class StepsToGather(Workaround):
    """slice with a step, or computed bounds -> gather(x, first + step * range(count))"""

    numerics = EXACT
    roots = (nn.Slice,)
    lifts = ("steps", "steps_on_fixed_axes", "constant_bounds_in_branch")
    penalty = 2

    def decompose(self, op: nn.Slice) -> Outcome:
        x: Value = op.x
        for axis, (start, end, step) in (op.ranges() or {}).items():
            size, count = tensor(op.x).dims[axis], tensor(op).dims[axis]
            is_computed = not isinstance(start, int) or not isinstance(end, int)
            if step == 1 and not (is_computed and is_in_branch(op)):
                x = nn.Slice(x, *(shape_value([n], *op.operands) for n in (start, end)), [axis])
                continue
            if (first := position(start, size)) is None or not isinstance(step, int):
                return None
            if step == 1 and isinstance(size, int) and (last := position(end, size)) is not None:
                # As in that runtime's own slice, a table is taken to be long enough.
                count = dims.minimum(last, size) if isinstance(last, int) else last
                count -= first
            if dims.is_anonymous(count):
                return Declined(
                    "it steps along an axis that has no fixed size", needs_fixed_size=True
                )
            first = size - 1 if step < 0 and not isinstance(size, int) else first
            first = dims.minimum(first, size - 1) if step < 0 else first
            indices = times(nn.Range(0, reshaped(shape_value([count], *op.operands), ()), 1), step)
            if isinstance(first, int):
                indices = plus(indices, first)
            else:
                indices = nn.Add(indices, shape_value([first], *op.operands))
            x = nn.Gather(x, indices, axis=axis)
        return None if x is op.x else x


class BooleanMaskToBias(Workaround):
    """attention with a boolean mask -> attention with where(mask, 0, -inf)"""

    numerics = EXACT
    roots = (nn.Attention,)
    lifts = ("dtypes",)

    def decompose(self, op: nn.Attention) -> Outcome:
        if op.mask is None or tensor(op.mask).dtype is not BOOL:
            return None
        bias = nn.Where(op.mask, number(0, op), number(-float("inf"), op))
        return op.with_inputs(*op.inputs[:3], bias, *op.inputs[4:])
