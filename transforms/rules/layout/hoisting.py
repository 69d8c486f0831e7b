"""What is done alike to the parts of a split is done once, to the whole."""

from collections.abc import Sequence

import numpy as np
from xdsl.ir import SSAValue

from planish.analysis.constants import is_constant, weights
from planish.analysis.origins import operands_near
from planish.dialects import nn
from planish.dialects.dtypes import Array
from planish.dialects.inference import facts
from planish.dialects.op import NnOp
from planish.dialects.ops.elementwise import Elementwise
from planish.transforms.rewrite.options import CREATING
from planish.transforms.rewrite.passes import Pass
from planish.transforms.rewrite.rule import EXACT, Declined, Outcome, Replace, Rule
from planish.transforms.rules.layout.slicing import parts_of
from planish.transforms.toolkit.constants import derived, growth

_NEUTRAL = {nn.Add: -0.0, nn.Multiply: 1.0}


def _alike(ops: Sequence[object]) -> bool:
    """Whether they are distinct nn ops of one block that differ only in their operands."""
    distinct = {op for op in ops if isinstance(op, NnOp)}
    kinds = [(type(op), op.field_values, len(op.operands), op.parent) for op in distinct]
    return len(distinct) == len(ops) and all(kind == kinds[0] for kind in kinds)


def _can_move(op: NnOp) -> bool:
    """A math library may compute the last few elements of a row another way than the rest."""
    return isinstance(op, Elementwise) and op.exactly_rounded and not isinstance(op, nn.Clip)


class _Joiner:
    """Builds what the concat of one value for each part would give, without a concat."""

    def __init__(self, split: nn.Split) -> None:
        self.split = split
        self.sizes = [part.end - part.start for part in parts_of(split)]
        self.axis = facts(split.x).axis(split.axis) - facts(split.x).rank
        self.added_bytes = 0
        self.replaced: list[NnOp] = []

    def join(self, values: Sequence[SSAValue], depth: int = 2) -> SSAValue | None:
        if tuple(values) == tuple(self.split.results):
            return self.split.x
        if all(map(is_constant, values)):
            return self._constants(values)
        if len(set(values)) == 1 and self._size(values[0]) == 1:
            return values[0] if self._precedes_split(values[0]) else None
        ops = [value.owner for value in values]
        if not depth or not _alike(ops) or not all(value.has_one_use() for value in values):
            return None
        elementwise = [op for op in ops if isinstance(op, NnOp) and _can_move(op)]
        if not elementwise or list(map(self._size, values)) != self.sizes:
            return None
        self.replaced += elementwise
        columns = zip(*map(self.operands, elementwise), strict=True)
        operands = [self.join(column, depth - 1) for column in columns]
        return elementwise[0].with_inputs(*operands).result if all(operands) else None

    def operands(self, op: NnOp) -> list[SSAValue]:
        return sorted(op.operands, key=is_constant) if op.commutative else list(op.operands)

    def _size(self, value: SSAValue) -> object:
        shape = facts(value).dims
        return shape[self.axis] if len(shape) >= -self.axis else 1

    def _precedes_split(self, value: SSAValue) -> bool:
        """Whether it is an argument, or a result of one of the few ops that lead to the split."""
        earlier = (operand.owner for operand in operands_near(self.split, levels=4, width=16))
        return value.owner is self.split.parent or value.owner in earlier

    def _constants(self, values: Sequence[SSAValue]) -> SSAValue | None:
        data = [weights(value) for value in values]
        if all(item == data[0] for item in data) and self._size(values[0]) == 1:
            return nn.constant(data[0])
        if any(item.size != self._size(v) for item, v in zip(data, values, strict=True)):
            return None
        if len({item.dtype for item in data}) > 1:
            return None
        self.added_bytes += sum(self.sizes) * data[0].dtype.bits // 8

        def joined(*arrays: Array) -> Array:
            return np.concatenate(
                [np.broadcast_to(a.ravel(), n) for a, n in zip(arrays, sizes, strict=True)]
            )

        sizes = self.sizes
        return derived(joined, *values, shape=(sum(sizes), *[1] * (-self.axis - 1)))


