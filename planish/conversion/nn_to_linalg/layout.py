"""Lowers the ops that reshape, reorder, join, cut, repeat or pad."""

from itertools import accumulate

from xdsl.ir import SSAValue

from planish.conversion.lowering.lowering import unknown_axes
from planish.conversion.nn_to_linalg import generics, physical, sizes, values, views
from planish.conversion.nn_to_linalg.base import LinalgLowering, result_shape, unknown_length
from planish.conversion.nn_to_linalg.physical import LinalgLayout
from planish.conversion.nn_to_linalg.scalars import INDEX, Scalar, number
from planish.conversion.nn_to_linalg.sizes import index
from planish.dialects import dims, nn
from planish.dialects.dims import Dim, Shape
from planish.dialects.inference import facts
from planish.dialects.ops.layout import position


class LowerReshape(LinalgLowering):
    roots = (nn.Reshape,)

    def lower(self, op: nn.Reshape) -> SSAValue:
        source, given = sizes.shape(op.x), sizes.entries(op.shape)
        if not op.allowzero:
            given = (*map(_copied_if_zero, given, source), *given[len(source) :])
        others = sizes.count(tuple(1 if size == -1 else size for size in given))

        def rest() -> Scalar:  # a -1 that only the run finds makes the product negative
            return index(sizes.count(source)) / index(others).maximum(-index(others)).maximum(1)

        target = [_rest_if_negative(size, sizes.symbol(rest)) for size in given]
        return views.reshape(op.x, result_shape(op.result, target))


def _copied_if_zero(size: Dim, source: Dim) -> Dim:
    if size == 0 or dims.differ(size, 0):
        return source if size == 0 else size
    return sizes.symbol(
        lambda: index(size).equals(0).select(index(source), index(size)), signed=True
    )


def _rest_if_negative(size: Dim, rest: Dim) -> Dim:
    if size == -1 or dims.at_most(0, size):
        return rest if size == -1 else size
    return sizes.symbol(lambda: (index(size) < 0).select(index(rest), index(size)))


class LowerFlatten(LinalgLowering):
    roots = (nn.Flatten,)

    def lower(self, op: nn.Flatten) -> SSAValue:
        shape = sizes.shape(op.x)
        return views.reshape(op.x, [sizes.count(shape[: op.axis]), sizes.count(shape[op.axis :])])


class LowerSqueeze(LinalgLowering):
    roots = (nn.Squeeze,)

    @classmethod
    def why_unsupported(cls, op: nn.Squeeze) -> str | None:
        return unknown_axes(op.axes)

    def lower(self, op: nn.Squeeze) -> SSAValue:
        shape = sizes.shape(op.x)
        dropped = () if op.axes is None else facts(op.x).axes(facts(op.axes).ints or ())
        kept = [n for axis, n in enumerate(shape) if (axis not in dropped if dropped else n != 1)]
        units = tuple(1 if axis in dropped else n for axis, n in enumerate(shape))
        return views.reshape(values.with_shape(op.x, units), kept)


class LowerUnsqueeze(LinalgLowering):
    roots = (nn.Unsqueeze,)

    @classmethod
    def why_unsupported(cls, op: nn.Unsqueeze) -> str | None:
        return unknown_axes(op.axes)

    def lower(self, op: nn.Unsqueeze) -> SSAValue:
        shape = list(sizes.shape(op.x))
        for axis in sorted(facts(op.result).axes(facts(op.axes).ints or ())):
            shape.insert(axis, 1)
        return views.reshape(op.x, shape)


class LowerTranspose(LinalgLowering):
    roots = (nn.Transpose,)

    def lower(self, op: nn.Transpose) -> SSAValue:
        return views.transpose(op.x, op.permutation)


class LowerConcat(LinalgLowering):
    roots = (nn.Concat,)

    def lower(self, op: nn.Concat) -> SSAValue:
        known = facts(op.result)
        axis = known.axis(op.axis)
        parts = [x for x in op.values if facts(x).dims[axis] != 0] or [op.values[0]]
        if len(parts) == 1:
            return parts[0]
        layout = LinalgLayout.of(*parts, whole=[axis])
        parts, place = list(map(layout.store, parts)), layout.place(axis)
        pairs = zip(layout.spread(known.dims, None), sizes.shape(parts[0]), strict=True)
        shape = [own if size is None or not sizes.is_known(size) else size for size, own in pairs]
        shape[place] = sum(sizes.shape(x)[place] for x in parts)
        return layout.restore(views.concat(parts, place, tuple(shape)))


class LowerSplit(LinalgLowering):
    roots = (nn.Split,)

    @classmethod
    def why_unsupported(cls, op: nn.Split) -> str | None:
        return unknown_length(op.sizes)

    def lower(self, op: nn.Split) -> list[SSAValue]:
        shape, axis = sizes.shape(op.x), facts(op.x).axis(op.axis)
        lengths = op.equal_parts(shape[axis]) if op.sizes is None else sizes.entries(op.sizes)
        origin: Shape = (0,) * len(shape)
        return [
            physical.extract_slice(
                op.x, replaced(origin, axis, start), replaced(shape, axis, length)
            )
            for start, length in zip(accumulate([0, *lengths]), lengths, strict=False)
        ]


def replaced(shape: Shape, axis: int, size: Dim) -> Shape:
    return (*shape[:axis], size, *shape[axis + 1 :])


