"""Ops that reorder, join, cut or repeat elements."""

from collections.abc import Sequence
from functools import reduce

import numpy as np
from xdsl.ir import SSAValue

from planish.dialects import dims
from planish.dialects.axis_maps import AxisMap, along_axis, if_size_is_kept
from planish.dialects.dims import Dim
from planish.dialects.dtypes import ANY, Array
from planish.dialects.errors import require
from planish.dialects.fields import Int, Ints, Operand, Operands, indices, optional_indices
from planish.dialects.half_precision import HalfPrecision
from planish.dialects.inference import facts
from planish.dialects.op import NnOp
from planish.dialects.tensor import Tensor, agreed
from planish.dialects.weights import Derived, InMemory, Stored


class Layout(NnOp):
    half_precision = HalfPrecision.KEEPS_MAGNITUDE
    moves_data = exactly_rounded = True


class Transpose(Layout):
    """Axis `i` of the result is axis `perm[i]` of `x`. Without `perm` the axes are reversed."""

    name = "nn.transpose"
    x = Operand(ANY)
    perm = Ints().optional()

    @property
    def permutation(self) -> tuple[int, ...]:
        return tuple(reversed(range(facts(self.x).rank))) if self.perm is None else self.perm

    def infer(self, x: Tensor) -> Tensor:
        order = self.permutation
        require(sorted(order) == list(range(x.rank)), f"{list(order)} is no permutation for {x}")
        return x.with_shape(x.dims[axis] for axis in order)

    def compute(self, x: Array) -> Array:
        return x.transpose(self.perm)

    def axis_map(self, axis: int, rank: int) -> AxisMap:
        return [self.permutation[axis]]


class Concat(Layout):
    """The operands, joined along `axis`."""

    name = "nn.concat"
    values = Operands(ANY)
    axis = Int()

    def infer(self, *values: Tensor) -> Tensor:
        require(values, "needs at least one operand")
        require(len({value.rank for value in values}) == 1, "operands must have one rank")
        axis = values[0].axis(self.axis)
        return values[0].with_shape(
            dims.joined(sizes)
            if index == axis
            else reduce(lambda a, b: agreed(a, b, "sizes"), sizes)
            for index, sizes in enumerate(zip(*(value.dims for value in values), strict=True))
        )

    def compute(self, *values: Array) -> Array:
        return np.concatenate(values, self.axis)

    def axis_map(self, axis: int, rank: int) -> AxisMap:
        return [axis] * len(self.values) if axis != self.axis % rank else None


class Split(Layout):
    """`x` cut along `axis` into parts of the given sizes, or equal ones with a shorter last."""

    name = "nn.split"
    x = Operand(ANY)
    sizes = optional_indices()
    axis = Int(0)
    axis_map = along_axis

    def equal_parts(self, length: Dim) -> list[Dim]:
        part = (length + self.result_count - 1) // self.result_count
        return [part] * (self.result_count - 1) + [length - part * (self.result_count - 1)]

    def _listed(self, sizes: Tensor) -> Sequence[Dim]:
        """Returns the listed sizes, which may be more than inference follows as contents."""
        data = sizes.weights if sizes.contents is None else None
        if isinstance(data, InMemory | Stored | Derived) and data.shape == (self.result_count,):
            return [dims.as_size(size) for size in data.array().tolist()]
        return sizes.as_shape()

    def infer(self, x: Tensor, sizes: Tensor | None) -> Sequence[Tensor]:
        axis = x.axis(self.axis)
        parts = self.equal_parts(x.dims[axis]) if sizes is None else self._listed(sizes)
        require(len(parts) == self.result_count, "needs one size for each result")
        require(
            not dims.differ(dims.total(parts), x.dims[axis]), f"{list(parts)} do not add up for {x}"
        )
        return [x.with_dim(axis, part) for part in parts]

    def compute(self, x: Array, sizes: Array | None) -> tuple[Array, ...]:
        parts = self.equal_parts(x.shape[self.axis]) if sizes is None else sizes.tolist()
        return tuple(np.split(x, np.cumsum(np.array(parts[:-1], int)), self.axis))


