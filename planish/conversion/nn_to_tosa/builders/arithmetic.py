"""Builds elementwise TOSA ops and reductions, on operands of any rank and layout."""

from collections.abc import Iterable
from typing import Any, TypeAlias

import numpy as np
from xdsl.dialects.builtin import AnyFloat, FloatAttr, IntegerAttr
from xdsl.dialects.tosa import RoundingMode, RoundingModeAttr
from xdsl.ir import Attribute, SSAValue

from planish.conversion.nn_to_tosa.builders.tensors import (
    constant,
    dtype_of,
    make,
    offset,
    shape_of,
    zero_point,
)
from planish.conversion.nn_to_tosa.builders.views import TosaLayout, view_of, with_rank
from planish.dialects.dtypes import BOOL, F32, I8, I32, Array, DType

Operand: TypeAlias = SSAValue | float | Array
"""A number or an array takes the type of the last tensor beside it."""

_COMPARISONS = ("equal", "greater", "greater_equal")
_LONGEST_SHIFT = 62


def apply(
    name: str,
    *operands: Operand,
    to: DType | None = None,
    parameters: Iterable[SSAValue] = (),
    **properties: Any,
) -> SSAValue:
    """Builds an elementwise op. Its `parameters` are operands that do not broadcast."""
    dtype = dtype_of([x for x in operands if isinstance(x, SSAValue)][-1])
    values = [x if isinstance(x, SSAValue) else constant(x, dtype) for x in operands]
    rank = max(len(shape_of(x)) for x in values)
    layout = TosaLayout.of(*(values := [with_rank(x, rank) for x in values]))
    stored = [layout.store(x) for x in values]
    shape = np.broadcast_shapes(*map(shape_of, stored))
    to = to or (BOOL if name in _COMPARISONS else dtype)
    return layout.restore(make(name, [*stored, *parameters], to, shape, **properties))


def multiply(a: Operand, b: Operand) -> SSAValue:
    return apply("mul", a, b, parameters=[constant([0], I8)])


def negate(x: SSAValue) -> SSAValue:
    zero = zero_point(dtype_of(x))
    return apply("negate", x, parameters=[zero, zero])


def differs(a: Operand, b: Operand) -> SSAValue:
    return apply("logical_not", apply("equal", a, b))


def reciprocal(x: SSAValue) -> SSAValue:
    """Builds a reciprocal, or undoes one: a square root is the reciprocal of `rsqrt`."""
    view = view_of(x)
    if view.base is x and getattr(x.owner, "name", "") == "tosa.reciprocal":
        return x.owner.operands[0]  # type: ignore[union-attr]
    layout = TosaLayout.of_view(x)
    if (stored := layout.store(x)) is view.base and stored is not x:
        return layout.restore(reciprocal(stored))
    return apply("reciprocal", x)


def clamp(x: SSAValue, low: float, high: float) -> SSAValue:
    """Builds a clamp of floats or bytes."""
    dtype = dtype_of(x)

    def bound(number: float) -> Attribute:
        if isinstance(dtype.mlir, AnyFloat):
            return FloatAttr(float(number), dtype.mlir)
        return IntegerAttr(int(number) - offset(dtype), dtype.bits)

    return apply("clamp", x, min_val=bound(low), max_val=bound(high))


def cast(x: SSAValue, to: DType) -> SSAValue:
    """Builds a cast. Floats round to the nearest integer and saturate, and integers wrap around."""
    own = dtype_of(x)
    if own is to:
        return x
    if own is BOOL and (to.is_float or offset(to)):
        return cast(apply("cast", x, to=I32), to)
    if to is BOOL and own.is_float:
        return differs(x, 0)
    if offset(own):
        return cast(apply("add", apply("cast", x, to=I32), offset(own)), to)
    if offset(to):
        # Both give the same low bits, and only the difference can overflow.
        may_overflow = own is I32 or own.is_float
        x = apply("bitwise_xor" if may_overflow else "sub", cast(x, I32), offset(to))
    return apply("cast", x, to=to)


def in_32_bits(x: SSAValue) -> SSAValue:
    return cast(x, F32 if dtype_of(x).is_float else I32)


def reduce(name: str, x: SSAValue, axes: Iterable[int]) -> SSAValue:
    """Builds a reduction whose axes stay, with size 1."""
    layout = TosaLayout.of(x)
    x = layout.store(x)
    for place in sorted((place for axis in axes for place in layout.places(axis)), reverse=True):
        if (shape := list(shape_of(x)))[place] > 1:
            shape[place] = 1
            x = make(name, [x], dtype_of(x), shape, axis=place)
    return layout.restore(x)


def rescale(
    x: SSAValue, factors: Array, zeros: tuple[int, int], to: DType, **unsigned: bool
) -> SSAValue:
    """Builds `(x - zeros[0]) * factors + zeros[1]`, rounded and saturated. Only bytes have zeros.

    `factors` are positive, and vary along one axis at most, as broadcasting lines them up.
    """
    axes = [len(shape_of(x)) - factors.ndim + i for i, n in enumerate(factors.shape) if n > 1]
    layout = TosaLayout.of(x, whole=axes)
    layout = layout.with_last(axes[0]) if axes else layout
    shifts = np.minimum(31 - np.frexp(factors.ravel())[1], _LONGEST_SHIFT)
    multipliers = np.minimum(np.rint(np.ldexp(factors.ravel(), shifts)), 2**31 - 1)
    operands = [stored := layout.store(x), constant(multipliers, I32), constant(shifts, I8)]
    operands += map(zero_point, (dtype_of(x), to), zeros)
    signs = {"input_unsigned": False, "output_unsigned": False, **unsigned}
    mode = {"scale32": True, "rounding_mode": RoundingModeAttr(RoundingMode.SINGLE_ROUND)}
    y = make("rescale", operands, to, shape_of(stored), **mode, per_channel=bool(axes), **signs)
    return layout.restore(y)
