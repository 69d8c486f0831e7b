"""`planish check` and `planish.check`."""

import io
import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import onnx
import onnx.parser
import pytest
from onnx import numpy_helper

import planish
from planish.checking.compare.comparison import Comparison
from planish.checking.options import CheckOptions, InterfaceMapping
from planish.checking.tolerance import Tolerance
from planish.execution import engine_names
from planish.execution.loaded_model import LoadedModel
from planish.tools import cli, opt
from tests.helpers.onnx_text import parsed, saved

ROW = "(float[N,8] x) => (float[N,8] y)"
TWO = "(float[N,8] x) => (float[N,8] y, float[N,8] z)"
both_engines = pytest.mark.parametrize("engine", ["onnxruntime", "builtin"])
NORMALISED = "q = Mul(x, x)  v = ReduceMean(q, last)  {}  s = Sqrt(w)  y = Div(x, s)"
CONSTANTS = """float zero = {0.0}, float one = {1.0}, float three = {3.0}, float tiny = {1e-9},
    float third = {0.33333334}, float near = {1.001}, int64[1] last = {-1}"""


def compared(signature, before, after, constants=CONSTANTS, **options):
    models = (parsed(signature, body, constants) for body in (before, after))
    return planish.check(*models, **options)


DIFFERENT = {
    "a small factor": (ROW, "y = Mul(x, one)", "y = Mul(x, near)"),
    "a tiny result": (ROW, "y = Mul(x, tiny)", "y = Mul(x, zero)"),
    "an epsilon": (ROW, NORMALISED.format("w = Add(v, tiny)"), NORMALISED.format("w = Abs(v)")),
    "NaN to a number": (ROW, "y = Div(x, x)", "y = Pow(x, zero)"),
    "an infinity's sign": (ROW, "y = Div(x, zero)", "a = Abs(x)  y = Div(a, zero)"),
    "large values": (ROW, "y = Abs(x)", "a = Abs(x) c = Constant<value_float=50.>() y = Min(a, c)"),
    "a size of 1": (
        "(float[N,8] x) => (float[A,B] y)",
        "y = Neg(x)",
        "s = Squeeze(x)  n = Neg(s)  y = Flatten(n)",
    ),
    "two sizes": ("(float[N,M] x) => (int64[1] y)", "y = Shape<end=1>(x)", "y = Shape<start=1>(x)"),
    "a size of 0": (
        "(float[N,8] x) => (float[A,8] y)",
        "y = Neg(x)",
        "i = Constant<value_ints=[0]>() g = Gather(x, i) z = Mul(g, zero) y = Sub(z, x)",
    ),
    "a narrow integer": (
        "(int64[N] x) => (int64[N] y)",
        "y = Identity(x)",
        "c = Cast<to=3>(x)  y = Cast<to=7>(c)",
    ),
    "a step": (
        "(int32[N,16] x) => (float[N,16] y)",
        """k = Constant<value_float=41.>() f = Cast<to=1>(x) w = Mul(f, k)
           q = Div(w, k) y = Floor(q)""",
        """k = Constant<value_float=41.>() f = Cast<to=1>(x) w = Mul(f, k) r = Reciprocal(k)
           q = Mul(w, r) y = Floor(q)""",
    ),
    "a flag": (
        "(bool a, bool b) => (bool y)",
        "y = Or(a, b)",
        "n = Not(b) e = Or(b, n) y = Or(a, e)",
    ),
    "frozen": (ROW, "r = RandomUniformLike(x) y = Add(x, r)", "y = Add(x, third)"),
    "made random": (ROW, "y = Add(x, third)", "r = RandomUniformLike(x) y = Add(x, r)"),
    "merged": (
        ROW,
        "a = RandomNormalLike(x)  b = RandomNormalLike(x)  y = Add(a, b)",
        "c = RandomNormalLike(x)  y = Add(c, c)",
    ),
    "wrong beside noise": (
        ROW,
        "r = RandomNormalLike(x)  y = Add(x, r)",
        "r = RandomNormalLike(x)  m = Mul(x, near)  y = Add(m, r)",
    ),
    "another distribution": (ROW, "y = RandomNormalLike(x)", "y = RandomUniformLike(x)"),
}

