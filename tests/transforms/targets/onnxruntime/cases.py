"""One node of each of ONNX Runtime's ops, with seeded choices of attributes and optional inputs."""

import os
from dataclasses import dataclass, field

import ml_dtypes
import numpy as np
import onnx
from onnx import helper, numpy_helper

from tests.helpers.conformance import run_in_runtime
from tests.helpers.onnx_text import parsed

SEEDS = range(int(os.environ.get("PLANISH_VENDOR_SEEDS", "16")))
MAKERS = {}


def case(function):
    MAKERS[function.__name__] = function
    return function


@dataclass
class Fed:
    """An input of the model, with a name for each size that is dynamic. Arrays are constants."""

    array: np.ndarray
    names: tuple = ()


@dataclass
class Node:
    inputs: list
    attributes: dict = field(default_factory=dict)
    outputs: tuple = (True,)


class Draw:
    def __init__(self, seed):
        self.random = np.random.default_rng(seed)
        self.batch, self.length = self.pick(1, 2, 3), self.pick(1, 2, 5)

    def pick(self, *choices):
        return choices[self.random.integers(len(choices))]

    def maybe(self, value):
        return self.pick(None, value)

    def floats(self, *shape):
        return self.random.standard_normal(shape).astype(np.float32)

    def ints(self, low, high, *shape, dtype=np.int32):
        return np.asarray(self.random.integers(low, high, shape)).astype(dtype)

    def bytes(self, *shape):
        return self.ints(0, 256, *shape, dtype=np.uint8)

    def tokens(self, features):
        return Fed(self.floats(self.batch, self.length, features), ("batch", "length"))


def build(op_type, seed, opset=18):
    """The model, its inputs, and what the runtime makes of them."""
    node = MAKERS[op_type](Draw(seed))
    names = ["" if value is None else f"x{index}" for index, value in enumerate(node.inputs)]
    while not names[-1]:
        names.pop()
    outputs = [f"y{index}" if is_there else "" for index, is_there in enumerate(node.outputs)]
    while not outputs[-1]:
        outputs.pop()
    attributes = {name: value for name, value in node.attributes.items() if value is not None}
    domain = "" if op_type == "SimplifiedLayerNormalization" else "com.microsoft"
    pairs = [pair for pair in zip(names, node.inputs, strict=False) if pair[0]]
    fed = {name: value for name, value in pairs if isinstance(value, Fed)}
    graph = helper.make_graph(
        [helper.make_node(op_type, names, outputs, domain=domain or None, **attributes)],
        op_type,
        [_info(name, value.array, value.names) for name, value in fed.items()],
        [onnx.ValueInfoProto(name=name) for name in outputs if name],
        [numpy_helper.from_array(value, name) for name, value in pairs if name not in fed],
    )
    imports = [helper.make_opsetid("", opset), helper.make_opsetid("com.microsoft", 1)]
    model = helper.make_model(graph, ir_version=10, opset_imports=imports)
    feeds = [value.array for value in fed.values()]
    expected = run_in_runtime(model, feeds)
    for info, array in zip(model.graph.output, expected, strict=True):
        info.CopyFrom(_info(info.name, array, [None] * array.ndim))
    return model, feeds, expected


def _info(name, array, names):
    shape = [*names, *array.shape[len(names) :]]
    shape = [size if name == "" else name for name, size in zip(shape, array.shape, strict=True)]
    return helper.make_tensor_value_info(name, helper.np_dtype_to_tensor_dtype(array.dtype), shape)


@case
def Gelu(d):
    return Node([d.tokens(8)])


@case
def BiasGelu(d):
    return Node([d.tokens(8), d.floats(8)])


@case
def FastGelu(d):
    return Node([d.tokens(8), d.maybe(d.floats(8))])


@case
def QuickGelu(d):
    return Node([d.tokens(8)], {"alpha": d.pick(None, 1.0, -0.5, 1.702)})


@case
def SimplifiedLayerNormalization(d):
    axis = d.pick(None, -1, 1, 2)
    x = Fed(d.floats(d.batch, 3, 8), ("batch",))
    attributes = {"axis": axis, "epsilon": d.pick(None, 1e-5, 0.1), "stash_type": d.maybe(1)}
    return Node([x, d.floats(3, 8) if axis == 1 else d.floats(8)], attributes, (1, d.pick(0, 1)))


