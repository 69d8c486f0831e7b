"""Conversions between element types, and rounding to a lower precision."""

from functools import partial

import numpy as np
from xdsl.ir import Operation, SSAValue

from planish.analysis.ranges import range_of_data
from planish.conversion.stablehlo_to_nn import views
from planish.conversion.stablehlo_to_nn.attributes import NoForm, number
from planish.conversion.stablehlo_to_nn.base import converts, declared, kind
from planish.dialects import dims, nn
from planish.dialects.dtypes import BF16, F16, F64, I8, I64, DType
from planish.dialects.inference import facts
from planish.transforms.toolkit.build import Value, cast, in_32_bits, tensor
from planish.transforms.toolkit.folding import evaluated

_BY_PRECISION = {(5, 10): F16, (8, 7): BF16}
"""The types with so many bits of exponent and of mantissa."""


@converts("convert", "bitcast_convert")
def convert_type(op: Operation, x: SSAValue) -> Value:
    own, to = facts(x).dtype, declared(op).dtype
    are_alike = own is to or (own.is_integer and to.is_integer and own.bits == to.bits)
    if kind(op) == "bitcast_convert" and not are_alike:
        raise NoForm("ONNX cannot read the bits of a float, or split an element")
    return views.elementwise(partial(_converted, to=to), x)


def _converted(x: SSAValue, to: DType) -> Value:
    own = facts(x).dtype
    if own.is_float and to.is_integer:
        size = _size_in(x) if to is I64 else None
        return _saturated(x, to) if size is None else size
    if to.is_float and to.bits == 8 and own is not to:  # an overflow gives NaN or infinity
        return nn.Cast(x, to=to, saturate=False)
    return cast(x, to)


def _size_in(x: SSAValue) -> SSAValue | None:
    """Finds the size in `ceil(f64(size) / 1)`, which is how torch-mlir counts an `arange`."""
    op = x.owner
    if isinstance(op, nn.Ceil) or (isinstance(op, nn.Divide) and views.number_in(op.rhs) == 1):
        return _size_in(op.operands[0]) if facts(op.operands[0]).shape == facts(x).shape else None
    if not isinstance(op, nn.Cast) or op.to is not F64 or facts(op.x).dtype is not I64:
        return None
    sizes = facts(op.x).contents or ()
    if len(sizes) != 1 or not dims.at_most(0, sizes[0]):
        return None
    largest = dims.substitute(sizes[0], dict.fromkeys(dims.symbols(sizes[0]), dims.LARGEST_SIZE))
    return op.x if dims.at_most(largest, 2**53) else None


def _saturated(x: SSAValue, to: DType) -> Value:
    """As in XLA, a float out of range gives the nearest integer, and NaN gives 0."""
    lowest, highest = to.extremes
    if to.bits >= 8 and (data := evaluated(x)) is not None:
        low, high = range_of_data(data)
        if lowest <= low and high < highest:
            return cast(x, to)
    wide = in_32_bits(x)
    top = np.array(highest, tensor(wide).dtype.numpy)
    top = top if int(top) <= highest else np.nextafter(top, top.dtype.type(0))
    inside = nn.Clip(nn.Where(nn.IsNaN(wide), 0, wide), float(lowest), float(top))
    y = cast(cast(inside, I8) if to.bits < 8 else inside, to)  # a cast below 8 bits may round
    if int(top) == highest:
        return y
    return nn.Where(nn.Greater(wide, float(top)), nn.constant(highest, to), y)


@converts("reduce_precision")
def convert_reduce_precision(op: Operation, x: SSAValue) -> Value:
    own = declared(op).dtype
    exponent, mantissa = number(op, "exponent_bits"), number(op, "mantissa_bits")
    if exponent >= own.limits.nexp and mantissa >= own.limits.nmant:
        return x
    if (through := _BY_PRECISION.get((exponent, mantissa))) is None:
        raise NoForm("no type of ONNX's has that precision")

    def build(x: Value) -> Value:
        y = cast(cast(x, through), own)
        if exponent >= own.limits.nexp:
            return y
        # There are no subnormals: what does not round up to a normal number underflows to 0.
        least = float(through.limits.smallest_normal) * (1 - 2.0 ** -(mantissa + 2))
        return nn.Multiply(y, cast(nn.GreaterEqual(nn.Abs(x), least), own))

    return views.elementwise(build, x)
