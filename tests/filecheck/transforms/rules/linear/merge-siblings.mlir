// RUN: planish-opt %s -p nn-merge-siblings --split-input-file --verify-diagnostics --remarks | filecheck %s

// CHECK-LABEL: @three_matmuls(
// CHECK-NEXT: %0 = nn.constant dense<{{\[\[}}-7.500000e-01, 7.500000e-01, -1.250000e+00, 2.250000e+00, 2.500000e-01, -1.750000e+00], [2.750000e+00, 2.250000e+00, 2.500000e-01, 1.750000e+00, -2.500000e-01, -2.250000e+00]]> : tensor<2x6xf32>
// CHECK-NEXT: %1 = nn.matmul %x, %0 : tensor<?x?x6xf32, ["n", "s"]>
// CHECK-NEXT: %2 = nn.constant dense<[1, 2, 3]> : tensor<3xi64>
// CHECK-NEXT: %3, %4, %5 = nn.split %1, %2 {axis = -1 : i64} : tensor<?x?x1xf32, ["n", "s"]>, tensor<?x?x2xf32, ["n", "s"]>, tensor<?x?x3xf32, ["n", "s"]>
// CHECK-NEXT: func.return %3, %4, %5 : tensor<?x?x1xf32, ["n", "s"]>, tensor<?x?x2xf32, ["n", "s"]>, tensor<?x?x3xf32, ["n", "s"]>
func.func @three_matmuls(%x: tensor<?x?x2xf32, ["n", "s"]>) -> (tensor<?x?x1xf32, ["n", "s"]>, tensor<?x?x2xf32, ["n", "s"]>, tensor<?x?x3xf32, ["n", "s"]>) {
  %0 = nn.constant dense<[[-7.500000e-01], [2.750000e+00]]> : tensor<2x1xf32>
  %1 = nn.matmul %x, %0 : tensor<?x?x1xf32, ["n", "s"]>
  %2 = nn.constant dense<[[7.500000e-01, -1.250000e+00], [2.250000e+00, 2.500000e-01]]> : tensor<2x2xf32>
  %3 = nn.matmul %x, %2 : tensor<?x?x2xf32, ["n", "s"]>
  %4 = nn.constant dense<[[2.250000e+00, 2.500000e-01, -1.750000e+00], [1.750000e+00, -2.500000e-01, -2.250000e+00]]> : tensor<2x3xf32>
  %5 = nn.matmul %x, %4 : tensor<?x?x3xf32, ["n", "s"]>
  func.return %1, %3, %5 : tensor<?x?x1xf32, ["n", "s"]>, tensor<?x?x2xf32, ["n", "s"]>, tensor<?x?x3xf32, ["n", "s"]>
}

// -----

// CHECK-LABEL: @two_with_biases(
// CHECK-NEXT: %0 = nn.constant dense<{{\[\[}}-7.500000e-01, 7.500000e-01, -1.250000e+00], [2.750000e+00, 2.250000e+00, 2.500000e-01]]> : tensor<2x3xf32>
// CHECK-NEXT: %1 = nn.matmul %x, %0 : tensor<?x?x3xf32, ["n", "s"]>
// CHECK-NEXT: %2 = nn.constant dense<[1, 2]> : tensor<2xi64>
// CHECK-NEXT: %3, %4 = nn.split %1, %2 {axis = -1 : i64} : tensor<?x?x1xf32, ["n", "s"]>, tensor<?x?x2xf32, ["n", "s"]>
// CHECK-NEXT: %5 = nn.constant dense<1.000000e+00> : tensor<f32>
// CHECK-NEXT: %6 = nn.add %3, %5 : tensor<?x?x1xf32, ["n", "s"]>
// CHECK-NEXT: %7 = nn.constant dense<1.000000e+00> : tensor<f32>
// CHECK-NEXT: %8 = nn.add %4, %7 : tensor<?x?x2xf32, ["n", "s"]>
// CHECK-NEXT: func.return %6, %8 : tensor<?x?x1xf32, ["n", "s"]>, tensor<?x?x2xf32, ["n", "s"]>
func.func @two_with_biases(%x: tensor<?x?x2xf32, ["n", "s"]>) -> (tensor<?x?x1xf32, ["n", "s"]>, tensor<?x?x2xf32, ["n", "s"]>) {
  %0 = nn.constant dense<[[-7.500000e-01], [2.750000e+00]]> : tensor<2x1xf32>
  %1 = nn.matmul %x, %0 : tensor<?x?x1xf32, ["n", "s"]>
  %2 = nn.constant dense<1.000000e+00> : tensor<f32>
  %3 = nn.add %1, %2 : tensor<?x?x1xf32, ["n", "s"]>
  %4 = nn.constant dense<[[7.500000e-01, -1.250000e+00], [2.250000e+00, 2.500000e-01]]> : tensor<2x2xf32>
  %5 = nn.matmul %x, %4 : tensor<?x?x2xf32, ["n", "s"]>
  %6 = nn.constant dense<1.000000e+00> : tensor<f32>
  %7 = nn.add %5, %6 : tensor<?x?x2xf32, ["n", "s"]>
  func.return %3, %7 : tensor<?x?x1xf32, ["n", "s"]>, tensor<?x?x2xf32, ["n", "s"]>
}

