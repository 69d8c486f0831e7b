"""ONNX graphs that are wide or long in one way, at any size."""

from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple

import onnx

Lines = Iterator[str]
"""The graph's signature and then its nodes, in ONNX's text syntax."""

_HEADER = '<ir_version: 9, opset_import: ["" : 17]>'


def _listed(form: str, indices: int | Iterable[int]) -> str:
    return ", ".join(map(form.format, range(indices) if isinstance(indices, int) else indices))


def _ints(name: str, *values: int) -> str:
    return f"{name} = Constant <value = int64[{len(values)}] {{{_listed('{}', values)}}}> ()"


def _matrix(name: str, first: float) -> str:
    return f"{name} = Constant <value = float[4, 4] {{{first}, {_listed('0.{}', 15)}}}> ()"


def unrolled_rnn(n: int) -> Lines:
    yield f"(float[{n}, N, 4] x, float[N, 4] h0) => (float[{n}, N, 4] y)"
    yield from (_ints("zero", 0), _matrix("w", 0.5), _matrix("r", 0.25))
    yield f"{_listed('x{}', n)} = Split (x)"
    for i in range(n):
        yield f"s{i} = Squeeze (x{i}, zero)"
        yield f"a{i} = MatMul (s{i}, w)"
        yield f"b{i} = MatMul (h{i}, r)"
        yield f"c{i} = Add (a{i}, b{i})"
        yield f"h{i + 1} = Tanh (c{i})"
        yield f"u{i} = Unsqueeze (h{i + 1}, zero)"
    yield f"y = Concat <axis = 0> ({_listed('u{}', n)})"


def concat_of_dynamic_sizes(n: int) -> Lines:
    yield f"({_listed('float[N{0}, 4] x{0}', n)}) => (float[?, 4] y)"
    yield f"y = Concat <axis = 0> ({_listed('x{}', n)})"


def sum_of_dynamic_sizes(n: int) -> Lines:
    yield f"({_listed('float[N{0}, 4] x{0}', n)}) => (float[?, 4] y)"
    yield f"y = Sum ({_listed('x{}', n)})"


def many_inputs(n: int) -> Lines:
    yield f"({_listed('float[N, 4] x{}', n)}) => (float[N, 4] y)"
    yield f"y = Sum ({_listed('x{}', n)})"


def split_into_outputs(n: int) -> Lines:
    yield f"(float[{n}, 4] x) => ({_listed('float[1, 4] y{}', n)})"
    yield f"{_listed('x{}', n)} = Split (x)"
    yield from (f"y{i} = Relu (x{i})" for i in range(n))


def split_and_concat(n: int) -> Lines:
    yield f"(float[{n}, 4] x) => (float[{n}, 4] y)"
    yield f"{_listed('x{}', n)} = Split (x)"
    yield f"y = Concat <axis = 0> ({_listed('x{}', reversed(range(n)))})"


def split_constant(n: int) -> Lines:
    yield f"(float[8] x) => ({_listed('float[8] y{}', n)})"
    yield f"c = Constant <value = float[{8 * n}] {{{_listed('{}.5', 8 * n)}}}> ()"
    yield f"{_listed('c{}', n)} = Split (c)"
    yield from (f"y{i} = Add (x, c{i})" for i in range(n))


def slices_of_a_concat(n: int) -> Lines:
    """With gaps between them, so that they do not become one Split."""
    yield f"({_listed('float[1] x{}', 2 * n)}) => ({_listed('float[1] y{}', n)})"
    yield f"x = Concat <axis = 0> ({_listed('x{}', 2 * n)})"
    yield from (_ints(f"at{i}", i) for i in range(2 * n))
    yield from (f"y{i} = Slice (x, at{2 * i}, at{2 * i + 1})" for i in range(n))


def prefixes_of_one_value(n: int) -> Lines:
    yield f"(float[{2 * n}, 4] x) => ({_listed('float[?, 4] y{}', n)})"
    yield from (_ints(f"at{i}", i) for i in range(n + 1))
    yield from (f"y{i} = Slice (x, at0, at{i + 1})" for i in range(n))


def sibling_products(n: int) -> Lines:
    yield f"(float[N, 4] x) => ({_listed('float[N, 4] y{}', n)})"
    for i in range(n):
        yield from (_matrix(f"w{i}", i + 0.5), f"y{i} = MatMul (x, w{i})")


def wide_if(n: int) -> Lines:
    yield f"(bool c, {_listed('float[N] x{}', n)}) => ({_listed('float[N] y{}', n)})"
    yield f"{_listed('y{}', n)} = If (c) <then_branch = t () => ({_listed('float[N] a{}', n)}) {{"
    yield from (f"a{i} = Tanh (x{i})" for i in range(n))
    yield f"}}, else_branch = e () => ({_listed('float[N] b{}', n)}) {{"
    yield from (f"b{i} = Identity (x{i})" for i in range(n))
    yield "}>"


def wide_loop(n: int) -> Lines:
    """Every other value stays as it is."""
    yield f"(int64 m, bool c, {_listed('float[N] x{}', n)}) => ({_listed('float[N] y{}', n)})"
    yield f"{_listed('y{}', n)} = Loop (m, c, {_listed('x{}', n)}) <body = b"
    yield f"(int64 i, bool d, {_listed('float[N] a{}', n)})"
    yield f"=> (bool e, {_listed('float[N] b{}', n)}) {{ e = Identity (d)"
    yield from (f"b{i} = {'Tanh' if i % 2 else 'Identity'} (a{i})" for i in range(n))
    yield "}>"


def long_sequence(n: int) -> Lines:
    yield f"(float[N] v0) => (float[N] v{n})"
    yield from ("s0 = SequenceEmpty ()", "last = Constant <value = int64 {-1}> ()")
    for i in range(n):
        yield f"s{i + 1} = SequenceInsert (s{i}, v{i})"
        yield f"a{i} = SequenceAt (s{i + 1}, last)"
        yield f"v{i + 1} = Tanh (a{i})"


def model(graph: Callable[[int], Lines], n: int) -> onnx.ModelProto:
    """Each node has a name, as exporters give it."""
    signature, *nodes = graph(n)
    made = onnx.parser.parse_model("\n".join([_HEADER, f"main {signature} {{", *nodes, "}"]))
    for index, node in enumerate(made.graph.node):
        node.name = f"/{node.op_type}_{index}"
    return made


class Case(NamedTuple):
    title: str
    """With a place for the size."""
    graph: Callable[[int], Lines]
    size: int
    flags: tuple[str, ...] = ()


CASES = [
    Case("An RNN unrolled {:,} steps", unrolled_rnn, 120),
    Case("A Concat of {:,} dynamic sizes", concat_of_dynamic_sizes, 1000),
    Case("A Sum of {:,} dynamic sizes", sum_of_dynamic_sizes, 1000),
    Case("A Sum of {:,} inputs", many_inputs, 200, ("--check",)),
    Case("A Split into {:,} outputs", split_into_outputs, 1000, ("--dtype", "fp16")),
    Case("A Split into {:,} parts, joined again", split_and_concat, 1000),
    Case("A constant split into {:,} parts", split_constant, 1000),
    Case("{:,} Slices from the start of one value", prefixes_of_one_value, 1000),
    Case("{:,} Slices of a Concat", slices_of_a_concat, 1000),
    Case("{:,} products of one value", sibling_products, 1000),
    Case("An If with {:,} results", wide_if, 500),
    Case("A Loop that carries {:,} values", wide_loop, 500),
    Case("A sequence that is read after each of {:,} inserts", long_sequence, 500),
]
