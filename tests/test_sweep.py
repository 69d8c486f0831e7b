"""A seeded sample of the sweeps in `sweep.py`."""

import random
from collections import Counter

import pytest

from tests import sweep

pytestmark = pytest.mark.slow


@pytest.mark.parametrize("fixed", [False, True], ids=["named sizes", "constant inputs"])
@pytest.mark.parametrize(("mode", "count"), [("opsets", 100), ("fp16", 150)])
def test_each_result_is_the_same_or_is_refused(mode, count, fixed):
    choose = random.Random(f"{mode} {fixed}")
    outcomes, modes = Counter(), sweep.MODES[mode]
    for name in choose.sample(sorted(sweep.cases()), count):
        for options, outcome in sweep.sweep(name, choose.sample(modes, min(3, len(modes))), fixed):
            assert not outcome.startswith("wrong"), f"{name} with {options}: {outcome}"
            outcomes[outcome] += 1
    assert outcomes["same"] > count / 2


@pytest.mark.parametrize(
    ("name", "opset"),
    [
        ("test_constant", 29),
        ("test_reduce_log_sum_exp_keepdims_example", 29),
        ("test_reshape_allowzero_reordered", 13),
        ("test_attention_4d_with_past_and_present_qk_matmul_bias_3d_mask_causal", 25),
    ],
)
def test_what_the_runtime_cannot_do_at_an_opset_is_warned_of(name, opset):
    assert sweep.sweep(name, [{"opset": opset}]) == [({"opset": opset}, "warned of")]


def test_hidden_scores_are_warned_of_where_attention_is_decomposed():
    name = "test_attention_4d_with_past_and_present_qk_matmul_bias_3d_mask_causal"
    assert sweep.sweep(name, [{"opset": 17}], fixed=True) == [({"opset": 17}, "warned of")]
