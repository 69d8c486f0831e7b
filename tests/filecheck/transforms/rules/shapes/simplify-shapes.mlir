// RUN: planish-opt %s -p nn-simplify-shapes --split-input-file --verify-diagnostics --remarks | filecheck %s

// CHECK-LABEL: @zeros_copy_dynamic_sizes(
// CHECK-NEXT: %0 = nn.constant dense<[0, 0, 2, 3]> : tensor<4xi64>
// CHECK-NEXT: %1 = nn.reshape %x, %0 : tensor<?x?x2x3xf32, ["b", "s"]>
// CHECK-NEXT: func.return %1 : tensor<?x?x2x3xf32, ["b", "s"]>
func.func @zeros_copy_dynamic_sizes(%x: tensor<?x?x6xf32, ["b", "s"]>) -> tensor<?x?x2x3xf32, ["b", "s"]> {
  %0 = nn.shape_of %x : tensor<3xi64>
  %1 = nn.constant dense<0> : tensor<i64>
  %2 = nn.gather %0, %1 : tensor<i64>
  %3 = nn.constant dense<0> : tensor<1xi64>
  %4 = nn.unsqueeze %2, %3 : tensor<1xi64>
  %5 = nn.shape_of %x : tensor<3xi64>
  %6 = nn.constant dense<1> : tensor<i64>
  %7 = nn.gather %5, %6 : tensor<i64>
  %8 = nn.constant dense<0> : tensor<1xi64>
  %9 = nn.unsqueeze %7, %8 : tensor<1xi64>
  %10 = nn.constant dense<[-1, 3]> : tensor<2xi64>
  %11 = nn.concat %4, %9, %10 {axis = 0 : i64} : tensor<4xi64>
  %12 = nn.reshape %x, %11 : tensor<?x?x2x3xf32, ["b", "s"]>
  func.return %12 : tensor<?x?x2x3xf32, ["b", "s"]>
}

// -----

// CHECK-LABEL: @one_size_is_what_is_left(
// CHECK-NEXT: %0 = nn.constant dense<[-1, 6]> : tensor<2xi64>
// CHECK-NEXT: %1 = nn.reshape %x, %0 : tensor<?x6xf32, ["b*s"]>
// CHECK-NEXT: func.return %1 : tensor<?x6xf32, ["b*s"]>
func.func @one_size_is_what_is_left(%x: tensor<?x?x6xf32, ["b", "s"]>) -> tensor<?x6xf32, ["b*s"]> {
  %0 = nn.shape_of %x : tensor<3xi64>
  %1 = nn.constant dense<0> : tensor<i64>
  %2 = nn.gather %0, %1 : tensor<i64>
  %3 = nn.constant dense<0> : tensor<1xi64>
  %4 = nn.unsqueeze %2, %3 : tensor<1xi64>
  %5 = nn.shape_of %x : tensor<3xi64>
  %6 = nn.constant dense<1> : tensor<i64>
  %7 = nn.gather %5, %6 : tensor<i64>
  %8 = nn.constant dense<0> : tensor<1xi64>
  %9 = nn.unsqueeze %7, %8 : tensor<1xi64>
  %10 = nn.multiply %4, %9 : tensor<1xi64>
  %11 = nn.constant dense<6> : tensor<1xi64>
  %12 = nn.concat %10, %11 {axis = 0 : i64} : tensor<2xi64>
  %13 = nn.reshape %x, %12 : tensor<?x6xf32, ["b*s"]>
  func.return %13 : tensor<?x6xf32, ["b*s"]>
}

// -----

