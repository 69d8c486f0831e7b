"""The zoo and the decoder are built, counted and judged correctly. Nothing is exported here."""

import ast
import math
import subprocess
import sys
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import onnx
import pytest

from benchmarks import preparation
from benchmarks.decoder.generation import generate
from benchmarks.optimizers import DEFAULT, STANDARD
from benchmarks.zoo import catalog, census, section
from benchmarks.zoo.export.__main__ import build
from benchmarks.zoo.inputs import Sizes, feeds
from benchmarks.zoo.section import CHECKED, INPUT, PEER, Result
from benchmarks.zoo.verdict import distance, objection
from tests.helpers.paths import ROOT
from tests.oracles import judge


def model(body, signature="(float[batch, 4] x) => (float[batch, 4] y)"):
    header = '<ir_version: 8, opset_import: ["" : 17]>'
    return onnx.parser.parse_model(f"{header} main {signature} {{ {body} }}")


@pytest.mark.parametrize("family", catalog.FAMILIES)
def test_the_catalog_lists_each_builder(family):
    tree = ast.parse((ROOT / f"benchmarks/zoo/export/{family}.py").read_bytes())
    functions = [node for node in tree.body if isinstance(node, ast.FunctionDef)]
    builders = {f.name for f in functions if [arg.arg for arg in f.args.args] == ["path"]}
    assert builders == set(catalog.FAMILIES[family].models)


def test_a_family_that_fails_stops_no_other_and_what_exists_is_kept(tmp_path, monkeypatch, capsys):
    def run_module(python, module, family, folder, *names):
        if family == "optimum":
            raise subprocess.CalledProcessError(1, module)
        for name in names:
            (folder / f"{name}.onnx").write_text("new")

    monkeypatch.setattr(preparation, "environment", lambda folder, requirements: folder)
    monkeypatch.setattr(preparation, "run_module", run_module)
    (tmp_path / "mha_ts.onnx").write_text("old")
    built = catalog.build(tmp_path, tmp_path)
    assert set(catalog.MODELS) - set(built) == set(catalog.FAMILIES["optimum"].models)
    assert (tmp_path / "mha_ts.onnx").read_text() == "old"
    assert "the family 'optimum' was not built" in capsys.readouterr().err


def test_a_model_that_fails_leaves_no_file_and_stops_no_other(tmp_path, monkeypatch, capsys):
    def bad(path):
        path.write_text("half")
        raise ValueError("no such op")

    family = SimpleNamespace(bad=bad, good=lambda path: path.write_text("whole"))
    monkeypatch.setitem(sys.modules, "benchmarks.zoo.export.trial", family)
    build("trial", tmp_path, ["bad", "good"])
    assert [path.name for path in tmp_path.iterdir()] == ["good.onnx"]
    assert "bad was not built: ValueError('no such op')" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("use", "count"),
    [
        ("y = MatMul (p, x)", 1),
        ("q = Reshape (p, x) y = Einsum (q, x)", 1),
        ("q = Cast <to = 1> (p) y, i = TopK (q, x)", 0),
        ("y = Conv (p, x)", 0),
        ("y = QuantizeLinear (p, x)", 0),
    ],
)
def test_a_softmax_is_attention_unless_it_has_another_use(use, count):
    assert census.unfused_attention(model(f"p = Softmax (x) {use}")) == count


def test_branches_that_share_a_name_are_counted_apart():
    branches = model("""y = If (x) <
      then_branch = a () => (float r) { p = Softmax (x) r = MatMul (p, x) },
      else_branch = b () => (float r) { p = Softmax (x) r, i = TopK (p, x) }>""")
    assert census.unfused_attention(branches) == 1


def test_a_vendor_op_counts_in_any_domain():
    body = "a = com.microsoft.Gelu (x) b = SimplifiedLayerNormalization (a, x) y = Gelu (b)"
    assert census.vendor_ops(model(body)) == 2


