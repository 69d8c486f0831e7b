"""Small models with the structure that quantisation must handle, and their data."""

from functools import partial

import numpy as np
import onnx

import planish
from tests.helpers.fitting import normal, parse, run

VOCABULARY, WIDTH = 256, 64

quantize_all = partial(planish.quantize, all_activations=True)
"""These layers are too small to gain time, so by default they would keep float activations."""


def weights(*shape, seed=0):
    return normal(*shape, seed=seed) / np.float32(np.sqrt(shape[0]))


def language_model(opset=17):
    """With a tied head, and a channel of outliers as trained ones have."""
    table, gain = normal(VOCABULARY, WIDTH), np.ones(WIDTH, np.float32)
    gain[5] = 40
    return parse(
        """(int64[batch, seq] ids, int64[batch, seq] attention_mask)
            => (float[batch, seq, 256] logits) {
          x = Gather(table, ids)
          loud = Mul(x, gain)
          wave = Sin(x)
          mixed = Add(loud, wave)
          [up] a = MatMul(mixed, up_weights)
          b = Relu(a)
          [down] c = MatMul(b, down_weights)
          d = Add(c, bias)
          seen = Cast<to = 1>(attention_mask)
          axes = Constant<value_ints = [2]>()
          column = Unsqueeze(seen, axes)
          e = Mul(d, column)
          [head] logits = MatMul(e, head_weights)
        }""",
        opset,
        table=table,
        gain=gain,
        up_weights=weights(WIDTH, 512) / gain[:, None],
        down_weights=weights(512, WIDTH) / 4,
        bias=normal(WIDTH) / 8,
        head_weights=table.T.copy(),
    )


def texts(count=32, length=32, seed=0):
    ids = np.random.default_rng(seed).integers(0, VOCABULARY, (count, length))
    return {"ids": ids, "attention_mask": np.ones_like(ids)}


def convolutional():
    return parse(
        """(float[batch, 3, 8, 8] x) => (float[batch, 16] logits) {
          a = Conv<pads = [1, 1, 1, 1]>(x, first, bias)
          b = Relu(a)
          c = Conv<pads = [1, 1, 1, 1], group = 16>(b, depthwise)
          d = Relu(c)
          e = Conv<pads = [1, 1, 1, 1]>(d, second)
          f = Add(e, b)
          g = Relu(f)
          h = Conv(g, third)
          i = GlobalAveragePool(h)
          j = Flatten(i)
          logits = Gemm<transB = 1>(j, head, bias)
        }""",
        11,
        first=weights(16, 3, 3, 3) * np.geomspace(0.2, 5, 16, dtype="f")[:, None, None, None],
        bias=normal(16),
        depthwise=weights(16, 1, 3, 3),
        second=weights(16, 16, 3, 3) / 2,
        third=weights(32, 16, 1, 1),
        head=weights(16, 32),
    )


ACTIVATIONS = {
    "hard": "{y} = HardSwish({x})",
    "swish": "{x}_gate = Sigmoid({x}) {y} = Mul({x}, {x}_gate)",
    "learnt": """{x}_gate = HardSigmoid({x}) {x}_gated = Mul({x}_gate, {x})
        {x}_scaled = Mul(factor, {x}_gated) {y} = Add({x}_scaled, shift)""",
}


def mobile(activation, spread=30):
    """An inverted bottleneck with squeeze-and-excitation, whose channels differ by `spread`."""
    spelling, sizes = ACTIVATIONS[activation], np.ones((32, 1, 1, 1), np.float32)
    sizes[::16] = spread
    learnt = {"factor": np.float32(0.5), "shift": np.float32(-0.2)} if "shift" in spelling else {}
    return parse(
        f"""(float[batch, 3, 8, 8] x) => (float[batch, 16, 8, 8] y) {{
          [expand] a = Conv<pads = [1, 1, 1, 1]>(x, first, bias)
          {spelling.format(x="a", y="b")}
          [depthwise] c = Conv<pads = [1, 1, 1, 1], group = 32>(b, filters, bias)
          {spelling.format(x="c", y="d")}
          mean = ReduceMean<axes = [2, 3]>(d)
          [squeeze] few = Conv(mean, down)
          rectified = Relu(few)
          [excite] many = Conv(rectified, up)
          gate = Sigmoid(many)
          e = Mul(d, gate)
          [project] y = Conv(e, last)
        }}""",
        first=weights(32, 3, 3, 3) * sizes,
        bias=normal(32) / 4,
        filters=normal(32, 1, 3, 3) / 3 * sizes[::-1] / sizes,
        down=weights(8, 32, 1, 1) / sizes[::-1].swapaxes(0, 1),
        up=weights(32, 8, 1, 1),
        last=weights(16, 32, 1, 1) / sizes[::-1].swapaxes(0, 1),
        **learnt,
    )


def images(count=16, seed=0):
    return {"x": normal(count, 3, 8, 8, seed=seed)}


def error(original, quantized, feeds):
    """Relative, on ONNX Runtime."""
    want, got = (run(model, *feeds.values())[0] for model in (original, quantized))
    return np.linalg.norm(got - want) / np.linalg.norm(want)


def stored(model, data_type):
    tensors = (t for t in model.graph.initializer if t.data_type == data_type and len(t.dims) > 1)
    return [onnx.numpy_helper.to_array(tensor) for tensor in tensors]
