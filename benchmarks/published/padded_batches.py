"""Quantised encoders with `--skip-padding` on batches of real texts, beside OpenVINO with NNCF."""

import time
from argparse import Namespace
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from benchmarks import corpus
from benchmarks.inference import median_seconds
from benchmarks.measure import measure, on_all_cores
from benchmarks.published import catalog
from benchmarks.published.catalog import Built
from benchmarks.published.peers import NNCF, Peers
from benchmarks.published.source import Feeds
from benchmarks.quantization import samples
from benchmarks.quantization.section import quantize_command
from benchmarks.report import Target, print_table, progress
from benchmarks.sessions import OpenVinoSession, Session, cpu_session

TUNED = "minilm", "distilbert"
"""The targets are set for these. Nothing was tuned on the reranker."""
_TOKENIZERS = {
    "minilm": samples.TOKENIZERS["minilm"],
    "distilbert": corpus.MODELS["distilbert"].repo,
    "reranker": catalog.RERANKER,
}
_FLAGS = "--target", "onnxruntime", "--max-opset", "23"
_TEXTS, _BATCHES, _SHORTEST, _ROUNDS = 32, 4, 20, 3


class Row(NamedTuple):
    """Each is a time of ours over another."""

    mixed: float
    by_length: float
    peer_alone: float
    """The peer takes the mixed texts one at a time, unpadded."""
    one_text: float
    """Over ours without the flag."""


def _texts(name: str, inputs: Sequence[str]) -> list[Feeds]:
    tokenizer, prose = (
        samples.tokenizer_of(_TOKENIZERS[name]),
        samples.passages("held-out", _SHORTEST),
    )
    found = []
    for text in np.random.default_rng(0).choice(prose, _TEXTS * _BATCHES, replace=False).tolist():
        query = [] if name in TUNED else [" ".join(text.split()[len(found) % 4 :: 4][:6])]
        each = tokenizer.encode(*query, text)
        rows = {"input_ids": each.ids, "attention_mask": each.attention_mask}
        rows["token_type_ids"] = each.type_ids
        found.append({key: np.array([rows[key]], np.int64) for key in inputs})
    return found


def _length(text: Feeds) -> int:
    return text["input_ids"].size


def batches(texts: Sequence[Feeds]) -> list[Feeds]:
    """Each is padded to its longest text."""
    groups = (texts[start : start + _TEXTS] for start in range(0, len(texts), _TEXTS))

    def padded(group: Sequence[Feeds], key: str) -> np.ndarray:
        width = max(map(_length, group))
        return np.concatenate([np.pad(x[key], ((0, 0), (0, width - _length(x)))) for x in group])

    return [{key: padded(group, key) for key in group[0]} for group in groups]


def error(expected: np.ndarray, found: np.ndarray) -> float:
    """The mean 1 - cosine of the rows, or the relative error of single scores."""
    if expected.shape[1] == 1:
        return float(np.linalg.norm(found - expected) / np.linalg.norm(expected))
    a, b = (x / np.linalg.norm(x, axis=1, keepdims=True) for x in (expected, found))
    return float(np.square(a - b).sum(1).mean() / 2)


def _rows(session: Session, inputs: Sequence[Feeds]) -> np.ndarray:
    """The results at real tokens, or those of whole texts."""
    results = ((session.run(None, feeds)[0], feeds["attention_mask"]) for feeds in inputs)
    return np.concatenate([y[mask == 1] if y.ndim == 3 else y for y, mask in results])


class _InTurn(NamedTuple):
    """Stands for a session that runs all the inputs."""

    session: Session
    inputs: Sequence[Feeds]

    def run(self, *_: Any) -> None:
        for feeds in self.inputs:
            self.session.run(None, feeds)


def _times(packed: Path, plain: Path, peer: Path, texts: list[Feeds], threads: int) -> Row:
    ours, theirs = cpu_session(packed, threads=threads), OpenVinoSession(peer, threads=threads)
    clock = time.process_time if threads == 1 else time.perf_counter

    def ratio(other: Session, own: list[Feeds], others: list[Feeds], rounds: int) -> float:
        jobs: tuple[Any, Any] = _InTurn(other, others), _InTurn(ours, own)
        before, after = median_seconds(*jobs, {}, rounds, clock=clock)
        return after / before

    mixed, by_length, few = batches(texts), batches(sorted(texts, key=_length)), texts[:8]
    return Row(
        ratio(theirs, mixed, mixed, _ROUNDS),
        ratio(theirs, by_length, by_length, _ROUNDS),
        ratio(theirs, mixed, texts, _ROUNDS),
        ratio(cpu_session(plain, threads=threads), few, few, 7 * _ROUNDS),
    )


def run(arguments: Namespace, scratch: Path) -> Iterator[Target]:
    def quantized(job: tuple[Built, bool]) -> Path:
        model, skips = job
        output = scratch / f"{model.name}.{skips}.onnx"
        flags = "--data", model.calibration, *_FLAGS, *["--skip-padding"] * skips
        measure([*quantize_command(model.path, output), *flags])
        return output

    names = [name for name in _TOKENIZERS if name in arguments.published_models]
    models, peers = catalog.build(arguments, names), Peers(arguments)
    jobs = [(model, skips) for model in models for skips in (True, False)]
    paths = dict(zip(jobs, on_all_cores(quantized, jobs), strict=True))
    rows, errors, table = {}, {}, []
    for model in models:
        progress(f"{model.name}: running batches of texts")
        name, original = model.name, cpu_session(model.path)
        files = paths[model, True], paths[model, False], peers.file(model, NNCF[0])
        texts = _texts(name, [port.name for port in original.get_inputs()])
        expected, sessions = (
            _rows(original, texts),
            (cpu_session(files[0]), OpenVinoSession(files[2])),
        )
        own, peer = (error(expected, _rows(each, batches(texts))) for each in sessions)
        errors[name], both = own / peer, [_times(*files, texts, threads) for threads in (1, 2)]
        rows[name] = both[0]
        times = (f"{one:.2f} / {two:.2f}" for one, two in zip(*both, strict=True))
        table.append([name, f"{own:.2g} / {peer:.2g}", *times])
    header = ["Model", "Error: Planish / NNCF", "Mixed lengths", "Sorted by length"]
    header += ["Mixed, with NNCF on each text alone", "One text, over ours without the flag"]
    print_table("`--skip-padding` in 8 bits, time over NNCF's: one thread / two", header, table)
    for work, limit, figures in (
        ("32 texts of mixed length, time over NNCF's", 0.5, {n: r.mixed for n, r in rows.items()}),
        ("the same, error over NNCF's", 0.5, errors),
        ("sorted by length, time over NNCF's", 1, {n: r.by_length for n, r in rows.items()}),
        ("one text, time over ours without it", 1.07, {n: r.one_text for n, r in rows.items()}),
    ):
        tuned = {name: figure for name, figure in figures.items() if name in TUNED}
        yield Target.worst(f"`--skip-padding`: {work}", limit, tuned)
