// RUN: planish-opt %s -p 'nn-decompose{enable=reduce-mean-to-sum,reduce-sum-to-mean,norm-to-sum,log-sum-exp-to-sum,mirror-reduction,cum-sum-to-product,global-pool-to-reduction,average-pool-to-conv}' --split-input-file --verify-diagnostics --remarks | filecheck %s

// CHECK-LABEL: @reduce_mean_to_sum_dynamic(
// CHECK-NEXT: %0 = nn.constant dense<[1, 2]> : tensor<2xi64>
// CHECK-NEXT: %1 = nn.reduce_sum %a, %0 {keepdims = false}
// CHECK-NEXT: %2 = nn.shape_of %a
// CHECK-NEXT: %3 = nn.constant dense<1> : tensor<i64>
// CHECK-NEXT: %4 = nn.gather %2, %3
// CHECK-NEXT: %5 = nn.constant dense<3> : tensor<i64>
// CHECK-NEXT: %6 = nn.multiply %4, %5
// CHECK-NEXT: %7 = nn.cast %6 {to = f32}
// CHECK-NEXT: %y = nn.divide %1, %7
// CHECK-NEXT: func.return %y
func.func @reduce_mean_to_sum_dynamic(%a: tensor<2x?x3xf32, ["n"]>) -> tensor<2xf32> {
  %0 = nn.constant dense<[1, 2]> : tensor<2xi64>
  %y = nn.reduce_mean %a, %0 {keepdims = false} : tensor<2xf32>
  func.return %y : tensor<2xf32>
}

// -----

// CHECK-LABEL: @reduce_mean_to_sum_not_half(
// CHECK-NEXT: %0 = nn.constant dense<1> : tensor<1xi64>
// CHECK-NEXT: %y = nn.reduce_mean %a, %0
// CHECK-NEXT: func.return %y
func.func @reduce_mean_to_sum_not_half(%a: tensor<2x3xf16>) -> tensor<2x1xf16> {
  %0 = nn.constant dense<1> : tensor<1xi64>
  // expected-remark @+1 {{the sum may overflow}}
  %y = nn.reduce_mean %a, %0 : tensor<2x1xf16>
  func.return %y : tensor<2x1xf16>
}

// -----

// CHECK-LABEL: @reduce_sum_to_mean_floats(
// CHECK-NEXT: %0 = nn.constant dense<1> : tensor<1xi64>
// CHECK-NEXT: %1 = nn.reduce_mean %a, %0
// CHECK-NEXT: %2 = nn.constant dense<3.000000e+00> : tensor<f32>
// CHECK-NEXT: %y = nn.multiply %1, %2
// CHECK-NEXT: func.return %y
func.func @reduce_sum_to_mean_floats(%a: tensor<?x3xf32, ["n"]>) -> tensor<?x1xf32, ["n"]> {
  %0 = nn.constant dense<1> : tensor<1xi64>
  %y = nn.reduce_sum %a, %0 : tensor<?x1xf32, ["n"]>
  func.return %y : tensor<?x1xf32, ["n"]>
}

// -----

// CHECK-LABEL: @reduce_sum_to_mean_not_integers(
// CHECK-NEXT: %0 = nn.constant dense<1> : tensor<1xi64>
// CHECK-NEXT: %y = nn.reduce_sum %a, %0
// CHECK-NEXT: func.return %y
func.func @reduce_sum_to_mean_not_integers(%a: tensor<2x3xi32>) -> tensor<2x1xi32> {
  %0 = nn.constant dense<1> : tensor<1xi64>
  %y = nn.reduce_sum %a, %0 : tensor<2x1xi32>
  func.return %y : tensor<2x1xi32>
}

// -----

// CHECK-LABEL: @reduce_sum_to_mean_not_maybe_empty(
// CHECK-NEXT: %0 = nn.constant dense<1> : tensor<1xi64>
// CHECK-NEXT: %y = nn.reduce_sum %a, %0
// CHECK-NEXT: func.return %y
func.func @reduce_sum_to_mean_not_maybe_empty(%a: tensor<2x?xf32, ["n"]>) -> tensor<2x1xf32> {
  %0 = nn.constant dense<1> : tensor<1xi64>
  %y = nn.reduce_sum %a, %0 : tensor<2x1xf32>
  func.return %y : tensor<2x1xf32>
}

