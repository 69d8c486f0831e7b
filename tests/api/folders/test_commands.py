"""The commands' options and reports, for a folder of several models."""

import json
from pathlib import Path
from unittest.mock import patch

import numpy as np
import onnx
import pytest

from planish.checking.measuring.side_by_side import SideBySide
from planish.genai.trial import GenerationTrial
from tests.api.folders.conftest import WIDTH, held, layer, ops, quantized
from tests.genai import decoders
from tests.helpers import wrong_rules
from tests.helpers.onnx_text import saved
from tests.transforms.surgery.cache.models import decoder

OUT = Path("out")


def ports(name):
    graph = onnx.load(OUT / name).graph
    first = graph.input[0].type.tensor_type.shape.dim[0]
    return graph.input[0].name, graph.output[0].name, first.dim_param or first.dim_value


def rows(text):
    return {
        line.split()[0]: line
        for line in text.splitlines()
        if line.startswith(" ") and ".onnx" in line
    }


def test_one_report_has_a_row_for_each_model(planish, pair):
    said = planish("optimize", "in", "out", "--check").out
    assert [("3 to 1" in row, "same" in row) for row in rows(said).values()] == [(True, True)] * 2
    assert "Copied 1 file, 2 bytes." in said and len(said.splitlines()) < 10


def test_a_failed_check_writes_only_the_case(planish, pair, tmp_path, monkeypatch):
    wrong_rules.register(monkeypatch, wrong_rules.SteepLeakyRelu)
    signature, body = "(float[4] x) => (float[4] y)", "m = Mul(x, c) y = Max(x, m)"
    saved(pair / "leaky.onnx", signature, body, "float c = {2}")
    said = planish("optimize", "in", "out", "--check", "--json", status=1)
    assert "in/leaky.onnx: error: --check failed, so out was not written" in said.err
    assert json.loads(said.out)["models"]["leaky.onnx"]["check"]["verdict"] == "different"
    assert sorted(path.name for path in tmp_path.iterdir()) == ["in", "leaky.case.mlir"]
    assert ".planish-" not in said.err


def test_each_name_goes_to_the_models_that_have_it(planish, pair):
    said = planish("optimize", "in", "out", "--dim", "n=2,m=3", "--rename", "z=logits", "x=t").out
    assert (ports("encoder.onnx"), ports("decoder.onnx")) == (("t", "y", 2), ("h", "logits", 3))
    assert "Note: --rename z is not in encoder.onnx" in said


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("optimize in out --dim k=1", "--dim k applies to no model of the folder"),
        ("optimize in out --outputs q*", "--outputs 'q*' applies to no model"),
        ("optimize in out --kv-cache", "--kv-cache applies to no model"),
        ("optimize in out --input-shapes x:2,5", "in/encoder.onnx: error"),
        ("optimize in out --mean 0.5", "give --mean the name of what it changes"),
        ("quantize in out --exclude nothing", "--exclude nothing applies to no model"),
        ("inspect in --dim k=1", "--dim k applies to no model"),
        ("compare in in --dim k=1", "--dim k applies to no model"),
        ("inspect in --draw a.dot", "--draw takes one model"),
        ("optimize in out --explain a", "--explain NAME takes one model"),
        ("optimize in out --target onnxruntime-genai", "name one of decoder.onnx, encoder.onnx"),
    ],
)
def test_what_is_refused(planish, pair, tmp_path, words, cause):
    assert cause in planish(*words.split(), status=1).err
    assert list(tmp_path.iterdir()) == [pair]


def test_a_mistyped_name_costs_no_long_work(planish, pair):
    with patch("planish.quantization.driver.calibrate") as calibrate:
        planish("quantize", "in", "out", "--exclude", "nothing", status=1)
    with patch.object(SideBySide, "measure") as measure:
        planish("compare", "in", "in", "--dim", "k=1", status=1)
    assert not calibrate.called and not measure.called


def test_only_the_decoder_gets_a_cache(planish, tmp_path):
    layer(tmp_path / "in/other.onnx")
    onnx.save(decoder(), "in/model.onnx")
    assert (
        "other.onnx goes without --kv-cache: " in planish("optimize", "in", "out", "--kv-cache").out
    )
    assert onnx.load("out/model.onnx").graph.output[-1].name.startswith("present")


