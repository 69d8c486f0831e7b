"""What the figures of a quantised model rest on, and where they were measured."""

import json

import numpy as np
import onnx
import pytest

import planish as api
from planish.checking.measuring.side_by_side import SideBySide
from planish.checking.metrics import FLOORS, Metric
from planish.execution import engine_names
from planish.execution.runtime import OnnxRuntimeRunner
from tests.helpers.fitting import normal, parse, run
from tests.helpers.programs import need_runtime
from tests.quantization import models
from tests.quantization.models import texts, weights

LANGUAGE = models.language_model()
DECODER = parse(
    """(int64[batch, length] ids) => (float[batch, length, 128] logits) {
      x = Gather(table, ids)  q = MatMul(x, w)
      seen = Attention<is_causal = 1, q_num_heads = 2, kv_num_heads = 2>(q, x, x)
      logits = MatMul(seen, head)
    }""",
    23,
    table=normal(128, 64),
    w=weights(64, 64),
    head=weights(64, 128),
)


@pytest.fixture(autouse=True)
def _few_rounds(monkeypatch):
    monkeypatch.setattr("planish.checking.measuring.timing._MOST_ROUNDS", 5)


def report_of(*arguments, **options):
    return api.quantize(*arguments, return_report=True, **options)[1]


def test_it_names_the_runtime_the_samples_and_the_forms():
    data = texts(9)
    data["attention_mask"][:, 20:] = 0
    report = report_of(LANGUAGE, data)
    version = engine_names.installed_version("onnxruntime")
    assert report["runtime"] == {"name": "onnxruntime", "version": version, "threads": 1}
    basis = {"samples": 3, "source": "given", "held_out": True, "positions": 60}
    assert report["measured_on"] == basis
    assert sum(form["layers"] for form in report["forms"]) == len(report["layers"])
    assert report["outputs"]["logits"]["floor"] == 0.1


def test_the_targets_runtime_is_measured():
    report = report_of(LANGUAGE, texts(8), target=need_runtime("openvino"))
    assert report["runtime"]["name"] == "openvino" and report["time_ratio"] > 0
    assert 0 < report["outputs"]["logits"]["kl"] < 0.1


def test_a_runtime_that_is_not_installed_gets_no_time(monkeypatch):
    absent = engine_names.RUNTIMES["openvino"]._replace(module="absent")
    monkeypatch.setitem(engine_names.RUNTIMES, "openvino", absent)
    report = report_of(LANGUAGE, texts(8), target="openvino")
    assert report["runtime"]["name"] == "onnxruntime" and report["time_ratio"] is None
    assert any("OpenVINO is not installed" in note for note in report["notes"])


def test_a_float_model_that_fails_on_the_target_gives_an_error_but_no_time(monkeypatch):
    monkeypatch.setattr(SideBySide, "why_before_fails", lambda self: "OpenVINO: no such op")
    report = report_of(LANGUAGE, texts(8), target=need_runtime("openvino"))
    assert report["runtime"]["name"] == "openvino" and report["time_ratio"] is None
    assert report["outputs"]["logits"]["kl"] > 0 and "no such op" in " ".join(report["notes"])


def test_figures_of_answers_are_not_printed_for_generated_inputs(planish, tmp_path):
    model = parse(
        "(float[n, 64] x) => (float[n, 64] logits) { logits = MatMul(x, w) }", w=weights(64, 64)
    )
    onnx.save(model, path := tmp_path / "m.onnx")
    text = planish("quantize", path, tmp_path / "q.onnx").out
    assert "on generated inputs" in text and "--data would" in text and "KL" not in text
    report = json.loads(planish("quantize", path, tmp_path / "q.onnx", "--json").out)
    assert report["outputs"]["logits"]["generated"]
    assert report["measured_on"]["source"] == "generated"


