"""The measures of how far one output is from another, over any number of runs."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, field
from enum import Enum
from itertools import repeat
from typing import Any, NamedTuple

import numpy as np

from planish.dialects.dtypes import Array, dtype_of
from planish.execution.values import describe

_ELEMENTS_AT_A_TIME = 1 << 18


class Metric(Enum):
    KL = "KL divergence"
    COSINE = "1 - cosine"
    RELATIVE = "relative error"
    MISMATCH = "share that differs"
    """The metric for labels and indices."""


METRICS = {metric.name.lower(): metric for metric in Metric if metric is not Metric.MISMATCH}
"""The metrics that a user can ask for, by name."""

FLOORS = {Metric.KL: 0.1, Metric.COSINE: 0.01, Metric.RELATIVE: 0.1, Metric.MISMATCH: 0.1}


class Incomparable(Exception):
    """Two values differ in kind, shape or keys. The message says how."""


def array_pairs(
    before: Any, after: Any, *, any_width: bool = False
) -> Iterator[tuple[Array, Array]]:
    """Pairs the arrays in two tensors, sequences, maps or optionals, or raises `Incomparable`.

    With `any_width`, numbers of different element types can be paired.
    """
    if isinstance(before, np.ndarray) and isinstance(after, np.ndarray) and any_width:
        is_alike = before.shape == after.shape and is_text(before) == is_text(after)
    else:
        is_alike = describe(before) == describe(after)
    if not is_alike:
        raise Incomparable(f"was {describe(before)} and is {describe(after)}")
    if isinstance(before, np.ndarray):
        yield before, after
    elif isinstance(before, dict):
        if before.keys() != after.keys():
            raise Incomparable("has other keys")
        yield np.array(list(before.values())), np.array([after[key] for key in before])
    elif isinstance(before, list):
        for old, new in zip(before, after, strict=True):
            yield from array_pairs(old, new, any_width=any_width)


def is_text(array: Array) -> bool:
    return array.dtype.kind in "OSU"


def is_float(value: Any) -> bool:
    """Whether `value` is an array of real or complex floats."""
    return isinstance(value, np.ndarray) and dtype_of(value).kind in "fc"


def widened(array: Array) -> Array:
    return array.astype(np.complex128 if array.dtype.kind == "c" else np.float64)


def differing(a: Array, b: Array) -> Array:
    """Marks the floats that are not exactly equal. Two NaNs are equal."""
    return np.asarray((a != b) & ~(np.isnan(a) & np.isnan(b)))


class SquaredNorms(NamedTuple):
    """The squared L2 norms of an error and of the expected values, summed over runs."""

    error: float = 0
    expected: float = 0

    def plus(self, error: Array, expected: Array) -> "SquaredNorms":
        return SquaredNorms(
            self.error + _dot(error, error), self.expected + _dot(expected, expected)
        )

    def relative_error(self, if_zero: float) -> float:
        """Returns the ratio of the norms. `if_zero` stands in for an `expected` of 0."""
        return math.sqrt(self.error / (self.expected or if_zero))


@dataclass
class OutputError:
    """The error of one output, element by element. A figure that does not apply is None.

    Floats of any width are compared as numbers.
    """

    elements: int = 0
    differing: int = 0
    """The elements that are not exactly equal. Two NaNs are equal."""
    non_finite: int = 0
    """The differing elements that are NaN or infinite on either side. The errors leave them out."""
    max_error: float | None = None
    why_incomparable: str | None = None
    _norms: SquaredNorms = field(default_factory=SquaredNorms)
    _squared_after: float = 0
    _product: float = 0

    def add(self, before: Any, after: Any) -> None:
        """Takes in the values of one run."""
        try:
            for old, new in array_pairs(before, after, any_width=True):
                self._add_arrays(old, new)
        except Incomparable as reason:
            self.why_incomparable = str(reason)

    def _add_arrays(self, before: Array, after: Array) -> None:
        self.elements += before.size
        if not is_float(before) and not is_float(after):  # a label is right or wrong, not near
            self.differing += int(np.count_nonzero(before != after))
            return
        before, after = before.ravel(), after.ravel()
        for start in range(0, before.size, _ELEMENTS_AT_A_TIME):
            self._add_floats(*(widened(x[start:][:_ELEMENTS_AT_A_TIME]) for x in (before, after)))

    def _add_floats(self, a: Array, b: Array) -> None:
        differs, finite = differing(a, b), np.isfinite(a) & np.isfinite(b)
        self.differing += int(differs.sum())
        self.non_finite += int((differs & ~finite).sum())
        if not finite.any():
            return
        a, b = a[finite], b[finite]
        with np.errstate(over="ignore", invalid="ignore"):
            error = np.abs(a - b)
            self.max_error = max(self.max_error or 0, float(error.max()))
            self._norms = self._norms.plus(error, a)
            self._squared_after += _dot(b, b)
            self._product += _dot(a, b)

    @property
    def relative_error(self) -> float | None:
        """The error's L2 norm over that of the first model's output."""
        if self.max_error == 0:
            return 0
        ratio = self._norms.relative_error(if_zero=math.nan)
        return ratio if math.isfinite(ratio) and math.isfinite(self._norms.expected) else None

    @property
    def cosine(self) -> float | None:
        lengths = math.sqrt(self._norms.expected) * math.sqrt(self._squared_after)
        if not (0 < lengths < math.inf and math.isfinite(self._product)):
            return None
        return max(-1, min(self._product / lengths, 1))

    def as_data(self) -> dict[str, Any]:
        return {
            "max_error": self.max_error if math.isfinite(self.max_error or 0) else None,
            "relative_error": self.relative_error,
            "cosine": self.cosine,
            "elements": self.elements,
            "differing": self.differing,
            "non_finite": self.non_finite,
            "why_incomparable": self.why_incomparable,
        }


@dataclass
class Quality:
    """The error of one output by a `Metric`. A row is one distribution or one embedding."""

    metric: Metric
    axis: int = -1
    has_probabilities: bool = False
    is_binary: bool = False
    """Whether KL takes each element as a distribution of its own, over yes and no."""
    counts_length: bool = False
    """Whether the error also covers a row's length, to which the cosine is blind."""
    cuts: tuple[int, ...] = ()
    """Where parts in other units meet in a row. The relative error is then the worst part's."""
    has_positions: bool = False
    """Whether a row is a token, a frame or the like, so that their number means something."""
    max_error: float | None = None
    """The user's own floor."""
    runs: int = 0
    other_shapes: int = 0
    """The runs whose shapes differed, as they may where they depend on the data."""
    _rows: int = 0
    _total: float = 0
    _agreeing: int = 0
    _norms: tuple[SquaredNorms, ...] = ()

    def add(self, before: Array, after: Array) -> None:
        self.runs += 1
        self.other_shapes += before.shape != after.shape
        if before.shape != after.shape or not before.size:
            return
        if is_text(before):  # a sequence's type shows only now
            self.metric = Metric.MISMATCH
        if self.metric is Metric.MISMATCH:
            self._rows += before.size
            self._total += np.count_nonzero(before != after)
            return
        with np.errstate(all="ignore"):
            for a, b in zip(self._in_rows(before), self._in_rows(after), strict=True):
                self._add_rows(a, b)

    def _in_rows(self, x: Array) -> Iterator[Array]:
        x = np.moveaxis(np.atleast_1d(x), self.axis, -1)
        if self.metric is Metric.KL and (self.is_binary or x.shape[-1] == 1):
            x = np.stack([x, 1 - x if self.has_probabilities else np.zeros_like(x)], -1)
        rows = x.reshape(-1, x.shape[-1])
        parts = np.array_split(rows, min(math.ceil(rows.size / _ELEMENTS_AT_A_TIME), len(rows)))
        return (part.astype(np.float64) for part in parts)

    def _add_rows(self, a: Array, b: Array) -> None:
        counts = np.abs(a) < 1e30  # not a hidden score, nor NaN
        x, y = np.where(counts, a, 0), np.where(counts, b, 0)
        self._rows += len(a)
        parts = zip(np.split(x - y, self.cuts, 1), np.split(x, self.cuts, 1), strict=True)
        earlier = self._norms or repeat(SquaredNorms())
        self._norms = tuple(norms.plus(*part) for norms, part in zip(earlier, parts, strict=False))
        if self.metric is Metric.KL:
            p, q = (self._log_probabilities(each, counts) for each in (x, y))
            self._total += _dot(np.exp(p), p - q)
            self._agreeing += int(np.count_nonzero(p.argmax(1) == q.argmax(1)))
        else:
            x, y = (v / np.maximum(np.linalg.norm(v, axis=1, keepdims=True), 1e-30) for v in (x, y))
            self._total += _dot(x - y, x - y) / 2

    def _log_probabilities(self, x: Array, counts: Array) -> Array:
        logits = np.log(np.maximum(x, 1e-30)) if self.has_probabilities else x
        logits = np.where(counts, logits, -1e30)
        logits -= logits.max(1, keepdims=True)
        return np.asarray(logits - np.log(np.exp(logits).sum(1, keepdims=True)))

    @property
    def error(self) -> float:
        """The error by the metric, and at least the share of the runs whose shapes differed.

        It is infinite where a NaN has come in.
        """
        mean = self._total / max(self._rows, 1)
        error = self.relative_error if self.metric is Metric.RELATIVE else max(mean, 0)
        if self.counts_length:  # the two are equal where only the direction changes
            error = max(error, self.relative_error**2 / 2)
        if math.isnan(error + mean):
            return math.inf
        return max(error, self.other_shapes / max(self.runs, 1))

    @property
    def floor(self) -> float:
        """The most error that a result should have."""
        return self.max_error or FLOORS[self.metric]

    @property
    def loss(self) -> float:
        """The error, in a form in which that of independent causes adds up."""
        return self.error**2 if self.metric is Metric.RELATIVE else self.error

    @property
    def relative_error(self) -> float:
        whole = sum(part.expected for part in self._norms) or 1e-60
        return float(np.max([part.relative_error(whole) for part in self._norms], initial=0))

    @property
    def agreement(self) -> float | None:
        """The share of the distributions whose likeliest class is the same."""
        return self._agreeing / max(self._rows, 1) if self.metric is Metric.KL else None

    @property
    def positions(self) -> int | None:
        return self._rows if self.has_positions else None

    def as_data(self) -> dict[str, Any]:
        figures: dict[str, float | None] = {"error": self.error}
        if self.metric is Metric.MISMATCH:
            figures["mismatch"] = self.error
        else:
            if self.metric is Metric.KL:
                figures |= {"kl": self.error, "top1_agreement": self.agreement}
            else:
                figures["cosine"] = 1 - self._total / max(self._rows, 1)
            figures["relative_error"] = self.relative_error
        if not math.isfinite(self.error):
            figures = dict.fromkeys(figures)
        counts = {"positions": self.positions, "other_shapes": self.other_shapes}
        return {"metric": self.metric.name.lower(), **figures, **counts}


def _dot(a: Array, b: Array) -> float:
    return float(np.vdot(a, b).real)
