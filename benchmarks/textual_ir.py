"""`planish-opt` beside stock `xdsl-opt`, and how its cost grows with the graph."""

from argparse import Namespace
from pathlib import Path
from statistics import median

from benchmarks.measure import MB, Command, Cost, measure
from benchmarks.report import Target, print_table, progress
from tests.oracles.commands import script

TENSOR, SCALAR = "tensor<2x8xf32>", "tensor<f32>"
REPEATS = 5


def graph(ops: int, *, fan_out: bool = False, generic: bool = False) -> str:
    """Groups of a constant, a product and a maximum, each on the input or on the group before.

    The generic form uses xDSL's test op, so that reading it runs none of Planish's code.
    """
    lines, groups = [], (ops - 1) // 3
    for index in range(1, groups + 1):
        x, slope = "%x0" if fan_out else f"%x{index - 1}", f"dense<{index / (groups + 1):e}>"
        if generic:
            lines += [
                f'%c{index} = "test.op"() {{value = {slope} : {SCALAR}}} : () -> {SCALAR}',
                f'%p{index} = "test.op"({x}, %c{index}) : ({TENSOR}, {SCALAR}) -> {TENSOR}',
                f'%x{index} = "test.op"({x}, %p{index}) : ({TENSOR}, {TENSOR}) -> {TENSOR}',
            ]
        else:
            lines += [
                f"%c{index} = nn.constant {slope} : {SCALAR}",
                f"%p{index} = nn.multiply {x}, %c{index} : {TENSOR}",
                f"%x{index} = nn.maximum {x}, %p{index} : {TENSOR}",
            ]
    results = [f"%x{index}" for index in range(1 if fan_out else groups, groups + 1)]
    types = ", ".join([TENSOR] * len(results))
    lines.append(f"func.return {', '.join(results)} : {types}")
    return "\n  ".join([f"func.func @main(%x0: {TENSOR}) -> ({types}) {{", *lines]) + "\n}\n"


def _command(tool: str, text: str, path: Path, *flags: str) -> Command:
    path.write_text(text, encoding="utf-8")
    return [script(tool), path, *flags]


def _medians(*commands: Command, repeats: int) -> list[Cost]:
    rounds = [[measure(command) for command in commands] for _ in range(repeats)]
    return [Cost(*map(median, zip(*costs, strict=True))) for costs in zip(*rounds, strict=True)]


def run(arguments: Namespace, scratch: Path) -> list[Target]:
    few, many = arguments.ops, arguments.ops * 10
    costs, targets = {}, []
    for ops, limit in ((10, 1.1), (few, 0.4)):
        progress(f"Reading and printing {ops:,} ops")
        ours, stock = _medians(
            _command("planish-opt", graph(ops), scratch / "ours.mlir"),
            _command("xdsl-opt", graph(ops, generic=True), scratch / "stock.mlir"),
            repeats=REPEATS,
        )
        costs |= {f"`planish-opt`, {ops:,} ops": ours, f"`xdsl-opt`, {ops:,} ops": stock}
        work = f"`planish-opt` on {ops:,} ops, CPU time over `xdsl-opt`'s"
        targets.append(Target(work, limit, ours.seconds / stock.seconds))
    for form in ("chain", "fan-out"):
        for ops in (few, many):
            progress(f"The pipeline on a {form} of {ops:,} ops")
            text = graph(ops, fan_out=form == "fan-out")
            command = _command("planish-opt", text, scratch / "ours.mlir", "-p", "nn-pipeline")
            costs[f"`nn-pipeline`, a {form} of {ops:,} ops"] = measure(command)
        small, large = list(costs.values())[-2:]
        work = f"A {form} of {many:,} ops over one of {few:,}"
        targets.append(Target(f"{work}, CPU time", 12, large.seconds / small.seconds))
        targets.append(Target(f"{work}, peak memory", 12, large.peak_bytes / small.peak_bytes))
    rows = ([work, f"{c.seconds:.2f}", f"{c.peak_bytes / MB:.0f}"] for work, c in costs.items())
    print_table("Textual IR", ["Work", "CPU seconds", "Peak memory, MB"], rows)
    return targets
