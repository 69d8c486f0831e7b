"""Prints the size, error and run time of two models."""

from functools import partial

from rich.table import Table

from planish.checking.measuring.measurement import Measurement
from planish.checking.metrics import OutputError
from planish.support.errors import first_few
from planish.tools.cli import summary
from planish.tools.cli.model_report import ModelReport
from planish.tools.cli.summary import plain

_MOST_LISTED, _MOST_INPUTS = 8, 3


def print_measurement(
    measured: Measurement, errors: Table | None = None, basis: str | None = None
) -> None:
    """`errors` and `basis` replace the table of errors, and the words for what they rest on."""
    console, both = summary.new_console(), summary.side_by_side(measured.before, measured.after)
    if timing := measured.timing:
        times = _duration(timing.before), _duration(timing.after)
        both.add_row("Run time", *times, summary.change(timing.before, timing.after))
    console.print(both)
    if errors or measured.outputs:
        console.print(errors or _errors(measured.outputs, first_header(measured)))
    if measured.runtime:
        console.print(plain(f"Measured on {measured.runtime}, {basis or _basis(measured)}."))
    if timing:
        low, high = timing.ratio_range
        verdict = ", so no difference shows" if low <= 1 <= high else ""
        threads = counted(measured.threads, "thread") if measured.threads else "its default threads"
        console.print(
            f"AFTER takes {timing.ratio:.2f} of the time on {measured.runtime} with {threads}; the "
            f"middle half of {timing.rounds} rounds gave {low:.2f} to {high:.2f}{verdict}."
        )
    inputs = [f"{name} {kind}" for name, kind in measured.inputs.items()]
    sizes = [f"{name}={size}" for name, size in measured.sizes.items()]
    if sizes:
        console.print(
            plain(f"Sizes: {first_few(sizes, _MOST_LISTED)} (set them with --dim or --data)")
        )
    elif inputs:
        console.print(plain(f"Inputs: {first_few(inputs, _MOST_INPUTS)}"))
    for note in measured.notes:
        console.print(plain(f"Note: {note}"))


def measured_cells(measured: Measurement) -> dict[str, str]:
    """The sizes and the time in one row, by the columns' headers."""
    cells = summary.size_cells(measured.before, measured.after)
    if timing := measured.timing:
        cells["Run time"] = summary.change(timing.before, timing.after) or "0%"
    return cells


def measurement_report(measured: Measurement) -> ModelReport:
    cells, lines = measured_cells(measured), [f"Note: {note}" for note in measured.notes]
    if measured.outputs:
        worst = max(measured.outputs.values(), key=_badness)
        cells["Worst error"] = _remark(worst) or f"relative {worst.relative_error or 0:.2g}"
    if measured.runtime:
        lines.insert(0, f"Measured on {measured.runtime}, {_basis(measured)}.")
    return ModelReport(measured.as_data(), partial(print_measurement, measured), cells, lines)


def first_header(measured: Measurement) -> str:
    """Marks a table of errors, so that its figures are not read without their meaning."""
    is_marked = measured.source.is_generated
    return f"Output, on {measured.source.value} inputs" if is_marked else "Output"


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def _basis(measured: Measurement) -> str:
    return f"over {counted(measured.samples, 'set')} of {measured.source.value} inputs"


def _errors(outputs: dict[str, OutputError], header: str) -> Table:
    """Tabulates the errors. Of many outputs, such as caches, it lists the first and the worst."""
    first, *others = outputs
    if hidden := len(outputs) > _MOST_LISTED:
        others.sort(key=lambda name: _badness(outputs[name]))
        others = others[::-1][: _MOST_LISTED - 1]
    listed = summary.table(header, "Max error", "Relative error", "Cosine")
    listed.add_column("")
    for name in (first, *others):
        error = outputs[name]
        figures = (error.max_error, ".3g"), (error.relative_error, ".2g"), (error.cosine, ".6f")
        cells = ("" if value is None else format(value, spec) for value, spec in figures)
        listed.add_row(plain(name), *cells, plain(_remark(error)))
    if hidden:
        listed.add_row(f"and {len(outputs) - _MOST_LISTED} with no more error", style="dim")
    return listed


def _badness(error: OutputError) -> tuple[bool, float]:
    share = error.differing / (error.elements or 1)
    relative = share if error.relative_error is None else error.relative_error
    return bool(error.why_incomparable or error.non_finite), relative


def _remark(error: OutputError) -> str:
    if error.why_incomparable:
        return error.why_incomparable
    if error.non_finite:
        return f"NaN or infinity in {error.non_finite:,} of {error.elements:,} elements"
    if not error.differing:
        return "identical" if error.elements else "empty"
    is_float = error.max_error is not None
    return "" if is_float else f"{error.differing:,} of {error.elements:,} elements differ"


def _duration(seconds: float) -> str:
    milliseconds = float(f"{seconds * 1000:.3g}")
    return f"{milliseconds:g} ms" if milliseconds < 1000 else f"{milliseconds / 1000:g} s"
