"""Rounds a matrix [channels, depth] to integers, with per-channel scales or one for each block."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from planish.dialects.dtypes import Array

_STRETCHES = (7.0, 7.5, 7.75, 8.0, 8.25, 8.5, 9.0, 9.5)
"""Where a block's largest weight may land on the 4-bit scale. Past 8 it is clipped."""
_CHANNEL_STRETCHES = (7.0, 8.0, 9.0, 10.0, 12.0, 14.0, 17.0, 20.0)
_ELEMENTS_IN_CACHE = 1 << 15
_PANELS = (256, 16, 1)
"""Errors pass between panels of columns of these widths, so most work is in matrix products."""

_LARGEST_PAIR = 128
"""Without VNNI, x86 adds two neighbouring products in 16 bits, which levels of this sum fit."""

_CHOLESKY_PANEL = 96
_DAMPING, _SHRINKAGE = 0.01, 0.4


@dataclass(frozen=True)
class WeightFormat:
    lowest: int
    highest: int
    block: int = 0
    """How many weights along the depth share a scale. With 0, a whole channel does."""
    scale_type: type[np.floating] = np.float32
    pair_distance: int = 0
    """The distance between the two columns that a kernel adds in 16 bits, or 0 if none does."""
    has_one_scale: bool = False
    """Whether all channels share the largest of their scales."""

    def scales(self, matrix: Array, energy: Array | None) -> Array:
        """The scales as [channels, blocks]. `energy` is the mean square of each column's input."""
        blocks = self._in_blocks(matrix)
        if self.highest < 8:
            importance = np.ones(matrix.shape[1], np.float32) if energy is None else energy
            importance = self._in_blocks(importance[None] / importance.mean())[0]
            parts = np.array_split(blocks, -(-blocks.size // _ELEMENTS_IN_CACHE))
            scales = np.concatenate([self._least_squares(part, importance) for part in parts])
        else:
            scales = np.maximum(blocks.max(-1), -blocks.min(-1)) / self.highest
            if self.pair_distance:
                scales = np.maximum(scales, self._largest_pairs(matrix) / _LARGEST_PAIR)
        scales = scales.astype(self.scale_type)
        smallest = max(float(np.finfo(self.scale_type).smallest_subnormal), 1e-20)
        return np.where(np.abs(scales) < smallest, self.scale_type(smallest), scales)

    def _largest_pairs(self, matrix: Array) -> Array:
        columns = matrix.reshape(len(matrix), -1, self.pair_distance)
        sums = np.abs(columns[:, :-1:2] + columns[:, 1::2])
        return np.asarray(sums.max((1, 2), initial=0)[:, None])

    def _in_blocks(self, matrix: Array) -> Array:
        block = self.block or matrix.shape[1]
        if missing := -matrix.shape[1] % block:
            matrix = np.pad(matrix, [(0, 0), (0, missing)])
        return matrix.reshape(len(matrix), -1, block)

    def _least_squares(self, blocks: Array, importance: Array) -> Array:
        """A block's scale may be negative, so that its largest weight gets the longer side."""
        peak = np.take_along_axis(blocks, np.abs(blocks).argmax(-1)[..., None], -1)
        # With the blocks' own axis first, each sum over it adds long rows.
        unit = np.ascontiguousarray(np.moveaxis(blocks / np.where(peak == 0, 1, -peak), -1, 0))
        weighting = np.ascontiguousarray(np.broadcast_to(importance.T[:, None], unit.shape))
        best, scales = np.zeros((2, *blocks.shape[:2]), np.float32)
        for stretch in _STRETCHES if self.block else _CHANNEL_STRETCHES:
            levels = self.nearest(unit * stretch)
            weighted = levels * weighting
            overlap, length = (np.einsum("icb,icb->cb", weighted, x) for x in (unit, levels))
            scale = overlap / np.maximum(length, 1e-30)
            explained = scale * overlap
            scales = np.where(explained > best, scale, scales)
            best = np.maximum(explained, best)
        return np.asarray(scales * -peak[..., 0] if self.block else scales * np.abs(peak[..., 0]))

    def spread(self, scales: Array, depth: int) -> Array:
        """The scales, shaped to broadcast with the matrix."""
        scales = scales.astype(np.float32)
        return scales.repeat(self.block, 1)[:, :depth] if self.block else scales

    def nearest(self, steps: Array) -> Array:
        """Rounds `steps` in place to the nearest levels."""
        return np.asarray(np.rint(steps, out=steps).clip(self.lowest, self.highest, out=steps))


class Gptq:
    """GPTQ: each column is rounded in turn, and the later ones make up for its error.

    `hessian` is [groups, depth, depth]: the mean of the outer products of `count` inputs.
    """

    def __init__(self, hessian: Array, count: int) -> None:
        depth = hessian.shape[-1]
        energy = np.diagonal(hessian, axis1=1, axis2=2).copy()
        # Few inputs show correlations that are not there.
        energy *= 1 + _DAMPING + _SHRINKAGE * depth / count
        energy += _DAMPING * np.median(energy, 1, keepdims=True) + 1e-6 * energy.max() + 1e-30
        self.energy: Array = energy.mean(0)
        rising = np.argsort(self.energy, kind="stable")
        ordered = hessian.take(rising, 1).take(rising, 2)
        ordered[:, range(depth), range(depth)] = energy[:, rising]
        # The factor of the reversed order says how errors carry forward, with no inverse.
        factor = _cholesky(ordered)[:, ::-1, ::-1]
        pivots = np.diagonal(factor, axis1=1, axis2=2)
        self._order = rising[::-1]
        self._carry = np.ascontiguousarray((factor / pivots[:, None]).swapaxes(1, 2))
        self._costs = pivots**2

    def round(self, matrix: Array, scales: Array, storage: WeightFormat) -> tuple[Array, float]:
        """The levels, and the mean squared error that they cause in a row of the product."""
        groups, depth = self._costs.shape

        def by_column(array: Array) -> Array:
            """[depth, groups, 1, channels in a group]"""
            whole = np.broadcast_to(array, matrix.shape).T[self._order]
            return np.ascontiguousarray(whole).reshape(depth, groups, -1)

        exact, steps = by_column(matrix), by_column(scales)
        wanted, levels, errors = exact.copy(), np.empty_like(exact), np.empty_like(exact)

        for column in range(depth):
            for outer, width in pairwise((depth + _PANELS[0], *_PANELS)):
                # As a panel begins, it gets the errors of those before it in the wider one.
                if column % width == 0 and (start := column - column % outer) < column:
                    panel, done = slice(column, column + width), slice(start, column)
                    carried = self._carry[:, panel, done] @ errors[done].swapaxes(0, 1)
                    wanted[panel] += carried.swapaxes(0, 1)
            level = storage.nearest(np.divide(wanted[column], steps[column], out=levels[column]))
            np.subtract(exact[column], level * steps[column], out=errors[column])
        wanted -= levels * steps
        error = float((np.einsum("dgc,dgc->gd", wanted, wanted) * self._costs).sum())
        return levels.reshape(depth, -1)[np.argsort(self._order)].T, error


def _cholesky(matrices: Array) -> Array:
    """Factors `matrices` in place. NumPy's own works in float64, and takes much longer."""
    depth = matrices.shape[-1]
    for start in range(0, depth, _CHOLESKY_PANEL):
        panel, end = slice(start, start + _CHOLESKY_PANEL), start + _CHOLESKY_PANEL
        matrices[:, start:, panel] -= matrices[:, start:, :start] @ matrices[:, panel, :start].mT
        matrices[:, panel, panel] = corner = np.linalg.cholesky(matrices[:, panel, panel])
        if end < depth:
            matrices[:, end:, panel] = matrices[:, end:, panel] @ np.linalg.inv(corner).mT
            matrices[:, panel, end:] = 0
    return matrices
