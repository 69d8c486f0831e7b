#!/usr/bin/env python3
"""Say whether AFTER is a faithful rewrite of the ONNX model BEFORE.

    judge.py BEFORE AFTER      (.onnx or .onnxtxt; needs numpy, onnx, onnxruntime)

An outside opinion: it shares no code with the project. AFTER must pass the full
checker, keep the interface and metadata, and give the same results on ONNX Runtime
with that runtime's own optimizations off. Real models get masks padded on either side;
small ones also get empty dimensions. Exit status 0 means faithful.

A text model can ask for another check in a header comment:
    # check: random   every output must vary between runs, and no two may be equal
    # check: size     AFTER must stay under 100 kB
"""

import itertools
import re
import sys
from pathlib import Path

import numpy as np
import onnx
import onnx.parser
import onnxruntime as ort

ort.disable_telemetry_events()
ort.set_default_logger_severity(4)

Feeds = dict[str, np.ndarray]
REAL_MODEL_BYTES = 1_000_000
DIMS = {"batch": (2, 1, 3), "batch_size": (1, 2, 1), "samples": (8000, 12000, 400)}
LENGTHS = (24, 13, 1)
SMALL_SIZES = [(2, 3, 5, 1), (3, 5, 1, 2), (5, 1, 2, 3), (1, 2, 3, 5)] * 2 + [
    (0, 3, 2, 5),
    (3, 0, 2, 5),
]


class Unfaithful(Exception):
    pass


def load(path: Path) -> onnx.ModelProto:
    if path.suffix == ".onnxtxt":
        return onnx.parser.parse_model(path.read_text())
    return onnx.load(path)


def session(model: onnx.ModelProto, optimized: bool = False) -> ort.InferenceSession:
    options = ort.SessionOptions()
    options.intra_op_num_threads = 1
    if not optimized:
        options.graph_optimization_level = ort.GraphOptimizationLevel.ORT_DISABLE_ALL
    return ort.InferenceSession(
        model.SerializeToString(), options, providers=["CPUExecutionProvider"]
    )


def dims(value: onnx.ValueInfoProto) -> list[int | str | None]:
    shape = value.type.tensor_type.shape
    return [d.dim_value if d.HasField("dim_value") else d.dim_param or None for d in shape.dim]


def dtype(value: onnx.ValueInfoProto) -> np.dtype:
    return onnx.helper.tensor_dtype_to_np_dtype(value.type.tensor_type.elem_type)


def small_feeds(model: onnx.ModelProto, seed: int) -> Feeds:
    """Inputs with defaults are fed too, and different dimension names get different sizes."""
    rng = np.random.default_rng(seed)
    sizes: dict[str | None, int] = {}
    feeds = {}
    for value in model.graph.input:
        shape = [
            d if isinstance(d, int) else sizes.setdefault(d, SMALL_SIZES[seed][len(sizes) % 4])
            for d in dims(value)
        ]
        if dtype(value).kind == "f":
            data = np.where(rng.random(shape) < 0.1, 0, rng.standard_normal(shape) * 3)
        elif dtype(value).kind == "b":
            data = rng.random(shape) < 0.5
        else:
            data = rng.integers(1, 10, shape) * rng.choice([-1, 1], shape)
        feeds[value.name] = np.asarray(data).astype(dtype(value))
    return feeds


def real_feeds(model: onnx.ModelProto, seed: int) -> Feeds:
    """Plausible inputs for the corpus models, by input name. Piper's noise scales are zero."""
    rng = np.random.default_rng(seed)
    length = LENGTHS[seed]
    feeds = {}
    for value in model.graph.input:
        shape = [d if isinstance(d, int) else DIMS.get(d, LENGTHS)[seed] for d in dims(value)]
        if value.name == "attention_mask":
            data = np.ones(shape)
            data[-1, (slice(-3, None), slice(3), slice(0))[seed]] = 0
        elif value.name == "token_type_ids":
            data = np.zeros(shape)
        elif value.name == "input_lengths":
            data = np.full(shape, length)
        elif value.name == "scales":
            data = np.array([0, 1, 0])
        elif value.name == "speed":
            data = np.ones(shape)
        elif dtype(value).kind == "f":
            data = rng.standard_normal(shape) * (0.1 if value.name == "style" else 1)
        else:
            data = rng.integers(1, 100, shape)
        feeds[value.name] = data.astype(dtype(value))
    return feeds


