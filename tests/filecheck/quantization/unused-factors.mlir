// RUN: planish-opt %s -p 'nn-quantize{data="%S/Inputs/images.npy"}' | filecheck %s

// The layers are too small to gain from integers, so the factors go back into the weights.
// CHECK-LABEL: @floats(
// CHECK: %[[H:.*]] = nn.hard_swish
// CHECK-NOT: nn.multiply %[[H]]
// CHECK: nn.conv %[[H]]
func.func @floats(%x: tensor<?x2x3x3xf32>) -> tensor<?x256x3x3xf32> {
  %u = nn.constant dense<[[[[80.0]], [[40.0]]], [[[0.5]], [[-0.25]]]]> : tensor<2x2x1x1xf32>
  %a = nn.conv %x, %u : tensor<?x2x3x3xf32>
  %h = nn.hard_swish %a : tensor<?x2x3x3xf32>
  %v = nn.constant dense<0.5> : tensor<256x1x1x1xf32>
  %y = nn.conv %h, %v {group = 2} : tensor<?x256x3x3xf32>
  func.return %y : tensor<?x256x3x3xf32>
}
