// RUN: planish-opt %s -p 'nn-decompose{enable=layer-norm-to-means,rms-norm-to-mean,batch-norm-to-affine,instance-norm-to-means,group-norm-to-instance-norm,mean-variance-norm-to-means,lp-norm-to-quotient,lrn-to-sums}' --split-input-file --verify-diagnostics --remarks | filecheck %s

// CHECK-LABEL: @layer_norm_to_means_statistics(
// CHECK-NEXT: %0 = nn.constant dense<[1, 2]> : tensor<2xi64>
// CHECK-NEXT: %z = nn.reduce_mean %a, %0
// CHECK-NEXT: %1 = nn.subtract %a, %z
// CHECK-NEXT: %2 = nn.multiply %1, %1
// CHECK-NEXT: %3 = nn.constant dense<[1, 2]> : tensor<2xi64>
// CHECK-NEXT: %4 = nn.reduce_mean %2, %3
// CHECK-NEXT: %5 = nn.constant dense<1.000000e-05> : tensor<f32>
// CHECK-NEXT: %6 = nn.add %4, %5
// CHECK-NEXT: %7 = nn.sqrt %6
// CHECK-NEXT: %8 = nn.divide %1, %7
// CHECK-NEXT: %9 = nn.multiply %8, %s
// CHECK-NEXT: %y = nn.add %9, %b
// CHECK-NEXT: %u = nn.reciprocal %7
// CHECK-NEXT: func.return %y, %z, %u
func.func @layer_norm_to_means_statistics(%a: tensor<?x3x4xf32, ["n"]>, %s: tensor<4xf32>, %b: tensor<4xf32>) -> (tensor<?x3x4xf32, ["n"]>, tensor<?x1x1xf32, ["n"]>, tensor<?x1x1xf32, ["n"]>) {
  %y, %z, %u = nn.layer_normalization %a, %s, %b {axis = 1 : i64} : tensor<?x3x4xf32, ["n"]>, tensor<?x1x1xf32, ["n"]>, tensor<?x1x1xf32, ["n"]>
  func.return %y, %z, %u : tensor<?x3x4xf32, ["n"]>, tensor<?x1x1xf32, ["n"]>, tensor<?x1x1xf32, ["n"]>
}

// -----

// CHECK-LABEL: @layer_norm_to_means_half(
// CHECK-NEXT: %0 = nn.cast %a {to = f32}
// CHECK-NEXT: %1 = nn.constant dense<-1> : tensor<1xi64>
// CHECK-NEXT: %2 = nn.reduce_mean %0, %1
// CHECK-NEXT: %3 = nn.subtract %0, %2
// CHECK-NEXT: %4 = nn.multiply %3, %3
// CHECK-NEXT: %5 = nn.constant dense<-1> : tensor<1xi64>
// CHECK-NEXT: %6 = nn.reduce_mean %4, %5
// CHECK-NEXT: %7 = nn.constant dense<1.000000e-05> : tensor<f32>
// CHECK-NEXT: %8 = nn.add %6, %7
// CHECK-NEXT: %9 = nn.sqrt %8
// CHECK-NEXT: %10 = nn.divide %3, %9
// CHECK-NEXT: %11 = nn.cast %10 {to = f16}
// CHECK-NEXT: %y = nn.multiply %11, %s
// CHECK-NEXT: func.return %y
// INPUT: %a = [1000, -2000, 30000, 5]
func.func @layer_norm_to_means_half(%a: tensor<4xf16>, %s: tensor<4xf16>) -> tensor<4xf16> {
  %y = nn.layer_normalization %a, %s : tensor<4xf16>
  func.return %y : tensor<4xf16>
}

// -----

