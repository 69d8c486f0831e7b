"""Reads the operand of attention's softmax: a product that is scaled, capped and masked."""

from __future__ import annotations

from dataclasses import dataclass, replace

from xdsl.ir import Operation, SSAValue

from planish.dialects import nn
from planish.dialects.inference import facts
from planish.transforms.toolkit.polynomials import number

_DEPTH = 8


@dataclass(frozen=True)
class Fill:
    """`select` puts a number in the place of some scores."""

    select: nn.Where
    scores: SSAValue
    number: float

    def applied(self, mask: SSAValue | None, number: float) -> SSAValue:
        """The same choice between `mask`, or 0, and `number`."""
        dtype, select = facts(self.scores).dtype, self.select
        kept, filled = mask or nn.constant(0, dtype), nn.constant(number, dtype)
        choices = (kept, filled) if select.if_true is self.scores else (filled, kept)
        return nn.Where(select.condition, *choices).result


@dataclass(frozen=True)
class Scores:
    product: nn.MatMul
    ops: tuple[Operation, ...]
    scale: float = 1.0
    softcap: float = 0.0
    masks: tuple[SSAValue | Fill, ...] = ()
    """What is added or filled in, in order."""


def read_scores(value: SSAValue, depth: int = _DEPTH) -> Scores | None:
    op = value.owner
    if isinstance(op, nn.MatMul):
        return Scores(op, (op,))
    kinds = (nn.Add, nn.Multiply, nn.Divide, nn.Where, nn.Tanh, nn.Cast)
    for operand in op.operands if isinstance(op, kinds) and depth else ():
        assert isinstance(op, Operation)
        inner = facts(operand).dtype.is_float and read_scores(operand, depth - 1)
        if inner and (scores := _after(op, operand, inner)):
            return replace(scores, ops=(*scores.ops, op))
    return None


def _after(op: Operation, operand: SSAValue, inner: Scores) -> Scores | None:
    other = op.operands[-2 if op.operands[-1] is operand and len(op.operands) > 1 else -1]
    match op:
        case nn.Add() if other is not operand:
            return replace(inner, masks=(*inner.masks, other))
        case nn.Where() if (filling := number(other, op)) is not None:
            return replace(inner, masks=(*inner.masks, Fill(op, operand, filling)))
        case nn.Cast() if op.to.is_float and op.to.bits >= facts(inner.product.result).dtype.bits:
            return inner
        case nn.Tanh() if not inner.masks and not inner.softcap:
            return replace(inner, softcap=1.0)
    source, factor = scaling(op.results[0])
    if source is not operand or inner.masks:
        return None
    return replace(inner, scale=inner.scale * factor, softcap=inner.softcap * factor)


def scaling(value: SSAValue) -> tuple[SSAValue, float]:
    """`value` as another value times a positive number; else as itself times 1."""
    op = value.owner
    if isinstance(op, nn.Multiply | nn.Divide):
        orders = [(op.lhs, op.rhs), (op.rhs, op.lhs)] if op.commutative else [(op.lhs, op.rhs)]
        for source, other in orders:
            if 1e-6 < (factor := number(other, op) or 0) < 1e6:
                return source, factor if isinstance(op, nn.Multiply) else 1 / factor
    return value, 1.0
