"""Recurrent layers: unrolled, or in a plainer form."""

from collections.abc import Callable, Sequence

from xdsl.ir import SSAValue

from planish.dialects import dims, nn
from planish.dialects.dtypes import I64
from planish.dialects.op import NnOp
from planish.transforms.decompositions.base import Decomposition, Workaround
from planish.transforms.rewrite.rule import EXACT, ROUNDING, Declined, Outcome
from planish.transforms.toolkit.build import (
    TO_THE_END,
    Value,
    along,
    cast,
    length,
    number,
    plus,
    sliced,
    static_size,
    tensor,
)
from planish.transforms.toolkit.loops import loop, rows_of_zeros, with_row
from planish.transforms.toolkit.regions import MOST_UNROLLED
from planish.transforms.toolkit.reshape import reshaped
from planish.transforms.toolkit.sizes import shape_value

_ACTIVATIONS: dict[str, type[NnOp]] = {"Sigmoid": nn.Sigmoid, "Tanh": nn.Tanh, "Relu": nn.Relu}
_STATES = ("hidden", "memory")
_MOST_IN_A_TRIP, _WEIGHTS_IN_A_TRIP = 8, 1 << 19


def _operands(op: nn.Recurrent) -> dict[str, SSAValue | None]:
    return {slot.name: value for slot, value in zip(op.slots, op.inputs, strict=True)}


def _activations(op: nn.Recurrent, direction: int) -> Sequence[str]:
    count = len(op.default_activations)
    return op.activations[direction * count :][:count] if op.activations else op.default_activations


def _zeros(op: nn.Recurrent, *leading: int) -> Value:
    shape = (*leading, tensor(op.x).dims[1], tensor(op.recurrence).dims[2])
    return nn.Broadcast(number(0, op.x), shape_value(shape, op.x), mode="bidirectional")


