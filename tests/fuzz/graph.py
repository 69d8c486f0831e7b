"""Grows a random, valid graph one recipe at a time."""

import numpy as np
from xdsl.dialects.builtin import ModuleOp
from xdsl.dialects.func import FuncOp, ReturnOp
from xdsl.ir import Block, Operation, Region

from planish.dialects import dims, model, nn
from planish.dialects.dtypes import BOOL, F32, I64
from planish.dialects.errors import InvalidOp
from planish.dialects.inference import facts
from planish.dialects.op import building_detached
from planish.dialects.tensor import Tensor, UnknownRank, type_of
from planish.formats.onnx.emission import why_unwritable

SYMBOLS = (dims.named("n"), dims.named("m"))
NUMBERS = (0, 1, 1, -1, 2, 0.5, -0.5, 3, -2, 0.25)
"""Few and exact, so that neutral and equal constants are common and rounding is rare."""

MOST_ELEMENTS = 4000


class Unsuited(Exception):
    """The graph has no value that a recipe could use."""


class Graph:
    def __init__(self, seed):
        self.random = np.random.default_rng(seed)
        self.opset = self.pick(9, 11, 13, 17, 18, 21, 23, 24, 28, 29)
        self.block = Block()
        self.values = []
        for _ in range(self.pick(1, 1, 2)):
            self.argument(
                [self.pick(*SYMBOLS, 1, 2, 3, 4, 6) for _ in range(self.pick(1, 2, 2, 3, 3, 4))]
            )

    def pick(self, *choices):
        return choices[self.random.integers(len(choices))]

    def chance(self, probability=0.5):
        return self.random.random() < probability

    def argument(self, shape, dtype=F32):
        value = self.block.insert_arg(type_of(Tensor(dtype, tuple(shape))), len(self.block.args))
        self.values.append(value)
        return value

    def value(self, *dtypes, rank=range(1, 6), where=lambda tensor: True):
        """An earlier value, most often a recent one: rules match chains."""
        ranks = [rank] if isinstance(rank, int) else rank
        suited = [
            value
            for value in self.values
            if (t := facts(value)).dtype in (dtypes or [F32])
            and len(t.shape or ()) in ranks
            and where(t)
        ]
        if not suited:
            raise Unsuited
        return suited[-min(self.random.geometric(0.65), len(suited))]

    def any_value(self, **conditions):
        return self.value(F32, I64, BOOL, **conditions)

    def constant(self, *shape, dtype=F32, positive=False):
        if not all(isinstance(size, int) for size in shape):
            raise Unsuited
        numbers = [n for n in NUMBERS if n > 0] if positive else NUMBERS
        data = self.random.choice(numbers, () if self.chance(0.25) else shape)
        return nn.constant(
            np.broadcast_to(data, shape)
            .astype(np.int64 if dtype.is_integer else float)
            .astype(dtype.numpy)
        )

    def partner(self, x):
        """A value that broadcasts with `x`: a constant, a new input or an earlier value."""
        tensor = facts(x)
        if self.chance(0.35):
            return self.value(tensor.dtype, where=lambda other: other.rank <= tensor.rank)
        shape = [size if self.chance(0.3) else 1 for size in (1, *tensor.dims)]
        shape = shape[self.pick(0, 1, 1, len(shape) - 1, len(shape), len(shape)) :]
        if self.chance(0.1) and all(isinstance(size, int) or size in SYMBOLS for size in shape):
            return self.argument(shape, tensor.dtype)
        return self.constant(*(s if isinstance(s, int) else 1 for s in shape), dtype=tensor.dtype)

    def axis(self, x, extra=0):
        rank = facts(x).rank + extra
        return int(self.random.integers(-rank, rank))

    def size(self, x, axis):
        """The size of an axis as a vector of one element, the way exporters spell it."""
        return nn.Unsqueeze(nn.Gather(nn.ShapeOf(x), axis), [0]).result

    def vector(self, parts):
        values = [nn.constant([part], I64) if isinstance(part, int) else part for part in parts]
        return nn.Concat(*values, axis=0).result

    def region(self, build, *arguments):
        """A region that yields what `build` makes of its arguments."""
        block = Block(arg_types=[type_of(tensor) for tensor in arguments])
        with building_detached() as made:
            try:
                nn.Yield(*build(*block.args))
            finally:
                block.add_ops(made)
        return Region(block)

    def grow(self, recipe):
        """Adds the recipe's ops, if they are valid, small and exist at the graph's opset."""
        with building_detached() as made:
            try:
                outcome = recipe(self)
                is_valid = all(self._suits(op) for outer in made for op in outer.walk())
            except (Unsuited, InvalidOp, UnknownRank):
                is_valid = False
        if is_valid:
            self.block.add_ops(made)
            for op in [outcome] if isinstance(outcome, Operation) else outcome:
                self.values += op.results
        else:
            for op in made:
                op.drop_all_references()

    def _suits(self, op):
        if isinstance(op, nn.Yield):
            return True
        for result in op.results:
            size = facts(result).size
            if dims.substitute(size, dict.fromkeys(dims.symbols(size), 5)) > MOST_ELEMENTS:
                return False
        return not why_unwritable(op, self.opset)

    def finish(self):
        """Returns every unused value, and some used ones too."""
        made = [value for value in self.values if value.owner is not self.block]
        outputs = [value for value in made if not value.first_use or self.chance(0.08)]
        self.block.add_op(ReturnOp(*outputs))
        function = FuncOp(
            "main", (self.block.arg_types, [v.type for v in outputs]), Region(self.block)
        )
        module = ModuleOp([function])
        model.set_opsets(module, {model.STANDARD_DOMAIN: self.opset})
        return module
