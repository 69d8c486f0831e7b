"""A result that fails on its runtime is repaired, or refused with a small model."""

import numpy as np
import onnx
import pytest

import planish as api
from planish.repair import driver, trial
from tests.helpers.fitting import normal, op_types, parse, run
from tests.helpers.programs import need_runtime
from tests.sweep import Original
from tests.sweep_runtimes import WORKS, outcome


def chain(*ops, opset=17, name="x"):
    values = [name, *(f"v{index}" for index in range(len(ops) - 1)), "y"]
    body = " ".join(f"{y} = {op} ({x})" for op, x, y in zip(ops, values, values[1:], strict=False))
    return parse(f"(float[n, 4] {name}) => (float[n, 4] y) {{ {body} }}", opset)


def assert_the_profile_does_it_alone(report, model, result, tmp_path):
    (kept := tmp_path / "elsewhere.toml").write_text(report["profile"])
    assert api.optimize(model, target=kept, check=False).graph == result.graph


FORGOTTEN = {
    "onnxruntime": (
        "onnxruntime_kernels = false",
        parse("(int16[n] x, int16[n] z) => (int16[n] y) { y = Max (x, z) }"),
        [np.array([1, -5], np.int16), np.array([0, 3], np.int16)],
        "[op.Max]",
    ),
    "openvino": (
        "op.HardSigmoid.needs = []",
        chain("Tanh", "HardSigmoid <beta = 0.0>", "Exp"),
        [normal(2, 4)],
        'needs = ["nonzero_coefficients"]',
    ),
    "opencv": (
        "op.InstanceNormalization.min_rank = 0",
        parse(
            """(float[1, 2, 5] x) => (float[1, 2, 5] y) {
                c = Conv (x, w) y = InstanceNormalization (c, s, s)
            }""",
            w=normal(2, 2, 1),
            s=normal(2),
        ),
        [normal(1, 2, 5)],
        "min_rank = 4",
    ),
    "tract": (
        'with_ops = ["LpPool"]',
        parse(
            """(float[1, 2, 5] x) => (float[1, 2, 4] y) {
                t = Tanh (x) y = LpPool <kernel_shape = [2]> (t)
            }"""
        ),
        [normal(1, 2, 5)],
        'without_ops = ["LpPool"]',
    ),
}


@pytest.mark.parametrize("runtime", FORGOTTEN)
def test_a_quirk_that_the_profile_lacks_is_found_again(runtime, fitted, tmp_path):
    removal, model, inputs, line = FORGOTTEN[need_runtime(runtime)]
    (target := tmp_path / "forgetful.toml").write_text(f'extends = "{runtime}"\n{removal}')
    case = Original(model, inputs, run(api.optimize(model, target=runtime, check=False), *inputs))
    assert outcome(runtime, case, target=target) != WORKS
    report, result = fitted(model, target)
    assert line in report["profile"] and len(report["repairs"]) == 1
    assert outcome(runtime, Original(result, inputs, case.outputs)) == WORKS
    assert_the_profile_does_it_alone(report, model, result, tmp_path)


def test_unnamed_sizes_are_named(fitted, tmp_path):
    (target := tmp_path / "bare.toml").write_text(f'engine = "{need_runtime("tract")}"')
    report, _ = fitted(parse("(float[?, 4] x) => (float[?, 4] y) { y = Relu (x) }"), target)
    assert "name_open_sizes = true" in report["profile"]


IN_A_BRANCH = """(float[n, 4] x, bool c) => (float[n, 4] y) {
    t = Tanh (x)
    y = If (c) <then_branch = a () => (float[n, 4] p) { s = Sin (t) r = Relu (s) p = Exp (r) },
        else_branch = b () => (float[n, 4] q) { q = Neg (t) }>
}"""
IN_A_LOOP = """(float[n, 4] x) => (float[n, 4] y) <int64 trips = {40}> {
    y = Loop (trips, , x) <body = b (int64 i, bool c, float[n, 4] v) => (bool d, float[n, 4] w) {
        d = Identity (c) h = HardSigmoid (v) w = Sin (h)
    }>
}"""
UNKNOWN = {
    "no name in the message": (chain(*["Tanh", "HardSigmoid"] * 6), "HardSigmoid 'v1'", "without_"),
    "a wrong fusion": (chain("Exp", "Sin", "Relu", "Tanh"), "Relu 'v2' gives wrong", "not_after"),
    "at the second sizes": (chain("Tanh", "Elu"), "Elu 'y' does not run", 'without_ops = ["Elu"]'),
    "in a branch": (parse(IN_A_BRANCH), "Relu 'r' gives wrong", 'not_after = ["Sin"]'),
    "in a loop": (parse(IN_A_LOOP), "HardSigmoid 'h'", 'without_ops = ["HardSigmoid"]'),
    "a new opset": (chain("Tanh", opset=22), "does not load", "max_opset = 20"),
    "a rewrite": (chain("Transpose", "Transpose", "Tanh", name="whole"), "model", "without_rules"),
}


