"""A quantised model may round, but it may not mix rows, clip its outputs or lose a bias."""

import numpy as np
import onnx
import onnxruntime as ort
import pytest

from planish import PlanishError
from tests.helpers.fitting import normal, op_types, parse
from tests.quantization.models import quantize_all, stored, weights

FORMS = {
    "per token": {},
    "calibrated": {"data": {"x": normal(64, 2, 64)}},
    "static": {"data": {"x": normal(64, 2, 64)}, "static": True},
    "4 bits": {"bits": 4},
    "8-bit blocks": {"data": {"x": normal(64, 2, 64)}, "max_error": 0.01},
}


def session(model):
    """A default one, whose fusions are part of what is tested."""
    return ort.InferenceSession(model.SerializeToString())


def error(original, quantized, feeds, output=0):
    want, got = (session(model).run(None, feeds)[output] for model in (original, quantized))
    return np.linalg.norm(got - want) / np.linalg.norm(want)


def two_layers():
    return parse(
        """(float[batch, T, 64] x) => (float[batch, T, 64] y) {
          a = MatMul(x, w)  b = Add(a, bias)  r = Relu(b)  y = MatMul(r, v)
        }""",
        w=weights(64, 256),
        bias=normal(256),
        v=weights(256, 64),
    )


@pytest.mark.parametrize("form", FORMS)
def test_a_row_is_the_same_alone_and_in_any_batch(form):
    result = quantize_all(two_layers(), **FORMS[form])
    x = normal(6, 2, 64, seed=1)
    assert error(two_layers(), result, {"x": x}) < (0.2 if form == "4 bits" else 0.03)
    x[0], x[1], x[2], x[3, 0, 5], x[4, 1, 9] = abs(x[0]), 1000 * x[1], 0, np.nan, -np.inf
    run = session(result).run
    (together,) = run(None, {"x": x})
    for row in 0, 1, 2, 5:
        (alone,) = run(None, {"x": x[row : row + 1]})
        np.testing.assert_allclose(together[row], alone[0], atol=1e-5 * abs(alone).max())
    assert np.isfinite(together[3, 1]).all() and np.isfinite(together[4, 0]).all()
    assert run(None, {"x": x[:0]})[0].shape == (0, 2, 64)


@pytest.mark.parametrize("activation", ["Identity", "Softplus"])
def test_one_nan_makes_its_own_row_nan(activation):
    text = f"(float[n, 64] x) => (float[n, 64] y) {{ a = {activation}(x)  y = MatMul(a, w) }}"
    x = normal(65, 64)
    x[range(64), range(64)] = np.nan
    (y,) = session(quantize_all(parse(text, w=weights(64, 64)))).run(None, {"x": x})
    assert np.isnan(y[:64]).all() and np.isfinite(y[64]).all()


@pytest.mark.parametrize("data", [None, {"x": 2 * normal(64, 64)}])
def test_an_unfused_gelu_gets_more_levels_than_a_gate(data):
    def zero_point(body):
        text = f"(float[n, 64] x) => (float[n, 64] y) {{ {body}  y = MatMul(a, w) }}"
        result = quantize_all(parse(text, w=weights(64, 64), one=np.float32(1)), data)
        (name,) = (node.input[2] for node in result.graph.node if node.op_type == "QuantizeLinear")
        (found,) = (tensor for tensor in result.graph.initializer if tensor.name == name)
        return onnx.numpy_helper.to_array(found)

    assert zero_point("e = Erf(x)  s = Add(e, one)  a = Mul(x, s)") <= 32
    assert zero_point("t = Tanh(x)  s = Softmax(t)  c = Sin(x)  a = Mul(s, c)") == 128


def test_a_deep_product_does_not_overflow_its_sums():
    depth = 150_000
    text = f"(float[n, {depth}] x) => (float[n, 8] y) {{ y = MatMul(x, w) }}"
    w = np.ones((depth, 8), np.float32)
    w[1::2] = 0
    model, x = parse(text, w=w), np.ones((1, depth), np.float32)
    x[0, 1] = -1e-3
    positive = parse(text.replace("y = MatMul(x", "r = Relu(x) y = MatMul(r"), w=w)
    for each in model, positive:
        assert error(each, quantize_all(each), {"x": x}) < 0.02


ENDS = {
    "y = Identity(c)": "[n, 4, 4, 4]",
    "y = Flatten(c)": "[n, 64]",
    "y = Relu(c)": "[n, 4, 4, 4]",
    "y = GlobalAveragePool(c)": "[n, 4, 1, 1]",
    "y = Concat<axis = 1>(c, r)": "[n, 20, 4, 4]",
    "s = Sigmoid(c)  y = Mul(c, s)": "[n, 4, 4, 4]",
    """y = If(go) <then_branch = a () => (float[n, 4, 4, 4] p) { p = Neg(c) },
                   else_branch = b () => (float[n, 4, 4, 4] q) { q = Abs(c) }>""": "[n, 4, 4, 4]",
}


