"""Holds two models' noise and discrete choices equal, so that their outputs line up.

A voice that rounds one duration the other way shifts all that follows, and a detector that keeps
one more box has another shape. So the second model takes such values from the first.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from xdsl.ir import Operation, SSAValue

from planish.analysis.origins import ancestors
from planish.dialects import model, names, nn
from planish.dialects.inference import facts, walk
from planish.dialects.model import Port
from planish.dialects.tensor import type_of
from planish.execution.loaded_model import LoadedModel
from planish.execution.values import Feeds

_LAYERS = (nn.Convolution, nn.BatchedProduct, nn.Gemm, nn.MatMulInteger, nn.Recurrent)
_CHOICES = (nn.NonMaxSuppression, nn.NonZero, nn.TopK)
_MANY_CANDIDATES = 32
"""A detector keeps hundreds, in an order that means little. A router or a classifier keeps few."""


def held_ops(loaded: LoadedModel) -> list[Operation]:
    """The ops of the main graph that draw noise, round lengths, or choose among many candidates."""
    ops = list(loaded.function.body.block.ops)
    suppresses = any(isinstance(op, nn.NonMaxSuppression) for op in ops)
    sizes = ancestors(x for op in walk(loaded.function) for x in _size_operands(op))

    def is_held(op: Operation) -> bool:
        if isinstance(op, nn.Rounding) and op.result in sizes:
            return any(isinstance(x.owner, _LAYERS) for x in ancestors(op.operands))
        if isinstance(op, nn.TopK) and (shape := facts(op.results[0]).shape) and not suppresses:
            return isinstance(count := shape[op.axis], int) and count >= _MANY_CANDIDATES
        return isinstance(op, nn.RandomOfShape) or (suppresses and isinstance(op, _CHOICES))

    return list(filter(is_held, ops))


def _size_operands(op: Operation) -> Sequence[SSAValue]:
    if isinstance(op, nn.Broadcast | nn.Tile):
        return op.operands[1:]
    return op.operands if isinstance(op, nn.Range) else ()


def deciding_values(loaded: LoadedModel) -> dict[str, SSAValue]:
    """What the held choices are made from. Its error would otherwise be hidden."""
    return dict(_deciding(held_ops(loaded)))


def _deciding(ops: Sequence[Operation]) -> Iterator[tuple[str, SSAValue]]:
    rounded = [op.operands[0] for op in ops if isinstance(op, nn.Rounding)]
    scores = [op.scores for op in ops if isinstance(op, nn.NonMaxSuppression)]
    scores = scores or [op.operands[0] for op in ops if isinstance(op, nn.TopK)]
    for title, values in (
        ("lengths before rounding", rounded),
        ("scores of all candidates", scores),
    ):
        for index, value in enumerate(values):
            yield f"({title}, {index + 1})" if index else f"({title})", value


@dataclass(frozen=True)
class Held:
    """A model that also returns its held values, from which a second model can take them."""

    model: LoadedModel
    ops: Sequence[Operation]

    @staticmethod
    def of(before: LoadedModel) -> "Held | None":
        if not held_ops(before):
            return None
        ops = held_ops(copy := before.copy())
        held = ((_port_name(index), op.results[-1]) for index, op in enumerate(ops))
        return Held(_with_ports(copy, [], [*held, *_deciding(ops)]), ops)

    @property
    def names(self) -> list[str]:
        return [_port_name(index) for index in range(len(self.ops))]

    @property
    def description(self) -> str:
        kinds = (nn.RandomOfShape, "noise"), (nn.Rounding, "lengths"), (_CHOICES, "candidates")
        return " and ".join(
            word for kind, word in kinds if any(isinstance(op, kind) for op in self.ops)
        )

    def feeds(self, outputs: Feeds) -> Feeds:
        return {name: outputs[name] for name in self.names}

    def taken_by(self, after: LoadedModel) -> LoadedModel | None:
        """A copy of `after` that takes the held values as inputs, if it has an op for each."""
        if (twins := self._twins(copy := after.copy())) is None:
            return None
        block, deciding = copy.function.body.block, list(_deciding(twins))
        inputs = []
        for name, op in zip(self.names, twins, strict=True):
            argument = block.insert_arg(type_of(facts(op.results[-1])), len(block.args))
            op.results[-1].replace_all_uses_with(argument)
            if len(op.results) == 1:
                block.erase_op(op)
            inputs.append(Port(name, argument))
        return _with_ports(copy, inputs, deciding)

    def _twins(self, after: LoadedModel) -> list[Operation] | None:
        """Pairs the ops by their results' names, or else in their order."""
        ops = after.function.body.block.ops
        named = {(op.name, names.value_name(r)): op for op in ops for r in op.results}
        keys = [(op.name, names.value_name(op.results[0])) for op in self.ops]
        is_named = all(key[1] and key in named for key in keys)
        found = [named[key] for key in keys] if is_named else held_ops(after)
        return found if list(map(_kind, found)) == list(map(_kind, self.ops)) else None


def _kind(op: Operation) -> object:
    """Noise from another distribution is a real difference, which must not be hidden."""
    return op.name, op.field_values | {"seed": None} if isinstance(op, nn.Random) else None


def _port_name(index: int) -> str:
    return f"(held value {index})"


def _with_ports(
    copy: LoadedModel, inputs: list[Port], outputs: list[tuple[str, SSAValue]]
) -> LoadedModel:
    function = copy.function
    old_inputs = model.inputs(function)[: len(function.args) - len(inputs)]
    added = (Port(name, value) for name, value in outputs)
    model.set_interface(function, [*old_inputs, *inputs], [*model.outputs(function), *added])
    return LoadedModel(copy.module, function_name=copy.function_name)
