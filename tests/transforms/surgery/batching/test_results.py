"""`--input-shapes` on a batch of 1: each sample gives what it gave alone."""

import numpy as np
import pytest

import planish
from planish.transforms.surgery.batching import following
from tests.helpers.conformance import run_in_runtime
from tests.helpers.fitting import command, normal, op_types, parse, ports, run
from tests.transforms.surgery.cache.models import PADDED, assert_same_in_steps, decoder
from tests.transforms.surgery.fixed_models import (
    CONV,
    RNN,
    SIGN,
    STEPS,
    ZEROS,
    branches,
    loop,
    model,
)

WITHOUT_A_LOOP = {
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
    "reshape": "y = Reshape (x, [1, 6, 16])",
    "reshape with -1": "y = Reshape (x, [1, 6, -1])",
    "rows": "y = Reshape (x, [-1, 4])",
    "heads": "h = Reshape (x, [6, 4, 4]) p = MatMul (h, h) y = Reshape (p, [1, 6, 16])",
    "flatten from 0": "y = Flatten <axis = 0> (x)",
    "interleaved": "t = Transpose <perm = [1, 0, 2, 3]> (x) y = Reshape (t, [-1, 16])",
    "expand": "y = Expand (x, [3, 6, 4, 4])",
    "broadcast": "y = Add (x, rows)",
    "tile": "y = Tile (x, [2, 1, 1, 1])",
    "class token": "y = Concat <axis = 2> (token, x)",
    "stacked": "y = Concat <axis = 0> (x, x)",
    "resize": "y = Resize (x, , , [1, 6, 8, 8])",
    "slice": "y = Slice (x, [0, 2], [1, 4])",
    "squeeze": "y = Squeeze (x, [0])",
    "squeeze all": "s = Squeeze (x) y = Softmax <axis = 1> (s)",
    "softmax over the batch": "y = Softmax <axis = 0> (x)",
    "first sample": "y = Gather (x, zero)",
    "mean of all": "m = ReduceMean (x) y = Sub (x, m)",
    "own bound": "m = ReduceMean <keepdims = 0> (x) y = Clip (x, m)",
    "own index": "f = Reshape (x, [96]) i = ArgMax <keepdims = 0> (f) y = Gather (f, i)",
    "one range": "a, b, c = DynamicQuantizeLinear (x) y = DequantizeLinear (a, b, c)",
    "integer product": """f = Reshape (x, [1, 16, 6]) a, b, c = DynamicQuantizeLinear (f)
        p = MatMulInteger (a, levels, c) g = Cast <to = 1> (p) y = Mul (g, b)""",
    "count": "n = Size (x) f = Cast <to = 1> (n) y = Div (x, f)",
    "only its shape": "n = Shape (x) y = ConstantOfShape (n)",
    "pairs": "f = Flatten (x) y = Gemm <transB = 1> (f, f)",
    "state": f"{RNN}, , , state)",
    "branch": branches("Mul (x, x)", "flag"),
    "constant branch": branches("Expand (sixteen, [1, 6, 4, 4])", "flag"),
    "scan": f"""{STEPS} y, unused = Scan <num_scan_inputs = 1, body = b (float[] a, float[] c)
        => (float[] d, float[] e) {{ m2 = ReduceMax (c) d = Add (a, m2) e = Neg (c) }}> (row, s)""",
}
WITH_A_LOOP = {
    "loop": loop("t = Add (s, x)"),
    "loop over all": loop("m = ReduceMax (s) t = Add (s, m)"),
    "steps that come to differ": """last, y = Loop <body = b (int64 i, bool go, float[] s)
        => (bool on, float[] t, float[] u) { on = Identity (go) m = ReduceMax <keepdims = 0> (x)
        t = Add (s, m) u = Neg (t) }> (three, , sixteen)""",
    "own number of trips": f"{SIGN} n = Cast <to = 7> (sign) {loop('t = Add (s, x)', 'n')}",
    "branch by the data": f"{SIGN} {branches('Abs (x)', 'sign')}",
    "own weights": "w = Slice (x, [0], [2], [2]) y = Conv (x, w)",
    "ragged inside": """p = Relu (x) i = NonZero (p) t = Transpose (i) g = GatherND (x, t)
        y = ReduceMean (g)""",
}


def assert_batches(original, wider, count=3):
    x, flags = normal(count, 6, 4, 4), [np.array(True)] * (len(original.graph.input) - 1)
    alone = [run_in_runtime(original, [sample[None], *flags])[0] for sample in x]
    got = run_in_runtime(wider, [x, *flags])[0]
    if got.ndim > alone[0].ndim:
        assert alone[0].shape[:1] != (1,)
        want = np.stack(alone)
    else:
        want = np.concatenate(alone, int(any(n.op_type == "RNN" for n in original.graph.node)))
    np.testing.assert_allclose(got, want, 1e-4, 1e-4, strict=True)


