"""Moves a transpose or reshape through elementwise ops, to where it meets its opposite."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TypeGuard

from xdsl.ir import SSAValue

from planish.dialects import nn
from planish.dialects.inference import facts
from planish.dialects.op import NnOp
from planish.dialects.ops.elementwise import Elementwise
from planish.transforms.constants import derived, is_constant, weights
from planish.transforms.middle.layout.composing import transposed
from planish.transforms.passes import MIDDLE, Pass
from planish.transforms.rule import EXACT, Declined, Outcome, Rule

_LARGEST_GROUP = 32


def _suits_any_layout(op: object) -> TypeGuard[Elementwise]:
    """A clip does not broadcast its bounds, so they cannot take on more axes."""
    bounds = op.operands[1:] if isinstance(op, nn.Clip) else ()
    return isinstance(op, Elementwise) and all(facts(bound).shape == () for bound in bounds)


@dataclass
class Group:
    """The elementwise ops that only serve `root`, users first, and the values that they read."""

    root: NnOp
    ops: list[Elementwise]
    leaves: list[SSAValue]

    @staticmethod
    def feeding(root: NnOp) -> "Group":
        group = Group(root, [], [root.operands[0]])
        shape = facts(root.operands[0]).shape
        while len(group.ops) < _LARGEST_GROUP:
            inside = (v.owner for v in group.leaves if facts(v).shape == shape and group.owns(v))
            if (op := next((o for o in inside if _suits_any_layout(o)), None)) is None:
                break
            group.ops.append(op)
            group.leaves = [
                v for v in dict.fromkeys((*group.leaves, *op.operands)) if v.owner is not op
            ]
        return group

    def owns(self, value: SSAValue) -> bool:
        return all(use.operation is self.root or use.operation in self.ops for use in value.uses)

    @property
    def variables(self) -> list[SSAValue]:
        return [v for v in self.leaves if not is_constant(v) and facts(v).shape != ()]

    def rebuilt(self, moved: Callable[[SSAValue], SSAValue]) -> SSAValue:
        """The group on moved leaves. A scalar suits any layout as it is."""
        new = {v: v if facts(v).shape == () else moved(v) for v in self.leaves}
        for op in reversed(self.ops):
            new[op.result] = op.with_inputs(*(v and new[v] for v in op.inputs)).result
        return new[self.root.operands[0]]


class CancelTransposesAcross(Rule):
    """transpose(f(transpose(x), ...)) -> f(x, ...), where that leaves fewer transposes"""

    numerics = EXACT
    roots = (nn.Transpose,)

    def match(self, op: nn.Transpose) -> Outcome:
        group = Group.feeding(op)
        inner = [v for v in group.variables if isinstance(v.owner, nn.Transpose)]
        if not group.ops or not inner:
            return None
        order = op.permutation
        if any(facts(value).rank != len(order) for value in group.variables):
            return Declined("an operand has fewer axes")
        added = sum(not _undoes(value.owner, order) for value in group.variables)
        if added > sum(map(group.owns, inner)):
            return Declined("it would not leave fewer transposes")
        shared = [
            v for v in group.leaves if is_constant(v) and not (weights(v).is_small or group.owns(v))
        ]
        if shared:
            return Declined("a large constant would be stored twice")
        return group.rebuilt(lambda value: _transposed(value, order))


def _undoes(op: object, order: tuple[int, ...]) -> bool:
    return isinstance(op, nn.Transpose) and all(op.permutation[a] == i for i, a in enumerate(order))


def _transposed(value: SSAValue, order: tuple[int, ...]) -> SSAValue:
    if not is_constant(value):
        return transposed(value, order)
    shape = (1,) * (len(order) - facts(value).rank) + weights(value).shape
    moved = (shape[axis] for axis in order)
    return derived(lambda data: data.reshape(shape).transpose(order), value, shape=moved)


class CancelReshapesAcross(Rule):
    """reshape(f(reshape(x), ...)) -> f(x, ...), where the result has the shape of x"""

    numerics = EXACT
    roots = (nn.Reshaping,)

    def match(self, op: nn.Reshaping) -> Outcome:
        group = Group.feeding(op)
        inner = [v.owner for v in group.variables if isinstance(v.owner, nn.Reshaping)]
        if not group.ops or not inner or len(inner) < len(group.variables):
            return None
        middle, shape = facts(op.x).dims, facts(op.result).dims
        if any((facts(o.x).dims, facts(o.result).dims) != (shape, middle) for o in inner):
            return Declined("the reshapes do not undo each other")
        for value in filter(is_constant, group.leaves):
            sizes = facts(value).dims
            if sizes and not sizes == middle[-len(sizes) :] == shape[-len(sizes) :]:
                return Declined("a constant runs along an axis that the reshapes change")
        return group.rebuilt(lambda v: v.owner.x if isinstance(v.owner, nn.Reshaping) else v)


class SinkLayouts(Pass):
    """Cancels transposes and reshapes that have only elementwise ops between them."""

    name = "nn-sink-layouts"
    phase = MIDDLE
    waits = True
    rules = (CancelTransposesAcross, CancelReshapesAcross)
