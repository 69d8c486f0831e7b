"""The ports of a model with a cache, and how it goes with the other flags."""

from pathlib import Path

import numpy as np
import onnx
import pytest

from planish import optimize, quantize
from planish.transforms.surgery.cache.step import DecodingStep
from tests.transforms.surgery.cache.models import (
    PADDED,
    assert_same_in_steps,
    decoder,
    in_steps,
    left_padded_text,
    session,
)

MISTRAL = Path(__file__).parent / "exports" / "mistral_torchscript.onnx"
TOTAL = "length + past_sequence_length"


def shapes(ports):
    return {
        p.name: [d.dim_param or d.dim_value for d in p.type.tensor_type.shape.dim] for p in ports
    }


def test_the_interface_is_optimums_with_shared_heads_stored_once():
    graph = optimize(MISTRAL, kv_cache=True).graph
    layers = [f"{layer}.{kind}" for layer in (0, 1) for kind in ("key", "value")]
    assert shapes(graph.input) == {
        "input_ids": ["batch", "length"],
        "attention_mask": ["batch", TOTAL],
        "position_ids": ["batch", "length"],
        **{f"past_key_values.{name}": ["batch", 1, "past_sequence_length", 4] for name in layers},
    }
    present = [(f"present.{name}", ["batch", 1, TOTAL, 4]) for name in layers]
    assert list(shapes(graph.output).items())[1:] == present


def test_a_step_computes_its_mask_and_angles_for_the_new_tokens_only():
    graph = optimize(decoder(mask=PADDED), kv_cache=True, value_info=True).graph
    assert not [name for name, shape in shapes(graph.value_info).items() if shape.count(TOTAL) > 1]


def test_fused_attention_takes_the_cache_itself():
    nodes = optimize(MISTRAL, kv_cache=True, max_opset=23).graph.node
    assert [node.output[1] for node in nodes if node.op_type == "Attention"] == [
        "present.0.key",
        "present.1.key",
    ]


def test_a_model_that_planish_has_fused_gets_a_cache():
    fused = optimize(MISTRAL, max_opset=23)
    assert "Attention" in {node.op_type for node in fused.graph.node}
    assert_same_in_steps(onnx.load(MISTRAL), optimize(fused, kv_cache=True))


@pytest.mark.slow
@pytest.mark.parametrize("max_opset", [None, 23])
@pytest.mark.parametrize("is_sliced_first", [False, True])
def test_each_step_gives_its_last_logits(max_opset, is_sliced_first):
    original, flags = onnx.load(MISTRAL), {"output_slice": "logits[:, -1]", "max_opset": max_opset}
    if is_sliced_first:
        cached = optimize(optimize(original, **flags), kv_cache=True, check=True)
    else:
        cached = optimize(original, kv_cache=True, check=True, **flags)
    text = left_padded_text(original)
    want = session(original).run(None, text)[0][:, [4, 5, 6, 9, 10, 13]]
    np.testing.assert_allclose(np.stack(list(in_steps(cached, text)), 1), want, atol=1e-4)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("flags", "port", "expected"),
    [
        ("--dim batch=1", "past_key_values.0.key", [1, 2, "past_sequence_length", 4]),
        ("--dim batch=1 length=1 past_sequence_length=7", "attention_mask", [1, 8]),
        ("--input-shapes input_ids:2,1", "logits", [2, 1, 24]),
        ("--rename present.0.key=keys input_ids=ids", "keys", ["batch", 2, TOTAL, 4]),
        ("--outputs hidden", "present.0.value", ["batch", 2, TOTAL, 4]),
        ("--inputs embedded", "embedded", ["batch", "length", 8]),
        ("--freeze attention_mask=1", "present.0.key", ["batch", 2, TOTAL, 4]),
        ("--dtype fp16 --convert-interface", "logits", ["batch", "length", 24]),
        (
            "--inputs past_key_values.*:fp16 --outputs present.*:fp16 --rtol 0.02 --atol 0.02",
            "logits",
            ["batch", "length", 24],
        ),
        ("--output-slice logits[:,-2,:3]", "logits", ["batch", 3]),
        ("--opset 13 --exact", "logits", ["batch", "length", 24]),
    ],
)
def test_other_flags_pass_the_check(planish, tmp_path, flags, port, expected):
    onnx.save(decoder(mask=PADDED), source := tmp_path / "in.onnx")
    result = planish(
        "optimize", source, tmp_path / "out.onnx", "--kv-cache", "--check", *flags.split()
    )
    assert "steps with the cache" in result.out
    graph = onnx.load(tmp_path / "out.onnx").graph
    assert shapes([*graph.input, *graph.output])[port] == expected


def test_the_check_finds_positions_that_do_not_move_on(planish, tmp_path, monkeypatch):
    from planish.dialects import nn

    def from_the_start(self, whole, axis, old):
        count = nn.ShapeOf(self._inputs[0], start=1)
        return nn.Slice(whole, [0], count, [axis.index]).result

    monkeypatch.setattr(DecodingStep, "_new_part", from_the_start)
    onnx.save(decoder(), source := tmp_path / "in.onnx")
    result = planish("optimize", source, tmp_path / "out.onnx", "--kv-cache", "--check", status=1)
    assert (
        "the output 'logits' is off" in result.err and "in the step for tokens 1 to 1" in result.err
    )
    assert not (tmp_path / "out.onnx").exists()


def test_a_refusal_names_the_file_and_writes_nothing(planish, tmp_path):
    onnx.save(decoder(hide="masked = Identity(scores)"), source := tmp_path / "in.onnx")
    result = planish("optimize", source, tmp_path / "out.onnx", "--kv-cache", status=1)
    assert "in.onnx: error: --kv-cache: the model is not causal" in result.err
    assert not (tmp_path / "out.onnx").exists()


def test_a_cache_and_quantisation_take_texts_without_a_past():
    head = np.random.default_rng(0).normal(0, 0.5, (8, 512)).astype(np.float32)
    original = decoder(mask=PADDED, outputs="float[batch, length, 512] logits", wo=head)
    text = left_padded_text(original)
    small = quantize(
        original,
        {name: np.tile(x, (4, 1)) for name, x in text.items()},
        kv_cache=True,
        all_activations=True,
    )
    assert "MatMulInteger" in {node.op_type for node in small.graph.node}
    want, got = session(original).run(None, text)[0], np.hstack(list(in_steps(small, text)))
    np.testing.assert_allclose(got[:, 3:], want[:, 3:], atol=0.15)
