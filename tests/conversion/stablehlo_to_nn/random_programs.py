"""Random chains of `lax` ops, with every layout and every kind of dimension numbers."""

import math

import jax.numpy as jnp
import numpy as np
from jax import lax


class Program:
    """Calling it twice traces the same ops."""

    def __init__(self, seed):
        self.seed, self.random = seed, np.random.default_rng(seed)
        self.argument = self.numbers(*self.some(self.pick(3, 4, 4), 1, 5))

    def pick(self, *choices):
        return choices[self.random.integers(len(choices))]

    def some(self, count, least, most):
        return self.random.integers(least, most + 1, count).tolist()

    def shuffled(self, items):
        return [int(item) for item in self.random.permutation(list(items))]

    def subset(self, items, chance=0.4):
        return [item for item in items if self.random.random() < chance]

    def numbers(self, *shape):
        return np.asarray(self.random.standard_normal(shape), np.float32)

    def __call__(self, x):
        self.random, values = np.random.default_rng(self.seed), [x]
        for _ in range(10):
            x = values[-min(self.random.geometric(0.7), len(values))]
            try:
                y = self.pick(*STEPS)(self, x, values)
            except (TypeError, ValueError, IndexError):  # these shapes do not suit the step
                continue
            if 0 < y.size <= 3000 and 0 < y.ndim <= 5:
                values.append(y)
        return values[-1], values[len(values) // 2] * 2


def convolve(p, x, values):
    count, group = x.ndim - 2, p.pick(1, 1, 2)
    numbers = lax.ConvDimensionNumbers(*(tuple(p.shuffled(range(x.ndim))) for _ in range(3)))
    if count < 1 or x.shape[numbers.lhs_spec[1]] % group:
        raise ValueError
    shape = [2 * group, x.shape[numbers.lhs_spec[1]] // group, *p.some(count, 1, 2)]
    weights = p.numbers(*shape).transpose(np.argsort(numbers.rhs_spec)) / 2
    strides, gaps, dilations = (p.some(count, 1, p.pick(1, 2)) for _ in range(3))
    pads = [tuple(p.some(2, p.pick(0, 0, -1), 2)) for _ in range(count)]
    return lax.conv_general_dilated(x, weights, strides, pads, gaps, dilations, numbers, group)


def pool(p, x, values):
    axes = p.shuffled(range(x.ndim))[:2]
    window, strides = ([p.pick(1, 2) if a in axes else 1 for a in range(x.ndim)] for _ in range(2))
    initial, combine = p.pick((0.0, lax.add), (-np.inf, lax.max))
    return lax.reduce_window(x, initial, combine, window, strides, p.pick("SAME", "VALID"))


def combine(p, x, values):
    axes = p.subset(range(x.ndim), 0.6)
    thin = lax.broadcast_in_dim(p.numbers(*(x.shape[a] for a in axes)), x.shape, axes)
    alike = [y for y in values if sorted(y.shape) == sorted(x.shape)]
    other = p.pick(*alike)
    other = other.transpose(np.argsort(other.shape)[np.argsort(np.argsort(x.shape))])
    mean = x.mean(tuple(axes), keepdims=True)
    return p.pick(lax.add, lax.max, lax.sub)(
        *jnp.broadcast_arrays(jnp.tanh(x), p.pick(thin, other, mean))
    )


def reduce(p, x, values):
    return p.pick(jnp.sum, jnp.max)(
        x, tuple(p.subset(range(x.ndim), 0.3)), keepdims=p.pick(True, False)
    )


def rearrange(p, x, values):
    axis, shape = p.pick(*range(x.ndim)), list(x.shape)
    wider = [*shape[:axis], p.pick(1, 2), *shape[axis:]]
    return p.pick(
        lambda: x.transpose(p.shuffled(range(x.ndim))),
        lambda: lax.broadcast_in_dim(x, wider, [a for a in range(x.ndim + 1) if a != axis]),
        lambda: x.reshape(*shape[:axis], -1, *shape[axis + 2 :]),
        lambda: x.reshape(*shape[:axis], 2, -1, *shape[axis + 1 :]),
        lambda: x.reshape(p.shuffled(shape)),
        lambda: jnp.concatenate([x, p.pick(*values)], axis),
        lambda: lax.rev(lax.slice_in_dim(x, p.pick(0, 1), None, p.pick(1, 2), axis), [axis]),
        lambda: lax.pad(x, 0.5, [(*p.some(2, -1, 1), p.pick(0, 0, 1)) for _ in shape]),
    )()


def multiply(p, x, values):
    axes = p.shuffled(range(x.ndim))
    summed, batch = axes[: p.pick(0, 1, 1, 2)], axes[2 : p.pick(2, 3, 4)]
    if p.pick(True, False):
        y, others = jnp.cos(x), (summed, batch)
    else:
        sizes = [*(x.shape[a] for a in summed + batch), *p.some(p.pick(0, 1, 2), 1, 3)]
        order = p.shuffled(range(len(sizes)))
        places = [order.index(a) for a in range(len(summed + batch))]
        y, others = (
            p.numbers(*sizes).transpose(order),
            (places[: len(summed)], places[len(summed) :]),
        )
    flip = slice(None, None, p.pick(1, -1))
    numbers = (summed, others[0])[flip], (batch, others[1])[flip]
    return lax.dot_general(*(x, y)[flip], numbers) / math.prod(x.shape[a] for a in summed)


def index(p, x, values):
    axes = p.shuffled(range(x.ndim))
    mapped, batching = axes[: p.pick(1, 1, 2)], sorted(axes[2 : p.pick(2, 2, 3)])
    sizes = [
        1 if a in batching else p.pick(1, n, p.some(1, 1, n)[0]) for a, n in enumerate(x.shape)
    ]
    gone = [a for a in p.subset(range(x.ndim), 0.7) if sizes[a] == 1 and a not in batching]
    batch = [*p.some(p.pick(0, 1, 2), 1, 3), *(x.shape[a] for a in batching)]
    kept = x.ndim - len(gone) - len(batching)
    windows = sorted(p.shuffled(range(kept + len(batch)))[:kept])
    indices = np.array(p.some((*batch, len(mapped)), -1, 5), np.int32)
    indices = indices + (x.max() > 1e9) if p.pick(True, False) else indices  # no constant
    numbers = [
        *map(
            tuple, (windows, gone, mapped, batching, range(len(batch) - len(batching), len(batch)))
        )
    ]
    slices = lax.gather(
        x, indices, lax.GatherDimensionNumbers(*numbers), sizes, mode="promise_in_bounds"
    )
    if p.pick(True, False):
        return slices
    return lax.scatter_add(x, indices, slices, lax.ScatterDimensionNumbers(*numbers), mode="drop")


STEPS = (convolve, convolve, pool, combine, combine, reduce, rearrange, rearrange, multiply, index)
