"""Moves the scale and the bias that follow a normalisation into it."""

from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np
from xdsl.ir import SSAValue

from planish.analysis.constants import array, is_constant
from planish.dialects import nn
from planish.dialects.inference import facts
from planish.dialects.op import NnOp
from planish.dialects.patterns import y
from planish.dialects.tensor import all_ints, fits_into
from planish.transforms.rewrite.rule import ROUNDING, Declined, Outcome, Rule, other_users
from planish.transforms.toolkit.affine import Affine, absorbs
from planish.transforms.toolkit.constants import growth
from planish.transforms.toolkit.polynomials import number
from planish.transforms.toolkit.reshape import padded

Normalization: TypeAlias = (
    nn.LayerNormalization | nn.RMSNormalization | nn.InstanceNormalization | nn.GroupNormalization
)


def filled(number: float, shape: tuple[int, ...], like: SSAValue) -> SSAValue:
    return nn.constant(np.full(shape, number), facts(like).dtype)


def is_filled(value: SSAValue | None, number: float) -> bool:
    """Whether `value` is a constant filled with `number`. An omitted bias counts as zeros."""
    if value is None:
        return number == 0
    return is_constant(value) and bool((array(value) == number).all())


_WITH_BIAS = (
    nn.LayerNormalization.of(...).as_op("norm")
    | nn.InstanceNormalization.of(...).as_op("norm")
    | nn.GroupNormalization.of(...).as_op("norm")
)

_SCALE, _BIAS = 1, 2


class AbsorbIntoNormalization(Rule):
    numerics = ROUNDING

    def absorb(self, op: NnOp, norm: Normalization, y: SSAValue, *slots: int) -> Outcome:
        """Applies `op`, with its operand `y`, to these operands of `norm`."""
        if (parameter := _as_parameter(y, norm)) is None:
            return None
        if shared := other_users(norm, op):
            return shared
        inputs, is_scale = list(norm.inputs), isinstance(op, nn.Multiply)
        for slot in slots:
            if is_filled(old := inputs[slot], 1 if is_scale else 0):
                inputs[slot] = parameter
            elif old is not None and is_constant(old) and is_constant(parameter):
                if slot == _BIAS and (absorbed := _absorbs(old, parameter, is_scale)):
                    return absorbed
                inputs[slot] = new = _folded(np.multiply if is_scale else np.add, old, parameter)
                if not np.isfinite(array(new)).all():
                    return Declined("a parameter would not be finite")
                if too_large := growth(self.options, array(new).nbytes, [op, norm]):
                    return too_large
            else:
                return None
        return type(norm)(*inputs, **norm.field_values)


class AbsorbNormalizationScale(AbsorbIntoNormalization):
    """norm(x, scale, bias) * y -> norm(x, scale * y, bias * y)"""

    pattern = nn.Multiply.of(_WITH_BIAS | nn.RMSNormalization.of(...).as_op("norm"), y)

    def rewrite(self, op: nn.Multiply, norm: Normalization, y: SSAValue) -> Outcome:
        if isinstance(norm, nn.RMSNormalization) or is_filled(norm.bias, 0):
            return self.absorb(op, norm, y, _SCALE)
        return self.absorb(op, norm, y, _SCALE, _BIAS)


class AbsorbNormalizationBias(AbsorbIntoNormalization):
    """norm(x, scale, bias) + y -> norm(x, scale, bias + y)"""

    pattern = nn.Add.of(_WITH_BIAS, y)

    def rewrite(self, op: nn.Add, norm: Normalization, y: SSAValue) -> Outcome:
        return self.absorb(op, norm, y, _BIAS)


def _absorbs(bias: SSAValue, y: SSAValue, is_scale: bool) -> Declined | None:
    own, data = (array(value).astype(np.float64) for value in (bias, y))
    outer = Affine(y, scale=data) if is_scale else Affine(y, shift=data)
    return absorbs(Affine(y, shift=own), outer, facts(bias).dtype)


def _folded(function: Callable[..., Any], a: SSAValue, b: SSAValue) -> SSAValue:
    with np.errstate(all="ignore"):
        return nn.constant(function(array(a), array(b)))


def _as_parameter(y: SSAValue, norm: Normalization) -> SSAValue | None:
    """Returns `y` in the shape of the op's own parameters, if it varies along their axes alone.

    A layer normalisation may take any scale that broadcasts, but then runs several times slower.
    """
    shape = facts(norm.x).dims
    is_trailing = isinstance(norm, nn.TrailingNormalization)
    own = shape[norm.axis :] if isinstance(norm, nn.TrailingNormalization) else shape[1:2]
    spread = own if is_trailing else (*own, *[1] * (len(shape) - 2))
    full = padded(spread, len(shape))
    sizes, given = all_ints(own), facts(y).static_shape
    if sizes is None or given is None or not fits_into(given, full):
        return None
    if given == sizes:
        return y if given == spread else None
    if is_constant(y):
        return nn.constant(np.broadcast_to(array(y), all_ints(full) or ()).reshape(sizes).copy())
    if facts(y).size != np.prod(sizes):
        return None
    return y if is_trailing else _as_vector(y)


def _as_vector(value: SSAValue) -> SSAValue:
    """Reshapes `value` to rank 1, above any cuts, where a scale and a bias can share that op."""
    op, tensor = value.owner, facts(value)
    if tensor.rank == 1:
        return value
    if isinstance(op, nn.Reshaping) and facts(op.x).static_shape is not None:
        return _as_vector(op.x)
    if isinstance(op, nn.Add | nn.Subtract | nn.Multiply | nn.Divide) and value.has_one_use():
        numbers = [number(operand, op) for operand in op.operands]
        if numbers.count(None) == 1:
            pairs = zip(op.operands, numbers, strict=True)
            return op.with_inputs(*(_as_vector(v) if n is None else n for v, n in pairs)).result
    if isinstance(op, nn.Split | nn.Slice) and _is_vector(op.x) and _is_vector(value):
        if isinstance(op, nn.Split) and tensor.dims[op.axis] != 1:
            parts = op.with_inputs(_as_vector(op.x), op.sizes, axis=0).results
            return parts[op.results.index(value)]
        if isinstance(op, nn.Slice) and len(ranges := op.ranges() or {}) == 1:
            (axis,) = ranges
            if tensor.dims[axis] != 1:
                return nn.Slice(_as_vector(op.x), op.starts, op.ends, [0], op.steps).result
    return nn.Reshape(value, [-1]).result


def _is_vector(value: SSAValue) -> bool:
    shape = facts(value).static_shape
    return shape is not None and 0 not in shape and sum(size != 1 for size in shape) == 1
