"""`--dtype`, judged by the interpreter, which really rounds to 16 bits."""

import json

import numpy as np
import onnx
import pytest

import planish
from planish.execution.engines import Builtin
from planish.execution.loaded_model import LoadedModel
from tests.helpers.fitting import command, normal, op_types, parse, run

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")

LOWEST = np.finfo(np.float32).min
X = normal(4, 4)
HIDDEN = np.bool_([[0, 0, 1, 1], [1, 0, 0, 0], [1, 1, 1, 1], [1, 1, 0, 0]])
FUTURE = np.triu(np.ones((4, 4), bool), 1)
NUMBERS = {"lowest": LOWEST, "zero": np.float32(0), "one": np.float32(1), "two": np.float32(2)}


def square_model(body, inputs="", opset=18, **weights):
    used = {name: value for name, value in NUMBERS.items() if name in body}
    ports = f"(float[4, 4] x {inputs}) => (float[4, 4] y)"
    return parse(f"{ports} {{ {body} }}", opset, **used, **weights)


def interpreted(proto, feeds):
    return Builtin(LoadedModel.open(proto)).run(feeds)["y"]


def converted(model, feeds, dtype="fp16", **options):
    """The result, once it is seen to compute what `model` does."""
    result = planish.optimize(model, dtype=dtype, **options)
    onnx.checker.check_model(result, full_check=True)
    wanted, got = interpreted(model, feeds), interpreted(result, feeds)
    tolerance = 0.01 if dtype == "fp16" else 0.05
    np.testing.assert_allclose(got, wanted, tolerance, tolerance * np.abs(wanted).max())
    return result


def result_types(proto, op_type):
    graph = onnx.shape_inference.infer_shapes(proto).graph
    types = {v.name: v.type.tensor_type.elem_type for v in (*graph.value_info, *graph.output)}
    found = (types[node.output[0]] for node in graph.node if node.op_type == op_type)
    return {onnx.TensorProto.DataType.Name(each).lower() for each in found}


@pytest.fixture
def half_only(tmp_path):
    (tmp_path / "half.toml").write_text('dtypes = ["float16", "int64", "bool"]')
    return {"target": tmp_path / "half.toml", "dtype": "fp16", "convert_interface": True}


def with_one(number):
    weight = normal(4, 4, seed=1)
    weight[1, 2] = number
    return weight


LARGE_CONSTANTS = {
    "weight": ("y = MatMul(x, c)", with_one(7e4)),
    "bias": ("y = Add(x, c)", np.float32(-1e9)),
    "factor": ("y = Mul(x, c)", np.float32(2**31)),
    "bound": ("m = Max(x, c) y = Neg(m)", np.float32(1e6)),
    "temperature": ("s = Mul(x, c) y = Softmax(s)", np.float32(-1e9)),
    "pooling": ("h = Less(x, zero) m = Where(h, c, x) y = Neg(m)", np.float32(-1e9)),
    "log softmax": (
        "h = Less(x, zero) m = Where(h, c, x) l = LogSoftmax(m) y = Neg(l)",
        np.float32(-1e9),
    ),
    "divisor": ("a = Exp(x) b = Mul(a, a) d = Abs(b) y = Div(d, c)", np.float32(1e6)),
}


@pytest.mark.parametrize(("body", "constant"), LARGE_CONSTANTS.values(), ids=LARGE_CONSTANTS)
def test_a_constant_that_is_no_mask_keeps_its_value(body, constant, half_only):
    model = square_model(body, c=constant)
    converted(model, {"x": 2 * X})
    with pytest.raises(planish.PlanishError, match=r"has no float32(?s:.*)out of range"):
        planish.optimize(model, **half_only)


def test_a_variance_keeps_its_value():
    ones = np.ones(4, np.float32)
    body = "n = BatchNormalization(x, g, g, g, v) y = MatMul(n, w)"
    result = converted(square_model(body, g=ones, v=1e10 * ones, w=X), {"x": 1e5 * X})
    assert result_types(result, "MatMul") <= {"float16"}


def test_what_is_divided_by_a_huge_number_is_huge():
    model = square_model("t = Transpose(x) y = Div(t, c)", c=np.float32(2**31))
    converted(model, {"x": 1e9 * X})


def test_the_lowest_float32_is_no_mask_in_bfloat16_either():
    model = square_model("h = Less(x, zero) y = Where(h, lowest, x)")
    assert interpreted(converted(model, {"x": X}, "bf16"), {"x": X}).min() == LOWEST


