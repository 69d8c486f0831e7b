"""`--target onnxruntime-cuda` leaves no op to the CPU. No test here needs a GPU."""

import json

import numpy as np
import onnx
import pytest

from planish import PlanishError, optimize, quantize
from planish.execution import engine_names
from planish.execution.runtime import cuda_works
from planish.transforms.targets.profile.limits import is_standard
from planish.transforms.targets.profile.reader import read_profile
from tests.helpers.fitting import normal, op_types, parse, run
from tests.oracles.cuda_placement import KERNELS, on_the_cpu

pytestmark = pytest.mark.filterwarnings("ignore:ranges were not measured", "ignore:clamped")

CUDA = "onnxruntime-cuda"
FITTED = {"target": CUDA, "value_info": True, "check": False}
IDS = np.array([[5, -(2**62) - 3, 2**62 + 1, 2**62 + 1], [2**62, 2**62 + 1, -7, 0]])
GELU = """a = Div(x, root) e = Erf(a) g = Add(e, one) p = Mul(x, g) h = Mul(p, half)"""
GELU_CONSTANTS = "<float root = {1.4142135}, float one = {1}, float half = {0.5}>"


def opset_of(model):
    return next(each.version for each in model.opset_import if not each.domain)


def block():
    """A table, two products and a normalisation after a residual sum."""
    text = """(int64[n, l] ids) => (float[n, l, 64] y) {
      x = Gather(table, ids) a = MatMul(x, up) r = Relu(a) d = MatMul(r, down) s = Add(x, d)
      y = LayerNormalization(s, scale) }"""
    shapes = {"table": (100, 64), "up": (64, 128), "down": (128, 64), "scale": (64,)}
    return parse(text, **{name: normal(*shape) / 8 for name, shape in shapes.items()})


NO_KERNEL = {
    "a function": ("(float[2, 4] x) => (float[2, 4] y) { y = Mish(x) }", 18, normal(2, 4)),
    "booleans": (
        "(bool[2, 4] x) => (bool[2, 8] y) <int64[2] r = {1, 2}> { y = Tile(x, r) }",
        17,
        IDS > 0,
    ),
    "index of integers": (
        "(int64[2, 4] x) => (int64[2] y) { y = ArgMax<axis = 1, keepdims = 0>(x) }",
        17,
        IDS,
    ),
    "last index": (
        "(int64[2, 4] x) => (int64[2, 1] y) { y = ArgMax<axis = 1, select_last_index = 1>(x) }",
        17,
        IDS,
    ),
    "padded integers": (
        """(int64[2, l] x) => (int64[2, ?] y) <int64[3] z = {0, 0, 0}, int64 fill = {-9}> {
          l = Shape<start = 1>(x) p = Concat<axis = 0>(z, l) y = Pad(x, p, fill) }""",
        17,
        IDS,
    ),
    "a kernel that ends before the opset": (
        "(float[1, 1, 4] x) => (float[1, 1, 3] y) { y = MaxPool<kernel_shape = [2]>(x) }",
        22,
        normal(1, 1, 4),
    ),
}


@pytest.mark.parametrize("name", NO_KERNEL)
def test_an_op_without_a_kernel_is_respelled(name):
    text, opset, x = NO_KERNEL[name]
    model = parse(text, opset)
    result = optimize(model, **FITTED)
    assert on_the_cpu(model) and not on_the_cpu(result)
    compare = np.testing.assert_allclose if x.dtype.kind == "f" else np.testing.assert_array_equal
    compare(run(result, x)[0], run(model, x)[0], **({"atol": 1e-6} if x.dtype.kind == "f" else {}))


@pytest.mark.parametrize(
    "attributes",
    ["pads = [0, 1]", "pads = [2, 1], output_padding = [1]", 'auto_pad = "SAME_LOWER"'],
)
def test_a_transposed_convolution_gets_even_pads(attributes):
    body = f"y = ConvTranspose<strides = [2], {attributes}>(x, w)"
    model = parse(f"(float[1, 2, l] x) => (float[1, 2, ?] y) {{ {body} }}", w=normal(2, 2, 3))
    result, x = optimize(model, **FITTED), normal(1, 2, 5)
    given = {each.name: each for each in result.graph.node[0].attribute}
    assert given["auto_pad"].s == b"NOTSET" and len(set(given["pads"].ints)) == 1
    np.testing.assert_allclose(run(result, x)[0], run(model, x)[0], atol=1e-6)


