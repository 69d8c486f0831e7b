"""Removes the sequences that exporters leave for a list of known tensors."""

from functools import cached_property
from typing import NamedTuple, TypeGuard

import numpy as np
from xdsl.dialects.builtin import IntegerAttr
from xdsl.ir import Block, Operation, SSAValue

from planish.dialects import nn
from planish.dialects.dims import Dim
from planish.dialects.dtypes import I64
from planish.dialects.inference import facts
from planish.transforms.rewrite.passes import Pass
from planish.transforms.rewrite.rule import EXACT, Declined, Outcome, Replace, Rule, other_users

_MOST_PARTS = 1024
_OUT_OF_RANGE = "the index is out of range"


def _is(op: Operation | Block, op_type: str) -> TypeGuard[nn.Opaque]:
    """Whether `op` is ONNX's own `op_type`, with one result."""
    return (
        isinstance(op, nn.Opaque)
        and op.op_type == op_type
        and op.version is not None
        and len(op.results) == 1
    )


def _setting(op: nn.Opaque, name: str, default: int) -> int:
    value = op.attrs.get(name)
    return value.value.data if isinstance(value, IntegerAttr) else default


class _Built(NamedTuple):
    """A sequence as `start` and the first `appended` of `inserts`, which longer ones share."""

    start: SSAValue
    inserts: list[Operation]
    appended: int


def _built(sequence: SSAValue, known: dict[SSAValue, _Built]) -> _Built:
    """Traces the inserts that built `sequence`. `known` spares each read the walk along them."""
    new = []
    while (built := known.get(sequence)) is None or built.start.owner.parent is None:
        if not _is(owner := sequence.owner, "SequenceInsert") or len(owner.operands) != 2:
            built = _Built(sequence, [], 0)
            break
        new.append(owner)
        sequence = owner.operands[0]
    start, inserts, appended = built
    if new and appended < len(inserts):
        inserts = inserts[:appended]
    for insert in reversed(new):
        inserts.append(insert)
        known[insert.results[0]] = built = _Built(start, inserts, len(inserts))
    return built


def _position(op: Operation) -> int | None:
    """Returns the constant index of a SequenceAt."""
    index = facts(op.operands[1]).ints if _is(op, "SequenceAt") and len(op.operands) == 2 else None
    return index[0] if index and len(index) == 1 else None


class ReadListedSequence(Rule):
    """[a, b][1] -> b; length([a, b]) -> 2; concat([a, b]) -> concat(a, b)"""

    numerics = EXACT
    roots = (nn.Opaque,)

    @cached_property
    def _known(self) -> dict[SSAValue, _Built]:
        return {}

    def match(self, op: nn.Opaque) -> Outcome:
        index = _position(op)
        reads = index is not None or _is(op, "SequenceLength") or _is(op, "ConcatFromSequence")
        if not reads or not op.operands:
            return None
        start, inserts, appended = _built(op.operands[0], self._known)
        if not (_is(first := start.owner, "SequenceConstruct") or _is(first, "SequenceEmpty")):
            return None
        listed = first.operands
        length = len(listed) + appended

        def item(at: int) -> SSAValue:
            return listed[at] if at < len(listed) else inserts[at - len(listed)].operands[1]

        if index is not None:
            return item(index % length) if -length <= index < length else Declined(_OUT_OF_RANGE)
        if op.op_type == "SequenceLength":
            return nn.constant(length, I64)
        if _setting(op, "new_axis", 0):
            return Declined("each tensor would need an op for its new axis")
        items = map(item, range(length))
        return nn.Concat(*items, axis=_setting(op, "axis", 0)) if length else None


class SplitWithoutSequence(Rule):
    """split_to_sequence(x, sizes)[i] -> split(x, sizes)#i"""

    numerics = EXACT
    roots = (nn.Opaque,)

    def match(self, op: nn.Opaque) -> Outcome:
        if not _is(op, "SplitToSequence") or not op.operands or not op.result.first_use:
            return None
        x, split = op.operands[0], op.operands[1] if len(op.operands) > 1 else None
        axis = facts(x).axis(_setting(op, "axis", 0))
        indices = {use.operation: _position(use.operation) for use in op.result.uses}
        reads: dict[SSAValue, int] = {
            user.results[0]: index for user, index in indices.items() if index is not None
        }
        if len(reads) < len(indices):
            return other_users(op, *(u for u, index in indices.items() if index is not None))
        if split is None and not _setting(op, "keepdims", 1):
            if any(user.parent is not op.parent for user in indices):
                return Declined("a read is in a region, which may guard its index")
            return Replace(
                {v: nn.Gather(x, np.array(i, np.int64), axis=axis) for v, i in reads.items()}
            )
        if split is not None and facts(split).rank == 1:
            return self._split(x, split, facts(split).dims[0], axis, reads)
        if split is not None and not _setting(op, "keepdims", 1):
            return Declined("runtimes differ on whether the parts keep the axis")
        step, length = 1 if split is None else facts(split).item, facts(x).dims[axis]
        if step is None or step < 1:
            return Declined("the size of the parts is not a positive constant")
        if isinstance(length, int) and 0 < length <= step * len(reads):
            sizes = [min(step, length - start) for start in range(0, length, step)]
            return self._split(x, nn.constant(sizes, I64), len(sizes), axis, reads)
        if min(reads.values()) < 0:
            return Declined("the index counts from the end, and the number of parts is not known")
        bounds = {v: ([i * step], [(i + 1) * step], [axis]) for v, i in reads.items()}
        return Replace({v: nn.Slice(x, *bound) for v, bound in bounds.items()})

    def _split(
        self, x: SSAValue, sizes: SSAValue, count: Dim, axis: int, reads: dict[SSAValue, int]
    ) -> Outcome:
        if not isinstance(count, int) or count > _MOST_PARTS:
            return Declined("the number of parts is not known, or is very large")
        if not all(-count <= index < count for index in reads.values()):
            return Declined(_OUT_OF_RANGE)
        wide = sizes if facts(sizes).dtype is I64 else nn.Cast(sizes, to=I64)
        parts = nn.Split(x, wide, axis=axis, results=count).results
        return Replace({value: parts[index] for value, index in reads.items()})


class RemoveSequenceIdentity(Rule):
    """identity(s) -> s, for a sequence or an optional"""

    numerics = EXACT
    roots = (nn.Opaque,)

    def match(self, op: nn.Opaque) -> Outcome:
        return op.operands[0] if _is(op, "Identity") and len(op.operands) == 1 else None


class SimplifySequences(Pass):
    """Reads tensors straight from where a sequence took them."""

    name = "nn-simplify-sequences"
    rules = (ReadListedSequence, SplitWithoutSequence, RemoveSequenceIdentity)
