"""Two layout ops in a row become one, or none."""

from xdsl.ir import SSAValue

from planish.dialects import dims, nn
from planish.dialects.inference import facts
from planish.dialects.op import NnOp
from planish.dialects.patterns import x
from planish.transforms.rewrite.passes import Pass
from planish.transforms.rewrite.rule import EXACT, Declined, Outcome, Rule, other_users
from planish.transforms.toolkit.constants import is_plus_zero
from planish.transforms.toolkit.reshape import keeps_order, nonzero_product, reshaped_in_one_op


def inverse_order(order: tuple[int, ...]) -> tuple[int, ...]:
    return tuple(map(order.index, range(len(order))))


def transposed(value: SSAValue, order: tuple[int, ...]) -> SSAValue:
    """`value` transposed, through the transpose that it may come from."""
    if isinstance(inner := value.owner, nn.Transpose):
        value, order = inner.x, tuple(inner.permutation[axis] for axis in order)
    return value if order == tuple(sorted(order)) else nn.Transpose(value, perm=order).result


class ComposeTransposes(Rule):
    """transpose(transpose(x)) -> transpose(x), or x"""

    numerics = EXACT
    pattern = nn.Transpose.of(nn.Transpose.of(x))

    def rewrite(self, op: nn.Transpose) -> Outcome:
        return transposed(op.x, op.permutation)


class ComposeReshapes(Rule):
    """Ops in a row that keep the order of the elements -> one, or none"""

    numerics = EXACT
    roots = (nn.Reshaping, nn.Transpose)

    def match(self, op: NnOp) -> Outcome:
        inner = op.operands[0].owner
        if not (isinstance(inner, NnOp) and keeps_order(inner) and keeps_order(op)):
            return None
        source, shape = inner.operands[0], facts(op.result).shape
        nonzero = nonzero_product(op) * nonzero_product(inner)
        if (
            shape is not None
            and facts(source).shape is not None
            and (direct := reshaped_in_one_op(source, shape, nonzero))
        ):
            return direct
        if isinstance(op, nn.Reshape):
            target = facts(op.shape).entries()
            if op.allowzero or all(dims.differ(entry, 0) for entry in target):
                return op.with_inputs(source, op.shape)
            if target == shape:
                return op.with_inputs(source, op.shape, allowzero=True)
        return Declined("no single op gives that shape for every size")


class AbsorbUnitAxes(Rule):
    """A reduction, then a reshape that only drops or restores its axes -> the reduction"""

    numerics = EXACT
    roots = (nn.Reshaping,)

    def match(self, op: nn.Reshaping) -> Outcome:
        if not isinstance(inner := op.x.owner, nn.Reduction | nn.ArgReduction):
            return None
        other = inner.with_inputs(*inner.inputs, keepdims=not inner.keepdims)
        if facts(op.result).shape is None or facts(other.result).shape != facts(op.result).shape:
            return None
        return other_users(inner, op) or other


class ComposePads(Rule):
    """pad(pad(x)) with one fill -> pad(x)"""

    numerics = EXACT
    pattern = nn.Pad.of(
        nn.Pad.of(x, ..., mode="constant").as_op("inner").alone(), ..., mode="constant"
    )

    def rewrite(self, op: nn.Pad, inner: nn.Pad, x: SSAValue) -> Outcome:
        are_zero = all(fill is None or is_plus_zero(fill) for fill in (op.fill, inner.fill))
        if op.fill is not inner.fill and not are_zero:
            return Declined("the fills may differ")
        first, second = inner.amounts(), op.amounts()
        if first is None or second is None:
            return Declined("the axes are not known")
        pairs = [(a[side], b[side]) for side in (0, 1) for a, b in zip(first, second, strict=True)]
        sums = [
            a + b for a, b in pairs if isinstance(a, int) and isinstance(b, int) and min(a, b) >= 0
        ]
        if len(sums) < len(pairs):
            return Declined("an amount is negative, or not a constant")
        return nn.Pad(x, sums, op.fill)


class ComposeLayouts(Pass):
    """Composes and cancels transposes, reshapes and pads."""

    name = "nn-compose-layouts"
    rules = (ComposeTransposes, ComposeReshapes, AbsorbUnitAxes, ComposePads)
