"""ONNX's node cases on another runtime, as they are and after Planish. The profiles rest on this.

    python -m tests.sweep_runtimes openvino|opencv|tract [OPTION...] [NAME...]

It lists each case that worked and is lost by default, and each that the runtime's target
neither makes work nor refuses.
"""

import argparse
import re
import signal
import warnings
from collections import Counter

import numpy as np
import onnx
from onnx import numpy_helper

import planish
from planish.execution.child_process import workspace
from planish.execution.engines import engines_for
from planish.execution.loaded_model import LoadedModel
from tests.helpers.conformance import assert_close, name_sizes, plain, run_in_runtime
from tests.sweep import RANDOM, Original, cases

TYPES = ("float32", "int64", "int32", "int8", "uint8", "bool")
WORKS, REFUSED = "works", "refused"
PATIENCE_SECONDS = 20
TOLERANCES = {None: (1e-3, 1e-4), "fp16": (2e-2, 2e-2)}


def original(name, dynamic=False, constants=True):
    """None if ONNX Runtime cannot run the case, or if it has rare types."""
    case, proto = cases()[name], onnx.ModelProto()
    inputs, outputs = (list(map(plain, values)) for values in case.data_sets[0])
    if not inputs or RANDOM.search(name) or not all(map(is_usual, (*inputs, *outputs))):
        return None
    proto.CopyFrom(case.model)
    if constants:
        for info, array in zip(proto.graph.input[1:], inputs[1:], strict=True):
            proto.graph.initializer.append(numpy_helper.from_array(array, info.name))
        del proto.graph.input[1:], inputs[1:]
    if dynamic:
        name_sizes(proto)
        for dim in (d for info in proto.graph.output for d in info.type.tensor_type.shape.dim):
            dim.Clear()
    try:
        return Original(proto, inputs, run_in_runtime(proto, inputs))
    except Exception:
        return None


def is_usual(value):
    return isinstance(value, np.ndarray) and value.dtype.name in TYPES and value.size > 0


def outcome(runtime, case, **options):
    """With no options, that of the case as it is. No repair may hide what a profile lacks."""
    try:
        with warnings.catch_warnings(action="ignore"):
            proto = planish.optimize(case.proto, check=False, **options) if options else case.proto
    except planish.PlanishError:
        return REFUSED
    signal.alarm(PATIENCE_SECONDS)
    try:
        runner = engines_for(runtime)[0](LoadedModel.open(proto))
        results = runner.run(
            {i.name: x for i, x in zip(proto.graph.input, case.inputs, strict=True)}
        )
        tolerances = TOLERANCES[options.get("dtype")]
        for info, wanted in zip(proto.graph.output, case.outputs, strict=True):
            assert_close(results[info.name].astype(wanted.dtype), wanted, *tolerances)
    except Exception as error:
        kind = "wrong" if isinstance(error, AssertionError) else "fails"
        return f"{kind}: {' '.join(str(error).split())[:300]}"
    finally:
        signal.alarm(0)
    return WORKS


def give_up(*_):
    raise TimeoutError("the runtime hangs")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("runtime")
    parser.add_argument("--dynamic", action="store_true", help="give the input's sizes names")
    parser.add_argument("--no-constants", action="store_true", help="or all inputs but one are")
    parser.add_argument("--fp16", action="store_true", help="also list what --dtype fp16 loses")
    parser.add_argument("names", nargs="*", help="regular expressions")
    arguments, counts = parser.parse_intermixed_args(), Counter()
    runtime = arguments.runtime
    signal.signal(signal.SIGALRM, give_up)
    for name in (name for name in cases() if re.search("|".join(arguments.names), name)):
        if case := original(name, arguments.dynamic, not arguments.no_constants):
            before, default = outcome(runtime, case), outcome(runtime, case, target="onnx")
            fitted = outcome(runtime, case, target=runtime)
            found = {"input": before, "default": default, "target": fitted}
            counts.update(f"{key} {result.partition(':')[0]}" for key, result in found.items())
            if before == WORKS != default:
                print(f"{name} is lost by default: {default}", flush=True)
            if fitted != WORKS and (fitted != REFUSED or before == WORKS):
                print(f"{name} with its target: {fitted}", flush=True)
            if fitted == WORKS and arguments.fp16:
                halved = outcome(runtime, case, target=runtime, dtype="fp16")
                if halved != WORKS:
                    print(f"{name} is lost in fp16: {halved}", flush=True)
    print(dict(sorted(counts.items())))


if __name__ == "__main__":
    with workspace():
        main()