// CHECK-LABEL: @minus_one_fails_when_empty(
// CHECK: nn.shape_of
// CHECK: nn.gather
// CHECK: nn.unsqueeze
// CHECK: nn.shape_of
// CHECK: nn.gather
// CHECK: nn.unsqueeze
// CHECK: nn.concat
// CHECK: nn.reshape
func.func @minus_one_fails_when_empty(%x: tensor<?x2x2x?x3xf32, ["b", "s"]>) -> tensor<?x4x?x3xf32, ["b", "s"]> {
  %0 = nn.shape_of %x : tensor<5xi64>
  %1 = nn.constant dense<0> : tensor<i64>
  %2 = nn.gather %0, %1 : tensor<i64>
  %3 = nn.constant dense<0> : tensor<1xi64>
  %4 = nn.unsqueeze %2, %3 : tensor<1xi64>
  %5 = nn.shape_of %x : tensor<5xi64>
  %6 = nn.constant dense<3> : tensor<i64>
  %7 = nn.gather %5, %6 : tensor<i64>
  %8 = nn.constant dense<0> : tensor<1xi64>
  %9 = nn.unsqueeze %7, %8 : tensor<1xi64>
  %10 = nn.constant dense<4> : tensor<1xi64>
  %11 = nn.constant dense<3> : tensor<1xi64>
  %12 = nn.concat %4, %10, %9, %11 {axis = 0 : i64} : tensor<4xi64>
  // expected-remark @+1 {{no constant target is right for every size}}
  %13 = nn.reshape %x, %12 : tensor<?x4x?x3xf32, ["b", "s"]>
  func.return %13 : tensor<?x4x?x3xf32, ["b", "s"]>
}

// -----

// CHECK-LABEL: @original_has_the_same_minus_one(
// CHECK-NEXT: %0 = nn.constant dense<[0, 2, -1]> : tensor<3xi64>
// CHECK-NEXT: %1 = nn.reshape %x, %0 : tensor<?x2x?xf32, ["b", "2*s"]>
// CHECK-NEXT: func.return %1 : tensor<?x2x?xf32, ["b", "2*s"]>
func.func @original_has_the_same_minus_one(%x: tensor<?x2x2x?xf32, ["b", "s"]>) -> tensor<?x2x?xf32, ["b", "2*s"]> {
  %0 = nn.shape_of %x : tensor<4xi64>
  %1 = nn.constant dense<0> : tensor<i64>
  %2 = nn.gather %0, %1 : tensor<i64>
  %3 = nn.constant dense<0> : tensor<1xi64>
  %4 = nn.unsqueeze %2, %3 : tensor<1xi64>
  %5 = nn.constant dense<[2, -1]> : tensor<2xi64>
  %6 = nn.concat %4, %5 {axis = 0 : i64} : tensor<3xi64>
  %7 = nn.reshape %x, %6 : tensor<?x2x?xf32, ["b", "2*s"]>
  func.return %7 : tensor<?x2x?xf32, ["b", "2*s"]>
}

// -----

// CHECK-LABEL: @only_unit_axes_are_new(
// CHECK-NEXT: %0 = nn.constant dense<[1, 2]> : tensor<2xi64>
// CHECK-NEXT: %1 = nn.unsqueeze %x, %0 : tensor<?x1x1x?xf32, ["b", "s"]>
// CHECK-NEXT: func.return %1 : tensor<?x1x1x?xf32, ["b", "s"]>
func.func @only_unit_axes_are_new(%x: tensor<?x?xf32, ["b", "s"]>) -> tensor<?x1x1x?xf32, ["b", "s"]> {
  %0 = nn.shape_of %x : tensor<2xi64>
  %1 = nn.constant dense<0> : tensor<i64>
  %2 = nn.gather %0, %1 : tensor<i64>
  %3 = nn.constant dense<0> : tensor<1xi64>
  %4 = nn.unsqueeze %2, %3 : tensor<1xi64>
  %5 = nn.shape_of %x : tensor<2xi64>
  %6 = nn.constant dense<1> : tensor<i64>
  %7 = nn.gather %5, %6 : tensor<i64>
  %8 = nn.constant dense<0> : tensor<1xi64>
  %9 = nn.unsqueeze %7, %8 : tensor<1xi64>
  %10 = nn.constant dense<1> : tensor<2xi64>
  %11 = nn.concat %4, %10, %9 {axis = 0 : i64} : tensor<4xi64>
  %12 = nn.reshape %x, %11 {allowzero = true} : tensor<?x1x1x?xf32, ["b", "s"]>
  func.return %12 : tensor<?x1x1x?xf32, ["b", "s"]>
}

