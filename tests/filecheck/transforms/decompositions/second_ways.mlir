// RUN: planish-opt %s -p 'nn-decompose{enable=negate-to-subtract,root-to-power,abs-to-relu,or-equal-to-either,logic-to-arithmetic,where-to-logic,clip-to-where,extreme-to-where,relu-to-abs,leaky-relu-to-maximum,sigmoid-to-tanh,softmax-to-log-softmax,reduce-sum-to-product,reduce-max-to-pool,global-pool-to-window,matmul-to-conv,broadcast-to-multiply,fill-to-expand}' --split-input-file --verify-diagnostics --remarks | filecheck %s

// The rules that compete with an earlier one for the same op.

// CHECK-LABEL: @negate_to_subtract_floats(
// CHECK-NEXT: %0 = nn.constant dense<-0.000000e+00> : tensor<f32>
// CHECK-NEXT: %y = nn.subtract %0, %a
// CHECK-NEXT: func.return %y
func.func @negate_to_subtract_floats(%a: tensor<16xf32>) -> tensor<16xf32> {
  %y = nn.negate %a : tensor<16xf32>
  func.return %y : tensor<16xf32>
}

// -----

// CHECK-LABEL: @root_to_power_reciprocal(
// CHECK-NEXT: %0 = nn.constant dense<-1.000000e+00> : tensor<f32>
// CHECK-NEXT: %y = nn.power %a, %0
// CHECK-NEXT: func.return %y
func.func @root_to_power_reciprocal(%a: tensor<8xf32>) -> tensor<8xf32> {
  %y = nn.reciprocal %a : tensor<8xf32>
  func.return %y : tensor<8xf32>
}

// -----

// CHECK-LABEL: @root_to_power_sqrt(
// CHECK-NEXT: %0 = nn.constant dense<5.000000e-01> : tensor<f32>
// CHECK-NEXT: %y = nn.power %a, %0
// CHECK-NEXT: func.return %y
func.func @root_to_power_sqrt(%a: tensor<8xf32>) -> tensor<8xf32> {
  %y = nn.sqrt %a : tensor<8xf32>
  func.return %y : tensor<8xf32>
}

// -----

// CHECK-LABEL: @abs_to_relu_floats(
// CHECK-NEXT: %0 = nn.relu %a
// CHECK-NEXT: %1 = nn.negate %a
// CHECK-NEXT: %2 = nn.relu %1
// CHECK-NEXT: %y = nn.add %0, %2
// CHECK-NEXT: func.return %y
func.func @abs_to_relu_floats(%a: tensor<8xf32>) -> tensor<8xf32> {
  %y = nn.abs %a : tensor<8xf32>
  func.return %y : tensor<8xf32>
}

// -----

// CHECK-LABEL: @abs_to_relu_not_integers(
// CHECK-NEXT: %y = nn.abs %a
// CHECK-NEXT: func.return %y
func.func @abs_to_relu_not_integers(%a: tensor<8xi32>) -> tensor<8xi32> {
  %y = nn.abs %a : tensor<8xi32>
  func.return %y : tensor<8xi32>
}

// -----

// CHECK-LABEL: @or_equal_to_either_floats(
// CHECK-NEXT: %0 = nn.less %a, %b
// CHECK-NEXT: %1 = nn.equal %a, %b
// CHECK-NEXT: %y = nn.logical_or %0, %1
// CHECK-NEXT: func.return %y
func.func @or_equal_to_either_floats(%a: tensor<16xf32>, %b: tensor<16xf32>) -> tensor<16xi1> {
  %y = nn.less_equal %a, %b : tensor<16xi1>
  func.return %y : tensor<16xi1>
}

// -----

