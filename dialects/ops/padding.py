"""Padding."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from xdsl.ir import SSAValue

from planish.dialects.arrays import as_array
from planish.dialects.axis_maps import AxisMap
from planish.dialects.dims import Dim
from planish.dialects.dtypes import ANY, Array
from planish.dialects.errors import require
from planish.dialects.fields import Choice, Operand, OptionalOperand, indices, optional_indices
from planish.dialects.half_precision import HalfPrecision
from planish.dialects.inference import facts
from planish.dialects.op import NnOp
from planish.dialects.tensor import Tensor


class Pad(NnOp):
    """`x` with elements added, or removed by a negative amount, at both ends of each of `axes`.

    `pads` lists the amounts at the starts, then those at the ends.
    """

    name = "nn.pad"
    half_precision = HalfPrecision.KEEPS_MAGNITUDE
    exactly_rounded = True
    x = Operand(ANY)
    pads = indices()
    fill = OptionalOperand(ANY)
    axes = optional_indices()
    mode = Choice("constant", "reflect", "edge", "wrap", default="constant")

    def amounts(self) -> list[tuple[Dim, Dim]] | None:
        """What is added before and after each axis of `x`, when the axes are known."""
        x, pads = facts(self.x), facts(self.pads)
        axes = range(x.rank) if self.axes is None else facts(self.axes).ints
        if axes is None or not pads.can_have_contents:
            return None
        return _by_axis(x.rank, x.axes(axes), pads.entries())

    def infer(self, x: Tensor, *others: Tensor | None) -> Tensor:
        if (amounts := self.amounts()) is None:
            return x.with_unknown_sizes()
        return x.with_shape(n + a + b for n, (a, b) in zip(x.dims, amounts, strict=True))

    def compute(self, x: Array, pads: Array, fill: Array | None, axes: Array | None) -> Array:
        amounts = _by_axis(x.ndim, range(x.ndim) if axes is None else axes.tolist(), pads.tolist())
        if not amounts:
            return x
        added = [(max(before, 0), max(after, 0)) for before, after in amounts]
        kept = tuple(slice(max(-before, 0), min(after, 0) or None) for before, after in amounts)
        if self.mode != "constant":
            mode: Any = self.mode
            return as_array(np.pad(x[kept], added, mode))
        # Cut first: an amount that is removed again may be far larger than the result.
        rest = x[kept]
        sizes = [max(n + sum(pair), 0) for n, pair in zip(x.shape, amounts, strict=True)]
        default = b"" if x.dtype == object else 0
        result = np.full(sizes, default if fill is None else fill.reshape(()), x.dtype, like=x)
        places = (slice(at, at + n) for (at, _), n in zip(added, rest.shape, strict=True))
        result[tuple(places)] = rest
        return result

    def element_sources(self) -> Sequence[SSAValue | float] | None:
        return (self.x, self.fill or 0) if self.mode == "constant" else (self.x,)

    def axis_map(self, axis: int, rank: int) -> AxisMap:
        amounts = self.amounts()
        return [axis] if amounts and amounts[axis] == (0, 0) else None


def _by_axis(rank: int, axes: Any, pads: Any) -> list[tuple[Any, Any]]:
    require(len(pads) == 2 * len(axes), "needs two amounts for each padded axis")
    amounts = [(0, 0)] * rank
    for index, axis in enumerate(axes):
        amounts[axis] = pads[index], pads[len(axes) + index]
    return amounts
