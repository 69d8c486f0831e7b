"""TOSA's reshapes and transposes, from which views and layouts are built."""

import math
from collections.abc import Sequence

from xdsl.dialects.builtin import DenseArrayBase, i32
from xdsl.ir import SSAValue

from planish.conversion.lowering.layouts import PhysicalLayout
from planish.conversion.lowering.tensors import static
from planish.conversion.lowering.views import ViewBuilder
from planish.conversion.nn_to_tosa.builders.tensors import (
    MOST_AXES,
    changed_constant,
    dtype_of,
    make,
    shape_of,
    shape_operand,
)
from planish.dialects.dims import Shape


def _reshaped(x: SSAValue, sizes: Shape) -> SSAValue:
    if (shape := static(sizes)) == list(shape_of(x)):
        return x
    is_reshaped = getattr(x.owner, "name", "") == "tosa.reshape"
    source = x.owner.operands[0] if is_reshaped else x  # type: ignore[union-attr]
    return make("reshape", [source, shape_operand(shape)], dtype_of(x), shape)


def _transposed(x: SSAValue, order: Sequence[int]) -> SSAValue:
    own = shape_of(x)
    if len(order) <= MOST_AXES:
        perms = DenseArrayBase.from_list(i32, order)
        return make("transpose", [x], dtype_of(x), [own[axis] for axis in order], perms=perms)
    # Each step takes three axes: it moves one to the end.
    now = sorted(order)
    for axis in order:
        place = now.index(axis)
        before, after = (
            math.prod(own[a] for a in part) for part in (now[:place], now[place + 1 :])
        )
        if after > 1:
            x = _transposed(_reshaped(x, (before, own[axis], after)), [0, 2, 1])
        now.append(now.pop(place))
    return x


_VIEWS = ViewBuilder(shape_of, changed_constant, _reshaped, _transposed)
view_of, reshape, transpose = _VIEWS.view_of, _VIEWS.reshape, _VIEWS.transpose
moved, with_rank = _VIEWS.moved, _VIEWS.with_rank


class TosaLayout(PhysicalLayout):
    views = _VIEWS
    most_axes = MOST_AXES
