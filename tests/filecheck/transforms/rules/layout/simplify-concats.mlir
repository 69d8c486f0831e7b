// RUN: planish-opt %s -p nn-simplify-concats --split-input-file --verify-diagnostics --remarks | filecheck %s

// CHECK-LABEL: @nested(
// CHECK-NEXT: %0 = nn.concat %x, %y, %x, %y {axis = 1 : i64} : tensor<?x6xf32, ["n"]>
// CHECK-NEXT: func.return %0 : tensor<?x6xf32, ["n"]>
func.func @nested(%x: tensor<?x1xf32, ["n"]>, %y: tensor<?x2xf32, ["n"]>) -> tensor<?x6xf32, ["n"]> {
  %0 = nn.concat %x, %y {axis = 1 : i64} : tensor<?x3xf32, ["n"]>
  %1 = nn.concat %y, %0 {axis = -1 : i64} : tensor<?x5xf32, ["n"]>
  %2 = nn.concat %x, %1 {axis = 1 : i64} : tensor<?x6xf32, ["n"]>
  func.return %2 : tensor<?x6xf32, ["n"]>
}

// -----

// CHECK-LABEL: @nested_along_other_axis(
// CHECK: nn.concat
// CHECK: nn.concat
// CHECK: nn.concat
func.func @nested_along_other_axis(%x: tensor<2x2xf32>) -> tensor<4x4xf32> {
  %0 = nn.concat %x, %x {axis = 0 : i64} : tensor<4x2xf32>
  %1 = nn.concat %x, %x {axis = 0 : i64} : tensor<4x2xf32>
  %2 = nn.concat %0, %1 {axis = 1 : i64} : tensor<4x4xf32>
  func.return %2 : tensor<4x4xf32>
}

// -----

// CHECK-LABEL: @shared_inner(
// CHECK: nn.concat
// CHECK: nn.concat
func.func @shared_inner(%x: tensor<?x1xf32, ["n"]>) -> (tensor<?x2xf32, ["n"]>, tensor<?x3xf32, ["n"]>) {
  %0 = nn.concat %x, %x {axis = 1 : i64} : tensor<?x2xf32, ["n"]>
  %1 = nn.concat %0, %x {axis = 1 : i64} : tensor<?x3xf32, ["n"]>
  func.return %0, %1 : tensor<?x2xf32, ["n"]>, tensor<?x3xf32, ["n"]>
}

// -----

// CHECK-LABEL: @empty_operand(
// CHECK-NEXT: func.return %x : tensor<?x2xf32, ["n"]>
func.func @empty_operand(%x: tensor<?x2xf32, ["n"]>, %y: tensor<?x0xf32, ["n"]>) -> tensor<?x2xf32, ["n"]> {
  %0 = nn.concat %y, %x {axis = 1 : i64} : tensor<?x2xf32, ["n"]>
  func.return %0 : tensor<?x2xf32, ["n"]>
}

// -----

// CHECK-LABEL: @parts_in_order(
// CHECK-NEXT: %0 = nn.concat %y, %x {axis = 1 : i64} : tensor<?x7xf32, ["n"]>
// CHECK-NEXT: func.return %0 : tensor<?x7xf32, ["n"]>
func.func @parts_in_order(%x: tensor<?x6xf32, ["n"]>, %y: tensor<?x1xf32, ["n"]>) -> tensor<?x7xf32, ["n"]> {
  %0 = nn.constant dense<[2, 4]> : tensor<2xi64>
  %1, %2 = nn.split %x, %0 {axis = 1 : i64} : tensor<?x2xf32, ["n"]>, tensor<?x4xf32, ["n"]>
  %3 = nn.concat %y, %1, %2 {axis = 1 : i64} : tensor<?x7xf32, ["n"]>
  func.return %3 : tensor<?x7xf32, ["n"]>
}

// -----

// CHECK-LABEL: @slices_in_order(
// CHECK-NEXT: func.return %x : tensor<?x6xf32, ["n"]>
func.func @slices_in_order(%x: tensor<?x6xf32, ["n"]>) -> tensor<?x6xf32, ["n"]> {
  %0 = nn.constant dense<0> : tensor<1xi64>
  %1 = nn.constant dense<2> : tensor<1xi64>
  %2 = nn.constant dense<1> : tensor<1xi64>
  %3 = nn.slice %x, %0, %1, %2 : tensor<?x2xf32, ["n"]>
  %4 = nn.constant dense<2> : tensor<1xi64>
  %5 = nn.constant dense<9223372036854775807> : tensor<1xi64>
  %6 = nn.constant dense<1> : tensor<1xi64>
  %7 = nn.slice %x, %4, %5, %6 : tensor<?x4xf32, ["n"]>
  %8 = nn.concat %3, %7 {axis = -1 : i64} : tensor<?x6xf32, ["n"]>
  func.return %8 : tensor<?x6xf32, ["n"]>
}

