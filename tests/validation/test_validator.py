"""`--verify-rewrites` catches wrong rules, and blames no right one."""

import json
import re

import numpy as np
import pytest

import planish as api
from planish.dialects import nn
from planish.dialects.dtypes import F16, F32
from planish.dialects.patterns import x, y
from planish.formats.text.reader import parse_module
from planish.support.errors import PlanishError
from planish.transforms.rewrite.passes import Pass
from planish.transforms.rewrite.rule import EXACT, ROUNDING, Rule
from planish.transforms.rewrite.run import Run
from planish.validation import validator
from planish.validation.failure import WrongRewrite
from planish.validation.rewrites.verdicts import Verdict
from tests.helpers import wrong_rules
from tests.helpers.onnx_text import parsed, saved

pytestmark = pytest.mark.slow


def rule(pattern, rewrite, numerics=EXACT):
    members = {"numerics": numerics, "pattern": pattern, "rewrite": rewrite}
    return type("MadeUp", (Rule,), members)


ROW = "(float[N,4] x, float[N,4] z) => (float[N,4] y)"
TEST = "(float[N,4] x, float[N,4] z) => (bool[N,4] y)"
THIRD = (
    rule(nn.Divide.of(x, 3), lambda _, x: nn.Multiply(x, 1 / 3)),
    *(ROW, "y = Div(x, c)", "float c = {3}"),
)
EIGHT = {
    "x - x": (rule(nn.Subtract.of(x, x), lambda _, x: nn.Multiply(x, 0)), ROW, "y = Sub(x, x)"),
    "not less": (
        rule(nn.LogicalNot.of(nn.Less.of(x, y)), lambda _, x, y: nn.GreaterEqual(x, y)),
        *(TEST, "l = Less(x, z)  y = Not(l)"),
    ),
    "x * 2 / 2": (
        rule(nn.Divide.of(nn.Multiply.of(x, 2), 2), lambda _, x: x),
        *(ROW, "m = Mul(x, c)  y = Div(m, c)", "float c = {2}"),
    ),
    "round": (
        rule(nn.Floor.of(nn.Add.of(x, 0.5)), lambda _, x: nn.Add(nn.Round(x), 0)),
        *(ROW, "a = Add(x, c)  y = Floor(a)", "float c = {0.5}"),
    ),
    "shifted bound": (
        rule(nn.Less.of(nn.Add.of(x, 100), 101), lambda _, x: nn.Less(x, 1)),
        *(TEST, "a = Add(x, c)  y = Less(a, d)", "float c = {100}, float d = {101}"),
    ),
    "strict bound": (
        rule(nn.Greater.of(x, 1000), lambda _, x: nn.GreaterEqual(x, 1000)),
        *("(int32[N,4] x) => (bool[N,4] y)", "y = Greater(x, c)", "int32 c = {1000}"),
    ),
    "x / 3": THIRD,
    "sqrt(x * x)": (
        rule(nn.Sqrt.of(nn.Multiply.of(x, x)), lambda _, x: nn.Abs(x)),
        *(ROW, "m = Mul(x, x)  y = Sqrt(m)"),
    ),
}


@pytest.fixture
def without_z3(monkeypatch):
    monkeypatch.setattr(validator, "find_spec", lambda name: None)


@pytest.mark.parametrize("name", EIGHT)
def test_both_commands_catch_a_wrong_exact_rule(
    name, planish, planish_opt, tmp_path, monkeypatch, without_z3
):
    wrong, *parts = EIGHT[name]
    wrong_rules.register(monkeypatch, wrong)
    model, output = saved(tmp_path / "in.onnx", *parts), tmp_path / "out.onnx"
    for result in (
        planish_opt(model, "-p", "wrong", "--verify-rewrites", "-o", output, status=1),
        planish("optimize", model, "-o", output, "--exact", "--verify-rewrites", status=1),
    ):
        pattern = r"the rule made-up breaks its class, exact.*@before.*@after.*input:\s+%x = \S"
        assert re.search(pattern, result.err, re.DOTALL)
    assert not output.exists()


def verdicts(made_up, body, arguments="%x: F, %z: F", result="F"):
    text = f"func.func @main({arguments}) -> {result} {{\n{body}\nfunc.return %y : {result}\n}}"
    text = re.sub(r"\bB\b", "tensor<4x4xi1>", re.sub(r"\bF\b", "tensor<4x4xf32>", text))
    pass_ = type("MadeUpPass", (Pass,), {"name": "made-up", "rules": (made_up,)})
    listener = validator.Validator(proves=False)
    pass_().run_alone(parse_module(text, "made-up.mlir"), Run([listener]))
    return dict(listener.verdicts["made-up"])


