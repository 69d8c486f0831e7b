// RUN: planish-opt %s -p 'nn-decompose{enable=reshaping-to-reshape,split-to-slices,slice-to-gather,gather-to-slices,tile-to-concat,broadcast-to-tile,pad-to-concat,pad-to-gather,trilu-to-where,shape-to-slice,size-to-product,blocks-to-transpose}' --split-input-file --verify-diagnostics --remarks | filecheck %s

// CHECK-LABEL: @reshaping_to_reshape_flatten(
// CHECK-NEXT: %0 = nn.constant dense<[0, 6]> : tensor<2xi64>
// CHECK-NEXT: %y = nn.reshape %a, %0
// CHECK-NEXT: func.return %y
func.func @reshaping_to_reshape_flatten(%a: tensor<?x2x3xf32, ["n"]>) -> tensor<?x6xf32, ["n"]> {
  %y = nn.flatten %a : tensor<?x6xf32, ["n"]>
  func.return %y : tensor<?x6xf32, ["n"]>
}

// -----

// CHECK-LABEL: @reshaping_to_reshape_squeeze(
// CHECK-NEXT: %0 = nn.constant dense<[-1, 3]> : tensor<2xi64>
// CHECK-NEXT: %y = nn.reshape %a, %0
// CHECK-NEXT: func.return %y
func.func @reshaping_to_reshape_squeeze(%a: tensor<1x?x3xf32, ["n"]>) -> tensor<?x3xf32, ["n"]> {
  %0 = nn.constant dense<0> : tensor<1xi64>
  %y = nn.squeeze %a, %0 : tensor<?x3xf32, ["n"]>
  func.return %y : tensor<?x3xf32, ["n"]>
}

// -----

// CHECK-LABEL: @reshaping_to_reshape_moves_two_sizes(
// CHECK-NEXT: %0 = nn.constant dense<1> : tensor<1xi64>
// CHECK-NEXT: %1 = nn.shape_of %a
// CHECK-NEXT: %2 = nn.constant dense<0>
// CHECK-NEXT: %3 = nn.gather %1, %2
// CHECK-NEXT: %4 = nn.shape_of %a
// CHECK-NEXT: %5 = nn.constant dense<1>
// CHECK-NEXT: %6 = nn.gather %4, %5
// CHECK-NEXT: %7 = nn.concat %0, %3, %6 {axis = 0 : i64}
// CHECK-NEXT: %y = nn.reshape %a, %7 {allowzero = true}
// CHECK-NEXT: func.return %y
func.func @reshaping_to_reshape_moves_two_sizes(%a: tensor<?x?xf32, ["n", "m"]>) -> tensor<1x?x?xf32, ["n", "m"]> {
  %0 = nn.constant dense<0> : tensor<1xi64>
  %y = nn.unsqueeze %a, %0 : tensor<1x?x?xf32, ["n", "m"]>
  func.return %y : tensor<1x?x?xf32, ["n", "m"]>
}

// -----

// CHECK-LABEL: @split_to_slices_fixed(
// CHECK-NEXT: %0 = nn.constant dense<0> : tensor<1xi64>
// CHECK-NEXT: %1 = nn.constant dense<2> : tensor<1xi64>
// CHECK-NEXT: %2 = nn.constant dense<1> : tensor<1xi64>
// CHECK-NEXT: %y = nn.slice %a, %0, %1, %2
// CHECK-NEXT: %3 = nn.constant dense<2> : tensor<1xi64>
// CHECK-NEXT: %4 = nn.constant dense<9223372036854775807> : tensor<1xi64>
// CHECK-NEXT: %5 = nn.constant dense<1> : tensor<1xi64>
// CHECK-NEXT: %z = nn.slice %a, %3, %4, %5
// CHECK-NEXT: func.return %y, %z
func.func @split_to_slices_fixed(%a: tensor<?x5xf32, ["n"]>) -> (tensor<?x2xf32, ["n"]>, tensor<?x3xf32, ["n"]>) {
  %0 = nn.constant dense<[2, 3]> : tensor<2xi64>
  %y, %z = nn.split %a, %0 {axis = 1 : i64} : tensor<?x2xf32, ["n"]>, tensor<?x3xf32, ["n"]>
  func.return %y, %z : tensor<?x2xf32, ["n"]>, tensor<?x3xf32, ["n"]>
}

