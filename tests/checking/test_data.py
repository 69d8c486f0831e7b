"""Data as people save it."""

import tracemalloc

import numpy as np
import onnx
import pytest

import planish
from planish.checking.inputs.data import first_samples, input_sets
from planish.checking.inputs.samples import SampleReader
from planish.execution.loaded_model import LoadedModel
from planish.tools import cli
from tests.helpers.fitting import normal, parse


def model_of(inputs, body="y = Identity(x)"):
    return LoadedModel.open(parse(f"({inputs}) => (y) {{ {body} }}"))


ROWS = model_of("float[batch, 4] x")
TEXT = model_of("int64[batch, n] x, bool[batch, n] mask")
X, LABELS = normal(6, 4), np.arange(6)
IDS, MASK = np.arange(30).reshape(6, 5), np.tri(6, 5, dtype=bool)


def read(model, data):
    samples = SampleReader(model.inputs).read(data)
    return {name: np.concatenate([s.feeds[name] for s in samples]) for name in samples[0].feeds}


def assert_reads(model, data, **wanted):
    """Calibration and the other commands get the same."""
    sets = input_sets(data, model)
    for name, found in read(model, data).items():
        np.testing.assert_array_equal(found, wanted[name], strict=True)
        np.testing.assert_array_equal(np.concatenate([each[name] for each in sets]), found)


@pytest.mark.parametrize("save", [np.savez, np.savez_compressed])
@pytest.mark.parametrize("order", "CF")
def test_other_element_types_and_extra_keys(save, order, tmp_path):
    ids, texts = IDS.astype(">i4", order), np.array([{}], object)
    save(path := tmp_path / "d.npz", x=ids, mask=MASK.astype(int), labels=LABELS, texts=texts)
    assert_reads(TEXT, path, x=IDS, mask=MASK)
    save(path, X.astype(float, order), LABELS)
    assert_reads(ROWS, path, x=X)


def test_a_file_for_each_input(tmp_path):
    for name, array in {"x": IDS, "mask": MASK, "labels": LABELS}.items():
        np.save(tmp_path / name, array)
    for data in tmp_path, sorted(tmp_path.iterdir()):
        assert_reads(TEXT, data, x=IDS, mask=MASK)
    np.save(tmp_path / "x", X)
    assert_reads(ROWS, tmp_path, x=X)


def test_samples_without_a_batch_axis(tmp_path):
    for index, row in enumerate(X):
        np.save(tmp_path / str(index), row)
    for model in ROWS, model_of("float[1, 4] x"):
        for data in tmp_path, sorted(tmp_path.iterdir()), list(X), X.tolist():
            assert_reads(model, data, x=X)
    items = [{"x": x, "mask": mask, "text": "a"} for x, mask in zip(IDS, MASK, strict=True)]
    assert_reads(TEXT, items, x=IDS, mask=MASK)


@pytest.mark.parametrize("names", [("x", "mask"), ("", ""), ("other", "names")])
def test_onnx_test_data(names, tmp_path):
    for index, number in enumerate((0, 1, 2, 9, 10, 11)):
        (folder := tmp_path / f"test_data_set_{number}").mkdir()
        files = {"input_0": IDS, "input_1": MASK, "output_0": X}
        for (file, array), name in zip(files.items(), (*names, "y"), strict=True):
            tensor = onnx.numpy_helper.from_array(array[index : index + 1], name)
            onnx.save_tensor(tensor, folder / f"{file}.pb")
    assert_reads(TEXT, tmp_path, x=IDS, mask=MASK)
    assert_reads(TEXT, folder, x=IDS[-1:], mask=MASK[-1:])


def test_a_data_loader():
    torch = pytest.importorskip("torch")
    data = torch.utils.data
    loader = data.DataLoader(data.TensorDataset(torch.tensor(X), torch.tensor(LABELS)), 4)
    for model in ROWS, model_of("float[1, 4] x"):
        assert_reads(model, loader, x=X)
    assert_reads(ROWS, torch.tensor(X, requires_grad=True), x=X)


