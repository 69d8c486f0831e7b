"""What the files beside a model say of generating with it, and the library's configuration."""

import json
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from planish.dialects import nn
from planish.dialects.cache_ports import PAST, PRESENT
from planish.dialects.inference import facts
from planish.formats.model_folder import side_file
from planish.formats.models import read_text
from planish.genai.ports import KINDS, GenaiPorts, in_each_branch
from planish.support.errors import PlanishError, located

CONFIG, MODEL = "genai_config.json", "model.onnx"
_TOKENIZER_FILES = (
    *("tokenizer.json", "tokenizer_config.json", "tokenizer.model", "special_tokens_map.json"),
    *("added_tokens.json", "vocab.json", "vocab.txt", "merges.txt"),
    *("chat_template.jinja", "chat_template.json"),
)
_CONTEXT_KEYS = "context_length", "max_position_embeddings", "n_positions", "max_seq_len"
_ASSUMED_CONTEXT = 2048
_LONGEST_CONTEXT = 1 << 24
_SEARCH = {
    "do_sample": bool,
    "temperature": float | int,
    "top_k": int,
    "top_p": float | int,
    "repetition_penalty": float | int,
}


@dataclass
class GenerationSettings:
    tokenizer_files: list[Path] = field(default_factory=list)
    context: int = _ASSUMED_CONTEXT
    """The most tokens in a text. Surgery lowers it to the length of a table of positions."""
    has_context: bool = False
    token_ids: dict[str, list[int]] = field(default_factory=dict)
    """By `bos`, `eos` and `pad`."""
    search: dict[str, Any] = field(default_factory=dict)

    @staticmethod
    def beside(model: Path | None) -> "GenerationSettings":
        def found(*names: str) -> list[Path]:
            if model is None or not model.is_file():
                return []
            return [path for name in names if (path := side_file(model, name))]

        settings = GenerationSettings(found(*_TOKENIZER_FILES))
        for path in found(CONFIG, "config.json", "generation_config.json"):
            with located(path):
                settings._read(_table(path))
        return settings

    def _read(self, table: dict[str, Any]) -> None:
        if key := next((key for key in _CONTEXT_KEYS if key in table), None):
            if type(table[key]) is not int or not 0 < table[key] <= _LONGEST_CONTEXT:
                raise PlanishError(f"'{key}' must be a number from 1 to {_LONGEST_CONTEXT}")
            self.context, self.has_context = table[key], True
        for kind in "bos", "eos", "pad":
            given = table.get(key := f"{kind}_token_id", [])
            ids = given if isinstance(given, list) else [given]
            if any(type(number) is not int for number in ids):
                raise PlanishError(f"'{key}' must be a whole number, or a list of those")
            if ids := [number for number in ids if number >= 0]:  # -1 stands for none
                self.token_ids[kind] = ids
        self.search |= {k: table[k] for k, of in _SEARCH.items() if isinstance(table.get(k), of)}

    def padding(self, ports: GenaiPorts) -> int:
        """The last token stands in, as it is mostly reserved or rare, unlike token 0."""
        ids = self.token_ids
        return (ids.get("pad") or ids.get("eos") or [ports.vocabulary - 1])[0]

    def assumptions(self, ports: GenaiPorts) -> str | None:
        assumed = [f"a text has at most {self.context} tokens"] * (not self.has_context)
        if "eos" not in self.token_ids:
            assumed.append(f"token {self.padding(ports)} ends a text and pads a batch")
        cause = "no config.json or generation_config.json beside the model says otherwise"
        return f"{CONFIG} assumes that {', and that '.join(assumed)}: {cause}" if assumed else None

    def config(self, ports: GenaiPorts) -> dict[str, Any]:
        vocabulary, (heads, depth) = ports.vocabulary, ports.head_shape
        for kind, ids in self.token_ids.items():
            if max(ids) >= vocabulary:
                cause = f"the model has {vocabulary} tokens, but the configuration beside it"
                raise PlanishError(f"{cause} has {max(ids)} as '{kind}_token_id'")
        attention = in_each_branch(ports.caches[0][1].value)[0].owner
        queries = getattr(attention, "num_heads", None) or getattr(attention, "q_num_heads", None)
        given = {"input_ids": ports.tokens, "attention_mask": ports.mask}
        inputs = {k: p.name for k, p in (given | {"position_ids": ports.positions}).items() if p}
        outputs = {"logits": ports.logits.name}
        for kind in KINDS:
            inputs[f"past_{kind}_names"] = f"{PAST}%d.{kind}"
            outputs[f"present_{kind}_names"] = f"{PRESENT}%d.{kind}"
        decoder = {
            "filename": MODEL,
            # The mask grows with each token, so the runtime would plan its memory anew each time.
            "session_options": {"enable_mem_pattern": False},
            "head_size": depth,
            "hidden_size": (queries or heads) * depth,
            "num_attention_heads": queries or heads,
            "num_key_value_heads": heads,
            "num_hidden_layers": len(ports.caches) // 2,
            "inputs": inputs,
            "outputs": outputs,
        }
        padding = self.padding(ports)
        model = {
            "type": "decoder",
            "vocab_size": vocabulary,
            "context_length": self.context,
            "bos_token_id": self.token_ids.get("bos", [padding])[0],
            "eos_token_id": self.token_ids.get("eos", [padding]),
            "pad_token_id": padding,
            "decoder": decoder,
        }
        search = {"max_length": self.context, "past_present_share_buffer": is_in_place(ports)}
        return {"model": model, "search": search | self.search}


def is_in_place(ports: GenaiPorts) -> bool:
    """Whether each past and its present may be one buffer, with room to spare."""
    for past, present in ports.caches:
        ops = {value.owner for value in in_each_branch(present.value)}
        if not all(isinstance(op, nn.GroupQueryAttention) for op in ops):
            return False
        users = {use.operation for use in past.value.uses}
        if not ops <= users or not all(map(_reads_no_length, users - ops)):
            return False
    return True


def _reads_no_length(op: Any) -> bool:
    sizes = facts(op.result).contents if isinstance(op, nn.ShapeOf) else None
    return sizes is not None and facts(op.x).dims[2] not in sizes


def _table(path: Path) -> dict[str, Any]:
    try:
        table = json.loads(read_text(path))
    except (ValueError, RecursionError) as error:
        raise PlanishError(f"it is not valid JSON: {error}") from None
    if not isinstance(table, dict):
        raise PlanishError("it must hold a JSON object")
    # The library's own file, and that of a model which also takes images, keep them further in.
    parts = [*map(table.get, ("model", "search", "text_config")), table]
    pairs = (pair for part in parts if isinstance(part, dict) for pair in part.items())
    return {key: value for key, value in pairs if value is not None}
