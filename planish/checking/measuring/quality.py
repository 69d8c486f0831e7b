"""An output's error in its user's terms: for logits, for embeddings, or for any numbers."""

import math
import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from enum import Enum
from typing import Any

import numpy as np
from xdsl.ir import SSAValue

from planish.analysis.caches import is_cache
from planish.checking.inputs.padding import Padding
from planish.dialects import nn
from planish.dialects.dims import Shape
from planish.dialects.dtypes import Array
from planish.dialects.inference import facts
from planish.dialects.model import Port
from planish.dialects.tensor import is_tensor_type
from planish.execution.loaded_model import LoadedModel
from planish.execution.values import Feeds

_NARROWEST_EMBEDDING = 16
_ELEMENTS_AT_A_TIME = 1 << 18


class Metric(Enum):
    KL = "KL divergence"
    COSINE = "1 - cosine"
    RELATIVE = "relative error"
    MISMATCH = "share that differs"
    """For labels and indices."""


METRICS = {metric.name.lower(): metric for metric in Metric if metric is not Metric.MISMATCH}
"""Those that a user can ask for."""

_LOGITS_NAME = re.compile("logit", re.IGNORECASE)
_EMBEDDING_NAME = re.compile("embed|hidden|pool|feature", re.IGNORECASE)
_COORDINATES_NAME = re.compile("box|coord", re.IGNORECASE)


