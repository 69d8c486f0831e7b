// RUN: planish-opt %s -p nn-fold-into-linear --split-input-file --verify-diagnostics --remarks | filecheck %s

// CHECK-LABEL: @batch_norm_after_conv(
// CHECK-NEXT: %0 = nn.constant dense<{{\[\[}}[5.845671e+00, -3.247595e+00, 1.9485571e+00], [-7.144709e+00, -1.9485571e+00, 3.247595e+00]], {{\[\[}}2.1260502e+00, 2.362278e-01, -1.6535946e+00], [1.6535946e+00, -2.362278e-01, -2.1260502e+00]]]> : tensor<2x2x3xf32>
// CHECK-NEXT: %1 = nn.constant dense<[1.1985571e+00, 3.931139e+00]> : tensor<2xf32>
// CHECK-NEXT: %2 = nn.conv %x, %0, %1 : tensor<?x2x3xf32, ["n"]>
// CHECK-NEXT: func.return %2 : tensor<?x2x3xf32, ["n"]>
func.func @batch_norm_after_conv(%x: tensor<?x2x5xf32, ["n"]>) -> tensor<?x2x3xf32, ["n"]> {
  %0 = nn.constant dense<[[[-2.250000e+00, 1.250000e+00, -7.500000e-01], [2.750000e+00, 7.500000e-01, -1.250000e+00]], [[2.250000e+00, 2.500000e-01, -1.750000e+00], [1.750000e+00, -2.500000e-01, -2.250000e+00]]]> : tensor<2x2x3xf32>
  %1 = nn.conv %x, %0 : tensor<?x2x3xf32, ["n"]>
  %2 = nn.constant dense<[-2.250000e+00, 1.250000e+00]> : tensor<2xf32>
  %3 = nn.constant dense<[-7.500000e-01, 2.750000e+00]> : tensor<2xf32>
  %4 = nn.constant dense<[7.500000e-01, -1.250000e+00]> : tensor<2xf32>
  %5 = nn.constant dense<[5.000000e-01, 1.500000e+00]> : tensor<2xf32>
  %6 = nn.batch_normalization %1, %2, %3, %4, %5 {epsilon = 2.500000e-01 : f32} : tensor<?x2x3xf32, ["n"]>
  func.return %6 : tensor<?x2x3xf32, ["n"]>
}

// -----

// CHECK-LABEL: @scale_and_bias_after_conv(
// CHECK-NEXT: %0 = nn.constant dense<-1.000000e+00> : tensor<2x1x1x1xf32>
// CHECK-NEXT: %1 = nn.constant dense<[-3.250000e+00, 2.500000e-01]> : tensor<2xf32>
// CHECK-NEXT: %2 = nn.conv %x, %0, %1 {group = 2 : i64} : tensor<?x2x3x3xf32, ["n"]>
// CHECK-NEXT: func.return %2 : tensor<?x2x3x3xf32, ["n"]>
func.func @scale_and_bias_after_conv(%x: tensor<?x2x3x3xf32, ["n"]>) -> tensor<?x2x3x3xf32, ["n"]> {
  %0 = nn.constant dense<[[[-2.250000e+00]], [[1.250000e+00]]]> : tensor<2x1x1xf32>
  %1 = nn.constant dense<[[[[-2.250000e+00]]], [[[1.250000e+00]]]]> : tensor<2x1x1x1xf32>
  %2 = nn.constant dense<[-2.250000e+00, 1.250000e+00]> : tensor<2xf32>
  %3 = nn.conv %x, %1, %2 {group = 2 : i64} : tensor<?x2x3x3xf32, ["n"]>
  %4 = nn.constant dense<[[[[-2.250000e+00]], [[1.250000e+00]]]]> : tensor<1x2x1x1xf32>
  %5 = nn.divide %3, %4 : tensor<?x2x3x3xf32, ["n"]>
  %6 = nn.subtract %0, %5 : tensor<?x2x3x3xf32, ["n"]>
  func.return %6 : tensor<?x2x3x3xf32, ["n"]>
}

// -----

