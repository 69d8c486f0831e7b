// RUN: planish-opt %s -p nn-fuse-leaky-relu --split-input-file --verify-diagnostics --remarks | filecheck %s

// CHECK-LABEL: @fires
// CHECK-NEXT: %y = nn.leaky_relu %x {negative_slope = 1.000000e-01 : f32} : tensor<2x8xf32>
// CHECK-NEXT: func.return %y
func.func @fires(%x: tensor<2x8xf32>) -> tensor<2x8xf32> {
  %a = nn.constant dense<0.1> : tensor<f32>
  %0 = nn.multiply %x, %a : tensor<2x8xf32>
  %y = nn.maximum %x, %0 : tensor<2x8xf32>
  func.return %y : tensor<2x8xf32>
}

// -----

// CHECK-LABEL: @slope_above_one
// CHECK-NOT: nn.leaky_relu
func.func @slope_above_one(%x: tensor<2x8xf32>) -> tensor<2x8xf32> {
  %a = nn.constant dense<2.5> : tensor<f32>
  %0 = nn.multiply %a, %x : tensor<2x8xf32>
  // expected-remark @+1 {{the slope is above 1}}
  %y = nn.maximum %0, %x : tensor<2x8xf32>
  func.return %y : tensor<2x8xf32>
}
