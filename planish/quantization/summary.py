"""What became of each layer, for a report."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from planish.dialects import names, terms
from planish.quantization.budget import bytes_for
from planish.quantization.forms import Form
from planish.quantization.layers import Layer, LeftAlone
from planish.quantization.quantizer import Assignment


@dataclass(frozen=True)
class QuantizedLayer:
    name: str
    op_type: str
    form: str
    bits: int
    bytes: int
    share_of_error: float


@dataclass(frozen=True)
class FloatLayer:
    name: str
    op_type: str
    bytes: int
    reason: str


@dataclass(frozen=True)
class Summary:
    layers: list[QuantizedLayer]
    """The most sensitive first."""
    left_alone: list[FloatLayer]
    """The largest first."""

    @staticmethod
    def of(
        assignment: Assignment, left_alone: Sequence[LeftAlone], losses: Mapping[Layer, float]
    ) -> Summary:
        total, layers, left = sum(losses.values()) or 1, [], list(left_alone)
        for layer, form in assignment.items():
            if form is Form.FLOAT:
                left.append(
                    LeftAlone(layer.uses[-1].op, layer.weights, "--max-error needs it exact")
                )
            else:
                kind, size = terms.op_type(layer.uses[-1].op), bytes_for(layer, form)
                share = losses[layer] / total
                layers.append(QuantizedLayer(layer.name, kind, form.value, form.bits, size, share))
        floats = (
            FloatLayer(names.display_name(x.op), terms.op_type(x.op), x.weights.nbytes, x.reason)
            for x in left
        )
        return Summary(
            sorted(layers, key=lambda layer: -layer.share_of_error),
            sorted(floats, key=lambda layer: -layer.bytes),
        )
