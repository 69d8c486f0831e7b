"""Moves a transpose or reshape through other ops, to where it meets its opposite."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

from xdsl.ir import SSAValue

from planish.analysis.constants import is_constant, weights
from planish.dialects import nn
from planish.dialects.inference import facts
from planish.dialects.op import NnOp
from planish.dialects.ops.elementwise import Elementwise
from planish.dialects.tensor import all_ints
from planish.transforms.rewrite.passes import Pass
from planish.transforms.rewrite.rule import EXACT, ROUNDING, Declined, Outcome, Replace, Rule
from planish.transforms.rules.layout.composing import ComposeTransposes, inverse_order, transposed
from planish.transforms.toolkit.constants import derived
from planish.transforms.toolkit.uses import sole_user

_LARGEST_GROUP = 32


def _data_operands(op: NnOp) -> Sequence[SSAValue]:
    """The operands whose axes are those of the result."""
    return op.operands if op.elementwise or isinstance(op, nn.Concat) else op.operands[:1]


def _moves_along_axes(op: object) -> bool:
    """Whether `op` only moves data, and `_permuted` can rebuild it."""
    match op:
        case nn.Pad():
            amounts = op.amounts()
            is_known = amounts is not None and all(all_ints(pair) for pair in amounts)
            return is_known and op.mode == "constant"  # runtimes limit the other modes' axes
        case nn.Slice():
            return op.ranges() is not None
    return isinstance(op, nn.Concat)


def _computes_along_axes(op: object, opset: int | None) -> bool:
    """Whether `op` combines elements along axes that it keeps, and `_permuted` can rebuild it."""
    if isinstance(op, nn.Reduction):
        return op.keepdims and bool(op.reduced_axes())
    return isinstance(op, nn.Softmax | nn.LogSoftmax) and (opset or 13) >= 13


def _permuted(op: NnOp, order: tuple[int, ...], data: Sequence[SSAValue]) -> NnOp:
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


def suits_any_layout(op: object) -> bool:
    """A clip does not broadcast its bounds, so they cannot take on more axes."""
    bounds = op.operands[1:] if isinstance(op, nn.Clip) else ()
    return isinstance(op, Elementwise) and all(facts(bound).shape == () for bound in bounds)


@dataclass
class Group:
    """The ops that only serve `root`, users first, and the values that they read."""

    root: NnOp
    ops: list[NnOp]
    leaves: list[SSAValue]

    @staticmethod
    def feeding(root: NnOp, also: Callable[[object], bool] | None = None) -> "Group":
        """Elementwise ops of one shape or, with those that `also` admits, ops of one rank."""
        group = Group(root, [], [root.operands[0]])
        shape = facts(root.operands[0]).shape

        def joins(value: SSAValue) -> bool:
            own = facts(value).shape
            if also is None:
                return own == shape and suits_any_layout(value.owner)
            same_rank = own is not None and len(own) == len(shape or ())
            return same_rank and (suits_any_layout(value.owner) or also(value.owner))

        while len(group.ops) < _LARGEST_GROUP:
            op = next((v.owner for v in group.leaves if joins(v) and group.owns(v)), None)
            if not isinstance(op, NnOp):
                break
            group.ops.append(op)
            group.leaves = [
                v for v in dict.fromkeys((*group.leaves, *_data_operands(op))) if v.owner is not op
            ]
        return group

    def owns(self, value: SSAValue) -> bool:
        return all(use.operation is self.root or use.operation in self.ops for use in value.uses)

    @property
    def variables(self) -> list[SSAValue]:
        return [v for v in self.leaves if not is_constant(v) and facts(v).shape != ()]

    def rebuilt(
        self, moved: Callable[[SSAValue], SSAValue], order: tuple[int, ...] = ()
    ) -> SSAValue:
        """The group on moved leaves. A scalar suits any layout as it is."""
        new = {v: v if facts(v).shape == () else moved(v) for v in self.leaves}
        for op in reversed(self.ops):
            new[op.result] = _permuted(op, order, [new[v] for v in _data_operands(op)]).result
        return new[self.root.operands[0]]


class CancelTransposesAcross(Rule):
    """transpose(f(transpose(x), ...)) -> f(x, ...), where that leaves fewer transposes"""

    numerics = EXACT
    roots = (nn.Transpose,)

    def group(self, op: nn.Transpose) -> Group | None:
        return Group.feeding(op)

    def match(self, op: nn.Transpose) -> Outcome:
        if (group := self.group(op)) is None or not group.ops:
            return None
        if not (inner := [v for v in group.variables if isinstance(v.owner, nn.Transpose)]):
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
        return group.rebuilt(lambda value: _transposed(value, order), order)


class CancelTransposesAcrossMoves(CancelTransposesAcross):
    """transpose(f(transpose(x))) -> f(x) with other axes, across concat, pad and slice"""

    def group(self, op: nn.Transpose) -> Group | None:
        group = Group.feeding(op, _moves_along_axes)
        return group if any(map(_moves_along_axes, group.ops)) else None


class CancelTransposesAcrossSums(CancelTransposesAcross):
    """transpose(f(transpose(x))) -> f(x) across softmax and reductions, which add in a new order"""

    numerics = ROUNDING

    def group(self, op: nn.Transpose) -> Group | None:
        computes = partial(_computes_along_axes, opset=self.target.opset)
        group = Group.feeding(op, lambda other: _moves_along_axes(other) or computes(other))
        return group if any(map(computes, group.ops)) else None


class CancelTransposesAcrossSplit(Rule):
    """split(transpose(x)) with every part transposed back -> split(x)"""

    numerics = EXACT
    roots = (nn.Split,)

    def match(self, op: nn.Split) -> Outcome:
        if not isinstance(inner := op.x.owner, nn.Transpose):
            return None
        users = [result.get_user_of_unique_use() for result in op.results]
        back = [user for user in users if user and _undoes(user, inner.permutation)]
        if len(back) < len(users):
            return None
        parts = _permuted(op, inverse_order(inner.permutation), [inner.x]).results
        return Replace({user.results[0]: part for user, part in zip(back, parts, strict=True)})


class ShareTranspose(Rule):
    """f(transpose(x), transpose(y)) -> transpose(f(x, y)), for an elementwise op or a concat"""

    numerics = EXACT
    roots = (Elementwise, nn.Concat)

    def match(self, op: NnOp) -> Outcome:
        inner = {v: v.owner for v in op.operands if isinstance(v.owner, nn.Transpose)}
        if len(inner) < 2 or not (isinstance(op, nn.Concat) or suits_any_layout(op)):
            return None
        order, *others = {transpose.permutation for transpose in inner.values()}
        if others or any(v not in inner and facts(v).shape != () for v in op.operands):
            return None
        if any(sole_user(value) is not op for value in inner):
            return Declined("a transpose has other users")
        data = [inner[v].x if v in inner else v for v in op.operands]
        return nn.Transpose(_permuted(op, inverse_order(order), data), perm=order)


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
    """Cancels transposes and reshapes across the ops between them."""

    name = "nn-sink-layouts"
    rules = (
        CancelTransposesAcross,
        CancelTransposesAcrossMoves,
        CancelTransposesAcrossSums,
        CancelTransposesAcrossSplit,
        ShareTranspose,
        ComposeTransposes,
        CancelReshapesAcross,
    )
