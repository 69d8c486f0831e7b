// RUN: planish-opt %s -p nn-pipeline --split-input-file | filecheck %s
// RUN: planish-opt %s -p convert-nn-to-linalg --split-input-file | filecheck %s --check-prefix=LOWERED

// CHECK-LABEL: @upstream_constants(
// CHECK-NOT: nn.multiply
// CHECK: nn.reduce_sum %x
// LOWERED: "reduction"
func.func @upstream_constants(%x: tensor<4x8xf32>) -> tensor<4x1xf32> {
  %axes = arith.constant dense<1> : tensor<1xi64>
  %one = arith.constant dense<1.0> : tensor<f32>
  %m = nn.multiply %x, %one : (tensor<4x8xf32>, tensor<f32>) -> tensor<4x8xf32>
  %y = nn.reduce_sum %m, %axes : tensor<4x1xf32>
  func.return %y : tensor<4x1xf32>
}

// -----

// LOWERED-LABEL: @one_unnamed_size(
// LOWERED: ins(%x, %t : tensor<?x8xf32>, tensor<?x8xf32>)
func.func @one_unnamed_size(%x: tensor<?x8xf32>) -> tensor<?x8xf32> {
  %t = nn.tanh %x : tensor<?x8xf32>
  %y = nn.multiply %x, %t : tensor<?x8xf32>
  func.return %y : tensor<?x8xf32>
}
