"""`planish quantize`: its data, budgets, report and errors."""

import json
from types import SimpleNamespace

import numpy as np
import onnx
import pytest

import planish as api
from planish.checking.metrics import Metric
from tests.helpers.fitting import op_types, parse
from tests.quantization import models
from tests.quantization.models import images, texts, weights

LANGUAGE = models.language_model()


@pytest.fixture
def files(tmp_path):
    names = {"model": "lm.onnx", "cnn": "cnn.onnx", "data": "texts.npz", "out": "out.onnx"}
    made = SimpleNamespace(**{key: tmp_path / name for key, name in names.items()})
    onnx.save(LANGUAGE, made.model)
    onnx.save(models.convolutional(), made.cnn)
    np.savez(made.data, **texts())
    return made


@pytest.fixture
def quantize(planish, files, monkeypatch):
    monkeypatch.setattr("planish.checking.measuring.timing._MOST_ROUNDS", 5)

    def run(*flags, model=files.model, status=0):
        files.out.unlink(missing_ok=True)
        printed = planish("quantize", model, "-o", files.out, *flags, status=status)
        assert files.out.exists() == (status == 0)
        return printed.err if status else printed.out

    return run


def test_the_report(quantize, files):
    text = quantize("--data", files.data, "--bits", 4, "--exclude", "down")
    for words in [
        "KL divergence",
        "Top-1",
        "Run time",
        "Most sensitive",
        "from 17 to 21",
        "4 held out",
    ]:
        assert words in text
    assert any("down" in line and "--exclude names it" in line for line in text.splitlines())


@pytest.mark.parametrize(
    ("flags", "options"),
    [
        ((), ""),
        (("--bits", 4, "--exclude", "down"), "bits=4 exclude=down"),
        (("--max-error", 0.01), "max-error=0.01"),
    ],
)
def test_the_pass_gives_the_same_model(quantize, planish_opt, files, flags, options):
    quantize("--data", files.data, *flags)
    other = files.out.with_name("other.onnx")
    planish_opt(
        files.model,
        "-p",
        f'nn-quantize{{data="{files.data}" {options}}}'.replace(" }", "}"),
        "-o",
        other,
    )
    assert onnx.load(other).graph == onnx.load(files.out).graph


def test_python_gets_the_report_that_json_prints(quantize, files):
    printed = json.loads(quantize("--data", files.data, "--json"))
    model, report = api.quantize(files.model, files.data, return_report=True)
    assert model == onnx.load(files.out) and report.keys() == printed.keys()
    assert report["before"]["bytes"] == files.model.stat().st_size
    for key in "layers", "outputs", "samples":
        assert report[key] == printed[key]


def test_json_and_the_function_agree_with_the_file(quantize, files):
    report = json.loads(quantize("--data", files.data, "--json"))
    assert report["after"]["bytes"] == files.out.stat().st_size < 0.3 * report["before"]["bytes"]
    assert 0 < report["outputs"]["logits"]["kl"] < 0.01 and report["time_ratio"] > 0
    assert report["samples"] == {"calibration": 28, "held_out": 4}
    assert sum(layer["share_of_error"] for layer in report["layers"]) == pytest.approx(1)
    one_by_one = ({name: x[i : i + 1] for name, x in texts().items()} for i in range(32))
    assert api.quantize(LANGUAGE, one_by_one) == onnx.load(files.out)


def test_the_reported_error_is_that_of_the_file_on_the_held_out_samples(quantize, files):
    reported = json.loads(quantize("--data", files.data, "--bits", 4, "--json"))["outputs"][
        "logits"
    ]
    held_out = {name: x[4::8].copy() for name, x in texts().items()}
    true_error = models.error(LANGUAGE, onnx.load(files.out), held_out)
    assert reported["relative_error"] == pytest.approx(true_error, rel=0.05)


def test_a_size_budget_buys_accuracy(quantize, files):
    errors = []
    for size, most in ("60kB", 60_000), ("80 KiB", 81_920), ("1mb", 10**6):
        report = json.loads(quantize("--data", files.data, "--max-size", size, "--json"))
        assert files.out.stat().st_size <= most
        errors.append(report["outputs"]["logits"]["kl"])
    assert errors[0] > errors[1] > errors[2]
    assert "the smallest result has 5" in quantize("--max-size", "20kB", status=1)


def test_an_error_budget_saves_bytes(quantize, files):
    sizes = []
    for most in 1, 0.002:
        report = json.loads(quantize("--data", files.data, "--max-error", most, "--json"))
        assert report["outputs"]["logits"]["kl"] <= most
        sizes.append(report["after"]["bytes"])
    assert sizes[0] < sizes[1]
    missed = quantize("--data", files.data, "--max-error", 1e-12, status=1)
    assert "at best, the KL divergence of 'logits' is" in missed


