"""The check also runs the result with the runtime's optimizations on."""

import re

import pytest

import planish
from planish.execution.runtime import OnnxRuntimeRunner
from tests.helpers import wrong_rules
from tests.helpers.onnx_text import parsed

PRODUCT = "(float[3,2,2] x) => (float[2,3,2] y)"
WEIGHTS = "float[2,2] w = {1, 2, 3, 4}"
HALF = "h = Cast<to=10>(x)  k = Cast<to=10>(w)  {}  y = Cast<to=1>(m)"
LOADS = parsed(PRODUCT, HALF.format("p = MatMul(h, k)  m = Transpose<perm=[1,0,2]>(p)"), WEIGHTS)
CRASHES = parsed(PRODUCT, HALF.format("t = Transpose<perm=[1,0,2]>(h)  m = MatMul(t, k)"), WEIGHTS)


def test_a_result_that_crashes_a_default_session_is_different():
    result = planish.check(LOADS, CRASHES)
    assert (result.verdict, result.engine) == ("different", "onnxruntime")
    assert "fails to load in a default session: ONNX Runtime crashed (Segm" in result.reason
    assert planish.check(CRASHES, LOADS)


@pytest.fixture
def faulty_optimizer(monkeypatch):
    monkeypatch.setattr(
        OnnxRuntimeRunner, "session_class", "tests.helpers.fake_runtime:FaultyOptimizer"
    )


def model(name):
    return parsed("(float[N,8] x) => (float[N,8] y)", f"{name} = Sin(x)  y = Abs({name})")


@pytest.mark.usefixtures("faulty_optimizer")
@pytest.mark.parametrize(
    ("before", "after", "report"),
    [
        ("fine", "fails_to_load", "different: AFTER fails to load in a default session"),
        ("fine", "fails_on_1", "different: AFTER fails to run in a default session"),
        ("fine", "is_wrong", "different: in a default session, the output 'y' is off"),
        ("fine", "is_off", "same"),
        ("fine", "fails_on_0", "same.*a default session cannot run AFTER on an empty input"),
        ("fails_to_load", "fails_to_load", "same.*neither model works in a default session"),
        ("fails_on_1", "fails_on_1", "same"),
        ("is_wrong", "is_wrong", "same"),
    ],
)
def test_only_what_the_original_is_spared_counts(before, after, report):
    assert re.match(report, str(planish.check(model(before), model(after))), re.DOTALL)


@pytest.mark.usefixtures("faulty_optimizer")
def test_the_rule_that_breaks_a_default_session_is_blamed(monkeypatch):
    wrong_rules.register(monkeypatch, wrong_rules.UpsetRuntime)
    with pytest.raises(planish.PlanishError, match=r"(?s)default session.*the rule upset-runtime"):
        planish.optimize(model("fine"), check=True)
