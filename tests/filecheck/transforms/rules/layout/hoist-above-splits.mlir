// RUN: planish-opt %s -p nn-hoist-above-splits --split-input-file --verify-diagnostics --remarks | filecheck %s

// CHECK-LABEL: @unary(
// CHECK-NEXT: %0 = nn.relu %x : tensor<?x5xf32, ["n"]>
// CHECK-NEXT: %1 = nn.constant dense<[2, 3]> : tensor<2xi64>
// CHECK-NEXT: %2, %3 = nn.split %0, %1 {axis = 1 : i64} : tensor<?x2xf32, ["n"]>, tensor<?x3xf32, ["n"]>
// CHECK-NEXT: func.return %2, %3 : tensor<?x2xf32, ["n"]>, tensor<?x3xf32, ["n"]>
func.func @unary(%x: tensor<?x5xf32, ["n"]>) -> (tensor<?x2xf32, ["n"]>, tensor<?x3xf32, ["n"]>) {
  %0 = nn.constant dense<[2, 3]> : tensor<2xi64>
  %1, %2 = nn.split %x, %0 {axis = 1 : i64} : tensor<?x2xf32, ["n"]>, tensor<?x3xf32, ["n"]>
  %3 = nn.relu %1 : tensor<?x2xf32, ["n"]>
  %4 = nn.relu %2 : tensor<?x3xf32, ["n"]>
  func.return %3, %4 : tensor<?x2xf32, ["n"]>, tensor<?x3xf32, ["n"]>
}

// -----

// CHECK-LABEL: @biases(
// CHECK-NEXT: %0 = nn.constant dense<[-2.250000e+00, 1.250000e+00, 4.000000e+00, 4.000000e+00, 4.000000e+00]> : tensor<5xf32>
// CHECK-NEXT: %1 = nn.add %x, %0 : tensor<?x5xf32, ["n"]>
// CHECK-NEXT: %2 = nn.constant dense<[2, 3]> : tensor<2xi64>
// CHECK-NEXT: %3, %4 = nn.split %1, %2 {axis = -1 : i64} : tensor<?x2xf32, ["n"]>, tensor<?x3xf32, ["n"]>
// CHECK-NEXT: func.return %3, %4 : tensor<?x2xf32, ["n"]>, tensor<?x3xf32, ["n"]>
func.func @biases(%x: tensor<?x5xf32, ["n"]>) -> (tensor<?x2xf32, ["n"]>, tensor<?x3xf32, ["n"]>) {
  %0 = nn.constant dense<[2, 3]> : tensor<2xi64>
  %1, %2 = nn.split %x, %0 {axis = -1 : i64} : tensor<?x2xf32, ["n"]>, tensor<?x3xf32, ["n"]>
  %3 = nn.constant dense<[-2.250000e+00, 1.250000e+00]> : tensor<2xf32>
  %4 = nn.add %3, %1 : tensor<?x2xf32, ["n"]>
  %5 = nn.constant dense<4.000000e+00> : tensor<f32>
  %6 = nn.add %2, %5 : tensor<?x3xf32, ["n"]>
  func.return %4, %6 : tensor<?x2xf32, ["n"]>, tensor<?x3xf32, ["n"]>
}

// -----

// CHECK-LABEL: @channel_axis(
// CHECK-NEXT: %0 = nn.constant dense<{{\[\[}}1.000000e+00], [-2.250000e+00], [1.250000e+00]]> : tensor<3x1xf32>
// CHECK-NEXT: %1 = nn.subtract %x, %0 : tensor<?x3x2xf32, ["n"]>
// CHECK-NEXT: %2 = nn.constant dense<[1, 2]> : tensor<2xi64>
// CHECK-NEXT: %3, %4 = nn.split %1, %2 {axis = 1 : i64} : tensor<?x1x2xf32, ["n"]>, tensor<?x2x2xf32, ["n"]>
// CHECK-NEXT: func.return %3, %4 : tensor<?x1x2xf32, ["n"]>, tensor<?x2x2xf32, ["n"]>
func.func @channel_axis(%x: tensor<?x3x2xf32, ["n"]>) -> (tensor<?x1x2xf32, ["n"]>, tensor<?x2x2xf32, ["n"]>) {
  %0 = nn.constant dense<[1, 2]> : tensor<2xi64>
  %1, %2 = nn.split %x, %0 {axis = 1 : i64} : tensor<?x1x2xf32, ["n"]>, tensor<?x2x2xf32, ["n"]>
  %3 = nn.constant dense<1.000000e+00> : tensor<f32>
  %4 = nn.subtract %1, %3 : tensor<?x1x2xf32, ["n"]>
  %5 = nn.constant dense<[[-2.250000e+00], [1.250000e+00]]> : tensor<2x1xf32>
  %6 = nn.subtract %2, %5 : tensor<?x2x2xf32, ["n"]>
  func.return %4, %6 : tensor<?x1x2xf32, ["n"]>, tensor<?x2x2xf32, ["n"]>
}

