"""`--target onnxruntime-genai`. Without the library, the trial takes its steps on ONNX Runtime."""

import json
from collections import Counter
from unittest.mock import patch

import numpy as np
import onnx
import onnxruntime as ort
import pytest

import planish as api
from planish.execution.child_process import ChildSession
from planish.execution.engines import Builtin
from planish.execution.loaded_model import LoadedModel
from planish.execution.session_setup import as_deployed
from planish.genai.step import StepMasks
from planish.genai.trial import GenerationTrial
from planish.support.errors import PlanishError
from tests.genai import decoders
from tests.genai.decoders import (
    CAUSAL,
    OWN_BLOCK,
    STRETCHED,
    TRIANGLE,
    TRIMMED,
    WITH_SINK,
    WORDS,
    window,
)
from tests.helpers import paths, programs

TARGET = "--target", "onnxruntime-genai"
TEXT = np.random.default_rng(1).integers(0, WORDS - 1, 20)


@pytest.fixture(autouse=True)
def _without_the_library(request):
    if "library" in request.fixturenames:
        yield
        return
    with patch.object(GenerationTrial, "_why_no_library", "the test does without it"):
        yield


@pytest.fixture
def library():
    programs.need_packages("onnxruntime_genai")
    session = "planish.execution.genai_session:GenaiSession"
    return lambda folder, *chunks: ChildSession(session, folder, as_deployed()).run(
        (), {"chunks": chunks, "room": 32}
    )


@pytest.fixture
def write(planish, tmp_path):
    def run(*flags, command="optimize", status=0, **decoder):
        model = decoders.saved(tmp_path / "in", **decoder)
        return planish(command, model, "-o", tmp_path / "out", *TARGET, *flags, status=status)

    return run


def config(folder):
    return json.loads((folder / "out" / "genai_config.json").read_text())


def all_nodes(path):
    nodes = onnx.load(path).graph.node
    return [*nodes, *(inner for node in nodes for a in node.attribute for inner in a.g.node)]


def attentions(folder):
    nodes = all_nodes(folder / "out" / "model.onnx")
    return [node for node in nodes if node.op_type.endswith("Attention")]


def attribute(node, name):
    return next((each.i for each in node.attribute if each.name == name), None)


def feeds(session, tokens, mask=None):
    mask = np.ones_like(tokens) if mask is None else mask
    given = {"input_ids": tokens, "attention_mask": mask, "position_ids": mask.cumsum(1) - 1}
    return {
        port.name: given[port.name]
        if port.name in given
        else np.zeros((len(tokens), 1, 0, 16), "int8" if "int8" in port.type else "f")
        for port in session.get_inputs()
    }


def alone(folder, text):
    """The original's logits after a text."""
    session = ort.InferenceSession(folder / "in" / "model.onnx")
    return session.run(["logits"], feeds(session, text[None]))[0][0, -1]


@pytest.mark.parametrize(
    ("mask", "size"),
    [(CAUSAL, None), (TRIANGLE, None), (TRIMMED, None), (OWN_BLOCK, None), (window(5), 5)],
)
def test_a_causal_mask_gives_a_cache_in_place(write, tmp_path, mask, size):
    assert "copies the cache" not in write("--check", mask=mask).err
    assert config(tmp_path)["search"]["past_present_share_buffer"]
    for node in attentions(tmp_path):
        assert (node.op_type, attribute(node, "do_rotary")) == ("GroupQueryAttention", 1)
        assert attribute(node, "local_window_size") == size
        assert node.input[1:3] == ["", ""], "it takes the merged product whole"
    logits = onnx.load(tmp_path / "out" / "model.onnx").graph.output[0]
    assert [size.dim_value for size in logits.type.tensor_type.shape.dim] == [0, 1, WORDS]


def test_a_window_beyond_any_trial_is_found(write, tmp_path):
    write("--no-check", mask=window(4096))
    assert {attribute(node, "local_window_size") for node in attentions(tmp_path)} == {4096}


@pytest.mark.parametrize(
    ("decoder", "flags", "cause"),
    [
        ({"mask": WITH_SINK}, (), "is not shown to be only causal"),
        ({"angles": STRETCHED}, (), "not as a table of positions"),
        ({"depth": 12}, (), "the head size 12 is no multiple of 8"),
        ({}, ("--standard-ops",), "--standard-ops forbids"),
        ({}, ("--exact",), "--exact forbids"),
    ],
)
def test_other_models_keep_standard_attention(write, tmp_path, decoder, flags, cause):
    assert cause in write("--check", *flags, **decoder).err
    assert {node.op_type for node in attentions(tmp_path)} == {"Attention"}
    assert not config(tmp_path)["search"]["past_present_share_buffer"]


def test_the_cache_has_the_type_that_the_model_computes_in(write, tmp_path):
    write("--check", "--dtype", "fp16")
    assert config(tmp_path)["search"]["past_present_share_buffer"]
    past = onnx.load(tmp_path / "out" / "model.onnx").graph.input[-1]
    assert past.type.tensor_type.elem_type == onnx.TensorProto.FLOAT16


