"""Builds an op again for some of the positions along an axis."""

from collections.abc import Sequence

import numpy as np
from xdsl.ir import SSAValue

from planish.dialects import nn
from planish.dialects.dims import Dim, Shape
from planish.dialects.dtypes import BOOL
from planish.dialects.errors import require
from planish.dialects.inference import facts
from planish.dialects.op import NnOp
from planish.transforms.toolkit.reshape import repeated, reshaped, reshaped_in_one_op
from planish.transforms.toolkit.sizes import function_inputs, shape_value

WITHOUT_WINDOW = {"is_causal": False, "left_window_size": -1, "right_window_size": -1}
"""The fields of an attention that hides keys by its mask alone."""


def spells_its_shape(op: NnOp) -> bool:
    """Whether the op depends on the sizes of its result, so that `rebuilt` reads one operand."""
    if isinstance(op, nn.Tile):
        has_ranks = facts(op.result).shape is not None and facts(op.x).shape is not None
        return has_ranks and op.only_broadcasts
    names_axes = isinstance(op, nn.Squeeze | nn.Unsqueeze) and op.axes is not None
    return isinstance(op, nn.Reshaping | nn.Broadcast) and not names_axes


def rebuilt(
    op: NnOp, inputs: Sequence[SSAValue | None], shape: Shape, nonzero: Dim = 1
) -> Sequence[SSAValue]:
    """Returns the results of `op` on `inputs`. The first has `shape`, and `nonzero` is never 0."""
    if not spells_its_shape(op):
        return op.with_inputs(*inputs).results
    x = inputs[0] or op.operands[0]
    if isinstance(op, nn.Broadcast | nn.Tile):
        return [repeated(x, shape, x)]
    return [reshaped_in_one_op(x, shape, nonzero) or reshaped(x, shape)]


def has_window(op: NnOp) -> bool:
    """Whether it is an attention that hides keys by their distance from the query."""
    return isinstance(op, nn.Attention) and any(
        getattr(op, field) != value for field, value in WITHOUT_WINDOW.items()
    )


def mask_with_window(op: nn.Attention) -> SSAValue:
    """Returns the op's mask, which also hides what its fields do."""
    past = 0 if op.past_key is None else facts(op.past_key).dims[2]
    queries, keys = facts(op.query).dims[-2], past + facts(op.key).dims[-2]

    def size(length: Dim) -> nn.Squeeze:
        return nn.Squeeze(shape_value([length], *function_inputs(op.key), op.key), [0])

    query = nn.Unsqueeze(nn.Range(size(past), size(past + queries), 1), [1])
    key = nn.Range(0, size(keys), 1)
    tests: list[NnOp] = []
    if op.is_causal or op.right_window_size >= 0:
        last = query if op.is_causal else nn.Add(query, op.right_window_size)
        tests.append(nn.LessEqual(key, last))
    if op.left_window_size >= 0:
        tests.append(nn.GreaterEqual(key, nn.Subtract(query, op.left_window_size)))
    visible = (nn.LogicalAnd(*tests) if len(tests) > 1 else tests[0]).result
    if op.mask is None:
        return visible
    mask = facts(op.mask)
    require(mask.dims[-1:] == (keys,) and not mask.dtype.is_integer, "the mask may be short")
    if mask.dtype is BOOL:
        return nn.LogicalAnd(visible, op.mask).result
    return nn.Where(visible, op.mask, -np.inf).result
