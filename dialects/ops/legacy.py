"""The layers of the legacy target."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from planish.dialects.dtypes import ANY, BOOL, Array, DType
from planish.dialects.fields import Choice, Operand, WideFloat
from planish.dialects.half_precision import HalfPrecision
from planish.dialects.ops import arithmetic, logic
from planish.dialects.ops.elementwise import Elementwise, Predicate, Unary, scalar_like
from planish.dialects.tensor import Tensor
from planish.dialects.verification import check_operands

ELTWISE_OPERATIONS: dict[str, type[Elementwise]] = {
    "pow": arithmetic.Power,
    "sum": arithmetic.Add,
    "mul": arithmetic.Multiply,
    "max": arithmetic.Maximum,
    "floor_mod": arithmetic.FloorMod,
    "less": logic.Less,
    "less_equal": logic.LessEqual,
    "greater": logic.Greater,
    "greater_equal": logic.GreaterEqual,
    "equal": logic.Equal,
    "not_equal": logic.NotEqual,
    "logical_and": logic.LogicalAnd,
    "logical_or": logic.LogicalOr,
    "logical_xor": logic.LogicalXor,
}


class AttributedPower(Unary):
    """`(scale * x + shift) ^ power`. A step at its default is skipped, so -0.0 keeps its sign."""

    name = "nn.attributed_power"
    scale = WideFloat(1.0)
    shift = WideFloat(0.0)
    power = WideFloat(1.0)

    def compute(self, x: Array) -> Array:
        if self.scale != 1:
            x = x * scalar_like(self.scale, x)
        if self.shift != 0:
            x = x + scalar_like(self.shift, x)
        if self.power != 1:
            x = np.power(x.astype(np.float64), scalar_like(self.power, x).astype(np.float64))
        return x

    @property
    def half_precision(self) -> HalfPrecision:
        return HalfPrecision.KEEPS_MAGNITUDE if self.power == 1 else HalfPrecision.POWER


class Eltwise(Elementwise):
    """The binary op that `operation` names."""

    name = "nn.eltwise"
    lhs = Operand(ANY)
    rhs = Operand(ANY, tied=False)
    operation = Choice(*ELTWISE_OPERATIONS)

    @property
    def plain(self) -> type[Elementwise]:
        return ELTWISE_OPERATIONS[self.operation]

    def result_dtypes(self, tied: DType) -> Sequence[DType]:
        return (BOOL if issubclass(self.plain, Predicate) else tied,)

    def infer(self, lhs: Tensor, rhs: Tensor) -> Tensor:
        check_operands(self.plain, (lhs, rhs))
        return super().infer(lhs, rhs)

    def compute(self, lhs: Array, rhs: Array) -> Any:
        return self.plain.create().compute(lhs, rhs)

    @property
    def is_discontinuous(self) -> bool:
        return issubclass(self.plain, logic.Equality)

    @property
    def half_precision(self) -> HalfPrecision | None:
        if self.plain is arithmetic.Multiply and self.lhs is not self.rhs:
            return HalfPrecision.KEEPS_MAGNITUDE
        return self.plain.create().half_precision
