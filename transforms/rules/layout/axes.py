"""Ops that work along axes, rebuilt for operands whose axes are in another order."""

from collections.abc import Sequence

from xdsl.ir import SSAValue

from planish.dialects import nn
from planish.dialects.inference import facts
from planish.dialects.op import NnOp
from planish.dialects.tensor import all_ints


def data_operands(op: NnOp) -> Sequence[SSAValue]:
    """The operands whose axes are those of the result."""
    return op.operands if op.elementwise or isinstance(op, nn.Concat) else op.operands[:1]


def moves_along_axes(op: object) -> bool:
    """Whether `op` only moves data, and `permuted` can rebuild it."""
    match op:
        case nn.Pad():
            amounts = op.amounts()
            is_known = amounts is not None and all(all_ints(pair) for pair in amounts)
            return is_known and op.mode == "constant"  # runtimes limit the other modes' axes
        case nn.Slice():
            return op.ranges() is not None
    return isinstance(op, nn.Concat)


def computes_along_axes(op: object, opset: int | None) -> bool:
    """Whether `op` combines elements along axes that it keeps, and `permuted` can rebuild it."""
    if isinstance(op, nn.Reduction):
        return op.keepdims and bool(op.reduced_axes())
    return isinstance(op, nn.Softmax | nn.LogSoftmax) and (opset or 13) >= 13


def permuted(op: NnOp, order: tuple[int, ...], data: Sequence[SSAValue]) -> NnOp:
    """`op` on `data`, its data operands transposed by `order`."""
    match op:
        case nn.Pad():
            amounts = op.amounts() or []
            pads = all_ints(tuple(amounts[axis][side] for side in (0, 1) for axis in order))
            return op.with_inputs(*data, pads, op.fill)
        case nn.Slice():
            axes = [order.index(axis) for axis in op.ranges() or ()]
            index_type = facts(op.starts).dtype
            return nn.Slice(data[0], op.starts, op.ends, nn.constant(axes, index_type), op.steps)
        case nn.Reduction():
            return op.with_inputs(*data, sorted(map(order.index, op.reduced_axes() or ())))
        case nn.Concat() | nn.Split() | nn.AlongAxis():
            axis = order.index(op.axis % len(order))
            return op.with_inputs(*data, *op.inputs[len(data) :], axis=axis)
    given = iter(data)
    return op.with_inputs(*(value and next(given) for value in op.inputs))