// CHECK-LABEL: @grouped_conv_transpose(
// CHECK-NEXT: %0 = nn.constant dense<{{\[\[}}[5.845671e+00, -3.247595e+00], [-7.086834e-01, 2.5985057e+00], [-3.3920026e-01, 5.653338e-01]], {{\[\[}}-5.845671e+00, -6.495190e-01], [-1.6535946e+00, 1.6535946e+00], [1.13066755e-01, 1.0176008e+00]], {{\[\[}}1.7751174e+00, -1.0650704e+00], [9.463399e-01, 2.580927e-01], [6.516075e-01, -1.1728935e+00]], {{\[\[}}3.5502347e-01, -2.4851644e+00], [6.022163e-01, -8.603090e-02], [1.1728935e+00, -6.516075e-01]]]> : tensor<4x3x2xf32>
// CHECK-NEXT: %1 = nn.constant dense<[1.1985571e+00, 3.931139e+00, 1.7676008e+00, -1.6050235e+00, 2.8522162e+00, 1.1622505e+00]> : tensor<6xf32>
// CHECK-NEXT: %2 = nn.conv_transpose %x, %0, %1 {group = 2 : i64} : tensor<?x6x4xf32, ["n"]>
// CHECK-NEXT: func.return %2 : tensor<?x6x4xf32, ["n"]>
func.func @grouped_conv_transpose(%x: tensor<?x4x3xf32, ["n"]>) -> tensor<?x6x4xf32, ["n"]> {
  %0 = nn.constant dense<[[[-2.250000e+00, 1.250000e+00], [-7.500000e-01, 2.750000e+00], [7.500000e-01, -1.250000e+00]], [[2.250000e+00, 2.500000e-01], [-1.750000e+00, 1.750000e+00], [-2.500000e-01, -2.250000e+00]], [[1.250000e+00, -7.500000e-01], [2.750000e+00, 7.500000e-01], [-1.250000e+00, 2.250000e+00]], [[2.500000e-01, -1.750000e+00], [1.750000e+00, -2.500000e-01], [-2.250000e+00, 1.250000e+00]]]> : tensor<4x3x2xf32>
  %1 = nn.conv_transpose %x, %0 {group = 2 : i64} : tensor<?x6x4xf32, ["n"]>
  %2 = nn.constant dense<[-2.250000e+00, 1.250000e+00, -7.500000e-01, 2.750000e+00, 7.500000e-01, -1.250000e+00]> : tensor<6xf32>
  %3 = nn.constant dense<[-7.500000e-01, 2.750000e+00, 7.500000e-01, -1.250000e+00, 2.250000e+00, 2.500000e-01]> : tensor<6xf32>
  %4 = nn.constant dense<[7.500000e-01, -1.250000e+00, 2.250000e+00, 2.500000e-01, -1.750000e+00, 1.750000e+00]> : tensor<6xf32>
  %5 = nn.constant dense<[5.000000e-01, 1.500000e+00, 2.500000e+00, 3.500000e+00, 4.500000e+00, 5.500000e+00]> : tensor<6xf32>
  %6 = nn.batch_normalization %1, %2, %3, %4, %5 {epsilon = 2.500000e-01 : f32} : tensor<?x6x4xf32, ["n"]>
  func.return %6 : tensor<?x6x4xf32, ["n"]>
}

// -----

// CHECK-LABEL: @gemm(
// CHECK-NEXT: %0 = nn.constant dense<{{\[\[}}5.845671e+00, -3.247595e+00, 1.9485571e+00], [2.5985057e+00, 7.086834e-01, -1.181139e+00]]> : tensor<2x3xf32>
// CHECK-NEXT: %1 = nn.constant dense<[4.1213927e+00, 4.5217085e+00]> : tensor<2xf32>
// CHECK-NEXT: %2 = nn.gemm %x, %0, %1 {alpha = 2.000000e+00 : f32, trans_b = true} : tensor<?x2xf32, ["n"]>
// CHECK-NEXT: func.return %2 : tensor<?x2xf32, ["n"]>
func.func @gemm(%x: tensor<?x3xf32, ["n"]>) -> tensor<?x2xf32, ["n"]> {
  %0 = nn.constant dense<[[-2.250000e+00, 1.250000e+00, -7.500000e-01], [2.750000e+00, 7.500000e-01, -1.250000e+00]]> : tensor<2x3xf32>
  %1 = nn.constant dense<[-2.250000e+00, 1.250000e+00]> : tensor<2xf32>
  %2 = nn.gemm %x, %0, %1 {trans_b = true, alpha = 2.000000e+00 : f32, beta = 5.000000e-01 : f32} : tensor<?x2xf32, ["n"]>
  %3 = nn.constant dense<[-2.250000e+00, 1.250000e+00]> : tensor<2xf32>
  %4 = nn.constant dense<[-7.500000e-01, 2.750000e+00]> : tensor<2xf32>
  %5 = nn.constant dense<[7.500000e-01, -1.250000e+00]> : tensor<2xf32>
  %6 = nn.constant dense<[5.000000e-01, 1.500000e+00]> : tensor<2xf32>
  %7 = nn.batch_normalization %2, %3, %4, %5, %6 {epsilon = 2.500000e-01 : f32} : tensor<?x2xf32, ["n"]>
  func.return %7 : tensor<?x2xf32, ["n"]>
}

// -----

// CHECK-LABEL: @scale_after_matmul(
// CHECK-NEXT: %0 = nn.constant dense<{{\[\[}}5.062500e+00, 1.562500e+00], [1.687500e+00, 3.437500e+00], [-1.687500e+00, -1.562500e+00]]> : tensor<3x2xf32>
// CHECK-NEXT: %1 = nn.matmul %x, %0 : tensor<?x?x2xf32, ["n", "s"]>
// CHECK-NEXT: func.return %1 : tensor<?x?x2xf32, ["n", "s"]>
func.func @scale_after_matmul(%x: tensor<?x?x3xf32, ["n", "s"]>) -> tensor<?x?x2xf32, ["n", "s"]> {
  %0 = nn.constant dense<[[-2.250000e+00, 1.250000e+00], [-7.500000e-01, 2.750000e+00], [7.500000e-01, -1.250000e+00]]> : tensor<3x2xf32>
  %1 = nn.matmul %x, %0 : tensor<?x?x2xf32, ["n", "s"]>
  %2 = nn.constant dense<[-2.250000e+00, 1.250000e+00]> : tensor<2xf32>
  %3 = nn.multiply %1, %2 : tensor<?x?x2xf32, ["n", "s"]>
  func.return %3 : tensor<?x?x2xf32, ["n", "s"]>
}

// -----

