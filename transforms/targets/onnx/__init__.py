"""What all targets that write ONNX share, and the rewrites that need the `onnx` package."""

TARGET = "target:Onnx"
PASSES = {
    "nn-inline-functions": "inline_functions:InlineFunctions",
    "nn-copy-outputs": "copy_outputs:CopyOutputs",
}
