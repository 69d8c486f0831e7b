"""Builds ops on tensors as they lie in memory, so that the transposes around them cancel."""

from collections.abc import Sequence

from xdsl.ir import SSAValue

from planish.conversion.lowering.layouts import PhysicalLayout
from planish.conversion.nn_to_linalg import generics, sizes, views
from planish.conversion.nn_to_linalg.scalars import Scalar
from planish.dialects.dims import Dim, Shape
from planish.dialects.dtypes import DType
from planish.dialects.inference import facts


class LinalgLayout(PhysicalLayout):
    views = views.BUILDER


def elementwise(dtype: DType, function: generics.Body, *operands: SSAValue) -> SSAValue:
    """As `generics.elementwise`, for a function that does not ask for its position."""
    rank = max(facts(x).rank for x in operands)
    spread = [x for x in operands if facts(x).size != 1]
    ranked = {x: views.with_rank(x, rank) for x in spread}
    if not ranked or (layout := LinalgLayout.of(*ranked.values())).is_plain:
        return generics.elementwise(dtype, function, *operands)
    stored = (layout.store(ranked[x]) if x in ranked else x for x in operands)
    return layout.restore(generics.elementwise(dtype, function, *stored))


def converted(x: SSAValue, dtype: DType) -> SSAValue:
    return x if facts(x).dtype is dtype else elementwise(dtype, lambda element: element, x)


def extract_slice(x: SSAValue, offsets: Shape, shape: Shape, strides: Shape = ()) -> SSAValue:
    ranges = list(zip(offsets, shape, strides or (1,) * len(shape), strict=True))
    cut = [axis for axis, size in enumerate(sizes.shape(x)) if ranges[axis] != (0, size, 1)]
    if not cut:
        return x
    layout = LinalgLayout.of(x, whole=cut)
    stored = layout.store(x)
    own: list[tuple[Dim, Dim, Dim]] = [(0, size, 1) for size in sizes.shape(stored)]
    for axis in cut:
        own[layout.place(axis)] = ranges[axis]
    return layout.restore(views.extract_slice(stored, *zip(*own, strict=True)))


def pad(x: SSAValue, amounts: Sequence[tuple[Dim, Dim]], fill: Scalar) -> SSAValue:
    if not (grown := [axis for axis, pair in enumerate(amounts) if pair != (0, 0)]):
        return x
    layout = LinalgLayout.of(x, whole=grown)
    return layout.restore(views.pad(layout.store(x), layout.spread(amounts, (0, 0)), fill))
