"""Sorting. ONNX's TopK is stable, so sorting by each key, the last first, sorts by all."""

from collections.abc import Sequence
from itertools import product
from typing import NamedTuple

import numpy as np
from xdsl.ir import Block, Operation, SSAValue

from planish.conversion.stablehlo_to_nn import non_finite, probing
from planish.conversion.stablehlo_to_nn.attributes import NoForm, number
from planish.conversion.stablehlo_to_nn.base import converts, declared
from planish.conversion.stablehlo_to_nn.ops.elementwise import is_minus_zero, rank_among_equals
from planish.conversion.stablehlo_to_nn.sizes import vector, with_facts
from planish.dialects import nn
from planish.dialects.dtypes import I32, I64, U64, Array
from planish.dialects.inference import facts
from planish.transforms.toolkit.build import Value, cast, sliced, tensor

_MOST_KEYS = 3


class _Key(NamedTuple):
    """An operand by which a sort orders."""

    operand: int
    descends: bool
    orders_zeros: bool
    """Whether -0 is below 0, as in the total order."""


@converts("sort")
def convert_sort(op: Operation, *operands: SSAValue) -> Sequence[Value]:
    axis = facts(operands[0]).axis(number(op, "dimension", -1))
    order = _order(operands, _keys(op.regions[0].block), axis)
    return [nn.GatherElements(x, order, axis=axis) for x in operands]


def _order(operands: Sequence[Value], keys: list[_Key], axis: int) -> SSAValue:
    """Returns the positions along `axis`, sorted by the keys. The first key is the strongest."""
    order = None
    for key in reversed(keys):
        for x in _numbers(operands[key.operand], key):
            x = x if order is None else nn.GatherElements(x, order, axis=axis)
            count = vector(tensor(x).dims[axis : axis + 1], x)
            step = nn.TopK(x, count, axis=axis, largest=key.descends).results[1]
            with_facts(step, tensor(x).with_dtype(I64))
            order = step if order is None else nn.GatherElements(order, step, axis=axis).result
    assert order is not None
    return order


def _numbers(x: Value, key: _Key) -> list[Value]:
    """Returns keys, the weakest first, that put NaN above all numbers. ONNX is silent on that."""
    if not tensor(x).dtype.is_float:
        return [_as_signed(x)]
    is_nan = nn.IsNaN(x)
    signs = [rank_among_equals(x)] if key.orders_zeros else []
    return [*signs, nn.Where(is_nan, 0, x), cast(is_nan, I32)]


def _as_signed(x: Value) -> Value:
    """Maps integers to signed ones in the same order. A uint64 has its highest bit turned over."""
    if tensor(x).dtype is U64:
        x = nn.Add(x, nn.constant(1 << 63, U64))
    return x if tensor(x).dtype is I32 else cast(x, I64)


def _keys(comparator: Block) -> list[_Key]:
    """Returns the operands that decide, the strongest first."""
    pairs = list(zip(comparator.args[::2], comparator.args[1::2], strict=True))
    used = [index for index, pair in enumerate(pairs) if any(x.first_use for x in pair)]
    if 0 < len(used) <= _MOST_KEYS:
        levels = (
            probing.levels(facts(x).dtype)[: None if i in used else 1]
            for i, pair in enumerate(pairs)
            for x in pair
        )
        probes = [each.ravel() for each in np.meshgrid(*levels)] if len(pairs) <= 16 else []
        if probes and (answers := probing.probe(comparator, probes)):
            ways = [(descends, zeros) for zeros in (False, True) for descends in (False, True)]
            for keys in product(*([_Key(index, *way) for way in ways] for index in used)):
                if _agrees(answers[0], probes, keys):
                    return list(keys)
    raise NoForm(f"its comparator does not order by up to {_MOST_KEYS} of its operands in turn")


def _is_below(a: Array, b: Array, key: _Key) -> Array:
    is_below: Array = (a < b) | ((a == a) & (b != b))
    if key.orders_zeros:
        is_below |= (a == b) & np.signbit(a) & ~np.signbit(b)
    return is_below


def _agrees(answers: Array, probes: list[Array], keys: Sequence[_Key]) -> bool:
    """A comparator that holds for no pair with a NaN leaves the order of those open."""
    is_before, is_tied, has_nan = (np.full(answers.shape, start) for start in (False, True, False))
    for key in keys:
        a, b = probes[2 * key.operand : 2 * key.operand + 2]
        a, b = (b, a) if key.descends else (a, b)
        is_less, is_more = _is_below(a, b, key), _is_below(b, a, key)
        is_before, is_tied = is_before | (is_tied & is_less), is_tied & ~is_less & ~is_more
        has_nan |= (a != a) | (b != b)
    is_open = has_nan & (not answers[has_nan].any())
    return bool(((answers == is_before) | is_open).all())


@converts("chlo.top_k")
def convert_top_k(op: Operation, x: SSAValue) -> Sequence[Value]:
    """StableHLO ranks floats in the total order: NaN is the largest, and -0 is below 0."""
    count, is_largest = number(op, "k"), bool(number(op, "largest", 1))
    dtype, to = facts(x).dtype, declared(op, 1).dtype
    if dtype.kind == "i":
        values, places = nn.TopK(x, [count], largest=is_largest).results
        return values, cast(places, to)
    found: Value
    if not dtype.is_float:
        found = nn.TopK(_as_signed(x), [count], largest=is_largest).results[1]
    elif is_largest:
        found = _places_of_largest(x, count)
    else:
        last = facts(x).rank - 1
        found = sliced(_order([x], [_Key(0, False, orders_zeros=True)], last), last, 0, count)
    return nn.GatherElements(x, found, axis=-1), cast(found, to)


def _places_of_largest(x: SSAValue, count: int) -> Value:
    """Finds the places of the largest floats, without sorting them all."""
    is_nan = nn.IsNaN(x)
    key = nn.Where(is_nan, np.inf, x)
    if non_finite.is_taken_as_finite(x):
        return nn.TopK(key, [count]).results[1]
    just_below_zero = -float(facts(x).dtype.limits.smallest_subnormal)
    places = nn.TopK(nn.Where(is_minus_zero(x), just_below_zero, key), [count]).results[1]
    # NaN and infinity tie for the first places, so those come from a ranking of their own.
    ranks = nn.Add(cast(nn.Equal(key, np.inf), I32), cast(is_nan, I32))
    first_ranks, first_places = nn.TopK(ranks, [count]).results
    return nn.Where(nn.Greater(first_ranks, 0), first_places, places)
