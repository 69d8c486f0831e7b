"""Functions of one tensor, such as activations, as tables."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TypeGuard

import numpy as np
from xdsl.ir import SSAValue

from planish.analysis.constants import array, is_constant
from planish.conversion.nn_to_tosa.builders.tensors import offset
from planish.conversion.nn_to_tosa.integer.levels import (
    ByteQuantization,
    IntegerRule,
    Levels,
    is_quantized_later,
)
from planish.conversion.nn_to_tosa.integer.moves import constant_bounds
from planish.conversion.nn_to_tosa.integer.ops import Table
from planish.dialects import nn
from planish.dialects.dtypes import I8, Array
from planish.dialects.evaluation import evaluate
from planish.dialects.inference import facts
from planish.dialects.op import NnOp
from planish.dialects.ops.elementwise import Elementwise
from planish.transforms.rewrite.rule import Declined, Outcome
from planish.transforms.toolkit.build import Value, tensor

_LONGEST_CHAIN = 24
_SEGMENTS = 256
_LARGEST_ENTRY = 2**15 - 1
_FINE_STEPS = 128
"""The steps that an interpolated table has within one level of its result."""


@dataclass
class Function:
    """The elementwise ops that compute a value from one tensor and from single numbers."""

    source: SSAValue
    ops: list[NnOp]
    """The ops, each after those that it reads."""

    @staticmethod
    def behind(value: SSAValue) -> "Function":
        found: dict[SSAValue, Function] = {}

        def follow(value: SSAValue, depth: int) -> Function:
            if value not in found:
                found[value], op = Function(value, []), value.owner
                if depth and _is_pointwise(op):
                    parts = [follow(x, depth - 1) for x in op.operands if facts(x).item is None]
                    if len({part.source for part in parts}) == 1:
                        ops = dict.fromkeys(inner for part in parts for inner in part.ops)
                        found[value] = Function(parts[0].source, [*ops, op])
            return found[value]

        return follow(value, _LONGEST_CHAIN)

    @property
    def is_curved(self) -> bool:
        """Whether it does more than scale, shift and clip."""
        return not all(constant_bounds(op) or _is_affine(op) for op in self.ops)

    def __call__(self, real: Array) -> Array:
        values = {self.source: real.astype(facts(self.source).dtype.numpy)}
        operands = (x for op in self.ops for x in op.operands if x is not self.source)
        values |= {x: array(x).reshape(()) for x in operands if is_constant(x)}
        return np.asarray(evaluate(self.ops[-1].result, values), np.float64)


def _is_pointwise(op: object) -> TypeGuard[NnOp]:
    if not isinstance(op, Elementwise) or op.is_random:
        return False
    shape = facts(op.result).shape
    return all(
        facts(x).shape == shape or (facts(x).weights and facts(x).size == 1) for x in op.operands
    )


def _is_affine(op: NnOp) -> bool:
    if isinstance(op, nn.Add | nn.Subtract | nn.Multiply):
        return any(facts(x).item is not None for x in op.operands)
    return isinstance(op, nn.Negate) or (isinstance(op, nn.Divide) and bool(facts(op.rhs).item))


def is_part_of_table(op: NnOp) -> bool:
    """Whether `op` is a step of a curve that a quantisation will look up as a whole."""
    ahead = [op]
    for each in ahead:
        for user in (use.operation for use in each.result.uses):
            if isinstance(user, nn.QuantizeLinear) and ByteQuantization.of(user):
                function = Function.behind(user.x)
                if op in function.ops and function.is_curved and Levels.of(function.source):
                    return True
            elif _is_pointwise(user) and user not in ahead and len(ahead) < _LONGEST_CHAIN:
                ahead.append(user)
    return False


def wide_lookup(index: Value, entries: Array) -> Value:
    """Looks up one of 256 16-bit numbers for each byte. TOSA's wider table takes an extension."""
    whole, one = np.rint(entries).astype(np.int32), np.ones(())
    high = Levels(Table(index, (whole >> 8).astype(np.int8)), 256 * one, 128)
    low = Levels(Table(index, ((whole & 255) - 128).astype(np.int8)), one, 255, -128)
    return nn.Add(high.rescaled(1), low.rescaled(1))


