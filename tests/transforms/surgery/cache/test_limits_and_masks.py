"""Decoders with several masks, and with a short table of positions."""

import numpy as np
import onnx
import pytest

import planish
from planish.checking.inputs.sizes import Dimensions
from planish.execution.loaded_model import LoadedModel
from planish.transforms.surgery.cache.causality import Causality
from tests.transforms.surgery.cache.models import PADDED, decoder, in_steps, session
from tests.transforms.surgery.cache.test_causality import (
    FROM_TABLE,
    FROM_THE_END,
    RAMP,
    SIZE,
    TRIANGLE,
)

MARKS = """marks = Cast<to = 9>({name})  marked_key = Unsqueeze(marks, one_two)
    marked_query = Transpose<perm = [0, 1, 3, 2]>(marked_key)"""
AMONG_MARKED = "both = And(marked_key, marked_query)  earlier = Or(causal, both)"


def with_marks(mask, name="is_image", type="bool", **parts):
    mask = f"causal = LessOrEqual(key, query)  {MARKS.format(name=name)}  {mask}"
    return decoder(mask=mask, inputs=f"{type}[batch, length] {name}", **parts)


def padded(earlier):
    return PADDED.replace("earlier = LessOrEqual(key, query)", earlier)


NOT_CAUSAL = {
    "image tokens see each other": with_marks(padded(AMONG_MARKED)),
    "a mask of integers": with_marks(padded(AMONG_MARKED), "image_mask", "int64"),
    "where two masks differ": with_marks(
        padded("other = Not(marked_key)  earlier = Or(causal, other)")
    ),
    "readers that no token sees": with_marks(
        "text = Not(marked_key)  seen = And(causal, text)  visible = Or(seen, marked_query)"
    ),
    "a third value": with_marks(
        """two = Add(one, one)  is_two = Equal(type_mask, two)  ahead = Unsqueeze(is_two, one_two)
        visible = Or(causal, ahead)""",
        "type_mask",
        "int64",
    ),
    "two masks in one input": decoder(
        mask="""causal = LessOrEqual(key, query)  moved_marks = Transpose<perm = [0, 2, 1]>(masks)
        by_kind = Unsqueeze(moved_marks, twos)
        first, second = Split<axis = 1, num_outputs = 2>(by_kind)
        differ = Xor(first, second)  visible = Or(causal, differ)""",
        inputs="bool[batch, length, 2] masks",
    ),
    "scores that outweigh the mask": decoder(
        hide="large = Mul(scores, strong)  masked = Where(visible, large, strong)"
    ),
}


@pytest.mark.parametrize("model", NOT_CAUSAL.values(), ids=NOT_CAUSAL)
def test_each_mask_may_hold_anything(model):
    with pytest.raises(planish.PlanishError, match="not causal"):
        planish.optimize(model, kv_cache=True)


def test_the_check_gives_each_mask_contents_of_its_own(monkeypatch):
    monkeypatch.setattr(Causality, "show", lambda *_: None)
    gaps = """counts = Cast<to = 7>(is_image)  sums = CumSum(counts, one)  place = Add(key, one)
        after_gap = Less(sums, place)  late = And(after_gap, is_image)
        starts = Slice(is_image, zeros, ones, ones)  inner = And(late, starts)
        ahead = Unsqueeze(inner, one_two)  earlier = Or(causal, ahead)"""
    model = with_marks(padded(gaps))  # it is causal for every mask that is one run of ones
    with pytest.raises(planish.PlanishError, match="in the step for tokens"):
        planish.optimize(model, kv_cache=True, check=True)


@pytest.mark.parametrize(
    "model",
    [
        with_marks(
            padded(
                """itself = Equal(key, query)  kept = Or(marked_key, itself)
                earlier = And(causal, kept)"""
            ),
            "keep_mask",
        ),
        with_marks("visible = And(causal, marked_key)", "keep_mask"),
    ],
)
def test_other_masks_may_hide_earlier_tokens(model):
    rng = np.random.default_rng(0)
    text = {"input_ids": rng.integers(0, 24, (2, 14)), "keep_mask": rng.random((2, 14)) < 0.6}
    text["keep_mask"][:, 0] = True
    if len(model.graph.input) > 2:
        text["attention_mask"] = np.ones((2, 14), np.int64)
    got = np.hstack(list(in_steps(planish.optimize(model, kv_cache=True), text)))
    np.testing.assert_allclose(got, session(model).run(None, text)[0], atol=1e-4)