// -----

// CHECK-LABEL: @norm_to_sum_l1(
// CHECK-NEXT: %0 = nn.constant dense<1> : tensor<1xi64>
// CHECK-NEXT: %1 = nn.abs %a
// CHECK-NEXT: %y = nn.reduce_sum %1, %0
// CHECK-NEXT: func.return %y
func.func @norm_to_sum_l1(%a: tensor<2x3xf32>) -> tensor<2x1xf32> {
  %0 = nn.constant dense<1> : tensor<1xi64>
  %y = nn.reduce_l1 %a, %0 : tensor<2x1xf32>
  func.return %y : tensor<2x1xf32>
}

// -----

// CHECK-LABEL: @norm_to_sum_l2(
// CHECK-NEXT: %0 = nn.multiply %a, %a
// CHECK-NEXT: %1 = nn.reduce_sum %0
// CHECK-NEXT: %y = nn.sqrt %1
// CHECK-NEXT: func.return %y
func.func @norm_to_sum_l2(%a: tensor<2x3xf32>) -> tensor<1x1xf32> {
  %y = nn.reduce_l2 %a : tensor<1x1xf32>
  func.return %y : tensor<1x1xf32>
}

// -----

// CHECK-LABEL: @norm_to_sum_squares(
// CHECK-NEXT: %0 = nn.constant dense<0> : tensor<1xi64>
// CHECK-NEXT: %1 = nn.multiply %a, %a
// CHECK-NEXT: %y = nn.reduce_sum %1, %0
// CHECK-NEXT: func.return %y
func.func @norm_to_sum_squares(%a: tensor<2x3xi32>) -> tensor<1x3xi32> {
  %0 = nn.constant dense<0> : tensor<1xi64>
  %y = nn.reduce_sum_square %a, %0 : tensor<1x3xi32>
  func.return %y : tensor<1x3xi32>
}

// -----

// CHECK-LABEL: @norm_to_sum_log(
// CHECK-NEXT: %0 = nn.constant dense<1> : tensor<1xi64>
// CHECK-NEXT: %1 = nn.reduce_sum %a, %0
// CHECK-NEXT: %y = nn.log %1
// CHECK-NEXT: func.return %y
func.func @norm_to_sum_log(%a: tensor<2x3xf32>) -> tensor<2x1xf32> {
  %0 = nn.constant dense<1> : tensor<1xi64>
  %y = nn.reduce_log_sum %a, %0 : tensor<2x1xf32>
  func.return %y : tensor<2x1xf32>
}

// -----

// CHECK-LABEL: @norm_to_sum_not_integer_root(
// CHECK-NEXT: %y = nn.reduce_l2 %a
// CHECK-NEXT: func.return %y
func.func @norm_to_sum_not_integer_root(%a: tensor<2x3xi32>) -> tensor<1x1xi32> {
  %y = nn.reduce_l2 %a : tensor<1x1xi32>
  func.return %y : tensor<1x1xi32>
}

// -----

// CHECK-LABEL: @log_sum_exp_to_sum_large(
// CHECK-NEXT: %0 = nn.constant dense<1> : tensor<1xi64>
// CHECK-NEXT: %1 = nn.reduce_max %a, %0
// CHECK-NEXT: %2 = nn.constant dense<-3.4028235e+38> : tensor<f32>
// CHECK-NEXT: %3 = nn.constant dense<3.4028235e+38> : tensor<f32>
// CHECK-NEXT: %4 = nn.clip %1, %2, %3
// CHECK-NEXT: %5 = nn.subtract %a, %4
// CHECK-NEXT: %6 = nn.exp %5
// CHECK-NEXT: %7 = nn.reduce_sum %6, %0
// CHECK-NEXT: %8 = nn.log %7
// CHECK-NEXT: %9 = nn.add %8, %4
// CHECK-NEXT: %10 = nn.constant dense<1> : tensor<1xi64>
// CHECK-NEXT: %y = nn.squeeze %9, %10
// CHECK-NEXT: func.return %y
// INPUT: %a = [[1000, 1001], [-1000, -1e999]]
func.func @log_sum_exp_to_sum_large(%a: tensor<2x2xf32>) -> tensor<2xf32> {
  %0 = nn.constant dense<1> : tensor<1xi64>
  %y = nn.reduce_log_sum_exp %a, %0 {keepdims = false} : tensor<2xf32>
  func.return %y : tensor<2xf32>
}

