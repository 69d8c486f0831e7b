"""ONNX, within what ONNX Runtime can run. The default target and the profiles build on it."""

TARGET = "target:OnnxRuntime"
PASSES = {"nn-avoid-runtime-faults": "faults:AvoidRuntimeFaults"}