@pytest.mark.parametrize("static", [False, True])
@pytest.mark.parametrize("end", ENDS)
def test_an_output_is_not_rounded(end, static):
    model = parse(
        f"""(float[n, 16, 4, 4] x, bool go) => (float{ENDS[end]} y) {{
          b = Conv(x, w)  r = Relu(b)  c = Conv(r, v)  {end}
        }}""",
        w=weights(16, 16, 1, 1),
        v=abs(weights(4, 16, 1, 1)),
    )
    data = [{"x": normal(1, 16, 4, 4, seed=i), "go": np.array(i % 2 == 0)} for i in range(16)]
    result = quantize_all(model, data, static=static)
    (y,) = session(result).run(None, {"x": normal(256, 16, 4, 4), "go": np.array(True)})
    assert op_types(result)["QuantizeLinear"] == 2
    assert len(np.unique(y[:, :4] if y.ndim > 2 else y)) > 1000


def test_scores_beyond_the_calibrated_ones_survive():
    model = parse(
        """(float[n, 64] x) => (float[n, 1] y) { a = MatMul(x, w) t = Tanh(a) y = MatMul(t, v) }""",
        w=weights(64, 256),
        v=weights(256, 1),
    )
    x = normal(2000, 64)
    x = x[session(model).run(None, {"x": x})[0][:, 0].argsort()]
    result = quantize_all(model, {"x": x[:500:8]}, static=True)
    assert error(model, result, {"x": x[-20:]}) < 0.03


def detector(end):
    return parse(
        f"""(float[1, 8, 4, 4] x) => (float[1, 8, 4, 4] y) {{
          a = Conv(x, w)  b = Conv(x, v)  {end}
        }}""",
        w=weights(4, 8, 1, 1),
        v=weights(4, 8, 1, 1, seed=1),
        pixels=np.float32(300),
        units=np.float32([300] * 4 + [1] * 4).reshape(8, 1, 1),
    )


@pytest.mark.parametrize(
    "end",
    [
        "boxes = Mul(a, pixels)  scores = Sigmoid(b)  y = Concat<axis = 1>(boxes, scores)",
        "c = Concat<axis = 1>(a, b)  s = Sigmoid(c)  y = Mul(s, units)",
    ],
)
def test_an_8_bit_output_is_refused_if_its_parts_cannot_share_a_scale(end):
    data = {"x": normal(16, 8, 4, 4)}
    with pytest.raises(PlanishError, match="parts of the output 'y' cannot share one 8-bit scale"):
        quantize_all(detector(end), data, static=True, convert_interface=True)
    feeds, result = {"x": data["x"][:1]}, quantize_all(detector(end), data, static=True)
    want, got = (session(each).run(None, feeds)[0] for each in (detector(end), result))
    assert abs(want - got)[:, 4:].max() < 0.02


def test_an_8_bit_output_may_join_parts_of_like_size():
    model = detector("scores = Sigmoid(b)  y = Concat<axis = 1>(a, scores)")
    result = quantize_all(model, {"x": normal(16, 8, 4, 4)}, static=True, convert_interface=True)
    assert result.graph.node[-1].op_type == "DequantizeLinear"


@pytest.mark.parametrize("rounds_output", [False, True])
@pytest.mark.parametrize("size", [0, 1e-9])
@pytest.mark.parametrize(
    ("shape", "layer"),
    [
        ("1, 5", "m = MatMul(x, w)  y = Add(m, b)"),
        ("5", "m = MatMul(x, w)  y = Add(row, m)"),
        ("5", "y = Gemm<beta = 0.5>(x, w, b)"),
        ("5", "y = Gemm(x, w, b)"),
        ("5", "s = Sign(x)  t = ReduceMax(s)  u = Mul(t, b)  y = Gemm(x, w, u)"),
    ],
)
def test_a_pruned_column_keeps_its_bias(shape, layer, size, rounds_output):
    w, b = weights(64, 32), normal(32)
    w[:, 3], b[3] = size * w[:, 3], 2.5
    text = f"(float[{shape}, 64] x) => (float[{shape}, 32] y) {{ {layer} }}"
    model = parse(text, w=w, b=b, row=b[None])
    data = [{"x": normal(*map(int, shape.split(",")), 64, seed=i)} for i in range(16)]
    result = quantize_all(model, data, static=True, convert_interface=rounds_output)
    want, got = (session(each).run(None, data[0])[0][..., 3] for each in (model, result))
    np.testing.assert_allclose(got, want, atol=0.05)


@pytest.mark.parametrize("layer", ["y = MatMul(x, w)", "y = Gemm(x, w, b)"])
def test_a_mean_that_moves_into_the_bias_fits_32_bits(layer):
    text = f"(float[n, 64] x) => (float[n, 64] y) {{ {layer} }}"
    model, data = parse(text, w=weights(64, 64), b=normal(64)), 100 + 1e-4 * normal(400, 64)
    result = quantize_all(model, {"x": data}, static=True)
    assert error(model, result, {"x": data}) < 1e-3


