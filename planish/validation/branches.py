"""Tells whether an input leads into the branches that hold a rewrite."""

from collections.abc import Iterator, Mapping, Sequence

import numpy as np
from xdsl.ir import Operation, SSAValue

from planish.dialects import nn
from planish.dialects.dtypes import Array
from planish.execution.subgraph import reads
from planish.support.errors import PlanishError
from planish.support.traversal import reachable
from planish.validation.cuts import RewriteCut, in_order
from planish.validation.rewrites.running import StrictInterpreter
from planish.validation.rewrites.verdicts import Difference


def is_reached(cut: RewriteCut, difference: Difference) -> bool:
    """A rule may rest on a branch's condition, so an input that fails it shows nothing."""
    inputs = dict(zip(cut.leaves, difference.inputs, strict=True))
    return all(_may_be(*pair, inputs) for pair in _conditions(cut.edit.root))


def _conditions(op: Operation) -> Iterator[tuple[SSAValue, bool]]:
    while (outer := op.parent_op()) is not None:
        if isinstance(outer, nn.If):
            yield outer.operands[0], op.parent_region() is outer.regions[0]
        op = outer


def _may_be(condition: SSAValue, wanted: bool, inputs: Mapping[SSAValue, Array]) -> bool:
    def sources(value: SSAValue) -> Sequence[SSAValue]:
        op = value.owner
        return list(reads(op)) if isinstance(op, Operation) and value not in inputs else ()

    cone = set(reachable([condition], sources))
    if cone.isdisjoint(inputs):
        return True
    owners = [value.owner for value in cone.difference(inputs)]
    ops = [op for op in owners if isinstance(op, Operation)]
    if len(ops) < len(owners):  # it also reads an argument that has no value here
        return False
    values, interpreter = dict(inputs), StrictInterpreter()
    try:
        with np.errstate(all="ignore"):
            for op in in_order([condition], set(ops)):
                values.update(zip(op.results, interpreter.evaluate(op, values), strict=True))
    except PlanishError:
        return False
    return bool(values[condition].all()) is wanted