// CHECK-LABEL: @rms_norm_to_mean_floats(
// CHECK-NEXT: %0 = nn.multiply %a, %a
// CHECK-NEXT: %1 = nn.constant dense<-1> : tensor<1xi64>
// CHECK-NEXT: %2 = nn.reduce_mean %0, %1
// CHECK-NEXT: %3 = nn.constant dense<1.000000e-05> : tensor<f32>
// CHECK-NEXT: %4 = nn.add %2, %3
// CHECK-NEXT: %5 = nn.sqrt %4
// CHECK-NEXT: %6 = nn.divide %a, %5
// CHECK-NEXT: %y = nn.multiply %6, %s
// CHECK-NEXT: func.return %y
func.func @rms_norm_to_mean_floats(%a: tensor<?x4xf32, ["n"]>, %s: tensor<4xf32>) -> tensor<?x4xf32, ["n"]> {
  %y = nn.rms_normalization %a, %s : tensor<?x4xf32, ["n"]>
  func.return %y : tensor<?x4xf32, ["n"]>
}

// -----

// CHECK-LABEL: @batch_norm_to_affine_constants(
// CHECK-NEXT: %0 = nn.constant
// CHECK-NEXT: %1 = nn.subtract %a, %0
// CHECK-NEXT: %2 = nn.constant
// CHECK-NEXT: %3 = nn.multiply %1, %2
// CHECK-NEXT: %4 = nn.constant
// CHECK-NEXT: %y = nn.add %3, %4
// CHECK-NEXT: func.return %y
func.func @batch_norm_to_affine_constants(%a: tensor<?x2x3xf32, ["n"]>) -> tensor<?x2x3xf32, ["n"]> {
  %0 = nn.constant dense<[1.000000e+00, 2.000000e+00]> : tensor<2xf32>
  %1 = nn.constant dense<[3.000000e+00, 4.000000e+00]> : tensor<2xf32>
  %2 = nn.constant dense<[5.000000e+00, 6.000000e+00]> : tensor<2xf32>
  %3 = nn.constant dense<[5.000000e-01, 2.000000e+00]> : tensor<2xf32>
  %y = nn.batch_normalization %a, %0, %1, %2, %3 : tensor<?x2x3xf32, ["n"]>
  func.return %y : tensor<?x2x3xf32, ["n"]>
}

// -----

// CHECK-LABEL: @instance_norm_to_means_floats(
// CHECK-NEXT: %0 = nn.constant dense<2> : tensor<1xi64>
// CHECK-NEXT: %1 = nn.reduce_mean %a, %0
// CHECK-NEXT: %2 = nn.subtract %a, %1
// CHECK-NEXT: %3 = nn.multiply %2, %2
// CHECK-NEXT: %4 = nn.constant dense<2> : tensor<1xi64>
// CHECK-NEXT: %5 = nn.reduce_mean %3, %4
// CHECK-NEXT: %6 = nn.constant dense<1.000000e-05> : tensor<f32>
// CHECK-NEXT: %7 = nn.add %5, %6
// CHECK-NEXT: %8 = nn.sqrt %7
// CHECK-NEXT: %9 = nn.divide %2, %8
// CHECK-NEXT: %10 = nn.constant dense<[2, 1]> : tensor<2xi64>
// CHECK-NEXT: %11 = nn.reshape %s, %10
// CHECK-NEXT: %12 = nn.multiply %9, %11
// CHECK-NEXT: %13 = nn.constant dense<[2, 1]> : tensor<2xi64>
// CHECK-NEXT: %14 = nn.reshape %b, %13
// CHECK-NEXT: %y = nn.add %12, %14
// CHECK-NEXT: func.return %y
func.func @instance_norm_to_means_floats(%a: tensor<?x2x5xf32, ["n"]>, %s: tensor<2xf32>, %b: tensor<2xf32>) -> tensor<?x2x5xf32, ["n"]> {
  %y = nn.instance_normalization %a, %s, %b : tensor<?x2x5xf32, ["n"]>
  func.return %y : tensor<?x2x5xf32, ["n"]>
}

// -----

