"""What calibration learns of a layer's input."""

import numpy as np

from planish.dialects.dtypes import F32, Array
from planish.quantization.streaming import Spool

_MOST_EXAMPLES, _EXAMPLES_OF_A_RUN = 384, 128
_FEWEST_FOLDED = 2048
_LARGEST_OF_GROUPS = 1 << 26
"""The elements of all groups' Hessians. Long filters would take gigabytes, for little gain."""
_LONGEST_ROW = 3.0
"""Rows are cut to this times the median length, as the next norm scales a huge token down."""


class InputStatistics:
    """Sums up the rows [count, groups, depth] that a layer multiplies, with the bulk in files."""

    def __init__(self) -> None:
        self.count, self.has_hessian = 0, False
        self._sum: Array = np.zeros(())
        self._sum_of_squares: Array = np.zeros(())
        self.peaks: Array = np.zeros((), np.float32)
        """[groups, depth]: the largest magnitudes."""
        self.ends: Array = np.zeros((2, 1, 1), np.float32)
        """[2, groups, depth]: the least and the greatest values, also of rows that are cut."""
        self._rows, self._examples = Spool(F32), Spool(F32)
        self._products: Spool | None = None

    def add(self, rows: Array) -> None:
        if not len(rows):
            return
        least, greatest = self.ends
        self.ends = np.stack([np.minimum(least, rows.min(0)), np.maximum(greatest, rows.max(0))])
        lengths = np.sqrt(np.einsum("rgd,rgd->r", rows, rows))
        if lengths.max() > (limit := _LONGEST_ROW * np.median(lengths)) > 0:
            rows = rows * (limit / np.maximum(lengths, limit))[:, None, None]
        self.has_hessian = rows.shape[1] == 1 or rows[0].size * rows.shape[2] <= _LARGEST_OF_GROUPS
        if self.has_hessian and len(self._examples) < _MOST_EXAMPLES:
            chosen = np.random.default_rng(self.count).permutation(len(rows))[:_EXAMPLES_OF_A_RUN]
            self._examples.append(rows[chosen])
        self.count += len(rows)
        self._sum = self._sum + rows.sum(0, np.float64)
        self._sum_of_squares = self._sum_of_squares + np.einsum("rgd,rgd->gd", rows, rows)
        self.peaks = np.maximum(self.peaks, np.maximum(rows.max(0), -rows.min(0)))
        if self.has_hessian:
            self._rows.append(rows)
        if len(self._rows) >= max(rows.shape[-1], _FEWEST_FOLDED):
            self._fold()

    def _fold(self) -> Array:
        """Adds the rows to the sum of their outer products, and gives that."""
        parts = [self._products.weights().array()] if self._products else []
        if not self._rows:
            return parts[0]
        rows = self._rows.weights().array().swapaxes(0, 1)
        total = np.asarray(rows.swapaxes(1, 2) @ rows)
        for earlier in parts:
            total += earlier
        self._rows, self._products = Spool(F32), Spool(F32)
        self._products.append(total)
        return total

    def hessian(self) -> Array:
        """[groups, depth, depth]: the mean outer product of a row with itself."""
        return self._fold() / np.float32(self.count)

    @property
    def mean(self) -> Array:
        """[groups, depth]"""
        return np.asarray(self._sum / self.count, np.float32)

    @property
    def mean_square(self) -> Array:
        return np.asarray(self._sum_of_squares / self.count, np.float32)

    def examples(self) -> Array:
        return self._examples.weights().array()
