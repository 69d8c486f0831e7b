"""The bases of ops that work element by element, with NumPy's broadcasting."""

from collections.abc import Callable, Sequence
from typing import Any, ClassVar

import numpy as np

from planish.dialects.dims import Dim
from planish.dialects.dtypes import BOOL, FLOAT, NUMBER, UNKNOWN, Array, DType, widened
from planish.dialects.fields import Operand
from planish.dialects.half_precision import HalfPrecision
from planish.dialects.op import NnOp
from planish.dialects.tensor import Tensor, broadcast_shapes


class Elementwise(NnOp):
    """A plain op names its NumPy `function`, and its `symbolic` one if it can act on shapes."""

    elementwise = True
    function: ClassVar[Callable[..., Any]]
    symbolic: ClassVar[Callable[..., Dim] | None] = None

    def infer(self, *operands: Any, **_: Any) -> Tensor:
        given = [(self.slot(index), t) for index, t in enumerate(operands) if t is not None]
        known = (t.dtype for slot, t in given if slot.tied and t.dtype is not UNKNOWN)
        dtype = self.result_dtypes(next(known, UNKNOWN))[0]
        return Tensor(dtype, broadcast_shapes(*(tensor.dims for _, tensor in given)))

    def compute(self, *operands: Any, **_: Any) -> Any:
        return type(self).function(*map(widened, operands))

    def infer_contents(self, *operands: Any, **_: Any) -> Any:
        symbolic = type(self).symbolic
        if symbolic is None or not all(tensor.can_have_contents for tensor in operands):
            return None
        arrays = (tensor.entry_array() for tensor in operands)
        return np.frompyfunc(symbolic, len(operands), 1)(*arrays)


class Unary(Elementwise):
    x = Operand(FLOAT)


class Binary(Elementwise):
    lhs = Operand(NUMBER)
    rhs = Operand(NUMBER)


class Predicate(Elementwise):
    """An op whose result is boolean."""

    half_precision = HalfPrecision.SAFE
    exactly_rounded = True

    def result_dtypes(self, tied: DType) -> Sequence[DType]:
        return (BOOL,)


def scalar_like(number: float, x: Array) -> Array:
    """`number` in the element type of `x`."""
    return np.asarray(number).astype(x.dtype)