@pytest.mark.parametrize("kv_cache", [False, True])
def test_a_decoder_of_the_last_token_is_measured_at_every_position(kv_cache):
    ids = np.random.default_rng(0).integers(0, 128, (3, 6))
    options = {"output_slice": "logits[:, -1]"}
    report = report_of(DECODER, {"ids": ids}, kv_cache=kv_cache, **options)
    assert report["measured_on"]["positions"] == 6

    small = api.quantize(DECODER, {"ids": ids}, **options)
    old = run(DECODER, ids[1:2])[0][0]
    new = np.concatenate([run(small, ids[1:2, :end])[0] for end in range(1, 7)])
    true_error = np.linalg.norm(new - old) / np.linalg.norm(old)
    assert report["outputs"]["logits"]["relative_error"] == pytest.approx(true_error, rel=0.05)


def test_so_is_a_decoder_without_its_head():
    ids = np.random.default_rng(0).integers(0, 128, (3, 6))
    report = report_of(DECODER, {"ids": ids}, outputs="seen", output_slice="seen[:, -1:]")
    assert report["measured_on"]["positions"] == 6


def test_a_models_own_text_is_named_as_such():
    assert report_of(DECODER)["measured_on"]["source"] == "own text"


def test_a_voice_is_measured_with_its_noise_and_its_lengths_held():
    voice = parse(
        """(float[n, 64] x) => (float[m] wave) {
          h = MatMul(x, w)  d = Abs(h)  rounded = Ceil(d)
          total = ReduceSum<keepdims = 0>(rounded)  time = Range(zero, total, one)
          noise = RandomNormalLike(time)  level = ReduceMean<keepdims = 0>(d)
          wave = Mul(noise, level)
        }""",
        w=10 * weights(64, 64),
        zero=np.float32(0),
        one=np.float32(1),
    )
    report = report_of(voice, {"x": normal(12, 4, 64)})
    wave, lengths = report["outputs"].values()
    assert 0 < wave["error"] < 0.01 and wave["other_shapes"] == 0
    assert 0.001 < lengths["error"] < 0.05


def test_a_detectors_candidates_are_compared_in_one_order():
    detector = parse(
        """(float[1, 64] x) => (float[1, 64] boxes) {
          scores = MatMul(x, w)  best, places = TopK(scores, k)  boxes = Gather(anchors, places)
        }""",
        w=weights(64, 512),
        k=np.int64([64]),
        anchors=normal(512),
    )
    boxes, scores = report_of(detector, {"x": normal(12, 64)})["outputs"].values()
    assert boxes["error"] == 0 and 0.001 < scores["error"] < 0.05


def test_a_search_runs_the_float_model_once_on_each_sample(monkeypatch):
    def counting(self, feeds, seeds=()):
        runs.append(self.model.proto is not None)
        return plain(self, feeds, seeds)

    runs, plain = [], OnnxRuntimeRunner.run
    monkeypatch.setattr(OnnxRuntimeRunner, "run", counting)
    api.quantize(LANGUAGE, texts(8), max_error=0.002)
    assert runs.count(True) <= 8 + 2 < runs.count(False)


def test_a_miss_of_the_floor_is_said_with_its_cause(monkeypatch):
    monkeypatch.setitem(FLOORS, Metric.KL, 1e-6)
    with pytest.warns(UserWarning, match="past the floor of 1e-06.*do without bits=4"):
        api.quantize(LANGUAGE, texts(8), bits=4)


def test_the_hint_never_names_an_opset_that_the_forms_cannot_have():
    gelu = "h = Div(x, root)  e = Erf(h)  f = Add(e, one)  g = Mul(x, f)  a = Mul(g, half)"
    model = parse(
        f"(float[n, 512] x) => (float[n, 512] y) {{ {gelu}  y = MatMul(a, w) }}",
        17,
        w=weights(512, 512),
        **{name: np.float32(x) for name, x in {"root": 2**0.5, "one": 1, "half": 0.5}.items()},
    )
    assert [report_of(model, bits=bits)["max_opset_hint"]["opset"] for bits in (8, 4)] == [20, 21]
    assert report_of(model, max_opset=23)["max_opset_hint"] is None
