"""Runs a module with the dialect's own NumPy semantics."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

from xdsl.dialects.func import FuncOp, ReturnOp
from xdsl.ir import Block, Operation, SSAValue

from planish.dialects import names, nn
from planish.dialects.op import NnOp
from planish.support.errors import PlanishError


@dataclass
class Interpreter:
    observe: Callable[[SSAValue, Any], None] | None = None
    """Called with each value as it is computed."""

    def run(self, function: FuncOp, arguments: Sequence[Any]) -> list[Any]:
        return self._run_block(function.body.block, {}, *arguments)

    def _run_block(self, block: Block, values: dict[SSAValue, Any], *arguments: Any) -> list[Any]:
        values.update(zip(block.args, arguments, strict=True))
        for op in block.ops:
            if isinstance(op, ReturnOp | nn.Yield):
                return [values[operand] for operand in op.operands]
            for result, array in zip(op.results, self._evaluate(op, values), strict=True):
                values[result] = array
                if self.observe:
                    self.observe(result, array)
        return []

    def _evaluate(self, op: Operation, values: dict[SSAValue, Any]) -> list[Any]:
        where = f"{op.name} '{names.display_name(op)}'"
        if not isinstance(op, NnOp) or isinstance(op, nn.Opaque):
            raise PlanishError(f"cannot run {where}", names.place(op))
        operands = [None if value is None else values[value] for value in op.inputs]
        bodies = [partial(self._run_block, region.block, values) for region in op.regions]
        try:
            return op.evaluate(*operands, bodies=bodies) if bodies else op.evaluate(*operands)
        except (ValueError, IndexError) as error:
            raise PlanishError(f"{where} fails: {error}", names.place(op)) from error
