"""Finds the old size in an op that works along an overwritten axis."""

import math
from collections.abc import Set

import numpy as np
from xdsl.ir import SSAValue

from planish.dialects import dims, nn
from planish.dialects.dims import Dim
from planish.dialects.inference import facts
from planish.dialects.op import NnOp
from planish.transforms.surgery.overwriting.sizes import LONGEST, Overwrites

_ANY_LENGTH = (
    nn.GlobalPool,
    nn.ChannelNormalization,
    nn.Blocks,
    nn.Concat,
    nn.Tile,
    nn.Pad,
    nn.BatchedProduct,
    nn.Gemm,
    nn.Einsum,
    nn.GridSample,
    nn.RoiAlign,
    nn.TopK,
    nn.STFT,
)
"""The ops whose inference demands all that they need of a length."""


class BakedSizes:
    """Finds old sizes in ops. `varying` holds the values that depend on an input or its sizes."""

    def __init__(self, sizes: Overwrites, varying: Set[SSAValue]) -> None:
        self._sizes, self._varying = sizes, varying

    def cause(self, op: NnOp, x: SSAValue, axis: int) -> str | None:
        """Why the op does not suit another length of this axis of its operand `x`."""
        old = self._sizes.before(facts(x).dims[axis])
        match op:
            case nn.Opaque() | nn.ControlFlow():
                return "is passed through, so nothing shows what it does with that size"
            case nn.Broadcast() | nn.Convolution() | nn.Resize() | nn.DFT():
                size = facts(op.result).dims[axis - facts(x).rank]
                return f"has the fixed size {size} there" if isinstance(size, int) else None
            case nn.Pool() if self._is_global(op, axis, old):
                return "has one window for the whole of the old size"
            case nn.Slice() if not self._slices_any_length(op, axis, old):
                return "has bounds that were chosen for the old size"
            case nn.Split() if self._has_fixed_parts(op, axis, old):
                return "has parts that were chosen for the old size"
            case nn.Gathering() | nn.Scattering() if not self._indexes_any_length(op, x, old):
                return "has indices that were chosen for the old size"
            case nn.ReduceSum() if self._is_divided_by_old_count(op):
                return "is divided by the old count of its terms"
            case nn.Recurrent() | nn.ReverseSequence():
                is_fixed = op.lengths is not None and op.lengths not in self._varying
                return "has fixed lengths" if is_fixed else None
            case nn.Pool() | nn.Slice() | nn.Split() | nn.Gathering() | nn.Scattering():
                return None
        if isinstance(op, _ANY_LENGTH):
            return None
        for place, other in enumerate(op.inputs):
            if other is None or not (shape := facts(other).shape):
                continue
            is_data = op.slot(place).tied or len(shape) > 1  # and no list of axes
            if is_data and old in shape and not any(map(self._sizes.changes, shape)):
                return f"has an operand of the old size, {facts(other)}"
        return None

    def _is_global(self, op: nn.Pool, axis: int, old: Dim) -> bool:
        """Whether one window spans the old size, as exporters write adaptive pooling."""
        if axis < 2 or not dims.at_most(op.kernel[axis - 2], old):
            return False
        return self._sizes.before(facts(op.result).dims[axis]) == 1

    def _slices_any_length(self, op: nn.Slice, axis: int, old: Dim) -> bool:
        if (ranges := op.ranges()) is None or axis not in ranges:
            return False
        start, end, _ = ranges[axis]
        bounds = (start, op.starts), (end, op.ends)
        return all(self._follows_length(bound, source, old) for bound, source in bounds)

    def _follows_length(self, bound: Dim, source: SSAValue, old: Dim) -> bool:
        if not isinstance(bound, int):
            return source in self._varying
        return abs(bound) >= LONGEST or _is_near_an_end(bound, old)

    def _has_fixed_parts(self, op: nn.Split, axis: int, old: Dim) -> bool:
        parts = (facts(result).dims[axis] for result in op.results)
        return len(op.results) == old or all(isinstance(part, int) for part in parts)

    def _indexes_any_length(self, op: nn.Gathering | nn.Scattering, x: SSAValue, old: Dim) -> bool:
        if op.index in self._varying:
            return True
        if not isinstance(op, nn.Gather) or x is not op.data:
            return False
        index = facts(op.index)
        known = index.ints if index.weights is None else np.ravel(index.weights.array()).tolist()
        return known is not None and all(_is_near_an_end(each, old) for each in known)

    def _is_divided_by_old_count(self, op: nn.ReduceSum) -> bool:
        shape = facts(op.x).dims
        count = self._sizes.before(dims.product(shape[axis] for axis in op.reduced_axes() or ()))
        for user in (use.operation for use in op.result.uses):
            if isinstance(count, int) and isinstance(user, nn.Divide | nn.Multiply):
                mean = count if isinstance(user, nn.Divide) else 1 / max(count, 1)
                factors = (facts(value).item or 0 for value in user.operands)
                if any(math.isclose(factor, mean, rel_tol=1e-3) for factor in factors):
                    return True
        return False


def _is_near_an_end(position: int, length: Dim) -> bool:
    """Whether an index is like a first token or a margin, and not worked out from the length."""
    return position in (0, -1) or (isinstance(length, int) and 2 * abs(position) < length)
