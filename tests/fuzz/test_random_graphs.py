import pytest

from planish.dialects import nn
from tests.fuzz.compare import compare, random_module

BATCH = 50


@pytest.mark.parametrize("first", range(0, 400, BATCH))
def test_results_agree_before_and_after(first):
    compared = sum(compare(seed) > 0 for seed in range(first, first + BATCH))
    assert compared > BATCH / 2


def test_the_graphs_use_every_typed_op():
    missing = set(nn.OPS) - {nn.Opaque}
    for seed in range(20_000):
        if not (missing := missing - {type(op) for op in random_module(seed).walk()}):
            break
    assert not missing