def test_a_folder_of_different_lengths(quantize, tmp_path):
    (folder := tmp_path / "sets").mkdir()
    (folder / ".DS_Store").touch()
    for length in range(4, 12):
        with (folder / f"{length}.NPZ").open("wb") as file:
            np.savez(file, **texts(1, length))
    report = json.loads(quantize("--data", folder, "--json"))
    assert report["samples"] == {"calibration": 5, "held_out": 3}


def test_what_stands_in_the_padding_changes_nothing():
    def quantized(filler):
        data = texts()
        data["ids"][:, 8:], data["attention_mask"][:, 8:] = filler, 0
        return api.quantize(LANGUAGE, data, bits=4)

    assert quantized(0) == quantized(77)


def test_a_step_whose_new_tokens_are_all_padding_is_no_fault():
    """A text that has ended goes on in its batch, and the mask covers the cache too."""
    model = parse(
        """(int64[batch, new] ids, int64[batch, total] attention_mask)
            => (float[batch, new, 64] y, int64[batch, total] seen) {
          h = Gather(table, ids)  y = MatMul(h, w)  seen = Identity(attention_mask)
        }""",
        table=weights(32, 64),
        w=weights(64, 64),
    )
    masks = np.array([[1, 1, 1, 1], [1, 1, 0, 0]] * 4)
    data = [{"ids": np.array([[i, i + 1]]), "attention_mask": m[None]} for i, m in enumerate(masks)]
    data.append({"ids": np.array([[3]]), "attention_mask": np.array([[1, 0]])})
    assert op_types(api.quantize(model, data[::-1], all_activations=True))["MatMulInteger"] == 1


@pytest.mark.parametrize(
    ("arrays", "message"),
    [
        ({"y": images()["x"]}, "no input 'y'"),
        ({"x": images()["x"][:, :2]}, "the input 'x'"),
        ({"x": images()["x"].astype(str)}, "the input 'x'"),
        (
            {"x": images()["x"] * np.float32([1, 1, 1, np.nan] * 4)[:, None, None, None]},
            "sample 3: error: the input 'x' holds NaN",
        ),
        ({"x": images()["x"][:0]}, "no sample"),
    ],
)
def test_bad_arrays(quantize, files, arrays, message):
    np.savez(files.data, **arrays)
    printed = quantize("--data", files.data, model=files.cnn, status=1)
    assert message in printed and files.data.name in printed


def test_bad_data(quantize, files, tmp_path):
    (tmp_path / "empty").mkdir()
    assert "the folder is empty" in quantize("--data", tmp_path / "empty", status=1)
    np.savez(files.data, ids=texts()["ids"])
    assert "'attention_mask' is missing" in quantize("--data", files.data, status=1)
    (data := texts())["ids"][9, 0] = 1000
    np.savez(files.data, **data)
    assert "sample 9: error: the model does not run" in quantize("--data", files.data, status=1)


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--static", "--static needs --data"),
        ("--max-error 0.1", "--max-error needs --data"),
        ("--bits 4 --max-size 1MB", "without --bits"),
        ("--bits 4 --opset 17", "it takes opset 21, but --opset is 17"),
        ("--bits 4 --target tract", "4 bits are not possible here"),
        ("--exclude dwn", "did you mean 'down'"),
        ("--exclude *", "nothing to quantise"),
    ],
)
def test_what_cannot_be_done(quantize, flags, message):
    assert message in quantize(*flags.split(), status=1)


def test_models_that_cannot_be_quantised(quantize, files):
    onnx.save(api.quantize(LANGUAGE), files.model)
    assert "already quantised" in quantize(status=1)
    with pytest.raises(api.PlanishError, match="it has no matrix of weights"):
        api.quantize(parse("(float[2] x) => (float[2] y) { y = Relu(x) }"))


def test_a_profile_without_integer_products_gets_small_weights(tmp_path):
    (profile := tmp_path / "device.toml").write_text('without_ops = ["MatMulInteger"]')
    result = api.quantize(LANGUAGE, target=profile, opset=18)
    assert op_types(result)["MatMul"] == 3 and result.opset_import[0].version == 18
    assert result.ByteSize() < 0.3 * LANGUAGE.ByteSize()


def test_without_onnx_runtime(quantize, files, monkeypatch):
    monkeypatch.setattr("planish.quantization.trials.is_installed", lambda name: False)
    report = json.loads(quantize("--data", files.data, "--json"))
    assert report["outputs"]["logits"]["kl"] < 0.01 and report["time_ratio"] is None
    assert "were not measured" in quantize()


def test_a_large_error_is_a_warning(monkeypatch):
    monkeypatch.setattr("planish.checking.metrics.FLOORS", dict.fromkeys(Metric, 1e-9))
    with pytest.warns(UserWarning, match="the answers change much") as caught:
        api.quantize(LANGUAGE, texts(), bits=4)
    assert caught[0].filename == __file__