SAME = {
    "rounding": (ROW, "y = Div(x, three)", "y = Mul(x, third)"),
    "cancellation": (ROW, "a = Add(x, three)  y = Sub(a, three)", "y = Identity(x)"),
    "NaN in both": (ROW, "y = Log(x)", "i = Identity(x)  y = Log(i)"),
    "overflow": (
        ROW,
        "e = Exp(x)  s = ReduceSum(e, last)  y = Div(e, s)",
        "y = Softmax(x)",
    ),
    "half precision": (
        "(float16[N,8] x) => (float16[N,8] y)",
        "t = Cast<to=10>(three)  y = Div(x, t)",
        "t = Cast<to=10>(third)  y = Mul(x, t)",
    ),
    "an integer divisor": ("(int64[N] a, int64[N] b) => (int64[N] y)", *["y = Mod(a, b)"] * 2),
    "strings": ("(string[N] x) => (string[N] y)", "y = Identity(x)", "y = Concat<axis=0>(x)"),
    "sequences": (
        "(seq(float[N]) x) => (seq(float[N]) y)",
        "y = Identity(x)",
        "i = Identity(x)  y = Identity(i)",
    ),
    "random ops, renamed and in another order": (
        TWO,
        "a = RandomNormalLike(x)  b = RandomNormalLike(x)  y = Add(x, a)  z = Mul(x, b)",
        "d = RandomNormalLike(x)  c = RandomNormalLike(x)  y = Add(c, x)  z = Mul(d, x)",
    ),
    "a random op that absorbs a factor": (
        ROW,
        "r = RandomUniformLike(x)  y = Mul(r, three)",
        "y = RandomUniformLike<high=3.0>(x)",
    ),
}


@both_engines
@pytest.mark.parametrize("name", DIFFERENT)
def test_different(name, engine):
    result = compared(*DIFFERENT[name], engine=engine)
    assert (result.verdict, result.engine, bool(result)) == ("different", engine, False)
    assert result.inputs is not None


@both_engines
@pytest.mark.parametrize("name", SAME)
def test_same(name, engine):
    result = compared(*SAME[name], engine=engine)
    assert (result.verdict, result.engine, result.sensitivity) == ("same", engine, None), result


def test_random_ops_of_other_kinds_are_not_called_different():
    before = "p = Sigmoid(x)  y = Bernoulli(p)"
    after = "p = Sigmoid(x)  r = RandomUniformLike(x)  l = Less(r, p)  y = Cast<to=1>(l)"
    assert compared(ROW, before, after, engine="builtin").verdict == "unknown"


def test_nothing_but_nan_shows_nothing():
    body = "a = Abs(x)  n = Sub(last_f, a)  y = Log(n)"
    assert compared(ROW, body, body, "float last_f = {-1.0}").verdict == "unknown"


@pytest.mark.parametrize(
    ("after", "cause"),
    [
        ("(float[N,8] x, float spare) => (float[N,8] y)", "the input 'spare' is new"),
        ("(float[2,8] x) => (float[2,8] y)", "'x' was float32[N, 8] and is float32[2, 8]"),
        ("(double[N,8] x) => (double[N,8] y)", "'x' was float32[N, 8] and is float64[N, 8]"),
        ("(float[N,8] x) => (float[unk__1,8] y)", "the output 'y' was float32[N, 8]"),
    ],
)
def test_interface(after, cause):
    result = planish.check(parsed(ROW, "y = Neg(x)"), parsed(after, "y = Neg(x)"))
    assert result.verdict == "different" and cause in result.reason


def test_the_checker_has_a_say_but_not_on_vendor_ops():
    before, after = (parsed(ROW, "n = Neg(x)  y = Abs(n)") for _ in range(2))
    after.graph.value_info.append(onnx.helper.make_tensor_value_info("n", 1, [3, 3, 3]))
    assert "fails ONNX's checker" in str(planish.check(before, after))
    spelled_out = """q = Mul(x, x)  v = ReduceMean<axes=[1]>(q)  a = Add(v, one)
        s = Sqrt(a)  y = Div(x, s)"""
    fused = "y = SimplifiedLayerNormalization<epsilon=1.0>(x, gain)"
    constants = "float one = {1.0}, float[8] gain = {1, 1, 1, 1, 1, 1, 1, 1}"
    assert planish.check(*(parsed(ROW, body, constants, opset=13) for body in (spelled_out, fused)))


