"""Builds a graph of one sample anew for a batch, and picks the way for each op."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from functools import partial

from xdsl.ir import Block, Operation, SSAValue
from xdsl.rewriter import Rewriter

from planish.dialects import names, nn
from planish.dialects.errors import InvalidOp
from planish.dialects.inference import facts, set_facts
from planish.dialects.op import NnOp, add_detached, building_detached
from planish.dialects.tensor import UnknownRank, is_tensor_type
from planish.execution.subgraph import reads
from planish.transforms.surgery.batching import reshapes
from planish.transforms.surgery.batching.control import Regions
from planish.transforms.surgery.batching.following import Effort, follow
from planish.transforms.surgery.batching.lifting import lift
from planish.transforms.surgery.batching.looping import Ragged, SampleLoop, draws
from planish.transforms.surgery.batching.respelling import respelled
from planish.transforms.surgery.batching.values import Batch, Carried, PerSample
from planish.transforms.toolkit.regions import copied

_Results = Sequence[Carried] | None


class NotFollowed(Exception):
    """`op` works along an axis that had to be kept apart as it is."""

    def __init__(self, op: Operation) -> None:
        self.op = op


class Batcher:
    """With `only_follows`, the axis may be no batch, so each op must keep it apart as it is.

    A way that fails leaves ops behind that stand in no block, but still use values.
    """

    def __init__(self, batch: Batch, *, only_follows: bool = False) -> None:
        self._batch, self._only_follows = batch, only_follows
        self._carried: dict[SSAValue, Carried] = {}

    def translate(self, block: Block, arguments: Sequence[Carried]) -> list[Carried]:
        """Builds the block's ops, and returns what stands for the operands of its last one."""
        self._carried.update(zip(block.args, arguments, strict=True))
        done: set[Operation | None] = set()

        def is_needed(value: SSAValue) -> bool:
            return any(block.find_ancestor_op_in_block(u.operation) not in done for u in value.uses)

        loop = SampleLoop(self._batch, self._carried, is_needed)
        end, *pending = reversed(list(block.ops))
        while pending:
            op = pending.pop()
            if not self._build(op, loop):
                if self._only_follows:
                    raise NotFollowed(op)
                if made := loop.values.keys().isdisjoint(reads(op)) and self._respell(op):
                    pending += reversed(made)
                    continue
                loop.add(op)
            done.add(op)
        self._close(loop)
        return [self._carried[value] for value in end.operands]

    def _build(self, op: Operation, loop: SampleLoop) -> bool:
        """Builds the op outside the Loop over the samples, and says whether it could."""
        values = reads(op)
        if not loop.values.keys().isdisjoint(values):
            if isinstance(op, NnOp) and (sizes := reshapes.known_sizes(self._batch, op, ())):
                return self._stand_for(op, sizes)
            if loop.is_open:
                return False
            self._close(loop)
        own = {value: x for value in values if not isinstance(x := self._carried[value], PerSample)}
        if own.keys() == set(values) and not draws(op):
            copied([op], own)
            return self._stand_for(op, [own[result] for result in op.results])
        for way in self._ways(op) if isinstance(op, NnOp) else ():
            results = None
            with building_detached() as made, suppress(InvalidOp, UnknownRank, Ragged):
                results = way()
            if results and (all(map(self._is_writable, made)) or not self._is_writable(op)):
                for new in made:
                    add_detached(new)
                return self._stand_for(op, results)
        return False

    def _is_writable(self, op: Operation) -> bool:
        if self._batch.opset is None or op.regions or isinstance(op, nn.Constant | nn.Opaque):
            return True
        from planish.formats.onnx.emission import why_unwritable  # text-only runs never load ONNX

        return why_unwritable(op, self._batch.opset) is None

    def _ways(self, op: NnOp) -> Iterator[Callable[[], _Results]]:
        batch = self._batch
        operands = [value and self._carried[value] for value in op.inputs]
        if isinstance(op, nn.ControlFlow):
            yield partial(Regions(batch, self.translate).through, op, operands)
            return
        x = next(iter(operands), None)
        near = [each.value if isinstance(each, PerSample) else each for each in operands if each]
        if op.regions:
            return
        if isinstance(op, nn.Identity) and x:
            yield lambda: [x]
        yield partial(reshapes.known_sizes, batch, op, near)
        is_own = [isinstance(each, PerSample) for each in operands]
        if isinstance(op, nn.Reshaping) and isinstance(x, PerSample) and not any(is_own[1:]):
            yield partial(self._reshape, op, x, near[1:])
        follows = partial(follow, batch, op, operands)
        if any(is_own):
            yield partial(follows, Effort.NOTHING if self._only_follows else Effort.UNIT_RESHAPE)
        if not self._only_follows:
            yield partial(lift, batch, op, operands)
            if any(is_own):
                yield partial(follows, Effort.TILE)

    def _reshape(self, op: nn.Reshaping, x: PerSample, near: Sequence[SSAValue]) -> _Results:
        result = reshapes.reshape(op, x, near)
        return [result] if not self._only_follows or reshapes.keeps_apart(op, x, result) else None

    def _respell(self, op: Operation) -> list[Operation]:
        """Replaces the op of one sample with others, if it can, and returns those."""
        batched = {x for x in op.operands if isinstance(self._carried[x], PerSample)}
        with building_detached() as made, suppress(InvalidOp, UnknownRank):
            values = respelled(op, batched) if isinstance(op, NnOp) else None
            if values and all(map(self._is_writable, made)):
                for new in made:
                    names.set_op_name(new, names.op_name(op))
                    names.set_origin(new, names.origin(op))
                results = [SSAValue.get(value) for value in values]
                for old, value in zip(op.results, results, strict=True):
                    set_facts(value, facts(old))
                Rewriter.replace_op(op, made, results)
                return made
        for new in made:
            new.drop_all_references()
        return []

    def _close(self, loop: SampleLoop) -> None:
        for old, new in loop.close().items():
            self._note(old, new)

    def _stand_for(self, op: Operation, results: Sequence[Carried]) -> bool:
        for old, new in zip(op.results, results, strict=True):
            self._note(old, new)
        first = next(iter(results), None)
        heir = first.value.owner if isinstance(first, PerSample) else None
        is_heir = isinstance(heir, NnOp) and len(heir.results) == len(results)
        if is_heir and isinstance(heir, NnOp) and not any(names.all_names(heir)):
            heir.location = op.location
            heir.attributes |= op.marks if isinstance(op, NnOp) else {}
            names.set_origin(heir, names.origin(op))
        return True

    def _note(self, old: SSAValue, new: Carried) -> None:
        """Gives the new value the old one's sizes, since inference would make up other symbols."""
        self._carried[old], tensor = new, facts(old)
        if not isinstance(new, PerSample):
            set_facts(new, tensor)
        elif tensor.shape is not None and is_tensor_type(old.type):
            set_facts(new.value, tensor.with_shape(self._batch.shape(new.sample, new.place)))
