"""Chooses the metric for each output of a model, and measures the outputs by them."""

import re
from dataclasses import replace
from typing import Any

import numpy as np
from xdsl.ir import SSAValue

from planish.analysis.caches import is_cache
from planish.checking.inputs.padding import PaddingDetector
from planish.checking.metrics import Metric, Quality
from planish.dialects import nn
from planish.dialects.dims import Shape
from planish.dialects.dtypes import Array
from planish.dialects.inference import facts
from planish.dialects.model import Port
from planish.dialects.tensor import is_tensor_type
from planish.execution.loaded_model import LoadedModel
from planish.execution.values import Feeds

_NARROWEST_EMBEDDING = 16
_LOGITS_NAME = re.compile("logit", re.IGNORECASE)
_EMBEDDING_NAME = re.compile("embed|hidden|pool|feature", re.IGNORECASE)
_COORDINATES_NAME = re.compile("box|coord", re.IGNORECASE)


class Qualities:
    """The quality of each output that a user reads. A decoder's cache and padding are left out."""

    def __init__(self, model: LoadedModel, metric: Metric | None = None) -> None:
        ports = [port for port in model.outputs if not is_cache(port.value)] or model.outputs
        self.outputs = {port.name: _quality_for(port, metric) for port in ports}
        self._blank = {name: replace(quality) for name, quality in self.outputs.items()}
        self.padding = PaddingDetector(model)

    def reset(self) -> None:
        self.outputs = {name: replace(quality) for name, quality in self._blank.items()}

    def add(self, feeds: Feeds, before: Feeds, after: Feeds) -> None:
        real = self.padding.real_tokens(feeds)
        for name, quality in self.outputs.items():
            old, new = _as_array(before[name]), _as_array(after[name])
            if quality.axis == -1:
                old, new = real.of(old), real.of(new)
            quality.add(old, new)

    @property
    def worst(self) -> tuple[str, Quality]:
        return max(self.outputs.items(), key=lambda item: item[1].error)


def _as_array(value: Any) -> Array:
    """Returns a tensor as it is, and puts the elements of any other value in one row."""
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
    """Returns the value that an output only passes on. It follows the first branch of an If."""
    while True:
        if isinstance(op := value.owner, nn.Cast | nn.Identity | nn.Reshaping):
            value = op.operands[0]
        elif isinstance(op, nn.If):
            value = nn.terminator(op.regions[0]).values[op.results.index(value)]
        else:
            return value


def _is_tied_head(value: SSAValue) -> bool:
    """Whether `value` is a product with the token embeddings, and so scores each token."""
    if not isinstance(op := value.owner, nn.MatMul | nn.Gemm):
        return False
    table = op.operands[1]
    table = table.owner.x if isinstance(table.owner, nn.Transpose) else table
    is_looked_up = any(isinstance(use.operation, nn.Gather) for use in table.uses)
    return is_looked_up and facts(table).weights is not None