// -----

// CHECK-LABEL: @as_a_matrix(
// CHECK-NEXT: %0 = nn.flatten %x : tensor<?x?xf32, ["b", "s*t"]>
// CHECK-NEXT: func.return %0 : tensor<?x?xf32, ["b", "s*t"]>
func.func @as_a_matrix(%x: tensor<?x?x?xf32, ["b", "s", "t"]>) -> tensor<?x?xf32, ["b", "s*t"]> {
  %0 = nn.shape_of %x : tensor<3xi64>
  %1 = nn.constant dense<0> : tensor<i64>
  %2 = nn.gather %0, %1 : tensor<i64>
  %3 = nn.constant dense<0> : tensor<1xi64>
  %4 = nn.unsqueeze %2, %3 : tensor<1xi64>
  %5 = nn.shape_of %x : tensor<3xi64>
  %6 = nn.constant dense<1> : tensor<i64>
  %7 = nn.gather %5, %6 : tensor<i64>
  %8 = nn.constant dense<0> : tensor<1xi64>
  %9 = nn.unsqueeze %7, %8 : tensor<1xi64>
  %10 = nn.shape_of %x : tensor<3xi64>
  %11 = nn.constant dense<2> : tensor<i64>
  %12 = nn.gather %10, %11 : tensor<i64>
  %13 = nn.constant dense<0> : tensor<1xi64>
  %14 = nn.unsqueeze %12, %13 : tensor<1xi64>
  %15 = nn.multiply %9, %14 : tensor<1xi64>
  %16 = nn.concat %4, %15 {axis = 0 : i64} : tensor<2xi64>
  %17 = nn.reshape %x, %16 {allowzero = true} : tensor<?x?xf32, ["b", "s*t"]>
  func.return %17 : tensor<?x?xf32, ["b", "s*t"]>
}

// -----

// CHECK-LABEL: @sizes_that_swap(
// CHECK: nn.shape_of
// CHECK: nn.gather
// CHECK: nn.unsqueeze
// CHECK: nn.shape_of
// CHECK: nn.gather
// CHECK: nn.unsqueeze
// CHECK: nn.concat
// CHECK: nn.reshape
func.func @sizes_that_swap(%x: tensor<?x?xf32, ["n", "m"]>) -> tensor<?x?xf32, ["m", "n"]> {
  %0 = nn.shape_of %x : tensor<2xi64>
  %1 = nn.constant dense<1> : tensor<i64>
  %2 = nn.gather %0, %1 : tensor<i64>
  %3 = nn.constant dense<0> : tensor<1xi64>
  %4 = nn.unsqueeze %2, %3 : tensor<1xi64>
  %5 = nn.shape_of %x : tensor<2xi64>
  %6 = nn.constant dense<0> : tensor<i64>
  %7 = nn.gather %5, %6 : tensor<i64>
  %8 = nn.constant dense<0> : tensor<1xi64>
  %9 = nn.unsqueeze %7, %8 : tensor<1xi64>
  %10 = nn.concat %4, %9 {axis = 0 : i64} : tensor<2xi64>
  // expected-remark @+1 {{no constant target is right for every size}}
  %11 = nn.reshape %x, %10 {allowzero = true} : tensor<?x?xf32, ["m", "n"]>
  func.return %11 : tensor<?x?xf32, ["m", "n"]>
}

// -----

