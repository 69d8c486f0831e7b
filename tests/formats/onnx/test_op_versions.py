"""Ops whose ONNX form or meaning depends on the opset."""

import numpy as np
import onnx
import pytest

import planish
from planish.dialects import model, nn
from planish.dialects.inference import walk
from planish.execution.interpreter import Interpreter
from planish.formats.onnx.reader import read_model
from planish.formats.onnx.versions import set_standard_opset
from planish.formats.onnx.writer import write_model
from tests.helpers.conformance import assert_close, run_in_runtime

X = np.float32([[[[np.inf, -2, 3], [0.5, -np.inf, 1]]]])
CONSTANTS = """<
    int64[1] last = {-1}, int64[1] one = {1}, float zero = {0}, float[2] pair = {0, 1},
    float[4] up = {1, 1, 2, 1.5}, float[4] down = {1, 1, 0.5, 0.7}, float[0] none = {},
    int64[4] sizes = {1, 1, 3, 4}, int64[1, 1, 1, 1] place = {-1}, float[1, 1, 1, 1] new = {7},
    float[1] unit = {1}, float[2, 2] matrix = {1, 2, 3, 4}
>"""
NEAREST = 'coordinate_transformation_mode = "asymmetric", nearest_mode = "floor"'
LATE_WINDOWS = "kernel_shape = [2, 2], strides = [3, 3], ceil_mode = 1"


def parse(opset, body):
    return onnx.parser.parse_model(
        f'<ir_version: 10, opset_import: ["": {opset}]> '
        f"g (float[1, 1, 2, 3] x) => (y) {CONSTANTS} {{ {body} }}"
    )


def written_at(opset, proto):
    module = read_model(proto)
    set_standard_opset(module, opset)
    return write_model(module).whole()


def opaque_ops(proto):
    return [op.op_type for op in walk(read_model(proto)) if isinstance(op, nn.Opaque)]


@pytest.mark.parametrize(
    ("opset", "body", "others"),
    [
        (7, "y = Upsample <scales = [1.0, 1.0, 2.0, 1.5]> (x)", (9, 10, 11, 19)),
        (9, "y = Upsample (x, up)", (7, 13)),
        (10, 't = Tanh (x) y = Resize <mode = "linear"> (t, down)', (11, 19)),
        (10, "y = Resize (x, down)", (11, 19)),
        (22, f"y = MaxPool <{LATE_WINDOWS}> (x)", (10, 21)),
        (11, "y = Resize (x, none, none, sizes)", (13,)),
        (19, f"y = Resize <{NEAREST}> (x, , up)", (7, 9, 10, 11)),
        (9, "y, index = TopK <k = 2> (x)", (10, 11)),
        (9, "y = Scatter <axis = 3> (x, place, new)", (11, 18)),
        (9, "y, mask = Dropout (x)", (7, 13)),
        (9, "y = Clip <min = 0.0> (x)", (13,)),
        (13, "y = Clip (x, , zero)", (9,)),
    ],
)
def test_each_spelling_means_the_same(opset, body, others):
    proto = parse(opset, body)
    expected = run_in_runtime(proto, [X])
    function = model.main_function(read_model(proto))
    assert_close(Interpreter().run(function, [X]), expected, 1e-5, 1e-6)
    for target in (opset, *others):
        written = written_at(target, proto)
        onnx.checker.check_model(written, full_check=True)
        assert_close(run_in_runtime(written, [X]), expected, 0, 0)


def test_negative_indices_are_counted_from_the_front_before_opset_11():
    graph = written_at(9, parse(13, "y = Gather <axis = -1> (x, last)")).graph
    assert [onnx.numpy_helper.to_array(t).tolist() for t in graph.initializer] == [[2]]


@pytest.mark.parametrize(
    ("body", "opset", "reason"),
    [
        ("y = Gemm (matrix, matrix)", 10, "does not take 2 inputs"),
        ("y = Max (x, zero)", 7, "does not broadcast"),
        ("z, y = Dropout (x)", 11, "mask"),
        ("y = Cast <to = 18> (x)", 23, "infinity"),
        ("d = Cast <to = 11> (x) y = Clip (d)", 10, "32-bit"),
        ("y = OneHot (last, one, pair)", 10, "negative indices"),
        ('y = ScatterElements <reduction = "max"> (x, place, new)', 17, "needs opset 18"),
        ("y = QuantizeLinear <axis = 2> (x, pair)", 12, "needs opset 13"),
        ("y = Resize (x, , up)", 10, "needs opset 11"),
        (f"y = Resize <{NEAREST}> (x, , down)", 10, "this rounding"),
        ("y = GroupNormalization <num_groups = 1> (x, unit, unit)", 18, "no GroupNormalization"),
        (f"y = AveragePool <{LATE_WINDOWS}, count_include_pad = 1> (x)", 21, "window"),
    ],
)
def test_another_meaning_is_refused(body, opset, reason):
    with pytest.raises(planish.PlanishError, match=reason):
        written_at(opset, parse(24, body))


@pytest.mark.parametrize(
    ("opset", "body"),
    [
        (9, "z, y = Dropout (x)"),
        (9, "y = OneHot (last, one, pair)"),
        (18, "y = GroupNormalization <num_groups = 1> (x, unit, unit)"),
        (19, "y = Cast <to = 18> (x)"),
    ],
)
def test_an_older_meaning_passes_through(opset, body):
    proto = parse(opset, body)
    assert opaque_ops(proto) == [proto.graph.node[0].op_type]
    assert opaque_ops(written_at(opset, proto)) == opaque_ops(proto)


@pytest.mark.parametrize(
    "body",
    [
        "y, index = TopK <sorted = 0> (pair, one)",
        "y = Cast <to = 22> (down)",
        'k = Cast <to = 6> (new) y = Resize <mode = "linear"> (k, , , sizes)',
    ],
)
def test_what_runtimes_differ_on_is_not_folded(body):
    proto = parse(21, body)
    assert planish.optimize(proto).graph.node[-1].op_type == proto.graph.node[-1].op_type
