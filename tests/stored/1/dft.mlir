builtin.module attributes {nn.opsets = {ai.onnx = 20 : i64}, nn.onnx = {ir_version = 9 : i64, producer_name = "backend-test"}, nn.format = {version = 1 : i64}} {
  func.func @main(%x: tensor<1x10x10x1xf32> {nn.name = "x"} loc("x"), %axis: tensor<i64> {nn.name = "axis"} loc("axis")) -> (tensor<1x10x10x2xf32> {nn.name = "y"}) attributes {nn.onnx = {name = "test_dft"}} {
    %y = nn.opaque %x, none, %axis {op_type = "DFT", version = 20 : i64} : tensor<1x10x10x2xf32> loc(""("y"))
    func.return %y : tensor<1x10x10x2xf32>
  }
}
