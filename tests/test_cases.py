"""Small models that trap optimizers. Each one's header says what must be preserved."""

import onnx
import pytest

import planish
from tests.helpers import paths
from tests.oracles.judge import judge

CASES = sorted(paths.CASES.rglob("*.onnxtxt"))
MODES = {
    "default": {},
    "exact": {"exact": True},
    "legacy": {"target": "legacy"},
    "raised": {"max_opset": 23},
}


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize("case", CASES, ids=lambda case: case.stem)
def test_result_is_faithful(case, mode, tmp_path):
    onnx.save(planish.optimize(case, **MODES[mode]), tmp_path / "after.onnx")
    judge(case, tmp_path / "after.onnx")


@pytest.mark.parametrize("case", CASES, ids=lambda case: case.stem)
def test_optimizing_twice_changes_nothing(case):
    once = planish.optimize(case)
    assert planish.optimize(once) == once


def test_outputs_are_not_copied_to_save_one_node():
    case = next(case for case in CASES if case.stem == "parts-are-all-outputs")
    assert len(planish.optimize(case).graph.node) == 3


def test_a_merged_constant_keeps_its_name():
    case = next(case for case in CASES if case.stem == "fill-equals-a-named-constant")
    assert {tensor.name for tensor in planish.optimize(case).graph.initializer} == {"one", "zero"}
