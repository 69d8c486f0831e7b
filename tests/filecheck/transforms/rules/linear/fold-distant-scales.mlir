// RUN: planish-opt %s -p nn-fold-distant-scales --split-input-file --verify-diagnostics --remarks | filecheck %s

// CHECK-LABEL: @attention_scores(
// CHECK-NEXT: %0 = nn.constant dense<{{\[\[}}-5.625000e-01, 3.125000e-01], [-1.875000e-01, 6.875000e-01], [1.875000e-01, -3.125000e-01]]> : tensor<3x2xf32>
// CHECK-NEXT: %1 = nn.matmul %x, %0 : tensor<?x?x2xf32, ["n", "s"]>
// CHECK-NEXT: %2 = nn.constant dense<[-5.625000e-01, 3.125000e-01]> : tensor<2xf32>
// CHECK-NEXT: %3 = nn.add %1, %2 : tensor<?x?x2xf32, ["n", "s"]>
// CHECK-NEXT: %4 = nn.matmul %3, %k : tensor<?x?x?xf32, ["n", "s", "s"]>
// CHECK-NEXT: func.return %4 : tensor<?x?x?xf32, ["n", "s", "s"]>
func.func @attention_scores(%x: tensor<?x?x3xf32, ["n", "s"]>, %k: tensor<?x2x?xf32, ["n", "s"]>) -> tensor<?x?x?xf32, ["n", "s", "s"]> {
  %0 = nn.constant dense<[[-2.250000e+00, 1.250000e+00], [-7.500000e-01, 2.750000e+00], [7.500000e-01, -1.250000e+00]]> : tensor<3x2xf32>
  %1 = nn.matmul %x, %0 : tensor<?x?x2xf32, ["n", "s"]>
  %2 = nn.constant dense<[-2.250000e+00, 1.250000e+00]> : tensor<2xf32>
  %3 = nn.add %1, %2 : tensor<?x?x2xf32, ["n", "s"]>
  %4 = nn.matmul %3, %k : tensor<?x?x?xf32, ["n", "s", "s"]>
  %5 = nn.constant dense<4.000000e+00> : tensor<f32>
  %6 = nn.divide %4, %5 : tensor<?x?x?xf32, ["n", "s", "s"]>
  func.return %6 : tensor<?x?x?xf32, ["n", "s", "s"]>
}

// -----

// CHECK-LABEL: @through_layout(
// CHECK-NEXT: %0 = nn.constant dense<{{\[\[}}[-1.125000e+00], [6.250000e-01]], {{\[\[}}-3.750000e-01], [1.375000e+00]]]> : tensor<2x2x1xf32>
// CHECK-NEXT: %1 = nn.constant dense<[-1.125000e+00, 6.250000e-01]> : tensor<2xf32>
// CHECK-NEXT: %2 = nn.conv %x, %0, %1 : tensor<?x2x4xf32, ["n"]>
// CHECK-NEXT: %3 = nn.flatten %2 : tensor<?x8xf32, ["n"]>
// CHECK-NEXT: %4 = nn.transpose %3 : tensor<8x?xf32, ["n"]>
// CHECK-NEXT: func.return %4 : tensor<8x?xf32, ["n"]>
func.func @through_layout(%x: tensor<?x2x4xf32, ["n"]>) -> tensor<8x?xf32, ["n"]> {
  %0 = nn.constant dense<[[[-2.250000e+00], [1.250000e+00]], [[-7.500000e-01], [2.750000e+00]]]> : tensor<2x2x1xf32>
  %1 = nn.constant dense<[-2.250000e+00, 1.250000e+00]> : tensor<2xf32>
  %2 = nn.conv %x, %0, %1 : tensor<?x2x4xf32, ["n"]>
  %3 = nn.flatten %2 : tensor<?x8xf32, ["n"]>
  %4 = nn.transpose %3 : tensor<8x?xf32, ["n"]>
  %5 = nn.constant dense<5.000000e-01> : tensor<f32>
  %6 = nn.multiply %4, %5 : tensor<8x?xf32, ["n"]>
  func.return %6 : tensor<8x?xf32, ["n"]>
}

