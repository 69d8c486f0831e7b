"""Chooses the metric for each output of a model, and measures the outputs by them."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import accumulate
from typing import Any

import numpy as np
from xdsl.ir import SSAValue

from planish.analysis.caches import is_cache
from planish.analysis.origins import source_of
from planish.checking.inputs.padding import PaddingDetector
from planish.checking.measuring.classes import are_class_scores, is_wide_head
from planish.checking.measuring.held import deciding_values
from planish.checking.measuring.positions import Prefixes, next_token_scores
from planish.checking.metrics import Metric, Quality
from planish.dialects import nn
from planish.dialects.dims import Shape
from planish.dialects.dtypes import Array
from planish.dialects.inference import facts
from planish.dialects.model import Port
from planish.dialects.op import NnOp
from planish.dialects.tensor import is_tensor_type
from planish.execution.loaded_model import LoadedModel
from planish.execution.values import Feeds
from planish.support.traversal import reachable

_LARGE_VOCABULARY = 5000
_IN_A_NORM = (
    nn.Add,
    nn.Multiply,
    nn.Divide,
    nn.Reciprocal,
    nn.Sqrt,
    nn.Cast,
    nn.Clip,
    nn.Broadcast,
)
_LOGITS_NAME = re.compile("logit", re.IGNORECASE)
_EMBEDDING_NAME = re.compile("embed|hidden|pool", re.IGNORECASE)
_COORDINATES_NAME = re.compile("box|coord", re.IGNORECASE)


class Qualities:
    """The quality of each output that a user reads. A decoder's cache and padding are left out."""

    def __init__(
        self,
        model: LoadedModel,
        metric: Metric | None = None,
        max_error: float | None = None,
        original: LoadedModel | None = None,
    ) -> None:
        """`original` is `model` before it was optimized, where a slice still stands at the end."""
        ports = [port for port in model.outputs if not is_cache(port.value)] or model.outputs
        wide = next_token_scores(model)
        scores = [port.name for port in ports if port.name in wide and _may_score_tokens(port)]
        self.padding = PaddingDetector(model)
        self.prefixes = Prefixes.of(original or model, scores, self.padding)
        self.has_many_positions = bool(self.prefixes) or all(port.rank > 2 for port in ports)
        """Whether a sample gives many answers, as for each token or pixel, and not only one."""
        found = {port.name: _quality_for(port, port.name in scores) for port in ports}
        if metric:
            found = {port.name: _asked_for(found[port.name], port, metric) for port in ports}
        for name in found.keys() & (self.prefixes.scores if self.prefixes else ()):
            found[name].has_positions = True
        plain = (port for port in ports if found[port.name].metric is Metric.RELATIVE)
        self.heads = [] if metric else [port.name for port in plain if is_wide_head(port.value)]
        """The outputs that only their values can show to be a classifier's scores."""
        found |= {name: Quality(Metric.RELATIVE) for name in deciding_values(model)}
        self._blank = {name: replace(each, max_error=max_error) for name, each in found.items()}
        self.reset()

    def recognize_classes(self, runs: Iterable[Feeds]) -> None:
        """Takes the float model's outputs on real samples, if it needs them."""
        outputs = list(runs) if self.heads else []
        for name in self.heads if outputs else ():
            if are_class_scores(np.concatenate([each[name] for each in outputs])):
                self._blank[name] = replace(self._blank[name], metric=Metric.KL, has_positions=True)
        self.reset()

    @property
    def signals(self) -> list[str]:
        """The outputs whose error means something on generated inputs, as a waveform's does.

        Noise belongs to no class and holds nothing to detect, so scores are not among them.
        """
        plain = (name for name, each in self._blank.items() if each.metric is Metric.RELATIVE)
        return [x for x in plain if x not in self.heads and not self._blank[x].has_probabilities]

    def reset(self) -> None:
        self.outputs = {name: replace(quality) for name, quality in self._blank.items()}

    def add(self, feeds: Feeds, before: Feeds, after: Feeds) -> None:
        real = self.padding.real_tokens(feeds)
        for name, quality in self.outputs.items():
            if name not in before or name not in after:  # only a measurement holds choices equal
                continue
            old, new = _as_array(before[name]), _as_array(after[name])
            if quality.axis == -1:
                old, new = real.of(old), real.of(new)
            quality.add(old, new)

    def drop_unmeasured(self) -> None:
        """What a choice is made from has no figure where the choice could not be held."""
        self.outputs = {name: each for name, each in self.outputs.items() if each.runs}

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


