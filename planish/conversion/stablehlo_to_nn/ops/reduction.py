"""Reductions, of which an arg-max is one with two operands."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from xdsl.ir import Operation, SSAValue

from planish.analysis.positions import counts_from_zero
from planish.conversion.stablehlo_to_nn import exact_integers, probing, views
from planish.conversion.stablehlo_to_nn.attributes import NoForm, ints, number
from planish.conversion.stablehlo_to_nn.base import converts, declared, kind
from planish.conversion.stablehlo_to_nn.ops.elementwise import builder
from planish.conversion.stablehlo_to_nn.sizes import in_shape, vector
from planish.conversion.stablehlo_to_nn.views import BroadcastAxis, View
from planish.dialects import nn
from planish.dialects.dtypes import BOOL, I32, I64
from planish.dialects.inference import facts
from planish.transforms.toolkit.build import Value, cast, tensor

_REDUCTIONS: dict[str, type[nn.Reduction]] = {
    **{"add": nn.ReduceSum, "multiply": nn.ReduceProd},
    **{"maximum": nn.ReduceMax, "minimum": nn.ReduceMin},
}
_ON_BOOLEANS = {"or": "maximum", "add": "maximum", "and": "minimum", "multiply": "minimum"}


def combining_op(op: Operation) -> str | None:
    """Returns the one op that the region applies to its arguments, on booleans as an extreme."""
    body = op.regions[0].block
    *inner, end = body.ops
    if len(inner) != 1 or set(inner[0].operands) != set(body.args) or len(body.args) != 2:
        return None
    if end.operands[:] != inner[0].results[:]:
        return None
    name = kind(inner[0])
    return _ON_BOOLEANS.get(name, name) if facts(body.args[0]).dtype is BOOL else name


def is_neutral(name: str | None, initial: SSAValue) -> bool:
    lowest, highest = facts(initial).dtype.extremes
    neutral = {"add": 0, "multiply": 1, "maximum": lowest, "minimum": highest}
    return name in neutral and views.number_in(initial) == neutral[name]


def _reduced(build: Any, x: SSAValue, axes: Sequence[int]) -> SSAValue:
    """Reduces `x` as it lies. `build` keeps the axes, as the fusions want; the view drops them."""
    view = views.view_of(x)
    if any(isinstance(own, BroadcastAxis) and own.size != 1 for own in view.axes):
        view = View(x, tuple(range(len(view.axes))))
    long = [own for axis in axes if isinstance(own := view.axes[axis], int)]
    long = long if any(facts(view.base).dims[axis] != 1 for axis in long) else []
    kept = tuple(own for axis, own in enumerate(view.axes) if axis not in axes)
    return views.built(replace(view, base=SSAValue.get(build(view.base, sorted(long))), axes=kept))


@converts("reduce")
def convert_reduce(op: Operation, *operands: SSAValue) -> Value | Sequence[Value]:
    axes, to = ints(op, "dimensions"), declared(op).dtype
    if len(operands) == 4 and len(axes) == 1:
        return _arg_reduction(op, operands, axes[0])
    if (name := combining_op(op)) not in _REDUCTIONS:
        raise NoForm("its region is no sum, product, extreme or arg-max")
    x, initial = operands
    if any(facts(x).dims[axis] == 0 for axis in axes):
        return _repeated(cast(initial, to), x, axes)

    def build(x: Value, axes: list[int]) -> Value:
        return _reduction(name, cast(x, to), axes) if axes else cast(x, to)

    y = _reduced(build, x, axes)
    if is_neutral(name, initial):
        return y
    combine = builder(next(iter(op.regions[0].ops)), to is BOOL)
    return views.elementwise(combine, y, SSAValue.get(cast(initial, to)))


def _reduction(name: str, x: Value, axes: list[int]) -> Value:
    """Builds the sum, the product or the extreme, with the axes kept."""
    dtype, reduce = tensor(x).dtype, _REDUCTIONS[name]
    if dtype is BOOL:  # the extreme of no elements is int32's, so a cast would make it true
        return nn.Greater(reduce(cast(x, I32), axes), 0)
    if name in ("add", "multiply"):
        exact = exact_integers.total if name == "add" else exact_integers.product
        return exact(x, axes) if dtype.is_integer else reduce(x, axes)
    if not dtype.is_float:
        return reduce(x, axes)
    # Runtimes' extremes skip a NaN. The sum of the magnitudes has it, and else bounds the extreme.
    y, bound = reduce(x, axes), nn.ReduceL1(x, axes)
    if name == "minimum" and not all(isinstance(tensor(x).dims[axis], int) for axis in axes):
        return nn.Maximum(y, nn.Negate(bound))  # the minimum of no elements is infinity
    return nn.Minimum(y, bound)


def _repeated(initial: Value, x: SSAValue, axes: Sequence[int]) -> Value:
    """Builds what a reduction of `x` gives where one of `axes` is empty."""
    shape = [size for axis, size in enumerate(facts(x).dims) if axis not in axes]
    return nn.Broadcast(initial, vector(shape, x))


def _arg_reduction(op: Operation, operands: Sequence[SSAValue], axis: int) -> list[Value]:
    x, places, initial, first = operands
    counted, dtype = views.view_of(places), facts(x).dtype
    base = counted.base.owner.x if isinstance(counted.base.owner, nn.Cast) else counted.base
    is_iota = counted.varying in ([axis], []) and counts_from_zero(base, facts(x).dims[axis])
    extreme = _extreme_taken(op) if is_iota and views.number_in(first) == 0 else None
    if extreme is None or not is_neutral(extreme, initial):
        raise NoForm("its region is no sum, product, extreme or arg-max")
    if facts(x).dims[axis] == 0:
        return [_repeated(each, x, [axis]) for each in (initial, first)]
    search = nn.ArgMax if extreme == "maximum" else nn.ArgMin

    def place(x: Value, axes: list[int]) -> Value:
        if not axes:
            return nn.Broadcast(nn.constant(0, declared(op, 1).dtype), nn.ShapeOf(x))
        found: Value = search(cast(x, I32) if dtype is BOOL else x, axis=axes[0])
        if dtype.is_float:  # the first NaN wins, which ONNX leaves open
            is_nan = cast(nn.IsNaN(x), I32)
            has_nan = cast(nn.ReduceMax(is_nan, axes), BOOL)
            found = nn.Where(has_nan, nn.ArgMax(is_nan, axis=axes[0]), found)
        return cast(found, declared(op, 1).dtype)

    def value(x: Value, axes: list[int]) -> Value:
        return nn.GatherElements(x, cast(place(x, axes), I64), axis=axes[0]) if axes else x

    return [_reduced(build, x, [axis]) for build in (value, place)]


def _extreme_taken(op: Operation) -> str | None:
    """Returns which extreme the region keeps, if it prefers a NaN, and then the lower place."""
    body = op.regions[0].block
    numbers, places = probing.levels(facts(body.args[0]).dtype), facts(body.args[1]).dtype.numpy
    a, i, b = (each.ravel() for each in np.meshgrid(numbers, np.array([0, 1], places), numbers))
    j = (1 - i).astype(places)
    if (results := probing.probe(body, [a, i, b, j])) is None:
        return None
    is_open = (a != a) & (b != b)
    for name, is_better in ("maximum", a > b), ("minimum", a < b):
        takes_first = is_better | (a != a) | ((a == b) & (i < j))
        wanted = np.where(takes_first, a, b), np.where(takes_first, i, j)
        pairs = zip(results, wanted, strict=True)
        if all(((x == y) | (x != x) & (y != y) | is_open).all() for x, y in pairs):
            return name
    return None


@converts("batch_norm_inference")
def convert_batch_norm(op: Operation, x: SSAValue, *parameters: SSAValue) -> Value:
    channels, rank = number(op, "feature_index"), facts(x).rank
    others = [axis for axis in range(rank) if axis != channels]
    order = [*others[:1], channels, *others[1:]]
    image = views.transposed(x, order)
    image = in_shape(image, (1, *facts(x).dims)) if rank == 1 else image
    y = nn.BatchNormalization(image, *parameters, epsilon=number(op, "epsilon"))
    shape = [facts(x).dims[axis] for axis in order]
    return views.restored(in_shape(y, shape), order, is_from_window=rank > 2)
