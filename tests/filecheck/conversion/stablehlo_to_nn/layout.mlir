// RUN: planish-opt %s --split-input-file -p convert-stablehlo-to-nn | filecheck %s

// CHECK-LABEL: @iota(
// CHECK: [0, 1, 2, 3]
// CHECK: nn.add
func.func @iota(%arg0: tensor<4xi32>) -> tensor<4xi32> {
  %0 = "stablehlo.iota"() <{iota_dimension = 0 : i64}> : () -> tensor<4xi32>
  %1 = "stablehlo.add"(%arg0, %0) : (tensor<4xi32>, tensor<4xi32>) -> tensor<4xi32>
  func.return %1 : tensor<4xi32>
}

// -----

// CHECK-LABEL: @transposes_cancel(
// CHECK-NOT: nn.transpose
// CHECK: nn.tanh
// CHECK-NOT: nn.transpose
// CHECK: return
func.func @transposes_cancel(%arg0: tensor<2x3xf32>) -> tensor<2x3xf32> {
  %0 = "stablehlo.transpose"(%arg0) <{permutation = array<i64: 1, 0>}> : (tensor<2x3xf32>) -> tensor<3x2xf32>
  %1 = "stablehlo.tanh"(%0) : (tensor<3x2xf32>) -> tensor<3x2xf32>
  %2 = "stablehlo.transpose"(%1) <{permutation = array<i64: 1, 0>}> : (tensor<3x2xf32>) -> tensor<2x3xf32>
  func.return %2 : tensor<2x3xf32>
}

// -----

// CHECK-LABEL: @transpose(
// CHECK: nn.transpose
func.func @transpose(%arg0: tensor<2x3xf32>) -> tensor<3x2xf32> {
  %0 = "stablehlo.transpose"(%arg0) <{permutation = array<i64: 1, 0>}> : (tensor<2x3xf32>) -> tensor<3x2xf32>
  func.return %0 : tensor<3x2xf32>
}

// -----

// Nothing after it broadcasts by itself.
// CHECK-LABEL: @broadcast(
// CHECK: nn.broadcast
func.func @broadcast(%arg0: tensor<3xf32>) -> tensor<2x3xf32> {
  %0 = "stablehlo.broadcast_in_dim"(%arg0) <{broadcast_dimensions = array<i64: 1>}> : (tensor<3xf32>) -> tensor<2x3xf32>
  func.return %0 : tensor<2x3xf32>
}

// -----

// CHECK-LABEL: @reshape(
// CHECK: nn.reshape
func.func @reshape(%arg0: tensor<2x6xf32>) -> tensor<3x4xf32> {
  %0 = "stablehlo.reshape"(%arg0) : (tensor<2x6xf32>) -> tensor<3x4xf32>
  func.return %0 : tensor<3x4xf32>
}

// -----

// CHECK-LABEL: @concatenate(
// CHECK: nn.concat
func.func @concatenate(%arg0: tensor<2x3xf32>, %arg1: tensor<2x1xf32>) -> tensor<2x4xf32> {
  %0 = "stablehlo.concatenate"(%arg0, %arg1) <{dimension = 1 : i64}> : (tensor<2x3xf32>, tensor<2x1xf32>) -> tensor<2x4xf32>
  func.return %0 : tensor<2x4xf32>
}

// -----

// CHECK-LABEL: @reverse(
// CHECK: nn.slice
func.func @reverse(%arg0: tensor<2x3xf32>) -> tensor<2x3xf32> {
  %0 = "stablehlo.reverse"(%arg0) <{dimensions = array<i64: 1>}> : (tensor<2x3xf32>) -> tensor<2x3xf32>
  func.return %0 : tensor<2x3xf32>
}

// -----

// CHECK-LABEL: @pad(
// CHECK: nn.pad
// CHECK-SAME: tensor<7xf32>
func.func @pad(%arg0: tensor<4xf32>) -> tensor<7xf32> {
  %0 = "stablehlo.constant"() <{value = dense<1.000000e+00> : tensor<f32>}> : () -> tensor<f32>
  %1 = "stablehlo.pad"(%arg0, %0) <{edge_padding_high = array<i64: 2>, edge_padding_low = array<i64: 1>, interior_padding = array<i64: 0>}> : (tensor<4xf32>, tensor<f32>) -> tensor<7xf32>
  func.return %1 : tensor<7xf32>
}

// -----

// CHECK-LABEL: @interior_padding(
// CHECK: nn.pad
// CHECK: nn.reshape
// CHECK: return
func.func @interior_padding(%arg0: tensor<4xf32>) -> tensor<7xf32> {
  %0 = "stablehlo.constant"() <{value = dense<1.000000e+00> : tensor<f32>}> : () -> tensor<f32>
  %1 = "stablehlo.pad"(%arg0, %0) <{edge_padding_high = array<i64: 0>, edge_padding_low = array<i64: 0>, interior_padding = array<i64: 1>}> : (tensor<4xf32>, tensor<f32>) -> tensor<7xf32>
  func.return %1 : tensor<7xf32>
}

// -----

// CHECK-LABEL: @dimension_size(
// CHECK: nn.shape_of
func.func @dimension_size(%arg0: tensor<?x3xf32>) -> tensor<i32> {
  %0 = "stablehlo.get_dimension_size"(%arg0) <{dimension = 0 : i64}> : (tensor<?x3xf32>) -> tensor<i32>
  func.return %0 : tensor<i32>
}
