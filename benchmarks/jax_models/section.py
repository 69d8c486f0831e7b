"""Models from JAX, beside jax2onnx: nodes, and run time on ONNX Runtime."""

from argparse import Namespace
from pathlib import Path

import numpy as np
import onnx

import planish
from benchmarks import preparation
from benchmarks.inference import median_seconds
from benchmarks.report import Target, print_table, progress
from tests.helpers.node_types import op_types
from tests.oracles import judge
from tests.oracles.commands import Failed

REQUIREMENTS = ("jax==0.10.2", "flax==0.12.8", "equinox==0.13.8", "jax2onnx==0.17.1")
RUNS_PER_RUN = 40
"""These models take about a millisecond."""


def _session(model: onnx.ModelProto, sample, expected):
    """And its feeds. Raises `Failed` unless it computes what JAX does."""
    session = judge.session(model, optimized=True)
    feeds = {session.get_inputs()[0].name: sample}
    if not np.allclose(session.run(None, feeds)[0], expected, 1e-4, 1e-4):
        raise Failed("it differs from JAX")
    return session, feeds


def run(arguments: Namespace, scratch: Path) -> list[Target]:
    from tests.helpers.jax_models import MODELS

    python = preparation.environment(arguments.jax_peer, REQUIREMENTS)
    preparation.run_module(python, "benchmarks.jax_models.peer", scratch)
    nodes, times, rows = {}, {}, []
    for name, build in MODELS.items():
        progress(f"{name}: from JAX")
        source = build()
        ours, sample = (
            planish.optimize(source.exported(), max_opset=23),
            source.sample(batch=2, length=32),
        )
        session, feeds = _session(ours, sample, expected := source.function(sample))
        rows.append([name, str(count := len(op_types(ours))), "fails", "", ""])
        try:
            theirs = onnx.load(scratch / f"{name}.jax2onnx.onnx")
            peer, peer_feeds = _session(theirs, sample, expected)
        except Exception as error:  # the runtime's errors have no common base
            progress(f"  jax2onnx: {str(error)[:150]}")
            continue
        before, after = median_seconds(
            peer, session, peer_feeds, arguments.runs * RUNS_PER_RUN, feeds
        )
        nodes[name], times[name] = count / len(op_types(theirs)), after / before
        rows[-1][2:] = str(len(op_types(theirs))), f"{after * 1e3:.2f} ms", f"{times[name]:.2f}"
    print_table("From JAX", ["Model", "Nodes", "jax2onnx's", "Run time", "Over jax2onnx's"], rows)
    return [
        Target.worst("Nodes over jax2onnx's", 1, nodes),
        Target.worst("Run time over jax2onnx's", 1, times),
    ]
