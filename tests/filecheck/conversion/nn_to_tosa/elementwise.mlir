// RUN: planish-opt %s -p convert-nn-to-tosa --split-input-file > %t
// RUN: filecheck %s --input-file %t
// RUN: %if mlir-opt %{ %mlir-opt --split-input-file %t %validate-tosa %}

// CHECK-LABEL: @functions(
// CHECK: tosa.exp
// CHECK: tosa.erf
// CHECK: tosa.negate
// CHECK: tosa.log
func.func @functions(%x: tensor<2x3xf32>) -> (tensor<2x3xf32>, tensor<2x3xf32>, tensor<2x3xf32>, tensor<2x3xf32>, tensor<2x3xf32>, tensor<2x3xf32>, tensor<2x3xf32>, tensor<2x3xf32>, tensor<2x3xf32>, tensor<2x3xf32>, tensor<2x3xf32>) {
  %0 = nn.exp %x : tensor<2x3xf32>
  %1 = nn.sin %x : tensor<2x3xf32>
  %2 = nn.cos %x : tensor<2x3xf32>
  %3 = nn.erf %x : tensor<2x3xf32>
  %4 = nn.tanh %x : tensor<2x3xf32>
  %5 = nn.sigmoid %x : tensor<2x3xf32>
  %6 = nn.floor %x : tensor<2x3xf32>
  %7 = nn.ceil %x : tensor<2x3xf32>
  %8 = nn.abs %x : tensor<2x3xf32>
  %9 = nn.negate %x : tensor<2x3xf32>
  %10 = nn.abs %x : tensor<2x3xf32>
  %11 = nn.constant dense<1.000000e+00> : tensor<f32>
  %12 = nn.add %10, %11 : tensor<2x3xf32>
  %13 = nn.log %12 : tensor<2x3xf32>
  func.return %0, %1, %2, %3, %4, %5, %6, %7, %8, %9, %13 : tensor<2x3xf32>, tensor<2x3xf32>, tensor<2x3xf32>, tensor<2x3xf32>, tensor<2x3xf32>, tensor<2x3xf32>, tensor<2x3xf32>, tensor<2x3xf32>, tensor<2x3xf32>, tensor<2x3xf32>, tensor<2x3xf32>
}

// -----

// CHECK-LABEL: @ranks_are_made_equal(
// CHECK: tosa.reshape
// CHECK-SAME: -> tensor<1x3xf32>
// CHECK-NOT: tosa.reshape
// CHECK: tosa.minimum
func.func @ranks_are_made_equal(%x: tensor<2x3xf32>, %y: tensor<3xf32>) -> (tensor<2x3xf32>, tensor<2x3xf32>, tensor<2x3xf32>, tensor<2x3xf32>, tensor<2x3xf32>) {
  %0 = nn.add %x, %y : tensor<2x3xf32>
  %1 = nn.subtract %x, %y : tensor<2x3xf32>
  %2 = nn.multiply %x, %y : tensor<2x3xf32>
  %3 = nn.maximum %x, %y : tensor<2x3xf32>
  %4 = nn.minimum %x, %y : tensor<2x3xf32>
  func.return %0, %1, %2, %3, %4 : tensor<2x3xf32>, tensor<2x3xf32>, tensor<2x3xf32>, tensor<2x3xf32>, tensor<2x3xf32>
}

// -----

// CHECK-LABEL: @logic(
// CHECK: tosa.greater
// CHECK: tosa.select
// CHECK: tosa.logical_xor
func.func @logic(%x: tensor<2x3xf32>, %y: tensor<2x3xf32>, %c: tensor<3xi1>) -> (tensor<2x3xf32>, tensor<2x3xi1>, tensor<2x3xi1>) {
  %0 = nn.less %x, %y : tensor<2x3xi1>
  %1 = nn.logical_and %0, %c : tensor<2x3xi1>
  %2 = nn.where %1, %x, %y : tensor<2x3xf32>
  %3 = nn.greater_equal %x, %y : tensor<2x3xi1>
  %4 = nn.logical_not %c : tensor<3xi1>
  %5 = nn.logical_or %3, %4 : tensor<2x3xi1>
  %6 = nn.equal %x, %y : tensor<2x3xi1>
  %7 = nn.logical_xor %6, %c : tensor<2x3xi1>
  func.return %2, %5, %7 : tensor<2x3xf32>, tensor<2x3xi1>, tensor<2x3xi1>
}

