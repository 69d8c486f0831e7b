"""Prints what `planish quantize` says of its work."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from rich.filesize import decimal
from rich.table import Table

from planish.quantization.report import MOST_SENSITIVE, QuantizeReport
from planish.support.errors import first_few
from planish.tools.cli.measurement import print_measurement
from planish.tools.cli.summary import new_console, plain, table

_MOST_OUTPUTS, _MOST_NAMED = 8, 3
_FIGURES = {
    "kl": ("KL divergence", ".3g"),
    "top1_agreement": ("Top-1 agreement", ".1%"),
    "cosine": ("Cosine", ".6f"),
    "relative_error": ("Relative error", ".2g"),
    "mismatch": ("Share that differs", ".1%"),
}


def print_report(report: QuantizeReport) -> None:
    new_console().print(_schemes(report), *_left_alone(report), _most_sensitive(report))
    notes = list(report.notes())
    if report.held_out:
        counts = f"{report.calibrated_on} samples, measured on {report.held_out} held out"
        notes.insert(0, f"calibrated on {counts}")
    print_measurement(replace(report.measured, notes=notes), _errors(report))


def _schemes(report: QuantizeReport) -> Table:
    listed, sizes = table("Form", "Layers", "Size"), defaultdict(list)
    for layer in report.layers.quantized:
        sizes[layer.form].append(layer.bytes)
    for form, each in sorted(sizes.items()):
        listed.add_row(form, str(len(each)), decimal(sum(each)))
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
    worst = sorted(report.outputs.items(), key=lambda item: -item[1].error)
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
