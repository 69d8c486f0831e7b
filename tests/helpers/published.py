"""The published models that the tests download from Hugging Face."""

from pathlib import Path

from tests.helpers.programs import skip_in_a_quick_run

PUBLISHED = {
    "minilm": ("Xenova/all-MiniLM-L6-v2", "onnx/model.onnx"),
    "minilm-int8": ("Xenova/all-MiniLM-L6-v2", "onnx/model_quantized.onnx"),
    "piper": ("rhasspy/piper-voices", "en/en_US/ljspeech/medium/en_US-ljspeech-medium.onnx"),
}


def download(name):
    """Returns the model's path in the Hugging Face cache."""
    skip_in_a_quick_run("the network")
    from huggingface_hub import hf_hub_download

    return Path(hf_hub_download(*PUBLISHED[name]))
