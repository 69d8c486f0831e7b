"""The patterns that legalize ONNX Runtime's own ops into standard ones, for any target."""

from planish.dialects import nn
from planish.dialects.dtypes import U8
from planish.dialects.inference import facts
from planish.dialects.op import NnOp
from planish.transforms.decompositions.base import Decomposition, decompositions_in
from planish.transforms.targets.onnx.passed_through import TypeVendorOp
from planish.transforms.targets.onnxruntime.decompositions import (
    attention,
    grouped_attention,
    layers,
    quantization,
)

VENDOR_DECOMPOSITIONS: tuple[type[Decomposition], ...] = (
    TypeVendorOp,
    *decompositions_in(layers, quantization, attention, grouped_attention),
)

_BLOCKS_OPSET = 21
"""The opset that brought 4-bit integers, and scales for blocks."""

_INTEGERS_OPSET = 12
"""The opset that completed the ops on indices and on quantised numbers."""


def best_opset(op: NnOp) -> int:
    """Returns the lowest opset at which `op` decomposes well. It is 0 if any will do."""
    if isinstance(op, nn.MatMulNBits) and (op.bits == 4 or op.rounds_to_8_bits):
        return _BLOCKS_OPSET
    if isinstance(op, nn.GatherBlockQuantized) and facts(op.table).dtype is not U8:
        return _BLOCKS_OPSET
    has_integers = any(facts(value).dtype.is_integer for value in op.operands)
    counts = has_integers or isinstance(op, nn.PaddedAttention)
    return _INTEGERS_OPSET if isinstance(op, nn.VendorOp) and counts else 0