// -----

// CHECK-LABEL: @quotient_of_a_root(
// CHECK: tosa.rsqrt
// CHECK-NOT: tosa.reciprocal
// CHECK: tosa.mul
func.func @quotient_of_a_root(%x: tensor<2x3xf32>, %y: tensor<2x3xf32>) -> tensor<2x3xf32> {
  %0 = nn.abs %y : tensor<2x3xf32>
  %1 = nn.constant dense<1.000000e+00> : tensor<f32>
  %2 = nn.add %0, %1 : tensor<2x3xf32>
  %3 = nn.sqrt %2 : tensor<2x3xf32>
  %4 = nn.divide %x, %3 : tensor<2x3xf32>
  func.return %4 : tensor<2x3xf32>
}

// -----

// 41 * (1 / 41) is below 1.
// INPUT: %x = [41, 47, 165]
// INPUT: %y = [41, 47, 55]
// CHECK-LABEL: @quotient_before_a_floor(
// CHECK: tosa.reciprocal
// CHECK: tosa.select
// CHECK: tosa.floor
func.func @quotient_before_a_floor(%x: tensor<3xf32>, %y: tensor<3xf32>) -> tensor<3xf32> {
  %0 = nn.divide %x, %y : tensor<3xf32>
  %1 = nn.floor %0 : tensor<3xf32>
  func.return %1 : tensor<3xf32>
}

// -----

// CHECK-LABEL: @divisor_of_a_higher_rank(
// CHECK: dense<2.500000e-01>
// CHECK: tosa.mul
func.func @divisor_of_a_higher_rank(%x: tensor<2xf32>) -> tensor<1x2xf32> {
  %0 = nn.constant dense<4.000000e+00> : tensor<1x1xf32>
  %1 = nn.divide %x, %0 : tensor<1x2xf32>
  func.return %1 : tensor<1x2xf32>
}

// -----

// INPUT: %x = [7, -7, 7, -6]
// INPUT: %y = [2, 2, -2, 3]
// CHECK-LABEL: @integers(
// CHECK-SAME: tensor<4xi32>
// CHECK-NOT: i64
// CHECK: tosa.intdiv
func.func @integers(%x: tensor<4xi64>, %y: tensor<4xi64>) -> (tensor<4xi64>, tensor<4xi64>, tensor<4xi64>, tensor<4xi64>) {
  %0 = nn.divide %x, %y : tensor<4xi64>
  %1 = nn.fmod %x, %y : tensor<4xi64>
  %2 = nn.floor_mod %x, %y : tensor<4xi64>
  %3 = nn.negate %x : tensor<4xi64>
  func.return %0, %1, %2, %3 : tensor<4xi64>, tensor<4xi64>, tensor<4xi64>, tensor<4xi64>
}

// -----

// INPUT: %x = [0, 77, 200, 255]
// INPUT: %y = [1, 3, 40, 0]
// CHECK-LABEL: @bits(
// CHECK: input_unsigned = true
// CHECK: tosa.logical_left_shift
// CHECK: tosa.arithmetic_right_shift
// CHECK: output_unsigned = true
func.func @bits(%x: tensor<4xui8>, %y: tensor<4xui8>) -> (tensor<4xui8>, tensor<4xui8>, tensor<4xui8>, tensor<4xui8>, tensor<4xui8>, tensor<4xui8>) {
  %0 = nn.bitwise_and %x, %y : tensor<4xui8>
  %1 = nn.bitwise_or %x, %y : tensor<4xui8>
  %2 = nn.bitwise_xor %x, %y : tensor<4xui8>
  %3 = nn.bitwise_not %x : tensor<4xui8>
  %4 = nn.bit_shift %x, %y {direction = "LEFT"} : tensor<4xui8>
  %5 = nn.constant dense<2> : tensor<ui8>
  %6 = nn.bit_shift %x, %5 {direction = "RIGHT"} : tensor<4xui8>
  func.return %0, %1, %2, %3, %4, %6 : tensor<4xui8>, tensor<4xui8>, tensor<4xui8>, tensor<4xui8>, tensor<4xui8>, tensor<4xui8>
}

