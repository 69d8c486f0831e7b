// RUN: planish-opt %s -p nn-simplify-products --split-input-file --verify-diagnostics --remarks | filecheck %s

// CHECK-LABEL: @bias(
// CHECK-NEXT: %0 = nn.constant dense<[-2.250000e+00, 1.250000e+00]> : tensor<2xf32>
// CHECK-NEXT: %1 = nn.constant dense<{{\[\[}}-2.250000e+00, 1.250000e+00], [-7.500000e-01, 2.750000e+00], [7.500000e-01, -1.250000e+00]]> : tensor<3x2xf32>
// CHECK-NEXT: %2 = nn.gemm %x, %1, %0 : tensor<?x2xf32, ["n"]>
// CHECK-NEXT: func.return %2 : tensor<?x2xf32, ["n"]>
func.func @bias(%x: tensor<?x3xf32, ["n"]>) -> tensor<?x2xf32, ["n"]> {
  %0 = nn.constant dense<[-2.250000e+00, 1.250000e+00]> : tensor<2xf32>
  %1 = nn.constant dense<[[-2.250000e+00, 1.250000e+00], [-7.500000e-01, 2.750000e+00], [7.500000e-01, -1.250000e+00]]> : tensor<3x2xf32>
  %2 = nn.matmul %x, %1 : tensor<?x2xf32, ["n"]>
  %3 = nn.add %0, %2 : tensor<?x2xf32, ["n"]>
  func.return %3 : tensor<?x2xf32, ["n"]>
}

// -----

// CHECK-LABEL: @bias_after_gemm(
// CHECK-NEXT: %0 = nn.constant dense<{{\[\[}}-2.250000e+00, 1.250000e+00, -7.500000e-01], [2.750000e+00, 7.500000e-01, -1.250000e+00]]> : tensor<2x3xf32>
// CHECK-NEXT: %1 = nn.gemm %x, %0, %b {trans_b = true} : tensor<?x2xf32, ["n"]>
// CHECK-NEXT: func.return %1 : tensor<?x2xf32, ["n"]>
func.func @bias_after_gemm(%x: tensor<?x3xf32, ["n"]>, %b: tensor<?x2xf32, ["n"]>) -> tensor<?x2xf32, ["n"]> {
  %0 = nn.constant dense<[[-2.250000e+00, 1.250000e+00, -7.500000e-01], [2.750000e+00, 7.500000e-01, -1.250000e+00]]> : tensor<2x3xf32>
  %1 = nn.gemm %x, %0 {trans_b = true, beta = 3.000000e+00 : f32} : tensor<?x2xf32, ["n"]>
  %2 = nn.add %1, %b : tensor<?x2xf32, ["n"]>
  func.return %2 : tensor<?x2xf32, ["n"]>
}

// -----

// CHECK-LABEL: @bias_widens(
// CHECK: nn.matmul
// CHECK: nn.add
func.func @bias_widens(%x: tensor<1x3xf32>) -> tensor<4x2xf32> {
  %0 = nn.constant dense<[[-2.250000e+00, 1.250000e+00], [-7.500000e-01, 2.750000e+00], [7.500000e-01, -1.250000e+00]]> : tensor<3x2xf32>
  %1 = nn.matmul %x, %0 : tensor<1x2xf32>
  %2 = nn.constant dense<[[-2.250000e+00, 1.250000e+00], [-7.500000e-01, 2.750000e+00], [7.500000e-01, -1.250000e+00], [2.250000e+00, 2.500000e-01]]> : tensor<4x2xf32>
  // expected-remark @+1 {{the bias may widen the product}}
  %3 = nn.add %1, %2 : tensor<4x2xf32>
  func.return %3 : tensor<4x2xf32>
}

// -----

// CHECK-LABEL: @bias_of_other_length(
// CHECK: nn.matmul
// CHECK: nn.add
func.func @bias_of_other_length(%x: tensor<?x3xf32, ["n"]>, %b: tensor<?x2xf32, ["m"]>) -> tensor<?x2xf32, ["broadcast(m, n)"]> {
  %0 = nn.constant dense<[[-2.250000e+00, 1.250000e+00], [-7.500000e-01, 2.750000e+00], [7.500000e-01, -1.250000e+00]]> : tensor<3x2xf32>
  %1 = nn.matmul %x, %0 : tensor<?x2xf32, ["n"]>
  // expected-remark @+1 {{the bias may widen the product}}
  %2 = nn.add %1, %b : tensor<?x2xf32, ["broadcast(m, n)"]>
  func.return %2 : tensor<?x2xf32, ["broadcast(m, n)"]>
}