@dataclass
class Quality:
    """Of one output, over any number of runs. A row is one distribution or one embedding."""

    metric: Metric
    axis: int = -1
    has_probabilities: bool = False
    is_binary: bool = False
    """For KL: each element is a distribution of its own, over yes and no."""
    counts_length: bool = False
    """For the cosine, which is blind to a row's length: the error covers that too."""
    is_comparable: bool = True
    """False once the shapes have differed, as they may where they depend on the data."""
    _rows: int = 0
    _total: float = 0
    _agreeing: int = 0
    _squared_error: float = 0
    _squared_size: float = 0

    def add(self, before: Array, after: Array) -> None:
        self.is_comparable &= before.shape == after.shape
        if not self.is_comparable or not before.size:
            return
        if before.dtype.kind in "OSU":  # a sequence's type shows only now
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
        parts = np.array_split(rows, min(-(-rows.size // _ELEMENTS_AT_A_TIME), len(rows)))
        return (part.astype(np.float64) for part in parts)

    def _add_rows(self, a: Array, b: Array) -> None:
        counts = np.abs(a) < 1e30  # not a hidden score, nor NaN
        x, y = np.where(counts, a, 0), np.where(counts, b, 0)
        self._rows += len(a)
        self._squared_error += float(np.vdot(x - y, x - y))
        self._squared_size += float(np.vdot(x, x))
        if self.metric is Metric.KL:
            p, q = (self._log_probabilities(each, counts) for each in (x, y))
            self._total += float(np.vdot(np.exp(p), p - q))
            self._agreeing += int(np.count_nonzero(p.argmax(1) == q.argmax(1)))
        elif self.metric is Metric.COSINE:
            x, y = (v / np.maximum(np.linalg.norm(v, axis=1, keepdims=True), 1e-30) for v in (x, y))
            self._total += float(np.vdot(x - y, x - y)) / 2

    def _log_probabilities(self, x: Array, counts: Array) -> Array:
        logits = np.log(np.maximum(x, 1e-30)) if self.has_probabilities else x
        logits = np.where(counts, logits, -1e30)
        logits -= logits.max(1, keepdims=True)
        return np.asarray(logits - np.log(np.exp(logits).sum(1, keepdims=True)))

    @property
    def error(self) -> float:
        """By the metric. It is infinite where the shapes differ or a NaN has come in."""
        mean = self._total / max(self._rows, 1)
        error = self.relative_error if self.metric is Metric.RELATIVE else max(mean, 0)
        if self.counts_length:  # the two are equal where only the direction changes
            error = max(error, self.relative_error**2 / 2)
        return error if self.is_comparable and not math.isnan(error + mean) else math.inf

    @property
    def loss(self) -> float:
        """The error, in a form in which that of independent causes adds up."""
        return self.error**2 if self.metric is Metric.RELATIVE else self.error

    @property
    def relative_error(self) -> float:
        return math.sqrt(self._squared_error / max(self._squared_size, 1e-60))

    def as_data(self) -> dict[str, Any]:
        figures = {"error": self.error}
        if self.metric is Metric.KL:
            figures |= {"kl": self.error, "top1_agreement": self._agreeing / max(self._rows, 1)}
        if self.metric is Metric.COSINE:
            figures["cosine"] = 1 - self._total / max(self._rows, 1)
        if self.metric is Metric.MISMATCH:
            figures["mismatch"] = self.error
        else:
            figures["relative_error"] = self.relative_error
        is_known = math.isfinite(self.error)
        return {"metric": self.metric.name.lower()} | {
            key: figure if is_known else None for key, figure in figures.items()
        }


class Qualities:
    """Of the outputs that a user reads: not of a decoder's cache, nor at the padding."""

    def __init__(self, model: LoadedModel, metric: Metric | None = None) -> None:
        ports = [port for port in model.outputs if not is_cache(port.value)] or model.outputs
        self.outputs = {port.name: _quality_for(port, metric) for port in ports}
        self._blank = {name: replace(quality) for name, quality in self.outputs.items()}
        self.padding = Padding(model)

    def reset(self) -> None:
        self.outputs = {name: replace(quality) for name, quality in self._blank.items()}

    def add(self, feeds: Feeds, before: Feeds, after: Feeds) -> None:
        real = self.padding.real_tokens(feeds)
        for name, quality in self.outputs.items():
            pair = _as_array(before[name]), _as_array(after[name])
            quality.add(*(map(real.of, pair) if quality.axis == -1 else pair))

    @property
    def worst(self) -> tuple[str, Quality]:
        return max(self.outputs.items(), key=lambda item: item[1].error)


def _as_array(value: Any) -> Array:
    """A tensor as it is, and the elements of a sequence, a map or an optional in one row."""
    if isinstance(value, dict):
        return np.array([value[key] for key in sorted(value)])
    if isinstance(value, list | None):
        return np.concatenate([np.ravel(_as_array(item)) for item in value or [[]]])
    return np.asarray(value)


def _quality_for(port: Port, metric: Metric | None) -> Quality:
    if not is_tensor_type(port.value.type):
        return Quality(Metric.RELATIVE)
    tensor, source = facts(port.value), _source(port.value)
    if not tensor.dtype.is_float:
        return Quality(Metric.MISMATCH)
    shape, op = tensor.shape or facts(source).shape or (), source.owner
    classes = _softmax_axis(op, shape)
    is_channels_first = len(shape) > 2 and isinstance(op, nn.Convolution | nn.Resize)
    axis = 1 if is_channels_first else len(shape) - 1
    axis = axis if classes is None else classes
    width = shape[axis] if shape else None
    quality = Quality(metric or Metric.RELATIVE, -1 if axis == len(shape) - 1 else axis)
    quality.has_probabilities = isinstance(op, nn.Softmax | nn.Sigmoid)
    quality.is_binary = isinstance(op, nn.Sigmoid)
    if metric or width == 1 or _COORDINATES_NAME.search(port.name):
        return quality
    is_named_logits = _LOGITS_NAME.search(port.name) and not quality.has_probabilities
    if classes is not None or is_named_logits or _is_tied_head(source):
        return replace(quality, metric=Metric.KL)
    is_wide = isinstance(width, int) and width >= _NARROWEST_EMBEDDING and len(shape) <= 3
    if is_wide or _EMBEDDING_NAME.search(port.name):
        return replace(quality, metric=Metric.COSINE, counts_length=True)
    return quality


def _softmax_axis(op: object, shape: Shape) -> int | None:
    """The axis of an output along which `op` is a softmax, if reshapes have kept it whole."""
    if not isinstance(op, nn.Softmax | nn.LogSoftmax) or not (own := facts(op.result).shape):
        return None
    axis = op.axis % len(own)
    if own == shape:
        return axis
    is_last = all(size == 1 for size in own[axis + 1 :])
    return len(shape) - 1 if is_last and shape[-1:] == (own[axis],) else None


def _source(value: SSAValue) -> SSAValue:
    """The value that an output only passes on. Of an If, that of its first branch."""
    while True:
        if isinstance(op := value.owner, nn.Cast | nn.Identity | nn.Reshaping):
            value = op.operands[0]
        elif isinstance(op, nn.If):
            value = nn.terminator(op.regions[0]).values[op.results.index(value)]
        else:
            return value


def _is_tied_head(value: SSAValue) -> bool:
    """Whether it is a product with the table of token embeddings, and so scores each token."""
    if not isinstance(op := value.owner, nn.MatMul | nn.Gemm):
        return False
    table = op.operands[1]
    table = table.owner.x if isinstance(table.owner, nn.Transpose) else table
    is_looked_up = any(isinstance(use.operation, nn.Gather) for use in table.uses)
    return is_looked_up and facts(table).weights is not None
