// RUN: not planish-opt %s --split-input-file -p convert-stablehlo-to-nn 2>&1 | filecheck %s
// NOT-INTERPRETED: nothing here is converted

// CHECK: 2 ops have no form in ONNX
// CHECK-NEXT: stablehlo.popcnt at model.py:12:4, in {{.*}}: Planish does not convert it
// CHECK-NEXT: stablehlo.custom_call @lapack_sgetrf at model.py:13:4
func.func @all_are_listed(%x: tensor<4xi32>) -> tensor<4xi32> {
  %0 = "stablehlo.popcnt"(%x) : (tensor<4xi32>) -> tensor<4xi32> loc("model.py":12:4 to :20)
  %1 = "stablehlo.custom_call"(%0) <{call_target_name = "lapack_sgetrf"}> : (tensor<4xi32>) -> tensor<4xi32> loc("model.py":13:4 to 14:2)
  func.return %1 : tensor<4xi32>
}

// -----

// CHECK: 1 op has no form in ONNX
// CHECK-NEXT: stablehlo.popcnt
func.func @inside_a_loop(%arg0: tensor<i32>) -> tensor<i32> {
  %0 = "stablehlo.while"(%arg0) ({
  ^bb0(%arg2: tensor<i32>):
    %2 = "stablehlo.constant"() <{value = dense<1> : tensor<i32>}> : () -> tensor<i32>
    %3 = "stablehlo.compare"(%arg2, %2) <{compare_type = #stablehlo<comparison_type SIGNED>, comparison_direction = #stablehlo<comparison_direction GT>}> : (tensor<i32>, tensor<i32>) -> tensor<i1>
    "stablehlo.return"(%3) : (tensor<i1>) -> ()
  }, {
  ^bb0(%arg1: tensor<i32>):
    %1 = "stablehlo.popcnt"(%arg1) : (tensor<i32>) -> tensor<i32>
    "stablehlo.return"(%1) : (tensor<i32>) -> ()
  }) : (tensor<i32>) -> tensor<i32>
  func.return %0 : tensor<i32>
}

// -----

// CHECK: stablehlo.abs {{.*}}: it has a value of type tensor<2xcomplex<f32>>
func.func @complex(%arg0: tensor<2xcomplex<f32>>) -> tensor<2xf32> {
  %0 = "stablehlo.abs"(%arg0) : (tensor<2xcomplex<f32>>) -> tensor<2xf32>
  func.return %0 : tensor<2xf32>
}

// -----

// CHECK: ONNX cannot read the bits of a float
func.func @bits_of_a_float(%arg0: tensor<4xf32>) -> tensor<4xi32> {
  %0 = "stablehlo.bitcast_convert"(%arg0) : (tensor<4xf32>) -> tensor<4xi32>
  func.return %0 : tensor<4xi32>
}

// -----

// CHECK: no type of ONNX's has that precision
func.func @odd_precision(%arg0: tensor<4xf32>) -> tensor<4xf32> {
  %0 = "stablehlo.reduce_precision"(%arg0) <{exponent_bits = 4 : i32, mantissa_bits = 6 : i32}> : (tensor<4xf32>) -> tensor<4xf32>
  func.return %0 : tensor<4xf32>
}

// -----

// CHECK: it has groups in the batch
func.func @batch_groups(%arg0: tensor<2x5x5x2xf32>, %arg1: tensor<3x3x2x2xf32>) -> tensor<1x5x5x2xf32> {
  %0 = "stablehlo.convolution"(%arg0, %arg1) <{batch_group_count = 2 : i64, dimension_numbers = #stablehlo.conv<[b, 0, 1, f]x[0, 1, i, o]->[b, 0, 1, f]>, feature_group_count = 1 : i64, lhs_dilation = array<i64: 1, 1>, padding = dense<1> : tensor<2x2xi64>, precision_config = [#stablehlo<precision DEFAULT>, #stablehlo<precision DEFAULT>], rhs_dilation = array<i64: 1, 1>, window_reversal = array<i1: false, false>, window_strides = array<i64: 1, 1>}> : (tensor<2x5x5x2xf32>, tensor<3x3x2x2xf32>) -> tensor<1x5x5x2xf32>
  func.return %0 : tensor<1x5x5x2xf32>
}

// -----

// CHECK: ONNX convolves only floats
func.func @convolution_of_integers(%arg0: tensor<1x5x5x2xi32>, %arg1: tensor<3x3x2x2xi32>) -> tensor<1x5x5x2xi32> {
  %0 = "stablehlo.convolution"(%arg0, %arg1) <{batch_group_count = 1 : i64, dimension_numbers = #stablehlo.conv<[b, 0, 1, f]x[0, 1, i, o]->[b, 0, 1, f]>, feature_group_count = 1 : i64, lhs_dilation = array<i64: 1, 1>, padding = dense<1> : tensor<2x2xi64>, precision_config = [#stablehlo<precision DEFAULT>, #stablehlo<precision DEFAULT>], rhs_dilation = array<i64: 1, 1>, window_reversal = array<i1: false, false>, window_strides = array<i64: 1, 1>}> : (tensor<1x5x5x2xi32>, tensor<3x3x2x2xi32>) -> tensor<1x5x5x2xi32>
  func.return %0 : tensor<1x5x5x2xi32>
}

// -----

// CHECK: its region is no sum, product or extreme of one tensor
func.func @other_window(%arg0: tensor<4xf32>) -> tensor<3xf32> {
  %0 = "stablehlo.constant"() <{value = dense<0.000000e+00> : tensor<f32>}> : () -> tensor<f32>
  %1 = "stablehlo.reduce_window"(%arg0, %0) <{base_dilations = array<i64: 1>, padding = dense<0> : tensor<1x2xi64>, window_dilations = array<i64: 1>, window_dimensions = array<i64: 2>, window_strides = array<i64: 1>}> ({
  ^bb0(%arg1: tensor<f32>, %arg2: tensor<f32>):
    %2 = "stablehlo.subtract"(%arg1, %arg2) : (tensor<f32>, tensor<f32>) -> tensor<f32>
    "stablehlo.return"(%2) : (tensor<f32>) -> ()
  }) : (tensor<4xf32>, tensor<f32>) -> tensor<3xf32>
  func.return %1 : tensor<3xf32>
}

// -----

// CHECK: it does not start from the neutral value
func.func @window_from_one(%arg0: tensor<4xf32>) -> tensor<3xf32> {
  %0 = "stablehlo.constant"() <{value = dense<1.000000e+00> : tensor<f32>}> : () -> tensor<f32>
  %1 = "stablehlo.reduce_window"(%arg0, %0) <{base_dilations = array<i64: 1>, padding = dense<0> : tensor<1x2xi64>, window_dilations = array<i64: 1>, window_dimensions = array<i64: 2>, window_strides = array<i64: 1>}> ({
  ^bb0(%arg1: tensor<f32>, %arg2: tensor<f32>):
    %2 = "stablehlo.add"(%arg1, %arg2) : (tensor<f32>, tensor<f32>) -> tensor<f32>
    "stablehlo.return"(%2) : (tensor<f32>) -> ()
  }) : (tensor<4xf32>, tensor<f32>) -> tensor<3xf32>
  func.return %1 : tensor<3xf32>
}

// -----

// CHECK: ONNX pools only floats
func.func @pool_of_integers(%arg0: tensor<4xi32>) -> tensor<3xi32> {
  %0 = "stablehlo.constant"() <{value = dense<0> : tensor<i32>}> : () -> tensor<i32>
  %1 = "stablehlo.broadcast_in_dim"(%0) <{broadcast_dimensions = array<i64>}> : (tensor<i32>) -> tensor<i32>
  %2 = "stablehlo.reduce_window"(%arg0, %1) <{base_dilations = array<i64: 1>, padding = dense<0> : tensor<1x2xi64>, window_dilations = array<i64: 1>, window_dimensions = array<i64: 2>, window_strides = array<i64: 1>}> ({
  ^bb0(%arg1: tensor<i32>, %arg2: tensor<i32>):
    %3 = "stablehlo.add"(%arg1, %arg2) : (tensor<i32>, tensor<i32>) -> tensor<i32>
    "stablehlo.return"(%3) : (tensor<i32>) -> ()
  }) : (tensor<4xi32>, tensor<i32>) -> tensor<3xi32>
  func.return %2 : tensor<3xi32>
}

// -----

// CHECK: pool along 3 axes at most
func.func @pool_along_four_axes(%arg0: tensor<3x3x3x3xf32>) -> tensor<2x2x2x2xf32> {
  %0 = "stablehlo.constant"() <{value = dense<0.000000e+00> : tensor<f32>}> : () -> tensor<f32>
  %1 = "stablehlo.broadcast_in_dim"(%0) <{broadcast_dimensions = array<i64>}> : (tensor<f32>) -> tensor<f32>
  %2 = "stablehlo.reduce_window"(%arg0, %1) <{base_dilations = array<i64: 1, 1, 1, 1>, padding = dense<0> : tensor<4x2xi64>, window_dilations = array<i64: 1, 1, 1, 1>, window_dimensions = array<i64: 2, 2, 2, 2>, window_strides = array<i64: 1, 1, 1, 1>}> ({
  ^bb0(%arg1: tensor<f32>, %arg2: tensor<f32>):
    %3 = "stablehlo.add"(%arg1, %arg2) : (tensor<f32>, tensor<f32>) -> tensor<f32>
    "stablehlo.return"(%3) : (tensor<f32>) -> ()
  }) : (tensor<3x3x3x3xf32>, tensor<f32>) -> tensor<2x2x2x2xf32>
  func.return %2 : tensor<2x2x2x2xf32>
}

// -----

// CHECK: its region is no sum, product, extreme or arg-max
func.func @other_reduction(%arg0: tensor<4xf32>) -> tensor<f32> {
  %0 = "stablehlo.constant"() <{value = dense<0.000000e+00> : tensor<f32>}> : () -> tensor<f32>
  %1 = "stablehlo.reduce"(%arg0, %0) <{dimensions = array<i64: 0>}> ({
  ^bb0(%arg1: tensor<f32>, %arg2: tensor<f32>):
    %2 = "stablehlo.subtract"(%arg1, %arg2) : (tensor<f32>, tensor<f32>) -> tensor<f32>
    "stablehlo.return"(%2) : (tensor<f32>) -> ()
  }) : (tensor<4xf32>, tensor<f32>) -> tensor<f32>
  func.return %1 : tensor<f32>
}

// -----

// CHECK: its region is no sum, product, extreme or arg-max
func.func @two_sums(%arg0: tensor<4xf32>) -> (tensor<f32>, tensor<f32>) {
  %0 = "stablehlo.constant"() <{value = dense<0.000000e+00> : tensor<f32>}> : () -> tensor<f32>
  %1 = "stablehlo.constant"() <{value = dense<0.000000e+00> : tensor<f32>}> : () -> tensor<f32>
  %2:2 = "stablehlo.reduce"(%arg0, %arg0, %0, %1) <{dimensions = array<i64: 0>}> ({
  ^bb0(%arg1: tensor<f32>, %arg2: tensor<f32>, %arg3: tensor<f32>, %arg4: tensor<f32>):
    %3 = "stablehlo.add"(%arg1, %arg3) : (tensor<f32>, tensor<f32>) -> tensor<f32>
    %4 = "stablehlo.add"(%arg2, %arg4) : (tensor<f32>, tensor<f32>) -> tensor<f32>
    "stablehlo.return"(%3, %4) : (tensor<f32>, tensor<f32>) -> ()
  }) : (tensor<4xf32>, tensor<4xf32>, tensor<f32>, tensor<f32>) -> (tensor<f32>, tensor<f32>)
  func.return %2#0, %2#1 : tensor<f32>, tensor<f32>
}

// -----

// CHECK: its comparator does not order by
func.func @other_order(%arg0: tensor<4xi32>) -> tensor<4xi32> {
  %0 = "stablehlo.sort"(%arg0) <{dimension = 0 : i64}> ({
  ^bb0(%arg1: tensor<i32>, %arg2: tensor<i32>):
    %1 = "stablehlo.abs"(%arg1) : (tensor<i32>) -> tensor<i32>
    %2 = "stablehlo.abs"(%arg2) : (tensor<i32>) -> tensor<i32>
    %3 = "stablehlo.compare"(%1, %2) <{comparison_direction = #stablehlo<comparison_direction LT>}> : (tensor<i32>, tensor<i32>) -> tensor<i1>
    "stablehlo.return"(%3) : (tensor<i1>) -> ()
  }) : (tensor<4xi32>) -> tensor<4xi32>
  func.return %0 : tensor<4xi32>
}

// -----

// CHECK: its region does not replace, add
func.func @other_update(%arg0: tensor<5x3xf32>, %arg1: tensor<2x1xi32>) -> tensor<5x3xf32> {
  %0 = "stablehlo.constant"() <{value = dense<0.000000e+00> : tensor<f32>}> : () -> tensor<f32>
  %1 = "stablehlo.broadcast_in_dim"(%0) <{broadcast_dimensions = array<i64>}> : (tensor<f32>) -> tensor<2x3xf32>
  %2 = "stablehlo.scatter"(%arg0, %arg1, %1) <{indices_are_sorted = false, scatter_dimension_numbers = #stablehlo.scatter<update_window_dims = [1], inserted_window_dims = [0], scatter_dims_to_operand_dims = [0], index_vector_dim = 1>, unique_indices = false}> ({
  ^bb0(%arg2: tensor<f32>, %arg3: tensor<f32>):
    %3 = "stablehlo.sine"(%arg2) : (tensor<f32>) -> tensor<f32>
    "stablehlo.return"(%3) : (tensor<f32>) -> ()
  }) : (tensor<5x3xf32>, tensor<2x1xi32>, tensor<2x3xf32>) -> tensor<5x3xf32>
  func.return %2 : tensor<5x3xf32>
}

// -----

// CHECK: it scatters into several tensors
func.func @two_scatters(%arg0: tensor<4xf32>, %arg1: tensor<1xi32>, %arg2: tensor<f32>) -> tensor<4xf32> {
  %0:2 = "stablehlo.scatter"(%arg0, %arg0, %arg1, %arg2, %arg2) <{scatter_dimension_numbers = #stablehlo.scatter<inserted_window_dims = [0], scatter_dims_to_operand_dims = [0]>}> ({
  ^bb0(%arg3: tensor<f32>, %arg4: tensor<f32>, %arg5: tensor<f32>, %arg6: tensor<f32>):
    "stablehlo.return"(%arg5, %arg6) : (tensor<f32>, tensor<f32>) -> ()
  }) : (tensor<4xf32>, tensor<4xf32>, tensor<1xi32>, tensor<f32>, tensor<f32>) -> (tensor<4xf32>, tensor<4xf32>)
  func.return %0#0 : tensor<4xf32>
}

// -----

// CHECK: its interior padding is not constant
func.func @computed_gaps(%arg0: tensor<4xf32>, %arg1: tensor<f32>, %arg2: tensor<1xi32>) -> tensor<?xf32> {
  %0 = "stablehlo.dynamic_pad"(%arg0, %arg1, %arg2, %arg2, %arg2) : (tensor<4xf32>, tensor<f32>, tensor<1xi32>, tensor<1xi32>, tensor<1xi32>) -> tensor<?xf32>
  func.return %0 : tensor<?xf32>
}

// -----

// CHECK: its data was left out of the text
func.func @elided() -> tensor<4xf32> {
  %0 = "stablehlo.constant"() <{value = dense_resource<__elided__> : tensor<4xf32>}> : () -> tensor<4xf32>
  func.return %0 : tensor<4xf32>
}

// -----

// CHECK: its attribute 'permutation' is missing
func.func @no_attribute(%x: tensor<2x2xf32>) -> tensor<2x2xf32> {
  %0 = "stablehlo.transpose"(%x) : (tensor<2x2xf32>) -> tensor<2x2xf32>
  func.return %0 : tensor<2x2xf32>
}

// -----

// CHECK: its operands or attributes are not as the specification has them
func.func @no_operand(%x: tensor<2xf32>) -> tensor<2xf32> {
  %0 = "stablehlo.dot"(%x) : (tensor<2xf32>) -> tensor<2xf32>
  func.return %0 : tensor<2xf32>
}

// -----

// CHECK: Planish does not know its attribute 'dot_dimension_numbers.lhs_ragged_dimensions'
func.func @unknown_entry(%x: tensor<2xf32>) -> tensor<2x2xf32> {
  %0 = "stablehlo.dot_general"(%x, %x) <{dot_dimension_numbers = #stablehlo.dot<lhs_ragged_dimensions = [0]>}> : (tensor<2xf32>, tensor<2xf32>) -> tensor<2x2xf32>
  func.return %0 : tensor<2x2xf32>
}
