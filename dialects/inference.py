"""Keeps the facts about each value: its declared type, refined by its op's inference.

Facts are cached on the value. A rewrite keeps every value's meaning, so they never become wrong,
only less sharp than they could be; `refresh` catches up. Code that is not ours may change an op in
place, so `forget_all` drops the cache wherever such code may have run.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any, TypeGuard, TypeVar

import numpy as np
from xdsl.ir import Block, Operation, SSAValue

from planish.dialects import dims, names
from planish.dialects.dims import Dim
from planish.dialects.dtypes import BOOL, I64, UNKNOWN, DType
from planish.dialects.errors import InvalidOp, PastLimit
from planish.dialects.literals import arith_weights
from planish.dialects.tensor import LARGEST_RANK, Tensor, imprecision, tensor_from_type
from planish.dialects.xdsl_internals import Attachment, operands_of, walk
from planish.support.errors import PlanishError

if TYPE_CHECKING:
    from planish.dialects.op import NnOp

__all__ = ["combine", "facts", "forget", "forget_all", "infer", "refresh", "set_facts", "walk"]

Op = TypeVar("Op", bound="NnOp")
T = TypeVar("T")

_WIDEST_UNCACHED = 16

_FACTS = Attachment[Tensor]("facts")


def facts(value: SSAValue) -> Tensor:
    """What is known about `value`."""
    try:
        return _FACTS.of(value)
    except AttributeError:
        _infer_with_ancestors(value)
        return _FACTS.of(value)


def set_facts(value: SSAValue, tensor: Tensor) -> None:
    _FACTS.set(value, tensor)


def _infers(op: Operation | Block) -> TypeGuard[NnOp]:
    return hasattr(op, "infer_results")


def _infer_with_ancestors(value: SSAValue) -> None:
    pending, entered = [value], set()  # a stack, since a chain of ops can be long
    while pending:
        value = pending[-1]
        owner = value.owner
        if _FACTS.get(value):
            pending.pop()
        elif not _infers(owner):
            weights = arith_weights(owner)
            set_facts(
                value, tensor_from_type(value.type) if weights is None else Tensor.of(weights)
            )
        elif missing := [v for v in operands_of(owner) if not _FACTS.get(v)]:
            if owner in entered:
                raise InvalidOp("depends on its own result")
            entered.add(owner)
            pending += missing
        else:
            infer(owner)


def infer(op: NnOp) -> None:
    """Runs the op's inference and adds the outcome to what was known about its results."""
    newer_than = dims.next_serial()
    for result, inferred in zip(op.results, op.infer_results(), strict=False):
        known = _FACTS.get(result) or op.declared(result)
        set_facts(result, combine(inferred, known, newer_than))


def combine(inferred: Tensor, known: Tensor, newer_than: float = float("inf")) -> Tensor:
    """The sharper parts of two descriptions of one value; `known` itself if nothing is new.

    A symbol made after `newer_than` stands for "no idea", and never displaces an older one.
    """
    clash = UNKNOWN not in (inferred.dtype, known.dtype) and inferred.dtype is not known.dtype
    shape = known.shape if inferred.shape is None else inferred.shape
    if known.shape is not None and shape is not None and shape != known.shape:
        pairs = list(zip(shape, known.shape, strict=False))
        clash |= len(shape) != len(known.shape)
        clash |= any(isinstance(a, int) and isinstance(b, int) and a != b for a, b in pairs)
        shape = tuple(_sharper(a, b, newer_than) for a, b in pairs)
    if clash:
        raise InvalidOp(f"the result is declared as {known}, but the operands give {inferred}")
    contents = known.contents if inferred.contents is None else inferred.contents
    if known.contents is not None and contents is not None and contents != known.contents:
        both = zip(contents, known.contents, strict=True)
        contents = tuple(_sharper(a, b, newer_than) for a, b in both)
    dtype = known.dtype if inferred.dtype is UNKNOWN else inferred.dtype
    same = dtype is known.dtype and shape == known.shape and contents == known.contents
    if same and inferred.weights is known.weights:
        return known
    return Tensor(dtype, shape, contents, inferred.weights)


