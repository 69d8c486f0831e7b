"""Planish's lowering beside IREE's own ONNX import, by the run time of the compiled modules."""

import math
import statistics
import subprocess
import time
from argparse import Namespace
from collections.abc import Callable
from importlib.metadata import version
from pathlib import Path
from typing import Any

import iree.runtime
import numpy as np
import onnx
import onnxruntime

from benchmarks import preparation
from benchmarks.measure import Failed, script
from benchmarks.report import Target, print_table, progress

MODELS = ("minilm", "distilbert", "distilgpt2", "smollm2", "resnet50", "whisper-encoder")
FLAGS = (
    "--iree-hal-target-device=local",
    "--iree-hal-local-target-device-backends=llvm-cpu",
    "--iree-llvmcpu-target-cpu=host",
)
SIZES = ({"batch": 1, "length": 128, "samples": 16000}, {"batch": 2, "length": 23, "samples": 9000})
"""The first is timed."""
TOLERANCE = 1e-3
ROUNDS = 5
OURS, PEER = "planish", "iree-import-onnx"

Model = Callable[..., list[Any]]


def tool(name: str, *arguments: object) -> None:
    words = [str(script(name)), *map(str, arguments)]
    done = subprocess.run(words, capture_output=True, text=True)
    if done.returncode:
        lines = [line for line in done.stderr.splitlines() if "error" in line.lower()]
        raise Failed(f"{name}: {(lines or [done.stderr])[0].rpartition('error: ')[2][:110]}")


def compiled(text: Path) -> Path:
    module = text.with_suffix(".vmfb")
    try:
        tool("iree-compile", text, "-o", module, *FLAGS)
    except Failed:
        module.unlink(missing_ok=True)
        raise
    finally:
        text.unlink()  # twice the size of the weights
    return module


def through_planish(model: Path, work: Path) -> Path:
    text = work / f"{model.stem}.planish.mlir"
    tool("planish", "optimize", model, "--target", "linalg", "-o", text)
    return compiled(text)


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


def load(path: Path) -> Model:
    """The module's entry function, running on the calling thread."""
    config = iree.runtime.Config("local-sync")
    module = iree.runtime.VmModule.mmap(config.vm_instance, str(path))
    name = next(
        name for name in module.function_names if not name.startswith("__") and "$" not in name
    )
    function = iree.runtime.load_vm_module(module, config)[name]

    def run(*inputs: Any) -> list[Any]:
        results = function(*inputs)
        return [r.to_host() for r in (results if isinstance(results, tuple) else [results])]

    return run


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
