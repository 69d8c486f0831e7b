// RUN: planish-opt %s -p convert-nn-to-linalg --split-input-file > %t
// RUN: filecheck %s --input-file %t
// RUN: %if mlir-opt %{ %mlir-opt --split-input-file %t -o /dev/null %}

// CHECK-LABEL: @max_pool(
// CHECK: linalg.pooling_nhwc_max
func.func @max_pool(%x: tensor<?x2x?x5xf32, ["n", "m"]>)
    -> tensor<?x2x?x2xf32, ["n", "(m//2) + 1"]> {
  %r = nn.max_pool %x {kernel_shape = array<i64: 2, 3>, strides = array<i64: 2, 2>, pads = array<i64: 1, 1, 1, 0>} : tensor<?x2x?x2xf32, ["n", "(m//2) + 1"]>
  func.return %r : tensor<?x2x?x2xf32, ["n", "(m//2) + 1"]>
}

// -----

// CHECK-LABEL: @max_pool_of_integers(
// CHECK: linalg.pooling_nwc_max
// CHECK: arith.maxui
func.func @max_pool_of_integers(%x: tensor<?x2x6xi8, ["n"]>, %u: tensor<?x2x6xui8, ["n"]>)
    -> (tensor<?x2x3xi8, ["n"]>, tensor<?x2x6xui8, ["n"]>) {
  %a = nn.max_pool %x {kernel_shape = array<i64: 2>, dilations = array<i64: 2>, strides = array<i64: 2>, ceil_mode = true} : tensor<?x2x3xi8, ["n"]>
  %b = nn.max_pool %u {kernel_shape = array<i64: 3>, auto_pad = "SAME_UPPER"} : tensor<?x2x6xui8, ["n"]>
  func.return %a, %b : tensor<?x2x3xi8, ["n"]>, tensor<?x2x6xui8, ["n"]>
}

// -----

// CHECK-LABEL: @max_pool_places(
// CHECK: linalg.pooling_nhwc_max
// CHECK: arith.minsi
func.func @max_pool_places(%x: tensor<?x2x4x3xf32, ["n"]>)
    -> (tensor<?x2x4x3xf32, ["n"]>, tensor<?x2x4x3xi64, ["n"]>, tensor<?x2x3x2xf32, ["n"]>, tensor<?x2x3x2xi64, ["n"]>) {
  %a, %b = nn.max_pool %x {kernel_shape = array<i64: 2, 2>, pads = array<i64: 1, 0, 0, 1>} : tensor<?x2x4x3xf32, ["n"]>, tensor<?x2x4x3xi64, ["n"]>
  %c, %d = nn.max_pool %x {kernel_shape = array<i64: 2, 2>, storage_order = true} : tensor<?x2x3x2xf32, ["n"]>, tensor<?x2x3x2xi64, ["n"]>
  func.return %a, %b, %c, %d : tensor<?x2x4x3xf32, ["n"]>, tensor<?x2x4x3xi64, ["n"]>, tensor<?x2x3x2xf32, ["n"]>, tensor<?x2x3x2xi64, ["n"]>
}

// -----

// CHECK-LABEL: @average_pool(
// CHECK: linalg.pooling_ndhwc_sum
func.func @average_pool(%x: tensor<?x2x4x4x2xf32, ["n"]>) -> tensor<?x2x3x2x2xf32, ["n"]> {
  %r = nn.average_pool %x {kernel_shape = array<i64: 2, 3, 1>} : tensor<?x2x3x2x2xf32, ["n"]>
  func.return %r : tensor<?x2x3x2x2xf32, ["n"]>
}

// -----

// CHECK-LABEL: @average_pool_at_the_edges(
// CHECK: linalg.pooling_nhwc_sum
func.func @average_pool_at_the_edges(%x: tensor<?x2x?x6xf32, ["n", "m"]>)
    -> (tensor<?x2x?x4xf32, ["n", "(m//2) + 1"]>, tensor<?x2x?x4xf32, ["n", "(m//2) + 1"]>, tensor<?x2x?x5xf32, ["n", "m"]>) {
  %a = nn.average_pool %x {kernel_shape = array<i64: 2, 3>, strides = array<i64: 2, 2>, pads = array<i64: 1, 1, 1, 1>, ceil_mode = true} : tensor<?x2x?x4xf32, ["n", "(m//2) + 1"]>
  %b = nn.average_pool %x {kernel_shape = array<i64: 2, 3>, strides = array<i64: 2, 2>, pads = array<i64: 1, 1, 1, 1>, ceil_mode = true, count_include_pad = true} : tensor<?x2x?x4xf32, ["n", "(m//2) + 1"]>
  %c = nn.average_pool %x {kernel_shape = array<i64: 1, 2>, dilations = array<i64: 1, 3>, pads = array<i64: 0, 1, 0, 1>} : tensor<?x2x?x5xf32, ["n", "m"]>
  func.return %a, %b, %c : tensor<?x2x?x4xf32, ["n", "(m//2) + 1"]>, tensor<?x2x?x4xf32, ["n", "(m//2) + 1"]>, tensor<?x2x?x5xf32, ["n", "m"]>
}
