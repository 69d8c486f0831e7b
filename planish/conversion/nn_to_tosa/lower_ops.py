"""The last step of `convert-nn-to-tosa`, which runs the lowerings and finishes the module."""

from collections.abc import Hashable
from dataclasses import replace

import numpy as np
from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Operation, SSAValue

from planish.conversion.lowering import interface, layouts
from planish.conversion.nn_to_tosa import limits
from planish.conversion.nn_to_tosa.builders.arithmetic import rescale
from planish.conversion.nn_to_tosa.builders.tensors import dtype_of, make, offset, shape_of
from planish.conversion.nn_to_tosa.target import RULES
from planish.dialects import blobs, model
from planish.dialects.dtypes import I64
from planish.dialects.inference import facts, set_facts, walk
from planish.dialects.op import NnOp, building_detached
from planish.dialects.tosa import OPS, TosaOp
from planish.transforms.rewrite.dce import erase_dead
from planish.transforms.rewrite.passes import Pass
from planish.transforms.rewrite.run import Run


class LowerOpsToTosa(Pass):
    """Lowers a module in which each op has a lowering."""

    name = "tosa-lower-ops"
    single_sweep = True

    def transform(self, module: ModuleOp, run: Run) -> bool:
        limits.require_sums_to_fit(module)
        limits.require_indices_in_range(module)
        layouts.plan(module)
        _narrow_integers(module)
        interface.make_plain(module, is_static=True)
        changed = self.run_rules(self.made(RULES, run), module, run)
        _flip_unsigned(module)
        _tidy(module)
        _copy_outputs(module)
        limits.require_level(module)
        return changed


def _narrow_integers(module: ModuleOp) -> None:
    """Makes each 64-bit tensor count as one of 32 bits."""
    values: list[SSAValue] = [r for op in walk(module) if isinstance(op, NnOp) for r in op.results]
    values += (x for function in interface.functions(module) for x in function.args)
    for value, known in [(value, facts(value)) for value in values]:
        if known.dtype is I64:
            set_facts(value, replace(known, dtype=dtype_of(value)))


def _flip_unsigned(module: ModuleOp) -> None:
    """Converts each unsigned port between its own bits and those in which TOSA holds it."""
    for function in interface.functions(module):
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


def _copy_outputs(module: ModuleOp) -> None:
    """Arm's format names tensors, so each output must be an op's result of its own."""
    for end in map(model.returned, interface.functions(module)):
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


def _tidy(module: ModuleOp) -> None:
    """Drops the views that nothing needs, and merges equal ops, such as those of one view."""
    erase_dead(walk(module), _is_tosa)
    seen: dict[Hashable, Operation] = {}
    for op in filter(_is_tosa, walk(module)):
        if isinstance(op, OPS["identity"]):
            op.results[0].replace_all_uses_with(op.operands[0])
        elif (twin := seen.setdefault(_key(op), op)) is not op:
            op.results[0].replace_all_uses_with(twin.results[0])
    erase_dead(walk(module), _is_tosa)


def _key(op: Operation) -> Hashable:
    """Tells blobs apart by their data. xDSL's `cse` goes by their keys, which may clash here."""
    properties = tuple((k, blobs.weights_of(v) or v) for k, v in op.properties.items())
    return op.parent, op.name, tuple(op.operands), properties, op.results[0].type


def _is_tosa(op: Operation) -> bool:
    return isinstance(op, TosaOp)
