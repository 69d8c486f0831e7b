"""Chooses the activations that static quantisation holds in 8 bits."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, field

import numpy as np
from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Operation, SSAValue

from planish.analysis.constants import is_constant
from planish.analysis.origins import ancestors
from planish.dialects import model, nn
from planish.dialects.dtypes import F32, Array
from planish.dialects.inference import facts, walk
from planish.dialects.op import NnOp
from planish.dialects.ops.elementwise import Elementwise
from planish.quantization.gates import GATES, SelfGate, by_channel, scaling_after
from planish.quantization.kernels import IntegerKernels
from planish.quantization.outputs import after_last_layers
from planish.transforms.toolkit.uses import bias_after, sole_user

_KEEP_RANGE = (nn.Reshaping, nn.Transpose, nn.Slice, nn.Split, nn.MaxPool, nn.GlobalMaxPool)
_AVERAGES = (nn.AveragePool, nn.GlobalAveragePool, nn.ReduceMean, nn.Resize, nn.Pad)
_MOVES = _KEEP_RANGE + _AVERAGES
_JOINS = (nn.Add, nn.Multiply, nn.Concat)
_ACTIVATIONS = (nn.Relu, nn.Clip, nn.LeakyRelu, nn.Sigmoid, nn.Tanh, nn.HardSigmoid, nn.HardSwish)


@dataclass
class StaticRegion:
    """The static layers, and the ops between them that runtimes also have in integers."""

    operands: dict[Operation, list[int]] = field(default_factory=dict)
    """For each of those ops, the operands that it takes in 8 bits."""
    results: dict[SSAValue, SSAValue] = field(default_factory=dict)
    """The values that they give in 8 bits, each with the value whose range it has."""
    gated: dict[SSAValue, Array] = field(default_factory=dict)
    """The results of convolutions whose Swish or hard-swish is computed in integers.

    Each is rounded after it has taken the factors that follow its activation.
    """

    @staticmethod
    def of(
        module: ModuleOp,
        layers: Collection[Operation],
        stays_float: Callable[[Operation], bool],
        floats_kept: Collection[SSAValue],
        kernels: IntegerKernels,
        *,
        everywhere: bool,
        at_ports: bool,
    ) -> "StaticRegion":
        """The region around `layers`, without the values in `floats_kept`.

        `everywhere` adds what costs accuracy and gains no speed on a CPU, for an NPU's sake. Only
        `at_ports` adds the model's inputs, and what lies after its last layers.
        """
        floats = {*floats_kept, *(() if at_ports else after_last_layers(module))}
        everywhere = everywhere and not kernels.forms.float_results
        growth = _Growth(layers, stays_float, floats, kernels, everywhere)
        inputs, outputs = _float_ports(module) if at_ports else ([], [])
        region = growth.region
        region.results = {x: x for x in inputs}
        for op in walk(module):
            if isinstance(op, NnOp) and op.results:
                growth.add(op, floats_kept)
        if not everywhere:
            growth.drop_dead_ends()
        if kernels.forms.float_results:
            growth.drop_fused()
        for use in (use for x in inputs for use in x.uses if isinstance(use.operation, NnOp)):
            if use.index not in (taken := region.operands.setdefault(use.operation, [])):
                taken.append(use.index)
        region.results = {y: y for y in outputs} | region.results
        return region


@dataclass
class _Growth:
    """Builds a region, from the first op of the model to the last."""

    layers: Collection[Operation]
    stays_float: Callable[[Operation], bool]
    floats: set[SSAValue]
    kernels: IntegerKernels
    everywhere: bool

    def __post_init__(self) -> None:
        self.region = StaticRegion()
        self._entries = {op.operands[0] for op in self.layers}
        # A head is sensitive and gains little, so what leads only to it keeps its floats.
        self._convolved = {op.operands[0] for op in self.layers if isinstance(op, nn.Convolution)}
        self._feeding = ancestors(self._entries if self.everywhere else self._convolved)
        self._between: dict[Operation, Sequence[SSAValue]] = {}
        """The ops between the layers, each with the values that it gives in 8 bits."""
        self._in_gates = set[Operation]()

    def add(self, op: NnOp, floats_kept: Collection[SSAValue]) -> None:
        if op in self.layers:
            self._add_layer(op)
        elif self.stays_float(op) or facts(op.result).dtype is not F32 or op.result in floats_kept:
            return
        elif isinstance(op, nn.MatMul):
            if self.everywhere and not any(map(is_constant, op.operands)):
                self.region.operands[op] = [0, 1]
        elif op in self._in_gates or not self.floats.isdisjoint(op.results):
            return
        elif op.result in self._feeding or (self.everywhere and isinstance(op, _MOVES)):
            self._follow(op)

    def _add_layer(self, op: NnOp) -> None:
        self.region.operands[op] = [0]
        end = _end_of(op, self.stays_float)
        gains = self.everywhere or isinstance(op, nn.Convolution) or end in self._entries
        if not gains or end in self.floats:
            return
        self.region.results[end] = end
        has_gates = self.kernels.scales_by_convolving or self.kernels.forms.float_results
        if has_gates and isinstance(op, nn.Conv) and all(map(is_constant, op.operands[2:])):
            self._add_gate(op.result)

    def _add_gate(self, x: SSAValue) -> None:
        if not (gate := SelfGate.after(x)):
            return
        scaling = scaling_after(gate.result)
        ops = (*gate.ops, scaling[0]) if scaling else gate.ops
        if any(map(self.stays_float, ops)):
            return
        self._in_gates.update(ops)
        self.region.gated[x] = scaling[1] if scaling else np.ones(1, np.float32)
        if (end := ops[-1].result) not in self.floats:
            self.region.results[end] = end
            self._between[ops[-1]] = [end]

    def _follow(self, op: NnOp) -> None:
        if not isinstance(op, _MOVES + _JOINS + _ACTIVATIONS) or _starts_normalization(op):
            return
        results = self.region.results
        data = op.operands if isinstance(op, _JOINS) else op.operands[:1]
        others = [x for x in data if x not in results]
        if len(others) == len(data) or any(facts(y).dtype is not F32 for y in op.results):
            return
        if not all(self._may_join(op, x) for x in others):
            return
        self.region.operands[op] = list(range(len(data)))
        given: dict[SSAValue, SSAValue]
        if isinstance(op, _KEEP_RANGE):
            given = dict.fromkeys(op.results, results[data[0]])
        else:
            end = _end_of(op, self.stays_float)
            given = {end: end}
        results |= given
        self._between[op] = list(given)

    def _may_join(self, op: NnOp, x: SSAValue) -> bool:
        """Whether it pays to round the float `x`, which `op` takes beside a value in 8 bits."""
        if is_constant(x):
            return self.everywhere or by_channel(op) is not None
        is_gate = isinstance(op, nn.Multiply) and isinstance(x.owner, GATES)
        is_smaller = facts(x).shape != facts(op.result).shape
        return x in self._entries or (is_gate and is_smaller and x not in self.floats)

    def drop_dead_ends(self) -> None:
        """Leaves in floats what leads to no static convolution, but for pools, which shrink it."""
        needed = set(self._convolved)
        for op, given in reversed(self._between.items()):
            is_small = isinstance(op, nn.GlobalAveragePool | nn.ReduceMean)
            if is_small or not needed.isdisjoint(given):
                needed.update(op.operands)
                continue
            self.region.operands.pop(op, None)
            for value in given:
                del self.region.results[value]

    def drop_fused(self) -> None:
        """Leaves in floats what a kernel hands to elementwise ops, which it computes as well."""
        operands, results = self.region.operands, self.region.results
        fused = [op for op in self._between if op in operands and isinstance(op, Elementwise)]
        for op in fused:
            del operands[op]
        stored = {op.operands[index] for op, indices in operands.items() for index in indices}
        for op in fused:
            # Of two kernels' results, one has to wait in memory.
            if isinstance(op, nn.Add) and all(
                x in results and x not in stored for x in op.operands
            ):
                stored.add(op.operands[-1])
        self.region.results = {x: source for x, source in results.items() if x in stored}
        self.region.gated.clear()


def _starts_normalization(op: NnOp) -> bool:
    if not isinstance(op, nn.ReduceMean) or op.x.has_one_use():
        return False
    return not is_global_pool(op) or any(isinstance(u.operation, nn.Subtract) for u in op.x.uses)


def is_global_pool(op: nn.ReduceMean) -> bool:
    axes, x = facts(op.axes).ints if op.axes else None, facts(op.x)
    return bool(axes and x.shape and sorted(x.axes(axes)) == list(range(2, x.rank)))


def _float_ports(module: ModuleOp) -> tuple[list[SSAValue], list[SSAValue]]:
    """The inputs, and the outputs that an op computes alone."""
    function = model.main_function(module)
    returned = model.returned(function).operands
    outputs = (y for y in returned if isinstance(y.owner, NnOp) and len(y.owner.results) == 1)
    inputs: list[SSAValue] = [x for x in function.args if facts(x).dtype is F32]
    return inputs, [y for y in outputs if facts(y).dtype is F32]


def _end_of(op: NnOp, stays_float: Callable[[Operation], bool]) -> SSAValue:
    """The value that an integer kernel for `op` gives, since it also adds a bias and clips."""
    if isinstance(op, nn.MatMul) and (after := bias_after(op)):
        op = after[0]
    user = sole_user(op.result)
    if isinstance(user, nn.Relu | nn.Clip) and user.parent is op.parent and not stays_float(user):
        return user.result if user.x is op.result else op.result
    return op.result


def rectified_sum(x: SSAValue) -> SSAValue | None:
    """The sum that alone takes `x`, if only a Relu takes that sum."""
    add = sole_user(x)
    if not isinstance(add, nn.Add) or not isinstance(x.owner, Operation):
        return None
    is_rectified = add.parent is x.owner.parent and isinstance(sole_user(add.result), nn.Relu)
    return add.result if is_rectified else None
