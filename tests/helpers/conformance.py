"""Compares values and inferred facts with what ONNX expects."""

import numpy as np
import onnx
import onnxruntime
from onnx import numpy_helper

from planish.dialects import dims
from planish.dialects.dtypes import UNKNOWN, dtype_of


def plain(value):
    if isinstance(value, onnx.TensorProto):
        return numpy_helper.to_array(value)
    return np.asarray(value) if isinstance(value, np.generic) else value


def as_text(strings):
    return [s.decode() if isinstance(s, bytes) else s for s in strings.ravel().tolist()]


def assert_close(actual, expected, rtol, atol):
    if expected is None:
        assert actual is None
    elif isinstance(expected, list):
        for pair in zip(actual, expected, strict=True):
            assert_close(*map(plain, pair), rtol, atol)
    else:
        dtype = dtype_of(expected)
        assert (dtype_of(actual), actual.shape) == (dtype, expected.shape)
        if dtype.kind == "s":
            assert as_text(actual) == as_text(expected)
        elif dtype.is_float:
            rtol = max(rtol, 2**-6) if dtype.name == "bfloat16" else rtol  # as ONNX's runner does
            np.testing.assert_allclose(actual.astype(float), expected.astype(float), rtol, atol)
        else:
            np.testing.assert_array_equal(actual, expected)


def run_in_runtime(proto, inputs):
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.intra_op_num_threads, options.log_severity_level = 1, 4
    session = onnxruntime.InferenceSession(proto.SerializeToString(), options)
    names = [info.name for info in proto.graph.input]
    return session.run(None, dict(zip(names, inputs, strict=True)))


def name_sizes(proto):
    sizes = {}
    for index, info in enumerate(proto.graph.input):
        for axis, dim in enumerate(info.type.tensor_type.shape.dim):
            if dim.HasField("dim_value"):
                sizes[dims.named(f"n{index}_{axis}")] = dim.dim_value
                dim.dim_param = f"n{index}_{axis}"
    return sizes


def assert_holds(tensor, array, sizes):
    assert tensor.dtype in (UNKNOWN, dtype_of(array))
    claims = [] if tensor.shape is None else list(zip(tensor.shape, array.shape, strict=True))
    if tensor.contents is not None:
        claims += zip(tensor.contents, array.ravel().tolist(), strict=True)
    for claimed, real in claims:
        if dims.symbols(claimed) <= sizes.keys():
            assert dims.substitute(claimed, sizes) == real, f"{tensor} for {array.shape}"
