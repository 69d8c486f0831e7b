"""Greedy generation on ONNX Runtime, for a decoder with the inputs that Optimum gives it."""

from collections.abc import Sequence

import numpy as np
import onnxruntime as ort

from tests.oracles.judge import Feeds

_PAST, _PRESENT = "past_key_values.", "present."


def generate(
    session: ort.InferenceSession, prompt: Sequence[int], count: int
) -> tuple[list[int], Feeds]:
    """The next `count` tokens, and the inputs of the step that gave the last."""
    cache = {
        value.name: np.zeros((1, value.shape[1], 0, value.shape[3]), np.float32)
        for value in session.get_inputs()
        if value.name.startswith(_PAST)
    }
    wanted = ["logits", *(name.replace(_PAST, _PRESENT) for name in cache)]
    tokens, cached, feeds = list(prompt), 0, {}
    for _ in range(count):
        feeds = {
            "input_ids": np.array([tokens[cached:]], np.int64),
            "attention_mask": np.ones((1, len(tokens)), np.int64),
            "position_ids": np.arange(cached, len(tokens), dtype=np.int64)[None],
            **cache,
        }
        logits, *presents = session.run(wanted, feeds)
        cache, cached = dict(zip(cache, presents, strict=True)), len(tokens)
        tokens.append(int(logits[0, -1].argmax()))
    return tokens[len(prompt) :], feeds
