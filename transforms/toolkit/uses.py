"""Helpers for rules that need to know what a rewrite would free."""

from collections import Counter, deque
from collections.abc import Collection, Sequence
from itertools import islice
from typing import TypeVar

from xdsl.dialects.func import ReturnOp
from xdsl.ir import Operation, SSAValue

from planish.analysis.constants import is_constant
from planish.dialects import nn
from planish.dialects.op import NnOp
from planish.transforms.rewrite.rule import Declined

Op = TypeVar("Op", bound=Operation)

_MOST_COUNTED = 64


def sole_user(value: SSAValue) -> Operation | None:
    """Returns the op that uses `value`, if there is just one, even where it uses it twice."""
    users = {use.operation for use in islice(value.uses, _MOST_COUNTED)}
    return users.pop() if len(users) == 1 else None


def freed_ops(op: Operation, kept: Collection[SSAValue] = ()) -> int:
    """Counts the ops that go with `op`, itself too but no constant, if `kept` stay in use."""
    lost_uses: Counter[SSAValue] = Counter()
    freed = [op]
    for gone in freed:
        lost_uses.update(gone.operands)
        for owner in dict.fromkeys(value.owner for value in gone.operands):
            if (
                isinstance(owner, NnOp)
                and len(freed) < _MOST_COUNTED
                and all(r not in kept and _has_uses(r, lost_uses[r]) for r in owner.results)
            ):
                freed.append(owner)
    return sum(not isinstance(gone, nn.Constant) for gone in freed)


def _has_uses(value: SSAValue, count: int) -> bool:
    return sum(1 for _ in islice(value.uses, count + 1)) == count


def needs_copies(op: Operation, values: Sequence[SSAValue]) -> Declined | None:
    """Declines if `values`, in place of the results of `op`, would take more nodes than it does.

    ONNX spends an Identity on each output that has no node of its own.
    """
    if len(op.results) < 2:
        return None
    copies = sum(
        _is_output(old) and (new.owner.parent is not op.parent or _is_output(new))
        for old, new in zip(op.results, values, strict=True)
    )
    grows = copies > freed_ops(op, values)
    return Declined("each of several outputs would need a copy") if grows else None


def _is_output(value: SSAValue) -> bool:
    users = (use.operation for use in islice(value.uses, _MOST_COUNTED))
    return any(isinstance(user, ReturnOp | nn.Yield) for user in users)


def in_block_order(ops: Collection[Op]) -> list[Op]:
    """Sorts ops of one block. The search spreads out from one of them, so near ones are quick."""
    wanted: dict[Operation, Op] = {op: op for op in ops}
    if not wanted:
        return []
    start = next(iter(wanted))
    found = deque([wanted[start]])
    before, after = start.prev_op, start.next_op
    while len(found) < len(wanted):
        if before in wanted:
            found.appendleft(wanted[before])
        if after in wanted:
            found.append(wanted[after])
        before, after = before and before.prev_op, after and after.next_op
    return list(found)


def bias_after(op: NnOp) -> tuple[nn.Add, SSAValue] | None:
    """Returns the sum with a constant that alone takes the result of `op`, and that constant."""
    user = sole_user(op.result)
    if isinstance(user, nn.Add) and user.parent is op.parent and not user.is_pinned:
        return next(((user, value) for value in user.operands if is_constant(value)), None)
    return None
