"""`--input-shapes` on a size that the model has fixed, other than 1."""

import numpy as np
import pytest

import planish
from planish.transforms.surgery.overwriting.flow import Flow
from tests.helpers.fitting import command, normal, parse, run
from tests.transforms.surgery.fixed_models import CONV, loop, model, session_output

TAKES_A_PICTURE = {
    "convolution": f"{CONV} y = MaxPool <kernel_shape = [2, 2], strides = [2, 2]> (c)",
    "global pool": f"{CONV} g = GlobalAveragePool (c) f = Reshape (g, [1, 6]) y = Gemm (f, dense)",
    "skip": """p = MaxPool <kernel_shape = [2, 2], strides = [2, 2]> (x)
        u = Resize (p, , doubling) y = Concat <axis = 1> (u, x)""",
    "tokens": "f = Reshape (x, [1, 6, -1]) s = Softmax (f) y = Gather <axis = 2> (s, zero)",
    "margin": "y = Slice (x, [1, 1], [-1, -1], [2, 3])",
}


@pytest.mark.parametrize("body", TAKES_A_PICTURE.values(), ids=TAKES_A_PICTURE)
@pytest.mark.parametrize("sizes", [("h", "w"), (8, 6), ("?", "?")])
def test_a_picture_may_have_another_size(body, sizes):
    resized, x = (
        planish.optimize(model(body), input_shapes={"x": [1, 6, *sizes]}),
        normal(1, 6, 8, 6),
    )
    want = session_output(model(body, x.shape), x)
    np.testing.assert_allclose(session_output(resized, x), want, 1e-4, 1e-4)


HOLDS_THE_PICTURE = {
    "dense layer": ("f = Flatten (x) y = Gemm (f, wide)", "Gemm"),
    "rows become samples": ("f = Reshape (x, [-1, 96]) y = Gemm (f, wide)", "Reshape"),
    "one side": ("y = Reshape (x, [1, 6, 4, -1])", "Reshape"),
    "positions": ("y = Add (x, places)", "Add"),
    "resize": ("y = Resize (x, , , [1, 6, 8, 8])", "Resize"),
    "adaptive pool": (
        "y = AveragePool <kernel_shape = [4, 4], strides = [4, 4]> (x)",
        "AveragePool",
    ),
    "half": ("y = Slice (x, [0], [2], [2])", "Slice"),
    "last row": ("y = Gather <axis = 2> (x, three)", "Gather"),
    "each row": ("y, b, c, d = Split <axis = 2> (x)", "Split"),
    "mean": ("s = ReduceSum (x, [2, 3]) y = Div (s, sixteen)", "ReduceSum"),
    "normalisation": ("y = LayerNormalization <axis = 2> (x, places)", "LayerNormalization"),
    "counted loop": (
        loop("r = Gather <axis = 2> (x, i) m = ReduceMax (r) t = Add (s, m)"),
        "Gather",
    ),
}


@pytest.mark.parametrize(("body", "op"), HOLDS_THE_PICTURE.values(), ids=HOLDS_THE_PICTURE)
@pytest.mark.parametrize("sizes", [("h", "w"), (8, 8), (8, 2)])
def test_a_picture_is_refused_at_the_op_that_holds_its_size(body, op, sizes):
    with pytest.raises(planish.PlanishError, match=rf"(: | at ){op} '"):
        planish.optimize(model(body), input_shapes={"x": [1, 6, *sizes]})


@pytest.mark.parametrize("size", ["batch", 1, 8])
def test_a_larger_batch_is_refused_where_a_shape_holds_it(size):
    with pytest.raises(planish.PlanishError, match="Reshape 'y' has a shape that was chosen"):
        planish.optimize(
            model("y = Reshape (x, [4, -1])", (4, 6, 4, 4)), input_shapes={"x": [size, 6, 4, 4]}
        )


def test_another_rank_is_refused_where_an_axis_would_move():
    with pytest.raises(planish.PlanishError, match="Softmax 'y' would get an operand of rank 2"):
        planish.optimize(model("y = Softmax <axis = 0> (x)", [4]), input_shapes="x:n,4")


def test_a_part_that_is_cut_off_need_not_take_the_size():
    original = model(f"{CONV} y = Reshape (c, [1, 6, 4, -1])")
    cut = planish.optimize(original, input_shapes="x:1,6,h,4", outputs="c", check=True)
    assert run(cut, normal(1, 6, 8, 4))[0].shape == (1, 6, 8, 4)


def test_the_check_tries_the_new_sizes(tmp_path, capsys, monkeypatch):
    monkeypatch.setattr(Flow, "show", lambda *_: None)
    original = model("y = Concat <axis = 2> (token, x)")
    assert command(tmp_path, original, "--input-shapes", "x:1,6,4,w", "--check") is None
    assert "ran only at the sizes" in capsys.readouterr().err


def test_the_check_keeps_sizes_of_one_name_equal():
    original = parse(
        """(float[?, 4] x, float[?, 4] s) => (float[?, 4] y) {
            n = Shape (s) e = Expand (x, n) y = Tanh (e) }"""
    )
    named = planish.optimize(original, input_shapes=["x:b,4", "s:b,4"], check=True)
    assert [node.op_type for node in named.graph.node] == ["Tanh"]