def _quality_for(port: Port, scores_tokens: bool) -> Quality:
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
    quality = Quality(Metric.RELATIVE, -1 if axis == len(shape) - 1 else axis)
    quality.has_probabilities = isinstance(op, nn.Softmax | nn.Sigmoid)
    quality.is_binary = isinstance(op, nn.Sigmoid)
    if width != 1 and not _COORDINATES_NAME.search(port.name):
        is_named_logits = _LOGITS_NAME.search(port.name) and not quality.has_probabilities
        if classes is not None or is_named_logits or scores_tokens or _is_tied_head(source):
            return replace(quality, metric=Metric.KL, has_positions=True)
        if _is_embedding(port.name, source, len(shape)):
            return replace(quality, metric=Metric.COSINE, counts_length=True, has_positions=True)
    joined = [
        (shape[i], i, cuts)
        for i in range(tensor.rank if tensor.shape else 0)
        if (cuts := _cuts(port.value, i))
    ]
    if joined:  # the narrowest axis holds the kinds of value, and a wider one the positions
        _, axis, cuts = min(joined)
        quality = replace(quality, axis=-1 if axis == len(shape) - 1 else axis, cuts=cuts)
    return replace(quality, has_positions=len(shape) == 3)


def _asked_for(quality: Quality, port: Port, metric: Metric) -> Quality:
    is_floats = is_tensor_type(port.value.type) and facts(port.value).dtype.is_float
    if metric is quality.metric is Metric.RELATIVE or not is_floats:
        return quality
    axis = -1 if quality.cuts else quality.axis
    return replace(quality, metric=metric, axis=axis, cuts=(), counts_length=False)


def _may_score_tokens(port: Port) -> bool:
    """Whether an output that is as wide as the vocabulary is so by more than chance."""
    width = facts(port.value).dims[-1]
    is_large = isinstance(width, int) and width >= _LARGE_VOCABULARY
    return is_large or _quality_for(port, scores_tokens=False).metric is Metric.KL


def _is_embedding(name: str, source: SSAValue, rank: int) -> bool:
    """Whether only a row's direction and length matter. A cosine would flatter anything else."""
    if any(isinstance(part.owner, nn.Recurrent) for part in _joined(source)):
        return False
    is_named = _EMBEDDING_NAME.search(name) or (rank == 2 and "feature" in name.lower())
    return bool(is_named) or (rank <= 3 and _is_normalized(source))


def _is_normalized(value: SSAValue) -> bool:
    """Whether `value` comes out of a normalisation, which an older opset has to spell out."""
    if isinstance((value := source_of(value)).owner, nn.TrailingNormalization | nn.LpNormalization):
        return True

    def operands(x: SSAValue) -> Sequence[SSAValue]:
        return op.operands if isinstance(op := x.owner, _IN_A_NORM) else ()

    kinds = {type(x.owner) for x in reachable([value], operands)}
    return nn.ReduceL2 in kinds or {nn.Sqrt, nn.ReduceMean} <= kinds


def _joined(value: SSAValue) -> list[SSAValue]:
    return list(map(_source, op.operands)) if isinstance(op := value.owner, nn.Concat) else [value]


def _cuts(value: SSAValue, axis: int) -> tuple[int, ...]:
    """Where the parts meet that were joined along `axis`, such as a detector's boxes and scores."""
    shape, op = facts(value).shape, value.owner
    if not shape or not isinstance(shape[axis], int) or not isinstance(op, NnOp) or not op.operands:
        return ()
    if not (first := facts(op.operands[0]).shape):
        return ()
    if isinstance(op, nn.Concat) and op.axis % len(shape) == axis:
        sizes = [(facts(x).shape or shape)[axis] for x in op.operands[:-1]]
        known = [size for size in sizes if isinstance(size, int)]
        return tuple(accumulate(known)) if known == sizes else ()
    if isinstance(op, nn.Concat | nn.Cast | nn.Identity):
        return _cuts(op.operands[0], axis)
    if isinstance(op, nn.Transpose):
        return _cuts(op.operands[0], op.permutation[axis])
    if isinstance(op, nn.Reshaping) and axis == len(shape) - 1 and first[-1] == shape[-1]:
        return _cuts(op.operands[0], len(first) - 1)
    return ()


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
