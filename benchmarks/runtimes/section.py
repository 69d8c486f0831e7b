"""Which models work on OpenVINO, OpenCV and tract: as they are, by default, and with a target."""

import json
import subprocess
import sys
from argparse import Namespace
from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks import preparation
from benchmarks.measure import Command
from benchmarks.optimizers import DEFAULT, planish_command
from benchmarks.report import Target, print_table, progress
from benchmarks.runtimes import pair
from benchmarks.zoo import catalog, inputs
from benchmarks.zoo.verdict import TOLERANCE, distance
from tests.oracles import judge
from tests.oracles.commands import Failed

INPUT, FITTED = "input", "planish --target"
WORKS, REFUSED = "works", "refused"
RUNTIMES = {"openvino": "openvino", "opencv": "opencv-python-headless", "tract": "tract"}
"""With their packages."""
SIZES = inputs.Sizes(2, 4, 6, 64)

_PATIENCE_SECONDS = 600

Outcomes = dict[tuple[str, str], dict[str, str]]
"""By model and runtime, then by tool: `WORKS`, or the cause of the failure."""


def pair_command(runtime: str, model: Path, outputs: Path, input_sets: Sequence[Path]) -> Command:
    return [sys.executable, "-P", pair.__file__, runtime, model, outputs, *input_sets]


class Case:
    """One model with some sets of inputs, and its outputs on ONNX Runtime."""

    def __init__(self, source: Path, scratch: Path, sets: list[judge.Feeds], kept: Path) -> None:
        self.source, self._scratch, self._kept = source, scratch, kept
        self.reports: dict[str, Any] = {}
        """By Planish's command, where it wrote a model."""
        session = judge.session(judge.load(source))
        self._expected = list(zip(*(session.run(None, feeds) for feeds in sets), strict=True))
        self._files = [scratch / f"inputs{index}.npz" for index in range(len(sets))]
        for path, feeds in zip(self._files, sets, strict=True):
            # tract takes its inputs in order.
            np.savez(path, **{value.name: feeds[value.name] for value in session.get_inputs()})

    def optimized(self, tool: str) -> Path:
        output = self._scratch / "out.onnx"
        command = [*planish_command(tool, self.source, output), "--json"]
        done = subprocess.run(command, capture_output=True, errors="replace")
        if done.returncode:
            cause = done.stderr.partition("error:")[2] or done.stderr[-300:]
            raise Failed(f"{REFUSED}: {' '.join(cause.split())}")
        self.reports[tool] = json.loads(done.stdout)
        return output

    def outcome(self, runtime: str, model: Path) -> str:
        outputs = self._scratch / "outputs.npz"
        command = pair_command(runtime, model, outputs, self._files)
        try:
            done = subprocess.run(command, capture_output=True, timeout=_PATIENCE_SECONDS)
        except subprocess.TimeoutExpired:
            return "hangs"
        if done.returncode:
            cause = done.stderr.decode(errors="replace").strip().rpartition("\n")[2]
            return "crashes" if done.returncode < 0 else f"fails: {cause}"
        arrays = list(np.load(outputs).values())
        count = len(arrays) // len(self._files)
        results = [arrays[index::count] for index in range(count)]
        # OpenCV has its own order of outputs.
        is_right = all(any(is_close(want, got) for got in results) for want in self._expected)
        return WORKS if is_right else "wrong values"

    def outcomes(self) -> Outcomes:
        found: Outcomes = {}
        for runtime, tool, outcome in self._each_outcome():
            progress(f"{self.source.stem} on {runtime}, {tool}: {outcome[:300]}")
            found.setdefault((self.source.stem, runtime), {})[tool] = outcome
        return found

    def _each_outcome(self) -> Iterator[tuple[str, str, str]]:
        """Each runtime and tool, and the outcome."""
        for runtime, package in RUNTIMES.items():
            path = self._kept / f"{self.source.stem}.{runtime}-{version(package)}.json"
            outcome = preparation.kept(path, partial(self.outcome, runtime, self.source))
            yield runtime, INPUT, outcome
        runs = [(DEFAULT, DEFAULT, [*RUNTIMES])]
        runs += ((FITTED, f"{FITTED} {runtime}", [runtime]) for runtime in RUNTIMES)
        for tool, command, runtimes in runs:
            try:
                model = self.optimized(command)
                yield from ((r, tool, self.outcome(r, model)) for r in runtimes)
            except Failed as error:
                yield from ((r, tool, str(error)) for r in runtimes)


def is_close(want: Sequence[np.ndarray], got: Sequence[np.ndarray]) -> bool:
    """Compares one output over all sets of inputs. Not every runtime has every type."""
    if [each.shape for each in want] != [each.shape for each in got]:
        return False
    expected, found = np.concatenate(want, None), np.concatenate(got, None)
    return distance(expected, found.astype(expected.dtype)) < TOLERANCE


def run(arguments: Namespace, scratch: Path) -> list[Target]:
    preparation.build_corpus(arguments.corpus, arguments.models, arguments.exporters)
    built = catalog.build(arguments.zoo, arguments.zoo_exporters)
    sources = {arguments.corpus / f"{model}.onnx": False for model in arguments.models}
    sources |= {arguments.zoo / f"{m}.onnx": True for m in catalog.FLOAT_MODELS if m in built}
    outcomes: Outcomes = {}
    for source, is_of_zoo in sources.items():
        model = judge.load(source)
        feeds = inputs.feeds(model, source.stem, SIZES) if is_of_zoo else judge.real_feeds(model, 0)
        outcomes |= Case(source, scratch, [feeds], kept=scratch).outcomes()
    print_outcomes(outcomes)
    return targets(outcomes)


def print_outcomes(outcomes: Outcomes) -> None:
    tools = INPUT, DEFAULT, FITTED

    def working(runtime: str, tool: str) -> str:
        return str(sum(row[tool] == WORKS for (_, r), row in outcomes.items() if r == runtime))

    def short(row: Mapping[str, str]) -> list[str]:
        return [row[tool].partition(":")[0] for tool in tools]

    print_table(
        f"Models that work, of {len(outcomes) // len(RUNTIMES)}",
        ["Runtime", *tools],
        ([runtime, *(working(runtime, tool) for tool in tools)] for runtime in RUNTIMES),
    )
    print_table(
        "The pairs that do not always work",
        ["Model", "Runtime", *tools],
        ([*key, *short(row)] for key, row in outcomes.items() if set(row.values()) != {WORKS}),
    )


def targets(outcomes: Outcomes, title: str = "Runtimes", may_fail: float = 0.1) -> list[Target]:
    rows = outcomes.values()
    lost = sum(row[INPUT] == WORKS != row[DEFAULT] for row in rows)
    failing = sum(row[FITTED] != WORKS for row in rows) / len(rows)
    return [
        Target(f"{title}: pairs that worked and are lost by default", 0, lost),
        Target(
            f"{title}: the share of {len(rows)} pairs that fail with the target", may_fail, failing
        ),
    ]
