"""ONNX, within what ONNX Runtime can run. The default target and the profiles build on it."""