@pytest.mark.parametrize("static", [False, True])
@pytest.mark.parametrize("taken", [[False], [True], [False, True]])
@pytest.mark.parametrize(
    ("shape", "layer"),
    [
        ("1, 16, 4, 4", "Conv<pads = [1, 1, 1, 1]>(x, {})"),
        ("1, 64", "Gemm<transB = 1>(x, {}, bias)"),
        ("1, 64", "MatMul(x, {})"),
    ],
)
def test_layers_in_a_branch_that_the_data_may_not_take(shape, layer, taken, static):
    sizes = tuple(map(int, shape.split(",")))
    kernel = (16, 16, 3, 3) if len(sizes) == 4 else (64, 64)
    model = parse(
        f"""(float[{shape}] x, bool c) => (float[{shape}] y) {{
          o = {layer.format("v")}
          y = If(c) <
            then_branch = a () => (float[{shape}] t) {{ p = {layer.format("w")}  t = Relu(p) }},
            else_branch = b () => (float[{shape}] e) {{ e = Tanh(o) }}>
        }}""",
        w=weights(*kernel) / 3,
        v=weights(*kernel, seed=1) / 3,
        bias=normal(64),
    )
    data = [{"x": normal(*sizes, seed=i), "c": np.array(c)} for i in range(8) for c in taken]
    result = quantize_all(model, data, static=static)
    for c in False, True:
        assert error(model, result, {"x": data[0]["x"], "c": np.array(c)}) < 0.05


@pytest.mark.parametrize("options", [{}, {"static": True}, {"bits": 4}, {"max_error": 0.01}])
@pytest.mark.parametrize("padding", ["padding = Equal(counts, zero)", "padding = IsNaN(e)"])
def test_nan_at_padding_that_the_model_drops_later(padding, options):
    model = parse(
        f"""(float[1, 8, 64] x, float[1, 8, 1] counts) => (float[1, 8, 64] y) {{
          sums = Mul(x, counts)  means = Div(sums, counts)
          h = MatMul(means, w)  s = Sin(h)  b = Add(s, one)  e = MatMul(b, v)
          {padding}  y = Where(padding, zero, e)
        }}""",
        w=weights(64, 64),
        v=weights(64, 64, seed=1),
        zero=np.float32(0),
        one=np.float32(1),
    )
    counts = np.float32([1] * 6 + [0] * 2).reshape(1, 8, 1)
    data = [{"x": normal(1, 8, 64, seed=i), "counts": counts} for i in range(16)]
    result = quantize_all(model, data, **options)
    assert result.ByteSize() < 0.5 * model.ByteSize()
    assert error(model, result, data[0]) < (0.15 if options.keys() - {"static"} else 0.02)


def test_a_static_model_keeps_an_infinite_mask():
    model = parse(
        """(float[n, 64] x) => (float[n, 64] y) {
          a = MatMul(x, w)  m = Add(a, mask)  p = Softmax(m)  y = MatMul(p, v)
        }""",
        w=weights(64, 64),
        v=weights(64, 64, seed=1),
        mask=np.float32([0] * 8 + [-np.inf] * 56),
    )
    data = {"x": normal(64, 64)}
    assert error(model, quantize_all(model, data, static=True), data) < 0.03


def test_data_on_which_the_model_gives_only_nan_is_refused():
    text = "(float[n, 64] x) => (float[n, 64] y) { l = Log(x)  y = MatMul(l, w) }"
    with pytest.raises(PlanishError, match="'y' comes out as NaN"):
        quantize_all(parse(text, w=weights(64, 64)), {"x": normal(8, 64)})


def test_quantised_weights_never_replace_their_source(planish, tmp_path):
    onnx.save(two_layers(), path := tmp_path / "model.onnx")
    (link := tmp_path / "link.onnx").hardlink_to(path)
    for output in path, link:
        said = planish("quantize", path, "-o", output, status=1).err
        assert "it is an input of this command" in said
    assert onnx.load(path) == two_layers()


@pytest.mark.filterwarnings("error::RuntimeWarning", "ignore:the answers change")
@pytest.mark.parametrize("options", [{}, {"static": True}, {"bits": 4}])
@pytest.mark.parametrize("huge", [np.finfo(np.float32).max, 1e20, np.inf, np.nan])
def test_huge_weights_stay_in_floats_with_what_they_feed(huge, options):
    """The second layer is too small for weights alone, so it leaves the selection."""
    first = weights(4, 16, 3, 3)
    first[0, 0, 1, 1] = huge
    model = parse(
        """(float[n, 16, 6, 6] x) => (float[n, 4, 4, 4] y, float[n, 16, 4, 4] z) {
          a = Conv(x, first)  b = Conv(a, second)  nan = IsNaN(b)  y = Where(nan, a, b)
          z = Conv(x, other)
        }""",
        first=first,
        second=weights(4, 4, 1, 1),
        other=weights(16, 16, 3, 3),
    )
    data = {"x": normal(8, 16, 6, 6)}
    result = quantize_all(model, data, **options)
    assert result.ByteSize() < 0.6 * model.ByteSize()
    kept = stored(result, onnx.TensorProto.FLOAT)
    assert any(np.array_equal(first, each, equal_nan=True) for each in kept)
    assert error(model, result, data, output=1) < 0.15
