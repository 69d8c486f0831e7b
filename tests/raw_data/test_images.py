"""Images, through a model's preprocessor or by the options."""

import json

import numpy as np
import pytest

import planish as api
from planish.raw_data.images import ImagePreparation
from tests.helpers.fitting import normal
from tests.raw_data.models import fed, saved, settings, written

ORANGE = 255, 102, 0


def looking(folder, shape="b, 3, 4, 6", type="float"):
    text = f"({type}[{shape}] x) => ({type}[{shape}] y) {{ y = Identity(x) }}"
    return saved(folder / "model.onnx", text)


def convolving(folder):
    text = "(float[b, 3, 8, 8] x) => (float[b, 64, 6, 6] y) { y = Conv(x, w) }"
    return saved(folder / "model.onnx", text, w=normal(64, 3, 3, 3))


def photo(path, colour=ORANGE, mode="RGB", size=(12, 8)):
    from PIL import Image

    path.parent.mkdir(parents=True, exist_ok=True)
    Image.new(mode, size, colour).save(path)
    return path


def first_pixel(model, *data, **options):
    return pytest.approx(fed(model, *data, **options)[0]["x"][0, :, 0, 0].tolist(), abs=1e-4)


@pytest.mark.parametrize(
    ("options", "pixel"),
    [
        ({}, [1, 0.4, 0]),
        ({"image_scale": (1,)}, [255, 102, 0]),
        ({"image_mean": (0.5,), "image_scale": (0.5, 0.1, 0.25)}, [1, -1, -2]),
        ({"image_mean": (10, 2, 5), "image_channels": "bgr"}, [-10, 100, 250]),
        ({"mean": [127.5], "reverse_channels": True}, [0, 102, 255]),
        ({"mean": [0.5]}, [1, 0.4, 0]),
    ],
)
def test_the_scaling_comes_from_the_options(tmp_path, options, pixel):
    assert pixel == first_pixel(looking(tmp_path), photo(tmp_path / "a.png"), **options)


@pytest.mark.parametrize(
    ("shape", "type", "options", "expected"),
    [
        ("b, 4, 6, 3", "uint8", {}, (1, 4, 6, 3)),
        ("2, 1, 4, 6", "float", {}, (2, 1, 4, 6)),
        ("3, 4, 6", "float16", {}, (3, 4, 6)),
        ("b, 3, 16, w", "float", {}, (1, 3, 16, 24)),
        ("b, c, h, w", "float", {}, (1, 3, 224, 224)),
        ("b, c, h, w", "float", {"image_size": (5, 7)}, (1, 3, 5, 7)),
    ],
)
def test_the_size_and_layout_come_from_the_model(tmp_path, shape, type, options, expected):
    [feeds] = fed(looking(tmp_path, shape, type), photo(tmp_path / "a.png"), **options)
    assert feeds["x"].shape == expected
    assert type != "uint8" or tuple(feeds["x"][0, 0, 0]) == ORANGE


def test_what_is_assumed_is_said(tmp_path, planish):
    said = planish("run", looking(tmp_path, "b, 3, h, w"), photo(tmp_path / "a.png")).err
    assert "an assumed 224 a side, as rgb, channels first, with assumed pixels from 0 to 1" in said
    assert "--image-size, --image-mean, --image-scale" in said


@pytest.mark.parametrize("shape", ["b, 3, h, w", "b, 3, 4, 6"])
def test_the_preprocessor_scales_and_sizes(tmp_path, shape):
    model, file = looking(tmp_path, shape), photo(tmp_path / "a.png")
    own = {"image_mean": [0.5] * 3, "image_std": [0.1] * 3, "size": {"height": 9, "width": 7}}
    settings(tmp_path, "preprocessor_config", image_processor_type="ViTImageProcessor", **own)
    [feeds] = fed(model, file, said=(said := []))
    assert feeds["x"].shape[2:] == ((9, 7) if "h" in shape else (4, 6)) and not said
    assert first_pixel(model, file) == [5, -1, -5]
    assert first_pixel(model, file, scale=[58.0]) == [255, 102, 0]


@pytest.mark.parametrize(
    ("name", "mode", "colour", "pixel"),
    [
        ("grey.png", "L", 51, [0.2] * 3),
        ("deep.png", "I;16", 13107, [0.2] * 3),
        ("floats.tiff", "F", 0.2, [0.2] * 3),
        ("palette.GIF", "P", ORANGE, [1, 0.4, 0]),
        ("alpha.PNG", "RGBA", (*ORANGE, 128), [1, 0.4, 0]),
        ("print.tif", "CMYK", (0, 153, 255, 0), [1, 0.4, 0]),
    ],
)
def test_each_kind_of_pixel(tmp_path, name, mode, colour, pixel):
    assert pixel == first_pixel(looking(tmp_path), photo(tmp_path / name, colour, mode))


