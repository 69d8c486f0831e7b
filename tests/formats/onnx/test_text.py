"""ONNX's textual syntax."""

import numpy as np
import onnx
import pytest
from onnx import TensorProto, helper, numpy_helper

import planish
from planish.formats import models
from tests.formats.onnx.models import parse, plain, returning, rewritten
from tests.helpers import paths

CASES = sorted(paths.CASES.rglob("*.onnxtxt"))


def through_text(model, folder):
    models.save(models.load(model), folder / "model.onnxtxt")
    return plain(rewritten(folder / "model.onnxtxt"))


def test_the_cases_survive(tmp_path):
    for case in CASES:
        assert through_text(case, tmp_path) == plain(rewritten(rewritten(case))), case.name


@pytest.mark.parametrize("dtype", [np.float16, np.float32, np.float64])
def test_special_numbers_keep_their_bits(dtype, tmp_path):
    limits = np.finfo(dtype)
    numbers = np.array([0, np.inf, np.nan, limits.max, limits.smallest_subnormal, 1 / 3], dtype)
    model = returning(numpy_helper.from_array(np.stack([numbers, -numbers]), "w"))
    floats = [-0.0, float("-inf"), 1e-45, 1 / 3, 1e10]
    model.graph.node.append(helper.make_node("Op", [], ["y"], all=floats, one=-0.0))
    model.graph.output.add(name="y")
    assert through_text(model, tmp_path).SerializeToString() == model.SerializeToString()


@pytest.mark.parametrize("name", ["float", "seq", "inf", "nan_1", "1", 'a"\\b', "é #\r\n/"])
def test_any_name_survives(name, tmp_path):
    model = parse("g (float[N] x) => (y) { y = a.Op<k = 1>(x) }", imports='"a": 1')
    graph, node = model.graph, model.graph.node[0]
    graph.name = graph.output[0].name = graph.input[0].type.tensor_type.shape.dim[0].dim_param = (
        name
    )
    node.name = node.output[0] = node.op_type = node.overload = node.attribute[0].name = name
    node.domain = model.opset_import[1].domain = model.doc_string = name
    assert through_text(model, tmp_path) == plain(model)


def test_a_subgraph_may_have_any_name(tmp_path):
    model = parse("""g (bool c, float x) => (float y) { y = If(c) <
        then_branch = t () => (float a) { a = Neg(x) },
        else_branch = e () => (float b) { b = Abs(x) }> }""")
    for attribute, name in zip(model.graph.node[0].attribute, ["1/a", "inf"], strict=True):
        attribute.g.name = name
    branches = through_text(model, tmp_path).graph.node[0].attribute
    assert [branch.g.name for branch in branches] == ["_inf", "_1_a"]


def test_what_the_syntax_cannot_hold_is_refused(tmp_path):
    model = returning(TensorProto(name="w", data_type=TensorProto.STRING, string_data=[b"\xff"]))
    with pytest.raises(planish.PlanishError, match="cannot hold a string that is not UTF-8"):
        through_text(model, tmp_path)
    assert not list(tmp_path.iterdir())


def test_an_element_type_that_onnx_lacks_is_undefined(tmp_path):
    model = parse("g (float[2] x) => (float[2] x) {}")
    model.graph.input[0].type.tensor_type.elem_type = 64
    assert through_text(model, tmp_path).graph.input[0].type.tensor_type.elem_type == 0


def test_a_parse_error_gives_line_and_column(tmp_path):
    path = tmp_path / "bad.onnxtxt"
    path.write_text('<ir_version: 10>\ng (float x) => (float y) {\n  "é" = Neg(x]\n}', "utf-8")
    with pytest.raises(planish.PlanishError) as caught:
        planish.optimize(path)
    assert str(caught.value) == f"{path}:3:14: expected ')'"


@pytest.mark.parametrize("line_end", ["\r\n", "\r"])
def test_other_line_ends_and_a_byte_order_mark_read_the_same(line_end, tmp_path):
    path = tmp_path / "MODEL.ONNXTXT"
    path.write_text(CASES[0].read_text(), "utf-8-sig", newline=line_end)
    assert planish.optimize(path) == planish.optimize(onnx.parser.parse_model(CASES[0].read_text()))
