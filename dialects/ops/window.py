"""The base of ops that slide a window over `x`, whose axes are batch, channels and then space."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from planish.dialects import dims
from planish.dialects.arrays import as_strided
from planish.dialects.axis_maps import batch_first
from planish.dialects.dims import Dim, Shape
from planish.dialects.dtypes import Array
from planish.dialects.errors import require
from planish.dialects.fields import Choice, Ints
from planish.dialects.inference import facts
from planish.dialects.op import LOOP_STEPS, NnOp
from planish.dialects.tensor import all_ints, extent


@dataclass(frozen=True)
class WindowAxis:
    """How the window moves along one spatial axis. Each part is a `Dim`: an integer at run time."""

    size: Any
    kernel: Any
    stride: int
    dilation: int
    before: Any
    after: Any

    @property
    def extent(self) -> Any:
        """The length that one window spans."""
        return (self.kernel - 1) * self.dilation + 1

    @property
    def slack(self) -> Any:
        """How far the window can move in the padded input."""
        return self.size + self.before + self.after - self.extent

    def padded_by(self, total: Dim, more_after: bool) -> "WindowAxis":
        before = total // 2 if more_after else total - total // 2
        return replace(self, before=before, after=total - before)


class Window(NnOp):
    """`pads` lists the amounts at the starts of the spatial axes, then those at the ends."""

    auto_pad = Choice("NOTSET", "SAME_UPPER", "SAME_LOWER", "VALID", default="NOTSET")
    kernel_shape = Ints().optional()
    strides = Ints().optional()
    dilations = Ints().optional()
    pads = Ints().optional()
    sample_map = batch_first("x")

    @property
    def kernel(self) -> Shape:
        """The size of the window along each spatial axis."""
        require(self.kernel_shape, "needs the attribute 'kernel_shape'")
        return self.kernel_shape or ()

    @property
    def explicit_strides(self) -> tuple[int, ...]:
        return self.strides or (1,) * len(self.kernel)

    @property
    def explicit_dilations(self) -> tuple[int, ...]:
        return self.dilations or (1,) * len(self.kernel)

    @property
    def explicit_pads(self) -> tuple[int, ...] | None:
        """The `pads` that do what the op's fields do, if they are known."""
        if self.runtimes_differ:
            return None
        x = facts(self.operands[0]).dims_of_rank(2 + len(self.kernel))
        axes = self.window_axes(x[2:], self.kernel)
        return all_ints((*(axis.before for axis in axes), *(axis.after for axis in axes)))

    @property
    def pads_to_same(self) -> bool:
        return self.auto_pad.startswith("SAME")

    def window_axes(self, sizes: Shape, kernel: Shape) -> list[WindowAxis]:
        """The window's moves over an input with these spatial sizes, with `auto_pad` resolved."""
        rank = len(kernel)
        require(rank, "needs at least one spatial axis")
        require(not any(dims.at_most(size, 0) for size in kernel), "the kernel is empty")
        strides = per_axis("strides", self.strides, rank, least=1)
        dilations = per_axis("dilations", self.dilations, rank, least=1)
        pads = per_axis("pads", self.pads, 2 * rank, least=0)
        require(self.auto_pad == "NOTSET" or not any(pads), "has both 'pads' and 'auto_pad'")
        parts = zip(sizes, kernel, strides, dilations, pads[:rank], pads[rank:], strict=True)
        return self.with_auto_pad([WindowAxis(*part) for part in parts])

    def with_auto_pad(self, axes: list[WindowAxis]) -> list[WindowAxis]:
        if not self.pads_to_same:
            return axes
        totals = (axis.extent - 1 - (axis.size - 1) % axis.stride for axis in axes)
        return [
            axis.padded_by(dims.maximum(total, 0), self.auto_pad == "SAME_UPPER")
            for axis, total in zip(axes, totals, strict=True)
        ]

    def output_sizes(self, axes: list[WindowAxis]) -> list[Any]:
        return [(a.size - 1 if self.pads_to_same else a.slack) // a.stride + 1 for a in axes]

    def inferred_sizes(self, axes: list[WindowAxis]) -> list[Any]:
        """`output_sizes`, less those on which runtimes disagree."""
        return self.output_sizes(axes)

    def steps_to_compute(self, x: Any, *others: Any, **_: Any) -> int:
        """Strides can skip most of a huge padding, and a pool's kernel is only a number."""
        axes = self.window_axes(x[2:], self.kernel)
        padded = extent(a.size + a.before + a.after + a.extent for a in axes)
        places, taps = extent(self.output_sizes(axes)), extent(a.kernel for a in axes)
        own = extent(x[:2]) * (padded + places * taps) + taps * LOOP_STEPS
        return own + super().steps_to_compute(x, *others)

    def windows(self, x: Array, axes: list[WindowAxis], fill: Any) -> Array:
        """A view with the axes batch, channel, each of the result's, and each of the kernel's."""
        counts = self.output_sizes(axes)
        amounts = [
            (axis.before, max(axis.after + (count - 1) * axis.stride - axis.slack, 0))
            for axis, count in zip(axes, counts, strict=True)
        ]
        if any(map(any, amounts)):
            x = np.pad(x, [(0, 0), (0, 0), *amounts], constant_values=fill)
        steps = list(zip(x.strides[2:], axes, strict=True))
        return as_strided(
            x,
            (*x.shape[:2], *counts, *(axis.kernel for axis in axes)),
            (
                *x.strides[:2],
                *(step * axis.stride for step, axis in steps),
                *(step * axis.dilation for step, axis in steps),
            ),
            writeable=False,
        )


def per_axis(name: str, values: tuple[int, ...] | None, count: int, least: int) -> tuple[int, ...]:
    """The entries of a field, each `least` when it is absent."""
    values = values or (least,) * count
    require(len(values) == count, f"'{name}' must have {count} entries, not {len(values)}")
    require(min(values) >= least, f"'{name}' must be at least {least}")
    return values