// CHECK-LABEL: @scale_after_batch_norm(
// CHECK-NEXT: %0 = nn.constant dense<[7.500000e-01, -1.250000e+00]> : tensor<2xf32>
// CHECK-NEXT: %1 = nn.constant dense<[5.000000e-01, 1.500000e+00]> : tensor<2xf32>
// CHECK-NEXT: %2 = nn.constant dense<[5.062500e+00, 1.562500e+00]> : tensor<2xf32>
// CHECK-NEXT: %3 = nn.constant dense<[2.687500e+00, 4.437500e+00]> : tensor<2xf32>
// CHECK-NEXT: %4 = nn.batch_normalization %x, %2, %3, %0, %1 {epsilon = 2.500000e-01 : f32} : tensor<?x2x3xf32, ["n"]>
// CHECK-NEXT: func.return %4 : tensor<?x2x3xf32, ["n"]>
func.func @scale_after_batch_norm(%x: tensor<?x2x3xf32, ["n"]>) -> tensor<?x2x3xf32, ["n"]> {
  %0 = nn.constant dense<[-2.250000e+00, 1.250000e+00]> : tensor<2xf32>
  %1 = nn.constant dense<[-7.500000e-01, 2.750000e+00]> : tensor<2xf32>
  %2 = nn.constant dense<[7.500000e-01, -1.250000e+00]> : tensor<2xf32>
  %3 = nn.constant dense<[5.000000e-01, 1.500000e+00]> : tensor<2xf32>
  %4 = nn.batch_normalization %x, %0, %1, %2, %3 {epsilon = 2.500000e-01 : f32} : tensor<?x2x3xf32, ["n"]>
  %5 = nn.constant dense<[[-2.250000e+00], [1.250000e+00]]> : tensor<2x1xf32>
  %6 = nn.multiply %4, %5 : tensor<?x2x3xf32, ["n"]>
  %7 = nn.constant dense<1.000000e+00> : tensor<f32>
  %8 = nn.add %6, %7 : tensor<?x2x3xf32, ["n"]>
  func.return %8 : tensor<?x2x3xf32, ["n"]>
}

// -----

// CHECK-LABEL: @matmul_has_no_bias(
// CHECK: nn.matmul
// CHECK: nn.add
func.func @matmul_has_no_bias(%x: tensor<?x?x3xf32, ["n", "s"]>) -> tensor<?x?x2xf32, ["n", "s"]> {
  %0 = nn.constant dense<[[-2.250000e+00, 1.250000e+00], [-7.500000e-01, 2.750000e+00], [7.500000e-01, -1.250000e+00]]> : tensor<3x2xf32>
  %1 = nn.matmul %x, %0 : tensor<?x?x2xf32, ["n", "s"]>
  %2 = nn.constant dense<[-2.250000e+00, 1.250000e+00]> : tensor<2xf32>
  %3 = nn.add %1, %2 : tensor<?x?x2xf32, ["n", "s"]>
  func.return %3 : tensor<?x?x2xf32, ["n", "s"]>
}

// -----

// CHECK-LABEL: @along_the_width(
// CHECK: nn.conv
// CHECK: nn.add
func.func @along_the_width(%x: tensor<1x2x2x2xf32>) -> tensor<1x2x2x2xf32> {
  %0 = nn.constant dense<[[[[-2.250000e+00]], [[1.250000e+00]]], [[[-7.500000e-01]], [[2.750000e+00]]]]> : tensor<2x2x1x1xf32>
  %1 = nn.conv %x, %0 : tensor<1x2x2x2xf32>
  %2 = nn.constant dense<[-2.250000e+00, 1.250000e+00]> : tensor<2xf32>
  // expected-remark @+1 {{the constant does not run along the channels}}
  %3 = nn.add %1, %2 : tensor<1x2x2x2xf32>
  func.return %3 : tensor<1x2x2x2xf32>
}

// -----

// CHECK-LABEL: @adds_an_axis(
// CHECK: nn.matmul
// CHECK: nn.multiply
func.func @adds_an_axis(%x: tensor<?x3xf32, ["n"]>) -> tensor<1x?x2xf32, ["n"]> {
  %0 = nn.constant dense<[[-2.250000e+00, 1.250000e+00], [-7.500000e-01, 2.750000e+00], [7.500000e-01, -1.250000e+00]]> : tensor<3x2xf32>
  %1 = nn.matmul %x, %0 : tensor<?x2xf32, ["n"]>
  %2 = nn.constant dense<2.000000e+00> : tensor<1x1x1xf32>
  // expected-remark @+1 {{the constant does not run along the channels}}
  %3 = nn.multiply %1, %2 : tensor<1x?x2xf32, ["n"]>
  func.return %3 : tensor<1x?x2xf32, ["n"]>
}

// -----

// CHECK-LABEL: @shared_result(
// CHECK: nn.conv
// CHECK: nn.batch_normalization
func.func @shared_result(%x: tensor<?x2x5xf32, ["n"]>) -> (tensor<?x2x3xf32, ["n"]>, tensor<?x2x3xf32, ["n"]>) {
  %0 = nn.constant dense<[[[-2.250000e+00, 1.250000e+00, -7.500000e-01], [2.750000e+00, 7.500000e-01, -1.250000e+00]], [[2.250000e+00, 2.500000e-01, -1.750000e+00], [1.750000e+00, -2.500000e-01, -2.250000e+00]]]> : tensor<2x2x3xf32>
  %1 = nn.conv %x, %0 : tensor<?x2x3xf32, ["n"]>
  %2 = nn.constant dense<[-2.250000e+00, 1.250000e+00]> : tensor<2xf32>
  %3 = nn.constant dense<[-7.500000e-01, 2.750000e+00]> : tensor<2xf32>
  %4 = nn.constant dense<[7.500000e-01, -1.250000e+00]> : tensor<2xf32>
  %5 = nn.constant dense<[5.000000e-01, 1.500000e+00]> : tensor<2xf32>
  // expected-remark @+1 {{is also used by}}
  %6 = nn.batch_normalization %1, %2, %3, %4, %5 {epsilon = 2.500000e-01 : f32} : tensor<?x2x3xf32, ["n"]>
  func.return %1, %6 : tensor<?x2x3xf32, ["n"]>, tensor<?x2x3xf32, ["n"]>
}

