// RUN: planish-opt %s --split-input-file -p convert-stablehlo-to-nn | filecheck %s

// CHECK-LABEL: @range_check(
// CHECK: nn.clip
// CHECK: nn.equal
// CHECK-NOT: nn.logical_and
// CHECK: return
func.func @range_check(%arg0: tensor<5xf32>, %arg1: tensor<2xi32>) -> tensor<2xf32> {
  %0 = "func.call"(%arg0, %arg1) <{callee = @_take}> : (tensor<5xf32>, tensor<2xi32>) -> tensor<2xf32>
  func.return %0 : tensor<2xf32>
}
func.func private @_take(%arg0: tensor<5xf32>, %arg1: tensor<2xi32>) -> tensor<2xf32> {
  %0 = "stablehlo.constant"() <{value = dense<0> : tensor<i32>}> : () -> tensor<i32>
  %1 = "stablehlo.broadcast_in_dim"(%0) <{broadcast_dimensions = array<i64>}> : (tensor<i32>) -> tensor<2xi32>
  %2 = "stablehlo.compare"(%arg1, %1) <{compare_type = #stablehlo<comparison_type SIGNED>, comparison_direction = #stablehlo<comparison_direction LT>}> : (tensor<2xi32>, tensor<2xi32>) -> tensor<2xi1>
  %3 = "stablehlo.constant"() <{value = dense<5> : tensor<i32>}> : () -> tensor<i32>
  %4 = "stablehlo.broadcast_in_dim"(%3) <{broadcast_dimensions = array<i64>}> : (tensor<i32>) -> tensor<2xi32>
  %5 = "stablehlo.add"(%arg1, %4) : (tensor<2xi32>, tensor<2xi32>) -> tensor<2xi32>
  %6 = "func.call"(%2, %5, %arg1) <{callee = @_where}> : (tensor<2xi1>, tensor<2xi32>, tensor<2xi32>) -> tensor<2xi32>
  %7 = "stablehlo.broadcast_in_dim"(%6) <{broadcast_dimensions = array<i64: 0>}> : (tensor<2xi32>) -> tensor<2x1xi32>
  %8 = "stablehlo.constant"() <{value = dense<4> : tensor<1xi32>}> : () -> tensor<1xi32>
  %9 = "stablehlo.constant"() <{value = dense<0> : tensor<i32>}> : () -> tensor<i32>
  %10 = "stablehlo.broadcast_in_dim"(%9) <{broadcast_dimensions = array<i64>}> : (tensor<i32>) -> tensor<2x1xi32>
  %11 = "stablehlo.compare"(%7, %10) <{compare_type = #stablehlo<comparison_type SIGNED>, comparison_direction = #stablehlo<comparison_direction GE>}> : (tensor<2x1xi32>, tensor<2x1xi32>) -> tensor<2x1xi1>
  %12 = "stablehlo.broadcast_in_dim"(%8) <{broadcast_dimensions = array<i64: 1>}> : (tensor<1xi32>) -> tensor<1x1xi32>
  %13 = "stablehlo.broadcast_in_dim"(%12) <{broadcast_dimensions = array<i64: 0, 1>}> : (tensor<1x1xi32>) -> tensor<2x1xi32>
  %14 = "stablehlo.compare"(%7, %13) <{compare_type = #stablehlo<comparison_type SIGNED>, comparison_direction = #stablehlo<comparison_direction LE>}> : (tensor<2x1xi32>, tensor<2x1xi32>) -> tensor<2x1xi1>
  %15 = "stablehlo.and"(%11, %14) : (tensor<2x1xi1>, tensor<2x1xi1>) -> tensor<2x1xi1>
  %16 = "stablehlo.constant"() <{value = dense<true> : tensor<i1>}> : () -> tensor<i1>
  %17 = "stablehlo.reduce"(%15, %16) <{dimensions = array<i64: 1>}> ({
  ^bb0(%arg2: tensor<i1>, %arg3: tensor<i1>):
    %22 = "stablehlo.and"(%arg2, %arg3) : (tensor<i1>, tensor<i1>) -> tensor<i1>
    "stablehlo.return"(%22) : (tensor<i1>) -> ()
  }) : (tensor<2x1xi1>, tensor<i1>) -> tensor<2xi1>
  %18 = "stablehlo.gather"(%arg0, %7) <{dimension_numbers = #stablehlo.gather<collapsed_slice_dims = [0], start_index_map = [0], index_vector_dim = 1>, indices_are_sorted = false, slice_sizes = array<i64: 1>}> : (tensor<5xf32>, tensor<2x1xi32>) -> tensor<2xf32>
  %19 = "stablehlo.constant"() <{value = dense<0x7FC00000> : tensor<f32>}> : () -> tensor<f32>
  %20 = "stablehlo.broadcast_in_dim"(%19) <{broadcast_dimensions = array<i64>}> : (tensor<f32>) -> tensor<2xf32>
  %21 = "stablehlo.select"(%17, %18, %20) : (tensor<2xi1>, tensor<2xf32>, tensor<2xf32>) -> tensor<2xf32>
  func.return %21 : tensor<2xf32>
}
func.func private @_where(%arg0: tensor<2xi1>, %arg1: tensor<2xi32>, %arg2: tensor<2xi32>) -> tensor<2xi32> {
  %0 = "stablehlo.select"(%arg0, %arg1, %arg2) : (tensor<2xi1>, tensor<2xi32>, tensor<2xi32>) -> tensor<2xi32>
  func.return %0 : tensor<2xi32>
}

// -----

// CHECK-LABEL: @range_check_of_a_plain_index(
// CHECK: nn.logical_and
func.func @range_check_of_a_plain_index(%arg0: tensor<2xi32>) -> tensor<2xi1> {
  %0 = "stablehlo.constant"() <{value = dense<0> : tensor<i32>}> : () -> tensor<i32>
  %1 = "stablehlo.broadcast_in_dim"(%0) <{broadcast_dimensions = array<i64>}> : (tensor<i32>) -> tensor<2xi32>
  %2 = "stablehlo.compare"(%arg0, %1) <{compare_type = #stablehlo<comparison_type SIGNED>, comparison_direction = #stablehlo<comparison_direction GE>}> : (tensor<2xi32>, tensor<2xi32>) -> tensor<2xi1>
  %3 = "stablehlo.constant"() <{value = dense<4> : tensor<i32>}> : () -> tensor<i32>
  %4 = "stablehlo.broadcast_in_dim"(%3) <{broadcast_dimensions = array<i64>}> : (tensor<i32>) -> tensor<2xi32>
  %5 = "stablehlo.compare"(%arg0, %4) <{compare_type = #stablehlo<comparison_type SIGNED>, comparison_direction = #stablehlo<comparison_direction LE>}> : (tensor<2xi32>, tensor<2xi32>) -> tensor<2xi1>
  %6 = "stablehlo.and"(%2, %5) : (tensor<2xi1>, tensor<2xi1>) -> tensor<2xi1>
  func.return %6 : tensor<2xi1>
}

// -----

// CHECK-LABEL: @softmax(
// CHECK: nn.reduce_max
// CHECK-NOT: nn.reduce_l1
// CHECK: nn.exp
func.func @softmax(%arg0: tensor<2x4xf32>) -> tensor<2x4xf32> {
  %0 = "stablehlo.constant"() <{value = dense<0xFF800000> : tensor<f32>}> : () -> tensor<f32>
  %1 = "stablehlo.reduce"(%arg0, %0) <{dimensions = array<i64: 1>}> ({
  ^bb0(%arg3: tensor<f32>, %arg4: tensor<f32>):
    %12 = "stablehlo.maximum"(%arg3, %arg4) : (tensor<f32>, tensor<f32>) -> tensor<f32>
    "stablehlo.return"(%12) : (tensor<f32>) -> ()
  }) : (tensor<2x4xf32>, tensor<f32>) -> tensor<2xf32>
  %2 = "stablehlo.broadcast_in_dim"(%1) <{broadcast_dimensions = array<i64: 0>}> : (tensor<2xf32>) -> tensor<2x1xf32>
  %3 = "stablehlo.broadcast_in_dim"(%2) <{broadcast_dimensions = array<i64: 0, 1>}> : (tensor<2x1xf32>) -> tensor<2x4xf32>
  %4 = "stablehlo.subtract"(%arg0, %3) : (tensor<2x4xf32>, tensor<2x4xf32>) -> tensor<2x4xf32>
  %5 = "stablehlo.exponential"(%4) : (tensor<2x4xf32>) -> tensor<2x4xf32>
  %6 = "stablehlo.constant"() <{value = dense<0.000000e+00> : tensor<f32>}> : () -> tensor<f32>
  %7 = "stablehlo.reduce"(%5, %6) <{dimensions = array<i64: 1>}> ({
  ^bb0(%arg1: tensor<f32>, %arg2: tensor<f32>):
    %11 = "stablehlo.add"(%arg1, %arg2) : (tensor<f32>, tensor<f32>) -> tensor<f32>
    "stablehlo.return"(%11) : (tensor<f32>) -> ()
  }) : (tensor<2x4xf32>, tensor<f32>) -> tensor<2xf32>
  %8 = "stablehlo.broadcast_in_dim"(%7) <{broadcast_dimensions = array<i64: 0>}> : (tensor<2xf32>) -> tensor<2x1xf32>
  %9 = "stablehlo.broadcast_in_dim"(%8) <{broadcast_dimensions = array<i64: 0, 1>}> : (tensor<2x1xf32>) -> tensor<2x4xf32>
  %10 = "stablehlo.divide"(%5, %9) : (tensor<2x4xf32>, tensor<2x4xf32>) -> tensor<2x4xf32>
  func.return %10 : tensor<2x4xf32>
}

// -----

// ONNX's runtimes may skip a NaN in ReduceMax, and only the sum would bring it back.
// CHECK-LABEL: @power_is_a_result(
// CHECK: nn.reduce_l1
func.func @power_is_a_result(%arg0: tensor<2x4xf32>) -> (tensor<2x4xf32>, tensor<2x4xf32>) {
  %0 = "stablehlo.constant"() <{value = dense<0xFF800000> : tensor<f32>}> : () -> tensor<f32>
  %1 = "stablehlo.reduce"(%arg0, %0) <{dimensions = array<i64: 1>}> ({
  ^bb0(%arg3: tensor<f32>, %arg4: tensor<f32>):
    %12 = "stablehlo.maximum"(%arg3, %arg4) : (tensor<f32>, tensor<f32>) -> tensor<f32>
    "stablehlo.return"(%12) : (tensor<f32>) -> ()
  }) : (tensor<2x4xf32>, tensor<f32>) -> tensor<2xf32>
  %2 = "stablehlo.broadcast_in_dim"(%1) <{broadcast_dimensions = array<i64: 0>}> : (tensor<2xf32>) -> tensor<2x1xf32>
  %3 = "stablehlo.broadcast_in_dim"(%2) <{broadcast_dimensions = array<i64: 0, 1>}> : (tensor<2x1xf32>) -> tensor<2x4xf32>
  %4 = "stablehlo.subtract"(%arg0, %3) : (tensor<2x4xf32>, tensor<2x4xf32>) -> tensor<2x4xf32>
  %5 = "stablehlo.exponential"(%4) : (tensor<2x4xf32>) -> tensor<2x4xf32>
  %6 = "stablehlo.constant"() <{value = dense<0.000000e+00> : tensor<f32>}> : () -> tensor<f32>
  %7 = "stablehlo.reduce"(%5, %6) <{dimensions = array<i64: 1>}> ({
  ^bb0(%arg1: tensor<f32>, %arg2: tensor<f32>):
    %11 = "stablehlo.add"(%arg1, %arg2) : (tensor<f32>, tensor<f32>) -> tensor<f32>
    "stablehlo.return"(%11) : (tensor<f32>) -> ()
  }) : (tensor<2x4xf32>, tensor<f32>) -> tensor<2xf32>
  %8 = "stablehlo.broadcast_in_dim"(%7) <{broadcast_dimensions = array<i64: 0>}> : (tensor<2xf32>) -> tensor<2x1xf32>
  %9 = "stablehlo.broadcast_in_dim"(%8) <{broadcast_dimensions = array<i64: 0, 1>}> : (tensor<2x1xf32>) -> tensor<2x4xf32>
  %10 = "stablehlo.divide"(%5, %9) : (tensor<2x4xf32>, tensor<2x4xf32>) -> tensor<2x4xf32>
  func.return %10, %5 : tensor<2x4xf32>, tensor<2x4xf32>
}

// -----

// CHECK-LABEL: @bias(
// CHECK: nn.matmul
// CHECK: nn.add
// CHECK: nn.reshape
func.func @bias(%arg0: tensor<5x3xf32>) -> tensor<5x2x2xf32> {
  %0 = "stablehlo.constant"() <{value = dense<5.000000e-01> : tensor<3x2x2xf32>}> : () -> tensor<3x2x2xf32>
  %1 = "stablehlo.constant"() <{value = dense<[[1.000000e+00, 2.000000e+00], [3.000000e+00, 4.000000e+00]]> : tensor<2x2xf32>}> : () -> tensor<2x2xf32>
  %2 = "stablehlo.dot_general"(%arg0, %0) <{dot_dimension_numbers = #stablehlo.dot<lhs_contracting_dimensions = [1], rhs_contracting_dimensions = [0]>, precision_config = [#stablehlo<precision DEFAULT>, #stablehlo<precision DEFAULT>]}> : (tensor<5x3xf32>, tensor<3x2x2xf32>) -> tensor<5x2x2xf32>
  %3 = "stablehlo.broadcast_in_dim"(%1) <{broadcast_dimensions = array<i64: 1, 2>}> : (tensor<2x2xf32>) -> tensor<1x2x2xf32>
  %4 = "stablehlo.broadcast_in_dim"(%3) <{broadcast_dimensions = array<i64: 0, 1, 2>}> : (tensor<1x2x2xf32>) -> tensor<5x2x2xf32>
  %5 = "stablehlo.add"(%2, %4) : (tensor<5x2x2xf32>, tensor<5x2x2xf32>) -> tensor<5x2x2xf32>
  func.return %5 : tensor<5x2x2xf32>
}

// -----

// CHECK-LABEL: @bias_is_computed(
// CHECK: nn.matmul
// CHECK: nn.reshape
// CHECK: nn.add
func.func @bias_is_computed(%arg0: tensor<5x3xf32>, %arg1: tensor<2x2xf32>) -> tensor<5x2x2xf32> {
  %0 = "stablehlo.constant"() <{value = dense<5.000000e-01> : tensor<3x2x2xf32>}> : () -> tensor<3x2x2xf32>
  %1 = "stablehlo.dot_general"(%arg0, %0) <{dot_dimension_numbers = #stablehlo.dot<lhs_contracting_dimensions = [1], rhs_contracting_dimensions = [0]>, precision_config = [#stablehlo<precision DEFAULT>, #stablehlo<precision DEFAULT>]}> : (tensor<5x3xf32>, tensor<3x2x2xf32>) -> tensor<5x2x2xf32>
  %2 = "stablehlo.broadcast_in_dim"(%arg1) <{broadcast_dimensions = array<i64: 1, 2>}> : (tensor<2x2xf32>) -> tensor<1x2x2xf32>
  %3 = "stablehlo.broadcast_in_dim"(%2) <{broadcast_dimensions = array<i64: 0, 1, 2>}> : (tensor<1x2x2xf32>) -> tensor<5x2x2xf32>
  %4 = "stablehlo.add"(%1, %3) : (tensor<5x2x2xf32>, tensor<5x2x2xf32>) -> tensor<5x2x2xf32>
  func.return %4 : tensor<5x2x2xf32>
}

// -----

// CHECK-LABEL: @bias_for_each_row(
// CHECK: nn.matmul
// CHECK: nn.reshape
// CHECK: nn.add
func.func @bias_for_each_row(%arg0: tensor<5x3xf32>) -> tensor<5x2x2xf32> {
  %0 = "stablehlo.constant"() <{value = dense<5.000000e-01> : tensor<3x2x2xf32>}> : () -> tensor<3x2x2xf32>
  %1 = "stablehlo.constant"() <{value = dense<[[[0.000000e+00]], [[1.000000e+00]], [[2.000000e+00]], [[3.000000e+00]], [[4.000000e+00]]]> : tensor<5x1x1xf32>}> : () -> tensor<5x1x1xf32>
  %2 = "stablehlo.dot_general"(%arg0, %0) <{dot_dimension_numbers = #stablehlo.dot<lhs_contracting_dimensions = [1], rhs_contracting_dimensions = [0]>, precision_config = [#stablehlo<precision DEFAULT>, #stablehlo<precision DEFAULT>]}> : (tensor<5x3xf32>, tensor<3x2x2xf32>) -> tensor<5x2x2xf32>
  %3 = "stablehlo.broadcast_in_dim"(%1) <{broadcast_dimensions = array<i64: 0, 1, 2>}> : (tensor<5x1x1xf32>) -> tensor<5x2x2xf32>
  %4 = "stablehlo.add"(%2, %3) : (tensor<5x2x2xf32>, tensor<5x2x2xf32>) -> tensor<5x2x2xf32>
  func.return %4 : tensor<5x2x2xf32>
}

// -----

// CHECK-LABEL: @groups(
// CHECK-NOT: nn.broadcast
// CHECK: nn.subtract
// CHECK-NOT: nn.broadcast
// CHECK: return
func.func @groups(%arg0: tensor<1x3x3x4xf32>) -> tensor<1x5x5x4xf32> {
  %0 = "stablehlo.constant"() <{value = dense<[[[[0.000000e+00, 1.000000e+00, 2.000000e+00, 3.000000e+00], [4.000000e+00, 5.000000e+00, 6.000000e+00, 7.000000e+00], [8.000000e+00, 9.000000e+00, 1.000000e+01, 1.100000e+01], [1.200000e+01, 1.300000e+01, 1.400000e+01, 1.500000e+01]]]]> : tensor<1x1x4x4xf32>}> : () -> tensor<1x1x4x4xf32>
  %1 = "stablehlo.convolution"(%arg0, %0) <{batch_group_count = 1 : i64, dimension_numbers = #stablehlo.conv<[b, 0, 1, f]x[0, 1, i, o]->[b, 0, 1, f]>, feature_group_count = 1 : i64, lhs_dilation = array<i64: 1, 1>, padding = dense<1> : tensor<2x2xi64>, precision_config = [#stablehlo<precision DEFAULT>, #stablehlo<precision DEFAULT>], rhs_dilation = array<i64: 1, 1>, window_reversal = array<i1: false, false>, window_strides = array<i64: 1, 1>}> : (tensor<1x3x3x4xf32>, tensor<1x1x4x4xf32>) -> tensor<1x5x5x4xf32>
  %2 = "stablehlo.reshape"(%1) : (tensor<1x5x5x4xf32>) -> tensor<1x5x5x2x2xf32>
  %3 = "stablehlo.constant"() <{value = dense<0.000000e+00> : tensor<f32>}> : () -> tensor<f32>
  %4 = "stablehlo.reduce"(%2, %3) <{dimensions = array<i64: 1, 2, 4>}> ({
  ^bb0(%arg3: tensor<f32>, %arg4: tensor<f32>):
    %32 = "stablehlo.add"(%arg3, %arg4) : (tensor<f32>, tensor<f32>) -> tensor<f32>
    "stablehlo.return"(%32) : (tensor<f32>) -> ()
  }) : (tensor<1x5x5x2x2xf32>, tensor<f32>) -> tensor<1x2xf32>
  %5 = "stablehlo.constant"() <{value = dense<5.000000e+01> : tensor<f32>}> : () -> tensor<f32>
  %6 = "stablehlo.broadcast_in_dim"(%5) <{broadcast_dimensions = array<i64>}> : (tensor<f32>) -> tensor<1x2xf32>
  %7 = "stablehlo.divide"(%4, %6) : (tensor<1x2xf32>, tensor<1x2xf32>) -> tensor<1x2xf32>
  %8 = "stablehlo.broadcast_in_dim"(%7) <{broadcast_dimensions = array<i64: 0, 3>}> : (tensor<1x2xf32>) -> tensor<1x1x1x2x1xf32>
  %9 = "stablehlo.broadcast_in_dim"(%8) <{broadcast_dimensions = array<i64: 0, 1, 2, 3, 4>}> : (tensor<1x1x1x2x1xf32>) -> tensor<1x5x5x2x2xf32>
  %10 = "stablehlo.subtract"(%2, %9) : (tensor<1x5x5x2x2xf32>, tensor<1x5x5x2x2xf32>) -> tensor<1x5x5x2x2xf32>
  %11 = "chlo.square"(%10) : (tensor<1x5x5x2x2xf32>) -> tensor<1x5x5x2x2xf32>
  %12 = "stablehlo.constant"() <{value = dense<0.000000e+00> : tensor<f32>}> : () -> tensor<f32>
  %13 = "stablehlo.reduce"(%11, %12) <{dimensions = array<i64: 1, 2, 4>}> ({
  ^bb0(%arg1: tensor<f32>, %arg2: tensor<f32>):
    %31 = "stablehlo.add"(%arg1, %arg2) : (tensor<f32>, tensor<f32>) -> tensor<f32>
    "stablehlo.return"(%31) : (tensor<f32>) -> ()
  }) : (tensor<1x5x5x2x2xf32>, tensor<f32>) -> tensor<1x2xf32>
  %14 = "stablehlo.constant"() <{value = dense<5.000000e+01> : tensor<f32>}> : () -> tensor<f32>
  %15 = "stablehlo.broadcast_in_dim"(%14) <{broadcast_dimensions = array<i64>}> : (tensor<f32>) -> tensor<1x2xf32>
  %16 = "stablehlo.divide"(%13, %15) : (tensor<1x2xf32>, tensor<1x2xf32>) -> tensor<1x2xf32>
  %17 = "stablehlo.broadcast_in_dim"(%7) <{broadcast_dimensions = array<i64: 0, 1>}> : (tensor<1x2xf32>) -> tensor<1x2x2xf32>
  %18 = "stablehlo.reshape"(%17) : (tensor<1x2x2xf32>) -> tensor<1x4xf32>
  %19 = "stablehlo.broadcast_in_dim"(%16) <{broadcast_dimensions = array<i64: 0, 1>}> : (tensor<1x2xf32>) -> tensor<1x2x2xf32>
  %20 = "stablehlo.reshape"(%19) : (tensor<1x2x2xf32>) -> tensor<1x4xf32>
  %21 = "stablehlo.broadcast_in_dim"(%18) <{broadcast_dimensions = array<i64: 0, 3>}> : (tensor<1x4xf32>) -> tensor<1x1x1x4xf32>
  %22 = "stablehlo.broadcast_in_dim"(%20) <{broadcast_dimensions = array<i64: 0, 3>}> : (tensor<1x4xf32>) -> tensor<1x1x1x4xf32>
  %23 = "stablehlo.broadcast_in_dim"(%21) <{broadcast_dimensions = array<i64: 0, 1, 2, 3>}> : (tensor<1x1x1x4xf32>) -> tensor<1x5x5x4xf32>
  %24 = "stablehlo.subtract"(%1, %23) : (tensor<1x5x5x4xf32>, tensor<1x5x5x4xf32>) -> tensor<1x5x5x4xf32>
  %25 = "stablehlo.constant"() <{value = dense<9.99999997E-7> : tensor<f32>}> : () -> tensor<f32>
  %26 = "stablehlo.broadcast_in_dim"(%25) <{broadcast_dimensions = array<i64>}> : (tensor<f32>) -> tensor<1x1x1x4xf32>
  %27 = "stablehlo.add"(%22, %26) : (tensor<1x1x1x4xf32>, tensor<1x1x1x4xf32>) -> tensor<1x1x1x4xf32>
  %28 = "stablehlo.rsqrt"(%27) : (tensor<1x1x1x4xf32>) -> tensor<1x1x1x4xf32>
  %29 = "stablehlo.broadcast_in_dim"(%28) <{broadcast_dimensions = array<i64: 0, 1, 2, 3>}> : (tensor<1x1x1x4xf32>) -> tensor<1x5x5x4xf32>
  %30 = "stablehlo.multiply"(%24, %29) : (tensor<1x5x5x4xf32>, tensor<1x5x5x4xf32>) -> tensor<1x5x5x4xf32>
  func.return %30 : tensor<1x5x5x4xf32>
}

// -----

// CHECK-LABEL: @groups_of_another_tensor(
// CHECK: nn.broadcast
// CHECK: nn.subtract
func.func @groups_of_another_tensor(%arg0: tensor<1x4x3xf32>, %arg1: tensor<1x2xf32>) -> tensor<1x4x3xf32> {
  %0 = "stablehlo.broadcast_in_dim"(%arg1) <{broadcast_dimensions = array<i64: 0, 1>}> : (tensor<1x2xf32>) -> tensor<1x2x2xf32>
  %1 = "stablehlo.reshape"(%0) : (tensor<1x2x2xf32>) -> tensor<1x4xf32>
  %2 = "stablehlo.broadcast_in_dim"(%1) <{broadcast_dimensions = array<i64: 0, 1>}> : (tensor<1x4xf32>) -> tensor<1x4x1xf32>
  %3 = "stablehlo.broadcast_in_dim"(%2) <{broadcast_dimensions = array<i64: 0, 1, 2>}> : (tensor<1x4x1xf32>) -> tensor<1x4x3xf32>
  %4 = "stablehlo.subtract"(%arg0, %3) : (tensor<1x4x3xf32>, tensor<1x4x3xf32>) -> tensor<1x4x3xf32>
  %5 = "stablehlo.broadcast_in_dim"(%arg1) <{broadcast_dimensions = array<i64: 0, 1>}> : (tensor<1x2xf32>) -> tensor<1x2x2xf32>
  %6 = "stablehlo.reshape"(%5) : (tensor<1x2x2xf32>) -> tensor<1x4xf32>
  %7 = "stablehlo.broadcast_in_dim"(%6) <{broadcast_dimensions = array<i64: 0, 1>}> : (tensor<1x4xf32>) -> tensor<1x4x1xf32>
  %8 = "stablehlo.broadcast_in_dim"(%7) <{broadcast_dimensions = array<i64: 0, 1, 2>}> : (tensor<1x4x1xf32>) -> tensor<1x4x3xf32>
  %9 = "stablehlo.multiply"(%4, %8) : (tensor<1x4x3xf32>, tensor<1x4x3xf32>) -> tensor<1x4x3xf32>
  func.return %9 : tensor<1x4x3xf32>
}
