"""A whole utterance through Whisper in 8 bits, beside Optimum's export with `quantize_dynamic`."""

import time
from argparse import Namespace
from collections.abc import Sequence
from pathlib import Path
from statistics import median

import numpy as np

from benchmarks import preparation
from benchmarks.measure import measure
from benchmarks.published import source
from benchmarks.published.scoring import score_words
from benchmarks.report import Target, print_table, progress
from benchmarks.sessions import cpu_session
from benchmarks.speech import export
from benchmarks.zoo.catalog import FAMILIES
from tests.oracles.commands import script

TUNED, OTHER = "whisper-tiny", "whisper-base"
FLAGS = "--target", "onnxruntime", "--max-opset", "23"
ENCODER_FLAGS = "--enable", "quantize-long-attention"
DECODER_FLAGS = "--kv-cache", "--output-slice", "logits[:, -1]"
_PAST, _PRESENT = "past_key_values.", "present."


class Transcriber:
    """Decodes greedily. The first of the `decoders` takes the first step, and the last the rest."""

    def __init__(self, encoder: Path, decoders: Sequence[Path], threads: int = 1) -> None:
        self._encoder = cpu_session(encoder, threads=threads)
        self._decoders = [cpu_session(path, threads=threads) for path in decoders]

    def tokens(self, features: source.Feeds, count: int | None = None) -> list[int]:
        """Stops at the end of the text, or else after `count` tokens."""
        tokens, decoder = list(source.WHISPER_PROMPT), self._decoders[0]
        pasts = (port for port in decoder.get_inputs() if port.name.startswith(_PAST))
        feeds = {p.name: np.zeros((1, p.shape[1], 0, p.shape[3]), np.float32) for p in pasts}
        feeds["encoder_hidden_states"] = self._encoder.run(None, features)[0]
        feeds["input_ids"] = np.array([tokens])
        while len(tokens) < (count or source.MOST_TOKENS):
            feeds["cache_position"] = np.array([len(tokens) - 1])
            logits, *presents = decoder.run(
                None, {p.name: feeds[p.name] for p in decoder.get_inputs()}
            )
            for port, present in zip(decoder.get_outputs()[1:], presents, strict=True):
                if present.size:
                    feeds[_PAST + port.name.removeprefix(_PRESENT)] = present
            tokens.append(int(logits.reshape(-1, logits.shape[-1])[-1].argmax()))
            feeds["input_ids"], decoder = np.array([tokens[-1:]]), self._decoders[-1]
            if count is None and tokens[-1] == source.WHISPER_END:
                break
        return tokens


def _exported(arguments: Namespace, model: str) -> Path:
    if not (folder := arguments.decoder / model).exists():
        python = FAMILIES["optimum"].python(arguments.zoo_exporters)
        with preparation.unfinished(folder) as partial:
            preparation.run_module(python, export.__name__, f"openai/{model}", partial)
    return folder


def _ratio(
    peer: Transcriber, ours: Transcriber, clips: list[tuple[source.Feeds, int]], threads: int
) -> float:
    """Both write as many tokens as the float model, so that a lost word gains no time."""
    clock, ratios = time.process_time if threads == 1 else time.perf_counter, []
    for number, clip in enumerate(2 * clips):
        seconds = {}
        for each in (peer, ours) if number % 2 else (ours, peer):
            start = clock()
            each.tokens(*clip)
            seconds[each] = clock() - start
        ratios.append(seconds[ours] / seconds[peer])
    return median(ratios)


def _figures(arguments: Namespace, model: str, scratch: Path) -> tuple[list[float], list[float]]:
    """The time over the peer's on one thread and two, and the words that each side changes."""
    folder, features = _exported(arguments, model), list(map(source.log_mel, source.recordings()))
    encoder, decoder = scratch / "encoder.onnx", scratch / "decoder.onnx"
    for output, flags in (encoder, ENCODER_FLAGS), (decoder, DECODER_FLAGS):
        plain = folder / f"{output.stem}_model.onnx"
        measure([script("planish"), "quantize", plain, "-o", output, *FLAGS, *flags])

    def in_floats() -> list[list[int]]:
        first, *others = (folder / f"{name}.onnx" for name in export.PARTS)
        return list(map(Transcriber(first, others).tokens, features))

    expected = preparation.kept(folder / "tokens.json", in_floats)
    clips = list(zip(features, map(len, expected), strict=True))
    first, *others = (folder / f"{name}.dynamic.onnx" for name in export.PARTS)
    ratios = []
    for threads in 2, 1:
        sides = Transcriber(first, others, threads), Transcriber(encoder, [decoder], threads)
        ratios.append(_ratio(*sides, clips, threads))
    want, *found = (
        [source.words_of(np.array(tokens)) for tokens in texts]
        for texts in (expected, *(map(side.tokens, features) for side in sides))
    )
    return ratios[::-1], [score_words(want, words).changed for words in found]


def run(arguments: Namespace, scratch: Path) -> list[Target]:
    rows, targets = [], []
    for model in TUNED, OTHER:
        progress(f"{model}: transcribing")
        (one, two), (peers, own) = _figures(arguments, model, scratch)
        rows.append([model, f"{one:.2f}", f"{two:.2f}", f"{own:g}", f"{peers:g}"])
        if model == TUNED:
            work = f"An utterance through {model}"
            targets.append(
                Target(f"{work}, time over Optimum's with `quantize_dynamic`", 0.85, one)
            )
            targets.append(Target(f"{work}, words changed less the peer's", -1, own - peers))
    header = "Model", "Time over the peer's", "On two threads", "Words changed", "By the peer"
    print_table("A whole utterance in 8 bits", header, rows)
    return targets