// -----

// CHECK-LABEL: @parts_swapped(
// CHECK: nn.split
// CHECK: nn.concat
func.func @parts_swapped(%x: tensor<?x6xf32, ["n"]>) -> tensor<?x6xf32, ["n"]> {
  %0 = nn.constant dense<3> : tensor<2xi64>
  %1, %2 = nn.split %x, %0 {axis = 1 : i64} : tensor<?x3xf32, ["n"]>, tensor<?x3xf32, ["n"]>
  %3 = nn.concat %2, %1 {axis = 1 : i64} : tensor<?x6xf32, ["n"]>
  func.return %3 : tensor<?x6xf32, ["n"]>
}

// -----

// CHECK-LABEL: @parts_joined_along_other_axis(
// CHECK: nn.split
// CHECK: nn.concat
func.func @parts_joined_along_other_axis(%x: tensor<?x6xf32, ["n"]>) -> tensor<?x3xf32, ["2*n"]> {
  %0 = nn.constant dense<3> : tensor<2xi64>
  %1, %2 = nn.split %x, %0 {axis = 1 : i64} : tensor<?x3xf32, ["n"]>, tensor<?x3xf32, ["n"]>
  %3 = nn.concat %1, %2 {axis = 0 : i64} : tensor<?x3xf32, ["2*n"]>
  func.return %3 : tensor<?x3xf32, ["2*n"]>
}

// -----

// CHECK-LABEL: @split_at_the_seams(
// CHECK-NEXT: func.return %x, %y : tensor<?x2xf32, ["n"]>, tensor<?x3xf32, ["n"]>
func.func @split_at_the_seams(%x: tensor<?x2xf32, ["n"]>, %y: tensor<?x3xf32, ["n"]>) -> (tensor<?x2xf32, ["n"]>, tensor<?x3xf32, ["n"]>) {
  %0 = nn.concat %x, %y {axis = 1 : i64} : tensor<?x5xf32, ["n"]>
  %1 = nn.constant dense<[2, 3]> : tensor<2xi64>
  %2, %3 = nn.split %0, %1 {axis = 1 : i64} : tensor<?x2xf32, ["n"]>, tensor<?x3xf32, ["n"]>
  func.return %2, %3 : tensor<?x2xf32, ["n"]>, tensor<?x3xf32, ["n"]>
}

// -----

// CHECK-LABEL: @slice_of_one_operand(
// CHECK-NEXT: func.return %y : tensor<?x3xf32, ["n"]>
func.func @slice_of_one_operand(%x: tensor<?x2xf32, ["n"]>, %y: tensor<?x3xf32, ["n"]>) -> tensor<?x3xf32, ["n"]> {
  %0 = nn.concat %x, %y {axis = 1 : i64} : tensor<?x5xf32, ["n"]>
  %1 = nn.constant dense<-3> : tensor<1xi64>
  %2 = nn.constant dense<9223372036854775807> : tensor<1xi64>
  %3 = nn.constant dense<1> : tensor<1xi64>
  %4 = nn.slice %0, %1, %2, %3 : tensor<?x3xf32, ["n"]>
  func.return %4 : tensor<?x3xf32, ["n"]>
}

// -----

// CHECK-LABEL: @split_elsewhere(
// CHECK: nn.concat
// CHECK: nn.split
func.func @split_elsewhere(%x: tensor<?x2xf32, ["n"]>, %y: tensor<?x3xf32, ["n"]>) -> (tensor<?x3xf32, ["n"]>, tensor<?x2xf32, ["n"]>) {
  %0 = nn.concat %x, %y {axis = 1 : i64} : tensor<?x5xf32, ["n"]>
  %1 = nn.constant dense<[3, 2]> : tensor<2xi64>
  %2, %3 = nn.split %0, %1 {axis = 1 : i64} : tensor<?x3xf32, ["n"]>, tensor<?x2xf32, ["n"]>
  func.return %2, %3 : tensor<?x3xf32, ["n"]>, tensor<?x2xf32, ["n"]>
}

// -----

