"""A plugin's ops and passes on real models, through both commands and from Python."""

import numpy as np
import onnx
import pytest

import planish as api
from planish import extend
from planish.dialects import plugins
from tests.helpers.onnx_text import parsed
from tests.helpers.paths import ROOT

EXAMPLE = ROOT / "examples" / "plugin" / "planish_example.py"
LAYER = EXAMPLE.with_name("layer.mlir")
FIRST = ROOT / "tests" / "plugins" / "first_release.py"
LOSS = FIRST.with_name("loss.mlir")


@pytest.fixture
def model(tmp_path):
    body = "s = Conv <pads = [1, 1, 1, 1], strides = [2, 2]> (x, w, b) y = Relu(s)"
    proto = parsed("(float[n, 3, 8, 8] x) => (float[n, 4, 4, 4] y)", body)
    random = np.random.default_rng(0)
    for name, shape in {"w": (4, 3, 3, 3), "b": (4,)}.items():
        data = random.normal(size=shape).astype(np.float32)
        proto.graph.initializer.append(onnx.numpy_helper.from_array(data, name))
    onnx.save(proto, path := tmp_path / "model.onnx")
    return path


def op_types(path):
    return [f"{node.domain}:{node.op_type}" for node in onnx.load(path).graph.node]


def edited(tmp_path, old, new):
    text = EXAMPLE.read_text(encoding="utf-8")
    assert old in text
    (path := tmp_path / "edited.py").write_text(text.replace(old, new), encoding="utf-8")
    return path


def test_a_fused_op_is_checked_written_and_read_again(planish, model, tmp_path):
    fused, plain = tmp_path / "fused.onnx", tmp_path / "plain.onnx"
    planish("optimize", model, fused, "--load-plugin", EXAMPLE, "--check")
    assert op_types(fused) == ["com.example:ConvRelu"]
    onnx.checker.check_model(fused, full_check=True)
    planish("check", model, fused, "--load-plugin", EXAMPLE)
    planish("optimize", fused, plain, "--load-plugin", EXAMPLE, "--standard-ops", "--check")
    assert op_types(plain) == [":Conv", ":Relu"]


def test_the_check_finds_a_wrong_fusion(planish, model, tmp_path):
    wrong = edited(tmp_path, "conv.weight, conv.bias,", "conv.weight,")
    flags = "--load-plugin", wrong, "--check"
    said = planish("optimize", model, tmp_path / "out.onnx", *flags, status=1)
    assert "fuse-conv-relu" in said.out + said.err


def test_an_op_without_an_onnx_name_is_made_for_text_alone(planish, model, tmp_path):
    unnamed = edited(tmp_path, 'onnx_name = "com.example.ConvRelu"', "")
    for name in "out.onnx", "out.mlir":
        planish("optimize", model, "-o", tmp_path / name, "--load-plugin", unnamed, "--check")
    assert op_types(tmp_path / "out.onnx") == [":Conv", ":Relu"]
    assert "example.conv_relu" in (tmp_path / "out.mlir").read_text()


@pytest.mark.parametrize(
    ("keys", "expected"),
    [
        ('ops = ["com.example.ConvRelu"]', ["com.example:ConvRelu"]),
        ('with_ops = ["com.example.*"]', ["com.example:ConvRelu"]),
        ('ops = ["Conv", "Relu"]', [":Conv", ":Relu"]),
        ('extends = "opencv"', [":Conv", ":Relu"]),
    ],
)
def test_a_profile_decides(planish, model, tmp_path, keys, expected):
    (profile := tmp_path / "npu.toml").write_text(keys)
    planish("optimize", model, tmp_path / "out.onnx", "--load-plugin", EXAMPLE, "--target", profile)
    assert op_types(tmp_path / "out.onnx") == expected


def test_the_decomposition_gives_a_lowering(planish_opt):
    lowered = planish_opt(
        LAYER, "--load-plugin", EXAMPLE, "--example-fuse", "--convert-nn-to-linalg"
    )
    assert "linalg.conv_2d" in lowered.out and "example." not in lowered.out


def test_irdl_has_the_op(planish_opt, mlir_opt, tmp_path):
    planish_opt("--load-plugin", EXAMPLE, "--emit-irdl", "-o", irdl := tmp_path / "all.irdl")
    fused = planish_opt(LAYER, "--load-plugin", EXAMPLE, "--example-fuse", "--print-op-generic").out
    assert '"example.conv_relu"' in fused
    assert mlir_opt(fused, f"--irdl-file={irdl}").stderr == ""


def test_a_pass_needs_no_docstring(planish_opt, tmp_path):
    bare = edited(tmp_path, '"""Fuses each convolution with its Relu."""', "")
    assert "- fuse-conv-relu" in planish_opt("--load-plugin", bare, "--list-passes").out


def test_from_python(model, tmp_path):
    with plugins.loading([]):
        extend.load_plugin(EXAMPLE)
        assert [node.op_type for node in api.optimize(model).graph.node] == ["ConvRelu"]
        extend.save_module(api.to_module(model), tmp_path / "out.onnx")
    assert op_types(tmp_path / "out.onnx") == ["com.example:ConvRelu"]
    assert [node.op_type for node in api.optimize(model).graph.node] == ["Conv", "Relu"]


def test_a_plugin_of_the_first_release_works(planish_opt):
    fused = planish_opt(LOSS, "--load-plugin", FIRST, "-p", "nn-pipeline").out
    assert "%loss = example.squared_difference %guess, %truth : tensor<8xf32>" in fused
    on_constants = """func.func @main() -> tensor<f32> {
      %a = nn.constant dense<5.0> : tensor<f32>
      %b = nn.constant dense<2.0> : tensor<f32>
      %y = example.squared_difference %a, %b : tensor<f32>
      func.return %y : tensor<f32>
    }"""
    assert (
        "dense<9.0" in planish_opt("--load-plugin", FIRST, "--nn-pipeline", stdin=on_constants).out
    )


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        (
            "group = Int(1)",
            "group = Integer(1)",
            "edited.py:36: error: the plugin cannot be loaded",
        ),
        ("def decompose(self):", "def decompose(self)", "SyntaxError"),
        ("com.example.ConvRelu", "ConvRelu", "needs a domain of its own"),
        ('"example-fuse"', '"nn-fuse"', "a name like Planish's own"),
    ],
)
def test_a_broken_plugin_gets_a_message(planish_opt, tmp_path, old, new, message):
    said = planish_opt(LAYER, "--load-plugin", edited(tmp_path, old, new), status=1)
    assert message in said.err


def test_a_missing_plugin_gets_a_message(planish, model):
    assert "gone.py" in planish("inspect", model, "--load-plugin", "gone.py", status=1).err