// -----

// CHECK-LABEL: @log_sum_exp_to_sum_not_half(
// CHECK-NEXT: %y = nn.reduce_log_sum_exp %a
// CHECK-NEXT: func.return %y
func.func @log_sum_exp_to_sum_not_half(%a: tensor<2x3xf16>) -> tensor<1x1xf16> {
  %y = nn.reduce_log_sum_exp %a : tensor<1x1xf16>
  func.return %y : tensor<1x1xf16>
}

// -----

// CHECK-LABEL: @mirror_reduction_maximum(
// CHECK-NEXT: %0 = nn.constant dense<1> : tensor<1xi64>
// CHECK-NEXT: %1 = nn.negate %a
// CHECK-NEXT: %2 = nn.reduce_min %1, %0
// CHECK-NEXT: %y = nn.negate %2
// CHECK-NEXT: func.return %y
func.func @mirror_reduction_maximum(%a: tensor<2x3xf32>) -> tensor<2x1xf32> {
  %0 = nn.constant dense<1> : tensor<1xi64>
  %y = nn.reduce_max %a, %0 : tensor<2x1xf32>
  func.return %y : tensor<2x1xf32>
}

// -----

// CHECK-LABEL: @mirror_reduction_index(
// CHECK-NEXT: %0 = nn.negate %a
// CHECK-NEXT: %y = nn.arg_max %0 {axis = 1 : i64}
// CHECK-NEXT: func.return %y
func.func @mirror_reduction_index(%a: tensor<2x3xf32>) -> tensor<2x1xi64> {
  %y = nn.arg_min %a {axis = 1 : i64} : tensor<2x1xi64>
  func.return %y : tensor<2x1xi64>
}

// -----

// CHECK-LABEL: @mirror_reduction_not_integers(
// CHECK-NEXT: %0 = nn.constant dense<1> : tensor<1xi64>
// CHECK-NEXT: %y = nn.reduce_max %a, %0
// CHECK-NEXT: func.return %y
func.func @mirror_reduction_not_integers(%a: tensor<2x3xi32>) -> tensor<2x1xi32> {
  %0 = nn.constant dense<1> : tensor<1xi64>
  %y = nn.reduce_max %a, %0 : tensor<2x1xi32>
  func.return %y : tensor<2x1xi32>
}

// -----

// CHECK-LABEL: @cum_sum_to_product_reversed(
// CHECK-NEXT: %0 = nn.constant
// CHECK-NEXT: %1 = nn.transpose %a {perm = array<i64: 1, 0>}
// CHECK-NEXT: %2 = nn.matmul %1, %0
// CHECK-NEXT: %y = nn.transpose %2 {perm = array<i64: 1, 0>}
// CHECK-NEXT: func.return %y
func.func @cum_sum_to_product_reversed(%a: tensor<3x?xf32, ["n"]>) -> tensor<3x?xf32, ["n"]> {
  %0 = nn.constant dense<0> : tensor<i64>
  %y = nn.cum_sum %a, %0 {reverse = true, exclusive = true} : tensor<3x?xf32, ["n"]>
  func.return %y : tensor<3x?xf32, ["n"]>
}

// -----

// CHECK-LABEL: @cum_sum_to_product_not_long(
// CHECK-NEXT: %0 = nn.constant dense<0> : tensor<i64>
// CHECK-NEXT: %y = nn.cum_sum %a, %0
// CHECK-NEXT: func.return %y
func.func @cum_sum_to_product_not_long(%a: tensor<2000xf32>) -> tensor<2000xf32> {
  %0 = nn.constant dense<0> : tensor<i64>
  // expected-remark @+1 {{the triangle would be large}}
  %y = nn.cum_sum %a, %0 : tensor<2000xf32>
  func.return %y : tensor<2000xf32>
}