// -----

// CHECK-LABEL: @split_to_slices_dynamic(
// CHECK-NEXT: %0 = nn.shape_of %a {end = 1 : i64}
// CHECK-NEXT: %1 = nn.constant dense<1> : tensor<i64>
// CHECK-NEXT: %2 = nn.add %0, %1
// CHECK-NEXT: %3 = nn.constant dense<2> : tensor<i64>
// CHECK-NEXT: %4 = nn.divide %2, %3
// CHECK-NEXT: %5 = nn.constant dense<0> : tensor<1xi64>
// CHECK-NEXT: %6 = nn.add %4, %4
// CHECK-NEXT: %7 = nn.constant dense<0> : tensor<1xi64>
// CHECK-NEXT: %y = nn.slice %a, %5, %4, %7
// CHECK-NEXT: %8 = nn.constant dense<0> : tensor<1xi64>
// CHECK-NEXT: %z = nn.slice %a, %4, %6, %8
// CHECK-NEXT: func.return %y, %z
func.func @split_to_slices_dynamic(%a: tensor<?x2xf32, ["n"]>) -> (tensor<?x2xf32, ["((n + 1)//2)"]>, tensor<?x2xf32, ["-((n + 1)//2) + n"]>) {
  %y, %z = nn.split %a : tensor<?x2xf32, ["((n + 1)//2)"]>, tensor<?x2xf32, ["-((n + 1)//2) + n"]>
  func.return %y, %z : tensor<?x2xf32, ["((n + 1)//2)"]>, tensor<?x2xf32, ["-((n + 1)//2) + n"]>
}

// -----

// CHECK-LABEL: @slice_to_gather_backwards(
// CHECK-NEXT: %0 = nn.constant dense<[4, 2]> : tensor<2xi64>
// CHECK-NEXT: %y = nn.gather %a, %0 {axis = 1 : i64}
// CHECK-NEXT: func.return %y
func.func @slice_to_gather_backwards(%a: tensor<?x5xf32, ["n"]>) -> tensor<?x2xf32, ["n"]> {
  %0 = nn.constant dense<-1> : tensor<1xi64>
  %1 = nn.constant dense<0> : tensor<1xi64>
  %2 = nn.constant dense<1> : tensor<1xi64>
  %3 = nn.constant dense<-2> : tensor<1xi64>
  %y = nn.slice %a, %0, %1, %2, %3 : tensor<?x2xf32, ["n"]>
  func.return %y : tensor<?x2xf32, ["n"]>
}

// -----

// CHECK-LABEL: @slice_to_gather_not_variable(
// CHECK-NEXT: %0 = nn.constant dense<4> : tensor<1xi64>
// CHECK-NEXT: %y = nn.slice %a, %s, %0
// CHECK-NEXT: func.return %y
func.func @slice_to_gather_not_variable(%a: tensor<5xf32>, %s: tensor<1xi64>) -> tensor<?xf32> {
  %0 = nn.constant dense<4> : tensor<1xi64>
  // expected-remark @+1 {{the bounds are not constant}}
  %y = nn.slice %a, %s, %0 : tensor<?xf32>
  func.return %y : tensor<?xf32>
}

// -----

