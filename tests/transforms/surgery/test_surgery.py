"""The flags that change a model's interface or precision."""

import re

import numpy as np
import onnx
import pytest

import planish
from planish.tools.cli import main
from tests.helpers import paths
from tests.helpers.fitting import command, normal, op_types, parse, ports, run

W = normal(6, 6)
MODEL = parse(
    """(float[batch, seq, 6] "in:0", float[batch, seq, 1] gain) => (float[batch, rest] out)
    <int64[1] zero = {0}, int64[1] open = {-1}> {
        [project] "a/b:0" = MatMul ("in:0", w)
        hidden = Tanh ("a/b:0")
        [scale] scaled = Mul (hidden, gain)
        shape = Shape (scaled) first = Gather (shape, zero) target = Concat <axis = 0> (first, open)
        out = Reshape (scaled, target)
    }""",
    w=W,
)
X, GAIN = normal(2, 3, 6), normal(2, 3, 1)
HIDDEN = np.tanh(X @ W)
OUT = (HIDDEN * GAIN).reshape(2, -1)


def close(actual, expected, tolerance=1e-5):
    np.testing.assert_allclose(actual, expected, tolerance, tolerance)


@pytest.mark.parametrize(
    "flags",
    [
        ["--input-shapes", "in:0:2,3,6", "gain:2,3,1"],
        ["--overwrite-input-shape", "in:0:2,3,6"],
        ["--dim", "batch=2", "seq=3"],
        ["--dim", "batch=2", "--input-shapes", "gain:batch,3,1"],
    ],
)
def test_fixed_inputs_leave_no_shape_computation(tmp_path, flags):
    fixed = command(tmp_path, MODEL, *flags, "--check")
    assert ports(fixed.graph.input) == ["in:0:float[2,3,6]", "gain:float[2,3,1]"]
    assert ports(fixed.graph.output) == ["out:float[2,18]"]
    assert op_types(fixed).keys() <= {"MatMul", "Tanh", "Mul", "Reshape", "Flatten"}
    close(run(fixed, X, GAIN)[0], OUT)


def test_fixed_inputs_fold_long_ranges_too():
    model = parse(
        """(int64[n] x) => (int64[n] y) <int64 zero = {0}, int64 one = {1}> {
            n = Size (x) positions = Range (zero, n, one) y = Add (x, positions)
        }"""
    )
    assert op_types(planish.optimize(model, dim={"n": 4096})) == {"Add": 1}


def test_a_name_replaces_a_dimension_everywhere():
    named = planish.optimize(MODEL, input_shapes={"in:0": ["n", 3, 6]}, check=True)
    assert ports((*named.graph.input, *named.graph.output)) == [
        *("in:0:float[n,3,6]", "gain:float[n,3,1]", "out:float[n,18]")
    ]


@pytest.mark.parametrize("sizes", ["5,4", "n,4"])
def test_a_fixed_size_can_be_overwritten(tmp_path, sizes):
    model = parse("(float[1, 4] x) => (float[1, 4] y) <float[1, 4] t> { t = Relu (x) y = Exp (t) }")
    wider = command(tmp_path, model, "--input-shapes", sizes, "--check")
    assert ports(wider.graph.output) == [f"y:float[{sizes}]"]
    close(run(wider, normal(5, 4))[0], np.exp(np.maximum(normal(5, 4), 0)))


def test_shapes_reach_loops_and_passed_through_ops_and_skip_dead_branches():
    model = parse(
        """(float[n, 2, 2] x, int64 trips) => (float[n] y, float[] z)
        <int64 one = {1}, int64[1] zero = {0}> {
            sum = Loop <body = b (int64 i, bool go, float[n, 2, 2] s) => (bool on, float[n, 2, 2] t)
                { on = Identity (go) t = Add (s, x) }> (trips, , x)
            y = Det (sum)
            shape = Shape (x) size = Gather (shape, zero) single = Equal (size, one)
            z = If <then_branch = p () => (float[] u) { u = Squeeze (x, zero) },
                    else_branch = q () => (float[] v) { v = Neg (x) }> (single)
        }"""
    )
    wider, x = planish.optimize(model, input_shapes="x:3,2,2"), normal(3, 2, 2)
    assert ports(wider.graph.output) == ["y:float[3]", "z:float[3,2,2]"]
    y, z = run(wider, x, np.array(1))
    close(y, np.linalg.det(2 * x))
    close(z, -x)


def test_a_cut_has_the_right_types_at_both_ends(tmp_path):
    cut = command(tmp_path, MODEL, "--inputs", "a/b:0", "--outputs", "hidden", "--check")
    assert ports(cut.graph.input) == ["a/b:0:float[batch,seq,6]"]
    assert ports(cut.graph.output) == ["hidden:float[batch,seq,6]"]
    assert not cut.graph.initializer
    close(run(cut, X @ W)[0], HIDDEN)