// -----

// CHECK-LABEL: @scales_from_one_value(
// CHECK-NEXT: %0 = nn.constant dense<[-2.250000e+00, 1.250000e+00, -2.250000e+00, 1.250000e+00, -7.500000e-01]> : tensor<5xf32>
// CHECK-NEXT: %1 = nn.multiply %x, %0 : tensor<?x5xf32, ["n"]>
// CHECK-NEXT: %2 = nn.constant dense<[2, 3]> : tensor<2xi64>
// CHECK-NEXT: %3, %4 = nn.split %1, %2 {axis = 1 : i64} : tensor<?x2xf32, ["n"]>, tensor<?x3xf32, ["n"]>
// CHECK-NEXT: func.return %3, %4 : tensor<?x2xf32, ["n"]>, tensor<?x3xf32, ["n"]>
func.func @scales_from_one_value(%x: tensor<?x5xf32, ["n"]>) -> (tensor<?x2xf32, ["n"]>, tensor<?x3xf32, ["n"]>) {
  %0 = nn.constant dense<[2, 3]> : tensor<2xi64>
  %1, %2 = nn.split %x, %0 {axis = 1 : i64} : tensor<?x2xf32, ["n"]>, tensor<?x3xf32, ["n"]>
  %3 = nn.constant dense<[-2.250000e+00, 1.250000e+00]> : tensor<2xf32>
  %4 = nn.multiply %1, %3 : tensor<?x2xf32, ["n"]>
  %5 = nn.constant dense<[-2.250000e+00, 1.250000e+00, -7.500000e-01]> : tensor<3xf32>
  %6 = nn.multiply %2, %5 : tensor<?x3xf32, ["n"]>
  func.return %4, %6 : tensor<?x2xf32, ["n"]>, tensor<?x3xf32, ["n"]>
}

// -----

// CHECK-LABEL: @computed_scales(
// CHECK-NEXT: %0 = nn.constant dense<[-2.250000e+00, 1.250000e+00, -2.250000e+00, 1.250000e+00, -7.500000e-01]> : tensor<5xf32>
// CHECK-NEXT: %1 = nn.multiply %s, %0 : tensor<?x5xf32, ["n"]>
// CHECK-NEXT: %2 = nn.multiply %x, %1 : tensor<?x5xf32, ["n"]>
// CHECK-NEXT: %3 = nn.constant dense<[2, 3]> : tensor<2xi64>
// CHECK-NEXT: %4, %5 = nn.split %2, %3 {axis = 1 : i64} : tensor<?x2xf32, ["n"]>, tensor<?x3xf32, ["n"]>
// CHECK-NEXT: func.return %4, %5 : tensor<?x2xf32, ["n"]>, tensor<?x3xf32, ["n"]>
func.func @computed_scales(%x: tensor<?x5xf32, ["n"]>, %s: tensor<?x1xf32, ["n"]>) -> (tensor<?x2xf32, ["n"]>, tensor<?x3xf32, ["n"]>) {
  %0 = nn.constant dense<[2, 3]> : tensor<2xi64>
  %1, %2 = nn.split %x, %0 {axis = 1 : i64} : tensor<?x2xf32, ["n"]>, tensor<?x3xf32, ["n"]>
  %3 = nn.constant dense<[-2.250000e+00, 1.250000e+00]> : tensor<2xf32>
  %4 = nn.multiply %s, %3 : tensor<?x2xf32, ["n"]>
  %5 = nn.multiply %1, %4 : tensor<?x2xf32, ["n"]>
  %6 = nn.constant dense<[-2.250000e+00, 1.250000e+00, -7.500000e-01]> : tensor<3xf32>
  %7 = nn.multiply %s, %6 : tensor<?x3xf32, ["n"]>
  %8 = nn.multiply %2, %7 : tensor<?x3xf32, ["n"]>
  func.return %5, %8 : tensor<?x2xf32, ["n"]>, tensor<?x3xf32, ["n"]>
}

