"""Rounds a layer's weights in one of its schemes, and holds the result."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from planish.dialects.dtypes import BY_NAME, I8, U8, Array
from planish.dialects.weights import Weights
from planish.quantization.layers import Layer, LayerKind
from planish.quantization.rounding import Gptq, WeightFormat
from planish.quantization.schemes import BLOCK, Scheme
from planish.quantization.smoothing import Smoothing
from planish.quantization.streaming import Spool, slabs, spooled

_HALF_PRECISION_SCALES = (1e-2, 1e4)
"""Where the largest weight is in this range, 16 bits hold the scales of blocks."""
_LARGEST_PRODUCT, _HALF_OF_A_SUM = 255 * 127, 1e9
"""The products may take one half of a 32-bit sum's range, and the bias the other."""


def format_for(layer: Layer, scheme: Scheme, *, portable: bool) -> WeightFormat:
    # Without VNNI, x86 adds two products of 8 by 8 bits in 16 bits, which 7 bits cannot overflow.
    highest = 63 if portable and not scheme.is_restored else 2 ** (scheme.bits - 1) - 1
    lowest, highest = (-8, 7) if scheme.bits == 4 else (-highest, highest)
    if not scheme.is_in_blocks:
        taps = 0 if scheme.is_restored else math.prod(layer.weights.shape[2:])
        return WeightFormat(-highest, highest, pair_distance=taps)
    least, most = _HALF_PRECISION_SCALES
    scale_type = np.float16 if least < layer.largest < most else np.float32
    return WeightFormat(lowest, highest, BLOCK, scale_type)


