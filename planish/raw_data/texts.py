"""Gives texts to a model through its tokenizer."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from planish.analysis.decoder_ports import DecoderPorts
from planish.analysis.input_roles import roles_of
from planish.checking.inputs.generation import is_segments, step_feeds
from planish.checking.inputs.sizes import Dimensions, size_at
from planish.checking.inputs.sources import Arrays
from planish.dialects.dtypes import STRING
from planish.dialects.inference import facts
from planish.raw_data import library
from planish.raw_data.files import shuffled
from planish.raw_data.preparing import Preparation
from planish.raw_data.text_files import read_texts
from planish.support.errors import PlanishError

_MOST_TOKENS = 1024
"""The logits of a longer text take gigabytes."""
_MOST_CHARACTERS = 64 * _MOST_TOKENS


class TextPreparation(Preparation[list[str]]):
    most = 512

    def open(self, files: Sequence[Path]) -> None:
        self._strings = [p for p in self.ports.values() if facts(p.value).dtype is STRING]
        if not self._strings:
            self._open_tokenizer()
        texts, has_more = read_texts(files, self.most)
        self.items = shuffled(texts)
        if has_more:
            self.settings.say(f"at most {self.most} of the texts are used, evenly spread")
        if len(texts[0][1]) > 1:
            self.settings.say("each line has one tab, so it is taken as a pair of texts")
        port = self._strings[0] if self._strings else self._text.tokens
        self.batch = (self.settings.shape_of(port) or [1])[0] or 1

    def _open_tokenizer(self) -> None:
        inputs = sorted(self.model.inputs, key=is_segments)
        if (ports := DecoderPorts.find(inputs, self.model.outputs, any_output=True)) is None:
            raise self.unsuited("the model takes no tokens as [batch, length], so no texts")
        file = library.required(self.path, library.TOKENIZER, "texts need a tokenizer")
        self._text, self._file = ports, file
        self._tokenizer: Any = self.settings.loaded("AutoTokenizer", file)
        if len(self._tokenizer) <= len(self._tokenizer.added_tokens_decoder):
            raise PlanishError("the tokenizer has no vocabulary beside it", str(file))
        [role] = roles_of(self.model.function, [ports.tokens], sizes_depend_on_data=False).values()
        sizes = (t.size - t.low for t in role.tables if isinstance(t.size, int))
        self._vocabulary = max(sizes, default=None)
        self._fixed = self.settings.shape_of(ports.tokens)[1]
        self._longest = self._fixed or min(self._positions(), self._tokenizer.model_max_length)

    def _positions(self) -> int:
        length, dimensions = facts(self._text.tokens.value).dims[1], Dimensions(self.model)
        pinned = {s: 0 for s in dimensions.symbols if s != length and s not in dimensions.batches}
        return size_at(length, dimensions.choose(1, [_MOST_TOKENS], pinned)) or _MOST_TOKENS

    def arrays(self, items: Sequence[tuple[str, list[str]]]) -> Arrays:
        rows = ([text[:_MOST_CHARACTERS] for text in parts] for _, parts in items)
        columns = list(map(list, zip(*rows, strict=True)))
        if self._strings:
            pairs = zip(self._strings, columns, strict=False)
            return {p.name: np.array(x).reshape(-1, *[1] * (p.rank - 1)) for p, x in pairs}
        tokenizer, place = self._tokenizer, items[0][0]
        with library.calling_library("the tokenizer fails on this text", place):
            whole = max(map(len, tokenizer(*columns)["input_ids"]))
            if tokenizer.pad_token is None:
                tokenizer.pad_token = tokenizer.eos_token or tokenizer.convert_ids_to_tokens(0)
            made = tokenizer(
                *columns,
                truncation=True,
                max_length=self._longest,
                padding="max_length" if self._fixed else "longest",
                return_attention_mask=True,
                return_token_type_ids=True,
                return_tensors="np",
            )
        if whole > self._longest:
            self.settings.say(f"texts of more than {self._longest} tokens are cut to that")
        tokens = made["input_ids"]
        if not tokens.size:
            raise PlanishError("the tokenizer finds no token in this text", place)
        if self._vocabulary is not None and tokens.max() >= self._vocabulary:
            cause = f"the model has {self._vocabulary} tokens, but {place} has token {tokens.max()}"
            raise library.Unsuited(f"this is not the model's tokenizer: {cause}", str(self._file))
        segments = {p.name: made["token_type_ids"] for p in self._text.others if is_segments(p)}
        return step_feeds(self._text, tokens, segments, mask=made["attention_mask"] > 0)
