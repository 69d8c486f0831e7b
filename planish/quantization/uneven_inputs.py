"""Finds the products that one scale for each token would wreck, where no data can show it."""

from collections.abc import Iterable

from xdsl.ir import BlockArgument, SSAValue

from planish.dialects import nn
from planish.dialects.inference import facts
from planish.dialects.op import NnOp
from planish.quantization.layers import Layer, LayerKind
from planish.support.traversal import reachable


def has_uneven_input(layer: Layer) -> bool:
    """Whether a product's input may differ so much within a row that one scale loses a part.

    Raw features each have their own unit, and a spectrum's faint parts count after a logarithm.
    """
    ops = [use.op for use in layer.uses_of(LayerKind.PRODUCT)]
    sources = reachable((op.operands[0] for op in ops), _before)
    if any(_is_table_of_features(x) for x in sources):
        return True
    results: list[SSAValue] = [op.result for op in ops]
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
