"""Rounding that is no fault: in models of 16 bits, and under `--dtype`."""

import numpy as np
import pytest
from onnx import numpy_helper

import planish
from planish.tools import cli
from tests.helpers import wrong_rules
from tests.helpers.onnx_text import parsed, saved

ANGLES = "(int64[N,8] position) => (float16[N,8] y)"
ANGLE = "p = Cast<to=10>(position)  f = Cast<to=10>(frequency)  a = Mul(p, f)"
FREQUENCY = "float frequency = {0.3162}, float near = {1.05}, float limit = {50.0}"
ROUNDED = "i = Identity(a)  j = Identity(i)"


def test_digits_that_the_runtime_keeps_in_one_model_are_no_difference():
    kept = parsed(ANGLES, f"{ANGLE}  y = Cos(a)", FREQUENCY)
    rounded = parsed(ANGLES, f"{ANGLE}  {ROUNDED}  y = Cos(j)", FREQUENCY)
    for pair in ((kept, rounded), (rounded, kept)):
        result = planish.check(*pair)
        assert result and "only from where 16-bit values round" in str(result)
        assert not planish.check(*pair, rtol=1e-2)


@pytest.mark.parametrize(
    "fault",
    [
        "c = Cos(j)  n = Cast<to=10>(near)  y = Mul(c, n)",
        "l = Cast<to=10>(limit)  m = Min(j, l)  y = Cos(m)",  # on large inputs only
    ],
)
def test_a_fault_in_16_bits_is_still_found(fault):
    before = parsed(ANGLES, f"{ANGLE}  y = Cos(a)", FREQUENCY)
    assert planish.check(before, parsed(ANGLES, f"{ANGLE} {ROUNDED} {fault}", FREQUENCY)).output


def test_large_inputs_that_overflow_inside_the_original_are_no_difference():
    signature = "(float16[N,512] x) => (float16[N,512] y)"
    constants = "float16[1] gain = {15360}, float16 epsilon = {15360}"  # the bits of 1.0
    body = "q = Mul(x, x)  v = ReduceMean(q, last)  a = Add(v, epsilon)  s = Sqrt(a)  y = Div(x, s)"
    before = parsed(signature, body, f"{constants}, int64[1] last = {{-1}}", opset=23)
    after = parsed(signature, "y = RMSNormalization<epsilon=1.0>(x, gain)", constants, opset=23)
    result = planish.check(before, after, engine="builtin")
    assert result and "on large values" in str(result)


NMS = "kept = NonMaxSuppression(boxes, scores, most, overlap)"
IN_A_BRANCH = """kept = If(flag) <
    then_branch = a () => (int64[K,3] n) { n = NonMaxSuppression(boxes, scores, most, overlap) },
    else_branch = b () => (int64[K,3] o) { o = NonMaxSuppression(boxes, scores, one, overlap) }>"""


def detector(selection):
    """Its scores are so close that 16 bits change their order."""
    model = parsed(
        "(float[1,64,4] boxes, float[1,64,8] x, bool flag) => (float[K,4] y)",
        f"""m = MatMul(x, w)  s = Sigmoid(m)  scores = Reshape(s, shape)  {selection}
            index = Gather<axis=1>(kept, two)  rows = Squeeze(boxes)  g = Gather(rows, index)
            a = Mul(g, gain)  y = Max(g, a)""",
        """int64[3] shape = {1, 1, 64}, int64[1] most = {20}, int64[1] one = {1}, int64 two = {2},
           float[1] overlap = {0.5}, float gain = {2.0}""",
    )
    weights = np.random.default_rng(0).standard_normal((8, 1), np.float32) / 1000
    model.graph.initializer.append(numpy_helper.from_array(weights, "w"))
    return model


@pytest.mark.parametrize("selection", [NMS, IN_A_BRANCH], ids=["plain", "in a branch"])
def test_other_boxes_under_dtype_are_explained(selection):
    with pytest.warns(UserWarning) as report:
        planish.optimize(detector(selection), dtype="fp16", check=True)
    note = str(report[-1].message)
    assert note.startswith("same") and "'kept' select" in note and "'y'" in note


@pytest.mark.filterwarnings("ignore")
def test_a_fault_after_the_selection_is_still_blamed(monkeypatch):
    wrong_rules.register(monkeypatch, wrong_rules.SteepLeakyRelu)
    with pytest.raises(planish.PlanishError, match="at fault: the rule steep-leaky-relu"):
        planish.optimize(detector(NMS), dtype="fp16", check=True)


def test_no_rule_is_blamed_for_too_much_rounding(tmp_path, capsys):
    body = "a = Add(x, offset)  r = Relu(a)  y = Sub(r, offset)"
    model = saved(
        tmp_path / "in.onnx", "(float[N,8] x) => (float[N,8] y)", body, "float offset = {900.0}"
    )
    command = ["optimize", model, str(tmp_path / "out.onnx"), "--dtype", "fp16", "--check"]
    assert cli.main([*command, "--engine", "builtin"]) == 1
    report = capsys.readouterr().err
    assert "no rule is at fault: the rounding that --dtype asked for" in report
    assert "Add 'a'" in report and "--disable" not in report
