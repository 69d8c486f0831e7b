"""`--dim` evaluates declared dimensions such as `past + seq`."""

import re

import pytest

import planish
from tests.helpers.fitting import parse, ports


def cache(formula="past + seq"):
    return parse(
        f"""(float[past] p, float[seq] x, float["{formula}"] mask) => (float["{formula}"] y) {{
            k = Concat <axis = 0> (p, x)  y = Add (k, mask) }}"""
    )


@pytest.mark.parametrize(
    ("formula", "arguments", "expected"),
    [
        ("past + seq", {"dim": ["past=31", "seq=1"]}, "32"),
        ("past + seq", {"dim": "past=31"}, "seq + 31"),
        ("past + seq", {"dim": "past=0"}, "seq"),
        ("past + seq", {"dim": "past=old"}, "old + seq"),
        ("past + seq", {"dim": ["past=seq", "seq=new"]}, "new + seq"),
        ("past + seq", {"dim": "past=31", "input_shapes": ["x:1", "mask:-1"]}, "32"),
        ("past+1", {"dim": ["past=31", "seq=1"]}, "32"),
        ("past + 1", {"dim": ["past=31", "seq=4", "past + 1=35"]}, "35"),
        ("past + 1", {"dim": ["past=31", "seq=4"], "input_shapes": "mask:35"}, "35"),
        ("2*half", {"dim": "half=4"}, "8"),
        ("past-and-new", {"dim": "past=31"}, "past-and-new"),
    ],
)
def test_a_formula_follows_its_names(formula, arguments, expected):
    graph = planish.optimize(cache(formula), check=True, **arguments).graph
    assert ports([graph.input[2], *graph.output]) == [
        f"{name}:float[{expected}]" for name in ("mask", "y")
    ]


def test_a_partly_evaluated_formula_can_be_finished():
    half = planish.optimize(cache(), dim="past=31")
    assert ports(planish.optimize(half, dim="seq=1").graph.input)[2] == "mask:float[32]"


def test_a_formula_is_evaluated_after_a_vendor_op_and_beside_an_unnamed_size():
    model = parse("""(float[n] x, float["?", "n + 1"] m) => (float["2*n"] y, float["?", k] z) {
        y = Tile2 (x)  z = Relu (m) }""")
    assert ports(planish.optimize(model, dim="n=4").graph.output)[0] == "y:float[8]"
    assert ports(planish.optimize(model, dim="n=a").graph.input)[1] == "m:float[?,a + 1]"


def test_inference_outranks_the_wrong_formula_of_an_output():
    model = parse(
        '(float[past] p, float[seq] x) => (float["past + 1"] y) { y = Concat <axis = 0> (p, x) }'
    )
    assert ports(planish.optimize(model, dim="past=31").graph.output) == ["y:float[seq + 31]"]


@pytest.mark.parametrize(
    ("formula", "message"),
    [
        ("past - seq", "the dimension 'past - seq' would be -1"),
        ("past // (seq - 4)", "would be undefined"),
    ],
)
def test_a_formula_that_does_not_hold_is_named(formula, message):
    with pytest.raises(planish.PlanishError, match=re.escape(message)):
        planish.optimize(cache(formula), dim={"past": 3, "seq": 4})


def test_a_formula_that_clashes_with_the_model_stays_open():
    with pytest.warns(UserWarning, match=re.escape("'past + 1', so that size stays open")):
        result = planish.optimize(cache("past + 1"), dim={"past": 3, "seq": 4})
    assert result.graph.input[-1].type.tensor_type.shape.dim[0].dim_param == "past + 1"
