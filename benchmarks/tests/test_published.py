"""The sections on published models score and compare correctly. They measure nothing here."""

import math
from argparse import Namespace

import numpy as np
import onnx
import pytest

from benchmarks import corpus, preparation
from benchmarks.optimizers import DEFAULT
from benchmarks.published import catalog, quantization, runtimes
from benchmarks.published.quantization import DATA, NO_DATA, Result
from benchmarks.published.scoring import Judge, Score, score, score_words
from benchmarks.runtimes.section import FITTED, INPUT, WORKS, is_close
from benchmarks.sessions import cpu_session


def results(*sets):
    return [[np.float32(output) for output in outputs] for outputs in sets]


def test_each_frame_is_an_answer():
    expected = results([[[1, 0], [0, 1], [1, 0]]], [[[0, 1]]])
    found = results([[[2, 0], [1, 0], [1, 0]]], [[[0, 1]]])
    assert score(expected, found)[:2] == (1, 4)


def test_the_relative_error_is_the_worst_outputs_over_all_sets():
    expected, found = results([1, 3], [1, 4]), results([1, 3], [1.1, 5])
    assert score(expected, found).relative == pytest.approx(1 / 5)


@pytest.mark.parametrize("wrong", [[1, math.nan], [[1, 2]]])
def test_a_nan_or_another_shape_is_a_failure(wrong):
    assert score(results([[1, 2]]), results([wrong])) == Score()


def test_distances_are_the_divergence_or_the_cosine():
    found = score(results([[0, 0]]), results([[0, math.log(3)]]))
    assert found.distance == pytest.approx(math.log(4 / 3) / 2)
    hidden = results([[[[2, 0], [0, 0]]]]), results([[[[1, 0], [0, 1]]]])
    assert score(*hidden, is_encoder=True).distance == pytest.approx(1 - math.sqrt(0.5))


def test_a_lost_word_does_not_shift_the_rest():
    expected = [["he", "was", "not", "ill"], ["young", "man"]]
    assert score_words(expected, [["was", "not", "ill"], ["young", "men", "too"]])[:2] == (3, 6)


def test_float_results_are_kept_by_set_and_output(tmp_path):
    text = """<ir_version: 8, opset_import: ["" : 17]>
    main (float[2] x) => (float[2] y, float[2] z) { y = Neg (x) z = Abs (x) }"""
    model = catalog.Built(tmp_path / "model.onnx")
    onnx.save(onnx.parser.parse_model(text), model.path)
    model.test.mkdir()
    for index in range(6):
        np.savez(model.test / f"{index}.npz", x=np.float32([index, 2.5]))
    Judge(model, tmp_path / "kept")
    session = cpu_session(model.path)
    model.path.unlink()
    assert Judge(model, tmp_path / "kept").score(session) == (0, 6, 0, 0)


def test_work_that_was_cut_short_is_not_kept(tmp_path):
    path = tmp_path / "kept"
    with pytest.raises(KeyboardInterrupt), preparation.unfinished(path) as partial:
        partial.mkdir()
        raise KeyboardInterrupt
    assert preparation.kept(path, lambda: [1]) == preparation.kept(path, lambda: [2]) == [1]


def test_each_kind_of_model_is_held_to_its_own_figure():
    rows = {
        "resnet18": Result(score=Score(5, 100, 0.9), size=0.25, time=0.5),
        "ocr-read": Result(score=Score(2, 100, 0.8), size=0.5, time=1),
        "mel": Result(score=Score(90, 100, 0.07), size=1, time=2),
    }
    failed = {**rows, "resnet18": Result(), "whisper-encoder": Result(score=Score(0, 1, 9))}
    figures = [each.figure for each in quantization.default_targets({NO_DATA: failed, DATA: rows})]
    without_data, with_data = [math.inf, 0.02, 0.07, math.inf, math.inf], [0.05, 0.02, 0.07, 0.5]
    assert figures == pytest.approx([*without_data, *with_data, 2, 1])


def test_a_refusal_does_not_work_but_is_not_written():
    outcomes = {
        (name, "tract"): {INPUT: WORKS, DEFAULT: WORKS, FITTED: outcome}
        for name, outcome in enumerate([WORKS, "refused: no form", "fails: refused", "crashes"])
    }
    assert [target.figure for target in runtimes.targets(outcomes)] == [2, 0, 0.75]


def test_an_output_must_be_close_on_every_set_of_inputs():
    want = [np.float32([1, 2]), np.float32([3])]
    assert is_close(want, [np.float64([1, 2]), np.float64([3.001])])
    assert not is_close(want, [np.float32([1, 2]), np.float32([3.1])])
    assert not is_close(want, [np.float32([1]), np.float32([2, 3])])


def test_a_model_is_built_after_those_that_make_its_inputs(tmp_path, monkeypatch):
    written = []

    def run_module(python, module, folder, *names):
        written.extend(names)
        (folder / "wake.onnx").touch()
        (folder / "wake.test").mkdir()

    monkeypatch.setattr(preparation, "run_module", run_module)
    monkeypatch.setattr(preparation, "environment", lambda *_: None)
    (tmp_path / "corpus").mkdir()
    (tmp_path / "corpus/piper.onnx").touch()
    arguments = Namespace(published=tmp_path, corpus=tmp_path / "corpus", exporters=None)
    for _ in range(2):
        catalog.build(arguments, ["wake"])
    assert written == ["mel", "wake-embed", "wake"]
    assert (tmp_path / "piper.onnx").samefile(tmp_path / "corpus/piper.onnx")


def test_only_models_of_the_corpus_have_no_origin():
    assert all((e.origin is None) == (n in corpus.MODELS) for n, e in catalog.MODELS.items())