@pytest.mark.parametrize("name", WITHOUT_A_LOOP | WITH_A_LOOP)
@pytest.mark.parametrize("size", ["n", 3])
def test_each_sample_gives_what_it_gave_alone(name, size):
    original = model((WITHOUT_A_LOOP | WITH_A_LOOP)[name])
    wider = planish.optimize(original, input_shapes={"x": [size, 6, 4, 4]})
    assert_batches(original, wider)
    assert op_types(wider)["Loop"] <= 1
    assert size == 3 or ("Loop" in op_types(wider)) == (name in WITH_A_LOOP)


@pytest.mark.parametrize("name", ["reshape with -1", "class token", "heads", "mean of all"])
def test_a_batch_may_be_empty(name):
    wider = planish.optimize(model(WITHOUT_A_LOOP[name]), input_shapes="x:?,6,4,4")
    full, empty = (run_in_runtime(wider, [normal(n, 6, 4, 4)])[0] for n in (2, 0))
    assert empty.shape == (0, *full.shape[1:])


def test_other_sizes_may_open_too():
    body = f"{CONV} g = GlobalAveragePool (c) f = Reshape (g, [1, 6]) y = Gemm (f, dense)"
    wider = planish.optimize(model(body), input_shapes="x:n,6,h,w", check=True)
    assert ports(wider.graph.input) == ["x:float[n,6,h,w]"]
    assert_batches(model(body), wider)


def test_a_state_keeps_its_axis_and_a_rate_stays_shared():
    original = parse(
        """(float[1, t] x, float[2, 1, 4] h, float rate) => (float[1] y, float[2, 1, 4] hn)
        <int64[1] all = {-1}, int64[3] shape = {2, 1, 4}> {
            m = ReduceMax <keepdims = 0> (x) f = Reshape (h, all) a = Mul (f, rate) b = Add (a, m)
            hn = Reshape (b, shape) y = ReduceMin (b) }"""
    )
    wider = planish.optimize(original, input_shapes=["x:n,t", "h:2,n,4"], check=True)
    assert ports(wider.graph.input) == ["x:float[n,t]", "h:float[2,n,4]", "rate:float[]"]
    assert ports(wider.graph.output) == ["y:float[n]", "hn:float[2,n,4]"]


@pytest.mark.parametrize("shapes", [("x:batch,t", "gain:batch"), ("x:3,t", "gain:3", "h:3,4")])
def test_an_input_without_an_axis_for_the_batch_gets_one(shapes):
    original = parse(
        """(float[t] x, float gain, float[1, 4] h) => (float[1, 4] y) {
            s = Softmax <axis = 0> (x) m = ReduceMax (s) g = Mul (m, gain) y = Add (h, g) }"""
    )
    wider = planish.optimize(original, input_shapes=shapes, check=True)
    x, gain, h = normal(3, 5), normal(3), normal(3 if len(shapes) == 3 else 1, 4)
    peaks = np.exp(x).max(1) / np.exp(x).sum(1)
    np.testing.assert_allclose(run(wider, x, gain, h)[0], h + (peaks * gain)[:, None], 1e-5)


def test_a_new_cache_gets_the_batch_of_its_texts():
    single = planish.optimize(decoder(mask=PADDED), dim="batch=1")
    shapes = {value.name: ["batch", -1] for value in single.graph.input}
    cached = planish.optimize(single, kv_cache=True, input_shapes=shapes, check=True)
    assert all("[batch," in port for port in ports([*cached.graph.input, *cached.graph.output]))
    assert_same_in_steps(decoder(mask=PADDED), cached)


@pytest.mark.parametrize(
    ("opset", "name"), [(11, "one range"), (11, "own index"), (9, "branch by the data")]
)
def test_the_new_ops_exist_at_an_old_opset(opset, name):
    original = model((WITHOUT_A_LOOP | WITH_A_LOOP)[name])
    original.opset_import[0].version = opset
    wider = planish.optimize(original, input_shapes="x:n,6,4,4")
    assert wider.opset_import[0].version == opset
    assert_batches(original, wider)


def test_each_sample_draws_its_own_numbers():
    original = model("r = RandomNormal <shape = [1, 6, 4, 4]> () y = Add (x, r)")
    wider = planish.optimize(original, input_shapes="x:n,6,4,4", check=True)
    first, second = run_in_runtime(wider, [np.zeros((2, 6, 4, 4), np.float32)])[0]
    assert (first != second).all()


def test_an_unknown_op_runs_once_for_each_sample():
    original = parse("(float[1, 4] x) => (float[1, 4] y) { h = my.Mystery (x) y = Relu (h) }")
    original.opset_import.add(domain="my", version=1)
    wider = planish.optimize(original, input_shapes="x:n,4")
    (body,) = (node.attribute[0].g for node in wider.graph.node if node.op_type == "Loop")
    assert "Mystery" in [node.op_type for node in body.node]
    assert ports(wider.graph.output) == ["y:float[n,4]"]


