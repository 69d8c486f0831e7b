"""A slice moves up through the ops that work on each position alone, so that they do less."""

from collections.abc import Mapping
from functools import partial

from xdsl.ir import Operation, SSAValue

from planish.analysis import cost
from planish.analysis.axes import Axis
from planish.analysis.constants import is_constant
from planish.dialects import names, nn
from planish.dialects.inference import facts
from planish.dialects.op import NnOp, add_detached, building_detached
from planish.transforms.rewrite.passes import Pass
from planish.transforms.rewrite.rule import EXACT, ROUNDING, Declined, Outcome, Replace, Rule
from planish.transforms.rules.pruning.selection import Selection, selections
from planish.transforms.rules.pruning.upstream import ELEMENT_COST, Upstream, elements
from planish.transforms.toolkit.reshape import nonzero_product
from planish.transforms.toolkit.sizes import function_inputs, shape_value
from planish.transforms.toolkit.subsets import WITHOUT_WINDOW, has_window, mask_with_window, rebuilt

_OP_COST = 512
"""The cost of starting one more op, in multiply-adds."""
_LEAST_SHARE_SAVED = 0.1
"""The share of the work upstream that must be saved, to be worth more ops."""


class HoistSlice(Rule):
    """slice(f(x, y)) -> f(slice(x), slice(y)), for all the ops f that serve only the slice"""

    numerics = ROUNDING  # a kernel may sum fewer rows in another order
    roots = (nn.Slice, nn.Gather)

    def match(self, op: nn.Slice | nn.Gather) -> Outcome:
        if is_constant(op.operands[0]) or facts(op.operands[0]).can_have_contents:
            return None
        declined = None
        for selection in selections(op):
            upstream = Upstream(op, Axis(selection.axis))
            upstream.grow(partial(self._admits, selection))
            rounds = not all(member.exactly_rounded for member in upstream.members)
            if upstream.members and rounds == (self.numerics is ROUNDING):
                if _saves_work(selection, upstream):
                    return _hoisted(selection, upstream)
                declined = Declined("the new slices would cost about as much as they save")
        return declined

    def _admits(self, selection: Selection, op: NnOp) -> bool:
        if selection.may_keep_nothing and not _takes_empty_operands(op):
            return False
        # A slice between a quantised op and its DequantizeLinear would keep it from being fused.
        sources = [v.owner for v in op.operands if isinstance(v.owner, nn.DequantizeLinear)]
        is_quantized = isinstance(op, nn.LinearQuantization) or any(
            not is_constant(s.x) for s in sources
        )
        if op.is_pinned or is_quantized:
            return False
        may_round = self.numerics is ROUNDING and not self.why_not_round(op.results)
        return op.exactly_rounded or may_round


class HoistSliceExactly(HoistSlice):
    """slice(f(x, y)) -> f(slice(x), slice(y)), for ops f that every runtime rounds alike"""

    numerics = EXACT


def _takes_empty_operands(op: NnOp) -> bool:
    """Runtimes reject them in attention and convolutions, and may crash on them in an einsum."""
    if isinstance(op, nn.VendorOp):
        return False
    products, along_axes = nn.MatMul | nn.Gemm, nn.Reduction | nn.ArgReduction | nn.AlongAxis
    is_plain = isinstance(op, products | along_axes | nn.TrailingNormalization)
    return is_plain or op.elementwise or op.moves_data


def _saves_work(selection: Selection, upstream: Upstream) -> bool:
    length = cost.estimate(facts(selection.source).dims[selection.axis])
    kept = cost.estimate(selection.count) / (length or 1)
    work = sum(map(upstream.work, upstream.members))
    leaves = [(value, axis) for value, axis in upstream.leaves if not is_constant(value)]
    copied = sum(elements(value) for value, _ in leaves) - elements(selection.source)
    saved = work * (1 - kept) - ELEMENT_COST * copied * kept
    added = sum(3 if axis.is_merged else 1 for _, axis in leaves) + selection.needs_last_op - 1
    return kept < 1 and saved > (_OP_COST * added + _LEAST_SHARE_SAVED * work if added > 0 else 0)


def _hoisted(selection: Selection, upstream: Upstream) -> Replace:
    with building_detached() as first:
        shapes = _shapes_from_inputs(upstream)
    for op in first:
        add_detached(op)

    def whole(value: SSAValue | None) -> SSAValue | None:
        return value and shapes.get(value, value)

    bounds = list(map(whole, selection.op.inputs[1:]))
    parts = {(v, axis): selection.of(v, axis, bounds) for v, axis in upstream.leaves}
    caches: dict[SSAValue, SSAValue] = {}
    for op, member in reversed(upstream.members.items()):
        pairs = zip(op.inputs, member.operand_axes, strict=True)
        inputs = [parts[v, axis] if v and axis else whole(v) for v, axis in pairs]
        if isinstance(op, nn.Attention) and has_window(op):
            mask = mask_with_window(op)
            inputs[3] = selection.of(mask, Axis(facts(mask).rank - 2), bounds)
            results = list[SSAValue](op.with_inputs(*inputs, **WITHOUT_WINDOW).results)
        else:
            shape = member.axis.resized(facts(op.result).dims, selection.count)
            results = list(rebuilt(op, inputs, shape, nonzero_product(op)))
        if results[0] not in inputs and isinstance(heir := results[0].owner, NnOp):
            names.set_op_name(heir, names.op_name(op))
            names.set_origin(heir, names.origin(op))
            names.set_source(heir, names.source(op))
        for old, new in zip(op.results, results, strict=True):
            parts[old, member.axis] = new
            if isinstance(op, nn.Attention) and old is not op.result:
                caches[old] = new
    result = selection.finished(parts[selection.source, upstream.axis], bounds)
    return Replace({selection.op.result: result, **shapes, **caches}, first=first)


def _shapes_from_inputs(upstream: Upstream) -> Mapping[SSAValue, SSAValue]:
    """Reading a member's shape would keep it alive."""
    users: list[Operation] = [
        u.operation for op in upstream.members for r in op.results for u in r.uses
    ]
    inputs = function_inputs(upstream.root.result)
    return {
        op.result: shape_value(facts(op.result).entries(), *inputs, is_readable=inputs.__contains__)
        for op in users
        if isinstance(op, nn.ShapeOf)
    }


class HoistSlices(Pass):
    """Computes only the positions that a slice or a gather keeps."""

    name = "nn-hoist-slices"
    rules = (HoistSlice, HoistSliceExactly)
