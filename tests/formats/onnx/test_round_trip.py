"""What survives reading and writing, beyond the values that a model computes."""

import os
import subprocess
import sys

import numpy as np
import onnx
import pytest
from onnx import TensorProto, helper, numpy_helper

import planish
from planish.dialects import nn
from planish.dialects.inference import facts, walk
from planish.formats import models
from planish.formats.onnx.emission import why_unwritable
from planish.formats.onnx.versions import set_standard_opset
from tests.formats.onnx.models import op_types, parse, plain, rewritten, run
from tests.helpers import paths

CASES = paths.CASES


@pytest.mark.parametrize("opset", range(7, onnx.defs.onnx_opset_version() + 1))
def test_each_opset_is_kept(opset):
    model = parse("g (float[N,3] x) => (float[N,3] y) { a = Softmax(x)  y = Add(a, x) }", opset)
    result = planish.optimize(model)
    onnx.checker.check_model(result, full_check=True)
    assert (result.opset_import, op_types(result)) == (model.opset_import, ["Softmax", "Add"])


def test_every_description_survives():
    model = parse("""g (float["batch size",?,3] "é x") => (float["2*n",?,3] "y:0")
        <float["batch size",?,3] mid>
        { [first] mid = Add("é x", w)  ["/a b"] "y:0" = Relu(mid) }""")
    graph = model.graph
    graph.initializer.append(numpy_helper.from_array(np.ones(3, np.float32), "w"))
    values = [*graph.input, *graph.output, *graph.value_info]
    for index, owner in enumerate([model, graph, *graph.node, *graph.initializer, *values]):
        owner.doc_string = f"text {index}\n"
        owner.metadata_props.add(key="ключ", value=str(index))
    for value in values:
        value.type.denotation = "IMAGE"
        value.type.tensor_type.shape.dim[0].denotation = "DATA_BATCH"
    model.producer_name, model.model_version = "exporter", 7
    graph.quantization_annotation.add(tensor_name="mid")
    assert planish.optimize(model, value_info=True) == plain(model)


@pytest.mark.parametrize(
    "type",
    [
        "seq(float[N,2])",
        "optional(seq(int64[]))",
        "map(string, seq(float))",
        "sparse_tensor(float[4,4])",
        "opaque(vendor, handle)",
        'float[-1,"?",0]',
    ],
)
def test_any_type_passes_through_a_vendor_op(type):
    model = parse(f"g ({type} x) => ({type} y) {{ y = vendor.Op(x) }}", imports='"vendor": 3')
    assert planish.optimize(model) == plain(model)


def test_a_vendor_op_keeps_attributes_of_every_kind():
    model = parse('g (float[2] x) => (float[2] y) { y, "", z = Fused("", x) }')
    tensor = numpy_helper.from_array(np.arange(600, dtype=np.float32), "named")
    graph = parse("inner (float[1,12] x) => (float[1,12] y) { y = Neg(x) }").graph
    type = helper.make_tensor_type_proto(TensorProto.INT4, ["n"])
    sparse = helper.make_sparse_tensor(tensor, numpy_helper.from_array(np.arange(600)), [900])
    values = [-0.0, float("nan"), -(2**63), b"\xff", "é", tensor, graph, type, sparse]
    values += [[value, value] for value in values]
    attributes = [helper.make_attribute(f"a{i:02}", value) for i, value in enumerate(values)]
    attributes.append(helper.make_attribute("b", [], attr_type=onnx.AttributeProto.FLOATS))
    attributes.append(helper.make_attribute("c", 1, doc_string="why"))
    model.graph.node[0].attribute.extend(attributes)
    assert planish.optimize(model).SerializeToString() == plain(model).SerializeToString()


@pytest.mark.parametrize(
    "node", ["LayerNormalization<epsilon = 0.1>(x, x)", "Relu<extra = 1>(x)", "Elu<alpha = 1>(x)"]
)
def test_a_node_that_only_borrows_a_standard_name_is_kept(node):
    model = parse(f"g (float[2] x) => (float[2] y) {{ y = {node} }}", 11)
    assert planish.optimize(model) == plain(model)


def test_outputs_may_be_inputs_constants_or_each_other():
    model = parse("""g (float[2] x, float[2] d = {5, 6})
        => (float[2] x, float[2] c, float[2] d, float[2] y, float[2] y, float[2] c2, float[2] y2)
        <float[2] c = {1, 2}> { y = Add(x, d)  c2 = Identity(c)  y2 = Add(x, d) }""")
    result, x = planish.optimize(model), np.ones(2, np.float32)
    assert (result.graph.input, result.graph.output) == (model.graph.input, model.graph.output)
    for feeds in ({"x": x}, {"x": x, "d": x}):
        np.testing.assert_array_equal(run(result, **feeds), run(model, **feeds))


def test_nodes_may_come_in_any_order():
    model = parse("""g (float[2] x, bool c) => (float[2] y) {
        y = If(c) <then_branch = t () => (float[2] u) { u = Neg(v)  v = Abs(b) },
                   else_branch = e () => (float[2] w) { w = Abs(a) }>
        b = Sin(a)  a = Cos(x) }""")
    result = rewritten(model)
    onnx.checker.check_model(result, full_check=True)
    assert op_types(result) == ["Cos", "Sin", "If"]


