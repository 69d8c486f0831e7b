"""Convolutions and pools."""

import math
import re
from collections.abc import Sequence
from functools import partial
from typing import Any

from xdsl.ir import Operation, SSAValue

from planish.conversion.stablehlo_to_nn import non_finite, views
from planish.conversion.stablehlo_to_nn.attributes import Fields, NoForm, ints, number, text
from planish.conversion.stablehlo_to_nn.base import converts, declared
from planish.conversion.stablehlo_to_nn.ops.layout import dilated, padded, reversed_along
from planish.conversion.stablehlo_to_nn.ops.products import accumulator, is_of_bytes
from planish.conversion.stablehlo_to_nn.ops.reduction import combining_op, is_neutral
from planish.conversion.stablehlo_to_nn.ports import is_from_jax
from planish.conversion.stablehlo_to_nn.sizes import in_shape
from planish.conversion.stablehlo_to_nn.views import BroadcastAxis, View
from planish.dialects import dims, nn
from planish.dialects.dims import Dim
from planish.dialects.dtypes import I64, DType
from planish.dialects.inference import facts
from planish.dialects.tensor import all_ints
from planish.transforms.toolkit.build import Value, cast, static_size, tensor, times

_MOST_SPATIAL_AXES = 3


def _orders(op: Operation) -> list[list[int]]:
    """Returns the permutations into ONNX's layouts, for the input, the weights and the result."""
    spelled = text(op, "dimension_numbers")
    if spelled.lstrip().startswith("raw"):
        fields = Fields(op, "dimension_numbers")
        data, kernel = ("batch", "feature"), ("output_feature", "input_feature")
        orders = []
        for x, roles in ("input", data), ("kernel", kernel), ("output", data):
            first = [fields.number(f"{x}_{role}_dimension") for role in roles]
            orders.append(first + fields[f"{x}_spatial_dimensions"])
        return orders
    layouts = [re.findall(r"\w+", part) for part in re.findall(r"\[(.*?)\]", spelled)]
    return [
        [*map(letters.index, (*first, *map(str, range(len(letters) - 2))))]
        for letters, first in zip(layouts, ("bf", "oi", "bf"), strict=True)
    ]


@converts("convolution", "dynamic_conv")
def convert_convolution(op: Operation, *operands: SSAValue) -> Value:
    to = declared(op).dtype
    wide = accumulator(to, *(facts(x).dtype for x in operands[:2]))
    y = _convolved(op, operands, wide)
    return y if wide is to else views.elementwise(partial(cast, to=to), y)


def _convolved(op: Operation, operands: Sequence[SSAValue], to: DType) -> SSAValue:
    *orders, last = _orders(op)
    x: Value
    x, weights = map(views.transposed, operands[:2], orders)
    count, group = len(last) - 2, number(op, "feature_group_count", 1)
    if number(op, "batch_group_count", 1) != 1:
        raise NoForm("it has groups in the batch, as a gradient does")
    if not to.is_float and not is_of_bytes(x, weights, to):
        raise NoForm("ONNX convolves only floats, and bytes into 32 bits")
    strides, gaps, dilations = (
        ints(op, n, [1] * count) for n in ("window_strides", "lhs_dilation", "rhs_dilation")
    )
    flips = [2 + i for i, is_on in enumerate(ints(op, "window_reversal", [])) if is_on]
    pads: Sequence[int] | None = ints(op, "padding", [0] * 2 * count)
    if operands[2:]:
        if any(pads or ()):
            raise NoForm("it has padding both as an attribute and as an operand")
        pads = facts(operands[2]).ints
    steps: dict[str, Any] = {"dilations": dilations, "group": group}
    if to.is_float:
        x, weights = cast(x, to), SSAValue.get(cast(weights, to))
    if pads is not None and to.is_float and set(gaps) != {1} and set(strides) == {1}:
        flips = [axis for axis in range(2, 2 + count) if axis not in flips]
        y = _transposed_convolution(x, reversed_along(weights, flips), gaps, list(pads), steps)
        return views.restored(y, last, is_from_window=True)
    x = dilated(x, [0, 0, *(gap - 1 for gap in gaps)], None)
    if pads is None:
        amounts = cast(nn.Reshape(nn.Transpose(operands[2]), [-1]), I64)
        x, pads = nn.Pad(x, amounts, None, [*range(2, 2 + count)]), [0] * 2 * count
    if min(pads, default=0) < 0:  # one side may crop what the other adds
        x, pads = padded(x, [0, 0, *pads[::2]], [0, 0, *pads[1::2]]), [0] * 2 * count
    kind = nn.Conv if to.is_float else nn.ConvInteger
    kernel, pads = all_ints(facts(weights).dims[2:]), [*pads[::2], *pads[1::2]]
    flipped = reversed_along(weights, flips)
    y = kind(x, flipped, strides=strides, pads=pads, kernel_shape=kernel, **steps)
    return views.restored(y, last, is_from_window=True)


