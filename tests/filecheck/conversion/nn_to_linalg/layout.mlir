// RUN: planish-opt %s -p convert-nn-to-linalg --split-input-file > %t
// RUN: filecheck %s --input-file %t
// RUN: %if mlir-opt %{ %mlir-opt --split-input-file %t -o /dev/null %}

// CHECK-LABEL: @split_and_merge_axes(
// CHECK: tensor.expand_shape %x {{.*}}[0 : i64], [1 : i64], [2 : i64, 3 : i64]]
// CHECK: tensor.collapse_shape %x
func.func @split_and_merge_axes(%x: tensor<?x?x6xf32, ["n", "m"]>)
    -> (tensor<?x?x2x3xf32, ["n", "m"]>, tensor<?x6xf32, ["m*n"]>) {
  %heads = nn.constant dense<[0, 0, 2, 3]> : tensor<4xi64>
  %rows = nn.constant dense<[-1, 6]> : tensor<2xi64>
  %a = nn.reshape %x, %heads : tensor<?x?x2x3xf32, ["n", "m"]>
  %b = nn.reshape %x, %rows : tensor<?x6xf32, ["m*n"]>
  func.return %a, %b : tensor<?x?x2x3xf32, ["n", "m"]>, tensor<?x6xf32, ["m*n"]>
}

// -----

// CHECK-LABEL: @regroup(
// CHECK: tensor.collapse_shape
// CHECK: tensor.expand_shape
func.func @regroup(%x: tensor<?x6xf32, ["n"]>) -> tensor<2x?x3xf32, ["n"]> {
  %s = nn.constant dense<[2, -1, 3]> : tensor<3xi64>
  %r = nn.reshape %x, %s : tensor<2x?x3xf32, ["n"]>
  func.return %r : tensor<2x?x3xf32, ["n"]>
}

// -----

// INPUT: %s = [0, -1, 2]
// CHECK-LABEL: @reshape_by_input(
// CHECK: tensor.extract %s
// CHECK: linalg.generic
func.func @reshape_by_input(%x: tensor<?x2x3xf32, ["n"]>, %s: tensor<3xi64>) -> tensor<?x?x?xf32> {
  %r = nn.reshape %x, %s : tensor<?x?x?xf32>
  func.return %r : tensor<?x?x?xf32>
}

// -----

// CHECK-LABEL: @reshape_to_fixed(
// CHECK: tensor.cast
func.func @reshape_to_fixed(%x: tensor<?x?xf32, ["n", "m"]>) -> tensor<3x3xf32> {
  %s = nn.constant dense<[3, 3]> : tensor<2xi64>
  %r = nn.reshape %x, %s : tensor<3x3xf32>
  func.return %r : tensor<3x3xf32>
}

// -----

// CHECK-LABEL: @to_and_from_a_scalar(
// CHECK: tensor.extract %x
// CHECK: tensor.extract %y
func.func @to_and_from_a_scalar(%x: tensor<?x1xf32, ["n"]>, %y: tensor<f32>)
    -> (tensor<f32>, tensor<1x1xf32>) {
  %none = nn.constant dense<> : tensor<0xi64>
  %units = nn.constant dense<[1, 1]> : tensor<2xi64>
  %a = nn.reshape %x, %none : tensor<f32>
  %b = nn.reshape %y, %units : tensor<1x1xf32>
  func.return %a, %b : tensor<f32>, tensor<1x1xf32>
}

// -----

// CHECK-LABEL: @flatten(
// CHECK: tensor.collapse_shape
func.func @flatten(%x: tensor<?x2x?xi1, ["n", "m"]>)
    -> (tensor<?x?xi1, ["2*n", "m"]>, tensor<1x?xi1, ["2*m*n"]>) {
  %a = nn.flatten %x {axis = -1} : tensor<?x?xi1, ["2*n", "m"]>
  %b = nn.flatten %x {axis = 0} : tensor<1x?xi1, ["2*m*n"]>
  func.return %a, %b : tensor<?x?xi1, ["2*n", "m"]>, tensor<1x?xi1, ["2*m*n"]>
}

