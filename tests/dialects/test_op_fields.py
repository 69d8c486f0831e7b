"""Ops with many fields, on seeded random choices of them, with ONNX Runtime as the reference."""

import random

import numpy as np
import onnx
import pytest
from onnx import helper, numpy_helper
from onnxruntime.capi import onnxruntime_pybind11_state as runtime

from planish.dialects import model
from planish.dialects.inference import facts
from planish.execution.interpreter import Interpreter
from planish.formats.onnx.reader import read_model
from tests.helpers.conformance import assert_close, assert_holds, name_sizes, run_in_runtime

TRIALS = 150
REFUSALS = (runtime.Fail, runtime.InvalidArgument, runtime.NotImplemented, runtime.RuntimeException)


class Draw(random.Random):
    def floats(self, *shape):
        return np.random.default_rng(self.getrandbits(32)).standard_normal(shape, np.float32)

    def ints(self, low, high, count):
        return [self.randint(low, high) for _ in range(count)]

    def maybe(self, value):
        return self.choice([value, None])


def window(draw, rank):
    auto_pad = draw.choice([None, None, None, "SAME_UPPER", "SAME_LOWER", "VALID"])
    return {
        "kernel_shape": draw.ints(1, 3, rank),
        "strides": draw.maybe(draw.ints(1, 3, rank)),
        "dilations": draw.maybe(draw.ints(1, 2, rank)),
        "pads": None if auto_pad else draw.maybe(draw.ints(0, 2, 2 * rank)),
        "auto_pad": auto_pad,
    }


def conv(draw):
    rank, group = draw.randint(1, 3), draw.randint(1, 2)
    fields = window(draw, rank) | {"group": group}
    x, weight = draw.floats(2, 2 * group, *draw.ints(1, 7, rank)), fields["kernel_shape"]
    return "Conv", [x, draw.floats(3 * group, 2, *weight), draw.floats(3 * group)], fields, 1


def conv_transpose(draw):
    rank, group = draw.randint(1, 2), draw.randint(1, 2)
    fields = window(draw, rank) | {"group": group}
    fields["output_padding"] = draw.maybe(
        [draw.randrange(s) for s in fields["strides"] or [1] * rank]
    )
    fields["output_shape"] = draw.maybe(draw.maybe(draw.ints(2, 9, rank)))
    x, weight = draw.floats(2, 2 * group, *draw.ints(1, 5, rank)), fields["kernel_shape"]
    return (
        "ConvTranspose",
        [x, draw.floats(2 * group, 3, *weight), draw.floats(3 * group)],
        fields,
        1,
    )


def pool(draw):
    rank, flag = draw.randint(1, 2), draw.randint(0, 1)
    op_type, own = draw.choice(
        [
            ("MaxPool", {"storage_order": flag}),
            ("AveragePool", {"count_include_pad": flag}),
            ("LpPool", {"p": 1 + flag}),
        ]
    )
    fields = window(draw, rank) | own | {"ceil_mode": draw.randint(0, 1)}
    return op_type, [draw.floats(2, 2, *draw.ints(1, 8, rank))], fields, 1 + (op_type == "MaxPool")


def resize(draw):
    modes = [
        "half_pixel",
        "half_pixel_symmetric",
        "pytorch_half_pixel",
        "align_corners",
        "asymmetric",
    ]
    fields = {
        "mode": draw.choice(["nearest", "linear", "cubic"]),
        "coordinate_transformation_mode": draw.choice(modes),
        "nearest_mode": draw.choice(["round_prefer_floor", "round_prefer_ceil", "floor", "ceil"]),
    }
    if fields["mode"] == "cubic":
        fields["exclude_outside"] = draw.randint(0, 1)
    scales = np.float32([1, 1, *draw.choices([1, 2, 3, 0.5, 1.5, 0.7, 1.1, 1 / 3], k=2)])
    target = draw.choice([[scales], [None, np.array([1, 2, *draw.ints(1, 12, 2)])]])
    return "Resize", [draw.floats(1, 2, *draw.ints(3, 10, 2)), None, *target], fields, 1


