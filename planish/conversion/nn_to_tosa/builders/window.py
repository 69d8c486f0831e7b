"""What convolutions and pools share."""

from collections.abc import Sequence
from dataclasses import replace

from xdsl.ir import SSAValue

from planish.conversion.nn_to_tosa.builders import moves
from planish.conversion.nn_to_tosa.builders.tensors import shape_of
from planish.conversion.nn_to_tosa.builders.views import moved, reshape
from planish.dialects import nn
from planish.dialects.ops.window import WindowAxis

LONGEST_WINDOW = 8192
"""The longest window, stride or padding at the level "8k"."""

_UNIT = WindowAxis(1, 1, 1, 1, 0, 0)


def window_axes(op: nn.Window) -> list[WindowAxis]:
    return op.window_axes(shape_of(op.operands[0])[2:], op.kernel)


def why_out_of_reach(op: nn.Window) -> str | None:
    if op.runtimes_differ:
        return "runtimes differ on where its windows lie"
    longest = max(max(a.extent, a.stride, a.before, a.after) for a in window_axes(op))
    return f"TOSA's windows span {LONGEST_WINDOW} at most" if longest > LONGEST_WINDOW else None


def why_too_dilated(axes: Sequence[WindowAxis]) -> str | None:
    """Returns why a convolution passes the level, which counts the gap after the last tap too."""
    if any(a.kernel > 1 and a.dilation * a.kernel > LONGEST_WINDOW for a in axes):
        return f"TOSA allows {LONGEST_WINDOW} at most for a kernel's size times its dilation"
    return None


def fitted(op: nn.Window) -> list[WindowAxis]:
    """TOSA's last window must end just where the padding does. A negative amount crops."""
    pairs = zip(window_axes(op), shape_of(op.result)[2:], strict=True)
    return [replace(a, after=a.after + (count - 1) * a.stride - a.slack) for a, count in pairs]


def as_image(x: SSAValue) -> SSAValue:
    """Puts the channels last. A signal becomes an image of one row."""
    x = moved(x, 1, -1)
    return reshape(x, (shape_of(x)[0], 1, *shape_of(x)[1:])) if len(shape_of(x)) == 3 else x


def image_axes(axes: Sequence[WindowAxis]) -> list[WindowAxis]:
    return [_UNIT, *axes] if len(axes) == 1 else list(axes)


def image_shape(op: nn.Window, channels: int) -> list[int]:
    """Returns the shape of the op's result as an image with so many channels."""
    batch, _, *sizes = shape_of(op.result)
    return [batch, 1, *sizes, channels] if len(sizes) == 1 else [batch, *sizes, channels]


def from_image(image: SSAValue, rank: int) -> SSAValue:
    batch, *sizes = shape_of(image)
    return moved(reshape(image, (batch, *sizes[1 - rank :])), -1, 1)


def padding(image: SSAValue, axes: Sequence[WindowAxis]) -> tuple[SSAValue, list[int]]:
    """Returns the image without what no window reaches, and the padding in TOSA's order."""
    reached = {1 + i: range(max(a.size + min(a.after, 0), 1)) for i, a in enumerate(axes)}
    amounts = [n for axis in axes for n in (axis.before, max(axis.after, 0))]
    return moves.select_ranges(image, reached), amounts
