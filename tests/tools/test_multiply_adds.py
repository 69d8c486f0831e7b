"""The multiply-adds of `planish inspect`, against counts worked out from the definitions."""

import json

import onnx
import pytest

from tests.helpers.onnx_text import parsed

WEIGHT_4_BITS = "uint8[5, 2, 8] w, float[10] s"
CACHE = "float[2, 2, 4, 8] pk, float[2, 2, 4, 8] pv"

# The inputs, the nodes, and the count.
CASES = [
    ("float[2, 3, 4] a, float[4, 5] b", "y = MatMul(a, b)", 2 * 3 * 4 * 5),
    ("float[3, 4] a, float[4] b", "y = MatMul(a, b)", 3 * 4),
    ("float[4, 3] a, float[5, 4] b", "y = Gemm <transA = 1, transB = 1> (a, b)", 3 * 4 * 5),
    ("uint8[3, 4] a, uint8[4, 5] b", "y = MatMulInteger(a, b)", 3 * 4 * 5),
    ("float[1, 4, 8] x, float[6, 2, 3] w", "y = Conv <group = 2> (x, w)", 6 * 6 * 2 * 3),
    ("float[1, 4, 8] x, float[4, 5, 3] w", "y = ConvTranspose <strides = [2]> (x, w)", 32 * 15),
    (
        "float[2, 3, 4] a, float[2, 4, 5] b",
        'y = Einsum <equation = "...ij,...jk->...ik"> (a, b)',
        120,
    ),
    (
        "float[7, 2, 3] x, float[1, 20, 3] w, float[1, 20, 5] r",
        "y = LSTM <hidden_size = 5> (x, w, r)",
        7 * 2 * 20 * (3 + 5),
    ),
    (
        f"float[2, 4, 3, 8] q, float[2, 2, 3, 8] k, {CACHE}",
        'y, a, b = Attention(q, k, k, "", pk, pv)',
        2 * 4 * 3 * (4 + 3) * (8 + 8),
    ),
    (
        "float[2, 3, 16] q, float[2, 5, 16] k, float[2, 5, 6] v",
        "y = Attention <q_num_heads = 2, kv_num_heads = 2> (q, k, v)",
        2 * 3 * 5 * (16 + 6),
    ),
    (
        f"float[3, 32] x, {WEIGHT_4_BITS}",
        "y = com.microsoft.MatMulNBits <K = 32, N = 5, bits = 4, block_size = 16> (x, w, s)",
        3 * 32 * 5,
    ),
    ("float[4, 3] a, float[4, 5] b", "y = com.microsoft.FusedMatMul <transA = 1> (a, b)", 60),
    (
        "float[3, 4] a, float[4, 5] b",
        'y = com.microsoft.FusedGemm <activation = "Relu"> (a, b)',
        60,
    ),
    (
        "float[1, 4, 8, 8] x, float[6, 4, 3, 3] w",
        'y = com.microsoft.FusedConv <activation = "Relu"> (x, w)',
        6 * 6 * 6 * 4 * 3 * 3,
    ),
    (
        "float[3, 4] a, int8[4, 5] b, float s",
        "y = com.microsoft.DynamicQuantizeMatMul(a, b, s)",
        60,
    ),
    (
        "uint8[3, 4] a, int8[4, 5] b, float s",
        "y = com.microsoft.MatMulIntegerToFloat(a, b, s, s)",
        60,
    ),
    (
        "float[2, 3, 8] x, float[8, 24] w, float[24] b",
        "y = com.microsoft.Attention <num_heads = 2> (x, w, b)",
        2 * 3 * (8 * 24 + 3 * (8 + 8)),
    ),
    (
        f"float[2, 3, 16] q, {CACHE}",
        'y, a, b = com.microsoft.MultiHeadAttention <num_heads = 2> (q, q, q, "", "", "", pk, pv)',
        2 * 3 * (4 + 3) * (16 + 16),
    ),
    (
        f"float[2, 1, 32] q, float[2, 1, 16] k, {CACHE}, int32[2] last",
        """total = Constant <value = int32 {5}> ()
        y, a, b = com.microsoft.GroupQueryAttention <num_heads = 4, kv_num_heads = 2>
            (q, k, k, pk, pv, last, total)""",
        2 * 5 * (32 + 32),
    ),
    (
        "bool c, float[2, 2] a, float[2, 9] b",
        """y = If (c) <then_branch = t () => (float[2, 2] p) { p = MatMul(a, a) },
                       else_branch = e () => (float[2, 9] q) { q = MatMul(a, b) }>""",
        2 * 2 * 9,
    ),
    (
        "float[2, 2] a",
        """n = Constant <value = int64 {7}> ()
        y = Loop (n, "", a) <body = b (int64 i, bool c, float[2, 2] h) => (bool d, float[2, 2] g)
            { d = Identity(c) g = MatMul(h, a) }>""",
        7 * 8,
    ),
    ("float[3] x", "y = Exp(x)", 0),
]


@pytest.fixture
def model(tmp_path):
    def save(inputs, body, **options):
        proto = parsed(f"({inputs}) => (y)", body, opset=23, **options)
        proto.opset_import.add(domain="com.microsoft", version=1)
        onnx.save(proto, tmp_path / "m.onnx")
        return tmp_path / "m.onnx"

    return save


def cost(planish, path, *flags):
    return json.loads(planish("inspect", path, "--json", *flags).out)["multiply_adds"]


@pytest.mark.parametrize(("inputs", "body", "count"), CASES, ids=range(len(CASES)))
def test_each_op(planish, model, inputs, body, count):
    found = cost(planish, model(inputs, body))
    assert (found["total"], found["not_counted"]) == (count, {})


@pytest.fixture
def two_products(model):
    inputs = "float[batch, seq, 4] x, float[4, 6] w, float[batch, 6, seq] k"
    return model(inputs, "h = MatMul(x, w) y = MatMul(h, k)")


def test_a_formula(planish, two_products):
    found = cost(planish, two_products)
    assert (found["total"], found["dims"]) == ("6*batch*seq*(seq + 4)", ["batch", "seq"])
    assert [op["name"] for op in found["costliest"]] == ["y", "h"]
    assert "add --dim batch=N,seq=N" in planish("inspect", two_products).out


def test_at_given_sizes(planish, two_products):
    assert cost(planish, two_products, "--dim", "batch=2")["total"] == "12*seq*(seq + 4)"
    text = " ".join(planish("inspect", two_products, "--dim", "batch=100,seq=1").out.split())
    assert "Multiply-adds: 3,000" in text and "h MatMul 2,400 80.0% y MatMul 600 20.0%" in text
    assert "no dimension 'sq'" in planish("inspect", two_products, "--dim", "sq=1", status=1).err


def test_what_is_not_known_is_named(planish, model):
    path = model("float[2, 2] a", "h = MatMul(a, a) v = vendor.Op(h) y = MatMul(v, a)")
    text = planish("inspect", path).out
    assert "Multiply-adds: at least 8" in text and "is not known: 1 Op, 1 MatMul" in text


def test_each_call_of_a_function_counts(planish, model):
    square = '<domain: "vendor", opset_import: ["" : 23]> Square (a) => (b) { b = MatMul(a, a) }'
    path = model("float[2, 2] a", "h = vendor.Square(a) y = vendor.Square(h)", more=square)
    assert cost(planish, path)["total"] == 16