DROP_ABS = rule(nn.Abs.of(x), lambda _, x: x)
SQUARES = "%s = nn.multiply %x, %x : F\n"


@pytest.mark.parametrize(
    "upstream",
    [
        "%v = nn.sigmoid %x : F",
        "%e = nn.exp %x : F\n%t = nn.transpose %e {perm = [1, 0]} : F\n%v = nn.add %t, %e : F",
        "%l = nn.less %x, %z : B\n%v = nn.cast %l {to = f32} : F",
        "%e = nn.exp %x : F\n%v = nn.matmul %e, %e : F",
        SQUARES + "%w = nn.constant dense<0.5> : F\n%v = nn.matmul %s, %w : F",
    ],
)
def test_inputs_that_cannot_occur_do_not_count(upstream):
    assert verdicts(DROP_ABS, f"{upstream}\n%y = nn.abs %v : F") == {Verdict.TESTED: 1}


def branches(then, otherwise):
    return f"""%zero = nn.constant dense<0.0> : tensor<f32>
    %c = nn.greater %x, %zero : tensor<i1>
    %y = nn.if %c ({{
      %a = nn.{then} %x : tensor<f32>
      nn.yield %a
    }}, {{
      %b = nn.{otherwise} %x : tensor<f32>
      nn.yield %b
    }}) : tensor<f32>"""


def test_a_rule_may_rest_on_the_condition_of_its_branch():
    scalar = "%x: tensor<f32>", "tensor<f32>"
    assert verdicts(DROP_ABS, branches("abs", "sin"), *scalar) == {Verdict.UNDECIDED: 1}
    with pytest.raises(WrongRewrite, match=r"%x = -1\.0"):
        verdicts(DROP_ABS, branches("sin", "abs"), *scalar)


def test_a_loop_counts_from_zero(monkeypatch, without_z3):
    wrong_rules.register(monkeypatch, DROP_ABS)
    body = """y = Loop(n, , x) <body = b (int64 i, bool c, int64 v) => (bool d, int64 w) {{
      d = Identity(c)  a = Abs({})  w = Sub(x, a)
    }}>"""
    models = [parsed("(int64 x, int64 n) => (int64 y)", body.format(name)) for name in "iv"]
    with pytest.warns(UserWarning, match=r"only tested.*made-up"):
        api.optimize(models[0], verify_rewrites=True)
    with pytest.raises(PlanishError, match="made-up breaks its class"):
        api.optimize(models[1], verify_rewrites=True)


def test_an_open_size_may_be_beyond_the_end_of_a_slice():
    first_rows = rule(nn.Negate.of(x), lambda _, x: nn.Multiply(nn.Slice(x, [0], [512], [1]), -1))
    open_ = "tensor<?x?xf32>"
    with pytest.raises(WrongRewrite, match=r"f32\[2, 513\] before"):
        verdicts(first_rows, f"%y = nn.negate %x : {open_}", f"%x: {open_}", open_)


def test_a_reduction_meets_the_least_integer():
    negated = rule(nn.Negate.of(nn.ReduceMax.of(nn.Negate.of(x))), lambda _, x: nn.ReduceMin(x))
    whole, one = "tensor<3x4xi32>", "tensor<1x1xi32>"
    body = f"%n = nn.negate %x : {whole}\n%m = nn.reduce_max %n : {one}\n%y = nn.negate %m : {one}"
    with pytest.raises(WrongRewrite, match="and -2147483648 after"):
        verdicts(negated, body, f"%x: {whole}", one)


@pytest.mark.parametrize(
    ("op", "rewrite"),
    [
        (nn.Softmax, lambda _, x: nn.Divide(nn.Exp(x), nn.ReduceSum(nn.Exp(x), [1]))),
        (nn.LogSoftmax, lambda _, x: nn.Log(nn.Softmax(x))),
    ],
)
def test_a_softmax_must_stay_stable(op, rewrite):
    with pytest.raises(WrongRewrite, match=r"and (nan|-inf|0.0) after"):
        verdicts(rule(op.of(x), rewrite, ROUNDING), f"%y = {op.name} %x : F")


def test_fewer_bits_are_more_than_rounding():
    def in_half(_, x):
        return nn.Cast(nn.Cast(nn.Divide(nn.Sinh(x), nn.Cosh(x)), to=F16), to=F32)

    body = "%s = nn.sin %x : F\n%y = nn.tanh %s : F"
    with pytest.raises(WrongRewrite, match=r"is -?0\.\d+ before, and -?0\.\d+ after"):
        verdicts(rule(nn.Tanh.of(x), in_half, ROUNDING), body)


