"""Parts that feed each other. The encoder and decoders here copy a text."""

import json
import re

import numpy as np
import onnx
import pytest

import planish as api
from planish.checking.inputs.samples import SampleReader
from planish.execution.loaded_model import LoadedModel
from planish.quantization.calibration import calibrate
from planish.raw_data.chain import Chain
from planish.raw_data.choices import TokenChoices
from planish.raw_data.options import with_raw_data
from planish.raw_data.preparing import RawSettings
from tests.helpers.fitting import normal
from tests.quantization.test_own_text import counting
from tests.raw_data.models import EYE, WORDS, add_tokenizer, ids, saved, settings, written

TEXTS = [f"{letter} b c" for letter in "defghijk"]
OWN, CROSS = "past_key_values.0.decoder.key", "past_key_values.0.encoder.key"
WEIGHTS = {"table": EYE, "zero": np.array(0), "one": np.array(1), "two": np.array(2)}


def step(tag, has_past):
    """Scores the source's token at each new position. The names end in `tag`."""
    pasts = f'own = Concat<axis = 2>("{OWN}", new)  cross = Identity("{CROSS}")'
    first = "own = Identity(new)  cross = Unsqueeze(encoder_hidden_states, heads)"
    text = f"""x = Gather(table, input_ids)  new = Unsqueeze(x, heads)
      {pasts if has_past else first}
      shape = Shape(own)  end = Gather(shape, two)  size = Shape(x)  count = Gather(size, one)
      start = Sub(end, count)  places = Range(start, end, one)
      read = Gather<axis = 2>(cross, places)  flat = Squeeze(read, heads)  y = MatMul(flat, head)"""
    names = "x|new|own|cross|shape|end|size|count|start|places|read|flat|y"
    return re.sub(rf"\b({names})\b", rf"\g<1>{tag}", text)


def copier(folder, head=EYE):
    weights = WEIGHTS | {"heads": np.array([1]), "head": 20 * head + normal(32, 32) / 10}
    text = (
        "(int64[b, m] input_ids) => (float[b, m, 32] states) { states = Gather(table, input_ids) }"
    )
    saved(folder / "encoder_model.onnx", text, table=EYE)
    tokens, states = "int64[b, n] input_ids", "float[b, m, 32] encoder_hidden_states"
    pasts = f'float[b, 1, p, 32] "{OWN}", float[b, 1, m, 32] "{CROSS}"'
    own, cross = '"present.0.decoder.key"', '"present.0.encoder.key"'
    outputs = f"float[b, n, 32] logits, float[b, 1, t, 32] {own}"
    all_outputs = f"{outputs}, float[b, 1, m, 32] {cross}"
    ends = f"logits = Identity(y)  {own} = Identity(own)"
    models = {
        "decoder_model": f"""({tokens}, {states}) => ({all_outputs})
          {{ {step("", False)} {ends} {cross} = Identity(cross) }}""",
        "decoder_with_past_model": f"""({tokens}, {pasts}) => ({outputs})
          {{ {step("", True)} {ends} }}""",
        "decoder_model_merged": f"""({tokens}, {states}, {pasts}, bool[1] use_cache_branch)
          => ({all_outputs}) {{ logits, {own}, {cross} = If(use_cache_branch) <
          then_branch = a () => (y1, own1, cross1) {{ {step("1", True)} }},
          else_branch = b () => (y2, own2, cross2) {{ {step("2", False)} }}> }}""",
    }
    for name, text in models.items():
        saved(folder / f"{name}.onnx", text, **weights)
    add_tokenizer(folder)
    settings(folder, "generation_config", decoder_start_token_id=0, eos_token_id=ids("[SEP]")[0])
    return sorted(folder.glob("*.onnx"))


@pytest.fixture
def given(tmp_path):
    return {"data": [str(written(tmp_path / "texts.txt", "\n".join(TEXTS)))]}


def samples(path, given):
    return SampleReader(LoadedModel.open(path).inputs).read(given["data"])


def test_each_decoder_gets_what_the_encoder_gives_and_what_it_wrote(tmp_path, given):
    chain = Chain.open(paths := copier(tmp_path), given, calibrates=True)
    first, merged, later, encoder = (samples(path, chain.given_for(path)) for path in paths)
    source = ids("[CLS] d b c [SEP]")
    assert first[0].feeds["input_ids"].tolist() == [[0, *source[:-1]]]
    assert (first[0].feeds["encoder_hidden_states"] == EYE[source]).all()
    assert [s.feeds["input_ids"].item() for s in later[:4]] == source[:-1]
    assert (later[3].feeds[OWN] == EYE[[0, *source[:3]]]).all()
    assert (later[3].feeds[CROSS] == EYE[source]).all()
    assert {s.feeds["use_cache_branch"].item() for s in merged} == {False, True}
    held_out = [
        {s.place.split(",")[0] for s in each if s.is_held_out}
        for each in (first, merged, later, encoder)
    ]
    assert len(held_out[0]) == 2 and held_out == held_out[:1] * 4


def test_a_lone_decoder_finds_the_others_beside_it(tmp_path, given):
    _, _, later, encoder = copier(tmp_path)
    assert len(samples(later, with_raw_data(given, later))) == 4 * len(TEXTS)
    encoder.unlink()
    with pytest.raises(api.PlanishError, match="needs an encoder"):
        api.quantize(later, **given)


