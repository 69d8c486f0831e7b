"""Finds the huge constants that only hide scores from a softmax, and makes clamping them safe."""

import math
from collections.abc import Iterable
from dataclasses import dataclass, field, replace

import numpy as np
from xdsl.dialects.func import FuncOp
from xdsl.ir import BlockArgument, Operation, SSAValue

from planish.analysis.constants import array, is_constant
from planish.analysis.masks import ABSORBING, HIDING_GAP, MASK_LEVEL, least_row_peak, level_analysis
from planish.dialects import nn
from planish.dialects.dtypes import F16, DType, widened
from planish.dialects.inference import facts
from planish.dialects.interfaces import ZERO_TO_ONE, Interval, Ranges
from planish.dialects.op import NnOp
from planish.transforms.precision.magnitudes import Constants
from planish.transforms.toolkit.reshape import padded, reshaped
from planish.transforms.toolkit.subsets import has_window

_ABSORBING = 0.9 * ABSORBING
"""A mask still absorbs scores once a factor near 1 has scaled it."""
_MOST_SUMMED = 6


def mask_value(to: DType) -> float:
    """Returns a mask's size in `to`. It hides a score, and six add up to a finite number."""
    return MASK_LEVEL if to is F16 else 2.0**124


@dataclass(frozen=True)
class Masked:
    """What is known of a tensor in which some elements may hold a mask's huge number."""

    number: float
    count: int = 1
    """How many huge numbers may have been added up in one element."""
    has_scores: bool = False
    """Whether scores were added to the huge numbers."""
    is_infinite: bool = False
    """Whether other elements may hold minus infinity."""
    may_hide_a_row: bool = True


@dataclass(eq=False)
class ClampedMask:
    """The ops that some huge constants flow through. They take 16 bits all together, or none."""

    ops: set[NnOp] = field(default_factory=set)
    values: set[SSAValue] = field(default_factory=set)
    """The constants, and the results that hold their numbers."""
    softmaxes: dict[NnOp, Masked] = field(default_factory=dict)
    """Each Softmax or Attention in which the mask ends, with what that op is given."""
    is_shown: bool = True

    @property
    def scores(self) -> list[SSAValue]:
        """The other tensors that meet the mask on its way."""
        ops = (op for op in self.ops if op not in self.softmaxes)
        return [value for op in ops for value in op.operands if value not in self.values]


def find_masks(ops: Iterable[NnOp], constants: Constants) -> list[ClampedMask]:
    """Returns the masks among `ops`, which are in order."""
    finder = _Finder(constants)
    for op in ops:
        finder.follow(op)
    found = dict.fromkeys(finder.mask_of.values())
    return [mask for mask in found if mask.is_shown and mask.softmaxes]


def _inputs_are_switches(value: SSAValue, ranges: Ranges) -> Interval | None:
    """Assumes that an integer input that multiplies a huge constant holds 0 and 1."""
    is_input = isinstance(value, BlockArgument) and isinstance(value.owner.parent_op(), FuncOp)
    return ZERO_TO_ONE if is_input and facts(value).dtype.is_integer else None