// -----

// CHECK-LABEL: @shared_large_weight(
// CHECK: nn.matmul
// CHECK: nn.matmul
// CHECK: nn.multiply
func.func @shared_large_weight(%x: tensor<?x20xf32, ["n"]>) -> (tensor<?x20xf32, ["n"]>, tensor<?x20xf32, ["n"]>) {
  %0 = nn.constant dense<5.000000e-01> : tensor<20x20xf32>
  %1 = nn.matmul %x, %0 : tensor<?x20xf32, ["n"]>
  %2 = nn.matmul %x, %0 : tensor<?x20xf32, ["n"]>
  %3 = nn.constant dense<2.000000e+00> : tensor<f32>
  // expected-remark @+1 {{the file would grow by 1596 bytes}}
  %4 = nn.multiply %2, %3 : tensor<?x20xf32, ["n"]>
  func.return %1, %4 : tensor<?x20xf32, ["n"]>, tensor<?x20xf32, ["n"]>
}

// -----

// CHECK-LABEL: @weight_is_an_input(
// CHECK: nn.conv
// CHECK: nn.batch_normalization
func.func @weight_is_an_input(%x: tensor<?x2x5xf32, ["n"]>, %w: tensor<2x2x3xf32>) -> tensor<?x2x3xf32, ["n"]> {
  %0 = nn.conv %x, %w : tensor<?x2x3xf32, ["n"]>
  %1 = nn.constant dense<[-2.250000e+00, 1.250000e+00]> : tensor<2xf32>
  %2 = nn.constant dense<[-7.500000e-01, 2.750000e+00]> : tensor<2xf32>
  %3 = nn.constant dense<[7.500000e-01, -1.250000e+00]> : tensor<2xf32>
  %4 = nn.constant dense<[5.000000e-01, 1.500000e+00]> : tensor<2xf32>
  %5 = nn.batch_normalization %0, %1, %2, %3, %4 {epsilon = 2.500000e-01 : f32} : tensor<?x2x3xf32, ["n"]>
  func.return %5 : tensor<?x2x3xf32, ["n"]>
}

// -----

// CHECK-LABEL: @weight_overflows(
// CHECK: nn.matmul
// CHECK: nn.multiply
func.func @weight_overflows(%x: tensor<?x2xf32, ["n"]>) -> tensor<?x2xf32, ["n"]> {
  %0 = nn.constant dense<1.000000e+30> : tensor<2x2xf32>
  %1 = nn.matmul %x, %0 : tensor<?x2xf32, ["n"]>
  %2 = nn.constant dense<1.000000e+30> : tensor<f32>
  // expected-remark @+1 {{the scaled weights are out of the range of f32}}
  %3 = nn.multiply %1, %2 : tensor<?x2xf32, ["n"]>
  func.return %3 : tensor<?x2xf32, ["n"]>
}

// -----

// CHECK-LABEL: @half_weight_underflows(
// CHECK: nn.matmul
// CHECK: nn.multiply
func.func @half_weight_underflows(%x: tensor<?x2xf16, ["n"]>) -> tensor<?x2xf16, ["n"]> {
  %0 = nn.constant dense<1.000404e-03> : tensor<2x2xf16>
  %1 = nn.matmul %x, %0 : tensor<?x2xf16, ["n"]>
  %2 = nn.constant dense<1.000166e-04> : tensor<f16>
  // expected-remark @+1 {{the scaled weights are out of the range of f16}}
  %3 = nn.multiply %1, %2 : tensor<?x2xf16, ["n"]>
  func.return %3 : tensor<?x2xf16, ["n"]>
}

// -----

// CHECK-LABEL: @half_bias_overflows(
// CHECK: nn.gemm
// CHECK: nn.add
func.func @half_bias_overflows(%x: tensor<?x2xf16, ["n"]>) -> tensor<?x2xf16, ["n"]> {
  %0 = nn.constant dense<[[-2.250000e+00, 1.250000e+00], [-7.500000e-01, 2.750000e+00]]> : tensor<2x2xf16>
  %1 = nn.constant dense<6.000000e+04> : tensor<2xf16>
  %2 = nn.gemm %x, %0, %1 : tensor<?x2xf16, ["n"]>
  %3 = nn.constant dense<6.000000e+04> : tensor<f16>
  // expected-remark @+1 {{the new bias is out of the range of f16}}
  %4 = nn.add %2, %3 : tensor<?x2xf16, ["n"]>
  func.return %4 : tensor<?x2xf16, ["n"]>
}

// -----

