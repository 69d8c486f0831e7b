"""A model's inputs and outputs while surgery changes them."""

from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any

from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Attribute, BlockArgument, Operation, SSAValue

from planish.dialects import dims, model, names, nn
from planish.dialects.cache_ports import SequencePorts
from planish.dialects.dims import Dim, Shape
from planish.dialects.dtypes import Array
from planish.dialects.inference import facts, walk
from planish.dialects.model import Port
from planish.dialects.op import building_detached
from planish.support.diagnostics import Diagnostic
from planish.transforms.rewrite.dce import erase_dead
from planish.transforms.rewrite.run import Run
from planish.transforms.toolkit.sizes import shape_value


@dataclass(frozen=True)
class PaddedPorts:
    """The ports of a model that skips its padding, by their old names."""

    mask: str
    """The input that holds `filler` at padding, and nowhere else."""
    filler: int
    zeroing: Mapping[str, Callable[[Array, Array], Array]]
    """Clears the padding in an output along the text, given which tokens are real."""


@dataclass
class Record:
    """How the new interface relates to the old, so that the two models can be compared."""

    old_names: dict[str, str] = field(default_factory=dict)
    shapes: dict[str, tuple[int | str, ...]] = field(default_factory=dict)
    frozen: dict[str, Array] = field(default_factory=dict)
    raw: dict[str, Callable[[Array], Array]] = field(default_factory=dict)
    """Maps an input's old name to the function that undoes its preprocessing."""
    new_ports: set[str] = field(default_factory=set)
    """The old names of the inputs and outputs that a cut made."""
    slices: dict[str, Any] = field(default_factory=dict)
    """Maps an output's old name to NumPy's index for the part of it that is kept."""
    old_sizes: dict[str, dict[int, int]] = field(default_factory=dict)
    """The fixed sizes that were overwritten, by the input's old name and its new axis."""
    one_sample: dict[str, list[int | str | None]] = field(default_factory=dict)
    """The shapes of the inputs for one sample, if a batch of 1 was overwritten."""
    sequence: SequencePorts | None = None
    """The ports that run along the text, in a model that got a cache."""
    padding: PaddedPorts | None = None
    is_complete: bool = True
    """False if a run of the old model cannot give the new one's inputs."""


class Interface:
    def __init__(self, module: ModuleOp, run: Run) -> None:
        self.module, self.run = module, run
        self.function = model.main_function(module)
        self.block = self.function.body.block
        self.inputs, self.outputs = model.inputs(self.function), model.outputs(self.function)
        self.own_inputs = {port.name for port in self.inputs}
        self.record = Record()

    @property
    def input_named(self) -> dict[str, Port]:
        return {port.name: port for port in self.inputs}

    def input_shapes(self) -> dict[str, Shape]:
        """Returns the shape of each input whose rank is known."""
        shapes = {port.name: facts(port.value).shape for port in self.inputs}
        return {name: shape for name, shape in shapes.items() if shape is not None}

    def values(self) -> dict[str, SSAValue]:
        """Every named value of the main graph."""
        results = (result for op in self.block.ops for result in op.results)
        inner = {name: r for r in results if (name := names.value_name(r) or r.name_hint)}
        return inner | {port.name: port.value for port in (*self.outputs, *self.inputs)}

    def new_argument(self, name: str, type: Attribute) -> SSAValue:
        return self.block.insert_arg(type, len(self.block.args), names.location([name]))

    def replace(self, old: SSAValue, new: SSAValue) -> None:
        """Replaces `old` by `new` for every user, and as an output."""
        old.replace_all_uses_with(new)
        for port in self.outputs:
            port.value = new if port.value is old else port.value

    @contextmanager
    def building(self, *, at_end: bool = False) -> Iterator[None]:
        """Inserts the ops that the block builds."""
        with building_detached() as made:
            yield
        place = self.block.last_op if at_end else self.block.first_op
        assert place is not None
        self.block.insert_ops_before(made, place)

    def read_sizes_from_inputs(
        self, ops: Iterable[Operation], spelled: Callable[[Dim], Dim] = lambda size: size
    ) -> bool:
        """Lets each ShapeOf among `ops` go whose sizes the inputs have. Says whether any did."""
        inputs, changed = self.block.args, False
        known = {s for x in inputs for size in facts(x).shape or () for s in dims.symbols(size)}
        for op in [op for op in ops if isinstance(op, nn.ShapeOf) and op.x not in inputs]:
            sizes = facts(op.result).contents
            if sizes and all(dims.symbols(size) <= known for size in sizes):
                with self.building():
                    wanted = list(map(spelled, sizes))
                    new = shape_value(wanted, *inputs, is_readable=inputs.__contains__)
                op.result.replace_all_uses_with(new)
                changed = True
        return changed

    def commit(self) -> None:
        """Makes the function's arguments and results those of the ports."""
        wanted = [port.value for port in self.inputs]
        if wanted != list(self.block.args):
            old: list[BlockArgument] = list(self.block.args)
            for port in self.inputs:
                argument = self.new_argument(port.name, port.value.type)
                argument.name_hint = port.value.name_hint
                self.replace(port.value, argument)
                port.value = argument
            model.returned(self.function).operands = [port.value for port in self.outputs]
            for argument in reversed(old):
                self.block.erase_arg(argument)
        model.set_interface(self.function, self.inputs, self.outputs)

    def end_at(self, wanted: Collection[str]) -> None:
        """Makes the values with the `wanted` names the outputs, unless no name is given."""
        if wanted:
            values, old = self.values(), {port.name: port for port in self.outputs}
            self.outputs = [old.get(name) or Port(name, values[name]) for name in wanted]
            self.record.new_ports |= set(wanted) - old.keys()

    def erase_dead_ops(self) -> None:
        erase_dead(walk(self.function))

    def follow_outputs(self) -> None:
        """Points the output ports at what the function returns, after ops were replaced."""
        for port, value in zip(self.outputs, model.returned(self.function).operands, strict=True):
            port.value = value

    def warn(self, message: str) -> None:
        self.run.say(self.function, Diagnostic("warning", message))