def _skip(d, vectors, has_mean):
    row = d.floats(d.length, 8)
    skip = d.pick(d.tokens(8), Fed(row, ("length",)), Fed(row[None], ("", "length")))
    inputs = [d.tokens(8), skip, d.floats(8), *(d.maybe(d.floats(8)) for _ in range(vectors))]
    outputs = (1, has_mean and d.pick(0, 0, 1), d.pick(0, 0, 1), d.pick(0, 1))
    return Node(inputs, {"epsilon": d.pick(None, 1e-12, 0.1)}, outputs)


@case
def SkipLayerNormalization(d):
    return _skip(d, 2, has_mean=True)


@case
def SkipSimplifiedLayerNormalization(d):
    return _skip(d, 1, has_mean=False)


@case
def EmbedLayerNormalization(d):
    def ids(high):
        return Fed(d.ints(0, high, d.batch, d.length), ("batch", "length"))

    segments = d.maybe(ids(2))
    shared = Fed(d.ints(0, 6, 1, d.length), ("", "length"))
    tables = [d.floats(9, 8), d.floats(6, 8), segments and d.floats(2, 8)]
    inputs = [ids(9), segments, *tables, d.floats(8), d.floats(8), d.maybe(ids(3))]
    attributes = {"epsilon": d.maybe(0.1), "mask_index_type": d.maybe(1)}
    return Node([*inputs, d.pick(None, ids(6), shared)], attributes, (1, 1, d.pick(0, 1)))


@case
def FusedMatMul(d):
    rank, attributes, inputs = d.pick(2, 3, 4), {"alpha": d.pick(None, 1.0, 0.25)}, []
    for side, matrix in (("A", (5, 4)), ("B", (4, 6))):
        swaps, moves = d.pick(None, 0, 1), d.pick(None, 0, 1) if rank > 2 else None
        (rows, columns), batch = matrix[::-1] if swaps else matrix, (2, 3)[: rank - 2]
        shape = (rows, *batch, columns) if moves else (*batch, rows, columns)
        inputs.append(Fed(d.floats(*shape)))
        attributes |= {f"trans{side}": swaps, f"transBatch{side}": moves}
    return Node(inputs, attributes)


@case
def FusedGemm(d):
    activation, *parameters = d.pick(
        *(["Relu"], ["Tanh"], ["Sigmoid"], ["Softplus"], ["Softsign"], ["Elu", "alpha"]),
        *(["LeakyRelu", "alpha"], ["ThresholdedRelu", "alpha"], ["Selu", "alpha", "gamma"]),
        ["HardSigmoid", "alpha", "beta"],
    )
    a, b = d.pick(None, 0, 1), d.pick(None, 0, 1)
    lhs, rhs = d.floats(3, 4), d.floats(4, 5)
    inputs = [Fed(lhs.T.copy() if a else lhs), rhs.T if b else rhs, d.maybe(d.floats(5))]
    attributes = {f"activation_{name}": d.random.uniform(0.1, 0.9) for name in parameters}
    attributes |= {"alpha": d.maybe(0.5), "beta": d.maybe(2.0), "transA": a, "transB": b}
    return Node(inputs, {"activation": activation, **attributes})


