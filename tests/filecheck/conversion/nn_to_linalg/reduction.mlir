// RUN: planish-opt %s -p convert-nn-to-linalg --split-input-file > %t
// RUN: filecheck %s --input-file %t
// RUN: %if mlir-opt %{ %mlir-opt --split-input-file %t -o /dev/null %}

// CHECK-LABEL: @floats(
// CHECK: iterator_types = ["reduction", "parallel", "reduction"]
// CHECK: arith.maximumf
// CHECK: arith.minimumf
func.func @floats(%x: tensor<?x3x?xf32, ["n", "m"]>)
    -> (tensor<1x3x1xf32>, tensor<3xf32>, tensor<1x3x1xf32>, tensor<1x1x1xf32>) {
  %axes = nn.constant dense<[-1, 0]> : tensor<2xi64>
  %a = nn.reduce_sum %x, %axes : tensor<1x3x1xf32>
  %b = nn.reduce_prod %x, %axes {keepdims = false} : tensor<3xf32>
  %c = nn.reduce_max %x, %axes : tensor<1x3x1xf32>
  %d = nn.reduce_min %x : tensor<1x1x1xf32>
  func.return %a, %b, %c, %d : tensor<1x3x1xf32>, tensor<3xf32>, tensor<1x3x1xf32>, tensor<1x1x1xf32>
}

// -----

// CHECK-LABEL: @integers(
// CHECK: arith.maxsi
// CHECK: arith.minui
func.func @integers(%x: tensor<?x?xi8, ["n", "m"]>, %u: tensor<?x?xui8, ["n", "m"]>, %b: tensor<?x?xi1, ["n", "m"]>)
    -> (tensor<?x1xi8, ["n"]>, tensor<?x1xui8, ["n"]>, tensor<?x1xi1, ["n"]>, tensor<?x1xi1, ["n"]>, tensor<?x1xi8, ["n"]>) {
  %axes = nn.constant dense<[1]> : tensor<1xi64>
  %p = nn.reduce_max %x, %axes : tensor<?x1xi8, ["n"]>
  %q = nn.reduce_min %u, %axes : tensor<?x1xui8, ["n"]>
  %r = nn.reduce_max %b, %axes : tensor<?x1xi1, ["n"]>
  %s = nn.reduce_min %b, %axes : tensor<?x1xi1, ["n"]>
  %t = nn.reduce_sum %x, %axes : tensor<?x1xi8, ["n"]>
  func.return %p, %q, %r, %s, %t : tensor<?x1xi8, ["n"]>, tensor<?x1xui8, ["n"]>, tensor<?x1xi1, ["n"]>, tensor<?x1xi1, ["n"]>, tensor<?x1xi8, ["n"]>
}

// -----

// CHECK-LABEL: @narrow_floats_add_up_wide(
// CHECK: arith.addf {{.*}} : f32
func.func @narrow_floats_add_up_wide(%x: tensor<?x4xf16, ["n"]>) -> tensor<f16> {
  %r = nn.reduce_sum %x {keepdims = false} : tensor<f16>
  func.return %r : tensor<f16>
}

// -----

// CHECK-LABEL: @no_axes(
// CHECK: func.return %x
func.func @no_axes(%x: tensor<?xf32, ["n"]>) -> tensor<?xf32, ["n"]> {
  %r = nn.reduce_sum %x {noop_with_empty_axes = true} : tensor<?xf32, ["n"]>
  func.return %r : tensor<?xf32, ["n"]>
}

// -----

// CHECK-LABEL: @arg_reductions(
// CHECK: arith.maximumf
// CHECK: arith.minsi
func.func @arg_reductions(%x: tensor<?x5xf32, ["n"]>, %u: tensor<?x5xui8, ["n"]>)
    -> (tensor<?x1xi64, ["n"]>, tensor<?xi64, ["n"]>, tensor<?x1xi64, ["n"]>, tensor<?x1xi64, ["n"]>) {
  %a = nn.arg_max %x {axis = 1} : tensor<?x1xi64, ["n"]>
  %b = nn.arg_min %x {axis = -1, select_last_index = true, keepdims = false} : tensor<?xi64, ["n"]>
  %c = nn.arg_max %u {axis = 1, select_last_index = true} : tensor<?x1xi64, ["n"]>
  %d = nn.arg_min %u {axis = 1} : tensor<?x1xi64, ["n"]>
  func.return %a, %b, %c, %d : tensor<?x1xi64, ["n"]>, tensor<?xi64, ["n"]>, tensor<?x1xi64, ["n"]>, tensor<?x1xi64, ["n"]>
}

// -----

// CHECK-LABEL: @accumulations(
// CHECK: iterator_types = ["parallel", "parallel", "reduction"]
func.func @accumulations(%x: tensor<?x?xf32, ["n", "m"]>, %k: tensor<?x3xi64, ["n"]>)
    -> (tensor<?x?xf32, ["n", "m"]>, tensor<?x3xi64, ["n"]>, tensor<?x3xi64, ["n"]>) {
  %first = nn.constant dense<0> : tensor<i64>
  %last = nn.constant dense<-1> : tensor<i64>
  %a = nn.cum_sum %x, %last : tensor<?x?xf32, ["n", "m"]>
  %b = nn.cum_sum %k, %first {exclusive = true, reverse = true} : tensor<?x3xi64, ["n"]>
  %c = nn.cum_prod %k, %last {exclusive = true} : tensor<?x3xi64, ["n"]>
  func.return %a, %b, %c : tensor<?x?xf32, ["n", "m"]>, tensor<?x3xi64, ["n"]>, tensor<?x3xi64, ["n"]>
}

// -----

// CHECK-LABEL: @long_sums(
// CHECK: tensor<2x35x32xi32>
func.func @long_sums(%x: tensor<2x1100xi32>) -> (tensor<2x1100xi32>, tensor<2x1100xi32>) {
  %last = nn.constant dense<-1> : tensor<i64>
  %a = nn.cum_sum %x, %last : tensor<2x1100xi32>
  %b = nn.cum_sum %x, %last {exclusive = true, reverse = true} : tensor<2x1100xi32>
  func.return %a, %b : tensor<2x1100xi32>, tensor<2x1100xi32>
}
