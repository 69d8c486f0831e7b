"""Attributes that are written although they have their default value.

A typed op stores no default, but runtimes do not all apply the standard's: OpenCV misreads a Split
without `axis`, and does not load a Resize without `mode`. So each node gets all of its defaults.
"""

from collections.abc import Iterable
from functools import cache

from planish.formats.onnx.proto.bindings import pb, schema
from planish.formats.onnx.proto.node import Node

REJECTED = {
    ("CausalConvWithState", "activation"): "OpenCV 5.1 does not load it",
    ("HardSigmoid", "beta"): "OpenCV 5.1 then takes any product with the result for a HardSwish",
    ("ScatterND", "reduction"): "TensorRT 10.3 does not load it",
}
"""The defaults that stay unwritten, by op type and attribute, and who rejects each."""


@cache
def default_attributes(op_type: str, opset: int) -> dict[str, pb.AttributeProto]:
    definition = schema(op_type, opset)
    defaults = (
        {name: a.default_value for name, a in definition.attributes.items()} if definition else {}
    )
    return {name: default for name, default in defaults.items() if default.type}


def emit_defaults(roots: Iterable[Node], opset: int) -> None:
    """Gives each standard node the attributes that it leaves to their defaults."""
    for node in (node for root in roots for node in root.tree() if not node.domain):
        for name, default in default_attributes(node.op_type, opset).items():
            if (node.op_type, name) not in REJECTED:
                node.attributes.setdefault(name, default)