// CHECK-LABEL: @gather_to_slices_runs(
// CHECK-NEXT: %0 = nn.constant dense<1> : tensor<1xi64>
// CHECK-NEXT: %1 = nn.constant dense<3> : tensor<1xi64>
// CHECK-NEXT: %2 = nn.constant dense<1> : tensor<1xi64>
// CHECK-NEXT: %3 = nn.slice %a, %0, %1, %2
// CHECK-NEXT: %4 = nn.constant dense<-1> : tensor<1xi64>
// CHECK-NEXT: %5 = nn.constant dense<9223372036854775807> : tensor<1xi64>
// CHECK-NEXT: %6 = nn.constant dense<1> : tensor<1xi64>
// CHECK-NEXT: %7 = nn.slice %a, %4, %5, %6
// CHECK-NEXT: %8 = nn.constant dense<0> : tensor<1xi64>
// CHECK-NEXT: %9 = nn.constant dense<1> : tensor<1xi64>
// CHECK-NEXT: %10 = nn.constant dense<1> : tensor<1xi64>
// CHECK-NEXT: %11 = nn.slice %a, %8, %9, %10
// CHECK-NEXT: %y = nn.concat %3, %7, %11 {axis = 1 : i64}
// CHECK-NEXT: func.return %y
func.func @gather_to_slices_runs(%a: tensor<?x5xf32, ["n"]>) -> tensor<?x4xf32, ["n"]> {
  %0 = nn.constant dense<[1, 2, -1, 0]> : tensor<4xi64>
  %y = nn.gather %a, %0 {axis = 1 : i64} : tensor<?x4xf32, ["n"]>
  func.return %y : tensor<?x4xf32, ["n"]>
}

// -----

// CHECK-LABEL: @gather_to_slices_scalar(
// CHECK-NEXT: %0 = nn.constant dense<3> : tensor<1xi64>
// CHECK-NEXT: %1 = nn.constant dense<4> : tensor<1xi64>
// CHECK-NEXT: %2 = nn.constant dense<1> : tensor<1xi64>
// CHECK-NEXT: %3 = nn.slice %a, %0, %1, %2
// CHECK-NEXT: %4 = nn.constant dense<0> : tensor<1xi64>
// CHECK-NEXT: %y = nn.reshape %3, %4
// CHECK-NEXT: func.return %y
func.func @gather_to_slices_scalar(%a: tensor<?x5xf32, ["n"]>) -> tensor<?xf32, ["n"]> {
  %0 = nn.constant dense<3> : tensor<i64>
  %y = nn.gather %a, %0 {axis = 1 : i64} : tensor<?xf32, ["n"]>
  func.return %y : tensor<?xf32, ["n"]>
}

// -----

// CHECK-LABEL: @gather_to_slices_not_variable(
// CHECK-NEXT: %y = nn.gather %a, %i
// CHECK-NEXT: func.return %y
func.func @gather_to_slices_not_variable(%a: tensor<5xf32>, %i: tensor<2xi64>) -> tensor<2xf32> {
  %y = nn.gather %a, %i : tensor<2xf32>
  func.return %y : tensor<2xf32>
}

// -----

// CHECK-LABEL: @tile_to_concat_fixed(
// CHECK-NEXT: %y = nn.concat %a, %a, %a {axis = 1 : i64}
// CHECK-NEXT: func.return %y
func.func @tile_to_concat_fixed(%a: tensor<?x2xf32, ["n"]>) -> tensor<?x6xf32, ["n"]> {
  %0 = nn.constant dense<[1, 3]> : tensor<2xi64>
  %y = nn.tile %a, %0 : tensor<?x6xf32, ["n"]>
  func.return %y : tensor<?x6xf32, ["n"]>
}

// -----

// CHECK-LABEL: @tile_to_concat_not_many(
// CHECK-NEXT: %0 = nn.constant dense<1000> : tensor<1xi64>
// CHECK-NEXT: %y = nn.tile %a, %0
// CHECK-NEXT: func.return %y
func.func @tile_to_concat_not_many(%a: tensor<2xf32>) -> tensor<2000xf32> {
  %0 = nn.constant dense<1000> : tensor<1xi64>
  // expected-remark @+1 {{the repeats are not small constants}}
  %y = nn.tile %a, %0 : tensor<2000xf32>
  func.return %y : tensor<2000xf32>
}

