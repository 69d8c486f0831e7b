"""Resizing of an image's two spatial axes. The decompositions cover what TOSA's op does not."""

from xdsl.ir import SSAValue

from planish.conversion.nn_to_tosa.builders.sampling import samplings
from planish.conversion.nn_to_tosa.builders.tensors import (
    BYTES,
    FLOATS,
    dtype_of,
    make,
    shape_of,
    shape_operand,
)
from planish.conversion.nn_to_tosa.builders.views import TosaLayout
from planish.conversion.nn_to_tosa.lowerings.base import TosaLowering
from planish.dialects import nn
from planish.dialects.tosa import ResizeModeAttr


class TosaResize(TosaLowering):
    dtypes = FLOATS | BYTES
    roots = (nn.Resize,)

    @classmethod
    def why_unsupported(cls, op: nn.Resize) -> str | None:
        return None if samplings(op) else "TOSA's resize cannot sample at these places"

    def lower(self, op: nn.Resize) -> SSAValue:
        axes = samplings(op) or {}
        batch, channels = (axis for axis in range(4) if axis not in axes)
        layout = TosaLayout.ordered((batch, *axes, channels))
        parameters = (
            [n for each in axes.values() for n in (each.numerator, each.denominator)],
            [each.offset for each in axes.values()],
            [each.border for each in axes.values()],
        )
        mode = "NEAREST_NEIGHBOR" if op.mode == "nearest" else "BILINEAR"
        operands = [layout.store(op.x), *map(shape_operand, parameters)]
        shape = [shape_of(op.result)[axis] for axis in layout.order]
        return layout.restore(
            make("resize", operands, dtype_of(op.result), shape, mode=ResizeModeAttr(mode))
        )


RULES = (TosaResize,)
