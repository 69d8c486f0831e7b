"""`planish compare`, and the figures behind it."""

import json
import math

import numpy as np
import pytest

from planish.checking.measuring import timing
from planish.checking.metrics import OutputError
from planish.execution.engine_names import installed_version
from tests.helpers.onnx_text import saved
from tests.helpers.programs import need_runtime

SIGNATURE = "(float[n, 2] x) => (float[n, 2] y)"


@pytest.fixture(autouse=True)
def _few_rounds(monkeypatch):
    monkeypatch.setattr(timing, "_MOST_ROUNDS", 5)


@pytest.fixture
def before(tmp_path):
    return saved(tmp_path / "before.onnx", SIGNATURE, "a = Neg(x) y = Neg(a)")


@pytest.fixture
def after(tmp_path):
    return saved(tmp_path / "after.onnx", SIGNATURE, "y = Mul(x, c)", "float c = {1.5}", opset=20)


def test_json_on_given_data(planish, before, after, tmp_path):
    np.save(tmp_path / "x.npy", np.float32([[3, -4]]))
    found = json.loads(
        planish("compare", before, after, "--data", tmp_path / "x.npy", "--json").out
    )
    assert [found[side]["nodes"] for side in ("before", "after")] == [2, 1]
    assert found["after"]["bytes"] == (tmp_path / "after.onnx").stat().st_size
    assert found["inputs"] == {"x": "float32[1, 2]"}
    figures = [found["outputs"]["y"][key] for key in ("max_error", "relative_error", "cosine")]
    assert figures == pytest.approx([2, 0.5, 1])
    assert found["time_ratio"] == found["after"]["seconds"] / found["before"]["seconds"]


def test_the_table(planish, before, after):
    text = " ".join(planish("compare", before, after, "--dim", "n=7").out.split())
    for part in ("File size", "Nodes 2 1 -50%", "Opset 18 20", "Run time", " 0.5 1.000000", "n=7"):
        assert part in text


def test_generated_inputs_are_marked(planish, before, after, tmp_path):
    assert "Output, on generated inputs" in planish("compare", before, after).out
    found = json.loads(planish("compare", before, after, "--json").out)
    assert found["measured_on"] == {"samples": 1, "source": "generated"}
    np.save(tmp_path / "x.npy", np.float32([[3, -4]]))
    assert "generated" not in planish("compare", before, after, "--data", tmp_path / "x.npy").out


@pytest.mark.parametrize(
    ("engine", "threads"), [("onnxruntime", 2), ("openvino", 2), ("opencv", 2), ("tract", 1)]
)
def test_an_engine_and_its_threads(planish, before, after, engine, threads):
    flags = "--engine", need_runtime(engine), "--threads", 2, "--json"
    found = json.loads(planish("compare", before, after, *flags).out)
    version = installed_version(engine)
    assert version and found["runtime"] == {"name": engine, "version": version, "threads": threads}
    assert found["outputs"]["y"]["relative_error"] == pytest.approx(0.5, rel=0.02)


def test_equal_noise_does_not_hide_another_distribution(planish, tmp_path):
    def noisy(name, scale):
        body = f"noise = RandomNormalLike<scale = {scale}>(x) y = Add(x, noise)"
        return saved(tmp_path / name, SIGNATURE, body)

    first = noisy("first.onnx", 1.0)
    for other, is_same in (noisy("same.onnx", 1.0), True), (noisy("wide.onnx", 2.0), False):
        found = json.loads(planish("compare", first, other, "--json").out)
        assert (found["outputs"]["y"]["max_error"] == 0) == is_same


def test_a_model_with_fixed_sizes_and_other_types(planish, before, tmp_path):
    fixed = tmp_path / "fixed.onnx"
    planish("optimize", before, fixed, "--dim", "n=9", "--dtype", "fp16", "--convert-interface")
    found = json.loads(planish("compare", before, fixed, "--json").out)
    assert found["inputs"] == {"x": "float32[9, 2]"}
    assert 0 < found["outputs"]["y"]["relative_error"] < 1e-3


