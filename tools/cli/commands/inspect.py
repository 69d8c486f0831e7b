"""`planish inspect`."""

import json
from argparse import ArgumentParser, Namespace
from pathlib import Path
from typing import Any

from rich.console import Console
from rich.filesize import decimal
from rich.table import Table

from planish.formats import models
from planish.support.errors import PlanishError, located
from planish.tools.cli import graphviz
from planish.tools.cli.inspect_data import describe
from planish.tools.cli.summary import plain, table
from planish.tools.entry import declare_outputs


def add_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("model", type=Path, help="an .onnx, .onnxtxt or .mlir file")
    add("--json", action="store_true", help="print JSON, for scripts")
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
    module = models.load(arguments.model)
    with located(arguments.model):
        description = describe(module)
        if arguments.draw:
            graphviz.draw(module, arguments.draw, arguments.around, arguments.radius)
    if arguments.json:
        print(json.dumps(description, indent=2))
    else:
        _print_tables(description)
    return 0


def _print_tables(description: dict[str, Any]) -> None:
    ops, weights = table("Op", "Count"), description["weights"]
    for name, count in description["ops"].items():
        ops.add_row(plain(name), str(count))
    ops.add_row("Total", str(description["total_ops"]), style="bold")
    opsets = ", ".join(f"{domain} {version}" for domain, version in description["opsets"].items())
    by_type = ", ".join(f"{name} {decimal(n)}" for name, n in weights["bytes_by_type"].items())
    counts = f"{weights['elements']:,} elements in {weights['tensors']:,} tensors"
    console = Console(highlight=False)
    if not console.is_terminal:
        console.width = 10_000  # a name stays on one line, for grep
    console.print(plain(f"Opsets: {opsets or 'none'}"))
    console.print(
        _tensors("Input", description["inputs"]), _tensors("Output", description["outputs"])
    )
    console.print(ops, plain(f"Weights: {decimal(weights['bytes'])}, {counts}"))
    if weights["largest"]:
        console.print(plain(f"By type: {by_type}"), _tensors("Largest", weights["largest"]))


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