def test_lost_metadata_is_a_difference():
    before, after = parsed(ROW, "y = Neg(x)"), parsed(ROW, "y = Neg(x)")
    before.metadata_props.add(key="labels", value="cat,dog")
    assert "labels" in planish.check(before, after).reason
    assert planish.check(after, before)


@both_engines
def test_inputs_with_defaults_are_fed_and_left_out(engine):
    signature = "(float[N,8] x, float gain) => (float[N,8] y)"
    before = parsed(signature, "y = Mul(x, gain)", "float gain = {3.0}")
    folded = parsed(signature, "y = Mul(x, k)", "float gain = {3.0}, float k = {3.0}")
    other_default = parsed(signature, "y = Mul(x, gain)", "float gain = {2.0}")
    assert "gain" in planish.check(before, folded, engine=engine).inputs
    assert "gain" not in planish.check(before, other_default, engine=engine).inputs
    assert "lost its default" in planish.check(before, parsed(signature, "y = Mul(x, gain)")).reason


@both_engines
def test_first_departure_ignores_a_name_that_was_reused(engine):
    before = "a = Neg(x)  b = Mul(a, three)  c = Sin(b)  d = Abs(c)  y = Exp(d)"
    after = "a = Mul(x, three)  b = Neg(a)  c = Cos(b)  d = Abs(c)  y = Exp(d)"
    result = compared(ROW, before, after, engine=engine)
    assert (result.output, result.first_departure) == ("y", "c")
    b = -3 * result.inputs["x"]
    assert result.max_error == pytest.approx(
        abs(np.exp(abs(np.sin(b))) - np.exp(abs(np.cos(b)))).max(), rel=1e-4
    )


@both_engines
def test_amplified_rounding_is_told_from_a_fault(engine):
    constants = f"{CONSTANTS}, float huge = {{30000.0}}"
    body = "{}  h = Mul(t, huge)  y = Sin(h)"
    before, rounded = body.format("t = Div(x, three)"), body.format("t = Mul(x, third)")
    result = compared(ROW, before, rounded, constants, engine=engine)
    assert result and result.relative_error > 1e-4 and result.sensitivity > 1e-4
    assert "exact=True" in str(result)
    assert not compared(ROW, before, body.format("t = Mul(x, near)"), constants, engine=engine)
    assert not compared(ROW, before, rounded, constants, engine=engine, rtol=1e-5)


@pytest.mark.parametrize("seed", range(4))
def test_rounding_that_passes_through_one_number_is_not_a_fault(seed):
    """One random change of the weights may well leave that number where it was."""
    rng = np.random.default_rng(seed)
    weights = rng.standard_normal(64, np.float32)
    signs = rng.choice(np.int32([-1, 1]), 64)

    def moved_by(ulps):
        body = "s = MatMul(x, w)  h = Mul(s, large)  y = Sin(h)"
        model = parsed("(float[1,64] x) => (float[1] y)", body, "float large = {100.0}")
        moved = (weights.view(np.int32) + signs * ulps).view(np.float32)
        model.graph.initializer.append(numpy_helper.from_array(moved, "w"))
        return model

    assert planish.check(moved_by(0), moved_by(12), engine="builtin").sensitivity
    assert planish.check(moved_by(0), moved_by(400), engine="builtin").verdict == "different"


@both_engines
def test_a_fault_is_found_inside_a_model_whose_output_is_all_rounding(engine):
    constants = f"{CONSTANTS}, float huge = {{1e8}}"
    body = "{}  u = Tanh(t)  h = Mul(u, huge)  y = Sin(h)"
    before, rounded = body.format("t = Div(x, three)"), body.format("t = Mul(x, third)")
    result = compared(ROW, before, rounded, constants, engine=engine)
    assert result and result.sensitivity > 0.5 and "3 inner values" in str(result)
    result = compared(ROW, before, body.format("t = Mul(x, near)"), constants, engine=engine)
    assert (result.verdict, result.first_departure) == ("different", "t")