def interpolated(x: Levels, low: float, high: float, function: Callable[[Array], Array]) -> Value:
    """Builds 256 times `function`, whose results fit 16 bits and are flat beyond the two ends."""
    step = (high - low) / (_SEGMENTS * 256)
    x = x.widened()
    inside = x.between(np.floor(low / x.scale), np.ceil(high / x.scale))
    scale = np.minimum(x.scale, high - low)  # a coarser level lies past the ends all the same
    place: Value = nn.Subtract(Levels(inside, scale, 0).rescaled(step), round(low / step))
    place = nn.Minimum(nn.Maximum(place, 0), _SEGMENTS * 256 - 1)
    segment = Levels(nn.BitShift(place, 8, direction="RIGHT"), np.ones(()), 255)
    index, knots = segment.rescaled(1, -128, I8), function(np.linspace(low, high, _SEGMENTS + 1))
    start, end = wide_lookup(index, knots[:-1]), wide_lookup(index, knots[1:])
    rise = nn.Multiply(nn.Subtract(end, start), nn.BitwiseAnd(place, 255))
    return nn.Add(nn.Multiply(start, 256), rise)


class LookUpFunction(IntegerRule):
    """quantize(f(dequantize(x))) -> table(x), or for 32-bit levels a table with lines between"""

    roots = (nn.QuantizeLinear,)

    def match(self, op: nn.QuantizeLinear) -> Outcome:
        function, grid = Function.behind(op.x), ByteQuantization.of(op)
        if not grid or not function.ops or not (levels := Levels.of(function.source)):
            return None
        if Levels.of_bytes(function.source):
            return Table(levels.x, grid.level(function(_every_value(levels))))
        return self._interpolated(function, levels, grid) if function.is_curved else None

    def _interpolated(self, function: Function, x: Levels, grid: ByteQuantization) -> Outcome:
        middle = offset(grid.dtype)

        def steps(real: Array) -> Array:
            """Counts levels from the middle of the grid, and a little past its ends."""
            exact = function(real) / grid.scale + grid.zero - middle
            return np.fmin(np.fmax(exact, -250), 250)

        low, high = _where_it_varies(lambda real: steps(real).clip(-128, 127), x)
        knots, probes = (np.linspace(low, high, count * _SEGMENTS + 1) for count in (1, 16))
        lines = np.interp(probes, knots, steps(knots))
        if np.abs(lines.clip(-128, 127) - steps(probes).clip(-128, 127)).max() > 0.5:
            return Declined("lines between 256 points do not follow the function closely enough")
        fine = interpolated(x, low, high, lambda real: steps(real) * _FINE_STEPS)
        levels = Levels(fine, np.asarray(1 / (256 * _FINE_STEPS)), 2**23)
        return levels.rescaled(1, middle, grid.dtype)


class LookUpWideFunction(IntegerRule):
    """f(dequantize(x)) -> dequantize(a table of 16 bits), where the result has no 8-bit range"""

    roots = (Elementwise,)

    def match(self, op: NnOp) -> Outcome:
        function = Function.behind(op.result)
        levels = Levels.of_bytes(function.source)
        if not levels or not function.is_curved or not facts(op.result).dtype.is_float:
            return None
        users = (use.operation for use in op.result.uses)
        if all(_is_pointwise(u) and op in Function.behind(u.result).ops for u in users):
            return None  # the function goes on
        real = function(_every_value(levels))
        if is_part_of_table(op) or not is_quantized_later(op.result) or not np.isfinite(real).all():
            return None
        step = np.asarray((np.abs(real).max() or 1) / _LARGEST_ENTRY)
        return Levels(wide_lookup(levels.x, real / step), step, _LARGEST_ENTRY).dequantized(op)


def _every_value(x: Levels) -> Array:
    return np.asarray((np.arange(256) + tensor(x.x).dtype.extremes[0] - x.zero) * x.scale)


def _where_it_varies(steps: Callable[[Array], Array], x: Levels) -> tuple[float, float]:
    """Returns ends, around 0, beyond which the result stays within a quarter of a level."""
    sizes = np.geomspace(float(x.scale.max()), max(x.reach, 2 * float(x.scale.max())), 2048)

    def end(side: Array) -> float:
        varying = np.flatnonzero(np.abs((values := steps(side)) - values[-1]) > 0.25)
        return float(side[varying[-1] + 1 if varying.size else 0])

    return end(-sizes), end(sizes)


RULES = (LookUpFunction, LookUpWideFunction)
