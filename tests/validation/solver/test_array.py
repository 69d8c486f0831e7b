"""The terms that NumPy code builds on symbols must have the values that it computes on numbers."""

from dataclasses import dataclass, field
from operator import attrgetter

import numpy as np
import pytest

from planish.dialects import dims, model
from planish.dialects.dtypes import dtype_of
from planish.dialects.inference import facts
from planish.execution.errors import Failed
from planish.execution.interpreter import Interpreter
from planish.validation.rewrites.replay import same_bits
from planish.validation.solver.array import SymbolicArray, lift
from planish.validation.solver.execution import SymbolicInterpreter
from planish.validation.solver.paths import SymbolicPath, explore
from planish.validation.solver.terms import CONSTANT, TermTable, Unmodelled, apply, cone
from tests.fuzz.compare import random_module

SUMS = {
    np.sum: np.sum,
    np.prod: np.prod,
    np.dot: lambda values: np.dot(*np.split(values, 2)),
}


@dataclass
class OneInput(SymbolicPath):
    """The path that one input takes."""

    values: dict = field(default_factory=dict)
    is_rounded: bool = False

    def symbols_for(self, array):
        terms = [self.table.variable(dtype_of(array), None) for _ in range(array.size)]
        self.values.update(zip(terms, array.flat, strict=True))
        return SymbolicArray(self, np.array(terms, object).reshape(array.shape), array.dtype)

    def decide(self, term):
        return bool(self.computed([term])[0])

    def computed(self, roots):
        for term in sorted(cone(roots, self.values), key=attrgetter("serial")):
            if term not in self.values:
                args = [self.values[arg] for arg in term.args]
                self.is_rounded |= term.op in SUMS
                if term.op in SUMS:
                    self.values[term] = SUMS[term.op](np.array(args, term.dtype.numpy))
                else:
                    is_constant = term.op is CONSTANT
                    self.values[term] = (
                        term.value if is_constant else apply(term.op, term.dtype, args)
                    )
        return [self.values[term] for term in roots]

    def assert_gives(self, got, wanted, what):
        got, wanted = lift(self, got), np.asarray(wanted)
        assert (got.dtype, got.shape) == (wanted.dtype, wanted.shape), what
        values = np.array(self.computed(list(got.terms.flat)), got.dtype).reshape(got.shape)
        if self.is_rounded:
            np.testing.assert_allclose(values, wanted, 1e-3, 1e-3, err_msg=str(what))
        else:
            assert (same_bits(values, wanted) | (values == wanted)).all(), (what, values, wanted)


def drawn(random, shape, dtype):
    if np.dtype(dtype).kind != "f":
        return random.integers(-2, 2, shape).astype(dtype)
    return random.choice([np.nan, -np.inf, -1.5, -0.0, 0.0, 0.25, 2.0, 2.0], shape).astype(dtype)


def written(x, key, value):
    x = x.copy()
    x.T[key] = value
    return x


def put(x, index):
    result = np.zeros_like(x)
    np.put_along_axis(result, index, 1, 1)
    return result


def added_at(x):
    np.add.at(result := x.copy(), ([0, 0, 1],), x[:1])
    return result