// CHECK-LABEL: @logic_to_arithmetic_all(
// CHECK-NEXT: %0 = nn.cast %a {to = f32}
// CHECK-NEXT: %1 = nn.cast %b {to = f32}
// CHECK-NEXT: %2 = nn.add %0, %1
// CHECK-NEXT: %3 = nn.cast %2 {to = i1}
// CHECK-NEXT: %4 = nn.cast %a {to = f32}
// CHECK-NEXT: %5 = nn.cast %b {to = f32}
// CHECK-NEXT: %6 = nn.multiply %4, %5
// CHECK-NEXT: %7 = nn.cast %6 {to = i1}
// CHECK-NEXT: %8 = nn.cast %3 {to = f32}
// CHECK-NEXT: %9 = nn.cast %7 {to = f32}
// CHECK-NEXT: %10 = nn.subtract %8, %9
// CHECK-NEXT: %11 = nn.cast %10 {to = i1}
// CHECK-NEXT: %12 = nn.cast %11 {to = f32}
// CHECK-NEXT: %13 = nn.constant dense<1.000000e+00> : tensor<f32>
// CHECK-NEXT: %14 = nn.subtract %13, %12
// CHECK-NEXT: %y = nn.cast %14 {to = i1}
// CHECK-NEXT: func.return %y
func.func @logic_to_arithmetic_all(%a: tensor<8xi1>, %b: tensor<8xi1>) -> tensor<8xi1> {
  %0 = nn.logical_or %a, %b : tensor<8xi1>
  %1 = nn.logical_and %a, %b : tensor<8xi1>
  %2 = nn.logical_xor %0, %1 : tensor<8xi1>
  %y = nn.logical_not %2 : tensor<8xi1>
  func.return %y : tensor<8xi1>
}

// -----

// CHECK-LABEL: @where_to_logic_booleans(
// CHECK-NEXT: %0 = nn.logical_not %c
// CHECK-NEXT: %1 = nn.logical_and %0, %b
// CHECK-NEXT: %2 = nn.logical_and %c, %a
// CHECK-NEXT: %y = nn.logical_or %2, %1
// CHECK-NEXT: func.return %y
func.func @where_to_logic_booleans(%c: tensor<8xi1>, %a: tensor<8xi1>, %b: tensor<8xi1>) -> tensor<8xi1> {
  %y = nn.where %c, %a, %b : tensor<8xi1>
  func.return %y : tensor<8xi1>
}

// -----

// CHECK-LABEL: @where_to_logic_not_floats(
// CHECK-NEXT: %y = nn.where %c, %a, %b
// CHECK-NEXT: func.return %y
func.func @where_to_logic_not_floats(%c: tensor<8xi1>, %a: tensor<8xf32>, %b: tensor<8xf32>) -> tensor<8xf32> {
  %y = nn.where %c, %a, %b : tensor<8xf32>
  func.return %y : tensor<8xf32>
}

// -----

// CHECK-LABEL: @clip_to_where_both(
// CHECK-NEXT: %0 = nn.constant dense<0.000000e+00> : tensor<f32>
// CHECK-NEXT: %1 = nn.constant dense<2.000000e+00> : tensor<f32>
// CHECK-NEXT: %2 = nn.less %a, %0
// CHECK-NEXT: %3 = nn.where %2, %0, %a
// CHECK-NEXT: %4 = nn.less %1, %3
// CHECK-NEXT: %y = nn.where %4, %1, %3
// CHECK-NEXT: func.return %y
func.func @clip_to_where_both(%a: tensor<16xf32>) -> tensor<16xf32> {
  %0 = nn.constant dense<0.000000e+00> : tensor<f32>
  %1 = nn.constant dense<2.000000e+00> : tensor<f32>
  %y = nn.clip %a, %0, %1 : tensor<16xf32>
  func.return %y : tensor<16xf32>
}

// -----

// CHECK-LABEL: @extreme_to_where_maximum(
// CHECK-NEXT: %0 = nn.equal %b, %b
// CHECK-NEXT: %1 = nn.where %0, %a, %b
// CHECK-NEXT: %2 = nn.less %a, %b
// CHECK-NEXT: %y = nn.where %2, %b, %1
// CHECK-NEXT: func.return %y
func.func @extreme_to_where_maximum(%a: tensor<8xf32>, %b: tensor<8xf32>) -> tensor<8xf32> {
  %y = nn.maximum %a, %b : tensor<8xf32>
  func.return %y : tensor<8xf32>
}

// -----

