"""An export in any element type gets ops that the installed ONNX Runtime has, or is refused."""

import numpy as np
import onnxruntime
import pytest

import planish as api
from tests.helpers.node_types import op_types
from tests.helpers.programs import need_packages

need_packages("jax")

import jax  # noqa: E402
import jax.numpy as jnp  # noqa: E402
from jax import lax  # noqa: E402


def on_integers(x, y):
    unsigned = x.dtype.kind == "u"
    return [
        *(x + y, x - y, x * y, x @ y.T, x < y, x == y, lax.max(x, y), jnp.where(x < y, x, y)),
        *(x.min(1), x.max(0), x.argmax(1), x.argmin(0), lax.cumsum(x, 1), jnp.sort(x)),
        *(jnp.tril(x), jnp.pad(x, 1, constant_values=3), x.at[np.int32([1, 1])].add(y[:2])),
        *([jnp.sum(x, 0), x % x.dtype.type(7)] if unsigned else []),
    ]


def exported(function, *arguments):
    return jax.export.export(jax.jit(function))(*arguments)


def run(model, *arguments):
    session = onnxruntime.InferenceSession(model.SerializeToString())
    return session.run(None, dict(zip("xy", arguments, strict=False)))


@pytest.fixture(autouse=True)
def _in_64_bits():
    with jax.enable_x64():
        yield


@pytest.mark.parametrize("dtype", ["int8", "uint8", "int16", "uint16", "uint32", "uint64"])
def test_integers_keep_their_order_and_wrap_around(dtype):
    limits = np.iinfo(dtype)
    x, y = np.random.default_rng(0).integers(limits.min, limits.max, (2, 3, 5), dtype)
    x[0, 1:3] = limits.max, limits.min
    results = run(api.optimize(exported(on_integers, x, y)), x, y)
    for got, wanted in zip(results, jax.jit(on_integers)(x, y), strict=True):
        np.testing.assert_array_equal(got, np.asarray(wanted), strict=True)


def test_an_op_without_a_kernel_is_refused_with_the_ways_out():
    x = np.linspace(-1, 1, 5)
    source = exported(lambda x: jnp.arctan(x), x)
    with pytest.raises(api.PlanishError, match=r"(?s)no Atan for .*64.*dtype.*best_effort"):
        api.optimize(source)
    np.testing.assert_allclose(run(api.optimize(source, dtype="fp32"), x)[0], np.arctan(x), 1e-6)
    assert "Atan" in op_types(api.optimize(source, best_effort=True))
    assert api.to_module(source, target="linalg")
