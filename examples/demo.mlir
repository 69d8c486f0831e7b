// A leaky ReLU, spelled the long way, behind two transposes that cancel.
func.func @main(%x: tensor<?x8xf32, ["batch"]>) -> tensor<?x8xf32, ["batch"]> {
  %flipped = nn.transpose %x : tensor<8x?xf32, ["batch"]>
  %back = nn.transpose %flipped : tensor<?x8xf32, ["batch"]>
  %one = nn.constant dense<1.0> : tensor<f32>
  %eight = nn.constant dense<8.0> : tensor<f32>
  %slope = nn.divide %one, %eight : tensor<f32>
  %scaled = nn.multiply %back, %slope : tensor<?x8xf32, ["batch"]>
  %y = nn.maximum %back, %scaled : tensor<?x8xf32, ["batch"]>
  func.return %y : tensor<?x8xf32, ["batch"]>
}