// CHECK-LABEL: @mean_and_scale_before_conv(
// CHECK-NEXT: %0 = nn.constant dense<{{\[\[}}[3.000000e+00, -1.6666667e+00, 1.000000e+00], [1.000000e+00, 2.7272728e-01, -4.5454547e-01]], {{\[\[}}3.000000e+00, 3.3333334e-01, -2.3333335e+00], [-1.400000e+00, 2.000000e-01, 1.8000001e+00]]]> : tensor<2x2x3xf32>
// CHECK-NEXT: %1 = nn.constant dense<[1.9772725e+00, 3.499996e-01]> : tensor<2xf32>
// CHECK-NEXT: %2 = nn.conv %x, %0, %1 {group = 2 : i64} : tensor<?x2x3xf32, ["n"]>
// CHECK-NEXT: func.return %2 : tensor<?x2x3xf32, ["n"]>
func.func @mean_and_scale_before_conv(%x: tensor<?x4x5xf32, ["n"]>) -> tensor<?x2x3xf32, ["n"]> {
  %0 = nn.constant dense<[[-2.250000e+00], [1.250000e+00], [-7.500000e-01], [2.750000e+00]]> : tensor<4x1xf32>
  %1 = nn.subtract %x, %0 : tensor<?x4x5xf32, ["n"]>
  %2 = nn.constant dense<[[-7.500000e-01], [2.750000e+00], [7.500000e-01], [-1.250000e+00]]> : tensor<4x1xf32>
  %3 = nn.divide %1, %2 : tensor<?x4x5xf32, ["n"]>
  %4 = nn.constant dense<[[[-2.250000e+00, 1.250000e+00, -7.500000e-01], [2.750000e+00, 7.500000e-01, -1.250000e+00]], [[2.250000e+00, 2.500000e-01, -1.750000e+00], [1.750000e+00, -2.500000e-01, -2.250000e+00]]]> : tensor<2x2x3xf32>
  %5 = nn.constant dense<[-2.250000e+00, 1.250000e+00]> : tensor<2xf32>
  %6 = nn.conv %3, %4, %5 {group = 2 : i64} : tensor<?x2x3xf32, ["n"]>
  func.return %6 : tensor<?x2x3xf32, ["n"]>
}

// -----

// CHECK-LABEL: @scale_before_padded_conv(
// CHECK-NEXT: %0 = nn.constant dense<{{\[\[}}[5.062500e+00, -2.812500e+00, 1.687500e+00], [3.437500e+00, 9.375000e-01, -1.562500e+00]], {{\[\[}}-5.062500e+00, -5.625000e-01, 3.937500e+00], [2.187500e+00, -3.125000e-01, -2.812500e+00]]]> : tensor<2x2x3xf32>
// CHECK-NEXT: %1 = nn.conv %x, %0 {pads = array<i64: 1, 1>} : tensor<?x2x5xf32, ["n"]>
// CHECK-NEXT: func.return %1 : tensor<?x2x5xf32, ["n"]>
func.func @scale_before_padded_conv(%x: tensor<?x2x5xf32, ["n"]>) -> tensor<?x2x5xf32, ["n"]> {
  %0 = nn.constant dense<[[-2.250000e+00], [1.250000e+00]]> : tensor<2x1xf32>
  %1 = nn.multiply %x, %0 : tensor<?x2x5xf32, ["n"]>
  %2 = nn.constant dense<[[[-2.250000e+00, 1.250000e+00, -7.500000e-01], [2.750000e+00, 7.500000e-01, -1.250000e+00]], [[2.250000e+00, 2.500000e-01, -1.750000e+00], [1.750000e+00, -2.500000e-01, -2.250000e+00]]]> : tensor<2x2x3xf32>
  %3 = nn.conv %1, %2 {pads = array<i64: 1, 1>} : tensor<?x2x5xf32, ["n"]>
  func.return %3 : tensor<?x2x5xf32, ["n"]>
}

// -----

// CHECK-LABEL: @shift_before_padded_conv(
// CHECK: nn.add
// CHECK: nn.conv
func.func @shift_before_padded_conv(%x: tensor<?x2x5xf32, ["n"]>) -> tensor<?x2x5xf32, ["n"]> {
  %0 = nn.constant dense<[[-2.250000e+00], [1.250000e+00]]> : tensor<2x1xf32>
  %1 = nn.add %x, %0 : tensor<?x2x5xf32, ["n"]>
  %2 = nn.constant dense<[[[-2.250000e+00, 1.250000e+00, -7.500000e-01], [2.750000e+00, 7.500000e-01, -1.250000e+00]], [[2.250000e+00, 2.500000e-01, -1.750000e+00], [1.750000e+00, -2.500000e-01, -2.250000e+00]]]> : tensor<2x2x3xf32>
  // expected-remark @+1 {{the padding is not shifted with the rest}}
  %3 = nn.conv %1, %2 {auto_pad = "SAME_UPPER"} : tensor<?x2x5xf32, ["n"]>
  func.return %3 : tensor<?x2x5xf32, ["n"]>
}

// -----

// CHECK-LABEL: @scale_before_along_the_width(
// CHECK: nn.multiply
// CHECK: nn.conv
func.func @scale_before_along_the_width(%x: tensor<?x2x2xf32, ["n"]>) -> tensor<?x2x2xf32, ["n"]> {
  %0 = nn.constant dense<[-2.250000e+00, 1.250000e+00]> : tensor<2xf32>
  %1 = nn.multiply %x, %0 : tensor<?x2x2xf32, ["n"]>
  %2 = nn.constant dense<[[[-2.250000e+00], [1.250000e+00]], [[-7.500000e-01], [2.750000e+00]]]> : tensor<2x2x1xf32>
  // expected-remark @+1 {{the constant does not run along the channels}}
  %3 = nn.conv %1, %2 : tensor<?x2x2xf32, ["n"]>
  func.return %3 : tensor<?x2x2xf32, ["n"]>
}

