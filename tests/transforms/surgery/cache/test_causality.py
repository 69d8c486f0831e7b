"""Which models get a cache, and that these then give the same results."""

import re
from pathlib import Path

import numpy as np
import onnx
import pytest

import planish
from tests.transforms.surgery.cache.models import (
    ATTEND,
    CAUSAL,
    PADDED,
    assert_same_in_steps,
    decoder,
)

EXPORTS = sorted((Path(__file__).parent / "exports").glob("*.onnx"))


@pytest.mark.slow
@pytest.mark.parametrize("path", EXPORTS, ids=lambda path: path.stem)
@pytest.mark.parametrize("max_opset", [None, 23])
def test_exports_give_the_same_logits_step_by_step(path, max_opset):
    cached = planish.optimize(path, kv_cache=True, max_opset=max_opset)
    assert_same_in_steps(onnx.load(path), cached)
    assert len(cached.graph.output) == 5


SIZE = "size = Unsqueeze(length, zeros)"
FLOAT_LENGTH = "count = Cast<to = 1>(length)"
BIASED = "biased = Add(scores, bias)  masked = Where(visible, biased, lowest)"
ALIBI = f"gaps = Cast<to = 1>(gap)  bias = Mul(gaps, slopes)  {BIASED}"
FROM_TABLE = f"""{SIZE}  rows = Slice(triangle, zeros, size, zeros)
    visible = Slice(rows, zeros, size, ones)"""
FROM_THE_END = f"{SIZE}  start = Neg(size)  bias = Slice(ramp, start, far, twos)  {BIASED}"
RAMP = np.arange(96, dtype=np.float32).reshape(2, 1, 48) / 8
TRIANGLE = np.tri(48, dtype=bool)
PEEKING = TRIANGLE.copy()
PEEKING[40, 41] = True

CAUSAL_MODELS = {
    "comparison": {},
    "padding": {"mask": PADDED},
    "constant triangle": {"mask": FROM_TABLE, "triangle": TRIANGLE},
    "sliding window": {
        "mask": """earlier = LessOrEqual(key, query)  oldest = Sub(query, four)
            near = Greater(key, oldest)  visible = And(earlier, near)"""
    },
    "upper triangle of the lowest float": {
        "mask": f"""{SIZE}  square = Concat<axis = 0>(size, size)
            full = Expand(lowest, square)  bias = Trilu(full, one)""",
        "hide": "masked = Add(scores, bias)",
    },
    "product and -10000": {
        "hide": """kept = Cast<to = 1>(visible)  some = Mul(scores, kept)  gone = Sub(unit, kept)
            bias = Mul(gone, strong)  masked = Add(some, bias)"""
    },
    "rows of padding unmasked": {
        "mask": PADDED.replace("visible", "seen")
        + """  counts = Cast<to = 7>(seen)  total = ReduceSum(counts, lasts)
            is_blind = Equal(total, zero)  visible = Or(seen, is_blind)"""
    },
    "learned positions": {"embed": "places = Gather(learned, key)  x = Add(embedded, places)"},
    "positions from a slice": {
        "embed": f"{SIZE}  places = Slice(learned, zeros, size)  x = Add(embedded, places)"
    },
    "positions from the mask": {
        "mask": PADDED,
        "embed": """sums = CumSum(attention_mask, one)  places = Gather(learned, sums)
            x = Add(embedded, places)""",
    },
    "given positions": {
        "inputs": "int64[batch, length] position_ids",
        "embed": f"""{SIZE}  used = Slice(learned, zeros, size)
            places = Gather(used, position_ids)  x = Add(embedded, places)""",
    },
    "ALiBi by distance": {"hide": f"gap = Sub(key, query)  {ALIBI}"},
    "ALiBi from the end": {"hide": f"gap = Sub(key, length)  {ALIBI}"},
    "ALiBi from a table": {"hide": FROM_THE_END, "ramp": RAMP},
    "no softmax": {
        "attend": ATTEND.replace("Softmax", "Identity"),
        "hide": "masked = Where(visible, scores, nothing)",
    },
    "einsum": {
        "attend": """scores = Einsum<equation = "bhqd,bhkd->bhqk">(q, k)  {hide}
            weights = Softmax(masked)  mixed = Einsum<equation = "bhqk,bhkd->bhqd">(weights, v)"""
    },
    "causal Attention": {"attend": "mixed = Attention<is_causal = 1>(q, k, v)", "opset": 23},
    "masked Attention": {"attend": "mixed = Attention(q, k, v, visible)", "opset": 23},
    "unnamed sizes": {
        "mask": PADDED,
        "tokens": "int64[?, ?] input_ids",
        "inputs": "int64[rows, columns] attention_mask",
        "outputs": "float[?, ?, 24] logits",
    },
    "an old opset": {"mask": PADDED, "opset": 13},
}


@pytest.mark.parametrize("parts", CAUSAL_MODELS.values(), ids=CAUSAL_MODELS)
def test_a_causal_model_gives_the_same_results(parts):
    original = decoder(**parts)
    cached = planish.optimize(original, kv_cache=True)
    assert_same_in_steps(original, cached)
    assert cached.opset_import[0].version == original.opset_import[0].version


