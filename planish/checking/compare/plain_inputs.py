"""Keeps generated inputs to those that any runtime must take."""

from dataclasses import replace
from typing import Any

import numpy as np

from planish.checking.inputs.generate import InputGenerator, ValueStyle
from planish.checking.inputs.sizes import Sizes, size_at
from planish.dialects import nn
from planish.dialects.dims import Dim, Expr
from planish.dialects.inference import facts
from planish.execution.errors import Failed
from planish.execution.loaded_model import LoadedModel
from planish.execution.values import Feeds


class PlainInputs(InputGenerator):
    """Most runtimes take an input with a default for a constant, so none is given a value."""

    def __init__(self, model: LoadedModel, given: Feeds) -> None:
        super().__init__(model, given)
        windows = (op for op in model.function.body.block.ops if isinstance(op, nn.Conv | nn.Pool))
        ranked = (op for op in windows if all(facts(v).shape for v in op.operands))
        axes = (op.window_axes(facts(op.x).dims[2:], op.kernel) for op in ranked)
        self._slacks: set[Dim] = {axis.slack for each in axes for axis in each}

    def make(self, sizes: Sizes, style: ValueStyle, number: int, seed: int = 0) -> dict[str, Any]:
        return super().make(sizes, replace(style, keeps_defaults=True), number, seed)

    def require_plain(self, feeds: Feeds) -> None:
        """Refuses sizes at which a window is larger than its input, though an engine allows it."""
        sizes = {
            dim: size
            for name, value in feeds.items()
            if isinstance(value, np.ndarray) and name not in self.given
            for dim, size in zip(self.dimensions.shapes[name], value.shape, strict=False)
            if isinstance(dim, Expr)
        }
        if any((size_at(n, sizes) or 0) < 0 for n in self._slacks if isinstance(n, Expr)):
            raise Failed("a window is larger than its input")
