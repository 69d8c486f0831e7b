"""Products that read the same value become one wider product and a split."""

from collections.abc import Hashable
from functools import cached_property
from typing import TypeAlias

import numpy as np
from xdsl.ir import SSAValue

from planish.analysis.constants import array, is_constant, weights
from planish.dialects import nn
from planish.dialects.inference import facts
from planish.dialects.op import NnOp
from planish.transforms.rewrite.options import CREATING
from planish.transforms.rewrite.passes import Pass
from planish.transforms.rewrite.rule import ROUNDING, Declined, Outcome, Replace, Rule
from planish.transforms.toolkit.constants import concatenated, growth
from planish.transforms.toolkit.uses import in_block_order

_LARGEST_MERGED_BYTES = 64 << 20
"""A merged weight is held in memory while it is written."""

_Product: TypeAlias = nn.MatMul | nn.Gemm | nn.MatMulInteger | nn.Conv


def _weight_axis(op: NnOp) -> int:
    """Returns the axis of the weight that runs along the result's channels."""
    return 0 if isinstance(op, nn.Conv) or op.field_values.get("trans_b") else 1


def _width(op: NnOp) -> int:
    return weights(op.operands[1]).shape[_weight_axis(op)]


def _per_channel(op: NnOp) -> SSAValue | None:
    """Returns the bias, or the weight's zero point."""
    return None if isinstance(op, nn.MatMul) else op.inputs[-1]


def _kind(op: object) -> Hashable | None:
    """Returns a key that is equal for the ops that can merge."""
    if not isinstance(op, _Product) or not is_constant(op.operands[1]):
        return None
    weight, extra = weights(op.operands[1]), _per_channel(op)
    # Runtimes keep images in a blocked layout from one convolution to the next; a split ends that.
    if len(weight.shape) != (3 if isinstance(op, nn.Conv) else 2) or op.field_values.get("group"):
        return None
    if extra and not (is_constant(extra) and weights(extra).shape in ((), (1,), (_width(op),))):
        return None
    other_sizes = tuple(n for axis, n in enumerate(weight.shape) if axis != _weight_axis(op))
    zero_point = op.lhs_zero_point if isinstance(op, nn.MatMulInteger) else None
    fields = frozenset(op.field_values.items())
    return type(op), op.parent, op.operands[0], zero_point, weight.dtype, other_sizes, fields


class MergeSiblingProducts(Rule):
    """x @ a, x @ b, x @ c -> split(x @ [a b c]), also for gemm, integers and 1-D convolutions"""

    numerics = ROUNDING
    roots = (nn.MatMul, nn.Gemm, nn.MatMulInteger, nn.Conv)

    @cached_property
    def _searched(self) -> dict[Hashable, int]:
        """Holds when each kind was last searched, so that a wide fan-out is searched only once."""
        return {}

    def match(self, op: NnOp) -> Outcome:
        x = op.operands[0]
        kind = None if x.has_one_use() else _kind(op)
        if kind is None or self._searched.get(kind) == self.run.rewrites:
            return None
        self._searched[kind] = self.run.rewrites
        users = (use.operation for use in x.uses if use.index == 0)
        siblings = in_block_order(
            [user for user in users if isinstance(user, NnOp) and _kind(user) == kind]
        )
        if len(siblings) < 2:
            return None
        if len(siblings) == 2 and not all(map(_is_followed_by_bias, siblings)):
            return Declined("one product and a split are no fewer ops than two products")
        added = sum(weights(sibling.operands[1]).nbytes for sibling in siblings)
        if added > _LARGEST_MERGED_BYTES:
            return Declined("the merged weight would be too large to hold in memory")
        return growth(self.options, added, siblings) or _merged(siblings)


def _is_followed_by_bias(op: NnOp) -> bool:
    user = op.result.get_user_of_unique_use()
    return isinstance(user, nn.Cast) or (
        isinstance(user, nn.Add) and any(map(is_constant, user.operands))
    )


def _merged(siblings: list[NnOp]) -> Replace:
    first, widths = siblings[0], list(map(_width, siblings))
    inputs = list(first.inputs)
    inputs[1] = concatenated([op.operands[1] for op in siblings], _weight_axis(first))
    extras = list(map(_per_channel, siblings))
    if given := next(filter(None, extras), None):
        rows = (
            np.broadcast_to(array(e) if e else 0, n) for e, n in zip(extras, widths, strict=True)
        )
        inputs[-1] = nn.constant(np.concatenate([r.astype(facts(given).dtype.numpy) for r in rows]))
    axis = 1 if isinstance(first, nn.Conv) else -1
    split = nn.Split(first.with_inputs(*inputs), widths, axis=axis, results=len(widths))
    results = (op.result for op in siblings)
    return Replace(dict(zip(results, split.results, strict=True)), before=first)


class MergeSiblings(Pass):
    """Merges the products that read one value with constant weights."""

    name = "nn-merge-siblings"
    reads = CREATING | {"size_threshold"}
    rules = (MergeSiblingProducts,)
