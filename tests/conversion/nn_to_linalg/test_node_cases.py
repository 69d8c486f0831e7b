"""A seeded sample of ONNX's node cases through linalg. `make bench` runs them all."""

import random
import re

import pytest

from tests.helpers.programs import need
from tests.oracles import linalg_node_cases, node_cases

ALWAYS_LOWERED = r"test_(lstm|gru|scan9|top_k|onehot|nonmax|gridsample|roialign|dft|qlinear)"


@pytest.fixture(autouse=True)
def _runner():
    need("mlir-runner-22", "mlir-runner")


def verdicts(cases, count):
    return linalg_node_cases.judged(random.Random(0).sample(cases, count))


def test_what_lowers_is_right():
    found = verdicts(node_cases.all_cases(), 100)
    assert {name: said for name, said in found.items() if said.startswith("wrong")} == {}
    assert list(found.values()).count("right") >= 75


def test_loops_sampling_and_selection_lower():
    found = verdicts([c for c in node_cases.all_cases() if re.match(ALWAYS_LOWERED, c.name)], 40)
    assert {n: said for n, said in found.items() if not said.startswith(("right", "excused"))} == {}
