"""Lowers seeded random ops to a counter-based generator."""

from math import tau
from typing import Any

from xdsl.dialects import math
from xdsl.ir import SSAValue

from planish.conversion.nn_to_linalg import generics, sizes, views
from planish.conversion.nn_to_linalg.base import LinalgLowering, result_shape
from planish.conversion.nn_to_linalg.scalars import Scalar, wide
from planish.dialects import nn
from planish.dialects.dtypes import U64
from planish.dialects.op import NnOp
from planish.dialects.ops.random import split_mix
from planish.transforms.decompositions.base import Decomposition
from planish.transforms.rewrite.rule import BEHAVIOUR, Outcome


class _Drawing(LinalgLowering):
    """Each element is a hash of the seed and its own position, as in the op's semantics."""

    @classmethod
    def why_unsupported(cls, op: nn.RandomOfShape) -> str | None:
        return None if op.seed is not None else "it has no seed, and a lowered model has no state"

    def draw(self, op: Any, counter: Scalar) -> Scalar:
        raise NotImplementedError

    def lower(self, op: nn.RandomOfShape) -> SSAValue:
        shape = result_shape(op.result, sizes.entries(op.shape))
        return generics.generate(
            op.dtype, shape, lambda place: self.draw(op, views.flat_position(place, shape).to(U64))
        )


class LowerRandomUniform(_Drawing):
    roots = (nn.RandomUniform,)

    def draw(self, op: nn.RandomUniform, counter: Scalar) -> Scalar:
        steps: Scalar = split_mix(counter, op.key()) >> (64 - op.bits)
        return steps.to(wide(op.dtype)) * ((op.high - op.low) / 2.0**op.bits) + op.low


class LowerRandomNormal(_Drawing):
    roots = (nn.RandomNormal,)

    def draw(self, op: nn.RandomNormal, counter: Scalar) -> Scalar:
        first, second = (steps.to(wide(op.dtype)) * op.GRID for steps in op.pair(counter))
        radius = (first.apply(math.LogOp) * -2).apply(math.SqrtOp)
        drawn: Scalar = radius * (second * tau).apply(math.CosOp) * op.scale + op.mean
        return drawn


class FixRandomNumbers(Decomposition):
    """A random op without a seed -> one with, which draws the same numbers on each call"""

    numerics = BEHAVIOUR
    roots = (nn.RandomUniform, nn.RandomNormal)
    _seeds = 0

    def decompose(self, op: nn.RandomOfShape) -> Outcome:
        if op.seed is not None:
            return None
        self._seeds += 1
        seeded: NnOp = op.with_inputs(op.shape, dtype=op.dtype, seed=float(self._seeds))
        return seeded


RULES = (LowerRandomUniform, LowerRandomNormal)
