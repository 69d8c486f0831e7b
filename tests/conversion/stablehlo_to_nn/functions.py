"""JAX functions that cover StableHLO's ops, each with arguments that reach its edge cases."""

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax

_random = np.random.default_rng(0)


def normal(*shape):
    return _random.standard_normal(shape).astype(np.float32)


def ints(*listed):
    return np.array(listed, np.int32)


ODD = np.float32([-np.inf, -2.5, -0.5, -0.0, 0.0, 0.49999997, 0.5, 1.5, 2.5, np.inf, np.nan])
PAIRS = [each.copy() for each in np.broadcast_arrays(ODD[:, None], ODD)]
SIGNS = ints(7, -7, 7, -7, 0, 6), ints(2, 2, -2, -2, 3, 3)
SHIFTS = ints(5, -5, -5, 5, -1, 1), ints(1, 1, 40, 32, -1, 31)
X, CUBE, IMAGE = normal(4, 5), normal(3, 4, 5), normal(2, 7, 6, 4)
WITH_NAN = np.where(np.eye(4, 5, 2, bool), np.nan, X.round()).astype(np.float32)
WILD = ints(0, -1, 3, 4, -5, 9, -4, 3)
"""Indices into an axis of size 4."""


def convolution(kernel, strides=(1, 1), pads=((1, 1), (0, 2)), **more):
    weights, numbers = normal(*kernel), more.pop("numbers", ("NHWC", "HWIO", "NHWC"))

    def apply(x):
        return lax.conv_general_dilated(
            x, weights, strides, pads, dimension_numbers=numbers, **more
        )

    return apply, IMAGE


def pool(initial, combine, window, strides, pads="VALID", **more):
    return lambda x: lax.reduce_window(x, initial, combine, window, strides, pads, **more), IMAGE


def steps(state, x):
    return state * 0.5 + x, state.sum() + x


