"""Keeps rows in the runtime's blocked layout from one convolution to the next.

The runtime changes the layout around any op that it does not run in blocks, and each change takes
as long as the op. It runs a LeakyRelu in blocks only as the end of a convolution.

A FusedConv would also save the pass of a residual sum, but ONNX Runtime 1.20 computes that one
wrongly, and with no error.
"""

from xdsl.ir import SSAValue

from planish.analysis.constants import is_constant, weights
from planish.dialects import nn
from planish.dialects.dtypes import F32
from planish.dialects.inference import facts
from planish.transforms.rewrite.options import CREATING
from planish.transforms.rewrite.passes import TargetPass
from planish.transforms.rewrite.rule import ROUNDING, Outcome, Rule
from planish.transforms.rules.layout.convolutions import BLOCK
from planish.transforms.targets.onnxruntime.tiling import TileConvolutions, channels_scaled

_DEEPEST_SUM = 4


def _is_blocked_row(value: SSAValue, depth: int = _DEEPEST_SUM) -> bool:
    op, shape = value.owner, facts(value).shape or ()
    if len(shape) != 4 or shape[2] != 1 or not isinstance(shape[1], int) or shape[1] % BLOCK:
        return False
    if isinstance(op, nn.Add):
        terms = (facts(x).shape == shape and _is_blocked_row(x, depth - 1) for x in op.operands)
        return depth > 0 and all(terms)
    if not isinstance(op, nn.Conv) or facts(value).dtype is not F32:
        return False
    if not all(is_constant(x) for x in (op.weight, op.bias) if x):
        return False
    filters, channels, *_ = weights(op.weight).shape
    return channels % BLOCK == 0 if op.group == 1 else (op.group, channels) == (filters, 1)


class LeakyReluInBlocks(Rule):
    """leaky_relu(x / c) between convs over one row -> leaky_relu(a depthwise conv of x)"""

    numerics = ROUNDING
    is_optional = True
    roots = (nn.LeakyRelu,)

    def match(self, op: nn.LeakyRelu) -> Outcome:
        x, factor, source = op.x, 1.0, op.x.owner
        if isinstance(source, nn.Conv) and x.has_one_use():
            return None
        if isinstance(source, nn.Divide) and x.has_one_use():
            divisor = facts(source.rhs).item
            if divisor and facts(source.rhs).rank <= 4 and 1 <= divisor <= 2**16:
                x, factor = source.lhs, 1 / divisor
        users = (use.operation for use in op.result.uses)
        if not _is_blocked_row(x) or not all(isinstance(u, nn.Conv) for u in users):
            return None
        return op.with_inputs(channels_scaled(x, factor))


class TileSignals(TargetPass):
    """Gives chains of narrow 1-D convolutions the form that ONNX Runtime runs fastest."""

    name = "nn-tile-signals"
    reads = CREATING | {"size_threshold"}
    rules = (TileConvolutions, LeakyReluInBlocks)
