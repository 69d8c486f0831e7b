"""ONNX's node cases, and the verdict on what a lowering of one computes."""

import warnings
from fnmatch import fnmatchcase
from functools import cache

import numpy as np
import onnx
from onnx import numpy_helper
from onnx.backend.test.loader import load_model_tests

from planish.dialects.dtypes import dtype_of

_TINY = "a log-probability near 0 is right to the last bits of 1, not of itself", 2e-4
EXCUSED = {
    "test_logsoftmax_small_log_probability_*": _TINY,
    "test_sce_small_loss_*": _TINY,
    "test_attention_*fp16*": ("16-bit steps are rounded in other places", 1e-3),
    "test_dft_inverse*": ("sums in 32 bits leave 5e-6 where 0 is expected", 1e-5),
    "test_averagepool_3d_dilations_large_count_include_pad_is_1_ceil_mode_is_True": (
        "ONNX Runtime differs from the expected values by as much",
        0.1,
    ),
    "test_bernoulli_seed_expanded": ("the numbers are random", 1),
}
"""Cases that miss ONNX's tolerance: why, and the error that they are held to instead."""


@cache
def all_cases():
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        return load_model_tests(kind="node")


def as_array(value):
    is_message = isinstance(value, onnx.TensorProto)
    return numpy_helper.to_array(value) if is_message else np.asarray(value)


def with_constants(case, names=("axes", "axis")):
    """The model, and the values for the inputs that it still has."""
    model, arguments = onnx.ModelProto(), []
    model.CopyFrom(case.model)
    for port, value in zip(list(model.graph.input), case.data_sets[0][0], strict=True):
        if port.name in names:
            model.graph.initializer.append(numpy_helper.from_array(as_array(value), port.name))
            model.graph.input.remove(port)
        else:
            arguments.append(value)
    return model, arguments


def _why_wrong(expected, results, rtol, atol):
    for bits, wanted in zip(results, expected, strict=True):
        dtype = dtype_of(wanted)
        if bits.shape != wanted.shape:
            return f"the shape {bits.shape} should be {wanted.shape}"
        got, wanted = bits.view(wanted.dtype).astype(float), wanted.astype(float)
        relative = max(rtol, 2**-6) if dtype.name == "bfloat16" else rtol  # as ONNX's runner does
        limits = (relative, atol) if dtype.is_float else (0, 0)
        if not np.allclose(got, wanted, *limits, equal_nan=True):
            return f"off by {np.nanmax(np.abs(got - wanted)):.1e}"
    return None


def verdict(case, results):
    """`results` hold the bits of the expected types."""
    expected = [*map(as_array, case.data_sets[0][1])]
    if (wrong := _why_wrong(expected, results, case.rtol, case.atol)) is None:
        return "right"
    for pattern, (reason, error) in EXCUSED.items():
        if fnmatchcase(case.name, pattern) and not _why_wrong(expected, results, error, error):
            return f"excused: {reason}"
    return f"wrong: {wrong}"


def refusal(error):
    return "refused: " + str(error).split("\n")[:2][-1].split(": ", 1)[-1].split(";")[0]