class _RecurrentStep:
    """Builds the steps of one direction."""

    def __init__(self, op: nn.Recurrent, direction: int) -> None:
        self.op, self.size = op, static_size(op.recurrence, 2)
        self.own = {
            name: nn.Gather(value, direction, axis=0)
            for name, value in _operands(op).items()
            if value is not None and name not in ("x", "lengths")
        }
        self.activations = [_ACTIVATIONS[name] for name in _activations(op, direction)]
        self.inputs: Value = nn.MatMul(op.x, nn.Transpose(self.own["weight"]))
        self.recurrence = nn.Transpose(self.own["recurrence"])
        known = None if op.lengths is None else tensor(op.lengths).ints
        is_full = known is not None and set(known) == {tensor(op.x).dims[0]}
        self.lengths = None if is_full or op.lengths is None else along(op.lengths, 0, 2)
        self.late_bias: Value | None = None
        """The bias of a GRU's candidate, where the reset gate applies to it."""
        if (bias := self.own.get("bias")) is not None:
            first, second = self.part(bias, 0, op.gates), self.part(bias, op.gates, op.gates)
            if isinstance(op, nn.GRU) and op.linear_before_reset:
                self.late_bias = self.part(second, 2)
                second = nn.Pad(self.part(second, 0, 2), [0, self.size])
            self.inputs = nn.Add(self.inputs, nn.Add(first, second))
        if isinstance(op, nn.GRU) and not op.linear_before_reset:
            self.halves = self.part(self.recurrence, 0, 2), self.part(self.recurrence, 2)

    def part(self, x: Value, index: int, count: int = 1) -> Value:
        return sliced(x, tensor(x).rank - 1, index * self.size, (index + count) * self.size)

    def activated(self, index: int, x: Value) -> Value:
        clip = self.op.clip
        return self.activations[index](x if clip is None else nn.Clip(x, -clip, clip))

    def rnn(self, inputs: Value, hidden: Value) -> list[Value]:
        return [self.activated(0, nn.Add(inputs, nn.MatMul(hidden, self.recurrence)))]

    def gru(self, inputs: Value, hidden: Value) -> list[Value]:
        is_linear = isinstance(self.op, nn.GRU) and self.op.linear_before_reset
        recalled = nn.MatMul(hidden, self.recurrence if is_linear else self.halves[0])
        for_gates = self.part(recalled, 0, 2) if is_linear else recalled
        gates = self.activated(0, nn.Add(self.part(inputs, 0, 2), for_gates))
        update, reset = self.part(gates, 0), self.part(gates, 1)
        if is_linear:
            late = self.part(recalled, 2)
            late = late if self.late_bias is None else nn.Add(late, self.late_bias)
            memory: Value = nn.Multiply(reset, late)
        else:
            memory = nn.MatMul(nn.Multiply(reset, hidden), self.halves[1])
        new = self.activated(1, nn.Add(self.part(inputs, 2), memory))
        return [nn.Add(new, nn.Multiply(update, nn.Subtract(hidden, new)))]

    def lstm(self, inputs: Value, hidden: Value, memory: Value) -> list[Value]:
        sums = nn.Add(inputs, nn.MatMul(hidden, self.recurrence))

        def gate(index: int, seen: Value) -> Value:
            x = self.part(sums, index)
            if (peepholes := self.own.get("peepholes")) is not None:
                x = nn.Add(x, nn.Multiply(self.part(peepholes, index), seen))
            return self.activated(0, x)

        into = gate(0, memory)
        is_coupled = isinstance(self.op, nn.LSTM) and self.op.input_forget
        kept = nn.Subtract(number(1, into), into) if is_coupled else gate(2, memory)
        added = nn.Multiply(into, self.activated(1, self.part(sums, 3)))
        memory = nn.Add(nn.Multiply(kept, memory), added)
        return [nn.Multiply(gate(1, memory), self.activations[2](memory)), memory]

    def _start(self) -> list[Value]:
        return [self.own.get(name) or _zeros(self.op) for name in _STATES[: self.op.states]]

    def _advance(
        self, inputs: Value, states: Sequence[Value], is_live: Value | None
    ) -> tuple[Value, list[Value]]:
        """Returns the row of the history, and the next states."""
        steps: dict[type, Callable[..., list[Value]]]
        steps = {nn.RNN: self.rnn, nn.GRU: self.gru, nn.LSTM: self.lstm}
        new = steps[type(self.op)](inputs, *states)
        if is_live is None:
            return new[0], new
        kept = [nn.Where(is_live, *pair) for pair in zip(new, states, strict=True)]
        return nn.Where(is_live, new[0], 0), [*kept]

    def _step(self, time: Value | int, states: Sequence[Value]) -> tuple[Value, list[Value]]:
        inputs = nn.Gather(self.inputs, time, axis=0)
        if self.lengths is None:
            return self._advance(inputs, states, None)
        now = time if isinstance(time, int) else cast(time, tensor(self.lengths).dtype)
        return self._advance(inputs, states, nn.Greater(self.lengths, now))

    def _last(self, states: Sequence[Value]) -> list[Value]:
        if self.lengths is not None:
            states = [nn.Where(nn.Greater(self.lengths, 0), state, 0) for state in states]
        return [nn.Unsqueeze(state, [0]) for state in states]

    def unrolled(self, is_backwards: bool) -> list[Value]:
        """Builds the history and the last states, with ops for each step."""
        times, states, history = range(static_size(self.op.x, 0)), self._start(), {}
        for time in reversed(times) if is_backwards else times:
            history[time], states = self._step(time, states)
        rows = (nn.Unsqueeze(history[time], [0, 1]) for time in times)
        return [nn.Concat(*rows, axis=0), *self._last(states)]

    def looped(self, is_backwards: bool) -> list[Value]:
        """Builds the history and the last states, with a loop over the steps."""
        count, states = length(self.op.x, 0), self._start()

        def step(trip: SSAValue, history: SSAValue, *states: SSAValue) -> list[Value]:
            time = nn.Subtract(plus(count, -1), trip) if is_backwards else trip
            row, following = self._step(time, states)
            return [with_row(history, time, row), *following]

        room = rows_of_zeros(count, nn.ShapeOf(states[0]), tensor(self.op.x).dtype)
        history, *last = loop(count, [room, *states], step)
        return self._after_loop(history, last, count)

    def in_blocks(self, is_backwards: bool, size: int) -> list[Value]:
        """As `looped`, with `size` steps in a trip. Steps past the end change nothing."""
        count, states = length(self.op.x, 0), self._start()
        trips = nn.Divide(plus(count, size - 1), size)
        lengths = count if self.lengths is None else cast(self.lengths, I64)

        def block(trip: SSAValue, history: SSAValue, *carried: SSAValue) -> list[Value]:
            states: Sequence[Value] = carried
            index = nn.Subtract(plus(trips, -1), trip) if is_backwards else trip
            times, rows = nn.Add(nn.Multiply(index, size), number(range(size), index)), {}
            inputs = nn.Gather(self.inputs, nn.Minimum(times, plus(count, -1)), axis=0)
            are_live = nn.Greater(lengths, along(times, 0, 3))
            for i in reversed(range(size)) if is_backwards else range(size):
                own, is_live = (nn.Squeeze(sliced(x, 0, i, i + 1), [0]) for x in (inputs, are_live))
                rows[i], states = self._advance(own, states, is_live)
            stack = nn.Concat(*(nn.Unsqueeze(rows[i], [0]) for i in range(size)), axis=0)
            return [with_row(history, index, stack), *states]

        shape = nn.Concat(number([size], count), nn.ShapeOf(states[0]), axis=0)
        room = rows_of_zeros(trips, shape, tensor(self.op.x).dtype)
        blocks, *last = loop(trips, [room, *states], block)
        rows = reshaped(blocks, (tensor(blocks).dims[0] * size, *tensor(blocks).dims[2:]))
        return self._after_loop(nn.Slice(rows, [0], reshaped(count, (1,)), [0]), last, count)

    def _after_loop(self, history: Value, last: Sequence[Value], count: Value) -> list[Value]:
        if not dims.at_most(1, tensor(self.op.x).dims[0]):  # no steps give zeros, as a length of 0
            last = [nn.Where(nn.Greater(count, 0), state, 0).result for state in last]
        return [nn.Unsqueeze(history, [1]), *self._last(last)]


