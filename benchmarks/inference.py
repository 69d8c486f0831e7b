"""Whether a model still runs as fast, once ONNX Runtime applies its own optimizations."""

import math
import time
from argparse import Namespace
from collections.abc import Callable
from pathlib import Path

from benchmarks import preparation
from benchmarks.measure import measure
from benchmarks.optimizers import DEFAULT, RAISED, planish_command
from benchmarks.report import Target, print_table, progress
from benchmarks.sessions import Session
from tests.oracles import judge


def median_seconds(
    before: Session,
    after: Session,
    feeds: judge.Feeds,
    runs: int,
    after_feeds: judge.Feeds | None = None,
    clock: Callable[[], float] = time.process_time,
) -> tuple[float, float]:
    """The round with the median ratio. The machine's speed drifts, but little within a round."""
    times: list[list[float]] = [[], []]
    for number in range(runs + 1):
        for index in (0, 1) if number % 2 else (1, 0):  # neither always gets the warmer caches
            start = clock()
            (before, after)[index].run(None, (feeds, after_feeds or feeds)[index])
            times[index].append(clock() - start)
    rounds = list(zip(times[0], times[1], strict=True))[1:]  # the first run allocates
    return sorted(rounds, key=lambda pair: pair[1] / pair[0])[runs // 2]


def _seconds(source: Path, output: Path, runs: int) -> tuple[float, float]:
    feeds = judge.real_feeds(judge.load(source), seed=0)
    before, after = (judge.session(judge.load(path), optimized=True) for path in (source, output))
    return median_seconds(before, after, feeds, runs)


def run(arguments: Namespace, scratch: Path) -> list[Target]:
    preparation.build_corpus(arguments.corpus, arguments.models, arguments.exporters)
    ratios: dict[str, dict[str, float]] = {DEFAULT: {}, RAISED: {}}
    rows = []
    for model in arguments.models:
        source, output = arguments.corpus / f"{model}.onnx", scratch / "out.onnx"
        rows.append([model])
        for tool in ratios:
            progress(f"{model}: running the result of {tool}")
            try:
                measure(planish_command(tool, source, output))
                before, after = _seconds(source, output, arguments.runs)
                ratios[tool][model] = after / before
                rows[-1].append(f"{after / before:.2f} ({after * 1e3:.1f} / {before * 1e3:.1f} ms)")
            except Exception as error:  # the runtime's errors have no common base
                progress(f"  {error}")
                ratios[tool][model] = math.inf
                rows[-1].append("failed")
    print_table("Run time on ONNX Runtime, after over before", ["Model", *ratios], rows)
    limits = {DEFAULT: 1.03, RAISED: 1.05}
    return [Target.worst(f"Run time after `{t}` over before", limits[t], ratios[t]) for t in ratios]