def recurrent(draw):
    op_type, gates, own = draw.choice(
        [
            ("RNN", 1, {}),
            ("GRU", 3, {"linear_before_reset": draw.maybe(1)}),
            ("LSTM", 4, {"input_forget": draw.maybe(1)}),
        ]
    )
    direction = draw.choice(["forward", "reverse", "bidirectional"])
    ways = 1 + (direction == "bidirectional")
    weights = [draw.floats(ways, gates * 3, 5), draw.floats(ways, gates * 3, 3)]
    optional = [draw.floats(ways, gates * 6), np.int32(draw.ints(0, 4, 2)), draw.floats(ways, 2, 3)]
    if op_type == "LSTM":
        optional += [draw.floats(ways, 2, 3), draw.floats(ways, 9)]
    fields = own | {"hidden_size": 3, "direction": direction, "clip": draw.maybe(0.5)}
    inputs = [draw.floats(4, 2, 5), *weights, *map(draw.maybe, optional)]
    return op_type, inputs, fields, 2 + (op_type == "LSTM")


def integer_product(draw):
    def quantised(*shape):
        return np.abs(draw.floats(*shape) * 60).astype(np.uint8)

    scale, scales = np.float32(0.05), np.abs(draw.floats(4)) / 100
    image, filters = quantised(1, 2, 6, 6), quantised(4, 2, 3, 3)
    fields = window(draw, 2) | {"kernel_shape": None}
    zero, lhs, rhs = quantised(), quantised(2, 3, 5), quantised(5, 4)
    bias = np.int32(draw.ints(-999, 999, 4))
    return draw.choice(
        [
            ("MatMulInteger", [lhs, rhs, zero, quantised(4)], {}, 1),
            ("QLinearMatMul", [lhs, scale, zero, rhs, scales, quantised(4), scale, zero], {}, 1),
            ("ConvInteger", [image, filters, zero, quantised()], fields, 1),
            (
                "QLinearConv",
                [image, scale, zero, filters, scales, zero, scale, zero, bias],
                fields,
                1,
            ),
            ("DynamicQuantizeLinear", [draw.floats(3, 4) * draw.randint(0, 2)], {}, 3),
        ]
    )


def one_node(op_type, inputs, fields, results):
    """The first input stays one, and the others become constants."""
    names = ["" if value is None else f"in{index}" for index, value in enumerate(inputs)]
    outputs = [f"out{index}" for index in range(results)]
    x = inputs[0]
    graph = helper.make_graph(
        [helper.make_node(op_type, names, outputs, **fields)],
        op_type,
        [helper.make_tensor_value_info("in0", helper.np_dtype_to_tensor_dtype(x.dtype), x.shape)],
        [onnx.ValueInfoProto(name=name) for name in outputs],
        [
            numpy_helper.from_array(np.asarray(v), n)
            for v, n in zip(inputs[1:], names[1:], strict=True)
            if n
        ],
    )
    return helper.make_model(graph, ir_version=10, opset_imports=[helper.make_opsetid("", 22)])


@pytest.mark.slow
@pytest.mark.parametrize("make", [conv, conv_transpose, pool, resize, recurrent, integer_product])
def test_values_and_shapes_are_those_of_the_runtime(make):
    compared = 0
    for seed in range(TRIALS):
        op_type, inputs, fields, results = make(Draw(seed))
        fixed, symbolic = (one_node(op_type, inputs, fields, results) for _ in range(2))
        sizes = name_sizes(symbolic)
        try:
            expected = run_in_runtime(symbolic, inputs[:1])
        except REFUSALS:
            continue
        for proto in (symbolic, fixed):
            function = model.main_function(read_model(proto))
            tensors = [facts(port.value) for port in model.outputs(function)]
            for tensor, array in zip(tensors, expected, strict=True):
                assert_holds(tensor, array, sizes)
        op = model.outputs(function)[0].value.owner
        if tensors[0].static_shape is not None and not op.runtimes_differ:
            for pair in zip(Interpreter().run(function, inputs[:1]), expected, strict=True):
                assert_close(*pair, rtol=1e-4, atol=1e-4)
            compared += 1
    assert compared > TRIALS / 3


@pytest.mark.parametrize("make", [conv, conv_transpose, pool])
def test_explicit_pads_do_what_the_fields_do(make):
    compared = 0
    for seed in range(TRIALS):
        op_type, inputs, fields, results = make(Draw(seed))
        proto = one_node(op_type, inputs, fields, results)
        try:
            expected = run_in_runtime(proto, inputs[:1])
            pads = model.outputs(model.main_function(read_model(proto)))[
                0
            ].value.owner.explicit_pads
            fields |= {"pads": pads, "auto_pad": None, "output_shape": None}
            actual = run_in_runtime(one_node(op_type, inputs, fields, results), inputs[:1])
        except REFUSALS:
            continue
        if pads is not None:
            assert_close(actual, expected, rtol=1e-4, atol=1e-4)
            compared += 1
    assert compared > TRIALS / 3
