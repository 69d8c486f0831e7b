"""By default the result stays within the floor, and rounds only the activations that gain time."""

import itertools
import warnings

import numpy as np
import pytest
from onnx import TensorProto

import planish
from planish.quantization.floor import FloorSearch
from planish.quantization.trials import Trials
from planish.support.min_cut import best_subset
from tests.helpers.fitting import normal, op_types, parse
from tests.quantization import models
from tests.quantization.models import error, quantize_all, stored, weights

WIDTH = 64
UNEVEN = np.where(np.arange(WIDTH) == 3, 3000, 1).astype(np.float32)


def filters(outputs, inputs, *kernel, seed=0):
    return normal(outputs, inputs, *kernel, seed=seed) / np.float32(
        np.sqrt(inputs * np.prod(kernel))
    )


def layers(report):
    return {layer["name"]: layer["form"] for layer in report["layers"]}


def pictures(count=12, seed=0):
    return {"x": normal(count, WIDTH, 16, 16, seed=seed)}


def three_convolutions(gain=1):
    """The middle one's input may have one huge channel, which the Sin keeps from being scaled."""
    gain = np.broadcast_to(gain, WIDTH).astype(np.float32)[:, None, None]
    return parse(
        f"""(float[n, {WIDTH}, 16, 16] x) => (float[n, {WIDTH}, 16, 16] y) {{
          [first] a = Conv<pads = [1, 1, 1, 1]>(x, u)  g = Mul(a, gain)  s = Sin(a)  b = Max(g, s)
          [middle] c = Conv<pads = [1, 1, 1, 1]>(b, v)  d = Relu(c)
          [last] y = Conv<pads = [1, 1, 1, 1]>(d, w)
        }}""",
        u=filters(WIDTH, WIDTH, 3, 3),
        v=filters(WIDTH, WIDTH, 3, 3, seed=1) * (gain == 1),
        w=filters(WIDTH, WIDTH, 3, 3, seed=2),
        gain=gain,
    )


def test_a_model_within_the_floor_is_measured_on_one_candidate(monkeypatch):
    measured, measure = set(), Trials.measure

    def noting(self, **options):
        measured.add((id(self._file.model.module), len(self.samples)))
        return measure(self, **options)

    monkeypatch.setattr(Trials, "measure", noting)
    _, report = planish.quantize(three_convolutions(), pictures(), return_report=True)
    assert set(layers(report).values()) == {"8 bits, static"} and len(measured) == 1


def test_only_the_layer_that_breaks_the_floor_keeps_float_activations():
    model = three_convolutions(UNEVEN)
    result, report = planish.quantize(model, pictures(), return_report=True)
    assert [name for name, form in layers(report).items() if "only" in form] == ["middle"]
    assert len(stored(result, TensorProto.INT8)) == 3 and not report["warnings"]
    assert error(model, result, pictures(4, seed=1)) < 0.05
    assert planish.quantize(model, pictures()) == result
    with pytest.warns(UserWarning, match="past the floor"):
        quantize_all(model, pictures())


def test_max_error_gives_up_activations_before_bits():
    model = three_convolutions(UNEVEN)
    result = planish.quantize(model, pictures(), max_error=0.02)
    assert result.ByteSize() < 0.27 * model.ByteSize()
    assert error(model, result, pictures(4, seed=1)) < 0.025


def test_max_error_may_take_16_bits_for_all_weights():
    text = f"(float[n, {WIDTH}] x) => (float[n, 16] y) {{ a = MatMul(x, w)  r = Relu(a)"
    model = parse(text + "  y = MatMul(r, v) }", w=weights(WIDTH, 256), v=weights(256, 16))
    result = planish.quantize(model, {"x": normal(32, WIDTH)}, max_error=0.001)
    assert len(stored(result, TensorProto.INT16)) == 2


def features():
    """One feature is in far larger units, and so has far smaller weights."""
    text = f"(float[n, {WIDTH}] x) => (float[n, 64] y) {{ [first] a = MatMul(x, w)  r = Relu(a)"
    w, v = weights(WIDTH, 64), weights(64, 64)
    w[3] *= 10 / 3000
    return parse(text + "  y = MatMul(r, v) }", w=w, v=v)


