"""Ops that read an image between its pixels, as weighted sums of gathers."""

from collections.abc import Iterator, Sequence
from functools import reduce
from itertools import product
from typing import NamedTuple

from planish.dialects import nn
from planish.dialects.dtypes import I64
from planish.dialects.ops.sampling import CUBIC_FAR, CUBIC_NEAR
from planish.transforms.decompositions.base import Decomposition
from planish.transforms.rewrite.rule import ROUNDING, Declined, Outcome
from planish.transforms.toolkit.build import (
    Value,
    along,
    cast,
    in_32_bits,
    length,
    moved_axis,
    number,
    part,
    plus,
    positions,
    tensor,
    times,
)


class _Tap(NamedTuple):
    """A pixel that counts, along one axis."""

    place: Value
    weight: Value | None = None
    inside: Value | None = None


def _terms(x: Value, sample: Value, axes: Sequence[Sequence[_Tap]]) -> Iterator[Value]:
    """Yields the weighted pixel, with the channels last, for each choice of a tap on every axis."""
    table = nn.Flatten(moved_axis(x, 1, -1), axis=tensor(x).rank - 1)
    for taps in product(*axes):
        row = sample
        for axis, tap in enumerate(taps, 2):
            row = nn.Add(nn.Multiply(row, length(x, axis)), tap.place)
        term: Value = nn.Gather(table, row)
        if inside := [tap.inside for tap in taps if tap.inside]:
            term = nn.Where(nn.Unsqueeze(reduce(nn.LogicalAnd, inside), [-1]), term, 0)
        if weights := [tap.weight for tap in taps if tap.weight]:
            weight = cast(reduce(nn.Multiply, weights), tensor(x).dtype)
            term = nn.Multiply(term, nn.Unsqueeze(weight, [-1]))
        yield term


def _polynomial(coefficients: Sequence[float], x: Value) -> Value:
    total = plus(times(x, coefficients[0]), coefficients[1])
    for coefficient in coefficients[2:]:
        total = plus(nn.Multiply(total, x), coefficient)
    return total


class GridSampleToGathers(Decomposition):
    """grid_sample(x, grid) -> the weighted sum of the pixels around each place"""

    numerics = ROUNDING
    roots = (nn.GridSample,)

    def decompose(self, op: nn.GridSample) -> Outcome:
        if not tensor(op.x).dtype.is_float and op.mode != "nearest":
            return None
        depth, grid = tensor(op.x).rank - 2, in_32_bits(op.grid)
        axes = [
            self._taps(op, part(grid, depth - 1 - i), length(op.x, 2 + i)) for i in range(depth)
        ]
        terms = _terms(op.x, along(positions(op.x, 0), 0, 1 + depth), axes)
        return moved_axis(reduce(nn.Add, terms), -1, 1)

    def _taps(self, op: nn.GridSample, unit: Value, pixels: Value) -> list[_Tap]:
        size = cast(pixels, tensor(unit).dtype)
        last = nn.Subtract(size, 1)
        if op.align_corners:
            at = nn.Multiply(times(plus(unit, 1), 0.5), last)
        else:
            at = nn.Multiply(plus(nn.Multiply(plus(unit, 1), size), -1), 0.5)
        first = nn.Round(at) if op.mode == "nearest" else nn.Floor(at)
        taps = []
        for offset, weight in self._weights(op.mode, nn.Subtract(at, first)).items():
            place = plus(first, offset)
            if op.padding_mode == "reflection":
                period = nn.Maximum(times(last if op.align_corners else size, 2), 1)
                place = nn.Subtract(place, nn.Multiply(nn.Floor(nn.Divide(place, period)), period))
                mirror = period if op.align_corners else plus(period, -1)
                place = nn.Minimum(place, nn.Subtract(mirror, place))
            nearest = nn.Minimum(nn.Where(nn.Less(0, place), place, 0), last)  # a NaN gives 0
            inside = nn.Equal(nearest, place) if op.padding_mode == "zeros" else None
            taps.append(_Tap(nn.Cast(nearest, to=I64), weight, inside))
        return taps

    def _weights(self, mode: str, past: Value) -> dict[int, Value | None]:
        """Returns the weight of each pixel, by its offset from the one before the place."""
        if mode == "nearest":
            return {0: None}
        if mode == "linear":
            return {0: nn.Subtract(1, past), 1: past}
        return {
            -1: _polynomial(CUBIC_FAR, plus(past, 1)),
            0: _polynomial(CUBIC_NEAR, past),
            1: _polynomial(CUBIC_NEAR, nn.Subtract(1, past)),
            2: _polynomial(CUBIC_FAR, nn.Subtract(2, past)),
        }


