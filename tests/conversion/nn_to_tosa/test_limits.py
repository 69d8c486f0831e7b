"""Models at the bounds of TOSA's specification, which Arm's reference model enforces."""

import itertools

import numpy as np
import pytest

from planish.conversion.nn_to_tosa.conversion import ConvertNnToTosa
from planish.formats import models
from planish.support.errors import PlanishError
from planish.transforms.rewrite.run import Run
from tests.conversion.nn_to_tosa.reference import assert_agree, both_results, count, need_tools
from tests.helpers.fitting import normal, parse

LOWEST, HIGHEST = -(2**31), 2**31 - 1


def module_of(text, opset=21, **weights):
    return models.load(parse(text, opset, **{k: np.asarray(v) for k, v in weights.items()}))


@pytest.fixture
def run(tmp_path):
    need_tools()
    return lambda module, *inputs: both_results(module, list(inputs), tmp_path)


def assert_right(run, module, *inputs, levels=0):
    expected, results, text = run(module, *inputs)
    assert_agree(expected, results, levels=levels)
    return text


@pytest.mark.parametrize(
    ("layer", "shape", "filters", "axis"),
    [
        ("m = MatMul(a, b) c = Add(m, bias)", [1, 70_000], (70_000, 2), 1),
        ("c = Conv(a, b, bias)", [1, 9000, 4, 4], (2, 9000, 4, 4), 0),
        ("c = ConvTranspose(a, b, bias)", [1, 70_000, 1, 1], (70_000, 2, 1, 1), 1),
    ],
)
def test_a_sum_that_can_overflow_is_split(run, layer, shape, filters, axis):
    module = module_of(
        f"""(int8{shape} x) => (int8{[1, 2, 1, 1][: len(shape)]} y) {{
          a = DequantizeLinear(x, s, low) b = DequantizeLinear<axis = {axis}>(w, each)
          {layer} y = QuantizeLinear(c, t, zero) }}""",
        w=np.full(filters, 127, "i1"),
        each=np.float32([0.01, 0.004]),
        bias=np.float32([-9000, 30_000]),
        s=np.float32(0.01),
        t=np.float32(4000),
        low=np.int8(-128),
        zero=np.int8(0),
    )
    text = assert_right(run, module, np.full(shape, 127, "i1"), levels=1)
    assert "xf32" not in text.read_text()


def test_a_deep_product_of_two_activations_is_split(run):
    module = module_of(
        """(int8[1, 40000] x, int8[40000] w) => (int8[1] y) {
          a = DequantizeLinear(x, s, low) b = DequantizeLinear(w, s, low)
          c = MatMul(a, b) y = QuantizeLinear(c, t, low) }""",
        s=np.float32(0.01),
        t=np.float32(2000),
        low=np.int8(-128),
    )
    inputs = np.full((1, 40_000), 127, "i1"), np.full(40_000, 127, "i1")
    assert "xf32" not in assert_right(run, module, *inputs, levels=1).read_text()


def test_a_bias_does_not_overflow_a_sum_that_fits(run):
    module = module_of(
        """(int8[1, 60000] x) => (int8[1, 1] y) {
          a = DequantizeLinear(x, s, low) b = DequantizeLinear(w, s)
          m = MatMul(a, b) c = Add(m, bias) y = QuantizeLinear(c, t, low) }""",
        w=np.full((60_000, 1), 127, "i1"),
        bias=np.float32([100_000]),
        s=np.float32(0.01),
        t=np.float32(2000),
        low=np.int8(-128),
    )
    assert_right(run, module, np.full((1, 60_000), 127, "i1"), levels=1)


@pytest.mark.parametrize("exponent", [21, 22, 23, 30, 40])
def test_a_rescale_at_its_bound(run, exponent):
    module = module_of(
        """(int8[4] x) => (int8[4] y) {
          a = DequantizeLinear(x, s, own) y = QuantizeLinear(a, t, own) }""",
        s=np.float32(1),
        t=np.float32(2.0**-exponent),
        own=np.int8(-1),
    )
    assert_right(run, module, np.int8([-128, -1, 0, 127]))


@pytest.mark.parametrize(
    ("op", "width", "scale"),
    [
        ("RMSNormalization", 1, 1),
        ("RMSNormalization", 4, 2**-20),
        ("LayerNormalization", 4, 2**-20),
    ],
)
def test_a_normalization_of_equal_elements(run, op, width, scale):
    module = module_of(
        f"""(int8[2, {width}] x) => (int8[2, {width}] y) {{
          a = DequantizeLinear(x, s) b = {op}<epsilon = 0.0625>(a, g)
          y = QuantizeLinear(b, t, zero) }}""",
        23,
        s=np.float32(scale),
        g=np.ones(width, "f"),
        t=np.float32(0.02),
        zero=np.int8(0),
    )
    assert_right(run, module, np.int8([[64] * width, [0] * width]), levels=1)


def test_a_softmax_of_very_coarse_levels(run):
    module = module_of(
        """(int8[1, 3] x) => (int8[1, 3] y) {
          a = DequantizeLinear(x, s) b = Add(a, a) c = Softmax(b)
          y = QuantizeLinear(c, t, low) }""",
        s=np.float32(1e20),
        t=np.float32(1 / 255),
        low=np.int8(-128),
    )
    assert_right(run, module, np.int8([[-128, 5, 4]]), levels=1)