@pytest.mark.parametrize("last", ["float[N,S] z", "string[N] z", "seq(float[N]) z"])
def test_many_inputs(last):
    inputs = ", ".join(f"float[N,S{index}] x{index}" for index in range(300))
    signature = f"({inputs}, {last}) => (float[N,S299] y, {last.replace(' z', ' w')})"
    before, after = (
        parsed(signature, f"y = {op}(x299)  w = Identity(z)") for op in ("Abs", "Relu")
    )
    result = planish.check(before, after)
    assert (result.output, result.engine) == ("y", "onnxruntime")
    assert result.max_error == -result.inputs["x299"].min()
    assert result.details[0].endswith("more sizes")


def test_an_empty_input_that_only_the_runtime_accepts_is_skipped():
    """Its Concat takes a [0, 1] beside an [N, 1], and leaves that column unset."""
    signature = "(float[N,1] a, float[M,1] b) => (float[N,2] y)"
    body = "s = Shape(a)  t = Compress(s, both)  r = Reshape(a, t)  {}"
    before = body.format("y = Concat<axis=1>(r, b)")
    after = body.format(
        "c = Concat<axis=1>(r, b)  k = Size(b)  e = Equal(k, none)  y = Where(e, mark, c)"
    )
    constants = "bool[2] both = {1, 1}, int64 none = {0}, float mark = {7.0}"
    assert compared(signature, before, after, constants)


def test_tolerances():
    pair = ROW, "y = Sin(x)", "s = Sin(x)  y = Mul(s, near)"
    assert compared(*pair, rtol=2e-3, atol=0) and compared(*pair, rtol=0, atol=2e-3)
    assert not compared(*pair, rtol=5e-4, atol=0)
    with pytest.raises(planish.PlanishError, match="rtol must be a finite number"):
        compared(*pair, rtol=-1)


def test_a_mapping_covers_a_cut_a_rename_a_frozen_input_a_shape_and_a_type():
    body = "a = Mul(x, gain)  b = Sin(a)  c = Mul(b, gain)  y = Exp(c)"
    before = LoadedModel.open(parsed("(float[N,8] x, float gain) => (float[N,8] y)", body))
    mapping = InterfaceMapping(
        sources={"start": "a", "end": "c"},
        conversions={"start": np.transpose},
        frozen={"gain": np.array(0.5, np.float32)},
        shapes={"x": (4, 8)},
    )
    options = CheckOptions(mapping=mapping, tolerance=Tolerance(norm=0.02), edge_values=False)

    def cut(gain):
        body = "t = Transpose(start)  b = Sin(t)  k = Cast<to=10>(gain)  end = Mul(b, k)"
        return parsed(
            "(float16[8,4] start) => (float16[4,8] end)", body, f"float gain = {{{gain}}}"
        )

    comparison = Comparison(before, options)
    assert comparison.against(cut(0.5))
    assert comparison.against(cut(0.52)).output == "end"


@pytest.fixture
def before(tmp_path):
    return saved(tmp_path / "before.onnx", ROW, "y = Relu(x)")


def test_command_reports_saves_and_replays(before, tmp_path, capsys):
    after, inputs = saved(tmp_path / "after.onnx", ROW, "y = Abs(x)"), str(tmp_path / "in.npz")
    assert cli.main(["check", before, before, "--save-inputs", inputs]) == 0
    assert capsys.readouterr().out.startswith("same") and not Path(inputs).exists()
    command = ["check", before, after, "--json"]
    assert cli.main([*command, "--dim", "N=6", "--save-inputs", inputs]) == 1
    report, x = json.loads(capsys.readouterr().out), np.load(inputs)["x"]
    assert x.shape == (6, 8)
    assert (report["verdict"], report["output"], report["max_error"]) == (
        "different",
        "y",
        -x.min(),
    )
    assert cli.main([*command, "--data", inputs]) == 1
    assert json.loads(capsys.readouterr().out)["max_error"] == -x.min()
    np.savez(inputs, x=abs(x))
    assert cli.main([*command, "--data", inputs]) == 0
    assert json.loads(capsys.readouterr().out)["trials"] == 1


