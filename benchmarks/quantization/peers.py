"""The other quantisers, in their own environment: peers.py PEER INPUT OUTPUT SAMPLES"""

import os
import sys
from pathlib import Path
from types import SimpleNamespace

import onnx

from benchmarks.quantization.samples import each_of

os.environ |= {"NNCF_CI": "1", "ORT_DISABLE_TELEMETRY": "1"}  # neither reports home
sys.modules["openvino_telemetry"] = None


def prepare(source: str, output: str, _: str) -> None:
    """The peers need opset 21 and constants folded, and some skip a Gemm."""
    import onnxruntime as ort

    model = onnx.version_converter.convert_version(onnx.load(source), 21)
    model.ir_version = 10
    options = ort.SessionOptions()
    options.graph_optimization_level = ort.GraphOptimizationLevel.ORT_ENABLE_BASIC
    options.optimized_model_filepath = output
    ort.InferenceSession(
        model.SerializeToString(), options, disabled_optimizers=["MatMulAddFusion"]
    )
    model = onnx.load(output)
    for index, node in reversed(list(enumerate(model.graph.node))):
        if node.op_type == "Gemm" and all(a.i == 0 and a.f in (0, 1) for a in node.attribute):
            result, node.output[0] = node.output[0], f"{node.output[0]}_unbiased"
            node.op_type = "MatMul"
            del node.attribute[:]
            add = onnx.helper.make_node("Add", [node.output[0], node.input.pop()], [result])
            model.graph.node.insert(index + 1, add)
    del model.opset_import[:]
    model.opset_import.add(version=21)
    onnx.save(model, output)


def dynamic(source: str, output: str, _: str) -> None:
    from onnxruntime.quantization import quantize_dynamic

    quantize_dynamic(source, output, per_channel=True)


def dynamic_products(source: str, output: str, _: str) -> None:
    """One scale for a tensor, and convolutions left alone."""
    from onnxruntime.quantization import quantize_dynamic

    quantize_dynamic(source, output, op_types_to_quantize=["MatMul", "Gather"])


def static(source: str, output: str, samples: str) -> None:
    from onnxruntime.quantization import CalibrationMethod, QuantType, quantize_static

    feeds = iter(each_of(Path(samples)))
    quantize_static(
        source,
        output,
        SimpleNamespace(get_next=lambda: next(feeds, None)),
        per_channel=True,
        activation_type=QuantType.QUInt8,
        calibrate_method=CalibrationMethod.Percentile,
    )


def nbits(source: str, output: str, _: str) -> None:
    from onnxruntime.quantization.matmul_nbits_quantizer import MatMulNBitsQuantizer

    kinds = "MatMul", "Gather"
    tool = MatMulNBitsQuantizer(source, block_size=32, accuracy_level=4, op_types_to_quantize=kinds)
    tool.process()
    onnx.save(tool.model.model, output)


def nncf_awq(source: str, output: str, samples: str) -> None:
    import nncf

    feeds = each_of(Path(samples))
    model = nncf.compress_weights(
        onnx.load(source),
        mode=nncf.CompressWeightsMode.INT4_ASYM,
        group_size=32,
        dataset=nncf.Dataset(feeds),
        subset_size=len(feeds),
        awq=True,
        scale_estimation=True,
    )
    onnx.save(model, output)


def nncf_static(source: str, output: str, samples: str, preset: str | None = None) -> None:
    """Writes OpenVINO's own format. `convert_model` folds, or some weights would stay floats."""
    import nncf
    import openvino

    feeds, model = each_of(Path(samples)), openvino.convert_model(source)
    attends = {"Softmax", "ScaledDotProductAttention"} & {
        op.get_type_name() for op in model.get_ops()
    }
    model = nncf.quantize(
        model,
        nncf.Dataset(feeds),
        preset=preset and nncf.QuantizationPreset(preset),
        subset_size=len(feeds),
        model_type=nncf.ModelType.TRANSFORMER if attends else None,
    )
    openvino.save_model(model, output, compress_to_fp16=False)


def nncf_mixed(source: str, output: str, samples: str) -> None:
    nncf_static(source, output, samples, "mixed")


if __name__ == "__main__":
    globals()[sys.argv[1]](*sys.argv[2:])
