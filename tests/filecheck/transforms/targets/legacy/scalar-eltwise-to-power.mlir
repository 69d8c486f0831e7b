// RUN: planish-opt %s -p nn-scalar-eltwise-to-power --split-input-file --verify-diagnostics --remarks | filecheck %s
// RUN: planish-opt %s -p nn-scalar-eltwise-to-power --split-input-file --print-debuginfo | filecheck %s --check-prefix NAMES
// RUN: planish-opt %s -p 'nn-scalar-eltwise-to-power{exact=true}' --split-input-file | filecheck %s --check-prefix EXACT

// CHECK-LABEL: @shift(
// CHECK-NEXT: %y = nn.attributed_power %x {shift = 3.000000e+00 : f32} : tensor<8xf32>
// CHECK-NEXT: func.return %y
// NAMES-LABEL: @shift(
// NAMES-NEXT: nn.attributed_power {{.*}} loc("layer")
func.func @shift(%x: tensor<8xf32>) -> tensor<8xf32> {
  %c = nn.constant dense<3.0> : tensor<f32>
  %y = nn.add %c, %x : tensor<8xf32> loc("layer")
  func.return %y : tensor<8xf32>
}

// -----

// CHECK-LABEL: @scale(
// CHECK-NEXT: %y = nn.attributed_power %x {scale = 2.000000e+00 : f32} : tensor<8xf32>
// CHECK-NEXT: func.return %y
func.func @scale(%x: tensor<8xf32>) -> tensor<8xf32> {
  %c = nn.constant dense<2.0> : tensor<1xf32>
  %y = nn.multiply %x, %c : tensor<8xf32> loc("layer")
  func.return %y : tensor<8xf32>
}

// -----

// CHECK-LABEL: @power(
// CHECK-NEXT: %y = nn.attributed_power %x {power = 5.000000e-01 : f32} : tensor<8xf32>
// CHECK-NEXT: func.return %y
func.func @power(%x: tensor<8xf32>) -> tensor<8xf32> {
  %c = nn.constant dense<0.5> : tensor<f32>
  %y = nn.power %x, %c : tensor<8xf32> loc("layer")
  func.return %y : tensor<8xf32>
}

// -----

// CHECK-LABEL: @integer_exponent(
// CHECK-NEXT: %y = nn.attributed_power %x {power = 3.000000e+00 : f32} : tensor<8xf32>
// CHECK-NEXT: func.return %y
func.func @integer_exponent(%x: tensor<8xf32>) -> tensor<8xf32> {
  %c = nn.constant dense<3> : tensor<i64>
  %y = nn.power %x, %c : tensor<8xf32> loc("layer")
  func.return %y : tensor<8xf32>
}

// -----

// CHECK-LABEL: @f64_keeps_its_bits(
// CHECK-NEXT: %y = nn.attributed_power %x {scale = 1.000000e-01 : f64} : tensor<8xf64>
// CHECK-NEXT: func.return %y
func.func @f64_keeps_its_bits(%x: tensor<8xf64>) -> tensor<8xf64> {
  %c = nn.constant dense<0.1> : tensor<f64>
  %y = nn.multiply %x, %c : tensor<8xf64> loc("layer")
  func.return %y : tensor<8xf64>
}

// -----

// CHECK-LABEL: @infinite_shift(
// CHECK-NEXT: %y = nn.attributed_power %x {shift = {{.*}}} : tensor<8xf32>
// CHECK-NEXT: func.return %y
func.func @infinite_shift(%x: tensor<8xf32>) -> tensor<8xf32> {
  %c = nn.constant dense<"0x000080FF"> : tensor<f32>
  %y = nn.add %x, %c : tensor<8xf32> loc("layer")
  func.return %y : tensor<8xf32>
}

// -----

// CHECK-LABEL: @positive_zero(
// CHECK-NEXT: %y = nn.attributed_power %x : tensor<8xf32>
// CHECK-NEXT: func.return %y
// EXACT-LABEL: @positive_zero(
// EXACT: nn.add
func.func @positive_zero(%x: tensor<8xf32>) -> tensor<8xf32> {
  %c = nn.constant dense<0.0> : tensor<f32>
  %y = nn.add %x, %c : tensor<8xf32> loc("layer")
  func.return %y : tensor<8xf32>
}

// -----

// CHECK-LABEL: @negative_zero(
// CHECK-NEXT: %y = nn.attributed_power %x : tensor<8xf32>
// CHECK-NEXT: func.return %y
// EXACT-LABEL: @negative_zero(
// EXACT-NEXT: nn.attributed_power
func.func @negative_zero(%x: tensor<8xf32>) -> tensor<8xf32> {
  %c = nn.constant dense<-0.0> : tensor<f32>
  %y = nn.add %x, %c : tensor<8xf32> loc("layer")
  func.return %y : tensor<8xf32>
}

// -----

// CHECK-LABEL: @scalar_base(
// CHECK: nn.power
func.func @scalar_base(%x: tensor<8xf32>) -> tensor<8xf32> {
  %c = nn.constant dense<2.0> : tensor<f32>
  %y = nn.power %c, %x : tensor<8xf32> loc("layer")
  func.return %y : tensor<8xf32>
}

// -----

// CHECK-LABEL: @exponent_does_not_fit(
// CHECK: nn.power
func.func @exponent_does_not_fit(%x: tensor<8xf16>) -> tensor<8xf16> {
  %c = nn.constant dense<2049> : tensor<i32>
  // expected-remark @+1 {{does not hold the exponent}}
  %y = nn.power %x, %c : tensor<8xf16> loc("layer")
  func.return %y : tensor<8xf16>
}

// -----

// CHECK-LABEL: @integers(
// CHECK: nn.multiply
func.func @integers(%x: tensor<8xi32>) -> tensor<8xi32> {
  %c = nn.constant dense<2> : tensor<i32>
  // expected-remark @+1 {{floats only}}
  %y = nn.multiply %x, %c : tensor<8xi32> loc("layer")
  func.return %y : tensor<8xi32>
}

// -----

// CHECK-LABEL: @integer_zero(
// CHECK: nn.add
func.func @integer_zero(%x: tensor<8xi32>) -> tensor<8xi32> {
  %c = nn.constant dense<0> : tensor<i32>
  // expected-remark @+1 {{floats only}}
  %y = nn.add %x, %c : tensor<8xi32> loc("layer")
  func.return %y : tensor<8xi32>
}

// -----

// CHECK-LABEL: @pinned(
// CHECK: nn.add
func.func @pinned(%x: tensor<8xf32>) -> tensor<8xf32> {
  %c = nn.constant dense<1.0> : tensor<f32>
  // expected-remark @+1 {{marked stop_value_propagation}}
  %y = nn.add %x, %c {stop_value_propagation} : tensor<8xf32> loc("layer")
  func.return %y : tensor<8xf32>
}

// -----

// CHECK-LABEL: @constant_adds_an_axis(
// CHECK: nn.add
func.func @constant_adds_an_axis(%x: tensor<8xf32>) -> tensor<1x8xf32> {
  %c = nn.constant dense<1.0> : tensor<1x1xf32>
  %y = nn.add %x, %c : tensor<1x8xf32> loc("layer")
  func.return %y : tensor<1x8xf32>
}

// -----

// CHECK-LABEL: @constant_of_many_elements(
// CHECK: nn.multiply
func.func @constant_of_many_elements(%x: tensor<8xf32>) -> tensor<8xf32> {
  %c = nn.constant dense<2.0> : tensor<8xf32>
  %y = nn.multiply %x, %c : tensor<8xf32> loc("layer")
  func.return %y : tensor<8xf32>
}
