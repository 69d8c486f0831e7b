"""The constant folder: every rule that computes an op ahead of time does it here."""

from collections.abc import Callable
from contextlib import suppress
from fractions import Fraction

import numpy as np
from xdsl.ir import SSAValue

from planish.analysis.constants import array, is_constant, weights
from planish.dialects import nn
from planish.dialects.dtypes import Array
from planish.dialects.evaluation import evaluate
from planish.dialects.inference import facts
from planish.dialects.op import NnOp
from planish.dialects.ops.elementwise import Unary
from planish.dialects.ops.unspecified import why_unordered
from planish.dialects.weights import SMALL_BYTES, Derived, InMemory, Weights
from planish.dialects.xdsl_internals import operands_of
from planish.transforms.rewrite.rule import Declined
from planish.transforms.toolkit.constants import derived

_FREE_STEPS = 1 << 24
_STEPS_PER_BYTE = 64
_MOST_PARTS_APART = 16
_LONGEST_FORMULA = 4


class _Unspecified(ValueError):
    """The op has no one result on its operands."""


def is_foldable(op: NnOp) -> bool:
    """Whether `op` is a function of constants alone."""
    operands = operands_of(op)
    if not operands or not all(map(is_constant, operands)):
        return False
    return bool(op.results) and not op.regions and not op.is_random


def may_round(op: NnOp) -> bool:
    """Whether the last bits of a foldable op depend on who computes it."""
    has_floats = any(facts(value).dtype.is_float for value in (*op.operands, *op.results))
    return has_floats and not op.exactly_rounded and not _has_exact_result(op)


def known_contents(op: NnOp) -> list[SSAValue] | None:
    """Returns the results as constants, where inference knows their elements."""
    tensors = [facts(result) for result in op.results]
    if not tensors or any(t.ints is None or t.weights is not None for t in tensors):
        return None
    arrays = (np.array(t.ints, t.dtype.numpy).reshape(t.static_shape or ()) for t in tensors)
    return [nn.constant(data) for data in arrays]