def test_a_kept_function_survives_and_gives_its_calls_their_types():
    model = onnx.parser.parse_model((CASES / "functions-nest-and-overload.onnxtxt").read_text())
    result = planish.optimize(model, disable="nn-inline-functions", value_info=True)
    assert (result.functions, result.opset_import) == (model.functions, model.opset_import)
    types = {info.name: info.type for info in result.graph.value_info}
    assert types["a"] == types["b"] == model.graph.input[0].type


def test_inlining_drops_the_definitions_and_their_opset():
    result = planish.optimize(CASES / "functions-nest-and-overload.onnxtxt")
    assert not result.functions
    assert [entry.domain for entry in result.opset_import] == [""]


def test_a_function_is_read_at_its_own_opset():
    model = parse(
        """g (float[2,3] x) => (float[3] y) { y = local.Mean(x) }
        <domain: "local", opset_import: ["": 13]>
        Mean (v) => (r) { r = ReduceMean<axes = [0], keepdims = 0>(v) }""",
        imports='"local": 1',
    )
    x = np.arange(6, dtype=np.float32).reshape(2, 3)
    assert run(planish.optimize(model), x=x)[0].tolist() == [1.5, 2.5, 3.5]


def test_an_opaque_op_with_a_subgraph_gets_its_types():
    model = parse("""g (seq(float[N]) s, float[1] k) => (float[] y) <int64 i = {0}> {
        m = SequenceMap(s) <body = b (float[] v) => (int64[] w) { t = Add(k, k)  w = Shape(t) }>
        first = SequenceAt(m, i)  y = Cast<to = 1>(first) }""")
    (read,) = (op for op in walk(models.load(model)) if getattr(op, "op_type", "") == "SequenceAt")
    assert str(facts(read.result)) == "tensor<1xi64>"


def opaque(node, opset):
    model = parse(f"g (float[2,2] x, bfloat16[2,2] h) => (y) {{ {node} }}", opset)
    return next(op for op in walk(models.load(model)) if isinstance(op, nn.Opaque))


@pytest.mark.parametrize(
    ("node", "own", "same", "different"),
    [
        ("y = Det(x)", 11, [11, 21, 22], [10]),
        ("y = Det(h)", 22, [22], [21]),
        ("y = Det(x)", 22, [11], []),
        ("y = Unique(x)", 11, [12], [10]),
        ("y = Cast<to = 8>(x)", 9, [13, 21], [8]),
        ("y = Gelu(x)", 18, [19], [20]),
    ],
)
def test_an_opaque_op_moves_to_the_opsets_where_it_means_the_same(node, own, same, different):
    op = opaque(node, own)
    assert [opset for opset in (*same, *different) if why_unwritable(op, opset) is None] == same


def test_a_kept_function_follows_the_opset_as_far_as_it_can():
    model = parse(
        """g (float[2,2] x) => (float[2,2] y) { y = local.F(x) }
        <domain: "local", opset_import: ["": 13]>
        F (v) => (r) { m = ReduceMean<axes = [0]>(v)  a = Relu(v)  r = Add(a, m) }""",
        13,
        '"local": 1',
    )
    module = models.load(model)
    (call,) = (op for op in walk(module) if isinstance(op, nn.Opaque))
    assert why_unwritable(call, 17) is None
    assert "ReduceMean is different at opset 18" in why_unwritable(call, 18)
    set_standard_opset(module, 17)
    onnx.checker.check_model(models.to_proto(module), full_check=True)


def test_two_processes_write_the_same_bytes():
    script = """if True:
        import pathlib, planish, sys
        for case in sorted(pathlib.Path(sys.argv[1]).glob("[f-l]*.onnxtxt")):
            print(planish.optimize(case).SerializeToString())
    """
    outputs = {
        subprocess.check_output(
            [sys.executable, "-c", script, CASES], env=os.environ | {"PYTHONHASHSEED": seed}
        )
        for seed in "12"
    }
    assert len(outputs) == 1


def test_onnx_is_whole_when_imported_after_a_run():
    script = """if True:
        import planish, sys
        model = planish.optimize(sys.argv[1])
        import onnx
        onnx.checker.check_model(model)
        assert onnx.onnx_cpp2py_export and onnx.onnx_ml_pb2
    """
    subprocess.check_call([sys.executable, "-c", script, CASES / "unused-input-stays.onnxtxt"])


def test_a_passed_through_node_may_name_an_input_that_the_call_leaves_out():
    model = parse(
        """g (float[2] x) => (float[2] y) { y = local.f(x) }
        <domain: "local", opset_import: ["": 18]>
        f (a, split) => (b) {
            parts = SplitToSequence(a, split)  b = ConcatFromSequence<axis = 0>(parts) }""",
        imports='"local": 1',
    )
    assert run(planish.optimize(model), x=np.float32([1, 2]))[0].tolist() == [1, 2]
