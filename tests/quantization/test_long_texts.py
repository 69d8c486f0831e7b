"""Memory on long texts, where the scores of attention grow with the square of the length."""

import tracemalloc

import numpy as np
import pytest

import planish
from planish.checking.inputs.samples import Sample
from planish.dialects.ops import attention
from planish.execution.engines import Builtin
from planish.execution.loaded_model import LoadedModel
from planish.quantization.observation import Observer
from tests.helpers.fitting import normal, parse
from tests.quantization.models import language_model, texts


def attending(fields, mask=""):
    return parse(
        f"""(float[1, 4, n, 8] q, float[1, 2, n, 8] k{mask and f", {mask} m"})
            => (float[1, 4, n, 8] y) {{ y = Attention<{fields}>(q, k, k{mask and ", m"}) }}""",
        23,
    )


def with_peak(function, *arguments, **keywords):
    tracemalloc.start()
    try:
        return function(*arguments, **keywords), tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize("mask", ["", "bool[n, n]", "float[1, n]"])
def test_attention_in_blocks_is_the_same_and_smaller(mask, monkeypatch):
    runner = Builtin(LoadedModel.open(attending("is_causal = 1, softcap = 5.0", mask)))
    feeds = {"q": normal(1, 4, 500, 8), "k": normal(1, 2, 500, 8)}
    feeds["m"] = normal(500, 500) > 0 if "bool" in mask else normal(1, 500)
    whole = runner.run(feeds)["y"]
    monkeypatch.setattr(attention, "_SCORES_AT_A_TIME", 1)
    found, peak = with_peak(runner.run, feeds)
    assert np.allclose(found["y"], whole, atol=1e-5) and peak < 4 * 500 * 500 * 4


def test_softmax_needs_one_array():
    runner = Builtin(LoadedModel.open(parse("(float[n, n] x) => (y) { y = Softmax(x) }")))
    x = normal(500, 500)
    assert with_peak(runner.run, {"x": x})[1] < 1.2 * x.nbytes


def test_a_long_text_is_ranked_on_its_first_real_tokens():
    feeds = texts(1, 400)
    feeds["attention_mask"][:, :200] = 0
    observer = Observer(LoadedModel.open(language_model()), [])
    short = observer.shortened(Sample(feeds, "")).feeds
    assert np.array_equal(short["ids"], feeds["ids"][:, 200:328]) and short["attention_mask"].all()


def test_ranking_holds_no_logits_of_long_texts(monkeypatch):
    from planish.quantization import sensitivity

    peaks, losses = [], sensitivity.losses

    def watched(*arguments):
        found, peak = with_peak(losses, *arguments)
        peaks.append(peak)
        return found

    monkeypatch.setattr(sensitivity, "losses", watched)
    planish.quantize(language_model(), texts(2, 4000), return_report=True)
    assert max(peaks) < 4000 * 512 * 4  # one activation of the whole text
