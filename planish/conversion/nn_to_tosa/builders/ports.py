"""The inputs and outputs of a lowered function."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
from xdsl.dialects.builtin import ModuleOp
from xdsl.dialects.func import FuncOp
from xdsl.ir import Operation, SSAValue

from planish.conversion.nn_to_tosa.builders.arithmetic import rescale
from planish.conversion.nn_to_tosa.builders.tensors import dtype_of, make, offset, shape_of
from planish.dialects import model
from planish.dialects.dtypes import I64
from planish.dialects.inference import facts, set_facts, walk
from planish.dialects.op import NnOp, building_detached


def functions(module: ModuleOp) -> Iterator[FuncOp]:
    return (op for op in walk(module) if isinstance(op, FuncOp) and len(op.body.blocks) == 1)


def narrow_integers(module: ModuleOp) -> None:
    """From here on, each 64-bit tensor counts as one of 32 bits."""
    values: list[SSAValue] = [r for op in walk(module) if isinstance(op, NnOp) for r in op.results]
    values += (argument for function in functions(module) for argument in function.args)
    for value, known in [(value, facts(value)) for value in values]:
        if known.dtype is I64:
            set_facts(value, replace(known, dtype=dtype_of(value)))


def flip_unsigned(module: ModuleOp) -> None:
    """An unsigned port has its own bits, not the held ones."""
    for function in functions(module):
        block, end = function.body.block, model.returned(function)
        for argument in (x for x in block.args if offset(facts(x).dtype) and x.first_use):
            uses = list(argument.uses)
            with building_detached() as made:
                held = _flipped(argument, input_unsigned=True)
            block.insert_ops_before(made, block.first_op or end)
            for use in uses:
                use.operation.operands[use.index] = held
        for index, value in enumerate(end.operands):
            if offset(facts(value).dtype):
                with building_detached() as made:
                    end.operands[index] = _flipped(value, output_unsigned=True)
                block.insert_ops_before(made, end)


def copy_outputs(module: ModuleOp) -> None:
    """Arm's format names tensors, so each output must be an op's result of its own."""
    for end in map(model.returned, functions(module)):
        for index, value in enumerate(end.operands):
            is_computed = isinstance(value.owner, Operation) and value.owner.operands
            if end.parent and (not is_computed or value in end.operands[:index]):
                with building_detached() as made:
                    copy = make("identity", [value], dtype_of(value), shape_of(value))
                end.parent.insert_ops_before(made, end)
                end.operands[index] = copy


def _flipped(x: SSAValue, **unsigned: bool) -> SSAValue:
    """The unsigned side's zero point is the middle, and has the bits of a held 0."""
    middle = offset(dtype_of(x))
    zeros = (0, middle) if "input_unsigned" in unsigned else (middle, 0)
    return rescale(x, np.ones(()), zeros, dtype_of(x), **unsigned)
