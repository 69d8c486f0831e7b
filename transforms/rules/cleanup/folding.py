"""Constant folding."""

from xdsl.ir import Operation

from planish.analysis.constants import is_constant
from planish.dialects import nn
from planish.dialects.inference import facts
from planish.dialects.op import NnOp
from planish.dialects.xdsl_internals import operands_of
from planish.transforms.rewrite.edit import needs_cast
from planish.transforms.rewrite.options import CREATING
from planish.transforms.rewrite.passes import Pass
from planish.transforms.rewrite.rule import EXACT, ROUNDING, Declined, Outcome, Rule
from planish.transforms.toolkit.constants import growth
from planish.transforms.toolkit.folding import fold, is_foldable, known_contents, may_round


class FoldKnownContents(Rule):
    """A shape value whose elements inference knows, as a constant."""

    numerics = EXACT
    roots = (NnOp,)

    def match(self, op: NnOp) -> Outcome:
        if not op.results or facts(op.result).ints is None or _is_needed_copy(op):
            return None
        if isinstance(op, nn.ShapeOf) and _only_shapes_random_ops(op):
            return None  # ONNX spells the two as one node, and the random replacers match them
        return known_contents(op)


def _is_needed_copy(op: NnOp) -> bool:
    """Whether `op` is an identity of a constant that folding would only bring back.

    ONNX needs one to yield a constant, and a user from another dialect to get its very type.
    """
    if not isinstance(op, nn.Identity) or not is_constant(op.x):
        return False
    return isinstance(op.result.get_user_of_unique_use(), nn.Yield) or needs_cast(op.result, op.x)


def _only_shapes_random_ops(op: nn.ShapeOf) -> bool:
    is_free = op.x.has_more_than_one_use() or not isinstance(op.x.owner, NnOp)
    users = (use.operation for use in op.result.uses)
    return is_free and not op.field_values and all(isinstance(u, nn.RandomOfShape) for u in users)


class FoldExactOp(Rule):
    """An op on constants, where every runtime gives the same bits."""

    numerics = EXACT
    roots = (NnOp,)

    def match(self, op: NnOp) -> Outcome:
        if not is_foldable(op) or _is_needed_copy(op):
            return None
        if may_round(op) != (self.numerics is ROUNDING):
            return None
        if isinstance(op, nn.VendorOp):
            return Declined("a vendor's op stays as it is")
        if isinstance(op, nn.DequantizeLinear):
            return Declined("it would undo the quantisation")
        return fold(op, lambda added: growth(self.options, added, [op]))


class FoldRoundedOp(FoldExactOp):
    """An op on constants, whose last bit depends on the math library or the order of a sum."""

    numerics = ROUNDING


class FoldConstants(Pass):
    """Computes the ops whose operands are constants, where that does not grow the file."""

    name = "nn-fold-constants"
    reads = CREATING | {"size_threshold"}
    rules = (FoldKnownContents, FoldExactOp, FoldRoundedOp)

    def considers(self, op: Operation) -> bool:
        if not op.results or not (operands := operands_of(op)):
            return False
        return facts(op.results[0]).contents is not None or all(map(is_constant, operands))
