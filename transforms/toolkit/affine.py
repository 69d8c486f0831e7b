"""Ops that scale or shift one value by constants, seen as `scale * x + shift`."""

from dataclasses import dataclass

import numpy as np
from xdsl.ir import SSAValue

from planish.analysis.constants import array, is_constant, weights
from planish.dialects import nn
from planish.dialects.dtypes import Array, DType
from planish.dialects.inference import facts
from planish.dialects.op import NnOp
from planish.transforms.rewrite.rule import Declined

AFFINE_OPS = (nn.Add, nn.Subtract, nn.Multiply, nn.Divide, nn.Negate, nn.BatchNormalization)

_LARGEST_CONSTANT = 1 << 16
"""A constant of more elements is no scale or bias, and is not worth reading."""

LARGEST_MOVED_SHIFT = 1024
"""Where `x` cancels a larger shift, as a mask of 1 does in `(1 - mask) * lowest`, scaling the two
apart would lose the small rest."""


@dataclass(frozen=True)
class Affine:
    """The constants are float64, and broadcast against `x`. None stands for a missing step."""

    x: SSAValue
    scale: Array | None = None
    shift: Array | None = None

    def then(self, outer: "Affine") -> "Affine":
        """Returns the step that applies this one, and then `outer`."""
        with np.errstate(all="ignore"):
            shift = self.shift if self.shift is None else _times(self.shift, outer.scale)
            if outer.shift is not None:
                shift = outer.shift if shift is None else shift + outer.shift
            return Affine(self.x, _times(self.scale, outer.scale), shift)

    def along(self, axis: int) -> "Affine | None":
        """Gives the constants one entry for each index of `axis`, if they vary along no other."""
        shape = facts(self.x).dims
        if not isinstance(size := shape[axis], int):
            return None
        wanted = [size if index == axis % len(shape) else 1 for index in range(len(shape))]
        try:
            scale, shift = (
                c if c is None else np.broadcast_to(c, wanted).ravel()
                for c in (self.scale, self.shift)
            )
        except ValueError:
            return None
        return Affine(self.x, scale, shift)


def _times(a: Array | None, b: Array | None) -> Array | None:
    if a is None or b is None:
        return b if a is None else a
    return np.asarray(a * b)


def as_affine(op: object) -> Affine | None:
    """Reads a float op whose other operands are finite constants as an affine step."""
    if not isinstance(op, NnOp) or not isinstance(op, AFFINE_OPS):
        return None
    variables = [value for value in op.operands if not is_constant(value)]
    if len(variables) != 1 or not facts(x := variables[0]).dtype.is_float:
        return None
    if any(weights(v).size > _LARGEST_CONSTANT for v in op.operands if v is not x):
        return None
    constants = [array(v).astype(np.float64) for v in op.operands if v is not x]
    with np.errstate(all="ignore"):
        affine = _read(op, x, constants)
    steps = () if affine is None else (affine.scale, affine.shift)
    return affine if all(step is None or np.isfinite(step).all() for step in steps) else None


def _read(op: NnOp, x: SSAValue, constants: list[Array]) -> Affine | None:
    is_first = op.operands[0] is x
    match op:
        case nn.Negate():
            return Affine(x, np.array(-1.0))
        case nn.Add():
            return Affine(x, shift=constants[0])
        case nn.Multiply():
            return Affine(x, constants[0])
        case nn.Subtract() if is_first:
            return Affine(x, shift=-constants[0])
        case nn.Subtract():
            return Affine(x, np.array(-1.0), constants[0])
        case nn.Divide() if is_first:
            return Affine(x, 1 / constants[0])
        case nn.BatchNormalization() if is_first and len(op.results) == 1:
            gain, bias, mean, variance = (
                c.reshape(-1, *[1] * (facts(x).rank - 2)) for c in constants
            )
            scale = gain / np.sqrt(variance + op.epsilon)
            return Affine(x, scale, bias - mean * scale)
    return None


def absorbs(inner: Affine, outer: Affine, dtype: DType) -> Declined | None:
    """Declines if `inner.then(outer)` may lose a small term that the two steps keep.

    In the steps, `x` can cancel the inner shift before the outer one is added. Merged, the two
    shifts are added first.
    """
    if inner.shift is None or not inner.shift.size:
        return None
    with np.errstate(all="ignore"):
        moved = np.abs(inner.shift if outer.scale is None else inner.shift * outer.scale)
        is_scaled = outer.scale is not None and (np.abs(outer.scale) != 1).any()
        is_lost = is_scaled and moved.max(initial=0) > LARGEST_MOVED_SHIFT
        if outer.shift is not None and outer.shift.size:
            small = np.abs(outer.shift)
            # One small element among the larger ones of a trained bias is no more than noise.
            typical = np.maximum(small, min(small.max(), 1))
            ratio = min(LARGEST_MOVED_SHIFT, 0.5 / np.sqrt(float(dtype.limits.eps)))
            is_dwarfed = (moved > ratio * typical) | (moved > 2**22 * small)
            is_lost |= (is_dwarfed & (small != 0)).any()
    return Declined("a large constant would absorb a small one") if is_lost else None


def survives(data: Array, dtype: DType) -> bool:
    """Whether `dtype` holds `data` to its usual precision, with no overflow or underflow."""
    with np.errstate(all="ignore"):
        error = np.abs(np.asarray(data).astype(dtype.numpy).astype(np.float64) - data)
        return bool((error <= np.abs(data) * float(np.spacing(np.ones((), dtype.numpy)))).all())
