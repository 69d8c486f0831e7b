"""All layers are ranked in one run, whose variants merge. A run for each layer is the judge."""

import numpy as np
import onnx
import pytest

import planish
from planish.quantization import sensitivity
from tests.helpers.fitting import normal, parse
from tests.quantization.models import weights

DEPTH, LOUD = 12, 7


def residual_layers(x, y):
    """Each adds a little to the stream, and one of them much more than the others."""
    names = [x, *(f"h{i}" for i in range(1, DEPTH)), y]
    layer = "[layer{0}] p{0} = MatMul({1}, w{0})  t{0} = Tanh(p{0})  {2} = Add({1}, t{0})"
    return "\n".join(layer.format(i, names[i], names[i + 1]) for i in range(DEPTH))


WEIGHTS = {f"w{i}": weights(32, 32, seed=i) * (0.5 if i == LOUD else 0.1) for i in range(DEPTH)}
PLAIN = parse(
    f"(float[4, 32] x, bool go) => (float[4, 32] y) {{ {residual_layers('x', 'y')} }}", **WEIGHTS
)
IN_A_BRANCH = parse(
    f"""(float[4, 32] x, bool go) => (float[4, 32] y) {{
      z = If(go) <then_branch = a () => (float[4, 32] deep) {{ {residual_layers("x", "deep")} }},
                  else_branch = b () => (float[4, 32] flat) {{ flat = Neg(x) }}>
      y = Sin(z)
    }}""",
    **WEIGHTS,
)
DATA = [{"x": normal(4, 32, seed=i), "go": np.array(True)} for i in range(16)]


def shares(model, monkeypatch, most_apart):
    monkeypatch.setattr(sensitivity, "_MOST_APART", most_apart)
    _, report = planish.quantize(model, DATA, bits=4, return_report=True)
    found = {layer["name"]: layer["share_of_error"] for layer in report["layers"]}
    return np.array([found[f"layer{i}"] for i in range(DEPTH)])


@pytest.mark.parametrize("model", [PLAIN, IN_A_BRANCH], ids=["plain", "in a branch"])
def test_merged_variants_rank_the_layers_as_separate_runs_do(model, monkeypatch):
    onnx.checker.check_model(model)
    monkeypatch.setattr("planish.checking.measuring.timing._MOST_ROUNDS", 5)
    merged, apart = (shares(model, monkeypatch, most) for most in (2, 10**6))
    assert not np.array_equal(merged, apart), "no variants were merged"
    assert merged.argmax() == apart.argmax() == LOUD
    # A share is an estimate. One step of precision changes a layer's loss 4 to 64 times.
    assert np.abs(np.log2(merged / apart)).max() < 1