def _sharper(new: Dim, old: Dim, newer_than: float) -> Dim:
    is_guess = not isinstance(new, int) and new.serial > newer_than
    return old if is_guess or imprecision(old) < imprecision(new) else new


def refresh(root: Operation) -> list[Operation]:
    """Infers again wherever an operand's facts changed. Gives the ops whose own facts did."""
    changed: list[Operation] = []
    for op in walk(root):
        if _infers(op) and (op.regions or op.inferred_from != tuple(map(facts, operands_of(op)))):
            before = [_FACTS.get(result) for result in op.results]
            try:
                infer(op)
            except InvalidOp as error:
                # A branch is often there just for the sizes on which the other one would fail.
                if (parent := op.parent_op()) is None or not _infers(parent):
                    raise PlanishError(f"{names.describe(op)}: {error}", names.place(op)) from error
                for result in op.results:
                    set_facts(result, _FACTS.get(result) or op.declared(result))
            if before != [facts(result) for result in op.results]:
                changed.append(op)
    return changed


def cached_if_wide(function: Callable[[Op], T]) -> Callable[[Op], T]:
    """Caches what follows from an op's facts, so that its neighbours do not each work it out.

    The answer lasts until the op is inferred again, so it must hold no values.
    """
    cache = Attachment[tuple[object, T]](function.__qualname__)

    def cached(op: Op) -> T:
        if len(operands_of(op)) + len(op.results) <= _WIDEST_UNCACHED:
            return function(op)
        facts(op.result)  # which infers the op, if its facts were dropped
        if (known := cache.get(op)) is None or known[0] is not op.inferred_from:
            cache.set(op, known := (op.inferred_from, function(op)))
        return known[1]

    return cached


def forget(value: SSAValue) -> None:
    """Drops the cached facts, so that they start from the value's type again."""
    _FACTS.drop(value)


def forget_all(root: Operation) -> None:
    for op in (root, *walk(root)):
        for result in op.results:
            forget(result)
        for region in op.regions:
            for block in region.blocks:
                for argument in block.args:
                    forget(argument)


def settled(tensor: Tensor, tied: DType, operands: set[Tensor]) -> Tensor:
    """Returns the facts of a result. `infer` may return an operand, whose data it does not have."""
    if tensor in operands:
        return Tensor(tied if tensor.dtype is UNKNOWN else tensor.dtype, tensor.shape)
    if tensor.shape is None or tensor.weights is not None:
        return tensor
    if len(tensor.shape) > LARGEST_RANK:
        raise PastLimit(f"a result has rank {tensor.rank}, past the limit of {LARGEST_RANK}")
    return Tensor(tensor.dtype, tuple(map(dims.as_size, tensor.shape)), tensor.contents)


def with_contents(tensor: Tensor, elements: Any, operands: Sequence[Tensor]) -> Tensor:
    """Returns `tensor` with the elements that `infer_contents` found, as far as they fit."""
    contents = np.asarray(elements, object).ravel().tolist()
    limit = 1 << (tensor.dtype.bits - 1)
    largest_factor = dims.LARGEST_SIZE if tensor.dtype is I64 else 1 << 15

    def cannot_wrap(data: dims.Expr) -> bool:
        """Whether its bounds fit the type, or it is only picked from operands that do."""
        if -limit <= data.low and data.high < limit:
            return True
        if all(operand.dtype.bits > tensor.dtype.bits for operand in operands):  # a narrowing cast
            return False
        is_copied = any(data in (operand.contents or ()) for operand in operands)
        return is_copied or not dims.computes_on_data(data)

    def fitted(element: Dim) -> Dim:
        """An element that may have wrapped around, or grown unwieldy, becomes unknown."""
        if isinstance(element, dims.Expr):
            small = all(abs(c) < largest_factor for c in element.terms.values())
            fits = small and len(element.text) <= dims.LONGEST_EXPRESSION
            fits = fits and (not dims.is_data(element) or cannot_wrap(element))
        else:
            element, fits = int(element), -limit <= element < limit
        if fits:
            return element
        return dims.unknown_truth() if tensor.dtype is BOOL else dims.unknown(signed=True)

    return Tensor(tensor.dtype, tensor.shape, tuple(map(fitted, contents)))