// -----

// CHECK-LABEL: @broadcast_to_tile_fixed(
// CHECK-NEXT: %0 = nn.constant dense<[1, -1, 1]> : tensor<3xi64>
// CHECK-NEXT: %1 = nn.reshape %a, %0
// CHECK-NEXT: %2 = nn.constant dense<[2, 1, 3]> : tensor<3xi64>
// CHECK-NEXT: %y = nn.tile %1, %2
// CHECK-NEXT: func.return %y
func.func @broadcast_to_tile_fixed(%a: tensor<?x1xf32, ["n"]>) -> tensor<2x?x3xf32, ["n"]> {
  %0 = nn.constant dense<[2, 1, 3]> : tensor<3xi64>
  %y = nn.broadcast %a, %0 {mode = "bidirectional"} : tensor<2x?x3xf32, ["n"]>
  func.return %y : tensor<2x?x3xf32, ["n"]>
}

// -----

// CHECK-LABEL: @broadcast_to_tile_not_dynamic(
// CHECK-NEXT: %y = nn.broadcast %a, %s {mode = "bidirectional"}
// CHECK-NEXT: func.return %y
func.func @broadcast_to_tile_not_dynamic(%a: tensor<1xf32>, %s: tensor<1xi64>) -> tensor<?xf32> {
  // expected-remark @+1 {{a size that grows is not fixed}}
  %y = nn.broadcast %a, %s {mode = "bidirectional"} : tensor<?xf32>
  func.return %y : tensor<?xf32>
}

// -----

// CHECK-LABEL: @pad_to_concat_fixed(
// CHECK-NEXT: %0 = nn.constant dense<7.000000e+00> : tensor<1x3xf32>
// CHECK-NEXT: %1 = nn.concat %0, %a {axis = 0 : i64}
// CHECK-NEXT: %2 = nn.constant dense<7.000000e+00> : tensor<3x2xf32>
// CHECK-NEXT: %y = nn.concat %1, %2 {axis = 1 : i64}
// CHECK-NEXT: func.return %y
func.func @pad_to_concat_fixed(%a: tensor<2x3xf32>) -> tensor<3x5xf32> {
  %0 = nn.constant dense<[1, 0, 0, 2]> : tensor<4xi64>
  %1 = nn.constant dense<7.000000e+00> : tensor<f32>
  %y = nn.pad %a, %0, %1 : tensor<3x5xf32>
  func.return %y : tensor<3x5xf32>
}

// -----

// CHECK-LABEL: @pad_to_concat_not_negative(
// CHECK-NEXT: %0 = nn.constant dense<[-1, 0, 0, 2]> : tensor<4xi64>
// CHECK-NEXT: %y = nn.pad %a, %0
// CHECK-NEXT: func.return %y
func.func @pad_to_concat_not_negative(%a: tensor<2x3xf32>) -> tensor<1x5xf32> {
  %0 = nn.constant dense<[-1, 0, 0, 2]> : tensor<4xi64>
  // expected-remark @+1 {{the amounts may be negative, or have no fixed size}}
  %y = nn.pad %a, %0 : tensor<1x5xf32>
  func.return %y : tensor<1x5xf32>
}

// -----

// CHECK-LABEL: @pad_to_gather_reflect(
// CHECK-NEXT: %0 = nn.constant dense<[2, 1, 0, 1, 2, 3, 2]> : tensor<7xi64>
// CHECK-NEXT: %y = nn.gather %a, %0 {axis = 1 : i64}
// CHECK-NEXT: func.return %y
func.func @pad_to_gather_reflect(%a: tensor<?x4xf32, ["n"]>) -> tensor<?x7xf32, ["n"]> {
  %0 = nn.constant dense<[0, 2, 0, 1]> : tensor<4xi64>
  %y = nn.pad %a, %0 {mode = "reflect"} : tensor<?x7xf32, ["n"]>
  func.return %y : tensor<?x7xf32, ["n"]>
}

