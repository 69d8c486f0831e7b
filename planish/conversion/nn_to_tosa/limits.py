"""Refuses a model that passes a limit of TOSA's specification in whatever form it is lowered."""

import math

import numpy as np
from xdsl.dialects.builtin import ModuleOp, TensorType
from xdsl.ir import SSAValue

from planish.conversion.nn_to_tosa.builders.tensors import (
    EVERY_TYPE,
    MOST_AXES,
    Sizes,
    narrowed,
    shape_of,
)
from planish.conversion.nn_to_tosa.integer.ops import LARGEST_SUM, IntegerMatMul
from planish.dialects import names, nn
from planish.dialects.inference import facts, walk
from planish.dialects.tensor import Tensor
from planish.dialects.tosa import TosaOp
from planish.support.errors import PlanishError
from planish.transforms.rewrite.legality import STATIC_SHAPES, UNSUPPORTED, Illegal

_MOST_BYTES = 2**31 - 1
"""The most bytes in one tensor, at the level "8k"."""


def check_tensor(tensor: Tensor, is_view: bool = False) -> Illegal | None:
    if (dtype := narrowed(tensor.dtype)) not in EVERY_TYPE:
        return Illegal(UNSUPPORTED, f"TOSA has no {tensor.dtype} tensors")
    if (shape := tensor.static_shape) is None:
        return Illegal(UNSUPPORTED, f"TOSA needs static shapes, not {tensor}", STATIC_SHAPES)
    if len(shape) > MOST_AXES and not is_view:
        return Illegal(
            UNSUPPORTED, f"TOSA allows rank {MOST_AXES} at most, not {tensor}", "max_rank"
        )
    if 0 in shape:
        return Illegal(UNSUPPORTED, f"TOSA has no empty tensors, such as {tensor}")
    if math.prod(shape) * dtype.bits // 8 > _MOST_BYTES:
        return Illegal(UNSUPPORTED, f"TOSA's tensors hold less than 2 GiB, unlike {tensor}")
    return None


def require_level(module: ModuleOp) -> None:
    """Checks a lowered module, since a lowering may hold a tensor larger than its op's own."""
    for op in (op for op in walk(module) if isinstance(op, TosaOp)):
        is_tensor = isinstance(op.results[0].type, TensorType)
        if is_tensor and (reason := check_tensor(facts(op.results[0]))):
            name = names.display_name(op)
            raise PlanishError(f"'{name}' cannot be lowered: {reason}", names.place(op))


def require_sums_to_fit(module: ModuleOp) -> None:
    """Checks the layers whose 32-bit sums are the model's own tensors, and so cannot be split."""
    for op in walk(module):
        if isinstance(op, nn.ConvInteger):
            taps = tuple(range(1, facts(op.weight).rank))
            peak = _peak(op.x, op.x_zero_point) * _total(op.weight, op.weight_zero_point, taps)
        elif isinstance(op, nn.MatMulInteger) and not isinstance(op, IntegerMatMul):
            depth = (max(facts(op.rhs).rank - 2, 0),)
            peak = _peak(op.lhs, op.lhs_zero_point) * _total(op.rhs, op.rhs_zero_point, depth)
        else:
            continue
        if peak > LARGEST_SUM:
            cause = f"its sums can reach {peak:,}, and TOSA's accumulator has 32 bits"
            raise PlanishError(f"{names.describe(op)} cannot be lowered: {cause}", names.place(op))


def require_indices_in_range(module: ModuleOp) -> None:
    """Checks constant indices. ONNX fails on one out of range, but TOSA's result is undefined."""
    for op in walk(module):
        if isinstance(op, nn.Gathering | nn.Scattering) and (known := facts(op.index).weights):
            index, sizes = known.array(), np.array(_indexed_sizes(op))
            if (outside := index[(index < -sizes) | (index >= sizes)]).size:
                cause = f"its index {outside[0]} is out of range for {facts(op.data)}"
                raise PlanishError(f"{names.describe(op)}: {cause}", names.place(op))


def _indexed_sizes(op: nn.Gathering | nn.Scattering) -> int | Sizes:
    """Returns the sizes of the indexed axes, shaped to broadcast with the index."""
    shape = shape_of(op.data)
    if isinstance(op, nn.Gather | nn.GatherElements | nn.ScatterElements):
        return shape[op.axis]
    first = op.batch_dims if isinstance(op, nn.GatherND) else 0
    return shape[first : first + shape_of(op.index)[-1]]


def _peak(levels: SSAValue, zero_point: SSAValue | None) -> int:
    """Returns the furthest that a level can be from the zero point."""
    lowest, highest = facts(levels).dtype.extremes
    zero = facts(zero_point).item if zero_point else 0
    return int(highest - lowest if zero is None else max(highest - zero, zero - lowest))


def _total(weights: SSAValue, zero_point: SSAValue | None, axes: tuple[int, ...]) -> int:
    """Returns a bound on the sum along `axes` of the weights' distances from the zero point."""
    data, zero = facts(weights).weights, facts(zero_point).item if zero_point else 0
    if data is None or zero is None:
        return _peak(weights, zero_point) * math.prod(shape_of(weights)[axis] for axis in axes)
    return int(np.abs(data.array().astype(np.int16) - zero).sum(axes).max())
