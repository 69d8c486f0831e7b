"""Exports Whisper with Optimum, and quantises the peer's files with `quantize_dynamic`.

It runs in the exporters' environment: python -m benchmarks.speech.export REPO FOLDER
"""

import logging
import sys
from pathlib import Path

PARTS = "encoder_model", "decoder_model", "decoder_with_past_model"

if __name__ == "__main__":
    from onnxruntime.quantization import QuantType, quantize_dynamic
    from optimum.exporters.onnx import main_export

    logging.disable(logging.WARNING)
    repo, folder = sys.argv[1], Path(sys.argv[2])
    task = "automatic-speech-recognition-with-past"
    main_export(repo, folder, task, dtype="fp32", do_validation=False)
    (folder / "decoder_model_merged.onnx").unlink()  # the quantiser leaves its branches in floats
    for name in PARTS:
        # ConvInteger would be slower than the float convolution.
        quantize_dynamic(
            folder / f"{name}.onnx",
            folder / f"{name}.dynamic.onnx",
            op_types_to_quantize=["MatMul", "Gather"],
            weight_type=QuantType.QInt8,
        )
