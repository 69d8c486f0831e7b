"""What became of each layer and how the result measures, for `--json` and `return_report`."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from planish.checking.measuring.side_by_side import Measurement
from planish.checking.metrics import Quality
from planish.dialects import names, terms
from planish.quantization.estimates import Estimates
from planish.quantization.layers import LeftAlone
from planish.quantization.mixed_precision import bytes_for
from planish.quantization.schemes import Scheme
from planish.quantization.selection import Assignment
from planish.support.option_names import option
from planish.transforms.rewrite.options import Options
from planish.transforms.rewrite.target import target_kind

MOST_SENSITIVE = 5


@dataclass(frozen=True)
class QuantizedLayer:
    name: str
    op_type: str
    form: str
    """The name of its scheme."""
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
class LayerSummary:
    quantized: list[QuantizedLayer]
    """The most sensitive come first."""
    left_alone: list[FloatLayer]
    """The largest come first."""

    @staticmethod
    def of(
        assignment: Assignment, left_alone: Sequence[LeftAlone], estimates: Estimates
    ) -> LayerSummary:
        losses = {layer: estimates.loss(layer, scheme) for layer, scheme in assignment.items()}
        total, layers, left = sum(losses.values()) or 1, [], list(left_alone)
        for layer, scheme in assignment.items():
            op = layer.uses[-1].op
            if scheme is Scheme.FLOAT:
                left.append(LeftAlone(op, layer.weights, f"{option('max_error')} needs it exact"))
                continue
            kind, size, share = terms.op_type(op), bytes_for(layer, scheme), losses[layer] / total
            layers.append(QuantizedLayer(layer.name, kind, scheme.value, scheme.bits, size, share))
        floats = (
            FloatLayer(names.display_name(x.op), terms.op_type(x.op), x.weights.nbytes, x.reason)
            for x in left
        )
        return LayerSummary(
            sorted(layers, key=lambda layer: -layer.share_of_error),
            sorted(floats, key=lambda layer: -layer.bytes),
        )


@dataclass(frozen=True)
class QuantizeReport:
    measured: Measurement
    outputs: Mapping[str, Quality]
    """The error of each output. It is empty if the models could not be run."""
    layers: LayerSummary
    calibrated_on: int
    held_out: int
    pipeline: Options
    warnings: Sequence[str] = ()

    def notes(self) -> Iterator[str]:
        old, new = self.measured.before.opset, self.measured.after.opset
        if old and new and new > old and self.pipeline.opset is None:
            yield f"raised the opset from {old} to {new}"
        if failure := self.measured.failure:
            yield f"the error and the run time were not measured: {failure.message}"
        elif not self.calibrated_on:
            data = option("data")
            yield f"the error is on generated inputs; real ones in {data} measure it, and lower it"
        elif not self.held_out:
            yield "the one sample both calibrated and measured, so the true error is larger"
        yield from self.measured.notes
        if target_kind(self.pipeline.target).computes_in_integers:
            yield "the figures are those of the same model as ONNX, before lowering"
            if not self.pipeline.convert_interface:
                yield f"the ports are floats; an NPU needs {option('convert_interface')}"

    def as_data(self) -> dict[str, Any]:
        layers = [vars(layer) for layer in self.layers.quantized]
        return self.measured.as_data() | {
            "outputs": {name: quality.as_data() for name, quality in self.outputs.items()},
            "samples": {"calibration": self.calibrated_on, "held_out": self.held_out},
            "layers": layers,
            "most_sensitive": [layer["name"] for layer in layers[:MOST_SENSITIVE]],
            "left_alone": [vars(layer) for layer in self.layers.left_alone],
            "notes": list(self.notes()),
            "warnings": list(self.warnings),
        }
