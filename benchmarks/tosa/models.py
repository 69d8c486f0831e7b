"""Takes a model to TOSA with the commands that the manual gives."""

from pathlib import Path

import numpy as np
import onnx

from benchmarks.zoo.inputs import Sizes, feeds
from tests.oracles import arm, iree
from tests.oracles.tosa_models import error, on_runtime, through_iree


def _shapes(inputs) -> list[str]:
    listed = (f"{name}:{','.join(map(str, x.shape))}" for name, x in inputs.items())
    return ["--input-shapes", *listed]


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


def quantized(model: Path, data: Path, output: Path, *flags: str) -> Path:
    """For one sample at a time."""
    first = {name: array[:1] for name, array in np.load(data).items()}
    iree.tool("planish", "quantize", model, "--data", data, "-o", output, *_shapes(first), *flags)
    return output
