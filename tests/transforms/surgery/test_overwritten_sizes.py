"""`--input-shapes` on a size that the model has fixed."""

import re

import numpy as np
import pytest

import planish
from planish.transforms.surgery.overwriting.flow import Flow
from tests.helpers.conformance import run_in_runtime
from tests.helpers.fitting import command, normal, parse, run

WEIGHTS = {
    "filters": normal(6, 6, 3, 3) / 4,
    "dense": normal(6, 5),
    "wide": normal(96, 5),
    "token": normal(1, 6, 1, 4),
    "rows": normal(3, 1, 1, 1),
    "places": normal(4, 4),
    "into": normal(1, 2, 4),
    "around": normal(1, 2, 2),
    "state": normal(1, 1, 2),
    "doubling": np.float32([1, 1, 2, 2]),
    "sixteen": np.array(16, np.float32),
    "yes": np.array(True),
}
CONV = "c = Conv <pads = [1, 1, 1, 1]> (x, filters)"
STEPS = "m = ReduceMax <axes = [3], keepdims = 0> (x) s = Transpose <perm = [1, 0, 2]> (m)"
RNN = f"{STEPS} all, y = RNN <hidden_size = 2> (s, into, around"
ZEROS = "b = Shape <end = 1> (x) t = Concat <axis = 0> ([1], b, [2]) zeros = ConstantOfShape (t)"
SIGN = "total = ReduceSum <keepdims = 0> (x) sign = Less (total, sixteen)"


def branches(then, condition="yes"):
    return f"""y = If <then_branch = p () => (float[] u) {{ u = {then} }},
        else_branch = q () => (float[] v) {{ v = Neg (x) }}> ({condition})"""


def loop(step):
    return f"""y = Loop <body = b (int64 i, bool go, float[] s) => (bool on, float[] t)
        {{ on = Identity (go) {step} }}> (two, , x)"""


def model(body, shape=(1, 6, 4, 4)):
    """A list of numbers among the operands becomes a constant."""
    constants = {"two": np.array(2), "zero": np.array(0), "three": np.array(3)}

    def constant(match):
        constants[name := f"list{len(constants)}"] = np.int64(match[1].split(","))
        return name

    body = re.sub(r"(?:(?<=\()|(?<=, ))\[([-\d, ]+)\]", constant, body)
    inputs = f"float{list(shape)} x" + (", bool flag" if "flag" in body else "")
    known = {k: v for k, v in (WEIGHTS | constants).items() if re.search(rf"\b{k}\b", body)}
    return parse(f"({inputs}) => (float[] y) {{ {body} }}", **known)


def session_output(proto, x):
    """ONNX's checker would want a shape for the output."""
    return run_in_runtime(proto, [x])[0]


TAKES_A_BATCH = {
    "flatten": f"{CONV} f = Flatten (c) y = Gemm (f, wide)",
    "open shape": f"{CONV} g = GlobalAveragePool (c) f = Reshape (g, [-1, 6]) y = Gemm (f, dense)",
    "copying reshape": "f = Reshape (x, [0, 6, -1]) y = Softmax (f)",
    "merged and parted": "f = Reshape (x, [-1, 4]) s = Softmax (f) y = Reshape (s, [-1, 6, 16])",
    "resize by scales": "y = Resize (x, , doubling)",
    "bidirectional expand": "m = ReduceMax <axes = [1]> (x) y = Expand (m, [1, 2, 4, 4])",
    "whole slice": "y = Slice (x, [0, 1], [9223372036854775807, 3])",
    "no state": f"{RNN})",
    "computed state": f"{ZEROS} {RNN}, , , zeros)",
    "passed through": "y = Det (x)",
    "loop": loop("t = Add (s, x)"),
}


@pytest.mark.parametrize("body", TAKES_A_BATCH.values(), ids=TAKES_A_BATCH)
@pytest.mark.parametrize("size", ["batch", 3, "?"])
def test_each_sample_gives_what_it_gave_alone(body, size):
    original, x = model(body), normal(3, 6, 4, 4)
    wider = planish.optimize(original, input_shapes={"x": [size, 6, 4, 4]}, check=size == "batch")
    alone = [session_output(original, sample[None]) for sample in x]
    want = np.concatenate(alone, 1 if "RNN" in body else 0)
    np.testing.assert_allclose(session_output(wider, x), want, 1e-4, 1e-4)


