"""Recurrent layers."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
from xdsl.ir import SSAValue

from planish.dialects import dims
from planish.dialects.axis_maps import AxisMap
from planish.dialects.dtypes import FLOAT, Array, widened
from planish.dialects.errors import require
from planish.dialects.fields import (
    Bool,
    Choice,
    Float,
    Int,
    ListOf,
    Operand,
    OptionalOperand,
    optional_indices,
)
from planish.dialects.half_precision import HalfPrecision
from planish.dialects.inference import facts
from planish.dialects.op import LOOP_STEPS, NnOp
from planish.dialects.ops.activation import sigmoid
from planish.dialects.ops.blocks import reverse_steps
from planish.dialects.ops.products import blas_ready
from planish.dialects.ops.unspecified import why_outside
from planish.dialects.tensor import Tensor, agreed

_ACTIVATIONS: dict[str, Callable[[Array], Array]] = {
    "Sigmoid": sigmoid,
    "Tanh": np.tanh,
    "Relu": lambda x: np.maximum(x, 0),
}


@dataclass
class _Cell:
    """What one direction uses at every step."""

    recurrence: Array
    bias: Array
    peepholes: Array
    activations: Sequence[Callable[[Array], Array]]


def _is_formula(size: dims.Dim) -> bool:
    """Whether it is neither a number nor a name."""
    return not isinstance(size, int) and not (size.atom and size.atom.name)


class Recurrent(NnOp):
    """`x` is [steps, batch, features], and each state is [directions, batch, hidden].

    The results are the hidden state at each step, [steps, directions, batch, hidden], and then
    the last states. With `layout`, the batch axis comes first in all of them.
    """

    half_precision = HalfPrecision.LAYER
    gates: ClassVar[int]
    states: ClassVar[int] = 1
    default_activations: ClassVar[tuple[str, ...]]
    x = Operand(FLOAT)
    weight = Operand(FLOAT)
    recurrence = Operand(FLOAT)
    bias = OptionalOperand(FLOAT)
    lengths = optional_indices()
    hidden = OptionalOperand(FLOAT)
    hidden_size = Int().optional()
    direction = Choice("forward", "reverse", "bidirectional", default="forward")
    activations = ListOf(Choice(*_ACTIVATIONS)).optional()
    clip = Float().optional()
    layout = Bool(False)

    @property
    def directions(self) -> int:
        return 2 if self.direction == "bidirectional" else 1

    def infer(self, x: Tensor, weight: Tensor, recurrence: Tensor, *rest: Any) -> Sequence[Tensor]:
        first, second, features = x.dims_of_rank(3)
        directions, rows, columns = weight.dims_of_rank(3)
        size = recurrence.dims_of_rank(3)[2]
        size = agreed(size, self.hidden_size or size, "'hidden_size' and the size of 'recurrence'")
        agreed(directions, self.directions, "the directions of 'weight' and 'direction'")
        agreed(rows, self.gates * size, "the rows of 'weight' and the size of the gates")
        agreed(columns, features, "the features of 'x' and 'weight'")
        needed = len(self.default_activations) * self.directions
        require(not 0 < len(self.activations or ()) < needed, f"needs {needed} activations")
        steps, batch = (second, first) if self.layout else (first, second)
        for start in rest[2 : 2 + self.states]:
            if start is not None and len(start.shape or ()) == 3:
                dims.demand(batch, own := start.dims[0 if self.layout else 1])
                batch = own if _is_formula(batch) and not _is_formula(own) else batch
        state = (self.directions, batch, size)
        shapes = [(steps, *state), *[state] * self.states]
        return [x.with_shape((batch, *s[:-2], size) if self.layout else s) for s in shapes]

    def multiply_adds(self) -> dims.Dim:
        """Each step of each sequence meets every weight once."""
        weights = facts(self.weight).size + facts(self.recurrence).size
        return dims.product((*facts(self.x).dims[:2], weights))

    def step(self, cell: _Cell, inputs: Array, *states: Array) -> tuple[Array, ...]:
        """The next states. `inputs` is the step's `x`, weighted and biased."""
        raise NotImplementedError

    def clipped(self, x: Array) -> Array:
        return x if self.clip is None else np.clip(x, -self.clip, self.clip)

    def steps_to_compute(self, *shapes: Any, **_: Any) -> int:
        return int(max(shapes[0][:2])) * LOOP_STEPS + super().steps_to_compute(*shapes)

    def compute(self, *operands: Any) -> tuple[Array, ...]:
        runs = [self._direction(way, *operands) for way in range(self.directions)]
        results = (np.stack(parts, -3) for parts in zip(*runs, strict=True))
        return tuple(np.moveaxis(result, -2, 0) if self.layout else result for result in results)

    def _direction(self, way: int, *operands: Any) -> list[Array]:
        x, weight, recurrence, bias, lengths, *rest = operands
        x, size = widened(x).swapaxes(0, self.layout), recurrence.shape[2]

        def own(operand: Array | None, shape: tuple[int, ...], axis: int = 0) -> Array:
            return np.zeros(shape, x.dtype) if operand is None else widened(operand).take(way, axis)

        input_bias, state_bias = np.split(own(bias, (2 * self.gates * size,)), 2)
        peepholes = own(rest[2] if len(rest) > 2 else None, (3 * size,))
        count = len(self.default_activations)
        names = self.activations[way * count :] if self.activations else self.default_activations
        activations = [_ACTIVATIONS[name] for name in names[:count]]
        return self._run(
            _Cell(blas_ready(recurrence[way]).T, state_bias, peepholes, activations),
            x @ blas_ready(weight[way]).T + input_bias,
            [own(start, (x.shape[1], size), int(self.layout)) for start in rest[: self.states]],
            np.full(x.shape[1], len(x)) if lengths is None else lengths,
            backwards=way == 1 or self.direction == "reverse",
        )

    def _run(
        self, cell: _Cell, inputs: Array, states: list[Array], lengths: Array, backwards: bool
    ) -> list[Array]:
        """A sample gives zeros past its length, and as its states if it is empty."""
        history = np.zeros((len(inputs), *states[0].shape), inputs.dtype, like=inputs)
        for time, step in enumerate(reverse_steps(inputs, lengths) if backwards else inputs):
            is_live = (time < lengths)[:, None]
            pairs = zip(self.step(cell, step, *states), states, strict=True)
            states = [np.where(is_live, new, old) for new, old in pairs]
            history[time] = np.where(is_live, states[0], 0)
        last = (np.where(lengths[:, None] > 0, state, 0) for state in states)
        return [reverse_steps(history, lengths) if backwards else history, *last]

    def why_unspecified(self, *operands: Any) -> str | None:
        x, _, _, _, lengths, *_ = operands
        return why_outside(lengths, x.shape[self.layout])

    def sample_map(self, result: SSAValue, axis: int) -> AxisMap:
        if axis != (0 if self.layout else facts(result).rank - 2):
            return None
        batch = 0 if self.layout else 1
        by_slot = {"x": batch, "lengths": 0, "hidden": batch, "memory": batch}
        pairs = zip(self.slots, self.inputs, strict=True)
        return [by_slot.get(slot.name) if value else None for slot, value in pairs]


