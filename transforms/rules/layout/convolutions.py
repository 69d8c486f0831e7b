"""Respells 1-D convolutions for a runtime whose fastest kernels are those for images.

Such a kernel takes the channels in blocks, and slides over them without copying out each window.
It pays where that copy would cost more than changing the layout on the way in and out.
"""

import numpy as np
from xdsl.ir import SSAValue

from planish.analysis.constants import array, is_constant, weights
from planish.dialects import nn
from planish.dialects.dtypes import F32, Array
from planish.dialects.inference import facts
from planish.dialects.op import NnOp
from planish.dialects.ops.elementwise import Elementwise
from planish.transforms.rewrite.options import CREATING, Options
from planish.transforms.rewrite.passes import TargetPass
from planish.transforms.rewrite.rule import EXACT, ROUNDING, Declined, Outcome, Rule
from planish.transforms.rules.layout.sinking import suits_any_layout
from planish.transforms.toolkit.build import TO_THE_END, Value, sliced
from planish.transforms.toolkit.constants import derived, growth
from planish.transforms.toolkit.reshape import reshaped_in_one_op

BLOCK = 16
"""The channels of a block with AVX-512. The blocks of other processors divide it."""
_SHORTEST = 128
"""On fewer positions the ends, which take a slower kernel, and the added ops outweigh the gain."""
_FEWEST_INTERLEAVED = 8
"""With fewer channels in the result, interleaving the phases takes longer than it saves."""
_SHARE, _FEWEST_SHARES = 64, 16
"""A thread takes whole rows of 64 filters, so a row of few filters leaves threads idle."""
_NO_BLOCKS = f"its channels do not fill blocks of {BLOCK}"


def is_along_a_line(op: nn.Conv | nn.ConvTranspose) -> bool:
    return len(facts(op.weight).shape or ()) == 3 and facts(op.x).shape is not None


def why_no_gain(op: nn.Conv | nn.ConvTranspose, options: Options) -> Declined | None:
    is_plain = facts(op.x).dtype is F32 and all(map(is_constant, op.operands[1:]))
    # A runtime quantises the constant weights of a layer between dequantised values itself.
    if not is_plain or isinstance(op.x.owner, nn.DequantizeLinear):
        return Declined("it is quantised, or its weights are no constants in 32 bits")
    lengths = facts(op.x).dims[2], facts(op.result).dims[2]
    if any(isinstance(length, int) and length < _SHORTEST for length in lengths):
        return Declined(f"it has fewer than {_SHORTEST} positions")
    return why_stored_twice(op, options)


def why_stored_twice(op: NnOp, options: Options) -> Declined | None:
    respelled = (v for v in op.operands if is_constant(v) and facts(v).rank > 1)
    return growth(options, sum(weights(value).stored_bytes for value in respelled), [op])


def _row_behind(value: SSAValue) -> SSAValue | None:
    """Returns the tensor [batch, channels, 1, length] that `value` is squeezed from."""
    op = value.owner
    if not isinstance(op, nn.Squeeze) or op.axes is None or facts(op.axes).ints != (2,):
        return None
    return op.x if len(facts(op.x).shape or ()) == 4 else None


def as_row(value: SSAValue) -> Value:
    """Puts an axis of size 1 before the last. A list or a scalar broadcasts as it is."""
    if (rank := facts(value).rank) < 2:
        return value
    if is_constant(value):
        shape = (*weights(value).shape[:-1], 1, weights(value).shape[-1])
        return derived(lambda data: data.reshape(shape), value, shape=shape)
    return _row_behind(value) or nn.Unsqueeze(value, [rank - 1])


