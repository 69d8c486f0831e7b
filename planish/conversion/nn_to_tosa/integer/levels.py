"""Real tensors that are held as integers."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
from xdsl.ir import Operation, SSAValue

from planish.analysis.constants import array, is_constant
from planish.conversion.nn_to_tosa.builders.tensors import BYTES
from planish.conversion.nn_to_tosa.integer.ops import Rescale
from planish.dialects import nn
from planish.dialects.dtypes import F32, F64, I32, Array, DType
from planish.dialects.inference import facts
from planish.dialects.op import NnOp
from planish.dialects.xdsl_internals import Attachment
from planish.transforms.rewrite.rule import ROUNDING, Rule
from planish.transforms.toolkit.build import Value, tensor

HEADROOM = 2**28
"""TOSA's rescale is defined only where the result stays below twice this."""
_LARGEST_RESCALED = 1.5 * HEADROOM
"""The largest result of a rescale, with a margin: a peak does not count earlier rounding."""

_PEAK = Attachment[float]("peak")


class IntegerRule(Rule):
    numerics = ROUNDING
    respects_target = False
    rewrites_pinned = True
    lowers = True


def parameters(op: nn.LinearQuantization) -> tuple[Array, Array] | None:
    """Returns the scales and the zero points, shaped to broadcast, if they are usable constants."""
    are_constant = all(map(is_constant, op.operands[1:]))
    if op.block_size or facts(op.x).static_shape is None or not are_constant:
        return None
    like = np.empty((0,) * facts(op.x).rank)
    scale = op.spread(array(op.scale).astype(np.float64), like)
    zero = op.spread(array(op.zero_point), like) if op.zero_point else np.zeros(())
    is_usable = ((scale > 0) & np.isfinite(scale)).all()
    return (simplest(scale), simplest(zero.astype(np.int64))) if is_usable else None


def simplest(values: Array) -> Array:
    """Returns `values`, as a scalar if all are the same."""
    values = np.asarray(values)
    return np.asarray(values.flat[0]) if (values == values.flat[0]).all() else values


class ByteQuantization(NamedTuple):
    """The real numbers that a byte can stand for."""

    scale: float
    zero: int
    dtype: DType

    @staticmethod
    def of(op: nn.LinearQuantization) -> "ByteQuantization | None":
        levels = op.result if isinstance(op, nn.QuantizeLinear) else op.x
        found, dtype = parameters(op), facts(levels).dtype
        if found is None or found[0].ndim or found[1].ndim or dtype not in BYTES:
            return None
        return ByteQuantization(float(found[0]), int(found[1]), dtype)

    def level(self, real: Any) -> Array:
        """Quantises real numbers. NaN gives the lowest level."""
        lowest, highest = self.dtype.extremes
        steps = np.rint(np.asarray(real, np.float32) / np.float32(self.scale)) + self.zero
        return np.asarray(np.fmin(np.fmax(steps, lowest), highest), self.dtype.numpy)