class Slice(Layout):
    """`x[start:end:step]` along each of `axes`. Bounds past either end are clamped."""

    name = "nn.slice"
    x = Operand(ANY)
    starts = indices()
    ends = indices()
    axes = optional_indices()
    steps = optional_indices()

    def ranges(self) -> dict[int, tuple[Dim, Dim, Dim]] | None:
        """The start, end and step of each sliced axis, when the axes are known."""
        if facts(self.starts).static_shape is None or facts(self.ends).static_shape is None:
            return None
        starts, ends = facts(self.starts).entries(), facts(self.ends).entries()
        axes = range(len(starts)) if self.axes is None else facts(self.axes).ints
        if axes is None:
            return None
        steps = (1,) * len(starts) if self.steps is None else facts(self.steps).entries()
        same = len(starts) == len(ends) == len(axes) == len(steps)
        require(same, "starts, ends, axes and steps must have one length")
        require(0 not in steps, "a step is 0")
        bounds = zip(starts, ends, steps, strict=True)
        return dict(zip(facts(self.x).axes(axes), bounds, strict=True))

    @property
    def runtimes_differ(self) -> bool:
        return any(_is_disputed(end, step) for _, end, step in (self.ranges() or {}).values())

    def infer(self, x: Tensor, *bounds: Tensor | None) -> Tensor:
        if (ranges := self.ranges()) is None:
            return x.with_unknown_sizes()
        return x.with_shape(
            slice_length(size, *ranges[axis]) if axis in ranges else size
            for axis, size in enumerate(x.dims)
        )

    def compute(
        self, x: Array, starts: Array, ends: Array, axes: Array | None, steps: Array | None
    ) -> Array:
        index = [slice(None)] * x.ndim
        for i, (start, end) in enumerate(zip(starts.tolist(), ends.tolist(), strict=True)):
            axis = i if axes is None else int(axes[i])
            index[axis] = python_slice(
                x.shape[axis], start, end, 1 if steps is None else int(steps[i])
            )
        return x[tuple(index)]

    def keeps_prefix(self, axis: int) -> bool:
        """Whether it cuts `axis`, and only at its end."""
        start, _, step = (self.ranges() or {}).get(axis, (None, None, None))
        return (start, step) == (0, 1)

    def axis_map(self, axis: int, rank: int) -> AxisMap:
        ranges = self.ranges()
        return [axis] if ranges and axis not in ranges else None

    def sample_map(self, result: SSAValue, axis: int) -> AxisMap:
        return if_size_is_kept(self, result, axis) if self.keeps_prefix(axis) else None


def python_slice(size: int, start: int, end: int, step: int) -> slice:
    """Going backwards, ONNX clamps an early start to the first element; Python gives nothing."""
    return slice(max(start, -size), None if _is_disputed(end, step) else end, step)


def _is_disputed(end: Dim, step: Dim) -> bool:
    """Going backwards to the largest end, the standard gives nothing and ONNX Runtime all."""
    return isinstance(step, int) and step < 0 and end in (2**31 - 1, 2**63 - 1)


def slice_length(size: Dim, start: Dim, end: Dim, step: Dim) -> Dim:
    if isinstance(step, dims.Expr) or _is_disputed(end, step):
        return dims.unknown()
    if isinstance(size, int) and isinstance(start, int) and isinstance(end, int):
        return len(range(size)[python_slice(size, start, end, step)])
    if step < 0:
        from_last = start == -1 or dims.at_most(dims.LARGEST_SIZE, start)
        whole = from_last and dims.at_most(end, -dims.LARGEST_SIZE)
        return -(size // step) if whole else dims.unknown()
    first, last = position(start, size), position(end, size)
    if last == size and first != 0 and dims.at_most(start, 0):
        return -(-_tail_length(size, -start) // step)
    if first is None or last is None:
        return dims.unknown()
    if last == size and dims.at_most(first, step - 1):  # as x[1::2], which needs no clamp
        return (size - first + step - 1) // step
    return -(-dims.maximum(dims.minimum(last, size) - first, 0) // step)


def _tail_length(size: Dim, count: Dim) -> Dim:
    """Returns the length of `x[-count:]`, which is all of `x` where `count` is 0."""
    length = dims.minimum(count, size)
    if dims.exact_quotient(size, count) is not None:
        return length
    return length + dims.product((size, 1 - dims.minimum(count, 1)))


def position(bound: Dim, size: Dim) -> Dim | None:
    """A slice's bound counted from the front, when its sign is known. It may lie past the end."""
    if dims.at_most(dims.LARGEST_SIZE, bound):
        return size
    if dims.at_most(bound, -dims.LARGEST_SIZE):
        return 0
    if dims.at_most(0, bound := dims.bounded_by(bound, [size])):
        return bound
    return dims.maximum(bound + size, 0) if dims.at_most(bound, -1) else None


class Tile(Layout):
    """`x` repeated along each axis."""

    name = "nn.tile"
    x = Operand(ANY)
    repeats = indices()

    def infer(self, x: Tensor, repeats: Tensor) -> Tensor:
        counts = repeats.as_shape()
        require(len(counts) == x.rank, "needs one repeat for each axis")
        return x.with_shape(size * count for size, count in zip(x.dims, counts, strict=True))

    def compute(self, x: Array, repeats: Array) -> Array:
        return np.tile(x, repeats.tolist())

    @property
    def only_broadcasts(self) -> bool:
        pairs = zip(facts(self.x).dims, facts(self.repeats).entries(), strict=True)
        return all(1 in pair for pair in pairs)

    def axis_map(self, axis: int, rank: int) -> AxisMap:
        return [axis] if facts(self.repeats).entries()[axis] == 1 or self.only_broadcasts else None
