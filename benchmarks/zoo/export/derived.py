"""What ONNX Runtime's quantisers and optimizers make of the zoo's other models."""

from pathlib import Path

import numpy as np
import onnx
import onnxruntime as ort
from onnxruntime import quantization
from onnxruntime.quantization.matmul_nbits_quantizer import MatMulNBitsQuantizer
from onnxruntime.transformers.onnx_model import OnnxModel
from onnxruntime.transformers.optimizer import optimize_model


def _source(path: Path, name: str) -> Path:
    """A finished model. `path` lies in a temporary folder inside the zoo's."""
    return path.parents[1] / f"{name}.onnx"


class Images(quantization.CalibrationDataReader):
    def __init__(self) -> None:
        images = np.random.default_rng(0).normal(size=(4, 1, 3, 64, 64)).astype(np.float32)
        self.batches = ({"pixel_values": image} for image in images)

    def get_next(self) -> dict[str, np.ndarray] | None:
        return next(self.batches, None)


def vit_qdq(path: Path) -> None:
    quantization.quantize_static(_source(path, "vit_dynamo"), path, Images(), per_channel=True)


def whisper_decoder_merged_int8(path: Path) -> None:
    source = _source(path, "whisper_decoder_merged")
    quantization.quantize_dynamic(source, path, extra_options={"EnableSubgraph": True})


def quantize_to_4_bits(source: Path, path: Path) -> None:
    quantizer = MatMulNBitsQuantizer(onnx.load(source), block_size=32, is_symmetric=True)
    quantizer.process()
    quantizer.model.save_model_to_file(str(path), use_external_data_format=False)


def llama_kv_q4(path: Path) -> None:
    quantize_to_4_bits(_source(path, "llama_kv"), path)


def llama_kv_fp16(path: Path) -> None:
    model = OnnxModel(onnx.load(_source(path, "llama_kv")))
    model.convert_float_to_float16(keep_io_types=True, use_symbolic_shape_infer=False)
    model.save_model_to_file(str(path))


def llama_kv_ortopt(path: Path) -> None:
    options = ort.SessionOptions()
    options.graph_optimization_level = ort.GraphOptimizationLevel.ORT_ENABLE_EXTENDED
    options.optimized_model_filepath = str(path)
    ort.InferenceSession(_source(path, "llama_kv"), options, providers=["CPUExecutionProvider"])


def bert_ortopt(path: Path) -> None:
    source = str(_source(path, "bert"))
    model = optimize_model(source, "bert", num_heads=4, hidden_size=64, opt_level=1)
    model.save_model_to_file(str(path))
