"""`--standard-ops`, and the other targets that refuse ONNX Runtime's ops."""

import warnings

import numpy as np
import onnx
import onnxruntime
import pytest
from onnx import TensorProto, numpy_helper

import planish
from planish.dialects import model, nn
from planish.dialects.inference import walk
from planish.dialects.weights import InMemory
from planish.formats import models
from planish.formats.text.printer import print_module
from planish.transforms.rewrite.run import Run
from planish.transforms.rewrite.scheduler import Pipeline
from tests.helpers.conformance import assert_close, run_in_runtime
from tests.helpers.fitting import command, op_types, run
from tests.helpers.programs import need
from tests.oracles import mlir_runner
from tests.transforms.targets.onnxruntime.cases import (
    MAKERS,
    SEEDS,
    Draw,
    build,
    decoder,
    vendor_model,
)

MODES = ({}, {"max_opset": 23}, {"opset": 13}, {"opset": 18}, {"opset": 25})


def standard(proto, **options):
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        return planish.optimize(proto, standard_ops=True, **options)


def imports(proto):
    return {entry.domain: entry.version for entry in proto.opset_import}


def weight_bytes(proto):
    return sum(len(tensor.raw_data) for tensor in proto.graph.initializer)


def assert_all_close(results, expected, tolerance=2e-3):
    for pair in zip(results, expected, strict=True):
        assert_close(*pair, rtol=tolerance, atol=tolerance)


def step(new, past, lengths):
    """The inputs of `decoder`, for sequences of these lengths."""
    random, batch = np.random.default_rng(0), len(lengths)
    mask = np.int64(np.arange(past + new) < np.array(lengths)[:, None])
    caches = [random.standard_normal((batch, 2, past, 16), np.float32) for _ in range(4)]
    return [random.integers(0, 256, (batch, new)), mask, *caches]


