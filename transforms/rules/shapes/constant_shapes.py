"""Frees reshapes and broadcasts from computed shapes."""

from xdsl.ir import SSAValue

from planish.analysis.constants import is_constant
from planish.dialects import nn
from planish.dialects.dtypes import BOOL, F16, F32, F64, I32, I64
from planish.dialects.inference import facts
from planish.dialects.ops.elementwise import Binary, Elementwise, Predicate
from planish.dialects.patterns import x, y
from planish.dialects.tensor import broadcast_shapes
from planish.transforms.rewrite.passes import Pass
from planish.transforms.rewrite.rule import EXACT, Declined, Outcome, Rule, other_users
from planish.transforms.toolkit.reshape import (
    constant_target,
    nonzero_product,
    padded,
    reshaped_in_one_op,
)

_BROADCAST_EVERYWHERE = (BOOL, I32, I64, F16, F32, F64)


class MakeReshapeTargetConstant(Rule):
    """reshape(x, computed shape) -> reshape(x, [0, 0, 12, -1]) or the like"""

    numerics = EXACT
    pattern = nn.Reshape.of(x, y)

    def rewrite(self, op: nn.Reshape, x: SSAValue, y: SSAValue) -> Outcome:
        if is_constant(y):
            return None
        shape, nonzero = facts(op.result).dims, nonzero_product(op)
        if (target := constant_target(facts(x).shape or (), shape, nonzero)) is not None:
            return nn.Reshape(x, target)
        return reshaped_in_one_op(x, shape) or Declined(
            "no constant target is right for every size"
        )


class MakeBroadcastTargetConstant(Rule):
    """broadcast(x, computed shape) -> a constant shape, with 1 for the sizes that x has"""

    numerics = EXACT
    pattern = nn.Broadcast.of(x, y)

    def rewrite(self, op: nn.Broadcast, x: SSAValue, y: SSAValue) -> Outcome:
        if is_constant(y) or facts(x).shape is None or facts(op.result).shape is None:
            return None
        shape = facts(op.result).dims
        source = padded(facts(x).dims, len(shape))
        target = [1 if size == old else size for size, old in zip(shape, source, strict=True)]
        sizes = [size for size in target if isinstance(size, int)]
        return nn.Broadcast(x, sizes, mode="bidirectional") if sizes == target else None


class BroadcastToUnsqueeze(Rule):
    """A broadcast that repeats nothing -> unsqueeze, which composes with its neighbours"""

    numerics = EXACT
    pattern = nn.Broadcast.of(x, ...)

    def rewrite(self, op: nn.Broadcast, x: SSAValue) -> Outcome:
        source, shape = facts(x).shape, facts(op.result).shape
        if source is None or shape is None or shape != padded(source, len(shape)):
            return None
        return reshaped_in_one_op(x, shape)


class ComposeBroadcasts(Rule):
    """broadcast(broadcast(x, a), b) -> broadcast(x, b), where b alone gives the same shape"""

    numerics = EXACT
    pattern = nn.Broadcast.of(nn.Broadcast.of(x, ...), y)

    def rewrite(self, op: nn.Broadcast, x: SSAValue, y: SSAValue) -> Outcome:
        direct = op.with_inputs(x, y)
        if facts(direct.result).dims != facts(op.result).dims:
            return Declined("the inner broadcast may widen the result")
        return direct


class SkipImpliedBroadcast(Rule):
    """op(broadcast(x), y) -> op(x, y), where the elementwise op broadcasts as far by itself"""

    numerics = EXACT
    roots = (Binary, Predicate, nn.Where)

    def match(self, op: Elementwise) -> Outcome:
        for index, value in enumerate(op.operands):
            if isinstance(source := value.owner, nn.Broadcast):
                operands = [*op.operands[:index], source.x, *op.operands[index + 1 :]]
                shape = broadcast_shapes(*(facts(operand).dims for operand in operands))
                if shape == facts(op.result).dims:
                    return op.with_inputs(*operands)
        return None


class ComputeBeforeBroadcast(Rule):
    """op(broadcast(a), b) -> broadcast(op(a, b)) for a constant a and a number b, which fold"""

    numerics = EXACT
    roots = (Elementwise,)

    def match(self, op: Elementwise) -> Outcome:
        spread = [v.owner for v in op.operands if isinstance(v.owner, nn.Broadcast)]
        if len(spread) != 1 or not op.exactly_rounded:
            return None
        inputs = [spread[0].x if value is spread[0].result else value for value in op.inputs]
        others = (value for value in op.operands if value is not spread[0].result)
        if not is_constant(spread[0].x) or not all(
            is_constant(v) and facts(v).size == 1 for v in others
        ):
            return None
        if (dtype := facts(op.result).dtype) not in _BROADCAST_EVERYWHERE:
            return Declined(f"not every runtime broadcasts {dtype}")
        if facts(op.result).rank != facts(spread[0].result).rank:
            return Declined("a constant adds an axis")
        fill = op.with_inputs(*inputs)
        return other_users(spread[0], op) or spread[0].with_inputs(fill, spread[0].shape)


class SimplifyShapes(Pass):
    """Makes the targets of reshapes and broadcasts constant, and drops needless broadcasts."""

    name = "nn-simplify-shapes"
    rules = (
        MakeReshapeTargetConstant,
        BroadcastToUnsqueeze,
        ComposeBroadcasts,
        MakeBroadcastTargetConstant,
        SkipImpliedBroadcast,
        ComputeBeforeBroadcast,
    )