def test_a_rotation_that_the_kernel_lacks_stays_outside(write, tmp_path):
    write("--check", depth=8)
    assert [attribute(node, "do_rotary") for node in attentions(tmp_path)] == [None, None]


def test_a_table_of_positions_bounds_the_context(write, tmp_path):
    assert f"at most {decoders.PLACES} tokens" in write("--check", learned=True).err
    assert config(tmp_path)["model"]["context_length"] == decoders.PLACES


def test_padding_may_be_anywhere(write, tmp_path):
    write("--no-check", learned=True)
    mask = np.array([[0, 0, 1, 1, 1], [1, 0, 1, 0, 1], [1, 1, 0, 0, 0]])
    session = ort.InferenceSession(tmp_path / "out" / "model.onnx")
    tokens = TEXT[:15].reshape(3, 5)
    logits = session.run(["logits"], feeds(session, tokens, mask))[0]
    for row, is_real, got in zip(tokens, mask, logits, strict=True):
        np.testing.assert_allclose(got[0], alone(tmp_path, row[is_real == 1]), atol=1e-4)


@pytest.mark.parametrize(("mask", "flags"), [(window(5), ()), (CAUSAL, ("--standard-ops",))])
def test_the_library_takes_two_turns_and_a_padded_batch(write, tmp_path, library, mask, flags):
    assert "Tried on onnxruntime-genai" in write(*flags, mask=mask).out
    steps = library(tmp_path / "out", TEXT[None, :7], TEXT[None, 7:8], TEXT[None, 8:12])
    for end, (_, logits) in zip((7, 8, 12), steps, strict=True):
        np.testing.assert_allclose(logits[0, 0], alone(tmp_path, TEXT[:end]), atol=1e-4)
    batch = np.array([TEXT[:3], [*TEXT[3:5], WORDS - 1]])
    _, (tokens, logits) = library(tmp_path / "out", batch, None)
    wanted = alone(tmp_path, np.append(TEXT[3:5], tokens[1]))
    np.testing.assert_allclose(logits[1, 0], wanted, atol=1e-4)


def test_a_wrong_result_is_not_written(write, tmp_path):
    with patch.object(StepMasks, "window", return_value=3):
        assert "the output 'logits'" in write("--check", status=1).err
        assert "does not work, so it was not written" in write(status=1).err
    assert [path.name for path in tmp_path.iterdir()] == ["in"]


def test_quantized_weights_and_a_cache_in_8_bits(write, tmp_path, library):
    texts = np.random.default_rng(2).integers(0, WORDS, (16, 12))
    np.savez(data := tmp_path / "texts.npz", input_ids=texts, attention_mask=np.ones_like(texts))
    report = write("--cache-bits", "8", "--data", data, command="quantize").out
    assert "KL from the original" in report
    result = LoadedModel.open(tmp_path / "out" / "model.onnx")
    assert {attribute(node, "kv_cache_bit_width") for node in attentions(tmp_path)} == {8}
    assert "SkipSimplifiedLayerNormalization" in {node.op_type for node in all_nodes(result.path)}
    *_, (_, logits) = library(tmp_path / "out", TEXT[None, :-1], TEXT[None, -1:])
    wanted = alone(tmp_path, TEXT)
    assert np.linalg.norm(logits[0, 0] - wanted) < 0.1 * np.linalg.norm(wanted)
    given = feeds(session := ort.InferenceSession(result.path), TEXT[None])
    levels = Builtin(result).run(given)["present.0.key"].astype(int)
    assert np.abs(levels - session.run(["present.0.key"], given)[0]).max() <= 1
    assert 64 < np.abs(levels).max() <= 128


def test_a_single_token_has_a_branch_on_the_same_weights(write, tmp_path):
    write("--all-activations", "--no-check", command="quantize")
    options = ort.SessionOptions()
    options.optimized_model_filepath = fused = str(tmp_path / "fused.onnx")
    options.graph_optimization_level = ort.GraphOptimizationLevel.ORT_ENABLE_EXTENDED
    session = ort.InferenceSession(tmp_path / "out" / "model.onnx", options)
    products = [node for node in all_nodes(fused) if "MatMul" in node.op_type]
    assert {node.op_type for node in products} == {"MatMulIntegerToFloat"}
    assert set(Counter(node.input[1] for node in products).values()) == {2}
    assert "DynamicQuantizeLinear" in {node.op_type for node in all_nodes(fused)}

    def logits(*tokens):
        return session.run(["logits"], feeds(session, np.array(tokens)[:, None]))[0][0, 0]

    wanted = alone(tmp_path, np.array([3]))
    assert np.linalg.norm(logits(3) - wanted) < 0.04 * np.linalg.norm(wanted)
    assert np.array_equal(logits(3, 4), logits(3, 5, 6))