// -----

// CHECK-LABEL: @integers_and_batches(
// CHECK: nn.matmul
// CHECK: nn.add
// CHECK: nn.matmul
// CHECK: nn.add
func.func @integers_and_batches(%i: tensor<?x3xi32, ["n"]>, %x: tensor<?x?x3xf32, ["n", "s"]>) -> (tensor<?x2xi32, ["n"]>, tensor<?x?x2xf32, ["n", "s"]>) {
  %0 = nn.constant dense<[[0, 7], [3, 10], [6, 2]]> : tensor<3x2xi32>
  %1 = nn.matmul %i, %0 : tensor<?x2xi32, ["n"]>
  %2 = nn.constant dense<1> : tensor<i32>
  %3 = nn.add %1, %2 : tensor<?x2xi32, ["n"]>
  %4 = nn.constant dense<[[-2.250000e+00, 1.250000e+00], [-7.500000e-01, 2.750000e+00], [7.500000e-01, -1.250000e+00]]> : tensor<3x2xf32>
  %5 = nn.matmul %x, %4 : tensor<?x?x2xf32, ["n", "s"]>
  %6 = nn.constant dense<1.000000e+00> : tensor<f32>
  %7 = nn.add %5, %6 : tensor<?x?x2xf32, ["n", "s"]>
  func.return %3, %7 : tensor<?x2xi32, ["n"]>, tensor<?x?x2xf32, ["n", "s"]>
}

// -----

// CHECK-LABEL: @shared_product(
// CHECK: nn.matmul
// CHECK: nn.add
func.func @shared_product(%x: tensor<?x3xf32, ["n"]>) -> (tensor<?x2xf32, ["n"]>, tensor<?x2xf32, ["n"]>) {
  %0 = nn.constant dense<[[-2.250000e+00, 1.250000e+00], [-7.500000e-01, 2.750000e+00], [7.500000e-01, -1.250000e+00]]> : tensor<3x2xf32>
  %1 = nn.matmul %x, %0 : tensor<?x2xf32, ["n"]>
  %2 = nn.constant dense<1.000000e+00> : tensor<f32>
  // expected-remark @+1 {{is also used by}}
  %3 = nn.add %1, %2 : tensor<?x2xf32, ["n"]>
  func.return %1, %3 : tensor<?x2xf32, ["n"]>, tensor<?x2xf32, ["n"]>
}

// -----

// CHECK-LABEL: @transposes(
// CHECK-NEXT: %0 = nn.gemm %x, %y {trans_a = true, trans_b = true} : tensor<?x?xf32, ["n", "m"]>
// CHECK-NEXT: func.return %0 : tensor<?x?xf32, ["n", "m"]>
func.func @transposes(%x: tensor<3x?xf32, ["n"]>, %y: tensor<?x3xf32, ["m"]>) -> tensor<?x?xf32, ["n", "m"]> {
  %0 = nn.transpose %x : tensor<?x3xf32, ["n"]>
  %1 = nn.transpose %y {perm = array<i64: 1, 0>} : tensor<3x?xf32, ["m"]>
  %2 = nn.matmul %0, %1 : tensor<?x?xf32, ["n", "m"]>
  func.return %2 : tensor<?x?xf32, ["n", "m"]>
}

// -----

// CHECK-LABEL: @transpose_of_a_batch(
// CHECK: nn.transpose
// CHECK: nn.matmul
func.func @transpose_of_a_batch(%x: tensor<?x3x2xf32, ["n"]>, %y: tensor<?x3x2xf32, ["n"]>) -> tensor<?x2x2xf32, ["n"]> {
  %0 = nn.transpose %x {perm = array<i64: 0, 2, 1>} : tensor<?x2x3xf32, ["n"]>
  %1 = nn.matmul %0, %y : tensor<?x2x2xf32, ["n"]>
  func.return %1 : tensor<?x2x2xf32, ["n"]>
}