@pytest.mark.parametrize(
    ("inputs", "data", "cause"),
    [
        ("int64[n] x", {"x": np.array([1, 2.5])}, "holds 2.5, which int64 cannot"),
        ("int64[n] x", {"x": np.array([np.nan])}, "holds nan"),
        ("int32[n] x", {"x": np.array([2**31])}, "holds 2147483648"),
        ("uint64[n] x", {"x": np.array([-1])}, "holds -1"),
        ("bool[n] x", {"x": np.array([0, 2])}, "holds 2"),
        ("float16[n] x", {"x": np.array([1e5])}, "holds 100000"),
        ("float[n, 4] x", {"x": np.full((2, 4), 200, np.uint8)}, "raw pixels"),
        ("float[n, 2, 2] x", {"x": np.full((2, 2, 2), 200)}, "raw pixels"),
        ("float[n, 4] x", {"x": X * 1j}, "must be float32"),
        ("float[n, 4] x, float[n, 4] mask", {"x": X, "msk": X}, "did you mean 'mask'"),
        ("float[n, 4] x, float[n, 4] mask", {"x": X, "q": X}, "no input 'q'"),
        ("float[b, n, 4] x", {"x": X}, "ambiguous: one sample without a batch axis, or 6"),
        ("float[n, 4] x", [(X, X)], "not clear which input"),
        ("int64[b, n] x", (IDS, LABELS), "no batch axis in item 1"),
    ],
)
def test_what_would_lose_its_meaning_is_refused(inputs, data, cause):
    for reader in (lambda data, model: read(model, data)), input_sets:
        with pytest.raises(planish.PlanishError, match=cause):
            reader(data, model_of(inputs))


def test_a_bool_mask_is_no_mask_to_add():
    inputs, data = "float[b, 5] x, float[b, 5] mask", {"x": MASK, "mask": MASK}
    assert read(model_of(inputs, "y = Mul(x, mask)"), data)["mask"].dtype == np.float32
    with pytest.raises(planish.PlanishError, match="the model adds it"):
        read(model_of(inputs, "y = Add(x, mask)"), data)


@pytest.mark.parametrize(
    ("save", "order"), [(np.save, "C"), (np.save, "F"), (np.savez, "C"), (np.savez_compressed, "C")]
)
def test_only_the_samples_in_use_are_read(save, order, tmp_path):
    x = np.zeros((1_000_000, 4), np.float32, order)
    x[:6] = X
    save(tmp_path / "d", x)
    tracemalloc.start()
    try:
        (path,) = tmp_path.iterdir()
        found, first = read(ROWS, path)["x"], first_samples(path, ROWS, 2)
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak < x.nbytes / 4
    assert np.array_equal(found, x[:1024]) and np.array_equal(first[1]["x"], X[1:2])


def test_only_calibration_cuts_what_may_be_no_batch():
    square = normal(6, 6)
    (found,) = first_samples({"x": square}, model_of("float[n, n] x"), 2)
    assert np.array_equal(found["x"], square)
    fixed = model_of("float[4, 4] x")
    assert np.array_equal(read(fixed, X)["x"], X[:4])
    with pytest.raises(planish.PlanishError, match=r"must be float32\[4, 4\], not"):
        input_sets({"x": X}, fixed)


def test_a_check_runs_later_sets_too(tmp_path, capsys):
    before, after = (
        parse(f"(float[1, 4] x) => (float[1, 4] y) {{ y = {op}(x) }}") for op in ("Abs", "Relu")
    )
    rows = np.float32([[1, 2, 3, 4], [1, 2, 3, -4]])
    assert planish.check(before, after, data=iter(rows[:1]), engine="builtin")
    assert planish.check(before, after, data=iter(rows), engine="builtin").verdict == "different"
    onnx.save(before, model := tmp_path / "m.onnx")
    files = [str(tmp_path / f"{index}.npy") for index in range(2)]
    for file, row in zip(files, rows, strict=True):
        np.save(file, row)
    assert cli.main(["run", "--data", *files, str(model)]) == 0
    assert "only the first was run" in capsys.readouterr().err
