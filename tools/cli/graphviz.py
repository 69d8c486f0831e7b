"""Pictures a model's graph, or one neighbourhood of it, through Graphviz."""

import shutil
import subprocess
import sys
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path

from xdsl.dialects.builtin import ModuleOp
from xdsl.dialects.func import FuncOp
from xdsl.ir import Operation, SSAValue

from planish.dialects import model, names, nn, terms
from planish.dialects.inference import facts, walk
from planish.dialects.tensor import is_tensor_type, type_text
from planish.formats.onnx.versions import standard_opset
from planish.formats.onnx.writer import emit_nodes
from planish.support.diagnostics import Diagnostic
from planish.support.errors import PlanishError, nearest, printable
from planish.support.files import replacing

FORMATS = (".svg", ".png", ".pdf", ".dot")
MOST_BOXES = 1000
"""Graphviz needs minutes for many more, and nobody could read the picture."""

_MOST_LISTED = 8
_LONGEST_LINE = 200


@dataclass(eq=False)
class Box:
    """An input, an output, or an op with its constants and all that its regions hold."""

    lines: list[str]
    names: set[str]
    is_port: bool = False
    sources: dict["Box", str] = field(default_factory=dict)
    """The boxes that it reads, each with the label of its edge."""
    users: list["Box"] = field(default_factory=list)

    def read(self, source: "Box", value: SSAValue) -> None:
        self.sources.setdefault(source, _type_label(value))
        source.users.append(self)


def check_format(path: Path) -> None:
    if path.suffix.lower() not in FORMATS:
        raise PlanishError(f"a picture's name must end in {', '.join(FORMATS)}", str(path))


def draw(module: ModuleOp, path: Path, around: str | None, radius: int) -> None:
    suffix = path.suffix.lower()
    boxes = _boxes(model.main_function(module), _op_types(module))
    centres = [] if around is None else _named(boxes, around)
    chosen = _neighbourhood(centres, radius) if centres else boxes
    caption = ""
    if len(chosen) > MOST_BOXES:
        caption = f"only the first {MOST_BOXES} of {len(chosen)} nodes are drawn"
        hint = "a smaller --radius" if centres else "--around NAME"
        print(Diagnostic("warning", f"{caption}; use {hint}", str(path)), file=sys.stderr)
    source = "\n".join(_dot(chosen[:MOST_BOXES], centres, caption)).encode()
    picture = source if suffix == ".dot" else _render(source, suffix[1:], path)
    with replacing(path) as stream:
        stream.write(picture)


def _op_types(module: ModuleOp) -> dict[Operation, str]:
    """ONNX's names for the ops, in a model that has them."""
    if (opset := standard_opset(module)) is not None:
        with suppress(PlanishError):
            emitted = emit_nodes(model.main_function(module), opset)
            return {op: node.op_type for op, node in emitted.items()}
    return {}


def _boxes(function: FuncOp, op_types: dict[Operation, str]) -> list[Box]:
    makers = {p.value: Box([p.name], {p.name}, is_port=True) for p in model.inputs(function)}
    boxes = list(makers.values())
    for op in function.body.block.ops:
        if isinstance(op, nn.Constant) or op is model.returned(function):
            continue
        kind = op_types.get(op) or terms.op_type(op)
        box = Box([kind, next(iter(names.all_names(op)), "")], set())
        constants = [v for v in op.operands if isinstance(v.owner, nn.Constant)]
        box.lines += map(_constant_label, constants[:_MOST_LISTED])
        for inner in (op, *walk(op)):
            box.names.update(names.all_names(inner))
            for value in inner.operands:
                if value in makers:
                    box.read(makers[value], value)
                elif isinstance(value.owner, nn.Constant):
                    box.names.update(names.all_names(value.owner))
        makers.update(dict.fromkeys(op.results, box))
        boxes.append(box)
    for port in model.outputs(function):
        boxes.append(box := Box([port.name], {port.name}, is_port=True))
        if port.value in makers:
            box.read(makers[port.value], port.value)
    return boxes


def _type_label(value: SSAValue) -> str:
    if not is_tensor_type(value.type):
        return type_text(value.type)
    tensor = facts(value)
    return f"{tensor.dtype}{'' if tensor.shape is None else list(tensor.shape)}"


def _constant_label(value: SSAValue) -> str:
    weights = facts(value).weights
    with suppress(PlanishError):  # text may lack its data
        if weights is not None and weights.size <= _MOST_LISTED:
            elements = ", ".join(map(str, weights.array().flat))
            return f"[{elements}]" if weights.shape else elements
    return f"{names.value_name(value)} {_type_label(value)}".strip()


def _named(boxes: list[Box], name: str) -> list[Box]:
    for spelling in (name, name.removeprefix("%")):
        if found := [box for box in boxes if spelling in box.names]:
            return found
    known = islice((other for box in boxes for other in sorted(box.names)), 20_000)
    raise PlanishError(f"no op or value is called '{name}'{nearest(name, known)}")


def _neighbourhood(centres: list[Box], radius: int) -> list[Box]:
    """Returns what feeds the centres and what they feed, nearest first."""
    distances = dict.fromkeys(centres, 0)
    for side in ("sources", "users"):
        reached = centres
        for distance in range(1, radius + 1):
            onward = (other for box in reached for other in getattr(box, side))
            if not (reached := [box for box in dict.fromkeys(onward) if box not in distances]):
                break
            distances.update(dict.fromkeys(reached, distance))
    return sorted(distances, key=distances.__getitem__)


def _dot(boxes: list[Box], centres: list[Box], caption: str) -> Iterator[str]:
    """Yields the lines of the graph in DOT. A dashed box has neighbours that are not drawn."""
    numbers = {box: number for number, box in enumerate(boxes)}
    effort = "nslimit=2, mclimit=0.2, splines=line, " if len(boxes) > MOST_BOXES // 5 else ""
    yield f"digraph model {{\n  graph [{effort}ranksep=0.3, labelloc=t, label={_label(caption)}]"
    yield '  node [fontname="Helvetica", fontsize=10]\n  edge [fontname="Helvetica", fontsize=8]'
    for box, number in numbers.items():
        is_cut = not all(other in numbers for other in (*box.sources, *box.users))
        colour = "gold" if box in centres else "lightblue" if box.is_port else "white"
        outline = "rounded,dashed" if is_cut else "rounded"
        style = f'style="filled,{outline}", fillcolor={colour}'
        yield f"  n{number} [shape=box, {style}, label={_label(*box.lines)}]"
        for source, label in box.sources.items():
            if source in numbers:
                yield f"  n{numbers[source]} -> n{number} [label={_label(' ' + label)}]"
    yield "}\n"


def _label(*lines: str) -> str:
    """Quotes a label. Graphviz reads escapes and entities even inside quotes."""
    escapes = str.maketrans({"\\": "\\\\", '"': '\\"', "&": "&amp;"})
    shown = (printable(line)[:_LONGEST_LINE].translate(escapes) for line in lines if line)
    return '"' + "\\n".join(shown) + '"'


def _render(source: bytes, format: str, path: Path) -> bytes:
    if (dot := shutil.which("dot")) is None:
        cause = "drawing needs the 'dot' program; install Graphviz, or draw to a .dot file"
        raise PlanishError(cause, str(path))
    done = subprocess.run([dot, f"-T{format}"], input=source, capture_output=True, check=False)
    if done.returncode:
        said = done.stderr.decode(errors="replace").strip().partition("\n")[0]
        raise PlanishError(f"Graphviz failed: {said or f'status {done.returncode}'}", str(path))
    return done.stdout