// -----

// CHECK-LABEL: @shared_scale_before(
// CHECK: nn.multiply
// CHECK: nn.conv
func.func @shared_scale_before(%x: tensor<?x2x5xf32, ["n"]>) -> (tensor<?x2x5xf32, ["n"]>, tensor<?x2x5xf32, ["n"]>) {
  %0 = nn.constant dense<2.000000e+00> : tensor<f32>
  %1 = nn.multiply %x, %0 : tensor<?x2x5xf32, ["n"]>
  %2 = nn.constant dense<[[[-2.250000e+00], [1.250000e+00]], [[-7.500000e-01], [2.750000e+00]]]> : tensor<2x2x1xf32>
  // expected-remark @+1 {{is also used by}}
  %3 = nn.conv %1, %2 : tensor<?x2x5xf32, ["n"]>
  func.return %1, %3 : tensor<?x2x5xf32, ["n"]>, tensor<?x2x5xf32, ["n"]>
}

// -----

// CHECK-LABEL: @scale_ends_an_activation(
// CHECK: nn.erf
// CHECK: nn.multiply
// CHECK: nn.multiply
// CHECK: nn.conv
func.func @scale_ends_an_activation(%x: tensor<?x2x5xf32, ["n"]>) -> tensor<?x2x5xf32, ["n"]> {
  %0 = nn.erf %x : tensor<?x2x5xf32, ["n"]>
  %1 = nn.multiply %x, %0 : tensor<?x2x5xf32, ["n"]>
  %2 = nn.constant dense<5.000000e-01> : tensor<f32>
  %3 = nn.multiply %1, %2 : tensor<?x2x5xf32, ["n"]>
  %4 = nn.constant dense<[[[-2.250000e+00], [1.250000e+00]], [[-7.500000e-01], [2.750000e+00]]]> : tensor<2x2x1xf32>
  // expected-remark @+1 {{the scale may end an activation, which runtimes fuse as a whole}}
  %5 = nn.conv %3, %4 : tensor<?x2x5xf32, ["n"]>
  func.return %5 : tensor<?x2x5xf32, ["n"]>
}

// -----

// CHECK-LABEL: @channel_order(
// CHECK-NEXT: %0 = nn.constant dense<{{\[\[}}[1.250000e+00], [-7.500000e-01], [-2.250000e+00]], {{\[\[}}7.500000e-01], [-1.250000e+00], [2.750000e+00]]]> : tensor<2x3x1xf32>
// CHECK-NEXT: %1 = nn.conv %x, %0 : tensor<?x2x4xf32, ["n"]>
// CHECK-NEXT: func.return %1 : tensor<?x2x4xf32, ["n"]>
func.func @channel_order(%x: tensor<?x3x4xf32, ["n"]>) -> tensor<?x2x4xf32, ["n"]> {
  %0 = nn.constant dense<[2, 0, 1]> : tensor<3xi64>
  %1 = nn.gather %x, %0 {axis = 1 : i64} : tensor<?x3x4xf32, ["n"]>
  %2 = nn.constant dense<[[[-2.250000e+00], [1.250000e+00], [-7.500000e-01]], [[2.750000e+00], [7.500000e-01], [-1.250000e+00]]]> : tensor<2x3x1xf32>
  %3 = nn.conv %1, %2 : tensor<?x2x4xf32, ["n"]>
  func.return %3 : tensor<?x2x4xf32, ["n"]>
}

// -----

// CHECK-LABEL: @channel_repeats(
// CHECK: nn.gather
// CHECK: nn.conv
func.func @channel_repeats(%x: tensor<?x3x4xf32, ["n"]>) -> tensor<?x2x4xf32, ["n"]> {
  %0 = nn.constant dense<[2, 2, 1]> : tensor<3xi64>
  %1 = nn.gather %x, %0 {axis = 1 : i64} : tensor<?x3x4xf32, ["n"]>
  %2 = nn.constant dense<[[[-2.250000e+00], [1.250000e+00], [-7.500000e-01]], [[2.750000e+00], [7.500000e-01], [-1.250000e+00]]]> : tensor<2x3x1xf32>
  // expected-remark @+1 {{the gather is no reordering of the channels}}
  %3 = nn.conv %1, %2 : tensor<?x2x4xf32, ["n"]>
  func.return %3 : tensor<?x2x4xf32, ["n"]>
}

// -----

// CHECK-LABEL: @order_of_another_axis(
// CHECK: nn.gather
// CHECK: nn.conv
func.func @order_of_another_axis(%x: tensor<?x3x3xf32, ["n"]>) -> tensor<?x2x3xf32, ["n"]> {
  %0 = nn.constant dense<[2, 1, 0]> : tensor<3xi64>
  %1 = nn.gather %x, %0 {axis = 2 : i64} : tensor<?x3x3xf32, ["n"]>
  %2 = nn.constant dense<[[[-2.250000e+00], [1.250000e+00], [-7.500000e-01]], [[2.750000e+00], [7.500000e-01], [-1.250000e+00]]]> : tensor<2x3x1xf32>
  // expected-remark @+1 {{the gather is no reordering of the channels}}
  %3 = nn.conv %1, %2 : tensor<?x2x3xf32, ["n"]>
  func.return %3 : tensor<?x2x3xf32, ["n"]>
}

// -----

