"""Judges a rewrite of a zoo model on ONNX Runtime. It shares no code with Planish."""

import math
from pathlib import Path
from typing import Any

import numpy as np
import onnx

from benchmarks.zoo.inputs import SIZES, feeds
from tests.oracles import judge

TOLERANCE = 1e-3


def distance(want: Any, got: Any) -> float:
    """The relative error by norm. Anything but finite floats has to be equal."""
    if isinstance(want, list):  # the rows of a ZipMap
        if [list(row) for row in want] != [list(row) for row in got]:
            return math.inf
        want, got = (np.array([list(row.values()) for row in rows]) for rows in (want, got))
    if (want.shape, want.dtype) != (got.shape, got.dtype):
        return math.inf
    if want.dtype.kind != "f":
        return 0 if np.array_equal(want, got) else math.inf
    finite = np.isfinite(want) & np.isfinite(got)
    if not np.array_equal(want[~finite], got[~finite], equal_nan=True):
        return math.inf
    want, got = want[finite].astype(float), got[finite].astype(float)
    return float(np.linalg.norm(want - got) / (np.linalg.norm(want) or 1))


def largest_error(before: onnx.ModelProto, after: onnx.ModelProto, name: str) -> float:
    errors: list[float] = []
    for optimized in (False, True):
        old, new = judge.session(before, optimized), judge.session(after, optimized)
        for sizes in SIZES:
            inputs = feeds(before, name, sizes)
            errors += map(distance, old.run(None, inputs), new.run(None, inputs))
    return max(errors)


def objection(source: Path, output: Path) -> str | None:
    """Why `output` is not the same as `source`, if it is not."""
    before, after = judge.load(source), judge.load(output)
    try:
        judge.compare_interfaces(before, after)
        if _is_valid(before):
            onnx.checker.check_model(after, full_check=judge.passes_full_check(before))
        error = largest_error(before, after, source.stem)
    except Exception as reason:  # the runtime's errors have no common base
        return " ".join(str(reason).split())[:200] or repr(reason)
    return None if error < TOLERANCE else f"values differ (relative error {error:.2g})"


def _is_valid(model: onnx.ModelProto) -> bool:
    """ONNX Runtime's optimizer puts ops of its own in ONNX's domain, which the checker refuses."""
    try:
        onnx.checker.check_model(model)
    except onnx.checker.ValidationError:
        return False
    return True
