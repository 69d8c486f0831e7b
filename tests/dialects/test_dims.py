"""Symbolic dimensions, checked against the same arithmetic on numbers."""

import operator
from itertools import product

import pytest
from hypothesis import given
from hypothesis import strategies as st

from planish.dialects import dims

N, M = dims.named("n"), dims.named("m")
SIZES = list(product((0, 1, 2, 3, 7, 600), repeat=2))
OPERATIONS = [(op, op) for op in (operator.add, operator.sub, operator.mul)]
OPERATIONS += [(dims.minimum, min), (dims.maximum, max)]


def combined(operation, left, right):
    symbolic, plain = operation
    return symbolic(left[0], right[0]), [
        plain(a, b) for a, b in zip(left[1], right[1], strict=True)
    ]


def number(value):
    return value, [value] * len(SIZES)


# Each is an expression, with its value at each of SIZES.
expressions = st.recursive(
    st.sampled_from([(N, [n for n, _ in SIZES]), (M, [m for _, m in SIZES])])
    | st.integers(-4, 6).map(number),
    lambda inner: (
        st.builds(combined, st.sampled_from(OPERATIONS), inner, inner)
        | st.builds(
            combined,
            st.sampled_from([(operator.floordiv,) * 2, (operator.mod,) * 2]),
            inner,
            st.sampled_from([2, 3, 4, -2]).map(number),
        )
    ),
    max_leaves=6,
)


@given(expressions)
def test_an_expression_keeps_its_value(expression):
    dim, values = expression
    assert [dims.substitute(dim, {N: n, M: m}) for n, m in SIZES] == values


@given(expressions)
def test_an_expression_reads_back_from_its_text(expression):
    dim, values = expression
    parsed = dims.parse(str(dim))
    assert [dims.substitute(parsed, {N: n, M: m}) for n, m in SIZES] == values


@given(expressions, expressions)
def test_comparisons_claim_only_what_holds(left, right):
    pairs = list(zip(left[1], right[1], strict=True))
    assert not dims.at_most(left[0], right[0]) or all(a <= b for a, b in pairs)
    assert not dims.differ(left[0], right[0]) or all(a != b for a, b in pairs)
    assert left[0] != right[0] or all(a == b for a, b in pairs)


def test_equal_polynomials_are_one_expression():
    assert (N + 1) * (2 * N - 1) == 2 * N * N + N - 1
    assert (2 * N * N + N - 1) // (N + 1) == 2 * N - 1
    assert N // 2 // 3 == N // 6


def test_a_broadcast_is_neither_operand_nor_their_maximum():
    both = dims.broadcast(N, M)
    assert both not in (N, M, dims.maximum(N, M))
    assert dims.substitute(both, {N: 1, M: 0}) == 0
    assert dims.broadcast(both, N) == both


def test_a_clamped_size_broadcasts_as_the_size_unless_clamped_to_one():
    assert dims.broadcast(N, dims.minimum(N, 512)) == N
    assert dims.broadcast(dims.minimum(N, 512), M) != M


def test_anonymous_sizes_equal_only_themselves():
    size = dims.unknown()
    assert size + 1 - 1 == size != dims.unknown()


@pytest.mark.parametrize("name", ["batch size", "n + 1", "größe", "it's", "12", "max"])
def test_any_name_stays_one_symbol(name):
    assert dims.label(dims.parse(dims.named(name).text)) == name


def test_the_two_parts_of_a_cut_axis_join_to_the_whole():
    assert dims.joined([dims.maximum(N - 2, 0), dims.minimum(N, 2)]) == N
    assert dims.joined([dims.maximum(N - 2, 0), dims.minimum(N, 3)]) != N


def test_a_ceiling_has_one_spelling():
    assert -(-N // 4) == (N + 3) // 4
