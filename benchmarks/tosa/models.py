"""Takes a model to TOSA with the commands that the manual gives, and measures the result."""

import re
import shutil
from pathlib import Path

import numpy as np
import onnx
import onnxruntime

from benchmarks import iree
from benchmarks.zoo.inputs import Sizes, feeds
from tests.oracles import arm

_GRID = re.compile(r"planish\.scale = (\S+) : f32, planish\.zero_point = (\S+)")


def error(results, expected) -> float:
    """The worst output's, by norm."""
    pairs = zip(results, expected, strict=True)
    return max(float(np.linalg.norm(a - b) / np.linalg.norm(b)) for a, b in pairs)


def ops(text: Path) -> list[str]:
    return re.findall(r'"tosa\.(\w+)"', text.read_text().partition("{-#")[0])


def _shapes(inputs) -> list[str]:
    listed = (f"{name}:{','.join(map(str, x.shape))}" for name, x in inputs.items())
    return ["--input-shapes", *listed]


def on_runtime(model: Path, inputs):
    return onnxruntime.InferenceSession(model, providers=["CPUExecutionProvider"]).run(None, inputs)


def float_errors(model: Path, work: Path, *, on_reference: bool) -> dict[str, float]:
    """Against ONNX Runtime, through IREE and perhaps on Arm's reference model."""
    inputs = feeds(onnx.load(model), model.stem, Sizes(2, 16, 0, 64))
    text, expected = work / "float.mlir", on_runtime(model, inputs)
    iree.tool("planish", "optimize", model, "--target", "tosa", "-o", text, *_shapes(inputs))
    arm.validate(text)
    given, errors = [arm.narrowed(x) for x in inputs.values()], {}
    if on_reference:
        results = arm.reference_run(arm.serialized(text), given, len(expected))
        errors["reference"] = error(results, expected)
    return {"iree": error(through_iree(text, given, len(expected)), expected), **errors}


def through_iree(text: Path, inputs, output_count: int) -> list[np.ndarray]:
    module = iree.compiled(shutil.copy(text, text.with_stem("iree")))
    given = [text.with_name(f"input{index}.npy") for index in range(len(inputs))]
    taken = [text.with_name(f"output{index}.npy") for index in range(output_count)]
    for path, array in zip(given, inputs, strict=True):
        np.save(path, array)
    files = [*(f"--input=@{path}" for path in given), *(f"--output=@{path}" for path in taken)]
    iree.tool("iree-run-module", f"--module={module}", "--function=main", *files)
    return [np.load(path) for path in taken]


def quantized(model: Path, data: Path, output: Path, *flags: str) -> Path:
    """For one sample at a time."""
    first = {name: array[:1] for name, array in np.load(data).items()}
    iree.tool("planish", "quantize", model, "--data", data, "-o", output, *_shapes(first), *flags)
    return output


def run_in_bytes(text: Path, samples) -> np.ndarray:
    """A model with one input and one output, both in 8 bits, on the reference model."""
    (scale, zero), (step, middle) = np.array(_GRID.findall(text.read_text()), float)
    levels, flat = np.clip(np.rint(samples / scale) + zero, -128, 127), arm.serialized(text)
    results = [arm.reference_run(flat, [x[None].astype(np.int8)], 1)[0] for x in levels]
    return (np.concatenate(results) - middle) * step
