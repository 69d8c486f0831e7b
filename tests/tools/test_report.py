"""What `planish optimize` says: sizes, the hint, remarks, explanations and JSON."""

import json

import onnx
import pytest

from tests.helpers.onnx_text import saved

HEADS = "float[batch, 2, seq, 4]"


def attention(path, *, layers=1, axis=-1, weights="Identity(p{n})", opset=18):
    layer = f"""
        t{{n}} = Transpose <perm = [0, 1, 3, 2]> (k)    s{{n}} = MatMul(x{{n}}, t{{n}})
        d{{n}} = Div(s{{n}}, two)    m{{n}} = Add(d{{n}}, mask)
        p{{n}} = Softmax <axis = {axis}> (m{{n}})    w{{n}} = {weights}
        x{{next}} = MatMul(w{{n}}, k)"""
    body = "".join(layer.format(n=n, next=n + 1) for n in range(layers))
    signature = f"({HEADS} x0, {HEADS} k, float[seq, seq] mask) => ({HEADS} x{layers})"
    return saved(path / "m.onnx", signature, body, "float two = {2}", opset=opset)


@pytest.fixture
def optimize(planish, tmp_path):
    return lambda model, *flags, **how: planish(
        "optimize", model, tmp_path / "o.onnx", *flags, **how
    )


def report(optimize, model, *flags):
    return json.loads(optimize(model, "--json", *flags).out)


def rows(text):
    return [" ".join(line.split()) for line in text.splitlines()]


def test_size_nodes_and_opset_before_and_after(optimize, tmp_path):
    lines = rows(optimize(attention(tmp_path), "--max-opset", 23).out)
    before, after = ((tmp_path / name).stat().st_size for name in ("m.onnx", "o.onnx"))
    assert any(line.startswith(f"File size {before} bytes {after} bytes -") for line in lines)
    assert "Opset 18 23" in lines
    assert any(line.startswith("Nodes 7 ") for line in lines)


def test_json_is_all_that_is_printed(optimize, tmp_path):
    found = report(
        optimize, attention(tmp_path, layers=2), "--check", "--remarks", "--explain", "p0"
    )
    assert found["before"]["bytes"] == (tmp_path / "m.onnx").stat().st_size
    assert found["after"]["bytes"] == (tmp_path / "o.onnx").stat().st_size
    assert (found["before"]["opset"], found["before"]["ops"]["Softmax"]) == (18, 2)
    assert found["after"]["nodes"] == len(onnx.load(tmp_path / "o.onnx").graph.node)
    assert found["rules"] and found["warnings"] == []
    assert found["check"]["verdict"] == "same"
    assert found["max_opset_hint"]["fused"] == {"Attention": 2}
    assert found["remarks"][0] == {
        "rule": "fuse-attention",
        "op_type": "MatMul",
        "reason": "opset 18 has no Attention",
        "count": 2,
        "ops": ["x1", "x2"],
    }
    assert found["explanation"] == {
        "MatMul 'x1'": ["fuse-attention declined: opset 18 has no Attention"]
    }


def test_json_of_a_check_that_cannot_tell(optimize, tmp_path):
    model = saved(tmp_path / "m.onnx", "(float[2] x) => (float[2] y)", "y = vendor.Op(x)")
    found = json.loads(optimize(model, "--json", "--check", status=2).out)
    assert (found["after"], found["check"]["verdict"]) == (None, "unknown")


def test_data_files_count_towards_the_size(planish, optimize, tmp_path):
    weight = f"float[512] w = {{{', '.join(map(str, range(512)))}}}"
    model = saved(tmp_path / "m.onnx", "(float[512] x) => (float[512] y)", "y = Add(x, w)", weight)
    written = report(optimize, model, "--save-as-external-data")["after"]["bytes"]
    files = list(tmp_path.glob("o.onnx*"))
    assert len(files) == 2 and written == sum(file.stat().st_size for file in files)
    again = planish("optimize", tmp_path / "o.onnx", tmp_path / "again.onnx", "--json")
    assert json.loads(again.out)["before"]["bytes"] == written


def test_the_hint_keeps_its_promise(optimize, tmp_path):
    model = attention(tmp_path, layers=2)
    assert "Hint: --max-opset 23 would fuse 2 Attention, saving" in optimize(model).out
    plain = report(optimize, model)
    raised = report(optimize, model, "--max-opset", plain["max_opset_hint"]["opset"])
    assert raised["after"]["nodes"] <= plain["after"]["nodes"] - plain["max_opset_hint"]["nodes"]


def test_the_hint_promises_nothing_where_a_guard_declined(optimize, tmp_path):
    assert "Hint: --max-opset 23 may fuse 1 Attention." in optimize(attention(tmp_path, axis=1)).out


@pytest.mark.parametrize("flags", [("--max-opset", 20), ("--opset", 18), ("--exact",)])
def test_no_hint_against_the_users_choice(optimize, tmp_path, flags):
    assert "Hint" not in optimize(attention(tmp_path, layers=2), *flags).out


