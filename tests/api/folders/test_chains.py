"""What the commands do with the measurement of parts that feed each other."""

import json
from pathlib import Path

import numpy as np
import pytest

import planish as api
from planish.execution.loaded_model import LoadedModel
from planish.raw_data.chain import Chain
from planish.raw_data.options import with_raw_data
from tests.helpers.programs import need_packages
from tests.raw_data.models import EYE, ids, saved
from tests.raw_data.test_chain import TEXTS, copier

DATA = "--data", "texts.txt"


@pytest.fixture(autouse=True)
def _folders(tmp_path):
    need_packages("transformers")
    (tmp_path / "texts.txt").write_text("\n".join(TEXTS[:2]))
    confused = EYE.copy()
    confused[ids("b")] = EYE[ids("z")]
    for name, head in ("in", EYE), ("wrong", confused):
        first, _, later, _ = copier(tmp_path / name, head)
        first.unlink()
        later.unlink()


def test_compare_measures_the_chain(planish):
    [chain] = json.loads(planish("compare", "in", "wrong", *DATA, "--json").out)["chains"]
    assert (chain["count"], chain["changed"]) == (6, 2)


def test_a_check_covers_the_chain(planish, monkeypatch):
    assert "all 6 words are the same" in planish("optimize", "in", "out", "--check", *DATA).out
    measure = Chain.measure
    wrong = {path: Path("wrong", path.name) for path in Path("in").glob("*.onnx")}
    monkeypatch.setattr(Chain, "measure", lambda chain, _: measure(chain, wrong))
    said = planish("optimize", "in", "new", "--check", *DATA, status=1).err
    assert "--check failed" in said and "2 of 6 words changed" in said and not Path("new").exists()


def test_parts_with_new_ports_make_no_chain(planish):
    surgery = "--output-slice", "logits[:, -1, 0]"
    assert "no chain was measured" in planish("quantize", "in", "out", *DATA, *surgery).out
    assert "chain was not measured" in planish("compare", "in", "out", *DATA).out


@pytest.mark.parametrize("sizes", ["b=2", "m=7"])
def test_the_earlier_parts_run_in_the_sizes_that_are_fixed(planish, sizes):
    said = planish("optimize", "in", "out", "--check", "--dim", sizes, *DATA).out
    assert "on 2 samples: all 6 words are the same" in said


def test_a_decoder_of_a_fixed_length_gets_its_text_repeated(tmp_path):
    _, merged, later, _ = copier(tmp_path / "plain")
    merged.unlink()
    later.unlink()
    text = """(int64[b, n] input_ids, float[b, m, 32] states) => (float[b, n, 32] logits) {
      x = Gather(table, input_ids)  first = ReduceSum(states, axes)  logits = Mul(x, first) }"""
    saved(decoder := tmp_path / "plain/decoder_model.onnx", text, table=EYE, axes=np.array([1]))
    fixed = LoadedModel.open(api.optimize(decoder, dim="n=200"))
    data = with_raw_data({"data": ["texts.txt"]}, decoder)["data"]
    assert [x.arrays["input_ids"].shape for x in data.sets(fixed, 9)] == [(1, 200)] * 2


def test_a_decoder_with_a_cache_and_a_fixed_length_is_refused(planish):
    said = planish("optimize", "in", "out", "--check", "--dim", "n=4", *DATA, status=1).err
    assert "decoder_model_merged.onnx: error: this decoder fixes its lengths" in said


def test_batches_of_different_sizes_are_not_compared(planish):
    planish("optimize", "in", "fixed", "--dim", "b=2")
    Path("texts.txt").write_text("\n".join(TEXTS[:4]))
    assert "batches or windows of different sizes" in planish("compare", "fixed", "in", *DATA).out


def test_a_text_that_ends_early_in_a_batch_counts_as_it_would_alone(planish):
    Path("texts.txt").write_text("d c\ne b c c c")
    alone, batched = (
        json.loads(planish("compare", "in", "wrong", *DATA, "--json", "--dim", size).out)["chains"]
        for size in ("b=1", "b=2")
    )
    assert alone == batched


def test_a_folder_that_takes_no_such_data_names_the_encoders_inputs(planish, tmp_path):
    (tmp_path / "a.wav").touch()
    said = planish("quantize", "in", "out", "--data", "a.wav", status=1).err
    assert said.startswith("in/encoder_model.onnx: error") and "is int64[b, m]" in said
