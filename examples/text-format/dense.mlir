builtin.module attributes {nn.opsets = {ai.onnx = 17 : i64}, nn.onnx = {ir_version = 8 : i64}, nn.format = {version = 1 : i64, weights = "dense.mlir.safetensors", sha256 = "ab2adf92b885a9578e92ceeaaeb7c3aa3a1a66909526b64350020a72168d8a20"}} {
  func.func @main(%x: tensor<?x128xf32, ["batch"]> {nn.name = "x"} loc("x")) -> (tensor<?x4xf32, ["batch"]> {nn.name = "y"}) attributes {nn.onnx = {name = "dense"}} {
    %w = nn.constant #nn.weights<"w"> : tensor<128x4xf32> loc(""("w"))
    %fc.MatMul = nn.matmul %x, %w : tensor<?x4xf32, ["batch"]> loc("/fc/MatMul"("/fc/MatMul_output_0"))
    %b = nn.constant dense<[5.000000e-01, -5.000000e-01, 0.000000e+00, 1.000000e+00]> : tensor<4xf32> loc(""("b"))
    %fc.Add = nn.add %fc.MatMul, %b : tensor<?x4xf32, ["batch"]> loc("/fc/Add"("/fc/Add_output_0"))
    %y = nn.relu %fc.Add : tensor<?x4xf32, ["batch"]> loc("/act/Relu"("y"))
    func.return %y : tensor<?x4xf32, ["batch"]>
  }
}