// -----

// CHECK-LABEL: @gemms(
// CHECK-NEXT: %0 = nn.constant dense<{{\[\[}}-7.500000e-01, 2.750000e+00], [7.500000e-01, -1.250000e+00], [2.250000e+00, 2.500000e-01], [2.250000e+00, 2.500000e-01], [-1.750000e+00, 1.750000e+00], [-2.500000e-01, -2.250000e+00]]> : tensor<6x2xf32>
// CHECK-NEXT: %1 = nn.constant dense<[0.000000e+00, -2.250000e+00, 1.250000e+00, -2.250000e+00, 1.250000e+00, -7.500000e-01]> : tensor<6xf32>
// CHECK-NEXT: %2 = nn.gemm %x, %0, %1 {trans_b = true} : tensor<?x6xf32, ["n"]>
// CHECK-NEXT: %3 = nn.constant dense<[1, 2, 3]> : tensor<3xi64>
// CHECK-NEXT: %4, %5, %6 = nn.split %2, %3 {axis = -1 : i64} : tensor<?x1xf32, ["n"]>, tensor<?x2xf32, ["n"]>, tensor<?x3xf32, ["n"]>
// CHECK-NEXT: func.return %4, %5, %6 : tensor<?x1xf32, ["n"]>, tensor<?x2xf32, ["n"]>, tensor<?x3xf32, ["n"]>
func.func @gemms(%x: tensor<?x2xf32, ["n"]>) -> (tensor<?x1xf32, ["n"]>, tensor<?x2xf32, ["n"]>, tensor<?x3xf32, ["n"]>) {
  %0 = nn.constant dense<[[-7.500000e-01, 2.750000e+00]]> : tensor<1x2xf32>
  %1 = nn.gemm %x, %0 {trans_b = true} : tensor<?x1xf32, ["n"]>
  %2 = nn.constant dense<[[7.500000e-01, -1.250000e+00], [2.250000e+00, 2.500000e-01]]> : tensor<2x2xf32>
  %3 = nn.constant dense<[-2.250000e+00, 1.250000e+00]> : tensor<2xf32>
  %4 = nn.gemm %x, %2, %3 {trans_b = true} : tensor<?x2xf32, ["n"]>
  %5 = nn.constant dense<[[2.250000e+00, 2.500000e-01], [-1.750000e+00, 1.750000e+00], [-2.500000e-01, -2.250000e+00]]> : tensor<3x2xf32>
  %6 = nn.constant dense<[-2.250000e+00, 1.250000e+00, -7.500000e-01]> : tensor<3xf32>
  %7 = nn.gemm %x, %5, %6 {trans_b = true} : tensor<?x3xf32, ["n"]>
  func.return %1, %4, %7 : tensor<?x1xf32, ["n"]>, tensor<?x2xf32, ["n"]>, tensor<?x3xf32, ["n"]>
}

// -----

