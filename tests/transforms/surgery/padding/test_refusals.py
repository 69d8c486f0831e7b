"""A model in which padding may reach a real result is refused, with the op."""

import pytest

import planish
from tests.transforms.surgery.padding.models import POOLED, encoder

_CONV = """turned = Transpose <perm = [0, 2, 1]> (words)
    [culprit] mixed = Conv <pads = [1, 1]> (turned, kernel)
    x0 = Transpose <perm = [0, 2, 1]> (mixed)"""
_NOT_HIDDEN = "Softmax 'softmax.' is not shown to hide the padding"


@pytest.mark.parametrize(
    ("how", "cause"),
    [
        ({"embed": _CONV}, "Conv 'culprit' mixes the tokens"),
        (
            {"head": "[culprit] out = ReduceMean <keepdims = 0> (x2, a1)", "outputs": POOLED},
            "ReduceMean 'culprit' mixes the tokens",
        ),
        ({"head": "[culprit] out = CumSum(x2, i1)"}, "CumSum 'culprit' mixes the tokens"),
        ({"head": "[culprit] out = Softmax <axis = 1> (x2)"}, "Softmax 'culprit' is not shown"),
        ({"head": "[culprit] out = vendor.Mix(x2)"}, "cannot be followed through .*'culprit'"),
        ({"hide": "bias = Identity(zero)"}, _NOT_HIDDEN),
        ({"hide": "bias = Identity(zero)", "embed": "x0 = Mul(words, weights)"}, _NOT_HIDDEN),
        ({"hide": "bias = Mul(keys, few)"}, _NOT_HIDDEN),
        ({"hide": "q = Transpose <perm = [0, 1, 3, 2]> (keys)  bias = Mul(q, weak)"}, _NOT_HIDDEN),
        (
            {"hide": "other = ReduceMin <keepdims = 1> (keys, a0)  bias = Mul(other, weak)"}
            | {"before": "a0 = Constant <value_ints = [0]> ()"},
            _NOT_HIDDEN,
        ),
        (
            {"hide": "h = Mul(keys, weak)  bias = Add(h, pair_mask)"}
            | {
                "inputs": "int64[b, s] ids, int64[b, s] attention_mask, float[b, 1, s, s] pair_mask"
            },
            _NOT_HIDDEN,
        ),
        (
            {"inputs": "int64[b, s] ids", "before": "attention_mask = Identity(ids)"},
            "takes no mask",
        ),
    ],
)
def test_padding_that_may_count(how, cause):
    with pytest.raises(planish.PlanishError, match=cause):
        planish.optimize(encoder(**how), skip_padding=True)


def test_a_mask_of_other_texts_where_batch_and_length_are_equal():
    hide = "t = Transpose <perm = [3, 1, 2, 0]> (keys)  bias = Mul(t, weak)"
    model = encoder(hide=hide, inputs="int64[6, 6] ids, int64[6, 6] attention_mask")
    with pytest.raises(planish.PlanishError, match=_NOT_HIDDEN):
        planish.optimize(model, skip_padding=True)


def test_a_cache():
    with pytest.raises(planish.PlanishError, match="cannot be combined"):
        planish.optimize(encoder(), skip_padding=True, kv_cache=True)


def test_a_target_of_fixed_sizes():
    with pytest.raises(planish.PlanishError, match="cannot list the real tokens"):
        planish.to_module(encoder(), skip_padding=True, target="tosa", dim={"b": 2, "s": 6})


def test_a_mask_whose_tokens_are_moved():
    hide = """by = Constant <value = int64[4] {0, 1, 0, -1}> ()  moved = Pad(attention_mask, by)
        numbers = Cast <to = 1> (moved)  laid = Unsqueeze(numbers, a12)  bias = Mul(laid, weak)"""
    with pytest.raises(planish.PlanishError, match=_NOT_HIDDEN):
        planish.optimize(encoder(hide=hide), skip_padding=True)
