"""Convolutions and pools in plainer forms, for a target that limits their attributes."""

import math
from collections.abc import Sequence
from typing import TypeAlias

import numpy as np

from planish.analysis.constants import is_constant
from planish.dialects import dims, nn
from planish.dialects.dtypes import Array
from planish.dialects.tensor import all_ints
from planish.transforms.decompositions.base import Decomposition, Workaround
from planish.transforms.rewrite.rule import EXACT, ROUNDING, Declined, Outcome
from planish.transforms.toolkit.build import (
    TO_THE_END,
    Value,
    number,
    sliced,
    static_size,
    tensor,
)
from planish.transforms.toolkit.constants import derived

_Sliding: TypeAlias = nn.Conv | nn.Pool

_MOST_GROUPS = 32
_OPEN_PADDING = "the padding depends on an axis that has no fixed size"


def _is_plain(op: _Sliding) -> bool:
    """Whether it has one result, and all runtimes agree on where its windows lie."""
    return not op.runtimes_differ and not any(result.first_use for result in op.results[1:])


def _padded(op: _Sliding, pads: Sequence[int]) -> Value:
    if not any(pads):
        return op.x
    count = len(pads) // 2
    fill = number(-np.inf, op.x) if isinstance(op, nn.MaxPool) else None
    return nn.Pad(op.x, [0, 0, *pads[:count], 0, 0, *pads[count:]], fill)


class SpellOutPadding(Workaround):
    """A window with auto_pad -> one with pads"""

    numerics = EXACT
    roots = (nn.Conv, nn.Pool)
    lifts = ("auto_pad",)

    def decompose(self, op: _Sliding) -> Outcome:
        if op.auto_pad == "NOTSET" or op.runtimes_differ:
            return None
        if (pads := op.explicit_pads) is None:
            return Declined(_OPEN_PADDING, needs_fixed_size=True)
        ceil = {"ceil_mode": False} if isinstance(op, nn.Pool) and op.pads_to_same else {}
        return op.with_inputs(*op.inputs, auto_pad=None, pads=pads, **ceil)


class PadBeforeWindow(Workaround):
    """A window with padding -> pad, and one without"""

    numerics = ROUNDING
    roots = (nn.Conv, nn.Pool)
    lifts = ("pads", "symmetric_pads")

    def decompose(self, op: _Sliding) -> Outcome:
        if not _is_plain(op) or not any(pads := op.explicit_pads or ()):
            return None
        if isinstance(op, nn.Pool) and (op.ceil_mode or not tensor(op).dtype.is_float):
            return None
        result = op.with_inputs(_padded(op, pads), *op.inputs[1:], auto_pad=None, pads=None).result
        if not isinstance(op, nn.AveragePool) or op.count_include_pad:
            return result
        sizes = [static_size(op.x, axis) for axis in range(2, tensor(op.x).rank)]
        filled = op.with_inputs(op.x, count_include_pad=True).compute(np.ones((1, 1, *sizes)))
        return nn.Multiply(result, number(1 / filled, op))