// -----

// CHECK-LABEL: @operand_defined_later(
// CHECK: nn.split
// CHECK: nn.exp
// CHECK: nn.add
// CHECK: nn.add
func.func @operand_defined_later(%x: tensor<?x5xf32, ["n"]>, %s: tensor<?x1xf32, ["n"]>) -> (tensor<?x2xf32, ["n"]>, tensor<?x3xf32, ["n"]>) {
  %0 = nn.constant dense<[2, 3]> : tensor<2xi64>
  // expected-remark @+1 {{the other operands cannot be joined without a concat}}
  %1, %2 = nn.split %x, %0 {axis = 1 : i64} : tensor<?x2xf32, ["n"]>, tensor<?x3xf32, ["n"]>
  %3 = nn.exp %s : tensor<?x1xf32, ["n"]>
  %4 = nn.add %1, %3 : tensor<?x2xf32, ["n"]>
  %5 = nn.add %2, %3 : tensor<?x3xf32, ["n"]>
  func.return %4, %5 : tensor<?x2xf32, ["n"]>, tensor<?x3xf32, ["n"]>
}

// -----

// CHECK-LABEL: @constant_along_other_axis(
// CHECK: nn.split
// CHECK: nn.add
// CHECK: nn.add
func.func @constant_along_other_axis(%x: tensor<2x4xf32>) -> (tensor<2x2xf32>, tensor<2x2xf32>) {
  %0 = nn.constant dense<2> : tensor<2xi64>
  // expected-remark @+1 {{the other operands cannot be joined without a concat}}
  %1, %2 = nn.split %x, %0 {axis = 1 : i64} : tensor<2x2xf32>, tensor<2x2xf32>
  %3 = nn.constant dense<[[-2.250000e+00], [1.250000e+00]]> : tensor<2x1xf32>
  %4 = nn.add %1, %3 : tensor<2x2xf32>
  %5 = nn.constant dense<[[-7.500000e-01], [2.750000e+00]]> : tensor<2x1xf32>
  %6 = nn.add %2, %5 : tensor<2x2xf32>
  func.return %4, %6 : tensor<2x2xf32>, tensor<2x2xf32>
}

// -----

// CHECK-LABEL: @operands_on_other_sides(
// CHECK: nn.split
// CHECK: nn.subtract
// CHECK: nn.subtract
func.func @operands_on_other_sides(%x: tensor<?x4xf32, ["n"]>) -> (tensor<?x2xf32, ["n"]>, tensor<?x2xf32, ["n"]>) {
  %0 = nn.constant dense<2> : tensor<2xi64>
  // expected-remark @+1 {{the other operands cannot be joined without a concat}}
  %1, %2 = nn.split %x, %0 {axis = 1 : i64} : tensor<?x2xf32, ["n"]>, tensor<?x2xf32, ["n"]>
  %3 = nn.constant dense<1.000000e+00> : tensor<f32>
  %4 = nn.subtract %1, %3 : tensor<?x2xf32, ["n"]>
  %5 = nn.constant dense<1.000000e+00> : tensor<f32>
  %6 = nn.subtract %5, %2 : tensor<?x2xf32, ["n"]>
  func.return %4, %6 : tensor<?x2xf32, ["n"]>, tensor<?x2xf32, ["n"]>
}

// -----

