"""A small decoder with a cache, whose mask and positions a test chooses."""

import numpy as np
import onnx
from onnx import numpy_helper

from tests.helpers.onnx_text import parsed

WORDS, WIDTH, PLACES = 40, 32, 48

# Each sees `keys` as [total], `queries` as [length, 1] and `real` as [batch, 1, 1, total].
CAUSAL = "earlier = LessOrEqual(keys, queries)  seen = And(earlier, real)"
TRIANGLE = """
    size = Concat<axis = 0>(length, total)
    ones = ConstantOfShape<value = float[1] {1}>(size)
    lower = Trilu<upper = 0>(ones, first)
    earlier = Cast<to = 9>(lower)
    seen = And(earlier, real)"""
TRIMMED = """
    size = Concat<axis = 0>(length, total)
    ones = ConstantOfShape<value = float[1] {1}>(size)
    upper = Trilu(ones, one)
    later = Greater(keys, queries)
    factor = Cast<to = 1>(later)
    trimmed = Mul(upper, factor)
    earlier = Equal(trimmed, nothing)
    seen = And(earlier, real)"""
OWN_BLOCK = """
    square = Concat<axis = 0>(length, length)
    ones = ConstantOfShape<value = float[1] {1}>(square)
    lower = Trilu<upper = 0>(ones)
    wide = Concat<axis = 0>(length, past)
    before = ConstantOfShape<value = float[1] {1}>(wide)
    joined = Concat<axis = 1>(before, lower)
    earlier = Cast<to = 9>(joined)
    seen = And(earlier, real)"""


def window(size, also="none = Constant<value = bool {0}>()", name="none"):
    return f"""
    earlier = LessOrEqual(keys, queries)
    reach = Constant<value_int = {size}>()
    oldest = Sub(queries, reach)
    recent = Greater(keys, oldest)
    {also}
    kept = Or(recent, {name})
    band = And(earlier, kept)
    seen = And(band, real)"""


WITH_SINK = window(4, "sink = Equal(keys, zero)", "sink")

ROTARY = """
    places = Cast<to = 1>(position_ids)
    column = Unsqueeze(places, a2)
    angles = Mul(column, frequencies)"""
STRETCHED = """
    places = Cast<to = 1>(position_ids)
    column = Unsqueeze(places, a2)
    longest = ReduceMax<keepdims = 0>(places)
    thousand = Constant<value_float = 1000.0>()
    stretch = Max(longest, thousand)
    shrink = Div(thousand, stretch)
    slowed = Mul(frequencies, shrink)
    angles = Mul(column, slowed)"""


def decoder(mask=CAUSAL, angles=ROTARY, *, depth=16, learned=False, extra_input=""):
    """Two layers of two query heads on one key head. `learned` adds a table of positions."""
    random, width = np.random.default_rng(0), 2 * depth
    weights = {"words": (WORDS, WIDTH), "head": (WIDTH, WORDS), "table": (PLACES, WIDTH)}
    body = f"""
    length = Shape<start = 1>(input_ids)
    past = Shape<start = 2, end = 3>(k0)
    total = Add(past, length)
    first = Squeeze(past)
    end = Squeeze(total)
    keys = Range(zero, end, one)
    own = Range(first, end, one)
    queries = Unsqueeze(own, a1)
    flags = Cast<to = 9>(attention_mask)
    real = Unsqueeze(flags, a12)
    {mask}
    bias = Where(seen, nothing, lowest)
    {angles}
    cos = Cos(angles)
    sin = Sin(angles)
    embedded = Gather(words, input_ids)
    placed = Gather(table, own)
    x0 = {"Add(embedded, placed)" if learned else "Identity(embedded)"}"""
    for i in range(2):
        weights |= {f"wq{i}": (WIDTH, width), f"wo{i}": (width, WIDTH)}
        weights |= {f"wk{i}": (WIDTH, depth), f"wv{i}": (WIDTH, depth)}
        body += f"""
        n{i} = RMSNormalization(x{i}, gain)
        q{i} = MatMul(n{i}, wq{i})
        key{i} = MatMul(n{i}, wk{i})
        value{i} = MatMul(n{i}, wv{i})
        rq{i} = RotaryEmbedding<num_heads = 2>(q{i}, cos, sin)
        rk{i} = RotaryEmbedding<num_heads = 1>(key{i}, cos, sin)
        attended{i}, new_k{i}, new_v{i} = Attention<q_num_heads = 2, kv_num_heads = 1>
            (rq{i}, rk{i}, value{i}, bias, k{i}, v{i})
        o{i} = MatMul(attended{i}, wo{i})
        x{i + 1} = Add(x{i}, o{i})"""
    caches = [f"{kind}{i}" for kind in "kv" for i in range(2)]
    pasts = ", ".join(f"float[b, 1, p, {depth}] {name}" for name in caches)
    presents = ", ".join(f"float[b, 1, t, {depth}] new_{name}" for name in caches)
    model = parsed(
        f"(int64[b, s] input_ids, int64[b, t] attention_mask, int64[b, s] position_ids, {pasts}"
        f"{extra_input}) => (float[b, s, {WORDS}] logits, {presents})",
        f"{body} logits = MatMul(x2, head)",
        "int64 zero = {0}, int64 one = {1}, int64[1] a1 = {1}, int64[1] a2 = {2}, "
        "int64[2] a12 = {1, 2}, float nothing = {0}, float lowest = {-1e30}",
        opset=23,
    )
    arrays = {name: random.normal(0, 0.25, shape) for name, shape in weights.items()}
    arrays |= {"gain": np.ones(WIDTH), "frequencies": 0.4 ** np.arange(depth // 2)}
    tensors = (numpy_helper.from_array(x.astype(np.float32), name) for name, x in arrays.items())
    model.graph.initializer.extend(tensors)
    return model


def saved(folder, *arguments, **options):
    folder.mkdir(exist_ok=True, parents=True)
    onnx.save(decoder(*arguments, **options), folder / "model.onnx")
    return folder / "model.onnx"