HOLDS_THE_BATCH = {
    "reshape": ("y = Reshape (x, [1, 6, 16])", "Reshape"),
    "reshape with -1": ("y = Reshape (x, [1, 6, -1])", "Reshape"),
    "one row": ("y = Reshape (x, [1, -1])", "Reshape"),
    "boxes": ("y = Reshape (x, [1, -1, 4])", "Reshape"),
    "flatten from 0": ("y = Flatten <axis = 0> (x)", "Flatten"),
    "interleaved": ("t = Transpose <perm = [1, 0, 2, 3]> (x) y = Reshape (t, [-1, 16])", "Reshape"),
    "expand": ("y = Expand (x, [3, 6, 4, 4])", "Expand"),
    "broadcast": ("y = Add (x, rows)", "Add"),
    "tile": ("y = Tile (x, [2, 1, 1, 1])", "Tile"),
    "class token": ("y = Concat <axis = 2> (token, x)", "Concat"),
    "stacked": ("y = Concat <axis = 0> (x, x)", "Concat"),
    "resize": ("y = Resize (x, , , [1, 6, 8, 8])", "Resize"),
    "split": ("y = Split (x, [1])", "Split"),
    "slice": ("y = Slice (x, [0], [1])", "Slice"),
    "squeeze": ("y = Squeeze (x, [0])", "Squeeze"),
    "squeeze all": ("s = Squeeze (x) y = Softmax <axis = 1> (s)", "Softmax"),
    "first sample": ("y = Gather (x, zero)", "Gather"),
    "mean of all": ("m = ReduceMean (x) y = Sub (x, m)", "ReduceMean"),
    "one range": ("a, b, c = DynamicQuantizeLinear (x) y = DequantizeLinear (a, b, c)", "Dynamic"),
    "count": ("n = Size (x) f = Cast <to = 1> (n) y = Div (x, f)", "Div"),
    "pairs": ("f = Flatten (x) y = Gemm <transB = 1> (f, f)", "Gemm"),
    "state": (f"{RNN}, , , state)", "RNN"),
    "branch": (branches("Reshape (x, [1, 6, 4, -1])", "flag"), "Reshape"),
    "branch by the data": (f"{SIGN} {branches('Abs (x)', 'sign')}", "ReduceSum"),
    "loop": (loop("m = ReduceMax (s) t = Add (s, m)"), "ReduceMax"),
    "passed through": ("y = Mystery (x)", "Mystery"),
}


@pytest.mark.parametrize(("body", "op"), HOLDS_THE_BATCH.values(), ids=HOLDS_THE_BATCH)
@pytest.mark.parametrize("size", ["batch", 3, "?"])
def test_a_batch_is_refused_at_the_op_that_needs_one_sample(body, op, size):
    with pytest.raises(planish.PlanishError, match=rf"(: | at ){op}\w* '"):
        planish.optimize(model(body), input_shapes={"x": [size, 6, 4, 4]})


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
    original = model(f"{CONV} y = Reshape (c, [1, 6, -1])")
    cut = planish.optimize(original, input_shapes="x:n,6,4,4", outputs="c", check=True)
    assert run(cut, normal(3, 6, 4, 4))[0].shape == (3, 6, 4, 4)


@pytest.mark.parametrize("other", ["1", "n"])
@pytest.mark.parametrize("size", ["n", "3"])
def test_inputs_get_their_batch_together(other, size):
    original = parse(
        f"(float[1, 4] a, float[{other}, 4] b) => (float[?, 4] y) {{ y = Mul (a, b) }}"
    )
    wider = planish.optimize(original, input_shapes=[f"a:{size},4", f"b:{size},4"], check=True)
    a, b = normal(2, 3, 4)
    np.testing.assert_allclose(run(wider, a, b)[0], a * b)


@pytest.mark.parametrize(
    ("body", "shape", "message"),
    [
        ("y = Reshape (x, [1, 6, -1])", "n,6,4,4", "against that sample alone"),
        ("m = ReduceMean (x) y = Sub (x, m)", "3,6,4,4", "against that sample alone"),
        ("y = Concat <axis = 2> (token, x)", "n,6,4,4", "ran only at the sizes"),
    ],
)
def test_the_check_tries_the_new_sizes(tmp_path, capsys, monkeypatch, body, shape, message):
    monkeypatch.setattr(Flow, "show", lambda *_: None)
    assert command(tmp_path, model(body), "--input-shapes", f"x:{shape}", "--check") is None
    assert message in capsys.readouterr().err


def test_the_check_keeps_sizes_of_one_name_equal():
    original = parse(
        """(float[?, 4] x, float[?, 4] s) => (float[?, 4] y) {
            n = Shape (s) e = Expand (x, n) y = Tanh (e) }"""
    )
    named = planish.optimize(original, input_shapes=["x:b,4", "s:b,4"], check=True)
    assert [node.op_type for node in named.graph.node] == ["Tanh"]
