"""The steps into integers, and between them."""

import numpy as np
from xdsl.ir import SSAValue

from planish.analysis.constants import array
from planish.conversion.nn_to_tosa.builders.arithmetic import apply, cast, multiply, rescale
from planish.conversion.nn_to_tosa.builders.tensors import BYTES, FLOATS, dtype_of, offset
from planish.conversion.nn_to_tosa.integer.levels import ByteQuantization
from planish.conversion.nn_to_tosa.integer.ops import Rescale, Table
from planish.conversion.nn_to_tosa.lowerings.base import TosaLowering
from planish.dialects import nn
from planish.dialects.dtypes import F32, I16
from planish.dialects.inference import facts


class TosaQuantize(TosaLowering):
    dtypes = FLOATS
    roots = (nn.QuantizeLinear,)

    @classmethod
    def why_unsupported(cls, op: nn.QuantizeLinear) -> str | None:
        return None if ByteQuantization.of(op) else "it does not give bytes with one constant scale"

    def lower(self, op: nn.QuantizeLinear) -> SSAValue:
        """The zero point comes after the rounding, which sends ties to even."""
        grid = ByteQuantization.of(op)
        assert grid is not None
        steps = multiply(cast(op.x, F32), 1 / grid.scale)
        if (zero := grid.zero - offset(grid.dtype)) % 2:
            return rescale(cast(steps, I16), np.ones(()), (0, grid.zero), grid.dtype)
        return apply("cast", apply("add", steps, zero) if zero else steps, to=grid.dtype)


class TosaDequantize(TosaLowering):
    dtypes = BYTES
    roots = (nn.DequantizeLinear,)

    @classmethod
    def why_unsupported(cls, op: nn.DequantizeLinear) -> str | None:
        return None if ByteQuantization.of(op) else "it does not have one constant scale"

    def lower(self, op: nn.DequantizeLinear) -> SSAValue:
        grid = ByteQuantization.of(op)
        assert grid is not None
        held, zero = apply("cast", op.x, to=F32), grid.zero - offset(grid.dtype)
        steps = apply("sub", held, zero) if zero else held
        return cast(multiply(steps, grid.scale), dtype_of(op.result))


class TosaRescale(TosaLowering):
    roots = (Rescale,)

    def lower(self, op: Rescale) -> SSAValue:
        own, factors = dtype_of(op.x), array(op.factors)
        is_same = op.input_zero - offset(own) == op.output_zero - offset(op.to)
        if is_same and own.bits == op.to.bits and (factors == 1).all():
            return apply("identity", op.x, to=op.to)
        return rescale(op.x, factors, (op.input_zero, op.output_zero), op.to)


class TosaTable(TosaLowering):
    roots = (Table,)

    def lower(self, op: Table) -> SSAValue:
        return apply("table", op.x, to=facts(op.entries).dtype, parameters=[op.entries])


RULES = (TosaQuantize, TosaDequantize, TosaRescale, TosaTable)
