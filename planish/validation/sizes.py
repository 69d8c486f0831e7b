"""Chooses numbers for the open sizes of a cut."""

import math
from collections.abc import Iterator, Mapping, Sequence
from itertools import cycle
from typing import Any

import numpy as np
from xdsl.ir import BlockArgument, SSAValue

from planish.dialects import dims, nn
from planish.dialects.dims import Dim, Expr
from planish.dialects.errors import InvalidOp
from planish.dialects.inference import facts
from planish.dialects.interfaces import Interval
from planish.transforms.rewrite.rule import Rule
from planish.validation.cuts import RewriteCut, is_made_of_sizes
from planish.validation.rewrites.rewrite import Leaf, Rewrite

Choice = tuple[Sequence[int], int]
"""Numbers for the open sizes, in the order in which those appear, and one for an open rank."""

USUAL: Sequence[Choice] = (
    *(((2, 3, 5, 4), 3), ((1,), 1), ((3,), 2), ((0,), 0)),
    *(((4, 1), 4), ((1, 2), 2), ((8,), 4), ((2, 0), 2), ((0, 2), 2)),
)
LARGER: Sequence[Choice] = (((16,), 5), ((1, 32, 32, 32), 4), ((1, 224, 224), 4), ((64,), 2))
"""For ops that run at none of the usual sizes, such as a wide window."""

_LARGEST_USUAL, _LONGEST_BOUND = 8, 1 << 17
_MOST_ELEMENTS = 1 << 28
_MOST_OPEN_ELEMENTS = 1 << 22


def past_bounds(cut: RewriteCut) -> list[Choice]:
    """Returns sizes just beyond the longest slice, which keeps a shorter axis whole."""
    slices = (op for op in cut.ops if isinstance(op, nn.Slice))
    bounds = (n for op in slices for value in op.operands[1:3] for n in facts(value).ints or ())
    size = 1 + max((abs(n) for n in bounds if abs(n) < _LONGEST_BOUND), default=0)
    places = range(4) if size > _LARGEST_USUAL else ()
    return [([size if axis == place else 2 for axis in range(4)], 4) for place in places]


def is_too_large(cut: RewriteCut) -> bool:
    """Whether one value is too large to hold beside the others."""
    values = (*cut.leaves, *(result for op in cut.ops for result in op.results))
    return any(math.prod(facts(value).static_shape or ()) > _MOST_ELEMENTS for value in values)


def at_sizes(
    rule: Rule, cut: RewriteCut, choices: Sequence[Choice], given: Mapping[str, Any]
) -> Iterator[Rewrite]:
    """Yields the rewrite at each choice that the facts allow. `given` fixes arguments by name."""
    seen = set()
    for numbers, rank in choices:
        sizes, supply = dict[Expr, int](), cycle(numbers)
        pairs = zip(cut.leaves, cut.bounds, strict=True)
        try:
            leaves = tuple(_leaf(*pair, sizes, supply, rank, given) for pair in pairs)
        except (InvalidOp, ArithmeticError):
            continue
        shapes = tuple(leaf.shape for leaf in leaves)
        is_empty = 0 in sizes.values()
        chosen = (leaf.shape for leaf in leaves if facts(leaf.value).static_shape is None)
        if sum(map(math.prod, chosen)) > _MOST_OPEN_ELEMENTS or (is_empty and not rule.keeps_empty):
            continue
        if (key := (shapes, *sizes.values())) not in seen:
            seen.add(key)
            yield Rewrite(rule.name, rule.numerics, leaves, cut.before, cut.after, sizes)


def _leaf(
    value: SSAValue,
    bounds: Interval,
    sizes: dict[Expr, int],
    supply: Iterator[int],
    rank: int,
    given: Mapping[str, Any],
) -> Leaf:
    def number(dim: Dim) -> int:
        for symbol in sorted(dims.symbols(dim) - sizes.keys(), key=dims.label):
            sizes[symbol] = next(supply)
        found = dim if isinstance(dim, int) else dims.substitute(dim, sizes)
        assert isinstance(found, int)
        return found

    tensor = facts(value)
    if isinstance(value, BlockArgument) and value.name_hint in given:
        data = np.asarray(given[value.name_hint or ""], tensor.dtype.numpy)
        return Leaf(value, tensor.dtype, data.shape, bounds, data)
    known = tensor.shape if tensor.shape is not None else [dims.unknown() for _ in range(rank)]
    shape = tuple(map(number, known))
    if min(shape, default=0) < 0:
        raise InvalidOp("a size is negative")
    if not is_made_of_sizes(value):
        return Leaf(value, tensor.dtype, shape, bounds)
    data = np.array(list(map(number, tensor.contents or ())), tensor.dtype.numpy)
    return Leaf(value, tensor.dtype, shape, bounds, data.reshape(shape))
