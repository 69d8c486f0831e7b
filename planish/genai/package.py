"""Writes the folder: the model, the library's configuration and the tokenizer's files."""

import json
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from xdsl.dialects.builtin import ModuleOp

from planish.checking.inputs.data import input_sets
from planish.checking.result import CheckResult
from planish.checking.tolerance import GROSS_ERROR, Tolerance
from planish.dialects.dtypes import Array
from planish.dialects.inference import facts, walk
from planish.execution.loaded_model import LoadedModel
from planish.genai.narrow_cache import narrow_cache
from planish.genai.ports import GenaiPorts
from planish.genai.settings import CONFIG, MODEL, GenerationSettings
from planish.genai.surgery import DecoderSurgery
from planish.genai.trial import LIBRARY, GenerationTrial
from planish.quantization.own_text import written_samples
from planish.repair.packages import Delivery, Package, PackageRequest
from planish.repair.report import TrialReport
from planish.support.diagnostics import Diagnostic
from planish.support.files import reporting, written_sizes
from planish.support.folders import OutputFolder
from planish.support.option_names import option
from planish.transforms.rewrite.run import Run
from planish.transforms.surgery import Surgery

_CALIBRATION_TEXTS, _TRIED_TEXTS, _MADE_UP_LENGTH = 32, 4, 24
_IN_32_BITS, _IN_FEWER = Tolerance(norm=1e-3), Tolerance(norm=GROSS_ERROR)
_ONLY_FINITE = Tolerance(norm=1e30)


class GenaiPackage(Package):
    def __init__(self, source: Path | None, output: Path, cache_bits: int | None) -> None:
        self._settings, self._cache_bits = GenerationSettings.beside(source), cache_bits
        names = {MODEL, f"{MODEL}.data", *(path.name for path in self._settings.tokenizer_files)}
        self._folder = OutputFolder(output, CONFIG, names)
        self._folder.check()

    def surgery(self, own: Surgery) -> Surgery:
        return DecoderSurgery.after(own, self._settings)

    def deliver(self, module: ModuleOp, request: PackageRequest, run: Run) -> Delivery:
        settings = self._settings
        if self._cache_bits:
            narrow_cache(module, self._calibration_texts(request))
        ports = GenaiPorts.of((written := LoadedModel(module)).inputs, written.outputs)
        config = json.dumps(settings.config(ports), indent=2) + "\n"
        with self._folder.drafting() as draft:
            with written_sizes() as sizes:
                request.save(module, draft / MODEL)
            for path in settings.tokenizer_files:
                with reporting(path, "read"):
                    contents = path.read_bytes()
                (draft / path.name).write_bytes(contents)
            (draft / CONFIG).write_text(config, encoding="utf-8")
            check, report = self._tried(LoadedModel(module, path=draft / MODEL), ports, request)
            if check is not None and not check and (request.check or check.verdict == "different"):
                return Delivery(None, check, report)
            self._folder.commit(draft)
        if not settings.tokenizer_files:
            cause = "no tokenizer lies beside the model, so the folder takes only token ids"
            run.say(module, Diagnostic("warning", cause))
        if assumptions := settings.assumptions(ports):
            run.say(module, Diagnostic("warning", assumptions))
        return Delivery(sum(sizes.values()), check if request.check else None, report)

    def _calibration_texts(self, request: PackageRequest) -> list[Array]:
        original = request.original
        if request.data:
            return self._texts(input_sets(request.data, original, _CALIBRATION_TEXTS), original)
        return self._texts([s.feeds for s in written_samples(original.copy().module)], original)

    def _texts(self, sets: Sequence[Mapping[str, Any]], model: LoadedModel) -> list[Array]:
        """Returns the real tokens of each row, as far as they leave room to generate."""
        ports, texts = GenaiPorts.of(model.inputs, model.outputs), list[Array]()
        for feeds in sets:
            tokens = feeds[ports.tokens.name]
            mask = feeds.get(ports.mask.name, 1) if ports.mask else 1
            is_real = np.broadcast_to(np.atleast_2d(mask)[:, -tokens.shape[1] :], tokens.shape) != 0
            texts += (row[real] for row, real in zip(tokens, is_real, strict=True) if real.any())
        return [text[: max(self._settings.context - 3, 1)] for text in texts[:_CALIBRATION_TEXTS]]

    def _tried(
        self, result: LoadedModel, ports: GenaiPorts, request: PackageRequest
    ) -> tuple[CheckResult | None, TrialReport]:
        if request.check is False:
            return None, TrialReport(LIBRARY, notes=(f"{option('check', False)} was given",))
        original = request.original
        given = input_sets(request.data, original, _TRIED_TEXTS) if request.data else []
        texts = self._texts(request.held_out or given, original)[:_TRIED_TEXTS]
        if not texts:
            shape = _TRIED_TEXTS // 2, min(_MADE_UP_LENGTH, max(self._settings.context - 3, 1))
            texts = list(np.random.default_rng(0).integers(0, ports.vocabulary, shape))
        tolerance = request.tolerance
        is_rounded = request.is_quantized or self._cache_bits is not None
        if is_rounded and not request.check:
            tolerance = _ONLY_FINITE  # the report gives the error
        elif tolerance.is_default:
            tolerance = _IN_FEWER if any(map(_rounds, (original, result))) else _IN_32_BITS
        trial = GenerationTrial(original, result, self._settings.padding(ports))
        return trial.run(texts, tolerance, is_rounded=is_rounded)


def _rounds(model: LoadedModel) -> bool:
    """Whether it computes in fewer than 32 bits, or has such weights."""
    types = (facts(value).dtype for op in walk(model.module) for value in op.results)
    return any(dtype.bits < 32 and dtype.kind != "b" for dtype in types)
