"""Seeded text, photos and speech. Calibration and test share no text, photo or recording."""

import re
import sys
import wave
from functools import cache, cached_property, lru_cache
from pathlib import Path
from typing import Any

import numpy as np
import onnxruntime as ort

from benchmarks.quantization import samples
from benchmarks.sessions import cpu_session

Feeds = dict[str, np.ndarray]

CALIBRATION, TEST = "calib", "test"
RATE = 16000

_SPEECH = Path("/usr/share/pocketsphinx/test/data/librivox")
_TOPICS = {CALIBRATION: "science", TEST: "literature"}
_PHOTOS = {
    CALIBRATION: "astronaut motorcycle_left rocket coins grass ihc brick",
    TEST: "chelsea coffee camera clock_motion hubble_deep_field gravel retina",
}
_HEY_JARVIS = (
    20,
    120,
    18,
    74,
    3,
    17,
    108,
    120,
    51,
    122,
    88,
    34,
    74,
    31,
)  # These are piper's phonemes.
_WHISPER = "openai/whisper-tiny"
WHISPER_PROMPT = 50258, 50259, 50359, 50363  # It asks for English, with no timestamps.
WHISPER_END, MOST_TOKENS = 50257, 48

_session, _tokenizer = lru_cache(4)(cpu_session), cache(samples.tokenizer_of)


def recordings() -> list[np.ndarray]:
    """Read speech, as large as 16-bit integers."""
    if not _SPEECH.is_dir():
        sys.exit("the speech is from Debian's package `pocketsphinx-testdata`; install it")
    found = []
    for path in sorted(_SPEECH.glob("*.wav")):
        with wave.open(str(path)) as file:
            found.append(np.frombuffer(file.readframes(-1), np.int16).astype(np.float32))
    return found


def log_mel(audio: np.ndarray) -> Feeds:
    """What Whisper's encoder reads."""
    from transformers import WhisperFeatureExtractor

    return dict(WhisperFeatureExtractor()(audio / 32768, sampling_rate=RATE, return_tensors="np"))


def greedy_steps(decoder: ort.InferenceSession, heard: np.ndarray) -> Feeds:
    """The inputs of the step at which Whisper's decoder ends its transcript."""
    tokens = list(WHISPER_PROMPT)
    while tokens[-1] != WHISPER_END and len(tokens) < MOST_TOKENS:
        feeds = {"input_ids": np.array([tokens]), "encoder_hidden_states": heard}
        tokens.append(int(decoder.run(None, feeds)[0][0, -1].argmax()))
    return feeds


def words_of(tokens: np.ndarray) -> list[str]:
    return re.findall(r"[\w']+", _tokenizer(_WHISPER).decode(tokens.tolist()).lower())


def standardized(pixels: np.ndarray) -> np.ndarray:
    """By ImageNet's means and deviations."""
    mean, deviation = np.float32([[0.485, 0.456, 0.406], [0.229, 0.224, 0.225]])[..., None, None]
    return (pixels - mean) / deviation


