"""Rules that reassociate keep a small term that survives beside a huge one in the original."""

import itertools

import numpy as np
import pytest

import planish
from tests.helpers.fitting import parse, run

HUGE = (-3.4028235e38, -1e9, 1e4)
SMALL = (0.5, 1e-10)

# In each, `x` cancels the constant `big`, and `small` comes after.
BODIES = {
    "mask": "h = Sub(x, one) p = Mul(h, big) y = Add(p, small)",
    "shifts": "b = Mul(x, big) d = Sub(b, big) y = Add(d, small)",
    "scales": "b = Mul(x, big) d = Sub(b, big) e = Div(d, three) "
    "f = Add(e, small) y = Mul(f, three)",
    "after a convolution": "c = Conv(x, big3, minus1) y = Add(c, small)",
    "before a convolution": "b = Mul(x, big) d = Sub(b, big) y = Conv(d, third3, small1)",
    "after a product": "f = Flatten(x) g = Gemm(f, big2, minus1) "
    "u = Add(g, small) y = Add(u, zero3)",
    "after a normalisation": "n = InstanceNormalization(x, zero1, zero1) c = Add(n, x) "
    "b = BatchNormalization<epsilon = 0.0>(c, big1, minus1, zero1, one1) y = Add(b, small)",
    "in a hard sigmoid": "h = Sub(x, one) p = Mul(h, big) a = Add(p, small) "
    "c = Clip(a, zero, three) y = Div(c, three)",
}


@pytest.mark.parametrize("max_opset", [None, 23])
@pytest.mark.parametrize("body", BODIES)
def test_the_small_term_survives(body, max_opset):
    for big, small in itertools.product(HUGE, SMALL):
        numbers = {"big": big, "minus": -big, "small": small, "third": 1 / 3}
        numbers |= {"zero": 0, "one": 1, "three": 3}
        constants = {
            f"{name}{rank or ''}": np.full((1,) * rank, number, np.float32)
            for name, number in numbers.items()
            for rank in range(4)
        }
        model = parse(f"(float[1,1,1] x) => (float[1,1,1] y) {{ {BODIES[body]} }}", **constants)
        x = np.ones((1, 1, 1), np.float32)
        (before,), (after,) = run(model, x), run(planish.optimize(model, max_opset=max_opset), x)
        assert before.item() != 0
        np.testing.assert_allclose(after, before, rtol=1e-3, err_msg=f"{big}, {small}")