// CHECK-LABEL: @scalars_would_grow(
// CHECK: nn.split
// CHECK: nn.add
// CHECK: nn.add
func.func @scalars_would_grow(%x: tensor<?x600xf32, ["n"]>) -> (tensor<?x300xf32, ["n"]>, tensor<?x300xf32, ["n"]>) {
  %0 = nn.constant dense<300> : tensor<2xi64>
  // expected-remark @+1 {{the file would grow by 2392 bytes}}
  %1, %2 = nn.split %x, %0 {axis = 1 : i64} : tensor<?x300xf32, ["n"]>, tensor<?x300xf32, ["n"]>
  %3 = nn.constant dense<1.000000e+00> : tensor<f32>
  %4 = nn.add %1, %3 : tensor<?x300xf32, ["n"]>
  %5 = nn.constant dense<2.000000e+00> : tensor<f32>
  %6 = nn.add %2, %5 : tensor<?x300xf32, ["n"]>
  func.return %4, %6 : tensor<?x300xf32, ["n"]>, tensor<?x300xf32, ["n"]>
}

// -----

// CHECK-LABEL: @library_function(
// CHECK: nn.split
// CHECK: nn.exp
// CHECK: nn.exp
func.func @library_function(%x: tensor<?x5xf32, ["n"]>) -> (tensor<?x2xf32, ["n"]>, tensor<?x3xf32, ["n"]>) {
  %0 = nn.constant dense<[2, 3]> : tensor<2xi64>
  %1, %2 = nn.split %x, %0 {axis = 1 : i64} : tensor<?x2xf32, ["n"]>, tensor<?x3xf32, ["n"]>
  %3 = nn.exp %1 : tensor<?x2xf32, ["n"]>
  %4 = nn.exp %2 : tensor<?x3xf32, ["n"]>
  func.return %3, %4 : tensor<?x2xf32, ["n"]>, tensor<?x3xf32, ["n"]>
}

// -----

// CHECK-LABEL: @part_has_another_user(
// CHECK: nn.split
// CHECK: nn.relu
// CHECK: nn.relu
func.func @part_has_another_user(%x: tensor<?x5xf32, ["n"]>) -> (tensor<?x2xf32, ["n"]>, tensor<?x2xf32, ["n"]>, tensor<?x3xf32, ["n"]>) {
  %0 = nn.constant dense<[2, 3]> : tensor<2xi64>
  %1, %2 = nn.split %x, %0 {axis = 1 : i64} : tensor<?x2xf32, ["n"]>, tensor<?x3xf32, ["n"]>
  %3 = nn.relu %1 : tensor<?x2xf32, ["n"]>
  %4 = nn.relu %2 : tensor<?x3xf32, ["n"]>
  func.return %1, %3, %4 : tensor<?x2xf32, ["n"]>, tensor<?x2xf32, ["n"]>, tensor<?x3xf32, ["n"]>
}

// -----

// CHECK-LABEL: @some_biases(
// CHECK-NEXT: %0 = nn.constant dense<[-2.250000e+00, 1.250000e+00, -0.000000e+00, 1.000000e+00, 1.000000e+00]> : tensor<5xf32>
// CHECK-NEXT: %1 = nn.add %x, %0 : tensor<?x5xf32, ["n"]>
// CHECK-NEXT: %2 = nn.constant dense<[2, 1, 2]> : tensor<3xi64>
// CHECK-NEXT: %3, %4, %5 = nn.split %1, %2 {axis = 1 : i64} : tensor<?x2xf32, ["n"]>, tensor<?x1xf32, ["n"]>, tensor<?x2xf32, ["n"]>
// CHECK-NEXT: func.return %3, %4, %5 : tensor<?x2xf32, ["n"]>, tensor<?x1xf32, ["n"]>, tensor<?x2xf32, ["n"]>
func.func @some_biases(%x: tensor<?x5xf32, ["n"]>) -> (tensor<?x2xf32, ["n"]>, tensor<?x1xf32, ["n"]>, tensor<?x2xf32, ["n"]>) {
  %0 = nn.constant dense<[2, 1, 2]> : tensor<3xi64>
  %1, %2, %3 = nn.split %x, %0 {axis = 1 : i64} : tensor<?x2xf32, ["n"]>, tensor<?x1xf32, ["n"]>, tensor<?x2xf32, ["n"]>
  %4 = nn.constant dense<[-2.250000e+00, 1.250000e+00]> : tensor<2xf32>
  %5 = nn.add %1, %4 : tensor<?x2xf32, ["n"]>
  %6 = nn.constant dense<1.000000e+00> : tensor<f32>
  %7 = nn.add %3, %6 : tensor<?x2xf32, ["n"]>
  func.return %5, %2, %7 : tensor<?x2xf32, ["n"]>, tensor<?x1xf32, ["n"]>, tensor<?x2xf32, ["n"]>
}

