"""Subgraphs become regions."""

from planish.dialects import nn
from planish.dialects.op import NnOp
from planish.formats.onnx.mappings.base import reads, writes
from planish.formats.onnx.node import Incoming, Node


@reads("If")
def read_if(node: Incoming) -> NnOp:
    branches = [node.attributes.pop(name) for name in ("then_branch", "else_branch")]
    regions = [node.read_graph(branch, []) for branch in branches]
    return nn.If(node.input(0), results=node.results, regions=regions)


@writes(nn.If)
def write_if(op: nn.If, opset: int) -> Node:
    return Node("If", op.condition, then_branch=op.regions[0], else_branch=op.regions[1])
