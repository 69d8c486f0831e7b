"""Each kind of layer gets its form, and still computes about the same."""

import numpy as np
import onnx
import onnxruntime as ort
import pytest
from onnx import TensorProto

import planish
from planish.execution.engines import engines_for
from planish.execution.loaded_model import LoadedModel
from tests.helpers.fitting import normal, op_types, parse, ports, run
from tests.helpers.programs import need_runtime
from tests.quantization import models
from tests.quantization.models import error, images, quantize_all, stored, texts, weights

LANGUAGE, CONVOLUTIONAL = models.language_model(), models.convolutional()
NEW_TEXTS, NEW_IMAGES = texts(seed=1), images(seed=1)


def opset(model):
    return model.opset_import[0].version


def test_8_bits_need_no_data_and_store_a_tied_head_once():
    result = quantize_all(LANGUAGE)
    assert op_types(result)["MatMulInteger"] == 3 and opset(result) == 17
    assert sorted(x.shape for x in stored(result, TensorProto.INT8)) == [
        (64, 512),
        (256, 64),
        (512, 64),
    ]
    assert ports(result.graph.input) == ports(LANGUAGE.graph.input)
    assert ports(result.graph.output) == ports(LANGUAGE.graph.output)
    assert error(LANGUAGE, result, NEW_TEXTS) < 0.03


def test_data_lowers_the_error_of_4_bits():
    plain, calibrated = (quantize_all(LANGUAGE, data, bits=4) for data in (None, texts()))
    assert len(stored(calibrated, TensorProto.INT4)) == 2 and opset(calibrated) == 21
    assert error(LANGUAGE, calibrated, NEW_TEXTS) < 0.9 * error(LANGUAGE, plain, NEW_TEXTS)


def test_convolutions_are_static():
    result = quantize_all(CONVOLUTIONAL, images())
    assert opset(result) == 13 and not op_types(result)["MatMulInteger"]
    producers = {node.output[0]: node.op_type for node in result.graph.node}
    taken = (name for node in result.graph.node if node.op_type == "Conv" for name in node.input)
    assert set(map(producers.get, taken)) == {"DequantizeLinear"}
    assert error(CONVOLUTIONAL, result, NEW_IMAGES) < 0.02


def test_static_everywhere():
    result = quantize_all(LANGUAGE, texts(), static=True)
    assert op_types(result)["QuantizeLinear"] >= 3 and not op_types(result)["MatMulInteger"]
    assert error(LANGUAGE, result, NEW_TEXTS) < 0.05


def test_neighbouring_weights_cannot_saturate_and_portable_ones_have_7_bits():
    for levels in stored(quantize_all(LANGUAGE), TensorProto.INT8):
        by_depth = (levels.T if len(levels) == models.VOCABULARY else levels).astype(int)
        assert np.abs(by_depth[::2] + by_depth[1::2]).max() <= 128
    for model, data in (LANGUAGE, texts()), (CONVOLUTIONAL, images()):
        levels = stored(quantize_all(model, data, portable=True), TensorProto.INT8)
        assert max(np.abs(x).max() for x in levels) == 63


@pytest.mark.parametrize("pattern", ["up", "u?", "up_weights", "a"])
def test_exclude(pattern):
    result = quantize_all(LANGUAGE, exclude=[pattern])
    assert [x.shape for x in stored(result, TensorProto.FLOAT) if x.size > 256] == [(64, 512)]


def test_a_table_keeps_its_row_of_zeros():
    table = normal(64, 32) + 3
    table[0] = 0
    model = parse("(int64[n] i) => (float[n, 32] y) { y = Gather(table, i) }", table=table)
    for bits in 8, 4:
        session = ort.InferenceSession(quantize_all(model, bits=bits).SerializeToString())
        (rows,) = session.run(None, {"i": np.arange(-1, 2)})
        assert not rows[1].any() and np.allclose(
            rows, table[[-1, 0, 1]], atol=0.5 if bits == 4 else 0.03
        )


@pytest.mark.parametrize("options", [{}, {"bits": 4}, {"static": True}])
def test_in_branches_and_loops_on_a_default_session(options):
    model = parse(
        """(float[2, 64] x, bool c) => (float[2, 64] y) {
          y = If(c) <
            then_branch = t () => (float[2, 64] a) { a = MatMul(x, w) },
            else_branch = e () => (float[2, 64] b) {
              b = Loop(trips, "", x) <body = l (int64 i, bool go, float[2, 64] h)
                  => (bool on, float[2, 64] next) {
                on = Identity(go)
                p = Gemm<transB = 1>(h, v)
                next = Tanh(p)
              }>
            }>
        }""",
        w=weights(64, 64),
        v=weights(64, 64, seed=1),
        trips=np.array(20),
    )
    model.graph.node[0].attribute[1].g.node[0].input[0] = "n"
    model.graph.input.append(onnx.helper.make_tensor_value_info("n", TensorProto.INT64, []))
    data = [{"x": normal(2, 64, seed=i), "c": i % 2 == 0, "n": 2} for i in range(32)]
    result = quantize_all(model, data, **options)
    assert len(stored(result, TensorProto.INT4 if "bits" in options else TensorProto.INT8)) == 2
    sessions = [ort.InferenceSession(m.SerializeToString()) for m in (model, result)]
    for sample in data[:2]:
        want, got = (s.run(None, {k: np.array(v) for k, v in sample.items()})[0] for s in sessions)
        assert np.linalg.norm(got - want) < (0.2 if "bits" in options else 0.05) * np.linalg.norm(
            want
        )