// -----

// CHECK-LABEL: @one_bias_is_no_gain(
// CHECK: nn.split
// CHECK: nn.add
func.func @one_bias_is_no_gain(%x: tensor<?x5xf32, ["n"]>) -> (tensor<?x2xf32, ["n"]>, tensor<?x3xf32, ["n"]>) {
  %0 = nn.constant dense<[2, 3]> : tensor<2xi64>
  %1, %2 = nn.split %x, %0 {axis = 1 : i64} : tensor<?x2xf32, ["n"]>, tensor<?x3xf32, ["n"]>
  %3 = nn.constant dense<[-2.250000e+00, 1.250000e+00]> : tensor<2xf32>
  %4 = nn.add %1, %3 : tensor<?x2xf32, ["n"]>
  func.return %4, %2 : tensor<?x2xf32, ["n"]>, tensor<?x3xf32, ["n"]>
}

// -----

// CHECK-LABEL: @unsqueezes(
// CHECK-NEXT: %0 = nn.constant dense<[0, -1]> : tensor<2xi64>
// CHECK-NEXT: %1 = nn.unsqueeze %x, %0 : tensor<1x?x5x1xf32, ["n"]>
// CHECK-NEXT: %2 = nn.constant dense<[2, 3]> : tensor<2xi64>
// CHECK-NEXT: %3, %4 = nn.split %1, %2 {axis = 2 : i64} : tensor<1x?x2x1xf32, ["n"]>, tensor<1x?x3x1xf32, ["n"]>
// CHECK-NEXT: func.return %3, %4 : tensor<1x?x2x1xf32, ["n"]>, tensor<1x?x3x1xf32, ["n"]>
func.func @unsqueezes(%x: tensor<?x5xf32, ["n"]>) -> (tensor<1x?x2x1xf32, ["n"]>, tensor<1x?x3x1xf32, ["n"]>) {
  %0 = nn.constant dense<[0, -1]> : tensor<2xi64>
  %1 = nn.constant dense<[2, 3]> : tensor<2xi64>
  %2, %3 = nn.split %x, %1 {axis = -1 : i64} : tensor<?x2xf32, ["n"]>, tensor<?x3xf32, ["n"]>
  %4 = nn.unsqueeze %2, %0 : tensor<1x?x2x1xf32, ["n"]>
  %5 = nn.unsqueeze %3, %0 : tensor<1x?x3x1xf32, ["n"]>
  func.return %4, %5 : tensor<1x?x2x1xf32, ["n"]>, tensor<1x?x3x1xf32, ["n"]>
}

// -----

// CHECK-LABEL: @unsqueezes_differ(
// CHECK: nn.split
// CHECK: nn.unsqueeze
// CHECK: nn.unsqueeze
func.func @unsqueezes_differ(%x: tensor<?x5xf32, ["n"]>) -> (tensor<1x?x2xf32, ["n"]>, tensor<?x1x3xf32, ["n"]>) {
  %0 = nn.constant dense<[2, 3]> : tensor<2xi64>
  %1, %2 = nn.split %x, %0 {axis = 1 : i64} : tensor<?x2xf32, ["n"]>, tensor<?x3xf32, ["n"]>
  %3 = nn.constant dense<0> : tensor<1xi64>
  %4 = nn.unsqueeze %1, %3 : tensor<1x?x2xf32, ["n"]>
  %5 = nn.constant dense<1> : tensor<1xi64>
  %6 = nn.unsqueeze %2, %5 : tensor<?x1x3xf32, ["n"]>
  func.return %4, %6 : tensor<1x?x2xf32, ["n"]>, tensor<?x1x3xf32, ["n"]>
}
