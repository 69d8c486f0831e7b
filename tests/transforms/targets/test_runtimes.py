"""Models on OpenVINO, OpenCV and tract. Each engine runs in a child process."""

import numpy as np
import onnx
import pytest

import planish
from planish.execution import engine_names
from tests.helpers.fitting import command, normal, op_types, parse, run
from tests.helpers.programs import need_runtime
from tests.sweep import Original
from tests.sweep_runtimes import WORKS, outcome

RUNTIMES = ["openvino", "opencv", "tract"]


def case(model, *inputs):
    return Original(model, list(inputs), run(model, *inputs))


MODELS = {
    "resize": (
        parse(
            """(float[1, 2, 3, 3] x) => (float[1, 2, 6, 6] y) <float[4] s = {1, 1, 2, 2}> {
                r = Resize <mode = "nearest"> (x, , s) y = Relu (r)
            }"""
        ),
        normal(1, 2, 3, 3),
    ),
    "positions": (
        parse(
            """(float[n, 2] x) => (float[n, 2] y) <int64[1] zero = {0}> {
                n = Shape <end = 1> (x) p = Slice (table, zero, n) e = Relu (p) y = Mul (x, e)
            }""",
            table=normal(8, 2),
        ),
        normal(3, 2),
    ),
    "open size against a fixed one": (
        parse("(float[n] x) => (float[?] y) { m = Add (x, c) y = Relu (m) }", c=normal(3)),
        normal(3),
    ),
    "states of zero": (
        parse(
            """(float[3, 1, 2] x) => (float[3, 1, 1, 2] y) {
                y, h, c = LSTM <hidden_size = 2> (x, w, r, b, , zero, zero)
            }""",
            w=normal(1, 8, 2),
            r=normal(1, 8, 2, seed=1),
            b=normal(1, 16),
            zero=np.zeros((1, 1, 2), np.float32),
        ),
        normal(3, 1, 2),
    ),
    "long window": (
        parse(
            """(float[1, 2, 2, 2] x) => (float[1, 2, 1, 1] y) {
                y = MaxPool <kernel_shape = [3, 3], strides = [2, 2], ceil_mode = 1> (x)
            }"""
        ),
        normal(1, 2, 2, 2),
    ),
    "signal": (
        parse(
            """(float[1, 2, 5] x) => (float[1, 2, 5] y) {
                c = Conv (x, w) y = InstanceNormalization (c, s, s)
            }""",
            w=normal(2, 2, 1),
            s=normal(2),
        ),
        normal(1, 2, 5),
    ),
    "named channels": (
        parse(
            "(float[n, c, 4, 4] x) => (float[n, 2, 4, 4] y) { y = Conv (x, w) }",
            w=normal(2, 3, 1, 1),
        ),
        normal(2, 3, 4, 4),
    ),
    "size in 32 bits": (
        parse(
            """(int32[n] x) => (int32[n] y) {
                s = Shape (x) c = Cast <to = 6> (s) p = Mul (x, c) y = Div (p, c)
            }"""
        ),
        np.int32([1, 2, 3]),
    ),
    "flatten": (
        parse("(float[n, m] x) => (float[?, 1] y) { y = Flatten <axis = 2> (x) }"),
        normal(2, 3),
    ),
}


@pytest.mark.parametrize("runtime", RUNTIMES)
@pytest.mark.parametrize("name", MODELS)
def test_the_default_loses_nothing_and_the_target_makes_it_work(name, runtime):
    need_runtime(runtime)
    given = case(*MODELS[name])
    if outcome(runtime, given) == WORKS:
        assert outcome(runtime, given, target="onnx") == WORKS
    assert outcome(runtime, given, target=runtime) == WORKS


IN_16_BITS = {
    "LayerNormalization": "y = LayerNormalization (x, b, b)",
    "Gemm": "y = Gemm (x, m, b)",
    "PRelu": "y = PRelu (x, b)",
    "ConstantOfShape": """s = Shape (x) c = ConstantOfShape <value = float[1] {2}> (s)
        p = MatMul (c, m) y = Sub (p, x)""",
    "LSTM": """u = Unsqueeze (x, one) a, h, c = LSTM <hidden_size = 4> (u, w, w)
        y = Squeeze (a, two)""",
    "Celu": "y = Celu (x)",
}