def test_half_precision_keeps_its_interface():
    text = "(float16[n, 64] x) => (float16[n, 64] y) { y = MatMul(x, w) }"
    model = parse(text, w=weights(64, 64).astype(np.float16))
    result = quantize_all(model)
    assert stored(result, TensorProto.INT8) and ports(result.graph.output) == ["y:float16[n,64]"]
    assert error(model, result, {"x": normal(4, 64).astype(np.float16)}) < 0.03


def test_inputs_that_barely_vary():
    model = parse("(float[n, 64] x) => (float[n, 64] y) { y = MatMul(x, w) }", w=weights(64, 64))
    data = {"x": 100 * normal(64) + 1e-4 * normal(64, 64)}
    assert error(model, quantize_all(model, data), data) < 1e-3


def test_the_same_input_gives_the_same_bytes_and_stays_unchanged():
    before = LANGUAGE.SerializeToString()
    results = {quantize_all(LANGUAGE, texts(), max_size="70kB").SerializeToString() for _ in "ab"}
    assert len(results) == 1 and LANGUAGE.SerializeToString() == before


def test_shapes_and_cuts():
    result = quantize_all(
        LANGUAGE, texts(), outputs="d", rename="ids=tokens", dim={"batch": 1, "seq": 32}
    )
    assert ports(result.graph.output) == ["d:float[1,32,64]"]
    assert ports(result.graph.input)[0] == "tokens:int64[1,32]"


def test_the_published_minilm_beats_plain_dynamic_quantisation(minilm):
    result, ids = (
        quantize_all(minilm),
        np.array([[101, 1996, 4937, 2938, 2006, 1996, 13523, 102]]),
    )
    assert result.ByteSize() < 0.26 * minilm.stat().st_size
    feeds = {"ids": ids, "mask": np.ones_like(ids), "types": np.zeros_like(ids)}
    assert error(onnx.load(minilm), result, feeds) < 0.07


def test_a_disabled_form_gives_way_to_the_next():
    result = quantize_all(LANGUAGE, disable="quantize-per-token")
    assert len(stored(result, TensorProto.INT8)) == 3 and op_types(result)["MatMul"] == 3


def test_channels_that_are_seldom_active_keep_their_weights():
    model = parse(
        "(float[b, 64, 64] x) => (float[b, 64, 64] y) { y = MatMul(x, w) }", w=weights(64, 64)
    )
    x = np.abs(normal(64, 64, 64))
    x[..., 0] *= 100
    x[..., 24:] = 0
    x[40:, 0, 24:] = 30
    result = quantize_all(model, {"x": x})
    assert error(model, result, {"x": x[40:, :1].repeat(64, 1)}) < 0.02


@pytest.mark.parametrize(
    ("attributes", "taps"),
    [("strides = [2]", 3), ("pads = [2, 1], dilations = [2]", 3), ("group = 1", 1)],
)
def test_a_faint_passage_of_sound_keeps_its_detail_in_any_batch(attributes, taps):
    original = parse(
        f"(float[n, 128, t] x) => (float[n, 256, u] y) {{ y = Conv<{attributes}>(x, w) }}",
        w=weights(256, 128, taps),
    )
    loud = normal(8, 128, 40) + 1
    result = quantize_all(original, {"x": loud})
    assert op_types(result)["MatMulInteger"] == 1
    faint = normal(1, 128, 23) / 10
    assert error(original, result, {"x": faint}) < 0.03
    together = run(result, np.concatenate([faint, 100 * loud[:1, :, :23]]))[0]
    assert np.array_equal(together[:1], run(result, faint)[0])


@pytest.mark.parametrize("form", ["static", "all_activations"])
def test_a_static_convolution_meets_a_class_token_on_openvino(form):
    original = parse(
        """(float[batch, 3, 8, 8] x) => (float[batch, 5, 32] y) {
          patches = Conv<strides = [4, 4]>(x, w, b)
          flat = Reshape(patches, shape)
          tokens = Transpose<perm = [0, 2, 1]>(flat)
          count = Shape<end = 1>(x)
          sizes = Concat<axis = 0>(count, ones)
          first = Expand(token, sizes)
          all = Concat<axis = 1>(first, tokens)
          normal = LayerNormalization(all, b)
          y = MatMul(normal, head)
        }""",
        w=weights(32, 3, 4, 4),
        b=normal(32),
        shape=np.array([0, 32, -1]),
        ones=np.array([1, 1]),
        token=normal(1, 1, 32),
        head=weights(32, 32),
    )
    engine = engines_for(need_runtime("openvino"))[0]
    result = planish.quantize(original, images(), target="openvino", check=False, **{form: True})
    assert op_types(result)["QuantizeLinear"] == 2
    got, [want] = (
        engine(LoadedModel.open(result)).run(NEW_IMAGES)["y"],
        run(original, NEW_IMAGES["x"]),
    )
    assert np.linalg.norm(got - want) < 0.05 * np.linalg.norm(want)
