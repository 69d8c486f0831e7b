// RUN: planish-opt %s -p nn-infer-shapes | filecheck %s

// The newer PyTorch exporter writes the start and step of a range as casts of floats.
// CHECK: %positions = nn.range %start, %length, %step : tensor<?xi64, ["seq"]>
// CHECK: %unknown = nn.range %huge, %length, %step : tensor<?xi64>
func.func @main(%x: tensor<?xf32, ["seq"]>) -> (tensor<?xi64>, tensor<?xi64>) {
  %zero = nn.constant dense<-0.5> : tensor<f32>
  %one = nn.constant dense<1.0> : tensor<f32>
  %too_large = nn.constant dense<1.0e30> : tensor<f32>
  %start = nn.cast %zero {to = i64} : tensor<i64>
  %step = nn.cast %one {to = i64} : tensor<i64>
  %huge = nn.cast %too_large {to = i64} : tensor<i64>
  %length = nn.size %x : tensor<i64>
  %positions = nn.range %start, %length, %step : tensor<?xi64>
  %unknown = nn.range %huge, %length, %step : tensor<?xi64>
  func.return %positions, %unknown : tensor<?xi64>, tensor<?xi64>
}
