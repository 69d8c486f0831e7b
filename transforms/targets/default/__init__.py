"""The default target: ONNX that still works on each runtime where the input did."""
