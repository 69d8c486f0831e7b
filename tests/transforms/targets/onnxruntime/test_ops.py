"""ONNX Runtime's ops mean what that runtime computes, and pass through unchanged."""

import onnx
import pytest
from onnxruntime.capi.onnxruntime_pybind11_state import get_all_operator_schema

import planish
from planish.dialects import model, nn
from planish.dialects.fields import REQUIRED, OptionalOperand
from planish.dialects.inference import walk
from planish.formats import models
from planish.formats.onnx.mappings.microsoft import ROWS
from planish.formats.text.printer import print_module
from planish.formats.text.reader import parse_module
from planish.validation.rewrites.running import StrictInterpreter
from tests.helpers.conformance import assert_close
from tests.transforms.targets.onnxruntime.cases import MAKERS, SEEDS, build, vendor_model


def test_each_op_has_cases():
    assert set(MAKERS) == {row.op_type for row in ROWS}
    assert {row.op for row in ROWS} == {op for op in nn.OPS if issubclass(op, nn.VendorOp)}


@pytest.mark.parametrize("row", ROWS, ids=lambda row: row.op_type)
def test_operands_and_fields_follow_the_runtimes_schema(row):
    schemas = get_all_operator_schema()
    (schema,) = (s for s in schemas if (s.domain, s.name) == (row.domain, row.op_type))
    assert len(row.op.slots) <= len(schema.inputs)
    for slot, formal in zip(row.op.slots, schema.inputs, strict=False):
        assert not isinstance(slot, OptionalOperand) or formal.option.name == "Optional"
    declared = {row.renamed.get(name, name): value for name, value in schema.attributes.items()}
    for name, field in row.op.fields.items():
        assert declared[name].required == (field.default is REQUIRED)
        default = onnx.AttributeProto.FromString(declared[name]._default_value)
        if default.type:
            value = onnx.helper.get_attribute_value(default)
            assert field.is_default(row._field_value(name, value)), name


@pytest.mark.parametrize("op_type", MAKERS)
def test_types_and_values_are_the_runtimes(op_type):
    for seed in SEEDS:
        proto, feeds, expected = build(op_type, seed)
        module = models.load(proto)
        assert any(isinstance(op, nn.VendorOp) for op in walk(module)), seed
        results = StrictInterpreter().run(model.main_function(module), feeds)
        for pair in zip(results, expected, strict=True):
            assert_close(*pair, rtol=1e-4, atol=2e-3 if "Attention" in op_type else 1e-4)


@pytest.mark.parametrize("op_type", MAKERS)
def test_a_node_stays_as_it_is(op_type):
    for seed in SEEDS[:4]:
        proto = build(op_type, seed)[0]
        assert planish.optimize(proto).graph.node == proto.graph.node
    for tensor in proto.graph.initializer:  # text holds only small data itself
        info = onnx.helper.make_tensor_value_info(tensor.name, tensor.data_type, tensor.dims)
        proto.graph.input.append(info)
    proto.graph.ClearField("initializer")
    text = print_module(models.load(proto))
    assert "nn.microsoft_" in text
    assert models.to_proto(parse_module(text, "model.mlir")).graph.node == proto.graph.node


INPUTS = """float[B,S,32] x, float[B,T,32] other, float[32] g, float[B,S,2,3,16] packed,
    int32[B] last, int32 total, int64[B,S] at, float[9,16] table, float[32,96] w,
    int32[B,1,S,S] square, uint8[N,1,16] bytes, float[B,2,T,16] past, float[4,4] m"""


@pytest.mark.parametrize(
    "call",
    [
        "Gelu<unheard_of = 1>(x)",
        "QuickGelu<alpha = 1>(x)",
        "FusedMatMul<transA = 2>(m, m)",
        'FusedGemm<activation = "ScaledTanh">(m, m)',
        'FusedGemm<activation = "Elu", activation_beta = 1.0>(m, m)',
        'FusedGemm<activation = "LeakyRelu">(m, m)',
        "RotaryEmbedding<scale = 2.0>(x, at, table, table)",
        "RotaryEmbedding<is_packed_batching = 1>(x, at, table, table)",
        "Attention<num_heads = 2, do_rotary = 1>(x, w)",
        'Attention<num_heads = 2>(x, w, "", square)',
        "MultiHeadAttention<num_heads = 2>(packed)",
        "MultiHeadAttention<num_heads = 2, unidirectional = 1>(x, other, other)",
        'MultiHeadAttention<num_heads = 2>(x, x, x, "", "", "", past, past)',
        "MatMulNBits<K = 32, N = 32, block_size = 32>(x, bytes, g)",
        "MatMulNBits<K = 32, N = 32, block_size = 0>(x, bytes, g)",
        "z, y = SkipSimplifiedLayerNormalization(x, x, g)",
        """y, k, v = GroupQueryAttention<num_heads = 2, kv_num_heads = 2, smooth_softmax = 1>
            (x, x, x, past, past, last, total)""",
    ],
)
def test_a_form_whose_meaning_is_not_shown_stays_opaque(call):
    results, _, node = call.partition(" = ") if call[1] == "," else ("y", "", call)
    proto = vendor_model(f"({INPUTS}) => (float[] y)", f"{results} = com.microsoft.{node}")
    assert [type(op) for op in walk(models.load(proto)) if op.results] == [nn.Opaque]


def test_another_version_of_the_domain_stays_opaque():
    proto = vendor_model("(float[4] x) => (float[4] y)", "y = com.microsoft.Gelu(x)", version=2)
    assert [type(op) for op in walk(models.load(proto)) if op.results] == [nn.Opaque]


def test_the_graph_around_one_is_optimized():
    body = """a = com.microsoft.Gelu(x)  b = com.microsoft.Gelu(x)  c = com.microsoft.Gelu(k)
        s = Shape(a)  r = Reshape(b, s)  y = Mul(r, c)"""
    proto = vendor_model("(float[N,4] x) => (float[N,4] y)", body, "float[4] k = {1, 2, 3, 4}")
    assert [node.op_type for node in planish.optimize(proto).graph.node] == ["Gelu", "Gelu", "Mul"]
