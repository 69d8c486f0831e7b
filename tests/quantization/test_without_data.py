"""Without data, the weights and a run on generated inputs show which layers 8 bits would wreck."""

import numpy as np
import pytest

import planish
from tests.helpers.fitting import normal, op_types, parse
from tests.quantization.models import error, weights

PORTS = "(float[1, 64, 32] x) => (float[1, 64, 32] y)"


def filters(seed):
    return normal(64, 64, 1, seed=seed) / 8


def wide_layers(model):
    result, report = planish.quantize(model, return_report=True)
    assert planish.quantize(model) == result
    return result, [layer["name"] for layer in report["layers"] if layer["bits"] > 8]


def oscillator(end):
    """The first layer sets a phase, so its small error becomes a large one."""
    return parse(
        f"""{PORTS} {{
          a = Conv(x, u)  phase = Mul(a, gain)  c = Sin(phase)
          d = Conv(c, v)  e = Tanh(d)  f = Conv(e, w)  y = {end}(f)
        }}""",
        u=filters(0),
        v=filters(1),
        w=filters(2),
        gain=np.float32(100),
    )


def test_a_gross_error_on_generated_inputs_widens_the_layer_that_causes_it():
    result, wide = wide_layers(model := oscillator("Tanh"))
    assert wide == ["phase"]
    assert error(model, result, {"x": normal(1, 64, 32, seed=5)}) < 0.03


def test_scores_of_generated_inputs_are_no_evidence():
    assert wide_layers(oscillator("Sigmoid"))[1] == []


def test_products_give_up_their_activations_before_their_bits():
    gain = np.where(np.arange(512) == 3, 300, 1).astype(np.float32)
    w = weights(512, 512)
    w[3] = 0
    ports = "(float[1, 256, 512] x) => (float[1, 256, 512] y)"
    text = f"{ports} {{ a = Mul(x, gain)  b = Abs(a)  y = MatMul(b, w) }}"
    assert op_types(planish.quantize(parse(text, gain=gain**0, w=w)))["MatMulInteger"]
    result, wide = wide_layers(model := parse(text, gain=gain, w=w))
    assert not wide and error(model, result, {"x": normal(1, 256, 512, seed=5)}) < 0.02


def test_layers_are_ranked_with_rounded_lengths_held_equal():
    model = parse(
        """(float[1, 64, 32] x) => (float[1, 64, 32, n] y) {
          a = Conv(x, u)  phase = Mul(a, gain)  c = Sin(phase)  d = Conv(c, v)
          [length] e = Conv(x, w)  f = Abs(e)  g = ReduceMax<keepdims = 0>(f)  h = Mul(g, many)
          i = Ceil(h)  r = Range(one, i, one)  s = Div(r, i)  t = Unsqueeze(d, last)  y = Mul(t, s)
        }""",
        u=filters(0),
        v=filters(1),
        w=filters(2),
        gain=np.float32(100),
        many=np.float32(300),
        one=np.float32(1),
        last=np.array([3]),
    )
    assert wide_layers(model)[1] == ["phase"]


@pytest.mark.parametrize(("outlier", "wide"), [(1, []), (30, ["front"])])
def test_weights_with_outliers_are_wide_before_a_recurrent_layer(outlier, wide):
    u = normal(64, 64, 3) / 64
    u[:, 0, 0] = outlier / 64
    model = parse(
        """(float[1, 64, 9] x) => (float[7, 1, 1, 64] y) {
          [front] c = Conv(x, u)  t = Transpose<perm = [2, 0, 1]>(c)
          y = LSTM<hidden_size = 64>(t, w, r)
        }""",
        u=u,
        w=normal(1, 256, 64) / 8,
        r=normal(1, 256, 64, seed=1) / 8,
    )
    assert wide_layers(model)[1] == wide
