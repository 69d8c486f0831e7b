"""How the time of `planish optimize` grows with graphs that are wide or long in one way."""

from argparse import Namespace
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import onnx

from benchmarks import graphs
from benchmarks.measure import measure, script
from benchmarks.report import Target, print_table, progress

REPEATS = 3
LIMIT = 12


class Case(NamedTuple):
    title: str
    """With a place for the size."""
    graph: Callable[[int], graphs.Lines]
    size: int
    flags: tuple[str, ...] = ()


CASES = [
    Case("An RNN unrolled {:,} steps", graphs.unrolled_rnn, 120),
    Case("A Concat of {:,} dynamic sizes", graphs.concat_of_dynamic_sizes, 1000),
    Case("A Sum of {:,} dynamic sizes", graphs.sum_of_dynamic_sizes, 1000),
    Case("A Sum of {:,} inputs", graphs.many_inputs, 200, ("--check",)),
    Case("A Split into {:,} outputs", graphs.split_into_outputs, 1000, ("--dtype", "fp16")),
    Case("A Split into {:,} parts, joined again", graphs.split_and_concat, 1000),
    Case("A constant split into {:,} parts", graphs.split_constant, 1000),
    Case("{:,} Slices from the start of one value", graphs.prefixes_of_one_value, 1000),
    Case("{:,} Slices of a Concat", graphs.slices_of_a_concat, 1000),
    Case("{:,} products of one value", graphs.sibling_products, 1000),
    Case("An If with {:,} results", graphs.wide_if, 500),
    Case("A Loop that carries {:,} values", graphs.wide_loop, 500),
    Case("A sequence that is read after each of {:,} inserts", graphs.long_sequence, 500),
]


def _seconds(case: Case, size: int, scratch: Path) -> float:
    onnx.save(graphs.model(case.graph, size), source := scratch / "graph.onnx")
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
