"""Whole exports lose the masks that they do not need, and give the same results."""

from pathlib import Path

import numpy as np
import onnx
import pytest

from planish import optimize
from tests.helpers.onnx_text import parsed
from tests.transforms.surgery.cache.models import PADDED, assert_same_in_steps, decoder, session

OPT = Path(__file__).parents[1] / "surgery" / "cache" / "exports" / "opt_torchscript.onnx"


def masking(model):
    """Whether each Attention has a mask, and whether it is causal."""
    return {
        (any(node.input[3:4]), any(a.name == "is_causal" and a.i for a in node.attribute))
        for node in model.graph.node
        if node.op_type == "Attention"
    }


def test_a_test_of_positions_that_always_holds_is_no_mask():
    model = decoder(mask="visible = GreaterOrEqual(query, zero)")
    assert masking(optimize(model, max_opset=23, check=True)) == {(False, False)}
    assert "Where" not in {node.op_type for node in optimize(model).graph.node}


def test_a_frozen_padding_mask_leaves_only_is_causal():
    frozen = optimize(OPT, freeze={"attention_mask": 1}, max_opset=23, check=True)
    assert masking(frozen) == {(False, True)}
    assert masking(optimize(onnx.load(OPT), max_opset=23)) == {(True, False)}


@pytest.mark.parametrize(("target", "is_causal"), [("onnxruntime", True), ("tract", False)])
def test_a_step_is_causal_after_its_past_where_the_target_allows(target, is_causal):
    options = {"kv_cache": True, "max_opset": 23, "target": target, "check": False}
    step = optimize(decoder(mask=PADDED), freeze={"attention_mask": 1}, **options)
    assert any(causal for _, causal in masking(step)) == is_causal
    assert_same_in_steps(decoder(), step)


@pytest.mark.parametrize("size", ['"past_length + length"', "total_length", "other"])
def test_a_frozen_input_follows_the_sizes_that_it_is_tied_to(size):
    inputs = f"float[length] x, float[past_length] past, float[{size}] mask"
    body = "all = Concat<axis = 0>(past, x)  y = Add(all, mask)"
    frozen = optimize(parsed(f"({inputs}) => (float[n] y)", body), freeze={"mask": 1})
    feeds = {"x": np.zeros(2, np.float32), "past": np.zeros(3, np.float32)}
    assert session(frozen).run(None, feeds)[0].tolist() == [1] * 5
