"""What `--kv-cache` and `--output-slice` save on ONNX Runtime, and that the results agree."""

from argparse import Namespace
from pathlib import Path

import numpy as np
from onnxruntime import InferenceSession

from benchmarks import corpus, preparation
from benchmarks.inference import median_seconds
from benchmarks.less_work import export
from benchmarks.measure import measure
from benchmarks.report import Target, print_table, progress
from benchmarks.zoo.catalog import FAMILIES
from tests.oracles import judge
from tests.oracles.commands import script

DECODERS = ("distilgpt2", "smollm2")
TOKENS, ENCODER_TOKENS = 512, 128
_PAST = "past_key_values."


def _exported(arguments: Namespace, model: str, task: str) -> Path:
    folder = arguments.decoder / model / task
    if not (folder / "model.onnx").exists():
        python = FAMILIES["optimum"].python(arguments.zoo_exporters)
        preparation.run_module(python, export.__name__, corpus.MODELS[model].repo, task, folder)
    return folder / "model.onnx"


def _session(path: Path) -> InferenceSession:
    return judge.session(judge.load(path), optimized=True)


def _after(source: Path, scratch: Path, *flags: str) -> InferenceSession:
    measure([script("planish"), "optimize", source, scratch / "out.onnx", *flags])
    return _session(scratch / "out.onnx")


def _text(session: InferenceSession, batch: int, length: int, padding: int = 0) -> judge.Feeds:
    mask = np.ones((batch, length), np.int64)
    mask[0, :padding] = 0
    feeds = {
        "input_ids": np.random.default_rng(0).integers(1000, 20000, mask.shape),
        "attention_mask": mask,
        "position_ids": np.maximum(mask.cumsum(1) - 1, 0),
        "token_type_ids": np.zeros_like(mask),
    }
    return {port.name: feeds[port.name] for port in session.get_inputs() if port.name in feeds}


def _steps(
    session: InferenceSession, text: judge.Feeds, ends: list[int]
) -> tuple[np.ndarray, judge.Feeds]:
    """The logits of all steps, and the inputs of the last."""
    batch, start, logits, feeds = len(text["input_ids"]), 0, [], {}
    ports = (port for port in session.get_inputs() if port.name.startswith(_PAST))
    past = {p.name: np.zeros((batch, p.shape[1], 0, p.shape[3]), np.float32) for p in ports}
    wanted = ["logits", *(name.replace(_PAST, "present.") for name in past)]
    for end in ends:
        new = {n: x[:, 0 if "mask" in n else start : end].copy() for n, x in text.items()}
        own, *present = session.run(wanted, feeds := new | past)
        past, start = dict(zip(past, present, strict=True)), end
        logits.append(own)
    return np.hstack(logits), feeds


def _error(want: np.ndarray, got: np.ndarray) -> float:
    return float(np.linalg.norm(got - want) / np.linalg.norm(want))


def _ratio(
    before: InferenceSession, after: InferenceSession, runs: int, *feeds: judge.Feeds
) -> float:
    old, new = median_seconds(before, after, feeds[0], runs, feeds[-1])
    return new / old


def _decoder(arguments: Namespace, model: str, scratch: Path) -> dict[str, float]:
    source, runs = _exported(arguments, model, "text-generation"), arguments.runs
    original, cached = _session(source), _after(source, scratch, "--kv-cache")
    padded = _text(original, 2, 24, padding=5)
    is_token, want = padded["attention_mask"] == 1, original.run(None, padded)[0]
    error = _error(want[is_token], _steps(cached, padded, list(range(12, 25)))[0][is_token])
    text, ends = _text(original, 1, TOKENS), [TOKENS - 1, TOKENS]
    step = _steps(cached, text, ends)[1]
    figures = {"step": _ratio(original, cached, min(runs, 5), text, step)}
    peer = _session(_exported(arguments, model, "text-generation-with-past"))
    figures["peer"] = _ratio(peer, cached, runs, _steps(peer, text, ends)[1], step)
    del peer, cached
    last = _after(source, scratch, "--output-slice", "logits[:, -1]")
    error = max(error, _error(want[:, -1], last.run(None, padded)[0]))
    return figures | {"last": _ratio(original, last, min(runs, 5), text), "error": error}


def _encoder(arguments: Namespace, scratch: Path) -> dict[str, float]:
    preparation.build_corpus(arguments.corpus, ["minilm"], arguments.exporters)
    original = _session(source := arguments.corpus / "minilm.onnx")
    first = _after(source, scratch, "--output-slice", "last_hidden_state[:, 0]")
    text = _text(original, 1, ENCODER_TOKENS)
    error = _error(original.run(None, text)[0][:, 0], first.run(None, text)[0])
    return {"first": _ratio(original, first, arguments.runs, text), "error": error}


_COLUMNS = {
    "step": ("One new token at 512, time over the original's", 0.05),
    "peer": ("The same over Optimum's cached export", 1.1),
    "last": ("The last position's logits alone, time over the original's", 0.7),
    "first": ("The first token alone, time over the original's", 0.9),
    "error": ("Relative error of those results", 1e-4),
}


def run(arguments: Namespace, scratch: Path) -> list[Target]:
    figures = {}
    for model in (name for name in (*DECODERS, "minilm") if name in arguments.models):
        progress(f"{model}: asking for less")
        is_decoder = model in DECODERS
        figures[model] = (
            _decoder(arguments, model, scratch) if is_decoder else _encoder(arguments, scratch)
        )
    rows = (
        [m, *(f"{own[k]:.2g}" if k in own else "" for k in _COLUMNS)] for m, own in figures.items()
    )
    print_table("Less work", ["Model", *(title for title, _ in _COLUMNS.values())], rows)
    return [
        Target.worst(
            title, limit, {model: own[key] for model, own in figures.items() if key in own}
        )
        for key, (title, limit) in _COLUMNS.items()
    ]
