"""Internal: readers and writers of ONNX and textual IR."""
