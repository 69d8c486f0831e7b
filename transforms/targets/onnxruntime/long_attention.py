"""Computes both products of a long attention in 8 bits, head by head, with no calibration."""

import numpy as np
from xdsl.ir import SSAValue

from planish.dialects import nn
from planish.dialects.dtypes import F32, I8
from planish.dialects.inference import facts, walk
from planish.dialects.op import NnOp
from planish.dialects.tensor import Tensor
from planish.transforms.decompositions.attention import split_heads, without_heads
from planish.transforms.rewrite.passes import Pass
from planish.transforms.rewrite.rule import BEHAVIOUR, Declined, Outcome, Rule
from planish.transforms.targets.onnxruntime.fusions import LONG_ATTENTION, is_plain_attention
from planish.transforms.toolkit.build import Value, number, static_size, tensor
from planish.transforms.toolkit.loops import region
from planish.transforms.toolkit.reshape import reshaped

_QUERIES = 256
"""The scores of so many queries stay in the processor's cache until they are used."""
_LOWEST_PEAK = 1e-30


class QuantizeLongAttention(Rule):
    """attention over many positions -> a scan over its heads, with products in 8 bits"""

    numerics = BEHAVIOUR
    respects_target = False  # it asks the target itself, which lets no other rule make its product
    roots = (nn.Attention,)

    def match(self, op: nn.Attention) -> Outcome:
        length = facts(op.query).dims[1] if is_plain_attention(op) else None
        if not isinstance(length, int) or length < LONG_ATTENTION:
            return Declined(f"it needs no mask, and a fixed {LONG_ATTENTION} positions or more")
        by_head = [split_heads(x, op.q_num_heads) for x in op.operands]
        batch, heads, _, depth = tensor(by_head[0]).dims
        if not isinstance(depth, int):
            return None
        queries, keys, values = (nn.Reshape(x, [-1, length, depth]) for x in by_head)
        scale, head = op.scale or depth**-0.5, Tensor(F32, (length, depth))
        body = region(
            lambda *operands: [_attended(*operands, scale=scale)],
            head,
            head.with_shape((depth, length)),
            head,
        )
        keys_last = nn.Transpose(keys, perm=(0, 2, 1))
        scan = nn.Scan(queries, keys_last, values, num_scan_inputs=3, regions=[body], results=1)
        new = (each for each in (scan, *walk(scan)) if not isinstance(each, nn.Constant))
        checks = (self.target.check(each) for each in new if isinstance(each, NnOp))
        if illegal := next(filter(None, checks), None):
            return Declined(illegal.message)
        apart = reshaped(scan, (batch, heads, length, depth))
        return without_heads(nn.Transpose(apart, perm=(0, 2, 1, 3)))


def _attended(queries: SSAValue, keys: SSAValue, values: SSAValue, *, scale: float) -> Value:
    # What all keys share adds one number to a query's scores, which the softmax drops.
    key_levels, key_step = _in_7_bits(nn.Subtract(keys, nn.ReduceMean(keys, [1])), None)
    # The weights sum to 1, so those that round to zero then count as the mean value.
    mean = nn.ReduceMean(values, [0])
    value_levels, value_steps = _in_7_bits(nn.Subtract(values, mean), [0])
    levels, step, zero = nn.DynamicQuantizeLinear(queries).results
    query_step, length = nn.Multiply(step, scale), static_size(queries, 0)
    sizes = [min(_QUERIES, length - start) for start in range(0, length, _QUERIES)]
    parts, steps = [], []
    for block, size in zip(nn.Split(levels, sizes, results=len(sizes)).results, sizes, strict=True):
        scores = nn.MatMulIntegerToFloat(block, key_levels, query_step, key_step, zero)
        weights = nn.Softmax(scores, axis=-1)
        steps.append(nn.Divide(nn.ReduceMax(weights, [1], keepdims=False), 255))
        rounded = nn.QuantizeLinear(weights, steps[-1], np.zeros(size, np.uint8), axis=0)
        parts.append(nn.MatMulIntegerToFloat(rounded, value_levels, number(1, values), value_steps))
    by_query = nn.Unsqueeze(nn.Concat(*steps, axis=0), [1])
    return nn.Add(nn.Multiply(nn.Concat(*parts, axis=0), by_query), mean)


def _in_7_bits(x: Value, axes: list[int] | None) -> tuple[Value, Value]:
    """Returns levels and steps. No pair of such products saturates on x86 without VNNI."""
    peak = nn.Maximum(nn.ReduceMax(nn.Abs(x), axes, keepdims=False), _LOWEST_PEAK)
    step = nn.Divide(peak, 63)
    # The runtime takes many times as long to quantise with a step for each column.
    return nn.QuantizeLinear(nn.Divide(x, step), number(1, x), nn.constant(0, I8)), step


class AttentionIn8Bits(Pass):
    """Quantises long attention, when asked to."""

    name = "quantize-attention-layers"
    rules = (QuantizeLongAttention,)
    on_by_default = False
