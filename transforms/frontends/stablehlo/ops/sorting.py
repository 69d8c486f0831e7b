"""Sorting. ONNX's TopK is stable, so sorting by each key, the last first, sorts by all."""

from collections.abc import Sequence
from itertools import product
from typing import Any

import numpy as np
from xdsl.ir import Block, Operation

from planish.dialects import nn
from planish.dialects.dtypes import I32, I64, Array
from planish.dialects.inference import facts
from planish.transforms.frontends.stablehlo import probing
from planish.transforms.frontends.stablehlo.attributes import NoForm, number
from planish.transforms.frontends.stablehlo.base import Converter, declared
from planish.transforms.frontends.stablehlo.sizes import vector, with_facts
from planish.transforms.toolkit.build import Value, cast, tensor

_MOST_KEYS = 3


class ConvertSort(Converter):
    ops = ("sort",)

    @classmethod
    def convert(cls, op: Operation, *operands: Any, **_: Any) -> Sequence[Value]:
        axis, order = facts(operands[0]).axis(number(op, "dimension", -1)), None
        for index, descends in reversed(_keys(op.regions[0].block)):
            for key in _numbers(operands[index]):
                key = key if order is None else nn.GatherElements(key, order, axis=axis)
                count = vector(tensor(key).dims[axis : axis + 1], key)
                step = nn.TopK(key, count, axis=axis, largest=descends).results[1]
                with_facts(step, tensor(key).with_dtype(I64))
                order = step if order is None else nn.GatherElements(order, step, axis=axis).result
        return [nn.GatherElements(x, order, axis=axis) for x in operands]


def _numbers(key: Value) -> list[Value]:
    """Keys that put NaN above all numbers, on which ONNX is silent. The weakest comes first."""
    if not (dtype := tensor(key).dtype).is_float:
        return [key if dtype in (I32, I64) else cast(key, I64)]
    is_nan = nn.IsNaN(key)
    return [nn.Where(is_nan, 0, key), cast(is_nan, I32)]


def _keys(comparator: Block) -> list[tuple[int, bool]]:
    """The operands that decide, the strongest first, and whether each goes downwards."""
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
            for directions in product((False, True), repeat=len(used)):
                if _agrees(answers[0], probes, keys := list(zip(used, directions, strict=True))):
                    return keys
    raise NoForm(f"its comparator does not order by up to {_MOST_KEYS} of its operands in turn")


def _agrees(answers: Array, probes: list[Array], keys: list[tuple[int, bool]]) -> bool:
    """A comparator that holds for no pair with a NaN leaves the order of those open."""
    is_before, is_tied, has_nan = (np.full(answers.shape, start) for start in (False, True, False))
    for index, descends in keys:
        a, b = probes[2 * index : 2 * index + 2][:: -1 if descends else 1]
        is_less, is_more = (a < b) | ((a == a) & (b != b)), (b < a) | ((b == b) & (a != a))
        is_before, is_tied = is_before | (is_tied & is_less), is_tied & ~is_less & ~is_more
        has_nan |= (a != a) | (b != b)
    is_open = has_nan & (not answers[has_nan].any())
    return bool(((answers == is_before) | is_open).all())


class ConvertTopK(Converter):
    ops = ("chlo.top_k",)

    @classmethod
    def convert(cls, op: Operation, *operands: Any, **_: Any) -> Sequence[Value]:
        x, count = operands[0], [number(op, "k")]
        if facts(x).dtype.is_float:  # NaN counts as the largest
            places = nn.TopK(nn.Where(nn.IsNaN(x), np.inf, x), count).results[1]
            values = nn.GatherElements(x, places, axis=-1).result
        else:
            values, places = nn.TopK(x, count).results
        return values, cast(places, declared(op, 1).dtype)


RULES = (ConvertSort, ConvertTopK)
