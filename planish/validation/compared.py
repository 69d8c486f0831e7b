"""Chooses the values that a rewrite must keep."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from itertools import islice

from xdsl.ir import Operation, SSAValue

from planish.dialects import nn
from planish.dialects.inference import facts, set_facts
from planish.support.traversal import reachable
from planish.transforms.rewrite.edit import Edit
from planish.transforms.rewrite.rule import Rule
from planish.validation.cuts import in_order, is_foreign

_MOST_FOLLOWERS = 16


@contextmanager
def compared(rule: Rule, edit: Edit) -> Iterator[Edit]:
    """Gives the edit without unused values, and with its users if the rule rests on them."""
    values = {old: new for old, new in edit.replacements.items() if old.first_use}
    followers = _followers(values) if rule.rests_on_users else ()
    copies = [op.clone(values) for op in followers]
    try:
        for result in (result for op in followers for result in op.results):
            set_facts(values[result], facts(result))
        inner = {*followers, *copies}
        last = {old: new for old, new in values.items() if _is_read_beyond(old, inner)}
        yield replace(edit, replacements=last, new_ops=[*edit.new_ops, *copies])
    finally:
        for op in copies:
            op.drop_all_references()


def _followers(values: dict[SSAValue, SSAValue]) -> tuple[Operation, ...]:
    def users(value: SSAValue) -> list[SSAValue]:
        ops = (use.operation for use in value.uses if use.operation.parent is not None)
        plain = (op for op in ops if not (is_foreign(op) or op.regions or isinstance(op, nn.Yield)))
        return [r for op in plain if op.parent is value.owner.parent for r in op.results]

    found = list(islice(reachable(values, users), len(values), len(values) + _MOST_FOLLOWERS))
    return in_order(found, {value.owner for value in found if isinstance(value.owner, Operation)})


def _is_read_beyond(value: SSAValue, ops: set[Operation]) -> bool:
    return any(use.operation not in ops for use in value.uses)
