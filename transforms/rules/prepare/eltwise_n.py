"""Splits an op of many operands into binary ones."""

from itertools import repeat

from xdsl.ir import SSAValue

from planish.dialects import names, nn
from planish.dialects.inference import facts
from planish.transforms.rewrite.passes import Pass
from planish.transforms.rewrite.rule import EXACT, Outcome, Rule
from planish.transforms.toolkit.build import wrapped

LINKS = {"sum": nn.Add, "mul": nn.Multiply, "min": nn.Minimum, "max": nn.Maximum}


class ChainOperands(Rule):
    """eltwise_n(a, b, c) -> (a + b) + c, and likewise for mul, min and max"""

    numerics = EXACT
    rewrites_pinned = True
    roots = (nn.EltwiseN,)

    def match(self, op: nn.EltwiseN) -> Outcome:
        terms = terms_of(op)
        chain, stem = terms[0], f"{names.display_name(op)}/{op.operation}"
        for index, term in enumerate(terms[1:], 1):
            chain = LINKS[op.operation](chain, term).named(f"{stem}_{index}").result
        return chain


def terms_of(op: nn.EltwiseN) -> list[SSAValue]:
    """Returns the terms that binary ops combine to give the result of `op`."""
    return list(map(_scaled, _aligned(op), op.coeff or repeat(1)))


def _aligned(op: nn.EltwiseN) -> list[SSAValue]:
    """Returns the operands, with the unit axes that turn `axis` into NumPy's broadcasting."""
    if op.axis is None or len(op.values) == 1:
        return list(op.values)
    shapes = [facts(value).dims for value in op.values]
    added = (range(len(old), len(new)) for old, new in zip(shapes, op.aligned(shapes), strict=True))
    return [
        nn.Unsqueeze(value, list(axes)).result if axes else value
        for value, axes in zip(op.values, added, strict=True)
    ]


def _scaled(term: SSAValue, factor: float) -> SSAValue:
    return term if factor == 1 else nn.Multiply(term, wrapped(factor, term)).result


class SplitEltwiseN(Pass):
    """Turns `eltwise_n` into a left-to-right chain of binary ops."""

    name = "nn-split-eltwise-n"
    rules = (ChainOperands,)
