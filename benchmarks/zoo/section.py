"""Planish on small exports of many model families: nodes, attention left, and sameness."""

import math
from argparse import Namespace
from collections.abc import Callable, Sequence
from concurrent.futures import ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from dataclasses import dataclass
from pathlib import Path

import onnx

from benchmarks import preparation
from benchmarks.measure import measure
from benchmarks.optimizers import DEFAULT, RAISED, STANDARD, count_nodes, tool_command
from benchmarks.report import Target, print_table, progress
from benchmarks.zoo import catalog, census
from benchmarks.zoo.verdict import objection
from tests.oracles.commands import Failed

INPUT, PEER = "input", "onnxslim"
CHECKED = f"{RAISED} --check"
TOOLS = (DEFAULT, CHECKED, PEER)


@dataclass(frozen=True)
class Result:
    """A tool that failed has infinite figures, so that it meets no target."""

    verdict: str = "failed"
    nodes: float = math.inf
    unfused: float = math.inf
    vendor_ops: float = math.inf
    file_bytes: float = math.inf

    @staticmethod
    def of(path: Path, verdict: str) -> "Result":
        model = onnx.load(path)
        unfused, vendor_ops = census.unfused_attention(model), census.vendor_ops(model)
        return Result(verdict, count_nodes(path), unfused, vendor_ops, model.ByteSize())


Results = dict[str, dict[str, Result]]
"""By model, then by tool."""


def _result(tool: str, python: Path, source: Path, output: Path) -> Result:
    progress(f"{source.stem}: {tool}")
    try:
        measure(tool_command(tool, python, source, output))
        with ProcessPoolExecutor(1) as judging:  # a bad model can crash the runtime
            if reason := judging.submit(objection, source, output).result():
                progress(f"  {reason}")
        return Result.of(output, "different" if reason else "same")
    except (Failed, BrokenProcessPool) as error:
        progress(f"  {error}")
        return Result()
    finally:
        output.unlink(missing_ok=True)


def run(arguments: Namespace, scratch: Path) -> list[Target]:
    models = catalog.build(arguments.zoo, arguments.zoo_exporters)
    python = preparation.environment(arguments.peers, preparation.PEERS)
    results: Results = {}
    for model in models:
        source = arguments.zoo / f"{model}.onnx"
        results[model] = {INPUT: Result.of(source, "same")}
        for tool in (*TOOLS, STANDARD) if model in catalog.VENDOR_MODELS else TOOLS:
            results[model][tool] = _result(tool, python, source, scratch / "out.onnx")
    _print(results)
    return targets(results)


def _print(results: Results) -> None:
    def nodes(result: Result) -> str:
        note = "" if result.verdict == "same" else f" ({result.verdict})"
        return "failed" if result == Result() else f"{result.nodes:,}{note}"

    def unfused(row: dict[str, Result]) -> str:
        return f"{row[CHECKED].unfused} of {row[INPUT].unfused}" if row[INPUT].unfused else ""

    def row(model: str) -> Sequence[str]:
        if model not in results:
            return [model, "not built", *[""] * (len(TOOLS) + 1)]
        return [
            model,
            *(nodes(results[model][t]) for t in (INPUT, *TOOLS)),
            unfused(results[model]),
        ]

    def rewritten(model: str) -> Sequence[str]:
        before, after = results[model][INPUT], results[model][STANDARD]
        vendor_ops = f"{after.vendor_ops} of {before.vendor_ops}"
        return [model, nodes(after), vendor_ops, f"{after.file_bytes / before.file_bytes:.2f}"]

    print_table(
        "The zoo: nodes. A result is the same unless it says otherwise",
        ["Model", INPUT, *TOOLS, "Attention left unfused"],
        map(row, catalog.MODELS),
    )
    print_table(
        "The zoo with `--standard-ops`",
        ["Model", "Nodes", "Vendor ops left", "File size over the input's"],
        (rewritten(model) for model in results if STANDARD in results[model]),
    )


def targets(results: Results) -> list[Target]:
    def total(tool: str, figure: Callable[[Result], float]) -> float | None:
        figures = [figure(row[tool]) for row in results.values() if tool in row]
        return sum(figures) if figures else None

    ours = [row[tool] for row in results.values() for tool in row if tool.startswith("planish")]
    different = sum(result.verdict != "same" for result in ours) if ours else None
    sizes = {
        model: row[STANDARD].file_bytes / row[INPUT].file_bytes
        for model, row in results.items()
        if STANDARD in row
    }
    twins = {}
    if {"llama_kv_q4", "llama_kv"} <= results.keys():
        for tool in (DEFAULT, CHECKED):
            quantized, twin = results["llama_kv_q4"][tool], results["llama_kv"][tool]
            twins[tool] = math.inf if twin == Result() else quantized.nodes / twin.nodes
    unfused, vendor_ops = (
        total(CHECKED, lambda r: r.unfused),
        total(STANDARD, lambda r: r.vendor_ops),
    )
    return [
        Target("Zoo: models that were not built", 0, len(catalog.MODELS) - len(results)),
        Target("Zoo: results of Planish that are not the same", 0, different),
        Target("Zoo: float attention layers left unfused by `--max-opset 23`", 0, unfused),
        Target.worst("Zoo: the 4-bit Llama's nodes over its float twin's", 1.1, twins),
        Target("Zoo: vendor ops left by `--standard-ops`", 0, vendor_ops),
        Target.worst("Zoo: file size after `--standard-ops` over the input's", 1.1, sizes),
    ]
