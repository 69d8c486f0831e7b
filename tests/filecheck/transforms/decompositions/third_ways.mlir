// RUN: planish-opt %s -p 'nn-decompose{enable=or-equal-to-not,extreme-to-clip,leaky-relu-to-relu,softmax-to-pairs,reduce-max-to-halves}' --split-input-file --verify-diagnostics --remarks | filecheck %s

// The rules that compete with an earlier one for the same op.

// CHECK-LABEL: @or_equal_to_not_integers(
// CHECK-NEXT: %0 = nn.less %a, %b
// CHECK-NEXT: %y = nn.logical_not %0
// CHECK-NEXT: func.return %y
func.func @or_equal_to_not_integers(%a: tensor<16xi32>, %b: tensor<16xi32>) -> tensor<16xi1> {
  %y = nn.greater_equal %a, %b : tensor<16xi1>
  func.return %y : tensor<16xi1>
}

// -----

// CHECK-LABEL: @or_equal_to_not_not_floats(
// CHECK-NEXT: %y = nn.greater_equal %a, %b
// CHECK-NEXT: func.return %y
func.func @or_equal_to_not_not_floats(%a: tensor<16xf32>, %b: tensor<16xf32>) -> tensor<16xi1> {
  %y = nn.greater_equal %a, %b : tensor<16xi1>
  func.return %y : tensor<16xi1>
}

// -----

// CHECK-LABEL: @extreme_to_clip_scalar(
// CHECK-NEXT: %0 = nn.constant dense<1.000000e+00> : tensor<f32>
// CHECK-NEXT: %1 = nn.constant dense<"0x000080FF"> : tensor<f32>
// CHECK-NEXT: %y = nn.clip %a, %1, %0
// CHECK-NEXT: func.return %y
func.func @extreme_to_clip_scalar(%a: tensor<8xf32>) -> tensor<8xf32> {
  %0 = nn.constant dense<1.000000e+00> : tensor<f32>
  %y = nn.minimum %0, %a : tensor<8xf32>
  func.return %y : tensor<8xf32>
}

// -----

// CHECK-LABEL: @extreme_to_clip_not_tensor(
// CHECK-NEXT: %y = nn.minimum %a, %b
// CHECK-NEXT: func.return %y
func.func @extreme_to_clip_not_tensor(%a: tensor<8xf32>, %b: tensor<8xf32>) -> tensor<8xf32> {
  %y = nn.minimum %a, %b : tensor<8xf32>
  func.return %y : tensor<8xf32>
}

// -----

// CHECK-LABEL: @leaky_relu_to_relu_prelu(
// CHECK-NEXT: %b = nn.tanh %c
// CHECK-NEXT: %0 = nn.relu %a
// CHECK-NEXT: %1 = nn.negate %a
// CHECK-NEXT: %2 = nn.relu %1
// CHECK-NEXT: %3 = nn.negate %b
// CHECK-NEXT: %4 = nn.multiply %2, %3
// CHECK-NEXT: %y = nn.add %0, %4
// CHECK-NEXT: func.return %y
func.func @leaky_relu_to_relu_prelu(%a: tensor<2x8xf32>, %c: tensor<8xf32>) -> tensor<2x8xf32> {
  %b = nn.tanh %c : tensor<8xf32>
  %y = nn.prelu %a, %b : tensor<2x8xf32>
  func.return %y : tensor<2x8xf32>
}

// -----

// CHECK-LABEL: @leaky_relu_to_relu_not_any_slope(
// CHECK-NEXT: %y = nn.prelu %a, %b
// CHECK-NEXT: func.return %y
func.func @leaky_relu_to_relu_not_any_slope(%a: tensor<2x8xf32>, %b: tensor<8xf32>) -> tensor<2x8xf32> {
  // expected-remark @below {{the slope may be infinite}}
  %y = nn.prelu %a, %b : tensor<2x8xf32>
  func.return %y : tensor<2x8xf32>
}

// -----

// CHECK-LABEL: @leaky_relu_to_relu_not_integers(
// CHECK-NEXT: %y = nn.prelu %a, %b
// CHECK-NEXT: func.return %y
func.func @leaky_relu_to_relu_not_integers(%a: tensor<8xi32>, %b: tensor<8xi32>) -> tensor<8xi32> {
  %y = nn.prelu %a, %b : tensor<8xi32>
  func.return %y : tensor<8xi32>
}

// -----

// CHECK-LABEL: @softmax_to_pairs_large(
// CHECK-NEXT: %0 = nn.reciprocal %a
// CHECK-NEXT: %1 = nn.constant dense<-1.1754944e-38> : tensor<f32>
// CHECK-NEXT: %2 = nn.add %0, %1
// CHECK-NEXT: %3 = nn.reciprocal %2
// CHECK-NEXT: %4 = nn.constant dense<[3, 1, 4]> : tensor<3xi64>
// CHECK-NEXT: %5 = nn.reshape %3, %4
// CHECK-NEXT: %6 = nn.constant dense<[3, 4, 1]> : tensor<3xi64>
// CHECK-NEXT: %7 = nn.reshape %3, %6
// CHECK-NEXT: %8 = nn.subtract %5, %7
// CHECK-NEXT: %9 = nn.exp %8
// CHECK-NEXT: %10 = nn.constant dense<2> : tensor<1xi64>
// CHECK-NEXT: %11 = nn.reduce_sum %9, %10 {keepdims = false}
// CHECK-NEXT: %y = nn.reciprocal %11
// CHECK-NEXT: func.return %y
// INPUT: %a = [[200, 201, -1e999, -1e999], [-3e38, -3e38, -3e38, -3e38], [0, 1, -1e9, 2]]
func.func @softmax_to_pairs_large(%a: tensor<3x4xf32>) -> tensor<3x4xf32> {
  %y = nn.softmax %a : tensor<3x4xf32>
  func.return %y : tensor<3x4xf32>
}

