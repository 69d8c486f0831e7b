"""What the mask analysis shows, and what it declines to."""

import numpy as np
import pytest

import planish
from planish.analysis import masks
from planish.dialects import model
from tests.helpers.fitting import parse

LOWEST = np.finfo(np.float32).min
CONSTANTS = {
    "zero": np.float32(0),
    "one": np.float32(1),
    "weak": np.float32(-1e4),
    "lowest": LOWEST,
    "endless": np.float32(-np.inf),
    "first": np.int64(0),
    "next": np.int64(1),
    "axes": np.int64([1]),
    "upper": np.triu(np.full((4, 4), LOWEST), 1),
}
GRID = "s = Shape(x) n = Gather(s, first) k = Range(first, n, next) q = Unsqueeze(k, axes)"
CAUSAL = f"{GRID} c = LessOrEqual(k, q) m = Where(c, zero, lowest)"
FLOATS = "f = Cast<to=1>(b)"


def mask_of(body):
    used = {name: value for name, value in CONSTANTS.items() if name in body}
    text = f"(float[n, n] x, bool[n, n] b) => (float[?, ?] y) {{ {body} }}"
    module = planish.to_module(parse(text, 18, **used), optimize=False)
    return model.main_function(module).body.block.last_op.operands[0]


@pytest.mark.parametrize(
    ("body", "wanted"),
    [
        ("y = Identity(upper)", True),
        ("y = Transpose(upper)", False),
        (f"{CAUSAL} y = Identity(m)", True),
        (f"{CAUSAL} t = Transpose(m) y = Transpose(t)", True),
        (f"{GRID} c = Less(k, q) y = Where(c, zero, lowest)", False),
        (f"{GRID} c = LessOrEqual(k, q) y = Where(c, zero, weak)", False),
        (f"{CAUSAL} y = Where(b, m, lowest)", False),
        (f"{CAUSAL} z = Mul(x, zero) y = Add(m, z)", False),  # x may be infinite
    ],
)
def test_is_causal(body, wanted):
    assert masks.is_causal(mask_of(body)) is wanted


@pytest.mark.parametrize(
    ("body", "levels", "may_hide_a_row", "puts_minus_infinity"),
    [
        ("y = Where(b, zero, endless)", {0, -np.inf}, True, True),
        (f"{FLOATS} g = Sub(one, f) y = Mul(g, weak)", {0, -1e4}, False, False),
        (f"{FLOATS} g = Trilu(f) y = Mul(g, lowest)", {0, LOWEST}, True, False),
        (f"{FLOATS} m = Mul(f, lowest) y = Add(m, m)", {0, LOWEST, -np.inf}, True, True),
        (f"{FLOATS} y = Mul(f, endless)", None, True, True),  # 0 times infinity is NaN
        ("g = Sigmoid(x) y = Mul(g, weak)", None, False, False),
        ("y = Mul(x, lowest)", None, True, False),
    ],
)
def test_what_a_mask_holds(body, levels, may_hide_a_row, puts_minus_infinity):
    mask = mask_of(body)
    assert masks.levels(mask) == levels
    assert masks.may_hide_a_row(mask) is may_hide_a_row
    assert masks.puts_minus_infinity(mask) is puts_minus_infinity
