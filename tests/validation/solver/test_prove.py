"""The solver alone, with no test of edge values before it, on right rewrites and on wrong ones."""

# ruff: noqa: E402
import numpy as np
import pytest
from xdsl.ir import Block, Region, SSAValue

from tests.helpers.programs import need_packages

need_packages("z3")

from planish.dialects import nn
from planish.dialects.dtypes import BF16, BOOL, F16, F32, F64, I8, I32, I64, U8
from planish.dialects.interfaces import UNBOUNDED, Interval
from planish.dialects.op import building_detached
from planish.dialects.ops.elementwise import Unary
from planish.dialects.tensor import Tensor, type_of
from planish.transforms.rewrite.rule import EXACT, ROUNDING
from planish.validation.rewrites.rewrite import Leaf, Rewrite, Side
from planish.validation.rewrites.verdicts import Verdict
from planish.validation.solver.prove import Prover, prove


def finding(before, after, dtype=F32, shape=(2,), numerics=EXACT, bounds=UNBOUNDED, seconds=2):
    """Each side is a function of as many tensors as it has parameters."""
    block = Block(arg_types=[type_of(Tensor(dtype, shape))] * before.__code__.co_argcount)
    sides = []
    for build in (before, after):
        with building_detached() as made:
            result = SSAValue.get(build(*block.args))
        sides.append(Side(tuple(op for op in made if op.parent is None), (result,)))
    leaves = tuple(Leaf(value, dtype, shape, bounds) for value in block.args)
    return prove(Rewrite("made-up", numerics, leaves, *sides), seconds)


def through(x, *dtypes):
    for dtype in dtypes:
        x = nn.Cast(x, to=dtype)
    return x


def first(x):
    return nn.Gather(x, 0)


def flipped(x):
    return nn.Gather(x, [2, 1, 0])


def branch(condition, *builds):
    blocks = Block(), Block()
    for block, build in zip(blocks, builds, strict=True):
        with building_detached() as made:
            nn.Yield(build())
        block.add_ops(made)
    return nn.If(condition, regions=[Region(block) for block in blocks])


def plugin(function):
    """An op with NumPy code of its own."""
    return type("MadeUpOp", (Unary,), {"name": "test.made_up", "function": function})


def forgiving(x):
    try:
        return np.where(np.asarray(x) == 12345, 0, x)
    except Exception:
        return x


def same(x):
    return x


add, sub, mul, div, where = nn.Add, nn.Subtract, nn.Multiply, nn.Divide, nn.Where

