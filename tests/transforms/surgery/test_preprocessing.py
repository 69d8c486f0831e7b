"""Which input, and which of its axes, the preprocessing flags apply to."""

import numpy as np
import pytest

import planish
from tests.helpers.fitting import command, normal, parse, ports, run

W = normal(2, 3, 1, 1)
MEAN = np.float32([1, 2, 3])
TO_FIRST = "t = Transpose <perm = [0, 3, 1, 2]> (x) y = Conv (t, w)"
STEREO = parse(
    """(float[1, 3, 2, 2] left, float[1, c, 2, 2] right, float[1, 3, 3] camera)
    => (float[1, 2, 2, 2] y, float[1, 3, 3] k) {
        a = Conv (left, w) b = Conv (right, w) y = Sub (a, b) k = Neg (camera) }""",
    w=W,
)


def assert_same(got, want):
    for a, b in zip(got, want, strict=True):
        np.testing.assert_allclose(a, b, 1e-4, 1e-4)


@pytest.mark.parametrize(
    ("declared", "body", "shape", "axis"),
    [
        ("1, h, w, 3", TO_FIRST, (1, 3, 5, 3), 3),
        ("1, 3, 3, 3", TO_FIRST, (1, 3, 3, 3), 3),
        ("n, h, w, c", TO_FIRST, (2, 3, 3, 3), 3),
        ("1, 3, 3, 3", "y = Conv (x, w)", (1, 3, 3, 3), 1),
        ("1, h, w, 3", "y = Tanh (x)", (1, 3, 5, 3), 3),
        ("3, h, w", "a = Constant <value_ints = [0]> () y = Unsqueeze (x, a)", (3, 3, 3), 0),
    ],
)
def test_the_channels_are_found_on_any_axis(declared, body, shape, axis):
    model = parse(f"(float[{declared}] x) => (float[?, ?, ?, ?] y) {{ {body} }}", w=W)
    built = planish.optimize(model, mean=MEAN, scale=2 * MEAN, reverse_channels=True, check=True)
    x = normal(*shape)
    own = np.moveaxis((np.moveaxis(x, axis, -1)[..., ::-1] - MEAN) / (2 * MEAN), -1, axis)
    assert_same(run(built, x), run(model, own.copy()))


def test_two_axes_that_could_hold_the_channels_need_a_layout():
    model = parse("(float[1, 3, 5, 3] x) => (float[1, 3, 5, 3] y) { y = Neg (x) }")
    with pytest.raises(planish.PlanishError, match="could be on axis 1 or 3"):
        planish.optimize(model, mean=MEAN)
    x, built = normal(1, 3, 5, 3), planish.optimize(model, mean=MEAN, layout="x:nchw")
    assert_same(run(built, x), [MEAN[:, None, None] - x])


@pytest.mark.parametrize(("layout", "order"), [("nhwc", (0, 1, 2, 3)), ("nchw", (0, 3, 1, 2))])
def test_a_model_with_its_channels_last_gets_the_layout_that_is_asked_for(layout, order):
    model = parse(f"(float[1, h, w, 3] x) => (float[1, 2, h, w] y) {{ {TO_FIRST} }}", w=W)
    x = normal(1, 4, 5, 3)
    raw = x.transpose(order).copy()
    built = planish.optimize(
        model, layout=layout, mean=MEAN, input_shapes={"x": raw.shape}, check=True
    )
    assert_same(run(built, raw), run(model, x - MEAN))


@pytest.mark.parametrize(
    "flags", [{"reverse_channels": True}, {"mean": MEAN}, {"scale": 2}, {"layout": "nhwc"}]
)
@pytest.mark.parametrize(
    "inputs",
    [
        "float[1, 3, 8, 8] a, float[1, 3, 8, 8] b",
        "float[3, 8, 8] a, float[1, 3, 8, 8] b",
        "uint8[1, 8, 8, 3] a, float[1, 3, 8, 8] b",
    ],
)
def test_several_pictures_need_names(inputs, flags):
    model = parse(f"({inputs}) => (int64 y, int64 z) {{ y = Size (a) z = Size (b) }}")
    with pytest.raises(planish.PlanishError, match="say which of 'a', 'b' is meant"):
        planish.optimize(model, **flags)


def test_a_state_of_rank_4_is_not_taken_for_the_signal():
    model = parse(
        "(float[1, 9] a, float[1, 8, 2, 2] b) => (int64 y, int64 z) { y = Size (a) z = Size (b) }"
    )
    with pytest.raises(planish.PlanishError, match="say which of 'a', 'b' is meant"):
        planish.optimize(model, scale=32768)


def test_named_inputs_are_reversed_and_turned(tmp_path):
    flags = "--reverse-channels left right --layout left:nhwc right:nhwc --check"
    built = command(tmp_path, STEREO, *flags.split())
    assert ports(built.graph.input)[:2] == ["left:float[1,2,2,3]", "right:float[1,2,2,c]"]
    layout = {"left": "nhwc", "right": "nhwc"}
    assert planish.optimize(STEREO, reverse_channels=["left", "right"], layout=layout) == built
    pair, camera = normal(2, 1, 3, 2, 2), normal(1, 3, 3)
    raw = pair[:, :, ::-1].transpose(0, 1, 3, 4, 2).copy()
    assert_same(run(built, *raw, camera), run(STEREO, *pair, camera))
    assert command(tmp_path, STEREO, "--reverse-channels") is None


def test_the_only_picture_needs_no_name(tmp_path):
    model = parse(
        """(float[1, 3, 2, 2] x, float[1, 3, 3] camera, float[1, 3] size)
        => (float[1, 2, 2, 2] y, float[1, 3, 3] k) { y = Conv (x, w) k = Add (camera, size) }""",
        w=W,
    )
    built = command(tmp_path, model, "--reverse-channels", "--mean", "1,2,3")
    x, others = normal(1, 3, 2, 2), (normal(1, 3, 3), normal(1, 3))
    assert_same(run(built, x, *others), run(model, x[:, ::-1] - MEAN[:, None, None], *others))
