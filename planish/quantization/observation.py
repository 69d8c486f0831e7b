"""Runs the float model on samples, and shows its activations to those who watch them."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from functools import cached_property, partial
from typing import Any, TypeAlias, cast

import numpy as np
from xdsl.ir import SSAValue

from planish.checking.inputs.generate import InputGenerator, ValueStyle
from planish.checking.inputs.padding import PaddingDetector, RealTokens
from planish.checking.inputs.samples import Sample, batched
from planish.dialects import nn
from planish.dialects.dtypes import Array
from planish.dialects.inference import facts
from planish.dialects.tensor import is_tensor_type
from planish.execution.engines import find_random_ops
from planish.execution.errors import Failed, Unsupported
from planish.execution.interpreter import Interpreter
from planish.execution.loaded_model import LoadedModel
from planish.execution.values import arguments_for
from planish.quantization.layers import HUGE, Layer, LayerKind
from planish.quantization.statistics import InputStatistics
from planish.support.errors import PlanishError
from planish.support.progress import progress

Watcher: TypeAlias = tuple[SSAValue, Callable[[Array], None]]

_MOST_WINDOWS = 1024
"""So many windows of one convolution on one sample count for its statistics."""
_RANDOM_TEXTS, _RANDOM_TOKENS = 4, 32
_TOKENS_IN_A_BATCH, _SHORT_TEXT = 1024, 128
_DEEPEST = 1 << 14
"""The Hessian of a deeper layer would take more than a gigabyte."""


class Observer:
    def __init__(self, model: LoadedModel, samples: Sequence[Sample]) -> None:
        self.model, self.samples, self.padding = model, samples, PaddingDetector(model)
        self.unbounded = set[SSAValue]()
        """The watched values that held NaN, infinity or a huge number, which no range covers."""

    @staticmethod
    def on_random_tokens(model: LoadedModel) -> "Observer | None":
        """An observer of random text, which shows the outlier channels as real text does."""
        if not PaddingDetector(model).texts:
            return None
        generator = InputGenerator(model, {})
        sizes = generator.dimensions.choose(1, [_RANDOM_TOKENS])
        style = ValueStyle("ordinary", keeps_defaults=True)
        feeds = (generator.make(sizes, style, number) for number in range(_RANDOM_TEXTS))
        return Observer(model, [Sample(each, "random tokens") for each in feeds])

    @property
    def has_single_steps(self) -> bool:
        """Whether most samples are one token, on which a choice cannot be measured."""
        texts = ([s.feeds[n] for n in self.padding.texts if n in s.feeds] for s in self.samples)
        return 2 * sum({x.size for x in each} == {1} for each in texts) > len(self.samples)

    def interpreter(self) -> Interpreter:
        return Interpreter(seeds={op: i for i, op in enumerate(find_random_ops(self.model))})

    @cached_property
    def _batches(self) -> Sequence[Sample]:
        """Short texts run faster together, where all inputs have the same open first axis."""
        tensors = (port.value for port in self.model.inputs)
        shapes = [facts(x).shape if is_tensor_type(x.type) else None for x in tensors]
        first, *others = {shape[0] if shape else 1 for shape in shapes} or {1}
        if others or isinstance(first, int) or not self.padding.texts:
            return self.samples
        if any(first in shape[1:] for shape in shapes if shape):
            return self.samples
        return list(batched(self.samples, _TOKENS_IN_A_BATCH))

    def shortened(self, sample: Sample) -> Sample:
        """Cuts a long text, for work that holds many runs at once. Other samples stay whole."""
        short = self.padding.first_tokens(sample.feeds, _SHORT_TEXT)
        if short is None:
            return sample
        try:
            self.interpreter().run(self.model.function, arguments_for(self.model.inputs, short))
        except Failed:  # it takes only some lengths
            return sample
        return replace(sample, feeds=short)

    def run(self, title: str, watchers: Iterable[Watcher]) -> None:
        """Gives each watcher its value for each sample, without padding or unbounded rows."""
        by_value = defaultdict(list)
        for value, watch in watchers:
            by_value[value].append(watch)
        if not by_value:
            return

        def observe(real: RealTokens, value: SSAValue, content: Any) -> None:
            if value in by_value and content.size:
                is_image = any(isinstance(use.operation, nn.Window) for use in value.uses)
                x = content if is_image else real.of(content)
                if not max(content.max(), -content.min()) < HUGE:
                    self.unbounded.add(value)
                    x = _bounded_part(x, is_image=is_image)
                for watch in by_value[value]:
                    watch(x)

        interpreter = self.interpreter()
        with progress(title, len(self._batches)) as begin:
            for sample in self._batches:
                begin(sample.place)
                self._run(interpreter, observe, sample)

    def _run(self, interpreter: Interpreter, observe: Callable[..., None], sample: Sample) -> None:
        interpreter.observe = partial(observe, self.padding.real_tokens(sample.feeds))
        try:
            arguments = arguments_for(self.model.inputs, sample.feeds)
            results = interpreter.run(self.model.function, arguments)
            for port, y in zip(self.model.outputs, results, strict=True):
                if self.unbounded and _is_all_nan(y):
                    raise Failed(f"'{port.name}' comes out as NaN")
        except Failed as error:
            if not sample.parts:
                cause = f"the model does not run on these inputs: {error.message}"
                raise PlanishError(cause, sample.place) from error
            for part in sample.parts:  # one is at fault, or the model takes no batch after all
                self._run(interpreter, observe, part)
        except Unsupported as error:
            raise PlanishError(f"cannot calibrate: {error.message}", error.place) from error

    def input_statistics(self, layers: Iterable[Layer]) -> dict[Layer, InputStatistics]:
        """The statistics of each layer that a sample reaches. Those with one input share them."""
        shared = defaultdict[object, InputStatistics](InputStatistics)
        found, watchers = {}, list[Watcher]()
        for layer in layers:
            products, convolutions = map(layer.uses_of, (LayerKind.PRODUCT, LayerKind.CONVOLUTION))
            groups = {use.op.field_values.get("group") for use in convolutions}
            if not layer.inputs or layer.depth > _DEEPEST or len(groups) > 1:
                continue
            key = frozenset(layer.inputs) if products else layer
            is_new, found[layer] = key not in shared, shared[key]
            if products and is_new:
                watchers += ((x, partial(_add_tokens, found[layer])) for x in layer.inputs)
            for use in convolutions:
                watchers.append((use.op.operands[0], partial(_add_windows, found[layer], use.op)))
        self.run("Calibrating", watchers)
        return {layer: statistics for layer, statistics in found.items() if statistics.count}


def _bounded_part(x: Array, *, is_image: bool) -> Array:
    """The rows of `x` that hold only ordinary numbers. An image has zeros for the others."""
    is_bounded = np.abs(x) < HUGE
    if is_image or x.ndim < 2:
        return np.where(is_bounded, x, np.zeros_like(x))
    return np.asarray(x[is_bounded.all(-1)])


def _is_all_nan(y: object) -> bool:
    is_float = isinstance(y, np.ndarray) and y.dtype.kind == "f" and y.size > 0
    return is_float and bool(np.isnan(cast(Array, y)).all())


def _add_tokens(statistics: InputStatistics, x: Array) -> None:
    statistics.add(x.reshape(-1, 1, x.shape[-1]))


def _add_windows(statistics: InputStatistics, op: Any, x: Array) -> None:
    windows = np.moveaxis(op.windows(x, op.window_axes(x.shape[2:], op.kernel), 0), 1, x.ndim - 1)
    places = windows.shape[: x.ndim - 1]
    chosen = np.random.default_rng(statistics.count).permutation(np.prod(places))[:_MOST_WINDOWS]
    if len(chosen):
        rows = windows[np.unravel_index(np.sort(chosen), places)]
        statistics.add(rows.reshape(len(rows), op.group, -1))
