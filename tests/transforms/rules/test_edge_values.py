"""Rules keep the result at the edges of a type: wraparound, NaN, infinities and subnormals."""

import itertools

import numpy as np
import onnx
import onnxruntime
import pytest
from onnx import helper, numpy_helper

import planish
from tests.helpers.onnx_text import parsed

NAN, INF = np.nan, np.inf


def run(model, **feeds):
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.intra_op_num_threads = 1
    return onnxruntime.InferenceSession(model.SerializeToString(), options).run(None, feeds)


def op_types(model):
    return [node.op_type for node in model.graph.node if node.op_type != "Constant"]


def assert_same(model, optimized, **feeds):
    for wanted, got in zip(run(model, **feeds), run(optimized, **feeds), strict=True):
        np.testing.assert_array_equal(got, wanted, strict=True)


# In each, `b` is what algebra on unbounded integers would decide or simplify.
WRAPPING = {
    "remainder": "a = Mul(x, k) b = Mod(a, k)",
    "quotient": "a = Mul(x, k) q = Div(a, k) b = Sub(q, x)",
    "successor": "a = Add(x, k) b = Greater(a, x)",
    "difference": "a = Sub(x, k) m = Min(a, x) b = Equal(m, a)",
    "magnitude": "a = Abs(x) b = Less(a, zero)",
    "negation": "m = Min(x, zero) a = Neg(m) b = Less(a, zero)",
    "square": "m = Max(x, zero) a = Mul(m, m) b = Less(a, zero)",
    "narrowing": "m = Max(x, zero) a = Cast<to=6>(m) w = Cast<to=7>(a) n = Cast<to=7>(m) "
    "b = Equal(w, n)",
    "booleans": "c = Less(x, zero) a = CastLike(c, x) d = Mul(a, k) e = Max(d, k) f = Mul(e, k) "
    "g = Max(f, k) h = Mul(g, k) i = Max(h, k) j = Mul(i, k) b = Mod(j, k)",
}


