"""Computes on integers of any type in another type, for which more devices have the op."""

from xdsl.ir import SSAValue

from planish.dialects import nn
from planish.dialects.dtypes import F32, F64, I32, I64, DType
from planish.dialects.op import NnOp
from planish.transforms.decompositions.base import Decomposition
from planish.transforms.rewrite.rule import EXACT, Outcome
from planish.transforms.toolkit.build import Value, cast, tensor

_LAST_RESORT = 32


class _InAnotherType(Decomposition):
    """Encodes the operands that have the op's own type, and decodes such a result."""

    numerics = EXACT
    penalty = 4

    def takes(self, dtype: DType) -> bool:
        return dtype.is_integer and dtype not in (I32, I64) and dtype.bits >= 8

    def wide_type(self, op: NnOp, dtype: DType) -> DType | None:
        return I64 if dtype.bits > 32 else I32

    def encoded(self, x: Value, wide: DType) -> Value:
        return cast(x, wide)

    def decoded(self, x: Value, dtype: DType) -> Value:
        return cast(x, dtype)

    def decompose(self, op: NnOp) -> Outcome:
        tied = {i: v for i, v in enumerate(op.inputs) if v and op.slot(i).tied}
        dtype = tensor(next(iter(tied.values()))).dtype
        if not self.takes(dtype) or (wide := self.wide_type(op, dtype)) is None:
            return None
        inputs = (self.encoded(tied[i], wide) if i in tied else v for i, v in enumerate(op.inputs))
        pairs = zip(op.results, op.with_inputs(*inputs).results, strict=True)
        return [self._restored(old, new, dtype) for old, new in pairs]

    def _restored(self, old: SSAValue, new: SSAValue, dtype: DType) -> Value:
        return self.decoded(new, dtype) if tensor(old).dtype is dtype else new


class WrapInSignedIntegers(_InAnotherType):
    """op(x) -> cast(op(cast(x))), for an op whose low bits follow from its operands' low bits"""

    roots = (
        *(nn.Add, nn.Subtract, nn.Multiply, nn.Negate, nn.MatMul, nn.Einsum, nn.CumSum),
        *(nn.Equality, nn.Where, nn.Pad, nn.Trilu),
    )


class DivideInSignedIntegers(_InAnotherType):
    """a / b -> cast(cast(a) / cast(b)), in int64, for uint32"""

    roots = (nn.Divide,)

    def wide_type(self, op: NnOp, dtype: DType) -> DType | None:
        return I64 if dtype.bits == 32 else None


class CompareSignedIntegers(_InAnotherType):
    """op(x) -> the same on signed integers in the same order, for an op that only compares"""

    roots = (
        *(nn.Less, nn.LessEqual, nn.Greater, nn.GreaterEqual, nn.Maximum, nn.Minimum, nn.Clip),
        *(nn.ReduceMax, nn.ReduceMin, nn.ArgMax, nn.ArgMin, nn.TopK),
    )

    def wide_type(self, op: NnOp, dtype: DType) -> DType | None:
        # The extreme of no elements would be that of the wider type.
        is_lost = isinstance(op, nn.Reduction) and dtype.bits < 32
        return None if is_lost else super().wide_type(op, dtype)

    def encoded(self, x: Value, wide: DType) -> Value:
        is_same_width = tensor(x).dtype.bits == wide.bits
        return _top_bit_flipped(cast(x, wide)) if is_same_width else cast(x, wide)

    def decoded(self, x: Value, dtype: DType) -> Value:
        return cast(_top_bit_flipped(x) if tensor(x).dtype.bits == dtype.bits else x, dtype)


class SelectIntegersAsFloats(_InAnotherType):
    """op(x) -> cast(op(cast(x))), for an op that picks among integers which a float holds"""

    roots = (nn.Pad, nn.Tile, nn.GatherND, nn.ArgReduction, nn.DepthToSpace, nn.SpaceToDepth)
    penalty = _LAST_RESORT

    def takes(self, dtype: DType) -> bool:
        return dtype.kind in "biu" and dtype.bits <= 32

    def wide_type(self, op: NnOp, dtype: DType) -> DType | None:
        return F64 if dtype.bits == 32 else F32


class PadInHalves(Decomposition):
    """pad(x) in int64 -> pad(high half) * 2^32 + pad(low half), each in float64"""

    numerics = EXACT
    roots = (nn.Pad,)
    penalty = _LAST_RESORT

    def decompose(self, op: nn.Pad) -> Outcome:
        if tensor(op).dtype is not I64:
            return None

        def halves(x: Value) -> list[Value]:
            high = nn.Divide(x, 1 << 32)
            return [cast(high, F64), cast(nn.Subtract(x, nn.Multiply(high, 1 << 32)), F64)]

        pairs = zip(halves(op.x), halves(op.fill) if op.fill else (None, None), strict=True)
        high, low = (op.with_inputs(x, op.pads, fill, *op.inputs[3:]) for x, fill in pairs)
        return nn.Add(nn.Multiply(cast(high, I64), 1 << 32), cast(low, I64))


class IndexOfTopOne(Decomposition):
    """arg_max(x) of integers -> the index that top_k(x, 1) gives, and likewise arg_min"""

    numerics = EXACT
    roots = (nn.ArgReduction,)
    penalty = _LAST_RESORT

    def decompose(self, op: nn.ArgReduction) -> Outcome:
        if op.select_last_index or not tensor(op.x).dtype.is_integer:
            return None
        index = nn.TopK(op.x, [1], axis=op.axis, largest=isinstance(op, nn.ArgMax)).results[1]
        return index if op.keepdims else nn.Squeeze(index, [op.axis])


def _top_bit_flipped(x: Value) -> Value:
    """The sum wraps around, and unlike an exclusive or it needs no opset 18."""
    dtype = tensor(x).dtype
    return nn.Add(x, nn.constant(dtype.extremes[0], dtype))
