// RUN: planish-opt %s -p nn-merge-powers --split-input-file --verify-diagnostics --remarks | filecheck %s
// RUN: planish-opt %s -p nn-merge-powers --split-input-file --print-debuginfo | filecheck %s --check-prefix NAMES
// RUN: planish-opt %s -p 'nn-merge-powers{exact=true}' --split-input-file | filecheck %s --check-prefix EXACT

// CHECK-LABEL: @scale_then_shift(
// CHECK-NEXT: %y = nn.attributed_power %x {scale = 2.000000e+00 : f32, shift = 3.000000e+00 : f32}
// CHECK-NEXT: func.return %y
// NAMES-LABEL: @scale_then_shift(
// NAMES-NEXT: loc("first/fused_power")
// EXACT-LABEL: @scale_then_shift(
// EXACT-NEXT: %y = nn.attributed_power %x
func.func @scale_then_shift(%x: tensor<16xf32>) -> tensor<16xf32> {
  %0 = nn.attributed_power %x {scale = 2.0 : f32} : tensor<16xf32> loc("first")
  %y = nn.attributed_power %0 {shift = 3.0 : f32} : tensor<16xf32> loc("second")
  func.return %y : tensor<16xf32>
}

// -----

// CHECK-LABEL: @scale_then_power(
// CHECK-NEXT: %y = nn.attributed_power %x {scale = 2.000000e+00 : f32, power = 2.000000e+00 : f32}
// CHECK-NEXT: func.return %y
func.func @scale_then_power(%x: tensor<16xf32>) -> tensor<16xf32> {
  %0 = nn.attributed_power %x {scale = 2.0 : f32} : tensor<16xf32> loc("first")
  %y = nn.attributed_power %0 {power = 2.0 : f32} : tensor<16xf32> loc("second")
  func.return %y : tensor<16xf32>
}

// -----

// CHECK-LABEL: @shift_then_power(
// CHECK-NEXT: %y = nn.attributed_power %x {shift = 3.000000e+00 : f32, power = 2.000000e+00 : f32}
// CHECK-NEXT: func.return %y
func.func @shift_then_power(%x: tensor<16xf32>) -> tensor<16xf32> {
  %0 = nn.attributed_power %x {shift = 3.0 : f32} : tensor<16xf32> loc("first")
  %y = nn.attributed_power %0 {power = 2.0 : f32} : tensor<16xf32> loc("second")
  func.return %y : tensor<16xf32>
}

// -----

// CHECK-LABEL: @scale_and_shift_then_power(
// CHECK-NEXT: %y = nn.attributed_power %x {scale = 2.000000e+00 : f32, shift = 3.000000e+00 : f32, power = 2.000000e+00 : f32}
// CHECK-NEXT: func.return %y
func.func @scale_and_shift_then_power(%x: tensor<16xf32>) -> tensor<16xf32> {
  %0 = nn.attributed_power %x {scale = 2.0 : f32, shift = 3.0 : f32} : tensor<16xf32> loc("first")
  %y = nn.attributed_power %0 {power = 2.0 : f32} : tensor<16xf32> loc("second")
  func.return %y : tensor<16xf32>
}

// -----

// CHECK-LABEL: @power_then_power(
// CHECK-NEXT: %0 = nn.attributed_power %x
// CHECK-NEXT: %y = nn.attributed_power %0
func.func @power_then_power(%x: tensor<16xf32>) -> tensor<16xf32> {
  %0 = nn.attributed_power %x {power = 2.0 : f32} : tensor<16xf32> loc("first")
  %y = nn.attributed_power %0 {power = 0.5 : f32} : tensor<16xf32> loc("second")
  func.return %y : tensor<16xf32>
}

// -----

// CHECK-LABEL: @shift_then_scale(
// CHECK-NEXT: %0 = nn.attributed_power %x
// CHECK-NEXT: %y = nn.attributed_power %0
func.func @shift_then_scale(%x: tensor<16xf32>) -> tensor<16xf32> {
  %0 = nn.attributed_power %x {shift = 3.0 : f32} : tensor<16xf32> loc("first")
  %y = nn.attributed_power %0 {scale = 2.0 : f32} : tensor<16xf32> loc("second")
  func.return %y : tensor<16xf32>
}

// -----

// CHECK-LABEL: @power_then_shift(
// CHECK-NEXT: %0 = nn.attributed_power %x
// CHECK-NEXT: %y = nn.attributed_power %0
func.func @power_then_shift(%x: tensor<16xf32>) -> tensor<16xf32> {
  %0 = nn.attributed_power %x {power = 2.0 : f32} : tensor<16xf32> loc("first")
  %y = nn.attributed_power %0 {shift = 3.0 : f32} : tensor<16xf32> loc("second")
  func.return %y : tensor<16xf32>
}

// -----

// CHECK-LABEL: @first_has_other_users(
// CHECK: %y = nn.attributed_power %first
func.func @first_has_other_users(%x: tensor<8xf32>) -> (tensor<8xf32>, tensor<8xf32>) {
  %first = nn.attributed_power %x {scale = 2.0 : f32} : tensor<8xf32>
  %low = nn.floor %first : tensor<8xf32>
  // expected-remark @+1 {{'first' is also used by nn.floor 'low'}}
  %y = nn.attributed_power %first {shift = 3.0 : f32} : tensor<8xf32>
  func.return %y, %low : tensor<8xf32>, tensor<8xf32>
}

// -----

// CHECK-LABEL: @all_defaults(
// CHECK-NEXT: func.return %x
// EXACT-LABEL: @all_defaults(
// EXACT-NEXT: nn.attributed_power
func.func @all_defaults(%x: tensor<8xf32>) -> tensor<8xf32> {
  %y = nn.attributed_power %x {scale = 1.0 : f32} : tensor<8xf32>
  func.return %y : tensor<8xf32>
}
