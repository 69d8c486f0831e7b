"""Constants, and the ops that rearrange or repeat elements."""

from dataclasses import replace

import numpy as np
from xdsl.ir import Operation, SSAValue

from planish.conversion.stablehlo_to_nn import views
from planish.conversion.stablehlo_to_nn.attributes import NoForm, attribute, ints, number
from planish.conversion.stablehlo_to_nn.base import converts, declared, kind
from planish.conversion.stablehlo_to_nn.ports import is_from_jax
from planish.conversion.stablehlo_to_nn.sizes import entry, in_shape
from planish.conversion.stablehlo_to_nn.views import BroadcastAxis, View
from planish.dialects import dims, literals, nn
from planish.dialects.dtypes import I64
from planish.dialects.inference import facts
from planish.transforms.toolkit.build import TO_THE_END, Value, cast, length
from planish.transforms.toolkit.reshape import without_units


def _repeats(op: Operation, sizes: SSAValue | None) -> list[BroadcastAxis]:
    """Returns each axis of the result as a broadcast one. `sizes` is its shape operand, if any."""
    if sizes is None:
        return [BroadcastAxis(size) for size in declared(op).static_shape or ()]
    pairs = zip(declared(op).dims, facts(sizes).entries(), strict=True)
    known = (own if isinstance(own, int) else dims.as_size(given) for own, given in pairs)
    return [BroadcastAxis(size, sizes, place) for place, size in enumerate(known)]


@converts("constant", "chlo.constant")
def convert_constant(op: Operation) -> Value:
    if (value := attribute(op, "value")) is None:
        raise NoForm("it has no value")
    weights = literals.weights_of(value)
    if weights.size > 1 and literals.is_splat(data := weights.array()):
        only = nn.constant(data.flat[:1].reshape(()))
        return views.built(View(only, tuple(map(BroadcastAxis, weights.shape))))
    return nn.constant(weights)


@converts("iota", "dynamic_iota")
def convert_iota(op: Operation, sizes: SSAValue | None = None) -> Value:
    axes: list[int | BroadcastAxis] = [*_repeats(op, sizes)]
    axis, dtype = number(op, "iota_dimension"), declared(op).dtype
    if isinstance(size := declared(op).dims[axis], int) and size <= 1 << 20:
        counted: Value = nn.constant(np.arange(size).astype(dtype.numpy))
    else:
        end = in_shape(entry(sizes, axis), ()) if sizes else nn.constant(size, I64)
        counted = cast(nn.Range(0, end, 1), dtype)
    axes[axis] = 0
    return views.built(View(SSAValue.get(counted), tuple(axes)))


@converts("broadcast_in_dim", "dynamic_broadcast_in_dim", "broadcast")
def convert_broadcast(op: Operation, x: SSAValue, sizes: SSAValue | None = None) -> Value:
    view, repeats = views.view_of(x), _repeats(op, sizes)
    last = list(range(len(repeats) - len(view.axes), len(repeats)))
    places = last if kind(op) == "broadcast" else ints(op, "broadcast_dimensions")
    if kind(op) == "broadcast":
        added = [repeat.size for repeat in repeats[: len(repeats) - len(last)]]
        if ints(op, "broadcast_sizes") != added:
            raise NoForm("its 'broadcast_sizes' are not those of its result")
    axes: list[int | BroadcastAxis] = [*repeats]
    may_grow = False
    for place, own, size in zip(places, view.axes, view.shape, strict=True):
        if size != 1 or repeats[place].size == 1:
            axes[place] = own
            may_grow |= not isinstance(size, int) and size != repeats[place].size
    y = views.built(replace(view, axes=tuple(axes)))
    if may_grow and sizes is not None and not is_from_jax(op):
        return nn.Broadcast(y, cast(sizes, I64), mode="bidirectional")
    return y


@converts("reshape", "dynamic_reshape")
def convert_reshape(op: Operation, x: SSAValue, sizes: SSAValue | None = None) -> Value:
    shape = [repeat.size for repeat in _repeats(op, sizes)]
    if sizes is None:
        return views.reshaped(x, tuple(shape))
    moves_only_units = without_units(facts(x).dims) == without_units(tuple(shape))
    if moves_only_units or (is_from_jax(op) and not any(map(dims.is_anonymous, shape))):
        return views.reshaped(x, tuple(shape), sizes)
    if is_from_jax(op) and sum(not isinstance(size, int) for size in shape) == 1:
        return nn.Reshape(x, [size if isinstance(size, int) else -1 for size in shape])
    return nn.Reshape(x, cast(sizes, I64), allowzero=True)


@converts("transpose")
def convert_transpose(op: Operation, x: SSAValue) -> Value:
    return views.transposed(x, ints(op, "permutation"))


@converts("concatenate")
def convert_concatenate(op: Operation, *operands: SSAValue) -> Value:
    axis = number(op, "dimension")
    return views.along_axes(lambda order, *xs: nn.Concat(*xs, axis=order.index(axis)), *operands)


def reversed_along(x: Value, axes: list[int]) -> Value:
    count = len(axes)
    return nn.Slice(x, [-1] * count, [-TO_THE_END] * count, axes, [-1] * count) if axes else x


@converts("reverse")
def convert_reverse(op: Operation, x: SSAValue) -> Value:
    axes = ints(op, "dimensions")
    return views.along_axes(lambda at, x: reversed_along(x, [*map(at.index, axes)]), x)


@converts("get_dimension_size")
def convert_dimension_size(op: Operation, x: SSAValue) -> Value:
    return cast(length(x, number(op, "dimension")), declared(op).dtype)


def dilated(x: Value, gaps: list[int], fill: Value | None) -> Value:
    """Puts so many `fill`s between each two elements of each axis."""
    for axis, gap in ((axis, gap) for axis, gap in enumerate(gaps) if gap):
        shape = facts(SSAValue.get(x)).dims
        rows = nn.Pad(nn.Unsqueeze(x, [axis + 1]), [0, gap], fill, [axis + 1])
        whole = in_shape(rows, (*shape[:axis], shape[axis] * (gap + 1), *shape[axis + 1 :]))
        x = nn.Slice(whole, [0], [-gap], [axis])
    return x


def padded(x: Value, low: list[int], high: list[int], fill: Value | None = None) -> Value:
    """Pads and then crops, since StableHLO may crop what it has added at the other end."""
    if any(amount > 0 for amount in low + high):
        x = nn.Pad(x, [max(amount, 0) for amount in low + high], fill)
    if cut := [axis for axis, pair in enumerate(zip(low, high, strict=True)) if min(pair) < 0]:
        ends = [high[axis] if high[axis] < 0 else TO_THE_END for axis in cut]
        x = nn.Slice(x, [max(-low[axis], 0) for axis in cut], ends, cut)
    return x


@converts("pad", "dynamic_pad")
def convert_pad(op: Operation, x: SSAValue, fill: SSAValue, *given: SSAValue) -> Value:
    names = ("edge_padding_low", "edge_padding_high", "interior_padding")
    computed = [facts(each).ints for each in given]
    low, high, gaps = computed or [tuple(ints(op, name)) for name in names]
    if gaps is None:
        raise NoForm("its interior padding is not constant")

    def build(order: list[int], x: Value) -> Value:
        x = dilated(x, [gaps[axis] for axis in order], fill)
        if low is not None and high is not None:
            return padded(x, [low[a] for a in order], [high[a] for a in order], fill)
        amounts = (entry(each, axis) for each in given[:2] for axis in order)
        return nn.Pad(x, nn.Concat(*amounts, axis=0), fill)

    return views.along_axes(build, x)
