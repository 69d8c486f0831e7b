"""Counts what a model still holds: unfused attention, and ops outside the standard."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

import onnx

_PASSING = ("Cast", "Reshape", "Transpose")
_NOT_FLOAT_ATTENTION = {
    "TopK",  # the router of a mixture of experts
    "Conv",  # a detector's distribution over distances
    "QuantizeLinear",
}


def _scopes(model: onnx.ModelProto) -> Iterator[Sequence[onnx.NodeProto]]:
    """The nodes of each graph and function. Sibling graphs may use the same names."""
    pending = [holder.node for holder in (model.graph, *model.functions)]
    while pending:
        yield (nodes := pending.pop())
        pending += (g.node for node in nodes for a in node.attribute for g in (a.g, *a.graphs))


def unfused_attention(model: onnx.ModelProto) -> int:
    """A Softmax counts unless its reader shows another use, so no new spelling escapes."""
    return sum(map(_attention_softmaxes, _scopes(model)))


def _attention_softmaxes(nodes: Sequence[onnx.NodeProto]) -> int:
    users = defaultdict(list)
    for node in nodes:
        for name in node.input:
            users[name].append(node)

    def has_other_use(node: onnx.NodeProto) -> bool:
        return any(
            has_other_use(user)
            if user.op_type in _PASSING
            else user.op_type in _NOT_FLOAT_ATTENTION
            for user in users[node.output[0]]
        )

    return sum(node.op_type == "Softmax" and not has_other_use(node) for node in nodes)


def vendor_ops(model: onnx.ModelProto) -> int:
    """The domain alone does not tell: SimplifiedLayerNormalization is in ONNX's."""
    nodes = (node for scope in _scopes(model) for node in scope)
    return sum(not onnx.defs.has(node.op_type, node.domain) for node in nodes)
