"""For each typed op, a way to add it to a random graph. The ops that rules match come oftener."""

import numpy as np

from planish.dialects import dims, nn
from planish.dialects.dtypes import BOOL, F32, F64, I8, I32, I64, U8, U32
from planish.dialects.inference import facts
from planish.dialects.ops.elementwise import Binary, Unary
from planish.dialects.tensor import Tensor
from tests.fuzz.graph import SYMBOLS

END = 2**63 - 1
RECIPES = []


def recipe(weight=1):
    def register(function):
        RECIPES.extend([function] * weight)
        return function

    return register


def family(base):
    return [op for op in nn.OPS if issubclass(op, base)]


def shape_of(x):
    return facts(x).dims


@recipe(4)
def unary(g):
    kind = g.pick(*family(Unary), nn.IsNaN, nn.IsInf)
    fields = {nn.LeakyRelu: {"negative_slope": 0.25}, nn.AttributedPower: {"scale": 2.0}}
    return kind(g.value(I64 if kind is nn.BitwiseNot else F32), **fields.get(kind, {}))


@recipe(4)
def common_unary(g):
    return g.pick(nn.Negate, nn.Relu, nn.Abs, nn.Identity, nn.Floor, nn.Reciprocal)(g.value())


@recipe(14)
def arithmetic(g):
    x = g.value(F32, F32, I64)
    kinds = [nn.Add, nn.Add, nn.Multiply, nn.Multiply, nn.Subtract, nn.Maximum, nn.Minimum]
    kind = g.pick(*kinds, *[nn.Divide] * facts(x).dtype.is_float)
    return kind(*[x, g.partner(x)][:: g.pick(1, 1, -1)])


@recipe(3)
def other_binary(g):
    x = g.value()
    kind = g.pick(*family(Binary), nn.Equal, nn.NotEqual, nn.SwiGLU, nn.GeGLU)
    return kind(x, g.partner(x))


@recipe()
def integers(g):
    x = g.value(I64)
    if g.chance(0.2):
        return nn.BitShift(nn.Cast(nn.Abs(x), to=U32), 1, direction=g.pick("LEFT", "RIGHT"))
    kinds = nn.Divide, nn.FloorMod, nn.Fmod, nn.BitwiseAnd, nn.BitwiseOr, nn.BitwiseXor
    return g.pick(*kinds)(x, g.pick(1, 2, -3))


@recipe(2)
def logic(g):
    x = g.value(BOOL)
    kind = g.pick(nn.LogicalAnd, nn.LogicalOr, nn.LogicalXor)
    return nn.LogicalNot(x) if g.chance(0.3) else kind(x, g.partner(x))


@recipe(2)
def where(g):
    x = g.value()
    condition = nn.Less(x, g.partner(x)) if g.chance() else g.pick(True, False)
    return nn.Where(condition, x, g.partner(x))


@recipe(2)
def several_operands(g):
    x = g.value()
    operands = [x, *(g.partner(x) for _ in range(g.pick(0, 2)))]
    return g.pick(
        lambda: nn.Mean(*operands),
        lambda: nn.EltwiseN(*operands, operation=g.pick("sum", "min", "max")),
        lambda: nn.Eltwise(x, x, operation="sum"),
        lambda: nn.Clip(x, g.pick(None, -1, 0, 2), g.pick(None, 1, 3)),
        lambda: nn.PRelu(x, g.constant()),
        lambda: nn.Dropout(x),
    )()


@recipe(3)
def cast(g):
    x = g.any_value()
    if facts(x).dtype is F32:
        x = (
            nn.Where(nn.Less(nn.Abs(x), 99), x, 0)
            if g.chance()
            else nn.Cast(x, to=g.pick(F32, F64))
        )
        if isinstance(x, nn.Cast):
            return nn.Cast(x, to=F32)
    return nn.Cast(nn.Cast(x, to=g.pick(I32, I64, BOOL, F64)), to=g.pick(F32, I64, BOOL))


