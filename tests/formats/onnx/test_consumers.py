"""What the writer spells out for other tools, and what it keeps from them."""

import onnx
import pytest

import planish
from planish.formats.onnx.proto.schemas import default_attributes
from planish.formats.onnx.writer import REJECTED
from tests.helpers.fitting import command, normal, parse, ports


def attribute_names(proto):
    return {node.op_type: sorted(a.name for a in node.attribute) for node in proto.graph.node}


@pytest.mark.parametrize("suffix", [".onnx", ".mlir"])
def test_defaults_are_written(planish, tmp_path, suffix):
    body = "{ a = Softmax (x) b = Celu (a) y = Elu <alpha = 1.0> (b) }"
    onnx.save(parse(f"(float[2, 3] x) => (float[2, 3] y) {body}"), tmp_path / "in.onnx")
    planish("optimize", tmp_path / "in.onnx", tmp_path / f"between{suffix}")
    planish("optimize", tmp_path / f"between{suffix}", tmp_path / "out.onnx")
    written = attribute_names(onnx.load(tmp_path / "out.onnx"))
    assert written == {"Softmax": ["axis"], "Celu": ["alpha"], "Elu": ["alpha"]}


def test_a_resize_always_has_its_mode():
    body = "<float[2] s = {1, 2}> { y = Resize (x, , s) }"
    model = parse(f"(float[2, 3] x) => (float[2, 6] y) {body}")
    assert "mode" in attribute_names(planish.optimize(model))["Resize"]


def test_a_default_that_a_runtime_rejects_is_left_out():
    body = '<int64[1, 1] i = {1}> { y = ScatterND <reduction = "none"> (x, i, u) }'
    model = parse(f"(float[3, 2] x, float[1, 2] u) => (float[3, 2] y) {body}")
    assert attribute_names(planish.optimize(model)) == {"ScatterND": []}
    for op_type, name in REJECTED:
        assert name in default_attributes(op_type, onnx.defs.onnx_opset_version())


def test_inner_sizes_are_named_only_on_request(tmp_path):
    model = parse("(float[n, 3] x) => (float[n, 3] y) { a = Exp (x) y = Sin (a) }")
    (inner,) = command(tmp_path, model).graph.value_info
    assert [dim.WhichOneof("value") for dim in inner.type.tensor_type.shape.dim] == [
        None,
        "dim_value",
    ]
    assert ports(command(tmp_path, model, "--value-info").graph.value_info) == ["a:float[n,3]"]
    assert ports(planish.optimize(model, value_info=True).graph.value_info) == ["a:float[n,3]"]


def test_a_number_that_only_a_broadcast_implies_is_not_written():
    body = "{ a = Add (x, c) b = Exp (a) y = Sin (b) }"
    result = planish.optimize(parse(f"(float[n] x) => (float[?] y) {body}", c=normal(3)))
    sizes = [dim for info in result.graph.value_info for dim in info.type.tensor_type.shape.dim]
    assert [dim.WhichOneof("value") for dim in sizes] == [None, None]
