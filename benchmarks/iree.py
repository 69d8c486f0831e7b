"""Planish's lowering beside IREE's own ONNX import, by the run time of the compiled modules."""

import math
import statistics
import time
from argparse import Namespace
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import onnxruntime

from benchmarks import preparation
from benchmarks.report import Target, print_table, progress
from tests.oracles.commands import Failed
from tests.oracles.iree import Model, compiled, load, through_planish, tool

MODELS = ("minilm", "distilbert", "distilgpt2", "smollm2", "resnet50", "whisper-encoder")
SIZES = ({"batch": 1, "length": 128, "samples": 16000}, {"batch": 2, "length": 23, "samples": 9000})
"""The first is timed."""
TOLERANCE = 1e-3
ROUNDS = 5
OURS, PEER = "planish", "iree-import-onnx"


def through_importer(model: Path, work: Path) -> Path:
    """A module that `work` holds from an earlier run is used again."""
    text = work / f"{model.stem}.importer.mlir"
    if text.with_suffix(".vmfb").exists():
        return text.with_suffix(".vmfb")
    opset = ("--opset-version", 17) if standard_opset(model) < 17 else ()
    tool("iree-import-onnx", model, *opset, "-o", text)
    return compiled(text)


def standard_opset(model: Path) -> int:
    imports = onnx.load(model, load_external_data=False).opset_import
    return next(entry.version for entry in imports if entry.domain in ("", "ai.onnx"))


def inputs_for(session: Any, sizes: dict[str, int]) -> dict[str, Any]:
    random, feeds = np.random.default_rng(0), {}
    for port in session.get_inputs():
        shape = [
            n if isinstance(n, int) else sizes.get(str(n).removesuffix("_size"), sizes["length"])
            for n in port.shape
        ]
        if "float" in port.type:
            feeds[port.name] = random.standard_normal(shape, np.float32)
        elif "mask" in port.name:
            feeds[port.name] = np.ones(shape, np.int64)
            feeds[port.name][-1, -3:] = 0
        else:
            feeds[port.name] = random.integers(2 if "type" in port.name else 100, size=shape)
    return feeds


def references(model: Path) -> list[tuple[list[Any], list[Any]]]:
    """The inputs and ONNX Runtime's outputs, at each size."""
    onnxruntime.disable_telemetry_events()
    session = onnxruntime.InferenceSession(model, providers=["CPUExecutionProvider"])
    feeds = [inputs_for(session, sizes) for sizes in SIZES]
    return [(list(feed.values()), session.run(None, feed)) for feed in feeds]


def worst_error(run: Model, cases: list[tuple[list[Any], list[Any]]]) -> float:
    errors = []
    for inputs, outputs in cases:
        for got, wanted in zip(run(*inputs), outputs, strict=True):
            if got.shape != wanted.shape:
                raise Failed(f"the shape {got.shape} should be {wanted.shape}")
            errors.append(np.linalg.norm(got - wanted) / np.linalg.norm(wanted))
    if not (worst := float(np.max(errors))) <= TOLERANCE:
        raise Failed(f"the relative error is {worst:.1e}")
    return worst


def milliseconds(runs: dict[str, Model], inputs: list[Any]) -> dict[str, float]:
    """The median CPU time. The modules take turns, so that the machine's load hits both."""
    times: dict[str, list[float]] = {route: [] for route in runs}
    for _ in range(ROUNDS):
        for route, run in runs.items():
            start = time.process_time()
            run(*inputs)
            times[route].append(1000 * (time.process_time() - start))
    return {route: statistics.median(each) for route, each in times.items()}


def compare(model: Path, scratch: Path, kept: Path) -> tuple[dict[str, float], dict[str, float]]:
    """The time and the error, for each route that works."""
    cases, runs, errors = references(model), {}, {}
    for route, build, work in ((OURS, through_planish, scratch), (PEER, through_importer, kept)):
        try:
            run = load(build(model, work))
            errors[route], runs[route] = worst_error(run, cases), run
        except (Failed, RuntimeError, ValueError) as error:
            progress(f"  {route}: {error}")
    return milliseconds(runs, cases[0][0]), errors


def run(arguments: Namespace, scratch: Path) -> list[Target]:
    names = [name for name in MODELS if name in arguments.models]
    preparation.build_corpus(arguments.corpus, names, arguments.exporters)
    kept = arguments.scratch / f"iree-{version('iree-base-compiler')}"
    kept.mkdir(exist_ok=True)
    ratios, rows = {}, []
    for name in names:
        progress(f"{name}: compiling with IREE")
        times, errors = compare(arguments.corpus / f"{name}.onnx", scratch, kept)
        if OURS not in times or PEER in times:
            ratios[name] = times[OURS] / times[PEER] if OURS in times else math.inf
        cells = (f"{times[route]:.0f} ms" if route in times else "failed" for route in (OURS, PEER))
        ratio = f"{ratios[name]:.2f}" if name in ratios else ""
        rows.append([name, *cells, ratio, f"{errors[OURS]:.0e}" if OURS in errors else ""])
    print_table("Run time on IREE", ["Model", OURS, PEER, "Ratio", "Planish's error"], rows)
    return [Target.mean("Run time on IREE over that of its own import route", 1.0, ratios)]