@dataclass(frozen=True)
class Levels:
    """The tensor `(x - zero) * scale`, where `x` holds bytes, or int32 with a zero point of 0."""

    x: Value
    scale: Array
    """The scale broadcasts with `x`, and varies along one axis at most."""
    peak: float
    """No level is further from the zero."""
    zero: int = 0

    @staticmethod
    def of(value: SSAValue) -> "Levels | None":
        """Returns the levels that `value` is dequantised from."""
        op = value.owner
        if not isinstance(op, nn.DequantizeLinear) or not (found := parameters(op)):
            return None
        (scale, zero), dtype = found, facts(op.x).dtype
        if zero.ndim or not (dtype in BYTES or (dtype is I32 and not zero)):
            return None
        widest = max(abs(end - int(zero)) for end in dtype.extremes)
        return Levels(op.x, scale, _PEAK.get(value) or widest, int(zero))

    @staticmethod
    def of_bytes(value: SSAValue) -> "Levels | None":
        """Returns the levels that `value` is dequantised from, if they are bytes with one scale."""
        found = Levels.of(value)
        return found if found and found.is_bytes and not found.scale.ndim else None

    @property
    def is_bytes(self) -> bool:
        return tensor(self.x).dtype in BYTES

    @property
    def quantization(self) -> ByteQuantization:
        """The scale, the zero point and the type of levels that have one scale."""
        return ByteQuantization(float(self.scale), self.zero, tensor(self.x).dtype)

    @property
    def reach(self) -> float:
        """The largest magnitude that a real value can have."""
        return self.peak * float(self.scale.max())

    def dequantized(self, like: NnOp) -> Value:
        """Builds the real values, in the float type of the result of `like`."""
        scale, dtype = simplest(self.scale), facts(like.result).dtype
        axis, sizes = None, list[int]()
        if scale.ndim:
            axis = tensor(self.x).rank - scale.ndim + int(np.argmax(scale.shape))
            sizes = [scale.size]
        zero = nn.constant(np.full(sizes, self.zero), tensor(self.x).dtype) if self.zero else None
        scales, to = nn.constant(scale.reshape(sizes), F32), None if dtype is F32 else dtype
        real = nn.DequantizeLinear(self.x, scales, zero, axis=axis, output_dtype=to)
        _PEAK.set(real.result, self.peak)
        return real

    def rescaled(self, scale: float, zero: int = 0, to: DType = I32) -> Value:
        """Builds the nearest levels of another scale."""
        factors, x = self.scale / scale, self.x
        if tensor(x).dtype is to and zero == self.zero and (factors == 1).all():
            return x
        if math.ceil(self.peak) * factors.max() > _LARGEST_RESCALED:  # a byte saturates anyway
            factors = np.minimum(factors, HEADROOM)
            limit = np.minimum(np.floor(HEADROOM / factors), I32.extremes[1])
            return Levels(self.widened().between(-limit, limit), factors, 0).rescaled(1, zero, to)
        return Rescale(x, nn.constant(factors, F64), to=to, input_zero=self.zero, output_zero=zero)

    def widened(self) -> "Levels":
        """Returns the same levels in 32 bits."""
        return Levels(replace(self, scale=np.ones(())).rescaled(1), self.scale, self.peak)

    def within(self, peak: float) -> "Levels":
        """Returns the tensor in 32 bits with one scale, and with levels up to `peak`."""
        if self.peak <= peak and not self.scale.ndim:
            return self.widened()
        peak = min(peak, HEADROOM)
        return Levels(self.rescaled(self.reach / peak), np.asarray(self.reach / peak), peak)

    def between(self, lowest: Any, highest: Any) -> Value:
        """Clips the levels, which must have 32 bits."""
        x = self.x
        for kind, bound, sign in (nn.Maximum, lowest, -1), (nn.Minimum, highest, 1):
            if self.peak == 0 or (sign * np.asarray(bound) < self.peak).any():
                x = kind(x, nn.constant(np.clip(np.rint(bound), *I32.extremes), I32))
        return x


def _later_users(value: SSAValue, *last: type[NnOp]) -> Iterator[Operation]:
    """Yields the ops that depend on `value`. It looks through nn ops, but for the `last` kinds."""
    found, seen = [value], {value}
    for each in found:
        for user in (use.operation for use in each.uses):
            yield user
            if isinstance(user, NnOp) and not isinstance(user, last):
                found += (result for result in user.results if result not in seen)
                seen.update(user.results)


def is_quantized_later(value: SSAValue) -> bool:
    """Whether each way from `value` to an output goes through bytes, which hides a small error."""
    return all(isinstance(user, NnOp) for user in _later_users(value, nn.QuantizeLinear))


def ends_in_floats(value: SSAValue) -> bool:
    """Whether only float ops, and no layer, lie between `value` and the outputs that it reaches.

    Integer arithmetic gains nothing there, and would round an output that the model leaves exact.
    """
    for user in (user for user in _later_users(value) if isinstance(user, NnOp)):
        gives_floats = all(facts(x).dtype.is_float for x in user.results if x.first_use)
        if not gives_floats or isinstance(user, nn.MatMul | nn.Convolution):
            return False
    return True