@pytest.mark.parametrize(
    ("attributes", "stays"),
    [
        ("", False),
        (", linear_before_reset = 1", True),
        (", linear_before_reset = 1, clip = 1.0", False),
    ],
)
def test_only_the_gru_that_cudnn_has_stays(attributes, stays):
    body = f"y = GRU<hidden_size = 2{attributes}>(x, w, r)"
    weights = {"w": normal(1, 6, 3), "r": normal(1, 6, 2)}
    model = parse(f"(float[l, 1, 3] x) => (float[l, 1, 1, 2] y) {{ {body} }}", **weights)
    result, x = optimize(model, **FITTED), normal(4, 1, 3)
    assert ("GRU" in op_types(result)) == stays and not on_the_cpu(result)
    np.testing.assert_allclose(run(result, x)[0], run(model, x)[0], atol=1e-5)


def test_what_has_no_other_form_is_refused_with_the_cause():
    model = parse("(float[4] x) => (float[4] y) { y = Acos(x) }")
    with pytest.raises(PlanishError, match="Acos 'y': the CUDA provider has no Acos"):
        optimize(model, **FITTED)


def test_only_arithmetic_on_sizes_may_stay_on_the_host():
    sizes = "(float[a, b] x) => (int64[1] y) { s = Shape(x) y = ReduceProd(s) }"
    assert not op_types(optimize(parse(sizes), **FITTED)).keys() & {"Slice", "Mul"}
    data = "(int64[2] x) => (int64[1] y) { y = ReduceProd(x) }"
    assert "ReduceProd" not in op_types(optimize(parse(data), **FITTED))


def test_the_opset_rises_only_while_each_op_keeps_its_kernel():
    body = f"{GELU} y = MaxPool<kernel_shape = [2]>(h)"
    model = parse(f"(float[1, 2, 4] x) => (float[1, 2, 3] y) {GELU_CONSTANTS} {{ {body} }}")
    result = optimize(model, max_opset=23, **FITTED)
    assert (opset_of(result), op_types(result)) == (20, {"Gelu": 1, "MaxPool": 1})


@pytest.mark.parametrize("options", [{}, {"dtype": "fp16"}, {"dtype": "fp16", "max_opset": 23}])
def test_a_block_stays_on_the_device(options):
    result = optimize(block(), **FITTED, **options)
    assert op_types(result)["SkipLayerNormalization"] == 1 and not on_the_cpu(result)


@pytest.mark.parametrize("options", [{}, {"bits": 4}, {"static": True}])
def test_a_quantised_block_stays_on_the_device(options):
    data = [{"ids": np.arange(i, i + 16)[None]} for i in range(8)] if "static" in options else None
    result = quantize(block(), data, target=CUDA, check=False, **options)
    assert result.ByteSize() < block().ByteSize() / 2 and not on_the_cpu(result)


def test_the_oracle_sees_the_usual_8_bits_fall_back():
    assert "MatMulInteger" in on_the_cpu(quantize(block()))


@pytest.mark.parametrize("options", [{}, {"dtype": "fp16", "max_opset": 23, "skip_padding": True}])
def test_a_published_encoder_stays_on_the_device(minilm, options):
    assert not on_the_cpu(optimize(minilm, **FITTED, **options))


def test_the_profile_lists_the_vendors_ops_of_the_table():
    listed = {name for name, kernels in KERNELS.items() if kernels and not is_standard(name)}
    assert set(read_profile(CUDA).vendor_ops) == listed


@pytest.fixture
def report(planish, tmp_path, monkeypatch):
    without_gpu = engine_names.RUNTIMES[CUDA]._replace(packages=())
    monkeypatch.setitem(engine_names.RUNTIMES, CUDA, without_gpu)
    onnx.save(block(), source := tmp_path / "in.onnx")

    def report(command, *flags):
        arguments = source, "-o", tmp_path / "out.onnx", "--json", *flags
        return json.loads(planish(command, *arguments).out)

    return report


def test_the_report_suggests_16_bits_and_claims_no_trial(report):
    found = report("optimize", "--target", CUDA)
    assert found["dtype_hint"] == "fp16" and not found["trial"]["tried"]
    assert report("optimize", "--target", CUDA, "--dtype", "fp16")["dtype_hint"] is None
    assert report("optimize")["dtype_hint"] is None


def test_quantising_reports_no_time_from_the_cpu(report):
    notes = report("quantize", "--target", CUDA)["notes"]
    assert any("CUDA provider" in note and "nothing was timed" in note for note in notes)


@pytest.mark.skipif(bool(engine_names.installed_version(CUDA)), reason="it needs the CPU's package")
def test_the_cpu_never_stands_in_for_the_device():
    assert not cuda_works()
