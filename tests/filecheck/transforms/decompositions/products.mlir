// RUN: planish-opt %s -p 'nn-decompose{enable=gemm-to-matmul,matmul-to-gemm,einsum-to-matmul,stft-to-conv}' --split-input-file --verify-diagnostics --remarks | filecheck %s

// CHECK-LABEL: @gemm_to_matmul_all(
// CHECK-NEXT: %0 = nn.transpose %a {perm = array<i64: 1, 0>}
// CHECK-NEXT: %1 = nn.transpose %b {perm = array<i64: 1, 0>}
// CHECK-NEXT: %2 = nn.matmul %0, %1
// CHECK-NEXT: %3 = nn.constant dense<2.000000e+00> : tensor<f32>
// CHECK-NEXT: %4 = nn.multiply %2, %3
// CHECK-NEXT: %5 = nn.constant dense<5.000000e-01> : tensor<f32>
// CHECK-NEXT: %6 = nn.multiply %c, %5
// CHECK-NEXT: %y = nn.add %4, %6
// CHECK-NEXT: func.return %y
func.func @gemm_to_matmul_all(%a: tensor<3x?xf32, ["n"]>, %b: tensor<4x3xf32>, %c: tensor<4xf32>) -> tensor<?x4xf32, ["n"]> {
  %y = nn.gemm %a, %b, %c {trans_a = true, trans_b = true, alpha = 2.000000e+00 : f32, beta = 5.000000e-01 : f32} : tensor<?x4xf32, ["n"]>
  func.return %y : tensor<?x4xf32, ["n"]>
}

// -----

// CHECK-LABEL: @gemm_to_matmul_not_fraction(
// CHECK-NEXT: %y = nn.gemm %a, %b {alpha = 5.000000e-01 : f32}
// CHECK-NEXT: func.return %y
func.func @gemm_to_matmul_not_fraction(%a: tensor<2x2xi32>, %b: tensor<2x2xi32>) -> tensor<2x2xi32> {
  // expected-remark @+1 {{integers cannot be scaled by a fraction}}
  %y = nn.gemm %a, %b {alpha = 5.000000e-01 : f32} : tensor<2x2xi32>
  func.return %y : tensor<2x2xi32>
}

// -----

// CHECK-LABEL: @matmul_to_gemm_batched(
// CHECK-NEXT: %0 = nn.constant dense<[-1, 3]> : tensor<2xi64>
// CHECK-NEXT: %1 = nn.reshape %a, %0
// CHECK-NEXT: %2 = nn.gemm %1, %b
// CHECK-NEXT: %3 = nn.constant dense<[-1, 2, 4]> : tensor<3xi64>
// CHECK-NEXT: %y = nn.reshape %2, %3
// CHECK-NEXT: func.return %y
func.func @matmul_to_gemm_batched(%a: tensor<?x2x3xf32, ["n"]>, %b: tensor<3x4xf32>) -> tensor<?x2x4xf32, ["n"]> {
  %y = nn.matmul %a, %b : tensor<?x2x4xf32, ["n"]>
  func.return %y : tensor<?x2x4xf32, ["n"]>
}

// -----

// CHECK-LABEL: @matmul_to_gemm_not_many_matrices(
// CHECK-NEXT: %y = nn.matmul %a, %b
// CHECK-NEXT: func.return %y
func.func @matmul_to_gemm_not_many_matrices(%a: tensor<2x2x3xf32>, %b: tensor<2x3x4xf32>) -> tensor<2x2x4xf32> {
  %y = nn.matmul %a, %b : tensor<2x2x4xf32>
  func.return %y : tensor<2x2x4xf32>
}

// -----

// CHECK-LABEL: @einsum_to_matmul_heads(
// CHECK-NEXT: %0 = nn.transpose %a {perm = array<i64: 0, 2, 1, 3>}
// CHECK-NEXT: %1 = nn.transpose %b {perm = array<i64: 0, 2, 3, 1>}
// CHECK-NEXT: %y = nn.matmul %0, %1
// CHECK-NEXT: func.return %y
func.func @einsum_to_matmul_heads(%a: tensor<?x2x3x4xf32, ["n"]>, %b: tensor<?x5x3x4xf32, ["n"]>) -> tensor<?x3x2x5xf32, ["n"]> {
  %y = nn.einsum %a, %b {equation = "bqhd,bkhd->bhqk"} : tensor<?x3x2x5xf32, ["n"]>
  func.return %y : tensor<?x3x2x5xf32, ["n"]>
}

// -----

