// RUN: planish-opt %s -p nn-compose-layouts --split-input-file --verify-diagnostics --remarks | filecheck %s

// CHECK-LABEL: @transposes(
// CHECK-NEXT: %0 = nn.transpose %x {perm = array<i64: 1, 2, 0>} : tensor<3x3x3xf32>
// CHECK-NEXT: func.return %0 : tensor<3x3x3xf32>
func.func @transposes(%x: tensor<3x3x3xf32>) -> tensor<3x3x3xf32> {
  %0 = nn.transpose %x {perm = array<i64: 1, 0, 2>} : tensor<3x3x3xf32>
  %1 = nn.transpose %0 {perm = array<i64: 0, 2, 1>} : tensor<3x3x3xf32>
  func.return %1 : tensor<3x3x3xf32>
}

// -----

// CHECK-LABEL: @transposes_cancel(
// CHECK-NEXT: func.return %x : tensor<?x?x3xf32, ["n", "m"]>
func.func @transposes_cancel(%x: tensor<?x?x3xf32, ["n", "m"]>) -> tensor<?x?x3xf32, ["n", "m"]> {
  %0 = nn.transpose %x : tensor<3x?x?xf32, ["m", "n"]>
  %1 = nn.transpose %0 : tensor<?x?x3xf32, ["n", "m"]>
  func.return %1 : tensor<?x?x3xf32, ["n", "m"]>
}

// -----

// CHECK-LABEL: @unsqueezes(
// CHECK-NEXT: %0 = nn.constant dense<[1, 2]> : tensor<2xi64>
// CHECK-NEXT: %1 = nn.unsqueeze %x, %0 : tensor<?x1x1x?xf32, ["n", "m"]>
// CHECK-NEXT: func.return %1 : tensor<?x1x1x?xf32, ["n", "m"]>
func.func @unsqueezes(%x: tensor<?x?xf32, ["n", "m"]>) -> tensor<?x1x1x?xf32, ["n", "m"]> {
  %0 = nn.constant dense<1> : tensor<1xi64>
  %1 = nn.unsqueeze %x, %0 : tensor<?x1x?xf32, ["n", "m"]>
  %2 = nn.constant dense<-2> : tensor<1xi64>
  %3 = nn.unsqueeze %1, %2 : tensor<?x1x1x?xf32, ["n", "m"]>
  func.return %3 : tensor<?x1x1x?xf32, ["n", "m"]>
}

// -----

// CHECK-LABEL: @reshapes_cancel(
// CHECK-NEXT: func.return %x : tensor<?x6xf32, ["n"]>
func.func @reshapes_cancel(%x: tensor<?x6xf32, ["n"]>) -> tensor<?x6xf32, ["n"]> {
  %0 = nn.constant dense<[0, 2, 3]> : tensor<3xi64>
  %1 = nn.reshape %x, %0 : tensor<?x2x3xf32, ["n"]>
  %2 = nn.flatten %1 : tensor<?x6xf32, ["n"]>
  func.return %2 : tensor<?x6xf32, ["n"]>
}

// -----

// CHECK-LABEL: @zero_copies_from_the_direct_input(
// CHECK-NEXT: %0 = nn.constant dense<[-1, 3, 2]> : tensor<3xi64>
// CHECK-NEXT: %1 = nn.reshape %x, %0 : tensor<?x3x2xf32, ["4*n"]>
// CHECK-NEXT: func.return %1 : tensor<?x3x2xf32, ["4*n"]>
func.func @zero_copies_from_the_direct_input(%x: tensor<?x4x6xf32, ["n"]>) -> tensor<?x3x2xf32, ["4*n"]> {
  %0 = nn.constant dense<[-1, 6]> : tensor<2xi64>
  %1 = nn.reshape %x, %0 : tensor<?x6xf32, ["4*n"]>
  %2 = nn.constant dense<[0, -1, 2]> : tensor<3xi64>
  %3 = nn.reshape %1, %2 : tensor<?x3x2xf32, ["4*n"]>
  func.return %3 : tensor<?x3x2xf32, ["4*n"]>
}

// -----

// CHECK-LABEL: @unit_axis_moves(
// CHECK-NEXT: %0 = nn.transpose %x {perm = array<i64: 0, 2, 1>} : tensor<?x?x1xf32, ["n", "m"]>
// CHECK-NEXT: func.return %0 : tensor<?x?x1xf32, ["n", "m"]>
func.func @unit_axis_moves(%x: tensor<?x1x?xf32, ["n", "m"]>) -> tensor<?x?x1xf32, ["n", "m"]> {
  %0 = nn.constant dense<1> : tensor<1xi64>
  %1 = nn.squeeze %x, %0 : tensor<?x?xf32, ["n", "m"]>
  %2 = nn.constant dense<2> : tensor<1xi64>
  %3 = nn.unsqueeze %1, %2 : tensor<?x?x1xf32, ["n", "m"]>
  func.return %3 : tensor<?x?x1xf32, ["n", "m"]>
}