@both_engines
@pytest.mark.parametrize("body", ["y = Relu(missing)", "y = Add(x, k)", "y = Reshape(x, shape)"])
def test_an_after_that_does_not_load_or_run_is_different(body, engine, before, tmp_path):
    constants = "float[3] k = {1, 2, 3}, int64[2] shape = {2, 8}"
    after = saved(tmp_path / "after.onnx", ROW, body, constants)
    assert cli.main(["check", before, after, "--engine", engine]) == 1


def test_what_shows_nothing_exits_2(before, tmp_path, capsys):
    (cut := tmp_path / "cut.onnx").write_bytes(Path(before).read_bytes()[:-20])
    vendor = saved(tmp_path / "vendor.onnx", ROW, "y = vendor.Secret(x)")
    invalid = saved(tmp_path / "invalid.onnx", ROW, "y = Relu(missing)")
    for arguments, cause in [
        ([before, str(tmp_path / "none.onnx")], "none.onnx"),
        ([before, str(cut)], "cut.onnx"),
        ([invalid, before], "'missing'"),
        ([vendor, vendor], "Secret"),
        ([before, vendor, "--engine", "builtin"], "Secret"),
        ([before, before, "--dim", "n=2"], "did you mean 'N'"),
    ]:
        assert cli.main(["check", *arguments, "--json"]) == 2
        report = json.loads(capsys.readouterr().out)
        assert report["verdict"] == "unknown" and cause in report["reason"]


def test_without_onnx_runtime(before, monkeypatch):
    monkeypatch.setattr(engine_names, "find_spec", lambda name: None)
    assert planish.check(before, before).engine == "builtin"
    with pytest.raises(planish.PlanishError, match="not installed"):
        planish.check(before, before, engine="onnxruntime")


def test_a_model_that_onnx_runtime_lacks_a_kernel_for_is_interpreted():
    model = parsed("(bfloat16[N] x) => (bfloat16[N] y)", "y = Erf(x)")
    result = planish.check(model, model)
    assert result and result.engine == "builtin"


def test_external_data_and_text(tmp_path):
    model = parsed("(float[N,32] x) => (float[N,32] y)", "m = MatMul(x, w)  y = Relu(m)")
    weights = np.random.default_rng(0).standard_normal((32, 32), np.float32)
    model.graph.initializer.append(numpy_helper.from_array(weights, "w"))
    onnx.save(model, before := tmp_path / "before.onnx", save_as_external_data=True, location="w")
    text = tmp_path / "after.mlir"
    assert opt.main([str(before), "-o", str(text)]) == 0
    assert planish.check(before, text)
    text.write_text(text.read_text().replace("nn.relu", "nn.abs"))
    assert planish.check(before, text).first_departure == "y"


def test_plain_text_corresponds_by_position(before, tmp_path):
    (text := tmp_path / "plain.mlir").write_text("""
        func.func @f(%a: tensor<?x8xf32, ["N"]>) -> tensor<?x8xf32> {
          %r = nn.relu %a : tensor<?x8xf32>
          func.return %r : tensor<?x8xf32>
        }""")
    assert planish.check(before, text) and planish.check(text, before)


def test_progress_shows_on_a_terminal(before, monkeypatch):
    terminal = io.StringIO()
    terminal.isatty = lambda: True
    monkeypatch.setattr(sys, "stderr", terminal)
    monkeypatch.setenv("TERM", "xterm")
    assert planish.check(before, before)
    assert "Comparing" in terminal.getvalue()


def test_a_pipe_gets_no_progress_and_pays_nothing_for_it(before):
    code = (
        f"import planish, sys; planish.check({before!r}, {before!r}); print('rich' in sys.modules)"
    )
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert (done.stdout, done.stderr) == ("False\n", "")


def test_a_minus_one_that_fails_on_an_empty_batch_is_different():
    text = """<ir_version: 10, opset_import: ["" : 18]>
        g (float[N,2,2] x) => (float[N,4] y) <int64[2] t = {0, %d}> { y = Reshape(x, t) }"""
    result = planish.check(*(onnx.parser.parse_model(text % size) for size in (4, -1)))
    assert (result.verdict, "fails to run" in result.reason) == ("different", True)