// -----

// CHECK-LABEL: @cum_sum_to_product_not_variable_axis(
// CHECK-NEXT: %y = nn.cum_sum %a, %b
// CHECK-NEXT: func.return %y
func.func @cum_sum_to_product_not_variable_axis(%a: tensor<2x3xf32>, %b: tensor<i64>) -> tensor<2x3xf32> {
  // expected-remark @+1 {{the axis is not constant}}
  %y = nn.cum_sum %a, %b : tensor<2x3xf32>
  func.return %y : tensor<2x3xf32>
}

// -----

// CHECK-LABEL: @global_pool_to_reduction_average(
// CHECK-NEXT: %0 = nn.constant dense<2> : tensor<1xi64>
// CHECK-NEXT: %y = nn.reduce_mean %a, %0
// CHECK-NEXT: func.return %y
func.func @global_pool_to_reduction_average(%a: tensor<?x2x3xf32, ["n"]>) -> tensor<?x2x1xf32, ["n"]> {
  %y = nn.global_average_pool %a : tensor<?x2x1xf32, ["n"]>
  func.return %y : tensor<?x2x1xf32, ["n"]>
}

// -----

// CHECK-LABEL: @global_pool_to_reduction_norm(
// CHECK-NEXT: %0 = nn.abs %a
// CHECK-NEXT: %1 = nn.constant dense<3.000000e+00> : tensor<f32>
// CHECK-NEXT: %2 = nn.power %0, %1
// CHECK-NEXT: %3 = nn.constant dense<2> : tensor<1xi64>
// CHECK-NEXT: %4 = nn.reduce_sum %2, %3
// CHECK-NEXT: %5 = nn.constant dense<3.3333334e-01> : tensor<f32>
// CHECK-NEXT: %y = nn.power %4, %5
// CHECK-NEXT: func.return %y
func.func @global_pool_to_reduction_norm(%a: tensor<?x2x3xf32, ["n"]>) -> tensor<?x2x1xf32, ["n"]> {
  %y = nn.global_lp_pool %a {p = 3 : i64} : tensor<?x2x1xf32, ["n"]>
  func.return %y : tensor<?x2x1xf32, ["n"]>
}

// -----

// CHECK-LABEL: @global_pool_to_reduction_not_no_space(
// CHECK-NEXT: %y = nn.global_max_pool %a
// CHECK-NEXT: func.return %y
func.func @global_pool_to_reduction_not_no_space(%a: tensor<2x3xf32>) -> tensor<2x3xf32> {
  %y = nn.global_max_pool %a : tensor<2x3xf32>
  func.return %y : tensor<2x3xf32>
}

// -----

// CHECK-LABEL: @average_pool_to_conv_strided(
// CHECK-NEXT: %0 = nn.constant dense<5.000000e-01> : tensor<2x1x2xf32>
// CHECK-NEXT: %y = nn.conv %a, %0 {group = 2 : i64, kernel_shape = array<i64: 2>, strides = array<i64: 2>, pads = array<i64: 1, 0>}
// CHECK-NEXT: func.return %y
func.func @average_pool_to_conv_strided(%a: tensor<1x2x5xf32>) -> tensor<1x2x3xf32> {
  %y = nn.average_pool %a {kernel_shape = array<i64: 2>, strides = array<i64: 2>, pads = array<i64: 1, 0>, count_include_pad = true} : tensor<1x2x3xf32>
  func.return %y : tensor<1x2x3xf32>
}

// -----

// CHECK-LABEL: @average_pool_to_conv_not_uneven(
// CHECK-NEXT: %y = nn.average_pool %a {kernel_shape = array<i64: 2>, pads = array<i64: 1, 0>}
// CHECK-NEXT: func.return %y
func.func @average_pool_to_conv_not_uneven(%a: tensor<1x2x5xf32>) -> tensor<1x2x5xf32> {
  // expected-remark @+1 {{its windows do not all count the same number of elements}}
  %y = nn.average_pool %a {kernel_shape = array<i64: 2>, pads = array<i64: 1, 0>} : tensor<1x2x5xf32>
  func.return %y : tensor<1x2x5xf32>
}
