"""The base of the rules that replace one nn op by TOSA ops."""

from collections.abc import Set
from typing import ClassVar

from xdsl.ir import SSAValue

from planish.conversion.lowering.layouts import planned_for
from planish.conversion.lowering.lowering import BaseLowering
from planish.conversion.nn_to_tosa.builders.tensors import EVERY_TYPE
from planish.dialects.dtypes import DType
from planish.dialects.inference import facts
from planish.dialects.op import NnOp
from planish.transforms.rewrite.rule import Outcome


class TosaLowering(BaseLowering):
    dtypes: ClassVar[Set[DType]] = EVERY_TYPE
    """The element types that the first of the op's tied operands may have."""

    def match(self, op: NnOp) -> Outcome:
        with planned_for(op):
            return self.lower(op)


def not_constant(**operands: SSAValue | None) -> str | None:
    """Returns why an op cannot be lowered, if an operand that TOSA needs as a constant is none."""
    varying = (name for name, x in operands.items() if x and not _is_known(x))
    name = next(varying, None)
    return name and f"TOSA needs constant {name.replace('_', ' ')}"


def _is_known(x: SSAValue) -> bool:
    return facts(x).weights is not None or facts(x).ints is not None