// -----

// CHECK-LABEL: @reshapes_around_gemm(
// CHECK-NEXT: %0 = nn.constant dense<[-2.250000e+00, 1.250000e+00, -7.500000e-01, 2.750000e+00]> : tensor<4xf32>
// CHECK-NEXT: %1 = nn.constant dense<{{\[\[}}-2.250000e+00, 2.750000e+00, 2.250000e+00, 1.750000e+00], [1.250000e+00, 7.500000e-01, 2.500000e-01, -2.500000e-01], [-7.500000e-01, -1.250000e+00, -1.750000e+00, -2.250000e+00]]> : tensor<3x4xf32>
// CHECK-NEXT: %2 = nn.matmul %x, %1 : tensor<?x2x4xf32, ["n"]>
// CHECK-NEXT: %3 = nn.add %2, %0 : tensor<?x2x4xf32, ["n"]>
// CHECK-NEXT: func.return %3 : tensor<?x2x4xf32, ["n"]>
func.func @reshapes_around_gemm(%x: tensor<?x2x3xf32, ["n"]>) -> tensor<?x2x4xf32, ["n"]> {
  %0 = nn.constant dense<[-1, 3]> : tensor<2xi64>
  %1 = nn.reshape %x, %0 : tensor<?x3xf32, ["2*n"]>
  %2 = nn.constant dense<[[-2.250000e+00, 1.250000e+00, -7.500000e-01], [2.750000e+00, 7.500000e-01, -1.250000e+00], [2.250000e+00, 2.500000e-01, -1.750000e+00], [1.750000e+00, -2.500000e-01, -2.250000e+00]]> : tensor<4x3xf32>
  %3 = nn.constant dense<[-2.250000e+00, 1.250000e+00, -7.500000e-01, 2.750000e+00]> : tensor<4xf32>
  %4 = nn.gemm %1, %2, %3 {trans_b = true} : tensor<?x4xf32, ["2*n"]>
  %5 = nn.constant dense<[-1, 2, 4]> : tensor<3xi64>
  %6 = nn.reshape %4, %5 : tensor<?x2x4xf32, ["n"]>
  func.return %6 : tensor<?x2x4xf32, ["n"]>
}

// -----

// CHECK-LABEL: @heads_merged_too(
// CHECK-NEXT: %0 = nn.constant dense<{{\[\[}}-2.250000e+00, 1.250000e+00, -7.500000e-01], [2.750000e+00, 7.500000e-01, -1.250000e+00], [2.250000e+00, 2.500000e-01, -1.750000e+00], [1.750000e+00, -2.500000e-01, -2.250000e+00]]> : tensor<4x3xf32>
// CHECK-NEXT: %1 = nn.constant dense<[-2.250000e+00, 1.250000e+00, -7.500000e-01]> : tensor<3xf32>
// CHECK-NEXT: %2 = nn.constant dense<[0, 2, 4]> : tensor<3xi64>
// CHECK-NEXT: %3 = nn.reshape %x, %2 : tensor<?x2x4xf32, ["n"]>
// CHECK-NEXT: %4 = nn.matmul %3, %0 : tensor<?x2x3xf32, ["n"]>
// CHECK-NEXT: %5 = nn.add %4, %1 : tensor<?x2x3xf32, ["n"]>
// CHECK-NEXT: func.return %5 : tensor<?x2x3xf32, ["n"]>
func.func @heads_merged_too(%x: tensor<?x2x2x2xf32, ["n"]>) -> tensor<?x2x3xf32, ["n"]> {
  %0 = nn.constant dense<[-1, 4]> : tensor<2xi64>
  %1 = nn.reshape %x, %0 : tensor<?x4xf32, ["2*n"]>
  %2 = nn.constant dense<[[-2.250000e+00, 1.250000e+00, -7.500000e-01], [2.750000e+00, 7.500000e-01, -1.250000e+00], [2.250000e+00, 2.500000e-01, -1.750000e+00], [1.750000e+00, -2.500000e-01, -2.250000e+00]]> : tensor<4x3xf32>
  %3 = nn.constant dense<[-2.250000e+00, 1.250000e+00, -7.500000e-01]> : tensor<3xf32>
  %4 = nn.gemm %1, %2, %3 : tensor<?x3xf32, ["2*n"]>
  %5 = nn.constant dense<[-1, 2, 3]> : tensor<3xi64>
  %6 = nn.reshape %4, %5 : tensor<?x2x3xf32, ["n"]>
  func.return %6 : tensor<?x2x3xf32, ["n"]>
}