def compare_interfaces(before: onnx.ModelProto, after: onnx.ModelProto) -> None:
    for old, new in (
        (before.graph.input, after.graph.input),
        (before.graph.output, after.graph.output),
    ):
        if [v.name for v in old] != [v.name for v in new]:
            raise Unfaithful(f"{[v.name for v in old]} became {[v.name for v in new]}")
        for a, b in zip(old, new, strict=False):
            if not a.type.HasField("tensor_type"):  # such as a ZipMap's sequence of maps
                if a.type.WhichOneof("value") != b.type.WhichOneof("value"):
                    raise Unfaithful(f"{a.name} has another type")
                continue
            # A named output dimension may become a number; it may not be renamed or forgotten.
            refinable = a not in before.graph.input
            kept = len(dims(a)) == len(dims(b)) and all(
                x is None or x == y or (refinable and isinstance(x, str) and isinstance(y, int))
                for x, y in zip(dims(a), dims(b), strict=False)
            )
            if dtype(a) != dtype(b) or not kept:
                raise Unfaithful(f"{a.name}: {dtype(a)}{dims(a)} became {dtype(b)}{dims(b)}")
    metadata = {p.key: p.value for p in after.metadata_props}
    lost = [
        k
        for k in ("doc_string", "domain", "model_version")
        if getattr(before, k) != getattr(after, k)
    ]
    lost += [p.key for p in before.metadata_props if metadata.get(p.key) != p.value]
    if lost:
        raise Unfaithful("lost " + ", ".join(lost))


def compare_values(name: str, want: np.ndarray, got: np.ndarray, real: bool) -> None:
    if (want.dtype, want.shape) != (got.dtype, got.shape):
        raise Unfaithful(f"{name}: {want.dtype}{want.shape} became {got.dtype}{got.shape}")
    if want.dtype.kind != "f":
        same = np.array_equal(want, got)
    elif real:
        same = np.linalg.norm(want - got) <= 1e-3 * np.linalg.norm(want)
    else:
        same = np.allclose(got, want, rtol=1e-3, atol=1e-4, equal_nan=True)
    if not same:
        error = np.linalg.norm(want.astype(float) - got) / (np.linalg.norm(want) or 1)
        raise Unfaithful(f"{name}: values differ (relative error {error:.2g})")


def passes_full_check(model: onnx.ModelProto) -> bool:
    """Some published models run well yet fail strict shape inference; AFTER need not do better."""
    try:
        onnx.checker.check_model(model, full_check=True)
    except onnx.shape_inference.InferenceError:
        return False
    return True


def judge(before_path: Path, after_path: Path, values: bool = True) -> None:
    """With `values` off, for models that amplify rounding, AFTER need only run and stay finite."""
    before, after = load(before_path), load(after_path)
    header = before_path.read_text() if before_path.suffix == ".onnxtxt" else ""
    checks = re.findall(r"^# check: (\w+)", header, re.MULTILINE)
    real = before_path.stat().st_size > REAL_MODEL_BYTES
    compare_interfaces(before, after)
    if "size" in checks and after.ByteSize() >= 100_000:
        raise Unfaithful(f"grew to {after.ByteSize()} bytes")
    old = session(before)
    try:
        onnx.checker.check_model(after, full_check=passes_full_check(before))
        new = session(after)
    except Exception as error:
        raise Unfaithful(f"invalid model: {error}") from error
    for seed in range(len(LENGTHS if real else SMALL_SIZES)):
        feeds = (real_feeds if real else small_feeds)(before, seed)
        try:
            wanted = old.run(None, feeds)
        except Exception:
            if all(value.size for value in feeds.values()):
                raise
            continue  # BEFORE itself is undefined on an empty input
        try:
            results = new.run(None, feeds)
        except Exception as error:
            raise Unfaithful(f"fails to run: {error}") from error
        if not values:
            if not all(np.isfinite(result).all() for result in results):
                raise Unfaithful("a result is not finite")
            continue
        if "random" in checks:
            pairs = [
                *zip(results, new.run(None, feeds), strict=False),
                *itertools.combinations(results, 2),
            ]
            if any(np.array_equal(a, b) for a, b in pairs):
                raise Unfaithful("a random value was frozen or merged with another")
            continue
        for value, want, got in zip(before.graph.output, wanted, results, strict=False):
            compare_values(value.name, want, got, real)


if __name__ == "__main__":
    if len(sys.argv) != 3:
        sys.exit(__doc__)
    try:
        judge(Path(sys.argv[1]), Path(sys.argv[2]))
    except Unfaithful as reason:
        sys.exit(f"unfaithful: {' '.join(str(reason).split())[:300]}")
    print("faithful")