class LowerSlice(LinalgLowering):
    """Lowers to `tensor.extract_slice`, or to a gather where a step may be negative."""

    roots = (nn.Slice,)

    @classmethod
    def why_unsupported(cls, op: nn.Slice) -> str | None:
        return unknown_axes(op.axes) or unknown_length(op.starts, op.ends, op.steps)

    def lower(self, op: nn.Slice) -> SSAValue:
        shape, starts, ends = sizes.shape(op.x), sizes.entries(op.starts), sizes.entries(op.ends)
        given = (1,) * len(starts) if op.steps is None else sizes.entries(op.steps)
        ranges: list[tuple[Dim, Dim, Dim]] = [(0, size, 1) for size in shape]
        for axis, start, end, step in zip(op.ranges() or (), starts, ends, given, strict=True):
            ranges[axis] = _range(shape[axis], start, end, step)
        offsets, lengths, steps = zip(*ranges, strict=True) if ranges else ((), (), ())
        lengths = result_shape(op.result, lengths)
        if all(dims.at_most(1, step) for step in steps):
            return physical.extract_slice(op.x, offsets, lengths, steps)
        return generics.reindexed(
            op.x, lengths, lambda axis, at: at * index(steps[axis]) + index(offsets[axis])
        )


def _range(size: Dim, start: Dim, end: Dim, step: Dim) -> tuple[Dim, Dim, Dim]:
    """Returns the first position, the length and the step."""
    if isinstance(step, int):
        step = max(-dims.LARGEST_SIZE, min(step, dims.LARGEST_SIZE))
    first, last = position(start, size), position(end, size)
    if isinstance(step, int) and step > 0 and first is not None and last is not None:
        length = -(-dims.maximum(dims.minimum(last, size) - first, 0) // step)
        # MLIR checks constant offsets, even those of an empty slice.
        return 0 if length == 0 else dims.minimum(first, size), length, step

    def clamped(bound: Dim, lowest_backwards: int) -> Scalar:
        at, length = index(bound), index(size)
        at = (at < 0).select(at + length, at)
        backwards = at.maximum(lowest_backwards).minimum(length - 1)
        return (index(step) < 0).select(backwards, at.clamp(0, length))

    offset = sizes.symbol(lambda: clamped(start, 0), signed=True)

    def count() -> Scalar:
        is_open = (index(end).equals(2**31 - 1) | index(end).equals(2**63 - 1)) & (index(step) < 0)
        stop = is_open.select(index(-1), clamped(end, -1))
        return (-((index(offset) - stop) // index(step))).maximum(0)

    return offset, sizes.symbol(count), step


class LowerTile(LinalgLowering):
    """Lowers to a broadcast along new axes, and merges each with the axis that it repeats."""

    roots = (nn.Tile,)

    def lower(self, op: nn.Tile) -> SSAValue:
        pairs = list(zip(sizes.entries(op.repeats), sizes.shape(op.x), strict=True))
        spaced = views.reshape(op.x, [n for _, size in pairs for n in (1, size)])
        repeated = generics.broadcast(spaced, tuple(n for pair in pairs for n in pair))
        return views.reshape(repeated, [count * size for count, size in pairs])


class LowerPad(LinalgLowering):
    """Lowers to `tensor.pad` for a constant, and to a gather for the other modes."""

    roots = (nn.Pad,)

    @classmethod
    def why_unsupported(cls, op: nn.Pad) -> str | None:
        return unknown_axes(op.axes) or unknown_length(op.pads)

    def lower(self, op: nn.Pad) -> SSAValue:
        x, pads = facts(op.x), sizes.entries(op.pads)
        axes = range(x.rank) if op.axes is None else x.axes(facts(op.axes).ints or ())
        listed = dict(zip(axes, zip(pads, pads[len(axes) :], strict=False), strict=True))
        amounts = [listed.get(axis, (0, 0)) for axis in range(x.rank)]
        if op.mode == "constant":
            fill = number(0, x.dtype) if op.fill is None else values.only_element(op.fill)
            return physical.pad(op.x, amounts, fill)
        moves = [(size, *pair) for size, pair in zip(sizes.shape(op.x), amounts, strict=True)]
        shape = tuple(map(sum, moves))
        return generics.reindexed(op.x, shape, lambda axis, at: _source(op.mode, at, *moves[axis]))


def _source(mode: str, at: Scalar, size: Dim, before: Dim, after: Dim) -> Scalar:
    """Returns where a padded element comes from, along one axis. Negative amounts crop first."""
    if before == after == 0:
        return at
    cut = dims.maximum(-before, 0)
    kept = size - cut - dims.maximum(-after, 0)
    at = at - index(dims.maximum(before, 0))
    if mode == "edge":
        at = at.clamp(0, index(kept - 1))
    elif mode == "wrap":
        at = at % index(kept)
    else:
        period = index(dims.maximum(2 * kept - 2, 1))
        at = at % period
        at = at.minimum(period - at)
    return at + index(cut)


class LowerTrilu(LinalgLowering):
    roots = (nn.Trilu,)

    def lower(self, op: nn.Trilu) -> SSAValue:
        known = facts(op.x)

        def element(x: Scalar) -> Scalar:
            above = generics.position(known.rank - 1) - generics.position(known.rank - 2)
            diagonal = 0 if op.k is None else values.only_element(op.k).to(INDEX)
            return (above >= diagonal if op.upper else above <= diagonal).select(x, 0)

        return generics.elementwise(known.dtype, element, op.x)


RULES = (
    *(LowerReshape, LowerFlatten, LowerSqueeze, LowerUnsqueeze, LowerTranspose),
    *(LowerConcat, LowerSplit, LowerSlice, LowerTile, LowerPad, LowerTrilu),
)