// CHECK-LABEL: @broadcast_target(
// CHECK-NEXT: %0 = nn.constant dense<[1, 3, 1]> : tensor<3xi64>
// CHECK-NEXT: %1 = nn.broadcast %x, %0 {mode = "bidirectional"} : tensor<?x3x?xf32, ["b", "s"]>
// CHECK-NEXT: func.return %1 : tensor<?x3x?xf32, ["b", "s"]>
func.func @broadcast_target(%x: tensor<?x1x?xf32, ["b", "s"]>) -> tensor<?x3x?xf32, ["b", "s"]> {
  %0 = nn.shape_of %x : tensor<3xi64>
  %1 = nn.constant dense<0> : tensor<i64>
  %2 = nn.gather %0, %1 : tensor<i64>
  %3 = nn.constant dense<0> : tensor<1xi64>
  %4 = nn.unsqueeze %2, %3 : tensor<1xi64>
  %5 = nn.shape_of %x : tensor<3xi64>
  %6 = nn.constant dense<2> : tensor<i64>
  %7 = nn.gather %5, %6 : tensor<i64>
  %8 = nn.constant dense<0> : tensor<1xi64>
  %9 = nn.unsqueeze %7, %8 : tensor<1xi64>
  %10 = nn.constant dense<3> : tensor<1xi64>
  %11 = nn.concat %4, %10, %9 {axis = 0 : i64} : tensor<3xi64>
  %12 = nn.broadcast %x, %11 {mode = "bidirectional"} : tensor<?x3x?xf32, ["b", "s"]>
  func.return %12 : tensor<?x3x?xf32, ["b", "s"]>
}

// -----

// CHECK-LABEL: @broadcast_to_dynamic_size(
// CHECK: nn.shape_of
// CHECK: nn.broadcast
func.func @broadcast_to_dynamic_size(%x: tensor<1x4xf32>, %y: tensor<?x4xf32, ["n"]>) -> tensor<?x4xf32, ["n"]> {
  %0 = nn.shape_of %y : tensor<2xi64>
  %1 = nn.broadcast %x, %0 {mode = "bidirectional"} : tensor<?x4xf32, ["n"]>
  func.return %1 : tensor<?x4xf32, ["n"]>
}

// -----

// CHECK-LABEL: @broadcast_only_adds_axes(
// CHECK-NEXT: %0 = nn.constant dense<0> : tensor<1xi64>
// CHECK-NEXT: %1 = nn.unsqueeze %x, %0 : tensor<1x?x4xf32, ["n"]>
// CHECK-NEXT: func.return %1 : tensor<1x?x4xf32, ["n"]>
func.func @broadcast_only_adds_axes(%x: tensor<?x4xf32, ["n"]>) -> tensor<1x?x4xf32, ["n"]> {
  %0 = nn.constant dense<[1, 1, 4]> : tensor<3xi64>
  %1 = nn.broadcast %x, %0 {mode = "bidirectional"} : tensor<1x?x4xf32, ["n"]>
  func.return %1 : tensor<1x?x4xf32, ["n"]>
}

// -----

// CHECK-LABEL: @two_broadcasts(
// CHECK-NEXT: %0 = nn.shape_of %y : tensor<2xi64>
// CHECK-NEXT: %1 = nn.broadcast %x, %0 {mode = "bidirectional"} : tensor<?x4xf32, ["n"]>
// CHECK-NEXT: func.return %1 : tensor<?x4xf32, ["n"]>
func.func @two_broadcasts(%x: tensor<1xf32>, %y: tensor<?x4xf32, ["n"]>) -> tensor<?x4xf32, ["n"]> {
  %0 = nn.constant dense<4> : tensor<1xi64>
  %1 = nn.broadcast %x, %0 {mode = "bidirectional"} : tensor<4xf32>
  %2 = nn.shape_of %y : tensor<2xi64>
  %3 = nn.broadcast %1, %2 {mode = "bidirectional"} : tensor<?x4xf32, ["n"]>
  func.return %3 : tensor<?x4xf32, ["n"]>
}

// -----

