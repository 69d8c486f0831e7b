"""Internal: ONNX to the nn dialect and back."""
