"""Common subexpressions, identical constants and equal shape values."""

from collections.abc import Hashable
from functools import cached_property

from xdsl.ir import Block, Operation
from xdsl.pattern_rewriter import PatternRewriter
from xdsl.traits import IsolatedFromAbove

from planish.dialects import model, names, nn
from planish.dialects.inference import facts
from planish.dialects.op import NnOp
from planish.dialects.weights import Derived
from planish.dialects.xdsl_internals import operands_of
from planish.transforms.rewrite.options import SELECTING
from planish.transforms.rewrite.passes import Pass
from planish.transforms.rewrite.rule import EXACT, Outcome, Rule
from planish.transforms.toolkit.uses import needs_copies


class MergeWithEarlier(Rule):
    """Replaces an op by an earlier one, in sight of it, that has the same `key`."""

    numerics = EXACT

    def key(self, op: NnOp) -> Hashable | None:
        raise NotImplementedError

    @cached_property
    def _seen(self) -> dict[Block, list[dict[Hashable, NnOp]]]:
        return {}

    def match_and_rewrite(self, op: Operation, rewriter: PatternRewriter, /) -> None:
        # Every op comes here, and setting up an attempt costs more than looking for its twin.
        if isinstance(op, NnOp) and self._earlier(op):
            super().match_and_rewrite(op, rewriter)

    def match(self, op: NnOp) -> Outcome:
        earlier = self._earlier(op)
        return earlier and (needs_copies(op, earlier.results) or earlier)

    def _earlier(self, op: NnOp) -> NnOp | None:
        """Returns an earlier op with the same key, or else remembers `op` as the first."""
        if not op.results or op.parent is None or (key := self.key(op)) is None:
            return None
        tables = self._in_sight(op.parent)
        for table in tables:
            earlier = table.get(key)
            if earlier is not None and earlier.parent is not None:  # it may have died since
                return earlier
        tables[0][key] = op
        return None

    def _in_sight(self, block: Block) -> list[dict[Hashable, NnOp]]:
        """Returns the ops seen so far in `block`, and in each outer block whose values it sees."""
        if block not in self._seen:
            holder = block.parent_op()
            outer = holder.parent if holder and not holder.has_trait(IsolatedFromAbove) else None
            self._seen[block] = [{}, *(self._in_sight(outer) if outer else ())]
        return self._seen[block]


class MergeConstants(MergeWithEarlier):
    """Constants are the same when type, shape and bits are."""

    roots = (nn.Constant,)

    def key(self, op: NnOp) -> Hashable | None:
        weights = facts(op.result).weights
        # Comparing large derived weights would compute each of them twice.
        return None if isinstance(weights, Derived) else weights

    def match(self, op: NnOp) -> Outcome:
        earlier = super().match(op)
        # One that was read from an attribute has no name, and the model's own name should last.
        name = names.value_name(op.result)
        if name and isinstance(earlier, NnOp) and not names.value_name(earlier.result):
            names.set_value_name(earlier.result, name)
        return earlier


class MergeEqualShapes(MergeWithEarlier):
    """Shape values with the same symbolic contents are equal, however they were computed."""

    roots = (NnOp,)

    def key(self, op: NnOp) -> Hashable | None:
        if op.regions:
            return None  # the ops inside it come later, and cannot use its result
        tensor = facts(op.result)
        if tensor.contents is None or tensor.weights is not None or len(op.results) > 1:
            return None
        return tensor.dtype, tensor.shape, tensor.contents


class MergeCommonSubexpressions(MergeWithEarlier):
    """The same op on the same operands. Random ops, opaque ones and regions are never merged."""

    roots = (NnOp,)
    rewrites_pinned = True  # the marks are part of the key

    def key(self, op: NnOp) -> Hashable | None:
        if not operands_of(op) or op.regions or op.is_random:
            return None
        operands = frozenset(operands_of(op)) if op.commutative else tuple(operands_of(op))
        fields = frozenset([item for item in op.attributes.items() if item[0] != model.EXTRAS])
        return type(op), operands, fields, len(op.results)


class MergeDuplicates(Pass):
    """Merges identical constants, equal shape values and common subexpressions."""

    name = "nn-merge-duplicates"
    reads = SELECTING
    rules = (MergeConstants, MergeEqualShapes, MergeCommonSubexpressions)
    single_sweep = True
