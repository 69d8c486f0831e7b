"""Models given straight to torch.onnx.export. `_ts` names its TorchScript exporter."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import torch
import transformers as hf
from torch import Tensor, nn
from transformers.integrations.executorch import sdpa_mask_without_vmap
from transformers.masking_utils import ALL_MASK_ATTENTION_FUNCTIONS

from benchmarks.zoo.export.detector import Detector
from tests.helpers.torch_models import ENCODER, llama, seeded

Axes = dict[int, str]
Inputs = dict[str, tuple[Tensor, Axes]]
"""By name, an example and its dynamic axes."""

BATCH = {0: "batch_size"}
TEXT = {**BATCH, 1: "sequence_length"}
IMAGE = {**BATCH, 2: "height", 3: "width"}


class Call(nn.Module):
    """Gives a model the positional inputs and plain outputs that the exporters need."""

    def __init__(self, model: nn.Module, call: Callable[..., Any]) -> None:
        super().__init__()
        self.model, self.call = model, call

    def forward(self, *inputs: Tensor) -> Any:
        return self.call(self.model, *inputs)


def _trace(path: Path, model: nn.Module, inputs: Inputs, outputs: dict[str, Axes]) -> None:
    torch.onnx.export(
        model.eval(),
        tuple(example for example, _ in inputs.values()),
        str(path),
        input_names=list(inputs),
        output_names=list(outputs),
        dynamic_axes={name: axes for name, (_, axes) in inputs.items()} | outputs,
        opset_version=17,
        dynamo=False,
    )


def _capture(path: Path, model: Call, inputs: Inputs, outputs: Sequence[str]) -> None:
    examples, axes = zip(*inputs.values(), strict=True)
    program = torch.onnx.export(
        model.eval(),
        examples,
        input_names=list(inputs),
        output_names=outputs,
        dynamic_shapes=(axes,),
        opset_version=18,
        dynamo=True,
        verbose=False,
    )
    program.save(path, external_data=False)


def llama_kv_dynamo(path: Path) -> None:
    def step(model: nn.Module, ids: Tensor, mask: Tensor, positions: Tensor, *past: Tensor) -> Any:
        cache = hf.DynamicCache()
        for layer, (keys, values) in enumerate(zip(past[::2], past[1::2], strict=True)):
            cache.update(keys, values, layer)
        result = model(ids, mask, positions, past_key_values=cache, use_cache=True)
        layers = result.past_key_values.layers
        return result.logits, *(part for layer in layers for part in (layer.keys, layer.values))

    ALL_MASK_ATTENTION_FUNCTIONS.register("sdpa", sdpa_mask_without_vmap)  # vmap does not export
    model = Call(llama(), step)
    parts = [f"{layer}.{part}" for layer in range(2) for part in ("key", "value")]
    mask_axes = {**BATCH, 1: "total_sequence_length"}
    past_axes = {**BATCH, 2: "past_sequence_length"}
    inputs = {
        "input_ids": (torch.randint(256, (2, 3)), TEXT),
        "attention_mask": (torch.ones(2, 8, dtype=torch.long), mask_axes),
        "position_ids": (torch.arange(5, 8).repeat(2, 1), TEXT),
        **{f"past_key_values.{part}": (torch.randn(2, 2, 5, 16), past_axes) for part in parts},
    }
    _capture(path, model, inputs, ["logits", *(f"present.{part}" for part in parts)])


def _capture_classifier(path: Path, classifier: nn.Module) -> None:
    inputs = {"pixel_values": (torch.randn(2, 3, 64, 64), BATCH)}
    _capture(path, Call(classifier, lambda model, image: model(image).logits), inputs, ["logits"])


def vit_dynamo(path: Path) -> None:
    config = hf.ViTConfig(image_size=64, **ENCODER)
    _capture_classifier(path, seeded(hf.ViTForImageClassification, config))


def efficientnet_dynamo(path: Path) -> None:
    config = hf.EfficientNetConfig(
        image_size=64, width_coefficient=0.25, depth_coefficient=0.25, hidden_dim=320
    )
    _capture_classifier(path, seeded(hf.EfficientNetForImageClassification, config))


def mamba_ts(path: Path) -> None:
    config = hf.MambaConfig(vocab_size=256, hidden_size=32, num_hidden_layers=2, state_size=8)
    mamba = seeded(hf.MambaForCausalLM, config)
    model = Call(mamba, lambda model, ids: model(ids, use_cache=False).logits)
    _trace(path, model, {"input_ids": (torch.randint(256, (2, 8)), BATCH)}, {"logits": {}})


def unet_ts(path: Path) -> None:
    from diffusers import UNet2DConditionModel

    unet = seeded(
        UNet2DConditionModel,
        sample_size=16,
        block_out_channels=(16, 32),
        layers_per_block=1,
        norm_num_groups=8,
        cross_attention_dim=32,
        attention_head_dim=4,
        down_block_types=("CrossAttnDownBlock2D", "DownBlock2D"),
        up_block_types=("UpBlock2D", "CrossAttnUpBlock2D"),
    )
    inputs = {
        "sample": (torch.randn(2, 4, 16, 16), IMAGE),
        "timestep": (torch.tensor([3.0, 500.0]), BATCH),
        "encoder_hidden_states": (torch.randn(2, 7, 32), TEXT),
    }
    _trace(path, Call(unet, lambda model, *xs: model(*xs).sample), inputs, {"out_sample": {}})


class Tagger(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.embedding = nn.Embedding(256, 16)
        self.lstm = nn.LSTM(16, 24, 2, batch_first=True, bidirectional=True)
        self.gru = nn.GRU(48, 16, batch_first=True)
        self.head = nn.Linear(16, 5)

    def forward(self, ids: Tensor) -> tuple[Tensor, Tensor]:
        features, states = self.gru(self.lstm(self.embedding(ids))[0])
        return self.head(features).log_softmax(-1), states[-1]


def lstm_gru_ts(path: Path) -> None:
    model = seeded(Tagger)
    _trace(
        path, model, {"input_ids": (torch.randint(256, (2, 7)), TEXT)}, {"tags": {}, "state": {}}
    )


def mha_ts(path: Path) -> None:
    def encoder() -> nn.Module:
        layer = nn.TransformerEncoderLayer(32, 4, 64, batch_first=True, activation="gelu")
        return nn.TransformerEncoder(layer, 2, enable_nested_tensor=False)

    torch.backends.mha.set_fastpath_enabled(False)  # its fused op does not export
    model = Call(seeded(encoder), lambda model, x, mask: model(x, src_key_padding_mask=mask == 0))
    inputs = {
        "x": (torch.randn(2, 10, 32), BATCH),
        "attention_mask": (torch.ones(2, 10, dtype=torch.long), BATCH),
    }
    _trace(path, model, inputs, {"y": {}})


def yolo_nms_ts(path: Path) -> None:
    outputs = {name: {0: "n"} for name in ("boxes", "scores", "labels")}
    _trace(path, seeded(Detector), {"images": (torch.randn(1, 3, 64, 64), IMAGE)}, outputs)
