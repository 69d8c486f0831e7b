"""Spells out the attributes that the writer leaves out, for a runtime that has other defaults.

The writer gives a typed op each default that is a fixed value. That leaves the defaults which
follow from the operands, and the ops that are passed through.
"""

from typing import Any

from planish.dialects import nn
from planish.dialects.inference import facts
from planish.dialects.op import NnOp
from planish.dialects.tensor import all_ints
from planish.transforms.decompositions.base import Workaround
from planish.transforms.rewrite.rule import EXACT, Outcome
from planish.transforms.toolkit.regions import narrowed

EXPLICIT_ATTRIBUTES = "explicit_attributes"
"""The limit of a runtime that needs them."""


def implicit_attributes(op: NnOp, opset: int) -> dict[str, Any]:
    """Returns the attributes that the op's node would leave out, with their values."""
    from planish.formats.onnx.mappings.regular import ROW_OF  # text-only runs never load ONNX
    from planish.formats.onnx.opaque import absent_defaults
    from planish.formats.onnx.proto.bindings import schema

    if isinstance(op, nn.Opaque):
        return absent_defaults(op, opset)
    if not (implied := _implied(op)) or (row := ROW_OF.get(type(op))) is None:
        return {}
    definition = schema(row.op_type, opset)
    absent = (definition.attributes.keys() if definition else set()) - op.field_values.keys()
    return {name: value for name, value in implied.items() if name in absent and value}


def _implied(op: NnOp) -> dict[str, Any]:
    if any(facts(value).shape is None for value in op.operands):
        return {}
    if isinstance(op, nn.Transpose):
        return {"perm": op.permutation}
    if isinstance(op, nn.Recurrent):
        size = facts(op.recurrence).dims[2]
        activations = op.default_activations * op.directions
        return {"hidden_size": isinstance(size, int) and size, "activations": activations}
    if not isinstance(op, nn.Window):
        return {}
    rank = len(op.kernel)
    # ONNX allows `pads` only where nothing else decides them.
    has_pads = op.auto_pad == "NOTSET" and "output_shape" not in op.field_values
    return {
        "kernel_shape": all_ints(op.kernel),
        "strides": op.explicit_strides,
        "dilations": op.explicit_dilations,
        "pads": has_pads and (0,) * 2 * rank,
        "output_padding": (0,) * rank,
    }


class SpellOutAttributes(Workaround):
    """An op that leaves attributes to their defaults -> the same op with those written"""

    numerics = EXACT
    roots = (nn.Window, nn.Transpose, nn.Recurrent, nn.Opaque)
    lifts = (EXPLICIT_ATTRIBUTES,)

    def decompose(self, op: NnOp) -> Outcome:
        if not (added := implicit_attributes(op, self.target.opset or 0)):
            return None
        if not isinstance(op, nn.Opaque):
            return op.with_inputs(*op.inputs, **added)
        regions = [narrowed(r, range(len(nn.terminator(r).values))) for r in op.regions]
        new: nn.Opaque = op.with_inputs(*op.inputs, attrs=op.attrs | added, regions=regions)
        return new
