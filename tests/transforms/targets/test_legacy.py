"""The legacy target on a published model."""

from collections import Counter

from planish.dialects import nn
from planish.dialects.inference import facts, walk
from planish.formats import models
from planish.tools import cli
from tests.oracles.judge import judge


def test_minilm_is_lowered_and_faithful(minilm, tmp_path, monkeypatch):
    # ONNX spells the layers with standard ops, so look at the module on its way to the file.
    saved, save = [], models.save
    monkeypatch.setattr(models, "save", lambda *a, **k: saved.append(a[0]) or save(*a, **k))
    output = tmp_path / "legacy.onnx"
    assert cli.main(["optimize", str(minilm), "--target", "legacy", "-o", str(output)]) == 0
    judge(minilm, output)

    ops = list(walk(saved[0]))
    counts = Counter(map(type, ops))
    assert counts[nn.Eltwise] and counts[nn.AttributedPower]
    assert [kind for kind in (*nn.ELTWISE_OPERATIONS.values(), nn.Subtract) if counts[kind]] == []
    assert not any(isinstance(op, nn.Divide) and facts(op.result).dtype.is_float for op in ops)
