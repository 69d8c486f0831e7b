"""For a runtime whose optimizer goes wrong on the result of a broadcast."""

from xdsl.ir import SSAValue

from planish.dialects import dims, nn
from planish.dialects.op import NnOp
from planish.transforms.decompositions.base import Workaround
from planish.transforms.rewrite.rule import EXACT, ROUNDING, Outcome
from planish.transforms.toolkit.build import Value, tensor
from planish.transforms.toolkit.reshape import padded, reshaped
from planish.transforms.toolkit.sizes import shape_value


def repeated_operands(op: NnOp) -> dict[SSAValue, list[int]]:
    """Maps each operand to the axes that `op` works along, if a broadcast repeats it along all."""
    along: dict[SSAValue, list[int]] = {}
    if isinstance(op, nn.Recurrent):
        along = {state: [0] for state in op.inputs[5 : 5 + op.states] if state}
    elif not isinstance(op.operands[0].owner, nn.Broadcast) or tensor(op.operands[0]).shape is None:
        return {}
    elif isinstance(op, nn.Slice | nn.Split):
        along[op.x] = [op.axis] if isinstance(op, nn.Split) else list(op.ranges() or ())
    elif isinstance(op, nn.MatMul) and min(len(tensor(v).shape or ()) for v in op.operands) > 1:
        along[op.lhs] = [-2]
    return {value: axes for value, axes in along.items() if axes and _repeats(value, axes)}


def _repeats(value: SSAValue, axes: list[int]) -> bool:
    source, shape = value.owner, tensor(value).shape
    if not isinstance(source, nn.Broadcast) or shape is None or tensor(source.x).shape is None:
        return False
    own = padded(tensor(source.x).dims, len(shape))
    return all(own[axis] == 1 != shape[axis] for axis in axes)


def _expanded(x: SSAValue, shape: dims.Shape, *near: SSAValue) -> Value:
    """Broadcasts `x` to `shape`, and computes only the sizes that `x` does not have."""
    if (own := tensor(x).shape) is not None:
        if (own := padded(own, len(shape))) == shape:
            return reshaped(x, shape)
        shape = tuple(1 if size == old else size for size, old in zip(shape, own, strict=True))
    return nn.Broadcast(x, shape_value(shape, *near), mode="bidirectional")


def _repeated_to(value: SSAValue, shape: dims.Shape) -> Value:
    """Returns what a broadcast repeats into `value`, in another shape."""
    source = value.owner
    assert isinstance(source, nn.Broadcast)
    return _expanded(source.x, shape, source.shape, source.x)


class BroadcastInPlaceOfSlice(Workaround):
    """A slice or a split of broadcast(x) -> broadcast(x) to the smaller shape"""

    numerics = EXACT
    roots = (nn.Slice, nn.Split)
    lifts = ("no_repeated_operand",)

    def decompose(self, op: nn.Slice | nn.Split) -> Outcome:
        return [_repeated_to(op.x, tensor(result).dims) for result in op.results]


class BroadcastAfterProduct(Workaround):
    """broadcast(row) @ w -> broadcast(row @ w)"""

    numerics = ROUNDING
    roots = (nn.MatMul,)
    lifts = ("no_repeated_operand",)

    def decompose(self, op: nn.MatMul) -> Outcome:
        source, shape = op.lhs.owner, tensor(op.lhs).dims
        assert isinstance(source, nn.Broadcast)
        row = _repeated_to(op.lhs, (*padded(tensor(source.x).dims, len(shape))[:-1], shape[-1]))
        product = op.with_inputs(row, op.rhs).result
        return _expanded(product, tensor(op).dims, source.shape, *op.operands)


class JoinRepeatedStates(Workaround):
    """A recurrent layer whose initial state is broadcast -> one with a concat for its directions"""

    numerics = EXACT
    roots = (nn.Recurrent,)
    lifts = ("no_repeated_operand",)

    def decompose(self, op: nn.Recurrent) -> Outcome:
        if op.layout:
            return None
        joined = {}
        for state in repeated_operands(op):
            one = _repeated_to(state, tensor(state).with_dim(0, 1).dims)
            joined[state] = nn.Concat(*[one] * op.directions, axis=0)
        return op.with_inputs(*(value and joined.get(value, value) for value in op.inputs))
