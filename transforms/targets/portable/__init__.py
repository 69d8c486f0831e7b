"""The default target: ONNX that still works on each runtime where the input did."""

TARGET = "target:Portable"
PASSES = {"nn-keep-portable": "keep:KeepPortable"}
