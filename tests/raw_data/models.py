"""Small models with the files that transformers reads, and what raw data feeds them."""

import json
import warnings

import numpy as np
import onnx

from planish.checking.inputs.data import given_sets
from planish.execution.loaded_model import LoadedModel
from planish.raw_data.options import with_raw_data
from tests.helpers.fitting import parse

WORDS = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", "été", *"abcdefghijklmnopqrstuvwxyz"]
EYE = np.eye(len(WORDS), dtype="f")


def ids(text):
    return [WORDS.index(word) for word in text.split()]


def saved(path, text, **weights):
    path.parent.mkdir(parents=True, exist_ok=True)
    onnx.save(parse(text, **weights), path)
    return path


def settings(folder, name, **table):
    (folder / f"{name}.json").write_text(json.dumps(table))


def add_tokenizer(folder, **more):
    (folder / "vocab.txt").write_text("\n".join(WORDS), encoding="utf-8")
    settings(
        folder, "tokenizer_config", tokenizer_class="BertTokenizer", do_lower_case=False, **more
    )


def written(path, text):
    path.write_bytes(text if isinstance(text, bytes) else text.encode())
    return path


def fed(model, *data, said=None, **options):
    """The sets that a check would get. The warnings are added to `said`."""
    given = {"data": list(map(str, data)), **options}
    with warnings.catch_warnings(record=True, action="always") as caught:
        data = with_raw_data(given, model)["data"]
        sets = list(given_sets(data, LoadedModel.open(model).inputs, 1024))
    if said is not None:
        said += (str(each.message) for each in caught)
    return sets
