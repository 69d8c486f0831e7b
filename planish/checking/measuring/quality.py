"""An output's error in its user's terms: for logits, for embeddings, or for any numbers."""

import math
import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from enum import Enum
from typing import Any

import numpy as np
from xdsl.ir import SSAValue

from planish.checking.inputs.padding import Padding
from planish.dialects import nn
from planish.dialects.dtypes import Array
from planish.dialects.inference import facts
from planish.dialects.model import Port
from planish.dialects.tensor import is_tensor_type
from planish.execution.loaded_model import LoadedModel
from planish.execution.values import Feeds

_CACHE = re.compile(r"present|past|cache", re.IGNORECASE)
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

_BY_NAME = {
    "box|coord": Metric.RELATIVE,
    "logit": Metric.KL,
    "embed|hidden|pool|feature": Metric.COSINE,
}


@dataclass
class Quality:
    """Of one output, over any number of runs. A row is one distribution or one embedding."""

    metric: Metric
    axis: int = -1
    has_probabilities: bool = False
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
        if self.metric is Metric.MISMATCH:
            self._rows += before.size
            self._total += np.count_nonzero(before != after)
            return
        with np.errstate(all="ignore"):
            for a, b in zip(self._in_rows(before), self._in_rows(after), strict=True):
                self._add_rows(a, b)

    def _in_rows(self, x: Array) -> Iterator[Array]:
        x = np.moveaxis(np.atleast_1d(x), self.axis, -1)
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
            figures["cosine"] = 1 - self.error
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
        tensors = [port for port in model.outputs if is_tensor_type(port.value.type)]
        ports = [port for port in tensors if not _CACHE.search(port.name)] or tensors
        self.outputs = {port.name: _quality_for(port, metric) for port in ports}
        self._blank = {name: replace(quality) for name, quality in self.outputs.items()}
        self.padding = Padding(model)

    def reset(self) -> None:
        self.outputs = {name: replace(quality) for name, quality in self._blank.items()}

    def add(self, feeds: Feeds, before: Feeds, after: Feeds) -> None:
        real = self.padding.real_tokens(feeds)
        for name, quality in self.outputs.items():
            pair = before[name], after[name]
            quality.add(*(map(real.of, pair) if quality.axis == -1 else pair))

    @property
    def worst(self) -> tuple[str, Quality]:
        return max(self.outputs.items(), key=lambda item: item[1].error)


def _quality_for(port: Port, metric: Metric | None) -> Quality:
    tensor, source = facts(port.value), _source(port.value)
    if not tensor.dtype.is_float:
        return Quality(Metric.MISMATCH)
    shape = tensor.shape or facts(source).shape or ()
    op = source.owner
    axis = op.axis if isinstance(op, nn.Softmax | nn.LogSoftmax) and source is port.value else -1
    axis = 1 if len(shape) > 3 and isinstance(op, nn.Conv | nn.Resize) else axis
    width = shape[axis] if shape else None
    if metric is None:
        named = (m for words, m in _BY_NAME.items() if re.search(words, port.name, re.IGNORECASE))
        metric = Metric.RELATIVE if width == 1 else next(named, None)
    if metric is None:
        is_wide = isinstance(width, int) and width >= _NARROWEST_EMBEDDING and len(shape) <= 3
        other = Metric.COSINE if is_wide else Metric.RELATIVE
        metric = Metric.KL if _gives_scores(source) else other
    return Quality(metric, -1 if axis == len(shape) - 1 else axis, isinstance(op, nn.Softmax))


def _source(value: SSAValue) -> SSAValue:
    """The value that an output only passes on. Of an If, that of its first branch."""
    while True:
        if isinstance(op := value.owner, nn.Cast | nn.Identity | nn.Reshaping):
            value = op.operands[0]
        elif isinstance(op, nn.If):
            value = nn.terminator(op.regions[0]).values[op.results.index(value)]
        else:
            return value


def _gives_scores(value: SSAValue) -> bool:
    """Whether a softmax or a last linear layer computes it."""
    if isinstance(op := value.owner, nn.Add):
        variable = [operand for operand in op.operands if facts(operand).weights is None]
        op = _source(variable[0]).owner if len(variable) == 1 else op
    if isinstance(op, nn.Conv):
        return facts(op.result).shape is not None and set(facts(op.result).dims[2:]) == {1}
    return isinstance(op, nn.Softmax | nn.LogSoftmax | nn.MatMul | nn.Gemm)