NOT_CAUSAL = "the model is not causal: MatMul 'mixed'"
REFUSED = {
    "no mask": ({"hide": "masked = Identity(scores)"}, NOT_CAUSAL),
    "one token ahead": (
        {"mask": "next = Add(query, one)  visible = LessOrEqual(key, next)"},
        NOT_CAUSAL,
    ),
    "first row hidden whole": ({"mask": "visible = Less(key, query)"}, NOT_CAUSAL),
    "backwards": ({"mask": "visible = GreaterOrEqual(key, query)"}, NOT_CAUSAL),
    "a prefix that all see": (
        {"mask": "a = LessOrEqual(key, query)  b = Less(key, four)  visible = Or(a, b)"},
        NOT_CAUSAL,
    ),
    "blocks": (
        {"mask": "a = Div(key, four)  b = Div(query, four)  visible = LessOrEqual(a, b)"},
        NOT_CAUSAL,
    ),
    "one peek, late in the text": ({"mask": FROM_TABLE, "triangle": PEEKING}, NOT_CAUSAL),
    "a weak mask": ({"hide": "masked = Where(visible, scores, weak)"}, NOT_CAUSAL),
    "capped after the mask": (
        {"hide": "hid = Where(visible, scores, lowest)  masked = Tanh(hid)"},
        NOT_CAUSAL,
    ),
    "masked after the softmax": (
        {
            "attend": ATTEND.replace(
                "weights = Softmax(masked)",
                "all = Softmax(scores)  weights = Where(visible, all, nothing)",
            )
        },
        "the model is not causal: Softmax 'all'",
    ),
    "tokens see padding that sees ahead": (
        {
            "mask": """a = LessOrEqual(key, query)  is_padding = Equal(attention_mask, zero)
                b = Unsqueeze(is_padding, ones)  c = Unsqueeze(b, lasts)  visible = Or(a, c)"""
        },
        "reads padding that has seen later tokens",
    ),
    "Attention without a mask": (
        {"attend": "mixed = Attention(q, k, v)", "opset": 23},
        "not causal: Attention 'mixed'",
    ),
    "a mean over the text": (
        {"embed": "mean = ReduceMean(embedded, ones)  x = Sub(embedded, mean)"},
        "ReduceMean 'mean' mixes positions",
    ),
    "a running sum": ({"embed": "x = CumSum(embedded, one)"}, "CumSum 'x' mixes positions"),
    "the first token everywhere": (
        {"embed": "first = Slice(embedded, zeros, ones, ones)  x = Add(embedded, first)"},
        "Slice 'first' mixes positions",
    ),
    "the last token everywhere": (
        {"embed": "newest = Slice(embedded, lasts, far, ones)  x = Add(embedded, newest)"},
        "Slice 'newest' mixes positions",
    ),
    "a scale by the length": (
        {"embed": f"{FLOAT_LENGTH}  x = Div(embedded, count)"},
        "Cast 'count' computes with the length",
    ),
    "positions from the end": (
        {
            "embed": """back = Sub(length, key)  places = Gather(learned, back)
                x = Add(embedded, places)"""
        },
        "Sub 'back' computes with the length",
    ),
    "a bias from the end that is no ramp": (
        {"hide": FROM_THE_END, "ramp": RAMP**2 / 50},
        "Slice 'bias' mixes positions",
    ),
    "the count of tokens": (
        {
            "embed": """total = ReduceSum(attention_mask, ones)  places = Gather(learned, total)
                x = Add(embedded, places)"""
        },
        "ReduceSum 'total' mixes positions",
    ),
    "one scale for all tokens": (
        {"embed": "a, b, c = DynamicQuantizeLinear(embedded)  x = DequantizeLinear(a, b, c)"},
        "add the cache to the float model",
    ),
    "an unknown op": ({"embed": "x = vendor.Mystery(embedded)"}, "followed through"),
    "a pooled output": (
        {"head": "logits = ReduceMax(hidden, ones)", "outputs": "float[batch, 1, 8] logits"},
        "ReduceMax 'logits' mixes positions",
    ),
    "the weights as an output": (
        {"outputs": "float[batch, length, 24] logits, float[batch, 2, length, length] weights"},
        "the output 'weights' is float32[batch, 2, length, length]",
    ),
    "a given mask": (
        {"mask": "", "inputs": "bool[length, length] visible"},
        "the input 'visible' is bool[length, length]",
    ),
    "a fixed length": (
        {"tokens": "int64[batch, 14] input_ids", "outputs": "float[batch, 14, 24] logits"},
        "the text has a fixed length",
    ),
    "no attention": ({"attend": "mixed = Add(q, v)", "mask": CAUSAL}, "nothing to cache"),
}


@pytest.mark.parametrize(("parts", "reason"), REFUSED.values(), ids=REFUSED)
def test_any_other_is_refused_with_the_op_and_the_reason(parts, reason):
    with pytest.raises(planish.PlanishError, match=re.escape(reason)):
        planish.optimize(decoder(**parts), kv_cache=True)


def test_an_encoder_is_refused(minilm):
    with pytest.raises(planish.PlanishError, match=r"not causal: MatMul '.*layer\.5.*'"):
        planish.optimize(minilm, kv_cache=True)


@pytest.mark.parametrize(
    "names", [(), {"past_key_values.0.key": "k", "past_key_values.0.value": "v"}]
)
def test_a_second_cache_is_refused(names):
    cached = planish.optimize(decoder(), kv_cache=True)
    cached = planish.optimize(
        cached, rename={old: f"old_{new}" for old, new in dict(names).items()}
    )
    with pytest.raises(planish.PlanishError, match="has a cache already"):
        planish.optimize(cached, kv_cache=True)
