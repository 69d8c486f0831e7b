"""Lowers seeded random ops to a counter-based generator."""

from xdsl.ir import SSAValue

from planish.dialects import nn
from planish.dialects.dtypes import U64
from planish.dialects.ops.random import split_mix
from planish.transforms.targets.linalg import generics, sizes, views
from planish.transforms.targets.linalg.base import Lowering, result_shape
from planish.transforms.targets.linalg.scalars import Scalar, wide


class LowerRandomUniform(Lowering):
    """Each element is a hash of the seed and its own position, as in the op's semantics."""

    roots = (nn.RandomUniform,)

    @classmethod
    def why_unsupported(cls, op: nn.RandomUniform) -> str | None:
        return None if op.seed is not None else "it has no seed, and a lowered model has no state"

    def lower(self, op: nn.RandomUniform) -> SSAValue:
        shape = result_shape(op.result, sizes.entries(op.shape))

        def element(place: list[Scalar]) -> Scalar:
            counter = views.flat_position(place, shape)
            steps: Scalar = split_mix(counter.to(U64), op.key()) >> (64 - op.bits)
            return steps.to(wide(op.dtype)) * ((op.high - op.low) / 2.0**op.bits) + op.low

        return generics.generate(op.dtype, shape, element)


RULES = (LowerRandomUniform,)
