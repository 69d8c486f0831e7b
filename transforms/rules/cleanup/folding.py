"""Constant folding."""

from functools import partial

import numpy as np
from xdsl.ir import SSAValue

from planish.dialects import nn
from planish.dialects.dtypes import BOOL, Array, widened
from planish.dialects.inference import facts
from planish.dialects.op import NnOp
from planish.dialects.weights import SMALL_BYTES, InMemory
from planish.dialects.xdsl_internals import operands_of
from planish.transforms.engine.passes import Pass
from planish.transforms.engine.rule import EXACT, ROUNDING, Declined, Outcome, Rule
from planish.transforms.toolkit.constants import array, derived, growth, is_constant


class FoldKnownContents(Rule):
    """A shape value whose elements inference knows, as a constant."""

    numerics = EXACT
    roots = (NnOp,)

    def match(self, op: NnOp) -> Outcome:
        tensors = [facts(result) for result in op.results]
        if not tensors or any(t.ints is None or t.weights is not None for t in tensors):
            return None
        if isinstance(op, nn.ShapeOf) and _only_shapes_random_ops(op):
            return None  # ONNX spells the two as one node, and the random replacers match them
        if _copies_for_region(op):
            return None
        arrays = (np.array(t.ints, t.dtype.numpy).reshape(t.static_shape or ()) for t in tensors)
        return [nn.constant(data) for data in arrays]


def _copies_for_region(op: NnOp) -> bool:
    """ONNX needs this copy to yield a constant. Folding it would rename that on every run."""
    is_copy = isinstance(op, nn.Identity) and is_constant(op.x)
    return is_copy and isinstance(op.result.get_user_of_unique_use(), nn.Yield)


def _only_shapes_random_ops(op: nn.ShapeOf) -> bool:
    is_free = op.x.has_more_than_one_use() or not isinstance(op.x.owner, NnOp)
    users = (use.operation for use in op.result.uses)
    return is_free and not op.field_values and all(isinstance(u, nn.RandomOfShape) for u in users)


class FoldExactOp(Rule):
    """An op on constants, where every runtime gives the same bits."""

    numerics = EXACT
    roots = (NnOp,)

    def match(self, op: NnOp) -> Outcome:
        if not operands_of(op) or not all(map(is_constant, operands_of(op))):
            return None
        if op.regions or not op.results or isinstance(op, nn.Opaque) or _copies_for_region(op):
            return None
        has_floats = any(facts(value).dtype.is_float for value in (*op.operands, *op.results))
        if (op.exactly_rounded or not has_floats) != (self.numerics is EXACT):
            return None
        if op.is_random:
            return None
        if op.is_pinned:
            return Declined("it is marked stop_value_propagation")
        if op.runtimes_differ:
            return Declined("runtimes differ on its result")
        if op.name == "nn.dequantize_linear":
            return Declined("it would undo the quantisation")
        if isinstance(op, nn.Cast) and not _fits(op):
            return Declined("a value does not fit the integer type, so runtimes differ on it")
        return self._fold(op)

    def _fold(self, op: NnOp) -> Outcome:
        tensors = [facts(result) for result in op.results]
        sizes = [t.size * t.dtype.bits // 8 for t in tensors if t.static_shape is not None]
        if len(sizes) == len(tensors):
            added = sum(size for size in sizes if isinstance(size, int))
            if too_large := growth(self.options, added, [op]):
                return too_large
            if added > SMALL_BYTES and _cannot_fail(op):
                return [_folded_later(op, index) for index in range(len(tensors))]
        elif not isinstance(op, nn.NonZero | nn.Squeeze):
            return Declined("the size of its result is not known")
        try:
            results = [InMemory(np.array(a)) for a in _evaluate(op, *map(array, op.operands))]
        except (ValueError, IndexError) as error:
            return Declined(f"it fails on its constants: {error}")
        too_large = growth(self.options, sum(result.nbytes for result in results), [op])
        return too_large or [nn.constant(result) for result in results]


class FoldRoundedOp(FoldExactOp):
    """An op on constants, whose last bit depends on the math library or the order of a sum."""

    numerics = ROUNDING


def _evaluate(op: NnOp, *operands: Array) -> list[Array]:
    given = iter(operands)
    return op.evaluate(*(None if value is None else next(given) for value in op.inputs))


def _folded_later(op: NnOp, index: int) -> SSAValue:
    tensor, results = facts(op.results[index]), partial(_evaluate, op)
    shape = tensor.static_shape or ()
    return derived(
        lambda *data: results(*data)[index], *op.operands, shape=shape, dtype=tensor.dtype
    )


def _cannot_fail(op: NnOp) -> bool:
    """Indices may be out of range, and integers may be divided by zero."""
    is_float_arithmetic = op.elementwise and facts(op.result).dtype.is_float
    return is_float_arithmetic or isinstance(op, nn.Layout | nn.Reshaping | nn.Broadcast)


def _fits(op: nn.Cast) -> bool:
    if not op.is_discontinuous or op.to is BOOL:
        return True
    limit = 2.0 ** (op.to.bits - (op.to.kind == "i"))
    data = np.trunc(widened(array(op.x)))
    return bool(((data >= (-limit if op.to.kind == "i" else 0)) & (data < limit)).all())


class FoldConstants(Pass):
    """Computes the ops whose operands are constants, where that does not grow the file."""

    name = "nn-fold-constants"
    rules = (FoldKnownContents, FoldExactOp, FoldRoundedOp)