REFUTED = {
    "x - x": (lambda x: sub(x, x), lambda x: mul(x, 0)),
    "not less": (lambda a, b: nn.LogicalNot(nn.Less(a, b)), nn.GreaterEqual),
    "double and halve": (lambda x: div(mul(x, 2), 2), same),
    "round half up": (lambda x: nn.Floor(add(x, 0.5)), lambda x: add(nn.Round(x), 0)),
    "move a term": (lambda x: nn.Less(add(x, 100), 101), lambda x: nn.Less(x, 1)),
    "off by one": (lambda x: nn.Greater(x, 1000), lambda x: nn.GreaterEqual(x, 1000), I32),
    "a third": (lambda x: div(x, 3), lambda x: mul(x, 1 / 3)),
    "root of a square": (lambda x: nn.Sqrt(mul(x, x)), nn.Abs),
    "add zero": (lambda x: add(x, 0), same, BF16),
    "one value": (lambda x: where(nn.Equal(x, 12345.678), 0, x), same),
    "maximum drops NaN": (lambda a, b: nn.Maximum(a, b), lambda a, b: where(nn.Less(a, b), b, a)),
    "through f16": (lambda x: through(x, F16, F32), same),
    "round twice": (lambda x: through(x, F32, F16), lambda x: through(x, F16), F64),
    "integers in f16": (lambda x: through(x, F16, F32), lambda x: through(x, F32), I32),
    "sign extension": (lambda x: through(x, U8, I32), lambda x: through(x, I32), I8),
    "steps in f16": (lambda x: add(add(x, 1), 1), lambda x: add(x, 2), F16),
    "shift for division": (
        lambda x: div(x, 2),
        lambda x: nn.BitShift(x, 1, direction="RIGHT"),
        I32,
    ),
    "two remainders": (lambda a, b: nn.Fmod(a, b), nn.FloorMod, I8),
    "a new division": (same, lambda x: mul(x, div(x, x)), I8),
    "wraps around": (lambda x: nn.Less(x, add(x, 1)), lambda x: nn.Equal(x, x), I64),
    "last maximum": (lambda x: nn.ArgMax(x), lambda x: nn.ArgMax(x, select_last_index=True)),
    "transpose": (lambda x: nn.Transpose(x, perm=(1, 0)), same, F32, (2, 2)),
    "another shape": (same, lambda x: nn.Unsqueeze(x, [0])),
    "negative index": (lambda i: nn.Gather(nn.constant([5, 6], I64), i), lambda i: add(i, 5), I64),
    "one branch": (lambda x: branch(nn.Equal(first(x), 77), lambda: nn.Abs(x), lambda: x), same),
    "branch in NumPy": (lambda x: plugin(lambda x: -x if (x == 77).any() else x)(x), same),
    "one channel of a large tensor": (
        lambda x: mul(x, [[1], [1], [-1]]),
        same,
        *(F32, (64, 64, 3, 64)),
    ),
    "minimum for maximum": (
        lambda a, b: where(nn.Less(a, b), a, b),
        nn.Maximum,
        *(F32, (2,), ROUNDING),
    ),
    "another slope": (lambda x: mul(x, 1.01), same, F32, (2,), ROUNDING),
    "root over the reals": (lambda x: nn.Sqrt(mul(x, x)), same, F32, (2,), ROUNDING),
    "a new pole": (lambda x, y: x, lambda x, y: div(mul(x, y), y), F32, (2,), ROUNDING),
    "a pole that was guarded": (
        lambda x: where(nn.Equal(x, 0), 0, nn.Reciprocal(x)),
        lambda x: mul(nn.Reciprocal(x), through(nn.NotEqual(x, 0), F32)),
        *(F32, (2,), ROUNDING),
    ),
    "beside a pole": (
        lambda x: where(nn.Equal(x, 0), 5, nn.Reciprocal(x)),
        lambda x: where(nn.Equal(x, 0), 7, nn.Reciprocal(x)),
        *(F32, (2,), ROUNDING),
    ),
}

NOT_PROVED = {
    "order of a sum": (lambda x: nn.ReduceSum(x), lambda x: nn.ReduceSum(flipped(x)), F32, (3,)),
    "order of a product": (
        lambda a, b: nn.MatMul(a, b),
        lambda a, b: nn.MatMul(flipped(a), flipped(b)),
        *(F32, (3,)),
    ),
    "layout of a sum": (
        lambda x: nn.ReduceSum(x, [0], keepdims=False),
        lambda x: nn.ReduceSum(nn.Transpose(x, perm=(1, 0)), [1], keepdims=False),
        *(F32, (9, 2)),
    ),
    "cast out of range": (lambda x: through(x, I8), lambda x: through(x, I32, I8)),
    "a zero that was fixed": (
        lambda x: where(nn.Less(x, 0), 0, x),
        lambda x: nn.Relu(x),
    ),
    "the zero of a reduction": (
        lambda x: nn.ReduceMax(x),
        lambda x: nn.ReduceMax(nn.Gather(x, [1, 0])),
    ),
    "another epsilon": (lambda x: add(x, 1e-10), lambda x: add(x, 2e-10), F32, (2,), ROUNDING),
    "last bit of a library": (lambda x: nn.Expm1(x), lambda x: sub(nn.Exp(x), 1)),
    "two draws": (
        lambda x: sub(*[nn.Bernoulli(x)] * 2),
        lambda x: sub(nn.Bernoulli(x), nn.Bernoulli(x)),
    ),
    "an escape": (lambda x: plugin(forgiving)(x), same),
    "a small term": (lambda x: add(x, 1e-10), same, F32, (2,), ROUNDING),
    "a step after a rounded constant": (
        lambda x: nn.Floor(div(x, 3)),
        lambda x: nn.Floor(mul(x, 1 / 3)),
        *(F32, (2,), ROUNDING),
    ),
    "a mask that is lost": (
        lambda x: nn.Softmax(add(x, [0, -np.inf])),
        nn.Softmax,
        *(F32, (2,), ROUNDING),
    ),
    "a new logarithm": (same, lambda x: nn.Exp(nn.Log(x)), F32, (2,), ROUNDING),
    "a new root that cancels": (same, lambda x: add(x, mul(nn.Sqrt(x), 0)), F32, (2,), ROUNDING),
    "a new arcsine": (same, lambda x: add(x, mul(nn.Asin(x), 0)), F32, (2,), ROUNDING),
}

