"""The last resort: a Loop that runs ops on one sample at a time.

A value whose shape follows from a sample's data cannot leave the Loop, so the ops that read it
join the Loop too, until all shapes are the same for each sample again.
"""

from collections.abc import Callable, Iterable, Mapping

from xdsl.ir import Operation, SSAValue

from planish.dialects import dims, nn
from planish.dialects.dims import Dim, Expr
from planish.dialects.dtypes import BOOL, I64
from planish.dialects.inference import facts, set_facts, walk
from planish.dialects.op import NnOp
from planish.dialects.tensor import Tensor, is_tensor_type
from planish.execution.subgraph import outside_values, reads
from planish.transforms.surgery.batching.values import Batch, Carried, PerSample
from planish.transforms.toolkit.loops import region
from planish.transforms.toolkit.regions import copied

_COUNTING = (nn.NonZero, nn.Compress, nn.NonMaxSuppression)
_COUNTING_TYPES = ("Unique", "StringSplit", "StringNormalizer", "Tokenizer", "ImageDecoder")
"""The same among the ops that are passed through."""


class Ragged(Exception):
    """A value that must be stacked has no one shape for all samples, because of `op`."""

    def __init__(self, op: Operation) -> None:
        self.op = op


class SampleLoop:
    """Collects the ops for one Loop. `is_needed` says whether a later op reads a value."""

    def __init__(
        self,
        batch: Batch,
        carried: Mapping[SSAValue, Carried],
        is_needed: Callable[[SSAValue], bool],
    ) -> None:
        self._batch, self._carried, self._is_needed = batch, carried, is_needed
        self._ops: list[Operation] = []
        self.values: dict[SSAValue, Operation | None] = {}
        """The results of the ops, each with the op that makes its shape differ, if one does."""
        self._held: list[SSAValue] = []
        self._alike: set[SSAValue] = set()
        """The results that are the same for each sample, as its shape is."""
        self._steady = symbols_in(n for x in batch.inputs for n in facts(x).shape or ())
        """The symbols that are the same for each sample."""

    @property
    def is_open(self) -> bool:
        """Whether a later op needs a value that cannot be stacked, or whose rank is not known."""
        self._held = list(filter(self._is_needed, self._held))
        return bool(self._held)

    def add(self, op: Operation) -> None:
        cause = op if self._sizes_by_data(op) else None
        for value in reversed(reads(op)):
            cause = self.values.get(value) or cause
            if not self.values.get(value):
                contents = () if self._differs(value) else facts(value).contents or ()
                self._steady |= symbols_in((*(facts(value).shape or ()), *contents))
        self._ops.append(op)
        is_size = isinstance(op, nn.ShapeOf | nn.Size) and not cause
        if is_size or not (draws(op) or any(map(self._differs, reads(op)))):
            self._alike.update(op.results)
            cause = None
        for result in op.results:
            shape = facts(result).shape
            is_steady = shape is not None and symbols_in(shape) <= self._steady
            self.values[result] = None if is_steady else cause
            if shape is None or self.values[result]:
                self._held.append(result)

    def _differs(self, value: SSAValue) -> bool:
        if value in self.values:
            return value not in self._alike
        return isinstance(self._carried[value], PerSample)

    def _sizes_by_data(self, op: Operation) -> bool:
        """Whether an unknown size of a result follows from data, and is no gap in inference."""
        for inner in (op, *walk(op)):
            name = inner.op_type if isinstance(inner, nn.Opaque) else ""
            if isinstance(inner, _COUNTING) or name in _COUNTING_TYPES:
                return True
        if isinstance(op, nn.Loop):
            return not op.is_counted or (op.trip_count is not None and self._differs(op.trip_count))
        if isinstance(op, nn.If | nn.Range):
            return any(map(self._differs, op.operands))
        if not isinstance(op, NnOp) or isinstance(op, nn.Opaque | nn.Scan | nn.Gathering):
            return False
        settings = (x for place, x in enumerate(op.inputs) if x and not op.slot(place).tied)
        return not op.elementwise and any(map(self._differs, settings))

    def close(self) -> dict[SSAValue, Carried]:
        """Builds the Loop, and returns what stands for each value that is still needed."""
        needed = list(filter(self._is_needed, self.values))
        for value in needed:
            if cause := self.values[value]:
                raise Ragged(cause)
            if not is_tensor_type(value.type):
                assert isinstance(value.owner, Operation)
                raise Ragged(value.owner)
        ops, self._ops = self._ops, []
        self.values.clear()
        if not needed:
            return {}
        outer = {value: self._carried[value] for value in outside_values(ops)}
        whole = {
            value: x if not isinstance(x, PerSample) or x.unit_axis is not None else x.moved(None)
            for value, x in outer.items()
        }

        def body(number: SSAValue, going: SSAValue, *idle: SSAValue) -> list[SSAValue]:
            own = {value: _sample(x, number) for value, x in whole.items()}
            copied(ops, own)
            for value in needed:
                set_facts(own[value], facts(value))
            return [*(nn.Identity(x).result for x in (going, *idle)), *map(own.__getitem__, needed)]

        count = nn.Squeeze(self._batch.vector([self._batch.size]), [0])
        # Before opset 11, a Loop must carry a value.
        flags = [nn.constant(True, BOOL)] * (1 if self._batch.has_opset(11) else 2)
        steps = region(body, Tensor(I64, ()), *map(facts, flags))
        loop = nn.Loop(count, *flags, regions=[steps], results=len(flags) - 1 + len(needed))
        return {
            old: nn.Gather(new, 0).result
            if old in self._alike
            else PerSample(self._batch, new, facts(old).shape or ())
            for old, new in zip(needed, loop.results[len(flags) - 1 :], strict=True)
        }


def draws(op: Operation) -> bool:
    """Whether the op draws random numbers, of which each sample gets its own."""
    return any(isinstance(inner, nn.Random) and inner.is_random for inner in (op, *walk(op)))


def _sample(x: Carried, number: SSAValue) -> SSAValue:
    if not isinstance(x, PerSample):
        return x
    if x.unit_axis is None:
        return nn.Gather(x.value, number).result
    return nn.Gather(x.value, nn.Unsqueeze(number, [0]), axis=x.unit_axis).result


def symbols_in(sizes: Iterable[Dim]) -> set[Expr]:
    return set[Expr]().union(*map(dims.symbols, sizes))
