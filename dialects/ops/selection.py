"""Ops that keep or mark some of the elements."""

import numpy as np

from planish.dialects.dtypes import ANY, Array
from planish.dialects.errors import require
from planish.dialects.fields import Bool, Operand, optional_indices
from planish.dialects.op import NnOp
from planish.dialects.tensor import Tensor


class Trilu(NnOp):
    """The upper or lower triangle of each matrix, from the diagonal `k` on; zeros elsewhere."""

    name = "nn.trilu"
    exactly_rounded = True
    x = Operand(ANY)
    k = optional_indices()
    upper = Bool(True)

    def infer(self, x: Tensor, k: Tensor | None) -> Tensor:
        require(x.rank >= 2, f"{x} must have at least two axes")
        return x

    def compute(self, x: Array, k: Array | None) -> Array:
        above = np.arange(x.shape[-1]) - np.arange(x.shape[-2])[:, None]
        diagonal = 0 if k is None else k.item()
        zero = np.array(b"" if x.dtype == object else 0, x.dtype)
        return np.where(above >= diagonal if self.upper else above <= diagonal, x, zero)