// -----

// CHECK-LABEL: @squeeze(
// CHECK: tensor.cast %x
// CHECK: tensor.collapse_shape
func.func @squeeze(%x: tensor<?x1x?xf32, ["n", "m"]>, %y: tensor<1x3x1xf32>)
    -> (tensor<?xf32, ["n"]>, tensor<3xf32>) {
  %axes = nn.constant dense<[1, -1]> : tensor<2xi64>
  %a = nn.squeeze %x, %axes : tensor<?xf32, ["n"]>
  %b = nn.squeeze %y : tensor<3xf32>
  func.return %a, %b : tensor<?xf32, ["n"]>, tensor<3xf32>
}

// -----

// CHECK-LABEL: @unsqueeze(
// CHECK: tensor.expand_shape %x {{.*}} into tensor<1x?x1x?x1xf32>
func.func @unsqueeze(%x: tensor<?x?xf32, ["n", "m"]>) -> tensor<1x?x1x?x1xf32, ["n", "m"]> {
  %axes = nn.constant dense<[-1, 0, 2]> : tensor<3xi64>
  %r = nn.unsqueeze %x, %axes : tensor<1x?x1x?x1xf32, ["n", "m"]>
  func.return %r : tensor<1x?x1x?x1xf32, ["n", "m"]>
}

// -----

// CHECK-LABEL: @transpose(
// CHECK: linalg.transpose {{.*}} permutation = [2, 0, 1]
func.func @transpose(%x: tensor<?x2x?xui8, ["n", "m"]>)
    -> (tensor<?x?x2xui8, ["m", "n"]>, tensor<?x2x?xui8, ["m", "n"]>) {
  %a = nn.transpose %x {perm = array<i64: 2, 0, 1>} : tensor<?x?x2xui8, ["m", "n"]>
  %b = nn.transpose %x : tensor<?x2x?xui8, ["m", "n"]>
  func.return %a, %b : tensor<?x?x2xui8, ["m", "n"]>, tensor<?x2x?xui8, ["m", "n"]>
}

// -----

// CHECK-LABEL: @transposed_constant(
// CHECK-NOT: linalg.transpose
func.func @transposed_constant() -> (tensor<3x2xi32>, tensor<3x2xf32>) {
  %k = nn.constant dense<[[1, 2, 3], [4, 5, 6]]> : tensor<2x3xi32>
  %w = nn.constant dense<[[1.0, 2.0, 3.0], [4.0, 5.0, 6.0]]> : tensor<2x3xf32>
  %a = nn.transpose %k : tensor<3x2xi32>
  %b = nn.transpose %w : tensor<3x2xf32>
  func.return %a, %b : tensor<3x2xi32>, tensor<3x2xf32>
}

// -----

// CHECK-LABEL: @concat(
// CHECK: tensor.concat dim(1) %a, %b
func.func @concat(%a: tensor<?x2xf32, ["n"]>, %b: tensor<?x?xf32, ["n", "m"]>, %c: tensor<?x0xf32, ["n"]>)
    -> tensor<?x?xf32, ["n", "m + 2"]> {
  %r = nn.concat %a, %c, %b {axis = -1} : tensor<?x?xf32, ["n", "m + 2"]>
  func.return %r : tensor<?x?xf32, ["n", "m + 2"]>
}

// -----

// CHECK-LABEL: @concat_of_anonymous_sizes(
// CHECK: tensor.concat
func.func @concat_of_anonymous_sizes(%a: tensor<?x2xi1>, %b: tensor<3x?xi1>) -> tensor<3x?xi1> {
  %r = nn.concat %a, %b {axis = 1} : tensor<3x?xi1>
  func.return %r : tensor<3x?xi1>
}

// -----