// -----

// CHECK-LABEL: @softmax_to_pairs_not_dynamic(
// CHECK-NEXT: %y = nn.softmax %a
// CHECK-NEXT: func.return %y
func.func @softmax_to_pairs_not_dynamic(%a: tensor<2x?xf32, ["n"]>) -> tensor<2x?xf32, ["n"]> {
  // expected-remark @+1 {{without a maximum, the axis must be short and of fixed size}}
  %y = nn.softmax %a : tensor<2x?xf32, ["n"]>
  func.return %y : tensor<2x?xf32, ["n"]>
}

// -----

// CHECK-LABEL: @softmax_to_pairs_not_long(
// CHECK-NEXT: %y = nn.softmax %a
// CHECK-NEXT: func.return %y
func.func @softmax_to_pairs_not_long(%a: tensor<2x10000xf32>) -> tensor<2x10000xf32> {
  // expected-remark @+1 {{without a maximum, the axis must be short and of fixed size}}
  %y = nn.softmax %a : tensor<2x10000xf32>
  func.return %y : tensor<2x10000xf32>
}

// -----

// CHECK-LABEL: @softmax_to_pairs_not_half(
// CHECK-NEXT: %y = nn.softmax %a
// CHECK-NEXT: func.return %y
func.func @softmax_to_pairs_not_half(%a: tensor<2x3xf16>) -> tensor<2x3xf16> {
  %y = nn.softmax %a : tensor<2x3xf16>
  func.return %y : tensor<2x3xf16>
}

// -----

// CHECK-LABEL: @reduce_max_to_halves_odd(
// CHECK-NEXT: %0 = nn.constant dense<0> : tensor<1xi64>
// CHECK-NEXT: %1 = nn.constant dense<3> : tensor<1xi64>
// CHECK-NEXT: %2 = nn.constant dense<1> : tensor<1xi64>
// CHECK-NEXT: %3 = nn.slice %a, %0, %1, %2
// CHECK-NEXT: %4 = nn.constant dense<2> : tensor<1xi64>
// CHECK-NEXT: %5 = nn.constant dense<9223372036854775807> : tensor<1xi64>
// CHECK-NEXT: %6 = nn.constant dense<1> : tensor<1xi64>
// CHECK-NEXT: %7 = nn.slice %a, %4, %5, %6
// CHECK-NEXT: %8 = nn.maximum %3, %7
// CHECK-NEXT: %9 = nn.constant dense<0> : tensor<1xi64>
// CHECK-NEXT: %10 = nn.constant dense<2> : tensor<1xi64>
// CHECK-NEXT: %11 = nn.constant dense<1> : tensor<1xi64>
// CHECK-NEXT: %12 = nn.slice %8, %9, %10, %11
// CHECK-NEXT: %13 = nn.constant dense<1> : tensor<1xi64>
// CHECK-NEXT: %14 = nn.constant dense<9223372036854775807> : tensor<1xi64>
// CHECK-NEXT: %15 = nn.constant dense<1> : tensor<1xi64>
// CHECK-NEXT: %16 = nn.slice %8, %13, %14, %15
// CHECK-NEXT: %17 = nn.maximum %12, %16
// CHECK-NEXT: %18 = nn.constant dense<0> : tensor<1xi64>
// CHECK-NEXT: %19 = nn.constant dense<1> : tensor<1xi64>
// CHECK-NEXT: %20 = nn.constant dense<1> : tensor<1xi64>
// CHECK-NEXT: %21 = nn.slice %17, %18, %19, %20
// CHECK-NEXT: %22 = nn.constant dense<1> : tensor<1xi64>
// CHECK-NEXT: %23 = nn.constant dense<9223372036854775807> : tensor<1xi64>
// CHECK-NEXT: %24 = nn.constant dense<1> : tensor<1xi64>
// CHECK-NEXT: %25 = nn.slice %17, %22, %23, %24
// CHECK-NEXT: %y = nn.maximum %21, %25
// CHECK-NEXT: func.return %y
func.func @reduce_max_to_halves_odd(%a: tensor<?x5xf32, ["n"]>) -> tensor<?x1xf32, ["n"]> {
  %0 = nn.constant dense<1> : tensor<1xi64>
  %y = nn.reduce_max %a, %0 : tensor<?x1xf32, ["n"]>
  func.return %y : tensor<?x1xf32, ["n"]>
}

// -----

// CHECK-LABEL: @reduce_max_to_halves_not_dynamic(
// CHECK-NEXT: %0 = nn.constant dense<1> : tensor<1xi64>
// CHECK-NEXT: %y = nn.reduce_max %a, %0
// CHECK-NEXT: func.return %y
func.func @reduce_max_to_halves_not_dynamic(%a: tensor<2x?xf32, ["n"]>) -> tensor<2x1xf32> {
  %0 = nn.constant dense<1> : tensor<1xi64>
  // expected-remark @+1 {{the new ops would not be valid: axis 1 of tensor<2x?xf32, ["n"]> has no fixed size}}
  %y = nn.reduce_max %a, %0 : tensor<2x1xf32>
  func.return %y : tensor<2x1xf32>
}