def test_a_float64_constant_is_not_clamped_for_float32():
    model = parse("(double[4] x) => (double[4] y) { y = Mul(x, c) }", c=np.float64(1e100))
    converted(model, {"x": np.float64(X[0])}, "fp32")


MASKS = {
    "selected": "s = Where(h, lowest, x)",
    "added": "b = Where(h, lowest, zero) s = Add(x, b)",
    "multiplied": "f = Cast<to=1>(h) b = Mul(f, lowest) s = Add(x, b)",
    "subtracted": "f = Cast<to=1>(h) c = Neg(lowest) b = Mul(f, c) s = Sub(x, b)",
    "twice": "a = Where(future, lowest, x) b = Where(h, lowest, zero) s = Add(a, b)",
    "beside infinity": "a = Add(x, causal) b = Where(h, lowest, zero) s = Add(a, b)",
}


@pytest.mark.parametrize("dtype", ["fp16", "bf16"])
@pytest.mark.parametrize("body", MASKS.values(), ids=MASKS)
def test_a_mask_is_clamped_and_hides_as_before(body, dtype):
    causal = np.where(FUTURE, -np.inf, 0).astype(np.float32)
    model = square_model(f"{body} y = Softmax(s)", ", bool[4, 4] h", future=FUTURE, causal=causal)
    result = converted(model, {"x": 3 * X, "h": HIDDEN}, dtype)
    assert result_types(result, "Softmax") == {"float16" if dtype == "fp16" else "bfloat16"}


def test_a_mask_that_does_not_absorb_the_scores_stays():
    body = "b = Where(h, c, zero) s = Add(x, b) y = Softmax(s)"
    converted(square_model(body, ", bool[4, 4] h", c=np.float32(-1e5)), {"x": X, "h": HIDDEN})


def test_a_mask_stays_beside_scores_that_need_32_bits():
    body = "p = Mul(x, x) n = Neg(p) b = Where(h, lowest, zero) s = Add(n, b) y = Softmax(s)"
    converted(square_model(body, ", bool[4, 4] h"), {"x": 200 + 50 * X, "h": HIDDEN})


@pytest.mark.parametrize("heads", [1, 2])
@pytest.mark.parametrize("causal", [0, 1])
@pytest.mark.parametrize("shape", [(1, 4, 6), (1, 2, 4, 3)])
def test_fused_attention_weighs_a_hidden_row_evenly(shape, causal, heads):
    type = f"float{list(shape)}"
    counts = ", q_num_heads=2, kv_num_heads=2" if len(shape) == 3 else ""
    model = parse(
        f"""({type} x, bool[4, 4] h) => ({type} y) {{
            m = Where(h, far, zero) b = Add(m, bias)
            y = Attention<is_causal={causal}{counts}>(x, x, x, b)
        }}""",
        23,
        far=np.float32(-1e30),
        zero=np.float32(0),
        bias=normal(1, heads, 4, 4),
    )
    result = converted(model, {"x": 2 * normal(*shape), "h": HIDDEN})
    assert result_types(result, "Attention") == {"float" if causal else "float16"}


@pytest.mark.parametrize("power", ["Pow(a, two)", "Mul(a, a)", "Exp(e)", "Cosh(e)"])
def test_a_power_keeps_the_layers_after_it_wide(power):
    body = f"""e = Abs(x) a = Mul(e, c) p = {power} m = MatMul(p, w) r = Relu(m) n = MatMul(r, w)
        l = Log(n) y = MatMul(l, w)"""
    model = square_model(body, c=np.float32(100), w=np.abs(X))
    assert result_types(converted(model, {"x": 8 * X}), "MatMul") == {"float", "float16"}


def test_a_power_that_joins_an_activation_keeps_one_layer_wide():
    body = "e = Exp(x) z = Add(e, x) m = MatMul(z, w) r = Relu(m) y = MatMul(r, w)"
    model = square_model(body, w=X / 1000)
    assert result_types(converted(model, {"x": 13 + X / 4}), "MatMul") == {"float", "float16"}


def test_a_power_is_followed_out_of_a_branch():
    body = """p = If(c) <
            then_branch = t () => (float[4, 4] a) { a = Mul(x, x) },
            else_branch = e () => (float[4, 4] b) { b = Abs(x) }>
        m = MatMul(p, w) y = Log(m)"""
    converted(square_model(body, ", bool c", w=np.abs(X)), {"x": 500 * X, "c": np.array(True)})


def test_the_spectrum_of_a_raw_signal_stays_wide():
    model = square_model("f = MatMul(x, w) p = Pow(f, two) y = Log(p)", w=30 * X)
    converted(model, {"x": 1e4 * X})