// CHECK-LABEL: @split(
// CHECK: tensor.extract_slice %x
// CHECK: tensor.extract_slice %y[0, 2]
func.func @split(%x: tensor<?x?xf32, ["n", "m"]>, %y: tensor<?x5xf32, ["n"]>)
    -> (tensor<?x?xf32, ["n", "((m + 1)//2)"]>, tensor<?x?xf32, ["n", "-((m + 1)//2) + m"]>, tensor<?x2xf32, ["n"]>, tensor<?x0xf32, ["n"]>, tensor<?x3xf32, ["n"]>) {
  %sizes = nn.constant dense<[2, 0, 3]> : tensor<3xi64>
  %a, %b = nn.split %x {axis = 1} : tensor<?x?xf32, ["n", "((m + 1)//2)"]>, tensor<?x?xf32, ["n", "-((m + 1)//2) + m"]>
  %c, %d, %e = nn.split %y, %sizes {axis = -1} : tensor<?x2xf32, ["n"]>, tensor<?x0xf32, ["n"]>, tensor<?x3xf32, ["n"]>
  func.return %a, %b, %c, %d, %e : tensor<?x?xf32, ["n", "((m + 1)//2)"]>, tensor<?x?xf32, ["n", "-((m + 1)//2) + m"]>, tensor<?x2xf32, ["n"]>, tensor<?x0xf32, ["n"]>, tensor<?x3xf32, ["n"]>
}

// -----

// INPUT: %sizes = [0, 0]
// CHECK-LABEL: @split_nothing(
// CHECK-NOT: tensor.extract_slice
func.func @split_nothing(%x: tensor<0xf32>, %sizes: tensor<2xi64>)
    -> (tensor<?xf32>, tensor<?xf32>) {
  %a, %b = nn.split %x, %sizes : tensor<?xf32>, tensor<?xf32>
  func.return %a, %b : tensor<?xf32>, tensor<?xf32>
}

// -----

// CHECK-LABEL: @slice(
// CHECK: tensor.extract_slice
func.func @slice(%x: tensor<?x?xf32, ["n", "m"]>)
    -> tensor<?x?xf32, ["max(0, n - 1) - max(0, n - 3)", "-(max(0, m - 1)//2) + max(0, m - 1)"]> {
  %starts = nn.constant dense<[1, -3]> : tensor<2xi64>
  %ends = nn.constant dense<[9223372036854775807, -1]> : tensor<2xi64>
  %axes = nn.constant dense<[-1, 0]> : tensor<2xi64>
  %steps = nn.constant dense<[2, 1]> : tensor<2xi64>
  %r = nn.slice %x, %starts, %ends, %axes, %steps : tensor<?x?xf32, ["max(0, n - 1) - max(0, n - 3)", "-(max(0, m - 1)//2) + max(0, m - 1)"]>
  func.return %r : tensor<?x?xf32, ["max(0, n - 1) - max(0, n - 3)", "-(max(0, m - 1)//2) + max(0, m - 1)"]>
}

// -----

// CHECK-LABEL: @slice_backwards(
// CHECK: tensor.extract %x
func.func @slice_backwards(%x: tensor<?x5xf32, ["n"]>) -> tensor<?x2xf32, ["n"]> {
  %starts = nn.constant dense<[-1, 3]> : tensor<2xi64>
  %ends = nn.constant dense<[-9223372036854775808, 0]> : tensor<2xi64>
  %axes = nn.constant dense<[0, 1]> : tensor<2xi64>
  %steps = nn.constant dense<[-1, -2]> : tensor<2xi64>
  %r = nn.slice %x, %starts, %ends, %axes, %steps : tensor<?x2xf32, ["n"]>
  func.return %r : tensor<?x2xf32, ["n"]>
}

// -----

// CHECK-LABEL: @slice_by_inputs(
// CHECK: tensor.extract_slice
func.func @slice_by_inputs(%x: tensor<?x7xf32, ["n"]>, %starts: tensor<2xi64>, %ends: tensor<2xi32>)
    -> tensor<?x?xf32> {
  %r = nn.slice %x, %starts, %ends : tensor<?x?xf32>
  func.return %r : tensor<?x?xf32>
}

// -----

