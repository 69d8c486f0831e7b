"""The zoo's models by family, and their build. A family is a module of `benchmarks.zoo.export`."""

import subprocess
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from benchmarks import preparation
from benchmarks.report import progress


@dataclass(frozen=True)
class Family:
    environment: str
    requirements: tuple[str, ...]
    models: tuple[str, ...]

    def python(self, environments: Path) -> Path:
        return preparation.environment(environments / self.environment, self.requirements)


_ONNX = ("onnx==1.24.0", "onnxruntime==1.32.0")
# Optimum needs an older transformers than the corpus's.
_TORCH = (*_ONNX, "torch==2.13.0", "transformers==4.57.6", "onnxscript==0.7.2")

FAMILIES = {
    "optimum": Family(
        "torch",
        (*_TORCH, "optimum==2.1.0", "optimum-onnx==0.1.0"),
        (
            *("llama_kv", "qwen3_kv", "gpt2_kv", "moe_kv", "t5_encoder", "t5_decoder_kv"),
            *("whisper_decoder_merged", "wav2vec2", "bert", "deberta"),
            *("swin", "segformer", "detr", "convnext", "mobilenetv2"),
        ),
    ),
    "pytorch": Family(
        "torch",
        (*_TORCH, "diffusers==0.39.0"),
        (
            *("llama_kv_dynamo", "vit_dynamo", "efficientnet_dynamo"),
            *("mamba_ts", "unet_ts", "lstm_gru_ts", "mha_ts", "yolo_nms_ts"),
        ),
    ),
    "derived": Family(
        "torch",
        _TORCH,
        (
            *("llama_kv_q4", "llama_kv_fp16", "llama_kv_ortopt", "bert_ortopt"),
            *("vit_qdq", "whisper_decoder_merged_int8"),
        ),
    ),
    "classical": Family(
        "classical",
        (*_ONNX, "skl2onnx==1.20.0", "lightgbm==4.7.0", "onnxmltools==1.16.0", "pandas"),
        ("sklearn_forest", "sklearn_tfidf", "lightgbm"),
    ),
    "keras": Family(
        "tensorflow",
        (*_ONNX, "tensorflow-cpu==2.22.0", "keras==3.16.0", "tf2onnx==1.17.0"),
        ("keras_mobilenetv3", "keras_transformer"),
    ),
}
"""In the order of building: "derived" reads models of the families above it."""

MODELS = [name for family in FAMILIES.values() for name in family.models]

FLOAT_MODELS = [name for key in ("optimum", "pytorch", "keras") for name in FAMILIES[key].models]
"""The networks in float32, with standard ops only."""

VENDOR_MODELS = ("llama_kv_q4", "llama_kv_ortopt", "bert_ortopt")
"""The 4-bit and runtime-optimized models, which hold ONNX Runtime's own ops."""


def build(folder: Path, environments: Path) -> Sequence[str]:
    """Builds what `folder` lacks, and returns the models that it then holds."""

    def exists(model: str) -> bool:
        return (folder / f"{model}.onnx").exists()

    folder.mkdir(parents=True, exist_ok=True)
    for name, family in FAMILIES.items():
        if missing := [model for model in family.models if not exists(model)]:
            try:
                python = family.python(environments)
                preparation.run_module(python, "benchmarks.zoo.export", name, folder, *missing)
            except subprocess.CalledProcessError as error:
                progress(f"error: the family '{name}' was not built: {error}")
    return list(filter(exists, MODELS))