// -----

// CHECK-LABEL: @pad_to_gather_not_variable(
// CHECK-NEXT: %y = nn.pad %a, %p {mode = "edge"}
// CHECK-NEXT: func.return %y
func.func @pad_to_gather_not_variable(%a: tensor<4xf32>, %p: tensor<2xi64>) -> tensor<?xf32> {
  // expected-remark @+1 {{the amounts are not constant}}
  %y = nn.pad %a, %p {mode = "edge"} : tensor<?xf32>
  func.return %y : tensor<?xf32>
}

// -----

// CHECK-LABEL: @trilu_to_where_lower(
// CHECK-NEXT: %0 = nn.constant dense<-1> : tensor<i64>
// CHECK-NEXT: %1 = nn.shape_of %a
// CHECK-NEXT: %2 = nn.constant dense<0> : tensor<i64>
// CHECK-NEXT: %3 = nn.gather %1, %2
// CHECK-NEXT: %4 = nn.constant dense<0> : tensor<i64>
// CHECK-NEXT: %5 = nn.constant dense<1> : tensor<i64>
// CHECK-NEXT: %6 = nn.range %4, %3, %5
// CHECK-NEXT: %7 = nn.constant dense<[0, 1]> : tensor<2xi64>
// CHECK-NEXT: %8 = nn.reshape %6, %7
// CHECK-NEXT: %9 = nn.add %8, %0
// CHECK-NEXT: %10 = nn.shape_of %a
// CHECK-NEXT: %11 = nn.constant dense<1> : tensor<i64>
// CHECK-NEXT: %12 = nn.gather %10, %11
// CHECK-NEXT: %13 = nn.constant dense<0> : tensor<i64>
// CHECK-NEXT: %14 = nn.constant dense<1> : tensor<i64>
// CHECK-NEXT: %15 = nn.range %13, %12, %14
// CHECK-NEXT: %16 = nn.greater %15, %9
// CHECK-NEXT: %17 = nn.constant dense<0.000000e+00> : tensor<f32>
// CHECK-NEXT: %y = nn.where %16, %17, %a
// CHECK-NEXT: func.return %y
func.func @trilu_to_where_lower(%a: tensor<?x?xf32, ["n", "m"]>) -> tensor<?x?xf32, ["n", "m"]> {
  %0 = nn.constant dense<-1> : tensor<i64>
  %y = nn.trilu %a, %0 {upper = false} : tensor<?x?xf32, ["n", "m"]>
  func.return %y : tensor<?x?xf32, ["n", "m"]>
}

// -----

// CHECK-LABEL: @trilu_to_where_booleans(
// CHECK-NEXT: %0 = nn.constant
// CHECK-NEXT: %y = nn.logical_and %0, %a
// CHECK-NEXT: func.return %y
func.func @trilu_to_where_booleans(%a: tensor<3x3xi1>) -> tensor<3x3xi1> {
  %y = nn.trilu %a : tensor<3x3xi1>
  func.return %y : tensor<3x3xi1>
}

// -----

// CHECK-LABEL: @shape_to_slice_part(
// CHECK-NEXT: %0 = nn.shape_of %a
// CHECK-NEXT: %1 = nn.constant dense<1> : tensor<1xi64>
// CHECK-NEXT: %2 = nn.constant dense<9223372036854775807> : tensor<1xi64>
// CHECK-NEXT: %3 = nn.constant dense<0> : tensor<1xi64>
// CHECK-NEXT: %y = nn.slice %0, %1, %2, %3
// CHECK-NEXT: func.return %y
func.func @shape_to_slice_part(%a: tensor<?x?x2xf32, ["n", "m"]>) -> tensor<2xi64> {
  %y = nn.shape_of %a {start = 1 : i64} : tensor<2xi64>
  func.return %y : tensor<2xi64>
}

