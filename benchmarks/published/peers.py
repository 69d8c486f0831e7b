"""The other quantisers' results on published models. Each is made once, and kept."""

import threading
from argparse import Namespace
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks import preparation
from benchmarks.measure import measure
from benchmarks.published.catalog import Built
from benchmarks.published.scoring import Judge, Score, score_words, transcripts
from benchmarks.quantization.section import REQUIREMENTS, peer_command
from benchmarks.report import progress
from benchmarks.sessions import OpenVinoSession, Session, cpu_session

RECIPES = {
    "dynamic": "`quantize_dynamic`, by channel",
    "dynamic_products": "`quantize_dynamic`, by tensor",
    "static": "`quantize_static`, percentile",
    "nncf_static": "NNCF",
    "nncf_mixed": "NNCF, mixed preset",
}
NNCF, DYNAMIC = ("nncf_static", "nncf_mixed"), ("dynamic", "dynamic_products")

_environment, _installing = cache(preparation.environment), threading.Lock()


class Peers:
    def __init__(self, arguments: Namespace) -> None:
        self._kept, self._quantizers = arguments.kept, arguments.quantizers

    def file(self, model: Built, recipe: str) -> Path:
        folder = self._kept / f"{model.name}.{recipe}"
        name = "model.xml" if recipe in NNCF else "model.onnx"
        if not folder.exists():
            progress(f"{model.name}: quantising with {RECIPES[recipe]}")
            with preparation.unfinished(folder) as partial:
                partial.mkdir()
                self._write(model, recipe, partial / name)
        return folder / name

    def _write(self, model: Built, recipe: str, output: Path) -> None:
        with _installing:
            python = _environment(self._quantizers, (*REQUIREMENTS, "openvino==2026.5.*"))
        with TemporaryDirectory(dir=output.parent) as folder:
            source = model.path if recipe in NNCF else Path(folder, "prepared.onnx")
            if source != model.path:
                measure(peer_command(python, "prepare", model.path, source, model.calibration))
            measure(peer_command(python, recipe, source, output, model.calibration))

    def session(self, model: Built, recipe: str, *, is_deployed: bool) -> Session:
        """Unless it is as deployed, OpenVINO computes the rest in f32, for the least error."""
        path = self.file(model, recipe)
        return (
            OpenVinoSession(path, in_f32=not is_deployed) if recipe in NNCF else cpu_session(path)
        )

    def score(self, model: Built, recipe: str, *, is_deployed: bool = False) -> Score:
        def compute() -> Score:
            session = self.session(model, recipe, is_deployed=is_deployed)
            return Judge(model, self._kept).score(session)

        name = f"{model.name}.{recipe}{'.deployed' * is_deployed}.json"
        return Score(*preparation.kept(self._kept / name, compute))

    def float_words(self, encoder: Built, decoder: Built) -> list[list[str]]:
        path = self._kept / "whisper.float.json"
        return preparation.kept(path, lambda: transcripts(encoder.path, decoder.path))

    def score_words(self, encoder: Built, decoder: Built, recipe: str) -> Score:
        def compute() -> list[list[str]]:
            return transcripts(self.file(encoder, recipe), self.file(decoder, recipe))

        words = preparation.kept(self._kept / f"whisper.{recipe}.json", compute)
        return score_words(self.float_words(encoder, decoder), words)