def _are_backwards(op: nn.Recurrent) -> list[bool]:
    return {"forward": [False], "reverse": [True]}.get(op.direction, [False, True])


def _joined(directions: Sequence[Sequence[Value]]) -> list[Value]:
    """Returns the results of a layer, from those of each direction."""
    if len(directions) == 1:
        return list(directions[0])
    return [nn.Concat(*parts, axis=-3) for parts in zip(*directions, strict=True)]


class UnrollRecurrent(Decomposition):
    """rnn, gru or lstm -> the products and activations of each step"""

    numerics = ROUNDING
    roots = (nn.Recurrent,)

    def decompose(self, op: nn.Recurrent) -> Outcome:
        if op.layout or self.target.kind.compiles_loops:
            return None
        if not 0 < (count := static_size(op.x, 0)) <= MOST_UNROLLED:
            return Declined(f"it has {count} steps, and 1 to {MOST_UNROLLED} can be unrolled")
        directions = enumerate(_are_backwards(op))
        return _joined([_RecurrentStep(op, i).unrolled(backwards) for i, backwards in directions])


class RecurrentToLoop(Decomposition):
    """rnn, gru or lstm -> a loop over the steps"""

    numerics = ROUNDING
    roots = (nn.Recurrent,)

    def decompose(self, op: nn.Recurrent) -> Outcome:
        steps = tensor(op.x).dims[0]
        is_unrolled = isinstance(steps, int) and 0 < steps <= MOST_UNROLLED
        if op.layout or (is_unrolled and not self.target.kind.compiles_loops):
            return None  # a runtime interprets each trip
        layers = [(_RecurrentStep(op, i), back) for i, back in enumerate(_are_backwards(op))]
        if self.target.kind.compiles_loops and (size := _steps_in_a_trip(op)) > 1:
            return _joined([layer.in_blocks(backwards, size) for layer, backwards in layers])
        return _joined([layer.looped(backwards) for layer, backwards in layers])


def _steps_in_a_trip(op: nn.Recurrent) -> int:
    """A compiler's host submits each trip to the device, which takes longer than a small step."""
    steps, weights = tensor(op.x).dims[0], op.gates * static_size(op.recurrence, 2) ** 2
    size = min(_MOST_IN_A_TRIP, _WEIGHTS_IN_A_TRIP // max(weights, 1))
    return min(size, steps) if isinstance(steps, int) else size


class RecurForwards(Workaround):
    """A recurrent layer that runs backwards -> one that runs forwards, between reversals"""

    numerics = EXACT
    roots = (nn.Recurrent,)
    lifts = ("direction",)

    def decompose(self, op: nn.Recurrent) -> Outcome:
        if op.direction == "forward" or op.layout or op.lengths is not None:
            return None
        directions = []
        for direction in range(op.directions):
            step = -1 if direction or op.direction == "reverse" else 1
            own = (value and sliced(value, 0, direction, direction + 1) for value in op.inputs[1:])
            names = op.activations and _activations(op, direction)
            layer = op.with_inputs(_in_order(op.x, step), *own, direction=None, activations=names)
            directions.append([_in_order(layer.result, step), *layer.results[1:]])
        return _joined(directions)


def _in_order(x: Value, step: int) -> Value:
    return x if step == 1 else sliced(x, 0, -1, -TO_THE_END, -1)


class SpellOutInitialStates(Workaround):
    """A recurrent layer without initial states -> one that is given zeros"""

    numerics = EXACT
    roots = (nn.Recurrent,)
    lifts = ("initial_states",)

    def decompose(self, op: nn.Recurrent) -> Outcome:
        given = _operands(op)
        missing = [name for name in _STATES[: op.states] if given[name] is None]
        if op.layout or not missing:
            return None
        zeros = _zeros(op, op.directions)
        return op.with_inputs(*(zeros if name in missing else v for name, v in given.items()))
