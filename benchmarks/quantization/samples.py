"""Real text and photos, in the peers' environment: samples.py FOLDER MODEL"""

import sys
from pathlib import Path
from typing import Any

import numpy as np

TOKENS = 128
FORTUNES = Path("/usr/share/games/fortunes")
TOKENIZERS = {
    "minilm": "sentence-transformers/all-MiniLM-L6-v2",
    "distilgpt2": "distilbert/distilgpt2",
    "smollm2": "HuggingFaceTB/SmolLM2-135M-Instruct",
}
TOPICS = {
    "calibration": ("art", "computers", "people", "science", "wisdom", "work"),
    "held-out": ("education", "food", "law", "literature", "politics", "sports"),
}
PHOTOS = {
    "calibration": "astronaut brick china coins grass ihc motorcycle_left rocket",
    "held-out": "camera chelsea clock_motion coffee flower gravel hubble_deep_field retina",
}


def tokenizer_of(repo: str) -> Any:
    from huggingface_hub import hf_hub_download
    from tokenizers import Tokenizer

    tokenizer = Tokenizer.from_file(hf_hub_download(repo, "tokenizer.json"))
    tokenizer.no_padding()
    tokenizer.enable_truncation(TOKENS)
    return tokenizer


def passages(part: str, shortest: int = 200) -> list[str]:
    if not FORTUNES.is_dir():
        sys.exit("the text is from Debian's package `fortunes`; install it")
    files = ((FORTUNES / topic).read_text(errors="replace") for topic in TOPICS[part])
    entries = [" ".join(entry.split()) for file in files for entry in file.split("\n%\n")]
    return [entry for entry in entries if len(entry) > shortest and entry.isprintable()]


def texts(model: str, part: str, count: int) -> dict[str, np.ndarray]:
    tokenizer, prose = tokenizer_of(TOKENIZERS[model]), passages(part)
    chosen = np.random.default_rng(0).choice(prose, (count, 4), replace=False)
    ids = np.array([tokenizer.encode(" ".join(row)).ids for row in chosen], np.int64)
    types = {"token_type_ids": np.zeros_like(ids)} if model == "minilm" else {}
    return {"input_ids": ids, "attention_mask": np.ones_like(ids), **types}


def images(part: str, count: int) -> dict[str, np.ndarray]:
    import skimage
    import sklearn
    from PIL import Image

    roots = (
        Path(skimage.__file__).parent / "data",
        Path(sklearn.__file__).parent / "datasets/images",
    )
    files = {path.stem: path for root in roots for path in root.glob("*.[pj][np]g")}
    names, random, crops = PHOTOS[part].split(), np.random.default_rng(0), []
    for name in np.resize(names, count):
        photo = Image.open(files[name]).convert("RGB")
        side = min(photo.size) * random.uniform(0.5, 1)
        corner = random.random(2) * (np.array(photo.size) - side)
        crops.append(photo.resize((224, 224), box=(*corner, *(corner + side))))
    pixels = (np.array(crops) / 255 - [0.485, 0.456, 0.406]) / [0.229, 0.224, 0.225]
    return {"pixel_values": np.ascontiguousarray(pixels.transpose(0, 3, 1, 2), np.float32)}


def each_of(path: Path) -> list[dict[str, np.ndarray]]:
    """The input sets in a folder, or the rows of one file."""
    if path.is_dir():
        return [dict(np.load(file)) for file in sorted(path.glob("*.npz"))]
    arrays = dict(np.load(path))
    rows = zip(*(array[:, None] for array in arrays.values()), strict=True)
    return [dict(zip(arrays, row, strict=True)) for row in rows]


if __name__ == "__main__":
    folder, model = Path(sys.argv[1]), sys.argv[2]
    is_text = model in TOKENIZERS
    for part, count in ("calibration", 32), ("held-out", 16 if is_text else 128):
        arrays = texts(model, part, count) if is_text else images(part, count)
        np.savez(folder / f"{model}.{part}.npz", **arrays)
