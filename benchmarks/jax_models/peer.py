"""Exports each model with jax2onnx, in its own environment: peer.py FOLDER"""

import sys
from pathlib import Path

import jax
import onnx
from jax2onnx import to_onnx

from tests.helpers.jax_models import MODELS

if __name__ == "__main__":
    for name, build in MODELS.items():
        model = build()
        shape = jax.export.symbolic_shape(", ".join(map(str, model.shape)))
        try:
            exported = to_onnx(model.function, [jax.ShapeDtypeStruct(shape, model.dtype)], opset=23)
        except Exception as error:
            print(f"  jax2onnx on {name}: {str(error).splitlines()[0][:150]}", file=sys.stderr)
        else:
            onnx.save(exported, Path(sys.argv[1], f"{name}.jax2onnx.onnx"))
