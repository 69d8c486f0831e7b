"""Writes ops.md from the op classes. Run `python docs/generate_ops.py` after changing an op."""

import inspect
import sys
from itertools import groupby
from pathlib import Path
from typing import Any

from planish.dialects import nn
from planish.dialects.fields import REQUIRED, Field, Operands, OperandSlot, OptionalOperand
from planish.dialects.op import NnOp
from planish.formats.onnx.mappings import READERS, microsoft
from planish.formats.onnx.mappings.regular import ROW_OF

PAGE = Path(__file__).with_name("ops.md")

INTRODUCTION = """\
# Op reference

<!-- Generated from the op classes by `python docs/generate_ops.py`. Edit those, not this page. -->

Each op of the `nn` dialect has a verifier, symbolic shape inference and NumPy semantics. It has one
meaning at every opset; the reader and the writer translate each opset's spelling.

- Operands marked `T` share one element type.
- To leave out an optional operand before a later one, list its position in `omitted`, as in
  `nn.clip %x, %high {omitted = [1]}`.
- Where ONNX Runtime and the standard disagree on a size, inference leaves it unknown. Where
  runtimes disagree on a value, the op is not folded.

## What stays opaque

An ONNX op that this page does not name passes through as `nn.opaque`. So do these forms of the
others, whose meaning is not that of the typed op:

| ONNX op | Form |
|---|---|
| Any | Before opset 7, or with an attribute or an element type that the typed op lacks |
| BatchNormalization | In training mode, or with `spatial = 0` |
| Cast, CastLike | Before opset 24, saturating from a float to an 8-bit `fnuz` float |
| Dropout | Before opset 12, if the mask is used |
| Gemm | With a left operand that is not a matrix |
| GroupNormalization | Before opset 21, where it has a scale for each group |
| Hardmax, LogSoftmax, Softmax | Before opset 13, over several axes at once |
| OneHot | Before opset 11 |

So do [some forms of ONNX Runtime's ops](vendor-ops.md#what-stays-opaque).
"""

ONNX_FORMS: dict[type[NnOp], str] = {
    nn.AttributedPower: "written with Mul, Add and Pow",
    nn.Broadcast: "Expand, ConstantOfShape",
    nn.Cast: "Cast, CastLike",
    nn.Eltwise: "written as the op that it names",
    nn.EltwiseN: "Sum, Min, Max",
    nn.FloorMod: "Mod",
    nn.Fmod: "Mod with `fmod = 1`",
    nn.Maximum: "Max",
    nn.Minimum: "Min",
    nn.NotEqual: "written with Equal and Not",
    nn.Opaque: "any",
    nn.RandomNormal: "RandomNormal, RandomNormalLike",
    nn.RandomUniform: "RandomUniform, RandomUniformLike",
    nn.Resize: "Resize, Upsample",
    nn.ScatterElements: "ScatterElements, Scatter",
    nn.Yield: "the outputs of a subgraph",
    **{row.op: f"{row.domain}.{row.op_type}".lstrip(".") for row in microsoft.ROWS},
}
"""For the ops that are not simply one ONNX op."""

FOR_IMPLEMENTERS = (nn.Activation, nn.ControlFlow, nn.Elementwise, nn.Predicate, nn.VendorOp, NnOp)
"""The bases whose docstrings say nothing about an op's meaning."""


def onnx_form(op: type[NnOp]) -> str:
    if op in ONNX_FORMS:
        return ONNX_FORMS[op]
    op_type = ROW_OF[op].op_type if op in ROW_OF else op.__name__
    return op_type if ("", op_type) in READERS else "none"


def meaning(op: type[NnOp]) -> str:
    """The op's docstring, then what its family adds."""
    classes = (c for c in op.__mro__ if issubclass(c, NnOp) and c not in FOR_IMPLEMENTERS)
    return "\n\n".join(inspect.cleandoc(c.__doc__) for c in classes if c.__doc__)


def operand(slot: OperandSlot) -> str:
    count = {Operands: "any number, ", OptionalOperand: "optional, "}.get(type(slot), "")
    return f"`{slot.name}` ({count}{'T: ' * slot.tied}{slot.elements.description})"


def spelled(value: Any) -> str:
    if isinstance(value, tuple):
        return str(list(value))
    return f'"{value}"' if isinstance(value, str) else str(value).lower()


def field_row(field: Field[Any]) -> str:
    if field.default is REQUIRED:
        default = "required"
    else:
        default = "absent" if field.default is None else f"`{spelled(field.default)}`"
    return f"| `{field.name}` | {field.description} | {default} |"


def section(op: type[NnOp]) -> str:
    facts = [
        f"- Operands: {', '.join(map(operand, op.slots)) or 'none'}",
        f"- Class: `{op.__name__}`. ONNX: {onnx_form(op)}",
    ]
    parts = [f"### `{op.name}`", meaning(op), "\n".join(facts)]
    if op.fields:
        header = ["| Field | Value | Default |", "|---|---|---|"]
        parts.append("\n".join([*header, *map(field_row, op.fields.values())]))
    return "\n\n".join(parts)


def render() -> str:
    parts = [INTRODUCTION.strip()]
    ops = sorted(nn.OPS, key=lambda op: (op.__module__, op.name))
    for module, family in groupby(ops, lambda op: op.__module__):
        path = module.removeprefix("planish.dialects.").removeprefix("ops.")
        title = path.replace("_", " ").replace(".", " ").capitalize()
        parts += [f"## {title}", inspect.getdoc(sys.modules[module]) or "", *map(section, family)]
    return "\n\n".join(parts) + "\n"


if __name__ == "__main__":
    PAGE.write_text(render(), encoding="utf-8", newline="\n")
