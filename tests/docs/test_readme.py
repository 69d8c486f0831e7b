"""The README's first screen shows what the commands print."""

import re
import shlex
import shutil

from tests.helpers.paths import ROOT
from tests.helpers.programs import need_runtime

README = (ROOT / "README.md").read_text(encoding="utf-8")


def block(language):
    return re.search(rf"```{language}\n(.*?)```", README, re.DOTALL)[1]


def words(line):
    """Times and errors vary with the processor, and a runtime's version with the day."""
    varies = line.split()[:1] in (["Run"], ["last_hidden_state"], ["Tried"])
    return re.sub(r"[-+]?[\d.]+", "N", line).split() if varies else line.split()


def test_the_three_commands(planish, minilm, tmp_path, monkeypatch):
    need_runtime("tract")
    monkeypatch.chdir(tmp_path)
    (tmp_path / "onnx").mkdir()
    shutil.copy(minilm, "onnx/model.onnx")
    steps = block("console").split("$ planish ")[1:]
    assert len(steps) == 3
    for command, *shown in map(str.splitlines, steps):
        printed = list(map(words, planish(*shlex.split(command)).out.splitlines()))
        assert [line for line in shown if line != "..." and words(line) not in printed] == []


def test_the_textual_example(planish_opt):
    demo = ROOT / "examples" / "demo.mlir"
    texts = demo.read_text(encoding="utf-8"), planish_opt(demo, "-p", "nn-pipeline").out
    shown = block("mlir").removeprefix("// Before\n").split("// After\n")
    for text, lines in zip(texts, shown, strict=True):
        assert re.findall(r"(?m)^ +(%.*)", text) == lines.splitlines()