class ConvOverOneRow(Rule):
    """A 1-D conv -> squeeze(conv(unsqueeze(x))), over an image of one row"""

    numerics = ROUNDING
    is_optional = True
    roots = (nn.Conv,)

    def match(self, op: nn.Conv) -> Outcome:
        if not is_along_a_line(op):
            return None
        if declined := why_no_gain(op, self.options):
            return declined
        (filters, depth, taps), (stride,) = weights(op.weight).shape, op.explicit_strides
        channels = depth * op.group
        if op.group != 1 and not op.group == channels == filters:
            return Declined("it has groups, but is not depthwise")
        if channels % BLOCK or filters % BLOCK:
            return Declined(_NO_BLOCKS)
        if taps == 1 or channels * taps * stride <= channels + filters:
            return Declined("its windows take less copying than the change of layout")
        signals = batch if isinstance(batch := facts(op.x).dims[0], int) else 1
        if op.group == 1 and signals * -(-filters // _SHARE) < _FEWEST_SHARES:
            return Declined("several threads could not share one row of so few filters")
        return nn.Squeeze(over_one_row(op, as_row(op.x)), [2])


def over_one_row(op: nn.Conv, row: Value) -> nn.Conv:
    return op.with_inputs(
        row,
        as_row(op.weight),
        op.bias,
        kernel_shape=(1, *op.kernel),
        strides=(1, *op.explicit_strides),
        dilations=(1, *op.explicit_dilations),
        pads=op.pads and (0, op.pads[0], 0, op.pads[1]),
    )


class ConvTransposeByPhases(Rule):
    """A 1-D conv_transpose of stride s -> a conv with s times the filters, interleaved"""

    numerics = ROUNDING
    is_optional = True
    roots = (nn.ConvTranspose,)

    def match(self, op: nn.ConvTranspose) -> Outcome:
        if not is_along_a_line(op):
            return None
        return why_no_phases(op, self.options) or by_phases(op, as_row(op.x))


def crops(op: nn.ConvTranspose) -> tuple[int, int]:
    """How many positions the op drops from each end of its windows."""
    pads = op.explicit_pads
    assert pads is not None
    return pads[0], pads[1] - sum(op.output_padding or ())


def why_no_phases(op: nn.ConvTranspose, options: Options) -> Declined | None:
    if declined := why_no_gain(op, options):
        return declined
    (channels, filters, size), (stride,) = weights(op.weight).shape, op.explicit_strides
    if op.group != 1 or op.explicit_dilations != (1,):
        return Declined("it has groups or dilations")
    if size % stride:
        return Declined("its phases differ in length, and a zero tap makes NaN of an infinity")
    if size == stride:
        return Declined("its windows do not overlap, so it is one product already")
    if channels % BLOCK or filters * stride % BLOCK or filters < _FEWEST_INTERLEAVED:
        return Declined(_NO_BLOCKS)
    if op.explicit_pads is None:
        return Declined("its padding depends on the length")
    if not all(0 <= crop < size for crop in crops(op)):
        return Declined("its result ends beyond its windows, or a whole window is cropped")
    if not np.isfinite(array(op.weight)).all():
        return Declined("a weight is not finite, and would make NaN of the padding")
    return None


def by_phases(op: nn.ConvTranspose, row: Value) -> Value:
    """Returns what the op makes of `row`, as [batch, filters, length]."""
    (channels, filters, size), (stride,) = weights(op.weight).shape, op.explicit_strides
    taps, count = size // stride, filters * stride

    def by_phase(data: Array) -> Array:
        backwards = data.reshape(channels, filters, taps, stride)[:, :, ::-1]
        return backwards.transpose(1, 3, 0, 2).reshape(-1, channels, 1, taps)

    weight = derived(by_phase, op.weight, shape=(count, channels, 1, taps))
    bias = op.bias and derived(lambda data: data.repeat(stride), op.bias, shape=(count,))
    # Whole positions are cropped by padding less, and the rest by a slice.
    before, after = (taps - 1 - crop // stride for crop in crops(op))
    conv = nn.Conv(row, weight, bias, pads=(0, before, 0, after))
    batch, _, _, length = facts(conv.result).dims
    phases = nn.Transpose(nn.Reshape(conv, [0, filters, stride, 0]), perm=(0, 1, 3, 2))
    whole: Value | None = reshaped_in_one_op(phases.result, (batch, filters, length * stride))
    if whole is None:  # reading a size from a blocked tensor would cost a change of its layout
        sizes = nn.Gather(nn.ShapeOf(phases), [0, 1, 2])
        whole = nn.Reshape(phases, nn.Multiply(sizes, [1, 1, stride]))
    start, end = (crop % stride for crop in crops(op))
    return sliced(whole, 2, start, -end or TO_THE_END) if start or end else whole


class SqueezeAfterElementwise(Rule):
    """f(squeeze(conv(x)), y) -> squeeze(f(conv(x), unsqueeze(y))), and so on to the next conv"""

    numerics = EXACT
    is_optional = True
    roots = (Elementwise,)

    def match(self, op: Elementwise) -> Outcome:
        rows = filter(None, map(_row_behind, op.operands))
        if not any(isinstance(row.owner, nn.Conv | Elementwise) for row in rows):
            return None
        shape = facts(op.result).shape
        if shape is None or len(shape) != 3 or not suits_any_layout(op):
            return None
        others = (v for v in op.operands if not is_constant(v) and not _row_behind(v))
        if any(facts(value).shape not in (shape, ()) for value in others):
            return Declined("it broadcasts a computed operand")
        if declined := why_stored_twice(op, self.options):
            return declined
        return nn.Squeeze(op.with_inputs(*(v and as_row(v) for v in op.inputs)), [2])


class RespellConvolutions(TargetPass):
    """Gives 1-D convolutions the forms that the target's profile names as faster."""

    name = "nn-respell-convolutions"
    reads = CREATING | {"size_threshold"}
    rules = (ConvTransposeByPhases, ConvOverOneRow, SqueezeAfterElementwise)