def fold(op: NnOp, too_large: Callable[[int], Declined | None]) -> list[SSAValue] | Declined:
    """Returns the results of a foldable op as constants. `too_large` judges their bytes."""
    if op.runtimes_differ:
        return Declined("runtimes differ on its result")
    tensors = [facts(result) for result in op.results]
    sizes = [t.size * t.dtype.bits // 8 for t in tensors if t.static_shape is not None]
    if len(sizes) == len(tensors):
        added = sum(size for size in sizes if isinstance(size, int))
        if declined := too_large(added) or _too_much_work(op, added):
            return declined
        # Each part that is folded later computes all the parts again.
        is_crumbled = len(sizes) > max(_MOST_PARTS_APART, added // (64 * SMALL_BYTES))
        if added > SMALL_BYTES and _cannot_fail(op) and not is_crumbled:
            return [_folded_later(op, result.index) for result in op.results]
    elif not isinstance(op, nn.NonZero | nn.Squeeze):
        return Declined("the size of its result is not known")
    elif declined := _too_much_work(op, 0):
        return declined
    try:
        arrays = _specified(op, *(None if v is None else array(v) for v in op.inputs))
    except _Unspecified as reason:
        return Declined(f"{reason}, so runtimes may differ on it")
    except (ValueError, IndexError) as error:
        return Declined(f"it fails on its constants: {error}")
    results = [InMemory(np.array(data)) for data in arrays]
    return too_large(sum(r.nbytes for r in results)) or [nn.constant(r) for r in results]


def evaluated(value: SSAValue) -> Array | None:
    """Returns the data of a constant, or of a short formula over constants not yet folded."""
    with suppress(ValueError):  # an operand is not constant, or an integer is divided by zero
        return evaluate(value, {}, through=_is_cheap, depth=_LONGEST_FORMULA, compute=_specified)
    return None


def _is_cheap(op: NnOp) -> bool:
    """Whether `op` is elementwise, of a known and modest size, and the same on every runtime."""
    if not op.elementwise or op.runtimes_differ:
        return False
    return facts(op.result).static_shape is not None and not _too_much_work(op, 0)


def _too_much_work(op: NnOp, result_bytes: int) -> Declined | None:
    """A few bytes can describe a huge computation with a small result."""
    steps = op.steps_to_compute(*(value and facts(value).static_shape for value in op.inputs))
    if steps <= _FREE_STEPS:
        return None
    held = sum(_bytes_read(data) for value in op.operands if (data := facts(value).weights))
    is_in_proportion = steps <= _FREE_STEPS + _STEPS_PER_BYTE * (held + result_bytes)
    return None if is_in_proportion else Declined("it takes far more work than its size suggests")


def _bytes_read(data: Weights) -> int:
    return sum(map(_bytes_read, data.sources)) if isinstance(data, Derived) else data.stored_bytes


def _specified(op: NnOp, *inputs: Array | None) -> list[Array]:
    """Computes `op`, or raises if its specification leaves the result open."""
    with np.errstate(all="ignore"):
        if reason := op.why_unspecified(*inputs):
            raise _Unspecified(reason)
    results = op.evaluate(*inputs)
    # Where a sum meets infinities or has no terms, NaN depends on the steps that a kernel takes.
    if not (op.elementwise or op.exactly_rounded) and why_unordered(*results):
        raise _Unspecified("its result holds NaN")
    return results


def _folded_later(op: NnOp, index: int) -> SSAValue:
    """Returns a constant that is computed when it is written, when `op` has lost its operands."""
    tensor, present = facts(op.results[index]), [value is not None for value in op.inputs]

    def result(*operands: Array) -> Array:
        given = iter(operands)
        return op.evaluate(*(next(given) if is_there else None for is_there in present))[index]

    return derived(result, *op.operands, shape=tensor.static_shape or (), dtype=tensor.dtype)


def _cannot_fail(op: NnOp) -> bool:
    """Indices may be out of range, integers may be divided by zero, and NaN has no order."""
    if isinstance(op, nn.Sign | nn.Clip):
        return False
    is_float_arithmetic = op.elementwise and facts(op.result).dtype.is_float
    return is_float_arithmetic or isinstance(op, nn.Layout | nn.Reshaping | nn.Broadcast)


_MOST_ELEMENTS = 64
"""Exact results matter where they are sizes, which are few."""

_SUMS = (nn.ReduceSum, nn.ReduceL1, nn.ReduceSumSquare, nn.ReduceProd, nn.Accumulation, nn.MatMul)


def _has_exact_result(op: NnOp) -> bool:
    """Whether every correct library gives the same bits for `op`, whose operands are constants."""
    if not isinstance(op, (nn.Power, nn.Range, Unary, *_SUMS)):
        return False
    if not facts(op.result).dtype.is_float or facts(op.result).dtype.bits < 16:
        return False
    if any(weights(value).size > _MOST_ELEMENTS for value in op.operands):
        return False
    data = [array(value).astype(np.float64) for value in op.operands]
    if not all(np.isfinite(operand).all() for operand in data):
        return False
    largest_whole = 2 / float(facts(op.result).dtype.limits.eps)
    if isinstance(op, nn.Range):
        return _are_whole(*data) and max(np.abs(x).max(initial=0) for x in data) < largest_whole / 2
    try:
        result = op.evaluate(*(array(v) if v else None for v in op.inputs))[0].astype(np.float64)
    except (ValueError, IndexError):
        return False
    if isinstance(op, nn.Power):
        return all(_is_power(*numbers) for numbers in np.broadcast(*data, result))
    if isinstance(op, Unary):  # such as exp(0) and log(1)
        is_fixed_point = (data[0] == 0) | ((data[0] == 1) & (result == 0))
        return bool((is_fixed_point & np.isin(result, (0, 1))).all())
    # With positive whole terms, no partial result is larger than the last.
    terms = data if isinstance(op, nn.MatMul) else data[:1]
    is_positive = all((operand > 0).all() for operand in terms)
    return is_positive and _are_whole(*terms) and bool((result < largest_whole).all())


def _are_whole(*arrays: Array) -> bool:
    return all((data == np.trunc(data)).all() for data in arrays)


def _is_power(base: float, exponent: float, result: float) -> bool:
    power = Fraction(exponent)
    if not (base > 0 and 0 < result < np.inf) or power.denominator > 4 or abs(power) > 64:
        return False
    return Fraction(result) ** power.denominator == Fraction(base) ** power.numerator
