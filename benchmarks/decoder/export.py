"""Exports a pretrained decoder with a cache: python -m benchmarks.decoder.export FOLDER

It runs in the exporters' environment, and keeps what FOLDER already holds.
"""

import json
import logging
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks import corpus

REPO = corpus.MODELS["smollm2"].repo
QUESTION = "Why is the sky blue? Explain it in a few sentences."

FLOAT, QUANTIZED, PROMPT = "float/model.onnx", "q4/model.onnx", "prompt.json"


def export(path: Path) -> None:
    from optimum.exporters.onnx import main_export

    main_export(REPO, path.parent, "text-generation-with-past", dtype="fp32", do_validation=False)


def quantize(source: Path, path: Path) -> None:
    from benchmarks.zoo.export.derived import quantize_to_4_bits

    quantize_to_4_bits(source, path)


def tokenize(path: Path) -> None:
    from transformers import AutoTokenizer

    chat = [{"role": "user", "content": QUESTION}]
    tokenizer = AutoTokenizer.from_pretrained(REPO)
    path.write_text(json.dumps(tokenizer.apply_chat_template(chat, add_generation_prompt=True)))


def build(folder: Path) -> None:
    writers = {
        FLOAT: export,
        QUANTIZED: lambda path: quantize(folder / FLOAT, path),
        PROMPT: tokenize,
    }
    for name, write in writers.items():
        path = folder / name
        if not path.exists():
            path.parent.mkdir(parents=True, exist_ok=True)
            with TemporaryDirectory(dir=folder) as unfinished:
                write(Path(unfinished, path.name))
                Path(unfinished, path.name).rename(path)


if __name__ == "__main__":
    logging.disable(logging.INFO)  # the quantiser logs every node
    build(Path(sys.argv[1]))
