"""On a target without int64, arithmetic is narrowed only where it cannot wrap around."""

import numpy as np
import pytest

import planish
from planish.analysis.ranges import bounds
from planish.dialects.inference import facts
from planish.execution.interpreter import Interpreter
from tests.helpers.fitting import normal, parse, run

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")

INT32 = 'dtypes = ["float32", "int32", "bool"]'
CONSTANTS = {
    "prime": np.int64(1000003),
    "buckets": np.int64(50021),
    "zero": np.int64(0),
    "one": np.int64(1),
    "three": np.int64(3),
    "last": np.int64([-1]),
    "billion": np.float32(1e9),
    "table": normal(64),
    "wide": np.int64([1, 2**40]),
}
IDS, MASK = np.int64([[5, 0, 7, 1]]), np.int64([[0, 1, 1, 1]])
POSITIONS = "s = Shape(ids) n = Gather(s, one) p = Range(zero, n, one)"


def model_of(body, result="int64[b, n]", sizes="b, n"):
    used = {name: value for name, value in CONSTANTS.items() if name in body}
    inputs = f"int64[{sizes}] ids, int64[{sizes}] attention_mask"
    return parse(f"({inputs}) => ({result} y) {{ {body} }}", 18, **used)


HASH = "m = Mul(ids, prime) y = Mod(m, buckets)"
WRAPPING = {
    "hash": HASH,
    "output": "y = Mul(ids, three)",
    "sum of ids": "s = Add(ids, ids) y = Div(s, three)",
    "running sum": "y = CumSum(ids, one)",
    "power": "y = Pow(ids, three)",
    "product": "t = Transpose(ids) g = MatMul(t, ids) y = MatMul(ids, g)",
    "float": "f = Cast<to=1>(ids) g = Mul(f, billion) i = Cast<to=7>(g) y = Mod(i, buckets)",
    "table": "y = Gather(wide, attention_mask)",
    "positions": f"{POSITIONS} m = Mul(p, prime) h = Mod(m, buckets) y = Add(h, attention_mask)",
}


@pytest.mark.parametrize("body", WRAPPING.values(), ids=WRAPPING)
def test_arithmetic_that_may_wrap_is_refused(body, profile):
    with pytest.raises(planish.PlanishError, match='enable="assume-integers-fit"'):
        planish.optimize(model_of(body), target=profile(INT32))


def test_tosa_refuses_it_too():
    model = model_of("y = Mul(ids, prime)", "int64[1, 4]", "1, 4")
    for optimize in True, False:
        with pytest.raises(planish.PlanishError, match="Mul 'y': its result may reach"):
            planish.to_module(model, target="tosa", optimize=optimize)
    assert "tosa.mul" in str(planish.to_module(model, target="tosa", enable="assume-integers-fit"))


def test_a_size_that_tract_needs_narrowed_must_fit():
    body = "s = Shape(ids) n = Gather(s, one) m = Mul(n, {}) y = Mod(ids, m)"
    with pytest.raises(planish.PlanishError, match="Mul 'm': its result may reach"):
        planish.optimize(model_of(body.format("prime")), target="tract")
    fitted = planish.optimize(model_of(body.format("three")), target="tract", check=False)
    np.testing.assert_array_equal(run(fitted, 5 * IDS, MASK)[0], 5 * IDS % 12)


def fitted_equals_original(model, **options):
    fitted = planish.optimize(model, **options)
    got = run(fitted, np.int32(IDS), np.int32(MASK))[0]
    np.testing.assert_array_equal(got, run(model, IDS, MASK)[0])


def test_the_rule_allows_it(profile):
    fitted_equals_original(model_of(HASH), target=profile(INT32), enable="assume-integers-fit")


def test_best_effort_leaves_it_in_int64(profile):
    fitted = planish.optimize(model_of(HASH), target=profile(INT32), best_effort=True)
    ids = np.int32([[5, 3000, 30000, 2**31 - 1]])
    np.testing.assert_array_equal(run(fitted, ids, 0 * ids)[0], np.int64(ids) * 1000003 % 50021)
    with pytest.raises(planish.PlanishError, match="may wrap around"):
        planish.optimize(model_of(WRAPPING["output"]), target=profile(INT32), best_effort=True)


FITTING = {
    "offset": "y = Add(ids, buckets)",
    "masked": "y = Mul(ids, attention_mask)",
    "positions of a mask": "c = CumSum(attention_mask, one) d = Mul(c, attention_mask)"
    " y = Sub(d, one)",
    "length": "l = ReduceSum(attention_mask, last) y = Sub(ids, l)",
    "strided": f"{POSITIONS} m = Mul(p, three) y = Add(m, attention_mask)",
    "predicted length": "f = Cast<to=1>(attention_mask) t = Tan(f)"
    " i = Cast<to=7>(t) l = ReduceMax<keepdims=0>(i)"
    " r = Range(zero, l, one) s = ReduceMax(r) y = Add(s, attention_mask)",
    "reduced first": "r = Mod(ids, buckets) m = Mul(r, three) y = Mod(m, buckets)",
    "sizes": "s = Shape(ids) c = ReduceProd(s) h = Div(c, three) y = Add(h, attention_mask)",
}


@pytest.mark.parametrize("body", FITTING.values(), ids=FITTING)
def test_ordinary_arithmetic_fits(body, profile):
    fitted_equals_original(model_of(body), target=profile(INT32))


def test_an_index_fits_however_it_is_computed(profile):
    body = "m = Mul(ids, three) i = Add(m, ids) y = Gather(table, i)"
    fitted_equals_original(model_of(body, "float[b, n]"), target=profile(INT32))


def test_a_constant_output_that_does_not_fit_is_refused(profile):
    with pytest.raises(planish.PlanishError, match="'y' holds 1099511627776"):
        planish.optimize(model_of("y = Identity(wide)", "int64[2]"), target=profile(INT32))


@pytest.mark.parametrize("seed", range(10))
def test_bounds_hold_on_random_arithmetic(seed):
    rng = np.random.default_rng(seed)
    binary = ["Add", "Sub", "Mul", "Min", "Max", "BitwiseAnd", "BitwiseOr", "BitwiseXor"]
    others = ["Neg({})", "Abs({})", "Sign({})", "BitwiseNot({})", "Trilu({})", "CumSum({}, one)"]
    others += ["Div({}, c)", "Mod({}, c)", "Mod<fmod=1>({}, c)", "Clip({}, c)", "Clip({}, , c)"]
    forms = [f"{op}({{}}, {{}})" for op in binary] + others
    lines = ["v0 = Cast<to=7>(a)", "v1 = Cast<to=7>(b)"]
    for count in range(2, 24):
        operands = (f"v{index}" for index in rng.integers(count, size=2))
        lines.append(f"v{count} = {rng.choice(forms).format(*operands)}")
    text = f"(int8[9, 9] a, uint8[9, 9] b) => (int64[9, 9] v23) {{ {' '.join(lines)} }}"
    model = parse(text, 18, one=np.int64(1), c=np.int64(rng.choice([-7, 5])))
    function = planish.to_module(model, optimize=False).body.block.first_op

    def check(value, data):
        low, high = bounds(value)
        assert low <= data.min() <= data.max() <= high, f"{value.owner} of {facts(value)}"

    inputs = [rng.integers(256, size=(9, 9)).astype(kind) for kind in (np.int8, np.uint8)]
    Interpreter(check).run(function, inputs)