// -----

// CHECK-LABEL: @columns_are_split(
// CHECK: nn.reshape
// CHECK: nn.gemm
// CHECK: nn.reshape
func.func @columns_are_split(%x: tensor<?x2x3xf32, ["n"]>) -> tensor<?x4x2xf32, ["n"]> {
  %0 = nn.constant dense<[-1, 3]> : tensor<2xi64>
  %1 = nn.reshape %x, %0 : tensor<?x3xf32, ["2*n"]>
  %2 = nn.constant dense<[[-2.250000e+00, 1.250000e+00, -7.500000e-01, 2.750000e+00], [7.500000e-01, -1.250000e+00, 2.250000e+00, 2.500000e-01], [-1.750000e+00, 1.750000e+00, -2.500000e-01, -2.250000e+00]]> : tensor<3x4xf32>
  %3 = nn.gemm %1, %2 : tensor<?x4xf32, ["2*n"]>
  %4 = nn.constant dense<[-1, 4, 2]> : tensor<3xi64>
  // expected-remark @+1 {{the reshapes do more than merge and restore the leading axes}}
  %5 = nn.reshape %3, %4 : tensor<?x4x2xf32, ["n"]>
  func.return %5 : tensor<?x4x2xf32, ["n"]>
}

// -----

// CHECK-LABEL: @gemm_scales(
// CHECK: nn.reshape
// CHECK: nn.gemm
// CHECK: nn.reshape
func.func @gemm_scales(%x: tensor<?x2x3xf32, ["n"]>) -> tensor<?x2x4xf32, ["n"]> {
  %0 = nn.constant dense<[-1, 3]> : tensor<2xi64>
  %1 = nn.reshape %x, %0 : tensor<?x3xf32, ["2*n"]>
  %2 = nn.constant dense<[[-2.250000e+00, 1.250000e+00, -7.500000e-01, 2.750000e+00], [7.500000e-01, -1.250000e+00, 2.250000e+00, 2.500000e-01], [-1.750000e+00, 1.750000e+00, -2.500000e-01, -2.250000e+00]]> : tensor<3x4xf32>
  %3 = nn.gemm %1, %2 {alpha = 2.000000e+00 : f32} : tensor<?x4xf32, ["2*n"]>
  %4 = nn.constant dense<[-1, 2, 4]> : tensor<3xi64>
  // expected-remark @+1 {{the gemm scales, transposes its input, or has a bias for each row}}
  %5 = nn.reshape %3, %4 : tensor<?x2x4xf32, ["n"]>
  func.return %5 : tensor<?x2x4xf32, ["n"]>
}

// -----

// CHECK-LABEL: @bias_for_each_row(
// CHECK: nn.reshape
// CHECK: nn.gemm
// CHECK: nn.reshape
func.func @bias_for_each_row(%x: tensor<2x2x3xf32>) -> tensor<2x2x2xf32> {
  %0 = nn.constant dense<[-1, 3]> : tensor<2xi64>
  %1 = nn.reshape %x, %0 : tensor<4x3xf32>
  %2 = nn.constant dense<[[-2.250000e+00, 1.250000e+00], [-7.500000e-01, 2.750000e+00], [7.500000e-01, -1.250000e+00]]> : tensor<3x2xf32>
  %3 = nn.constant dense<[[-2.250000e+00], [1.250000e+00], [-7.500000e-01], [2.750000e+00]]> : tensor<4x1xf32>
  %4 = nn.gemm %1, %2, %3 : tensor<4x2xf32>
  %5 = nn.constant dense<2> : tensor<3xi64>
  // expected-remark @+1 {{the gemm scales, transposes its input, or has a bias for each row}}
  %6 = nn.reshape %4, %5 : tensor<2x2x2xf32>
  func.return %6 : tensor<2x2x2xf32>
}

