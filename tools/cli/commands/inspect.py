"""`planish inspect`."""

import shlex
from argparse import ArgumentParser, Namespace
from functools import partial
from pathlib import Path
from typing import Any

from rich.console import Console
from rich.filesize import decimal
from rich.table import Table
from rich.text import Text

from planish.conversion import frontends
from planish.formats import models
from planish.formats.model_folder import ModelFolder
from planish.support.errors import PlanishError, first_few, located
from planish.support.options import Given
from planish.tools.cli import flags, graphviz
from planish.tools.cli.inspect_data import describe, multiply_adds
from planish.tools.cli.model_report import ModelReport
from planish.tools.cli.summary import new_console, plain, table
from planish.tools.entry import declare_outputs

_LONGEST_TOTAL, _LONGEST_CELL, _LONGEST_IN_ROW = 240, 100, 40
"""The most characters of a formula that are printed. The JSON has each in full."""

EXAMPLES = (
    "model.onnx --dim batch=1",
    "model.onnx --target tract",
    "model.onnx --draw graph.svg --around logits",
)


def add_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("model", type=Path, help="ONNX, textual IR, StableHLO or a folder")
    add("--json", action="store_true", help="print JSON, for scripts")
    flags.add_options(parser, flags.CHECKING, "dims")
    add("--target", help="list what does not fit this target, or this .toml profile")
    add("--draw", type=Path, metavar="FILE", help="draw the graph: .svg, .png, .pdf or .dot")
    add("--around", metavar="NAME", help="draw only the neighbourhood of this op or value")
    add(
        "--radius",
        type=int,
        default=3,
        metavar="N",
        help="how many steps the neighbourhood reaches (default: %(default)s)",
    )


def run(arguments: Namespace) -> int:
    if arguments.around is not None and not arguments.draw:
        raise PlanishError("--around needs --draw FILE")
    if arguments.draw:
        graphviz.check_format(arguments.draw)
    declare_outputs(arguments.draw)
    if arguments.model.is_dir():
        from planish.api.folders.reading import describe_folder
        from planish.tools.cli.folder_report import print_folder

        folder = ModelFolder.at(arguments.model)
        if arguments.draw and len(folder.models) > 1:
            listed = first_few(map(folder.name_of, folder.models), 4)
            raise PlanishError(f"--draw takes one model, so name one of {listed}", str(folder.root))
        outcome = describe_folder(folder, arguments.given, partial(_inspect, arguments))
        print_folder(outcome, arguments.json)
    else:
        _inspect(arguments, arguments.model, arguments.given).print(arguments.json)
    return 0


def _inspect(arguments: Namespace, path: Path, given: Given) -> ModelReport:
    module, sizes = models.load(path), given.get("dims", {})
    with located(path), models.terms_for(path):
        description = describe(frontends.to_nn(module))
        if arguments.draw:
            graphviz.draw(module, arguments.draw, arguments.around, arguments.radius)
        description["multiply_adds"] = multiply_adds(module, sizes)
        cells, lines = _cells(description), _interface(description)
        if arguments.target is not None:
            from planish.tools.cli.inspect_fit import fit, fit_in_short

            description["target"] = found = fit(path, arguments.target, sizes)
            lines.append(fit_in_short(found))
    return ModelReport(description, partial(_print_tables, description), cells, lines)


def _cells(description: dict[str, Any]) -> dict[str, str]:
    weights, cost = description["weights"], description["multiply_adds"]
    types = (
        name for name, size in weights["bytes_by_type"].items() if 20 * size > weights["bytes"]
    )
    return {
        "Weights": decimal(weights["bytes"]),
        "Mostly": ", ".join(types),
        "Nodes": str(description["total_ops"]),
        "Opset": str(description["opsets"].get("ai.onnx", "")),
        "Multiply-adds": _total(cost, _LONGEST_IN_ROW),
    }


