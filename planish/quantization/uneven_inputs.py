"""Finds the products whose inputs differ so much within a row that one scale loses a part."""

from collections.abc import Iterable

from xdsl.ir import BlockArgument, SSAValue

from planish.dialects import nn
from planish.dialects.inference import facts
from planish.dialects.op import NnOp
from planish.quantization.layers import Layer, LayerKind
from planish.support.traversal import reachable


def takes_raw_features(layer: Layer) -> bool:
    """Whether a product reads a table of features, each of which may have its own unit."""
    inputs = (use.op.operands[0] for use in layer.uses_of(LayerKind.PRODUCT))
    return any(map(_is_table_of_features, reachable(inputs, _before)))


def feeds_logarithm(layer: Layer) -> bool:
    """Whether a product's faint results count as much as its large ones, as in a mel spectrum."""
    results: list[SSAValue] = [use.op.result for use in layer.uses_of(LayerKind.PRODUCT)]
    return any(isinstance(y.owner, nn.Log) for y in reachable(results, _after))


def _is_table_of_features(x: SSAValue) -> bool:
    if not isinstance(x, BlockArgument) or isinstance(x.block.parent_op(), NnOp):
        return False
    return facts(x).dtype.is_float and len(facts(x).shape or ()) <= 2


def _keeps_units(op: object) -> bool:
    linear = nn.Add | nn.Multiply | nn.Maximum | nn.Clip | nn.Cast | nn.Where | nn.Concat
    return isinstance(op, NnOp) and (op.moves_data or isinstance(op, linear))


def _before(x: SSAValue) -> Iterable[SSAValue]:
    return x.owner.operands if isinstance(x.owner, NnOp) and _keeps_units(x.owner) else ()


def _after(x: SSAValue) -> Iterable[SSAValue]:
    users = (use.operation for use in x.uses)
    return (y for op in users if _keeps_units(op) or isinstance(op, nn.Log) for y in op.results)
