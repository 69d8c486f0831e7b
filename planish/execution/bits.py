"""What it takes to compare results bit for bit, and to leave out what no standard lays down."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import product
from typing import Any

import numpy as np
from xdsl.ir import Operation, SSAValue

from planish.dialects import nn
from planish.dialects.dtypes import Array, dtype_of
from planish.dialects.inference import facts
from planish.dialects.op import NnOp
from planish.execution.interpreter import Interpreter

ZEROS = 0.0, -0.0


@dataclass
class BitwiseInterpreter(Interpreter):
    """Gives bits that follow from the values alone. NumPy's may depend on the layout in memory."""

    zero: float | None = None
    """The zero that wins a tie in `maximum` and `minimum`, which is unspecified."""
    may_have_tied: bool = False

    def evaluate(self, op: Operation, values: dict[SSAValue, Any]) -> list[Any]:
        arrays = [
            np.asarray(found, order="C") if isinstance(found, np.ndarray) else found
            for found in super().evaluate(op, values)
        ]
        if may_tie(op) and not arrays[0].all():
            self.may_have_tied = True
            if self.zero is not None:
                assert isinstance(op, NnOp)
                return [_break_ties(op, [values[v] for v in op.operands], arrays[0], self.zero)]
        return arrays


def may_tie(op: Operation) -> bool:
    is_extreme = isinstance(op, nn.Maximum | nn.Minimum | nn.Relu) or (
        isinstance(op, nn.Eltwise | nn.EltwiseN) and op.operation in ("min", "max")
    )
    return is_extreme and facts(op.results[0]).dtype.is_float


def _break_ties(op: NnOp, operands: Sequence[Array], result: Array, zero: float) -> Array:
    if isinstance(op, nn.Relu):
        return np.where(operands[0] == 0, np.asarray(zero, result.dtype), result)
    marks = [((a == 0) & (np.signbit(a) == np.signbit(zero))).astype(a.dtype) for a in operands]
    is_offered = (op.evaluate(*marks)[0] != 0) | (op.evaluate(*(-m for m in marks))[0] != 0)
    return np.where((result == 0) & is_offered, np.asarray(zero, result.dtype), result)


def same_bits(a: Array, b: Array) -> Array:
    """For each element. Any NaN equals any NaN, since no standard lays down their payloads."""
    if not dtype_of(a).is_float:
        return np.asarray((a == b) | ((a != a) & (b != b)))
    bits = f"u{a.itemsize}"
    same = np.asarray(a.view(bits) == b.view(bits))
    return same if same.all() else np.asarray(same | (np.isnan(a) & np.isnan(b)))


def never_same(olds: Sequence[Array], news: Sequence[Array]) -> Array:
    """Marks the elements at which no choice of an old and a new result has the same bits."""
    return np.asarray(~np.any([same_bits(*pair) for pair in product(olds, news)], axis=0))
