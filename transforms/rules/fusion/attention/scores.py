"""Reads the ops between attention's two products: scaling, capping, masks and the softmax."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace

from xdsl.ir import Operation, SSAValue

from planish.dialects import nn
from planish.dialects.inference import facts
from planish.dialects.op import NnOp
from planish.dialects.patterns import MATCHED, x
from planish.transforms.rewrite.rule import Declined, Rule
from planish.transforms.toolkit.polynomials import number
from planish.transforms.toolkit.reshape import keeps_order, reshape_sources

_DEPTH = 12
_IS_HIDDEN = nn.Cast.of(nn.Equal.of(x, -math.inf))
_ALL_HIDDEN = nn.Greater.of(nn.ReduceMin.of(_IS_HIDDEN, ...).as_op("rows"), 0)


@dataclass(frozen=True)
class MaskTerm:
    """`op` adds `value` to `scores`; or, if it has a `filling`, `value` says where that goes."""

    op: Operation
    scores: SSAValue
    value: SSAValue
    filling: float | None = None
    factor: float = 1.0
    """What the scores are multiplied by afterwards."""


@dataclass(frozen=True)
class Scores:
    product: nn.BatchedProduct
    ops: tuple[Operation, ...]
    scale: float = 1.0
    softcap: float = 0.0
    masks: tuple[MaskTerm, ...] = ()


@dataclass(frozen=True)
class AttentionWeights:
    scores: Scores
    softmax: nn.Softmax
    ops: tuple[Operation, ...]
    """All of them, from the first product on."""
    has_nan_guard: bool


def read_weights(value: SSAValue) -> AttentionWeights | None:
    """Reads `value` as the softmax of scores, perhaps reshaped, cast once and with 0 for NaN."""
    later: list[Operation] = []
    while isinstance(op := value.owner, Operation) and not isinstance(op, nn.Softmax):
        if keeps_order(op) or (isinstance(op, nn.Cast) and nn.Cast not in map(type, later)):
            value = op.operands[0]
        elif isinstance(op, nn.Where) and (test := _nan_test(op)):
            value = op.if_false
            later += test
        else:
            return None
        later.append(op)
    if not isinstance(op, nn.Softmax) or (scores := read_scores(op.x)) is None:
        return None
    return AttentionWeights(scores, op, (*scores.ops, op, *later), nn.Where in map(type, later))


def _nan_test(select: nn.Where) -> tuple[Operation, ...]:
    """Returns the ops of a test for NaN, or for the hidden rows that alone give one."""
    test, softmax = select.condition.owner, select.if_false.owner
    if number(select.if_true, select) != 0:
        return ()
    if isinstance(test, nn.IsNaN) and test.x is select.if_false:
        return (test,)
    if isinstance(softmax, nn.Softmax):
        for found in _ALL_HIDDEN.match(select.condition, select, {MATCHED: (), "x": softmax.x}):
            rows = found["rows"]
            if rows.keepdims and rows.reduced_axes() == (facts(softmax.x).axis(softmax.axis),):
                return tuple(found[MATCHED])
    return ()


def read_scores(value: SSAValue, depth: int = _DEPTH) -> Scores | None:
    *reshaped, value = reshape_sources(value)
    reshapes = tuple(v.owner for v in reshaped if isinstance(v.owner, Operation))
    if isinstance(op := value.owner, nn.BatchedProduct):
        return Scores(op, (op, *reshapes), scale=op.factor) if op.factor > 0 else None
    kinds = (nn.Add, nn.Multiply, nn.Divide, nn.Where, nn.Tanh, nn.Cast)
    for operand in dict.fromkeys(op.operands) if isinstance(op, kinds) and depth else ():
        assert isinstance(op, Operation)
        inner = facts(operand).dtype.is_float and read_scores(operand, depth - 1)
        if inner and (scores := _after(op, operand, inner)):
            return replace(scores, ops=(*scores.ops, op, *reshapes))
    return None


def _after(op: Operation, operand: SSAValue, inner: Scores) -> Scores | None:
    other = op.operands[-2 if op.operands[-1] is operand and len(op.operands) > 1 else -1]
    match op:
        case nn.Add() if other is not operand:
            return replace(inner, masks=(*inner.masks, MaskTerm(op, operand, other)))
        case nn.Where() if (filling := number(other, op)) is not None:
            mask = MaskTerm(op, operand, op.condition, filling)
            return replace(inner, masks=(*inner.masks, mask))
        case nn.Cast() if op.to.is_float and op.to.bits >= facts(inner.product.result).dtype.bits:
            return inner
        case nn.Tanh() if not inner.masks and not inner.softcap:
            return replace(inner, softcap=1.0)
    source, factor = scaling(op.results[0])
    # A factor above 1 would take a mask of the lowest float to minus infinity.
    if source is not operand or (inner.masks and factor > 1):
        return None
    masks = tuple(replace(mask, factor=mask.factor * factor) for mask in inner.masks)
    return replace(inner, scale=inner.scale * factor, softcap=inner.softcap * factor, masks=masks)


def scaling(value: SSAValue) -> tuple[SSAValue, float]:
    """Reads `value` as another value times a positive number, or else as itself times 1."""
    op = value.owner
    if isinstance(op, nn.Multiply | nn.Divide):
        orders = [(op.lhs, op.rhs), (op.rhs, op.lhs)] if op.commutative else [(op.lhs, op.rhs)]
        for source, other in orders:
            if 1e-6 < (factor := number(other, op) or 0) < 1e6:
                return source, factor if isinstance(op, nn.Multiply) else 1 / factor
    return value, 1.0


def interruption(output: nn.BatchedProduct) -> Declined | None:
    """Says why `read_weights` cannot read the left operand of a product."""
    if facts(output.rhs).weights is not None:
        return None
    after = _path_from(nn.Softmax, output.lhs)
    before = after and _path_from(nn.BatchedProduct, after[0].operands[0])
    if not before:
        return None
    strays = [op for op in before if read_scores(op.results[0]) is None]
    strays += (op for op in after if read_weights(op.results[0]) is None)
    return Rule.resembles((*before, *after), strays[:1])


def _path_from(kind: type[NnOp], value: SSAValue) -> list[Operation]:
    """Returns the shortest path from an op of this kind to `value`, with only light ops between."""
    paths: dict[SSAValue, list[Operation]] = {value: []}
    for _ in range(_DEPTH):
        longer = {}
        for reached, path in paths.items():
            if isinstance(op := reached.owner, kind):
                return [op, *path]
            is_quantizing = isinstance(op, nn.QuantizeLinear | nn.DequantizeLinear)
            if isinstance(op, NnOp) and (op.elementwise or op.moves_data or is_quantizing):
                longer.update({operand: [op, *path] for operand in op.operands})
        paths = longer
    return []
