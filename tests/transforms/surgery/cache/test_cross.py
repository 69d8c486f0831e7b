"""An encoder's keys and values, which only the first step computes."""

import numpy as np
import onnx
import pytest

from planish import optimize, quantize
from tests.transforms.surgery.cache.models import decoder, session

INPUTS = "float[batch, heard, 8] encoder_hidden_states, int64[batch, heard] encoder_attention_mask"
LOGITS = "float[batch, length, 24] logits"
SOFTMAX = """xkt = Transpose<perm = [0, 1, 3, 2]>(xk)  scaled = Mul(xkt, half)
    xs = MatMul(xq, scaled)  xm = Where(heeded, xs, lowest)  xw = Softmax(xm)
    xo = MatMul(xw, xv)"""
FUSED = """places = Shape<start = 1>(input_ids)  rows = Concat<axis = 0>(places, ones)
    wide = Expand(heeded, rows)  xo = Attention(xq, xk, xv, wide)"""
PORTS = [f"0.{part}.{kind}" for part in ("decoder", "encoder") for kind in ("key", "value")]


def translator(attend=SOFTMAX, memory="Identity(encoder_hidden_states)", **options):
    head = f"""memory = {memory}  is_heard = Cast<to = 9>(encoder_attention_mask)
        heeded = Unsqueeze(is_heard, one_two)"""
    for name, source in ("q", "hidden"), ("k", "memory"), ("v", "memory"):
        head += f"""  x{name}0 = MatMul({source}, x{name}w)  x{name}1 = Reshape(x{name}0, by_head)
            x{name} = Transpose<perm = [0, 2, 1, 3]>(x{name}1)"""
    head += f"""  {attend}  xt = Transpose<perm = [0, 2, 1, 3]>(xo)  xj = Reshape(xt, joined)
        both = Add(hidden, xj)  logits = MatMul(both, wo)"""
    rng, width = np.random.default_rng(2), options.pop("width", 8)
    weights = {
        f"x{name}w": rng.normal(0, depth**-0.5, (depth, 8)).astype(np.float32)
        for name, depth in zip("qkv", (8, width, width), strict=True)
    }
    inputs = INPUTS.replace("8]", f"{width}]")
    return decoder(head=head, inputs=inputs, half=np.float32(0.5), **weights, **options)


def sentence(width=8):
    rng = np.random.default_rng(3)
    return {
        "input_ids": rng.integers(0, 24, (2, 6)),
        "encoder_hidden_states": rng.normal(0, 1, (2, 5, width)).astype(np.float32),
        "encoder_attention_mask": np.array([[1, 1, 1, 0, 0], [1] * 5]),
    }


def decoded(cached, text, keeps_encoders=True):
    """Decodes as Optimum does, or else feeds every present back. It returns each step's outputs."""
    runner, steps = session(cached), []
    feeds = text | {f"past_key_values.{name}": np.zeros((2, 2, 0, 4), "f4") for name in PORTS}
    for start, end in (0, 3), (3, 4), (4, 5), (5, 6):
        results = runner.run(None, feeds | {"input_ids": text["input_ids"][:, start:end]})
        steps.append(dict(zip((p.name for p in runner.get_outputs()), results, strict=True)))
        renewed = PORTS[:2] if keeps_encoders and start else PORTS
        feeds |= {f"past_key_values.{name}": steps[-1][f"present.{name}"] for name in renewed}
        if keeps_encoders:  # a later step that read the states would show
            feeds["encoder_hidden_states"] = np.full_like(text["encoder_hidden_states"], np.nan)
    return steps


def assert_same_logits(original, steps, text, atol=1e-4):
    got = np.hstack([step["logits"] for step in steps])
    np.testing.assert_allclose(got, session(original).run(None, text)[0], atol=atol)


@pytest.mark.parametrize(
    ("model", "options"),
    [
        ({}, {}),
        ({}, {"max_opset": 23}),
        ({}, {"exact": True}),
        ({}, {"opset": 13}),
        ({"attend": FUSED, "opset": 23}, {}),
    ],
)
def test_later_steps_neither_compute_nor_return_the_encoders_keys(model, options):
    original = translator(**model)
    cached = optimize(original, kv_cache=True, **options)
    onnx.checker.check_model(cached, full_check=True)
    assert [port.name for port in cached.graph.input[3:]] == [f"past_key_values.{p}" for p in PORTS]
    steps = decoded(cached, sentence())
    assert [step["present.0.encoder.key"].shape[2] for step in steps] == [5, 0, 0, 0]
    assert_same_logits(original, steps, sentence())


def test_a_loop_that_feeds_every_present_back_is_right_too():
    steps = decoded(optimize(translator(), kv_cache=True), sentence(), keeps_encoders=False)
    assert_same_logits(translator(), steps, sentence())


def test_the_attention_weights_may_be_an_output():
    original = translator(outputs=f"{LOGITS}, float[batch, 2, length, heard] xw")
    steps = decoded(optimize(original, kv_cache=True), sentence())
    got = np.concatenate([step["xw"] for step in steps], 2)
    np.testing.assert_allclose(got, session(original).run(["xw"], sentence())[0], atol=1e-5)


def test_the_presents_of_a_first_step_give_way_to_the_caches():
    original = translator(outputs=f"{LOGITS}, float[batch, 2, length, 4] k")
    original = optimize(original, rename={"k": "present.0.decoder.key"})
    cached = optimize(original, kv_cache=True, check=True)
    assert [port.name for port in cached.graph.output[1:]] == [f"present.{p}" for p in PORTS]


def test_random_keys_are_not_cached():
    cached = optimize(translator(memory="RandomNormalLike(encoder_hidden_states)"), kv_cache=True)
    assert not [port.name for port in cached.graph.input if ".encoder." in port.name]


@pytest.mark.parametrize("past", [0, 5])
def test_fixed_sizes_leave_one_branch(past):
    sizes = {"batch": 2, "length": 1, "heard": 5, "past_sequence_length": 3}
    sizes["past_encoder_sequence_length"] = past
    cached = optimize(translator(), kv_cache=True, dim=sizes, check=True)
    assert "If" not in {node.op_type for node in cached.graph.node}


def test_a_target_that_needs_equal_branches_gets_the_past_back():
    cached = optimize(translator(), kv_cache=True, target="tract", check=False)
    assert [node.op_type for node in cached.graph.node].count("If") == 1  # tract takes no more
    steps = decoded(cached, sentence())
    assert [step["present.0.encoder.key"].shape[2] for step in steps] == [5] * 4
    assert_same_logits(translator(), steps, sentence())


def test_the_report_measures_each_token_and_no_cache():
    original, text = translator(width=512), sentence(512)
    flags = {"kv_cache": True, "output_slice": "logits[:, -1]", "return_report": True}
    _, report = quantize(original, text, **flags)
    assert list(report["outputs"]) == ["logits"]
    assert report["measured_on"]["positions"] >= 6


@pytest.mark.parametrize("static", [False, True])
def test_calibration_reaches_the_first_steps_layers(static):
    original, text = translator(width=512), sentence(512)
    small = quantize(original, text, kv_cache=True, all_activations=not static, static=static)
    assert small.ByteSize() < 0.7 * original.ByteSize()
    assert_same_logits(original, decoded(small, text), text, atol=1)