def test_no_hint_for_a_small_gain(optimize, tmp_path):
    signature = "(float[2] x) => (float[2] y)"
    model = saved(tmp_path / "m.onnx", signature, "s = Sigmoid(x) y = Mul(x, s)")
    assert report(optimize, model)["max_opset_hint"] is None


def test_equal_remarks_are_one_line(optimize, tmp_path):
    lines = optimize(attention(tmp_path, layers=3), "--remarks").err.splitlines()
    assert [line for line in lines if "fuse-attention" in line] == [
        "remark: fuse-attention declined 3 times, first on MatMul 'x1': opset 18 has no Attention"
    ]


def test_remarks_that_name_other_ops_are_equal_too(optimize, tmp_path):
    model = attention(tmp_path, layers=2, weights="Relu(p{n})", opset=23)
    assert "2 times, first on MatMul 'x1': the pattern is interrupted by Relu 'w0'" in (
        optimize(model, "--remarks").err
    )


@pytest.mark.parametrize(
    ("how", "reason"),
    [
        ({}, "opset 18 has no Attention"),
        ({"axis": 1}, "opset 18 has no Attention"),
        ({"axis": 1, "opset": 23}, "the softmax does not run over the keys"),
        ({"weights": "Relu(p{n})", "opset": 23}, "the pattern is interrupted by Relu 'w0'"),
        ({"weights": "Relu(p{n})"}, "opset 18 has no Attention, and the pattern is interrupted"),
    ],
)
def test_explaining_a_softmax_finds_the_first_reason(optimize, tmp_path, how, reason):
    explained = optimize(attention(tmp_path, **how), "--explain", "p0").out
    assert f"fuse-attention declined: {reason}" in explained


def test_a_classifiers_softmax_is_no_near_miss(optimize, tmp_path):
    body = "s = MatMul(x, w) p = Softmax(s) r = Sqrt(p) y = MatMul(r, w)"
    signature, weight = "(float[n, 2] x) => (float[n, 2] y)", "float[2, 2] w = {1, 2, 3, 4}"
    model = saved(tmp_path / "m.onnx", signature, body, weight)
    assert "fuse-attention" not in optimize(model, "--remarks").err


def test_a_pattern_with_a_stray_op_is_a_near_miss(optimize, tmp_path):
    body = "p = Softplus(x) a = Sin(p) t = Tanh(a) y = Mul(x, t)"
    model = saved(tmp_path / "m.onnx", "(float[2] x) => (float[2] y)", body)
    assert "fuse-mish declined on Tanh 't': the pattern is interrupted by Sin 'a'" in (
        optimize(model, "--remarks").err
    )


def test_messages_use_the_terms_of_the_input(planish, optimize, tmp_path):
    signature = "(int64[k, n] a, int64[1, m] b) => (int64[k, ?] y)"
    model = saved(tmp_path / "m.onnx", signature, "y = Mul(a, b)")
    planish("optimize", model, text := tmp_path / "m.mlir")
    clash = ("--input-shapes", "a:batch,2", "b:1,3")
    error = optimize(model, *clash, status=1).err
    assert "Mul 'y'" in error and "int64[batch, 2], int64[1, 3]" in error
    error = optimize(text, *clash, status=1).err
    assert "nn.multiply 'y'" in error and "tensor<1x3xi64>" in error


def test_types_that_are_no_tensors_are_in_onnx_terms(optimize, tmp_path):
    signature = "(float[n] x) => (seq(float[n]) y)"
    model = saved(tmp_path / "m.onnx", signature, "y = SequenceConstruct(x)")
    assert "'y' is sequence(float32[" in optimize(model, "--outputs", "y:fp16", status=1).err


def test_an_epsilon_outside_the_root_is_a_near_miss(optimize, tmp_path):
    body = """m = ReduceMean(x, last)   c = Sub(x, m)   s = Mul(c, c)   v = ReduceMean(s, last)
        r = Sqrt(v)   d = Add(r, e)   y = Div(c, d)"""
    constants = "int64[1] last = {-1}, float e = {0.001}"
    model = saved(tmp_path / "m.onnx", "(float[n, 4] x) => (float[n, 4] y)", body, constants)
    explained = optimize(model, "--explain", "v").out
    assert "fuse-layer-normalization declined: the ops around it do not compute (x -" in explained


def test_explaining_a_second_user_finds_the_rule_that_it_stops(optimize, tmp_path):
    signature = "(float[2, 3, 4] x) => (float[4] y, float[3, 4] z)"
    body = "s = ReduceSum<keepdims=0>(x, a)  y = ReduceSum<keepdims=0>(s, a)  z = Relu(s)"
    model = saved(tmp_path / "m.onnx", signature, body, "int64[1] a = {0}")
    assert "is also used by Relu 'z'" in optimize(model, "--explain", "z").out
