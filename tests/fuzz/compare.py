"""Optimizes random graphs and compares them on ONNX Runtime.

For a long run: python -m tests.fuzz.compare FIRST_SEED COUNT
"""

import sys
import warnings
from collections import Counter
from concurrent.futures.process import BrokenProcessPool, ProcessPoolExecutor

import numpy as np
import onnx

import planish
from planish.formats.models import to_proto
from tests.fuzz.graph import Graph
from tests.fuzz.recipes import RECIPES
from tests.oracles.judge import compare_interfaces, dims, dtype, passes_full_check, session

SIZES = ({"n": 2, "m": 3}, {"n": 1, "m": 5}, {"n": 4, "m": 1}, {"n": 0, "m": 2}, {"n": 3, "m": 0})
MODES = ({}, {}, {"exact": True}, {"max_opset": 23}, {"target": "legacy"})
ABORT_WHEN_EMPTY = {"GRU", "LSTM", "RNN", "InstanceNormalization", "MeanVarianceNormalization"}
"""On an empty input these can take ONNX Runtime down, and the whole process with it."""


def random_module(seed):
    graph = Graph(seed)
    # A few recipes recur in each graph, so that the ops of a pattern often meet.
    theme = [graph.pick(*RECIPES) for _ in range(graph.pick(1, 2, 2, 3))]
    for _ in range(graph.pick(5, 10, 16)):
        graph.grow(graph.pick(*(theme if graph.chance(0.7) else RECIPES)))
    return graph.finish()


def feeds_for(model, sizes, seed):
    random = np.random.default_rng(seed)
    return {
        value.name: (random.integers(-12, 13, [sizes.get(d, d) for d in dims(value)]) / 4).astype(
            dtype(value)
        )
        for value in model.graph.input
    }


def run_or_none(runtime, feeds):
    try:
        return runtime.run(None, feeds)
    except Exception:  # the original is undefined at this size
        return None


def original_runs(before, seed):
    """The inputs that ONNX Runtime takes, with its outputs."""
    try:
        old = session(before)
    except Exception:  # it lacks an op of the graph
        return []
    may_be_empty = ABORT_WHEN_EMPTY.isdisjoint(node.op_type for node in before.graph.node)
    feeds = [feeds_for(before, s, seed) for s in SIZES if may_be_empty or all(s.values())]
    return [(feed, wanted) for feed in feeds if (wanted := run_or_none(old, feed))]


def compare(seed):
    """How many input sizes were compared."""
    before, mode = to_proto(random_module(seed)), MODES[seed % len(MODES)]
    if not (runs := original_runs(before, seed)):
        return 0
    with warnings.catch_warnings(action="ignore"):
        after = planish.optimize(before, **mode)
        if "target" not in mode:
            assert planish.optimize(after, **mode) == after, "optimizing twice changes the model"
    onnx.checker.check_model(after, full_check=passes_full_check(before))
    compare_interfaces(before, after)
    new = session(after)
    for feed, wanted in runs:
        for output, want, got in zip(after.graph.output, wanted, new.run(None, feed), strict=True):
            assert_same(output, want, got, exact="exact" in mode)
    return len(runs)


def assert_same(output, want, got, *, exact):
    assert (got.dtype, got.shape) == (want.dtype, want.shape), output.name
    claimed = zip(dims(output), want.shape, strict=True)
    assert all(size == real for size, real in claimed if isinstance(size, int)), output.name
    if exact or want.dtype.kind != "f":
        np.testing.assert_array_equal(got, want, output.name)
    else:
        defined = np.isfinite(want)  # a rounding rule promises nothing elsewhere
        scale = np.abs(want[defined]).max(initial=1)
        np.testing.assert_allclose(
            got[defined], want[defined], 1e-4, 1e-5 * scale, err_msg=output.name
        )


def outcome(seed):
    try:
        return "compared" if compare(seed) else "not run by ONNX Runtime"
    except Exception as error:
        print(seed, type(error).__name__, " ".join(str(error).split())[:200], flush=True)
        return "failed"


def run_original(seed):
    original_runs(to_proto(random_module(seed)), seed)


def outcome_of_crash(seed):
    with ProcessPoolExecutor(1) as child:
        if child.submit(run_original, seed).exception():
            return "the original crashes ONNX Runtime"
    print(seed, "the result crashes ONNX Runtime", flush=True)
    return "failed"


def main(first, count):
    outcomes, seeds = Counter(), iter(range(first, first + count))
    while outcomes.total() < count:
        with ProcessPoolExecutor(1) as child:
            try:
                for seed in seeds:
                    outcomes[child.submit(outcome, seed).result()] += 1
            except BrokenProcessPool:
                outcomes[outcome_of_crash(seed)] += 1
    print(dict(outcomes))
    return outcomes["failed"] > 0


if __name__ == "__main__":
    sys.exit(main(int(sys.argv[1]), int(sys.argv[2])))