def test_the_genai_target_takes_the_main_model(planish, tmp_path):
    decoders.saved(tmp_path / "in")
    layer(tmp_path / "in/model_fp16.onnx")
    with patch.object(GenerationTrial, "_why_no_library", "the test does without it"):
        said = planish("optimize", "in", "out", "--target", "onnxruntime-genai").err
    assert "takes only model.onnx" in said
    assert "genai_config.json" in held(OUT) and "model_fp16.onnx" not in held(OUT)


def test_a_lowered_model_is_named_as_mlir(planish, pair):
    planish("optimize", "in", "out", "--target", "linalg")
    assert held(OUT).keys() == {"config.json", "decoder.mlir", "encoder.mlir"}
    assert b"linalg.generic" in held(OUT)["encoder.mlir"]


def test_arrays_go_to_the_models_whose_inputs_they_name(planish, pair):
    np.savez("x.npz", x=np.random.default_rng(0).normal(size=(8, 1, WIDTH)).astype("f"))
    report = json.loads(planish("quantize", "in", "out", "--data", "x.npz", "--json").out)
    sources = {name: each["measured_on"]["source"] for name, each in report["models"].items()}
    assert sources == {"decoder.onnx": "generated", "encoder.onnx": "given"}
    assert report["notes"] == ["--data has no inputs for decoder.onnx"]
    said = planish("quantize", "in", "out", "--data", "x.npz", "--static", status=1).err
    assert said.startswith("in/decoder.onnx: error: --static needs --data") and "no inputs" in said
    np.savez("q.npz", q=np.zeros(3))
    said = planish("quantize", "in", "out", "--data", "x.npz", "q.npz", status=1).err
    assert said.startswith("q.npz: error: no model of the folder takes this data")


def test_a_model_with_nothing_to_quantise_is_optimized(planish, pair):
    saved(pair / "last.onnx", "(float[2] x) => (float[2] y)", "a = Neg(x) b = Neg(a) y = Abs(b)")
    said = planish("quantize", "in", "out", "--exclude", "w_x").out
    assert "Skipped encoder.onnx, last.onnx: nothing to quantise, so only optimized." in said
    assert (ops("out/last.onnx"), ops("out/encoder.onnx")) == (["Abs"], ["MatMul"])
    (pair / "decoder.onnx").unlink()
    assert "nothing to quantise" in planish("quantize", "in", "o", "--exclude", "w_x", status=1).err


def test_a_size_is_that_of_the_models_together(planish, pair):
    def size(*flags):
        planish("quantize", "in", "out", *flags)
        return sum(path.stat().st_size for path in OUT.glob("*.onnx"))

    most = size() - 2000
    assert size("--max-size", most) <= most
    said = planish("quantize", "in", "o", "--max-size", "5kB", status=1).err
    assert "this model's share of --max-size 5.0 kB" in said and not Path("o").exists()


def test_inspect(planish, pair):
    quantized(pair / "int8.onnx")
    said = planish("inspect", "in", "--dim", "n=2", "--target", "tract").out
    assert "int8" in rows(said)["int8.onnx"].split() and "8,192" in rows(said)["encoder.onnx"]
    assert "decoder.onnx: Takes h; gives z." in said and "tract" in said
    assert "Note: quantised already: int8.onnx" in said
    lone = json.loads(planish("inspect", "in/encoder.onnx", "--json").out)
    assert json.loads(planish("inspect", "in", "--json").out)["models"]["encoder.onnx"] == lone


def test_compare_pairs_the_models_by_name(planish, pair):
    quantized(pair / "int8.onnx")
    planish("optimize", "in", "out")
    layer(pair / "new.onnx")
    report = json.loads(planish("compare", "in", "out", "--dim", "m=3", "--json").out)
    assert {name: each["after"]["nodes"] for name, each in report["models"].items()} == {
        "decoder.onnx": 1,
        "encoder.onnx": 1,
    }
    assert report["models"]["decoder.onnx"]["dims"] == {"m": 3}
    assert report["skipped"].keys() == {"int8.onnx", "new.onnx"}
    assert "identical" in rows(planish("compare", "in", "out").out)["decoder.onnx"]
    assert planish("compare", "in/encoder.onnx", "out").out.startswith("encoder.onnx:")
    assert "no model has the same name" in planish("compare", "in/new.onnx", "out", status=1).err
