// RUN: planish-opt %s -p nn-sink-layouts --split-input-file --verify-diagnostics --remarks | filecheck %s

// CHECK-LABEL: @through_bias_and_relu(
// CHECK-NEXT: %0 = nn.constant dense<{{\[\[}}[-2.250000e+00], [1.250000e+00], [-7.500000e-01]]]> : tensor<1x3x1xf32>
// CHECK-NEXT: %1 = nn.add %x, %0 : tensor<?x3x2xf32, ["n"]>
// CHECK-NEXT: %2 = nn.relu %1 : tensor<?x3x2xf32, ["n"]>
// CHECK-NEXT: func.return %2 : tensor<?x3x2xf32, ["n"]>
func.func @through_bias_and_relu(%x: tensor<?x3x2xf32, ["n"]>) -> tensor<?x3x2xf32, ["n"]> {
  %0 = nn.transpose %x {perm = array<i64: 0, 2, 1>} : tensor<?x2x3xf32, ["n"]>
  %1 = nn.constant dense<[-2.250000e+00, 1.250000e+00, -7.500000e-01]> : tensor<3xf32>
  %2 = nn.add %0, %1 : tensor<?x2x3xf32, ["n"]>
  %3 = nn.relu %2 : tensor<?x2x3xf32, ["n"]>
  %4 = nn.transpose %3 {perm = array<i64: 0, 2, 1>} : tensor<?x3x2xf32, ["n"]>
  func.return %4 : tensor<?x3x2xf32, ["n"]>
}

// -----

// CHECK-LABEL: @two_operands(
// CHECK-NEXT: %0 = nn.multiply %x, %y : tensor<?x?xf32, ["n", "m"]>
// CHECK-NEXT: func.return %0 : tensor<?x?xf32, ["n", "m"]>
func.func @two_operands(%x: tensor<?x?xf32, ["n", "m"]>, %y: tensor<?x?xf32, ["n", "m"]>) -> tensor<?x?xf32, ["n", "m"]> {
  %0 = nn.transpose %x : tensor<?x?xf32, ["m", "n"]>
  %1 = nn.transpose %y : tensor<?x?xf32, ["m", "n"]>
  %2 = nn.multiply %0, %1 : tensor<?x?xf32, ["m", "n"]>
  %3 = nn.transpose %2 : tensor<?x?xf32, ["n", "m"]>
  func.return %3 : tensor<?x?xf32, ["n", "m"]>
}

// -----

// CHECK-LABEL: @value_used_twice_inside(
// CHECK-NEXT: %0 = nn.abs %x : tensor<?x3xf32, ["n"]>
// CHECK-NEXT: %1 = nn.multiply %x, %0 : tensor<?x3xf32, ["n"]>
// CHECK-NEXT: func.return %1 : tensor<?x3xf32, ["n"]>
func.func @value_used_twice_inside(%x: tensor<?x3xf32, ["n"]>) -> tensor<?x3xf32, ["n"]> {
  %0 = nn.transpose %x : tensor<3x?xf32, ["n"]>
  %1 = nn.abs %0 : tensor<3x?xf32, ["n"]>
  %2 = nn.multiply %0, %1 : tensor<3x?xf32, ["n"]>
  %3 = nn.transpose %2 : tensor<?x3xf32, ["n"]>
  func.return %3 : tensor<?x3xf32, ["n"]>
}

// -----

// CHECK-LABEL: @one_transpose_is_left(
// CHECK-NEXT: %0 = nn.transpose %y {perm = array<i64: 1, 0>} : tensor<?x3xf32, ["n"]>
// CHECK-NEXT: %1 = nn.add %x, %0 : tensor<?x3xf32, ["n"]>
// CHECK-NEXT: func.return %1 : tensor<?x3xf32, ["n"]>
func.func @one_transpose_is_left(%x: tensor<?x3xf32, ["n"]>, %y: tensor<3x?xf32, ["n"]>) -> tensor<?x3xf32, ["n"]> {
  %0 = nn.transpose %x : tensor<3x?xf32, ["n"]>
  %1 = nn.add %0, %y : tensor<3x?xf32, ["n"]>
  %2 = nn.transpose %1 : tensor<?x3xf32, ["n"]>
  func.return %2 : tensor<?x3xf32, ["n"]>
}

// -----

// CHECK-LABEL: @no_gain(
// CHECK: nn.transpose
// CHECK: nn.add
// CHECK: nn.add
// CHECK: nn.transpose
func.func @no_gain(%x: tensor<?x3xf32, ["n"]>, %y: tensor<3x?xf32, ["n"]>, %z: tensor<3x?xf32, ["n"]>) -> tensor<?x3xf32, ["n"]> {
  %0 = nn.transpose %x : tensor<3x?xf32, ["n"]>
  %1 = nn.add %0, %y : tensor<3x?xf32, ["n"]>
  %2 = nn.add %1, %z : tensor<3x?xf32, ["n"]>
  // expected-remark @+1 {{it would not leave fewer transposes}}
  %3 = nn.transpose %2 : tensor<?x3xf32, ["n"]>
  func.return %3 : tensor<?x3xf32, ["n"]>
}