// CHECK-LABEL: @channel_order_with_groups(
// CHECK: nn.gather
// CHECK: nn.conv
func.func @channel_order_with_groups(%x: tensor<?x2x4xf32, ["n"]>) -> tensor<?x2x4xf32, ["n"]> {
  %0 = nn.constant dense<[1, 0]> : tensor<2xi64>
  %1 = nn.gather %x, %0 {axis = 1 : i64} : tensor<?x2x4xf32, ["n"]>
  %2 = nn.constant dense<[[[-2.250000e+00]], [[1.250000e+00]]]> : tensor<2x1x1xf32>
  // expected-remark @+1 {{the convolution has groups}}
  %3 = nn.conv %1, %2 {group = 2 : i64} : tensor<?x2x4xf32, ["n"]>
  func.return %3 : tensor<?x2x4xf32, ["n"]>
}

// -----

// CHECK-LABEL: @pad_before_conv(
// CHECK-NEXT: %0 = nn.constant dense<{{\[\[}}[-2.250000e+00, 1.250000e+00, -7.500000e-01]]]> : tensor<1x1x3xf32>
// CHECK-NEXT: %1 = nn.conv %x, %0 {pads = array<i64: 2, 2>} : tensor<?x1x7xf32, ["n"]>
// CHECK-NEXT: func.return %1 : tensor<?x1x7xf32, ["n"]>
func.func @pad_before_conv(%x: tensor<?x1x5xf32, ["n"]>) -> tensor<?x1x7xf32, ["n"]> {
  %0 = nn.constant dense<[0, 0, 1, 0, 0, 2]> : tensor<6xi64>
  %1 = nn.pad %x, %0 : tensor<?x1x8xf32, ["n"]>
  %2 = nn.constant dense<[[[-2.250000e+00, 1.250000e+00, -7.500000e-01]]]> : tensor<1x1x3xf32>
  %3 = nn.conv %1, %2 {pads = array<i64: 1, 0>} : tensor<?x1x7xf32, ["n"]>
  func.return %3 : tensor<?x1x7xf32, ["n"]>
}

// -----

// CHECK-LABEL: @pad_before_average_pool(
// CHECK-NEXT: %0 = nn.average_pool %x {kernel_shape = array<i64: 3>, pads = array<i64: 1, 1>, count_include_pad = true} : tensor<?x1x5xf32, ["n"]>
// CHECK-NEXT: func.return %0 : tensor<?x1x5xf32, ["n"]>
func.func @pad_before_average_pool(%x: tensor<?x1x5xf32, ["n"]>) -> tensor<?x1x5xf32, ["n"]> {
  %0 = nn.constant dense<1> : tensor<2xi64>
  %1 = nn.constant dense<0.000000e+00> : tensor<f32>
  %2 = nn.constant dense<-1> : tensor<1xi64>
  %3 = nn.pad %x, %0, %1, %2 : tensor<?x1x7xf32, ["n"]>
  %4 = nn.average_pool %3 {kernel_shape = array<i64: 3>} : tensor<?x1x5xf32, ["n"]>
  func.return %4 : tensor<?x1x5xf32, ["n"]>
}

// -----

// CHECK-LABEL: @pad_with_other_fill(
// CHECK: nn.pad
// CHECK: nn.conv
func.func @pad_with_other_fill(%x: tensor<?x1x5xf32, ["n"]>) -> tensor<?x1x5xf32, ["n"]> {
  %0 = nn.constant dense<[0, 0, 1, 0, 0, 1]> : tensor<6xi64>
  %1 = nn.constant dense<4.000000e+00> : tensor<f32>
  %2 = nn.pad %x, %0, %1 : tensor<?x1x7xf32, ["n"]>
  %3 = nn.constant dense<[[[-2.250000e+00, 1.250000e+00, -7.500000e-01]]]> : tensor<1x1x3xf32>
  // expected-remark @+1 {{the padding is not zeros}}
  %4 = nn.conv %2, %3 : tensor<?x1x5xf32, ["n"]>
  func.return %4 : tensor<?x1x5xf32, ["n"]>
}

// -----

// CHECK-LABEL: @pad_reflects(
// CHECK: nn.pad
// CHECK: nn.conv
func.func @pad_reflects(%x: tensor<?x1x5xf32, ["n"]>) -> tensor<?x1x5xf32, ["n"]> {
  %0 = nn.constant dense<[0, 0, 1, 0, 0, 1]> : tensor<6xi64>
  %1 = nn.pad %x, %0 {mode = "reflect"} : tensor<?x1x7xf32, ["n"]>
  %2 = nn.constant dense<[[[-2.250000e+00, 1.250000e+00, -7.500000e-01]]]> : tensor<1x1x3xf32>
  // expected-remark @+1 {{the padding is not zeros}}
  %3 = nn.conv %1, %2 : tensor<?x1x5xf32, ["n"]>
  func.return %3 : tensor<?x1x5xf32, ["n"]>
}

// -----

// CHECK-LABEL: @pad_crops(
// CHECK: nn.pad
// CHECK: nn.conv
func.func @pad_crops(%x: tensor<?x1x5xf32, ["n"]>) -> tensor<?x1x3xf32, ["n"]> {
  %0 = nn.constant dense<[0, 0, -1, 0, 0, 1]> : tensor<6xi64>
  %1 = nn.pad %x, %0 : tensor<?x1x5xf32, ["n"]>
  %2 = nn.constant dense<[[[-2.250000e+00, 1.250000e+00, -7.500000e-01]]]> : tensor<1x1x3xf32>
  // expected-remark @+1 {{the amounts are not constants, of 0 or more, along the spatial axes}}
  %3 = nn.conv %1, %2 : tensor<?x1x3xf32, ["n"]>
  func.return %3 : tensor<?x1x3xf32, ["n"]>
}