def _interface(description: dict[str, Any]) -> list[str]:
    inputs, outputs = (
        first_few((port["name"] for port in description[side]), 3) or "nothing"
        for side in ("inputs", "outputs")
    )
    return [f"Takes {inputs}; gives {outputs}.", *_size_advice(description["multiply_adds"])]


def _size_advice(cost: dict[str, Any]) -> list[str]:
    sizes = ",".join(f"{name}=N" for name in cost["dims"])
    return [f"For a number, add --dim {shlex.quote(sizes)}"] if sizes else []


def _print_tables(description: dict[str, Any]) -> None:
    ops, weights = table("Op", "Count"), description["weights"]
    for name, count in description["ops"].items():
        ops.add_row(plain(name), str(count))
    ops.add_row("Total", str(description["total_ops"]), style="bold")
    opsets = ", ".join(f"{domain} {version}" for domain, version in description["opsets"].items())
    by_type = ", ".join(f"{name} {decimal(n)}" for name, n in weights["bytes_by_type"].items())
    counts = f"{weights['elements']:,} elements in {weights['tensors']:,} tensors"
    console = new_console()
    console.print(plain(f"Opsets: {opsets or 'none'}"))
    console.print(
        _tensors("Input", description["inputs"]), _tensors("Output", description["outputs"])
    )
    console.print(ops, plain(f"Weights: {decimal(weights['bytes'])}, {counts}"))
    if weights["largest"]:
        console.print(plain(f"By type: {by_type}"), _tensors("Largest", weights["largest"]))
    _print_cost(console, description["multiply_adds"])
    if "target" in description:
        from planish.tools.cli.inspect_fit import print_fit

        print_fit(console, description["target"])


def _print_cost(console: Console, cost: dict[str, Any]) -> None:
    total = cost["total"]
    shares = ("Share",) if isinstance(total, int) and total else ()

    def row(count: int | str) -> list[Text]:
        return [plain(_count(count)), *(plain(f"{int(count) / total:.1%}") for _ in shares)]

    console.print(plain(f"Multiply-adds: {_total(cost, _LONGEST_TOTAL)}"))
    for advice in _size_advice(cost):
        console.print(plain(advice))
    if unknown := ", ".join(f"{count} {name}" for name, count in cost["not_counted"].items()):
        console.print(plain(f"Not counted, as the op or a size is not known: {unknown}"))
    if len(cost["by_type"]) > 1:
        by_type = table("Op", "Multiply-adds", *shares)
        for name, count in cost["by_type"].items():
            by_type.add_row(plain(name), *row(count))
        console.print(by_type)
    if cost["costliest"]:
        costliest = table("Costliest", "Op", "Multiply-adds", *shares)
        costliest.columns[1].justify = "left"
        for op in cost["costliest"]:
            costliest.add_row(plain(op["name"]), plain(op["type"]), *row(op["multiply_adds"]))
        console.print(costliest)


def _total(cost: dict[str, Any], room: int) -> str:
    text = _count(cost["total"], room)
    if cost["not_counted"]:
        return f"at least {text}" if cost["total"] else "not known"
    return text


def _count(count: int | str, room: int = _LONGEST_CELL) -> str:
    if isinstance(count, int):
        return f"{count:,}"
    return count if len(count) <= room else "a long formula"


def _tensors(title: str, tensors: list[dict[str, Any]]) -> Table:
    listed = table(title)
    for header in ("Type", "Shape", ""):
        listed.add_column(header, overflow="fold", justify="left" if header else "right")
    for tensor in tensors:
        sizes = ("?" if size is None else str(size) for size in tensor["shape"] or ())
        shape = "" if tensor["shape"] is None else f"[{', '.join(sizes)}]"
        note = decimal(tensor["bytes"]) if "bytes" in tensor else ""
        note = "has a default" if tensor.get("has_default") else note
        listed.add_row(*map(plain, (tensor["name"], tensor["type"], shape, note)))
    return listed
