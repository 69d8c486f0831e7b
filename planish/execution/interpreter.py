"""Runs a module with the dialect's own NumPy semantics."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np
from xdsl.dialects.func import CallOp, FuncOp, ReturnOp
from xdsl.ir import Block, Operation, SSAValue
from xdsl.traits import SymbolTable

from planish.dialects import names, nn
from planish.dialects.errors import InvalidOp
from planish.dialects.literals import arith_weights
from planish.dialects.op import NnOp
from planish.dialects.ops.random import Random, drawing_from
from planish.execution.errors import Failed, Unsupported
from planish.execution.subgraph import reads

if TYPE_CHECKING:
    from planish.execution.reference import Reference


@dataclass
class Interpreter:
    """Runs functions. A value is an array, a list for a sequence, or None for an empty optional."""

    observe: Callable[[SSAValue, Any], None] | None = None
    """A function that is called with each value as it is computed or passed in."""
    seeds: Mapping[Operation, int] = field(default_factory=dict)
    """Seeds for random ops that have none. An op without either draws anew on each run."""
    _generators: dict[Operation, np.random.Generator] = field(default_factory=dict)
    _references: dict[Operation, Reference] = field(default_factory=dict)

    def run(self, function: FuncOp, arguments: Sequence[Any]) -> list[Any]:
        self._generators.clear()
        return self._runner(function.body.block, {})(*arguments)

    def _runner(self, block: Block, values: dict[SSAValue, Any]) -> Callable[..., list[Any]]:
        return partial(self._run_block, block, last_uses(block), values)

    def _run_block(
        self,
        block: Block,
        dying: Mapping[Operation, list[SSAValue]],
        values: dict[SSAValue, Any],
        *arguments: Any,
    ) -> list[Any]:
        self._define(values, block.args, arguments)
        for op in block.ops:
            if isinstance(op, ReturnOp | nn.Yield):
                return [values[operand] for operand in op.operands]
            self._define(values, op.results, self.evaluate(op, values))
            for value in dying.get(op, ()):
                del values[value]
        return []

    def _define(
        self, values: dict[SSAValue, Any], defined: Sequence[SSAValue], contents: Sequence[Any]
    ) -> None:
        values.update(zip(defined, contents, strict=True))
        if self.observe:
            for value in defined:
                self.observe(value, values[value])

    def evaluate(self, op: Operation, values: dict[SSAValue, Any]) -> list[Any]:
        """The results of one op. `values` holds all that it reads."""
        if isinstance(op, nn.Opaque):
            if (op.domain, op.op_type) == ("", "SequenceMap"):
                return self._map(op, values)
            return self._reference(op).run(values)
        if isinstance(op, CallOp):
            callee = SymbolTable.lookup_symbol(op, op.callee)
            if isinstance(callee, FuncOp) and not callee.is_declaration:
                return self._runner(callee.body.block, {})(*(values[v] for v in op.operands))
        if not isinstance(op, NnOp):
            if (weights := arith_weights(op)) is not None:
                return [weights.array()]
            cause = f"the built-in interpreter cannot run {names.describe(op)}"
            raise Unsupported(cause, names.place(op))
        operands = [None if value is None else values[value] for value in op.inputs]
        try:
            if isinstance(op, Random):
                with drawing_from(self._generator(op)):
                    return op.evaluate(*operands)
            bodies = [self._runner(region.block, values) for region in op.regions]
            return op.evaluate(*operands, bodies=bodies) if bodies else op.evaluate(*operands)
        except (ValueError, IndexError, ArithmeticError, MemoryError, InvalidOp) as error:
            raise Failed(f"{names.describe(op)} fails: {error}", names.place(op)) from error

    def _map(self, op: nn.Opaque, values: dict[SSAValue, Any]) -> list[Any]:
        """Runs SequenceMap here, since the reference evaluator's does not see outer values."""
        body, operands = self._runner(op.regions[0].block, values), [values[v] for v in op.operands]
        if len({len(operand) for operand in operands if isinstance(operand, list)}) != 1:
            raise Failed(f"{names.describe(op)} fails: the lengths differ", names.place(op))
        columns = (v if isinstance(v, list) else [v] * len(operands[0]) for v in operands)
        rows = [body(*arguments) for arguments in zip(*columns, strict=True)]
        return [[row[result.index] for row in rows] for result in op.results]

    def _generator(self, op: Random) -> np.random.Generator:
        """Returns the op's one stream for the run, so that each trip of a loop draws anew."""
        if op not in self._generators:
            is_given = op in self.seeds and "seed" not in op.attributes
            stream = np.random.default_rng(self.seeds[op]) if is_given else op.generator()
            self._generators[op] = stream
        return self._generators[op]

    def _reference(self, op: nn.Opaque) -> Reference:
        from planish.execution.reference import Reference  # onnx is slow to import

        if op not in self._references:
            self._references[op] = Reference(op)
        return self._references[op]


def last_uses(block: Block) -> dict[Operation, list[SSAValue]]:
    """For each op, the block's own values that nothing after it needs."""
    last: dict[SSAValue, Operation] = {}
    for op in block.ops:
        last.update((value, op) for value in reads(op) if value in last)
        last.update(dict.fromkeys(op.results, op))
    by_op = defaultdict(list)
    for value, op in last.items():
        by_op[op].append(value)
    return by_op