PROVED = {
    "halve": (lambda x: div(x, 2), lambda x: mul(x, 0.5), F16),
    "either zero": (lambda x: nn.Relu(x), lambda x: where(nn.Less(x, 0), 0, x)),
    "not less": (lambda a, b: nn.LogicalNot(nn.Less(a, b)), nn.GreaterEqual, I32),
    "integer sum": (lambda x: nn.ReduceSum(x), lambda x: nn.ReduceSum(flipped(x)), I32, (3,)),
    "defined division": (lambda x: div(x, x), lambda x: add(mul(x, 0), 1), I8),
    "de Morgan": (
        lambda a, b: nn.LogicalNot(nn.LogicalAnd(a, b)),
        lambda a, b: nn.LogicalOr(nn.LogicalNot(a), nn.LogicalNot(b)),
        BOOL,
    ),
    "branches": (
        lambda x: branch(nn.Less(first(x), 0), lambda: nn.Abs(x), lambda: x),
        lambda x: where(nn.Less(first(x), 0), nn.Abs(x), x),
    ),
    "within bounds": (lambda x: through(x, I8, I32), same, I32, (2,), EXACT, Interval(-128, 127)),
    "a third": (lambda x: div(x, 3), lambda x: mul(x, 1 / 3), F32, (2,), ROUNDING),
    "softmax": (
        lambda x: div(nn.Exp(x), nn.ReduceSum(nn.Exp(x))),
        nn.Softmax,
        *(F32, (5,), ROUNDING),
    ),
    "hard sigmoid of a large tensor": (
        lambda x: div(nn.Clip(add(x, 3), 0, 6), 6),
        lambda x: nn.HardSigmoid(x, alpha=1 / 6),
        *(F32, (64, 224, 224), ROUNDING),
    ),
    "a bias that cancels": (
        lambda x: sub(mul(add(x, 7), 0.1), 0.69),
        lambda x: add(mul(x, 0.1), np.float32(7) * np.float32(0.1) - np.float32(0.69)),
        *(F32, (2,), ROUNDING),
    ),
    "sigmoid": (
        lambda x: nn.Reciprocal(add(nn.Exp(nn.Negate(x)), 1)),
        nn.Sigmoid,
        *(F32, (2,), ROUNDING),
    ),
}


@pytest.mark.parametrize("name", REFUTED)
def test_a_wrong_rewrite_gets_an_input_that_shows_it(name):
    found = finding(*REFUTED[name])
    assert found.verdict is Verdict.WRONG and found.difference, found


@pytest.mark.parametrize("name", NOT_PROVED)
def test_what_is_not_modelled_is_not_proved(name):
    assert finding(*NOT_PROVED[name]).verdict is not Verdict.PROVED


@pytest.mark.parametrize("name", PROVED)
def test_a_right_rewrite_is_proved(name):
    assert finding(*PROVED[name]).verdict is Verdict.PROVED


def test_bounds_are_assumed_only_as_far_as_they_go():
    found = finding(lambda x: through(x, I8, I32), same, I32, bounds=Interval(-128, 128))
    assert 128 in found.difference.inputs[0]


def test_a_limit_makes_it_undecided_whatever_was_proved_before():
    assert finding(*PROVED["halve"]).verdict is Verdict.PROVED
    assert finding(*PROVED["halve"], seconds=0.012).verdict is Verdict.UNDECIDED


def test_a_large_tensor_is_only_tested():
    found = finding(lambda x: nn.ReduceSum(x), nn.ReduceSum, shape=(1 << 14, 1 << 14))
    assert found.verdict is Verdict.TESTED


def test_a_search_takes_the_same_steps_whatever_came_before(monkeypatch):
    import z3

    steps, others, search = set(), [], Prover._search

    def counting(self, formula):
        model, taken = search(self, formula)
        steps.add(taken)
        return model, taken

    monkeypatch.setattr(Prover, "_search", counting)
    for count in 0, 50, 300:
        others += (z3.Real(f"other{count}_{index}") + index for index in range(count))
        del others[::3]
        finding(*REFUTED["root of a square"])
    assert len(steps) == 1
