"""Ops that read an image between its pixels, at places that another tensor gives."""

import math
from itertools import product
from typing import Any

import numpy as np

from planish.dialects import dims
from planish.dialects.axis_maps import batch_first
from planish.dialects.dtypes import FLOAT, NUMBER, Array, widened
from planish.dialects.errors import require
from planish.dialects.fields import Bool, Choice, Float, Int, Operand, indices
from planish.dialects.half_precision import HalfPrecision
from planish.dialects.inference import facts
from planish.dialects.op import LOOP_STEPS, NnOp
from planish.dialects.ops.unspecified import why_not_finite, why_outside
from planish.dialects.tensor import Tensor, agreed

CUBIC_NEAR, CUBIC_FAR = (1.25, -2.25, 0.0, 1.0), (-0.75, 3.75, -6.0, 3.0)
"""A pixel's weight as a polynomial of its distance, highest power first: up to 1, and up to 2."""


class GridSample(NnOp):
    """`x` read at each place of `grid`, whose last axis holds coordinates from -1 to 1.

    They are in reverse order: the width comes first.
    """

    name = "nn.grid_sample"
    half_precision = HalfPrecision.NEEDS_DIGITS
    x = Operand(NUMBER)
    grid = Operand(FLOAT, tied=False)
    mode = Choice("linear", "nearest", "cubic", default="linear")
    padding_mode = Choice("zeros", "border", "reflection", default="zeros")
    align_corners = Bool(False)
    sample_map = batch_first("x", "grid")

    def infer(self, x: Tensor, grid: Tensor) -> Tensor:
        require(x.rank > 2, f"{x} has no spatial axis")
        batch, *places, depth = grid.dims_of_rank(x.rank)
        agreed(depth, x.rank - 2, "the number of coordinates and of spatial axes")
        return x.with_shape((agreed(x.dims[0], batch, "the batch sizes"), x.dims[1], *places))

    def compute(self, x: Array, grid: Array) -> Array:
        pixels, sizes = np.moveaxis(widened(x), 1, -1), x.shape[2:]
        samples = np.arange(len(x)).reshape(-1, *[1] * len(sizes))
        axes = (self._taps(widened(grid)[..., -1 - i], size) for i, size in enumerate(sizes))
        total: Any = 0
        for taps in product(*axes):
            places, weights, inside = zip(*taps, strict=True)
            found = np.where(np.all(inside, 0)[..., None], pixels[samples, *places], 0)
            total = total + found * np.prod(weights, 0)[..., None]
        return np.moveaxis(np.asarray(total), -1, 1)

    def _taps(self, unit: Array, size: int) -> list[tuple[Array, Array, Array]]:
        """Along one axis: each pixel that counts, its weight, and whether it is there."""
        at = (unit + 1) / 2 * (size - 1) if self.align_corners else ((unit + 1) * size - 1) / 2
        first = np.rint(at) if self.mode == "nearest" else np.floor(at)
        past = at - first
        weights = {0: np.ones_like(at)} if self.mode == "nearest" else {0: 1 - past, 1: past}
        if self.mode == "cubic":
            curves = {-1: CUBIC_FAR, 0: CUBIC_NEAR, 1: CUBIC_NEAR, 2: CUBIC_FAR}
            weights = {i: np.polyval(curve, abs(past - i)) for i, curve in curves.items()}
        taps = []
        for offset, weight in weights.items():
            place = first + offset
            if self.padding_mode == "reflection":
                period = max(2 * (size - self.align_corners), 1)
                place = np.minimum(
                    place % period, period - (not self.align_corners) - place % period
                )
            inside = ((place >= 0) & (place < size)) | (self.padding_mode != "zeros")
            taps.append((np.nan_to_num(place).clip(0, size - 1).astype(np.int64), weight, inside))
        return taps

    @property
    def is_discontinuous(self) -> bool:
        return self.mode == "nearest"

    @property
    def runtimes_differ(self) -> bool:
        """ONNX's reference moves a place outside to the border. Runtimes move each pixel."""
        return (self.mode, self.padding_mode) == ("cubic", "border")

    def why_unspecified(self, x: Array, grid: Array) -> str | None:
        places = np.abs(grid.astype(np.float64)) * max(x.shape[2:])
        return why_not_finite(x) if (places < 2**31).all() else "a place does not fit an integer"


