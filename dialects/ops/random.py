"""Ops that draw random numbers. They are never folded or merged."""

from __future__ import annotations  # naming np.random would import it

import math
import struct
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

import numpy as np
from xdsl.ir import Operation, OpTraits
from xdsl.traits import EffectInstance, MemoryEffect, MemoryEffectKind

from planish.dialects.axis_maps import batch_first, if_size_is_kept
from planish.dialects.dtypes import BOOL, BOOLEAN, F32, FLOAT, I32, Array, DType, widened
from planish.dialects.errors import require
from planish.dialects.fields import ElementType, Float, Int, Operand, OptionalOperand, indices
from planish.dialects.half_precision import HalfPrecision
from planish.dialects.inference import facts
from planish.dialects.op import NnOp
from planish.dialects.tensor import Tensor, tensor_from_type

_source: ContextVar[np.random.Generator | None] = ContextVar("source", default=None)


@contextmanager
def drawing_from(generator: np.random.Generator) -> Iterator[None]:
    """The random ops that compute in the block take their numbers from `generator`."""
    token = _source.set(generator)
    try:
        yield
    finally:
        _source.reset(token)


class FreshResults(MemoryEffect):
    """Tells xDSL's own passes that an op may go when it is dead, but never be merged."""

    @classmethod
    def get_effects(cls, op: Operation) -> set[EffectInstance]:
        return {EffectInstance(MemoryEffectKind.ALLOC, result) for result in op.results}


class Random(NnOp):
    traits = OpTraits(lambda: (FreshResults(),))

    @property
    def half_precision(self) -> HalfPrecision:
        return HalfPrecision.FIXED_TYPE if self.is_random else HalfPrecision.KEEPS_MAGNITUDE

    @property
    def is_random(self) -> bool:
        return True

    def generator(self) -> np.random.Generator:
        """Returns a generator, whose stream is the same on every run when the op has a seed."""
        if (source := _source.get()) is not None:
            return source
        seed = self.field_values.get("seed")
        return np.random.default_rng(None if seed is None else list(struct.pack("<d", seed)))


class RandomOfShape(Random):
    """The element type is that of the result; `dtype` gives it to a builder."""

    shape = indices()
    seed = Float().optional()

    def __init__(self, *inputs: Any, dtype: DType = F32, **fields: Any) -> None:
        self._dtype = dtype
        super().__init__(*inputs, **fields)

    def key(self) -> int:
        return int(self.generator().integers(2**64, dtype=np.uint64))

    @property
    def dtype(self) -> DType:
        return tensor_from_type(self.result.type).dtype if self.results else self._dtype

    def with_inputs(self, *inputs: Any, **changes: Any) -> Any:
        return super().with_inputs(*inputs, **{"dtype": self.dtype, **changes})

    def result_dtypes(self, tied: DType) -> Sequence[DType]:
        return (self.dtype,)

    def infer(self, shape: Tensor) -> Tensor:
        require(self.dtype in FLOAT, f"the result must have float elements, not {self.dtype}")
        return Tensor(self.dtype, shape.as_shape())


class RandomUniform(RandomOfShape):
    """A tensor of the given shape, drawn evenly from `low` up to `high`."""

    name = "nn.random_uniform"
    low = Float(0.0)
    high = Float(1.0)

    @property
    def bits(self) -> int:
        """How fine the grid is. The element type holds it exactly, so rounding never reaches 1."""
        return -round(math.log2(np.spacing(np.ones((), self.dtype.numpy))))

    def compute(self, shape: Array) -> Array:
        counters = np.arange(math.prod(shape.tolist()), dtype=np.uint64).reshape(shape.tolist())
        unit = (split_mix(counters, self.key()) >> (64 - self.bits)) / 2**self.bits
        return np.asarray(self.low + (self.high - self.low) * unit)


def split_mix(counter: Any, key: int) -> Any:
    """SplitMix64's output at `counter`, on anything that acts as unsigned 64-bit integers."""
    state = (counter + 1) * 0x9E3779B97F4A7C15 + key
    state = (state ^ (state >> 30)) * 0xBF58476D1CE4E5B9
    state = (state ^ (state >> 27)) * 0x94D049BB133111EB
    return state ^ (state >> 31)


class RandomNormal(RandomOfShape):
    """A tensor of the given shape, drawn from a normal distribution."""

    name = "nn.random_normal"
    mean = Float(0.0)
    scale = Float(1.0)

    GRID = 2.0**-24

    def pair(self, counter: Any) -> tuple[Any, Any]:
        """Two even draws for Box and Muller's transform, in steps of `GRID`. The first is not 0."""
        bits = split_mix(counter, self.key())
        return (bits >> 40) + 1, bits & 0xFFFFFF

    def compute(self, shape: Array) -> Array:
        counters = np.arange(math.prod(shape.tolist()), dtype=np.uint64).reshape(shape.tolist())
        first, second = (steps * self.GRID for steps in self.pair(counters))
        unit = np.sqrt(-2 * np.log(first)) * np.cos(math.tau * second)
        return np.asarray(self.mean + self.scale * unit)


class Bernoulli(Random):
    """1 with probability `p`, and otherwise 0."""

    name = "nn.bernoulli"
    p = Operand(FLOAT)
    dtype = ElementType().optional()
    seed = Float().optional()
    sample_map = if_size_is_kept

    def result_dtypes(self, tied: DType) -> Sequence[DType]:
        return (self.dtype or tied,)

    def infer(self, p: Tensor) -> Tensor:
        return p.with_dtype(self.dtype or p.dtype)

    def compute(self, p: Array) -> Array:
        return np.asarray(self.generator().random(p.shape) < widened(p))


class Multinomial(Random):
    """`sample_size` classes for each row of unnormalised log-probabilities."""

    name = "nn.multinomial"
    logits = Operand(FLOAT)
    dtype = ElementType(I32)
    sample_size = Int(1)
    seed = Float().optional()
    sample_map = batch_first("logits")

    def result_dtypes(self, tied: DType) -> Sequence[DType]:
        return (self.dtype,)

    def infer(self, logits: Tensor) -> Tensor:
        require(logits.rank == 2, "'logits' must have rank 2")
        return Tensor(self.dtype, (logits.dims[0], self.sample_size))

    def compute(self, logits: Array) -> Array:
        noise = self.generator().gumbel(size=(len(logits), self.sample_size, logits.shape[1]))
        return np.asarray((widened(logits)[:, None] + noise).argmax(-1))


class Dropout(Random):
    """`x` itself, unless `training` is true: then a share `ratio` becomes 0 and the rest grows.

    The optional second result says which elements were kept.
    """

    name = "nn.dropout"
    x = Operand(FLOAT)
    ratio = OptionalOperand(FLOAT, tied=False)
    training = OptionalOperand(BOOLEAN, tied=False)
    seed = Int().optional()
    sample_map = if_size_is_kept

    @property
    def is_random(self) -> bool:
        never_drops = self.ratio is not None and facts(self.ratio).item == 0
        return self.training is not None and facts(self.training).item != 0 and not never_drops

    def result_dtypes(self, tied: DType) -> Sequence[DType]:
        return tied, BOOL

    def infer(self, x: Tensor, ratio: Tensor | None, training: Tensor | None) -> Sequence[Tensor]:
        return x, x.with_dtype(BOOL)

    def compute(self, x: Array, ratio: Array | None, training: Array | None) -> tuple[Array, Array]:
        if training is None or not training:
            return x, np.ones(x.shape, bool)
        share = 0.5 if ratio is None else float(ratio.item())
        kept = self.generator().random(x.shape) >= share
        return widened(x) * kept / (1 - share), kept