@pytest.mark.parametrize("reduction", ["max", "min", "add", "mul"])
@pytest.mark.parametrize("op", ["ScatterND", "ScatterElements"])
def test_a_scatter_with_a_reduction_runs(op, reduction):
    index = np.int64([[1], [1], [0], [3]]).repeat(1 if op == "ScatterND" else 4, 1)
    model = square_model(f'u = Neg(x) y = {op}<reduction="{reduction}">(x, i, u)', i=index)
    result = planish.optimize(model, dtype="fp16")
    np.testing.assert_allclose(run(result, X)[0], run(model, X)[0], 1e-2, 1e-2)


def test_an_epsilon_stays_wide_up_to_its_logarithm():
    body = "r = Relu(x) a = Add(r, c) m = Mul(a, g) y = Log(m)"
    converted(square_model(body, c=np.float32(1e-10), g=np.abs(X)), {"x": X})


def test_without_float32_only_an_epsilon_beside_a_norm_may_grow(half_only):
    tiny = np.float32(1e-12)
    with pytest.raises(planish.PlanishError, match="1e-12 is too small"):
        planish.optimize(square_model("m = Max(x, c) y = Log(m)", c=tiny), **half_only)
    model = square_model("n = ReduceL1(x) m = Add(n, c) y = Div(x, m)", c=tiny)
    result = planish.optimize(model, **half_only)
    assert not interpreted(result, {"x": np.zeros((4, 4), np.float16)}).any()


GROWS = square_model(
    "p = MatMul(x, a) r = Relu(p) q = MatMul(r, b) t = Tanh(q) y = MatMul(t, c)",
    a=3e4 * np.sign(X),
    b=X / 1e4,
    c=X,
)


def test_data_keeps_what_would_overflow():
    assert result_types(converted(GROWS, {"x": X}, data={"x": X}), "MatMul") == {"float", "float16"}
    small = planish.optimize(GROWS, dtype="fp16", data={"x": X / 1000})
    assert result_types(small, "MatMul") == {"float16"}


@pytest.mark.parametrize("check", [[], ["--check", "--engine", "builtin"]])
def test_the_command_measures_every_file_of_a_folder(tmp_path, capsys, check):
    (folder := tmp_path / "data").mkdir()
    np.savez(folder / "0.npz", x=X / 1000)
    np.savez(folder / "1.npz", x=X)
    result = command(tmp_path, GROWS, "--dtype", "fp16", "--data", folder, *check)
    assert "not measured" not in capsys.readouterr().err
    assert result_types(result, "MatMul") == {"float", "float16"}


def test_the_report_says_that_ranges_were_not_measured(tmp_path, capsys):
    command(tmp_path, GROWS, "--dtype", "fp16")
    assert "ranges were not measured" in capsys.readouterr().err
    command(tmp_path, GROWS, "--dtype", "fp16", "--json")
    assert "ranges were not measured" in json.loads(capsys.readouterr().out)["warnings"][-1]


def test_a_measured_overflow_is_refused_where_nothing_can_hold_it(half_only):
    data = {"x": np.float16(X)}
    with pytest.raises(planish.PlanishError, match=r"MatMul 'p': it reaches .* on the data"):
        planish.optimize(GROWS, data=data, **half_only)
    model = square_model("y = MatMul(x, a)", a=3e4 * np.sign(X))
    with pytest.raises(planish.PlanishError, match="an output reaches"):
        planish.optimize(model, dtype="fp16", convert_interface=True, data=data)


def test_data_alone_has_no_use(tmp_path, capsys):
    assert command(tmp_path, GROWS, "--data", "x.npy") is None
    assert "--data needs --check or --dtype" in capsys.readouterr().err
    with pytest.raises(planish.PlanishError, match="`data` needs `check` or `dtype`"):
        planish.optimize(GROWS, data={"x": X})


def test_an_absent_bound_needs_no_32_bits():
    model = square_model("y = Clip(x, one, top)", top=-LOWEST)
    assert "float" not in result_types(converted(model, {"x": X}), "Clip")
    assert op_types(converted(model, {"x": X}))["Cast"] == 2


def test_a_text_without_its_cache_is_measured_as_the_first_step():
    past = "float[1, past_sequence_length] past"
    body = "k = Concat<axis=1>(past, x) y = Mul(k, mask)"
    model = parse(f"(float[1, n] x, float[1, n] mask, {past}) => (float[1, m] y) {{ {body} }}")
    data = {"x": 1e5 * X[:1], "mask": X[:1]}
    assert result_types(planish.optimize(model, dtype="fp16", data=data), "Mul") == {"float"}
