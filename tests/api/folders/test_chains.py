"""What the commands do with the measurement of parts that feed each other."""

import json
from pathlib import Path

import pytest

from planish.raw_data.chain import Chain
from tests.helpers.programs import need_packages
from tests.raw_data.models import EYE, ids
from tests.raw_data.test_chain import TEXTS, copier

DATA = "--data", "texts.txt"


@pytest.fixture(autouse=True)
def _folders(tmp_path):
    need_packages("transformers")
    (tmp_path / "texts.txt").write_text("\n".join(TEXTS[:2]))
    confused = EYE.copy()
    confused[ids("b")] = EYE[ids("z")]
    for name, head in ("in", EYE), ("wrong", confused):
        first, _, later, _ = copier(tmp_path / name, head)
        first.unlink()
        later.unlink()


def test_compare_measures_the_chain(planish):
    [chain] = json.loads(planish("compare", "in", "wrong", *DATA, "--json").out)["chains"]
    assert (chain["count"], chain["changed"]) == (6, 2)


def test_a_check_covers_the_chain(planish, monkeypatch):
    assert "all 6 words are the same" in planish("optimize", "in", "out", "--check", *DATA).out
    measure = Chain.measure
    wrong = {path: Path("wrong", path.name) for path in Path("in").glob("*.onnx")}
    monkeypatch.setattr(Chain, "measure", lambda chain, _: measure(chain, wrong))
    said = planish("optimize", "in", "new", "--check", *DATA, status=1).err
    assert "--check failed" in said and "2 of 6 words changed" in said and not Path("new").exists()


def test_parts_with_new_ports_make_no_chain(planish):
    surgery = "--output-slice", "logits[:, -1, 0]"
    assert "no chain was measured" in planish("quantize", "in", "out", *DATA, *surgery).out
    assert "chain was not measured" in planish("compare", "in", "out", *DATA).out
