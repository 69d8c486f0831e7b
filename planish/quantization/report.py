"""What became of each layer and how the result measures, for `--json` and `return_report`."""

from __future__ import annotations

import math
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from planish.checking.measuring.measurement import InputSource, Measurement
from planish.checking.metrics import Quality
from planish.dialects import names, terms
from planish.quantization.estimates import Estimates
from planish.quantization.layers import LeftAlone
from planish.quantization.mixed_precision import bytes_for
from planish.quantization.options import QuantizeOptions
from planish.quantization.selection import Assignment
from planish.repair.report import TrialReport
from planish.support.option_names import option
from planish.transforms.rewrite.options import Options
from planish.transforms.rewrite.target import target_kind
from planish.transforms.targets.onnx.newer_opset import Gain
from planish.validation.summary import Tally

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
        total, layers = sum(losses.values()) or 1, []
        for layer, scheme in assignment.items():
            op = layer.uses[-1].op
            kind, size, share = terms.op_type(op), bytes_for(layer, scheme), losses[layer] / total
            form = estimates.form(layer, scheme)
            layers.append(QuantizedLayer(layer.name, kind, form, scheme.bits, size, share))
        floats = (
            FloatLayer(names.display_name(x.op), terms.op_type(x.op), x.weights.nbytes, x.reason)
            for x in left_alone
        )
        return LayerSummary(
            sorted(layers, key=lambda layer: -layer.share_of_error),
            sorted(floats, key=lambda layer: -layer.bytes),
        )


@dataclass(frozen=True)
class AppliedForm:
    form: str
    layers: int
    ops: dict[str, int]
    """The layers by their op's type."""
    bytes: int


def floor_warnings(
    measured: Measurement, outputs: Mapping[str, Quality], options: QuantizeOptions
) -> Iterator[str]:
    """Says that outputs are past their floor, or that nothing shows they are not."""
    if measured.failure:
        yield f"the error could not be measured, so it may be large: {measured.failure.message}"
    if measured.failure or measured.source.is_generated:
        return
    missed = [(name, each) for name, each in outputs.items() if each.error > each.floor]
    if not missed:
        return
    name, worst = max(missed, key=lambda item: item[1].error / item[1].floor)
    where = " on text that the model wrote" if measured.source is InputSource.OWN_TEXT else ""
    reached = f"the {worst.metric.value} of '{name}' is {worst.error:.3g}{where}"
    reached += f", past the floor of {worst.floor:g}"
    if math.isinf(worst.error):
        reached = f"'{name}' has come to hold NaN or infinity"
    more = f" ({len(missed)} outputs are past theirs)" if len(missed) > 1 else ""
    asked = {
        option("bits", 4): options.bits == 4,
        option("static"): options.static,
        option("all_activations"): options.all_activations,
        option("max_size"): options.max_size is not None,
    }
    advice = f"{option('exclude')} the most sensitive layers"
    if causes := [flag for flag, is_given in asked.items() if is_given]:
        advice += f", or do without {' and '.join(causes)}"
    yield f"the answers change much: {reached}{more}; {advice}"


@dataclass(frozen=True)
class QuantizeReport:
    measured: Measurement
    outputs: Mapping[str, Quality]
    """The error of each output. It is empty if the models could not be run."""
    layers: LayerSummary
    calibrated_on: int
    held_out: int
    options: QuantizeOptions
    pipeline: Options
    newer_opset: Gain | None = None
    could_skip_padding: bool = False
    warnings: Sequence[str] = ()
    trial: TrialReport | None = None
    verified: Tally | None = None

    @property
    def forms(self) -> list[AppliedForm]:
        """The largest come first."""
        groups = defaultdict(list)
        for layer in self.layers.quantized:
            groups[layer.form].append(layer)
        forms = (
            AppliedForm(
                form,
                len(layers),
                dict(Counter(layer.op_type for layer in layers).most_common()),
                sum(layer.bytes for layer in layers),
            )
            for form, layers in groups.items()
        )
        return sorted(forms, key=lambda form: -form.bytes)

    @property
    def hint(self) -> Gain | None:
        """A limit below the opset that the forms need would rule them out."""
        gain, needed = self.newer_opset, self.measured.after.opset or 0
        return gain and replace(gain, opset=max(gain.opset, needed))

    @property
    def positions(self) -> int | None:
        """The tokens, frames or other rows that the error rests on."""
        return max(filter(None, (each.positions for each in self.outputs.values())), default=None)

    def notes(self) -> Iterator[str]:
        old, new = self.measured.before.opset, self.measured.after.opset
        if old and new and new > old and self.pipeline.opset is None:
            yield f"raised the opset from {old} to {new}"
        if failure := self.measured.failure:
            yield f"the error and the run time were not measured: {failure.message}"
        elif self.measured.source.is_generated:
            yield "the error is on generated inputs; on real ones it may be far larger or smaller"
        elif not self.held_out:
            yield "the one sample both calibrated and measured, so the true error is larger"
        elif self.held_out <= 2:
            yield "so few samples give only a rough error; 32 or more give a fair one"
        if not self.calibrated_on or self.measured.source is InputSource.OWN_TEXT:
            yield self._what_data_adds()
        yield from self.measured.notes
        for name, quality in self.outputs.items():
            if count := quality.other_shapes:
                yield f"'{name}' has another shape in {count} of the samples, which count as wrong"
        if target_kind(self.pipeline.target).computes_in_integers:
            yield "the figures are those of the same model as ONNX, before lowering"
            if not self.pipeline.convert_interface:
                yield f"the ports are floats; an NPU needs {option('convert_interface')}"

    def _what_data_adds(self) -> str:
        gains = ["lower the error", "measure it on your inputs"]
        if self.options.keeps_floor and not self.calibrated_on:
            gains.append("keep it within the floor")
        has_convolutions = any(layer.op_type == "Conv" for layer in self.layers.quantized)
        if has_convolutions and not self.options.weights_only:
            gains.append("let convolutions run in 8 bits where that is faster")
        return f"real samples in {option('data')} would {', '.join(gains[:-1])} and {gains[-1]}"

    def as_data(self) -> dict[str, Any]:
        layers, data = [vars(layer) for layer in self.layers.quantized], self.measured.as_data()
        basis = {"held_out": bool(self.held_out), "positions": self.positions}
        marks = {"generated": self.measured.source.is_generated}
        return data | {
            "outputs": {
                name: quality.as_data() | {"floor": quality.floor} | marks
                for name, quality in self.outputs.items()
            },
            "measured_on": data["measured_on"] and data["measured_on"] | basis,
            "samples": {"calibration": self.calibrated_on, "held_out": self.held_out},
            "forms": [vars(form) for form in self.forms],
            "layers": layers,
            "most_sensitive": [layer["name"] for layer in layers[:MOST_SENSITIVE]],
            "left_alone": [vars(layer) for layer in self.layers.left_alone],
            "max_opset_hint": self.hint and vars(self.hint),
            "skip_padding_hint": self.could_skip_padding,
            "trial": self.trial and self.trial.as_data(),
            **({"verified_rewrites": self.verified.as_data()} if self.verified else {}),
            "notes": list(self.notes()),
            "warnings": list(self.warnings),
        }