def test_a_power_of_any_two_numbers(run):
    numbers = [0, 0.3, 1, 2, 3, np.inf, np.nan]
    signed = [*numbers, *(-np.float32(n) for n in numbers)]
    x, exponent = np.float32(list(itertools.product(signed, signed))).T.copy()
    text = f"(float[{len(x)}] x, float[{len(x)}] e) => (float[{len(x)}] y) {{ y = Pow(x, e) }}"
    _, (result,), _ = run(module_of(text), x, exponent)
    with np.errstate(all="ignore"):
        np.testing.assert_allclose(result, np.power(x, exponent), 1e-5)


@pytest.mark.parametrize(
    ("body", "kind"),
    [("y = Mod(x, prime)", "int32"), ("y = Neg(x)", "int32"), ("y = Cast<to = 2>(x)", "uint8")],
)
def test_no_step_overflows_near_the_ends_of_32_bits(run, body, kind):
    module = module_of(f"(int32[4] x) => ({kind}[4] y) {{ {body} }}", prime=np.int32(HIGHEST))
    assert_right(run, module, np.int32([LOWEST, -5, 7, HIGHEST - 1]))


def test_the_last_update_of_an_element_wins(run):
    ports = "(float[3, 2] x, int64[4, {}] i, float[4, 2] u) => (float[3, 2] y)"
    x, updates = normal(3, 2), normal(4, 2)
    module = module_of(ports.format(1) + "{ y = ScatterND(x, i, u) }")
    _, (result,), _ = run(module, x, np.int64([[2], [0], [-1], [0]]), updates)
    np.testing.assert_array_equal(result, [updates[3], x[1], updates[2]])
    module = module_of(ports.format(2) + "{ y = ScatterElements(x, i, u) }")
    _, (result,), _ = run(module, x, np.int64([[2, 1], [0, 1], [-1, 1], [0, 1]]), updates)
    wanted = [[updates[3, 0], x[0, 1]], [x[1, 0], updates[3, 1]], [updates[2, 0], x[2, 1]]]
    np.testing.assert_array_equal(result, wanted)


@pytest.mark.parametrize(("taps", "dilation"), [(2, 4096), (1, 9000)])
def test_the_farthest_dilation(run, taps, dilation):
    size = (taps - 1) * dilation + 2
    text = f"""(float[1, 1, {size}] x) => (float[1, 1, 2] y) {{
      y = Conv<dilations = [{dilation}]>(x, w) }}"""
    assert_right(run, module_of(text, w=normal(1, 1, taps)), normal(1, 1, size))


@pytest.mark.parametrize(
    ("text", "weights", "message"),
    [
        (
            "(float[1, 1, 6002] x) => (float[1, 1, 2] y) { y = Conv<dilations = [3000]>(x, w) }",
            normal(1, 1, 3),
            "size times its dilation",
        ),
        (
            "(uint8[1, 70000] x) => (int32[1, 1] y) { y = MatMulInteger(x, w) }",
            np.full((70_000, 1), 127, "i1"),
            "its sums can reach 2,266,950,000",
        ),
        (
            "(uint8[1, 70000, 1] x) => (int32[1, 1, 1] y) { y = ConvInteger(x, w) }",
            np.full((1, 70_000, 1), 127, "u1"),
            "its sums can reach 2,266,950,000",
        ),
        (
            "(float[3] x) => (float[2] y) { y = Gather(x, w) }",
            np.int64([0, 3]),
            "index 3 is out of range",
        ),
        (
            "(int8[30000, 30000] x) => (int8[30000, 30000] y) { y = BitwiseAnd(x, w) }",
            np.int8(3),
            "less than 2 GiB",
        ),
    ],
    ids=["dilation", "product", "convolution", "index", "size"],
)
def test_what_passes_a_limit_is_refused(text, weights, message):
    with pytest.raises(PlanishError, match=message):
        ConvertNnToTosa().run_alone(module_of(text, w=weights), Run())


@pytest.mark.parametrize("tail", ["Relu(c)", "Transpose(c)", "Mul(c, k)", "Add(c, k)"])
def test_a_last_layer_gives_unrounded_floats(run, tail):
    """Also in a column whose scale is a millionth of its neighbour's."""
    module = module_of(
        f"""(int8[2, 16] x) => (float[2, 2] y) {{
          a = DequantizeLinear(x, s) b = DequantizeLinear<axis = 1>(w, each)
          c = MatMul(a, b) y = {tail} }}""",
        w=np.arange(32, dtype="i1").reshape(16, 2),
        each=np.float32([1, 1e-6]),
        s=np.float32(0.02),
        k=np.float32([[300, 1e-5], [0.01, 1e-7]]),
    )
    (expected,), (result,), text = run(module, np.arange(32, dtype="i1").reshape(2, 16))
    np.testing.assert_allclose(result, expected, 1e-5)
    assert (count(text, "conv2d"), count(text, "cast"), count(text, "rescale")) == (1, 1, 0)
