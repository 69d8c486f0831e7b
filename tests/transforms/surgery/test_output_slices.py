"""`--output-slice` means what NumPy's indexing does, and the model then computes less."""

import re

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import planish
from planish.analysis import cost
from planish.dialects import model
from planish.formats import models
from tests.helpers.onnx_text import parsed
from tests.transforms.surgery.cache.models import PADDED, decoder, left_padded_text, session

SQUARES = parsed("(float[a, b, 4] x) => (float[a, b, 4] y)", "y = Mul(x, x)")
X = np.arange(60, dtype=np.float32).reshape(3, 5, 4)

BOUND = st.none() | st.integers(-7, 7) | st.sampled_from([-(10**20), 10**20])
RANGE = st.builds(slice, BOUND, BOUND, st.sampled_from([None, 1, 2, -1, -2]))


@settings(max_examples=80)
@given(
    st.lists(RANGE | st.integers(-3, 2), max_size=3),
    st.sampled_from([(), (...,), (None,)]),
    st.integers(0, 3),
)
def test_an_index_means_what_it_does_in_numpy(items, extra, at):
    index = (*items[:at], *extra, *items[at:])
    result = planish.optimize(SQUARES, output_slice={"y": index})
    (got,) = session(result).run(None, {"x": X})
    np.testing.assert_array_equal(got, (X * X)[index], strict=True)


@pytest.mark.parametrize(
    ("word", "index"),
    [
        ("y[:, -1]", np.s_[:, -1]),
        (" y [ ... , 1 : : 2 , ] ", np.s_[..., 1::2]),
        ("[0]", np.s_[0]),
        ("y[::-1, None, +2]", np.s_[::-1, None, 2]),
    ],
)
def test_the_flags_text(word, index):
    result = planish.optimize(SQUARES, output_slice=word, check=True)
    np.testing.assert_array_equal(session(result).run(["y"], {"x": X})[0], (X * X)[index])


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("y", "takes NAME[INDEX]"),
        ("z[0]", "the model has no output 'z'"),
        ("y[0, 0, 0, 0]", "too many indices for 'y', which is float32[a, b, 4]"),
        ("y[..., 4]", "4 is out of range"),
        ("y[..., ...]", "'...' twice"),
        ("y[::0]", "a step cannot be 0"),
        ("y[1.5]", "'1.5' is neither"),
        ("y[]", "'' is neither"),
        ("y[1:2:3:4]", "'1:2:3:4' is neither"),
        (["y[0]", "y[1]"], "names 'y' twice"),
        ({"y": [0, 1]}, "is neither"),
    ],
)
def test_a_bad_index_is_named(words, message):
    with pytest.raises(planish.PlanishError, match=re.escape(message)):
        planish.optimize(SQUARES, output_slice=words)


def multiply_adds(source):
    block = model.main_function(models.load(source)).body.block
    return cost.estimate(cost.total(cost.costs(block)))


@pytest.mark.parametrize("index", [np.s_[:, -1], np.s_[:, -1:], np.s_[:, :5:2, :5]])
@pytest.mark.parametrize(
    "parts",
    [{"mask": PADDED}, {"attend": "mixed = Attention<is_causal = 1>(q, k, v)", "opset": 23}],
    ids=["products", "fused"],
)
def test_only_the_keys_and_values_are_computed_for_every_position(parts, index):
    original = decoder(**parts)
    result = planish.optimize(original, output_slice={"logits": index})
    text = left_padded_text(original)
    want = session(original).run(None, text)[0][index]
    np.testing.assert_allclose(session(result).run(None, text)[0], want, atol=1e-5)
    keys_and_values = 2 * 128 * 8 * 8
    assert keys_and_values < multiply_adds(result) < 1.5 * keys_and_values


def test_a_slice_that_keeps_nothing_leaves_attention_its_queries():
    original = decoder(attend="mixed = Attention<is_causal = 1>(q, k, v)", opset=23)
    result = planish.optimize(original, output_slice={"logits": np.s_[:, 100:105]})
    assert session(result).run(None, left_padded_text(original))[0].shape[1] == 0


def test_an_encoders_last_layer_works_on_the_first_token_alone(minilm):
    result = planish.optimize(minilm, output_slice="last_hidden_state[:, 0]", check=True)
    assert multiply_adds(result) < 0.87 * multiply_adds(minilm)