@pytest.mark.parametrize(
    ("want", "got", "error"),
    [
        ([3.0, 4.0], [3.0, 4.5], 0.1),
        ([np.nan, -np.inf, 1], [np.nan, -np.inf, 2], 1),
        ([1.0], [np.nan], math.inf),
        ([np.inf], [-np.inf], math.inf),
        ([10_000], [10_001], math.inf),
        ([1.0], [[1.0]], math.inf),
    ],
)
def test_distance(want, got, error):
    assert distance(np.array(want), np.array(got)) == pytest.approx(error)


def test_the_rows_of_a_zip_map_are_compared_by_label_and_value():
    assert distance([{"a": 1.0}], [{"a": 1.5}]) == 0.5
    assert distance([{"a": 1.0}], [{"b": 1.0}]) == math.inf


@pytest.mark.parametrize(
    ("after", "reason"),
    [
        (model("y = Add (x, x)"), None),
        (model("y = Mul (x, x)"), "values differ"),
        (model("y = Nonsense (x)"), "Nonsense"),
        (model("y = Add (x, x)", "(float[2, 4] x) => (float[2, 4] y)"), "became"),
    ],
)
def test_the_verdict(tmp_path, after, reason):
    onnx.save(model("y = Sum (x, x)"), tmp_path / "before.onnx")
    onnx.save(after, tmp_path / "after.onnx")
    found = objection(tmp_path / "before.onnx", tmp_path / "after.onnx")
    assert found is None if reason is None else reason in found


DECODER = """(int64[batch, new] input_ids, int64[batch, total] attention_mask,
    int64[batch, new] position_ids, float[batch, 1, past, 1] "past_key_values.0.key")
    => (float[batch, 1, 50] logits, float[batch, 1, total, 1] "present.0.key")"""


def test_a_decoders_inputs_agree_with_each_other():
    inputs = feeds(model("", DECODER), "llama_kv", Sizes(batch=2, new=2, past=3, side=0))
    assert inputs["input_ids"].shape == (2, 2)
    assert inputs["past_key_values.0.key"].shape == (2, 1, 3, 1)
    assert inputs["position_ids"].tolist() == [[3, 4], [3, 4]]
    assert inputs["attention_mask"].tolist() == [[1, 1, 1, 1, 1], [0, 0, 1, 1, 1]]


def test_generation_feeds_the_cache_back():
    next_is_the_sum = """
      axes = Constant <value_ints = [1, 3]> ()
      ids = Cast <to = 1> (input_ids)
      keys = Unsqueeze (ids, axes)
      "present.0.key" = Concat <axis = 2> ("past_key_values.0.key", keys)
      last = Constant <value_ints = [2, 3]> ()
      sum = ReduceSum <keepdims = 0> ("present.0.key", last)
      depth = Constant <value_float = 50.0> ()
      values = Constant <value_floats = [0.0, 1.0]> ()
      logits = OneHot (sum, depth, values)"""
    tokens, last_step = generate(judge.session(model(next_is_the_sum, DECODER)), [1, 2], 3)
    assert tokens == [3, 6, 12]
    assert last_step["input_ids"].tolist() == [[6]]
    assert last_step["position_ids"].tolist() == [[3]]
    assert last_step["attention_mask"].tolist() == [[1, 1, 1, 1]]


def figures(quantized):
    sound = Result("same", 100, 0, 0, 1000)
    twin = {INPUT: replace(sound, unfused=2), DEFAULT: sound, CHECKED: sound, PEER: Result()}
    results = {"llama_kv": twin, "llama_kv_q4": twin | {CHECKED: quantized, STANDARD: quantized}}
    missing, *others = (target.figure for target in section.targets(results))
    assert missing == len(catalog.MODELS) - 2
    return others


def test_the_targets_count_only_the_results_of_planish():
    assert figures(Result("different", 120, 1, 3, 1050)) == pytest.approx([2, 1, 1.2, 3, 1.05])


def test_a_failure_meets_no_target():
    assert figures(Result()) == [2, *[math.inf] * 4]


def test_an_empty_zoo_meets_no_target():
    assert [target.figure for target in section.targets({})] == [len(catalog.MODELS), *[None] * 5]
