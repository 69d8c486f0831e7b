#!/usr/bin/env python3
"""Build the corpus of real ONNX models: corpus.py FOLDER [NAME...]

Four are downloaded as published and need only huggingface_hub. The others are exported
from published weights; in a virtual environment of their own:

    pip install torch==2.13.0 transformers==5.27.1 onnx onnxscript

About 1.8 GB and three minutes. A model already in FOLDER is kept.
"""

import shutil
import sys
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any


@dataclass
class Published:
    repo: str
    file: str

    def write(self, path: Path) -> None:
        from huggingface_hub import hf_hub_download

        shutil.copy(hf_hub_download(self.repo, self.file), path)


@dataclass
class Exported:
    repo: str
    inputs: dict[str, tuple[int | str, ...]]
    loader: str = "AutoModel"
    options: dict[str, Any] = field(default_factory=dict)
    part: str = ""
    dynamo: bool = False
    fold: bool = True

    def load(self) -> Any:
        import torch
        import transformers

        model = getattr(transformers, self.loader).from_pretrained(
            self.repo, dtype=torch.float32, **self.options
        )
        return getattr(model, self.part) if self.part else model

    def call(self, model: Any, inputs: dict[str, Any]) -> Any:
        return model(**inputs)[0]

    def write(self, path: Path) -> None:
        import torch

        names, call = list(self.inputs), self.call

        class FirstOutput(torch.nn.Module):
            def __init__(self, inner: torch.nn.Module) -> None:
                super().__init__()
                self.inner = inner

            def forward(self, *args: torch.Tensor) -> torch.Tensor:
                return call(self.inner, dict(zip(names, args, strict=False)))

        def example(name: str) -> torch.Tensor:
            shape = [{"batch": 2, "seq": 16, "samples": 16000}.get(d, d) for d in self.inputs[name]]
            return torch.ones(shape, dtype=torch.int64) if name in PAIR else torch.randn(shape)

        axes = {
            n: {i: d for i, d in enumerate(s) if isinstance(d, str)} for n, s in self.inputs.items()
        }
        if self.dynamo:
            how = {
                "opset_version": 18,
                "dynamic_shapes": (tuple(axes.values()),),
                "optimize": False,
            }
        else:
            how = {"opset_version": 17, "dynamic_axes": axes, "do_constant_folding": self.fold}
        torch.onnx.export(
            FirstOutput(self.load()).eval(),
            tuple(map(example, names)),
            str(path),
            input_names=names,
            output_names=["out"],
            dynamo=self.dynamo,
            external_data=False,
            **how,
        )


TEXT = {"input_ids": ("batch", "seq"), "attention_mask": ("batch", "seq")}
PAIR = {**TEXT, "token_type_ids": ("batch", "seq")}
IMAGE = {"pixel_values": ("batch", 3, 224, 224)}
EAGER = {"attn_implementation": "eager"}
DECODER = {**EAGER, "use_cache": False}

MODELS: dict[str, Published | Exported] = {
    "minilm": Published("Xenova/all-MiniLM-L6-v2", "onnx/model.onnx"),
    "minilm-int8": Published("Xenova/all-MiniLM-L6-v2", "onnx/model_quantized.onnx"),
    "piper": Published(
        "rhasspy/piper-voices", "en/en_US/ljspeech/medium/en_US-ljspeech-medium.onnx"
    ),
    "kokoro": Published("onnx-community/Kokoro-82M-v1.0-ONNX", "onnx/model.onnx"),
    "resnet50": Exported(
        "microsoft/resnet-50", IMAGE, "AutoModelForImageClassification", fold=False
    ),
    "whisper-encoder": Exported(
        "openai/whisper-tiny",
        {"input_features": ("batch", 80, 3000)},
        options=EAGER,
        part="encoder",
    ),
    "distilbert": Exported("distilbert/distilbert-base-uncased", TEXT, options=EAGER, dynamo=True),
    "distilgpt2": Exported("distilbert/distilgpt2", TEXT, options=DECODER),
    "smollm2": Exported("HuggingFaceTB/SmolLM2-135M-Instruct", TEXT, options=DECODER),
}


def build(models: dict[str, Published | Exported]) -> None:
    if len(sys.argv) < 2:
        sys.exit(__doc__)
    folder = Path(sys.argv[1])
    folder.mkdir(parents=True, exist_ok=True)
    for name in sys.argv[2:] or models:
        path = folder / f"{name}.onnx"
        if not path.exists():
            partial = path.with_suffix(".partial.onnx")
            models[name].write(partial)
            partial.rename(path)
        print(path)


if __name__ == "__main__":
    build(MODELS)
