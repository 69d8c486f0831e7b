"""What all targets that write ONNX share, and the rewrites that need the `onnx` package."""
