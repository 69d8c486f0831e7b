"""Depthwise convolutions, squeeze-and-excitation, Swish and hard-swish."""

import numpy as np
import onnx
import pytest

import planish
from planish.quantization import floor, speed
from planish.quantization.schemes import Scheme
from tests.helpers.fitting import op_types
from tests.quantization.models import ACTIVATIONS, error, images, mobile, quantize_all

HELD_OUT = images(seed=1)


def operands_from(proto, op_type):
    """The types of the ops that feed those of `op_type`."""
    sources = {name: node.op_type for node in proto.graph.node for name in node.output}
    nodes = (node for node in proto.graph.node if node.op_type == op_type)
    return {sources.get(name) for node in nodes for name in node.input}


@pytest.mark.parametrize("activation", ACTIVATIONS)
@pytest.mark.filterwarnings("ignore:the answers change much")
def test_uneven_channels_keep_their_detail_in_integers(activation):
    original = mobile(activation)
    result = planish.quantize(original, images(32), static=True)
    plain = planish.quantize(original, images(32), static=True, disable=["equalize-channels"])
    assert error(original, result, HELD_OUT) < min(0.06, error(original, plain, HELD_OUT) / 3)
    assert operands_from(result, "Mul") == {"DequantizeLinear"}
    assert not {"ReduceMean", "HardSwish"} & op_types(result).keys()


@pytest.mark.parametrize("activation", ACTIVATIONS)
@pytest.mark.parametrize("static", ["", "expand", "depthwise", "expand project", "squeeze excite"])
def test_any_layers_may_keep_floats(monkeypatch, activation, static):
    def fastest(self, _):
        usual = self._usual.items()
        return {x: s if x.name in static.split() else Scheme.WEIGHTS_ONLY for x, s in usual}, set()

    monkeypatch.setattr(speed.CostModel, "fastest", fastest)
    monkeypatch.setattr(floor.FloorSearch, "best_assignment", lambda _, schemes: schemes)
    original = mobile(activation)
    result = planish.quantize(original, images(32))
    assert error(original, result, HELD_OUT) < 0.06
    assert ("QuantizeLinear" in op_types(result)) == bool(static)
    if not static:  # no Mul by a constant is left between the layers
        constants = {tensor.name for tensor in result.graph.initializer}
        weights = {node.output[0] for node in result.graph.node if node.op_type == "Cast"}
        for node in (node for node in result.graph.node if node.op_type == "Mul"):
            if node.input[0] in weights:
                weights.add(node.output[0])
            else:
                assert constants.isdisjoint(node.input)


def test_a_runtime_with_float_results_gets_only_inputs_rounded():
    original = mobile("hard")
    result = quantize_all(original, images(32), target="openvino")
    assert error(original, result, HELD_OUT) < 0.05
    assert op_types(result)["HardSwish"] == 2
    assert "Conv" not in operands_from(result, "QuantizeLinear")


def test_an_excluded_activation_stays_as_it_is():
    original = mobile("hard")
    result = planish.quantize(original, images(32), static=True, exclude=["HardSwish"])
    assert op_types(result)["HardSwish"] == 2


def constants_of(proto, op_type, index):
    arrays = {t.name: onnx.numpy_helper.to_array(t) for t in proto.graph.initializer}
    nodes = (node for node in proto.graph.node if node.op_type == op_type)
    return [arrays[node.input[index]] for node in nodes if len(node.input) > index]


@pytest.mark.parametrize("activation", ["hard", "swish"])
def test_an_npus_demands(tmp_path, activation):
    original, path = mobile(activation, spread=1), tmp_path / "npu.toml"
    path.write_text("[quantization]\nsymmetric_activations = true\nper_channel_weights = false")
    result = planish.quantize(original, images(32), static=True, target=str(path))
    assert error(original, result, HELD_OUT) < 0.08
    assert all(
        z.dtype == np.int8 and not z.any() for z in constants_of(result, "QuantizeLinear", 2)
    )
    assert {scale.shape for scale in constants_of(result, "DequantizeLinear", 1)} == {()}


@pytest.mark.parametrize(
    "limit",
    [
        'dtypes = ["float32", "int8", "int64"]',
        'op.DequantizeLinear.input_dtypes.x = ["int8"]',
    ],
)
def test_a_profiles_types_are_respected(tmp_path, limit):
    original, path = mobile("hard"), tmp_path / "npu.toml"
    path.write_text(limit)
    result = planish.quantize(original, images(32), static=True, target=str(path))
    assert error(original, result, HELD_OUT) < 0.06
    zero_points = constants_of(result, "QuantizeLinear", 2)
    assert {each.dtype.name for each in zero_points} == {"int8"} and any(zero_points)
    assert onnx.TensorProto.INT32 not in {t.data_type for t in result.graph.initializer}