// -----

// CHECK-LABEL: @shared_link(
// CHECK: nn.matmul
// CHECK: nn.transpose
// CHECK: nn.multiply
func.func @shared_link(%x: tensor<?x3xf32, ["n"]>) -> (tensor<2x?xf32, ["n"]>, tensor<2x?xf32, ["n"]>) {
  %0 = nn.constant dense<[[-2.250000e+00, 1.250000e+00], [-7.500000e-01, 2.750000e+00], [7.500000e-01, -1.250000e+00]]> : tensor<3x2xf32>
  %1 = nn.matmul %x, %0 : tensor<?x2xf32, ["n"]>
  %2 = nn.transpose %1 : tensor<2x?xf32, ["n"]>
  %3 = nn.constant dense<2.000000e+00> : tensor<f32>
  %4 = nn.multiply %2, %3 : tensor<2x?xf32, ["n"]>
  func.return %2, %4 : tensor<2x?xf32, ["n"]>, tensor<2x?xf32, ["n"]>
}

// -----

// CHECK-LABEL: @not_linear(
// CHECK: nn.matmul
// CHECK: nn.relu
// CHECK: nn.transpose
// CHECK: nn.multiply
func.func @not_linear(%x: tensor<?x3xf32, ["n"]>) -> tensor<2x?xf32, ["n"]> {
  %0 = nn.constant dense<[[-2.250000e+00, 1.250000e+00], [-7.500000e-01, 2.750000e+00], [7.500000e-01, -1.250000e+00]]> : tensor<3x2xf32>
  %1 = nn.matmul %x, %0 : tensor<?x2xf32, ["n"]>
  %2 = nn.relu %1 : tensor<?x2xf32, ["n"]>
  %3 = nn.transpose %2 : tensor<2x?xf32, ["n"]>
  %4 = nn.constant dense<-2.000000e+00> : tensor<f32>
  %5 = nn.multiply %3, %4 : tensor<2x?xf32, ["n"]>
  func.return %5 : tensor<2x?xf32, ["n"]>
}

// -----

// CHECK-LABEL: @not_a_scalar(
// CHECK: nn.matmul
// CHECK: nn.transpose
// CHECK: nn.multiply
func.func @not_a_scalar(%x: tensor<2x3xf32>) -> tensor<2x2xf32> {
  %0 = nn.constant dense<[[-2.250000e+00, 1.250000e+00], [-7.500000e-01, 2.750000e+00], [7.500000e-01, -1.250000e+00]]> : tensor<3x2xf32>
  %1 = nn.matmul %x, %0 : tensor<2x2xf32>
  %2 = nn.transpose %1 : tensor<2x2xf32>
  %3 = nn.constant dense<[-2.250000e+00, 1.250000e+00]> : tensor<2xf32>
  %4 = nn.multiply %2, %3 : tensor<2x2xf32>
  func.return %4 : tensor<2x2xf32>
}

// -----

// CHECK-LABEL: @half_precision(
// CHECK: nn.matmul
// CHECK: nn.transpose
// CHECK: nn.multiply
func.func @half_precision(%x: tensor<?x3xf16, ["n"]>) -> tensor<2x?xf16, ["n"]> {
  %0 = nn.constant dense<[[-2.250000e+00, 1.250000e+00], [-7.500000e-01, 2.750000e+00], [7.500000e-01, -1.250000e+00]]> : tensor<3x2xf16>
  %1 = nn.matmul %x, %0 : tensor<?x2xf16, ["n"]>
  %2 = nn.transpose %1 : tensor<2x?xf16, ["n"]>
  %3 = nn.constant dense<2.000000e+00> : tensor<f16>
  // expected-remark @+1 {{moving a scale could overflow or underflow a 16-bit float}}
  %4 = nn.multiply %2, %3 : tensor<2x?xf16, ["n"]>
  func.return %4 : tensor<2x?xf16, ["n"]>
}