class _Finder:
    def __init__(self, constants: Constants) -> None:
        self.mask_of: dict[Operation, ClampedMask] = {}
        self._constants, self._levels = constants, level_analysis(_inputs_are_switches)
        self._masked: dict[SSAValue, Masked] = {}
        self._infinite: set[SSAValue] = set()

    def follow(self, op: NnOp) -> None:
        if (op.elementwise or _moves(op)) and any(map(self._may_be_infinite, op.operands)):
            self._infinite.update(op.results)
        computed = [value for value in op.operands if value in self._masked]
        if not computed and not self._constants.large_operands(op):
            return
        mask = self._joined(op, computed)
        large = [value for value in op.operands if self._constants.is_large(value)]
        given = {value: self._masked[value] for value in computed}
        given |= {value: Masked(self._constants.peak(value)) for value in large}
        mask.values.update(given)
        sizes = [abs(masked.number) for masked in given.values()]
        if not all(map(self._has_one_number, large)) or not _is_close(min(sizes), max(sizes)):
            mask.is_shown = False
        elif (masked := _softmax_input(op, given)) is not None:
            operand = op.inputs[3 if isinstance(op, nn.Attention) else 0]
            mask.softmaxes[op] = replace(masked, is_infinite=self._may_be_infinite(operand))
        elif (masked := self._result(op, given)) is not None:
            mask.values.update(op.results)
            self._masked.update(dict.fromkeys(op.results, masked))
            users = (use.operation for result in op.results for use in result.uses)
            mask.is_shown &= all(isinstance(user, NnOp) for user in users)
        elif not _only_tests(op, given):
            mask.is_shown = False

    def _joined(self, op: NnOp, computed: list[SSAValue]) -> ClampedMask:
        """Merges the masks that reach `op` into one, and returns it."""
        sources = (value.owner for value in computed if isinstance(value.owner, Operation))
        before = dict.fromkeys(self.mask_of[source] for source in sources)
        mask, *others = sorted(before, key=lambda each: -len(each.ops)) or [ClampedMask()]
        for other in others:
            mask.ops |= other.ops
            mask.values |= other.values
            mask.softmaxes |= other.softmaxes
            mask.is_shown &= other.is_shown
            self.mask_of.update(dict.fromkeys(other.ops, mask))
        mask.ops.add(op)
        self.mask_of[op] = mask
        return mask

    def _has_one_number(self, constant: SSAValue) -> bool:
        """Whether a constant's huge numbers are alike. Clamping would make different ones equal."""
        data = widened(array(constant))
        huge = data[np.isfinite(data) & (np.abs(data) > self._constants.largest)]
        return _is_close(float(huge.min()), float(huge.max()))

    def _may_be_infinite(self, value: SSAValue | None) -> bool:
        if value is None or not facts(value).dtype.is_float:
            return False
        if is_constant(value):
            return bool(np.isneginf(widened(array(value))).any())
        return value in self._infinite or not isinstance(value.owner, Operation)

    def _result(self, op: NnOp, given: dict[SSAValue, Masked]) -> Masked | None:
        """Describes the result, if a smaller mask value would hide the same elements of it."""
        if isinstance(op, nn.Add | nn.Subtract):
            return _sum(op, given)
        if isinstance(op, nn.Multiply):
            return self._product(op, given)
        parts = list(given.values())
        if len({masked.number > 0 for masked in parts}) > 1:
            return None
        if isinstance(op, nn.Cast):
            return parts[0] if op.to.is_float and op.to.bits >= 32 else None
        is_floor = isinstance(op, nn.Maximum | nn.Minimum | nn.Clip) and parts[0].number < 0
        if not (is_floor or _moves(op) or isinstance(op, nn.Where)):
            return None
        count = max(masked.count for masked in parts)
        return Masked(parts[0].number, count, any(masked.has_scores for masked in parts))

    def _product(self, op: nn.Multiply, given: dict[SSAValue, Masked]) -> Masked | None:
        """Describes a product whose other factor switches the mask on and off, and no more."""
        if len(others := [value for value in op.operands if value not in given]) != 1:
            return None
        (masked,), factor = given.values(), others[0]
        if (levels := self._levels(factor)) and levels <= {0, 1}:
            return masked
        if levels and levels <= {-1, 0}:
            return replace(masked, number=-masked.number)
        return masked if _is_close(facts(factor).item or 0, 1) else None


def _is_close(a: float, b: float) -> bool:
    return math.isclose(a, b, rel_tol=0.01)


def _moves(op: NnOp) -> bool:
    is_scatter = isinstance(op, nn.Scattering) and op.reduction == "none"
    return op.moves_data or is_scatter or isinstance(op, nn.Trilu | nn.Pad)


def _sum(op: nn.Add | nn.Subtract, given: dict[SSAValue, Masked]) -> Masked | None:
    first, second = given.get(op.lhs), given.get(op.rhs)
    if second and isinstance(op, nn.Subtract):
        second = replace(second, number=-second.number)
    parts = [masked for masked in (first, second) if masked]
    count, number = sum(masked.count for masked in parts), parts[0].number
    adds_up = count <= _MOST_SUMMED and number * parts[-1].number > 0
    absorbs = abs(number) >= _ABSORBING
    return Masked(number, count, has_scores=True) if adds_up and absorbs else None