// -----

// CHECK-LABEL: @transpose_of_unit_axis(
// CHECK-NEXT: %0 = nn.constant dense<1> : tensor<1xi64>
// CHECK-NEXT: %1 = nn.unsqueeze %x, %0 : tensor<?x1x?xf32, ["n", "m"]>
// CHECK-NEXT: func.return %1 : tensor<?x1x?xf32, ["n", "m"]>
func.func @transpose_of_unit_axis(%x: tensor<?x?xf32, ["n", "m"]>) -> tensor<?x1x?xf32, ["n", "m"]> {
  %0 = nn.constant dense<0> : tensor<1xi64>
  %1 = nn.unsqueeze %x, %0 : tensor<1x?x?xf32, ["n", "m"]>
  %2 = nn.transpose %1 {perm = array<i64: 1, 0, 2>} : tensor<?x1x?xf32, ["n", "m"]>
  func.return %2 : tensor<?x1x?xf32, ["n", "m"]>
}

// -----

// CHECK-LABEL: @computed_target_may_hold_zero(
// CHECK-NEXT: %0 = nn.shape_of %x : tensor<3xi64>
// CHECK-NEXT: %1 = nn.constant dense<0> : tensor<i64>
// CHECK-NEXT: %2 = nn.gather %0, %1 : tensor<i64>
// CHECK-NEXT: %3 = nn.constant dense<0> : tensor<1xi64>
// CHECK-NEXT: %4 = nn.unsqueeze %2, %3 : tensor<1xi64>
// CHECK-NEXT: %5 = nn.shape_of %x : tensor<3xi64>
// CHECK-NEXT: %6 = nn.constant dense<1> : tensor<i64>
// CHECK-NEXT: %7 = nn.gather %5, %6 : tensor<i64>
// CHECK-NEXT: %8 = nn.constant dense<0> : tensor<1xi64>
// CHECK-NEXT: %9 = nn.unsqueeze %7, %8 : tensor<1xi64>
// CHECK-NEXT: %10 = nn.shape_of %x : tensor<3xi64>
// CHECK-NEXT: %11 = nn.constant dense<2> : tensor<i64>
// CHECK-NEXT: %12 = nn.gather %10, %11 : tensor<i64>
// CHECK-NEXT: %13 = nn.constant dense<0> : tensor<1xi64>
// CHECK-NEXT: %14 = nn.unsqueeze %12, %13 : tensor<1xi64>
// CHECK-NEXT: %15 = nn.multiply %9, %14 : tensor<1xi64>
// CHECK-NEXT: %16 = nn.constant dense<1> : tensor<1xi64>
// CHECK-NEXT: %17 = nn.concat %4, %16, %15 {axis = 0 : i64} : tensor<3xi64>
// CHECK-NEXT: %18 = nn.reshape %x, %17 {allowzero = true} : tensor<?x1x?xf32, ["n", "k*m"]>
// CHECK-NEXT: func.return %18 : tensor<?x1x?xf32, ["n", "k*m"]>
func.func @computed_target_may_hold_zero(%x: tensor<?x?x?xf32, ["n", "m", "k"]>) -> tensor<?x1x?xf32, ["n", "k*m"]> {
  %0 = nn.flatten %x : tensor<?x?xf32, ["n", "k*m"]>
  %1 = nn.shape_of %x : tensor<3xi64>
  %2 = nn.constant dense<0> : tensor<i64>
  %3 = nn.gather %1, %2 : tensor<i64>
  %4 = nn.constant dense<0> : tensor<1xi64>
  %5 = nn.unsqueeze %3, %4 : tensor<1xi64>
  %6 = nn.shape_of %x : tensor<3xi64>
  %7 = nn.constant dense<1> : tensor<i64>
  %8 = nn.gather %6, %7 : tensor<i64>
  %9 = nn.constant dense<0> : tensor<1xi64>
  %10 = nn.unsqueeze %8, %9 : tensor<1xi64>
  %11 = nn.shape_of %x : tensor<3xi64>
  %12 = nn.constant dense<2> : tensor<i64>
  %13 = nn.gather %11, %12 : tensor<i64>
  %14 = nn.constant dense<0> : tensor<1xi64>
  %15 = nn.unsqueeze %13, %14 : tensor<1xi64>
  %16 = nn.multiply %10, %15 : tensor<1xi64>
  %17 = nn.constant dense<1> : tensor<1xi64>
  %18 = nn.concat %5, %17, %16 {axis = 0 : i64} : tensor<3xi64>
  %19 = nn.reshape %0, %18 : tensor<?x1x?xf32, ["n", "k*m"]>
  func.return %19 : tensor<?x1x?xf32, ["n", "k*m"]>
}