def test_two_values_may_be_known_to_be_equal():
    first = rule(nn.Maximum.of(x, y), lambda _, x: x)
    body = "%a = nn.matmul %x, %z : F\n%b = nn.matmul %x, %z : F\n%y = nn.maximum %a, %b : F"
    assert verdicts(first, body) == {Verdict.TESTED: 1}
    with pytest.raises(WrongRewrite):
        verdicts(first, body.replace("%b = nn.matmul %x, %z", "%b = nn.matmul %z, %x"))


def test_a_rare_value_is_found_behind_a_layer_and_a_transpose():
    body = """%m = nn.matmul %x, %z : F
      %t = nn.transpose %m {perm = [1, 0]} : F
      %c = nn.constant dense<100.0> : tensor<f32>
      %d = nn.constant dense<101.0> : tensor<f32>
      %a = nn.add %t, %c : F
      %y = nn.less %a, %d : B"""
    with pytest.raises(WrongRewrite) as caught:
        verdicts(EIGHT["shifted bound"][0], body, result="B")
    assert "nn.matmul" not in str(caught.value)
    t = caught.value.inputs["t"]
    assert ((t + np.float32(100) < 101) != (t < 1)).all()


def test_every_16_bit_pattern_is_tried():
    class Odd(nn.Negate):
        def compute(self, x):
            return np.where(x == np.float16(1.2345), 0, -x)

    half = "tensor<2xf16>"
    made_up = rule(nn.Negate.of(x), lambda _, x: Odd(x))
    with pytest.raises(WrongRewrite, match=r"%x = 1.234 in every element"):
        verdicts(made_up, f"%y = nn.negate %x : {half}", f"%x: {half}", half)


def test_an_open_size_may_be_one():
    def never_broadcast(_, x, y):
        return nn.Add(nn.Reshape(x, nn.ShapeOf(y)), nn.Negate(y))

    n, m = 'tensor<?xf32, ["n"]>', 'tensor<?xf32, ["m"]>'
    body = "%y = nn.subtract %x, %z : tensor<?xf32>"
    made_up = rule(nn.Subtract.of(x, y), never_broadcast)
    with pytest.raises(WrongRewrite, match="only the ops after it fail"):
        verdicts(made_up, body, f"%x: {n}, %z: {m}", "tensor<?xf32>")


def _softplus(_, x):
    return nn.Log(nn.Add(nn.Exp(x), 1))


def _relu_by_abs(_, x):
    return nn.Multiply(nn.Add(x, nn.Abs(x)), 0.5)


@pytest.mark.parametrize(
    ("op", "rewrite", "effect"),
    [
        (nn.Softplus, _softplus, "inf after"),
        (nn.Relu, _relu_by_abs, "nan after"),
        (nn.Tanh, lambda _, x: nn.Clip(x, -1, 1), "before, and"),
    ],
)
def test_a_rounding_rule_may_only_round(op, rewrite, effect):
    with pytest.raises(WrongRewrite, match=effect):
        verdicts(rule(op.of(x), rewrite, ROUNDING), f"%y = {op.name} %x : F")


@pytest.mark.parametrize("name", ["x - x", "x * 2 / 2", "shifted bound", "x / 3", "sqrt(x * x)"])
def test_what_is_not_exact_may_still_be_rounding(name, monkeypatch, without_z3):
    wrong, *parts = EIGHT[name]
    monkeypatch.setattr(wrong, "numerics", ROUNDING)
    wrong_rules.register(monkeypatch, wrong)
    with pytest.warns(UserWarning, match=r"only tested: a proof needs z3.*made-up"):
        api.optimize(parsed(*parts), verify_rewrites=True)


def test_terms_that_cancel_are_rounding():
    def distribute(_, x):
        return nn.Reciprocal(nn.Add(nn.Multiply(x, 0.1), 1e5))

    pattern = nn.Reciprocal.of(nn.Multiply.of(nn.Add.of(x, 1e6), float(np.float32(0.1))))
    body = """%c = nn.constant dense<1.0e6> : tensor<f32>
      %d = nn.constant dense<0.1> : tensor<f32>
      %a = nn.add %x, %c : F
      %m = nn.multiply %a, %d : F
      %y = nn.reciprocal %m : F"""
    assert verdicts(rule(pattern, distribute, ROUNDING), body) == {Verdict.TESTED: 1}


