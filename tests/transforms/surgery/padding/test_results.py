"""`--skip-padding` keeps each result at a real token, and computes no other."""

from pathlib import Path

import numpy as np
import onnx
import pytest

import planish
from tests.transforms.surgery.padding.models import (
    MASK,
    POOLED,
    assert_same,
    encoder,
    kinds,
    nodes,
    rows_of_products,
    run,
)

_SUM = "kept = Mul(x2, weights)  sum = ReduceSum <keepdims = 0> (kept, a1)"
_HIDDEN = "flag = Cast <to = 9> (keys)  hidden = {}  bias = Where(hidden, huge, zero)"
_CONV = """clean = Mul(words, weights)  turned = Transpose <perm = [0, 2, 1]> (clean)
    mixed = Conv <pads = [1, 1]> (turned, kernel)  x0 = Transpose <perm = [0, 2, 1]> (mixed)"""

MODELS = {
    "tokens": {},
    "first token": {"head": "f = Gather <axis = 1> (x2, i0) out = Tanh(f)", "outputs": POOLED},
    "last token": {"head": "out = Gather <axis = 1> (x2, last)", "outputs": POOLED},
    "last real token": {
        "head": """n = ReduceSum(attention_mask, a1)  i = Sub(n, i1)
            out = GatherND <batch_dims = 1> (x2, i)""",
        "outputs": POOLED,
    },
    "masked mean": {
        "head": f"{_SUM}  n = ReduceSum(real, a1)  c = Max(n, one)  out = Div(sum, c)",
        "outputs": POOLED,
    },
    "masked max": {
        "head": """c = Cast <to = 9> (weights)  f = Where(c, x2, huge)
            out = ReduceMax <keepdims = 0> (f, a1)""",
        "outputs": POOLED,
    },
    "attention pooling": {
        "head": """e = MatMul(x2, probe)  gone = Sub(one, weights)  h = Mul(gone, weak)
            l = Add(e, h)  a = Softmax <axis = 1> (l)  w = Mul(a, x2)
            out = ReduceSum <keepdims = 0> (w, a1)""",
        "outputs": POOLED,
    },
    "labels and spans": {
        "head": """labels = ArgMax <axis = 2, keepdims = 0> (x2)
            e = MatMul(x2, probe)  starts = Squeeze(e, a2)""",
        "outputs": "int64[b, s] labels, float[b, s] starts",
    },
    "counted positions": {
        "embed": "n = CumSum(attention_mask, i1)  at = Gather(places, n)  x0 = Add(words, at)"
    },
    "relative bias": {
        "hide": "d = Gather(biases, distance)  h = Mul(keys, weak)  bias = Add(d, h)"
    },
    "causal": {"hide": "far = Greater(distance, i0)" + _HIDDEN.format("Or(far, flag)")},
    "causal, last token": {
        "hide": "far = Greater(distance, i0)" + _HIDDEN.format("Or(far, flag)"),
        "head": "out = Gather <axis = 1> (x2, last)",
        "outputs": POOLED,
    },
    "window": {"hide": "d = Abs(distance)  far = Greater(d, i1)" + _HIDDEN.format("Or(far, flag)")},
    "padding sees all, first token": {
        "hide": "t = Transpose <perm = [0, 1, 3, 2]> (keys)  blind = Cast <to = 9> (t)"
        + _HIDDEN.format("Or(blind, flag)"),
        "head": "out = Gather <axis = 1> (x2, i0)",
        "outputs": POOLED,
    },
    "masked convolution": {"embed": _CONV},
    "mask from ids": {
        "inputs": "int64[b, s] ids",
        "before": "pad = Equal(ids, i0)  on = Not(pad)  attention_mask = Cast <to = 7> (on)",
    },
}


_OTHER_FORMS = [
    (name, options)
    for name in ("first token", "relative bias", "causal, last token")
    for options in ({"max_opset": 23}, {"exact": True})
]