class AffineGrid(NnOp):
    """The grid for `grid_sample` that moves images of the shape `size` by the matrices `theta`."""

    name = "nn.affine_grid"
    half_precision = HalfPrecision.NEEDS_DIGITS
    theta = Operand(FLOAT)
    size = indices()
    align_corners = Bool(False)
    sample_map = batch_first("theta")

    def infer(self, theta: Tensor, size: Tensor) -> Tensor:
        batch, depth, columns = theta.dims_of_rank(3)
        depth = agreed(depth, size.dims_of_rank(1)[0] - 2, "the rows of 'theta' and the axes")
        agreed(columns, depth + 1, "the columns of 'theta' and its rows with one more")
        if not isinstance(depth, int):
            return theta.with_shape(None)
        require(depth in (2, 3), "takes images or volumes")
        sizes = size.contents or [dims.unknown() for _ in range(depth + 2)]
        return theta.with_shape((batch, *sizes[2:], depth))

    def compute(self, theta: Array, size: Array) -> Array:
        lines = [
            (2 * np.arange(n) + 1 - n) / max(n - self.align_corners, 1) for n in size[2:].tolist()
        ]
        places = np.stack([*np.meshgrid(*lines, indexing="ij")[::-1], np.ones(size[2:])], -1)
        return np.asarray(np.einsum("...j,nij->n...i", places, theta.astype(np.float64)))

    @property
    def runtimes_differ(self) -> bool:
        """Runtimes differ on where the only pixel of an axis lies."""
        sizes = facts(self.size).ints
        return self.align_corners and (sizes is None or 1 in sizes[2:])


class RoiAlign(NnOp):
    """Each box of `rois`, as x1, y1, x2, y2, cut from its image and pooled to one size.

    Each bin is sampled `sampling_ratio` times along each axis, or for 0 about once for each pixel.
    """

    name = "nn.roi_align"
    half_precision = HalfPrecision.NEEDS_DIGITS
    x = Operand(FLOAT)
    rois = Operand(FLOAT)
    batch_indices = indices()
    mode = Choice("avg", "max", default="avg")
    output_height = Int(1)
    output_width = Int(1)
    sampling_ratio = Int(0)
    spatial_scale = Float(1.0)
    coordinate_transformation_mode = Choice("half_pixel", "output_half_pixel", default="half_pixel")

    @property
    def is_half_pixel(self) -> bool:
        return self.coordinate_transformation_mode == "half_pixel"

    def infer(self, x: Tensor, rois: Tensor, batch_indices: Tensor) -> Tensor:
        bins = self.output_height, self.output_width
        require(min(bins) > 0 and self.sampling_ratio >= 0, "a size or a ratio is out of range")
        count, corners = rois.dims_of_rank(2)
        agreed(corners, 4, "the coordinates of a box")
        count = agreed(count, batch_indices.dims_of_rank(1)[0], "the numbers of boxes")
        return x.with_shape((count, x.dims_of_rank(4)[1], *bins))

    def compute(self, x: Array, rois: Array, batch_indices: Array) -> Array:
        boxes = widened(rois) * self.spatial_scale - (0.5 if self.is_half_pixel else 0)
        pooled = np.zeros((len(rois), x.shape[1], self.output_height, self.output_width))
        for result, sample, (left, top, right, bottom) in zip(
            pooled, batch_indices, boxes, strict=True
        ):
            rows = self._taps(top, bottom, self.output_height, x.shape[2])
            columns = self._taps(left, right, self.output_width, x.shape[3])
            terms = [
                widened(x[sample])[:, y[..., None, None], at] * (up[..., None, None] * along)
                for (y, up), (at, along) in product(rows, columns)
            ]
            if terms[0].size:
                is_max = self.mode == "max"
                result[:] = np.max(terms, (0, 3, 5)) if is_max else np.sum(terms, 0).mean((2, 4))
        return pooled

    def _taps(self, start: Any, end: Any, bins: int, size: int) -> list[tuple[Array, Array]]:
        """Along one axis: the two pixels beside each sample of each bin, with their weights."""
        step = (end - start if self.is_half_pixel else max(end - start, 1)) / bins
        if not abs(step) <= _LARGEST_BIN:
            raise ValueError(f"a bin is {step} pixels wide")
        count = self.sampling_ratio or max(math.ceil(step), 0)
        centres = (np.arange(count, dtype=start.dtype) + 0.5) * step / max(count, 1)
        at = start + np.arange(bins, dtype=start.dtype)[:, None] * step + centres
        inside, at = (at >= -1) & (at <= size), at.clip(0, size - 1)
        low = at.astype(np.int64)
        return [
            (low, (1 - (at - low)) * inside),
            (np.minimum(low + 1, size - 1), (at - low) * inside),
        ]

    def steps_to_compute(self, x: Any, rois: Any, batch_indices: Any) -> int:
        samples = self.output_height * self.output_width * self.sampling_ratio**2
        return int(rois[0] * (LOOP_STEPS + x[1] * (samples or _LARGEST_BIN**2)))

    @property
    def is_discontinuous(self) -> bool:
        """The number of samples may follow a box's size."""
        return not self.sampling_ratio

    def why_unspecified(self, x: Array, rois: Array, batch_indices: Array) -> str | None:
        return why_not_finite(x, rois) or why_outside(batch_indices, len(x) - 1)


_LARGEST_BIN = 4096