FUNCTIONS = [
    lambda x, i: (x * 2 + 0.1, x + i[:1, :1], -x // 3, x > i[0, 0], np.where(x > 0, x, 1)),
    lambda x, i: (x.sum((0, 2)), x.prod(1, keepdims=True), x.sum(), (x > 0).sum(1)),
    lambda x, i: (x.max(1, initial=1), x.min(), x.all(0), x.any(), np.clip(x, -1, 1)),
    lambda x, i: (np.argmax(x, 1), np.argmin(x, -1, keepdims=True), np.add.accumulate(x, 1)),
    lambda x, i: (np.argsort(x, 1, kind="stable"), np.take_along_axis(x[0, :2], i, 1)),
    lambda x, i: (x @ x[0].T, x[0, 0] @ x[0].T, x @ x[0, 0], x[0, 0] @ x[1, 0]),
    lambda x, i: (x[i], x[:, i], x[..., i], x[i, :, i[0]], x[None, 1, ..., i, None], x[0, i, ::2]),
    lambda x, i: (
        x[[0, 1], i],
        x[..., i, :],
        x[i[0, 0]],
        np.take(x, i, -2),
        put(x[0, :2], i[:, :1]),
    ),
    lambda x, i: (
        np.pad(x, 1, constant_values=1),
        np.pad(x, 2, "reflect"),
        np.stack([x, x > 0], 1),
    ),
    lambda x, i: (written(x, 1, 0.5), written(x, (x > 0).T[..., 0], 1), added_at(x)),
    lambda x, i: (x[:, x[0, :, 0] > 0], x[0] if x[0, 0, 0] > 0 else x, np.nonzero(x[0] > 0)[0]),
]


@pytest.mark.parametrize("dtype", [np.float32, np.float16, np.int8, np.int64])
@pytest.mark.parametrize("function", FUNCTIONS, ids=range(len(FUNCTIONS)))
def test_a_numpy_function_gives_the_terms_of_its_result(function, dtype):
    random = np.random.default_rng(0)
    for _ in range(2):
        path = OneInput(TermTable())
        arrays = drawn(random, (2, 3, 4), dtype), drawn(random, (2, 2), np.int32)
        with np.errstate(all="ignore"):
            pairs = zip(function(*map(path.symbols_for, arrays)), function(*arrays), strict=True)
            for index, (got, wanted) in enumerate(pairs):
                path.is_rounded = False
                path.assert_gives(got, wanted, index)


def ops_that_agree(seed):
    """Runs each op of a random graph on symbols too, and returns the names of those that can."""
    block = model.main_function(random_module(seed)).body.block
    random, values, agreed = np.random.default_rng(seed), {}, set()
    for argument in block.args:
        shape = [
            dims.substitute(d, dict.fromkeys(dims.symbols(d), 2)) for d in facts(argument).dims
        ]
        values[argument] = (random.integers(-12, 13, shape) / 4).astype(facts(argument).dtype.numpy)
    for op in list(block.ops)[:-1]:
        try:
            values.update(zip(op.results, Interpreter().evaluate(op, values), strict=True))
        except Failed:
            break
        if any(np.size(values[value]) > 200 for value in (*op.operands, *op.results)):
            continue
        path = OneInput(TermTable())
        tied = (v for i, v in enumerate(op.inputs) if v is not None and op.slot(i).tied)
        symbols = {value: path.symbols_for(values[value]) for value in tied}
        try:
            results = SymbolicInterpreter(path=path).evaluate(op, values | symbols)
        except Unmodelled:
            continue
        for got, result in zip(results, op.results, strict=True):
            path.assert_gives(got, values[result], (seed, op))
        agreed.add(op.name)
    return agreed


@pytest.mark.slow
def test_the_ops_give_the_terms_of_their_results():
    with np.errstate(all="ignore"):
        assert len(set().union(*map(ops_that_agree, range(100)))) > 70


@pytest.mark.parametrize(
    "escape",
    [np.asarray, np.sort, float, lambda x: x.tolist(), lambda x: np.zeros(1).__iadd__(x)],
)
def test_a_float_never_escapes_as_a_number(escape):
    with pytest.raises(Unmodelled):
        escape(OneInput(TermTable()).symbols_for(np.ones((), np.float32)))


def test_every_way_through_the_branches_is_taken_once():
    table = TermTable()
    terms = np.array([table.variable(dtype_of(np.array(True)), None) for _ in range(3)], object)

    def run(path):
        a, b, c = SymbolicArray(path, terms, np.dtype(bool))
        return (1 if b else 2 if a else 0) if a else 3 if c else 4

    assert sorted(outcome for _, outcome in explore(table, run)) == [1, 2, 3, 4]
