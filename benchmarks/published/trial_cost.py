"""What a trial that passes adds to `planish optimize`, beside the runtime's own time."""

import math
from argparse import Namespace
from pathlib import Path

from benchmarks.measure import Command, measure
from benchmarks.optimizers import planish_command
from benchmarks.published import catalog
from benchmarks.quantization.section import ONE_THREAD
from benchmarks.report import Target, print_table, progress
from benchmarks.runtimes.section import FITTED, RUNTIMES, pair_command
from tests.oracles.commands import Failed

_RUNS, _ROUNDS = 5, 3


def _least_seconds(*commands: Command) -> list[float]:
    rounds = [[measure([*ONE_THREAD, *each]).seconds for each in commands] for _ in range(_ROUNDS)]
    return [min(times) for times in zip(*rounds, strict=True)]


def run(arguments: Namespace, scratch: Path) -> list[Target]:
    (model,) = catalog.build(arguments, ["minilm"])
    output, rows, ratios = scratch / "out.onnx", [], {}
    files = scratch / "out.npz", sorted(model.test.iterdir())[:_RUNS]
    (original,) = _least_seconds(pair_command("onnxruntime", model.path, *files))
    for runtime in ("onnxruntime", *RUNTIMES):
        fit = planish_command(f"{FITTED} {runtime}", model.path, output)
        alone = pair_command(runtime, output, *files)
        try:
            times = tried, untried, own = _least_seconds(fit, [*fit, "--no-check"], alone)
            ratios[runtime] = (tried - untried) / own
            figures = *times, ratios[runtime], (tried - untried) / (own + original)
            rows.append([runtime, *(f"{figure:.2f}" for figure in figures)])
        except Failed as error:
            progress(f"minilm on {runtime}: {error}")
            ratios[runtime] = math.inf
    header = ["Target", "With the trial", "`--no-check`", "The runtime alone", "Added over that"]
    header.append("Added over that and the original's on ONNX Runtime")
    print_table("The trial on minilm, in CPU seconds", header, rows)
    return [Target.worst("CPU time that a trial adds, over the runtime's own", 1, ratios)]
