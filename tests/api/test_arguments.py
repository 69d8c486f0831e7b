"""The Python functions take what their flags take, and name an argument of a wrong type."""

import inspect
import re

import numpy as np
import onnx
import pytest

import planish
from tests.helpers.fitting import op_types, parse, ports

MODEL = parse("(float[n, 3, 2, 2] x) => (float[n, 3, 2, 2] y) { i = Identity (x) y = Relu (i) }")


def call(function, **arguments):
    if function is planish.optimize:
        return function(**{"model": MODEL, **arguments})
    return function(**{"before": MODEL, "after": MODEL, "engine": "builtin", **arguments})


EVERY_ARGUMENT = [
    pytest.param(function, name, id=f"{function.__name__}-{name}")
    for function in (planish.optimize, planish.check)
    for name in inspect.signature(function).parameters
]
ODD_VALUES = [
    *(None, True, 16, -1, 1.5, float("nan"), 10**5000, "", "\0", "\ud800", b"x", int, np.ones(2)),
    *([1], [None], [[1], [1, 2]], {1}, {1: 1}, {"x": object()}, {"x": [[1], [1, 2]]}, {"x": {}}),
    *({"x": None}, {"x": 10**5000}, {"n": 1.5}, {"n": 10**5000}, {"x": 1j}),
]


@pytest.mark.parametrize(("function", "name"), EVERY_ARGUMENT)
def test_a_wrong_type_is_named(function, name):
    for value in (object(), [object()], {1j: object()}):
        with pytest.raises(planish.PlanishError, match=f"^{name} must be "):
            call(function, **{name: value})


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize(("function", "name"), EVERY_ARGUMENT)
def test_an_odd_value_works_or_raises_our_error(function, name):
    for value in ODD_VALUES:
        try:
            result = call(function, **{name: value})
        except planish.PlanishError as error:
            assert error.message
        else:
            assert isinstance(result, onnx.ModelProto | planish.CheckResult)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"dtype": 16}, "dtype must be 'fp16', 'bf16' or 'fp32', not 16"),
        ({"opset": "newest"}, "opset must be a whole number or 'latest', not 'newest'"),
        ({"opset": True}, "opset must be"),
        ({"exact": "false"}, "exact must be True or False"),
        ({"input_shapes": {"x": {1, 2}}}, "input_shapes must be"),
        (
            {"model": MODEL.SerializeToString()},
            "model must be a ModelProto, a path, or an export of JAX or PyTorch",
        ),
    ],
)
def test_the_error_says_what_is_expected(arguments, message):
    with pytest.raises(planish.PlanishError, match=re.escape(message)):
        call(planish.optimize, **arguments)


@pytest.mark.parametrize(
    ("opset", "expected"),
    [("latest", onnx.defs.onnx_opset_version()), ("13", 13), (np.int64(13), 13)],
)
def test_an_opset_may_be_text(opset, expected):
    assert planish.optimize(MODEL, opset=opset).opset_import[0].version == expected


def test_other_values_of_flags_and_of_numpy_work():
    half = planish.optimize(MODEL, dtype=np.float16, convert_interface=1, size_threshold="64")
    assert ports(half.graph.input) == ["x:float16[n,3,2,2]"]
    fixed = planish.optimize(MODEL, input_shapes={"x": iter([5, 3, 2, 2])}, check=True)
    assert ports(fixed.graph.input) == ["x:float[5,3,2,2]"]
    kept = planish.optimize(MODEL, disable="nn-remove-no-ops, nn-fold-constants", enable=None)
    assert op_types(kept) == {"Identity": 1, "Relu": 1}
    assert planish.check(MODEL, kept, dims="n=2", rtol="1e-3")


def test_a_warning_points_at_the_caller():
    with pytest.warns(UserWarning, match="no output depends") as said:
        planish.optimize(MODEL, inputs=["x", "i"])
    assert said[0].filename == __file__


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("ops = " + "[" * 5000, "nested too deeply"),
        ("ops = " + "{a = " * 5000, "nested too deeply"),
        ("opset = " + "1" * 5000, "not valid TOML"),
    ],
    ids=["lists", "tables", "digits"],
)
def test_an_extreme_profile_is_refused(text, message, tmp_path):
    (profile := tmp_path / "npu.toml").write_text(text)
    with pytest.raises(planish.PlanishError, match=rf"npu\.toml: .*{message}"):
        planish.optimize(MODEL, target=profile)
