"""Runs the ops of a rewrite on symbolic arrays."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from xdsl.ir import Operation, SSAValue

from planish.dialects import nn
from planish.dialects.op import NnOp
from planish.dialects.ops.plugin import PluginOp
from planish.execution.bits import may_tie
from planish.execution.errors import Failed
from planish.execution.interpreter import Interpreter
from planish.validation.rewrites.rewrite import Side
from planish.validation.solver import functions  # noqa: F401, as it gives the arrays their models
from planish.validation.solver.array import SymbolicArray, lift
from planish.validation.solver.paths import SymbolicPath
from planish.validation.solver.terms import TooLarge, Unmodelled

_STEP = 40
"""The work that running one op counts for, so that a loop ends."""


@dataclass
class SymbolicInterpreter(Interpreter):
    """An op whose operands are all numbers runs as it always does."""

    path: SymbolicPath = field(kw_only=True)

    def run_side(self, side: Side, leaves: Mapping[SSAValue, Any]) -> list[SymbolicArray] | None:
        """Returns the results, or None if an op fails."""
        values = {**leaves, **side.constants}
        try:
            for op in side.ops:
                if op.results and op.results[0] not in values:
                    values.update(zip(op.results, self.evaluate(op, values), strict=True))
        except Failed:
            return None
        return [lift(self.path, values[result]) for result in side.results]

    def evaluate(self, op: Operation, values: dict[SSAValue, Any]) -> list[Any]:
        self.path.table.spend(_STEP)
        beyond = Unmodelled(f"{op.name} is beyond the solver")
        if isinstance(op, nn.Opaque) or (isinstance(op, NnOp) and op.is_random):
            raise beyond
        given = (values[value] for value in op.operands)
        if isinstance(op, NnOp) and not op.regions and any(map(_is_symbolic, given)):
            # An op may write symbols into a copy of its data, or index that by symbols.
            tied = {v for i, v in enumerate(op.inputs) if op.slot(i).tied}
            values = {
                v: lift(self.path, values[v]) if v in tied else values[v] for v in op.operands
            }
        self.path.table.ties_are_open = isinstance(op, PluginOp) or may_tie(op)
        try:
            results = super().evaluate(op, values)
        except (Failed, TooLarge):
            raise
        except (Exception, Unmodelled) as error:
            raise (error if op.regions and isinstance(error, Unmodelled) else beyond) from error
        return [np.array(x) if _is_symbolic(x) and x.is_constant else x for x in results]


def _is_symbolic(x: Any) -> bool:
    return isinstance(x, SymbolicArray)
