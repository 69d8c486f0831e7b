"""Gathers and scatters. Several indexed axes become one, with a row-major index."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import reduce

from xdsl.ir import Operation, SSAValue

from planish.conversion.stablehlo_to_nn import views
from planish.conversion.stablehlo_to_nn.attributes import Fields, NoForm, ints, number
from planish.conversion.stablehlo_to_nn.base import converts, declared
from planish.conversion.stablehlo_to_nn.indices import clamped, clipped
from planish.conversion.stablehlo_to_nn.ops.reduction import combining_op
from planish.conversion.stablehlo_to_nn.ops.slicing import window
from planish.conversion.stablehlo_to_nn.sizes import in_shape, scalar, vector
from planish.conversion.stablehlo_to_nn.views import BroadcastAxis, View
from planish.dialects import dims, nn
from planish.dialects.dims import Dim, Shape
from planish.dialects.dtypes import BOOL, I64
from planish.dialects.inference import facts
from planish.transforms.toolkit.build import Value, cast, in_32_bits, tensor
from planish.transforms.toolkit.folding import evaluated

_REDUCTIONS = {"add": "add", "multiply": "mul", "maximum": "max", "minimum": "min"}
_MOST_FOR_ONE_THREAD = 1 << 15
"""ONNX Runtime shares a scatter among its threads from about 100,000 updated elements on."""


@dataclass
class _Indexing:
    """Where the windows start, by the operand's axis. Each start has the shape `batch`."""

    data: SSAValue
    batch: Shape
    starts: dict[int, SSAValue]
    batching: dict[int, int]
    """The operand's axes that run along an axis of the batch."""

    @staticmethod
    def of(data: SSAValue, indices: SSAValue, fields: Fields, *keys: str) -> "_Indexing":
        """Reads the `keys` of the index map, and of the batching axes of the data and indices."""
        mapped, data_axes, index_axes = (fields[key] for key in keys)
        shape, axis = facts(indices).dims, fields.number("index_vector_dim")
        batch = (*shape[:axis], *shape[axis + 1 :])
        if len(mapped) == 1:
            starts = [views.reshaped(indices, batch)]
        else:
            starts = [nn.Gather(indices, i, axis=axis).result for i in range(len(mapped))]
        along = {own: at - (at > axis) for own, at in zip(data_axes, index_axes, strict=True)}
        return _Indexing(data, batch, dict(zip(mapped, starts, strict=True)), along)

    def position(self, starts: Mapping[int, Value], axes: list[int], sizes: Sequence[Dim]) -> Value:
        """Builds the index into `axes` as one, for each place in the batch and then in a window."""
        long = [axis for axis in axes if sizes[axis] != 1]
        rank, total = len(self.batch) + len(long), None
        for axis in axes:
            terms = []
            if axis in starts:
                terms.append(in_shape(starts[axis], (*self.batch, *[1] * len(long))))
            if axis in self.batching:
                along = self.batching[axis]
                terms.append(self._counted(self.batch[along], along, rank))
            if axis in long:
                terms.append(self._counted(sizes[axis], len(self.batch) + long.index(axis), rank))
            if len(axes) > 1 or len(terms) > 1:
                terms = [SSAValue.get(cast(term, I64)) for term in terms]
            if total is not None:
                size = scalar(facts(self.data).dims[axis], self.data)
                terms.append(nn.Multiply(total, size).result)
            total = reduce(lambda a, b: nn.Add(a, b).result, terms or [nn.constant(0, I64)])
        shape = (*self.batch, *(sizes[axis] for axis in long))
        if total is None or facts(total).dims != shape:
            near = (self.data, *self.starts.values())
            return nn.Broadcast(total or nn.constant(0, I64), vector(shape, *near))
        return total

    def _counted(self, count: Dim, axis: int, rank: int) -> SSAValue:
        every = nn.Range(0, scalar(count, self.data, *self.starts.values()), 1)
        return in_shape(every, (count, *[1] * (rank - 1 - axis)))

    def as_rows(self, data: SSAValue, axes: list[int]) -> tuple[SSAValue, list[int]]:
        """Merges `axes` into the first axis of `data`. It also returns the others, which follow."""
        shape = facts(data).dims
        rest = [axis for axis in range(len(shape)) if axis not in axes]
        rows = dims.product(shape[axis] for axis in axes), *(shape[axis] for axis in rest)
        return in_shape(views.transposed(data, axes + rest), rows), rest