def _users(split: nn.Split) -> list[object]:
    """Returns each part's only user, but none in a region, which may guard a zero divisor."""
    users = (result.get_user_of_unique_use() for result in split.results)
    return [user if user and user.parent is split.parent else None for user in users]


def _keeps_shape(op: object, part: SSAValue) -> bool:
    return isinstance(op, Elementwise) and facts(op.result).shape == facts(part).shape


def _split_again(split: nn.Split, whole: SSAValue, old: Sequence[SSAValue], axis: int) -> Replace:
    sizes = [part.end - part.start for part in parts_of(split)]
    new = nn.Split(whole, sizes, axis=axis, results=len(sizes))
    return Replace(dict(zip(old, new.results, strict=True)))


class HoistElementwise(Rule):
    """f(a), f(b) of a, b = split(x) -> split(f(x))"""

    numerics = EXACT
    roots = (nn.Split,)

    def match(self, op: nn.Split) -> Outcome:
        users = _users(op)
        if (
            len(parts_of(op)) < 2
            or not _alike(users)
            or not all(map(_keeps_shape, users, op.results))
        ):
            return None
        ops = [user for user in users if isinstance(user, Elementwise)]
        if not _can_move(ops[0]):
            return None
        joiner = _Joiner(op)
        operands = [joiner.join(column) for column in zip(*map(joiner.operands, ops), strict=True)]
        if not all(operands):
            return Declined("the other operands cannot be joined without a concat")
        whole = ops[0].with_inputs(*operands).result
        too_large = growth(self.options, joiner.added_bytes, [*ops, *joiner.replaced])
        return too_large or _split_again(op, whole, [user.result for user in ops], op.axis)


class HoistSomeConstants(Rule):
    """a + c, b, d + e of a, b, d = split(x) -> split(x + [c, -0, e]), and so for products"""

    numerics = EXACT
    roots = (nn.Split,)

    def match(self, op: nn.Split) -> Outcome:
        for kind, neutral in _NEUTRAL.items() if parts_of(op) else ():
            users = {
                part: user
                for part, user in zip(op.results, _users(op), strict=True)
                if isinstance(user, kind)
                and _keeps_shape(user, part)
                and any(map(is_constant, user.operands))
            }
            if not 2 <= len(users) < len(op.results):
                continue
            filler = nn.constant(neutral, facts(op.x).dtype)
            constants = [
                max(users[p].operands, key=is_constant) if p in users else filler
                for p in op.results
            ]
            joiner = _Joiner(op)
            if (joined := joiner.join(constants)) is not None:
                old = [users[part].result if part in users else part for part in op.results]
                too_large = growth(self.options, joiner.added_bytes, users.values())
                return too_large or _split_again(op, kind(op.x, joined).result, old, op.axis)
        return None


class HoistUnsqueeze(Rule):
    """unsqueeze(a), unsqueeze(b) of a, b = split(x) -> split(unsqueeze(x))"""

    numerics = EXACT
    roots = (nn.Split,)

    def match(self, op: nn.Split) -> Outcome:
        users = [user for user in _users(op) if isinstance(user, nn.Unsqueeze)]
        listed = {facts(user.axes).ints for user in users}
        if len(users) != len(op.results) or len(parts_of(op)) < 2 or len(listed) > 1:
            return None
        if (axes := listed.pop()) is None:
            return None
        whole = nn.Unsqueeze(op.x, axes).result
        added = facts(whole).axes(axes)
        kept = [axis for axis in range(facts(whole).rank) if axis not in added]
        return _split_again(op, whole, [user.result for user in users], kept[op.axis])


class HoistAboveSplits(Pass):
    """Does once, before a split, what is done alike to its parts."""

    name = "nn-hoist-above-splits"
    reads = CREATING | {"size_threshold"}
    rules = (HoistElementwise, HoistUnsqueeze, HoistSomeConstants)