def test_a_photo_is_turned_upright(tmp_path):
    from PIL import Image

    (exif := Image.Exif())[0x0112] = 6
    Image.fromarray(np.uint8([[255, 0]])).save(tmp_path / "a.png", exif=exif)
    [feeds] = fed(looking(tmp_path, "b, 1, 2, 1"), tmp_path / "a.png")
    assert feeds["x"].ravel().tolist() == [1, 0]


def test_a_folder_of_classes_is_spread_and_strays_are_left(tmp_path, monkeypatch):
    monkeypatch.setattr(ImagePreparation, "most", 3)
    for number in range(9):
        photo(tmp_path / "photos" / f"class{number // 3}" / f"{number}.PNG", number // 3, "L")
    for stray in "Thumbs.db", "._0.jpg", "labels.txt", "labels.npy", "class0/0.txt":
        written(tmp_path / "photos" / stray, "stray")
    (tmp_path / "photos" / "class1" / "again").symlink_to(tmp_path / "photos")
    sets = fed(looking(tmp_path), tmp_path / "photos", image_scale=(1,))
    assert sorted(feeds["x"].max() for feeds in sets) == [0, 1, 2]


def test_a_folder_of_arrays_may_hold_pictures(tmp_path):
    photo(tmp_path / "data" / "preview.png")
    np.save(tmp_path / "data" / "x.npy", np.full((1, 3, 4, 6), 7, "f"))
    assert first_pixel(looking(tmp_path), tmp_path / "data") == [7, 7, 7]
    with pytest.raises(api.PlanishError, match="`image_mean` needs images"):
        api.quantize(looking(tmp_path), tmp_path / "data", image_mean=0.5)


@pytest.mark.parametrize("kept", [0, 0.02, 0.9])
def test_a_damaged_photo_is_named_and_nothing_is_written(tmp_path, planish, kept):
    files = [photo(tmp_path / "photos" / f"{n}.jpg", size=(256, 256)) for n in range(3)]
    whole = files[2].read_bytes()
    written(files[2], whole[: int(kept * len(whole))])
    out = tmp_path / "out.onnx"
    said = planish("quantize", convolving(tmp_path), out, "--data", files[0].parent, status=1).err
    assert f"{files[2]}: error: the image is damaged" in said and not out.exists()


def test_scaling_inside_the_model_gives_the_same_as_scaling_the_images(tmp_path, planish):
    model, file, inside = convolving(tmp_path), photo(tmp_path / "a.png"), tmp_path / "inside.onnx"
    surgery = "--layout", "nhwc", "--mean", "100,110,120", "--scale", "50"
    planish("optimize", model, inside, "--check", "--data", file, *surgery)
    planish("run", inside, file, "--image-scale", "1", "-o", tmp_path / "a.npy")
    scaling = "--image-mean", "100,110,120", "--image-scale", "50"
    planish("run", model, file, *scaling, "-o", tmp_path / "b.npy")
    np.testing.assert_allclose(np.load(tmp_path / "a.npy"), np.load(tmp_path / "b.npy"), atol=1e-3)


def test_open_channels_are_those_that_the_first_layer_takes(tmp_path):
    text = "(float[b, c, 8, 8] x) => (float[b, 2, 8, 8] y) { y = Conv(x, w) }"
    grey, latent = (saved(tmp_path / f"{n}.onnx", text, w=normal(2, n, 1, 1)) for n in (1, 4))
    file = photo(tmp_path / "a.png")
    assert fed(grey, file)[0]["x"].shape == (1, 1, 8, 8)
    with pytest.raises(api.PlanishError, match="takes 4 channels"):
        fed(latent, file)


@pytest.mark.parametrize("suffix", ["jpg", "png", "webp", "bmp"])
def test_a_damaged_photo_is_named_though_it_would_not_be_used(tmp_path, monkeypatch, suffix):
    monkeypatch.setattr(ImagePreparation, "most", 1)
    files = [photo(tmp_path / f"photos/{n}.{suffix}", size=(256, 256)) for n in range(2)]
    whole = files[1].read_bytes()
    written(files[1], whole + b"a camera's trailer")
    model = looking(tmp_path)
    assert len(fed(model, files[0].parent)) == 1
    written(files[1], whole[: int(0.9 * len(whole))])
    with pytest.raises(api.PlanishError, match=rf"1\.{suffix}: the image is damaged"):
        fed(model, files[0].parent)


def test_each_report_lists_what_was_assumed(tmp_path, planish):
    model, out = convolving(tmp_path / "in"), tmp_path / "out"
    data = "--data", photo(tmp_path / "a.png")
    for words in (
        ("quantize", model, tmp_path / "out.onnx"),
        ("optimize", model.parent, out, "--check"),
        ("compare", model.parent, out),
    ):
        shown = planish(*words, *data, "--json")
        assert "assumed pixels" in json.loads(shown.out)["warnings"][0] in shown.err
    with pytest.warns(UserWarning) as caught:
        _, report = api.quantize(model, data[1], return_report=True)
    assert report["warnings"] == [str(each.message) for each in caught]