// CHECK-LABEL: @slice_by_any_step(
// CHECK: arith.floordivsi
func.func @slice_by_any_step(%x: tensor<?x7xf32, ["n"]>, %starts: tensor<1xi64>, %ends: tensor<1xi64>, %steps: tensor<1xi64>)
    -> tensor<?x?xf32, ["n", "?"]> {
  %axes = nn.constant dense<[1]> : tensor<1xi64>
  %r = nn.slice %x, %starts, %ends, %axes, %steps : tensor<?x?xf32, ["n", "?"]>
  func.return %r : tensor<?x?xf32, ["n", "?"]>
}

// -----

// CHECK-LABEL: @tile(
// CHECK: linalg.generic
// CHECK: tensor.collapse_shape
func.func @tile(%x: tensor<?x2x1xf32, ["n"]>, %counts: tensor<3xi64>)
    -> (tensor<?x2x3xf32, ["2*n"]>, tensor<?x?x?xf32>) {
  %twice = nn.constant dense<[2, 1, 3]> : tensor<3xi64>
  %a = nn.tile %x, %twice : tensor<?x2x3xf32, ["2*n"]>
  %b = nn.tile %x, %counts : tensor<?x?x?xf32>
  func.return %a, %b : tensor<?x2x3xf32, ["2*n"]>, tensor<?x?x?xf32>
}

// -----

// CHECK-LABEL: @pad(
// CHECK: tensor.pad %x low[1, 0] high[0, 2]
// CHECK: tensor.extract_slice
func.func @pad(%x: tensor<?x3xf32, ["n"]>, %fill: tensor<f32>) -> tensor<?x4xf32, ["n + 1"]> {
  %pads = nn.constant dense<[1, -1, 0, 2]> : tensor<4xi64>
  %r = nn.pad %x, %pads, %fill : tensor<?x4xf32, ["n + 1"]>
  func.return %r : tensor<?x4xf32, ["n + 1"]>
}

// -----

// INPUT: %pads = [2, -1]
// CHECK-LABEL: @pad_by_input(
// CHECK: tensor.pad
func.func @pad_by_input(%x: tensor<?x7xi32, ["n"]>, %pads: tensor<2xi64>)
    -> tensor<?x?xi32, ["n", "?"]> {
  %axes = nn.constant dense<[-1]> : tensor<1xi64>
  %r = nn.pad %x, %pads, none, %axes : tensor<?x?xi32, ["n", "?"]>
  func.return %r : tensor<?x?xi32, ["n", "?"]>
}

// -----

// CHECK-LABEL: @pad_with_elements(
// CHECK-NOT: tensor.pad
// CHECK: tensor.extract %x
func.func @pad_with_elements(%x: tensor<?x4xf32, ["n"]>)
    -> (tensor<?x8xf32, ["n + 2"]>, tensor<?x8xf32, ["n + 2"]>, tensor<?x8xf32, ["n + 2"]>) {
  %pads = nn.constant dense<[0, 5, 2, -1]> : tensor<4xi64>
  %a = nn.pad %x, %pads {mode = "reflect"} : tensor<?x8xf32, ["n + 2"]>
  %b = nn.pad %x, %pads {mode = "edge"} : tensor<?x8xf32, ["n + 2"]>
  %c = nn.pad %x, %pads {mode = "wrap"} : tensor<?x8xf32, ["n + 2"]>
  func.return %a, %b, %c : tensor<?x8xf32, ["n + 2"]>, tensor<?x8xf32, ["n + 2"]>, tensor<?x8xf32, ["n + 2"]>
}

// -----

// CHECK-LABEL: @trilu(
// CHECK: arith.cmpi sge
// CHECK: arith.cmpi sle
func.func @trilu(%x: tensor<2x?x?xf32, ["n", "m"]>, %k: tensor<i64>, %mask: tensor<?x?xi1, ["n", "n"]>)
    -> (tensor<2x?x?xf32, ["n", "m"]>, tensor<?x?xi1, ["n", "n"]>) {
  %a = nn.trilu %x, %k : tensor<2x?x?xf32, ["n", "m"]>
  %b = nn.trilu %mask {upper = false} : tensor<?x?xi1, ["n", "n"]>
  func.return %a, %b : tensor<2x?x?xf32, ["n", "m"]>, tensor<?x?xi1, ["n", "n"]>
}
