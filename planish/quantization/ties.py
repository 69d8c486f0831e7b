"""Stores weights once: a head that is tied to the embedding table, and those of two branches."""

from collections import defaultdict
from collections.abc import Iterable
from functools import cached_property

import numpy as np
from xdsl.ir import Block, Operation

from planish.dialects import nn
from planish.dialects.dtypes import Array
from planish.dialects.inference import facts, walk
from planish.dialects.op import NnOp
from planish.dialects.weights import Weights
from planish.quantization.streaming import slabs
from planish.transforms.rewrite.options import SELECTING
from planish.transforms.rewrite.passes import Pass
from planish.transforms.rewrite.rule import EXACT, Declined, Outcome, Replace, Rule


class TieTransposedTable(Rule):
    """A constant that is the transpose of a gathered one -> transpose(that one)"""

    numerics = EXACT
    roots = (nn.Constant,)
    _root: Operation

    @cached_property
    def _tables(self) -> dict[Weights, None]:
        ops = _whole_module(self._root)
        gathered = (facts(op.data).weights for op in ops if isinstance(op, nn.Gather))
        return dict.fromkeys(table for table in gathered if table is not None)

    def match(self, op: nn.Constant) -> Outcome:
        self._root, own = op, op.value
        if len(own.shape) != 2 or own.is_small or not own.dtype.is_float or own in self._tables:
            return None
        alike = [t for t in self._tables if (t.dtype, t.shape) == (own.dtype, own.shape[::-1])]
        for table in alike:
            if all(map(_have_same_bits, slabs(table), slabs(own, 1))):
                return nn.Transpose(nn.constant(table), perm=(1, 0))
        return Declined("the table of that shape has other values") if alike else None


def _have_same_bits(a: Array, b: Array) -> bool:
    return np.array_equal(a.view(np.uint8), b.view(np.uint8))


class HoistRepeatedConstant(Rule):
    """A large constant in a region, with an equal one in another block -> one outside them"""

    numerics = EXACT
    roots = (nn.Constant,)
    _root: Operation

    @cached_property
    def _blocks_by_weights(self) -> dict[Weights, set[Block | None]]:
        blocks = defaultdict(set)
        for op in _whole_module(self._root):
            if isinstance(op, nn.Constant) and not op.value.is_small:
                blocks[op.value].add(op.parent)
        return blocks

    def match(self, op: nn.Constant) -> Outcome:
        self._root = op
        outermost: Operation = op
        while isinstance(holder := outermost.parent_op(), NnOp):
            outermost = holder
        if outermost is op or op.value.is_small or len(self._blocks_by_weights[op.value]) < 2:
            return None
        if any(isinstance(use.operation, nn.Yield) for use in op.result.uses):
            return Declined("the region yields it")
        return Replace({op.result: nn.constant(op.value)}, before=outermost)


def _whole_module(op: Operation) -> Iterable[Operation]:
    module = op.get_toplevel_object()
    assert isinstance(module, Operation)
    return walk(module)


class TieWeights(Pass):
    """Stores equal weights once, also where one is a table and the other its transposed copy."""

    name = "nn-tie-weights"
    reads = SELECTING
    rules = (TieTransposedTable, HoistRepeatedConstant)
    single_sweep = True
