"""`--strip-metadata`."""

import onnx
import pytest

import planish as api
from tests.helpers.onnx_text import parsed

SECRET = "/home/author/model.py"


def described():
    """A model with a doc string, and metadata, wherever ONNX has a place for them."""
    body = """a = Mul(x, w)
        y = If (c) <then_branch = t () => (float[2] p) { p = Elu <alpha = 2.0> (a) },
                    else_branch = e () => (float[2] q) { q = Neg(a) }>"""
    model = parsed("(float[2] x, bool c) => (float[2] y)", body, "float[2] w = {2, 3}")
    model.graph.value_info.append(onnx.helper.make_tensor_value_info("a", 1, [2]))
    describe(model.graph)
    model.doc_string = SECRET
    model.metadata_props.add(key="labels", value="cat,dog")
    return model


def describe(message):
    fields = message.DESCRIPTOR.fields_by_name
    for field, value in message.ListFields():
        if field.message_type:
            for inner in [value] if hasattr(value, "ListFields") else value:
                describe(inner)
    if "doc_string" in fields:
        message.doc_string = SECRET
    if "metadata_props" in fields:
        message.metadata_props.add(key="stack_trace", value=SECRET)


def test_all_but_the_models_own_metadata_goes():
    assert SECRET.encode() in api.optimize(described()).SerializeToString()
    stripped = api.optimize(described(), strip_metadata=True, check=True)
    assert SECRET.encode() not in stripped.SerializeToString()
    assert [(p.key, p.value) for p in stripped.metadata_props] == [("labels", "cat,dog")]


def test_a_vendors_op_keeps_its_attributes(planish, tmp_path):
    model = parsed("(float[2] x) => (float[2] y)", 'y = vendor.Op <doc_string = "mine"> (x)')
    describe(model.graph)
    onnx.save(model, tmp_path / "m.onnx")
    planish("optimize", tmp_path / "m.onnx", tmp_path / "o.onnx", "--strip-metadata")
    assert SECRET.encode() not in (tmp_path / "o.onnx").read_bytes()
    [attribute] = onnx.load(tmp_path / "o.onnx").graph.node[0].attribute
    assert (attribute.name, attribute.s) == ("doc_string", b"mine")


def test_functions_and_what_a_vendors_op_holds():
    more = """<domain: "vendor", opset_import: ["" : 18, "vendor" : 1]>
        F (a) => (b) { b = vendor.Op <table = float[1] {1}> (a) }"""
    body = "h = vendor.F(x) y = vendor.Run <body = b () => (float[2] p) { p = Neg(h) }> (h)"
    describe(model := parsed("(float[2] x) => (float[2] y)", body, more=more))
    del model.metadata_props[:]
    for disabled in ([], ["nn-inline-functions"]):
        stripped = api.optimize(model, strip_metadata=True, disable=disabled)
        assert SECRET.encode() not in stripped.SerializeToString()


SOURCES = f"""module attributes {{my.made_by = "{SECRET}"}} {{
func.func public @main(%x: tensor<4xf32> {{my.from = "{SECRET}:1"}} loc("x"("{SECRET}":1:1)))
    -> tensor<4xf32> {{
  %a = "stablehlo.tanh"(%x) : (tensor<4xf32>) -> tensor<4xf32>
    loc("first"(callsite("{SECRET}":3:4 at "{SECRET}":9:1)))
  %b = "stablehlo.exponential"(%a) : (tensor<4xf32>) -> tensor<4xf32> loc("f at {SECRET}:5")
  %y = nn.sin %b {{my.place = [loc("{SECRET}":6:1)], my.device = "npu"}} : tensor<4xf32>
    loc(fused["{SECRET}":6:1, "{SECRET}":7:1])
  return %y : tensor<4xf32> loc("{SECRET}":8:1)
}} loc("{SECRET}":1:1)
}} loc("{SECRET}":0:0)"""


@pytest.mark.parametrize(
    "flags", ["o.onnx", "o.onnxtxt", "o.mlir", "o.mlir --target linalg", "o.mlir --target tosa"]
)
def test_no_source_path_reaches_any_format(planish, tmp_path, flags):
    (source := tmp_path / "m.mlir").write_text(SOURCES)
    name, *target = flags.split()
    planish("optimize", source, output := tmp_path / name, *target)
    assert SECRET.encode() in output.read_bytes()
    planish("optimize", source, output, *target, "--strip-metadata")
    assert b"author" not in output.read_bytes() and b"first" in output.read_bytes()
    assert flags != "o.mlir" or 'my.device = "npu"' in output.read_text()
