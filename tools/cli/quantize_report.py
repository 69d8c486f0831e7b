"""Prints what `planish quantize` says of its work."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace

from rich.filesize import decimal
from rich.table import Table

from planish.checking.measuring.measurement import InputSource
from planish.checking.metrics import Metric, Quality
from planish.quantization.report import MOST_SENSITIVE, QuantizeReport
from planish.support.errors import first_few
from planish.tools.cli.measurement import counted, first_header, measured_cells, print_measurement
from planish.tools.cli.model_report import ModelReport
from planish.tools.cli.summary import new_console, plain, table
from planish.transforms.surgery.padding.suggestion import padding_hint

_MOST_OUTPUTS, _MOST_NAMED = 8, 3
_FIGURES = {
    "kl": ("KL divergence", ".3g"),
    "top1_agreement": ("Top-1 agreement", ".1%"),
    "cosine": ("Cosine", ".6f"),
    "relative_error": ("Relative error", ".2g"),
    "mismatch": ("Share that differs", ".1%"),
}
_HEADERS = {key: header for key, (header, _) in _FIGURES.items()} | {"floor": "Floor"}
_OF_ANSWERS = ("kl", "top1_agreement", "mismatch")
"""Random inputs have no answers, so these figures mean nothing on them."""


def quantize_report(report: QuantizeReport) -> ModelReport:
    measured = replace(report.measured, notes=list(report.notes()))

    def last_lines(briefly: bool) -> list[str]:
        trial = [str(each) for each in (report.trial, report.verified) if each]
        hints = [gain.brief if briefly else str(gain)] if (gain := report.hint) else []
        hints += [padding_hint()] if report.could_skip_padding else []
        return [*trial, *(f"Hint: {hint}." for hint in hints)]

    def show() -> None:
        new_console().print(_forms(report), *_left_alone(report), _most_sensitive(report))
        print_measurement(measured, _errors(report), _basis(report))
        for line in last_lines(False):
            print(line)

    cells = measured_cells(measured) | _worst_cells(report)
    del cells["Nodes"]
    if report.held_out:
        unit = "own texts" if measured.source is InputSource.OWN_TEXT else "samples"
        cells["Held out"] = f"{report.held_out} of {report.held_out + report.calibrated_on} {unit}"
    notes = [f"Note: {note}" for note in measured.notes]
    return ModelReport(report.as_data(), show, cells, [*notes, *last_lines(True)])


def _worst_cells(report: QuantizeReport) -> dict[str, str]:
    """The first figure is the one that the floor is for."""
    for _, quality in _worst_first(report):
        if cells := _cells(quality, report.measured.source):
            key, floor = next(iter(cells)), cells.get("floor", "")
            return {"Worst error": f"{_HEADERS[key]} {cells[key]}", "Floor": floor}
    return {}


def _worst_first(report: QuantizeReport) -> list[tuple[str, Quality]]:
    return sorted(report.outputs.items(), key=lambda item: -item[1].error / item[1].floor)


def _basis(report: QuantizeReport) -> str | None:
    measured, positions = report.measured, report.positions or 0
    if measured.source.is_generated:
        return None
    total = report.calibrated_on + report.held_out
    is_own = measured.source is InputSource.OWN_TEXT
    samples = (
        f"{counted(total, 'text')} that the model wrote" if is_own else counted(total, "sample")
    )
    held_out = f"{report.held_out} held out of " if report.held_out else ""
    places = f", at {counted(positions, 'position')}" if positions > measured.samples else ""
    return f"over {held_out}{samples}{places}"


def _forms(report: QuantizeReport) -> Table:
    listed = table("Form", "Size")
    listed.add_column("Layers")
    for form in report.forms:
        layers = ", ".join(f"{count} {op_type}" for op_type, count in form.ops.items())
        listed.add_row(form.form, decimal(form.bytes), plain(layers))
    return listed


def _left_alone(report: QuantizeReport) -> Iterator[Table]:
    listed, groups = table("Left alone", "Size"), defaultdict(list)
    listed.add_column("Reason")
    for layer in report.layers.left_alone:
        groups[layer.reason].append(layer)
    for reason, layers in groups.items():
        named = first_few((layer.name for layer in layers), _MOST_NAMED)
        size = decimal(sum(layer.bytes for layer in layers))
        listed.add_row(plain(named), size, plain(reason))
    if groups:
        yield listed


def _most_sensitive(report: QuantizeReport) -> Table:
    of_what = "the error" if report.calibrated_on else "the weights' error"
    listed = table("Most sensitive", "Bits", f"Share of {of_what}")
    for layer in report.layers.quantized[:MOST_SENSITIVE]:
        listed.add_row(plain(layer.name), str(layer.bits), f"{layer.share_of_error:.0%}")
    return listed


def _errors(report: QuantizeReport) -> Table | None:
    worst = _worst_first(report)
    rows = {
        _label(name, quality): cells
        for name, quality in worst[:_MOST_OUTPUTS]
        if (cells := _cells(quality, report.measured.source))
    }
    keys = [key for key in _HEADERS if any(key in cells for cells in rows.values())]
    listed = table(first_header(report.measured), *(_HEADERS[key] for key in keys))
    for label, cells in rows.items():
        listed.add_row(plain(label), *(cells.get(key, "") for key in keys))
    if len(worst) > _MOST_OUTPUTS:
        listed.add_row(f"and {len(worst) - _MOST_OUTPUTS} with no more error", style="dim")
    return listed if rows else None


def _label(name: str, quality: Quality) -> str:
    return f"{name} (the worst of {len(quality.cuts) + 1} parts)" if quality.cuts else name


def _cells(quality: Quality, source: InputSource) -> dict[str, str]:
    figures = quality.as_data()
    if quality.metric is not Metric.COSINE:
        figures.pop("cosine", None)
    cells = {
        key: "NaN" if figures[key] is None else format(figures[key], spec)
        for key, (_, spec) in _FIGURES.items()
        if key in figures and not (source.is_generated and key in _OF_ANSWERS)
    }
    if not source.is_generated:
        verdict = "missed" if quality.error > quality.floor else "kept"
        cells["floor"] = f"{verdict} ({quality.metric.value} {quality.floor:g})"
    return cells