// -----

// CHECK-LABEL: @no_single_op(
// CHECK: nn.flatten
// CHECK: nn.unsqueeze
func.func @no_single_op(%x: tensor<?x?x?xf32, ["n", "m", "k"]>) -> tensor<1x?x?xf32, ["n", "k*m"]> {
  %0 = nn.flatten %x : tensor<?x?xf32, ["n", "k*m"]>
  %1 = nn.constant dense<0> : tensor<1xi64>
  // expected-remark @+1 {{no single op gives that shape for every size}}
  %2 = nn.unsqueeze %0, %1 : tensor<1x?x?xf32, ["n", "k*m"]>
  func.return %2 : tensor<1x?x?xf32, ["n", "k*m"]>
}

// -----

// CHECK-LABEL: @reduction_then_unsqueeze(
// CHECK-NEXT: %0 = nn.constant dense<1> : tensor<1xi64>
// CHECK-NEXT: %1 = nn.reduce_max %x, %0 : tensor<?x1xf32, ["n"]>
// CHECK-NEXT: func.return %1 : tensor<?x1xf32, ["n"]>
func.func @reduction_then_unsqueeze(%x: tensor<?x4xf32, ["n"]>) -> tensor<?x1xf32, ["n"]> {
  %0 = nn.constant dense<1> : tensor<1xi64>
  %1 = nn.reduce_max %x, %0 {keepdims = false} : tensor<?xf32, ["n"]>
  %2 = nn.constant dense<1> : tensor<1xi64>
  %3 = nn.unsqueeze %1, %2 : tensor<?x1xf32, ["n"]>
  func.return %3 : tensor<?x1xf32, ["n"]>
}

// -----

// CHECK-LABEL: @reduction_then_squeeze(
// CHECK-NEXT: %0 = nn.arg_max %x {axis = -1 : i64, keepdims = false} : tensor<?xi64, ["n"]>
// CHECK-NEXT: func.return %0 : tensor<?xi64, ["n"]>
func.func @reduction_then_squeeze(%x: tensor<?x4xf32, ["n"]>) -> tensor<?xi64, ["n"]> {
  %0 = nn.arg_max %x {axis = -1 : i64} : tensor<?x1xi64, ["n"]>
  %1 = nn.constant dense<1> : tensor<1xi64>
  %2 = nn.squeeze %0, %1 : tensor<?xi64, ["n"]>
  func.return %2 : tensor<?xi64, ["n"]>
}

// -----

// CHECK-LABEL: @unsqueeze_elsewhere(
// CHECK: nn.reduce_max
// CHECK: nn.unsqueeze
func.func @unsqueeze_elsewhere(%x: tensor<?x4xf32, ["n"]>) -> tensor<1x?xf32, ["n"]> {
  %0 = nn.constant dense<1> : tensor<1xi64>
  %1 = nn.reduce_max %x, %0 {keepdims = false} : tensor<?xf32, ["n"]>
  %2 = nn.constant dense<0> : tensor<1xi64>
  %3 = nn.unsqueeze %1, %2 : tensor<1x?xf32, ["n"]>
  func.return %3 : tensor<1x?xf32, ["n"]>
}

// -----

// CHECK-LABEL: @shared_reduction(
// CHECK: nn.reduce_max
// CHECK: nn.squeeze
func.func @shared_reduction(%x: tensor<?x4xf32, ["n"]>) -> (tensor<?x1xf32, ["n"]>, tensor<?xf32, ["n"]>) {
  %0 = nn.constant dense<1> : tensor<1xi64>
  %1 = nn.reduce_max %x, %0 : tensor<?x1xf32, ["n"]>
  %2 = nn.constant dense<1> : tensor<1xi64>
  // expected-remark @+1 {{is also used by}}
  %3 = nn.squeeze %1, %2 : tensor<?xf32, ["n"]>
  func.return %1, %3 : tensor<?x1xf32, ["n"]>, tensor<?xf32, ["n"]>
}

// -----

// CHECK-LABEL: @pads(
// CHECK-NEXT: %0 = nn.constant dense<[2, 1, 0, 1]> : tensor<4xi64>
// CHECK-NEXT: %1 = nn.pad %x, %0 : tensor<?x6xf32, ["n + 2"]>
// CHECK-NEXT: func.return %1 : tensor<?x6xf32, ["n + 2"]>
func.func @pads(%x: tensor<?x4xf32, ["n"]>) -> tensor<?x6xf32, ["n + 2"]> {
  %0 = nn.constant dense<[0, 1, 0, 0]> : tensor<4xi64>
  %1 = nn.pad %x, %0 : tensor<?x5xf32, ["n"]>
  %2 = nn.constant dense<[2, 0, 0, 1]> : tensor<4xi64>
  %3 = nn.pad %1, %2 : tensor<?x6xf32, ["n + 2"]>
  func.return %3 : tensor<?x6xf32, ["n + 2"]>
}

