"""Finds out what a region of comparisons does, by running it on every order of its arguments.

Comparisons and selections see nothing else of their operands, so that is a proof.
"""

from collections.abc import Sequence

import numpy as np
from xdsl.ir import Block, Operation, SSAValue

from planish.conversion.stablehlo_to_nn.base import convert_block, kind, stand_in
from planish.conversion.stablehlo_to_nn.views import is_fixed, number_in
from planish.dialects.dtypes import Array, DType
from planish.dialects.evaluation import evaluate
from planish.dialects.op import building_detached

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
    """Returns values for each way in which two numbers and a 0 of either sign can be ordered."""
    listed = {"b": [0, 1], "u": [0, 1, 2], "i": [-2, -1, 0, 1, 2]}
    floats = [-np.inf, -1, -0.0, 0, 1, np.inf, np.nan]
    return np.array(listed.get(dtype.kind, floats), dtype.numpy)


def probe(block: Block, arguments: Sequence[Array]) -> list[Array] | None:
    """Runs the block on each element. Returns None if it does more than compare and select."""
    if any(kind(op) not in _ORDER_ALONE for op in block.ops):
        return None
    made: list[Operation] = []
    given = Block(arg_types=block.arg_types).args
    values = dict[SSAValue, Array](zip(given, arguments, strict=True))
    try:
        with building_detached(made):
            results = convert_block(block, given)
        taken = {stand_in(x) for op in block.ops for x in op.operands} - set(given)
        if any(_is_threshold(x) for x in taken if x.owner not in made or is_fixed(x)):
            return None
        return [np.broadcast_to(evaluate(x, values), arguments[0].shape) for x in results]
    finally:
        for op in made:
            op.drop_all_references()


def _is_threshold(x: SSAValue) -> bool:
    """Whether `x` is a value from outside, or a constant that the probes do not lie around."""
    number = number_in(x)
    return number is None or not (number == 0 or number != number or number is True)