def _labels(rank: int, window_places: list[int], window_axes: list[int]) -> list[int]:
    """Labels each axis of the slices with the operand's axis, or `~i` for the batch's axis `i`."""
    own, batch = dict(zip(window_places, window_axes, strict=True)), iter(range(rank))
    return [own[place] if place in own else ~next(batch) for place in range(rank)]


@converts("gather", "dynamic_gather")
def convert_gather(op: Operation, data: SSAValue, indices: SSAValue, *given: SSAValue) -> Value:
    fields, shape = Fields(op, "dimension_numbers"), facts(data).dims
    sizes = [*facts(given[0]).entries()] if given else ints(op, "slice_sizes")
    keys = "start_index_map", "operand_batching_dims", "start_indices_batching_dims"
    found = _Indexing.of(data, indices, fields, *keys)
    gone = (*fields["collapsed_slice_dims"], *found.batching)
    kept = [axis for axis in range(len(shape)) if axis not in gone]
    wanted = _labels(len(found.batch) + len(kept), fields["offset_dims"], kept)
    if not found.batch:
        only = window(data, found.starts, sizes, *given)
        return views.reshaped(only, tuple(sizes[axis] for axis in kept))
    may_wrap = len(found.starts) == 1 and not found.batching
    starts = {
        axis: clamped(start, shape[axis], sizes[axis], data, may_wrap=may_wrap)
        for axis, start in found.starts.items()
        if sizes[axis] != shape[axis]
    }
    axes = sorted({*starts, *found.batching})
    data = window(data, {}, [shape[a] if a in axes else n for a, n in enumerate(sizes)], *given)
    position, view = found.position(starts, axes, sizes), views.view_of(data)
    taken = [*(~i for i in range(len(found.batch))), *(a for a in axes if sizes[a] != 1)]
    if len(axes) == 1:
        order = view.order if view.is_from_window else list(range(len(shape)))
        at, data = order.index(axes[0]), views.transposed(data, order)
        labels = [*order[:at], *taken, *order[at + 1 :]]
    else:
        at, (data, rest) = 0, found.as_rows(data, axes)
        labels = taken + rest
    places = tuple(labels.index(label) if label in labels else BroadcastAxis() for label in wanted)
    is_image = view.is_from_window and len(wanted) == len(shape)
    return views.built(View(nn.Gather(data, position, axis=at).result, places, is_image))


@converts("scatter")
def convert_scatter(op: Operation, *operands: SSAValue) -> Value:
    """A window that does not fit is written to a spare row, which is then dropped."""
    if len(operands) != 3:
        raise NoForm("it scatters into several tensors at once")
    data, indices, updates = operands
    data, updates = (SSAValue.get(cast(x, declared(op).dtype)) for x in (data, updates))
    reduction, fields = _reduction(op), Fields(op, "scatter_dimension_numbers")
    shape, own = facts(data).dims, facts(updates).dims
    keys = "scatter_dims_to_operand_dims", "input_batching_dims", "scatter_indices_batching_dims"
    found = _Indexing.of(data, indices, fields, *keys)
    gone = (*fields["inserted_window_dims"], *found.batching)
    kept = [axis for axis in range(len(shape)) if axis not in gone]
    labels = _labels(len(own), fields["update_window_dims"], kept)
    sizes = [own[labels.index(axis)] if axis in kept else 1 for axis in range(len(shape))]
    axes = [
        a for a, n in enumerate(shape) if a in (*found.starts, *found.batching) or sizes[a] != n
    ]
    rows, rest = found.as_rows(data, axes)
    position = cast(found.position(found.starts, axes, sizes), I64)
    count, fits = facts(rows).dims[0], _fits(found, sizes)
    if fits is not None:
        fits = in_shape(fits, (*found.batch, *[1] * (tensor(position).rank - len(found.batch))))
        position = nn.Where(fits, position, scalar(count, data))
        rows = nn.Pad(rows, [0, 1], None, [0]).result
    batch = [label for label in labels if label < 0]
    order = [*batch, *(axis for axis in axes + rest if axis in labels)]
    values = views.transposed(updates, map(labels.index, order))
    is_unique = bool(number(op, "unique_indices", 0)) or tensor(position).size == 1
    y = _scattered(rows, position, values, reduction, is_unique=is_unique)
    y = y if fits is None else nn.Slice(y, [0], [-1], [0])
    y = in_shape(y, [shape[axis] for axis in axes + rest], data)
    return views.restored(y, axes + rest, is_from_window=False)


