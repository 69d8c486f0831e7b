"""The lowering to TOSA: its errors in floats and in 8 bits, and what an Ethos-U85 takes."""

from argparse import Namespace
from pathlib import Path

import numpy as np

from benchmarks import preparation
from benchmarks.node_cases import tallied
from benchmarks.quantization.section import REQUIREMENTS
from benchmarks.report import Target, print_table, progress
from benchmarks.tosa import models
from benchmarks.zoo import catalog
from tests.oracles import arm, tosa_models, tosa_node_cases
from tests.oracles.node_cases import all_cases

LARGE = ("resnet50", "minilm", "whisper-encoder")
SMALL = ("mobilenetv2", "convnext", "vit_dynamo", "mha_ts", "unet_ts")
STRIDES = {"resnet50": slice(None), "mobilenetv2": slice(0, 192, 3)}
"""What each of the quantised models sees of a photo."""
HELD_OUT = 32


def _in_floats(paths: dict[str, Path], scratch: Path) -> Target:
    found = {}
    for name, path in paths.items():
        progress(f"{name}: TOSA in floats")
        found[name] = models.float_errors(path, scratch, on_reference=name in SMALL)
    routes = ("iree", "reference")
    rows = ([name, *(f"{e[r]:.0e}" if r in e else "" for r in routes)] for name, e in found.items())
    print_table("TOSA's error in floats", ["Model", "IREE", "Reference model"], rows)
    return Target.worst(
        "TOSA's error in floats", 1e-3, {n: max(e.values()) for n, e in found.items()}
    )


def _in_bytes(name: str, model: Path, scratch: Path) -> tuple[float, float, dict[str, int]]:
    """The errors of the ONNX result and of the TOSA one, and where Vela puts the ops."""
    progress(f"{name}: TOSA in 8 bits")
    calibration, held_out = (
        np.load(scratch / f"resnet50.{part}.npz")["pixel_values"][..., STRIDES[name], STRIDES[name]]
        for part in ("calibration", "held-out")
    )
    np.savez(data := scratch / "data.npz", pixel_values=calibration)
    own = models.quantized(model, data, scratch / "int8.onnx")
    text = models.quantized(
        model, data, scratch / "int8.mlir", "--target=tosa", "--convert-interface"
    )
    arm.validate(text)
    photos = held_out[:HELD_OUT]
    floats, on_runtime = (
        np.concatenate([tosa_models.on_runtime(each, {"pixel_values": x[None]})[0] for x in photos])
        for each in (model, own)
    )
    errors = (
        tosa_models.error([y], [floats])
        for y in (on_runtime, tosa_models.run_in_bytes(text, photos))
    )
    return *errors, arm.placement(arm.serialized(text))


def run(arguments: Namespace, scratch: Path) -> list[Target]:
    large = [name for name in LARGE if name in arguments.models]
    preparation.build_corpus(arguments.corpus, large, arguments.exporters)
    catalog.build(arguments.zoo, arguments.zoo_exporters)
    paths = {name: arguments.corpus / f"{name}.onnx" for name in large}
    paths |= {name: arguments.zoo / f"{name}.onnx" for name in SMALL}
    floats = _in_floats(paths, scratch)
    python = preparation.environment(arguments.quantizers, REQUIREMENTS)
    preparation.run_module(python, "benchmarks.quantization.samples", scratch, "resnet50")
    found = {name: _in_bytes(name, paths[name], scratch) for name in STRIDES if name in paths}
    rows = (
        [name, f"{own:.2%}", f"{ours:.2%}", f"{ours / own:.2f}", str(ops["NPU"]), str(ops["CPU"])]
        for name, (own, ours, ops) in found.items()
    )
    print_table(
        "TOSA in 8 bits", ["Model", "ONNX", "TOSA", "Ratio", "On the NPU", "On the CPU"], rows
    )
    ratios = {name: ours / own for name, (own, ours, _) in found.items()}
    return [
        floats,
        Target.worst("TOSA's error in 8 bits over the ONNX result's", 1.2, ratios),
        Target("Ops that Vela leaves to the CPU", 0, sum(ops["CPU"] for *_, ops in found.values())),
    ]


def run_node_cases(arguments: Namespace, scratch: Path) -> list[Target]:
    found = {case.name: tosa_node_cases.judged_either_way(case, scratch) for case in all_cases()}
    _, wrong = tallied("ONNX's node cases through TOSA", found)
    return [Target("Node cases that lower to TOSA and are wrong", 0, wrong)]