def _transposed_convolution(
    x: Value, flipped: Value, strides: list[int], pads: list[int], steps: dict[str, Any]
) -> Value:
    """Zeros between the input's elements make a convolution a transposed one."""
    (filters, depth, *kernel), group = tensor(flipped).dims, steps["group"]
    weights = in_shape(flipped, (group, filters // group, depth, *kernel))
    weights = views.transposed(weights, [0, 2, 1, *range(3, 3 + len(kernel))])
    weights = in_shape(weights, (group * depth, filters // group, *kernel))
    taps = zip(all_ints(tuple(kernel)) or (), steps["dilations"], strict=True)
    reach = [(size - 1) * dilation for size, dilation in taps]
    low, high = ([n - pad for n, pad in zip(reach, pads[side::2], strict=True)] for side in (0, 1))
    steps = {**steps, "kernel_shape": kernel, "strides": strides}
    extra = [-n if -stride < n < 0 else 0 for n, stride in zip(high, strides, strict=True)]
    if min(low) >= 0 and all(n + more >= 0 for n, more in zip(high, extra, strict=True)):
        cropped, longer = [max(n, 0) for n in low + high], extra if any(extra) else None
        return nn.ConvTranspose(x, weights, pads=cropped, output_padding=longer, **steps)
    before, after = ([0, 0, *(-n for n in side)] for side in (low, high))
    return padded(nn.ConvTranspose(x, weights, **steps), before, after)


@converts("reduce_window")
def convert_reduce_window(op: Operation, *operands: SSAValue) -> Value:
    name = combining_op(op)
    if len(operands) != 2 or name not in ("add", "multiply", "maximum", "minimum"):
        raise NoForm("its region is no sum, product or extreme of one tensor")
    x, initial = operands
    if not is_neutral(name, initial):
        raise NoForm("it does not start from the neutral value, so its result is not defined")
    x, rank = SSAValue.get(cast(x, declared(op).dtype)), facts(x).rank
    kernel, pads = ints(op, "window_dimensions"), ints(op, "padding", [0] * 2 * rank)
    strides, gaps, dilations = (
        ints(op, n, [1] * rank) for n in ("window_strides", "base_dilations", "window_dilations")
    )
    moves = list(zip(kernel, strides, gaps, dilations, pads[::2], pads[1::2], strict=True))
    touched = [axis for axis, move in enumerate(moves) if move != (1, 1, 1, 1, 0, 0)]
    if not touched:
        return x
    size = facts(x).dims[touched[0]]
    running = {(size, 1, 1, 1, size - 1, 0): False, (size, 1, 1, 1, 0, size - 1): True}
    if len(touched) == 1 and moves[touched[0]] in running and name in ("add", "multiply"):
        build = nn.CumSum if name == "add" else _running_product
        return build(x, touched[0], reverse=running[moves[touched[0]]])
    if name == "multiply" or not facts(x).dtype.is_float:
        raise NoForm("ONNX pools only floats, by their sum or their extreme")
    order = _as_image(x, touched)
    if len(order) - 2 > _MOST_SPATIAL_AXES:
        raise NoForm(f"ONNX's runtimes pool along {_MOST_SPATIAL_AXES} axes at most")
    real = [axis for axis in order if axis is not None]
    image = in_shape(
        views.transposed(x, [*(a for a in range(rank) if a not in real), *real]),
        [1 if a is None else facts(x).dims[a] for a in order],
    )
    spatial = [moves[a] for a in order[2:] if a is not None]
    spare = _spare_windows(image, spatial, least_size=int(is_from_jax(op)))
    y = _pooled(name, image, cast(initial, facts(x).dtype), spatial, spare)
    axes = tuple(order.index(a) if a in order else BroadcastAxis() for a in range(rank))
    return views.built(View(SSAValue.get(y), axes, is_from_window=True))


def _running_product(x: Value, axis: int, *, reverse: bool) -> Value:
    """Each step takes in the element twice as far back. ONNX gets its CumProd only later."""
    for power in range((static_size(x, axis) - 1).bit_length()):
        steps = [(1 << power) * (other == axis) for other in range(tensor(x).rank)]
        crops = [-n for n in steps]
        low, high = (crops, steps) if reverse else (steps, crops)
        x = nn.Multiply(x, padded(x, low, high, nn.constant(1, tensor(x).dtype)))
    return x


def _as_image(x: SSAValue, touched: list[int]) -> list[int | None]:
    """Returns the axes for the batch, the channels and space. None stands for a new one.

    Further axes of size 1 are left out.
    """
    view, rank = views.view_of(x), facts(x).rank
    axes = view.order if view.is_from_window else list(range(rank))
    free = [axis for axis in axes if axis not in touched]
    for axis in [axis for axis in free[::-1] if view.shape[axis] == 1]:
        if len(free) > 2:
            free.remove(axis)
            axes.remove(axis)
    is_last = len(free) > 2 and free[-1] == rank - 1 and not view.is_from_window
    first = [free[0], free[-1]] if is_last else free[:2]
    return [*[None] * (2 - len(first)), *first, *(axis for axis in axes if axis not in first)]


def _spare_windows(image: SSAValue, moves: list[tuple[int, ...]], least_size: int) -> list[int]:
    """Returns by how many windows to pad each spatial axis, so that at least one surely fits.

    ONNX Runtime fails on a window that is wider than its input, or gives a result for it.
    A symbol is at least `least_size`. Activations of open size are taken to fit the network.
    """
    spare = []
    for size, move in zip(facts(image).dims[2:], moves, strict=True):
        kernel, stride, _, dilation, low, high = move
        lacking = (kernel - 1) * dilation + 1 - low - high
        least: Dim = dims.substitute(size, {n: n + least_size for n in dims.symbols(size)})
        fits = dims.at_most(lacking, least)
        if fits or (not isinstance(size, int) and non_finite.follows_layer(image)):
            spare.append(0)
        else:
            spare.append(math.ceil(lacking / stride))
    return spare


def _pooled(
    name: str, x: Value, neutral: Value, moves: list[tuple[int, ...]], spare: list[int]
) -> Value:
    """Pools an image. It computes `spare` more windows along each axis, and drops them."""
    kernel, strides, gaps, dilations, low, high = map(list, zip(*moves, strict=True))
    high = [n + count * stride for n, count, stride in zip(high, spare, strides, strict=True)]
    x, pads = dilated(x, [0, 0, *(gap - 1 for gap in gaps)], neutral), low + high
    are_narrow = all(0 <= n < k for n, k in zip(pads, kernel * 2, strict=True))
    may_be_empty = any(spare) or 0 in tensor(x).dims[2:]  # ONNX Runtime fails on that
    if set(dilations) != {1} or not are_narrow or may_be_empty:
        x, pads = padded(x, [0, 0, *low], [0, 0, *high], neutral), [0] * len(pads)
    steps: dict[str, Any] = {"kernel_shape": kernel, "strides": strides, "pads": pads}
    steps["dilations"] = None if set(dilations) == {1} else dilations
    if name == "add":
        y = times(nn.AveragePool(x, count_include_pad=any(pads), **steps), math.prod(kernel))
    elif name == "maximum":
        y = non_finite.max_pool(x, **steps)
    else:
        y = nn.Negate(non_finite.max_pool(nn.Negate(x), **steps))
    return padded(y, [0] * (2 + len(spare)), [0, 0, *(-count for count in spare)])
