"""ONNX Runtime's own ops. A form that its documents and its kernel do not agree on stays opaque."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from planish.dialects import nn
from planish.dialects.fields import Bool, ElementType, Field, Float, Int, Ints, ListOf
from planish.dialects.inference import facts
from planish.dialects.op import NnOp
from planish.formats.onnx.mappings.base import Row
from planish.formats.onnx.proto.node import Incoming, NoMapping

DOMAIN = "com.microsoft"
_VERSION = 1


@dataclass(frozen=True)
class VendorRow(Row):
    """A row for an op that ONNX has no schema for. It checks the node, and keeps what it read."""

    domain: str = DOMAIN
    is_shown: Callable[[Any, Incoming], bool] = lambda op, node: True
    """Whether the typed op surely means what the node does."""

    def read(self, node: Incoming, **fields: Any) -> NnOp:
        spelled = {self.renamed.get(name, name): value for name, value in node.attributes.items()}
        if (self.domain and node.opset != _VERSION) or not all(
            _takes(self.op.fields.get(name), value) for name, value in spelled.items()
        ):
            raise NoMapping
        op = super().read(node)
        if not self.is_shown(op, node):
            raise NoMapping
        for name in spelled:  # one at its default too, as some kernels demand it
            op.attributes[name] = op.fields[name].encode(getattr(op, name))
        return op


def _takes(field: Field[Any] | None, value: Any) -> bool:
    match field:
        case Bool():
            return isinstance(value, int) and value in (0, 1)
        case Int() | ElementType():
            return isinstance(value, int)
        case Float():
            return isinstance(value, float)
        case Ints() | ListOf():
            item = field.item if isinstance(field, ListOf) else Int()
            return isinstance(value, tuple) and bool(value) and all(_takes(item, v) for v in value)
    return field is not None and isinstance(value, bytes)


def _ranks_are_known(op: NnOp, node: Incoming) -> bool:
    """Whether each operand's rank is known, since the ranks tell an op's forms apart."""
    return all(facts(value).shape is not None for value in op.operands)


def _attention_is_shown(op: nn.MicrosoftAttention, node: Incoming) -> bool:
    return _ranks_are_known(op, node) and (op.past is None or node.results == 2)


def _multi_head_is_shown(op: nn.MultiHeadAttention, node: Incoming) -> bool:
    """The kernel aligns a causal mask in its own way where there are more keys than queries."""
    is_aligned = not op.unidirectional or facts(op.query).dims[1] == facts(op.key).dims[-2]
    has_cache = node.results == 3 or (node.results == 1 and op.past_key is None)
    return _ranks_are_known(op, node) and is_aligned and has_cache


def _rotary_is_shown(op: nn.MicrosoftRotaryEmbedding, node: Incoming) -> bool:
    return _ranks_are_known(op, node) and isinstance(facts(op.cos).dims[1], int)


def _weights_are_whole(op: nn.MatMulNBits, node: Incoming) -> bool:
    """A weight of any size may be empty, which stands for zeros."""
    return facts(op.weight).static_shape is not None


def _has_no_mean(op: NnOp, node: Incoming) -> bool:
    """The documents promise a mean, and the kernel gives 0."""
    return node.results < 2 or not node.is_used(1)


def _parameters_are_its_own(op: nn.FusedGemm, node: Incoming) -> bool:
    wanted = op.activation == "Selu", op.activation == "HardSigmoid"
    given = op.activation_gamma is not None, op.activation_beta is not None
    return given == wanted and op.activation not in (None, "Clip")


_TRANSPOSES = {"transA": "trans_a", "transB": "trans_b"}
_BATCH_TRANSPOSES = {"transBatchA": "trans_batch_a", "transBatchB": "trans_batch_b"}
_FEATURES = {"K": "in_features", "N": "out_features"}

ROWS = (
    VendorRow("Attention", nn.MicrosoftAttention, is_shown=_attention_is_shown),
    VendorRow("BiasGelu", nn.BiasGelu),
    VendorRow("DynamicQuantizeMatMul", nn.DynamicQuantizeMatMul),
    VendorRow("EmbedLayerNormalization", nn.EmbedLayerNormalization),
    VendorRow("FastGelu", nn.FastGelu),
    VendorRow("FusedConv", nn.FusedConv),
    VendorRow("FusedGemm", nn.FusedGemm, _TRANSPOSES, is_shown=_parameters_are_its_own),
    VendorRow("FusedMatMul", nn.FusedMatMul, _TRANSPOSES | _BATCH_TRANSPOSES),
    VendorRow("GatherBlockQuantized", nn.GatherBlockQuantized),
    VendorRow("Gelu", nn.MicrosoftGelu),
    VendorRow("GroupQueryAttention", nn.GroupQueryAttention, is_shown=lambda _, n: n.results == 3),
    VendorRow("MatMulIntegerToFloat", nn.MatMulIntegerToFloat),
    VendorRow("MatMulNBits", nn.MatMulNBits, _FEATURES, is_shown=_weights_are_whole),
    VendorRow("MultiHeadAttention", nn.MultiHeadAttention, is_shown=_multi_head_is_shown),
    VendorRow("QuickGelu", nn.QuickGelu),
    VendorRow("RotaryEmbedding", nn.MicrosoftRotaryEmbedding, is_shown=_rotary_is_shown),
    VendorRow("SimplifiedLayerNormalization", nn.SimplifiedLayerNormalization, domain=""),
    VendorRow("SkipLayerNormalization", nn.SkipLayerNormalization),
    VendorRow(
        "SkipSimplifiedLayerNormalization",
        nn.SkipSimplifiedLayerNormalization,
        is_shown=_has_no_mean,
    ),
)

for row in ROWS:
    row.register()
