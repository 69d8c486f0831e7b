"""Speech synthesis in floats: the result of `--target onnxruntime` beside the export."""

import time
from argparse import Namespace
from pathlib import Path

import numpy as np

from benchmarks import corpus, preparation
from benchmarks.inference import median_seconds
from benchmarks.measure import measure
from benchmarks.optimizers import planish_command
from benchmarks.report import Target, print_table, progress
from benchmarks.sessions import cpu_session

VOICES = {
    "piper": corpus.MODELS["piper"],
    # No rule was tuned on this one, whose vocoder has other blocks.
    "piper-high": corpus.Published(
        "rhasspy/piper-voices", "en/en_GB/cori/high/en_GB-cori-high.onnx"
    ),
}
_TOOL = "planish --target onnxruntime"
_PHONEMES = 100
"""About a sentence, with the blanks that piper puts between phonemes."""


def run(arguments: Namespace, scratch: Path) -> list[Target]:
    feeds = {
        "input": np.random.default_rng(0).integers(1, 100, (1, _PHONEMES)),
        "input_lengths": np.array([_PHONEMES]),
        "scales": np.array([0, 1, 0], np.float32),  # without noise, both speak equally long
    }
    ratios: dict[str, list[float]] = {name: [] for name in VOICES}
    for name, voice in VOICES.items():
        progress(f"{name}: running the result of {_TOOL}")
        source, output = arguments.corpus / f"{name}.onnx", scratch / "out.onnx"
        if not source.exists():
            with preparation.unfinished(source) as partial:
                voice.write(partial)
        measure(planish_command(_TOOL, source, output))
        for threads, clock in (1, time.process_time), (2, time.perf_counter):
            sessions = (cpu_session(path, threads=threads) for path in (source, output))
            before, after = median_seconds(*sessions, feeds, arguments.runs, clock=clock)
            ratios[name].append(after / before)
    rows = ([name, *(f"{ratio:.2f}" for ratio in each)] for name, each in ratios.items())
    print_table(
        "Speech synthesis, time over the export's", ["Model", "1 thread", "2 threads"], rows
    )
    return [Target("piper in floats, time over its export's", 0.8, ratios["piper"][0])]