// -----

// CHECK-LABEL: @transposed_input_weight(
// CHECK: nn.reshape
// CHECK: nn.gemm
// CHECK: nn.reshape
func.func @transposed_input_weight(%x: tensor<?x2x3xf32, ["n"]>, %w: tensor<4x3xf32>) -> tensor<?x2x4xf32, ["n"]> {
  %0 = nn.constant dense<[-1, 3]> : tensor<2xi64>
  %1 = nn.reshape %x, %0 : tensor<?x3xf32, ["2*n"]>
  %2 = nn.gemm %1, %w {trans_b = true} : tensor<?x4xf32, ["2*n"]>
  %3 = nn.constant dense<[-1, 2, 4]> : tensor<3xi64>
  // expected-remark @+1 {{the transposed weight is not a constant}}
  %4 = nn.reshape %2, %3 : tensor<?x2x4xf32, ["n"]>
  func.return %4 : tensor<?x2x4xf32, ["n"]>
}

// -----

// CHECK-LABEL: @shared_gemm(
// CHECK: nn.reshape
// CHECK: nn.gemm
// CHECK: nn.reshape
func.func @shared_gemm(%x: tensor<?x2x3xf32, ["n"]>) -> (tensor<?x4xf32, ["2*n"]>, tensor<?x2x4xf32, ["n"]>) {
  %0 = nn.constant dense<[-1, 3]> : tensor<2xi64>
  %1 = nn.reshape %x, %0 : tensor<?x3xf32, ["2*n"]>
  %2 = nn.constant dense<[[-2.250000e+00, 1.250000e+00, -7.500000e-01, 2.750000e+00], [7.500000e-01, -1.250000e+00, 2.250000e+00, 2.500000e-01], [-1.750000e+00, 1.750000e+00, -2.500000e-01, -2.250000e+00]]> : tensor<3x4xf32>
  %3 = nn.gemm %1, %2 : tensor<?x4xf32, ["2*n"]>
  %4 = nn.constant dense<[-1, 2, 4]> : tensor<3xi64>
  // expected-remark @+1 {{is also used by}}
  %5 = nn.reshape %3, %4 : tensor<?x2x4xf32, ["n"]>
  func.return %3, %5 : tensor<?x4xf32, ["2*n"]>, tensor<?x2x4xf32, ["n"]>
}

// -----

// CHECK-LABEL: @transposed_result(
// CHECK-NEXT: nn.gemm %y, %x {trans_b = true}
// CHECK-NEXT: func.return
func.func @transposed_result(%x: tensor<2x3xf32>, %y: tensor<4x3xf32>) -> tensor<4x2xf32> {
  %0 = nn.gemm %x, %y {trans_b = true} : tensor<2x4xf32>
  %1 = nn.transpose %0 : tensor<4x2xf32>
  func.return %1 : tensor<4x2xf32>
}

// -----

// CHECK-LABEL: @repeated_matrix(
// CHECK-NEXT: nn.matmul %x, %w
// CHECK-NEXT: func.return
func.func @repeated_matrix(%x: tensor<3x2x4xf32>, %w: tensor<4x5xf32>) -> tensor<3x2x5xf32> {
  %sizes = nn.constant dense<[3, 1, 1]> : tensor<3xi64>
  %each = nn.broadcast %w, %sizes {mode = "bidirectional"} : tensor<3x4x5xf32>
  %y = nn.matmul %x, %each : tensor<3x2x5xf32>
  func.return %y : tensor<3x2x5xf32>
}

// -----

// CHECK-LABEL: @repeats_widen(
// CHECK: nn.matmul %x, %each
func.func @repeats_widen(%x: tensor<1x2x4xf32>, %w: tensor<4x5xf32>) -> tensor<3x2x5xf32> {
  %sizes = nn.constant dense<[3, 1, 1]> : tensor<3xi64>
  %each = nn.broadcast %w, %sizes {mode = "bidirectional"} : tensor<3x4x5xf32>
  // expected-remark @below {{the repeats may widen the product}}
  %y = nn.matmul %x, %each : tensor<3x2x5xf32>
  func.return %y : tensor<3x2x5xf32>
}