@pytest.mark.parametrize("dtype", ["int32", "int64"])
@pytest.mark.parametrize("body", WRAPPING.values(), ids=WRAPPING)
def test_run_time_integers_wrap_around(body, dtype):
    constants = f"{dtype} k = {{1000}}, {dtype} zero = {{0}}"
    model = parsed(f"({dtype}[5] x) => (int64[5] y)", f"{body} y = Cast<to=7>(b)", constants)
    limits = np.iinfo(dtype)
    x = np.array([limits.min, limits.max, limits.max // 3, 3000000, -1], dtype)
    assert_same(model, planish.optimize(model, exact=True), x=x)


def test_arithmetic_on_sizes_and_bounded_integers_is_still_followed():
    body = "s = Shape(x) a = Mul(s, k) y = Mod(a, k) h = Min(i, k) c = Max(h, zero) "
    body += "b = Add(c, k) z = Greater(b, c)"
    signature = "(float[n] x, int64[1] i) => (int64[1] y, bool[1] z)"
    model = parsed(signature, body, "int64 k = {1000}, int64 zero = {0}")
    assert set(op_types(planish.optimize(model))) <= {"Identity"}


def constant_node(op_type, *operands, results=1, opset=23, **attributes):
    given = {f"c{i}": np.asarray(x) for i, x in enumerate(operands) if x is not None}
    inputs = ["" if x is None else f"c{i}" for i, x in enumerate(operands)]
    outputs = [f"y{i}" for i in range(results)]
    graph = helper.make_graph(
        [helper.make_node(op_type, inputs, outputs, **attributes)],
        "g",
        [],
        list(map(helper.make_empty_tensor_value_info, outputs)),
        [numpy_helper.from_array(data, name) for name, data in given.items()],
    )
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", opset)], ir_version=11)
    return onnx.shape_inference.infer_shapes(model)


f16, f32, i32, u8 = np.float16, np.float32, np.int32, np.uint8
ROW, WITH_NAN = f32([3, 1, 2]), f32([1, NAN, 2])
IMAGE = np.ones((1, 1, 2, 2), f32)

# The op, operands on which its result is open, operands on which it folds, and attributes.
OPEN_RESULTS = [
    ("TopK", (WITH_NAN, [2]), (ROW, [2]), {"results": 2}),
    ("TopK", (ROW, [0]), (ROW, [1]), {"results": 2}),
    *((op, (WITH_NAN,), (ROW,), {}) for op in ("ArgMax", "ArgMin", "ReduceMax", "ReduceMin")),
    *((op, (WITH_NAN,), (ROW,), {}) for op in ("Hardmax", "Sign")),
    ("Clip", (ROW, f32(NAN)), (ROW, f32(2)), {}),
    ("MaxPool", (f32([[[-INF, -INF]]]),), (f32([[[1, 2]]]),), {"kernel_shape": [2]}),
    ("GlobalMaxPool", ([[WITH_NAN]],), ([[ROW]],), {}),
    ("ReduceLogSumExp", (i32([2**31 - 1] * 3),), (f32([5]),), {}),
    ("ReduceL2", (i32([2**30, 1]),), (f32([3, 4]),), {}),
    ("ReduceSum", (i32([2**31 - 1, 1]),), (i32([2**30, 1]),), {}),
    ("ReduceProd", ([3**17, 3**18],), ([3**7, 3**8],), {}),
    ("ReduceMean", (f32([]),), (ROW,), {}),
    ("Einsum", (i32([2**31 - 1, 1]),), (i32([2, 1]),), {"equation": "i->"}),
    ("Pow", (i32([3]), i32([35])), (i32([3]), i32([5])), {}),
    ("Pow", ([3], [35]), ([3], [5]), {}),
    ("Div", (i32([-(2**31)]), i32([-1])), (i32([-7]), i32([-1])), {}),
    ("BitShift", (u8([1]), u8([8])), (u8([1]), u8([7])), {"direction": "LEFT"}),
    ("Cast", (f32([NAN]),), (ROW,), {"to": 6}),
    ("ScatterElements", (ROW, [1, -2], f32([5, 6])), (ROW, [1, 2], f32([5, 6])), {}),
    ("ScatterND", (WITH_NAN, [[1]], f32([5])), (ROW, [[1]], f32([5])), {"reduction": "max"}),
    (
        "Resize",
        ([f32([INF, 1])], None, f32([1, 2])),
        ([ROW], None, f32([1, 2])),
        {"mode": "linear"},
    ),
    ("GridSample", (IMAGE, IMAGE * 1e30), (IMAGE, IMAGE * 0), {}),
    ("Softmax", (f32([-INF, -INF]),), (f32([0, -INF]),), {}),
    ("DynamicQuantizeLinear", (f32([1, INF]),), (ROW,), {"results": 3}),
    ("QuantizeLinear", (WITH_NAN, f32(1), u8(0)), (ROW, f32(1), u8(0)), {}),
    ("QuantizeLinear", (f16([3.146]), f16(0.37), u8(0)), (f16([3]), f16(0.37), u8(0)), {}),
]


@pytest.mark.parametrize("case", OPEN_RESULTS, ids=lambda case: case[0])
def test_an_open_result_is_not_folded(case):
    op_type, left_open, settled, attributes = case
    assert op_type in op_types(planish.optimize(constant_node(op_type, *left_open, **attributes)))
    model = constant_node(op_type, *settled, **attributes)
    folded = planish.optimize(model)
    assert op_type not in op_types(folded)
    assert_same(model, folded)


@pytest.mark.parametrize("precision", [onnx.TensorProto.FLOAT, onnx.TensorProto.FLOAT16])
@pytest.mark.parametrize(("x", "scale"), list(itertools.product([f16, f32], repeat=2)))
def test_quantize_linear_divides_in_its_precision(x, scale, precision):
    data = np.random.default_rng(0).normal(0, 30, 500).astype(x)
    model = constant_node("QuantizeLinear", data, scale(0.37), np.int8(0), precision=precision)
    folded = planish.optimize(model)
    assert "QuantizeLinear" not in op_types(folded)
    assert_same(model, folded)


AFTER_THE_FIRST = {
    "attention": ("[1,n,4]", "a = Attention<q_num_heads=2, kv_num_heads=2>(x, x, x)", (1, 1, 4), 1),
    "convolution": ("[1,1,n]", "a = Conv(x, w)", (1, 1, 1), 2),
}


@pytest.mark.parametrize("max_opset", [None, 23])
@pytest.mark.parametrize("case", AFTER_THE_FIRST.values(), ids=AFTER_THE_FIRST)
def test_a_hoisted_slice_empties_no_op_that_would_fail(case, max_opset):
    shape, layer, single, axis = case
    constants = f"int64[1] one = {{1}}, int64[1] end = {{{2**63 - 1}}}, int64[1] axis = {{{axis}}}"
    model = parsed(
        f"(float{shape} x) => (float[?,?,?] y)",
        f"{layer} t = Tanh(a) y = Slice(t, one, end, axis)",
        f"{constants}, float[1,1,1] w = {{2}}",
        opset=23,
    )
    assert_same(model, planish.optimize(model, max_opset=max_opset), x=np.ones(single, f32))


@pytest.mark.filterwarnings("ignore:.*allowzero")
def test_a_reshape_without_allowzero_gives_no_wrong_shape():
    signature = "(float[a,n,n] x) => (float[n,a,n] y)"
    body = "s = Shape(x) t = Gather(s, order) y = Reshape<allowzero=1>(x, t)"
    model = parsed(signature, body, "int64[3] order = {1, 0, 2}")
    lowered = planish.optimize(model, opset=13)
    assert_same(model, lowered, x=np.ones((3, 2, 2), f32))
    with pytest.raises(Exception, match="Reshape"):
        run(lowered, x=np.ones((3, 0, 0), f32))


def fitted(model, ops, tmp_path):
    (path := tmp_path / "device.toml").write_text(f"opset = 18\nops = {ops}\n")
    return planish.optimize(model, target=str(path))


def assert_divides(model):
    tiny, largest = np.finfo(f32).smallest_subnormal, np.finfo(f32).max
    a = f32([0, 1e-38, 3 * tiny, 1, 1, 0, 7, largest, 1e-30])
    b = f32([tiny, -1e-41, tiny, 0, INF, 0, 3, 1e30, 1e-33])
    with np.errstate(all="ignore"):
        np.testing.assert_allclose(run(model, a=a, b=b)[0], a / b, rtol=1e-6)


QUOTIENT = "(float[n] a, float[n] b) => (float[n] y)", "y = Div(a, b)"


def test_a_division_by_reciprocal_takes_a_subnormal_divisor(tmp_path):
    assert_divides(fitted(parsed(*QUOTIENT), ["Add", "Mul", "Reciprocal"], tmp_path))


@pytest.mark.parametrize(
    ("body", "ops"), [("y = Clip(x, c)", ["Max", "Min"]), ("y = Max(x, c)", ["Clip"])]
)
def test_bounds_keep_what_becomes_of_an_infinity(body, ops, tmp_path):
    model = parsed("(float[3] x) => (float[3] y)", body, "float c = {1}")
    assert_same(model, fitted(model, ops, tmp_path), x=f32([-INF, 2, INF]))


def test_a_maximum_by_selection_passes_on_nan(tmp_path):
    model = parsed("(float[3] a, float[3] b) => (float[3] y)", "y = Max(a, b)")
    selected = fitted(model, ["Equal", "Less", "Where"], tmp_path)
    assert_same(model, selected, a=f32([NAN, 1, 2]), b=f32([1, NAN, 3]))


def test_the_opset_does_not_rise_where_a_half_scale_would_give_other_levels():
    body = """t = Transpose<perm=[0,1,3,2]>(x) s = MatMul(x, t) w = Softmax(s) y = MatMul(w, x)
        q = QuantizeLinear(h, scale)"""
    signature = "(float[1,1,2,2] x, float16[4] h, float16 scale) => (float[1,1,2,2] y, uint8[4] q)"
    result = planish.optimize(parsed(signature, body, opset=21), max_opset=23)
    assert result.opset_import[0].version == 21