// -----

// CHECK-LABEL: @pad_adds_channels(
// CHECK: nn.pad
// CHECK: nn.conv
func.func @pad_adds_channels(%x: tensor<?x1x5xf32, ["n"]>) -> tensor<?x1x3xf32, ["n"]> {
  %0 = nn.constant dense<[0, 1, 0, 0, 0, 0]> : tensor<6xi64>
  %1 = nn.pad %x, %0 : tensor<?x2x5xf32, ["n"]>
  %2 = nn.constant dense<[[[-2.250000e+00, 1.250000e+00, -7.500000e-01], [2.750000e+00, 7.500000e-01, -1.250000e+00]]]> : tensor<1x2x3xf32>
  // expected-remark @+1 {{the amounts are not constants, of 0 or more, along the spatial axes}}
  %3 = nn.conv %1, %2 : tensor<?x1x3xf32, ["n"]>
  func.return %3 : tensor<?x1x3xf32, ["n"]>
}

// -----

// CHECK-LABEL: @conv_pads_to_same(
// CHECK: nn.pad
// CHECK: nn.conv
func.func @conv_pads_to_same(%x: tensor<?x1x5xf32, ["n"]>) -> tensor<?x1x7xf32, ["n"]> {
  %0 = nn.constant dense<[0, 0, 1, 0, 0, 1]> : tensor<6xi64>
  %1 = nn.pad %x, %0 : tensor<?x1x7xf32, ["n"]>
  %2 = nn.constant dense<[[[-2.250000e+00, 1.250000e+00, -7.500000e-01]]]> : tensor<1x1x3xf32>
  // expected-remark @+1 {{the op works out its own padding}}
  %3 = nn.conv %1, %2 {auto_pad = "SAME_UPPER"} : tensor<?x1x7xf32, ["n"]>
  func.return %3 : tensor<?x1x7xf32, ["n"]>
}

// -----

// CHECK-LABEL: @pool_leaves_out_its_pads(
// CHECK: nn.pad
// CHECK: nn.average_pool
func.func @pool_leaves_out_its_pads(%x: tensor<?x1x5xf32, ["n"]>) -> tensor<?x1x7xf32, ["n"]> {
  %0 = nn.constant dense<[0, 0, 1, 0, 0, 1]> : tensor<6xi64>
  %1 = nn.pad %x, %0 : tensor<?x1x7xf32, ["n"]>
  // expected-remark @+1 {{the pool would see other windows}}
  %2 = nn.average_pool %1 {kernel_shape = array<i64: 3>, pads = array<i64: 1, 1>} : tensor<?x1x7xf32, ["n"]>
  func.return %2 : tensor<?x1x7xf32, ["n"]>
}

// -----

// CHECK-LABEL: @pad_before_max_pool(
// CHECK: nn.max_pool %x {{.*}}pads = array<i64: 0, 1>
func.func @pad_before_max_pool(%x: tensor<1x1x4xf32>) -> (tensor<1x1x3xf32>, tensor<1x1x3xf32>) {
  %0 = nn.constant dense<[0, 0, 0, 0, 0, 1]> : tensor<6xi64>
  %1 = nn.constant dense<0xFF800000> : tensor<f32>
  %2 = nn.pad %x, %0, %1 : tensor<1x1x5xf32>
  %3 = nn.max_pool %2 {kernel_shape = array<i64: 3>} : tensor<1x1x3xf32>
  %4 = nn.pad %x, %0 : tensor<1x1x5xf32>
  // expected-remark @+1 {{the padding could be the maximum}}
  %5 = nn.max_pool %4 {kernel_shape = array<i64: 3>} : tensor<1x1x3xf32>
  func.return %3, %5 : tensor<1x1x3xf32>, tensor<1x1x3xf32>
}

// -----

// CHECK-LABEL: @huge_bias_then_a_small_one(
// CHECK: nn.conv
// CHECK: nn.add
func.func @huge_bias_then_a_small_one(%x: tensor<1x1x2xf32>) -> tensor<1x1x2xf32> {
  %w = nn.constant dense<1.0> : tensor<1x1x1xf32>
  %huge = nn.constant dense<-1.0e9> : tensor<1xf32>
  %small = nn.constant dense<0.5> : tensor<f32>
  %c = nn.conv %x, %w, %huge : tensor<1x1x2xf32>
  // expected-remark @+1 {{a large constant would absorb a small one}}
  %y = nn.add %c, %small : tensor<1x1x2xf32>
  func.return %y : tensor<1x1x2xf32>
}

// -----

// CHECK-LABEL: @huge_shift_before(
// CHECK: nn.subtract
// CHECK: nn.conv
func.func @huge_shift_before(%x: tensor<1x1x2xf32>) -> tensor<1x1x2xf32> {
  %origin = nn.constant dense<1.0e7> : tensor<f32>
  %w = nn.constant dense<0.3> : tensor<1x1x1xf32>
  %d = nn.subtract %x, %origin : tensor<1x1x2xf32>
  // expected-remark @+1 {{a large shift would absorb the input that it leaves}}
  %y = nn.conv %d, %w : tensor<1x1x2xf32>
  func.return %y : tensor<1x1x2xf32>
}
