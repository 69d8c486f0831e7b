func.func @main(%guess: tensor<8xf32>, %truth: tensor<8xf32>) -> tensor<8xf32> {
  %error = nn.subtract %guess, %truth : tensor<8xf32>
  %loss = nn.multiply %error, %error : tensor<8xf32>
  func.return %loss : tensor<8xf32>
}
