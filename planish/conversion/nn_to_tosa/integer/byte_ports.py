"""`--convert-interface`: inputs and outputs in signed bytes, with their scales."""

import numpy as np
from xdsl.dialects.builtin import Float32Type, FloatAttr, IntegerAttr
from xdsl.dialects.func import FuncOp
from xdsl.ir import SSAValue

from planish.conversion.nn_to_tosa.builders.tensors import offset
from planish.conversion.nn_to_tosa.integer.levels import ByteQuantization, Levels
from planish.dialects import model, nn
from planish.dialects.dtypes import I8
from planish.dialects.inference import facts, set_facts
from planish.dialects.literals import WeightsAttr
from planish.dialects.op import building_detached
from planish.dialects.tensor import type_of
from planish.dialects.weights import derive
from planish.dialects.xdsl_internals import set_type

SCALE, ZERO_POINT = "planish.scale", "planish.zero_point"


def convert(function: FuncOp) -> list[model.Port]:
    """Converts the ports to bytes, and returns the float ports that stay for lack of one range."""
    inputs, outputs = model.inputs(function), model.outputs(function)
    left = [p for p in inputs if facts(p.value).dtype.is_float and not _convert_input(p)]
    for port, value in zip(outputs, model.returned(function).operands, strict=True):
        port.value = value
        if facts(value).dtype.is_float and not _convert_output(port, function):
            left.append(port)
    model.set_interface(function, inputs, outputs)
    return left


def _signed(grid: ByteQuantization) -> ByteQuantization:
    return ByteQuantization(grid.scale, grid.zero - offset(grid.dtype), I8)


def _record(port: model.Port, grid: ByteQuantization) -> None:
    port.attributes[SCALE] = FloatAttr(grid.scale, Float32Type())
    port.attributes[ZERO_POINT] = IntegerAttr(grid.zero, 32)


def _convert_input(port: model.Port) -> bool:
    users = [use.operation for use in port.value.uses]
    grids = {
        op: grid
        for op in users
        if isinstance(op, nn.QuantizeLinear) and (grid := ByteQuantization.of(op))
    }
    if len(grids) < len(users) or len(signed := set(map(_signed, grids.values()))) != 1:
        return False
    _record(port, own := signed.pop())
    if (default := port.default) is not None:
        as_bytes = derive(I8, default.shape, own.level, default)
        port.attributes[model.DEFAULT] = WeightsAttr.of(as_bytes)
    set_facts(port.value, known := facts(port.value).with_dtype(I8))
    set_type(port.value, type_of(known))
    for op, grid in grids.items():
        with building_detached() as made:
            levels = Levels(port.value, np.asarray(own.scale), 255, own.zero).rescaled(*grid)
        assert op.parent is not None
        op.parent.insert_ops_before(made, op)
        op.result.replace_all_uses_with(SSAValue.get(levels))
        op.parent.erase_op(op)
    return True


def _convert_output(port: model.Port, function: FuncOp) -> bool:
    if (levels := Levels.of_bytes(port.value)) is None:
        return False
    _record(port, grid := _signed(levels.quantization))
    with building_detached() as made:
        port.value = SSAValue.get(levels.rescaled(*grid))
    function.body.block.insert_ops_before(made, model.returned(function))
    return True