class RNN(Recurrent):
    """A plain recurrent layer."""

    name = "nn.rnn"
    gates = 1
    default_activations = ("Tanh",)

    def step(self, cell: _Cell, inputs: Array, *states: Array) -> tuple[Array, ...]:
        (activate,) = cell.activations
        return (activate(self.clipped(inputs + states[0] @ cell.recurrence + cell.bias)),)


class GRU(Recurrent):
    """A gated recurrent layer. The weights list the gates update, reset and candidate."""

    name = "nn.gru"
    gates = 3
    default_activations = ("Sigmoid", "Tanh")
    linear_before_reset = Bool(False)

    def step(self, cell: _Cell, inputs: Array, *states: Array) -> tuple[Array, ...]:
        (hidden,), (gate, activate) = states, cell.activations
        cut = 2 * hidden.shape[1]
        recalled = hidden @ cell.recurrence + cell.bias
        update, reset = np.split(gate(self.clipped((inputs + recalled)[:, :cut])), 2, 1)
        if self.linear_before_reset:
            memory = reset * recalled[:, cut:]
        else:
            memory = (reset * hidden) @ cell.recurrence[:, cut:] + cell.bias[cut:]
        return ((1 - update) * activate(self.clipped(inputs[:, cut:] + memory)) + update * hidden,)


class LSTM(Recurrent):
    """A long short-term memory. The weights list the gates input, output, forget and candidate."""

    name = "nn.lstm"
    gates = 4
    states = 2
    default_activations = ("Sigmoid", "Tanh", "Tanh")
    memory = OptionalOperand(FLOAT)
    peepholes = OptionalOperand(FLOAT)
    input_forget = Bool(False)

    def step(self, cell: _Cell, inputs: Array, *states: Array) -> tuple[Array, ...]:
        (hidden, memory), (gate, activate, squash) = states, cell.activations
        into, out, forget, candidate = np.split(inputs + hidden @ cell.recurrence + cell.bias, 4, 1)
        peep_into, peep_out, peep_forget = np.split(cell.peepholes, 3)
        into = gate(self.clipped(into + peep_into * memory))
        kept = 1 - into if self.input_forget else gate(self.clipped(forget + peep_forget * memory))
        memory = kept * memory + into * activate(self.clipped(candidate))
        return gate(self.clipped(out + peep_out * memory)) * squash(memory), memory
