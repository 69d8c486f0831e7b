"""onnxruntime-genai's side of the child process. Only that process imports this module."""

import os
from collections.abc import Mapping, Sequence
from typing import Any

from planish.execution.session_setup import SessionSetup

os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # read on import

import onnxruntime_genai as genai

genai.disable_telemetry_events()


class GenaiSession:
    def __init__(self, path: str, setup: SessionSetup) -> None:
        self._model = genai.Model(path)

    def run(self, fetches: Sequence[str], feeds: Mapping[str, Any]) -> list[Any]:
        """Feeds each of `chunks`, or for None generates a token. Returns the tokens and logits."""
        chunks, room = feeds["chunks"], feeds["room"]
        parameters = genai.GeneratorParams(self._model)
        parameters.set_search_options(
            batch_size=len(chunks[0]), min_length=room, max_length=room, do_sample=False
        )
        generator, steps = genai.Generator(self._model, parameters), []
        for chunk in chunks:
            if chunk is None:
                generator.generate_next_token()
                chunk = generator.get_next_tokens().reshape(-1, 1).copy()
            else:
                generator.append_tokens(chunk.astype("int32"))
            steps.append((chunk, generator.get_logits().copy()))
        return steps
