"""Ops that change nothing, and so only keep a runtime from fusing their two neighbours."""

from typing import Any, ClassVar

from xdsl.ir import SSAValue

from planish.analysis.constants import is_constant
from planish.dialects import nn
from planish.dialects.op import NnOp
from planish.transforms.decompositions.base import Workaround
from planish.transforms.rewrite.rule import EXACT, Outcome
from planish.transforms.toolkit.build import tensor


class SeparateByMaximum(Workaround):
    """f(g(x)) -> f(max(g(x), g(x)))"""

    numerics = EXACT
    roots: ClassVar[Any] = (NnOp,)
    lifts = ("not_after",)

    def barrier(self, value: SSAValue) -> NnOp:
        return nn.Maximum(value, value)

    def decompose(self, op: NnOp) -> Outcome:
        if op.regions or isinstance(op, nn.Opaque):
            return None
        same = {
            value: self.barrier(value)
            for index, value in enumerate(op.inputs)
            if value and _is_computed_number(value)
            if not index or op.slot(index).tied or tensor(value).dtype.is_float
        }
        for barrier in same.values():
            barrier.pin()  # or it would be dropped again
        return op.with_inputs(*(v and same.get(v, v) for v in op.inputs)) if same else None


class SeparateByProduct(SeparateByMaximum):
    """f(g(x)) -> f(g(x) * 1)"""

    penalty = 1  # more runtimes see through it

    def barrier(self, value: SSAValue) -> NnOp:
        return nn.Multiply(value, 1)


def _is_computed_number(value: SSAValue) -> bool:
    is_computed = isinstance(value.owner, NnOp) and not is_constant(value)
    return is_computed and tensor(value).dtype.kind in "iuf"
