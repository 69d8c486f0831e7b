"""Which models work on OpenVINO, OpenCV and tract: as they are, by default, and with a target."""

import subprocess
import sys
from argparse import Namespace
from collections.abc import Iterator, Mapping
from pathlib import Path

import numpy as np

from benchmarks import preparation
from benchmarks.optimizers import DEFAULT, planish_command
from benchmarks.report import Target, print_table, progress
from benchmarks.runtimes import pair
from benchmarks.zoo import catalog, inputs
from benchmarks.zoo.verdict import TOLERANCE, distance
from tests.oracles import judge
from tests.oracles.commands import Failed

INPUT, FITTED = "input", "planish --target"
WORKS = "works"
SIZES = inputs.Sizes(2, 4, 6, 64)

_PATIENCE_SECONDS = 600

Outcomes = dict[tuple[str, str], dict[str, str]]
"""By model and runtime, then by tool: `WORKS`, or the cause of the failure."""


class Case:
    """One model with one set of inputs, and its outputs on ONNX Runtime."""

    def __init__(self, source: Path, scratch: Path, *, is_of_zoo: bool) -> None:
        model = judge.load(source)
        feeds = inputs.feeds(model, source.stem, SIZES) if is_of_zoo else judge.real_feeds(model, 0)
        self.source, self._scratch = source, scratch
        self._expected = judge.session(model).run(None, feeds)
        np.savez(scratch / "inputs.npz", **feeds)

    def optimized(self, tool: str) -> Path:
        output = self._scratch / "out.onnx"
        done = subprocess.run(planish_command(tool, self.source, output), capture_output=True)
        if done.returncode:
            raise Failed(
                f"refused: {' '.join(done.stderr.decode().partition('error:')[2].split())}"
            )
        return output

    def outcome(self, runtime: str, model: Path) -> str:
        files = self._scratch / "inputs.npz", self._scratch / "outputs.npz"
        command = [sys.executable, "-P", pair.__file__, runtime, model, *files]
        try:
            done = subprocess.run(command, capture_output=True, timeout=_PATIENCE_SECONDS)
        except subprocess.TimeoutExpired:
            return "hangs"
        if done.returncode:
            cause = done.stderr.decode(errors="replace").strip().rpartition("\n")[2]
            return "crashes" if done.returncode < 0 else f"fails: {cause}"
        results = list(np.load(files[1]).values())
        is_right = all(any(is_close(want, got) for got in results) for want in self._expected)
        return WORKS if is_right else "wrong values"

    def outcomes(self) -> Iterator[tuple[str, str, str]]:
        """Each runtime and tool, and the outcome."""
        runs = [(INPUT, "", pair.RUNTIMES), (DEFAULT, DEFAULT, pair.RUNTIMES)]
        runs += ((FITTED, f"{FITTED} {runtime}", [runtime]) for runtime in pair.RUNTIMES)
        for tool, command, runtimes in runs:
            try:
                model = self.optimized(command) if command else self.source
                yield from ((r, tool, self.outcome(r, model)) for r in runtimes)
            except Failed as error:
                yield from ((r, tool, str(error)) for r in runtimes)


def is_close(want: np.ndarray, got: np.ndarray) -> bool:
    """OpenCV has its own order of outputs, and not every runtime has every type."""
    return distance(want, got.astype(want.dtype)) < TOLERANCE


def run(arguments: Namespace, scratch: Path) -> list[Target]:
    preparation.build_corpus(arguments.corpus, arguments.models, arguments.exporters)
    built = catalog.build(arguments.zoo, arguments.zoo_exporters)
    sources = {arguments.corpus / f"{model}.onnx": False for model in arguments.models}
    sources |= {arguments.zoo / f"{m}.onnx": True for m in catalog.FLOAT_MODELS if m in built}
    outcomes: Outcomes = {}
    for source, is_of_zoo in sources.items():
        for runtime, tool, outcome in Case(source, scratch, is_of_zoo=is_of_zoo).outcomes():
            progress(f"{source.stem} on {runtime}, {tool}: {outcome[:300]}")
            outcomes.setdefault((source.stem, runtime), {})[tool] = outcome
    _print(outcomes)
    return targets(outcomes)


def _print(outcomes: Outcomes) -> None:
    tools = INPUT, DEFAULT, FITTED

    def working(runtime: str, tool: str) -> str:
        return str(sum(row[tool] == WORKS for (_, r), row in outcomes.items() if r == runtime))

    def short(row: Mapping[str, str]) -> list[str]:
        return [row[tool].partition(":")[0] for tool in tools]

    print_table(
        f"Models that work, of {len(outcomes) // len(pair.RUNTIMES)}",
        ["Runtime", *tools],
        ([runtime, *(working(runtime, tool) for tool in tools)] for runtime in pair.RUNTIMES),
    )
    print_table(
        "The pairs that do not always work",
        ["Model", "Runtime", *tools],
        ([*key, *short(row)] for key, row in outcomes.items() if set(row.values()) != {WORKS}),
    )


def targets(outcomes: Outcomes) -> list[Target]:
    rows = outcomes.values()
    lost = sum(row[INPUT] == WORKS != row[DEFAULT] for row in rows)
    failing = sum(row[FITTED] != WORKS for row in rows) / len(rows)
    return [
        Target("Runtimes: pairs that worked and are lost by default", 0, lost),
        Target(f"Runtimes: the share of {len(rows)} pairs that fail with the target", 0.1, failing),
    ]