// CHECK-LABEL: @einsum_to_matmul_ellipsis(
// CHECK-NEXT: %0 = nn.constant dense<[6, 4]> : tensor<2xi64>
// CHECK-NEXT: %1 = nn.reshape %a, %0
// CHECK-NEXT: %2 = nn.matmul %1, %b
// CHECK-NEXT: %3 = nn.constant dense<[2, 3, 5]> : tensor<3xi64>
// CHECK-NEXT: %4 = nn.reshape %2, %3
// CHECK-NEXT: %y = nn.transpose %4 {perm = array<i64: 2, 0, 1>}
// CHECK-NEXT: func.return %y
func.func @einsum_to_matmul_ellipsis(%a: tensor<2x3x4xf32>, %b: tensor<4x5xf32>) -> tensor<5x2x3xf32> {
  %y = nn.einsum %a, %b {equation = "...i,ij->j..."} : tensor<5x2x3xf32>
  func.return %y : tensor<5x2x3xf32>
}

// -----

// CHECK-LABEL: @einsum_to_matmul_one_operand(
// CHECK-NEXT: %0 = nn.constant dense<1> : tensor<1xi64>
// CHECK-NEXT: %1 = nn.reduce_sum %a, %0 {keepdims = false}
// CHECK-NEXT: %y = nn.transpose %1 {perm = array<i64: 1, 0>}
// CHECK-NEXT: func.return %y
func.func @einsum_to_matmul_one_operand(%a: tensor<2x3x4xf32>) -> tensor<4x2xf32> {
  %y = nn.einsum %a {equation = "ijk->ki"} : tensor<4x2xf32>
  func.return %y : tensor<4x2xf32>
}

// -----

// CHECK-LABEL: @einsum_to_matmul_not_diagonal(
// CHECK-NEXT: %y = nn.einsum %a {equation = "ii->i"}
// CHECK-NEXT: func.return %y
func.func @einsum_to_matmul_not_diagonal(%a: tensor<2x2xf32>) -> tensor<2xf32> {
  // expected-remark @+1 {{it has more than two operands, or takes a diagonal}}
  %y = nn.einsum %a {equation = "ii->i"} : tensor<2xf32>
  func.return %y : tensor<2xf32>
}

// -----

// CHECK-LABEL: @einsum_to_matmul_not_broadcast(
// CHECK-NEXT: %y = nn.einsum %a, %b {equation = "ij,jk->ik"}
// CHECK-NEXT: func.return %y
func.func @einsum_to_matmul_not_broadcast(%a: tensor<2x1xf32>, %b: tensor<3x2xf32>) -> tensor<2x2xf32> {
  // expected-remark @+1 {{the sizes that it sums over may broadcast}}
  %y = nn.einsum %a, %b {equation = "ij,jk->ik"} : tensor<2x2xf32>
  func.return %y : tensor<2x2xf32>
}

// -----

// CHECK-LABEL: @stft_to_conv_windowed(
// CHECK-NEXT: %0 = nn.constant
// CHECK-NEXT: %1 = nn.multiply %0, %w
// CHECK-NEXT: %2 = nn.constant dense<[2, 1, 9]> : tensor<3xi64>
// CHECK-NEXT: %3 = nn.reshape %a, %2
// CHECK-NEXT: %4 = nn.conv %3, %1 {kernel_shape = array<i64: 4>, strides = array<i64: 2>}
// CHECK-NEXT: %5 = nn.transpose %4 {perm = array<i64: 0, 2, 1>}
// CHECK-NEXT: %6 = nn.constant dense<[0, 0, 3, 2]> : tensor<4xi64>
// CHECK-NEXT: %y = nn.reshape %5, %6
// CHECK-NEXT: func.return %y
func.func @stft_to_conv_windowed(%a: tensor<2x9x1xf32>, %w: tensor<4xf32>) -> tensor<2x3x3x2xf32> {
  %0 = nn.constant dense<2> : tensor<i64>
  %y = nn.stft %a, %0, %w : tensor<2x3x3x2xf32>
  func.return %y : tensor<2x3x3x2xf32>
}

// -----

// CHECK-LABEL: @stft_to_conv_not_complex(
// CHECK-NEXT: %0 = nn.constant dense<2> : tensor<i64>
// CHECK-NEXT: %y = nn.stft %a, %0, %w {onesided = false}
// CHECK-NEXT: func.return %y
func.func @stft_to_conv_not_complex(%a: tensor<2x9x2xf32>, %w: tensor<4xf32>) -> tensor<2x3x4x2xf32> {
  %0 = nn.constant dense<2> : tensor<i64>
  // expected-remark @+1 {{the signal is complex}}
  %y = nn.stft %a, %0, %w {onesided = false} : tensor<2x3x4x2xf32>
  func.return %y : tensor<2x3x4x2xf32>
}

// -----

// CHECK-LABEL: @stft_to_conv_not_variable_step(
// CHECK-NEXT: %y = nn.stft %a, %s, %w
// CHECK-NEXT: func.return %y
func.func @stft_to_conv_not_variable_step(%a: tensor<2x9x1xf32>, %s: tensor<i64>, %w: tensor<4xf32>) -> tensor<2x?x3x2xf32> {
  // expected-remark @+1 {{the frame's step and length are not small constants}}
  %y = nn.stft %a, %s, %w : tensor<2x?x3x2xf32>
  func.return %y : tensor<2x?x3x2xf32>
}