@dataclass
class QuantizedWeights:
    """A layer's matrix is about `levels * scales / smoothing.factors + row_mean`."""

    layer: Layer
    scheme: Scheme
    storage: WeightFormat
    levels: Weights
    scales: Weights
    smoothing: Smoothing = field(default_factory=Smoothing)
    row_mean: Array | None = None
    """The mean of a table's rows, which is taken out before rounding."""
    mean_error: Array | None = None
    """What each channel of the result lacks, on the mean calibration input."""
    mean_result: Array | None = None
    """What the float weights give for the mean calibration input."""
    error: float = 0
    """The mean squared error that the rounded weights cause in one row of the result."""
    signal: float = 0
    """About the mean square of one row of the result."""

    def restored(self, axis: int) -> Array:
        """The floats that stand for the layer's weights, with the channels along `axis`."""
        matrix = self.levels.array() * self.storage.spread(self.scales.array(), self.layer.depth)
        if self.smoothing.factors is not None:
            matrix /= self.smoothing.factors
        if self.row_mean is not None:
            matrix += self.row_mean
        return _shaped(matrix, self.layer, axis)

    @property
    def is_table(self) -> bool:
        return LayerKind.TABLE in self.layer.kinds

    @cached_property
    def stored_axis(self) -> int:
        """The channels' axis in the file. A runtime transposes the weights for a tied head."""
        if self.is_table:
            return 0
        return 1 if LayerKind.PRODUCT in self.layer.kinds else self.layer.uses[0].axis

    @cached_property
    def stored_levels(self) -> Weights:
        dtype = self.scheme.dtype
        if len(self.layer.weights.shape) > 2:
            return spooled([_shaped(self.levels.array(), self.layer, self.stored_axis)], dtype)
        if self.stored_axis == 0 and dtype is self.levels.dtype:
            return self.levels
        return spooled(slabs(self.levels, self.stored_axis), dtype)

    @cached_property
    def block_scales(self) -> Weights:
        """The scales as [blocks, channels], as a product takes them."""
        return spooled(slabs(self.scales, 1), self.scales.dtype)

    @cached_property
    def packed_levels(self) -> Weights:
        """[channels, blocks, half a block], with the second half of each block in the high bits."""
        unsigned = ((slab + 8).view(np.uint8) for slab in slabs(self.levels))
        halves = (slab.reshape(len(slab), -1, 2, BLOCK // 2) for slab in unsigned)
        return spooled((each[:, :, 0] | each[:, :, 1] << 4 for each in halves), U8)


def _shaped(matrix: Array, layer: Layer, axis: int) -> Array:
    others = [size for index, size in enumerate(layer.weights.shape) if index != layer.axis]
    return np.moveaxis(matrix.reshape(layer.channels, *others), 0, axis)


@dataclass
class LayerInputs:
    """What rounding knows of the inputs that a layer meets."""

    gptq: Gptq
    mean: Array
    """[groups, depth]"""


@dataclass
class StaticBias:
    """An integer kernel holds the bias in 32 bits, at the input's scale times the weights'."""

    sizes: Array
    """[channels]"""
    input_scale: float


def round_layer(
    layer: Layer,
    scheme: Scheme,
    storage: WeightFormat,
    smoothing: Smoothing,
    inputs: LayerInputs | None,
    bias: StaticBias | None,
) -> QuantizedWeights:
    mean = None if smoothing.centre is None else smoothing.centre[None]
    mean = inputs.mean if inputs else mean
    if mean is not None and smoothing.factors is not None:
        mean = mean / smoothing.factors
    is_large_table = layer.kinds == {LayerKind.TABLE} and layer.channels >= BLOCK
    row_mean = _row_mean(layer) if is_large_table else None
    levels = Spool(scheme.dtype if scheme.is_restored else I8)
    scales = Spool(BY_NAME[np.dtype(storage.scale_type).name])
    energy = inputs.gptq.energy if inputs else np.ones(layer.depth, np.float32)
    error, signal, means = 0.0, 0.0, []
    for rows in _parts(layer, inputs, storage):
        matrix = rows if row_mean is None else rows - row_mean
        matrix = matrix if smoothing.factors is None else matrix * smoothing.factors
        own = storage.scales(matrix, energy)
        if not scheme.is_in_blocks and not scheme.is_restored:
            own = np.maximum(own, _least_scales(matrix, len(levels), smoothing, bias))
        own = np.full_like(own, own.max()) if storage.has_one_scale else own
        steps = storage.spread(own, layer.depth)
        if inputs:
            rounded, added = inputs.gptq.round(matrix, steps, storage)
        else:
            rounded = storage.nearest(matrix / steps)
            added = float(_column_squares(matrix - rounded * steps).sum())
        if mean is not None:
            means.append([_on_mean(each, mean) for each in (matrix - rounded * steps, matrix)])
        error, signal = error + added, signal + float(_column_squares(matrix) @ energy)
        levels.append(rounded)
        scales.append(own)
    mean_error, mean_result = np.concatenate(means, 1) if means else (None, None)
    parts = levels.weights(), scales.weights(), smoothing, row_mean, mean_error, mean_result
    return QuantizedWeights(layer, scheme, storage, *parts, error, signal)


def _least_scales(
    matrix: Array, first: int, smoothing: Smoothing, bias: StaticBias | None
) -> Array:
    """For the channels from `first` on, the scales below which their 32-bit sums could overflow."""
    least = np.zeros(len(matrix), np.float32)
    if matrix.shape[1] * _LARGEST_PRODUCT > _HALF_OF_A_SUM:
        least = np.abs(matrix).sum(1) * np.float32(255 / _HALF_OF_A_SUM)
    if bias is not None:
        sizes = bias.sizes[first : first + len(matrix)]
        if smoothing.centre is not None:  # its product with the weights joins the bias
            factors = 1 if smoothing.factors is None else smoothing.factors
            sizes = sizes + np.abs(matrix @ (smoothing.centre / factors))
        least = np.maximum(least, sizes / np.float32(bias.input_scale * _HALF_OF_A_SUM))
    return least[:, None]


def _row_mean(table: Layer) -> Array | None:
    """The mean row. It is None if a row is all zeros, as for padding, which has to stay exact."""
    total = np.zeros(table.depth)
    for rows in table.rows():
        if not rows.any(1).all():
            return None
        total += rows.sum(0, np.float64)
    return np.asarray(total / table.channels, np.float32)


def _parts(layer: Layer, inputs: LayerInputs | None, storage: WeightFormat) -> Iterator[Array]:
    """The layer's rows in parts, or all at once for one scale, or for GPTQ on groups."""
    is_whole = storage.has_one_scale or (inputs is not None and len(inputs.mean) > 1)
    return iter([np.concatenate(list(layer.rows()))]) if is_whole else layer.rows()


def _column_squares(matrix: Array) -> Array:
    return np.asarray(np.einsum("cd,cd->d", matrix, matrix), np.float64)


def _on_mean(matrix: Array, mean: Array) -> Array:
    groups, depth = mean.shape
    return np.ravel(matrix.reshape(groups, -1, depth) @ mean[..., None])