def test_a_classifier_gives_a_map_for_each_row():
    original = parse(
        """(float[1, 2] x) => (int64[1] y, seq(map(int64, float[])) p) {
            y, s = ai.onnx.ml.LinearClassifier <classlabels_ints = [0, 1],
                coefficients = [1.0, 0.0, 0.0, 1.0], intercepts = [0.0, 0.0]> (x)
            p = ai.onnx.ml.ZipMap <classlabels_int64s = [0, 1]> (s) }"""
    )
    original.opset_import.add(domain="ai.onnx.ml", version=1)
    wider = planish.optimize(original, input_shapes="x:n,2", check=True)
    labels, maps = run_in_runtime(wider, [np.float32([[1, 0], [0, 2], [3, 0]])])
    assert labels.tolist() == [0, 1, 0] and maps[1] == {0: 0, 1: 2}
    assert "Loop" not in op_types(wider)


BOXES = """b = Reshape (x, [1, 24, 4]) s = Reshape (x, [1, 4, 24])
    k = NonMaxSuppression (b, s, [5]) y = Cast <to = 1> (k)"""


@pytest.mark.parametrize(
    ("body", "op"),
    [(BOXES, "NonMaxSuppression 'k'"), ("i = NonZero (x) y = Cast <to = 1> (i)", "NonZero 'i'")],
)
def test_results_that_differ_in_length_are_refused(body, op):
    with pytest.raises(planish.PlanishError, match=rf"{op} has results whose.*\n.*outputs"):
        planish.optimize(model(body), input_shapes="x:n,6,4,4")


def test_a_cut_ends_before_them_or_starts_after_the_input():
    cut = planish.optimize(model(BOXES), input_shapes="x:n,6,4,4", outputs=["b", "s"], check=True)
    assert ports(cut.graph.output) == ["b:float[n,24,4]", "s:float[n,4,24]"]
    original = model(f"{CONV} y = Reshape (c, [1, -1])")
    for shape in ("x:n,6,4,4", "c:n,6,4,4"):
        cut = planish.optimize(original, input_shapes=shape, inputs="c", check=True)
        assert ports([*cut.graph.input, *cut.graph.output]) == ["c:float[n,6,4,4]", "y:float[n,96]"]


@pytest.mark.parametrize("body", ["y = Softmax <axis = 1> (x)", "y = Reshape (x, [1, 16])"])
def test_a_later_axis_is_a_batch_only_by_its_name(body):
    original = model(body, (1, 1, 4, 4))
    with pytest.raises(planish.PlanishError, match="'y' does not keep that axis apart"):
        planish.optimize(original, input_shapes="x:1,3,4,4")
    assert planish.optimize(original, input_shapes="x:1,batch,4,4", check=True)


def test_a_later_axis_that_every_op_keeps_apart_may_have_any_name():
    body = "f = Reshape (x, [-1, 6]) s = Softmax (f) y = Reshape (s, [4, -1, 6])"
    wider = planish.optimize(model(body, (4, 1, 6)), input_shapes="x:4,n,6", check=True)
    assert ports(wider.graph.output) == ["y:float[4,n,6]"]


def test_two_batches_meet_in_pairs():
    original = parse(
        "(float[1, 4] a, float[1, 4] b) => (float[1, 1] y) { y = Gemm <transB = 1> (a, b) }"
    )
    wider = planish.optimize(original, input_shapes=["a:n,4", "b:m,4"], check=True)
    a, b = normal(2, 4), normal(3, 4)
    np.testing.assert_allclose(run(wider, a, b)[0], a @ b.T, 1e-5)


@pytest.mark.parametrize("other", ["1", "n"])
@pytest.mark.parametrize("size", ["n", "3"])
def test_inputs_get_their_batch_together(other, size):
    original = parse(
        f"(float[1, 4] a, float[{other}, 4] b) => (float[?, 4] y) {{ y = Mul (a, b) }}"
    )
    wider = planish.optimize(original, input_shapes=[f"a:{size},4", f"b:{size},4"], check=True)
    a, b = normal(2, 3, 4)
    np.testing.assert_allclose(run(wider, a, b)[0], a * b)


@pytest.mark.parametrize("size", ["n", "3"])
def test_the_check_compares_with_each_sample_alone(tmp_path, capsys, monkeypatch, size):
    original, shape = model("y = Softmax <axis = 0> (x)"), f"x:{size},6,4,4"
    assert command(tmp_path, original, "--input-shapes", shape, "--check")
    monkeypatch.setattr(following, "_axes", lambda op, result, index: {0: index})
    assert command(tmp_path, original, "--input-shapes", shape, "--check") is None
    assert "against that sample alone" in capsys.readouterr().err
