// RUN: planish-opt %s -p 'nn-pipeline{target=legacy}' --split-input-file --verify-diagnostics | filecheck %s
// RUN: planish-opt %s -p 'nn-pipeline{target=legacy exact=true}' --split-input-file | filecheck %s --check-prefix EXACT
// RUN: planish-opt %s -p 'nn-pipeline' --split-input-file | filecheck %s --check-prefix ONNX
// RUN: planish-opt %s -p 'nn-pipeline{target=legacy disable=nn-divide-to-eltwises,merge-scale-then-shift}' --split-input-file | filecheck %s --check-prefix OFF

// CHECK-LABEL: @one_layer(
// CHECK-NEXT: %y = nn.attributed_power %x {scale = 2.000000e+00 : f32, shift = 3.000000e+00 : f32, power = 2.000000e+00 : f32}
// CHECK-NEXT: func.return %y
// ONNX-LABEL: @one_layer(
// ONNX-NOT: nn.attributed_power
// OFF-LABEL: @one_layer(
// OFF-NEXT: nn.attributed_power %x {scale = 2.000000e+00 : f32}
// OFF-NEXT: nn.attributed_power %0 {shift = 3.000000e+00 : f32, power = 2.000000e+00 : f32}
func.func @one_layer(%x: tensor<8xf32>) -> tensor<8xf32> {
  %two = nn.constant dense<2.0> : tensor<f32>
  %three = nn.constant dense<3.0> : tensor<f32>
  %0 = nn.multiply %x, %two : tensor<8xf32>
  %1 = nn.add %0, %three : tensor<8xf32>
  %y = nn.power %1, %two : tensor<8xf32>
  func.return %y : tensor<8xf32>
}

// -----

// CHECK-LABEL: @quotient(
// CHECK-NEXT: %0 = nn.attributed_power %y {power = -1.000000e+00 : f32}
// CHECK-NEXT: %q = nn.eltwise %0, %x {operation = "mul"}
// CHECK-NEXT: func.return %q
// EXACT-LABEL: @quotient(
// EXACT-NEXT: nn.divide %x, %y
// ONNX-LABEL: @quotient(
// ONNX-NEXT: nn.divide %x, %y
// OFF-LABEL: @quotient(
// OFF-NEXT: nn.divide %x, %y
func.func @quotient(%x: tensor<8xf32>, %y: tensor<8xf32>) -> tensor<8xf32> {
  %q = nn.divide %x, %y : tensor<8xf32>
  func.return %q : tensor<8xf32>
}

// -----

// CHECK-LABEL: @constants_fold_into_the_layer(
// CHECK-NEXT: %y = nn.attributed_power %x {scale = 2.500000e-01 : f32, shift = -4.000000e+00 : f32}
// CHECK-NEXT: func.return %y
func.func @constants_fold_into_the_layer(%x: tensor<8xf32>) -> tensor<8xf32> {
  %c = nn.constant dense<4.0> : tensor<f32>
  %0 = nn.divide %x, %c : tensor<8xf32>
  %y = nn.subtract %0, %c : tensor<8xf32>
  func.return %y : tensor<8xf32>
}

// -----

// CHECK-LABEL: @what_has_no_layer_stays(
// CHECK-NEXT: nn.divide
// CHECK-NEXT: nn.minimum
func.func @what_has_no_layer_stays(%x: tensor<8xi32>, %y: tensor<8xi32>) -> tensor<8xi32> {
  // expected-warning @+1 {{only floats have a reciprocal}}
  %q = nn.divide %x, %y : tensor<8xi32>
  %m = nn.minimum %q, %y : tensor<8xi32>
  func.return %m : tensor<8xi32>
}

// -----

// CHECK-LABEL: @leaky_relu_is_fused_first(
// CHECK-NEXT: %y = nn.leaky_relu %x
// CHECK-NEXT: func.return %y
func.func @leaky_relu_is_fused_first(%x: tensor<8xf32>) -> tensor<8xf32> {
  %a = nn.constant dense<0.1> : tensor<f32>
  %0 = nn.multiply %x, %a : tensor<8xf32>
  %y = nn.eltwise_n %x, %0 {operation = "max"} : tensor<8xf32>
  func.return %y : tensor<8xf32>
}

// -----

// CHECK-LABEL: @inside_regions(
// CHECK-NEXT: nn.if %c
// CHECK-NEXT: nn.attributed_power %x {scale = 2.000000e+00 : f32}
// CHECK: nn.attributed_power %x {scale = -1.000000e+00 : f32, shift = 2.000000e+00 : f32}
func.func @inside_regions(%c: tensor<i1>, %x: tensor<8xf32>) -> tensor<8xf32> {
  %two = nn.constant dense<2.0> : tensor<f32>
  %y = nn.if %c ({
    %0 = nn.multiply %x, %two : tensor<8xf32>
    nn.yield %0
  }, {
    %1 = nn.subtract %two, %x : tensor<8xf32>
    nn.yield %1
  }) : tensor<8xf32>
  func.return %y : tensor<8xf32>
}

// -----

// NOT-INTERPRETED: it holds arith ops.
// CHECK-LABEL: @foreign_ops_are_left_alone(
// CHECK-NEXT: %unused = arith.constant
// CHECK-NEXT: %two = arith.constant
// CHECK-NEXT: %0 = arith.subf %x, %two
// CHECK-NEXT: %1 = arith.subf %x, %two
// CHECK-NEXT: %2 = nn.eltwise %0, %1 {operation = "sum"}
// CHECK-NEXT: %y = arith.negf %2
func.func @foreign_ops_are_left_alone(%x: tensor<8xf32>) -> tensor<8xf32> {
  %unused = arith.constant 1 : i32
  %two = arith.constant dense<2.0> : tensor<8xf32>
  %0 = arith.subf %x, %two : tensor<8xf32>
  %1 = arith.subf %x, %two : tensor<8xf32>
  %2 = nn.add %0, %1 : tensor<8xf32>
  %y = arith.negf %2 : tensor<8xf32>
  func.return %y : tensor<8xf32>
}