// CHECK-LABEL: @extreme_to_where_minimum(
// CHECK-NEXT: %0 = nn.constant dense<1> : tensor<i32>
// CHECK-NEXT: %1 = nn.less %0, %a
// CHECK-NEXT: %y = nn.where %1, %0, %a
// CHECK-NEXT: func.return %y
func.func @extreme_to_where_minimum(%a: tensor<8xi32>) -> tensor<8xi32> {
  %0 = nn.constant dense<1> : tensor<i32>
  %y = nn.minimum %0, %a : tensor<8xi32>
  func.return %y : tensor<8xi32>
}

// -----

// CHECK-LABEL: @relu_to_abs_not_unbounded(
// CHECK-NEXT: %y = nn.relu %a
// CHECK-NEXT: func.return %y
func.func @relu_to_abs_not_unbounded(%a: tensor<8xf32>) -> tensor<8xf32> {
  // expected-remark @+1 {{it would give NaN for minus infinity}}
  %y = nn.relu %a : tensor<8xf32>
  func.return %y : tensor<8xf32>
}

// -----

// CHECK-LABEL: @relu_to_abs_not_integers(
// CHECK-NEXT: %y = nn.relu %a
// CHECK-NEXT: func.return %y
func.func @relu_to_abs_not_integers(%a: tensor<8xi32>) -> tensor<8xi32> {
  %y = nn.relu %a : tensor<8xi32>
  func.return %y : tensor<8xi32>
}

// -----

// CHECK-LABEL: @leaky_relu_to_maximum_gentle(
// CHECK-NEXT: %0 = nn.constant dense<1.000000e-01> : tensor<f32>
// CHECK-NEXT: %1 = nn.multiply %a, %0
// CHECK-NEXT: %y = nn.maximum %a, %1
// CHECK-NEXT: func.return %y
func.func @leaky_relu_to_maximum_gentle(%a: tensor<16xf32>) -> tensor<16xf32> {
  %y = nn.leaky_relu %a {negative_slope = 1.000000e-01 : f32} : tensor<16xf32>
  func.return %y : tensor<16xf32>
}

// -----

// CHECK-LABEL: @leaky_relu_to_maximum_not_steep(
// CHECK-NEXT: %y = nn.leaky_relu %a {negative_slope = 2.000000e+00 : f32}
// CHECK-NEXT: func.return %y
func.func @leaky_relu_to_maximum_not_steep(%a: tensor<8xf32>) -> tensor<8xf32> {
  %y = nn.leaky_relu %a {negative_slope = 2.000000e+00 : f32} : tensor<8xf32>
  func.return %y : tensor<8xf32>
}

// -----

// CHECK-LABEL: @sigmoid_to_tanh_floats(
// CHECK-NEXT: %0 = nn.constant dense<5.000000e-01> : tensor<f32>
// CHECK-NEXT: %1 = nn.multiply %a, %0
// CHECK-NEXT: %2 = nn.tanh %1
// CHECK-NEXT: %3 = nn.constant dense<5.000000e-01> : tensor<f32>
// CHECK-NEXT: %4 = nn.multiply %2, %3
// CHECK-NEXT: %5 = nn.constant dense<5.000000e-01> : tensor<f32>
// CHECK-NEXT: %y = nn.add %4, %5
// CHECK-NEXT: func.return %y
func.func @sigmoid_to_tanh_floats(%a: tensor<8xf32>) -> tensor<8xf32> {
  %y = nn.sigmoid %a : tensor<8xf32>
  func.return %y : tensor<8xf32>
}

// -----

// CHECK-LABEL: @softmax_to_log_softmax_floats(
// CHECK-NEXT: %0 = nn.log_softmax %a {axis = 0 : i64}
// CHECK-NEXT: %y = nn.exp %0
// CHECK-NEXT: func.return %y
func.func @softmax_to_log_softmax_floats(%a: tensor<2x3xf32>) -> tensor<2x3xf32> {
  %y = nn.softmax %a {axis = 0 : i64} : tensor<2x3xf32>
  func.return %y : tensor<2x3xf32>
}

// -----