// CHECK-LABEL: @inner_broadcast_widens(
// CHECK: nn.broadcast
// CHECK: nn.shape_of
// CHECK: nn.broadcast
func.func @inner_broadcast_widens(%x: tensor<1xf32>, %y: tensor<?x1xf32, ["n"]>) -> tensor<?x4xf32, ["n"]> {
  %0 = nn.constant dense<4> : tensor<1xi64>
  %1 = nn.broadcast %x, %0 {mode = "bidirectional"} : tensor<4xf32>
  %2 = nn.shape_of %y : tensor<2xi64>
  // expected-remark @+1 {{the inner broadcast may widen the result}}
  %3 = nn.broadcast %1, %2 {mode = "bidirectional"} : tensor<?x4xf32, ["n"]>
  func.return %3 : tensor<?x4xf32, ["n"]>
}

// -----

// CHECK-LABEL: @implied_broadcast(
// CHECK-NEXT: %0 = nn.add %x, %y : tensor<?x4xf32, ["n"]>
// CHECK-NEXT: func.return %0 : tensor<?x4xf32, ["n"]>
func.func @implied_broadcast(%x: tensor<4xf32>, %y: tensor<?x4xf32, ["n"]>) -> tensor<?x4xf32, ["n"]> {
  %0 = nn.shape_of %y : tensor<2xi64>
  %1 = nn.broadcast %x, %0 {mode = "bidirectional"} : tensor<?x4xf32, ["n"]>
  %2 = nn.add %1, %y : tensor<?x4xf32, ["n"]>
  func.return %2 : tensor<?x4xf32, ["n"]>
}

// -----

// CHECK-LABEL: @broadcast_not_implied(
// CHECK: nn.shape_of
// CHECK: nn.broadcast
// CHECK: nn.add
func.func @broadcast_not_implied(%x: tensor<4xf32>, %y: tensor<?x4xf32, ["n"]>, %z: tensor<?x4xf32, ["m"]>) -> tensor<?x4xf32, ["broadcast(m, n)"]> {
  %0 = nn.shape_of %y : tensor<2xi64>
  %1 = nn.broadcast %x, %0 {mode = "bidirectional"} : tensor<?x4xf32, ["n"]>
  %2 = nn.add %1, %z : tensor<?x4xf32, ["broadcast(m, n)"]>
  func.return %2 : tensor<?x4xf32, ["broadcast(m, n)"]>
}

// -----

// CHECK-LABEL: @compute_before_broadcast(
// CHECK: %[[SMALL:.*]] = nn.subtract {{.*}} : tensor<2xf32>
// CHECK-NEXT: nn.broadcast %[[SMALL]]
func.func @compute_before_broadcast(%x: tensor<?x2xf32, ["n"]>) -> tensor<?x2xf32, ["n"]> {
  %0 = nn.constant dense<[1.0, 2.0]> : tensor<2xf32>
  %1 = nn.constant dense<0.5> : tensor<f32>
  %2 = nn.shape_of %x : tensor<2xi64>
  %3 = nn.broadcast %0, %2 : tensor<?x2xf32, ["n"]>
  %4 = nn.subtract %1, %3 : tensor<?x2xf32, ["n"]>
  func.return %4 : tensor<?x2xf32, ["n"]>
}

// -----

// CHECK-LABEL: @broadcast_would_run_twice(
func.func @broadcast_would_run_twice(%x: tensor<?x2xf32, ["n"]>) -> (tensor<?x2xf32, ["n"]>, tensor<?x2xf32, ["n"]>, tensor<?x2xbf16, ["n"]>) {
  %0 = nn.constant dense<[1.0, 2.0]> : tensor<2xf32>
  %1 = nn.shape_of %x : tensor<2xi64>
  %2 = nn.broadcast %0, %1 : tensor<?x2xf32, ["n"]>
  // expected-remark @+1 {{is also used by}}
  %3 = nn.negate %2 : tensor<?x2xf32, ["n"]>
  // expected-remark @+1 {{not every runtime broadcasts bf16}}
  %4 = nn.cast %2 {to = bf16} : tensor<?x2xbf16, ["n"]>
  func.return %2, %3, %4 : tensor<?x2xf32, ["n"]>, tensor<?x2xf32, ["n"]>, tensor<?x2xbf16, ["n"]>
}
