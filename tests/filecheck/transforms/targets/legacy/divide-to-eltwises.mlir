// RUN: planish-opt %s -p nn-divide-to-eltwises --split-input-file --verify-diagnostics --remarks | filecheck %s
// RUN: planish-opt %s -p nn-divide-to-eltwises --split-input-file --print-debuginfo | filecheck %s --check-prefix NAMES
// RUN: planish-opt %s -p 'nn-divide-to-eltwises{exact=true}' --split-input-file 2>&1 >/dev/null | filecheck %s --check-prefix EXACT

// EXACT: warning: {{.*}} nn.divide 'ratio': it may round differently, which {exact} forbids
// CHECK-LABEL: @fires(
// CHECK-NEXT: %0 = nn.constant dense<-1.0{{.*}}> : tensor<f32>
// CHECK-NEXT: %1 = nn.power %b, %0 : tensor<4xf32>
// CHECK-NEXT: %y = nn.multiply %1, %a : tensor<?x4xf32>
// CHECK-NEXT: func.return %y
// NAMES-LABEL: @fires(
// NAMES: nn.power {{.*}} loc("ratio/reciprocal_")
// NAMES-NEXT: nn.multiply {{.*}} loc("ratio/mul_")
func.func @fires(%a: tensor<?x4xf32>, %b: tensor<4xf32>) -> tensor<?x4xf32> {
  %y = nn.divide %a, %b : tensor<?x4xf32> loc("ratio")
  func.return %y : tensor<?x4xf32>
}

// -----

// CHECK-LABEL: @integers(
// CHECK: nn.divide
func.func @integers(%a: tensor<8xi32>, %b: tensor<8xi32>) -> tensor<8xi32> {
  // expected-warning @+1 {{nn.divide 'y': only floats have a reciprocal}}
  %y = nn.divide %a, %b : tensor<8xi32>
  func.return %y : tensor<8xi32>
}

// -----

// CHECK-LABEL: @half_precision(
// CHECK: nn.divide
func.func @half_precision(%a: tensor<8xf16>, %b: tensor<8xf16>) -> tensor<8xf16> {
  // expected-warning @+1 {{may overflow in f16}}
  %y = nn.divide %a, %b : tensor<8xf16>
  func.return %y : tensor<8xf16>
}

// -----

// CHECK-LABEL: @brain_float(
// CHECK: nn.divide
func.func @brain_float(%a: tensor<8xbf16>, %b: tensor<8xbf16>) -> tensor<8xbf16> {
  // expected-warning @+1 {{may overflow in bf16}}
  %y = nn.divide %a, %b : tensor<8xbf16>
  func.return %y : tensor<8xbf16>
}

// -----

// CHECK-LABEL: @half_precision_safe_constant(
// CHECK: nn.power %b
func.func @half_precision_safe_constant(%a: tensor<8xf16>) -> tensor<8xf16> {
  %b = nn.constant dense<3.0> : tensor<f16>
  %y = nn.divide %a, %b : tensor<8xf16>
  func.return %y : tensor<8xf16>
}

// -----

// CHECK-LABEL: @reciprocal_overflows(
// CHECK: nn.divide
func.func @reciprocal_overflows(%a: tensor<8xf16>) -> tensor<8xf16> {
  %b = nn.constant dense<1.0e-05> : tensor<f16>
  // expected-warning @+1 {{out of the range of f16}}
  %y = nn.divide %a, %b : tensor<8xf16>
  func.return %y : tensor<8xf16>
}

// -----

// CHECK-LABEL: @reciprocal_is_subnormal(
// CHECK: nn.divide
func.func @reciprocal_is_subnormal(%a: tensor<8xf16>) -> tensor<8xf16> {
  %b = nn.constant dense<6.0e+04> : tensor<f16>
  // expected-warning @+1 {{out of the range of f16}}
  %y = nn.divide %a, %b : tensor<8xf16>
  func.return %y : tensor<8xf16>
}

// -----

// CHECK-LABEL: @subnormal_f32_divisor(
// CHECK: nn.divide
func.func @subnormal_f32_divisor(%a: tensor<8xf32>) -> tensor<8xf32> {
  %b = nn.constant dense<1.0e-40> : tensor<f32>
  // expected-warning @+1 {{out of the range of f32}}
  %y = nn.divide %a, %b : tensor<8xf32>
  func.return %y : tensor<8xf32>
}

// -----

// CHECK-LABEL: @quotient_reaches_a_step(
// CHECK-NEXT: nn.divide
func.func @quotient_reaches_a_step(%a: tensor<8xf32>, %b: tensor<8xf32>) -> tensor<8xf32> {
  // expected-warning @+1 {{the result reaches nn.floor 'y'}}
  %q = nn.divide %a, %b : tensor<8xf32>
  %y = nn.floor %q : tensor<8xf32>
  func.return %y : tensor<8xf32>
}
