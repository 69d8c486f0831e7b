"""Changes one operand of a very long `func.return` in constant time.

xDSL copies all of an op's operands to change one, which is quadratic over many outputs.
"""

from typing import Any, cast

from xdsl.dialects.func import ReturnOp
from xdsl.ir import Attribute, SSAValue, SSAValues

_WIDE = 256


class _Operands(list[SSAValue]):
    """Reads like xDSL's tuple of operands."""

    @property
    def types(self) -> tuple[Attribute, ...]:
        return tuple(value.type for value in self)

    def __getitem__(self, index: Any) -> Any:
        found = super().__getitem__(index)
        return SSAValues(found) if isinstance(index, slice) else found


def move_wide_returns(old: SSAValue, new: SSAValue) -> bool:
    """Makes each long return give `new` in place of `old`. Says whether there was one."""
    uses = [
        use
        for use in old.uses
        if isinstance(use.operation, ReturnOp) and len(use.operation._operands) > _WIDE
    ]
    for use in uses:
        op = cast(Any, use.operation)
        if not isinstance(op._operands, _Operands):
            op._operands = _Operands(op._operands)
        op._operands[use.index] = new
        old.remove_use(use)
        new.add_use(use)
    return bool(uses)
