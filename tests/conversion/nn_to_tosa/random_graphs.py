"""Random graphs for the lowering: images in floats, and stretches between two quantisations."""

import math

import numpy as np

from planish.dialects import nn
from planish.dialects.dtypes import BY_NAME, F32, I8, U8
from planish.dialects.inference import facts
from planish.dialects.op import building_detached
from planish.execution.interpreter import Interpreter
from tests.fuzz.graph import Graph, Unsuited


class Images(Graph):
    def __init__(self, seed):
        super().__init__(seed)
        self.opset, self.values = 21, []
        for argument in reversed(self.block.args):
            self.block.erase_arg(argument)
        self.sizes = [
            self.pick(1, 1, 2),
            self.pick(1, 4, 6),
            *self.some(self.pick(1, 2, 2, 2), 4, 9),
        ]

    def some(self, count, least, most):
        return self.random.integers(least, most + 1, count).tolist()

    def numbers(self, *shape):
        return self.random.standard_normal(shape).astype(np.float32)

    def weights(self, shape, axis):
        return nn.constant(self.numbers(*shape) / np.float32(math.prod(shape[1:]) ** 0.5))

    def image(self):
        x = self.value(rank=(3, 4))
        return x, *facts(x).static_shape


def _window(g, count):
    kernel = g.some(count, 1, 3)
    pads = [int(g.random.integers(k)) for k in kernel * 2]
    return {"kernel_shape": kernel, "pads": pads, "strides": g.some(count, 1, 2)}


