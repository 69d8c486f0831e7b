// RUN: planish-opt %s -p convert-nn-to-linalg --split-input-file > %t
// RUN: filecheck %s --input-file %t
// RUN: %if mlir-opt %{ %mlir-opt --split-input-file %t -o /dev/null %}

// ORDINARY-INPUTS: a decomposition need agree only where the op is defined.
// CHECK-LABEL: @softmax(
// CHECK: math.exp
// CHECK: math.log
func.func @softmax(%x: tensor<?x4xf32, ["n"]>) -> (tensor<?x4xf32, ["n"]>, tensor<?x4xf32, ["n"]>) {
  %a = nn.softmax %x : tensor<?x4xf32, ["n"]>
  %b = nn.log_softmax %x {axis = 0} : tensor<?x4xf32, ["n"]>
  func.return %a, %b : tensor<?x4xf32, ["n"]>, tensor<?x4xf32, ["n"]>
}

// -----

// ORDINARY-INPUTS: a decomposition need agree only where the op is defined.
// CHECK-LABEL: @rounding_before_a_step(
// CHECK: math.exp
// CHECK: math.roundeven
func.func @rounding_before_a_step(%x: tensor<?x4xf32, ["n"]>) -> tensor<?x4xf32, ["n"]> {
  %a = nn.sigmoid %x : tensor<?x4xf32, ["n"]>
  %b = nn.round %a : tensor<?x4xf32, ["n"]>
  func.return %b : tensor<?x4xf32, ["n"]>
}

// -----

// CHECK-LABEL: @layers(
// CHECK: linalg.matmul
// CHECK: math.erf
// CHECK: math.sqrt
func.func @layers(%x: tensor<?x4xf32, ["n"]>, %w: tensor<3x4xf32>, %b: tensor<3xf32>)
    -> tensor<?x3xf32, ["n"]> {
  %p = nn.gemm %x, %w, %b {trans_b = true, alpha = 0.5 : f32} : tensor<?x3xf32, ["n"]>
  %q = nn.gelu %p : tensor<?x3xf32, ["n"]>
  %r = nn.layer_normalization %q, %b, %b : tensor<?x3xf32, ["n"]>
  func.return %r : tensor<?x3xf32, ["n"]>
}

// -----

// ORDINARY-INPUTS: a decomposition need agree only where the op is defined.
// CHECK-LABEL: @narrow_floats_decompose_wide(
// CHECK-NOT: linalg.generic {{.*}} outs({{.*}}xf16>)
// CHECK: math.log {{.*}} : f32
// CHECK: arith.truncf
func.func @narrow_floats_decompose_wide(%x: tensor<?x4xf16, ["n"]>)
    -> (tensor<?x4xf16, ["n"]>, tensor<?x4xf16, ["n"]>) {
  %a = nn.log_softmax %x : tensor<?x4xf16, ["n"]>
  %b = nn.gelu %x : tensor<?x4xf16, ["n"]>
  func.return %a, %b : tensor<?x4xf16, ["n"]>, tensor<?x4xf16, ["n"]>
}

// -----

// ORDINARY-INPUTS: a decomposition need agree only where the op is defined.
// CHECK-LABEL: @legacy_layers(
// CHECK: arith.cmpf olt
func.func @legacy_layers(%x: tensor<?x3x?xf32, ["n", "m"]>, %y: tensor<3xf32>)
    -> (tensor<?x3x?xi1, ["n", "m"]>, tensor<?x3x?xf32, ["n", "m"]>) {
  %a = nn.eltwise_n %x, %y, %x {operation = "sum", axis = 1, coeff = [1.0, -2.0, 0.5]} : tensor<?x3x?xf32, ["n", "m"]>
  %b = nn.attributed_power %a {scale = 2.0, shift = 1.0, power = 2.0} : tensor<?x3x?xf32, ["n", "m"]>
  %c = nn.eltwise %b, %x {operation = "less"} : tensor<?x3x?xi1, ["n", "m"]>
  %d = nn.leaky_relu %a {negative_slope = 0.1 : f32} : tensor<?x3x?xf32, ["n", "m"]>
  func.return %c, %d : tensor<?x3x?xi1, ["n", "m"]>, tensor<?x3x?xf32, ["n", "m"]>
}

// -----

// ORDINARY-INPUTS: a decomposition need agree only where the op is defined.
// CHECK-LABEL: @quantised(
// CHECK: linalg.matmul {{.*}} -> tensor<?x2xi32>
func.func @quantised(%x: tensor<?x4xf32, ["n"]>, %w: tensor<4x2xi8>)
    -> (tensor<?x2xi32, ["n"]>, tensor<?x4xf32, ["n"]>) {
  %q, %scale, %zero = nn.dynamic_quantize_linear %x : tensor<?x4xui8, ["n"]>, tensor<f32>, tensor<ui8>
  %r = nn.matmul_integer %q, %w, %zero : tensor<?x2xi32, ["n"]>
  %y = nn.dequantize_linear %q, %scale, %zero : tensor<?x4xf32, ["n"]>
  func.return %r, %y : tensor<?x2xi32, ["n"]>, tensor<?x4xf32, ["n"]>
}
