"""Finds out what a region of comparisons does, by running it on every order of its arguments.

Comparisons and selections see nothing else of their operands, so that is a proof.
"""

from collections.abc import Sequence

import numpy as np
from xdsl.ir import Block, Operation, SSAValue

from planish.dialects import nn
from planish.dialects.dtypes import Array, DType
from planish.dialects.op import NnOp, drafting
from planish.transforms.frontends.stablehlo.base import convert_block, kind, stand_in
from planish.transforms.frontends.stablehlo.views import is_fixed, number_in

_ORDER_ALONE = (
    "compare",
    "select",
    "and",
    "or",
    "xor",
    "not",
    "return",
    "constant",
    "maximum",
    "minimum",
)


def levels(dtype: DType) -> Array:
    """Enough for each way in which two numbers and a 0 can be ordered."""
    listed = {"b": [0, 1], "u": [0, 1, 2], "i": [-2, -1, 0, 1, 2]}
    return np.array(listed.get(dtype.kind, [-np.inf, -1, 0, 1, np.inf, np.nan]), dtype.numpy)


def probe(block: Block, arguments: Sequence[Array]) -> list[Array] | None:
    """What the block returns for each element. None if it does more than compare and select."""
    if any(kind(op) not in _ORDER_ALONE for op in block.ops):
        return None
    made: list[Operation] = []
    try:
        with drafting(made):
            given = [nn.constant(np.ravel(each)) for each in arguments]
            results = convert_block(block, given)
            others = {stand_in(x) for op in block.ops for x in op.operands} - set(given)
        if any(
            _is_threshold(x)
            for x in others
            if x.owner not in made or isinstance(x.owner, nn.Constant)
        ):
            return None
        return [np.broadcast_to(_value(x), np.size(arguments[0])) for x in results]
    finally:
        for op in made:
            op.drop_all_references()


def _is_threshold(x: SSAValue) -> bool:
    """A constant that the probes do not lie around."""
    number = number_in(x) if is_fixed(x) else None
    return number is None or not (number == 0 or number != number or number is True)


def _value(x: SSAValue) -> Array:
    op = x.owner
    assert isinstance(op, NnOp)
    return op.evaluate(*(None if each is None else _value(each) for each in op.inputs))[0]