@pytest.mark.parametrize("runtime", RUNTIMES)
@pytest.mark.parametrize("op_type", IN_16_BITS)
def test_the_target_makes_16_bits_work(op_type, runtime):
    weights = {"b": normal(4), "m": normal(4, 4), "w": normal(1, 16, 4)}
    axes = {"one": np.array([1]), "two": np.array([1, 2])}
    text = f"(float[n, 4] x) => (float[n, 4] y) {{ {IN_16_BITS[op_type]} }}"
    given = case(parse(text, opset=28, **weights, **axes), normal(3, 4))
    assert outcome(need_runtime(runtime), given, target=runtime, dtype="fp16") == WORKS


def test_the_default_keeps_no_limit_on_16_bits():
    text = "(float[n, 4] x) => (float[n, 4] y) { g = Gemm (x, m, b) y = LayerNormalization (g, b) }"
    model = parse(text, m=normal(4, 4), b=normal(4))
    assert op_types(planish.optimize(model, dtype="fp16", convert_interface=True)) == op_types(
        model
    )


@pytest.mark.parametrize(
    ("runtime", "name"),
    [("openvino", "long window"), ("opencv", "signal"), ("tract", "named channels")],
)
def test_the_check_runs_on_the_targets_engine(runtime, name, tmp_path, capsys):
    model, x = MODELS[name]
    assert outcome(need_runtime(runtime), case(model, x)) != WORKS
    assert command(tmp_path, model, "--target", runtime, "--check")
    assert f"also matches on {runtime}" in capsys.readouterr().out.lower()


def test_a_result_that_its_runtime_refuses_is_not_written(profile, tmp_path, capsys):
    target = profile(f'engine = "{need_runtime("tract")}"')
    assert command(tmp_path, MODELS["named channels"][0], "--target", target, "--check") is None
    assert "BEFORE does not work on tract either" in "".join(capsys.readouterr())


@pytest.mark.parametrize("runtime", RUNTIMES)
def test_run_and_check_take_the_engine(planish, runtime, tmp_path):
    need_runtime(runtime)
    for name, op in ("a", "Relu"), ("b", "Neg"):
        onnx.save(
            parse(f"(float[4] x) => (float[4] y) {{ y = {op} (x) }}"), tmp_path / f"{name}.onnx"
        )
    a, b, out = tmp_path / "a.onnx", tmp_path / "b.onnx", tmp_path / "y.npz"
    np.savez(tmp_path / "x.npz", x=np.float32([-1, 2, -3, 4]))
    planish("run", a, "--engine", runtime, "--data", tmp_path / "x.npz", "-o", out)
    assert np.load(out)["y"].tolist() == [0, 2, 0, 4]
    planish("check", a, a, "--engine", runtime)
    planish("check", a, b, "--engine", runtime, status=1)


def test_a_missing_runtime_is_named(planish, monkeypatch, tmp_path):
    monkeypatch.setitem(
        engine_names.RUNTIMES, "tract", engine_names.RUNTIMES["tract"]._replace(module="absent")
    )
    onnx.save(MODELS["flatten"][0], path := tmp_path / "m.onnx")
    said = planish("optimize", path, tmp_path / "out.onnx", "--target", "tract", "--check")
    assert "planish[tract]" in said.out
    assert "planish[tract]" in planish("run", path, "--engine", "tract", status=1).err


def test_onnx_runtimes_target_finds_a_kernel():
    model = parse("(int16[2] x) => (int16[2] y) { y = Relu (x) }")
    with pytest.raises(Exception, match="NOT_IMPLEMENTED"):
        run(model, x := np.int16([-3, 4]))
    fitted = planish.optimize(model, target="onnxruntime")
    assert op_types(fitted) != op_types(model) and run(fitted, x)[0].tolist() == [0, 4]


def test_the_default_takes_no_way_round_a_limit_that_its_opset_lacks():
    """A Flatten of two open sizes would become a Reshape with allowzero, which is of opset 14."""
    model = parse(
        """(float[m,6,n] x) => (float[?,?] y) {
          sizes = Shape (x)
          picked = Gather (sizes, places)
          target = Mul (picked, factors)
          y = Reshape (x, target)
        }""",
        opset=13,
        places=np.array([0, 2]),
        factors=np.array([6, 1]),
    )
    result = planish.optimize(model)
    for x in normal(2, 6, 3), normal(0, 6, 2):
        np.testing.assert_array_equal(run(result, x)[0], run(model, x)[0])