// CHECK-LABEL: @pixels_as_channels(
// CHECK-NEXT: nn.space_to_depth %x
// CHECK-NEXT: nn.constant dense<[0, 1, 4, 5, 2, 3, 6, 7]>
// CHECK-NEXT: nn.gather
func.func @pixels_as_channels(%x: tensor<1x2x4x2xf32>) -> tensor<1x8x2x1xf32> {
  %ends = nn.constant dense<4> : tensor<2xi64>
  %axes = nn.constant dense<[2, 3]> : tensor<2xi64>
  %steps = nn.constant dense<2> : tensor<2xi64>
  %0 = nn.constant dense<[0, 0]> : tensor<2xi64>
  %1 = nn.slice %x, %0, %ends, %axes, %steps : tensor<1x2x2x1xf32>
  %2 = nn.constant dense<[1, 0]> : tensor<2xi64>
  %3 = nn.slice %x, %2, %ends, %axes, %steps : tensor<1x2x2x1xf32>
  %4 = nn.constant dense<[0, 1]> : tensor<2xi64>
  %5 = nn.slice %x, %4, %ends, %axes, %steps : tensor<1x2x2x1xf32>
  %6 = nn.constant dense<[1, 1]> : tensor<2xi64>
  %7 = nn.slice %x, %6, %ends, %axes, %steps : tensor<1x2x2x1xf32>
  %8 = nn.concat %1, %3, %5, %7 {axis = 1 : i64} : tensor<1x8x2x1xf32>
  func.return %8 : tensor<1x8x2x1xf32>
}

// -----

// CHECK-LABEL: @integer_pixels(
func.func @integer_pixels(%x: tensor<1x2x4x2xi32>) -> tensor<1x8x2x1xi32> {
  %ends = nn.constant dense<4> : tensor<2xi64>
  %axes = nn.constant dense<[2, 3]> : tensor<2xi64>
  %steps = nn.constant dense<2> : tensor<2xi64>
  %0 = nn.constant dense<[0, 0]> : tensor<2xi64>
  %1 = nn.slice %x, %0, %ends, %axes, %steps : tensor<1x2x2x1xi32>
  %2 = nn.constant dense<[1, 0]> : tensor<2xi64>
  %3 = nn.slice %x, %2, %ends, %axes, %steps : tensor<1x2x2x1xi32>
  %4 = nn.constant dense<[0, 1]> : tensor<2xi64>
  %5 = nn.slice %x, %4, %ends, %axes, %steps : tensor<1x2x2x1xi32>
  %6 = nn.constant dense<[1, 1]> : tensor<2xi64>
  %7 = nn.slice %x, %6, %ends, %axes, %steps : tensor<1x2x2x1xi32>
  // expected-remark @+1 {{it needs f32}}
  %8 = nn.concat %1, %3, %5, %7 {axis = 1 : i64} : tensor<1x8x2x1xi32>
  func.return %8 : tensor<1x8x2x1xi32>
}

// -----

// CHECK-LABEL: @pixels_that_are_outputs_too(
// CHECK-NOT: nn.space_to_depth
func.func @pixels_that_are_outputs_too(%x: tensor<1x1x4x4xf32>) -> (tensor<1x4x2x2xf32>, tensor<1x1x2x2xf32>, tensor<1x1x2x2xf32>, tensor<1x1x2x2xf32>) {
  %end = nn.constant dense<4> : tensor<2xi64>
  %axes = nn.constant dense<[2, 3]> : tensor<2xi64>
  %steps = nn.constant dense<2> : tensor<2xi64>
  %at00 = nn.constant dense<[0, 0]> : tensor<2xi64>
  %p00 = nn.slice %x, %at00, %end, %axes, %steps : tensor<1x1x2x2xf32>
  %at01 = nn.constant dense<[0, 1]> : tensor<2xi64>
  %p01 = nn.slice %x, %at01, %end, %axes, %steps : tensor<1x1x2x2xf32>
  %at10 = nn.constant dense<[1, 0]> : tensor<2xi64>
  %p10 = nn.slice %x, %at10, %end, %axes, %steps : tensor<1x1x2x2xf32>
  %at11 = nn.constant dense<[1, 1]> : tensor<2xi64>
  %p11 = nn.slice %x, %at11, %end, %axes, %steps : tensor<1x1x2x2xf32>
  // expected-remark @+1 {{the slices have other users}}
  %y = nn.concat %p00, %p10, %p01, %p11 {axis = 1} : tensor<1x4x2x2xf32>
  func.return %y, %p00, %p01, %p10 : tensor<1x4x2x2xf32>, tensor<1x1x2x2xf32>, tensor<1x1x2x2xf32>, tensor<1x1x2x2xf32>
}
