"""The trial on the target's runtime: what it says, and that it lets good models pass."""

import numpy as np
import onnx
import pytest

import planish as api
from planish.api import optimizer
from planish.execution import engines
from planish.execution.engine_names import installed_version
from tests.helpers.fitting import normal, parse
from tests.helpers.programs import need_runtime

RELU = parse("(float[n, 4] x) => (float[n, 4] y) { y = Relu (x) }")


def test_the_report_names_the_runtime_and_its_version(planish, tmp_path):
    onnx.save(RELU, source := tmp_path / "in.onnx")
    said = planish("optimize", source, tmp_path / "out.onnx", "--target", "onnxruntime").out
    assert f"Tried on ONNX Runtime {installed_version('onnxruntime')}: it runs on 3 sets" in said
    assert "ried" not in planish("optimize", source, tmp_path / "out.onnx").out


def test_the_report_says_why_there_was_no_trial(fitted, monkeypatch, tmp_path):
    (bare := tmp_path / "npu.toml").write_text("opset = 17")
    monkeypatch.setattr(optimizer, "is_installed", lambda _: False)
    for why, flags in (
        ("--no-check", ["opencv", "--no-check"]),
        ("install", ["tract"]),
        ("engine", [bare]),
    ):
        report, _ = fitted(RELU, *flags)
        assert not report["tried"] and why in report["notes"][0]


def test_given_inputs_take_the_place_of_generated_ones(quirky):
    model = parse("(float[n, 4] x) => (float[n, 4] y) { y = Elu (x) }")
    api.optimize(model, target=quirky, exact=True, data={"x": normal(2, 4)})
    with pytest.raises(api.PlanishError, match="three is too many"):
        api.optimize(model, target=quirky, exact=True)


def test_the_interpreter_is_the_reference_without_onnx_runtime(fitted, monkeypatch):
    monkeypatch.setattr(engines, "is_installed", lambda name: name != "onnxruntime")
    report, _ = fitted(parse("(float[n] x) => (float[n] y) { y = Cos (x) }"), need_runtime("tract"))
    assert report["reference"] == "the built-in interpreter"


def test_only_the_random_outputs_are_not_compared(quirky, fitted):
    text = "(float[n] x) => (float[n] y, float[n] z) { y = RandomNormalLike (x) z = %s (x) }"
    report, _ = fitted(parse(text % "Tanh"), quirky)
    assert report["works"] and "'y' were not compared" in report["notes"][0]
    with pytest.raises(api.PlanishError, match="at fault: Cos 'z'"):
        api.optimize(parse(text % "Cos"), target=quirky, exact=True)


@pytest.mark.parametrize(
    ("body", "culprit"),
    [("c = Cos (x) y = ArgMax <axis = 1> (c)", "Cos"), ("y = ArgMin <axis = 1> (x)", "ArgMin")],
)
def test_a_selection_hides_no_fault(body, culprit, quirky):
    model = parse(f"(float[n, 9] x) => (int64[n, 1] y) {{ {body} }}")
    with pytest.raises(api.PlanishError, match=f"at fault: {culprit}"):
        api.optimize(model, target=quirky, exact=True, disable="nn-fit-target")


def test_a_near_tie_may_fall_the_other_way(fitted):
    """The scores are 1 but for rounding, which each runtime does in its own way."""
    text = """(float[n, 64] x) => (int64[n, 1] y) {
        s = Sin (x) c = Cos (x) a = Mul (s, s) b = Mul (c, c) t = Add (a, b)
        y = ArgMax <axis = 1> (t)
    }"""
    report, _ = fitted(parse(text), need_runtime("tract"))
    assert report["works"] and not report["repairs"] and "near ties" in report["notes"][0]


def test_an_input_keeps_its_default(fitted):
    model = parse("(float[n, 4] x, float[4] b) => (float[n, 4] y) { y = Add (x, b) }", b=normal(4))
    report, _ = fitted(model, need_runtime("openvino"))
    assert report["works"] and not report["repairs"]


def test_a_model_that_takes_no_generated_input_is_only_loaded(fitted):
    text = "(float[n] x, int64[3] s) => (float[?, ?, ?] y) { c = Add (s, far) y = Reshape (x, c) }"
    report, _ = fitted(parse(text, far=np.array([997, 991, 983])), "onnxruntime")
    assert report["tried"] and report["works"] is None and "not run" in report["notes"][0]


def test_opencv_is_asked_which_node_it_cannot_load(planish, tmp_path):
    text = "(float[3, 3] x, int64[3] n) => (float[3, 3] y) { [turn] y = ReverseSequence (x, n) }"
    onnx.save(parse(text), source := tmp_path / "in.onnx")
    said = planish("check", source, source, "--engine", need_runtime("opencv"), status=2).out
    assert "fails to load" in said and "node 'turn'" in said


def test_each_window_gets_sizes_that_it_fits_into(fitted):
    text = """(float[1, 1, n] x) => (float[1, 1, ?] y) {
        y = MaxPool <kernel_shape = [6], strides = [6]> (x)
    }"""
    report, _ = fitted(parse(text), need_runtime("openvino"))
    assert report["works"] and not report["repairs"] and report["sets"] == 3
