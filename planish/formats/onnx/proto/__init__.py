"""ONNX's messages, wire format and schemas, which the mappings, reader and writer share."""
