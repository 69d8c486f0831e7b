"""ONNX's node cases at every opset and in 16 bits, against the original on ONNX Runtime.

    python -m tests.sweep [--fixed] [opsets | fp16] [NAME...]

The sizes of the inputs get names, and each output's Shape is an output too, so a wrong inference
shows. With `--fixed`, sizes stay and each input but the first is a constant, so a wrong fold does.
"""

import argparse
import re
import warnings
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from dataclasses import dataclass
from functools import cache

import numpy as np
import onnx
from onnx import helper, numpy_helper
from onnx.backend.test.loader import load_model_tests

import planish
from planish.transforms.targets.onnxruntime.kernels import NEWEST_OPSET
from tests.helpers.conformance import assert_close, name_sizes, plain, run_in_runtime

MODES = {
    "opsets": [{"opset": opset} for opset in range(7, onnx.defs.onnx_opset_version() + 1)],
    "fp16": [{"dtype": "fp16"}],
}
RANDOM = re.compile(r"bernoulli|training_dropout(?!_zero)|random")


@cache
def cases():
    with warnings.catch_warnings(action="ignore"):
        return {case.name: case for case in load_model_tests(kind="node")}


@dataclass
class Original:
    proto: onnx.ModelProto
    inputs: list
    outputs: list


def original(name, fixed=False):
    """None if ONNX Runtime cannot run the case."""
    case, proto = cases()[name], onnx.ModelProto()
    proto.CopyFrom(case.model)
    graph, inputs = proto.graph, list(map(plain, case.data_sets[0][0]))
    if fixed and all(isinstance(array, np.ndarray) for array in inputs[1:]):
        for info, array in zip(graph.input[1:], inputs[1:], strict=True):
            graph.initializer.append(numpy_helper.from_array(array, info.name))
        del graph.input[1:], inputs[1:]
    elif not fixed:
        name_sizes(proto)
    for info in [info for info in graph.output if info.type.HasField("tensor_type")]:
        shape = info.type.tensor_type.shape
        for dim in shape.dim:
            dim.Clear()
        graph.node.append(helper.make_node("Shape", [info.name], [f"{info.name}.shape"]))
        sizes = helper.make_tensor_value_info(f"{info.name}.shape", onnx.TensorProto.INT64, [None])
        graph.output.append(sizes)
    try:
        onnx.checker.check_model(proto, full_check=True)
        return Original(proto, inputs, run_in_runtime(proto, inputs))
    except Exception:
        return None


def outcome(name, before, options):
    """How the result fares: "same", "refused", "warned of", or what is wrong with it."""
    try:
        with warnings.catch_warnings(record=True, action="always") as said:
            result = planish.optimize(before.proto, **options)
    except planish.PlanishError:
        return "refused"
    try:
        onnx.checker.check_model(result, full_check=True)
        if any(str(warning.message).startswith("ONNX Runtime") for warning in said):
            return "warned of"
        is_empty = any(isinstance(x, np.ndarray) and not x.size for x in before.inputs)
        if is_empty and any("on an empty tensor" in str(warning.message) for warning in said):
            return "warned of"
        outputs = run_in_runtime(result, before.inputs)
        for got, wanted in zip(outputs, before.outputs, strict=True):
            compare(got, wanted, name, is_half="dtype" in options)
    except Exception as error:
        return f"wrong: {' '.join(str(error).split())[:240]}"
    return "same"


def compare(got, wanted, name, is_half):
    is_float = isinstance(wanted, np.ndarray) and wanted.dtype.kind == "f"
    if RANDOM.search(name):
        assert (got.dtype, got.shape) == (wanted.dtype, wanted.shape)
    elif is_float and (is_half or wanted.dtype == np.float16):
        scale = np.abs(wanted[np.isfinite(wanted)].astype(float)).max(initial=0)
        assert_close(got, wanted, 2e-2, 2e-2 * scale)
    elif is_float and re.match("test_(dft|stft)", name):  # the runtime rounds by the largest bin
        assert_close(got, wanted, 2e-2 if is_half else 1e-3, 1e-6 * np.abs(wanted).max())
    else:
        assert_close(got, wanted, 2e-2 if is_half else 1e-3, 1e-5)


def sweep(name, modes, fixed=False):
    if (before := original(name, fixed)) is None:
        return [(None, "not run")]
    return [(options, outcome(name, before, options)) for options in modes]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--fixed", action="store_true")
    parser.add_argument("mode", choices=MODES)
    parser.add_argument("names", nargs="*", help="regular expressions")
    arguments, counts = parser.parse_args(), Counter()
    names = [name for name in cases() if re.search("|".join(arguments.names), name)]
    worker = ProcessPoolExecutor(1)  # the runtime may abort
    for name in names:
        try:
            found = worker.submit(sweep, name, MODES[arguments.mode], arguments.fixed).result()
        except BrokenProcessPool:
            found, worker = [(None, "wrong: a crash")], ProcessPoolExecutor(1)
        counts.update(result.partition(":")[0] for _, result in found)
        if wrong := [pair for pair in found if pair[1].startswith("wrong")]:
            print(name, [list((o or {}).values()) for o, _ in wrong], wrong[0][1], flush=True)
    print(f"{len(names)} cases, up to opset {NEWEST_OPSET} on the runtime: {dict(counts)}")
    return bool(counts["wrong"])


if __name__ == "__main__":
    raise SystemExit(main())
