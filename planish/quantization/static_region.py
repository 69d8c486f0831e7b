"""Chooses the activations that static quantisation holds in 8 bits."""

from collections.abc import Callable, Collection
from dataclasses import dataclass, field

from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Operation, SSAValue

from planish.analysis.constants import is_constant
from planish.analysis.origins import ancestors
from planish.dialects import model, nn
from planish.dialects.dtypes import F32
from planish.dialects.inference import facts, walk
from planish.dialects.op import NnOp
from planish.quantization.outputs import after_last_layers
from planish.transforms.toolkit.uses import bias_after, sole_user

_KEEP_RANGE = (nn.Reshaping, nn.Transpose, nn.Slice, nn.Split, nn.MaxPool, nn.GlobalMaxPool)
_AVERAGES = (nn.AveragePool, nn.GlobalAveragePool, nn.ReduceMean, nn.Resize, nn.Pad)
_JOINS = (nn.Add, nn.Multiply, nn.Concat)
_ACTIVATIONS = (nn.Relu, nn.Clip, nn.LeakyRelu, nn.Sigmoid, nn.Tanh, nn.HardSigmoid, nn.HardSwish)


@dataclass
class StaticRegion:
    """The static layers, and the ops between them that runtimes also have in integers."""

    operands: dict[Operation, list[int]] = field(default_factory=dict)
    """For each of those ops, the operands that it takes in 8 bits."""
    results: dict[SSAValue, SSAValue] = field(default_factory=dict)
    """The values that they give in 8 bits, each with the value whose range it has."""

    @staticmethod
    def of(
        module: ModuleOp,
        layers: Collection[Operation],
        stays_float: Callable[[Operation], bool],
        floats_kept: Collection[SSAValue],
        *,
        everywhere: bool,
        at_ports: bool,
    ) -> "StaticRegion":
        """The region around `layers`, without the values in `floats_kept`.

        `everywhere` adds what costs accuracy and gains no speed on a CPU, for an NPU's sake. Only
        `at_ports` adds the model's inputs, and what lies after its last layers.
        """
        ops = [op for op in walk(module) if isinstance(op, NnOp) and op.results]
        region, entries = StaticRegion(), {op.operands[0] for op in layers}
        # A head is sensitive and gains little, so what leads only to it keeps its floats.
        convolved = {op.operands[0] for op in layers if isinstance(op, nn.Convolution)}
        feeding = ancestors(entries if everywhere else convolved)
        floats = {*floats_kept, *(() if at_ports else after_last_layers(module))}
        inputs, outputs = _float_ports(module) if at_ports else ([], [])
        region.results = {x: x for x in inputs}
        for op in ops:
            if op in layers:
                region.operands[op] = [0]
                end = _end_of(op, stays_float)
                gains = everywhere or isinstance(op, nn.Convolution) or end in entries
                if gains and end not in floats:
                    region.results[end] = end
            elif stays_float(op) or facts(op.result).dtype is not F32 or op.result in floats_kept:
                continue
            elif isinstance(op, nn.MatMul):
                if everywhere and not any(map(is_constant, op.operands)):
                    region.operands[op] = [0, 1]
            elif not floats.isdisjoint(op.results):
                continue
            elif op.result in feeding or (everywhere and isinstance(op, _KEEP_RANGE + _AVERAGES)):
                region._follow(op, entries, stays_float, takes_constants=everywhere)
        for use in (use for x in inputs for use in x.uses if isinstance(use.operation, NnOp)):
            if use.index not in (taken := region.operands.setdefault(use.operation, [])):
                taken.append(use.index)
        region.results = {y: y for y in outputs} | region.results
        return region

    def _follow(
        self,
        op: NnOp,
        entries: Collection[SSAValue],
        stays_float: Callable[[Operation], bool],
        *,
        takes_constants: bool,
    ) -> None:
        if not isinstance(op, _KEEP_RANGE + _AVERAGES + _JOINS + _ACTIVATIONS):
            return
        if isinstance(op, nn.ReduceMean) and not op.operands[0].has_one_use():
            return  # the start of a normalisation
        data = op.operands if isinstance(op, _JOINS) else op.operands[:1]
        others = [x for x in data if x not in self.results]
        if len(others) == len(data) or any(facts(y).dtype is not F32 for y in op.results):
            return
        if all(x in entries or (takes_constants and is_constant(x)) for x in others):
            self.operands[op] = list(range(len(data)))
            if isinstance(op, _KEEP_RANGE):
                self.results |= dict.fromkeys(op.results, self.results[data[0]])
            else:
                end = _end_of(op, stays_float)
                self.results[end] = end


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