// -----

// CHECK-LABEL: @operand_of_lower_rank(
// CHECK: nn.transpose
// CHECK: nn.add
// CHECK: nn.transpose
func.func @operand_of_lower_rank(%x: tensor<?x3xf32, ["n"]>, %y: tensor<?xf32, ["n"]>) -> tensor<?x3xf32, ["n"]> {
  %0 = nn.transpose %x : tensor<3x?xf32, ["n"]>
  %1 = nn.add %0, %y : tensor<3x?xf32, ["n"]>
  // expected-remark @+1 {{an operand has fewer axes}}
  %2 = nn.transpose %1 : tensor<?x3xf32, ["n"]>
  func.return %2 : tensor<?x3xf32, ["n"]>
}

// -----

// CHECK-LABEL: @shared_large_constant(
// CHECK: nn.transpose
// CHECK: nn.add
// CHECK: nn.transpose
func.func @shared_large_constant(%x: tensor<20x20xf32>) -> (tensor<20x20xf32>, tensor<20x20xf32>) {
  %0 = nn.constant dense<5.000000e-01> : tensor<20x20xf32>
  %1 = nn.transpose %x : tensor<20x20xf32>
  %2 = nn.add %1, %0 : tensor<20x20xf32>
  // expected-remark @+1 {{a large constant would be stored twice}}
  %3 = nn.transpose %2 : tensor<20x20xf32>
  func.return %0, %3 : tensor<20x20xf32>, tensor<20x20xf32>
}

// -----

// CHECK-LABEL: @shared_middle(
// CHECK: nn.transpose
// CHECK: nn.relu
// CHECK: nn.transpose
func.func @shared_middle(%x: tensor<?x3xf32, ["n"]>) -> (tensor<3x?xf32, ["n"]>, tensor<?x3xf32, ["n"]>) {
  %0 = nn.transpose %x : tensor<3x?xf32, ["n"]>
  %1 = nn.relu %0 : tensor<3x?xf32, ["n"]>
  %2 = nn.transpose %1 : tensor<?x3xf32, ["n"]>
  func.return %1, %2 : tensor<3x?xf32, ["n"]>, tensor<?x3xf32, ["n"]>
}

// -----

// CHECK-LABEL: @reshapes(
// CHECK-NEXT: %0 = nn.constant dense<[-2.250000e+00, 1.250000e+00, -7.500000e-01]> : tensor<3xf32>
// CHECK-NEXT: %1 = nn.add %x, %0 : tensor<?x2x3xf32, ["n"]>
// CHECK-NEXT: %2 = nn.relu %1 : tensor<?x2x3xf32, ["n"]>
// CHECK-NEXT: func.return %2 : tensor<?x2x3xf32, ["n"]>
func.func @reshapes(%x: tensor<?x2x3xf32, ["n"]>) -> tensor<?x2x3xf32, ["n"]> {
  %0 = nn.constant dense<[-1, 3]> : tensor<2xi64>
  %1 = nn.reshape %x, %0 : tensor<?x3xf32, ["2*n"]>
  %2 = nn.constant dense<[-2.250000e+00, 1.250000e+00, -7.500000e-01]> : tensor<3xf32>
  %3 = nn.add %1, %2 : tensor<?x3xf32, ["2*n"]>
  %4 = nn.relu %3 : tensor<?x3xf32, ["2*n"]>
  %5 = nn.constant dense<[-1, 2, 3]> : tensor<3xi64>
  %6 = nn.reshape %4, %5 : tensor<?x2x3xf32, ["n"]>
  func.return %6 : tensor<?x2x3xf32, ["n"]>
}

// -----

// CHECK-LABEL: @reshapes_differ(
// CHECK: nn.reshape
// CHECK: nn.relu
// CHECK: nn.reshape
func.func @reshapes_differ(%x: tensor<?x2x3xf32, ["n"]>) -> tensor<?x3x2xf32, ["n"]> {
  %0 = nn.constant dense<[-1, 3]> : tensor<2xi64>
  %1 = nn.reshape %x, %0 : tensor<?x3xf32, ["2*n"]>
  %2 = nn.relu %1 : tensor<?x3xf32, ["2*n"]>
  %3 = nn.constant dense<[-1, 3, 2]> : tensor<3xi64>
  // expected-remark @+1 {{the reshapes do not undo each other}}
  %4 = nn.reshape %2, %3 : tensor<?x3x2xf32, ["n"]>
  func.return %4 : tensor<?x3x2xf32, ["n"]>
}

// -----

// CHECK-LABEL: @constant_along_changed_axis(
// CHECK: nn.reshape
// CHECK: nn.add
// CHECK: nn.reshape
func.func @constant_along_changed_axis(%x: tensor<?x2x3xf32, ["n"]>) -> tensor<?x2x3xf32, ["n"]> {
  %0 = nn.constant dense<[-1, 6]> : tensor<2xi64>
  %1 = nn.reshape %x, %0 : tensor<?x6xf32, ["n"]>
  %2 = nn.constant dense<[-2.250000e+00, 1.250000e+00, -7.500000e-01, 2.750000e+00, 7.500000e-01, -1.250000e+00]> : tensor<6xf32>
  %3 = nn.add %1, %2 : tensor<?x6xf32, ["n"]>
  %4 = nn.constant dense<[-1, 2, 3]> : tensor<3xi64>
  // expected-remark @+1 {{a constant runs along an axis that the reshapes change}}
  %5 = nn.reshape %3, %4 : tensor<?x2x3xf32, ["n"]>
  func.return %5 : tensor<?x2x3xf32, ["n"]>
}

