"""The run time of Planish's linalg on IREE, beside IREE's own ONNX import and Planish's TOSA."""

import math
import shutil
import statistics
import time
from argparse import Namespace
from collections.abc import Callable, Sequence
from functools import partial
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import onnxruntime

from benchmarks import preparation
from benchmarks.published import catalog as published
from benchmarks.report import Target, print_table, progress
from benchmarks.zoo import catalog as zoo
from tests.oracles.commands import Failed
from tests.oracles.iree import Model, compiled, load, through_planish, tool

MODELS = ("minilm", "distilbert", "distilgpt2", "smollm2", "resnet50", "whisper-encoder")
CONVOLUTIONAL = {"mobilenetv3": (), "resnet50": ("--dim", "batch=1")}
"""Published models, with the flags that fix their shapes, as TOSA needs."""
RECURRENT = "lstm_gru_ts"
SIZES = ({"batch": 1, "length": 128, "samples": 16000}, {"batch": 2, "length": 23, "samples": 9000})
"""The first is timed."""
TOLERANCE = 1e-3
ROUNDS = 5
OURS, PEER, TOSA, RUNTIME = "linalg", "iree-import-onnx", "TOSA", "ONNX Runtime"


def through_importer(model: Path, scratch: Path, kept: Path) -> Path:
    """A module that `kept` holds from an earlier run is used again."""
    module = kept / f"iree-{version('iree-base-compiler')}" / f"{model.stem}.vmfb"
    if not module.exists():
        text = scratch / f"{model.stem}.importer.mlir"
        opset = ("--opset-version", 17) if standard_opset(model) < 17 else ()
        tool("iree-import-onnx", model, *opset, "-o", text)
        with preparation.unfinished(module) as unfinished:
            shutil.move(compiled(text), unfinished)
    return module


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


def on_one_thread(model: Path) -> Any:
    onnxruntime.disable_telemetry_events()
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    return onnxruntime.InferenceSession(model, options, providers=["CPUExecutionProvider"])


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


def milliseconds(runs: dict[str, Model], inputs: list[Any], rounds: int) -> dict[str, float]:
    """The median CPU time. The modules take turns, so that the machine's load hits all."""
    times: dict[str, list[float]] = {route: [] for route in runs}
    for _ in range(rounds):
        for route, run in runs.items():
            start = time.process_time()
            run(*inputs)
            times[route].append(1000 * (time.process_time() - start))
    return {route: statistics.median(each) for route, each in times.items()}


def compare(
    model: Path,
    routes: dict[str, Callable[[Path], Path]],
    rounds: int,
    sizes: Sequence[dict[str, int]] = SIZES,
) -> tuple[dict[str, float], dict[str, float]]:
    """The time and the error, for each route that works, and ONNX Runtime's time."""
    progress(f"{model.stem}: compiling with IREE")
    session, runs, errors = on_one_thread(model), dict[str, Model](), {}
    feeds = [inputs_for(session, each) for each in sizes]
    cases = [(list(feed.values()), session.run(None, feed)) for feed in feeds]
    for route, build in routes.items():
        try:
            run = load(build(model))
            errors[route], runs[route] = worst_error(run, cases), run
        except (Failed, RuntimeError, ValueError) as error:
            progress(f"  {route}: {error}")
    runs[RUNTIME] = lambda *_: session.run(None, feeds[0])
    return milliseconds(runs, cases[0][0], rounds), errors


def tabulate(
    peer: str, results: dict[str, tuple[dict[str, float], dict[str, float]]]
) -> dict[str, float]:
    """Prints a table, and returns each model's ratio to `peer`, unless only that one failed."""
    routes, ratios, rows = list(dict.fromkeys((OURS, peer, RUNTIME))), {}, []
    for name, (times, errors) in results.items():
        if OURS not in times or peer in times:
            ratios[name] = times[OURS] / times[peer] if OURS in times else math.inf
        cells = (f"{times[route]:.1f} ms" if route in times else "failed" for route in routes)
        ratio = f"{ratios[name]:.2f}" if name in ratios else ""
        rows.append([name, *cells, ratio, f"{errors[OURS]:.0e}" if OURS in errors else ""])
    header = ["Model", *routes, f"linalg over {peer}", "linalg's error"]
    print_table(f"Run time on IREE, beside {peer}", header, rows)
    return ratios


def beside_importer(arguments: Namespace, scratch: Path) -> Target:
    names = [name for name in MODELS if name in arguments.models]
    preparation.build_corpus(arguments.corpus, names, arguments.exporters)
    routes: dict[str, Callable[[Path], Path]] = {
        OURS: partial(through_planish, work=scratch),
        PEER: partial(through_importer, scratch=scratch, kept=arguments.kept),
    }
    results = {name: compare(arguments.corpus / f"{name}.onnx", routes, ROUNDS) for name in names}
    work = "Run time on IREE over that of its own import route"
    return Target.mean(work, 0.7, tabulate(PEER, results))


def beside_tosa(arguments: Namespace, scratch: Path) -> Target:
    def lowered(model: Path, target: str) -> Path:
        return through_planish(model, scratch, *CONVOLUTIONAL[model.stem], target=target)

    routes: dict[str, Callable[[Path], Path]] = {
        route: partial(lowered, target=route.lower()) for route in (OURS, TOSA)
    }
    names = [name for name in CONVOLUTIONAL if name in arguments.published_models]
    results = {
        model.name: compare(model.path, routes, arguments.runs, SIZES[:1])
        for model in published.build(arguments, names)
    }
    return Target.worst("Run time on IREE from linalg over TOSA", 1.1, tabulate(TOSA, results))


def run(arguments: Namespace, scratch: Path) -> list[Target]:
    targets = [beside_importer(arguments, scratch), beside_tosa(arguments, scratch)]
    if not (model := arguments.zoo / f"{RECURRENT}.onnx").exists():
        zoo.build(arguments.zoo, arguments.zoo_exporters)
    route = partial(through_planish, work=scratch)
    tabulate(RUNTIME, {RECURRENT: compare(model, {OURS: route}, arguments.runs)})
    return targets
