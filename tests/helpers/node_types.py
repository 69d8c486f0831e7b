"""Lists what an ONNX model computes with."""

import onnx


def op_types(model: onnx.ModelProto) -> list[str]:
    """Includes the nodes of subgraphs, and leaves out constants."""
    nodes = list(model.graph.node)
    for node in nodes:
        nodes += (inner for attribute in node.attribute for inner in attribute.g.node)
    return [node.op_type for node in nodes if node.op_type != "Constant"]
