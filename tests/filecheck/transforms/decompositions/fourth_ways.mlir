// RUN: planish-opt %s -p 'nn-decompose{enable=extreme-to-relu,leaky-relu-to-prelu}' --split-input-file --verify-diagnostics --remarks | filecheck %s

// The rules that compete with an earlier one for the same op.

// CHECK-LABEL: @extreme_to_relu_both(
// CHECK-NEXT: %0 = nn.constant dense<-1.000000e+00> : tensor<f32>
// CHECK-NEXT: %1 = nn.subtract %a, %0
// CHECK-NEXT: %2 = nn.relu %1
// CHECK-NEXT: %3 = nn.add %2, %0
// CHECK-NEXT: %4 = nn.constant dense<2.000000e+00> : tensor<f32>
// CHECK-NEXT: %5 = nn.subtract %4, %3
// CHECK-NEXT: %6 = nn.relu %5
// CHECK-NEXT: %y = nn.subtract %4, %6
// CHECK-NEXT: func.return %y
func.func @extreme_to_relu_both(%a: tensor<8xf32>) -> tensor<8xf32> {
  %0 = nn.constant dense<-1.000000e+00> : tensor<f32>
  %1 = nn.maximum %a, %0 : tensor<8xf32>
  %2 = nn.constant dense<2.000000e+00> : tensor<f32>
  %y = nn.minimum %1, %2 : tensor<8xf32>
  func.return %y : tensor<8xf32>
}

// -----

// CHECK-LABEL: @extreme_to_relu_zero(
// CHECK-NEXT: %y = nn.relu %a
// CHECK-NEXT: func.return %y
func.func @extreme_to_relu_zero(%a: tensor<8xf32>) -> tensor<8xf32> {
  %0 = nn.constant dense<0.000000e+00> : tensor<f32>
  %y = nn.maximum %a, %0 : tensor<8xf32>
  func.return %y : tensor<8xf32>
}

// -----

// CHECK-LABEL: @extreme_to_relu_not_large(
// CHECK-NEXT: %0 = nn.constant dense<-1.000000e+30> : tensor<f32>
// CHECK-NEXT: %y = nn.maximum %a, %0
// CHECK-NEXT: func.return %y
func.func @extreme_to_relu_not_large(%a: tensor<8xf32>) -> tensor<8xf32> {
  %0 = nn.constant dense<-1.000000e+30> : tensor<f32>
  // expected-remark @+1 {{a large bound would absorb the other operand}}
  %y = nn.maximum %a, %0 : tensor<8xf32>
  func.return %y : tensor<8xf32>
}

// -----

// CHECK-LABEL: @extreme_to_relu_not_variable(
// CHECK-NEXT: %y = nn.maximum %a, %b
// CHECK-NEXT: func.return %y
func.func @extreme_to_relu_not_variable(%a: tensor<8xf32>, %b: tensor<8xf32>) -> tensor<8xf32> {
  %y = nn.maximum %a, %b : tensor<8xf32>
  func.return %y : tensor<8xf32>
}

// -----

// CHECK-LABEL: @leaky_relu_to_prelu_floats(
// CHECK-NEXT: %0 = nn.constant dense<1.000000e-01> : tensor<f32>
// CHECK-NEXT: %y = nn.prelu %a, %0
// CHECK-NEXT: func.return %y
func.func @leaky_relu_to_prelu_floats(%a: tensor<8xf32>) -> tensor<8xf32> {
  %y = nn.leaky_relu %a {negative_slope = 1.000000e-01 : f32} : tensor<8xf32>
  func.return %y : tensor<8xf32>
}
