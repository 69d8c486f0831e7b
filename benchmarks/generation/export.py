"""Writes a language model in each tool's input format: python -m ...export FOLDER NAME SOURCE

SOURCE is llama.cpp's. It runs in the exporters' environment, and keeps what FOLDER already holds.
"""

import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

import numpy as np

from benchmarks.preparation import unfinished
from benchmarks.quantization.samples import passages


class Decoder(NamedTuple):
    repo: str
    longest_context: int
    has_genai_builder: bool


MODELS = {
    "smollm2": Decoder("HuggingFaceTB/SmolLM2-135M-Instruct", 2048, True),
    "distilgpt2": Decoder("distilbert/distilgpt2", 960, False),  # it has 1,024 positions
}
REQUIREMENTS = ("onnxruntime==1.32.0", "onnxruntime-genai==0.18.0", "onnx-ir", "sentencepiece")

PLAIN, TEXTS, GGUF, GENAI = "plain", "texts", "f16.gguf", "genai-int8"
CALIBRATION, HELD_OUT = "calibration.npz", "held-out.npz"
_LENGTH, _SCORED_TEXTS = 128, 4


def _pretrained(weights: str):
    import torch
    import transformers

    return transformers.AutoModelForCausalLM.from_pretrained(
        weights, dtype=torch.float32, use_cache=False, attn_implementation="eager"
    ).eval()


def write_plain(weights: str, folder: Path) -> None:
    """The model with no cache, beside its tokenizer and its configuration."""
    import torch
    import transformers

    class Logits(torch.nn.Module):
        def __init__(self) -> None:
            super().__init__()
            self.model = _pretrained(weights)

        def forward(self, input_ids, attention_mask):
            return self.model(input_ids, attention_mask=attention_mask).logits

    transformers.AutoTokenizer.from_pretrained(weights).save_pretrained(folder)
    transformers.AutoConfig.from_pretrained(weights).save_pretrained(folder)
    names, example = ["input_ids", "attention_mask"], torch.ones((2, 16), dtype=torch.int64)
    torch.onnx.export(
        Logits().eval(),
        (example, example.clone()),
        str(folder / "model.onnx"),
        input_names=names,
        output_names=["logits"],
        dynamic_axes={name: {0: "batch", 1: "length"} for name in names},
        opset_version=17,
        dynamo=False,
    )


def write_texts(weights: str, folder: Path) -> None:
    """Texts to calibrate on, and others with the log-probabilities that PyTorch gives in fp32."""
    import torch
    import transformers

    tokenizer = transformers.AutoTokenizer.from_pretrained(weights)

    def tokens(part: str) -> np.ndarray:
        prose = np.random.default_rng(0).permutation(passages(part))[:300]
        return np.array(tokenizer(" ".join(prose)).input_ids[: 32 * _LENGTH], np.int64)

    folder.mkdir()
    ids, text = tokens("calibration").reshape(-1, _LENGTH), tokens("held-out")
    np.savez(folder / CALIBRATION, input_ids=ids, attention_mask=np.ones_like(ids))
    scored = text.reshape(-1, _LENGTH)[:_SCORED_TEXTS]
    with torch.no_grad():
        expected = _pretrained(weights)(torch.tensor(scored)).logits.log_softmax(-1).numpy()
    np.savez(folder / HELD_OUT, text=text, scored=scored, expected=expected)


def write_genai(weights: str, folder: Path) -> None:
    places = "-i", weights, "-o", folder, "-c", folder / "cache"
    options = "-p", "int8", "-e", "cpu", "--extra_options", "hf_token=false", "prune_lm_head=true"
    _python("-m", "onnxruntime_genai.models.builder", *places, *options)


def _python(*arguments: str | Path) -> None:
    subprocess.run([sys.executable, *arguments], check=True)


def build(folder: Path, decoder: Decoder, llama_source: Path) -> None:
    from huggingface_hub import snapshot_download

    def write_gguf(weights: str, path: Path) -> None:
        import transformers

        script = llama_source / "convert_hf_to_gguf.py"
        with TemporaryDirectory(
            dir=folder
        ) as copy:  # an old file also holds masks, which it refuses
            _pretrained(weights).save_pretrained(copy)
            transformers.AutoTokenizer.from_pretrained(weights).save_pretrained(copy)
            _python(script, copy, "--outtype", "f16", "--outfile", path)

    patterns = ["*.json", "merges.txt", "model.safetensors"]
    weights = snapshot_download(decoder.repo, allow_patterns=patterns, ignore_patterns=["*/*"])
    writers = {PLAIN: write_plain, TEXTS: write_texts, GGUF: write_gguf, GENAI: write_genai}
    for name in parts(decoder):
        if not (folder / name).exists():
            with unfinished(folder / name) as partial:
                writers[name](weights, partial)


def parts(decoder: Decoder) -> list[str]:
    return [PLAIN, TEXTS, GGUF, *[GENAI] * decoder.has_genai_builder]


if __name__ == "__main__":
    build(Path(sys.argv[1]), MODELS[sys.argv[2]], Path(sys.argv[3]))
