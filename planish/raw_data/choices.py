"""Which tokens a decoder may write where, by the generation settings beside it."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from planish.dialects.dtypes import Array
from planish.raw_data import library
from planish.raw_data.preparing import RawSettings


@dataclass(frozen=True)
class TokenChoices:
    start: int | None
    prefix: list[list[int]]
    """The tokens that are allowed at each place after the start, such as all languages."""
    ends: list[int]
    suppressed: list[int]
    suppressed_first: list[int]

    @staticmethod
    def beside(model: Path | None, settings: RawSettings) -> "TokenChoices":
        if (file := library.found(model, library.GENERATION)) is None:
            return TokenChoices(None, [], [], [], [])
        config = settings.loaded("GenerationConfig", file, config_file_name=file.name)
        with library.calling_library("these settings cannot be used", file):
            starts = _ids(config, "decoder_start_token_id") or _ids(config, "bos_token_id")
            others = "eos_token_id", "suppress_tokens", "begin_suppress_tokens"
            start = starts[0] if starts else None
            return TokenChoices(start, _prefix(config), *(_ids(config, key) for key in others))

    def allowed(self, scores: Array, written: int) -> Array:
        """The scores of the next token, with the lowest at those that may not come."""
        tokens = np.arange(scores.shape[-1])
        if written < len(self.prefix):
            return np.where(np.isin(tokens, self.prefix[written]), scores, -np.inf)
        banned = self.suppressed + self.suppressed_first * (written == len(self.prefix))
        return np.where(np.isin(tokens, banned), -np.inf, scores) if banned else scores


def _ids(config: Any, key: str) -> list[int]:
    return [] if (ids := getattr(config, key, None)) is None else list(map(int, np.ravel(ids)))


def _prefix(config: Any) -> list[list[int]]:
    """A recogniser may name the language, then its task, and then that it gives no times."""
    pairs = getattr(config, "forced_decoder_ids", None) or ()
    forced = {int(place): [int(token)] for place, token in pairs if token is not None}
    if first := _ids(config, "forced_bos_token_id"):
        forced[1] = first
    if languages := getattr(config, "lang_to_id", None):
        own = languages.get(getattr(config, "language", None))
        forced.setdefault(1, [own] if own else list(languages.values()))
        if tasks := getattr(config, "task_to_id", None):
            forced.setdefault(2, [tasks[getattr(config, "task", None) or "transcribe"]])
    prefix = [forced[place] for place in sorted(forced)]
    untimed = _ids(config, "no_timestamps_token_id")
    adds = untimed and untimed not in prefix and not getattr(config, "return_timestamps", None)
    return [*prefix, untimed] if adds else prefix