// CHECK-LABEL: @quantised(
// CHECK-NEXT: %0 = nn.constant dense<{{\[\[}}3, 6, 2, 9, 5, 1], [10, 9, 5, 8, 4, 0]]> : tensor<2x6xi8>
// CHECK-NEXT: %1 = nn.constant dense<[1, 2, 2, 3, 3, 3]> : tensor<6xi8>
// CHECK-NEXT: %2 = nn.matmul_integer %x, %0, %zero, %1 : tensor<?x6xi32, ["n"]>
// CHECK-NEXT: %3 = nn.constant dense<[1, 2, 3]> : tensor<3xi64>
// CHECK-NEXT: %4, %5, %6 = nn.split %2, %3 {axis = -1 : i64} : tensor<?x1xi32, ["n"]>, tensor<?x2xi32, ["n"]>, tensor<?x3xi32, ["n"]>
// CHECK-NEXT: func.return %4, %5, %6 : tensor<?x1xi32, ["n"]>, tensor<?x2xi32, ["n"]>, tensor<?x3xi32, ["n"]>
func.func @quantised(%x: tensor<?x2xui8, ["n"]>, %zero: tensor<ui8>) -> (tensor<?x1xi32, ["n"]>, tensor<?x2xi32, ["n"]>, tensor<?x3xi32, ["n"]>) {
  %0 = nn.constant dense<[[3], [10]]> : tensor<2x1xi8>
  %1 = nn.constant dense<1> : tensor<i8>
  %2 = nn.matmul_integer %x, %0, %zero, %1 : tensor<?x1xi32, ["n"]>
  %3 = nn.constant dense<[[6, 2], [9, 5]]> : tensor<2x2xi8>
  %4 = nn.constant dense<2> : tensor<i8>
  %5 = nn.matmul_integer %x, %3, %zero, %4 : tensor<?x2xi32, ["n"]>
  %6 = nn.constant dense<[[9, 5, 1], [8, 4, 0]]> : tensor<2x3xi8>
  %7 = nn.constant dense<3> : tensor<i8>
  %8 = nn.matmul_integer %x, %6, %zero, %7 : tensor<?x3xi32, ["n"]>
  func.return %2, %5, %8 : tensor<?x1xi32, ["n"]>, tensor<?x2xi32, ["n"]>, tensor<?x3xi32, ["n"]>
}

// -----

// CHECK-LABEL: @convolutions(
// CHECK-NEXT: %0 = nn.constant dense<{{\[\[}}[-7.500000e-01, 2.750000e+00], [7.500000e-01, -1.250000e+00]], {{\[\[}}7.500000e-01, -1.250000e+00], [2.250000e+00, 2.500000e-01]], {{\[\[}}-1.750000e+00, 1.750000e+00], [-2.500000e-01, -2.250000e+00]], {{\[\[}}2.250000e+00, 2.500000e-01], [-1.750000e+00, 1.750000e+00]], {{\[\[}}-2.500000e-01, -2.250000e+00], [1.250000e+00, -7.500000e-01]], {{\[\[}}2.750000e+00, 7.500000e-01], [-1.250000e+00, 2.250000e+00]]]> : tensor<6x2x2xf32>
// CHECK-NEXT: %1 = nn.constant dense<[-2.250000e+00, -2.250000e+00, 1.250000e+00, -2.250000e+00, 1.250000e+00, -7.500000e-01]> : tensor<6xf32>
// CHECK-NEXT: %2 = nn.conv %x, %0, %1 : tensor<?x6x4xf32, ["n"]>
// CHECK-NEXT: %3 = nn.constant dense<[1, 2, 3]> : tensor<3xi64>
// CHECK-NEXT: %4, %5, %6 = nn.split %2, %3 {axis = 1 : i64} : tensor<?x1x4xf32, ["n"]>, tensor<?x2x4xf32, ["n"]>, tensor<?x3x4xf32, ["n"]>
// CHECK-NEXT: func.return %4, %5, %6 : tensor<?x1x4xf32, ["n"]>, tensor<?x2x4xf32, ["n"]>, tensor<?x3x4xf32, ["n"]>
func.func @convolutions(%x: tensor<?x2x5xf32, ["n"]>) -> (tensor<?x1x4xf32, ["n"]>, tensor<?x2x4xf32, ["n"]>, tensor<?x3x4xf32, ["n"]>) {
  %0 = nn.constant dense<[[[-7.500000e-01, 2.750000e+00], [7.500000e-01, -1.250000e+00]]]> : tensor<1x2x2xf32>
  %1 = nn.constant dense<-2.250000e+00> : tensor<1xf32>
  %2 = nn.conv %x, %0, %1 : tensor<?x1x4xf32, ["n"]>
  %3 = nn.constant dense<[[[7.500000e-01, -1.250000e+00], [2.250000e+00, 2.500000e-01]], [[-1.750000e+00, 1.750000e+00], [-2.500000e-01, -2.250000e+00]]]> : tensor<2x2x2xf32>
  %4 = nn.constant dense<[-2.250000e+00, 1.250000e+00]> : tensor<2xf32>
  %5 = nn.conv %x, %3, %4 : tensor<?x2x4xf32, ["n"]>
  %6 = nn.constant dense<[[[2.250000e+00, 2.500000e-01], [-1.750000e+00, 1.750000e+00]], [[-2.500000e-01, -2.250000e+00], [1.250000e+00, -7.500000e-01]], [[2.750000e+00, 7.500000e-01], [-1.250000e+00, 2.250000e+00]]]> : tensor<3x2x2xf32>
  %7 = nn.constant dense<[-2.250000e+00, 1.250000e+00, -7.500000e-01]> : tensor<3xf32>
  %8 = nn.conv %x, %6, %7 : tensor<?x3x4xf32, ["n"]>
  func.return %2, %5, %8 : tensor<?x1x4xf32, ["n"]>, tensor<?x2x4xf32, ["n"]>, tensor<?x3x4xf32, ["n"]>
}