class AffineGridToProducts(Decomposition):
    """affine_grid(theta) -> its last column, plus each other times the places along an axis"""

    numerics = ROUNDING
    roots = (nn.AffineGrid,)

    def decompose(self, op: nn.AffineGrid) -> Outcome:
        if op.runtimes_differ and not self.target.kind.computes_ops:
            return Declined("runtimes disagree on an axis of one pixel with aligned corners")
        depth, dtype = tensor(op).rank - 2, tensor(op).dtype
        theta = nn.Unsqueeze(op.theta, list(range(1, 1 + depth)))
        total: Value = part(theta, depth)
        for axis in range(depth):
            pixels = nn.Gather(op.size, 2 + axis)
            doubled = nn.Subtract(plus(times(nn.Range(0, pixels, 1), 2), 1), pixels)
            span = nn.Maximum(plus(pixels, -1 if op.align_corners else 0), 1)
            line = nn.Divide(cast(doubled, dtype), cast(span, dtype))
            places = nn.Unsqueeze(line, list(range(1, 1 + depth - axis)))
            total = nn.Add(total, nn.Multiply(part(theta, depth - 1 - axis), places))
        return total


class RoiAlignToGathers(Decomposition):
    """roi_align(x, rois) -> the mean or the maximum of weighted pixels, over a bin's samples"""

    numerics = ROUNDING
    roots = (nn.RoiAlign,)

    def decompose(self, op: nn.RoiAlign) -> Outcome:
        boxes = plus(times(op.rois, op.spatial_scale), -0.5 if op.is_half_pixel else 0)
        rows, columns = (_Samples(op, boxes, axis) for axis in range(2))
        sample = nn.Unsqueeze(cast(op.batch_indices, I64), [1, 2, 3, 4])
        terms = _terms(op.x, sample, [rows.taps, columns.taps])
        is_taken = nn.Unsqueeze(nn.LogicalAnd(rows.is_taken, columns.is_taken), [-1])
        count = nn.Unsqueeze(nn.Multiply(rows.count, columns.count), [1, 2, 3])
        if op.mode == "max":
            best = nn.Where(is_taken, reduce(nn.Maximum, terms), -float("inf"))
            peak = nn.ReduceMax(best, [2, 4], keepdims=False)
            pooled: Value = nn.Where(nn.Less(0, count), peak, 0)
        else:
            taken = nn.Where(is_taken, reduce(nn.Add, terms), 0)
            total = nn.ReduceSum(taken, [2, 4], keepdims=False)
            pooled = nn.Divide(total, nn.Maximum(count, 1))
        return moved_axis(pooled, -1, 1)


class _Samples:
    """The samples along one axis, laid out for [boxes, rows, samples, columns, samples].

    Every box gets as many as the one that needs most, and `is_taken` says which are its own.
    """

    def __init__(self, op: nn.RoiAlign, boxes: Value, axis: int) -> None:
        bins, dtype = (op.output_height, op.output_width)[axis], tensor(boxes).dtype
        size, start = cast(length(op.x, 2 + axis), dtype), part(boxes, 1 - axis)
        extent = nn.Subtract(part(boxes, 3 - axis), start)
        step = nn.Divide(extent if op.is_half_pixel else nn.Maximum(extent, 1), bins)
        most: Value = number(op.sampling_ratio, boxes)
        self.count: Value = nn.Broadcast(most, nn.ShapeOf(step), mode="bidirectional")
        if not op.sampling_ratio:
            self.count = nn.Maximum(nn.Ceil(step), 0)
            most = nn.Maximum(nn.ReduceMax(self.count, keepdims=False), 1)
        numbers = cast(nn.Range(0, cast(most, I64), 1), dtype)
        start, width, count = (nn.Unsqueeze(x, [1, 2]) for x in (start, step, self.count))
        at: Value = nn.Add(start, nn.Multiply(number([[i] for i in range(bins)], boxes), width))
        at = nn.Add(at, nn.Divide(nn.Multiply(plus(numbers, 0.5), width), nn.Maximum(count, 1)))
        others = [1, 2] if axis else [3, 4]
        at, self.is_taken = nn.Unsqueeze(at, others), nn.Unsqueeze(nn.Less(numbers, count), others)
        inside = cast(nn.LogicalAnd(nn.GreaterEqual(at, -1), nn.LessEqual(at, size)), dtype)
        at = nn.Minimum(nn.Maximum(at, 0), last := nn.Subtract(size, 1))
        past = nn.Subtract(at, low := nn.Floor(at))
        self.taps = [
            _Tap(cast(low, I64), nn.Multiply(nn.Subtract(1, past), inside)),
            _Tap(cast(nn.Minimum(plus(low, 1), last), I64), nn.Multiply(past, inside)),
        ]
