"""Each function that z3 is told of must give NumPy's bits, on edge values and on random ones."""

# ruff: noqa: E402
import itertools

import numpy as np
import pytest

from tests.helpers.programs import need_packages

need_packages("z3")

import z3

from planish.dialects.dtypes import BOOL, F32, F64, I8, I32, I64, U8, U64
from planish.validation.rewrites.replay import same_bits
from planish.validation.solver import encoding, ieee
from planish.validation.solver.encoding import FLOATS
from planish.validation.solver.ieee import IeeeEncoding
from planish.validation.solver.reals import RealEncoding
from planish.validation.solver.terms import CAST, TermTable, apply

DTYPES = (BOOL, I8, U8, I32, I64, U64, *FLOATS)
UFUNCS = {*IeeeEncoding.floats, *ieee.EXTREMES, *encoding.INTEGERS["i"], *encoding.BOOLEANS}
PAIRS = 60


def numbers(dtype):
    random = np.random.default_rng(dtype.onnx)
    if dtype is BOOL:
        return np.array([False, True])
    drawn = np.frombuffer(random.bytes(6 * dtype.numpy.itemsize), dtype.numpy)
    if dtype.is_integer:
        low, high = dtype.extremes
        # The last ones round differently in one step than in two.
        edges = [0, low, -1, high, 1, 2, -7, 7, dtype.bits, 2**24 + 2**16 + 1, 2**53 + 2**29 + 1]
        return np.array([*(n for n in edges if low <= n <= high), *drawn], dtype.numpy)
    limits = dtype.limits
    edges = [0, np.inf, np.nan, 1, limits.smallest_subnormal, limits.max, 0.5, 2.5, 0.3, 128, 255.5]
    edges += [2**31, 2**63, 1 + 2**-11 + 2**-40, 1 + 2**-8 + 2**-40]
    signed = np.array([float(n) * sign for n in edges for sign in (1, -1)])
    return np.concatenate([apply(CAST, dtype, [signed]), drawn])


def formula_of(kind, op, dtype, source, values):
    """Returns the encoding and the term of `op` on constants, which are not folded first."""
    table = TermTable()
    args = tuple(table.constant(source, value) for value in values)
    found = kind(cut=())
    found.add([*args, term := table.intern(op, dtype, args)])
    return found, term


def outcomes(op, dtype, source, values):
    """Returns what z3 computes for each choice of zero, or None where it claims nothing."""
    found, term = formula_of(IeeeEncoding, op, dtype, source, values)
    results = []
    for choice in itertools.product((False, True), repeat=len(found.ties)):
        pairs = zip(found.ties.values(), map(z3.BoolVal, choice), strict=True)
        formula = z3.simplify(z3.substitute(found.formulas[term], *pairs))
        if formula.decl().kind() == z3.Z3_OP_UNINTERPRETED:
            return None
        found.formulas[term], whole = formula, found.formulas[term]
        results.append(np.asarray(found.value(z3.Model(), term), dtype.numpy))
        found.formulas[term] = whole
    return results


def operands(dtype, count):
    pool = numbers(dtype)
    if count == 1:
        return [(value,) for value in pool]
    drawn = np.random.default_rng(0).choice(len(pool), (PAIRS // 2, 2))
    return [*itertools.product(pool[:5], repeat=2), *pool[drawn]]


@pytest.mark.parametrize("source", DTYPES, ids=lambda dtype: dtype.name)
def test_a_ufunc_gives_what_numpy_gives(source):
    modelled = 0
    for ufunc in sorted(UFUNCS, key=str):
        try:
            *loop, result = ufunc.resolve_dtypes((source.numpy,) * ufunc.nin + (None,))
        except TypeError:
            continue
        dtype = BOOL if result == np.dtype(bool) else source
        for values in operands(source, ufunc.nin) if loop[0] == source.numpy else ():
            if (results := outcomes(ufunc, dtype, source, values)) is None:
                break
            wanted, modelled = apply(ufunc, dtype, values), modelled + 1
            assert any(same_bits(got, wanted) for got in results), (ufunc, values, results, wanted)
            assert all(got == wanted or same_bits(got, wanted) for got in results), (ufunc, values)
    assert modelled > 100


@pytest.mark.parametrize("source", DTYPES, ids=lambda dtype: dtype.name)
def test_a_cast_gives_what_numpy_gives_or_claims_nothing(source):
    modelled = 0
    for dtype, value in itertools.product(set(DTYPES) - {source}, numbers(source)):
        results = outcomes(CAST, dtype, source, [value])
        if source.is_float and dtype.is_integer:
            low, high = dtype.extremes
            fits = np.isfinite(float(value)) and low <= int(float(value)) <= high
            assert fits == (results is not None), (value, dtype)
        if results is not None:
            assert same_bits(results[0], apply(CAST, dtype, [value])), (value, dtype, results)
            modelled += 1
    assert modelled > 10


@pytest.mark.parametrize(
    "op",
    [
        *(op for op in RealEncoding.floats if isinstance(op, np.ufunc)),
        *(np.divide, np.reciprocal, np.sqrt, np.power),
    ],
    ids=lambda op: op.__name__,
)
def test_a_real_function_is_defined_where_numpy_is_and_agrees(op):
    for values in itertools.product((-1.5, 0.0, 2.0), repeat=op.nin):
        wanted = apply(op, F64, values)
        dtype = BOOL if op(*[np.float32(1)] * op.nin).dtype == bool else F32
        found, term = formula_of(RealEncoding, op, dtype, F32, values)
        solver = z3.Solver()
        solver.add(found.defined[term], *found.axioms)
        assert (solver.check() == z3.sat) == np.isfinite(wanted), values
        if np.isfinite(wanted):
            assert np.isclose(found.value(solver.model(), term), wanted), values