@pytest.mark.parametrize("data", [None, {"x": normal(32, WIDTH) * UNEVEN}])
def test_weights_get_wider_where_8_bits_wreck_them(data):
    result, report = planish.quantize(features(), data, return_report=True)
    assert [layer["name"] for layer in report["layers"] if layer["bits"] == 16] == ["first"]
    assert error(features(), result, {"x": normal(32, WIDTH, seed=1) * UNEVEN}) < 0.02


def test_weights_get_wider_also_where_floats_miss_the_floor(monkeypatch):
    load = FloorSearch._of_limit
    monkeypatch.setattr(FloorSearch, "_of_limit", lambda self, schemes: load(self, schemes) + 2)
    data = {"x": normal(32, WIDTH) * UNEVEN}
    with pytest.warns(UserWarning, match="float weights err"):
        _, report = planish.quantize(features(), data, return_report=True)
    assert [layer["name"] for layer in report["layers"] if layer["bits"] == 16] == ["first"]


@pytest.mark.parametrize("data", [None, {"x": normal(16, 1, 2048)}])
def test_a_log_spectrum_keeps_its_faint_bands(data):
    time, tones = np.arange(128), np.arange(1, 65)[:, None]
    waves = np.exp(2j * np.pi * tones * time / 128) * np.hanning(128)
    bands = np.maximum(1 - abs(tones - np.linspace(2, 62, 16)) / 4, 0)
    model = parse(
        """(float[n, 1, 2048] x) => (float[n, 31, 16] y) {
          a = Conv<strides = [64]>(x, cosines)  b = Conv<strides = [64]>(x, sines)
          c = Mul(a, a)  d = Mul(b, b)  p = Add(c, d)  t = Transpose<perm = [0, 2, 1]>(p)
          m = MatMul(t, bands)  y = Log(m)
        }""",
        cosines=np.float32(waves.real[:, None]),
        sines=np.float32(waves.imag[:, None]),
        bands=np.float32(bands),
    )

    def hum(noise):
        return {"x": np.float32(np.sin(np.arange(2048) / 3) + 1e-4 * noise)}

    result = planish.quantize(model, data and hum(data["x"]))
    assert error(model, result, hum(normal(4, 1, 2048, seed=1))) < (0.1 if data else 0.01)


@pytest.mark.parametrize(
    ("model", "data"),
    [(models.convolutional(), models.images()), (features(), None)],
    ids=["convolutions", "products"],
)
def test_tiny_layers_keep_float_activations(model, data):
    assert not op_types(planish.quantize(model, data))["QuantizeLinear"]


