"""The default target: ONNX, within what ONNX Runtime can run."""

TARGET = "target:OnnxRuntime"
PASSES = {"nn-avoid-runtime-faults": "faults:AvoidRuntimeFaults"}
