"""The work on a wide or long graph is linear in its size. It is counted in calls, not timed."""

import cProfile

import pytest

import planish
from tests.helpers import growing_graphs as graphs

pytestmark = pytest.mark.slow

CASES = [case for case in graphs.CASES if "--check" not in case.flags]


def calls(case, size):
    model, profile = graphs.model(case.graph, size), cProfile.Profile(builtins=False)
    dtype = "fp16" if "fp16" in case.flags else None
    planish.optimize(model, dtype=dtype)  # which imports, and fills the caches
    profile.runcall(planish.optimize, model, dtype=dtype)
    return sum(entry.callcount for entry in profile.getstats())


@pytest.mark.parametrize("case", CASES, ids=lambda case: case.graph.__name__)
def test_each_further_part_takes_the_same_work(case):
    sizes = (10, 15, 20) if case.graph is graphs.unrolled_rnn else (32, 48, 64)
    small, middle, large = (calls(case, size) for size in sizes)
    assert large - middle < 1.05 * (middle - small)
