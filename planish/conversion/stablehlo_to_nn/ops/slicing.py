"""Slices, and updates of slices."""

from collections.abc import Mapping, Sequence

from xdsl.ir import Operation, SSAValue

from planish.conversion.stablehlo_to_nn import views
from planish.conversion.stablehlo_to_nn.attributes import ints
from planish.conversion.stablehlo_to_nn.base import converts
from planish.conversion.stablehlo_to_nn.indices import as_trip, clamped, is_same, known
from planish.conversion.stablehlo_to_nn.sizes import entry, in_shape, vector, with_facts
from planish.conversion.stablehlo_to_nn.views import BroadcastAxis, View
from planish.dialects import nn
from planish.dialects.dims import Dim
from planish.dialects.dtypes import I64
from planish.dialects.inference import facts
from planish.transforms.toolkit.build import TO_THE_END, Value, cast


def sliced(x: SSAValue, bounds: Mapping[int, Sequence[Value | int]]) -> SSAValue:
    """Slices some axes by a start, an end and a step, each a number or a vector of one."""

    def listed(parts: Sequence[Value | int]) -> Value | list[int]:
        if len(numbers := [part for part in parts if isinstance(part, int)]) == len(parts):
            return numbers
        each = [nn.constant([p], I64) if isinstance(p, int) else p for p in parts]
        return each[0] if len(each) == 1 else nn.Concat(*each, axis=0)

    def build(order: list[int], x: SSAValue) -> Value:
        starts, ends, steps = map(listed, zip(*bounds.values(), strict=True))
        is_plain = steps == [1] * len(bounds)
        return nn.Slice(x, starts, ends, [*map(order.index, bounds)], None if is_plain else steps)

    return views.along_axes(build, x) if bounds else x


def _picked(x: SSAValue, axis: int, index: Value) -> SSAValue:
    """Builds one element along `axis`, which stays."""
    axes: list[int | BroadcastAxis] = [*range(facts(x).rank - 1)]
    axes.insert(axis, BroadcastAxis())
    return views.built(View(nn.Gather(x, index, axis=axis).result, tuple(axes)))


def _as_bound(index: Value) -> Value | int:
    position = known(index)
    return position if isinstance(position, int) else in_shape(cast(index, I64), (1,))


def window(
    x: SSAValue, starts: Mapping[int, SSAValue], sizes: Sequence[Dim], *near: Value
) -> SSAValue:
    """Slices `sizes` elements from each start, which is a scalar moved into range, or else 0."""
    bounds: dict[int, Sequence[Value | int]] = {}
    for axis, (whole, size) in enumerate(zip(facts(x).dims, sizes, strict=True)):
        if size == whole:
            continue
        is_first = axis not in starts or known(starts[axis]) == 0
        start = 0 if is_first else clamped(starts[axis], whole, size, x, *near, may_wrap=True)
        if size == 1 and not isinstance(start, int) and not isinstance(known(start), int):
            x = _picked(x, axis, start)
            continue
        first = start if isinstance(start, int) else _as_bound(start)
        count = size if isinstance(size, int) else vector([size], x, *near)
        bounds[axis] = first, _sum(first, count), 1
    return sliced(x, bounds)


def _sum(a: Value | int, b: Value | int) -> Value | int:
    if isinstance(a, int) and isinstance(b, int):
        return a + b
    return b if a == 0 else nn.Add(a, b)


@converts("slice")
def convert_slice(op: Operation, x: SSAValue) -> Value:
    names = ("start_indices", "limit_indices", "strides")
    each = zip(*(ints(op, name) for name in names), facts(x).dims, strict=True)
    return sliced(x, {i: own for i, (*own, size) in enumerate(each) if own != [0, size, 1]})


@converts("real_dynamic_slice")
def convert_computed_slice(op: Operation, x: SSAValue, *given: SSAValue) -> Value:
    bounds = {}
    for axis, size in enumerate(facts(x).dims):
        start, end, step = (facts(each).entries()[axis] for each in given)
        if (trip := as_trip(start)) and is_same(end - start, 1):
            x = _picked(x, axis, trip)
        elif not (is_same(start, 0) and is_same(end, size) and step == 1):
            own = zip((start, end, step), given, strict=True)
            bounds[axis] = [n if isinstance(n, int) else entry(each, axis) for n, each in own]
    return sliced(x, bounds)


@converts("dynamic_slice")
def convert_dynamic_slice(op: Operation, x: SSAValue, *starts: SSAValue) -> Value:
    return window(x, dict(enumerate(starts)), ints(op, "slice_sizes"))


@converts("dynamic_update_slice")
def convert_update_slice(
    op: Operation, whole: SSAValue, update: SSAValue, *starts: SSAValue
) -> Value:
    """Along each axis that it does not fill, the update goes between what lies before and after."""

    def updated(x: SSAValue, axis: int) -> SSAValue:
        if axis == len(starts):
            return update
        size, count = facts(whole).dims[axis], facts(update).dims[axis]
        if size == count:
            return updated(x, axis + 1)
        first = _as_bound(clamped(starts[axis], size, count, whole, update))
        end = _sum(first, count if isinstance(count, int) else vector([count], update))
        spans = (0, first), (first, end), (end, TO_THE_END)
        before, middle, after = (sliced(x, {axis: (*span, 1)}) for span in spans)
        joined = nn.Concat(before, updated(middle, axis + 1), after, axis=axis).result
        return with_facts(joined, facts(x))

    return updated(whole, 0)
