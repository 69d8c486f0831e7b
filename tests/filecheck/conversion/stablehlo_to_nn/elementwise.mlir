// RUN: planish-opt %s --split-input-file -p convert-stablehlo-to-nn | filecheck %s

// CHECK-LABEL: @arithmetic(
// CHECK: nn.multiply
// CHECK: nn.tanh
func.func @arithmetic(%arg0: tensor<4xf32>, %arg1: tensor<4xf32>) -> tensor<4xf32> {
  %0 = "stablehlo.multiply"(%arg0, %arg1) : (tensor<4xf32>, tensor<4xf32>) -> tensor<4xf32>
  %1 = "stablehlo.tanh"(%0) : (tensor<4xf32>) -> tensor<4xf32>
  func.return %1 : tensor<4xf32>
}

// -----

// CHECK-LABEL: @broadcast_is_implicit(
// CHECK-NOT: nn.broadcast
// CHECK: nn.add
func.func @broadcast_is_implicit(%arg0: tensor<2x4xf32>, %arg1: tensor<4xf32>) -> tensor<2x4xf32> {
  %0 = "stablehlo.broadcast_in_dim"(%arg1) <{broadcast_dimensions = array<i64: 1>}> : (tensor<4xf32>) -> tensor<1x4xf32>
  %1 = "stablehlo.broadcast_in_dim"(%0) <{broadcast_dimensions = array<i64: 0, 1>}> : (tensor<1x4xf32>) -> tensor<2x4xf32>
  %2 = "stablehlo.add"(%arg0, %1) : (tensor<2x4xf32>, tensor<2x4xf32>) -> tensor<2x4xf32>
  func.return %2 : tensor<2x4xf32>
}

// -----

// CHECK-LABEL: @relu(
// CHECK: nn.relu
func.func @relu(%arg0: tensor<4xf32>) -> tensor<4xf32> {
  %0 = "stablehlo.constant"() <{value = dense<0.000000e+00> : tensor<f32>}> : () -> tensor<f32>
  %1 = "stablehlo.broadcast_in_dim"(%0) <{broadcast_dimensions = array<i64>}> : (tensor<f32>) -> tensor<4xf32>
  %2 = "stablehlo.maximum"(%arg0, %1) : (tensor<4xf32>, tensor<4xf32>) -> tensor<4xf32>
  func.return %2 : tensor<4xf32>
}

// -----

// CHECK-LABEL: @sigmoid(
// CHECK-NOT: nn.exp
// CHECK: nn.sigmoid
func.func @sigmoid(%arg0: tensor<4xf32>) -> tensor<4xf32> {
  %0 = "stablehlo.negate"(%arg0) : (tensor<4xf32>) -> tensor<4xf32>
  %1 = "stablehlo.exponential"(%0) : (tensor<4xf32>) -> tensor<4xf32>
  %2 = "stablehlo.constant"() <{value = dense<1.000000e+00> : tensor<f32>}> : () -> tensor<f32>
  %3 = "stablehlo.broadcast_in_dim"(%2) <{broadcast_dimensions = array<i64>}> : (tensor<f32>) -> tensor<4xf32>
  %4 = "stablehlo.add"(%3, %1) : (tensor<4xf32>, tensor<4xf32>) -> tensor<4xf32>
  %5 = "stablehlo.constant"() <{value = dense<1.000000e+00> : tensor<f32>}> : () -> tensor<f32>
  %6 = "stablehlo.broadcast_in_dim"(%5) <{broadcast_dimensions = array<i64>}> : (tensor<f32>) -> tensor<4xf32>
  %7 = "stablehlo.divide"(%6, %4) : (tensor<4xf32>, tensor<4xf32>) -> tensor<4xf32>
  func.return %7 : tensor<4xf32>
}

// -----

