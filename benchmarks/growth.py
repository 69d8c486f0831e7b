"""How the time of `planish optimize` grows with graphs that are wide or long in one way."""

from argparse import Namespace
from pathlib import Path

import onnx

from benchmarks.measure import measure
from benchmarks.report import Target, print_table, progress
from tests.helpers.growing_graphs import CASES, Case, model
from tests.oracles.commands import script

REPEATS = 3
LIMIT = 12


def _seconds(case: Case, size: int, scratch: Path) -> float:
    onnx.save(model(case.graph, size), source := scratch / "graph.onnx")
    command = [script("planish"), "optimize", source, "-o", scratch / "result.onnx"]
    return min(measure([*command, *case.flags]).seconds for _ in range(REPEATS))


def run(arguments: Namespace, scratch: Path) -> list[Target]:
    rows, targets = [], []
    for case in CASES:
        flags = f", `{' '.join(case.flags)}`" if case.flags else ""
        progress(work := case.title.format(10 * case.size) + flags)
        small, large = (_seconds(case, n, scratch) for n in (case.size, 10 * case.size))
        rows.append([work, f"{large:.2f}", f"{small:.2f}"])
        targets.append(Target(f"{work}, CPU time over a tenth the size", LIMIT, large / small))
    print_table("Growth", ["Graph", "CPU seconds", "At a tenth the size"], rows)
    return targets
