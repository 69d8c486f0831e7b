"""A tiny model cannot ask for huge work, in folding or in inference."""

import itertools

import numpy as np
import pytest
from onnx import numpy_helper

import planish
from planish.dialects import dims, expr, nn
from planish.support.errors import PlanishError
from tests.helpers.onnx_text import parsed

HUGE = 2_000_000_000
PIXEL = "float[1,1,1] a = {1}"
LONG = ",".join(["1"] * 6000)

COSTLY = {
    "Conv": (f"<pads = [{HUGE}, 0], strides = [{HUGE}]> (a, a)", PIXEL),
    "ConvTranspose": (
        f"<strides = [{HUGE}], pads = [{HUGE}, 0]> (b, a)",
        f"{PIXEL}, float[1,1,2] b = {{1, 2}}",
    ),
    "MaxPool": ("<kernel_shape = [10000000], pads = [9999999, 0]> (a)", PIXEL),
    "AveragePool": (f"<kernel_shape = [{HUGE}], pads = [{HUGE - 1}, 0]> (a)", PIXEL),
    "LRN": (f"<size = {HUGE}> (a)", PIXEL),
    "Tile": ("(a, n)", f"{PIXEL}, int64[3] n = {{{HUGE}, 0, 1}}"),
    "OneHot": ("(i, n, v)", f"float[0] i = {{}}, int64 n = {{{HUGE}}}, float[2] v = {{0, 1}}"),
    "Trilu": ("(e)", f"float[0,{HUGE},9] e = {{}}"),
    "RNN": ("<hidden_size = 1> (e, a, a)", f"{PIXEL}, float[10000000,0,1] e = {{}}"),
    "Resize": (
        '<mode = "linear", antialias = 1> (a, "", s)',
        f"{PIXEL}, float[3] s = {{1, 1, 0.000000001}}",
    ),
    "Einsum": (
        '<equation = "ab,ac,ad,ae,af,ag,bc,bd,be,bf,bg,cd,ce,cf,cg,de,df,dg,ef,eg,fg->">'
        f" ({', '.join('m' * 21)})",
        f"float[30,30] m = {{{LONG[:1799]}}}",
    ),
    "Attention": ("(q, q, q)", f"float[1,1,6000,1] q = {{{LONG}}}"),
}


@pytest.mark.parametrize("kind", COSTLY)
def test_an_op_that_is_far_more_work_than_data_is_not_folded(kind, monkeypatch):
    monkeypatch.setattr(nn.NnOp, "evaluate", lambda *_: pytest.fail("it was computed"))
    call, constants = COSTLY[kind]
    model = parsed("() => (float[] y)", f"y = {kind} {call}", constants, opset=23)
    assert kind in [node.op_type for node in planish.optimize(model).graph.node]


def test_inference_does_not_repeat_an_empty_tensor(monkeypatch):
    monkeypatch.setattr(np, "tile", lambda *_: pytest.fail("it was computed"))
    constants = f"int64[1,1] a = {{1}}, int64[2] n = {{{HUGE}, 0}}"
    result = planish.optimize(parsed("() => (int64[?,?] y)", "y = Tile(a, n)", constants))
    assert [dim.dim_value for dim in result.graph.output[0].type.tensor_type.shape.dim] == [HUGE, 0]


def test_padding_that_is_removed_again_is_never_built():
    constants = f"float[1] a = {{1}}, int64[2] p = {{{2**60}, {-(2**60)}}}, float v = {{7}}"
    result = planish.optimize(parsed("() => (float[?] y)", "y = Pad(a, p, v)", constants))
    assert [numpy_helper.to_array(t).tolist() for t in result.graph.initializer] == [[7]]


def test_a_constant_pad_adds_and_then_removes():
    x, pad = np.arange(1.0, 4.0), nn.Pad.create()
    for before, after in itertools.product(range(-5, 6), repeat=2):
        if (length := 3 + before + after) >= 0:
            wanted = [x[i - before] if 0 <= i - before < 3 else 0 for i in range(length)]
            assert pad.compute(x, np.array([before, after]), None, None).tolist() == wanted


def test_an_inner_value_past_the_largest_rank_is_refused():
    body = " ".join(f"a{i + 1} = Gather(a{i}, a{i})" for i in range(24))
    with pytest.raises(PlanishError, match=r"Gather 'a6'.* rank 65, past the limit of 64"):
        planish.optimize(parsed("(int64[1,1] a0) => (int64[] a24)", body))


@pytest.mark.parametrize("size", ["3", "N"])
def test_a_size_that_squares_itself_is_forgotten(size):
    step = "u{0} = Unsqueeze(a{0}, one) s{0} = Add(u{0}, a{0}) a{1} = Reshape(s{0}, flat)"
    body = " ".join(step.format(i, i + 1) for i in range(40)) + " y = Size(s5) z = Size(s39)"
    constants = "int64[1] one = {1}, int64[1] flat = {-1}"
    model = parsed(f"(float[{size}] a0) => (int64 y, int64 z)", body, constants)
    assert "Size" in [node.op_type for node in planish.optimize(model).graph.node]


A, B, C, D = map(dims.named, "abcd")


def extreme(function, stem):
    return dims.parse(f"{function}({', '.join(f'{stem}{i}' for i in range(12))})")


@pytest.mark.slow
@pytest.mark.parametrize(
    "operation",
    [
        lambda: dims.product([A] * 64) // (A + B + C + D),
        lambda: dims.product([A] * 64) % (A + B + C + D),
        lambda: dims.product([A + B + C + D] * 64),
        lambda: dims.product([2**62] * 63 + [A]),
        lambda: dims.substitute(dims.product([A] * 100), {A: 2**62 * B + C + D}),
        lambda: dims.at_most(dims.total(extreme("min", stem) for stem in "pqrstu"), A),
        lambda: dims.parse("'a'*" + "*".join(["(a+b+c+d)"] * 500)),
    ],
)
def test_each_operation_on_sizes_is_bounded(operation, monkeypatch):
    terms, polynomial = [], expr.polynomial

    def counted(given, *bound):
        terms.append(len(given))
        assert sum(terms) < 10_000
        return polynomial(given, *bound)

    monkeypatch.setattr(expr, "polynomial", counted)
    assert len(str(operation())) < 10_000


def test_a_division_that_comes_out_is_still_found():
    assert (A * A * A - B * B * B) // (A - B) == A * A + A * B + B * B


def test_a_wide_split_knows_the_sizes_of_its_parts():
    sizes = list(range(100))
    parts = nn.Split(np.zeros(sum(sizes), np.float32), sizes, results=100).results
    assert [part.type.get_shape() for part in parts] == [(size,) for size in sizes]