def convolution(g):
    x, _, channels, *sizes = g.image()
    window, group = _window(g, len(sizes)), g.pick(1, 1, channels, math.gcd(channels, 2))
    window |= {"dilations": g.some(len(sizes), 1, g.pick(1, 2)), "group": group}
    filters, kernel = group * g.pick(1, 2, 3), window["kernel_shape"]
    bias = g.numbers(filters) if g.chance() else None
    if g.chance(0.75):
        return nn.Conv(x, g.weights((filters, channels // group, *kernel), 0), bias, **window)
    return nn.ConvTranspose(x, g.weights((channels, filters // group, *kernel), 1), bias, **window)


def pool(g):
    x, _, _, *sizes = g.image()
    window = _window(g, len(sizes)) | {"ceil_mode": g.chance(0.3)}
    if g.chance(0.2):
        return g.pick(nn.GlobalAveragePool, nn.GlobalMaxPool)(x)
    if g.chance():
        return nn.MaxPool(x, **window)
    return nn.AveragePool(x, count_include_pad=g.chance(), **window)


def resize(g):
    transformation = g.pick("half_pixel", "asymmetric", "align_corners")
    return nn.Resize(
        g.value(rank=4),
        None,
        np.float32([1, 1, g.pick(2, 2, 3), g.pick(2, 0.5, 1.5)]),
        mode=g.pick("nearest", "linear"),
        coordinate_transformation_mode=transformation,
        nearest_mode=g.pick("floor", "round_prefer_floor"),
    )


def activation(g):
    x = g.value()
    kind = g.pick(nn.Relu, nn.Sigmoid, nn.Tanh, nn.HardSwish, nn.LeakyRelu, nn.Gelu, nn.Clip, None)
    if kind is None:
        return nn.Multiply(x, nn.Sigmoid(x))
    return nn.Clip(x, -0.5, 1.5) if kind is nn.Clip else kind(x)


def arithmetic(g):
    x, kind = g.value(), g.pick(nn.Add, nn.Add, nn.Subtract, nn.Multiply, nn.Maximum)
    sizes = [size if g.chance(0.3) else 1 for size in facts(x).static_shape]
    return kind(x, g.value() if g.chance() else g.numbers(*sizes))


def channel_wise(g):
    x, _, channels, *sizes = g.image()
    scale, bias = g.numbers(channels), g.numbers(channels)
    if g.chance(0.3):
        return nn.PRelu(x, scale.reshape(-1, *[1] * len(sizes)) / 4)
    if g.chance(0.3):
        return nn.InstanceNormalization(x, scale, bias)
    return nn.BatchNormalization(x, scale, bias, g.numbers(channels), 1 + scale**2)


def row_wise(g):
    x = g.value()
    width = facts(x).static_shape[-1]
    kind = g.pick(nn.Softmax, nn.LayerNormalization, nn.MatMul, nn.ReduceMean)
    if kind is nn.Softmax:
        return kind(x, axis=g.axis(x))
    if kind is nn.ReduceMean:
        return kind(x, [g.axis(x)], keepdims=g.chance())
    if kind is nn.MatMul:
        return nn.Add(kind(x, g.weights((width, 3), 1)), g.numbers(3))
    return kind(x, g.numbers(width), g.numbers(width))


def reshape(g):
    x = g.value()
    sizes, axis = list(facts(x).static_shape), g.axis(x) % facts(x).rank
    if g.chance(0.4):
        return nn.Transpose(x, perm=g.random.permutation(len(sizes)).tolist())
    if g.chance():
        return nn.Reshape(x, [*sizes[:axis], -1, *sizes[axis + g.pick(2, 3) :]])
    if sizes[axis] % (part := g.pick(2, 3)):
        raise Unsuited
    return nn.Reshape(x, [*sizes[:axis], part, -1, *sizes[axis + 1 :]])


def move(g):
    x = g.value()
    axis, size = (axis := g.axis(x)), facts(x).static_shape[axis]
    kind = g.pick(nn.Concat, nn.Slice, nn.Pad, nn.Gather)
    if kind is nn.Concat:
        return kind(x, g.value(), axis=axis)
    if kind is nn.Slice:
        return kind(x, *g.pick(([0], [99], [axis], [2]), ([-1], [-99], [axis], [-1])))
    if kind is nn.Pad:
        mode = g.pick("constant", "edge")
        return kind(x, g.some(2, 0, 2), None, [axis], mode=mode)
    return kind(x, g.some(g.pick(2, 12), -size, size - 1), axis=axis)


RECIPES = (
    convolution,
    convolution,
    pool,
    resize,
    activation,
    arithmetic,
    channel_wise,
    row_wise,
    reshape,
    move,
)


def _grow(graph, count):
    wanted = len(graph.values) + count
    for _ in range(20 * count):
        if len(graph.values) < wanted:
            graph.grow(lambda g: _nonempty(g.pick(*RECIPES)(g)))


def _nonempty(op):
    if not all(facts(op.result).static_shape or [0]) or op.runtimes_differ:
        raise Unsuited
    return op


def in_floats(seed):
    """A module, and arguments for it."""
    graph = Images(seed)
    graph.argument(graph.sizes)
    _grow(graph, 10)
    return graph.finish(), [graph.numbers(*graph.sizes)]


class Stretch(Images):
    def weights(self, shape, axis):
        """With or without a sign, a zero point, and a scale for each channel."""
        dtype, count = self.pick(I8, I8, U8), self.pick(1, shape[axis])
        lowest, highest = dtype.extremes
        middle = (lowest + highest + 1) // 2
        zeros = middle + self.random.integers(-20, 20, count) * self.chance(0.3)
        scales = self.random.uniform(0.5, 2, count) / 70 / math.prod(shape[1:]) ** 0.5
        levels = nn.constant(self.random.integers(lowest, highest + 1, shape), dtype)
        parameters = nn.constant(scales, F32), nn.constant(zeros, dtype)
        return nn.DequantizeLinear(levels, *parameters, axis=axis)


def in_bytes(seed):
    """Bytes, a few ops on what they stand for, and bytes again."""
    graph = Stretch(seed)
    dtype = graph.pick(I8, U8)
    x = graph.argument(graph.sizes, dtype)
    levels = graph.random.integers(*dtype.extremes, graph.sizes).astype(dtype.numpy)
    zero = nn.constant(dtype.extremes[0] + graph.pick(0, 100, 128), dtype)
    graph.block.add_op(zero.owner)
    graph.grow(lambda g: nn.DequantizeLinear(x, np.float32(0.02), zero))
    _grow(graph, graph.pick(1, 2, 3))
    real = graph.values[-1]
    graph.values = [real]
    module = graph.finish()
    function = module.body.block.first_op
    (values,) = Interpreter().run(function, [levels])
    _quantize_result(function, values, BY_NAME[graph.pick("int8", "uint8")])
    return module, [levels]


def _quantize_result(function, values, dtype):
    lowest, highest = min(values.min(), 0), max(values.max(), 0.05)
    scale, end = (highest - lowest) / 255, function.body.block.last_op
    with building_detached() as made:
        zero = nn.constant(dtype.extremes[0] - round(lowest / scale), dtype)
        end.operands = nn.QuantizeLinear(end.operands[0], float(scale), zero).results
    function.body.block.insert_ops_before(made, end)
    function.update_function_type()


def spread_out(array):
    """Bytes over their whole range."""
    if array.itemsize > 1:
        return array
    return np.random.default_rng(array.size).integers(256, size=array.shape).astype(array.dtype)