// -----

// INPUT: %x = [-2, -2, 0, 0, 1.5, -1]
// INPUT: %y = [3, 2, 0, 2, -0.5, 0]
// CHECK-LABEL: @power(
// CHECK: tosa.pow
func.func @power(%x: tensor<6xf32>, %y: tensor<6xf32>) -> tensor<6xf32> {
  %0 = nn.power %x, %y : tensor<6xf32>
  func.return %0 : tensor<6xf32>
}

// -----

// CHECK-LABEL: @square(
// CHECK-NOT: tosa.pow
// CHECK: tosa.mul
func.func @square(%x: tensor<2x3xf32>) -> tensor<2x3xf32> {
  %0 = nn.constant dense<2.000000e+00> : tensor<f32>
  %1 = nn.power %x, %0 : tensor<2x3xf32>
  func.return %1 : tensor<2x3xf32>
}

// -----

// CHECK-LABEL: @small_results(
// CHECK: tosa.exp
// CHECK: tosa.log
func.func @small_results(%x: tensor<2x3xf32>) -> (tensor<2x3xf32>, tensor<2x3xf32>) {
  %0 = nn.expm1 %x : tensor<2x3xf32>
  %1 = nn.softplus %x : tensor<2x3xf32>
  func.return %0, %1 : tensor<2x3xf32>, tensor<2x3xf32>
}

// -----

// INPUT: %x = [0.5, 1.5, -2.5, -0.7, 0, 200.9]
// CHECK-LABEL: @rounding(
// CHECK: tosa.cast
func.func @rounding(%x: tensor<6xf32>) -> (tensor<6xf32>, tensor<6xi32>, tensor<6xi1>, tensor<6xui8>, tensor<6xf16>) {
  %0 = nn.round %x : tensor<6xf32>
  %1 = nn.cast %x {to = i32} : tensor<6xi32>
  %2 = nn.cast %x {to = i1} : tensor<6xi1>
  %3 = nn.abs %x : tensor<6xf32>
  %4 = nn.cast %3 {to = ui8} : tensor<6xui8>
  %5 = nn.cast %x {to = f16} : tensor<6xf16>
  func.return %0, %1, %2, %4, %5 : tensor<6xf32>, tensor<6xi32>, tensor<6xi1>, tensor<6xui8>, tensor<6xf16>
}

// -----

// CHECK-LABEL: @clamps(
// CHECK: tosa.clamp
// CHECK: tosa.clamp
// CHECK: min_val = -3 : i8, max_val = 127 : i8
func.func @clamps(%x: tensor<2x3xf32>, %y: tensor<4xi8>) -> (tensor<2x3xf32>, tensor<2x3xf32>, tensor<4xi8>) {
  %0 = nn.relu %x : tensor<2x3xf32>
  %1 = nn.constant dense<-1.000000e+00> : tensor<f32>
  %2 = nn.constant dense<5.000000e-01> : tensor<f32>
  %3 = nn.clip %x, %1, %2 : tensor<2x3xf32>
  %4 = nn.constant dense<-3> : tensor<i8>
  %5 = nn.clip %y, %4 : tensor<4xi8>
  func.return %0, %3, %5 : tensor<2x3xf32>, tensor<2x3xf32>, tensor<4xi8>
}

// -----

// CHECK-LABEL: @computed_bound(
// CHECK-NOT: tosa.clamp
// CHECK: tosa.select
func.func @computed_bound(%x: tensor<2x3xf32>, %low: tensor<f32>) -> tensor<2x3xf32> {
  %0 = nn.clip %x, %low : tensor<2x3xf32>
  func.return %0 : tensor<2x3xf32>
}
