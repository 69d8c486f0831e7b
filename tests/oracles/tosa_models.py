"""Runs a model that is lowered to TOSA, and measures its error."""

import re
import shutil
from pathlib import Path

import numpy as np
import onnxruntime

from tests.oracles import arm, iree

_GRID = re.compile(r"planish\.scale = (\S+) : f32, planish\.zero_point = (\S+)")


def error(results, expected) -> float:
    """The worst output's, by norm."""
    pairs = zip(results, expected, strict=True)
    return max(float(np.linalg.norm(a - b) / np.linalg.norm(b)) for a, b in pairs)


def ops(text: Path) -> list[str]:
    return re.findall(r'"tosa\.(\w+)"', text.read_text().partition("{-#")[0])


def on_runtime(model: Path, inputs):
    return onnxruntime.InferenceSession(model, providers=["CPUExecutionProvider"]).run(None, inputs)


def through_iree(text: Path, inputs, output_count: int) -> list[np.ndarray]:
    module = iree.compiled(shutil.copy(text, text.with_stem("iree")))
    given = [text.with_name(f"input{index}.npy") for index in range(len(inputs))]
    taken = [text.with_name(f"output{index}.npy") for index in range(output_count)]
    for path, array in zip(given, inputs, strict=True):
        np.save(path, array)
    files = [*(f"--input=@{path}" for path in given), *(f"--output=@{path}" for path in taken)]
    iree.tool("iree-run-module", f"--module={module}", "--function=main", *files)
    return [np.load(path) for path in taken]


def run_in_bytes(text: Path, samples) -> np.ndarray:
    """A model with one input and one output, both in 8 bits, on the reference model."""
    (scale, zero), (step, middle) = np.array(_GRID.findall(text.read_text()), float)
    levels, flat = np.clip(np.rint(samples / scale) + zero, -128, 127), arm.serialized(text)
    results = [arm.reference_run(flat, [x[None].astype(np.int8)], 1)[0] for x in levels]
    return (np.concatenate(results) - middle) * step
