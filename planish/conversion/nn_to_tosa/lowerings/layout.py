"""Constants, and the ops that rearrange elements."""

from xdsl.ir import SSAValue

from planish.conversion.nn_to_tosa.builders import moves
from planish.conversion.nn_to_tosa.builders.tensors import (
    EVERY_TYPE,
    dtype_of,
    held_weights,
    shape_of,
)
from planish.conversion.nn_to_tosa.builders.views import reshape, transpose
from planish.conversion.nn_to_tosa.lowerings.base import TosaLowering, not_constant
from planish.dialects import names, nn
from planish.dialects.inference import facts
from planish.dialects.ops.layout import python_slice
from planish.dialects.tensor import all_ints


class TosaConstant(TosaLowering):
    """A constant that TOSA cannot hold only configures its users, and goes with them."""

    roots = (nn.Constant,)

    def lower(self, op: nn.Constant) -> SSAValue | None:
        is_held = dtype_of(op.result) in EVERY_TYPE and op.value.size
        return held_weights(op.value, names.display_name(op)) if is_held else None


class TosaReshape(TosaLowering):
    roots = (nn.Reshaping, nn.Identity)

    def lower(self, op: nn.Reshaping | nn.Identity) -> SSAValue:
        return reshape(op.x, shape_of(op.result))


class TosaTranspose(TosaLowering):
    roots = (nn.Transpose,)

    def lower(self, op: nn.Transpose) -> SSAValue:
        return transpose(op.x, op.permutation)


class TosaConcat(TosaLowering):
    roots = (nn.Concat,)

    def lower(self, op: nn.Concat) -> SSAValue:
        parts = [part for part in op.values if facts(part).size]
        return moves.concat(parts, facts(op.result).axis(op.axis))


class TosaSlice(TosaLowering):
    roots = (nn.Slice,)

    @classmethod
    def why_unsupported(cls, op: nn.Slice) -> str | None:
        return not_constant(starts=op.starts, ends=op.ends, axes=op.axes, steps=op.steps)

    def lower(self, op: nn.Slice) -> SSAValue:
        shape, ranges = shape_of(op.x), {}
        for axis, bounds in (op.ranges() or {}).items():
            ranges[axis] = range(shape[axis])[python_slice(shape[axis], *all_ints(bounds) or ())]
        return moves.select_ranges(op.x, ranges)


class TosaPad(TosaLowering):
    roots = (nn.Pad,)

    @classmethod
    def why_unsupported(cls, op: nn.Pad) -> str | None:
        if op.mode != "constant":
            return "TOSA pads only with a constant"
        if reason := not_constant(pads=op.pads, axes=op.axes, padding=op.fill):
            return reason
        pairs = zip(shape_of(op.x), _amounts(op).values(), strict=True)
        is_left = all(size + min(a, 0) + min(b, 0) > 0 for size, (a, b) in pairs)
        return None if is_left else "it crops a whole axis away"

    def lower(self, op: nn.Pad) -> SSAValue:
        return moves.pad(op.x, _amounts(op), (op.fill and facts(op.fill).item) or 0)


def _amounts(op: nn.Pad) -> dict[int, tuple[int, int]]:
    return dict(enumerate(op.amounts() or ()))  # type: ignore[arg-type]


class TosaTile(TosaLowering):
    roots = (nn.Tile, nn.Broadcast)

    def lower(self, op: nn.Tile | nn.Broadcast) -> SSAValue:
        return moves.broadcast(op.x, shape_of(op.result))


RULES = (TosaConstant, TosaReshape, TosaTranspose, TosaConcat, TosaSlice, TosaPad, TosaTile)