def test_an_input_that_is_still_needed_stays():
    with pytest.warns(UserWarning, match="also depend on 'gain'"):
        cut = planish.optimize(MODEL, inputs=["hidden"], input_shapes=["hidden:2,3,6"], check=True)
    assert ports(cut.graph.input) == ["hidden:float[2,3,6]", "gain:float[2,3,1]"]
    close(run(cut, HIDDEN, GAIN)[0], OUT)


def test_a_weight_or_a_shape_can_become_an_input():
    with pytest.warns(UserWarning):
        cut = planish.optimize(MODEL, inputs=["w", "target"], dim={"batch": 2, "seq": 3})
    close(run(cut, 2 * W, np.int64([6, 6]), X, GAIN)[0], (np.tanh(2 * X @ W) * GAIN).reshape(6, 6))


def test_ports_take_the_types_and_names_that_are_asked_for(tmp_path):
    flags = "--inputs gain:int32 --outputs out:fp16 --rename in:0=gain gain=a=b out=y --check"
    changed = command(tmp_path, MODEL, *flags.split())
    assert ports(changed.graph.input) == ["gain:float[batch,seq,6]", "a=b:int32[batch,seq,1]"]
    assert ports(changed.graph.output) == ["y:float16[batch,rest]"]
    close(run(changed, X, np.full((2, 3, 1), 2, np.int32))[0], 2 * HIDDEN.reshape(2, -1), 1e-3)


def test_freeze_takes_a_number_a_list_or_a_file(tmp_path):
    np.save(tmp_path / "gain.npy", GAIN)
    listed = ",".join(map(str, GAIN.ravel()))
    for flags, expected, shape in (
        (["gain=0.5"], HIDDEN.reshape(2, -1) / 2, "batch,seq,6"),
        ([f"gain={tmp_path / 'gain.npy'}"], OUT, "2,3,6"),
        ([f"gain={listed}", "--dim", "batch=2"], OUT, "2,3,6"),
    ):
        frozen = command(tmp_path, MODEL, "--check", "--freeze", *flags)
        assert ports(frozen.graph.input) == [f"in:0:float[{shape}]"]
        close(run(frozen, X)[0], expected)


def test_a_frozen_switch_picks_its_branch():
    model = parse(
        """(float[2] x, bool training) => (float[2] y) {
            y = If <then_branch = p () => (float[2] u) { u = Exp (x) },
                    else_branch = q () => (float[2] v) { v = Neg (x) }> (training)
        }"""
    )
    frozen = planish.optimize(model, freeze=["training=False"], check=True)
    assert (op_types(frozen), ports(frozen.graph.output)) == ({"Neg": 1}, ["y:float[2]"])


def test_channels_whose_count_has_a_name_are_reversed_where_it_must_be_3():
    def model(body):
        return parse(f"(float[n, c, 4, 4] x) => (float[n, ?, 4, 4] y) {{ {body} }}", w=weights)

    weights, x = normal(2, 3, 1, 1), normal(2, 3, 4, 4)
    built = planish.optimize(convolving := model("y = Conv (x, w)"), reverse_channels=True)
    close(run(built, x)[0], run(convolving, x[:, ::-1].copy())[0])
    with pytest.raises(planish.PlanishError, match="fix their count with `dim` or `input_shapes`"):
        planish.optimize(model("y = Relu (x)"), reverse_channels=True)


@pytest.mark.parametrize(("pad", "left"), [(0, {}), (1, {"Sub": 1})])
def test_preprocessing_folds_into_the_convolution(tmp_path, pad, left):
    body = f"y = Conv <pads = {[pad] * 4}> (x, w)"
    model = parse(
        f"(float[n, 3, 5, 4] x) => (float[n, 2, h, w] y) {{ {body} }}", w=normal(2, 3, 3, 3)
    )
    flags = (
        "--mean 10,20,30 --scale 2 4 8 --reverse-channels --layout NHWC --input-shapes x:2,5,4,3"
    )
    built = command(tmp_path, model, *flags.split(), "--check")
    assert ports(built.graph.input) == ["x:float[2,5,4,3]"]
    assert op_types(built) == {"Transpose": 1, "Conv": 1, **left}
    image = 10 * normal(2, 5, 4, 3)
    x = ((image[..., ::-1] - [10, 20, 30]) / [2, 4, 8]).astype(np.float32).transpose(0, 3, 1, 2)
    close(run(built, image)[0], run(model, x.copy())[0], 1e-4)