class CropAfterConvTranspose(Workaround):
    """conv_transpose with uneven or implied pads -> one with even pads, and a slice"""

    numerics = EXACT
    roots = (nn.ConvTranspose,)
    lifts = ("auto_pad", "symmetric_pads")

    def decompose(self, op: nn.ConvTranspose) -> Outcome:
        if (pads := op.explicit_pads) is None:
            return Declined("no fixed padding gives its result's size")
        starts, ends = pads[: len(pads) // 2], pads[len(pads) // 2 :]
        even = tuple(map(min, starts, ends))
        y: Value = op.with_inputs(*op.inputs, auto_pad=None, output_shape=None, pads=even * 2)
        for axis, (start, end, done) in enumerate(zip(starts, ends, even, strict=True), 2):
            y = y if start == end else sliced(y, axis, start - done, done - end or TO_THE_END)
        return y


class PadForLastWindow(Workaround):
    """A pool with ceil_mode -> one with more padding at the end"""

    numerics = EXACT
    roots = (nn.Pool,)
    lifts = ("ceil_mode", "pads")

    def decompose(self, op: nn.Pool) -> Outcome:
        if not op.ceil_mode or op.runtimes_differ:
            return None
        pairs = zip(op.axes, op.output_sizes(op.axes), strict=True)
        ends = (a.after + dims.maximum((n - 1) * a.stride - a.slack, 0) for a, n in pairs)
        if (pads := all_ints((*(axis.before for axis in op.axes), *ends))) is None:
            return Declined(_OPEN_PADDING, needs_fixed_size=True)
        plain = {"ceil_mode": False, "disputed_ceil": False, "auto_pad": None}
        own = op.explicit_pads or pads
        if isinstance(op, nn.AveragePool) and op.count_include_pad:  # but not the new padding
            added = [new - old for new, old in zip(pads, own, strict=True)]
            return op.with_inputs(_padded(op, own), pads=added, count_include_pad=False, **plain)
        return op.with_inputs(op.x, pads=pads, **plain)


class ShrinkWindowToInput(Workaround):
    """A pool whose one window is longer than its input -> one whose window ends there"""

    numerics = ROUNDING
    roots = (nn.Pool,)
    lifts = ("window_inside_input",)

    def decompose(self, op: nn.Pool) -> Outcome:
        if not op.ceil_mode or op.runtimes_differ or set(op.explicit_dilations) != {1}:
            return None
        kernel, strides = list(op.kernel), list(op.explicit_strides)
        for index, (axis, count) in enumerate(zip(op.axes, op.output_sizes(op.axes), strict=True)):
            if isinstance(axis.slack, int) and axis.slack < 0 and count == 1:
                kernel[index], strides[index] = axis.kernel + axis.slack, 1
        if tuple(kernel) == op.kernel:
            return None
        return op.with_inputs(op.x, kernel_shape=kernel, strides=strides)


class SliceAfterUnitStrides(Workaround):
    """A window with strides -> one at every place, and a slice"""

    numerics = ROUNDING
    roots = (nn.Conv, nn.Pool)
    lifts = ("strides",)

    def decompose(self, op: _Sliding) -> Outcome:
        strides = op.explicit_strides
        if not _is_plain(op) or (pads := op.explicit_pads) is None or set(strides) == {1}:
            return None
        if isinstance(op, nn.Pool) and op.ceil_mode:
            return None
        every = op.with_inputs(*op.inputs, strides=None, auto_pad=None, pads=pads)
        count = len(strides)
        return nn.Slice(every, [0] * count, [TO_THE_END] * count, [*range(2, 2 + count)], strides)


class SpreadDilatedKernel(Workaround):
    """conv with dilations -> conv with zeros between the weights"""

    numerics = ROUNDING
    roots = (nn.Conv,)
    lifts = ("dilations",)

    def decompose(self, op: nn.Conv) -> Outcome:
        steps, shape = op.explicit_dilations, tensor(op.weight).static_shape
        if shape is None or not is_constant(op.weight) or set(steps) == {1} or op.runtimes_differ:
            return None
        kernel = [(size - 1) * step + 1 for size, step in zip(shape[2:], steps, strict=True)]

        def spread(weight: Array) -> Array:
            result = np.zeros((*weight.shape[:2], *kernel), weight.dtype)
            result[tuple(slice(None, None, step) for step in (1, 1, *steps))] = weight
            return result

        weight = derived(spread, op.weight, shape=(*shape[:2], *kernel))
        return op.with_inputs(op.x, weight, op.bias, dilations=None, kernel_shape=kernel)


class ConvGroupByGroup(Workaround):
    """conv with groups -> concat of a conv for each"""

    numerics = ROUNDING
    roots = (nn.Conv,)
    lifts = ("group", "plain_or_depthwise")

    def decompose(self, op: nn.Conv) -> Outcome:
        if not 1 < op.group <= _MOST_GROUPS:
            return None
        filters, channels = (static_size(op.weight, axis) for axis in (0, 1))
        filters //= op.group

        def part(x: Value, axis: int, size: int, index: int) -> Value:
            return sliced(x, axis, index * size, (index + 1) * size)

        parts = (
            op.with_inputs(
                part(op.x, 1, channels, index),
                *(part(value, 0, filters, index) for value in op.operands[1:]),
                group=1,
            )
            for index in range(op.group)
        )
        return nn.Concat(*parts, axis=1)


class ConvWithoutGroups(Workaround):
    """conv with groups -> conv with zeros for the channels of other groups"""

    numerics = ROUNDING
    roots = (nn.Conv,)
    lifts = ("group", "plain_or_depthwise")
    penalty = 4 * _MOST_GROUPS

    def decompose(self, op: nn.Conv) -> Outcome:
        shape, count = tensor(op.weight).static_shape, op.group
        if count == 1 or shape is None or not is_constant(op.weight):
            return None
        whole = (shape[0], shape[1] * count, *shape[2:])

        def dense(weight: Array) -> Array:
            result = np.zeros((count, shape[0] // count, count, *shape[1:]), weight.dtype)
            result[range(count), :, range(count)] = weight.reshape(count, -1, *shape[1:])
            return result.reshape(whole)

        return op.with_inputs(op.x, derived(dense, op.weight, shape=whole), op.bias, group=1)


class ConvInHalves(Workaround):
    """conv -> the sum of two, each with half of the kernel's longest axis"""

    numerics = ROUNDING
    roots = (nn.Conv,)
    lifts = ("kernel_shape",)

    def decompose(self, op: nn.Conv) -> Outcome:
        kernel = all_ints(op.kernel)
        if kernel is None or max(kernel) == 1 or (pads := op.explicit_pads) is None:
            return None
        index = kernel.index(size := max(kernel))
        x, axis, step, cut = _padded(op, pads), 2 + index, op.explicit_dilations[index], size // 2
        plain = {"auto_pad": None, "pads": None, "kernel_shape": None}
        near = sliced(x, axis, 0, (cut - size) * step), sliced(op.weight, axis, 0, cut)
        far = sliced(x, axis, cut * step), sliced(op.weight, axis, cut)
        return nn.Add(op.with_inputs(*near, op.bias, **plain), op.with_inputs(*far, **plain))


class MaxPoolInTwo(Workaround):
    """max_pool -> two with half the window"""

    numerics = EXACT
    roots = (nn.MaxPool,)
    lifts = ("kernel_shape",)

    def decompose(self, op: nn.MaxPool) -> Outcome:
        kernel, pads = op.kernel_shape or (), op.explicit_pads
        if not _is_plain(op) or pads is None or op.ceil_mode or set(op.explicit_dilations) != {1}:
            return None
        first, second = [k // 2 + 1 for k in kernel], [(k + 1) // 2 for k in kernel]
        later = [min(amount // 2, (k - 1) // 2) for amount, k in zip(pads, second * 2, strict=True)]
        sooner = [amount - rest for amount, rest in zip(pads, later, strict=True)]
        if max(kernel) < 3 or any(p >= k for p, k in zip(sooner, first * 2, strict=True)):
            return None
        inner = nn.MaxPool(op.x, kernel_shape=first, pads=sooner)
        return nn.MaxPool(inner, kernel_shape=second, pads=later, strides=op.strides)


class AddUnitAxis(Workaround):
    """A window or a normalisation of channels -> the same with one more spatial axis"""

    numerics = ROUNDING
    lifts = ("min_rank",)
    roots = (nn.Conv, nn.ConvTranspose, nn.Pool, nn.GlobalPool, nn.ChannelNormalization)

    def decompose(self, op: nn.Window | nn.GlobalPool | nn.ChannelNormalization) -> Outcome:
        x, *others = op.inputs
        if x is None or any(result.first_use for result in op.results[1:]):
            return None
        last, fields = [tensor(x).rank], op.field_values
        for name, neutral in _NEUTRAL.items():
            if name in fields:
                fields[name] = (*fields[name], neutral)
        if pads := fields.get("pads"):
            fields["pads"] = (*pads[: len(pads) // 2], 0, *pads[len(pads) // 2 :], 0)
        if isinstance(op, nn.Convolution):
            others[0] = nn.Unsqueeze(op.operands[1], last).result
        return nn.Squeeze(type(op)(nn.Unsqueeze(x, last), *others, **fields), last)


_NEUTRAL = {"kernel_shape": 1, "strides": 1, "dilations": 1, "output_padding": 0, "output_shape": 1}


class LpPoolToAverage(Decomposition):
    """lp_pool(x) -> (average_pool(abs(x) ^ p) * size) ^ (1 / p)"""

    numerics = ROUNDING
    roots = (nn.LpPool,)

    def decompose(self, op: nn.LpPool) -> Outcome:
        if op.ceil_mode or op.runtimes_differ or tensor(op).dtype.bits < 32:
            return None
        fields = {name: value for name, value in op.field_values.items() if name != "p"}
        mean = nn.AveragePool(nn.Power(nn.Abs(op.x), op.p), count_include_pad=True, **fields)
        return nn.Power(nn.Multiply(mean, math.prod(op.kernel_shape or ())), 1 / op.p)


class SpaceToDepthToConv(Workaround):
    """space_to_depth(x) -> conv with a stride, whose filters each pick one element"""

    numerics = ROUNDING
    roots = (nn.SpaceToDepth,)
    lifts = ("fixed_axes",)

    def decompose(self, op: nn.SpaceToDepth) -> Outcome:
        if not tensor(op).dtype.is_float:
            return None
        side, channels = op.blocksize, static_size(op.x, 1)
        windows = np.eye(channels * side**2).reshape(-1, channels, side, side)
        picks = op.compute(windows)[:, :, 0, 0].T.reshape(windows.shape)
        return nn.Conv(op.x, number(picks, op), kernel_shape=(side, side), strides=(side, side))
