"""Forms whose meaning changed between opsets, at every size and against ONNX Runtime."""

import itertools

import numpy as np
import pytest

import planish
from tests.helpers.fitting import normal, op_types, parse, run


def with_shape(body, signature, opset, **weights):
    text = f"({signature}) => (float[?,?,?,?] y, int64[4] s) {{ {body} s = Shape(y) }}"
    return parse(text, opset, **weights)


def assert_same(before, after, *inputs):
    for wanted, got in zip(run(before, *inputs), run(after, *inputs), strict=True):
        np.testing.assert_allclose(got, wanted, rtol=1e-5, atol=1e-6, strict=True)


@pytest.mark.slow
@pytest.mark.parametrize(
    "kind", ["MaxPool<", "AveragePool<", "AveragePool<count_include_pad = 1, "]
)
@pytest.mark.parametrize(("old", "new"), [(17, None), (17, 22), (22, 17)])
def test_pools_in_ceil_mode(kind, old, new):
    for kernel, stride, pad in [(1, 2, 0), (2, 2, 1), (2, 3, 0), (2, 3, 1), (3, 3, 1), (3, 2, 2)]:
        fields = (
            f"kernel_shape = [{kernel}, 1], strides = [{stride}, 1], pads = [{pad}, 0, {pad}, 0]"
        )
        body = f"y = {kind}{fields}, ceil_mode = 1>(x)"
        for declared, heights in [("H", range(3, 9)), *((n, [n]) for n in (4, 5, 6))]:
            before = with_shape(body, f"float[1,1,{declared},1] x", old)
            try:
                after = planish.optimize(before, opset=new)
            except planish.PlanishError:
                assert "count_include_pad" in kind and old == 22
                continue
            for height in heights:
                assert_same(before, after, normal(1, 1, height, 1))


@pytest.mark.slow
@pytest.mark.parametrize("opset", [None, 11, 19])
@pytest.mark.parametrize("is_constant", [True, False])
def test_nearest_resize_of_opset_10(opset, is_constant):
    for pair in itertools.product((0.4, 0.75, 1, 1.5, 2), repeat=2):
        scales, x = np.array([1, 1, *pair], np.float32), normal(1, 1, 5, 4)
        signature = "float[1,1,5,4] x" + ("" if is_constant else ", float[4] by")
        weights = {"by": scales} if is_constant else {}
        before = with_shape("y = Resize(x, by)", signature, 10, **weights)
        assert_same(before, planish.optimize(before, opset=opset), x, *[scales] * (not is_constant))


@pytest.mark.parametrize(
    ("old", "fields", "new"),
    [(16, '<coordinate_transformation_mode = "output_half_pixel">', 13), (13, "", 16)],
)
def test_roi_align_keeps_its_way_of_placing_boxes(old, fields, new):
    weights = {"boxes": np.array([[0.3, 0.5, 2.2, 3]], np.float32), "at": np.zeros(1, np.int64)}
    before = with_shape(f"y = RoiAlign{fields}(x, boxes, at)", "float[1,1,5,4] x", old, **weights)
    assert_same(before, planish.optimize(before, opset=new), normal(1, 1, 5, 4))


@pytest.mark.parametrize(("old", "mode", "new"), [(20, "cubic", 16), (16, "bilinear", 20)])
def test_grid_sample_keeps_its_mode(old, mode, new):
    body, grid = f'y = GridSample<mode = "{mode}">(x, grid)', np.tanh(normal(1, 2, 2, 2))
    before = with_shape(body, "float[1,1,5,4] x", old, grid=grid)
    assert_same(before, planish.optimize(before, opset=new), normal(1, 1, 5, 4))


@pytest.mark.parametrize("opset", [17, 13])
def test_an_even_split_of_an_old_opset_stays_one_node(opset):
    before = parse("(float[N] x) => (float[?] a, float[?] b) { a, b = Split(x) }", 16)
    assert op_types(planish.optimize(before, opset=opset)) == {"Split": 1}


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("flags", [("--opset", "13"), ("--target", "linalg")])
@pytest.mark.parametrize(
    "body",
    [
        "y = If(c) <then_branch = t () => (float16[2] a) { a = Mish(x) },"
        " else_branch = e () => (float16[2] b) { b = Abs(x) }>",
        "y = Loop(, c, x) <body = b (int64 i, bool go, float16[2] v) => (bool on, float16[2] w)"
        " { on = Not(go) w = Mish(v) }>",
        "y = Scan(x) <num_scan_inputs = 1, body = b (float16 v) => (float16 w) { w = Mish(v) }>",
    ],
    ids=["If", "Loop", "Scan"],
)
def test_control_flow_in_16_bits_ends(body, flags, planish, tmp_path):
    model = parse(f"(float16[2] x, bool c) => (float16[2] y) {{ {body} }}", 18)
    (source := tmp_path / "in.onnx").write_bytes(model.SerializeToString())
    planish("optimize", source, tmp_path / "out.mlir", *flags)
    assert "nn.mish" not in (tmp_path / "out.mlir").read_text()