// -----

// CHECK-LABEL: @image_convolutions(
// CHECK: nn.conv
// CHECK: nn.conv
// CHECK: nn.conv
func.func @image_convolutions(%x: tensor<?x1x2x2xf32, ["n"]>) -> (tensor<?x1x2x2xf32, ["n"]>, tensor<?x1x2x2xf32, ["n"]>, tensor<?x1x2x2xf32, ["n"]>) {
  %0 = nn.constant dense<-7.500000e-01> : tensor<1x1x1x1xf32>
  %1 = nn.conv %x, %0 : tensor<?x1x2x2xf32, ["n"]>
  %2 = nn.constant dense<7.500000e-01> : tensor<1x1x1x1xf32>
  %3 = nn.conv %x, %2 : tensor<?x1x2x2xf32, ["n"]>
  %4 = nn.constant dense<2.250000e+00> : tensor<1x1x1x1xf32>
  %5 = nn.conv %x, %4 : tensor<?x1x2x2xf32, ["n"]>
  func.return %1, %3, %5 : tensor<?x1x2x2xf32, ["n"]>, tensor<?x1x2x2xf32, ["n"]>, tensor<?x1x2x2xf32, ["n"]>
}

// -----

// CHECK-LABEL: @only_two(
// CHECK: nn.matmul
// CHECK: nn.matmul
func.func @only_two(%x: tensor<?x2xf32, ["n"]>) -> (tensor<?x1xf32, ["n"]>, tensor<?x2xf32, ["n"]>) {
  %0 = nn.constant dense<[[-2.250000e+00], [1.250000e+00]]> : tensor<2x1xf32>
  // expected-remark @+1 {{one product and a split are no fewer ops than two products}}
  %1 = nn.matmul %x, %0 : tensor<?x1xf32, ["n"]>
  %2 = nn.constant dense<[[-2.250000e+00, 1.250000e+00], [-7.500000e-01, 2.750000e+00]]> : tensor<2x2xf32>
  %3 = nn.matmul %x, %2 : tensor<?x2xf32, ["n"]>
  func.return %1, %3 : tensor<?x1xf32, ["n"]>, tensor<?x2xf32, ["n"]>
}

// -----

// CHECK-LABEL: @other_fields(
// CHECK: nn.gemm
// CHECK: nn.gemm
// CHECK: nn.gemm
func.func @other_fields(%x: tensor<?x2xf32, ["n"]>) -> (tensor<?x2xf32, ["n"]>, tensor<?x2xf32, ["n"]>, tensor<?x2xf32, ["n"]>) {
  %0 = nn.constant dense<[[-2.250000e+00, 1.250000e+00], [-7.500000e-01, 2.750000e+00]]> : tensor<2x2xf32>
  %1 = nn.gemm %x, %0 : tensor<?x2xf32, ["n"]>
  %2 = nn.constant dense<[[-2.250000e+00, 1.250000e+00], [-7.500000e-01, 2.750000e+00]]> : tensor<2x2xf32>
  %3 = nn.gemm %x, %2 {alpha = 2.000000e+00 : f32} : tensor<?x2xf32, ["n"]>
  %4 = nn.constant dense<[[-2.250000e+00, 1.250000e+00], [-7.500000e-01, 2.750000e+00]]> : tensor<2x2xf32>
  %5 = nn.gemm %x, %4 {alpha = 3.000000e+00 : f32} : tensor<?x2xf32, ["n"]>
  func.return %1, %3, %5 : tensor<?x2xf32, ["n"]>, tensor<?x2xf32, ["n"]>, tensor<?x2xf32, ["n"]>
}

