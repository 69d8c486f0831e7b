"""Small Flax and Equinox models with random weights. The benchmarks export them too."""

from collections.abc import Callable
from typing import NamedTuple

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from flax import linen, nnx

WIDTH, HEADS, TOKENS = 64, 4, 100


class Model(NamedTuple):
    function: Callable
    shape: tuple
    """Of its one input. A string is a symbolic size."""
    dtype: type = np.float32

    def sample(self, **sizes):
        shape, random = [sizes.get(n, n) for n in self.shape], np.random.default_rng(0)
        is_text = self.dtype is np.int32
        data = random.integers(TOKENS, size=shape) if is_text else random.standard_normal(shape)
        return data.astype(self.dtype)

    def exported(self):
        shape = jax.export.symbolic_shape(", ".join(map(str, self.shape)))
        return jax.export.export(jax.jit(self.function))(jax.ShapeDtypeStruct(shape, self.dtype))


def _trained(tree):
    """No scale stays 1 and no bias 0, which would let an optimizer drop them."""
    random = np.random.default_rng(1)

    def moved(x):
        is_weights = eqx.is_inexact_array(x) and x.ndim
        return x + random.uniform(-0.03, 0.03, x.shape).astype(x.dtype) if is_weights else x

    return jax.tree.map(moved, tree)


def _applied(module, shape, dtype=np.float32):
    example = jnp.zeros([2 if isinstance(n, str) else n for n in shape], dtype)
    variables = _trained(module.init(jax.random.key(0), example))
    return Model(lambda x: module.apply(variables, x), shape, dtype)


class Encoder(linen.Module):
    is_causal: bool = False

    @linen.compact
    def __call__(self, ids):
        x, mask = linen.Embed(TOKENS, WIDTH)(ids), None
        if self.is_causal:
            mask = linen.make_causal_mask(ids)
        for _ in range(2):
            x += linen.MultiHeadDotProductAttention(HEADS)(linen.LayerNorm()(x), mask=mask)
            x += linen.Dense(WIDTH)(linen.gelu(linen.Dense(4 * WIDTH)(linen.LayerNorm()(x))))
        x = linen.LayerNorm()(x)
        return linen.Dense(TOKENS)(x if self.is_causal else x.mean(1))


