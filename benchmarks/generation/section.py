"""Quantised decoders on onnxruntime-genai, against llama.cpp and that library's own builder."""

import sys
from argparse import Namespace
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np

from benchmarks import preparation
from benchmarks.generation import export, llama, timing
from benchmarks.measure import MB, measure, on_all_cores
from benchmarks.report import Target, print_table, progress

TUNED = "smollm2"
"""The targets are set for this model. Nothing was tuned on the others."""

OURS, NARROW, FOUR = "Planish", "Planish, 8-bit cache", "Planish, 4 bits, 8-bit cache"
_FLAGS = {OURS: (), NARROW: ("--cache-bits", "8"), FOUR: ("--bits", "4", "--cache-bits", "8")}
Q8, Q4, BUILDER = "llama.cpp Q8_0", "llama.cpp Q4_0", "onnxruntime-genai int8"
_LLAMA_MODES = (False, False), (True, False), (True, True)
"""Flash attention, and a cache in 8 bits. Which is fastest depends on the work."""


class Entrant(NamedTuple):
    path: Path
    modes: list[Callable[[int, int], timing.Engine]]
    """Each opens it with room for so many tokens, on so many threads."""


def _export(name: str, arguments: Namespace) -> None:
    kept = arguments.kept / "decoder"
    if not all((kept / name / part).exists() for part in export.parts(export.MODELS[name])):
        needed = *preparation.EXPORTERS, *export.REQUIREMENTS
        python = preparation.environment(arguments.exporters, needed)
        preparation.run_module(python, export.__name__, kept / name, name, llama.source(kept))


def _quantize(folder: Path, label: str, scratch: Path) -> Path:
    progress(f"Quantising {folder.name} as '{label}'")
    output, model = scratch / f"{folder.name}.{label}", folder / export.PLAIN / "model.onnx"
    given = "--target", "onnxruntime-genai", "--data", folder / export.TEXTS / export.CALIBRATION
    planish = Path(sys.executable).with_name("planish")
    measure([planish, "quantize", model, "-o", output, *given, "--no-check", *_FLAGS[label]])
    return output


def _entrants(folder: Path, folders: dict[str, Path]) -> dict[str, Entrant]:
    """Adds the peers to Planish's `folders`."""
    decoder, shim = export.MODELS[folder.name], llama.library(folder.parent)
    folders |= {BUILDER: folder / export.GENAI} if decoder.has_genai_builder else {}
    found = {label: Entrant(p, [partial(timing.GenaiEngine, p)]) for label, p in folders.items()}
    for label, bits in (Q8, 8), (Q4, 4):
        path = llama.quantized(shim, folder / export.GGUF, bits)
        modes = [partial(llama.LlamaEngine, shim, path, *mode) for mode in _LLAMA_MODES]
        found[label] = Entrant(path, modes)
    return found


def _best_times(
    entrants: dict[str, Entrant], text: np.ndarray, contexts: list[int], threads: int
) -> dict[str, np.ndarray]:
    room = contexts[-1] + timing.SPARE
    engines = {
        (label, number): mode(room, threads)
        for label, entrant in entrants.items()
        for number, mode in enumerate(entrant.modes)
    }
    times = timing.milliseconds(engines, text, contexts, threads)
    return {
        label: np.min([t for key, t in times.items() if key[0] == label], 0) for label in entrants
    }


def _errors(
    entrants: dict[str, Entrant], texts: np.ndarray, expected: np.ndarray
) -> dict[str, float]:
    engines = [entrant.modes[0](256, 1) for entrant in entrants.values()]
    found = on_all_cores(partial(timing.divergence, texts=texts, expected=expected), engines)
    return dict(zip(entrants, found, strict=True))


def _megabytes(path: Path) -> float:
    files = path.glob("model.onnx*") if path.is_dir() else [path]
    return sum(file.stat().st_size for file in files) / MB


def _targets(title: str, times: dict[str, np.ndarray], contexts: list[int]) -> Iterator[Target]:
    peer = np.min([times[label] for label in (Q8, BUILDER) if label in times], 0)
    ratios, against = times[OURS] / peer, "over the faster 8-bit peer"
    yield Target(f"{title}: a prompt of {timing.PROMPT}, {against}", 0.55, ratios[0])
    for context, ratio in zip(contexts[:2], ratios[1:], strict=False):
        yield Target(f"{title}: a token at {context}, {against}", 0.9, ratio)
    work = f"{title}: a token at {contexts[-1]:,} with the 8-bit cache, {against}"
    yield Target(work, 0.85, times[NARROW][-1] / peer[-1])
    worst = np.max(times[FOUR][1:] / times[Q4][1:])
    yield Target(f"{title}: a token in 4 bits, over Q4_0, at the worst context", 1.1, worst)


def run(arguments: Namespace, scratch: Path) -> Iterator[Target]:
    kept, models = arguments.kept / "decoder", arguments.generation_models
    for name in models:
        _export(name, arguments)
    jobs = [(kept / name, label) for name in models for label in _FLAGS]
    ours = dict(zip(jobs, on_all_cores(lambda job: _quantize(*job, scratch), jobs), strict=True))
    for name in models:
        entrants = _entrants(kept / name, {label: ours[kept / name, label] for label in _FLAGS})
        contexts = [128, 512, export.MODELS[name].longest_context]
        held = dict(np.load(kept / name / export.TEXTS / export.HELD_OUT))
        errors = _errors(entrants, held["scored"], held["expected"])
        for threads in 1, 2:
            progress(f"Timing {name} on {threads} of the cores")
            times = _best_times(entrants, held["text"], contexts, threads)
            title = f"Generation, {name}, {'one thread' if threads == 1 else 'two threads'}"
            header = ["", "MB", "KL", f"Prompt of {timing.PROMPT}, ms"]
            header += (f"Token at {context:,}" for context in contexts)
            rows = (
                [label, f"{_megabytes(entrant.path):.0f}", f"{errors[label]:.4f}"]
                + [f"{each:.1f}" for each in times[label]]
                for label, entrant in entrants.items()
            )
            print_table(title, header, rows)
            targets = list(_targets(title, times, contexts))
            if (name, threads) == (TUNED, 1):
                yield from targets
            else:
                ratios = ([target.work, f"{target.figure:.2f}"] for target in targets)
                print_table(f"{title}, as ratios", ["Work", "Measured"], ratios)
        if name == TUNED:
            yield Target(
                f"Generation, {name}: KL in 8 bits", 0.013, max(errors[OURS], errors[NARROW])
            )
            yield Target(
                f"Generation, {name}: KL in 4 bits, over Q4_0's", 0.5, errors[FOUR] / errors[Q4]
            )
