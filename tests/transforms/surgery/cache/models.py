"""A decoder of one layer whose parts a test can replace, and a generation loop."""

import numpy as np
import onnx
import onnxruntime

from tests.helpers.onnx_text import parsed

CAUSAL = "visible = LessOrEqual(key, query)"
PADDED = """earlier = LessOrEqual(key, query)
    is_token = Cast<to = 9>(attention_mask)  by_key = Unsqueeze(is_token, one_two)
    visible = And(earlier, by_key)"""
HIDE = "masked = Where(visible, scores, lowest)"
ATTEND = """columns = Transpose<perm = [0, 1, 3, 2]>(k)  scores = MatMul(q, columns)
    {hide}  weights = Softmax(masked)  mixed = MatMul(weights, v)"""

_CONSTANTS = """int64 zero = {0}, int64 one = {1}, int64 four = {4}, int64 last = {-1},
    int64[1] zeros = {0}, int64[1] ones = {1}, int64[1] twos = {2}, int64[1] lasts = {-1},
    int64[1] far = {9223372036854775807}, int64[2] one_two = {1, 2}, int64[2] zero_one = {0, 1},
    int64[4] by_head = {0, 0, 2, 4}, int64[3] joined = {0, 0, 8},
    float lowest = {-3.4028235e38}, float nothing = {0}, float unit = {1}, float weak = {-5},
    float strong = {-10000}, float[2, 1, 1] slopes = {0.5, 0.25}"""


def decoder(
    mask=CAUSAL,
    hide=HIDE,
    attend=ATTEND,
    embed="x = Identity(embedded)",
    head="logits = MatMul(hidden, wo)",
    inputs="",
    outputs="float[batch, length, 24] logits",
    tokens="int64[batch, length] input_ids",
    opset=18,
    **weights,
):
    body = f"""shape = Shape(input_ids)  length = Gather(shape, one)
        key = Range(zero, length, one)  query = Unsqueeze(key, ones)
        embedded = Gather(table, input_ids)  {embed}  {mask}"""
    for name in "qkv":
        body += f"""  {name}0 = MatMul(x, w{name})  {name}1 = Reshape({name}0, by_head)
            {name} = Transpose<perm = [0, 2, 1, 3]>({name}1)"""
    body += f"""  {attend.format(hide=hide)}  moved = Transpose<perm = [0, 2, 1, 3]>(mixed)
        attended = Reshape(moved, joined)  hidden = Add(x, attended)  {head}"""
    if "attention_mask" in body and "attention_mask" not in inputs:
        inputs = f"int64[batch, length] attention_mask{inputs and ', '}{inputs}"
    signature = f"({tokens}{inputs and ', '}{inputs}) => ({outputs})"
    model, rng = parsed(signature, body, _CONSTANTS, opset=opset), np.random.default_rng(0)
    shapes = {"table": (24, 8), "learned": (48, 8), "wo": (8, 24)}
    shapes |= dict.fromkeys(("wq", "wk", "wv"), (8, 8))
    arrays = {name: rng.normal(0, 0.6, shape).astype(np.float32) for name, shape in shapes.items()}
    for name, array in (arrays | weights).items():
        model.graph.initializer.append(onnx.numpy_helper.from_array(array, name))
    return model


def session(model):
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads, options.log_severity_level = 1, 3
    return onnxruntime.InferenceSession(model.SerializeToString(), options)


def left_padded_text(model):
    mask = np.ones((2, 14), np.int64)
    mask[0, :3] = 0
    feeds = {
        "input_ids": np.random.default_rng(1).integers(3, 24, mask.shape),
        "attention_mask": mask,
        "position_ids": np.maximum(mask.cumsum(1) - 1, 0),
    }
    return {port.name: feeds[port.name] for port in model.graph.input}


def in_steps(cached, text, ends=(5, 6, 7, 10, 11, 14)):
    """The first output of each step, as a loop written for Optimum's exports gets it."""
    runner, start = session(cached), 0
    ports = (port for port in runner.get_inputs() if port.name.startswith("past_key_values."))
    past = {p.name: np.zeros((2, p.shape[1], 0, p.shape[3]), np.float32) for p in ports}
    wanted = ["logits", *(name.replace("past_key_values", "present") for name in past)]
    for end in ends:
        new = {name: x[:, 0 if "mask" in name else start : end] for name, x in text.items()}
        logits, *present = runner.run(wanted, new | past)
        past, start = dict(zip(past, present, strict=True)), end
        yield logits


def assert_same_in_steps(original, cached):
    onnx.checker.check_model(cached, full_check=True)
    text = left_padded_text(original)
    want, got = session(original).run(None, text)[0], np.hstack(list(in_steps(cached, text)))
    is_token = text.get("attention_mask", np.ones(want.shape[:2])) == 1
    np.testing.assert_allclose(got[is_token], want[is_token], rtol=1e-4, atol=1e-4)
