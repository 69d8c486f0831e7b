"""What does not fit a target, and which flags would help."""

import re
import shlex
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Operation, SSAValue

from planish.dialects import dims, inference, model, names, nn
from planish.dialects.inference import facts
from planish.dialects.op import NnOp
from planish.support.errors import PlanishError
from planish.transforms.legalize.search import Routes
from planish.transforms.rewrite.dce import is_dead
from planish.transforms.rewrite.target import STATIC_SHAPES, Refusal, Target
from planish.transforms.toolkit.build import NO_FIXED_SIZE


@dataclass(frozen=True)
class Misfit:
    kind: str
    """An op's type, or "input" or "output"."""
    name: str
    reason: str

    def __str__(self) -> str:
        return f"{self.kind} '{self.name}': {self.reason}"


class DoesNotFit(PlanishError):
    misfits: Sequence[Misfit] = ()
    hint: str | None = None

    @classmethod
    def of(
        cls, heading: str, misfits: Sequence[Misfit], hint: str | None, place: str | None
    ) -> "DoesNotFit":
        error = cls(listing(heading, misfits, hint), place)
        error.misfits, error.hint = misfits, hint
        return error


def listing(heading: str, misfits: Iterable[Misfit], hint: str | None) -> str:
    return "\n  ".join([f"{heading}:", *map(str, misfits), *([hint] if hint else [])])


def port_misfits(module: ModuleOp, target: Target) -> tuple[list[Misfit], str | None]:
    """And the flags that would help."""
    misfits, dynamic = [], []
    for port, reason in target.interface_misfits(module):
        kind = "output" if isinstance(port.value.owner, Operation) else "input"
        misfits.append(Misfit(kind, port.name, reason))
        if isinstance(reason, Refusal) and reason.limit == STATIC_SHAPES:
            dynamic.append(port)
    flags = _size_flags(dynamic, _symbols(port.value for port in dynamic))
    other = "" if "--input-shapes" in flags else ", or with --input-shapes"
    return misfits, f"fix the sizes with {flags}{other}" if flags else None


def written_ops(module: ModuleOp) -> Iterator[NnOp]:
    for op in inference.walk(module):
        if isinstance(op, nn.ShapeOf) and not op.field_values:  # a random op's node takes `x`
            if not all(isinstance(use.operation, nn.RandomOfShape) for use in op.result.uses):
                yield op
        elif isinstance(op, NnOp) and not (isinstance(op, nn.Constant | nn.Yield) or is_dead(op)):
            yield op


def op_misfits(module: ModuleOp, routes: Routes) -> Iterator[tuple[NnOp, Misfit]]:
    """The ops that are refused, and why no decomposition took them away."""
    for op in written_ops(module):
        if (route := routes.of(op)).why_unsupported:
            why_not = route.best and route.best.why_not_take(route, op)
            why = f"{route.why_unsupported}; {why_not}" if why_not else route.explanation()
            yield op, Misfit(route.label, names.display_name(op), why)


def helpful_flags(module: ModuleOp, left: Iterable[tuple[NnOp, Misfit]]) -> str | None:
    """Those that would fix the sizes, the trips and the branches on which these ops depend."""
    sized: list[SSAValue] = []
    switches: set[SSAValue] = set()
    for op, misfit in left:
        if NO_FIXED_SIZE in misfit.reason or isinstance(op, nn.Scan):
            sized += (*op.operands, *op.results)
        elif isinstance(op, nn.If | nn.Loop):
            shapes, inputs = _deciding(op.operands[0] if op.inputs[0] else None)
            sized, switches = sized + shapes, switches | inputs
    if not (symbols := _symbols(sized)) and not switches:
        return None
    ports = model.inputs(model.main_function(module))
    if not symbols <= (own := _symbols(port.value for port in ports)):
        symbols = own  # a size that we lost track of may follow from any
    flags = [_size_flags(ports, symbols)]
    flags += (f"--freeze {shlex.quote(f'{p.name}=VALUE')}" for p in ports if p.value in switches)
    return f"it may fit with {' '.join(filter(None, flags))}" if any(flags) else None


def _deciding(choice: SSAValue | None) -> tuple[list[SSAValue], set[SSAValue]]:
    """The tensors whose shapes decide `choice`, and the inputs of one element that do."""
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


def _size_flags(ports: Sequence[model.Port], symbols: set[dims.Expr]) -> str:
    named: dict[str, None] = {}
    shapes = []
    for port in ports:
        shape = facts(port.value).shape
        wanted = [s for size in shape or () for s in sorted(dims.symbols(size) & symbols, key=str)]
        if shape is None or any(map(dims.is_anonymous, wanted)):
            sizes = (str(size) if isinstance(size, int) else "N" for size in shape or ())
            shapes.append(shlex.quote(f"{port.name}:{','.join(sizes) or 'SIZES'}"))
        else:
            named |= dict.fromkeys(map(dims.label, wanted))
    # A name such as 'past + new' follows from the others.
    free = (
        n for n in named if n.isidentifier() or not set(re.findall(r"[^\W\d]\w*", n)) <= set(named)
    )
    flags = {"--dim": [shlex.quote(f"{name}=N") for name in free], "--input-shapes": shapes}
    return " ".join(f"{flag} {' '.join(words)}" for flag, words in flags.items() if words)