@pytest.mark.parametrize("flags", [("--bits", "4"), ("--disable", "quantize-one-token")])
def test_other_results_have_no_branch(write, tmp_path, flags):
    write("--all-activations", "--no-check", *flags, command="quantize")
    assert "If" not in {node.op_type for node in all_nodes(tmp_path / "out" / "model.onnx")}


def test_the_interpreter_reads_a_cache_in_8_bits_as_the_runtime_does(write, tmp_path):
    np.savez(data := tmp_path / "texts.npz", input_ids=TEXT[None], attention_mask=[[1] * len(TEXT)])
    write("--cache-bits", "8", "--data", data)
    result = LoadedModel.open(tmp_path / "out" / "model.onnx")
    given = feeds(session := ort.InferenceSession(result.path), TEXT[None])
    wanted = session.run(["logits"], given)[0]
    np.testing.assert_allclose(Builtin(result).run(given)["logits"], wanted, atol=2e-3)


def test_the_files_beside_the_model_come_along(planish, tmp_path):
    """As in the hub's cache: they are links, and the model is in a folder `onnx`."""
    model = decoders.saved(tmp_path / "in" / "onnx")
    (tmp_path / "blob").write_text("the tokenizer")
    (tmp_path / "in" / "tokenizer.json").symlink_to(tmp_path / "blob")
    own = {
        "max_position_embeddings": 64,
        "eos_token_id": 5,
        "bos_token_id": 1,
        "pad_token_id": None,
    }
    (tmp_path / "in" / "config.json").write_text(json.dumps(own), encoding="utf-8-sig")
    later = {"eos_token_id": [6, 7], "do_sample": True, "temperature": 0.5}
    (tmp_path / "in" / "generation_config.json").write_text(json.dumps(later))
    for _ in range(2):
        assert not planish("optimize", model, "-o", tmp_path / "out", *TARGET, "--no-check").err
    copy, written = tmp_path / "out" / "tokenizer.json", config(tmp_path)
    assert not copy.is_symlink() and copy.read_text() == "the tokenizer"
    ids = [written["model"][f"{kind}_token_id"] for kind in ("bos", "eos", "pad")]
    assert (ids, written["model"]["context_length"]) == ([1, [6, 7], 6], 64)
    assert written["search"].items() >= {"do_sample": True, "temperature": 0.5}.items()


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("{", "config.json: error: it is not valid JSON"),
        ('{"n_positions": "many"}', "'n_positions' must be a number"),
        ('{"eos_token_id": "end"}', "'eos_token_id' must be a whole number"),
        ('{"eos_token_id": 400}', "has 400 as 'eos_token_id'"),
    ],
)
def test_a_bad_configuration_is_named(write, tmp_path, text, cause):
    (tmp_path / "in").mkdir()
    (tmp_path / "in" / "config.json").write_text(text)
    assert cause in write(status=1).err
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize(
    ("flags", "decoder", "cause"),
    [
        ((), {"extra_input": ", float[b, 3] image"}, "it takes 'image'"),
        (("--dim", "s=4"), {}, "must both be open"),
        (("--rename", "logits=y"), {}, "leave out --rename"),
        (("--output-slice", "logits[:, 0]"), {}, "leave out --output-slice"),
        (("--cache-bits", "8"), {"mask": WITH_SINK}, "needs a cache that is updated in place"),
    ],
)
def test_refusals(write, tmp_path, flags, decoder, cause):
    assert cause in write(*flags, status=1, **decoder).err
    assert not (tmp_path / "out").exists()


def test_a_budget_does_not_cover_the_cache(write):
    flags = "--cache-bits", "8", "--max-size", "1MB"
    assert "give only one" in write(*flags, command="quantize", status=1).err


def test_inspect_knows_what_the_library_gives(planish, tmp_path):
    model = decoders.saved(tmp_path, extra_input=", float[b, 3] image")
    assert "'image'" in planish("inspect", model, *TARGET).out


def test_a_folder_is_for_this_target_and_the_commands(planish, tmp_path):
    model = decoders.saved(tmp_path)
    file = "-o", tmp_path / "out.onnx"
    assert "writes a folder" in planish("optimize", model, *file, *TARGET, status=1).err
    assert "applies only to" in planish("optimize", model, *file, "--cache-bits", 8, status=1).err
    assert "would be lost" in planish("optimize", model, "-o", tmp_path, *TARGET, status=1).err
    with pytest.raises(PlanishError, match="only the commands take it"):
        api.optimize(model, target=TARGET[1])


@pytest.mark.slow
@pytest.mark.parametrize("name", ["gptneox_dynamo", "opt_dynamo", "mpt_torchscript"])
def test_a_plain_export_gets_a_cache(planish, tmp_path, name):
    model = paths.ROOT / "tests/transforms/surgery/cache/exports" / f"{name}.onnx"
    said = planish("optimize", model, "-o", tmp_path / "out", *TARGET, "--check")
    assert config(tmp_path)["model"]["decoder"]["num_hidden_layers"] == 2
    assert "the batch is fixed at 1" in said.err, "it takes no positions"