@recipe(7)
def transpose(g):
    x = g.any_value()
    return nn.Transpose(
        x, perm=g.random.permutation(facts(x).rank).tolist() if g.chance(0.8) else None
    )


@recipe(8)
def reshape(g):
    """Keeps, merges, splits or reorders the axes, with numbers, 0, -1 and computed sizes."""
    x = g.any_value()
    parts = []
    for axis, size in enumerate(shape_of(x)):
        if parts and g.chance(0.25):
            parts[-1] = nn.Multiply(g.vector(parts[-1:]), g.size(x, axis)).result
        elif size in (4, 6) and g.chance():
            parts += [2, size // 2]
        else:
            parts.append(size if isinstance(size, int) and g.chance() else g.size(x, axis))
    if g.chance(0.3):
        parts.insert(g.random.integers(len(parts) + 1), 1)
    if g.chance(0.2):
        parts.reverse()
    if g.chance(0.4):
        parts[g.random.integers(len(parts))] = -1
    elif not isinstance(parts[0], int) and facts(parts[0]).contents == shape_of(x)[:1]:
        parts[0] = g.pick(0, parts[0])
    allowzero = g.chance(0.2) and not any(isinstance(part, int) and part < 1 for part in parts)
    return nn.Reshape(x, g.vector(parts), allowzero=allowzero)


@recipe(6)
def unit_axes(g):
    x = g.any_value()
    units = [axis - g.pick(0, facts(x).rank) for axis, size in enumerate(shape_of(x)) if size == 1]
    if units and g.chance():
        return nn.Squeeze(x, [g.pick(*units)])
    return nn.Unsqueeze(x, [g.axis(x, 1)]) if g.chance(0.8) else nn.Flatten(x, axis=g.axis(x))


@recipe(4)
def broadcast(g):
    x = g.any_value()
    if g.chance(0.2):
        return nn.Tile(x, [g.pick(1, 1, 2) for _ in shape_of(x)])
    if g.chance(0.2):
        return nn.Broadcast(g.constant(), nn.ShapeOf(x))
    parts = [g.pick(1, 3) if n == 1 else g.pick(1, g.size(x, a)) for a, n in enumerate(shape_of(x))]
    target = nn.ShapeOf(g.any_value()) if g.chance(0.3) else g.vector([1] * g.pick(0, 1) + parts)
    return nn.Broadcast(x, target, mode="bidirectional")


@recipe(7)
def cut(g):
    x = g.any_value()
    axis = g.axis(x)
    if g.chance(0.3):
        seam = g.pick(1, 2, -1)
        return [nn.Slice(x, [0], [seam], [axis]), nn.Slice(x, [seam], [END], [axis])]
    if g.chance(0.15):
        return nn.Slice(x, [g.pick(-1, 1, 9)], [g.pick(-END, 0, -3)], [axis], [g.pick(-1, -2)])
    end = g.size(g.any_value(), 0) if g.chance(0.2) else [g.pick(END, END, 1, 2, 4, -1)]
    return nn.Slice(x, [g.pick(0, 0, 1, -2)], end, [axis], g.pick(None, [1], [2]))


@recipe(4)
def split(g):
    x = g.value(where=lambda t: any(isinstance(n, int) and n > 1 for n in t.dims))
    axis = g.pick(*(a for a, n in enumerate(shape_of(x)) if isinstance(n, int) and n > 1))
    size = shape_of(x)[axis]
    sizes = g.pick([1, size - 1], [size // 2, size - size // 2], [1, size - 2, 1])
    parts = nn.Split(x, sizes, axis=axis - g.pick(0, facts(x).rank), results=len(sizes))
    after = g.pick(
        None,
        nn.Relu,
        lambda part: nn.Unsqueeze(part, [0]),
        lambda part: nn.Add(
            part, g.constant(shape_of(part)[axis], *[1] * (facts(x).rank - axis - 1))
        ),
        lambda part: nn.Multiply(part, g.constant()) if g.chance(0.8) else nn.Abs(part),
    )
    return [after(part) for part in parts.results] if after else parts


@recipe(4)
def concat(g):
    x = g.any_value()
    axis, tensor = facts(x).axis(g.axis(x)), facts(x)

    def joins(other):
        return other.with_dim(axis, 0).dims == tensor.with_dim(axis, 0).dims

    others = [
        g.value(tensor.dtype, rank=tensor.rank, where=joins) for _ in range(g.pick(0, 1, 1, 2))
    ]
    return nn.Concat(*others, x, axis=axis)


@recipe(3)
def pad(g):
    x = g.value()
    fixed = g.pick(0, 2, 2)
    amounts = [0 if a < fixed else g.pick(0, 0, 1, 2) for _ in "ab" for a in range(facts(x).rank)]
    return nn.Pad(x, amounts, g.pick(None, None, 0, 1))


@recipe(2)
def shape_value(g):
    x = g.any_value()
    size = nn.Gather(nn.ShapeOf(x), g.axis(x))
    return g.pick(
        lambda: nn.ShapeOf(x, start=g.pick(0, 1, -1)),
        lambda: nn.Size(x),
        lambda: nn.Range(g.pick(0, 1), size, g.pick(1, 2)),
        lambda: nn.NonZero(x),
    )()


@recipe(3)
def index(g):
    x = g.value()
    axis, last = g.axis(x), np.array([[-1]])
    ones = np.zeros([1] * facts(x).rank, np.int64)
    return g.pick(
        lambda: nn.Gather(x, g.pick(0, [0], [-1, 0], [[0]]), axis=axis),
        lambda: nn.Gather(x, nn.Range(0, nn.Gather(nn.ShapeOf(x), axis), 1), axis=axis),
        lambda: nn.GatherElements(x, ones, axis=axis),
        lambda: nn.GatherND(x, last),
        lambda: nn.ScatterElements(x, ones, g.constant(*ones.shape), axis=axis),
        lambda: nn.ScatterND(x, last, nn.Negate(nn.Slice(x, [0], [1], [0]))),
        lambda: nn.Compress(x, [True], axis=axis),
        lambda: nn.TopK(x, [1], axis=axis, results=2),
        lambda: nn.OneHot(nn.Cast(nn.Less(x, 0), to=I64), 2, g.constant(2)),
        lambda: nn.Trilu(g.value(rank=(2, 3)), g.pick(None, 1), upper=g.chance()),
        lambda: nn.EyeLike(g.value(rank=2)),
        lambda: nn.ReverseSequence(
            y := g.value(rank=(2, 3)), nn.Broadcast(nn.constant(1, I64), g.size(y, 1))
        ),
        lambda: nn.TensorScatter(y := g.value(rank=3), nn.Abs(nn.Slice(y, [0], [1], [1]))),
    )()


@recipe(4)
def reduce(g):
    x = g.value()
    axis, keepdims = g.axis(x), g.chance()
    return g.pick(
        lambda: g.pick(*family(nn.Reduction))(x, [axis], keepdims=keepdims),
        lambda: g.pick(*family(nn.Reduction))(x, [axis], keepdims=keepdims),
        lambda: g.pick(*family(nn.ArgReduction))(x, axis=axis, keepdims=keepdims),
        lambda: g.pick(nn.CumSum, nn.CumProd)(x, axis),
        lambda: g.pick(*family(nn.AlongAxis), nn.LogCumSumExp, nn.LpNormalization)(x, axis=axis),
    )()


@recipe(6)
def product(g):
    x = g.value()
    depth, trans_b = shape_of(x)[-1], g.chance()
    if g.chance(0.15):
        return nn.MatMul(x, g.value(rank=(2, 3), where=lambda other: other.dims[-2] == depth))
    if g.chance(0.1):
        return nn.Einsum(g.value(rank=2), equation="ij->ji")

    def matmul(width):
        result = nn.MatMul(x, g.constant(depth, width))
        return nn.Add(result, g.constant(width)) if g.chance() else result

    def gemm(width):
        weight = g.constant(*(depth, width)[:: -1 if trans_b else 1])
        rows = x if facts(x).rank == 2 else nn.Reshape(x, [-1, depth])
        result = nn.Gemm(
            rows, weight, g.constant(width), trans_b=trans_b, beta=g.pick(1.0, 1.0, 2.0)
        )
        leading = [g.size(x, axis) for axis in range(facts(x).rank - 1)]
        return result if rows is x else nn.Reshape(result, g.vector([*leading, width]))

    kind = g.pick(matmul, gemm)
    return [kind(g.pick(1, 2, 4)) for _ in range(g.pick(1, 1, 2, 3))]


def image(g, rank=(3, 4)):
    x = g.value(rank=rank, where=lambda tensor: isinstance(tensor.dims[1], int) and tensor.dims[1])
    return x, shape_of(x)[1], facts(x).rank - 2


@recipe(6)
def convolution(g):
    x, channels, spatial = image(g)
    group, kernel = g.pick(1, 1, channels), [g.pick(1, 2)] * spatial
    fields = {"group": group, "pads": [g.pick(0, 1)] * 2 * spatial}
    bias = g.constant(2 * group) if g.chance() else None
    if g.chance(0.25):
        return nn.ConvTranspose(x, g.constant(channels, 2, *kernel), bias, group=group)
    weights = (g.constant(2 * group, channels // group, *kernel) for _ in range(g.pick(1, 1, 3)))
    return [nn.Conv(x, weight, bias, **fields) for weight in weights]


@recipe(4)
def normalise(g):
    x, channels, _ = image(g)
    scale, bias, variance = (
        g.constant(channels),
        g.constant(channels),
        g.constant(channels, positive=True),
    )
    return g.pick(
        *[lambda: nn.BatchNormalization(x, scale, bias, g.constant(channels), variance)] * 3,
        lambda: nn.InstanceNormalization(x, scale, bias, epsilon=0.25),
        lambda: nn.GroupNormalization(x, scale, bias, num_groups=1, epsilon=0.25),
        lambda: g.pick(*family(nn.TrailingNormalization))(
            x, g.constant(shape_of(x)[-1]), epsilon=0.25
        ),
        lambda: nn.LRN(image(g, 4)[0], size=3),
        lambda: nn.MeanVarianceNormalization(x, axes=(0, 2)),
    )()


@recipe(3)
def resample(g):
    x, _, spatial = image(g)
    return g.pick(
        lambda: g.pick(*family(nn.Pool))(x, kernel_shape=[2] * spatial),
        lambda: nn.AveragePool(x, kernel_shape=[3] * spatial, pads=[1] * 2 * spatial),
        lambda: g.pick(*family(nn.GlobalPool))(x),
        lambda: nn.Resize(x, None, np.float32([1, 1] + [g.pick(1, 2)] * spatial)),
        lambda: nn.DepthToSpace(nn.Tile(image(g, 4)[0], [1, 4, 1, 1]), blocksize=2),
        lambda: nn.SpaceToDepth(nn.Tile(image(g, 4)[0], [1, 1, 2, 2]), blocksize=2),
    )()


@recipe(2)
def quantised(g):
    x = g.value(where=lambda tensor: tensor.size != 0)  # or ONNX Runtime gives unset memory
    scale, zero = np.float32(0.25), np.uint8(100)
    small = nn.QuantizeLinear(nn.Where(nn.Less(nn.Abs(x), 99), x, 0), scale, zero).result

    def weight(*shape):
        return g.constant(*shape, dtype=U8, positive=True)

    def floats(op):
        return nn.Cast(op, to=F32)

    depth, channels = shape_of(x)[-1], shape_of(x)[1:2] or (1,)
    scaled = scale, zero
    return g.pick(
        lambda: nn.DequantizeLinear(small, scale, zero),
        lambda: nn.DequantizeLinear(*nn.DynamicQuantizeLinear(floats(small)).results),
        lambda: [
            floats(nn.MatMulInteger(small, g.constant(depth, n, dtype=I8), zero)) for n in (1, 2)
        ],
        lambda: floats(nn.QLinearMatMul(small, *scaled, weight(depth, 2), *scaled, *scaled)),
        lambda: floats(nn.ConvInteger(small, weight(2, *channels, 1), zero)),
        lambda: floats(nn.QLinearConv(small, *scaled, weight(2, *channels, 1), *scaled, *scaled)),
    )()


@recipe(2)
def sequence_layer(g):
    def is_plain(tensor):  # an empty input takes ONNX Runtime down
        return isinstance(tensor.dims[2], int) and all(
            n in SYMBOLS or dims.at_most(1, n) for n in tensor.dims
        )

    x = g.value(rank=3, where=is_plain)
    width, heads = shape_of(x)[2], nn.Unsqueeze(x, [1])
    kind, gates = g.pick((nn.RNN, 1), (nn.GRU, 3), (nn.LSTM, 4))
    pairs, angles = nn.Concat(heads, heads, axis=-1), nn.Cos(x)
    return g.pick(
        lambda: kind(
            x, g.constant(1, 2 * gates, width), g.constant(1, 2 * gates, 2), hidden_size=2
        ),
        lambda: nn.Attention(heads, heads, heads),
        lambda: nn.RotaryEmbedding(pairs, angles, angles),
        lambda: nn.STFT(nn.Unsqueeze(nn.Flatten(x), [2]), 1, None, 2),
    )()


@recipe(1)
def sampling(g):
    theta, image = g.constant(1, 2, 3), g.constant(1, 2, 3, 4)
    x = nn.Add(image, nn.Tanh(nn.ReduceSum(g.value(), keepdims=False)))
    boxes = nn.constant([[0, 0, 2, 2], [1, 0.5, 3, 2]], F32)
    return g.pick(
        lambda: nn.GridSample(x, nn.AffineGrid(theta, [1, 2, 2, 3])),
        lambda: nn.RoiAlign(x, boxes, [0, 0], output_width=2, sampling_ratio=2),
        lambda: nn.DFT(nn.Unsqueeze(x, [-1])),
        lambda: nn.Cast(
            nn.NonMaxSuppression(nn.Unsqueeze(boxes, [0]), g.constant(1, 1, 2), [2], [0.1]), to=F32
        ),
    )()


@recipe(2)
def control_flow(g):
    x = g.value()
    like_x, row = Tensor(F32, shape_of(x)), Tensor(F32, shape_of(x)[1:])

    def branch():
        return g.region(lambda: [g.pick(nn.Add, nn.Multiply)(nn.Identity(x), g.constant())])

    def step(_, going, carried):
        return [going, nn.Add(nn.Multiply(carried, g.constant()), x)]

    condition = g.pick(True, False, nn.Less(nn.Gather(nn.ShapeOf(x), 0), 3))
    return g.pick(
        lambda: nn.If(condition, regions=[branch(), branch()]),
        lambda: nn.Loop(
            g.pick(0, 1, 3),
            True,
            x,
            regions=[g.region(step, Tensor(I64, ()), Tensor(BOOL, ()), like_x)],
        ),
        lambda: nn.Scan(
            x, regions=[g.region(lambda part: [nn.Negate(nn.Negate(part))], row)], num_scan_inputs=1
        ),
    )()


@recipe()
def random_shape(g):
    """Draws cannot be compared, but their shapes can."""
    x = g.value(rank=2)
    drawn = g.pick(
        lambda: g.pick(nn.RandomUniform, nn.RandomNormal)(nn.ShapeOf(x)),
        lambda: nn.Bernoulli(nn.Sigmoid(x)),
        lambda: nn.Multinomial(nn.Tanh(x)),
    )()
    return nn.ShapeOf(drawn)