@case
def FusedConv(d):
    activation, *parameters = d.pick(
        *([None], ["Relu"], ["Tanh"], ["Sigmoid"]),
        *(["LeakyRelu", 0.1], ["Clip", -0.5, 2.0], ["HardSigmoid", 0.3, 0.4]),
    )
    group, stride = d.pick(1, 2), d.pick(1, 2)
    x = Fed(d.floats(d.batch, 4, 6, 6), ("batch",))
    residual = Fed(d.floats(d.batch, 6, 6 // stride, 6 // stride), ("batch",))
    inputs = [x, d.floats(6, 4 // group, 3, 3), d.maybe(d.floats(6)), d.maybe(residual)]
    attributes = d.pick({"pads": [1] * 4, "auto_pad": "NOTSET"}, {"auto_pad": "SAME_UPPER"})
    attributes |= {"group": group, "strides": [stride] * 2, "kernel_shape": d.maybe([3, 3])}
    attributes |= {"activation": activation, "activation_params": parameters or None}
    return Node(inputs, attributes)


def _eight_bit_weight(d, dtype):
    """In 7 bits, which no processor saturates."""
    low, columns = -64 if dtype is np.int8 else 0, d.pick((), (1,), (6,))
    zero_point = d.maybe(d.ints(low, 64, *columns, dtype=dtype))
    scale = np.asarray(np.abs(d.floats(*columns)) / 50, np.float32)
    return d.ints(low, 64, 8, 6, dtype=dtype), scale, zero_point, d.maybe(d.floats(6))


@case
def DynamicQuantizeMatMul(d):
    return Node([d.tokens(8), *_eight_bit_weight(d, d.pick(np.int8, np.uint8))])


@case
def MatMulIntegerToFloat(d):
    left, right = d.pick((np.uint8, np.uint8), (np.uint8, np.int8), (np.int8, np.int8))
    weight, scale, zero_point, bias = _eight_bit_weight(d, right)
    x = Fed(d.ints(0, 128, d.batch, d.length, 8, dtype=left), ("batch", "length"))
    own_scale = Fed(np.full(d.pick((), (1,)), 0.02, np.float32))
    return Node([x, weight, own_scale, scale, d.maybe(Fed(np.array(5, left))), zero_point, bias])


@case
def MatMulNBits(d):
    bits, size, columns, rows = (
        d.pick(2, 4, 4, 8),
        d.pick(16, 32),
        d.pick(32, 40, 96),
        d.pick(5, 72),
    )
    blocks = -(-columns // size)
    packed, floats = d.bytes(rows, -(-blocks * bits // 8)), d.floats(rows, blocks)
    zero_points = d.pick(None, None, packed, packed.ravel(), floats if bits == 4 else None)
    scales = d.floats(rows, blocks) / 2**bits
    inputs = [d.bytes(rows, blocks, size * bits // 8), d.pick(scales, scales.ravel()), zero_points]
    attributes = {"K": columns, "N": rows, "bits": bits, "block_size": size}
    attributes["accuracy_level"] = d.pick(None, 0, 1)
    return Node([d.tokens(columns), *inputs, None, d.maybe(d.floats(rows))], attributes)


@case
def GatherBlockQuantized(d):
    index = Fed(d.ints(-9, 9, d.batch, d.length, dtype=d.pick("i4", "i8")), ("batch", "length"))
    if d.pick(0, 1):
        bits, columns = d.pick(2, 4, 8), d.pick(16, 40, 48)
        blocks = -(-columns // 16)
        table, zero_points = d.bytes(7, columns * bits // 8), d.bytes(7, -(-blocks * bits // 8))
        inputs = [table, index, d.floats(7, blocks), d.maybe(zero_points)]
        return Node(inputs, {"bits": bits, "block_size": 16})
    dtype, low = d.pick((ml_dtypes.int4, -8), (ml_dtypes.uint4, 0))
    shape, blocked = [7, d.pick(32, 35)], d.pick(1, 1, -1, 0)
    table = d.ints(low, low + 16, *shape, dtype=dtype)
    shape[blocked] = -(-shape[blocked] // 16)
    inputs = [table, index, d.floats(*shape), d.maybe(d.ints(low, low + 16, *shape, dtype=dtype))]
    axes = {"quantize_axis": blocked, "gather_axis": d.pick(None, 0, 1)}
    return Node(inputs, {"block_size": 16, **axes})


@case
def RotaryEmbedding(d):
    width = d.pick(None, 0, 4, 8)
    heads = 3 if width else d.pick(None, 0, 3)
    split = Fed(d.floats(d.batch, 3, d.length, 8), ("batch", "", "length"))
    each = Fed(d.ints(0, 12, d.batch, d.length, dtype="i8"), ("batch", "length"))
    tables = [d.floats(12, (width or 8) // 2) for _ in range(2)]
    inputs = [d.pick(d.tokens(24), split), d.pick(each, Fed(np.int64([3]))), *tables]
    attributes = {"num_heads": heads, "rotary_embedding_dim": width, "scale": d.maybe(1.0)}
    return Node(inputs, {"interleaved": d.pick(None, 0, 1), **attributes})


def _masks(d, keys, *more):
    """The mask, the bias and the attributes of attention with 2 heads."""
    batch, length = d.batch, d.length
    mask = d.pick(
        None,
        Fed(d.ints(1, keys + 1, batch), ("batch",)),
        Fed(d.ints(0, 3, batch, keys), ("batch", "keys")),
        Fed(d.ints(0, 3, batch, length, keys), ("batch", "length", "keys")),
        *more,
    )
    bias = d.floats(d.pick(1, batch), d.pick(1, 2), length, keys)
    attributes = {"num_heads": 2, "scale": d.pick(None, 0.0, 0.3)}
    attributes["mask_filter_value"] = d.pick(None, -3.0, float(np.finfo("f").min))
    return mask, d.maybe(Fed(bias, ("", "", "length", "keys"))), attributes


@case
def Attention(d):
    past = d.pick(None, 0, 3)
    keys = d.length + (past or 0)
    spans = np.concatenate([d.ints(keys, keys + 1, d.batch), d.ints(0, keys, d.batch)])
    mask, bias, attributes = _masks(d, keys, Fed(spans, ("spans",)))
    sizes = d.pick(None, [8, 8, 8], [8, 8, 12] if past is None else None)
    columns = sum(sizes or [24])
    cache = (
        None if past is None else Fed(d.floats(2, d.batch, 2, past, 4), ("", "batch", "", "past"))
    )
    inputs = [d.tokens(6), d.floats(6, columns) / 2, d.floats(columns), mask, cache]
    inputs.append(None if cache else bias)
    attributes |= {"qkv_hidden_sizes": sizes, "unidirectional": d.pick(None, 0, 1)}
    return Node(inputs, attributes, (1, past is not None))


@case
def MultiHeadAttention(d):
    form, depth = d.pick("self", "cached", "cached", "cross", "split"), d.pick(4, 6)
    depth = depth if form in ("self", "cross") else 4
    new, name = (d.length, "length") if form in ("self", "cached") else (4, "keys")
    past = d.pick(0, 3) if form == "cached" else 0
    mask, bias, attributes = _masks(d, new + past)
    sides = [Fed(d.floats(d.batch, new, 2 * size), ("batch", name)) for size in (4, depth)]
    if form == "split":
        sides = [Fed(d.floats(d.batch, 2, new, 4), ("batch", "", name)) for _ in sides]
    inputs = [d.tokens(8), *sides, d.maybe(d.floats(16 + 2 * depth)), mask, bias]
    if form == "cached":
        inputs += [Fed(d.floats(d.batch, 2, past, 4), ("batch", "", "past")) for _ in sides]
    attributes["unidirectional"] = d.pick(0, 1) if name == "length" else None
    has_cache = form == "cached" or (form == "self" and depth == 4 and d.pick(0, 1))
    return Node(inputs, attributes, (1, has_cache, has_cache))


@case
def GroupQueryAttention(d):
    past, shared = d.pick(0, 0, 3, 6), d.pick(1, 2, 4)
    if past and d.length > 1:  # the kernel then takes only one sequence
        d.batch = 1
    total = past + d.length
    window = d.pick(None, -1, 2, 4)
    last = d.ints(d.length - 1 if window in (2, 4) else 0, total, d.batch)
    last[0] = total - 1
    capacity = d.pick(past, past, total + 2, past or None)
    caches = [
        capacity is not None and Fed(d.floats(d.batch, shared, capacity, 32), ("batch", "", "past"))
        for _ in range(2)
    ]
    separate = [d.tokens(32 * heads) for heads in (4, shared, shared)]
    inputs = d.pick(separate, [d.tokens(32 * (4 + 2 * shared)), None, None])
    inputs += [cache or None for cache in caches]
    inputs.append(Fed(d.pick(last, last[:, None]), ("batch",)))
    inputs.append(Fed(np.full(d.pick((), (1,)), total, np.int32)))
    rotates, pairs = d.pick(None, 0, 1, 1), d.pick(8, 16)
    inputs += [d.floats(20, pairs) / 2 if rotates else None for _ in range(2)]
    positions = Fed(d.ints(0, 12, d.batch, d.length, dtype="i8"), ("batch", "length"))
    bias = Fed(d.floats(d.pick(1, d.batch), d.pick(1, 4), d.length, total), ("", "", "length", "n"))
    inputs += [d.maybe(positions) if rotates else None, d.pick(None, None, bias)]
    attributes = {"num_heads": 4, "kv_num_heads": shared, "scale": d.pick(None, 0.0, 0.1)}
    attributes |= {"do_rotary": rotates, "rotary_interleaved": d.pick(None, 0, 1)}
    attributes |= {"softcap": d.pick(None, 0.0, 1.5), "local_window_size": window}
    return Node(inputs, attributes | {"smooth_softmax": d.maybe(0)}, (1, 1, 1))


def vendor_model(signature, body, constants="", *, version=1, **options):
    proto = parsed(signature, body, constants, **options)
    proto.opset_import[1].CopyFrom(onnx.helper.make_opsetid("com.microsoft", version))
    return proto


def decoder(layers=2, hidden=64, heads=4, words=256, level=4, opset=14):
    """A 4-bit language model as ONNX Runtime's own builder writes it, with a tied head."""
    d, depth, constants = Draw(0), hidden // heads, {}

    def constant(array):
        constants[name := f"c{len(constants)}"] = array
        return name

    def product(x, columns, rows, weight=None):
        weight = weight or constant(d.bytes(rows, columns // 32, 16))
        scales = constant(d.floats(rows, columns // 32) / 6 / columns**0.5)
        sizes = f"K = {columns}, N = {rows}, block_size = 32, accuracy_level = {level}"
        return f"com.microsoft.MatMulNBits<{sizes}>({x}, {weight}, {scales})"

    table, norm = constant(d.bytes(words, hidden // 32, 16)), constant(d.floats(hidden))
    cos, sin = (constant(d.floats(64, depth // 2) / 2) for _ in range(2))
    one = constant(np.int64([1]))
    body = f"""ones = ReduceSum(attention_mask, {one})  l = Sub(ones, {one})
        last = Cast<to = 6>(l)  s = Shape(attention_mask)
        t = Gather(s, {constant(np.array(1))})  total = Cast<to = 6>(t)
        rows = Reshape({table}, {constant(np.int64([words, -1]))})
        sum0 = com.microsoft.GatherBlockQuantized<block_size = 32>
            (rows, input_ids, {constant(d.floats(words, hidden // 32) / 4)})
        x0 = SimplifiedLayerNormalization(sum0, {norm})"""
    inputs = ["int64[batch, new] input_ids", "int64[batch, total] attention_mask"]
    outputs = [f"float[batch, new, {words}] logits"]
    for i in range(layers):
        inputs += [f"float[batch, 2, past, {depth}] past_{x}{i}" for x in "kv"]
        outputs += [f"float[batch, 2, total, {depth}] {x}{i}" for x in "kv"]
        body += f"""
            qkv{i} = {product(f"x{i}", hidden, hidden + 4 * depth)}
            a{i}, k{i}, v{i} = com.microsoft.GroupQueryAttention
                <num_heads = {heads}, kv_num_heads = 2, do_rotary = 1, local_window_size = -1>
                (qkv{i}, "", "", past_k{i}, past_v{i}, last, total, {cos}, {sin})
            o{i} = {product(f"a{i}", hidden, hidden)}
            x{i + 1}, "", "", sum{i + 1} =
                com.microsoft.SkipSimplifiedLayerNormalization(sum{i}, o{i}, {norm})"""
    body += f" logits = {product(f'x{layers}', hidden, words, table)}"
    header = f'<ir_version: 10, opset_import: ["" : {opset}, "com.microsoft" : 1]>'
    signature = f"({', '.join(inputs)}) => ({', '.join(outputs)})"
    model = onnx.parser.parse_model(f"{header} decoder {signature} {{ {body} }}")
    model.graph.initializer.extend(numpy_helper.from_array(a, n) for n, a in constants.items())
    return model