def _scattered(
    rows: SSAValue, position: Value, values: SSAValue, reduction: str, *, is_unique: bool
) -> Value:
    """Builds `rows`, with a row of `values` combined into the one at each position."""
    places, row = tensor(position).dims, facts(rows).dims[1:]
    if reduction == "none" or is_unique or dims.at_most(facts(values).size, _MOST_FOR_ONE_THREAD):
        index, values = in_shape(position, (*places, 1)), in_shape(values, (*places, *row))
        return _combined(nn.ScatterND, rows, index, values, reduction)
    # ONNX Runtime's ScatterND loses updates when two of its threads meet in a row. Its
    # ScatterElements does not, and is fastest on vectors.
    if (width := dims.product(row)) != 1:
        count = scalar(width, rows)
        firsts = nn.Multiply(in_shape(position, (*places, 1)), count)
        position = nn.Add(firsts, nn.Range(0, count, 1))
    flat, index, values = (in_shape(x, (tensor(x).size,)) for x in (rows, position, values))
    y = _combined(nn.ScatterElements, flat, index, values, reduction)
    return in_shape(y, facts(rows).dims, rows)


def _combined(
    scatter: Callable[..., Value], data: Value, index: Value, values: Value, reduction: str
) -> Value:
    """Builds the result of ScatterND or ScatterElements, in a form that keeps each NaN."""
    dtype = tensor(data).dtype
    if reduction == "none" or not dtype.is_float:
        return scatter(data, index, values, reduction=reduction)
    old, new = in_32_bits(data), in_32_bits(values)  # ONNX Runtime combines no narrower floats
    y = scatter(old, index, new, reduction=reduction)
    if reduction in ("max", "min"):
        # Its extremes may skip a NaN. The sum of the magnitudes has it, and is never the smaller.
        y = nn.Minimum(y, scatter(nn.Abs(old), index, nn.Abs(new), reduction="add"))
    return cast(y, dtype)


def _reduction(op: Operation) -> str:
    body = op.regions[0].block
    if list(body.ops)[-1].operands[:] == body.args[1:]:
        return "none"
    if (name := combining_op(op)) not in _REDUCTIONS or facts(op.results[0]).dtype is BOOL:
        raise NoForm("its region does not replace, add, multiply or take an extreme of numbers")
    return _REDUCTIONS[name]


def _fits(found: _Indexing, sizes: Sequence[Dim]) -> Value | None:
    """Builds the test of whether each window fits, or returns None if all are known to."""
    tests: list[Value] = []
    for axis, start in found.starts.items():
        last = facts(found.data).dims[axis] - sizes[axis]
        data = evaluated(views.view_of(start).base)
        if data is None or not isinstance(last, int) or ((data < 0) | (data > last)).any():
            wide = cast(start, I64)
            tests.append(nn.Equal(clipped(wide, 0, last, found.data), wide))
    return reduce(nn.LogicalAnd, tests) if tests else None