def test_both_branches_of_a_merged_decoder_are_calibrated(tmp_path, given, monkeypatch):
    found = []
    watching = lambda *arguments: found.append(calibrate(*arguments)) or found[0]  # noqa: E731
    monkeypatch.setattr("planish.quantization.driver.calibrate", watching)
    result = api.quantize(copier(tmp_path)[1], static=True, **given)
    [head] = (each for layer, each in found[0].statistics.items() if len(layer.inputs) == 2)
    assert head.count == 6 * (5 + 2)  # six whole texts, and two single steps of each
    [branching] = (node for node in result.graph.node if node.op_type == "If")
    for branch in branching.attribute:
        assert "QuantizeLinear" in {node.op_type for node in branch.g.node}


def test_the_chain_is_measured_in_words(tmp_path, given):
    paths = copier(tmp_path / "a")
    confused = EYE.copy()
    confused[ids("b")] = EYE[ids("z")]
    results = dict(zip(paths, copier(tmp_path / "b", confused), strict=True))
    split, merged = Chain.open(paths, given, calibrates=True).measure(results)
    assert merged.parts == ["encoder_model.onnx", "decoder_model_merged.onnx"]
    assert len(split.parts) == 3 and split.warning and not split.is_same
    assert "on 2 held-out samples: 2 of 6 words changed, in 2 of the texts" in str(split)
    assert str(merged).endswith("decoder_model_merged.onnx: as above.")
    assert merged.token_agreement == pytest.approx(2 / 3)


def test_a_folders_report_has_the_chain(tmp_path, given, planish):
    copier(tmp_path / "in")
    shown = planish(
        "quantize", tmp_path / "in", tmp_path / "out", "--json", "--data", *given["data"]
    )
    chains = json.loads(shown.out)["chains"]
    assert [(each["count"], each["changed"], each["held_out"]) for each in chains] == [
        (6, 0, True)
    ] * 2


@pytest.mark.parametrize("kv_cache", [False, True])
def test_a_causal_model_goes_on_with_each_text_only_for_calibration(tmp_path, given, kv_cache):
    onnx.save(api.optimize(counting(), kv_cache=kv_cache), model := tmp_path / "model.onnx")
    add_tokenizer(tmp_path)
    prompt = ids("[CLS] d b c [SEP]")
    assert samples(model, with_raw_data(given, model))[0].feeds["words"].tolist() == [prompt]
    [text] = samples(model, with_raw_data(given, model, calibrates=True))[0].feeds["words"]
    assert text.tolist() == [*prompt, *(n % len(WORDS) for n in range(4, 35))]


def test_a_causal_model_is_measured_in_tokens(tmp_path, given):
    old, new = tmp_path / "model.onnx", tmp_path / "new.onnx"
    for path in old, new:
        onnx.save(api.optimize(counting(), kv_cache=True), path)
    add_tokenizer(tmp_path)
    [result] = Chain.open([old], given, calibrates=True).measure({old: new})
    assert str(result) == "model.onnx, on 2 held-out samples: all 64 tokens are the same."


def test_a_fixed_batch_of_padded_texts_is_not_continued(tmp_path, given):
    old, new = tmp_path / "model.onnx", tmp_path / "new.onnx"
    onnx.save(cached := api.optimize(counting(), kv_cache=True), old)
    batch = cached.graph.input[0].type.tensor_type.shape.dim[0].dim_param
    onnx.save(api.optimize(cached, dim=f"{batch}=2"), new)
    add_tokenizer(tmp_path)
    assert Chain.open([old], given, calibrates=True).measure({old: new}) == []


def test_a_head_gets_its_backbones_features(tmp_path, given):
    def stages(folder, factor):
        text = "(int64[b, m] words) => (float[b, m, 32] deep) { deep = Gather(table, words) }"
        head = "(float[b, m, 32] deep) => (float[b, m, 32] y) { y = Neg(deep) }"
        other = "(float[b, 4] noise) => (float[b, 4] y) { y = Neg(noise) }"
        backbone = saved(folder / "z.onnx", text, table=factor * EYE)
        return [saved(folder / "a.onnx", head), saved(folder / "b.onnx", other), backbone]

    paths = stages(tmp_path, 1)
    add_tokenizer(tmp_path)
    chain = Chain.open(paths, given, calibrates=True)
    features = samples(paths[0], chain.given_for(paths[0]))[0].feeds["deep"]
    assert (features == EYE[ids("[CLS] d b c [SEP]")]).all()
    assert "data" not in chain.given_for(paths[1])
    [result] = chain.measure({paths[2]: stages(tmp_path / "new", 1.5)[2]})
    assert (
        str(result) == "z.onnx + a.onnx, on 2 held-out samples: the relative error of 'y' is 0.5."
    )
    assert result.warning and not result.is_same


@pytest.mark.parametrize(
    ("table", "prefix"),
    [
        ({"forced_bos_token_id": 0}, [[0]]),
        ({"forced_decoder_ids": [[1, 9]], "no_timestamps_token_id": 9}, [[9]]),
        (
            {
                "forced_decoder_ids": [[1, None], [2, 7]],
                "lang_to_id": {"<|en|>": 4, "<|fr|>": 5},
                "task_to_id": {"transcribe": 7, "translate": 6},
                "no_timestamps_token_id": 9,
            },
            [[4, 5], [7], [9]],
        ),
    ],
)
def test_the_first_tokens_come_from_the_settings(tmp_path, table, prefix):
    banned = {"suppress_tokens": [11], "begin_suppress_tokens": [10]}
    settings(tmp_path, "generation_config", decoder_start_token_id=2, **banned, **table)
    choices = TokenChoices.beside(tmp_path / "model.onnx", RawSettings({}, calibrates=True))
    assert (choices.start, choices.prefix) == (2, prefix)
    best = [choices.allowed(np.arange(12.0)[None], n).argmax() for n in range(len(prefix) + 2)]
    assert best == [*map(max, prefix), 9, 10]
