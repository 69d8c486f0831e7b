// RUN: planish-opt %s -p nn-simplify-reductions --split-input-file --verify-diagnostics --remarks | filecheck %s

// CHECK-LABEL: @means_after_a_transpose(
// CHECK-NEXT: %0 = nn.constant dense<[2, 3]>
// CHECK-NEXT: %1 = nn.reduce_mean %x, %0
// CHECK-NEXT: func.return %1
func.func @means_after_a_transpose(%x: tensor<?x2x3x4xf32, ["n"]>) -> tensor<?x2xf32, ["n"]> {
  %0 = nn.transpose %x {perm = array<i64: 0, 2, 3, 1>} : tensor<?x3x4x2xf32, ["n"]>
  %1 = nn.constant dense<1> : tensor<1xi64>
  // expected-remark @+1 {{the transpose reorders the axes that are left}}
  %2 = nn.reduce_mean %0, %1 {keepdims = false} : tensor<?x4x2xf32, ["n"]>
  %3 = nn.reduce_mean %2, %1 {keepdims = false} : tensor<?x2xf32, ["n"]>
  func.return %3 : tensor<?x2xf32, ["n"]>
}

// -----

// CHECK-LABEL: @integer_means(
func.func @integer_means(%x: tensor<2x3xi32>) -> tensor<1x1xi32> {
  %0 = nn.constant dense<1> : tensor<1xi64>
  %1 = nn.reduce_mean %x, %0 : tensor<2x1xi32>
  // expected-remark @+1 {{each mean of integers truncates}}
  %2 = nn.reduce_mean %1 : tensor<1x1xi32>
  func.return %2 : tensor<1x1xi32>
}

// -----

// CHECK-LABEL: @one_element(
// CHECK-NOT: nn.reduce_max
// CHECK: nn.reduce_l2 %x
func.func @one_element(%x: tensor<2x1xf32>) -> tensor<2x1xf32> {
  %0 = nn.constant dense<1> : tensor<1xi64>
  %1 = nn.reduce_max %x, %0 : tensor<2x1xf32>
  %2 = nn.reduce_l2 %1, %0 : tensor<2x1xf32>
  func.return %2 : tensor<2x1xf32>
}