@pytest.mark.parametrize(("group", "gains"), [(1, True), (16, False)])
def test_narrow_groups_gain_nothing(group, gains):
    text = f"(float[n, {WIDTH}, 16, 16] x) => (float[n, {WIDTH}, 14, 14] y)"
    w = filters(WIDTH, WIDTH // group, 3, 3)
    model = parse(f"{text} {{ y = Conv<group = {group}>(x, w) }}", w=w)
    assert bool(op_types(planish.quantize(model, pictures(4)))["QuantizeLinear"]) == gains


def test_a_stem_that_gains_nothing_stays_in_integers_for_its_max_pool():
    model = parse(
        """(float[n, 1, 66, 66] x) => (float[n, 128, 30, 30] y) {
          [stem] a = Conv(x, v)  b = LeakyRelu(a)
          c = MaxPool<kernel_shape = [2, 2], strides = [2, 2]>(b)  [body] y = Conv(c, w)
        }""",
        v=filters(32, 1, 3, 3),
        w=filters(128, 32, 3, 3),
    )
    _, report = planish.quantize(model, {"x": normal(4, 1, 66, 66)}, return_report=True)
    assert list(layers(report).values()) == ["8 bits, static"] * 2


def test_a_depthwise_convolution_alone_gains_nothing_unless_the_profile_says_so(tmp_path):
    text = f"(float[n, {WIDTH}, 16, 16] x) => (float[n, {WIDTH}, 12, 12] y)"
    model = parse(f"{text} {{ y = Conv<group = {WIDTH}>(x, w) }}", w=filters(WIDTH, 1, 5, 5))
    assert not op_types(planish.quantize(model, pictures()))["QuantizeLinear"]
    profile = tmp_path / "device.toml"
    profile.write_text("[quantization.costs]\ndepthwise = 0.1\nborder = 0\nconversion = 0\nop = 0")
    assert op_types(planish.quantize(model, pictures(), target=profile))["QuantizeLinear"]
    profile.write_text("[quantization.costs]\nop = -1")
    with pytest.raises(planish.PlanishError, match="'op' must be a finite number"):
        planish.quantize(model, pictures(), target=profile)


@pytest.mark.parametrize("options", [{}, {"data": pictures(), "weights_only": True}])
def test_convolutions_with_8_bit_weights_only(options):
    result = planish.quantize(model := three_convolutions(), **options)
    assert not op_types(result)["QuantizeLinear"] and result.ByteSize() < 0.27 * model.ByteSize()
    assert error(model, result, pictures(2, seed=1)) < 0.02


def test_weights_only_covers_products_and_excludes_static():
    result = planish.quantize(models.language_model(), weights_only=True)
    assert op_types(result)["MatMul"] == 3 and len(stored(result, TensorProto.INT8)) == 3
    with pytest.raises(planish.PlanishError, match="rounds activations"):
        planish.quantize(three_convolutions(), pictures(), weights_only=True, static=True)


@pytest.mark.parametrize("has_data", [False, True])
def test_recurrent_weights_and_a_branch_that_no_sample_takes(has_data):
    model = parse(
        """(float[1, 64, 9] x, bool go) => (float[7, 1, 1, 64] y) {
          c = If(go) <
            then_branch = a() => (float[1, 64, 7] p) { p = Conv(x, u) },
            else_branch = b() => (float[1, 64, 7] q) { q = Conv(x, v) }>
          t = Transpose<perm = [2, 0, 1]>(c)
          y = LSTM<hidden_size = 64>(t, w, r)
        }""",
        u=filters(64, 64, 3),
        v=filters(64, 64, 3, seed=1),
        w=normal(1, 256, 64) / 8,
        r=normal(1, 256, 64, seed=1) / 8,
    )
    data = [{"x": normal(1, 64, 9, seed=i), "go": np.array(True)} for i in range(8)]
    result = planish.quantize(model, data if has_data else None)
    assert result.ByteSize() < 0.3 * model.ByteSize()
    assert error(model, result, data[0] | {"go": np.array(False)}) < 0.02


def test_labels_alone_have_a_floor():
    text = (
        f"(float[n, {WIDTH}] x) => (int64[n, 1] y) {{ a = MatMul(x, w)  y = ArgMax<axis = 1>(a) }}"
    )
    w = weights(WIDTH, 64)
    w[3] *= 10 / 3000
    model, x = parse(text, w=w), normal(256, WIDTH) * UNEVEN
    with warnings.catch_warnings(action="error"):
        _, report = planish.quantize(model, {"x": x}, return_report=True)
    assert report["outputs"]["y"]["mismatch"] < 0.03


@pytest.mark.parametrize("seed", range(20))
def test_the_cut_is_the_best_subset(seed):
    random = np.random.default_rng(seed)
    gains = dict(enumerate(random.integers(-9, 10, 7).tolist()))
    edges = [tuple(edge) for edge in random.integers(0, 7, (12, 3)).tolist()]

    def worth(chosen):
        return sum(map(gains.get, chosen)) - sum(
            c for a, b, c in edges if a in chosen and b not in chosen
        )

    subsets = (set(each) for size in range(8) for each in itertools.combinations(gains, size))
    assert best_subset(gains, edges) == max(subsets, key=worth)
