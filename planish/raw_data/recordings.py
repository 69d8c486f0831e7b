"""Gives recordings to a model through its feature extractor, one window at a time."""

import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from planish.checking.inputs.conversion import fits
from planish.checking.inputs.sources import Arrays
from planish.dialects.dtypes import Array
from planish.dialects.inference import facts
from planish.raw_data import library
from planish.raw_data.files import shuffled, spread
from planish.raw_data.preparing import Preparation
from planish.support.errors import PlanishError
from planish.support.files import reporting

_OPEN_WINDOW, _SHORTEST_REST = 30, 1
"""In seconds."""
_CUT_SHORT = re.compile(r"(?m)^ *(?:data|SSND) *: (\d+) \(should be \d+\)|lacks an end-of-stream")
"""libsndfile reads what is left of such a file, and only its log tells."""
_UNKNOWN_LENGTH = 0x7FF00000
"""A program that writes to a pipe gives about the largest length that the header holds."""
_SURE_SHARE = 0.9
"""The length of an MP3 file is an estimate."""
_FAILURE = "the recording is damaged, or in a format that libsndfile does not read"


class _Span(NamedTuple):
    path: Path
    start: int
    frames: int


class RecordingPreparation(Preparation[_Span]):
    most = 64

    def open(self, files: Sequence[Path]) -> None:
        floats = [port for port in self.ports.values() if facts(port.value).dtype.is_float]
        if not any(port.rank > 1 for port in floats):
            raise self.unsuited("the model takes no sound")
        file = library.required(self.path, library.PREPROCESSOR, "recordings need a preprocessor")
        self._extractor = extractor = self.settings.loaded("AutoFeatureExtractor", file)
        self._rate, self._name = extractor.sampling_rate, extractor.model_input_names[0]
        if (port := self.ports.get(self._name, floats[0] if len(floats) == 1 else None)) is None:
            raise self.unsuited(f"the preprocessor gives '{self._name}', which the model lacks")
        self._port, shape = port, self.settings.shape_of(port)
        self.batch = shape[0] or 1
        self._fixed = shape[1] if len(shape) == 2 else None
        """The length of a waveform, if the model fixes it."""
        window = self._fixed or getattr(extractor, "n_samples", _OPEN_WINDOW * self._rate)
        chosen = self.chosen(files, "recordings", _check)
        spans = [span for path in chosen for span in self._spans(path, window)]
        if len(spans) > len(files) or len(spans) > self.most:
            seconds = f"{window / self._rate:g} s, of which at most {self.most} are used"
            self.settings.say(f"long recordings are cut into windows of {seconds}")
        self.items = shuffled(spread(spans, self.most))

    def _spans(self, path: Path, window: int) -> Iterator[tuple[str, _Span]]:
        frames, rate = _check(path)
        step = max(window * rate // self._rate, 1)
        starts = range(0, max(frames - min(_SHORTEST_REST * rate, step - 1), 1), step)
        for start in spread(starts, self.most):
            place = f"{path}, from {start / rate:g} s" if start else str(path)
            yield place, _Span(path, start, min(step, frames - start))

    def arrays(self, items: Sequence[tuple[str, _Span]]) -> Arrays:
        waves = [self._wave(span) for _, span in items]
        length = self._fixed or max(map(len, waves))
        waves = [np.pad(wave[:length], (0, max(length - len(wave), 0))) for wave in waves]
        keywords = {"sampling_rate": self._rate, "return_attention_mask": True}
        with library.calling_library("the preprocessor fails on this recording", items[0][0]):
            made = dict(self._extractor(waves, return_tensors="np", **keywords))
        x = made.pop(self._name)
        if not fits(facts(self._port.value).shape, x.shape):
            raise self.unsuited(f"the preprocessor gives {list(x.shape)}, which does not fit")
        return self.taken(made) | {self._port.name: x}

    def _wave(self, span: _Span) -> Array:
        with _opened(span.path) as sound:
            if span.start:
                sound.seek(span.start)
            wave, rate = sound.read(span.frames, "float32", always_2d=True), sound.samplerate
        if len(wave) < _SURE_SHARE * span.frames or not np.isfinite(wave).all():
            raise PlanishError("the recording is damaged: a part is missing", str(span.path))
        return np.asarray(library.imported("soxr").resample(wave.mean(1), rate, self._rate))


def _check(path: Path) -> tuple[int, int]:
    """Reads only the header and the end. Returns the number of frames, and their rate."""
    with _opened(path) as sound:
        cut = _CUT_SHORT.search(sound.extra_info)
        ends_early = bool(cut and int(cut[1] or 0) < _UNKNOWN_LENGTH)
        if sound.frames and sound.format in ("FLAC", "MP3"):
            sound.seek(int((sound.frames - 1) * (_SURE_SHARE if sound.format == "MP3" else 1)))
            ends_early = not len(sound.read(1))
        if ends_early:
            raise PlanishError("the recording is damaged: it ends early", str(path))
        if not sound.frames:
            raise PlanishError("the recording is empty", str(path))
        return sound.frames, sound.samplerate


@contextmanager
def _opened(path: Path) -> Iterator[Any]:
    soundfile = library.imported("soundfile")
    with reporting(path, "read"), path.open("rb") as file:
        try:
            with soundfile.SoundFile(file.fileno(), closefd=False) as sound:
                yield sound
        except soundfile.LibsndfileError as error:
            raise PlanishError(f"{_FAILURE}: {error.error_string}", str(path)) from error
