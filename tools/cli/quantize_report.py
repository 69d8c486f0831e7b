"""What `planish quantize` says of its work, as text or as JSON."""

import json
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

from rich.filesize import decimal
from rich.table import Table

from planish.checking.measuring.side_by_side import Measurement
from planish.checking.metrics import Quality
from planish.quantization.search import Quantizing
from planish.quantization.summary import Summary
from planish.support.errors import first_few
from planish.tools.cli.measurement import print_measurement
from planish.tools.cli.summary import new_console, plain, table

_MOST_SENSITIVE, _MOST_OUTPUTS, _MOST_NAMED = 5, 8, 3
_FIGURES = {
    "kl": ("KL divergence", ".3g"),
    "top1_agreement": ("Top-1 agreement", ".1%"),
    "cosine": ("Cosine", ".6f"),
    "relative_error": ("Relative error", ".2g"),
    "mismatch": ("Share that differs", ".1%"),
}


@dataclass
class Report:
    measured: Measurement
    summary: Summary
    quantizing: Quantizing
    warnings: list[str]

    @property
    def _qualities(self) -> dict[str, Quality]:
        return {} if self.measured.failure else self.quantizing.trials.qualities.outputs

    @property
    def _calibrated_on(self) -> int:
        calibration = self.quantizing.quantizer.calibration
        return len(calibration.samples) if calibration else 0

    def _notes(self) -> Iterator[str]:
        old, new = self.measured.before.opset, self.measured.after.opset
        if old and new and new > old and self.quantizing.quantizer.settings.options.opset is None:
            yield f"raised the opset from {old} to {new}"
        if failure := self.measured.failure:
            yield f"the error and the run time were not measured: {failure.message}"
        elif not self._calibrated_on:
            yield "the error is on generated inputs; real ones in --data measure it, and lower it"
        elif not self.quantizing.held_out:
            yield "the one sample both calibrated and measured, so the true error is larger"
        yield from self.measured.notes

    def as_data(self) -> dict[str, Any]:
        layers = [vars(layer) for layer in self.summary.layers]
        return self.measured.as_data() | {
            "outputs": {name: quality.as_data() for name, quality in self._qualities.items()},
            "samples": {"calibration": self._calibrated_on, "held_out": self.quantizing.held_out},
            "layers": layers,
            "most_sensitive": [layer["name"] for layer in layers[:_MOST_SENSITIVE]],
            "left_alone": [vars(layer) for layer in self.summary.left_alone],
            "notes": list(self._notes()),
            "warnings": self.warnings,
        }

    def print(self, *, as_json: bool) -> None:
        if as_json:
            print(json.dumps(self.as_data(), indent=2))
            return
        console = new_console()
        console.print(self._forms(), *self._left_alone(), self._most_sensitive())
        notes = list(self._notes())
        if held_out := self.quantizing.held_out:
            notes.insert(
                0, f"calibrated on {self._calibrated_on} samples, measured on {held_out} held out"
            )
        print_measurement(replace(self.measured, notes=notes), self._errors())

    def _forms(self) -> Table:
        listed, sizes = table("Form", "Layers", "Size"), defaultdict(list)
        for layer in self.summary.layers:
            sizes[layer.form].append(layer.bytes)
        for form, each in sorted(sizes.items()):
            listed.add_row(form, str(len(each)), decimal(sum(each)))
        return listed

    def _left_alone(self) -> Iterator[Table]:
        listed, groups = table("Left alone", "Size"), defaultdict(list)
        listed.add_column("Reason")
        for layer in self.summary.left_alone:
            groups[layer.reason].append(layer)
        for reason, layers in groups.items():
            named = first_few((layer.name for layer in layers), _MOST_NAMED)
            size = decimal(sum(layer.bytes for layer in layers))
            listed.add_row(plain(named), size, plain(reason))
        if groups:
            yield listed

    def _most_sensitive(self) -> Table:
        of_what = "the error" if self._calibrated_on else "the weights' error"
        listed = table("Most sensitive", "Bits", f"Share of {of_what}")
        for layer in self.summary.layers[:_MOST_SENSITIVE]:
            listed.add_row(plain(layer.name), str(layer.bits), f"{layer.share_of_error:.0%}")
        return listed

    def _errors(self) -> Table | None:
        worst = sorted(self._qualities.items(), key=lambda item: -item[1].error)
        figures = {name: quality.as_data() for name, quality in worst[:_MOST_OUTPUTS]}
        keys = [key for key in _FIGURES if any(key in each for each in figures.values())]
        listed = table("Output", *(_FIGURES[key][0] for key in keys))
        for name, each in figures.items():
            listed.add_row(plain(name), *(_cell(each, key) for key in keys))
        if len(worst) > _MOST_OUTPUTS:
            listed.add_row(f"and {len(worst) - _MOST_OUTPUTS} with no more error", style="dim")
        return listed if figures else None


def _cell(figures: dict[str, Any], key: str) -> str:
    if key not in figures:
        return ""
    return "not comparable" if figures[key] is None else format(figures[key], _FIGURES[key][1])
