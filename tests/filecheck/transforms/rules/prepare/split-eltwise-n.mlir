// RUN: planish-opt %s -p nn-split-eltwise-n --split-input-file --verify-diagnostics --remarks | filecheck %s
// RUN: planish-opt %s -p nn-split-eltwise-n --split-input-file --print-debuginfo | filecheck %s --check-prefix NAMES

// CHECK-LABEL: @sum(
// CHECK-NEXT: %0 = nn.add %a, %b
// CHECK-NEXT: %1 = nn.add %0, %c
// CHECK-NEXT: %y = nn.add %1, %a : tensor<?x4xf32>
// CHECK-NEXT: func.return %y
// NAMES-LABEL: @sum(
// NAMES-NEXT: nn.add {{.*}} loc("total/sum_1")
// NAMES-NEXT: nn.add {{.*}} loc("total/sum_2")
// NAMES-NEXT: nn.add {{.*}} loc("total/sum_3")
func.func @sum(%a: tensor<?x4xf32>, %b: tensor<4xf32>, %c: tensor<f32>) -> tensor<?x4xf32> {
  %y = nn.eltwise_n %a, %b, %c, %a {operation = "sum"} : tensor<?x4xf32> loc("total")
  func.return %y : tensor<?x4xf32>
}

// -----

// CHECK-LABEL: @two_operands(
// CHECK-NEXT: %p = nn.multiply %a, %b
// CHECK-NEXT: %q = nn.minimum %a, %b
// CHECK-NEXT: %r = nn.maximum %a, %b
// NAMES-LABEL: @two_operands(
// NAMES-NEXT: loc("p/mul_1")
// NAMES-NEXT: loc("q/min_1")
// NAMES-NEXT: loc("r/max_1")
func.func @two_operands(%a: tensor<8xf16>, %b: tensor<8xf16>) -> (tensor<8xf16>, tensor<8xf16>, tensor<8xf16>) {
  %p = nn.eltwise_n %a, %b {operation = "mul"} : tensor<8xf16>
  %q = nn.eltwise_n %a, %b {operation = "min"} : tensor<8xf16>
  %r = nn.eltwise_n %a, %b {operation = "max"} : tensor<8xf16>
  func.return %p, %q, %r : tensor<8xf16>, tensor<8xf16>, tensor<8xf16>
}

// -----

// CHECK-LABEL: @one_operand(
// CHECK-NEXT: func.return %a
func.func @one_operand(%a: tensor<*xf32>) -> tensor<*xf32> {
  %y = nn.eltwise_n %a {operation = "max", axis = 1} : tensor<*xf32>
  func.return %y : tensor<*xf32>
}

// -----

// CHECK-LABEL: @one_operand_with_coeff(
// CHECK-NEXT: %0 = nn.constant dense<3.0{{.*}}> : tensor<f32>
// CHECK-NEXT: %y = nn.multiply %a, %0
func.func @one_operand_with_coeff(%a: tensor<8xf32>) -> tensor<8xf32> {
  %y = nn.eltwise_n %a {operation = "sum", coeff = [3.0]} : tensor<8xf32>
  func.return %y : tensor<8xf32>
}

// -----

// A factor of 0 stays, since 0 * NaN is NaN.
// CHECK-LABEL: @coeff(
// CHECK: %1 = nn.multiply %b
// CHECK: %3 = nn.multiply %c
// CHECK-NEXT: %4 = nn.add %a, %1
// CHECK-NEXT: %y = nn.add %4, %3
func.func @coeff(%a: tensor<8xf64>, %b: tensor<8xf64>, %c: tensor<8xf64>) -> tensor<8xf64> {
  %y = nn.eltwise_n %a, %b, %c {operation = "sum", coeff = [1.0, 0.1, 0.0]} : tensor<8xf64>
  func.return %y : tensor<8xf64>
}

// -----

// CHECK-LABEL: @negative_coeff_wraps(
// CHECK-NEXT: nn.constant dense<254> : tensor<ui8>
func.func @negative_coeff_wraps(%a: tensor<8xui8>, %b: tensor<8xui8>) -> tensor<8xui8> {
  %y = nn.eltwise_n %a, %b {operation = "sum", coeff = [1.0, -2.0]} : tensor<8xui8>
  func.return %y : tensor<8xui8>
}

// -----

// The first two operands alone do not show the rank that `axis` counts in.
// CHECK-LABEL: @axis(
// CHECK: %1 = nn.unsqueeze %b, %0 : tensor<3x1xf32>
// CHECK-NEXT: %2 = nn.multiply %1, %c
// CHECK-NEXT: %y = nn.multiply %2, %a
func.func @axis(%a: tensor<2x3x3xf32>, %b: tensor<3xf32>, %c: tensor<f32>) -> tensor<2x3x3xf32> {
  %y = nn.eltwise_n %b, %c, %a {operation = "mul", axis = 1} : tensor<2x3x3xf32>
  func.return %y : tensor<2x3x3xf32>
}

// -----

// CHECK-LABEL: @axis_without_a_rank(
// CHECK-NEXT: nn.eltwise_n
func.func @axis_without_a_rank(%a: tensor<*xf32>, %b: tensor<3xf32>) -> tensor<*xf32> {
  // expected-remark @+1 {{a rank is not known}}
  %y = nn.eltwise_n %a, %b {operation = "sum", axis = 1} : tensor<*xf32>
  func.return %y : tensor<*xf32>
}

// -----

// CHECK-LABEL: @huge_factor_wraps(
// CHECK: nn.constant dense<0> : tensor<ui8>
func.func @huge_factor_wraps(%a: tensor<8xui8>, %b: tensor<8xui8>) -> tensor<8xui8> {
  %y = nn.eltwise_n %a, %b {operation = "sum", coeff = [1.0, 1.0e30]} : tensor<8xui8>
  func.return %y : tensor<8xui8>
}