class Source:
    """One part of the data for the model at `path`."""

    def __init__(self, part: str, path: Path) -> None:
        self._part, self._path, self.random = part, path, np.random.default_rng(len(part))
        self._passages = samples.passages("calibration" if part == CALIBRATION else "held-out")
        self._prose = (samples.FORTUNES / _TOPICS[part]).read_text(errors="ignore")

    @cached_property
    def _words(self) -> np.ndarray:
        return np.array(re.findall(r"[A-Za-z]{3,7}", self._prose))

    def _run(self, name: str, feeds: Feeds) -> Any:
        return _session(self._path.with_stem(name)).run(None, feeds)[0]

    def page(self, width: int, height: int, size: int, words: int = 3) -> np.ndarray:
        """Dark lines of text on a light ground, [1, 3, height, width], from 0 to 255."""
        from PIL import Image, ImageDraw, ImageFont

        image = Image.new("RGB", (width, height), tuple(self.random.integers(190, 256, 3).tolist()))
        for top in range(4, height - size, 2 * size):
            line = " ".join(self.random.choice(self._words, words))
            ink = tuple(self.random.integers(0, 70, 3).tolist())
            corner = int(self.random.integers(2, 10)), top
            ImageDraw.Draw(image).text(corner, line, ink, ImageFont.load_default(size))
        return np.array(image, np.float32).transpose(2, 0, 1)[None]

    def turned(self, pixels: np.ndarray, *quarters: int) -> np.ndarray:
        return np.rot90(pixels, self.random.choice(quarters), (2, 3)).copy()

    def photo(self, side: int) -> np.ndarray:
        """A square crop, [1, 3, side, side], from 0 to 1."""
        import skimage
        from PIL import Image

        name = self.random.choice(_PHOTOS[self._part].split())
        image = Image.open(next(Path(skimage.__file__).parent.glob(f"data/{name}.*g")))
        crop = int(min(image.size) * self.random.uniform(0.6, 1))
        x, y = (int(self.random.integers(0, size - crop + 1)) for size in image.size)
        image = image.convert("RGB").crop((x, y, x + crop, y + crop)).resize((side, side))
        return np.array(image, np.float32).transpose(2, 0, 1)[None] / 255

    def speech(self, length: int) -> np.ndarray:
        choices = recordings()[:2] if self._part == CALIBRATION else recordings()[2:]
        audio = choices[self.random.integers(len(choices))]
        start = self.random.integers(len(audio) - length)
        return audio[start : start + length]

    def unit_speech(self, length: int) -> np.ndarray:
        audio = self.speech(length)
        return (audio - audio.mean()) / audio.std()

    def spectrogram(self, length: int) -> np.ndarray:
        """The logarithm of the power, [frames, 257]."""
        frames = np.lib.stride_tricks.sliding_window_view(self.speech(length) / 32768, 512)[::256]
        return np.float32(np.log(np.abs(np.fft.rfft(frames * np.hamming(513)[:-1])) ** 2 + 1e-12))

    def stream(self, chunk: int, states: dict[str, tuple[int, ...]], *, rate: bool = True) -> Feeds:
        """The sixth chunk of a recording, with the state that the first five leave."""
        state = {name: np.zeros(shape, np.float32) for name, shape in states.items()}
        for audio in self.speech(6 * chunk).reshape(6, 1, chunk) / 32768:
            feeds = {"input": audio, **state, **({"sr": np.array(RATE)} if rate else {})}
            state = dict(zip(states, _session(self._path).run(None, feeds)[1:], strict=True))
        return feeds

    def mel_windows(self, audio: np.ndarray) -> np.ndarray:
        """What openWakeWord's embedding model reads, [windows, 76, 32, 1]."""
        mel = self._run("mel", {"input": audio[None]})[0, 0, :, :, None] / 10 + 2
        return np.stack([mel[start : start + 76] for start in range(0, len(mel) - 75, 8)])

    def wake_embeddings(self) -> np.ndarray:
        """Of two seconds of speech. In half of them piper then says the wake word."""
        audio = self.speech(32480).copy()
        if self.random.random() < 0.5:
            word = self._spoken(_HEY_JARVIS)
            audio[:] *= 0.02
            audio[-len(word) :] += word * self.random.uniform(5000, 20000)
        return self._run("wake-embed", {"input_1": self.mel_windows(audio)}).reshape(1, 16, 96)

    def _spoken(self, phonemes: tuple[int, ...]) -> np.ndarray:
        ids = np.array([[each for phoneme in (1, *phonemes) for each in (phoneme, 0)] + [2]])
        scales = np.float32([0, self.random.uniform(0.9, 1.3), 0])
        feeds = {"input": ids, "input_lengths": np.array(ids.shape[1:]), "scales": scales}
        audio = self._run("piper", feeds).ravel()
        return np.interp(np.arange(0, len(audio), 22050 / RATE), np.arange(len(audio)), audio)

    def whisper_features(self) -> Feeds:
        return log_mel(self.speech(45000))

    def whisper_step(self) -> Feeds:
        heard = self._run("whisper-encoder", self.whisper_features())
        return greedy_steps(_session(self._path), heard)

    def file_bytes(self) -> np.ndarray:
        start = self.random.integers(len(self._prose) - 2048)
        return np.frombuffer(self._prose.encode(), np.uint8, 2048, start).astype(np.int32)[None]

    def _encoded(self, repo: str, *texts: str) -> Feeds:
        encoded = _tokenizer(repo).encode(*texts)
        rows = {"input_ids": encoded.ids, "attention_mask": encoded.attention_mask}
        rows["token_type_ids"] = encoded.type_ids
        names = [value.name for value in _session(self._path).get_inputs()]
        return {name: np.array([rows[name]], np.int64) for name in names}

    def text(self, repo: str, passages: int = 1) -> Feeds:
        return self._encoded(repo, " ".join(self.random.choice(self._passages, passages)))

    def query_and_passage(self, repo: str) -> Feeds:
        """Half of the queries are words from their passage, and so relevant to it."""
        passage, other = self.random.choice(self._passages, 2).tolist()
        query = " ".join((passage if self.random.random() < 0.5 else other).split()[2:10])
        return self._encoded(repo, query, passage)
