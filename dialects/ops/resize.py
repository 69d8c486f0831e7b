"""Resampling."""

import math
from collections.abc import Callable, Iterator, Sequence
from fractions import Fraction
from typing import Any

import numpy as np
from xdsl.ir import SSAValue

from planish.dialects import dims
from planish.dialects.arrays import as_array
from planish.dialects.axis_maps import AxisMap, if_size_is_kept
from planish.dialects.dims import Dim
from planish.dialects.dtypes import ANY, FLOAT, Array, widened
from planish.dialects.errors import require
from planish.dialects.fields import (
    Bool,
    Choice,
    Float,
    Ints,
    Operand,
    OptionalOperand,
    optional_indices,
)
from planish.dialects.half_precision import HalfPrecision
from planish.dialects.inference import facts
from planish.dialects.op import NnOp
from planish.dialects.ops.unspecified import why_not_finite
from planish.dialects.tensor import Tensor, all_ints, extent, unknown_shape

_NEAREST: dict[str, Callable[[Array], Array]] = {
    "round_prefer_floor": lambda place: np.ceil(place - 0.5),
    "round_prefer_ceil": lambda place: np.floor(place + 0.5),
    "floor": np.floor,
    "ceil": np.ceil,
}


class Resize(NnOp):
    """`x` resampled along `axes`, by `scales` or to `sizes`.

    `roi` gives the starts, then the ends, of the region that `tf_crop_and_resize` samples.
    The `nearest_mode` `simple` is opset 10's: `ceil` along an axis that shrinks, else `floor`.
    """

    name = "nn.resize"
    half_precision = HalfPrecision.KEEPS_MAGNITUDE
    x = Operand(ANY)
    roi = OptionalOperand(FLOAT, tied=False)
    scales = OptionalOperand(FLOAT, tied=False)
    sizes = optional_indices()
    mode = Choice("nearest", "linear", "cubic", default="nearest")
    coordinate_transformation_mode = Choice(
        "half_pixel",
        "half_pixel_symmetric",
        "pytorch_half_pixel",
        "align_corners",
        "asymmetric",
        "tf_crop_and_resize",
        "tf_half_pixel_for_nn",
        default="half_pixel",
    )
    nearest_mode = Choice(*_NEAREST, "simple", default="round_prefer_floor")
    keep_aspect_ratio_policy = Choice("stretch", "not_larger", "not_smaller", default="stretch")
    axes = Ints().optional()
    antialias = Bool(False)
    cubic_coeff_a = Float(-0.75)
    exclude_outside = Bool(False)
    extrapolation_value = Float(0.0)

    @property
    def crops(self) -> bool:
        return self.coordinate_transformation_mode == "tf_crop_and_resize"

    @property
    def runtimes_differ(self) -> bool:
        """Runtimes round integers in their own ways, and some copy `x` if the shape stays."""
        x = facts(self.x)
        rounds = self.mode != "nearest" and not x.dtype.is_float
        return rounds or (
            (self.sizes is None or self.crops) and x.shape == facts(self.result).shape
        )

    def infer(
        self, x: Tensor, roi: Tensor | None, scales: Tensor | None, sizes: Tensor | None
    ) -> Tensor:
        given = [t for t in (scales, sizes) if t is not None and t.shape != (0,)]
        require(given, "needs 'scales' or 'sizes'")
        require(sum(bool(t.static_shape) for t in given) < 2, "has both 'scales' and 'sizes'")
        axes = x.axes(self.axes or range(x.rank))
        old = [x.dims[axis] for axis in axes]
        new: Sequence[Dim] = unknown_shape(len(axes))
        if len(given) == 1 and given[0].static_shape is not None:
            require(given[0].shape == (len(axes),), "needs one scale or size for each axis")
            if given[0] is sizes:
                new = self._fitted(old, sizes.as_shape())
            # ONNX Runtime leaves the length of the region out of the standard's formula.
            elif given[0].weights is not None and not self.crops:
                new = list(map(_scaled, old, given[0].weights.array().tolist()))
        resized = dict(zip(axes, new, strict=True))
        return x.with_shape(resized.get(axis, size) for axis, size in enumerate(x.dims))

    def _fitted(self, old: Sequence[Dim], wanted: Sequence[Dim]) -> Sequence[Dim]:
        if self.keep_aspect_ratio_policy == "stretch":
            return wanted
        before, after = all_ints(tuple(old)), all_ints(tuple(wanted))
        if before is not None and after is not None and all(before):
            narrow, wide = (self._keeping_ratio(before, after, t)[1] for t in (np.float32, float))
            if narrow == wide:
                return wide
        return unknown_shape(len(old))

    def _keeping_ratio(
        self, old: Sequence[int], wanted: Sequence[int], number: Any
    ) -> tuple[list[Any], list[int]]:
        """The scale and the new size of each axis, in the precision of `number`."""
        pick = min if self.keep_aspect_ratio_policy == "not_larger" else max
        scale = pick(number(after) / before for before, after in zip(old, wanted, strict=True))
        return [scale] * len(old), [math.floor(scale * size + 0.5) for size in old]

    def compute(
        self, x: Array, roi: Array | None, scales: Array | None, sizes: Array | None
    ) -> Array:
        result = x if self.mode == "nearest" else x.astype(np.float64)
        outside = np.zeros((1,) * x.ndim, bool)
        for axis, places, scale in self.samplings(x.shape, roi, scales, sizes):
            rows = self.sample(np.moveaxis(result, axis, -1), places, scale)
            result = np.moveaxis(rows, -1, axis)
            is_past = (places < 0) | (places > x.shape[axis] - 1)
            outside = outside | np.moveaxis(np.array(is_past, ndmin=x.ndim), -1, axis)
        return np.where(outside, self.extrapolation_value, result) if self.crops else result

    def samplings(
        self, shape: Sequence[int], roi: Array | None, scales: Array | None, sizes: Array | None
    ) -> Iterator[tuple[int, Array, Any]]:
        """Each axis that changes, the places that are sampled along it, and its scale."""
        axes = self.axes or range(len(shape))
        old = [shape[axis] for axis in axes]
        if sizes is None or not sizes.size:
            assert scales is not None
            factors = list(scales)
            new = [int(factor * size) for factor, size in zip(factors, old, strict=True)]
        elif self.keep_aspect_ratio_policy == "stretch":
            new = sizes.tolist()
            factors = [np.float32(b) / a if a else 1 for a, b in zip(old, new, strict=True)]
        else:
            factors, new = self._keeping_ratio(old, sizes.tolist(), np.float32)
        regions = widened(roi).reshape(2, -1).T if self.crops and roi is not None else None
        for index, axis in enumerate(axes):
            region = (0, 1) if regions is None else tuple(regions[index])
            if (scale := factors[index]) != 1 or region != (0, 1):
                yield axis, self._places(old[index], new[index], scale, region), scale

    def steps_to_compute(self, x: Any, *others: Any, **_: Any) -> int:
        """One axis may grow before another shrinks, and antialiasing reaches over 1 / scale."""
        largest = extent(map(max, x, facts(self.result).static_shape or x))
        scales = facts(self.scales).weights if self.scales and self.antialias else None
        reach = 1 / float(scales.array().min(initial=1)) if scales else 1
        return 4 * (largest + int(reach))

    def _places(self, old: int, new: int, scale: Any, region: tuple[Any, ...]) -> Any:
        """Where each new element lies among the old. In 32 bits, as runtimes break ties there."""
        steps = np.arange(new, dtype=np.float32)
        match self.coordinate_transformation_mode:
            case "asymmetric":
                return steps / scale
            case "align_corners":
                return steps * (old - 1) / max(new - 1, 1)
            case "tf_half_pixel_for_nn":
                return (steps + 0.5) / scale
            case "tf_crop_and_resize":
                start, end = region
                if new == 1:
                    return steps + (start + end) / 2 * (old - 1)
                return start * (old - 1) + steps * (end - start) * (old - 1) / (new - 1)
            case "pytorch_half_pixel" if new == 1:
                return steps
            case "half_pixel_symmetric":
                return old / 2 * (1 - new / (scale * old)) + (steps + 0.5) / scale - 0.5
        return (steps + 0.5) / scale - 0.5

    def sample(self, rows: Array, places: Array, scale: Any) -> Array:
        """The values at `places` along the last axis."""
        if self.mode == "nearest":
            by_scale = "ceil" if scale < 1 else "floor"
            rounded = _NEAREST[by_scale if self.nearest_mode == "simple" else self.nearest_mode]
            return rows.take(rounded(places).astype(int), -1, mode="clip")
        squeeze = min(float(scale), 1) if self.antialias else 1
        reach = math.ceil((1 if self.mode == "linear" else 2) / squeeze)
        taps = np.floor(places).astype(int)[:, None] + np.arange(1 - reach, reach + 1)
        weights = self._kernel(np.abs(taps - places[:, None]) * squeeze)
        if self.exclude_outside:
            weights = weights * ((taps >= 0) & (taps < rows.shape[-1]))
        total = (rows.take(taps, -1, mode="clip") * weights).sum(-1)
        return as_array(total / weights.sum(-1))

    def _kernel(self, distance: Array) -> Array:
        if self.mode == "linear":
            return np.asarray(np.maximum(1 - distance, 0))
        a = self.cubic_coeff_a
        near = np.polyval([a + 2, -a - 3, 0, 1], distance)
        far = a * np.polyval([1, -5, 8, -4], distance)
        return np.where(distance <= 1, near, np.where(distance < 2, far, 0))

    def why_unspecified(self, x: Array, *others: Array | None) -> str | None:
        """A pixel with a weight of 0 gives NaN if it is infinite, unless the runtime skips it."""
        return None if self.mode == "nearest" else why_not_finite(x)

    def sample_map(self, result: SSAValue, axis: int) -> AxisMap:
        return None if self.crops else if_size_is_kept(self, result, axis)


def _scaled(size: Dim, scale: float) -> Dim:
    """`floor(size * scale)`, where 32 and 64 bits agree on it for any axis under 2^23 elements."""
    require(0 < scale < math.inf, f"a scale is {scale}")
    if isinstance(size, int):
        agree = int(size * scale) == np.floor(np.float32(scale) * np.float32(size))
        return int(size * scale) if agree else dims.unknown()
    ratio = Fraction(scale).limit_denominator(1024)
    stretched = size * ratio.numerator
    is_rounded_up = ratio < scale and np.float32(float(ratio)) == scale
    if ratio == scale or (is_rounded_up and stretched % ratio.denominator == 0):
        return stretched // ratio.denominator
    return dims.unknown()