ELEMENTWISE = {
    "rounding": (
        lambda x: [lax.round(x), jnp.round(x), jnp.floor(x), jnp.ceil(x), jnp.sign(x)],
        ODD,
    ),
    "extremes": (lambda x, y: [jnp.maximum(x, y), jnp.minimum(x, y), jax.nn.relu(x)], *PAIRS),
    "comparisons": (
        lambda x, y: [x < y, x <= y, x == y, x != y, x != x, jnp.isfinite(x), jnp.isinf(x)],
        *PAIRS,
    ),
    "atan2": (jnp.arctan2, *PAIRS),
    "clamp": (
        lambda x, y: [lax.clamp(y, x, 1.0), lax.clamp(-1.0, x, 2.0), lax.clamp(2.0, x, 1.0)],
        *PAIRS,
    ),
    "remainders": (
        lambda x, y: [lax.rem(x, y), x % y, x // y, lax.div(x, y), lax.rem(x * 0.75, y * 1.0)],
        *SIGNS,
    ),
    "shifts": (
        lambda x, n: [x << n, x >> n, lax.shift_right_logical(x, n), x << 3, x >> 2],
        *SHIFTS,
    ),
    "bits": (
        lambda x, y: [x & y, x | y, x ^ y, ~x, x.view(jnp.uint32), x.astype(jnp.int8) * 3],
        *SIGNS,
    ),
    "booleans": (
        lambda x: [
            (x > 0) ^ (x > 1),
            (x > 0) < (x < 1),
            jnp.where(x > 0, x > 1, x < -1),
            (x > 0).any(0),
            (x > -1).all(1),
        ],
        X,
    ),
    "functions": (
        lambda x: [
            f(x)
            for f in (
                jnp.expm1,
                jnp.cbrt,
                jnp.tan,
                jnp.sinh,
                jnp.cosh,
                jnp.arctan,
                jnp.arcsinh,
                jnp.square,
                lax.erf,
                lax.erfc,
            )
        ],
        X,
    ),
    "within_one": (
        lambda x: [f(x) for f in (jnp.log1p, jnp.arcsin, jnp.arccos, jnp.arctanh)],
        np.tanh(X),
    ),
    "activations": (
        lambda x: [
            f(x)
            for f in (
                jax.nn.softplus,
                jax.nn.elu,
                jax.nn.mish,
                jax.nn.hard_swish,
                jax.nn.leaky_relu,
                jax.nn.log_sigmoid,
            )
        ],
        X,
    ),
    "exact_gelu": (lambda x: jax.nn.gelu(x, approximate=False), X),
    "precision": (
        lambda x: [
            lax.reduce_precision(x, 5, 10),
            (x.astype(jnp.bfloat16) * 2).astype(float),
            x.astype(int),
        ],
        X,
    ),
}
LAYOUT = {
    "pad": (lambda x: lax.pad(x, 1.5, [(1, -2, 0), (-1, 3, 2)]), X),
    "pad_past_the_data": (lambda x: lax.pad(x, 1.5, [(6, -5, 0), (0, 0, 0)]), X),
    "pad_modes": (lambda x: [jnp.pad(x, 2, mode) for mode in ("edge", "reflect", "wrap")], X),
    "slices": (
        lambda x: [
            x[1:, ::2],
            x[::-1],
            jnp.roll(x, 2, 1),
            jnp.tile(x, (2, 1)),
            jnp.repeat(x, 2, 0),
        ],
        X,
    ),
    "broadcasts": (
        lambda x: [
            x[:, None] * x[None],
            jnp.broadcast_to(x[0], (3, 5)).sum(0),
            x.T + jnp.arange(4),
            jnp.tril(x),
        ],
        X,
    ),
    "dynamic_slice": (
        lambda x, i: [lax.dynamic_slice(x, (i[n], i[n + 1]), (2, 1)) for n in range(6)],
        X,
        WILD,
    ),
    "dynamic_update": (
        lambda x, i: [lax.dynamic_update_slice(x, -x[:2, :3], (i[n], i[n + 1])) for n in range(6)],
        X,
        WILD,
    ),
    "gathers": (
        lambda x, i: [
            x[i],
            x[:, i],
            x[i, :, i[::-1]],
            jnp.take(x, i, 1),
            jnp.take(x, i, 1, mode="clip"),
        ],
        CUBE,
        WILD,
    ),
    "along_axis": (lambda x, i: jnp.take_along_axis(x, i.reshape(4, 2), 1), X, WILD),
    "gathered_windows": (
        lambda x, i: jax.vmap(lambda n: lax.dynamic_slice(x, (n, 1, n), (2, 2, 3)))(i),
        CUBE,
        WILD,
    ),
    "batched_gather": (jax.vmap(lambda row, i: row[i]), X, WILD.reshape(4, 2)),
    "scatters": (
        lambda x, i: [
            x.at[i].add(1.0),
            x.at[:, i].multiply(2.0),
            x.at[i, i].max(0.5),
            x.at[i[:5]].set(7.0),
            x.at[1:3, 2].set(0.0),
        ],
        X,
        WILD,
    ),
    "segments": (lambda x, i: jax.ops.segment_sum(x, i[:4], 3), X, WILD),
    "batched_scatter": (
        jax.vmap(lambda row, i: lax.dynamic_update_slice(row, row[:2] * 2, (i,))),
        X,
        WILD[:4],
    ),
    "one_hot": (lambda i: jax.nn.one_hot(i, 4), WILD),
    "resize": (
        lambda x: [jax.image.resize(x, (2, 14, 9, 4), how) for how in ("nearest", "linear")],
        IMAGE,
    ),
}
REDUCTIONS = {
    "reductions": (
        lambda x: [x.sum((0, 2)), x.prod(1), x.var(1), x.mean(), lax.reduce(x, 1.0, lax.max, (0,))],
        CUBE,
    ),
    "extremes_of_nan": (
        lambda x: [
            x.max(1),
            x.min(0),
            x.argmax(1),
            x.argmin(0),
            jax.nn.softmax(x),
            jax.nn.log_softmax(x),
            jax.nn.logsumexp(x, 1),
        ],
        WITH_NAN,
    ),
    "places_of_integers": (lambda x: [x.argmax(), (x > 3).argmax(), x.max()], WILD),
    "running": (
        lambda x: [x.cumsum(1), lax.cumsum(x, 0, reverse=True), lax.cummax(x, 1), x.cumprod(0)],
        X,
    ),
    "sorts": (
        lambda x: [jnp.sort(x), jnp.argsort(x, 0), jnp.argsort(x, descending=True)],
        WITH_NAN,
    ),
    "two_keys": (lambda x, y: lax.sort((x, y, x * y), num_keys=2), *SIGNS),
    "top_k": (lambda x: lax.top_k(x, 2), WITH_NAN + 0.25),
    "products": (
        lambda x, y: [
            jnp.einsum(e, x, y)
            for e in ("abc,bc->a", "abc,bd->dca", "abc,bc->bac", "abc,de->adbce")
        ],
        CUBE,
        X,
    ),
    "batched_products": (
        lambda x: [
            jnp.einsum(e, x, x) for e in ("abcd,aecd->aceb", "abcd,abce->abde", "abcd,abcd->b")
        ],
        IMAGE,
    ),
    "bytes": (
        lambda x: jnp.dot(x, x.T, preferred_element_type=jnp.int32),
        (X * 40).astype(np.int8),
    ),
}
WINDOWS = {
    "strided": convolution((3, 2, 4, 5), (2, 3), rhs_dilation=(2, 1)),
    "cropped": convolution((2, 2, 4, 2), pads=((-1, 2), (1, -2))),
    "grouped": convolution((3, 3, 2, 6), feature_group_count=2),
    "other_layout": convolution((6, 2, 3, 2), numbers=("NWCH", "IHOW", "CWNH")),
    "transposed": convolution(
        (3, 2, 2, 6), pads=((0, 3), (3, 5)), lhs_dilation=(2, 3), feature_group_count=2
    ),
    "transposed_and_strided": convolution((3, 2, 4, 2), (2, 1), lhs_dilation=(3, 2)),
    "max_pool": pool(-np.inf, lax.max, (1, 3, 2, 1), (1, 2, 2, 1), "SAME"),
    "min_pool": pool(np.inf, lax.min, (1, 2, 1, 2), (1, 1, 1, 2), window_dilation=(1, 2, 1, 1)),
    "sum_pool": pool(
        0.0,
        lax.add,
        (1, 2, 2, 1),
        (1, 1, 2, 1),
        ((0, 0), (3, 1), (1, 0), (0, 0)),
        base_dilation=(1, 1, 2, 1),
    ),
    "flattened": (
        lambda x, apply=convolution((3, 3, 4, 2))[0], w=normal(84, 3): apply(x).reshape(2, -1) @ w,
        IMAGE,
    ),
    "shuffled": (
        lambda x, apply=convolution((1, 1, 4, 4))[0]: apply(
            apply(x).reshape(2, 9, 8, 2, 2).swapaxes(2, 3).reshape(2, 18, 4, 4)
        ),
        IMAGE,
    ),
}
CONTROL = {
    "scan": (lambda x: lax.scan(steps, x[0], x), X),
    "scan_backwards": (lambda x: lax.scan(steps, x[0], x, reverse=True), X),
    "nested_scans": (lambda x: lax.scan(lambda s, row: lax.scan(steps, s, row), x[0, 0], x), CUBE),
    "counted": (
        lambda x, n: [
            lax.fori_loop(n[0], n[i], lambda j, y: y.at[j].mul(2.0) + y[j], x) for i in (1, 2)
        ],
        X,
        WILD,
    ),
    "while": (
        lambda x: [
            lax.while_loop(lambda y: y.sum() < top, lambda y: y * 2 + 1, x * x) for top in (0, 999)
        ],
        X,
    ),
    "branches": (
        lambda x, i: (
            [lax.switch(n, (jnp.sin, jnp.cos, lambda y: y), x) for n in i[:4]]
            + [lax.cond(n > 0, jnp.exp, jnp.abs, x) for n in i[1:3]]
        ),
        X,
        WILD,
    ),
    "checkpoint": (lambda x: lax.optimization_barrier(jax.checkpoint(jnp.sin)(x)), X),
    "composite": (lax.composite(lambda x: x * jnp.tanh(x), name="my.gate"), X),
    "seeded_noise": (lambda x: x + jax.random.randint(jax.random.key(0), x.shape, 0, 9), X),
}
FUNCTIONS = ELEMENTWISE | LAYOUT | REDUCTIONS | WINDOWS | CONTROL

SYMBOLIC = {
    "halves": (lambda x: x.reshape(-1, 2).mean(0) + x[1:].sum(), "2*n"),
    "flat": (lambda x: jnp.concatenate([x.ravel(), x[-1], jnp.arange(x.shape[0]) * 1.0]), "n, 3"),
    "padded": (lambda x: jnp.pad(x, ((0, x.shape[0]), (1, 0)))[::2] / x.shape[0], "n, 3"),
    "indexed": (
        lambda x: [x[jnp.argsort(x[:, 0])], x.at[x.argmax(0)].add(1.0), jnp.tril(x @ x.T)],
        "n, 3",
    ),
    "scattered": (
        lambda x: [x.at[(x[:, 0] > 0) * 1].max(x * 2), x.T.at[x.argmax(1)].add(x[:, :1] * x[:, 0])],
        "n, 3",
    ),
    "scanned": (lambda x: [lax.scan(steps, x[0], x, reverse=r) for r in (False, True)], "n, 3"),
    "image": (
        lambda x, w=normal(3, 3, 2, 2): jnp.tanh(
            lax.conv_general_dilated(
                x, w, (2, 2), "SAME", dimension_numbers=("NHWC", "HWIO", "NHWC")
            )
            + 1
        ).mean((1, 2)),
        "1, n, n, 2",
    ),
}