def test_the_mask_of_another_sequence_keeps_its_length():
    cross = """weighed = Mul(memory, memory)  wide = Unsqueeze(memory_mask, lasts)
        kept = Mul(weighed, wide)  summary = ReduceSum(kept, ones)  x = Add(embedded, summary)"""
    inputs = "float[batch, source, 8] memory, float[batch, source] memory_mask"
    cached = planish.optimize(decoder(embed=cross, inputs=inputs), kv_cache=True, check=True)
    assert cached.graph.input[2].type.tensor_type.shape.dim[1].dim_param == "source"


SHORT = {
    "gathered": {"embed": "places = Gather(learned, key)  x = Add(embedded, places)"},
    "sliced": {"embed": f"{SIZE}  places = Slice(learned, zeros, size)  x = Add(embedded, places)"},
    "triangle": {"mask": FROM_TABLE, "triangle": TRIANGLE},
    "biases": {"hide": FROM_THE_END, "ramp": RAMP},
}
"""Each has 48 positions."""


@pytest.mark.parametrize("parts", SHORT.values(), ids=SHORT)
@pytest.mark.parametrize("max_opset", [None, 23])
def test_a_step_past_the_table_fails(parts, max_opset):
    original = decoder(**parts)
    cached = planish.optimize(original, kv_cache=True, max_opset=max_opset)
    text = {"input_ids": np.random.default_rng(0).integers(0, 24, (2, 49))}
    want = session(original).run(None, {"input_ids": text["input_ids"][:, :48]})[0]
    got = np.hstack(list(in_steps(cached, text, (46, 47, 48))))
    np.testing.assert_allclose(got, want, atol=1e-4)
    for ends in (47, 49), (48, 49), (49,):
        with pytest.raises(Exception, match="ONNXRuntimeError"):
            list(in_steps(cached, text, ends))


def test_a_step_of_fixed_sizes_past_the_table_fails():
    sizes = {"batch": 1, "past_sequence_length": 48, "length": 1}
    cached = planish.optimize(decoder(**SHORT["sliced"]), kv_cache=True, dim=sizes)
    pasts = {port.name: np.zeros((1, 2, 48, 4), np.float32) for port in cached.graph.input[1:]}
    with pytest.raises(Exception, match="out of data bounds"):
        session(cached).run(None, {"input_ids": np.int64([[0]]), **pasts})


@pytest.mark.parametrize("parts", SHORT.values(), ids=SHORT)
def test_generated_sizes_fit_the_table(parts):
    cached = planish.optimize(decoder(**parts), kv_cache=True)
    _, *lengths = Dimensions(LoadedModel.open(cached)).choose(1, [128]).values()
    assert lengths == [24, 24]


def test_a_decoder_with_a_short_table_is_checked_and_quantised(planish, tmp_path):
    head = np.random.default_rng(0).normal(0, 0.5, (8, 512)).astype(np.float32)
    parts = SHORT["sliced"] | {"mask": FROM_TABLE.replace(SIZE, ""), "triangle": TRIANGLE[:12, :12]}
    model = decoder(**parts, outputs="float[batch, length, 512] logits", wo=head)
    onnx.save(model, source := tmp_path / "in.onnx")
    checked = planish("optimize", source, tmp_path / "out.onnx", "--kv-cache", "--check")
    assert "steps with the cache" in checked.out
    planish("quantize", source, "-o", tmp_path / "small.onnx", "--kv-cache")
    assert (tmp_path / "small.onnx").stat().st_size < source.stat().st_size


def test_a_batch_of_one_opens_with_the_cache():
    original = decoder(tokens="int64[1, length] input_ids", outputs="float[1, length, 24] logits")
    cached = planish.optimize(
        original, kv_cache=True, input_shapes="input_ids:batch,length", check=True
    )
    assert {port.type.tensor_type.shape.dim[0].dim_param for port in cached.graph.input} == {
        "batch"
    }


@pytest.mark.parametrize("test", ["GreaterOrEqual(input_ids, zero)", "Cast<to = 9>(input_ids)"])
def test_a_mask_from_the_ids_is_refused_with_the_cut_that_works(test):
    mask = f"""earlier = LessOrEqual(key, query)  is_token = {test}
        by_key = Unsqueeze(is_token, one_two)  visible = And(earlier, by_key)"""
    model = decoder(mask=mask)
    with pytest.raises(planish.PlanishError, match=r"give inputs=\[.input_ids., .is_token.\]"):
        planish.optimize(model, kv_cache=True)
    cached = planish.optimize(model, kv_cache=True, inputs=["input_ids", "is_token"], check=True)
    assert [port.name for port in cached.graph.input[1:3]] == ["is_token", "past_key_values.0.key"]
