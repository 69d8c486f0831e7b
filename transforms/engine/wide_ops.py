"""Changes one operand of a very wide op, such as a concat or a return, in constant time.

xDSL copies all of an op's operands to change one, which is quadratic over them all.
"""

from collections.abc import Container
from typing import Any, cast

from xdsl.dialects.func import ReturnOp
from xdsl.ir import Attribute, Operation, SSAValue, SSAValues

from planish.dialects.op import NnOp

_WIDE = 256


class _Operands(list[SSAValue]):
    """Reads like xDSL's tuple of operands."""

    @property
    def types(self) -> tuple[Attribute, ...]:
        return tuple(value.type for value in self)

    def __getitem__(self, index: Any) -> Any:
        found = super().__getitem__(index)
        return SSAValues(found) if isinstance(index, slice) else found


def move_wide_uses(old: SSAValue, new: SSAValue, but: Container[Operation]) -> list[Operation]:
    """Makes each wide user of `old`, but for some, use `new`. Gives the ops that it changed."""
    uses = [
        use
        for use in old.uses
        if len(use.operation._operands) > _WIDE
        and isinstance(use.operation, ReturnOp | NnOp)
        and use.operation not in but
    ]
    for use in uses:
        op = cast(Any, use.operation)
        if not isinstance(op._operands, _Operands):
            op._operands = _Operands(op._operands)
        op._operands[use.index] = new
        old.remove_use(use)
        new.add_use(use)
    return [use.operation for use in uses]