// -----

// CHECK-LABEL: @across_concat_pad_and_slice(
// CHECK-NOT: nn.transpose
// CHECK: nn.concat %x, %y {axis = 1 : i64}
// CHECK-NOT: nn.transpose
func.func @across_concat_pad_and_slice(%x: tensor<?x2x3xf32, ["n"]>, %y: tensor<?x2x3xf32, ["n"]>) -> tensor<?x3x4xf32, ["n"]> {
  %0 = nn.transpose %x {perm = array<i64: 0, 2, 1>} : tensor<?x3x2xf32, ["n"]>
  %1 = nn.transpose %y {perm = array<i64: 0, 2, 1>} : tensor<?x3x2xf32, ["n"]>
  %2 = nn.concat %0, %1 {axis = -1 : i64} : tensor<?x3x4xf32, ["n"]>
  %3 = nn.constant dense<[0, 1, 0, 0, 0, 0]> : tensor<6xi64>
  %4 = nn.pad %2, %3 : tensor<?x4x4xf32, ["n"]>
  %5 = nn.constant dense<[0, 0, 1]> : tensor<3xi64>
  %6 = nn.constant dense<[2147483647, 4, 4]> : tensor<3xi64>
  %7 = nn.slice %4, %5, %6 : tensor<?x4x3xf32, ["n"]>
  %8 = nn.transpose %7 {perm = array<i64: 0, 2, 1>} : tensor<?x3x4xf32, ["n"]>
  func.return %8 : tensor<?x3x4xf32, ["n"]>
}

// -----

// CHECK-LABEL: @across_softmax_and_sum(
// CHECK-NOT: nn.transpose
// CHECK: nn.softmax %x {axis = 0 : i64}
// CHECK-NOT: nn.transpose
func.func @across_softmax_and_sum(%x: tensor<2x3x4xf32>) -> tensor<2x1x4xf32> {
  %0 = nn.transpose %x {perm = array<i64: 1, 2, 0>} : tensor<3x4x2xf32>
  %1 = nn.softmax %0 : tensor<3x4x2xf32>
  %2 = nn.constant dense<0> : tensor<1xi64>
  %3 = nn.reduce_sum %1, %2 : tensor<1x4x2xf32>
  %4 = nn.transpose %3 {perm = array<i64: 2, 0, 1>} : tensor<2x1x4xf32>
  func.return %4 : tensor<2x1x4xf32>
}

// -----

// CHECK-LABEL: @across_split(
// CHECK-NEXT: nn.split %x {axis = 1 : i64}
// CHECK-NEXT: func.return
func.func @across_split(%x: tensor<2x4x3xf32>) -> (tensor<2x2x3xf32>, tensor<2x2x3xf32>) {
  %0 = nn.transpose %x {perm = array<i64: 1, 2, 0>} : tensor<4x3x2xf32>
  %1, %2 = nn.split %0 : tensor<2x3x2xf32>, tensor<2x3x2xf32>
  %3 = nn.transpose %1 {perm = array<i64: 2, 0, 1>} : tensor<2x2x3xf32>
  %4 = nn.transpose %2 {perm = array<i64: 2, 0, 1>} : tensor<2x2x3xf32>
  func.return %3, %4 : tensor<2x2x3xf32>, tensor<2x2x3xf32>
}

// -----

// CHECK-LABEL: @one_transpose_for_both(
// CHECK-NEXT: nn.concat %x, %y {axis = 1 : i64}
// CHECK-NEXT: nn.transpose
// CHECK-NEXT: func.return
func.func @one_transpose_for_both(%x: tensor<2x4x3xf32>, %y: tensor<2x1x3xf32>) -> tensor<5x3x2xf32> {
  %0 = nn.transpose %x {perm = array<i64: 1, 2, 0>} : tensor<4x3x2xf32>
  %1 = nn.transpose %y {perm = array<i64: 1, 2, 0>} : tensor<1x3x2xf32>
  %2 = nn.concat %0, %1 {axis = 0 : i64} : tensor<5x3x2xf32>
  func.return %2 : tensor<5x3x2xf32>
}

// -----

// CHECK-LABEL: @transpose_stays_in_use(
func.func @transpose_stays_in_use(%x: tensor<2x3xf32>, %y: tensor<2x3xf32>) -> (tensor<3x2xf32>, tensor<3x2xf32>) {
  %0 = nn.transpose %x : tensor<3x2xf32>
  %1 = nn.transpose %y : tensor<3x2xf32>
  // expected-remark @+1 {{a transpose has other users}}
  %2 = nn.add %0, %1 : tensor<3x2xf32>
  func.return %1, %2 : tensor<3x2xf32>, tensor<3x2xf32>
}
