"""Lowers the ops that read by index.

ONNX fails on an index out of range, which code on tensors cannot do. A float is NaN there.
"""

import math
from collections.abc import Sequence

from xdsl.ir import SSAValue

from planish.conversion.nn_to_linalg import generics, sizes, values
from planish.conversion.nn_to_linalg.base import LinalgLowering
from planish.conversion.nn_to_linalg.scalars import INDEX, Scalar
from planish.dialects import nn
from planish.dialects.dims import Dim
from planish.dialects.inference import facts


def from_front(given: Scalar, size: Dim) -> Scalar:
    """A negative index counts from the end. Clamping keeps a bad one inside the tensor."""
    at = given.to(INDEX)
    return (at < 0).select(at + sizes.index(size), at).clamp(0, sizes.index(size - 1))


def nan_if_outside(element: Scalar, given: Sequence[Scalar], lengths: Sequence[Dim]) -> Scalar:
    """Returns `element`, or NaN if it is a float and an index lies outside of its axis."""
    if not element.dtype.is_float:
        return element
    for index, length in zip(given, map(sizes.index, lengths), strict=True):
        at = index.to(INDEX)
        element = ((at < length) & (at >= -length)).select(element, math.nan)
    return element


class LowerGather(LinalgLowering):
    roots = (nn.Gather,)

    def lower(self, op: nn.Gather) -> SSAValue:
        source, listed = sizes.shape(op.data), sizes.shape(op.index)
        axis = facts(op.data).axis(op.axis)
        shape, end = (*source[:axis], *listed, *source[axis + 1 :]), axis + len(listed)

        def element(given: Scalar, _: Scalar) -> Scalar:
            place = list(map(generics.position, range(len(shape))))
            place[axis:end] = [from_front(given, source[axis])]
            return nan_if_outside(values.extract(op.data, place), [given], [source[axis]])

        maps = [generics.over(len(shape), axes) for axes in (range(axis, end), range(len(shape)))]
        destination = values.empty(facts(op.data).dtype, shape)
        return generics.generic([op.index], destination, maps, element)


class LowerGatherElements(LinalgLowering):
    roots = (nn.GatherElements,)

    def lower(self, op: nn.GatherElements) -> SSAValue:
        data = facts(op.data)
        axis = data.axis(op.axis)

        def element(given: Scalar) -> Scalar:
            place = list(map(generics.position, range(data.rank)))
            place[axis] = from_front(given, length := sizes.shape(op.data)[axis])
            return nan_if_outside(values.extract(op.data, place), [given], [length])

        return generics.elementwise(data.dtype, element, op.index)


class LowerGatherND(LinalgLowering):
    roots = (nn.GatherND,)

    def lower(self, op: nn.GatherND) -> SSAValue:
        source, (*outer, depth) = sizes.shape(op.data), sizes.shape(op.index)
        assert isinstance(depth, int)
        batch, end = op.batch_dims, op.batch_dims + depth

        def element(place: list[Scalar]) -> Scalar:
            row = place[: len(outer)]
            given = [values.extract(op.index, [*row, sizes.index(i)]) for i in range(depth)]
            found = map(from_front, given, source[batch:end])
            read = values.extract(op.data, [*row[:batch], *found, *place[len(outer) :]])
            return nan_if_outside(read, given, source[batch:end])

        return generics.generate(facts(op.data).dtype, (*outer, *source[end:]), element)


RULES = (LowerGather, LowerGatherElements, LowerGatherND)