@pytest.mark.slow
@pytest.mark.parametrize("op_type", MAKERS)
def test_standard_ops_compute_the_same(op_type):
    for seed in SEEDS[: len(SEEDS) // 3]:
        proto, feeds, expected = build(op_type, seed)
        result = standard(proto, **MODES[seed % len(MODES)])
        assert list(imports(result)) == [""]
        assert_all_close(run(result, *feeds), expected, 2e-3 if "Attention" in op_type else 1e-4)


@pytest.mark.parametrize("op_type", ["MatMulNBits", "GatherBlockQuantized", "GroupQueryAttention"])
def test_they_lower_to_linalg(op_type):
    proto, feeds, expected = build(op_type, 1)
    for info, array in zip(proto.graph.input, feeds, strict=True):
        for dim, size in zip(info.type.tensor_type.shape.dim, array.shape, strict=True):
            dim.dim_value = size
    module = models.load(proto)
    function = model.main_function(module).clone()
    Pipeline(target="linalg").run_alone(module, Run())
    need("mlir-runner-22", "mlir-runner")
    (results,) = mlir_runner.run(print_module(module), [(function, feeds)])
    assert_all_close([bits.view(np.float32) for bits in results], expected)


@pytest.mark.parametrize(("options", "opset"), [({}, 21), ({"opset": 14}, 14), (MODES[1], 23)])
def test_a_decoder_matches_and_keeps_its_size(options, opset):
    before = decoder(level=0)
    after = standard(before, **options)
    assert imports(after) == {"": opset}
    assert weight_bytes(after) < 1.05 * weight_bytes(before)
    for inputs in (step(5, 0, [5, 2]), step(1, 6, [7, 3, 4]), step(3, 4, [7])):
        assert_all_close(run(after, *inputs), run_in_runtime(before, inputs), 1e-4)


@pytest.mark.slow
def test_layers_share_their_masks_and_positions():
    one, two = (op_types(standard(decoder(layers), max_opset=23)) for layers in (1, 2))
    assert (two["Attention"], two["RotaryEmbedding"], two["RMSNormalization"]) == (2, 4, 3)
    assert {"Range", "Where", "Shape", "Expand"}.isdisjoint(two - one)


def test_the_runtime_fuses_the_products_that_rounded_before(tmp_path):
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_ENABLE_EXTENDED
    options.optimized_model_filepath = str(tmp_path / "fused.onnx")

    def fused(proto):
        onnxruntime.InferenceSession(proto.SerializeToString(), options)
        return op_types(onnx.load(options.optimized_model_filepath))["MatMulNBits"]

    assert fused(standard(decoder(1, level=4))) == 3
    assert fused(standard(decoder(1, level=0))) == 0
    assert fused(standard(decoder(1, level=0), enable="matmul-nbits-to-dequantize")) == 3


@pytest.mark.parametrize("options", [{}, {"opset": 18}, {"max_opset": 23}], ids=str)
@pytest.mark.parametrize("level", [0, 4])
@pytest.mark.parametrize("zero_points", ["", ", zeros"])
@pytest.mark.parametrize("bits", [2, 4, 8])
def test_weights_keep_their_bits_in_a_model_that_tract_loads(bits, zero_points, level, options):
    """Tract has MatMulNBits, but no narrow types and no scales for blocks."""
    sizes = f"K = 256, N = 512, bits = {bits}, block_size = 32, accuracy_level = {level}"
    body = f"y = com.microsoft.MatMulNBits<{sizes}>(x, w, scales{zero_points})"
    before, random = vendor_model("(float[n,256] x) => (float[n,512] y)", body), Draw(0)
    before.opset_import[0].version = 18
    constants = {"w": random.bytes(512, 8, 4 * bits), "scales": random.floats(512, 8) / 2**bits}
    constants |= {"zeros": random.bytes(512, bits)} if zero_points else {}
    before.graph.initializer.extend(numpy_helper.from_array(a, n) for n, a in constants.items())
    after, x = standard(before, **options), random.floats(3, 256)
    # Below opset 25, two bits are unpacked to bytes, and each block then needs a zero point.
    assert weight_bytes(after) < 1.01 * weight_bytes(before) + (512 * 8 if bits == 2 else 0)
    assert ("DequantizeLinear" in op_types(after)) == (level == 4 and "opset" not in options)
    (result,), (expected,) = run(after, x), run_in_runtime(before, [x])
    assert np.linalg.norm(result - expected) < (0.02 if level else 1e-5) * np.linalg.norm(expected)


def test_the_check_passes_and_the_new_opset_is_named(tmp_path, capsys):
    assert imports(command(tmp_path, decoder(1), "--standard-ops", "--check")) == {"": 21}
    assert "raises the opset from 14 to 21" in capsys.readouterr().err


def test_the_opset_rises_only_where_it_must():
    assert imports(standard(build("BiasGelu", 0, opset=11)[0])) == {"": 11}
    assert imports(standard(decoder(1), max_opset=17)) == {"": 14}


def test_no_large_weight_is_computed_before_it_is_written():
    module = models.load(decoder(1, hidden=128))
    own = {id(op.value) for op in walk(module) if isinstance(op, nn.Constant)}
    Pipeline(standard_ops=True).run_alone(module, Run())
    new = [op.value for op in walk(module) if isinstance(op, nn.Constant)]
    large = [weights for weights in new if not weights.is_small and id(weights) not in own]
    assert large and not any(isinstance(weights, InMemory) for weights in large)


def test_fixed_shapes_do_not_widen_the_weights():
    after = standard(decoder(1, level=0), dim={"batch": 1, "new": 1, "past": 3, "total": 4})
    large = (tensor for tensor in after.graph.initializer if np.prod(tensor.dims) >= 64 * 64)
    assert {tensor.data_type for tensor in large} == {TensorProto.INT4, TensorProto.UINT8}


def in_fp16(proto):
    for tensor in (t for t in proto.graph.initializer if t.data_type == TensorProto.FLOAT):
        data = numpy_helper.to_array(tensor).astype(np.float16)
        tensor.CopyFrom(numpy_helper.from_array(data, tensor.name))
    for info in (*proto.graph.input, *proto.graph.output):
        if info.type.tensor_type.elem_type == TensorProto.FLOAT:
            info.type.tensor_type.elem_type = TensorProto.FLOAT16
    return proto


@pytest.mark.parametrize("options", MODES[:2])
def test_a_decoder_in_16_bits_matches(options):
    before = in_fp16(decoder(level=0))
    inputs = [x.astype(np.float16) if x.dtype.kind == "f" else x for x in step(1, 6, [7, 3])]
    assert_all_close(
        run(standard(before, **options), *inputs), run_in_runtime(before, inputs), 0.03
    )


def test_dtype_leaves_them_in_their_own_type():
    before, inputs = decoder(level=0), step(5, 0, [5])
    with pytest.warns(UserWarning, match="kept in 32 bits"):
        after = planish.optimize(before, dtype="fp16")
    assert_all_close(run_in_runtime(after, inputs), run_in_runtime(before, inputs), 0.03)


def test_ops_without_a_decomposition_are_listed_together():
    body = "a = com.microsoft.Inverse(x)  b = com.microsoft.Gelu(x)  y = com.microsoft.CDist(a, b)"
    with pytest.raises(planish.PlanishError, match=r"(?s)2 ops have no form.*Inverse.*CDist"):
        standard(vendor_model("(float[2,2] x) => (float[2,2] y)", body))


def test_a_profile_keeps_those_that_it_lists(tmp_path):
    profile = tmp_path / "npu.toml"
    profile.write_text('ops = ["SimplifiedLayerNormalization", "Mul", "Sigmoid"]')
    body = "a = SimplifiedLayerNormalization(x, g)  y = com.microsoft.QuickGelu<alpha = 1.0>(a)"
    result = planish.optimize(
        vendor_model("(float[2] x, float[2] g) => (float[2] y)", body), target=profile
    )
    assert list(op_types(result)) == ["SimplifiedLayerNormalization", "Sigmoid", "Mul"]


def test_a_profile_without_integers_gets_float_weights(tmp_path):
    profile = tmp_path / "npu.toml"
    profile.write_text('ops = ["MatMul", "Add", "Mul", "Sub", "Reshape"]\ndtypes = ["float32"]')
    for seed in range(4):
        proto, feeds, expected = build("MatMulNBits", seed)
        assert_all_close(run(planish.optimize(proto, target=profile), *feeds), expected)
