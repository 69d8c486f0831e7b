"""Realistic inputs for the zoo's models, by the names of inputs and dimensions."""

from typing import NamedTuple

import numpy as np
import onnx

from tests.oracles.judge import Feeds, dims, dtype


class Sizes(NamedTuple):
    batch: int
    new: int
    """Tokens in this step."""
    past: int
    """Tokens in the cache."""
    side: int
    """Of an image."""


SIZES = (Sizes(2, 5, 0, 64), Sizes(1, 1, 7, 64), Sizes(2, 1, 11, 96), Sizes(3, 4, 6, 128))

_ENCODER_LENGTH = 9
_SAMPLES_PER_TOKEN = 400


def _fit(sizes: Sizes, name: str, inputs: list[str]) -> Sizes:
    """The nearest sizes that the export is made for."""
    batch, new, past, side = sizes
    if not any("past" in each for each in inputs):
        new, past = new + past, 0
    elif ("use_cache_branch" in inputs and past) or name == "t5_decoder_kv":
        new = 1
    if name == "wav2vec2":
        new *= _SAMPLES_PER_TOKEN
    return Sizes(batch, new, past, {"swin": 64, "unet_ts": side // 4}.get(name, side))


def _shape(value: onnx.ValueInfoProto, sizes: Sizes) -> list[int]:
    by_word = {"channels": 3, "height": sizes.side, "width": sizes.side, "encoder": _ENCODER_LENGTH}

    def size(axis: int, dim: str) -> int:
        if axis == 0:
            return sizes.batch
        for word, length in by_word.items():
            if word in dim:
                return length
        if value.name == "attention_mask":
            return sizes.past + sizes.new
        return sizes.past if "past" in dim else sizes.new

    return [d if isinstance(d, int) else size(axis, d or "") for axis, d in enumerate(dims(value))]


def feeds(model: onnx.ModelProto, name: str, sizes: Sizes) -> Feeds:
    """The last row of a batch is padded: on the left for a decoder, else on the right."""
    rng = np.random.default_rng(0)
    sizes = _fit(sizes, name, [value.name for value in model.graph.input])
    result = {}
    for value in model.graph.input:
        shape = _shape(value, sizes)
        if value.name == "use_cache_branch":
            data = np.array([sizes.past > 0])
        elif value.name == "position_ids":
            data = np.broadcast_to(sizes.past + np.arange(sizes.new), shape)
        elif "mask" in value.name:
            data = np.ones(shape)
            if sizes.batch > 1:
                data[-1, slice(2) if "_kv" in name else slice(-2, None)] = 0
        elif value.name == "token_type_ids":
            data = np.zeros(shape)
        elif dtype(value).kind == "O":
            data = rng.choice(["a", "b", "good film", "so bad"], shape)
        elif dtype(value).kind == "f":
            data = rng.standard_normal(shape)
        else:
            data = rng.integers(3, 200, shape)
        result[value.name] = np.ascontiguousarray(data).astype(dtype(value))
    return result
