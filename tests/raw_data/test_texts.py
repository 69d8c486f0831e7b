"""Text files, through a model's own tokenizer."""

import json
import sys

import numpy as np
import onnx
import pytest

import planish as api
from planish.raw_data import text_files
from tests.helpers.fitting import normal
from tests.raw_data.models import EYE, add_tokenizer, fed, ids, saved, settings, written


def embedder(folder, shape="b, n", name="model.onnx", table=EYE):
    """Its names are not the tokenizer's, and it has 12 positions."""
    model = saved(
        folder / name,
        f"""(int32[{shape}] segment_ids, int64[{shape}] words, float[{shape}] input_mask)
          => (float[{shape}, 32] hidden) {{
          size = Shape(words)  length = Gather(size, one)  places = Range(zero, length, one)
          p = Gather(positions, places)  w = Gather(table, words)  s = Gather(segments, segment_ids)
          ws = Add(w, s)  x = Add(ws, p)  m = Unsqueeze(input_mask, last)  y = Mul(x, m)
          hidden = MatMul(y, head)
        }}""",
        table=table,
        positions=normal(12, 32),
        segments=normal(2, 32),
        head=normal(32, 32),
        zero=np.array(0),
        one=np.array(1),
        last=np.array([2]),
    )
    add_tokenizer(folder)
    return model


def rows(sets, name="words"):
    return [row for feeds in sets for row in feeds[name].tolist()]


@pytest.mark.parametrize(
    "text",
    [
        "a été\nb\n",
        "\ufeffa été\r\nb\r\n",
        "\n \na été \t\n\n\n\ufeffb",
        "a été\rb\r\x1a",
        "a\xa0e\u0301te\u0301\nb",
        "a\u2028été\nb",
    ],
)
@pytest.mark.parametrize("name", ["texts.TXT", "texts"])
def test_a_file_as_people_save_it(tmp_path, text, name):
    sets = fed(embedder(tmp_path), written(tmp_path / name, text))
    assert rows(sets) == [ids("[CLS] a été [SEP]"), ids("[CLS] b [SEP]")]
    assert rows(sets, "input_mask") == [[1] * 4, [1] * 3]


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("t.txt", "a\nété".encode("cp1252"), r"t.txt:2: the text is not UTF-8"),
        ("t.txt", "a\nb".encode("utf-16"), r"t.txt:1: the text is not UTF-8"),
        ("t.txt", "a\nb".encode("utf-16-le"), r"t.txt:1: the line holds a NUL byte"),
        ("t.txt", "\n\n", "holds no text"),
        ("t.tsv", "text\tlabel\na b\t0\nc\t1", "look like a table"),
        ("t.tsv", "a\tyes\nb\tno\nc\tyes\nd\tno\ne\tno", "look like a table"),
        ("t.csv", "text,label\na,0", "csv files are not read"),
    ],
)
def test_a_file_that_would_be_misread_is_refused(tmp_path, name, text, message):
    with pytest.raises(api.PlanishError, match=message):
        fed(embedder(tmp_path), written(tmp_path / name, text))


def test_lines_are_pairs_only_if_each_has_a_tab(tmp_path):
    model = embedder(tmp_path)
    pairs = fed(model, written(tmp_path / "pairs.txt", "a b\tc\nd\te"))
    assert rows(pairs)[0] == ids("[CLS] a b [SEP] c [SEP]")
    assert rows(pairs, "segment_ids")[0] == [0, 0, 0, 0, 1, 1]
    assert rows(fed(model, written(tmp_path / "t.txt", "a\tc\nd")))[0] == ids("[CLS] a c [SEP]")


def test_a_long_text_is_cut_to_the_table_of_positions(tmp_path):
    sets = fed(embedder(tmp_path), written(tmp_path / "t.txt", "a " * 40), said=(said := []))
    assert rows(sets) == [ids(f"[CLS] {'a ' * 10} [SEP]")]
    assert said == ["texts of more than 12 tokens are cut to that"]


