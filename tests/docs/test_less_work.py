"""The page's example takes a pretrained model to generated text."""

import re
import shlex
import subprocess
import sys

from tests.helpers import paths
from tests.helpers.programs import need_packages

PAGE = (paths.ROOT / "docs" / "less-work.md").read_text(encoding="utf-8")

# Rounding may swap two words that are about as likely, so each word must be near the float's best.
SCORE = """
with torch.no_grad():
    scores = model.model(torch.tensor(tokens)).logits[0, prompt.shape[1] - 1 : -1]
chosen = scores.gather(1, torch.tensor(tokens[0, prompt.shape[1] :, None]))[:, 0]
print(len(chosen), float((scores.max(1).values - chosen).max()))
"""


def test_the_example_generates_what_the_pretrained_model_would(tmp_path):
    need_packages("torch", "transformers")
    example = PAGE[PAGE.index("### From a pretrained") :]
    export, command, generate = re.findall(r"```\w+\n(.*?)```", example, re.DOTALL)
    quantize = f"from planish.tools.cli import main\nassert main({shlex.split(command)[1:]}) == 0\n"
    program = [sys.executable, "-c", export + quantize + generate + SCORE]
    done = subprocess.run(program, cwd=tmp_path, capture_output=True, encoding="utf-8")
    assert done.returncode == 0, done.stderr
    count, shortfall = done.stdout.splitlines()[-1].split()
    assert "The capital of France is " in done.stdout
    assert (int(count), float(shortfall) < 0.5) == (12, True)
    assert (tmp_path / "step.onnx").stat().st_size < 90e6