// CHECK-LABEL: @instance_norm_to_means_not_no_space(
// CHECK-NEXT: %y = nn.instance_normalization %a, %s, %b
// CHECK-NEXT: func.return %y
func.func @instance_norm_to_means_not_no_space(%a: tensor<3x2xf32>, %s: tensor<2xf32>, %b: tensor<2xf32>) -> tensor<3x2xf32> {
  %y = nn.instance_normalization %a, %s, %b : tensor<3x2xf32>
  func.return %y : tensor<3x2xf32>
}

// -----

// CHECK-LABEL: @group_norm_to_instance_norm_fixed(
// CHECK-NEXT: %0 = nn.constant dense<[0, 2, 6]> : tensor<3xi64>
// CHECK-NEXT: %1 = nn.reshape %a, %0
// CHECK-NEXT: %2 = nn.constant dense<1.000000e+00> : tensor<2xf32>
// CHECK-NEXT: %3 = nn.constant dense<0.000000e+00> : tensor<2xf32>
// CHECK-NEXT: %4 = nn.instance_normalization %1, %2, %3
// CHECK-NEXT: %5 = nn.constant dense<[0, 4, 3]> : tensor<3xi64>
// CHECK-NEXT: %6 = nn.reshape %4, %5
// CHECK-NEXT: %7 = nn.constant dense<[4, 1]> : tensor<2xi64>
// CHECK-NEXT: %8 = nn.reshape %s, %7
// CHECK-NEXT: %9 = nn.multiply %6, %8
// CHECK-NEXT: %10 = nn.constant dense<[4, 1]> : tensor<2xi64>
// CHECK-NEXT: %11 = nn.reshape %b, %10
// CHECK-NEXT: %y = nn.add %9, %11
// CHECK-NEXT: func.return %y
func.func @group_norm_to_instance_norm_fixed(%a: tensor<?x4x3xf32, ["n"]>, %s: tensor<4xf32>, %b: tensor<4xf32>) -> tensor<?x4x3xf32, ["n"]> {
  %y = nn.group_normalization %a, %s, %b {num_groups = 2 : i64} : tensor<?x4x3xf32, ["n"]>
  func.return %y : tensor<?x4x3xf32, ["n"]>
}

// -----

// CHECK-LABEL: @group_norm_to_instance_norm_dynamic(
// CHECK-NEXT: %0 = nn.constant dense<[2, 2, -1]> : tensor<3xi64>
// CHECK-NEXT: %1 = nn.reshape %a, %0
// CHECK-NEXT: %2 = nn.constant dense<1.000000e+00> : tensor<2xf32>
// CHECK-NEXT: %3 = nn.constant dense<0.000000e+00> : tensor<2xf32>
// CHECK-NEXT: %4 = nn.instance_normalization %1, %2, %3
// CHECK-NEXT: %5 = nn.shape_of %a
// CHECK-NEXT: %6 = nn.reshape %4, %5
// CHECK-NEXT: %7 = nn.constant dense<[4, 1]> : tensor<2xi64>
// CHECK-NEXT: %8 = nn.reshape %s, %7
// CHECK-NEXT: %9 = nn.multiply %6, %8
// CHECK-NEXT: %10 = nn.constant dense<[4, 1]> : tensor<2xi64>
// CHECK-NEXT: %11 = nn.reshape %b, %10
// CHECK-NEXT: %y = nn.add %9, %11
// CHECK-NEXT: func.return %y
func.func @group_norm_to_instance_norm_dynamic(%a: tensor<2x4x?xf32, ["n"]>, %s: tensor<4xf32>, %b: tensor<4xf32>) -> tensor<2x4x?xf32, ["n"]> {
  %y = nn.group_normalization %a, %s, %b {num_groups = 2 : i64} : tensor<2x4x?xf32, ["n"]>
  func.return %y : tensor<2x4x?xf32, ["n"]>
}

// -----