// -----

// CHECK-LABEL: @size_to_product_dynamic(
// CHECK-NEXT: %0 = nn.shape_of %a
// CHECK-NEXT: %y = nn.reduce_prod %0 {keepdims = false}
// CHECK-NEXT: func.return %y
func.func @size_to_product_dynamic(%a: tensor<?x?xf32, ["n", "m"]>) -> tensor<i64> {
  %y = nn.size %a : tensor<i64>
  func.return %y : tensor<i64>
}

// -----

// CHECK-LABEL: @blocks_to_transpose_to_space(
// CHECK-NEXT: %0 = nn.constant dense<[0, 2, 2, 2, 1, 2]> : tensor<6xi64>
// CHECK-NEXT: %1 = nn.reshape %a, %0
// CHECK-NEXT: %2 = nn.transpose %1 {perm = array<i64: 0, 3, 4, 1, 5, 2>}
// CHECK-NEXT: %3 = nn.constant dense<[0, 2, 2, 4]> : tensor<4xi64>
// CHECK-NEXT: %y = nn.reshape %2, %3
// CHECK-NEXT: func.return %y
func.func @blocks_to_transpose_to_space(%a: tensor<?x8x1x2xf32, ["n"]>) -> tensor<?x2x2x4xf32, ["n"]> {
  %y = nn.depth_to_space %a {blocksize = 2 : i64} : tensor<?x2x2x4xf32, ["n"]>
  func.return %y : tensor<?x2x2x4xf32, ["n"]>
}

// -----

// CHECK-LABEL: @blocks_to_transpose_to_depth(
// CHECK-NEXT: %0 = nn.constant dense<[0, 2, 1, 2, 2, 2]> : tensor<6xi64>
// CHECK-NEXT: %1 = nn.reshape %a, %0
// CHECK-NEXT: %2 = nn.transpose %1 {perm = array<i64: 0, 1, 3, 5, 2, 4>}
// CHECK-NEXT: %3 = nn.constant dense<[0, 8, 1, 2]> : tensor<4xi64>
// CHECK-NEXT: %y = nn.reshape %2, %3
// CHECK-NEXT: func.return %y
func.func @blocks_to_transpose_to_depth(%a: tensor<?x2x2x4xf32, ["n"]>) -> tensor<?x8x1x2xf32, ["n"]> {
  %y = nn.space_to_depth %a {blocksize = 2 : i64, mode = "CRD"} : tensor<?x8x1x2xf32, ["n"]>
  func.return %y : tensor<?x8x1x2xf32, ["n"]>
}

// -----

// CHECK-LABEL: @slice_to_gather_of_any_axis(
// CHECK: nn.slice
func.func @slice_to_gather_of_any_axis(%a: tensor<4x4xf32>, %axes: tensor<1xi64>) -> tensor<?x?xf32> {
  %0 = nn.constant dense<0> : tensor<1xi64>
  %1 = nn.constant dense<2> : tensor<1xi64>
  // expected-remark @+1 {{the axes are not constant}}
  %y = nn.slice %a, %0, %1, %axes : tensor<?x?xf32>
  func.return %y : tensor<?x?xf32>
}

// -----

// CHECK-LABEL: @reshaping_to_reshape_transposed_unit(
// CHECK-NEXT: %0 = nn.constant dense<[3, 1]>
// CHECK-NEXT: %y = nn.reshape %a, %0
// CHECK-NEXT: nn.transpose %b
func.func @reshaping_to_reshape_transposed_unit(%a: tensor<1x3xf32>, %b: tensor<2x3xf32>) -> (tensor<3x1xf32>, tensor<3x2xf32>) {
  %y = nn.transpose %a : tensor<3x1xf32>
  %z = nn.transpose %b : tensor<3x2xf32>
  func.return %y, %z : tensor<3x1xf32>, tensor<3x2xf32>
}
