// RUN: planish-opt %s -p 'nn-quantize{data="%S/Inputs/images.npy"}' --mlir-pass-statistics 2>%t | filecheck %s
// RUN: filecheck %s --check-prefix COUNT < %t

// The layers are too small to gain from integers, so the factors go back into the weights.
// COUNT: fold-unused-factors
// CHECK-LABEL: @floats(
// CHECK: %[[H:.*]] = nn.hard_swish
// CHECK-NOT: nn.multiply %[[H]]
// CHECK: nn.conv %[[H]]
func.func @floats(%x: tensor<?x2x3x3xf32>) -> tensor<?x128x3x3xf32> {
  %u = nn.constant dense<[[[[80.0]], [[40.0]]], [[[0.5]], [[-0.25]]]]> : tensor<2x2x1x1xf32>
  %a = nn.conv %x, %u : tensor<?x2x3x3xf32>
  %h = nn.hard_swish %a : tensor<?x2x3x3xf32>
  %v = nn.constant dense<[[[[0.02]]], [[[2.0]]]]> : tensor<2x1x1x1xf32>
  %b = nn.conv %h, %v {group = 2} : tensor<?x2x3x3xf32>
  %t = nn.tanh %b : tensor<?x2x3x3xf32>
  %w = nn.constant dense<0.5> : tensor<128x2x1x1xf32>
  %y = nn.conv %t, %w : tensor<?x128x3x3xf32>
  func.return %y : tensor<?x128x3x3xf32>
}