@pytest.mark.parametrize(("shape", "dims"), [("3, 5", {}), ("b, n", {"b": 3, "n": 5})])
def test_a_fixed_length_and_batch_are_filled(tmp_path, shape, dims):
    [feeds] = fed(embedder(tmp_path, shape), written(tmp_path / "t.txt", "a\nb c d e"), dims=dims)
    short, long = ids("[CLS] a [SEP] [PAD] [PAD]"), ids("[CLS] b c d [SEP]")
    assert feeds["words"].tolist() == [short, long, short]
    assert feeds["input_mask"].sum(1).tolist() == [3, 5, 3]


@pytest.mark.parametrize("is_huge", [False, True])
def test_many_texts_are_spread_over_the_file(tmp_path, monkeypatch, is_huge):
    monkeypatch.setattr(text_files, "_LARGEST_READ_WHOLE", 0 if is_huge else 1 << 20)
    file = written(tmp_path / "t.txt", "".join(f"été {n:04}\r\n" for n in range(4000)))
    texts, has_more = text_files.read_texts([file], 8)
    numbers = [int(text.removeprefix("été ")) for _, [text] in texts]
    assert has_more and [n // 500 for n in numbers] == list(range(8))


def test_a_model_of_strings_needs_no_tokenizer(tmp_path):
    model = saved(tmp_path / "m.onnx", "(string[b, 1] x) => (string[b, 1] y) { y = Identity(x) }")
    assert rows(fed(model, written(tmp_path / "t.txt", "a b\nc")), "x") == [["a b"], ["c"]]


def test_the_files_may_lie_above_the_hubs_folder(tmp_path):
    model = embedder(tmp_path, name="onnx/model.onnx")
    assert rows(fed(model, written(tmp_path / "t.txt", "a"))) == [ids("[CLS] a [SEP]")]


def test_what_is_missing_is_named(tmp_path, monkeypatch):
    model, texts = embedder(tmp_path, table=EYE[:8]), written(tmp_path / "t.txt", "z\n" * 8)
    with pytest.raises(api.PlanishError, match="not the model's tokenizer: the model has 8 tokens"):
        api.quantize(model, texts)
    with pytest.raises(api.PlanishError, match="give the model as the path"):
        api.quantize(onnx.load(model), texts)
    with pytest.raises(api.PlanishError, match="arrays cannot be given with texts"):
        api.quantize(model, [texts, written(tmp_path / "x.npy", "")])
    with monkeypatch.context() as patch, pytest.raises(api.PlanishError, match=r"planish\[data\]"):
        patch.setitem(sys.modules, "transformers", None)
        api.quantize(model, texts)
    (tmp_path / "vocab.txt").unlink()
    with pytest.raises(api.PlanishError, match="has no vocabulary"):
        api.quantize(model, texts)
    (tmp_path / "tokenizer_config.json").unlink()
    with pytest.raises(api.PlanishError, match=r"no tokenizer\.json lies beside the model"):
        api.quantize(model, texts)


def test_no_code_of_the_folder_runs(tmp_path):
    model = embedder(tmp_path)
    written(tmp_path / "own.py", f"open({str(tmp_path / 'ran')!r}, 'w')\nclass Own: ...")
    own = {"AutoTokenizer": ["own.Own", None]}
    settings(tmp_path, "tokenizer_config", tokenizer_class="Own", auto_map=own)
    with pytest.raises(api.PlanishError, match="own Python code, which is never run"):
        fed(model, written(tmp_path / "t.txt", "a"))
    assert not (tmp_path / "ran").exists()


def test_each_command_takes_texts(tmp_path, planish):
    model, out = embedder(tmp_path), tmp_path / "out.onnx"
    data = "--data", written(tmp_path / "t.txt", "\n".join("abcdefghijkl"))
    assert "input words: int64[1, 3]" in planish("run", model, *data).err
    planish("optimize", model, out, "--check", "--dim", "n=6", "--rename", "words=text", *data)
    planish("optimize", model, out, "--dtype", "fp16", *data)
    assert planish("check", model, model, *data).out.startswith("same")
    assert (
        json.loads(planish("compare", model, out, *data, "--json").out)["measured_on"]["samples"]
        == 12
    )
    assert data[1].name in planish("run", model, *data, "-o", data[1], status=1).err
