"""Small encoders, and a comparison with the original under every kind of padding."""

import numpy as np
import onnx
import onnxruntime

from tests.helpers.onnx_text import parsed

MASK = np.array([[1] * 6, [1, 1, 1, 0, 0, 0], [0, 0, 1, 1, 1, 1], [0, 1, 0, 1, 1, 0], [0] * 6])
TOKENS, POOLED = "float[b, s, 8] out", "float[b, 8] out"

_WEIGHTS = {
    "table": (20, 8), "places": (20, 8), "wq": (8, 8), "wk": (8, 8), "wv": (8, 8), "gain": (8,),
    "kernel": (8, 8, 3), "biases": (20,), "probe": (8, 1),
}  # fmt: skip
_CONSTANTS = """int64[1] a1 = {1}, int64[1] a2 = {2}, int64[2] a12 = {1, 2}, int64 i0 = {0},
    int64 i1 = {1}, int64 last = {-1}, int64[4] split = {0, 0, 2, 4}, int64[3] join = {0, 0, 8},
    float zero = {0}, float one = {1}, float huge = {-1e9}, float weak = {-10000},
    float few = {-5}"""

PREFIX = """
    shape = Shape(ids)  length = Gather(shape, i1)  range = Range(i0, length, i1)
    column = Unsqueeze(range, a1)  distance = Sub(range, column)
    real = Cast <to = 1> (attention_mask)  padding = Sub(one, real)  weights = Unsqueeze(real, a2)
    keys = Unsqueeze(padding, a12)  words = Gather(table, ids)"""
EMBED = "at = Gather(places, range)  x0 = Add(words, at)"
HIDE = "bias = Mul(keys, weak)"
_LAYER = """
    q{n} = MatMul(x{n}, wq)  qs{n} = Reshape(q{n}, split)  qt{n} = Transpose <perm = [0, 2, 1, 3]> (qs{n})
    k{n} = MatMul(x{n}, wk)  ks{n} = Reshape(k{n}, split)  kt{n} = Transpose <perm = [0, 2, 3, 1]> (ks{n})
    v{n} = MatMul(x{n}, wv)  vs{n} = Reshape(v{n}, split)  vt{n} = Transpose <perm = [0, 2, 1, 3]> (vs{n})
    s{n} = MatMul(qt{n}, kt{n})  m{n} = Add(s{n}, bias)  [softmax{n}] p{n} = Softmax <axis = -1> (m{n})
    o{n} = MatMul(p{n}, vt{n})  ot{n} = Transpose <perm = [0, 2, 1, 3]> (o{n})  oj{n} = Reshape(ot{n}, join)
    r{n} = Add(oj{n}, x{n})  t{n} = Tanh(r{n})  x{next} = Mul(t{n}, gain)"""  # noqa: E501


def encoder(head="out = Identity(x2)", outputs=TOKENS, *, embed=EMBED, hide=HIDE, **how):
    """Two layers lead from `x0` to `x2`, with `bias` added to their scores."""
    inputs = how.pop("inputs", "int64[b, s] ids, int64[b, s] attention_mask")
    layers = [_LAYER.format(n=n, next=n + 1) for n in range(2)]
    body = " ".join([how.pop("before", ""), PREFIX, embed, hide, *layers, head])
    model = parsed(f"({inputs}) => ({outputs})", body, _CONSTANTS, **how)
    rng = np.random.default_rng(0)
    for name, shape in _WEIGHTS.items():
        data = rng.normal(0, 0.7, shape).astype(np.float32)
        model.graph.initializer.append(onnx.numpy_helper.from_array(data, name))
    return model


def run(model, mask):
    session = onnxruntime.InferenceSession(model.SerializeToString())
    ids = np.random.default_rng(1).integers(2, 20, mask.shape)
    feeds = {port.name: mask if "mask" in port.name else ids for port in session.get_inputs()}
    return session.run(None, feeds if len(feeds) > 1 else dict.fromkeys(feeds, ids * mask))


def assert_same(original, result, mask=MASK):
    """Outputs along the text must be zero at padding, and all else the same."""
    for want, got in zip(run(original, mask), run(result, mask), strict=True):
        if want.shape[:2] == mask.shape:
            want[mask == 0] = 0
            assert not got[mask == 0].any()
        np.testing.assert_allclose(
            got, want, atol=2e-3 if len(mask) > 4 and want.ndim < 3 else 2e-5
        )


def nodes(graph):
    """Each node, also in subgraphs."""
    for node in graph.node:
        yield node
        for attribute in node.attribute:
            yield from nodes(attribute.g)


def kinds(graph):
    return {node.op_type for node in nodes(graph)}


def rows_of_products(model, mask):
    """How many tokens the products with weights take."""
    model = onnx.ModelProto.FromString(model.SerializeToString())
    weights = {tensor.name for tensor in model.graph.initializer}
    del model.graph.output[:]
    for node in model.graph.node:
        if node.op_type == "MatMul" and node.input[1] in weights:
            model.graph.output.add().name = node.output[0]
    return {x.size // x.shape[-1] for x in run(model, mask)}