// CHECK-LABEL: @reduce_sum_to_product_mean(
// CHECK-NEXT: %0 = nn.transpose %a {perm = array<i64: 0, 2, 1>}
// CHECK-NEXT: %1 = nn.constant dense<3.3333334e-01> : tensor<3x1xf32>
// CHECK-NEXT: %2 = nn.matmul %0, %1
// CHECK-NEXT: %3 = nn.transpose %2 {perm = array<i64: 0, 2, 1>}
// CHECK-NEXT: %4 = nn.constant dense<5.000000e-01> : tensor<2x1xf32>
// CHECK-NEXT: %5 = nn.matmul %3, %4
// CHECK-NEXT: %6 = nn.constant dense<[1, 2]> : tensor<2xi64>
// CHECK-NEXT: %y = nn.squeeze %5, %6
// CHECK-NEXT: func.return %y
func.func @reduce_sum_to_product_mean(%a: tensor<?x3x2xf32, ["n"]>) -> tensor<?xf32, ["n"]> {
  %0 = nn.constant dense<[1, 2]> : tensor<2xi64>
  %y = nn.reduce_mean %a, %0 {keepdims = false} : tensor<?xf32, ["n"]>
  func.return %y : tensor<?xf32, ["n"]>
}

// -----

// CHECK-LABEL: @reduce_sum_to_product_not_dynamic(
// CHECK-NEXT: %0 = nn.constant dense<1> : tensor<1xi64>
// CHECK-NEXT: %y = nn.reduce_sum %a, %0
// CHECK-NEXT: func.return %y
func.func @reduce_sum_to_product_not_dynamic(%a: tensor<2x?xf32, ["n"]>) -> tensor<2x1xf32> {
  %0 = nn.constant dense<1> : tensor<1xi64>
  // expected-remark @+1 {{the new ops would not be valid: axis 1 of tensor<2x?xf32, ["n"]> has no fixed size}}
  %y = nn.reduce_sum %a, %0 : tensor<2x1xf32>
  func.return %y : tensor<2x1xf32>
}

// -----

// CHECK-LABEL: @reduce_max_to_pool_floats(
// CHECK-NEXT: %0 = nn.constant dense<[0, 2, 3, 1]> : tensor<4xi64>
// CHECK-NEXT: %1 = nn.reshape %a, %0
// CHECK-NEXT: %2 = nn.max_pool %1 {kernel_shape = array<i64: 3, 1>}
// CHECK-NEXT: %3 = nn.constant dense<[0, 2, 1]> : tensor<3xi64>
// CHECK-NEXT: %4 = nn.reshape %2, %3
// CHECK-NEXT: %5 = nn.constant dense<2> : tensor<1xi64>
// CHECK-NEXT: %y = nn.squeeze %4, %5
// CHECK-NEXT: func.return %y
func.func @reduce_max_to_pool_floats(%a: tensor<?x2x3xf32, ["n"]>) -> tensor<?x2xf32, ["n"]> {
  %0 = nn.constant dense<2> : tensor<1xi64>
  %y = nn.reduce_max %a, %0 {keepdims = false} : tensor<?x2xf32, ["n"]>
  func.return %y : tensor<?x2xf32, ["n"]>
}

// -----

// CHECK-LABEL: @reduce_max_to_pool_not_integers(
// CHECK-NEXT: %0 = nn.constant dense<1> : tensor<1xi64>
// CHECK-NEXT: %y = nn.reduce_max %a, %0
// CHECK-NEXT: func.return %y
func.func @reduce_max_to_pool_not_integers(%a: tensor<2x3xi32>) -> tensor<2x1xi32> {
  %0 = nn.constant dense<1> : tensor<1xi64>
  %y = nn.reduce_max %a, %0 : tensor<2x1xi32>
  func.return %y : tensor<2x1xi32>
}

// -----

// CHECK-LABEL: @global_pool_to_window_maximum(
// CHECK-NEXT: %y = nn.max_pool %a {kernel_shape = array<i64: 3, 3>}
// CHECK-NEXT: func.return %y
func.func @global_pool_to_window_maximum(%a: tensor<2x2x3x3xf32>) -> tensor<2x2x1x1xf32> {
  %y = nn.global_max_pool %a : tensor<2x2x1x1xf32>
  func.return %y : tensor<2x2x1x1xf32>
}

// -----