def test_an_image_can_come_as_bytes():
    model = parse("(float[1, 3, 2, 2] x) => (float[1, 3, 2, 2] y) { y = Tanh (x) }")
    built = planish.optimize(model, inputs={"x": "uint8"}, mean=128, scale=[64], check=True)
    image = np.arange(0, 240, 20, dtype=np.uint8).reshape(1, 3, 2, 2)
    close(run(built, image)[0], np.tanh((image - 128.0) / 64))


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"input_shapes": "gian:2,3,1"}, "no input 'gian'; did you mean 'gain'"),
        ({"input_shapes": "gain"}, "takes NAME:SIZES"),
        ({"input_shapes": "gain:2,1.5,1"}, "'1.5' is neither a size"),
        ({"input_shapes": "in:0:2,3,7"}, "clash at MatMul 'project'"),
        ({"input_shapes": ["in:0:2,3,6", "gain:2,4,1"]}, "clash at Mul 'scale'"),
        ({"input_shapes": "gain:2,3,1", "dim": "seq=4"}, "disagree on 'seq'"),
        ({"dim": "bacth=1"}, "no dimension 'bacth'; did you mean 'batch'"),
        ({"dim": "batch"}, "must be NAME=SIZE"),
        ({"outputs": "hiden"}, "no value 'hiden'; did you mean 'hidden'"),
        ({"outputs": "project"}, "is a node, not a value; it gives 'a/b:0'"),
        ({"inputs": "gain:fp61"}, "no element type 'fp61'"),
        ({"rename": "gain=out"}, "two values would be called 'out'"),
        ({"freeze": "gain=much"}, "must be a number"),
        ({"freeze": "gain=1e60"}, "does not fit float32"),
        ({"freeze": "gain=[[1, 2]]"}, "not of shape [1, 2]"),
        ({"freeze": {"gain": 1, "in:0": 1}}, "no other input gives its sizes"),
        ({"mean": 1}, "say which of 'in:0', 'gain' is meant"),
        ({"mean": {"gain": [1, 2]}, "dim": "seq=3"}, "has 2 numbers"),
        ({"scale": "gain:0"}, "cannot be 0"),
        ({"layout": "gain:nhwc"}, "not of rank 4"),
        ({"reverse_channels": True, "dim": "seq=4"}, "3 channels"),
        ({"dtype": "int8"}, "fp16, bf16 or fp32"),
        ({"convert_interface": True}, "`convert_interface` needs `dtype`"),
    ],
)
def test_a_bad_request_is_explained(arguments, message):
    with pytest.raises(planish.PlanishError, match=re.escape(message)):
        planish.optimize(MODEL, **arguments)


def test_plain_text_is_checked_after_surgery(tmp_path):
    demo, output = paths.ROOT / "examples" / "demo.mlir", tmp_path / "out.onnx"
    assert main(["optimize", str(demo), str(output), "--rename", "x=image", "--check"]) == 0
    assert onnx.load(output).graph.input[0].name == "image"


def test_half_precision_there_and_back(tmp_path):
    half = command(tmp_path, MODEL, "--dtype", "fp16", "--check")
    assert ports(half.graph.input) == ports(MODEL.graph.input)
    close(run(half, X, GAIN)[0], OUT, 1e-2)
    whole = planish.optimize(MODEL, dtype="fp16", convert_interface=True)
    assert ports(whole.graph.output) == ["out:float16[batch,rest]"]
    assert "Cast" not in op_types(whole)
    back = planish.optimize(whole, dtype="fp32", convert_interface=True, check=True)
    assert "Cast" not in op_types(back)
    close(run(back, X, GAIN)[0], OUT, 1e-2)


def test_bfloat16_needs_an_opset_that_has_it():
    half = planish.optimize(MODEL, dtype="bf16")
    onnx.checker.check_model(half, full_check=True)
    assert onnx.TensorProto.BFLOAT16 in {tensor.data_type for tensor in half.graph.initializer}
    with pytest.raises(planish.PlanishError, match="opset 11 has no bfloat16"):
        planish.optimize(MODEL, dtype="bf16", opset=11)


def test_check_notices_an_overflow_in_half_precision(tmp_path, capsys):
    weights = {"a": 3e4 * np.sign(W), "b": W / 3e4}
    model = parse(
        "(float[4, 6] x) => (float[4, 6] y) { p = MatMul (x, a) r = Relu (p) y = MatMul (r, b) }",
        **weights,
    )
    assert command(tmp_path, model, "--dtype", "fp16", "--check", "--engine", "builtin") is None
    assert "the rule convert-op" in capsys.readouterr().err


def test_minilm_in_half_precision(minilm):
    with pytest.warns(UserWarning) as report:
        half = planish.optimize(minilm, dtype="fp16")
    assert "-3.40282e+38 to -10000" in str(report[0].message)
    assert half.ByteSize() < 0.51 * minilm.stat().st_size
    mask = np.int64([[1] * 8, [1] * 5 + [0] * 3, [0] * 3 + [1] * 5, [0] * 8])
    inputs = (np.arange(2000, 2032).reshape(4, 8), mask, 0 * mask)
    expected = run(onnx.load(minilm), *inputs)[0]
    assert np.abs(run(half, *inputs)[0] - expected).max() < 0.01 * np.abs(expected).max()