// CHECK-LABEL: @mean_variance_norm_to_means_floats(
// CHECK-NEXT: %0 = nn.constant dense<[0, 2, 3]> : tensor<3xi64>
// CHECK-NEXT: %1 = nn.reduce_mean %a, %0
// CHECK-NEXT: %2 = nn.subtract %a, %1
// CHECK-NEXT: %3 = nn.multiply %2, %2
// CHECK-NEXT: %4 = nn.constant dense<[0, 2, 3]> : tensor<3xi64>
// CHECK-NEXT: %5 = nn.reduce_mean %3, %4
// CHECK-NEXT: %6 = nn.sqrt %5
// CHECK-NEXT: %7 = nn.constant dense<1.000000e-09> : tensor<f32>
// CHECK-NEXT: %8 = nn.add %6, %7
// CHECK-NEXT: %y = nn.divide %2, %8
// CHECK-NEXT: func.return %y
func.func @mean_variance_norm_to_means_floats(%a: tensor<2x3x2x2xf32>) -> tensor<2x3x2x2xf32> {
  %y = nn.mean_variance_normalization %a : tensor<2x3x2x2xf32>
  func.return %y : tensor<2x3x2x2xf32>
}

// -----

// CHECK-LABEL: @lp_norm_to_quotient_zeros(
// CHECK-NEXT: %0 = nn.constant dense<-1> : tensor<1xi64>
// CHECK-NEXT: %1 = nn.reduce_l2 %a, %0
// CHECK-NEXT: %2 = nn.constant dense<1.1754944e-38> : tensor<f32>
// CHECK-NEXT: %3 = nn.maximum %1, %2
// CHECK-NEXT: %y = nn.divide %a, %3
// CHECK-NEXT: func.return %y
// INPUT: %a = [[3, -4], [0, 0]]
func.func @lp_norm_to_quotient_zeros(%a: tensor<2x2xf32>) -> tensor<2x2xf32> {
  %y = nn.lp_normalization %a : tensor<2x2xf32>
  func.return %y : tensor<2x2xf32>
}

// -----

// CHECK-LABEL: @lrn_to_sums_floats(
// CHECK-NEXT: %0 = nn.multiply %a, %a
// CHECK-NEXT: %1 = nn.constant dense<[0, 0, 0, 0, 1, 0]> : tensor<6xi64>
// CHECK-NEXT: %2 = nn.pad %0, %1
// CHECK-NEXT: %3 = nn.constant dense<0> : tensor<1xi64>
// CHECK-NEXT: %4 = nn.constant dense<4> : tensor<1xi64>
// CHECK-NEXT: %5 = nn.constant dense<1> : tensor<1xi64>
// CHECK-NEXT: %6 = nn.slice %2, %3, %4, %5
// CHECK-NEXT: %7 = nn.constant dense<1> : tensor<1xi64>
// CHECK-NEXT: %8 = nn.constant dense<5> : tensor<1xi64>
// CHECK-NEXT: %9 = nn.constant dense<1> : tensor<1xi64>
// CHECK-NEXT: %10 = nn.slice %2, %7, %8, %9
// CHECK-NEXT: %11 = nn.add %6, %10
// CHECK-NEXT: %12 = nn.constant dense<2.500000e-01> : tensor<f32>
// CHECK-NEXT: %13 = nn.multiply %11, %12
// CHECK-NEXT: %14 = nn.constant dense<1.000000e+00> : tensor<f32>
// CHECK-NEXT: %15 = nn.add %13, %14
// CHECK-NEXT: %16 = nn.constant dense<-7.500000e-01> : tensor<f32>
// CHECK-NEXT: %17 = nn.power %15, %16
// CHECK-NEXT: %y = nn.multiply %a, %17
// CHECK-NEXT: func.return %y
func.func @lrn_to_sums_floats(%a: tensor<?x4x2xf32, ["n"]>) -> tensor<?x4x2xf32, ["n"]> {
  %y = nn.lrn %a {size = 2 : i64, alpha = 5.000000e-01 : f32} : tensor<?x4x2xf32, ["n"]>
  func.return %y : tensor<?x4x2xf32, ["n"]>
}