@pytest.mark.parametrize("name", UNKNOWN)
def test_a_quirk_that_no_profile_lists_takes_one_round(name, quirky, fitted, tmp_path):
    model, fault, line = UNKNOWN[name]
    report, result = fitted(model, quirky)
    assert len(report["repairs"]) == 1, report["repairs"]
    assert fault in report["repairs"][0] and line in report["profile"] and report["works"]
    assert_the_profile_does_it_alone(report, model, result, tmp_path)


@pytest.mark.slow
@pytest.mark.parametrize("op", ["Softsign", "Selu"], ids=["crash", "hang"])
def test_a_runtime_that_dies_or_hangs_is_repaired_too(op, quirky, fitted, monkeypatch):
    monkeypatch.setattr(trial, "_PATIENCE", 4)
    monkeypatch.setattr(driver, "_MOST_WAITS", 100)
    report, result = fitted(chain(op), quirky)
    assert op not in op_types(result) and report["works"]


def test_a_repair_shows_its_rounds_and_prints_the_profile(quirky, planish, tmp_path):
    onnx.save(chain("HardSigmoid", "Elu"), source := tmp_path / "in.onnx")
    said = planish("optimize", source, source, "--target", quirky, "--check")
    assert "repair 1 of at most" in said.err and "repair 2 of at most" in said.err
    assert 'extends = "onnxruntime"\nwithout_ops = ["Elu", "HardSigmoid"]' in said.out
    assert "AFTER also matches on ONNX Runtime" in said.out
    assert [path.name for path in tmp_path.iterdir()] == ["in.onnx"]


def test_python_warns_of_a_repair(quirky):
    with pytest.warns(UserWarning, match='extends = "onnxruntime"'):
        assert "Elu" not in op_types(api.optimize(chain("Elu"), target=quirky))
    assert "Elu" in op_types(api.optimize(chain("Elu"), target=quirky, check=False))


def test_an_exact_repair_does_not_round(quirky):
    with pytest.raises(api.PlanishError, match="at fault: Elu 'y'"):
        api.optimize(chain("Elu"), target=quirky, exact=True)


def test_surgery_and_the_weights_file_carry_over(quirky, fitted, tmp_path):
    text = (
        "(float[n, 64] x) => (float[n, 64] y) { m = MatMul (x, w) h = HardSigmoid (m) y = Sin (h) }"
    )
    model, flags = parse(text, w=normal(64, 64)), ["--outputs", "h", "--save-as-external-data"]
    for _ in "new", "over the old files":
        report, result = fitted(model, quirky, "--rename", "x=z", *flags)
        assert report["works"] and report["repairs"] and result.graph.input[0].name == "z"
        assert {path.name for path in tmp_path.iterdir()} == {
            "in.onnx",
            "out.onnx",
            "out.onnx.data",
        }


HOPELESS = "(float[n, 4, 4] x) => (float[n] y) { t = Tanh (x) d = Det (t) y = Sin (d) }"


def test_a_refusal_names_the_op_and_saves_a_small_model(quirky, planish, tmp_path):
    onnx.save(parse(HOPELESS), source := tmp_path / "in.onnx")
    (taken := tmp_path / "out.case.onnx").write_text("mine")
    said = planish("optimize", source, tmp_path / "out.onnx", "--target", quirky, status=1).err
    assert "at fault: Det 'd'" in said and "something is not supported" in said
    assert op_types(onnx.load(tmp_path / "out.case-2.onnx")) == {"Det": 1}
    assert taken.read_text() == "mine" and len(list(tmp_path.iterdir())) == 3


def test_a_check_cannot_tell_where_the_original_fails_too(quirky, planish, tmp_path):
    onnx.save(parse(HOPELESS), source := tmp_path / "in.onnx")
    said = planish("optimize", source, tmp_path / "o.onnx", "--target", quirky, "--check", status=2)
    assert "BEFORE does not work on ONNX Runtime either" in said.err
    assert not (tmp_path / "o.onnx").exists()


def test_best_effort_writes_what_does_not_load_but_no_wrong_values(quirky, fitted):
    report, result = fitted(parse(HOPELESS), quirky, "--best-effort")
    assert report["works"] is False and "Det" in op_types(result)
    with pytest.raises(api.PlanishError, match="wrong values"):
        api.optimize(chain("Cos"), target=quirky, best_effort=True, exact=True)


def test_a_quantised_model_is_repaired_before_it_is_measured(quirky, fitted, tmp_path):
    text = "(float[n, 64] x) => (float[n, 64] y) { m = MatMul (x, w) s = Sin (m) y = Relu (s) }"
    model = parse(text, w=normal(64, 64) / 8)
    np.save(data := tmp_path / "x.npy", normal(16, 64))
    report, result = fitted(model, quirky, "--data", data, command="quantize")
    assert 'not_after = ["Sin"]' in report["profile"]
    report, plain = fitted(model, quirky, "--data", data, "--no-check", command="quantize")
    assert not report["tried"] and op_types(result) - op_types(plain) == {"Max": 1}