// It has the sign of the dividend.
// CHECK-LABEL: @remainder(
// CHECK: nn.fmod
func.func @remainder(%arg0: tensor<4xi32>, %arg1: tensor<4xi32>) -> tensor<4xi32> {
  %0 = "stablehlo.remainder"(%arg0, %arg1) : (tensor<4xi32>, tensor<4xi32>) -> tensor<4xi32>
  func.return %0 : tensor<4xi32>
}

// -----

// CHECK-LABEL: @round_to_even(
// CHECK: nn.round
func.func @round_to_even(%arg0: tensor<4xf32>) -> tensor<4xf32> {
  %0 = "stablehlo.round_nearest_even"(%arg0) : (tensor<4xf32>) -> tensor<4xf32>
  func.return %0 : tensor<4xf32>
}

// -----

// ONNX's Round would take 2.5 to 2.
// CHECK-LABEL: @round_away_from_zero(
// CHECK: nn.floor
func.func @round_away_from_zero(%arg0: tensor<4xf32>) -> tensor<4xf32> {
  %0 = "stablehlo.round_nearest_afz"(%arg0) : (tensor<4xf32>) -> tensor<4xf32>
  func.return %0 : tensor<4xf32>
}

// -----

// CHECK-LABEL: @compare(
// CHECK: nn.less
// CHECK: nn.where
func.func @compare(%arg0: tensor<4xf32>, %arg1: tensor<4xf32>) -> tensor<4xf32> {
  %0 = "stablehlo.compare"(%arg0, %arg1) <{compare_type = #stablehlo<comparison_type FLOAT>, comparison_direction = #stablehlo<comparison_direction LT>}> : (tensor<4xf32>, tensor<4xf32>) -> tensor<4xi1>
  %1 = "stablehlo.select"(%0, %arg0, %arg1) : (tensor<4xi1>, tensor<4xf32>, tensor<4xf32>) -> tensor<4xf32>
  func.return %1 : tensor<4xf32>
}

// -----

// A shift by 32 or more gives 0, which ONNX leaves open.
// CHECK-LABEL: @shift(
// CHECK: nn.bit_shift
// CHECK: nn.less
// CHECK: nn.multiply
func.func @shift(%arg0: tensor<4xui32>, %arg1: tensor<4xui32>) -> tensor<4xui32> {
  %0 = "stablehlo.shift_left"(%arg0, %arg1) : (tensor<4xui32>, tensor<4xui32>) -> tensor<4xui32>
  func.return %0 : tensor<4xui32>
}

// -----

// CHECK-LABEL: @convert(
// CHECK: nn.cast
func.func @convert(%arg0: tensor<4xi32>) -> tensor<4xf32> {
  %0 = "stablehlo.convert"(%arg0) : (tensor<4xi32>) -> tensor<4xf32>
  func.return %0 : tensor<4xf32>
}

// -----

// CHECK-LABEL: @chlo(
// CHECK: nn.erf
func.func @chlo(%arg0: tensor<4xf32>) -> tensor<4xf32> {
  %0 = "chlo.erf"(%arg0) : (tensor<4xf32>) -> tensor<4xf32>
  func.return %0 : tensor<4xf32>
}

// -----

// What float16 holds as a subnormal becomes 0.
// CHECK-LABEL: @reduce_precision(
// CHECK: nn.cast
// CHECK: nn.greater_equal
// CHECK: nn.multiply
func.func @reduce_precision(%arg0: tensor<4xf32>) -> tensor<4xf32> {
  %0 = "stablehlo.reduce_precision"(%arg0) <{exponent_bits = 5 : i32, mantissa_bits = 10 : i32}> : (tensor<4xf32>) -> tensor<4xf32>
  func.return %0 : tensor<4xf32>
}

// -----

// CHECK-LABEL: @erfc(
// CHECK-NOT: nn.erf
// CHECK: nn.exp
func.func @erfc(%arg0: tensor<4xf32>) -> tensor<4xf32> {
  %0 = "chlo.erfc"(%arg0) : (tensor<4xf32>) -> tensor<4xf32>
  func.return %0 : tensor<4xf32>
}