// -----

// CHECK-LABEL: @other_zero_points(
// CHECK: nn.matmul_integer
// CHECK: nn.matmul_integer
// CHECK: nn.matmul_integer
func.func @other_zero_points(%x: tensor<?x2xui8, ["n"]>) -> (tensor<?x2xi32, ["n"]>, tensor<?x2xi32, ["n"]>, tensor<?x2xi32, ["n"]>) {
  %0 = nn.constant dense<[[0, 7], [3, 10]]> : tensor<2x2xi8>
  %1 = nn.constant dense<1> : tensor<ui8>
  %2 = nn.matmul_integer %x, %0, %1 : tensor<?x2xi32, ["n"]>
  %3 = nn.constant dense<[[0, 7], [3, 10]]> : tensor<2x2xi8>
  %4 = nn.constant dense<2> : tensor<ui8>
  %5 = nn.matmul_integer %x, %3, %4 : tensor<?x2xi32, ["n"]>
  %6 = nn.constant dense<[[0, 7], [3, 10]]> : tensor<2x2xi8>
  %7 = nn.constant dense<3> : tensor<ui8>
  %8 = nn.matmul_integer %x, %6, %7 : tensor<?x2xi32, ["n"]>
  func.return %2, %5, %8 : tensor<?x2xi32, ["n"]>, tensor<?x2xi32, ["n"]>, tensor<?x2xi32, ["n"]>
}

// -----

// CHECK-LABEL: @shared_weights(
// CHECK: nn.matmul
// CHECK: nn.matmul
// CHECK: nn.matmul
func.func @shared_weights(%x: tensor<?x20xf32, ["n"]>) -> (tensor<20x20xf32>, tensor<?x20xf32, ["n"]>, tensor<?x20xf32, ["n"]>, tensor<?x20xf32, ["n"]>) {
  %0 = nn.constant dense<1.000000e+00> : tensor<20x20xf32>
  %1 = nn.constant dense<2.000000e+00> : tensor<20x20xf32>
  %2 = nn.constant dense<3.000000e+00> : tensor<20x20xf32>
  // expected-remark @+1 {{the file would grow by 1600 bytes}}
  %3 = nn.matmul %x, %0 : tensor<?x20xf32, ["n"]>
  %4 = nn.matmul %x, %1 : tensor<?x20xf32, ["n"]>
  %5 = nn.matmul %x, %2 : tensor<?x20xf32, ["n"]>
  func.return %0, %3, %4, %5 : tensor<20x20xf32>, tensor<?x20xf32, ["n"]>, tensor<?x20xf32, ["n"]>, tensor<?x20xf32, ["n"]>
}

// -----

// CHECK-LABEL: @too_large(
// CHECK: nn.matmul
// CHECK: nn.matmul
// CHECK: nn.matmul
func.func @too_large(%x: tensor<?x3000xf32, ["n"]>) -> (tensor<?x3000xf32, ["n"]>, tensor<?x3000xf32, ["n"]>, tensor<?x3000xf32, ["n"]>) {
  %0 = nn.constant dense<1.000000e+00> : tensor<3000x3000xf32>
  // expected-remark @+1 {{the merged weight would be too large to hold in memory}}
  %1 = nn.matmul %x, %0 : tensor<?x3000xf32, ["n"]>
  %2 = nn.constant dense<2.000000e+00> : tensor<3000x3000xf32>
  %3 = nn.matmul %x, %2 : tensor<?x3000xf32, ["n"]>
  %4 = nn.constant dense<3.000000e+00> : tensor<3000x3000xf32>
  %5 = nn.matmul %x, %4 : tensor<?x3000xf32, ["n"]>
  func.return %1, %3, %5 : tensor<?x3000xf32, ["n"]>, tensor<?x3000xf32, ["n"]>, tensor<?x3000xf32, ["n"]>
}
