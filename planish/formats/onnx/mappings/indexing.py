"""Ops that read or write by index, where they differ between opsets."""

import numpy as np

from planish.dialects import nn
from planish.dialects.inference import facts
from planish.dialects.op import NnOp
from planish.formats.onnx.mappings.base import reads, writes
from planish.formats.onnx.mappings.regular import ROW_OF
from planish.formats.onnx.proto.node import Argument, Incoming, Node, NoMapping

_REDUCTION_SINCE = {"none": 0, "add": 16, "mul": 16, "max": 18, "min": 18, "mean": 29}


def _counted_from_front(op: nn.Gather | nn.ScatterElements) -> Argument:
    """Negative indices came with opset 11.

    Where the size is not known they stay: older models have them too, and runtimes accept them.
    """
    index, shape = facts(op.index), facts(op.data).shape
    if shape and isinstance(size := shape[op.axis], int) and min(index.ints or [0]) < 0:
        places = index.entry_array().astype(index.dtype.numpy)
        return np.where(places < 0, places + size, places)
    return op.index


@writes(nn.Gather)
def write_gather(op: nn.Gather, opset: int) -> Node:
    node = ROW_OF[nn.Gather].write(op, opset)
    if opset < 11:
        node.inputs[1] = _counted_from_front(op)
    return node


@reads("Scatter")
def read_scatter(node: Incoming) -> NnOp:
    return ROW_OF[nn.ScatterElements].read(node)


@writes(nn.ScatterElements, nn.ScatterND)
def write_scatter(op: nn.Scattering, opset: int) -> Node:
    if opset < (since := _REDUCTION_SINCE[op.reduction]):
        raise NoMapping(f"the reduction '{op.reduction}' needs opset {since}")
    node = ROW_OF[type(op)].write(op, opset)
    if opset < 11 and isinstance(op, nn.ScatterElements):
        node.op_type, node.inputs[1] = "Scatter", _counted_from_front(op)
    return node


@reads("OneHot")
def read_one_hot(node: Incoming) -> NnOp:
    if node.opset < 11:
        raise NoMapping
    return ROW_OF[nn.OneHot].read(node)


@writes(nn.OneHot)
def write_one_hot(op: nn.OneHot, opset: int) -> Node:
    if opset < 11:
        raise NoMapping("OneHot ignores negative indices before opset 11")
    return ROW_OF[nn.OneHot].write(op, opset)


@reads("TopK")
def read_top_k(node: Incoming) -> NnOp:
    if node.opset < 10:
        node.inputs.append(nn.constant(np.array([node.attributes.pop("k")], np.int64)))
    node.results = 2
    return ROW_OF[nn.TopK].read(node)


@writes(nn.TopK)
def write_top_k(op: nn.TopK, opset: int) -> Node:
    node = ROW_OF[nn.TopK].write(op, opset)
    if opset < 10:
        if (count := facts(op.k).item) is None:
            raise NoMapping("'k' must be a constant before opset 10")
        node.attributes["k"] = count
        del node.inputs[1:]
    return node