class Llama(nnx.Module):
    def __init__(self, rngs):
        def linear(given, taken):
            return nnx.Linear(given, taken, use_bias=False, rngs=rngs)

        self.embed = nnx.Embed(TOKENS, WIDTH, rngs=rngs)
        self.first, self.second = nnx.RMSNorm(WIDTH, rngs=rngs), nnx.RMSNorm(WIDTH, rngs=rngs)
        self.query, self.out = linear(WIDTH, WIDTH), linear(WIDTH, WIDTH)
        self.key, self.value = linear(WIDTH, WIDTH // 2), linear(WIDTH, WIDTH // 2)
        self.gate, self.up = linear(WIDTH, 2 * WIDTH), linear(WIDTH, 2 * WIDTH)
        self.down = linear(2 * WIDTH, WIDTH)

    def __call__(self, ids):
        x = self.embed(ids)
        y, layers = self.first(x), (self.query, self.key, self.value)
        heads = (layer(y).reshape(*ids.shape, -1, WIDTH // HEADS) for layer in layers)
        x += self.out(jax.nn.dot_product_attention(*heads, is_causal=True).reshape(x.shape))
        y = self.second(x)
        return self.embed.attend(x + self.down(nnx.silu(self.gate(y)) * self.up(y)))


def _llama():
    module = Llama(nnx.Rngs(0))
    nnx.update(module, _trained(nnx.state(module)))
    return Model(lambda ids: module(ids), (2, 32), np.int32)


class ResNet(linen.Module):
    @linen.compact
    def __call__(self, x):
        def layer(x, features, size, stride=1):
            x = linen.Conv(features, (size, size), stride, use_bias=False)(x)
            return linen.BatchNorm(use_running_average=True)(x)

        x = linen.max_pool(
            linen.relu(layer(x, 16, 7, 2)), window_shape=(3, 3), strides=(2, 2), padding="SAME"
        )
        for features, stride in (16, 1), (32, 2), (64, 2):
            y = layer(linen.relu(layer(x, features, 3, stride)), features, 3)
            x = linen.relu(y + (x if stride == 1 else layer(x, features, 1, stride)))
        return linen.Dense(10)(x.mean((1, 2)))


class UNet(linen.Module):
    @linen.compact
    def __call__(self, x):
        def block(x, features):
            return linen.silu(linen.GroupNorm(4)(linen.Conv(features, (3, 3))(x)))

        skipped = []
        for features in 16, 32:
            skipped.append(x := block(x, features))
            x = linen.avg_pool(x, window_shape=(2, 2), strides=(2, 2))
        x = block(x, 64)
        for features, size in (32, 2), (16, 3):
            x = linen.ConvTranspose(features, (size, size), (2, 2))(x)
            x = block(jnp.concatenate([x, skipped.pop()], -1), features)
        return linen.Conv(3, (1, 1))(x)


class Recurrent(linen.Module):
    @linen.compact
    def __call__(self, x):
        return linen.Dense(4)(linen.RNN(linen.OptimizedLSTMCell(WIDTH))(x))


def _equinox_transformer():
    keys = jax.random.split(jax.random.key(0), 2)
    attention, mlp, first, second = _trained(
        (
            eqx.nn.MultiheadAttention(HEADS, WIDTH, key=keys[0]),
            eqx.nn.MLP(WIDTH, WIDTH, 4 * WIDTH, 1, jax.nn.silu, key=keys[1]),
            eqx.nn.LayerNorm(WIDTH),
            eqx.nn.RMSNorm(WIDTH),
        )
    )
    rope = jax.vmap(eqx.nn.RotaryPositionalEmbedding(WIDTH // HEADS), 1, 1)

    def block(x):
        y, mask = jax.vmap(first)(x), jnp.tril(jnp.ones((len(x), len(x)), bool))
        x += attention(y, y, y, mask, process_heads=lambda q, k, v: (rope(q), rope(k), v))
        return x + jax.vmap(mlp)(jax.vmap(second)(x))

    return Model(jax.vmap(block), (2, 32, WIDTH))


def _equinox_cnn():
    keys = jax.random.split(jax.random.key(0), 3)
    first, norm, second, head = _trained(
        (
            eqx.nn.Conv2d(3, 16, 3, padding=1, key=keys[0]),
            eqx.nn.GroupNorm(4, 16),
            eqx.nn.Conv2d(16, 32, 3, dilation=2, groups=2, key=keys[1]),
            eqx.nn.Linear(32, 10, key=keys[2]),
        )
    )

    def classify(x):
        x = eqx.nn.MaxPool2d(2, 2)(jax.nn.silu(norm(first(x))))
        return jax.nn.log_softmax(head(jax.nn.relu(second(x)).mean((1, 2))))

    return Model(jax.vmap(classify), ("batch", 3, 32, 32))


def _equinox_gru():
    cell = _trained(eqx.nn.GRUCell(16, WIDTH, key=jax.random.key(0)))

    def last_state(xs):
        return jax.lax.scan(lambda state, x: (cell(x, state), None), jnp.zeros(WIDTH), xs)[0]

    return Model(jax.vmap(last_state), (2, 32, 16))


MODELS = {
    "flax-encoder": lambda: _applied(Encoder(), (2, 32), np.int32),
    "flax-decoder": lambda: _applied(Encoder(is_causal=True), ("batch", "length"), np.int32),
    "nnx-llama": _llama,
    "flax-resnet": lambda: _applied(ResNet(), ("batch", 64, 64, 3)),
    "flax-unet": lambda: _applied(UNet(), (1, 32, 32, 3)),
    "flax-lstm": lambda: _applied(Recurrent(), ("batch", "length", 16)),
    "equinox-transformer": _equinox_transformer,
    "equinox-cnn": _equinox_cnn,
    "equinox-gru": _equinox_gru,
}
