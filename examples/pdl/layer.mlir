func.func @main(%x: tensor<8xf32>) -> tensor<8xf32> {
  %two = nn.constant dense<2.0> : tensor<f32>
  %y = nn.multiply %two, %x : tensor<8xf32> loc("scale")
  func.return %y : tensor<8xf32>
}
