"""Recordings, through a model's feature extractor."""

import numpy as np
import pytest

import planish as api
from planish.raw_data.recordings import RecordingPreparation
from tests.raw_data.models import fed, saved, settings, written


def listening(folder, shape="b, n", extractor="Wav2Vec2FeatureExtractor", **more):
    own = {"sampling_rate": 8000, "do_normalize": False} | more
    settings(folder, "preprocessor_config", feature_extractor_type=extractor, **own)
    text = f"(float[{shape}] x) => (float[{shape}] y) {{ y = Identity(x) }}"
    return saved(folder / "model.onnx", text)


def tone(seconds, rate=8000):
    return np.sin(2 * np.pi * 440 * np.arange(int(seconds * rate)) / rate) / 4


def recorded(path, wave, rate=8000):
    import soundfile

    soundfile.write(path, wave, rate)
    return path


@pytest.mark.parametrize("name", ["a.WAV", "a.flac"])
def test_stereo_at_another_rate_becomes_the_models(tmp_path, name):
    stereo = tone(0.5, 44100)[:, None] * [2, 0]
    [feeds] = fed(listening(tmp_path), recorded(tmp_path / name, stereo, 44100))
    np.testing.assert_allclose(feeds["x"][0, 100:-100], tone(0.5)[100:-100], atol=1e-3)


def test_a_long_recording_gives_windows(tmp_path):
    steps = np.repeat([0.125, 0.25, 0.5], [16000, 16000, 12000])
    sets = fed(listening(tmp_path, "1, 16000"), recorded(tmp_path / "a.wav", steps))
    ends = sorted(feeds["x"][0, [0, -1]].tolist() for feeds in sets)
    assert ends == [[0.125, 0.125], [0.25, 0.25], [0.5, 0]]


def test_the_window_is_the_extractors(tmp_path):
    model = listening(tmp_path, "b, 80, 100", "WhisperFeatureExtractor", chunk_length=2)
    sets = fed(model, recorded(tmp_path / "a.wav", tone(4.2)))
    assert [feeds["x"].shape for feeds in sets] == [(1, 80, 100)] * 2


@pytest.mark.parametrize("suffix", ["wav", "flac", "ogg", "aiff", "mp3"])
@pytest.mark.parametrize("kept", [0, 0.002, 0.7])
def test_a_damaged_recording_is_named(tmp_path, suffix, kept):
    noise = np.random.default_rng(0).uniform(-0.5, 0.5, 40000)
    model, file = listening(tmp_path), recorded(tmp_path / f"a.{suffix}", noise)
    assert fed(model, file)[0]["x"].shape == (1, 40000)
    written(file, file.read_bytes()[: int(kept * file.stat().st_size)])
    with pytest.raises(api.PlanishError, match=rf"a\.{suffix}: the recording is damaged"):
        fed(model, file)


def test_a_recording_from_a_pipe_has_no_length_and_is_whole(tmp_path):
    data = (file := recorded(tmp_path / "a.wav", tone(1))).read_bytes()
    written(file, data[:4] + b"\xff" * 4 + data[8:40] + b"\xff" * 4 + data[44:])
    assert fed(listening(tmp_path), file)[0]["x"].shape == (1, 8000)


def test_a_model_needs_its_preprocessor(tmp_path):
    model, file = listening(tmp_path), recorded(tmp_path / "a.wav", tone(1))
    (tmp_path / "preprocessor_config.json").unlink()
    with pytest.raises(api.PlanishError, match=r"no preprocessor_config\.json lies beside"):
        fed(model, file)


@pytest.mark.parametrize("suffix", ["wav", "flac", "ogg", "mp3"])
def test_a_damaged_recording_is_named_though_it_would_not_be_used(tmp_path, monkeypatch, suffix):
    monkeypatch.setattr(RecordingPreparation, "most", 1)
    noise = np.random.default_rng(0).uniform(-0.5, 0.5, 40000)
    files = [recorded(tmp_path / f"{name}.{suffix}", noise) for name in "ab"]
    model = listening(tmp_path)
    assert len(fed(model, *files)) == 1
    written(files[1], files[1].read_bytes()[: int(0.7 * files[1].stat().st_size)])
    with pytest.raises(api.PlanishError, match=rf"b\.{suffix}: the recording is damaged"):
        fed(model, *files)