def test_an_original_that_leaves_the_range_is_no_measure():
    undo = rule(nn.Log.of(nn.Exp.of(x)), lambda _, x: x, ROUNDING)
    assert verdicts(undo, "%e = nn.exp %x : F\n%y = nn.log %e : F") == {Verdict.TESTED: 1}
    pattern = nn.Reciprocal.of(nn.Log.of(nn.Exp.of(x)))
    body = "%e = nn.exp %x : F\n%l = nn.log %e : F\n%y = nn.reciprocal %l : F"
    invert = rule(pattern, lambda _, x: nn.Reciprocal(x), ROUNDING)
    assert verdicts(invert, body) == {Verdict.TESTED: 1}


def test_a_layer_on_bounded_values_cannot_overflow():
    body = """%t = nn.tanh %x : F
      %w = nn.constant dense<[[1.0, -1.0, 2.0, 3.0], [1.0, 1.0, 1.0, 1.0],
                              [2.0, 2.0, 2.0, 2.0], [-3.0, 3.0, 3.0, 3.0]]> : F
      %g = nn.gemm %t, %w : F
      %c = nn.constant dense<2.0> : tensor<f32>
      %m = nn.multiply %g, %c : F
      %y = nn.divide %m, %c : F"""
    assert verdicts(EIGHT["x * 2 / 2"][0], body) == {Verdict.TESTED: 1}
    with pytest.raises(WrongRewrite):
        verdicts(EIGHT["x * 2 / 2"][0], body.replace("nn.tanh", "nn.relu"))


def test_two_draws_are_not_one(monkeypatch):
    wrong_rules.register(monkeypatch, wrong_rules.MergeRandomOps)
    model = parsed(ROW, "a = RandomUniformLike(x)  b = RandomUniformLike(x)  y = Sub(a, b)")
    with pytest.raises(PlanishError, match="the rule merge-random-ops breaks"):
        api.optimize(model, verify_rewrites=True)


LAYER = (
    "(float[N,2] x) => (float[N,2] y)",
    "i = Identity(x)  n = Neg(c)  m = MatMul(i, w)  d = Div(m, n)  y = vendor.Thing(d)",
    "float c = {-3}, float[2,2] w = {1, -2, 3, 4}",
)


def test_the_summary_claims_no_more_than_was_shown(planish, tmp_path, without_z3):
    command = "optimize", saved(tmp_path / "in.onnx", *LAYER), "-o", tmp_path / "out.onnx"
    data = json.loads(planish(*command, "--verify-rewrites", "--json").out)
    counts = data["verified_rewrites"]
    total = sum(counts[verdict] for verdict in ("proved", "tested", "undecided", "unchecked"))
    assert total == sum(data["rules"].values()) and counts["tested"]
    assert {each["rule"] for each in counts["rules"] if each["verdict"] == "proved"} <= {
        "fold-exact-op"
    }
    text = planish(*command, "--verify-rewrites").out
    assert f"{counts['proved']} proved, {counts['tested']} only tested, 0 undecided" in text
    assert "planish[prove]" in text


def test_quantize_verifies_too(monkeypatch):
    wrong_rules.register(monkeypatch, THIRD[0])
    with pytest.raises(PlanishError, match="the rule made-up breaks"):
        api.quantize(parsed(*THIRD[1:]), verify_rewrites=True)


@pytest.mark.parametrize("engine", ["onnxruntime", "builtin"])
@pytest.mark.parametrize("name", ["x - x", "x / 3"])
def test_an_exact_check_compares_bits(name, engine, planish, tmp_path, monkeypatch):
    wrong, *parts = EIGHT[name]
    wrong_rules.register(monkeypatch, wrong)
    command = "optimize", saved(tmp_path / "in.onnx", *parts), "-o", tmp_path / "out.onnx"
    command += "--check", "--engine", engine
    report = planish(*command, "--exact", status=1).err
    assert "has other bits" in report and "at fault: the rule made-up" in report
    assert "same bits" in planish(*command, "--exact", "--disable", "made-up").out
    assert "bits" not in planish(*command, "--exact", "--rtol", "1e-5").out


def test_an_exact_check_leaves_a_tie_of_zeros_open(planish, tmp_path, monkeypatch):
    swap = rule(nn.Maximum.of(x, y), lambda _, x, y: nn.Negate(nn.Minimum(*map(nn.Negate, (y, x)))))
    wrong_rules.register(monkeypatch, swap)
    model = saved(tmp_path / "in.onnx", ROW, "n = Neg(x)  y = Max(x, n)")
    result = planish("optimize", model, "-o", tmp_path / "out.onnx", "--exact", "--check")
    assert "made-up" in result.out and "same bits" in result.out
