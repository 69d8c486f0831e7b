"""Writes the models in `exports/`: python -m tests.transforms.surgery.cache.export

It needs the exporters of `benchmarks/preparation.py`. Each model is a Transformers decoder of two
tiny layers, without a cache, and without the names that make up most of such a file.
"""

import logging
import warnings
from pathlib import Path

import onnx
import torch
import transformers

from tests.helpers.torch_models import seeded

TOKENS = {"vocab_size": 24, "pad_token_id": 0, "bos_token_id": 1, "eos_token_id": 2}
SIZES = {"hidden_size": 8, "intermediate_size": 8, "num_hidden_layers": 2, "num_attention_heads": 2}
USUAL = {**SIZES, "max_position_embeddings": 48}
SHARED_HEADS = {**USUAL, "num_key_value_heads": 1}

FAMILIES = {
    "Mistral": {**SHARED_HEADS, "sliding_window": 4},
    "Gemma2": {**SHARED_HEADS, "head_dim": 4, "sliding_window": 4},
    "GPTNeoX": {**USUAL, "rotary_pct": 0.5},
    "OPT": {**USUAL, "ffn_dim": 8, "word_embed_proj_dim": 8},
    "Bloom": {"hidden_size": 8, "n_layer": 2, "n_head": 2},
    "Mpt": {"d_model": 8, "n_heads": 2, "n_layers": 2, "max_seq_len": 48},
}
WITHOUT_MASK = {("GPTNeoX", True), ("OPT", True)}
WITH_POSITIONS = {("Mistral", False), ("Gemma2", True)}


class Logits(torch.nn.Module):
    def __init__(self, model, names):
        super().__init__()
        self.model, self.names = model, names

    def forward(self, *inputs):
        return self.model(**dict(zip(self.names, inputs, strict=True)), use_cache=False).logits


def export(family, dynamo, path):
    config = getattr(transformers, f"{family}Config")(**TOKENS, **FAMILIES[family])
    model = seeded(getattr(transformers, f"{family}ForCausalLM"), config)
    inputs = {"input_ids": torch.randint(3, 24, (2, 9))}
    if (family, dynamo) not in WITHOUT_MASK:
        inputs["attention_mask"] = torch.tensor([[0, 0] + [1] * 7, [1] * 9])
    if (family, dynamo) in WITH_POSITIONS:
        inputs["position_ids"] = torch.arange(9).repeat(2, 1)
    axes = {name: {0: "batch", 1: "length"} for name in inputs}
    torch.onnx.export(
        Logits(model, list(inputs)).eval(),
        tuple(inputs.values()),
        str(path),
        input_names=list(inputs),
        output_names=["logits"],
        dynamo=dynamo,
        external_data=False,
        opset_version=18 if dynamo else 14,
        **{"dynamic_shapes": (tuple(axes.values()),)} if dynamo else {"dynamic_axes": axes},
    )
    onnx.save(with_short_names(onnx.load(path)), path)


def with_short_names(model):
    graph = model.graph
    names = {"": "", **{port.name: port.name for port in (*graph.input, *graph.output)}}

    def short(name):
        return names.setdefault(name, f"v{len(names):x}")

    for node in graph.node:
        node.input[:] = list(map(short, node.input))
        node.output[:] = list(map(short, node.output))
        node.name = node.doc_string = ""
    for value in (*graph.initializer, *graph.value_info):
        value.name = short(value.name)
    for part in (graph, *graph.node, *graph.input, *graph.output, *graph.value_info):
        del part.metadata_props[:]
    return model


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    logging.disable(logging.WARNING)
    for family in FAMILIES:
        for exporter in ("torchscript", "dynamo"):
            path = Path(__file__).parent / "exports" / f"{family.lower()}_{exporter}.onnx"
            export(family, exporter == "dynamo", path)
