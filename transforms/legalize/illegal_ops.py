"""Lists the illegal ops and ports of a model, and the options that would help."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Operation, SSAValue

from planish.dialects import dims, inference, model, names, nn
from planish.dialects.inference import facts
from planish.dialects.op import NnOp
from planish.dialects.size_names import has_made_up_name
from planish.support.errors import PlanishError
from planish.support.option_names import option
from planish.transforms.legalize.search import PatternSearch
from planish.transforms.rewrite.dce import is_dead
from planish.transforms.rewrite.legality import DYNAMIC_SIZE, STATIC_SHAPES
from planish.transforms.rewrite.target import Target


@dataclass(frozen=True)
class IllegalOp:
    """A line of a report: an op, an input or an output that the target does not take."""

    kind: str
    """An op's type, or "input" or "output"."""
    name: str
    reason: str
    limit: str | None = None
    needs_fixed_size: bool = False

    def __str__(self) -> str:
        return f"{self.kind} '{self.name}': {self.reason}"

    def as_json(self) -> dict[str, str]:
        return {"kind": self.kind, "name": self.name, "reason": self.reason}


class LegalizationError(PlanishError):
    illegal_ops: Sequence[IllegalOp] = ()
    hint: str | None = None

    @classmethod
    def of(
        cls, heading: str, illegal_ops: Sequence[IllegalOp], hint: str | None, place: str | None
    ) -> "LegalizationError":
        error = cls(listing(heading, illegal_ops, hint), place)
        error.illegal_ops, error.hint = illegal_ops, hint
        return error


def listing(heading: str, illegal_ops: Iterable[IllegalOp], hint: str | None) -> str:
    return "\n  ".join([f"{heading}:", *map(str, illegal_ops), *([hint] if hint else [])])


def illegal_ports(module: ModuleOp, target: Target) -> tuple[list[IllegalOp], str | None]:
    """Returns the illegal inputs and outputs, and a hint with the options that would help."""
    found, dynamic = [], []
    for constraint in target.constraints:
        for port, illegal in constraint.check_ports(module):
            kind = "output" if isinstance(port.value.owner, Operation) else "input"
            found.append(IllegalOp(kind, port.name, illegal.message, illegal.limit))
            if illegal.limit == STATIC_SHAPES:
                dynamic.append(port)
    if not (sizes := _size_options(dynamic, _symbols(port.value for port in dynamic))):
        return found, None
    other = "" if "input_shapes" in sizes else f", or with {option('input_shapes')}"
    return found, f"fix the sizes with {' '.join(sizes.values())}{other}"


def written_ops(module: ModuleOp) -> Iterator[NnOp]:
    for op in inference.walk(module):
        if isinstance(op, nn.ShapeOf) and not op.field_values:  # a random op's node takes `x`
            if not all(isinstance(use.operation, nn.RandomOfShape) for use in op.result.uses):
                yield op
        elif isinstance(op, NnOp) and not (isinstance(op, nn.Constant | nn.Yield) or is_dead(op)):
            yield op


def remaining_ops(module: ModuleOp, search: PatternSearch) -> Iterator[tuple[NnOp, IllegalOp]]:
    """Gives the ops that are still illegal, and why no pattern legalized them."""
    for op in written_ops(module):
        found = search.of(op)
        if (illegal := found.illegal) is None:
            continue
        if found.best and found.rounds and (why_not := found.best.why_not_take(op)):
            why, needs_size = f"{illegal}; {why_not}", illegal.kind is DYNAMIC_SIZE
        else:
            why, needs_size = found.explanation(), found.needs_fixed_size
        yield op, IllegalOp(found.label, names.display_name(op), why, needs_fixed_size=needs_size)


def helpful_options(module: ModuleOp, left: Iterable[tuple[NnOp, IllegalOp]]) -> str | None:
    """Names the options that fix the sizes, trips and branches on which these ops depend."""
    sized: list[SSAValue] = []
    switches: set[SSAValue] = set()
    for op, illegal in left:
        if illegal.needs_fixed_size or isinstance(op, nn.Scan):
            sized += (*op.operands, *op.results)
        elif isinstance(op, nn.If | nn.Loop):
            shapes, inputs = _deciding(op.operands[0] if op.inputs[0] else None)
            sized, switches = sized + shapes, switches | inputs
    if not (symbols := _symbols(sized)) and not switches:
        return None
    ports = model.inputs(model.main_function(module))
    if not symbols <= (own := _symbols(port.value for port in ports)):
        symbols = own  # a size that we lost track of may follow from any
    wanted = list(_size_options(ports, symbols).values())
    wanted += (option("freeze", f"{port.name}=VALUE") for port in ports if port.value in switches)
    return f"it may fit with {' '.join(wanted)}" if wanted else None


def _deciding(choice: SSAValue | None) -> tuple[list[SSAValue], set[SSAValue]]:
    """Returns the tensors whose shapes decide `choice`, and the inputs of one element that do."""
    shapes, inputs = list[SSAValue](), set[SSAValue]()
    found = [choice] if choice else []
    seen = set(found)
    for value in found:
        if isinstance(source := value.owner, nn.ShapeOf | nn.Size):
            shapes.append(source.x)
        elif isinstance(source, Operation):
            found += (operand for operand in source.operands if operand not in seen)
            seen.update(source.operands)
        elif facts(value).static_shape is not None and facts(value).size == 1:
            inputs.add(value)
        else:
            return [], set()  # the data decides
    return shapes, inputs


def _symbols(values: Iterable[SSAValue]) -> set[dims.Expr]:
    return {s for value in values for size in facts(value).shape or () for s in dims.symbols(size)}


def _size_options(ports: Sequence[model.Port], symbols: set[dims.Expr]) -> dict[str, str]:
    """Returns the options that fix these symbols, as a user types them, by their keywords."""
    named: dict[str, None] = {}
    shapes = []
    for port in ports:
        shape = facts(port.value).shape
        wanted = [s for size in shape or () for s in sorted(dims.symbols(size) & symbols, key=str)]
        # The original does not have the names that a target made up.
        made_up = [s for axis, s in enumerate(shape or ()) if has_made_up_name(port.name, axis, s)]
        if shape is None or any(dims.is_anonymous(s) or s in made_up for s in wanted):
            sizes = (str(size) if isinstance(size, int) else "N" for size in shape or ())
            shapes.append(f"{port.name}:{','.join(sizes) or 'SIZES'}")
        else:
            named |= dict.fromkeys(map(dims.label, wanted))
    # A name such as 'past + new' follows from the others.
    free = (
        n for n in named if n.isidentifier() or not set(re.findall(r"[^\W\d]\w*", n)) <= set(named)
    )
    given = {"dim": [f"{name}=N" for name in free], "input_shapes": shapes}
    return {name: option(name, *words) for name, words in given.items() if words}
