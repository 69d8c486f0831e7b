"""Globs in `--inputs` and `--outputs`."""

import pytest
from onnx import TensorProto

import planish
from tests.helpers.onnx_text import parsed


def cut(**arguments):
    outputs = 'float[2] y, float[2] "present.1", float[2] "present.0"'
    body = """"h.0" = Neg(x)   "h.1" = Abs(x)   "h[0]" = Sin(x)   "present.inner" = Cos("h[0]")
        "present.0" = Exp("h.0")   "present.1" = Exp("h.1")   y = Tan("present.inner")"""
    return planish.optimize(parsed(f"(float[2] x) => ({outputs})", body), **arguments).graph


def names(ports):
    return [port.name for port in ports]


@pytest.mark.parametrize(
    ("outputs", "expected"),
    [
        (["present.*"], ["present.1", "present.0"]),  # the model's own outputs, in their order
        (["h.?", "y"], ["h.0", "h.1", "y"]),  # or else any values
        (["present.0", "*"], ["present.0", "y", "present.1"]),
        (["h[0]"], ["h[0]"]),  # a name is no glob
        ({"h.[1-9]": None}, ["h.1"]),
    ],
)
def test_outputs(outputs, expected):
    assert names(cut(outputs=outputs).output) == expected


def test_a_type_goes_to_each_match_that_has_none_of_its_own():
    outputs = cut(outputs=["present.*:fp16", "present.0:fp64"]).output
    types = {port.name: port.type.tensor_type.elem_type for port in outputs}
    assert types == {"present.1": TensorProto.FLOAT16, "present.0": TensorProto.DOUBLE}


def test_inputs():
    assert names(cut(inputs="h.*", outputs="present.*").input) == ["h.0", "h.1"]


def test_a_glob_that_matches_nothing():
    with pytest.raises(planish.PlanishError, match=r"matches 'presnt\.\*'; did you mean 'present"):
        cut(outputs="presnt.*")
