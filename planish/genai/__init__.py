"""The target `onnxruntime-genai`: a folder from which that library generates text."""