def test_of_many_outputs_the_first_and_the_worst_are_listed(planish, tmp_path):
    signature = f"(float[2] x) => ({', '.join(f'float[2] y{n}' for n in range(12))})"
    same = " ".join(f"y{n} = Neg(x)" for n in range(11))
    models = [
        saved(tmp_path / f"{op}.onnx", signature, f"{same} y11 = {op}(x)") for op in ("Neg", "Exp")
    ]
    text = planish("compare", *models).out
    assert text.index("y0") < text.index("y11") and "and 4 with no more error" in text


def test_a_model_that_does_not_run_still_has_a_size(planish, before, tmp_path):
    broken = saved(tmp_path / "broken.onnx", SIGNATURE, "y = vendor.Op(x)")
    result = planish("compare", before, broken, status=1)
    assert "File size" in result.out and "Run time" not in result.out
    assert result.err.startswith(f"{broken}: error: ONNX Runtime")


def test_models_with_other_inputs(planish, before, tmp_path):
    other = saved(tmp_path / "other.onnx", "(float[2] z) => (float[2] y)", "y = Neg(z)")
    assert "BEFORE has no input 'z'" in planish("compare", before, other, status=1).err


def test_bad_arguments(planish, before, after, tmp_path):
    assert "cannot read" in planish("compare", before, tmp_path / "none.onnx", status=1).err
    assert "--threads is from 1" in planish("compare", before, after, "--threads", 0, status=1).err
    assert "no input has a dimension 'm'" in (
        planish("compare", before, after, "--dim", "m=1", status=1).err
    )


def test_the_error_is_over_all_sets(planish, before, after, tmp_path):
    (folder := tmp_path / "sets").mkdir()
    for value in 2, 8, 4:
        np.save(folder / f"{value}.npy", np.full((1, 2), value, np.float32))
    found = json.loads(planish("compare", before, after, "--data", folder, "--json").out)
    assert (found["outputs"]["y"]["elements"], found["outputs"]["y"]["max_error"]) == (6, 4)
    assert found["measured_on"] == {"samples": 3, "source": "given"}


def error_of(before, after):
    (error := OutputError()).add(before, after)
    return error


def test_a_new_nan_is_counted_apart():
    error = error_of(
        np.array([1, math.nan, 2, math.inf]), np.array([1.5, math.nan, math.nan, math.inf])
    )
    assert (error.differing, error.non_finite, error.max_error) == (2, 1, 0.5)


def test_labels_are_right_or_wrong():
    error = error_of(np.array([1, 2, 3]), np.array([1, 2, 9]))
    assert (error.differing, error.max_error, error.cosine) == (1, None, None)


def test_sequences_of_maps_are_compared_by_key():
    assert error_of([{"a": 1.0, "b": 2.0}], [{"b": 2.5, "a": 1.0}]).max_error == 0.5


def test_other_shapes_cannot_be_compared():
    error = error_of(np.zeros(2, np.float32), np.zeros(3, np.float32))
    assert error.why_incomparable == "was float32[2] and is float32[3]"


def test_the_models_take_turns_at_going_first():
    calls = []

    def timer(name, seconds):
        return lambda _: calls.append(name) or [seconds]

    found = timing.interleaved(timer("b", 2.0), timer("a", 1.0))
    assert "".join(calls).startswith("ba" + "ba" + "ab" + "ba")
    assert (found.ratio, found.ratio_range) == (0.5, (0.5, 0.5))


def test_a_machine_that_slows_down_in_one_round_does_not_change_the_ratio():
    before, after = iter([1, 1, 1, 1, 3, 3]), iter([1, 1, 1, 3, 3, 3])  # the first is the warm-up
    found = timing.interleaved(lambda _: [next(before)], lambda _: [next(after)])
    assert (found.ratio, found.ratio_range) == (1, (1, 1))