// CHECK-LABEL: @global_pool_to_window_not_dynamic(
// CHECK-NEXT: %y = nn.global_max_pool %a
// CHECK-NEXT: func.return %y
func.func @global_pool_to_window_not_dynamic(%a: tensor<2x2x?xf32, ["n"]>) -> tensor<2x2x1xf32> {
  // expected-remark @+1 {{the new ops would not be valid: axis 2 of tensor<2x2x?xf32, ["n"]> has no fixed size}}
  %y = nn.global_max_pool %a : tensor<2x2x1xf32>
  func.return %y : tensor<2x2x1xf32>
}

// -----

// CHECK-LABEL: @matmul_to_conv_floats(
// CHECK-NEXT: %0 = nn.transpose %b {perm = array<i64: 1, 0>}
// CHECK-NEXT: %1 = nn.constant dense<[2, 3]> : tensor<2xi64>
// CHECK-NEXT: %2 = nn.unsqueeze %0, %1
// CHECK-NEXT: %3 = nn.constant dense<[2, 3]> : tensor<2xi64>
// CHECK-NEXT: %4 = nn.unsqueeze %a, %3
// CHECK-NEXT: %5 = nn.conv %4, %2 {kernel_shape = array<i64: 1, 1>}
// CHECK-NEXT: %6 = nn.constant dense<[0, 4]> : tensor<2xi64>
// CHECK-NEXT: %y = nn.reshape %5, %6
// CHECK-NEXT: func.return %y
func.func @matmul_to_conv_floats(%a: tensor<?x3xf32, ["n"]>, %b: tensor<3x4xf32>) -> tensor<?x4xf32, ["n"]> {
  %y = nn.matmul %a, %b : tensor<?x4xf32, ["n"]>
  func.return %y : tensor<?x4xf32, ["n"]>
}

// -----

// CHECK-LABEL: @broadcast_to_multiply_fixed(
// CHECK-NEXT: %0 = nn.constant dense<1.000000e+00> : tensor<2x1x3xf32>
// CHECK-NEXT: %y = nn.multiply %a, %0
// CHECK-NEXT: func.return %y
func.func @broadcast_to_multiply_fixed(%a: tensor<4x1xf32>) -> tensor<2x4x3xf32> {
  %0 = nn.constant dense<[2, 4, 3]> : tensor<3xi64>
  %y = nn.broadcast %a, %0 : tensor<2x4x3xf32>
  func.return %y : tensor<2x4x3xf32>
}

// -----

// CHECK-LABEL: @broadcast_to_multiply_not_booleans(
// CHECK-NEXT: %0 = nn.constant dense<3> : tensor<1xi64>
// CHECK-NEXT: %y = nn.broadcast %a, %0
// CHECK-NEXT: func.return %y
func.func @broadcast_to_multiply_not_booleans(%a: tensor<1xi1>) -> tensor<3xi1> {
  %0 = nn.constant dense<3> : tensor<1xi64>
  %y = nn.broadcast %a, %0 : tensor<3xi1>
  func.return %y : tensor<3xi1>
}

// -----

// CHECK-LABEL: @fill_to_expand_zeros(
// CHECK-NEXT: %0 = nn.constant dense<0.000000e+00> : tensor<f32>
// CHECK-NEXT: %y = nn.broadcast %0, %s {mode = "bidirectional"}
// CHECK-NEXT: func.return %y
// INPUT: %s = [2, 3]
func.func @fill_to_expand_zeros(%s: tensor<2xi64>) -> tensor<?x?xf32> {
  %0 = nn.constant dense<0.000000e+00> : tensor<f32>
  %y = nn.broadcast %0, %s : tensor<?x?xf32>
  func.return %y : tensor<?x?xf32>
}

// -----

// CHECK-LABEL: @relu_to_abs_bounded(
// CHECK: %[[HALF:.*]] = nn.multiply %x
// CHECK-NEXT: %[[SIZE:.*]] = nn.abs %[[HALF]]
// CHECK-NEXT: %y = nn.add %[[HALF]], %[[SIZE]]
func.func @relu_to_abs_bounded(%a: tensor<8xf32>) -> tensor<8xf32> {
  %x = nn.sin %a : tensor<8xf32>
  %y = nn.relu %x : tensor<8xf32>
  func.return %y : tensor<8xf32>
}
