"""What convolutions and pooling share."""

from collections.abc import Sequence
from typing import Any

from xdsl.dialects.builtin import DenseIntOrFPElementsAttr, TensorType, i64
from xdsl.ir import SSAValue

from planish.conversion.nn_to_linalg import generics, values, views
from planish.conversion.nn_to_linalg.scalars import number
from planish.dialects import upstream
from planish.dialects.inference import facts
from planish.dialects.ops.window import WindowAxis

_NAMED: dict[str, Any] = {op.name: op for op in upstream.LINALG.operations}


def channels_last(x: SSAValue) -> SSAValue:
    return views.moved(x, 1, -1)


def channels_first(x: SSAValue) -> SSAValue:
    return views.moved(x, -1, 1)


def padded(x: SSAValue, axes: Sequence[WindowAxis], fill: float) -> SSAValue:
    """Pads a tensor whose channels are last."""
    amounts = [(0, 0), *((axis.before, axis.after) for axis in axes), (0, 0)]
    return views.pad(x, amounts, number(fill, facts(x).dtype))


def spatial_letters(rank: int) -> str:
    return "dhw"[-rank:] if rank <= 3 else "?"


def slide(
    name: str,
    layout: str,
    operands: tuple[SSAValue, SSAValue, SSAValue],
    axes: Sequence[WindowAxis],
    body: generics.Body,
) -> SSAValue:
    """Builds the named op on the input, kernel and destination, or a generic if linalg has none."""
    *inputs, destination = operands
    strides, dilations = [a.stride for a in axes], [a.dilation for a in axes]
    if (named := _NAMED.get(f"linalg.{name}")) is None:
        maps = upstream.layout_maps(layout, strides, dilations)
        return generics.generic(inputs, destination, maps, body)
    type = TensorType(i64, [len(axes)])
    op = named(
        inputs,
        [destination],
        [destination.type],
        strides=DenseIntOrFPElementsAttr.from_list(type, strides),
        dilations=DenseIntOrFPElementsAttr.from_list(type, dilations),
    )
    return values.made_like(op, destination)
