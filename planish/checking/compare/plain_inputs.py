"""Keeps generated inputs to those that any runtime must take."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from planish.checking.inputs.generate import InputGenerator, ValueStyle
from planish.checking.inputs.sizes import Dimensions, Sizes, size_at
from planish.dialects import dims, nn
from planish.dialects.dims import Expr
from planish.dialects.inference import facts, walk
from planish.execution.errors import Failed
from planish.execution.loaded_model import LoadedModel
from planish.execution.values import Feeds

_GROWTHS = range(0, 257, 16)


class _RoomyDimensions(Dimensions):
    """Makes sizes large enough for each window. Runtimes disagree on one that is too large."""

    def __init__(self, model: LoadedModel) -> None:
        super().__init__(model)
        windows = (op for op in model.function.body.block.ops if isinstance(op, nn.Conv | nn.Pool))
        ranked = (op for op in windows if all(facts(v).shape for v in op.operands))
        axes = (op.window_axes(facts(op.x).dims[2:], op.kernel) for op in ranked)
        self._slacks = {a.slack for each in axes for a in each if isinstance(a.slack, Expr)}
        if self.batches and any(isinstance(op, nn.Recurrent) for op in walk(model.function)):
            # A state has its batch between the count of layers and their width.
            states = (s for s in self.shapes.values() if list(map(type, s[::2])) == [int, int])
            middles = {s[1] for s in states if len(s) == 3}
            self.batches |= {symbol for symbol in self.symbols if symbol in middles}

    def choose(self, batch: int, others: Sequence[int], pinned: Sizes | None = None) -> Sizes:
        # A model may take unequal batches by accident, and unnamed ones may well be one size.
        choose, unnamed = super().choose, filter(dims.is_anonymous, self.batches)
        pinned = dict.fromkeys(unnamed, batch) | (pinned or {})
        grown = (choose(batch, [size + more for size in others], pinned) for more in _GROWTHS)
        return next(filter(self.has_room, grown), None) or choose(batch, others, pinned)

    def has_room(self, sizes: Sizes) -> bool:
        return all((size_at(slack, sizes) or 0) >= 0 for slack in self._slacks)


class PlainInputs(InputGenerator):
    """Most runtimes take an input with a default for a constant, so none is given a value."""

    dimensions: _RoomyDimensions

    def __init__(self, model: LoadedModel, given: Feeds) -> None:
        super().__init__(model, given)
        fixed, self.dimensions = self.dimensions.fixed, _RoomyDimensions(model)
        self.dimensions.fixed = fixed

    def make(self, sizes: Sizes, style: ValueStyle, number: int, seed: int = 0) -> dict[str, Any]:
        return super().make(sizes, replace(style, keeps_defaults=True), number, seed)

    def require_plain(self, feeds: Feeds) -> None:
        """Refuses generated sizes at which a window is larger than its input."""
        sizes = {
            dim: size
            for name, value in feeds.items()
            if isinstance(value, np.ndarray) and name not in self.given
            for dim, size in zip(self.dimensions.shapes[name], value.shape, strict=False)
            if isinstance(dim, Expr)
        }
        if not self.dimensions.has_room(sizes):
            raise Failed("a window is larger than its input")
