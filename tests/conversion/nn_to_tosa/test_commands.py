"""`--target tosa`, from an ONNX file to Vela."""

from functools import partial

import numpy as np
import onnx
import onnxruntime
import pytest
from onnxruntime import quantization

import planish as api
from tests.conversion.nn_to_tosa.reference import count, need_tools
from tests.helpers.fitting import parse
from tests.helpers.onnx_text import saved
from tests.oracles import arm, tosa_models
from tests.quantization.models import convolutional, images, mobile, weights

TOSA = ("--target", "tosa", "--dim", "batch=1")
HELD_OUT = images(6, seed=1)["x"]


def u_net():
    return parse(
        """(float[batch, 3, 8, 8] x) => (float[batch, 4, 8, 8] y) {
          a = Conv<pads = [1, 1, 1, 1]>(x, first)
          gate = Sigmoid(a)
          b = Mul(a, gate)
          c = MaxPool<kernel_shape = [2, 2], strides = [2, 2]>(b)
          d = ConvTranspose<strides = [2, 2]>(c, up)
          e = LeakyRelu(d)
          f = Concat<axis = 1>(b, e)
          g = Conv(f, last)
          y = Softmax<axis = 1>(g)
        }""",
        13,
        first=weights(16, 3, 3, 3),
        up=weights(16, 16, 2, 2),
        last=weights(4, 32, 1, 1),
    )


@pytest.fixture
def source(tmp_path):
    onnx.save(convolutional(), path := tmp_path / "cnn.onnx")
    np.savez(tmp_path / "data.npz", **images())
    return path


def on_runtime(path):
    return np.concatenate([tosa_models.on_runtime(path, {"x": x[None]})[0] for x in HELD_OUT])


def test_floats_through_iree_with_no_transpose(planish, source, tmp_path):
    need_tools()
    planish("optimize", source, *TOSA, "--layout", "nhwc", "-o", text := tmp_path / "out.mlir")
    arm.validate(text)
    assert count(text, "transpose") == 0
    assert '@main(%x: tensor<1x8x8x3xf32> {planish.name = "x"}' in text.read_text()
    results = tosa_models.through_iree(
        text, [np.ascontiguousarray(HELD_OUT[:1].transpose(0, 2, 3, 1))], 1
    )
    assert tosa_models.error(results, [on_runtime(source)[:1]]) < 1e-5


@pytest.mark.parametrize("model", [convolutional, u_net, partial(mobile, "hard")])
def test_a_quantized_model_runs_wholly_on_the_npu(planish, source, tmp_path, model):
    need_tools()
    onnx.save(model(), source)
    data, text, own = (tmp_path / name for name in ("data.npz", "out.mlir", "out.onnx"))
    said = planish("quantize", source, *TOSA, "--data", data, "--convert-interface", "-o", text)
    planish("quantize", source, "--static", "--convert-interface", "--data", data, "-o", own)
    arm.validate(text)
    assert not said.err
    assert "xf32" not in text.read_text()
    floats = [on_runtime(source)]
    error = tosa_models.error([tosa_models.run_in_bytes(text, HELD_OUT)], floats)
    assert error < 1.2 * tosa_models.error([on_runtime(own)], floats)
    assert arm.placement(arm.serialized(text))["CPU"] == 0


def test_preprocessing_stands_behind_the_8_bit_input(planish, source, tmp_path):
    np.savez(data := tmp_path / "raw.npz", x=images()["x"].transpose(0, 2, 3, 1) * 50 + 120)
    flags = (
        "--layout",
        "nhwc",
        "--mean",
        "120,110,100",
        "--scale",
        "50,55,60",
        "--convert-interface",
    )
    planish("quantize", source, *TOSA, "--data", data, *flags, "-o", text := tmp_path / "out.mlir")
    assert "xf32" not in text.read_text()
    assert count(text, "transpose") == 0


@pytest.mark.parametrize("format", ["QDQ", "QOperator"])
@pytest.mark.parametrize("activations", ["QInt8", "QUInt8"])
def test_another_tools_quantization(planish, source, tmp_path, format, activations):
    need_tools()
    onnx.save(u_net(), source)
    samples = iter({"x": x[None]} for x in images()["x"])
    reader = type("Reader", (), {"get_next": lambda self: next(samples, None)})()
    quantization.quantize_static(
        source,
        theirs := tmp_path / "theirs.onnx",
        reader,
        quantization.QuantFormat[format],
        op_types_to_quantize=["Conv"] if format == "QOperator" else None,
        per_channel=True,
        activation_type=quantization.QuantType[activations],
    )
    said = planish("optimize", theirs, *TOSA, "-o", text := tmp_path / "out.mlir")
    arm.validate(text)
    assert format == "QOperator" or (not said.err and count(text, "cast") == 2)
    results = arm.reference_run(arm.serialized(text), [HELD_OUT[:1]], 1)
    options = onnxruntime.SessionOptions()
    if activations == "QUInt8":  # with signed weights, they saturate on x86 without VNNI
        options.add_session_config_entry("session.x64quantprecision", "1")
    expected = onnxruntime.InferenceSession(theirs, options).run(None, {"x": HELD_OUT[:1]})
    assert tosa_models.error(results, expected) < 0.02


def test_token_ids_are_narrowed(planish, tmp_path):
    path = saved(tmp_path / "ids.onnx", "(int64[2] ids) => (int64[2] y)", "y = Neg(ids)")
    said = planish("optimize", path, "--target", "tosa", "-o", text := tmp_path / "out.mlir")
    assert "int32 for 'ids', 'y'" in said.err
    assert "xi64" not in text.read_text()


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("optimize --target tosa", "--dim batch=N"),
        ("quantize --target tosa --data DATA", "--dim batch=N"),
        ("quantize --target tosa --dim batch=1", "needs --data"),
        ("quantize --target tosa --data DATA --max-size 1MB", "--max-size is for ONNX"),
        ("quantize --data DATA --convert-interface", "only for --target tosa"),
        ("optimize --target tosa --dim batch=1 --convert-interface", "statically quantised"),
        ("optimize --target tosa --dim batch=1 --weights parameters", "only to --target linalg"),
    ],
)
def test_errors_write_nothing(planish, source, tmp_path, words, message):
    command, *flags = (tmp_path / "data.npz" if w == "DATA" else w for w in words.split())
    assert message in planish(command, source, *flags, "-o", tmp_path / "o.mlir", status=1).err
    assert not (tmp_path / "o.mlir").exists()


def test_in_python():
    with pytest.raises(api.PlanishError, match="to_module"):
        api.quantize(convolutional(), images(), target="tosa")
    quantized = api.quantize(convolutional(), images(), static=True, convert_interface=True)
    module = api.to_module(quantized, target="tosa", dim={"batch": 1}, convert_interface=True)
    assert "xf32" not in str(module)
