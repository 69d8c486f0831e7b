"""Checks and runs TOSA text: MLIR's validator, Arm's reference model, and Vela."""

import json
import re
import subprocess
from pathlib import Path

import numpy as np

from tests.oracles import mlir_runner
from tests.oracles.commands import Failed, script

PROGRAMS = ("tosa-translate", "tosa_reference_model", "vela")
"""`make extras` installs them."""
VALIDATION = (
    "--tosa-attach-target=profiles=pro_int,pro_fp",
    "--tosa-validate=strict-op-spec-alignment",
)


def _run(name, *arguments, folder=None):
    words = [str(script(name)), *map(str, arguments)]
    # After a fault, the reference model would start a debugger that it finds on the path.
    done = subprocess.run(words, capture_output=True, text=True, cwd=folder, env={"PATH": ""})
    if done.returncode:
        raise Failed(f"{name}: {(done.stdout + done.stderr)[:600]}")
    return done.stdout + done.stderr


def validate(text: Path) -> None:
    mlir_runner.command(mlir_runner.tool("mlir-opt"), text, *VALIDATION, "-o", "/dev/null")


def serialized(text: Path) -> Path:
    _run("tosa-translate", "--serialize", text, "-o", flat := text.with_suffix(".tosa"))
    return flat


def narrowed(array: np.ndarray) -> np.ndarray:
    return array.astype(np.int32) if array.dtype == np.int64 else array


def reference_run(flat: Path, inputs, output_count: int) -> list[np.ndarray]:
    """Unsigned integers go in and out as their bits."""
    names = {"ifm": [f"TosaInput_{i}" for i in range(len(inputs))]}
    names["ofm"] = [f"TosaOutput_{i}" for i in range(output_count)]
    for name, array in zip(names["ifm"], inputs, strict=True):
        array = narrowed(array)
        np.save(flat.parent / name, array.view(array.dtype.str.replace("u", "i")))
    test = {"tosa_file": flat.name}
    for side, listed in names.items():
        test |= {f"{side}_name": listed, f"{side}_file": [f"{name}.npy" for name in listed]}
    (description := flat.with_suffix(".json")).write_text(json.dumps(test))
    _run("tosa_reference_model", "--test_desc", description, folder=flat.parent)
    return [np.load(flat.parent / name) for name in test["ofm_file"]]


def as_type_of(result, wanted):
    """The reference model writes narrow integers as 32 bits, and a scalar as one element."""
    result = result.reshape(wanted.shape) if result.size == wanted.size == 1 else result
    return np.asarray(result).astype(wanted.dtype)


def placement(flat: Path, accelerator: str = "ethos-u85-256") -> dict[str, int]:
    """How many ops Vela puts on the "CPU" and on the "NPU"."""
    said = _run("vela", flat, "--accelerator-config", accelerator, "--output-dir", flat.parent)
    return {place: int(n) for place, n in re.findall(r"(CPU|NPU) operators = (\d+)", said)}