def _softmax_input(op: NnOp, given: dict[SSAValue, Masked]) -> Masked | None:
    """What `op` is given, if it is a softmax to which the huge numbers mean "no weight"."""
    (value, masked), *others = given.items()
    if others or masked.number > 0:
        return None
    if isinstance(op, nn.Attention) and value is op.mask and len(op.results) <= 3:
        absorbs = masked.number <= -_ABSORBING
        if _hides_no_row(op):
            return replace(masked, may_hide_a_row=False)
        return masked if absorbs and _shows_hidden_rows(op) else None
    return masked if isinstance(op, nn.Softmax) else None


def _only_tests(op: NnOp, given: dict[SSAValue, Masked]) -> bool:
    """Whether `op` asks which elements are hidden, which clamping does not change."""
    if isinstance(op, nn.Cast):
        return op.to.kind == "b"
    if not isinstance(op, nn.Equal | nn.NotEqual):
        return False
    if any(facts(value).item == 0 for value in op.operands):
        return True
    plain = {m for m in given.values() if m.count == 1 and not m.has_scores}
    return len(plain) == 1 and all(given.get(value) in plain for value in op.operands)


def _hides_by_position(op: nn.Attention) -> bool:
    return has_window(op) or op.key_lengths is not None


def _hides_no_row(op: nn.Attention) -> bool:
    """Whether each query is shown to see a key."""
    if op.mask is None or not is_constant(op.mask) or _hides_by_position(op):
        return False
    return least_row_peak(array(op.mask)) > -HIDING_GAP


def _shows_hidden_rows(op: nn.Attention) -> bool:
    """Whether the mask alone says which rows of `query` see no key."""
    has_ranks = op.mask and facts(op.mask).shape and facts(op.query).shape
    return bool(has_ranks) and not _hides_by_position(op)


_FLOOR = -mask_value(F16) / 2


def with_even_rows(op: NnOp, masked: Masked) -> list[SSAValue | None]:
    """Returns new operands for a Softmax or an Attention, with a mask clamped for float16.

    In 32 bits a mask absorbs the scores, so a row that it hides whole comes out even. A clamped
    mask absorbs nothing, so the hidden scores are made equal.
    """
    if not isinstance(op, nn.Attention):
        return [_levelled(op.operands[0], masked)]
    assert op.mask is not None
    query = _without_hidden_queries(op, op.mask)
    return [query, op.key, op.value, _levelled(op.mask, masked), *op.inputs[4:]]


def _levelled(scores: SSAValue, masked: Masked) -> SSAValue:
    """Gives all scores that are hidden once the same number. Those hidden twice stay below it."""
    if not masked.has_scores:
        return scores
    if masked.count == 1 and not masked.is_infinite:
        return nn.Maximum(scores, _FLOOR).result
    return nn.Maximum(scores, nn.Minimum(nn.Add(scores, mask_value(F16) * 0.9), _FLOOR)).result


def _without_hidden_queries(op: nn.Attention, mask: SSAValue) -> SSAValue:
    """Zeroes each query that sees no key, which gives all its keys the same score."""
    sees_a_key = nn.Cast(nn.Greater(nn.ReduceMax(mask, [-1]), _FLOOR), to=F16).result
    if facts(op.query).rank == 4:
        return nn.Multiply(op.query, sees_a_key).result
    mask_batch, heads, rows, _ = by_head = padded(facts(sees_a_key).dims, 4)
    if heads == 1:
        return nn.Multiply(op.query, reshaped(sees_a_key, (mask_batch, rows, 1))).result
    batch, length, hidden = shape = facts(op.query).dims
    assert op.q_num_heads is not None
    query = reshaped(op.query, (batch, length, op.q_num_heads, hidden // op.q_num_heads))
    factor = nn.Transpose(reshaped(sees_a_key, by_head), perm=[0, 2, 1, 3])
    return reshaped(nn.Multiply(query, factor), shape)
