func.func @main(%x: tensor<1x3x8x8xf32>, %w: tensor<4x3x3x3xf32>) -> tensor<1x4x4x4xf32> {
  %sums = nn.conv %x, %w {strides = [2, 2], pads = [1, 1, 1, 1]} : tensor<1x4x4x4xf32>
  %y = nn.relu %sums : tensor<1x4x4x4xf32>
  func.return %y : tensor<1x4x4x4xf32>
}
