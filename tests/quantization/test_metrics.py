"""Which outputs an error budget holds for, and by which measure."""

from pathlib import Path

import numpy as np
import onnx
import pytest

import planish
from planish.checking.measuring.quality import Qualities
from planish.checking.metrics import Metric
from planish.execution.loaded_model import LoadedModel
from tests.helpers.fitting import normal, parse
from tests.quantization.models import weights

EXPORTS = Path(__file__).parents[1] / "transforms" / "surgery" / "cache" / "exports"


def qualities(output, body, metric=None):
    text = f"(float[n, 64] x, int64[n] ids) => ({output}) {{ {body} }}"
    constants = {"w": weights(64, 64), "narrow": weights(64, 4), "one": weights(64, 1)}
    return Qualities(LoadedModel.open(parse(text, axes=np.int64([2]), **constants)), metric)


@pytest.mark.parametrize(
    ("output", "body", "metric"),
    [
        ("float[n, 64] forecast", "forecast = MatMul(x, w)", Metric.RELATIVE),
        ("float[n, 4] y", "y = MatMul(x, narrow)", Metric.RELATIVE),
        ("float[n, 4] logits", "logits = MatMul(x, narrow)", Metric.KL),
        ("float[n, 1] logits", "logits = MatMul(x, one)", Metric.RELATIVE),
        ("float[n, 64] y", "y = Softmax(x)", Metric.KL),
        ("float[n, 64] y", "y = LogSoftmax(x)", Metric.KL),
        ("float[n, 64, 1] y", "p = Softmax(x)  y = Unsqueeze(p, axes)", Metric.RELATIVE),
        ("float[n, 4] y", "a = MatMul(x, narrow)  y = Sigmoid(a)", Metric.RELATIVE),
        ("float[n, 64] y", "e = Gather(w, ids)  y = Gemm<transB = 1>(e, w)", Metric.KL),
        ("float[n, 64] pooled", "pooled = Tanh(x)", Metric.COSINE),
        ("float[n, 64] y", "y = LpNormalization(x)", Metric.COSINE),
        (
            "float[n, 64] y",
            "s = Mul(x, x) m = ReduceMean(s) r = Sqrt(m) y = Div(x, r)",
            Metric.COSINE,
        ),
        ("float[n, 64] y", "s = Mul(x, x) y = Sqrt(s)", Metric.RELATIVE),
        ("float[n, 4] past_due", "past_due = MatMul(x, narrow)", Metric.RELATIVE),
    ],
)
def test_kl_is_only_for_what_is_shown_to_be_a_distribution(output, body, metric):
    found = qualities(f"{output}, int64[n] same", f"{body}  same = Identity(ids)").outputs
    assert [each.metric for each in found.values()] == [metric, Metric.MISMATCH]


def test_a_recurrent_state_is_no_embedding_under_any_name():
    model = parse(
        """(float[t, 1, 64] x) => (float[1, 1, 64] hidden) {
          y, hidden = RNN<hidden_size = 64>(x, w, w)
        }""",
        w=weights(1, 64, 64),
    )
    assert Qualities(LoadedModel.open(model)).outputs["hidden"].metric is Metric.RELATIVE


def error(found, before, after):
    found.add({}, {"y": before}, {"y": after})
    return found.worst[1].error


def test_a_change_of_length_counts_for_embeddings():
    x, found = normal(8, 64), qualities("float[n, 64] y", "y = LpNormalization(x)")
    assert error(found, x, 1.1 * x) == pytest.approx(0.1**2 / 2, rel=1e-3)
    assert found.outputs["y"].as_data()["cosine"] == pytest.approx(1)


def test_kl_of_a_single_score_is_that_of_yes_and_no():
    wanted = 0.5 * np.log(0.5 / 0.75) + 0.5 * np.log(0.5 / 0.25)
    logit = qualities("float[n, 1] y", "y = MatMul(x, one)", Metric.KL)
    assert error(logit, np.zeros((1, 1)), np.log([[3.0]])) == pytest.approx(wanted)
    probability = qualities("float[n, 64] y", "y = Sigmoid(x)", Metric.KL)
    assert error(probability, np.full((1, 64), 0.5), np.full((1, 64), 0.75)) == pytest.approx(
        wanted
    )


def test_scores_do_not_hide_behind_the_boxes_beside_them():
    body = "boxes = MatMul(x, narrow)  scores = Sigmoid(x)  y = Concat<axis = 1>(boxes, scores)"
    before = np.hstack([np.full((3, 4), 500.0), np.full((3, 64), 0.5)])
    after = np.hstack([np.full((3, 4), 505.0), np.full((3, 64), 0.25)])
    assert error(qualities("float[n, 68] y", body), before, after) == pytest.approx(0.5)


def test_a_sample_of_another_shape_counts_as_wrong():
    found, x = qualities("float[n, 64] y", "y = Relu(x)"), normal(2, 64)
    assert [error(found, x, after) for after in (x, x, x, x[:1])] == [0, 0, 0, 0.25]


def test_a_sequence_is_measured_too():
    found = qualities("seq(float[n, 64]) y", "y = SequenceConstruct(x, x)")
    x = normal(2, 64)
    assert error(found, [x, x], [x, 0 * x]) == pytest.approx(0.5**0.5)


@pytest.mark.parametrize("max_opset", [None, 23])
@pytest.mark.parametrize("name", ["mistral_dynamo", "gptneox_torchscript"])
def test_a_cache_is_told_by_the_graph_under_any_name(name, max_opset):
    step = planish.optimize(EXPORTS / f"{name}.onnx", kv_cache=True, max_opset=max_opset)
    first, *cache = (port.name for port in step.graph.output)
    renamed = planish.optimize(step, rename={old: f"out{i}" for i, old in enumerate(cache)})
    assert cache and list(Qualities(LoadedModel.open(renamed)).outputs) == [first]


def test_states_that_attention_pools_are_no_cache():
    model = parse(
        """(float[n, t, 64] x) => (float[n, 1, 64] y, float[n, t, 64] present) {
          present = Tanh(x)  s = MatMul(present, w)  r = Transpose<perm = [0, 2, 1]>(s)
          p = Softmax(r)  y = MatMul(p, present)
        }""",
        w=weights(64, 1),
    )
    onnx.checker.check_model(model)
    assert list(Qualities(LoadedModel.open(model)).outputs) == ["y", "present"]
