"""Resize, as gathers or as products."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from xdsl.ir import SSAValue

from planish.analysis.constants import array, is_constant
from planish.dialects import nn
from planish.dialects.dtypes import F32, I64, Array
from planish.dialects.errors import DynamicSize
from planish.dialects.op import NnOp
from planish.transforms.decompositions.base import Decomposition
from planish.transforms.rewrite.rule import EXACT, ROUNDING, Outcome
from planish.transforms.toolkit.build import (
    Value,
    along,
    cast,
    length,
    number,
    plus,
    static_size,
    swapped_with_last,
    tensor,
)
from planish.transforms.toolkit.reshape import reshaped
from planish.transforms.toolkit.sizes import shape_value

_LARGEST_MATRIX = 1 << 22
_ROUNDINGS: dict[str, tuple[type[NnOp], float]] = {
    "round_prefer_floor": (nn.Ceil, -0.5),
    "round_prefer_ceil": (nn.Floor, 0.5),
    "floor": (nn.Floor, 0),
    "ceil": (nn.Ceil, 0),
}


def _samplings(op: nn.Resize) -> Iterator[tuple[int, int, Array, Any]]:
    """Yields each axis that changes, its old size, its places and its scale."""
    old, new = tensor(op.x).dims, tensor(op).dims
    for axis, size in enumerate(old):
        if size != new[axis]:  # both must be fixed, or these raise
            static_size(op.x, axis)
            static_size(op, axis)

    def known(value: SSAValue | None) -> Array | None:
        if value is not None and not is_constant(value):
            raise DynamicSize("the result of the Resize has no fixed size")
        return None if value is None else array(value)

    # The size of an axis that stays does not matter.
    before, after = ([n if isinstance(n, int) else 1 for n in shape] for shape in (old, new))
    if op.sizes is not None and op.keep_aspect_ratio_policy == "stretch":
        sizes: Array | None = np.array([after[axis] for axis in op.axes or range(len(after))])
    else:
        sizes = known(op.sizes)
    for axis, places, scale in op.samplings(before, None, known(op.scales), sizes):
        yield axis % len(old), static_size(op.x, axis), places, scale


class ResizeToGather(Decomposition):
    """resize(x) to the nearest -> gather(x, indices), one axis at a time"""

    numerics = EXACT
    roots = (nn.Resize,)
    penalty = 4

    def decompose(self, op: nn.Resize) -> Outcome:
        if op.mode != "nearest" or op.crops or op.runtimes_differ:
            return None
        x: Value = op.x
        for axis, size, places, scale in _samplings(op):
            x = nn.Gather(x, op.sample(np.arange(size), places, scale), axis=axis)
        return x


class ResizeToProducts(Decomposition):
    """resize(x) -> x @ a matrix of the weights, one axis at a time"""

    numerics = ROUNDING
    roots = (nn.Resize,)
    penalty = 8

    def decompose(self, op: nn.Resize) -> Outcome:
        rank = tensor(op.x).rank
        if op.mode == "nearest" or op.crops or op.runtimes_differ:
            return None
        x: Value = op.x
        for axis, size, places, scale in _samplings(op):
            if size * max(size, len(places)) > _LARGEST_MATRIX:
                return None
            weights = op.sample(np.eye(size), places, scale)
            if axis == rank - 2:
                x = nn.MatMul(number(weights.T, op), x)
            else:
                product = nn.MatMul(swapped_with_last(x, axis), number(weights, op))
                x = swapped_with_last(product, axis)
        return x


class ResizeToComputedGather(Decomposition):
    """resize(x) to the nearest -> gather(x, indices that are computed from the sizes)"""

    numerics = EXACT
    roots = (nn.Resize,)
    mode = "nearest"
    penalty = 16

    def decompose(self, op: nn.Resize) -> Outcome:
        is_plain = op.keep_aspect_ratio_policy == "stretch" and not op.antialias
        if op.mode != self.mode or op.crops or op.runtimes_differ or not is_plain:
            return None
        if op.nearest_mode == "simple" or op.coordinate_transformation_mode.endswith("_symmetric"):
            return None
        old, new = tensor(op.x).dims, tensor(op).dims
        x: Value = op.x
        for index, axis in enumerate(tensor(op.x).axes(op.axes or range(len(old)))):
            if old[axis] != new[axis]:
                count, scale = _count_and_scale(op, index, axis)
                x = _sampled(op, x, axis, _computed_places(op, axis, count, scale))
        return x


class ResizeToWeightedGathers(ResizeToComputedGather):
    """A linear resize(x) -> the weighted sum of two such gathers, one axis at a time"""

    numerics = ROUNDING
    mode = "linear"


def _count_and_scale(op: nn.Resize, index: int, axis: int) -> tuple[Value, Value]:
    if op.sizes is not None and tensor(op.sizes).shape != (0,):
        count = nn.Gather(op.sizes, index)
        return count, nn.Divide(cast(count, F32), cast(length(op.x, axis), F32))
    assert op.scales is not None
    return reshaped(shape_value([tensor(op).dims[axis]], op.x), ()), nn.Gather(op.scales, index)


def _computed_places(op: nn.Resize, axis: int, count: Value, scale: Value) -> Value:
    """Builds the places as `nn.Resize` does, so that ties break the same way. All lie inside."""
    steps, mode = cast(nn.Range(0, count, 1), F32), op.coordinate_transformation_mode
    last, gaps = (nn.Subtract(cast(size, F32), 1) for size in (length(op.x, axis), count))
    places: Value
    if mode == "align_corners":
        places = nn.Divide(nn.Multiply(steps, last), nn.Maximum(gaps, 1))
    else:
        places = nn.Divide(plus(steps, 0 if mode == "asymmetric" else 0.5), scale)
        places = plus(places, -0.5 if mode.endswith("half_pixel") else 0)
    if mode == "pytorch_half_pixel":  # a single element is taken at 0
        places = nn.Multiply(places, nn.Minimum(gaps, 1))
    return nn.Minimum(nn.Maximum(places, 0), last)


def _sampled(op: nn.Resize, x: Value, axis: int, places: Value) -> Value:
    def at(whole: Value) -> Value:
        return nn.Gather(x, nn.Cast(whole, to=I64), axis=axis)

    if op.mode == "nearest":
        rounding, shift = _ROUNDINGS[op.nearest_mode]
        return at(rounding(plus(places, shift)))
    below = nn.Floor(places)
    share = along(cast(nn.Subtract(places, below), tensor(op).dtype), axis, tensor(op).rank)
    near = nn.Multiply(at(below), nn.Subtract(number(1, op), share))
    return nn.Add(near, nn.Multiply(at(nn.Ceil(places)), share))