// -----

// CHECK-LABEL: @pad_with_the_default_fill(
// CHECK: nn.pad %x, {{.*}} : tensor<6xf32>
func.func @pad_with_the_default_fill(%x: tensor<4xf32>) -> tensor<6xf32> {
  %amounts = nn.constant dense<[0, 1]> : tensor<2xi64>
  %fill = nn.constant dense<0.0> : tensor<f32>
  %0 = nn.pad %x, %amounts, %fill : tensor<5xf32>
  %1 = nn.pad %0, %amounts : tensor<6xf32>
  func.return %1 : tensor<6xf32>
}

// -----

// CHECK-LABEL: @pad_with_minus_zero(
// CHECK: nn.pad
// CHECK: nn.pad
func.func @pad_with_minus_zero(%x: tensor<4xf32>) -> tensor<6xf32> {
  %amounts = nn.constant dense<[0, 1]> : tensor<2xi64>
  %fill = nn.constant dense<-0.0> : tensor<f32>
  %0 = nn.pad %x, %amounts, %fill : tensor<5xf32>
  // expected-remark @+1 {{the fills may differ}}
  %1 = nn.pad %0, %amounts : tensor<6xf32>
  func.return %1 : tensor<6xf32>
}

// -----

// CHECK-LABEL: @pads_with_other_fills(
// CHECK: nn.pad
// CHECK: nn.pad
func.func @pads_with_other_fills(%x: tensor<?x4xf32, ["n"]>) -> tensor<?x6xf32, ["n + 2"]> {
  %0 = nn.constant dense<[0, 1, 0, 0]> : tensor<4xi64>
  %1 = nn.constant dense<1.000000e+00> : tensor<f32>
  %2 = nn.pad %x, %0, %1 : tensor<?x5xf32, ["n"]>
  %3 = nn.constant dense<[2, 0, 0, 1]> : tensor<4xi64>
  // expected-remark @+1 {{the fills may differ}}
  %4 = nn.pad %2, %3 : tensor<?x6xf32, ["n + 2"]>
  func.return %4 : tensor<?x6xf32, ["n + 2"]>
}

// -----

// CHECK-LABEL: @crop_then_pad(
// CHECK: nn.pad
// CHECK: nn.pad
func.func @crop_then_pad(%x: tensor<?x4xf32, ["n"]>) -> tensor<?x4xf32, ["n"]> {
  %0 = nn.constant dense<[0, -1, 0, 0]> : tensor<4xi64>
  %1 = nn.pad %x, %0 : tensor<?x3xf32, ["n"]>
  %2 = nn.constant dense<[0, 1, 0, 0]> : tensor<4xi64>
  // expected-remark @+1 {{an amount is negative, or not a constant}}
  %3 = nn.pad %1, %2 : tensor<?x4xf32, ["n"]>
  func.return %3 : tensor<?x4xf32, ["n"]>
}

// -----

// CHECK-LABEL: @pads_on_unknown_axes(
// CHECK: nn.pad
// CHECK: nn.pad
func.func @pads_on_unknown_axes(%x: tensor<?x4xf32, ["n"]>, %axes: tensor<1xi64>) -> tensor<?x?xf32> {
  %0 = nn.constant dense<1> : tensor<2xi64>
  %1 = nn.pad %x, %0, none, %axes : tensor<?x?xf32>
  %2 = nn.constant dense<[0, 1, 0, 0]> : tensor<4xi64>
  // expected-remark @+1 {{the axes are not known}}
  %3 = nn.pad %1, %2 : tensor<?x?xf32>
  func.return %3 : tensor<?x?xf32>
}

// -----

// CHECK-LABEL: @shared_pad(
// CHECK: nn.pad
// CHECK: nn.pad
func.func @shared_pad(%x: tensor<?x4xf32, ["n"]>) -> (tensor<?x5xf32, ["n"]>, tensor<?x6xf32, ["n"]>) {
  %0 = nn.constant dense<[0, 1, 0, 0]> : tensor<4xi64>
  %1 = nn.pad %x, %0 : tensor<?x5xf32, ["n"]>
  %2 = nn.constant dense<[0, 1, 0, 0]> : tensor<4xi64>
  // expected-remark @+1 {{is also used by}}
  %3 = nn.pad %1, %2 : tensor<?x6xf32, ["n"]>
  func.return %1, %3 : tensor<?x5xf32, ["n"]>, tensor<?x6xf32, ["n"]>
}