@pytest.mark.parametrize(
    ("name", "options"), [(name, {}) for name in MODELS] + _OTHER_FORMS, ids=str
)
def test_results_are_the_originals(name, options):
    model = encoder(**MODELS[name])
    result = planish.optimize(model, skip_padding=True, **options)
    assert result.graph.input == model.graph.input and result.graph.output == model.graph.output
    for mask in MASK, MASK[1:2], MASK[4:]:
        assert_same(model, result, mask)
    assert max(rows_of_products(result, MASK[:2])) <= (12 if "last token" in name else 9)


def test_a_picked_token_does_not_bring_the_rest_of_the_padding():
    result = planish.optimize(encoder(**MODELS["first token"]), skip_padding=True)
    assert max(rows_of_products(result, MASK[:4])) == MASK[:4].sum() + 2


@pytest.mark.parametrize("name", ["tokens", "causal"])
def test_attention_runs_on_each_text_without_a_mask(name):
    result = planish.optimize(encoder(**MODELS[name]), skip_padding=True, max_opset=23)
    bodies = [node.attribute[0].g for node in nodes(result.graph) if node.op_type == "Loop"]
    attentions = [node for body in bodies for node in body.node if node.op_type == "Attention"]
    assert [len(node.input) for node in attentions] == [3, 3]


def test_an_empty_batch():
    assert run(planish.optimize(encoder(), skip_padding=True), MASK[:0])[0].shape == (0, 6, 8)


@pytest.mark.parametrize("batch", [1, 5])
@pytest.mark.parametrize("name", ["first token", "window"])
def test_fixed_sizes(name, batch):
    model = encoder(**MODELS[name])
    result = planish.optimize(model, skip_padding=True, dim={"b": batch, "s": 6})
    assert_same(model, result, MASK if batch > 1 else MASK[3:4])


def test_sizes_of_other_names_keep_them():
    model = encoder(inputs="int64[b, s] ids, int64[n, m] attention_mask")
    result = planish.optimize(model, skip_padding=True)
    assert_same(model, result)
    assert result.graph.input == model.graph.input


def test_slices_of_outputs():
    model = encoder()
    (whole,) = run(model, MASK[:4])
    for index, want in [
        (np.s_[:, 0], whole[:, 0]),  # one position keeps its value, as a pooler's does
        (np.s_[:, 1:], (whole * MASK[:4, :, None])[:, 1:]),
    ]:
        result = planish.optimize(model, skip_padding=True, output_slice={"out": index}, check=True)
        np.testing.assert_allclose(run(result, MASK[:4])[0], want, atol=2e-5)


def test_the_opset_rises_only_for_the_loops():
    old = planish.optimize(encoder(), opset=12)
    with pytest.warns(UserWarning, match="raises the opset from 12 to 13"):
        assert "Loop" in kinds(planish.optimize(old, skip_padding=True).graph)
    kept = planish.optimize(old, skip_padding=True, opset=12)
    assert "Loop" not in kinds(kept.graph) and kept.opset_import[0].version == 12
    assert_same(old, kept)


def test_a_target_without_loops_pads_again_for_attention():
    result = planish.optimize(encoder(), skip_padding=True, target="tract", check=False)
    assert "Loop" not in kinds(result.graph) and rows_of_products(result, MASK[:2]) == {9}
    assert_same(encoder(), result)


@pytest.mark.filterwarnings("ignore")
def test_half_precision():
    result = planish.optimize(encoder(), skip_padding=True, dtype="fp16")
    want = run(encoder(), MASK)[0] * MASK[..., None]
    np.testing.assert_allclose(run(result, MASK)[0], want, atol=0.05)


@pytest.mark.slow
@pytest.mark.parametrize("name", ["bloom_dynamo", "mistral_torchscript"])
def test_exported_decoders(name):
    model = onnx.load(Path(__file__).parents[1] / "cache" / "exports" / f"{name}.onnx")
    result = planish.optimize(model, skip_padding=True)
    assert_same(model, result)
    assert rows_of_products(result, MASK[:2]) == {9}
