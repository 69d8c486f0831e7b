// RUN: planish-opt %s -p nn-fuse-leaky-relu --split-input-file --verify-diagnostics --remarks | filecheck %s
// RUN: planish-opt %s -p nn-fuse-leaky-relu --split-input-file --print-debuginfo | filecheck %s --check-prefix NAMES
// RUN: planish-opt %s -p 'nn-fuse-leaky-relu{exact=true}' --split-input-file | filecheck %s --check-prefix EXACT

// CHECK-LABEL: @fires(
// CHECK-NEXT: %y = nn.leaky_relu %x {negative_slope = 1.000000e-01 : f32} : tensor<2x8xf32>
// CHECK-NEXT: func.return %y
// NAMES-LABEL: @fires(
// NAMES-NEXT: nn.leaky_relu {{.*}} loc("act")
// EXACT-LABEL: @fires(
// EXACT-NEXT: nn.leaky_relu
func.func @fires(%x: tensor<2x8xf32>) -> tensor<2x8xf32> {
  %a = nn.constant dense<0.1> : tensor<f32>
  %0 = nn.multiply %x, %a : tensor<2x8xf32>
  %y = nn.maximum %x, %0 : tensor<2x8xf32> loc("act")
  func.return %y : tensor<2x8xf32>
}

// -----

// CHECK-LABEL: @operands_swapped_in_f16(
// CHECK-NEXT: %y = nn.leaky_relu %x {negative_slope = 2.500000e-01 : f32} : tensor<2x8xf16>
// CHECK-NEXT: func.return %y
func.func @operands_swapped_in_f16(%x: tensor<2x8xf16>) -> tensor<2x8xf16> {
  %a = nn.constant dense<0.25> : tensor<1x1xf16>
  %0 = nn.multiply %a, %x : tensor<2x8xf16>
  %y = nn.maximum %0, %x : tensor<2x8xf16> loc("act")
  func.return %y : tensor<2x8xf16>
}

// -----

// CHECK-LABEL: @slope_of_one(
// CHECK-NEXT: %y = nn.leaky_relu %x {negative_slope = 1.000000e+00 : f32} : tensor<2x8xbf16>
// CHECK-NEXT: func.return %y
func.func @slope_of_one(%x: tensor<2x8xbf16>) -> tensor<2x8xbf16> {
  %a = nn.constant dense<1.0> : tensor<bf16>
  %0 = nn.multiply %x, %a : tensor<2x8xbf16>
  %y = nn.maximum %x, %0 : tensor<2x8xbf16> loc("act")
  func.return %y : tensor<2x8xbf16>
}

// -----

// CHECK-LABEL: @slope_of_zero(
// CHECK-NEXT: %y = nn.leaky_relu %x {negative_slope = 0.000000e+00 : f32} : tensor<2x8xf32>
// CHECK-NEXT: func.return %y
// EXACT-LABEL: @slope_of_zero(
// EXACT: nn.maximum
func.func @slope_of_zero(%x: tensor<2x8xf32>) -> tensor<2x8xf32> {
  %a = nn.constant dense<0.0> : tensor<f32>
  %0 = nn.multiply %x, %a : tensor<2x8xf32>
  %y = nn.maximum %x, %0 : tensor<2x8xf32> loc("act")
  func.return %y : tensor<2x8xf32>
}

// -----

// CHECK-LABEL: @negative_slope(
// CHECK-NEXT: %y = nn.leaky_relu %x {negative_slope = -2.000000e+00 : f32} : tensor<2x8xf32>
// CHECK-NEXT: func.return %y
// EXACT-LABEL: @negative_slope(
// EXACT: nn.maximum
func.func @negative_slope(%x: tensor<2x8xf32>) -> tensor<2x8xf32> {
  %a = nn.constant dense<-2.0> : tensor<f32>
  %0 = nn.multiply %x, %a : tensor<2x8xf32>
  %y = nn.maximum %x, %0 : tensor<2x8xf32> loc("act")
  func.return %y : tensor<2x8xf32>
}

// -----

// CHECK-LABEL: @slope_above_one(
// CHECK: nn.maximum
func.func @slope_above_one(%x: tensor<2x8xf32>) -> tensor<2x8xf32> {
  %a = nn.constant dense<2.5> : tensor<f32>
  %0 = nn.multiply %x, %a : tensor<2x8xf32>
  // expected-remark @+1 {{the slope is above 1}}
  %y = nn.maximum %x, %0 : tensor<2x8xf32> loc("act")
  func.return %y : tensor<2x8xf32>
}

// -----

// CHECK-LABEL: @slope_is_nan(
// CHECK: nn.maximum
func.func @slope_is_nan(%x: tensor<2x8xf32>) -> tensor<2x8xf32> {
  %a = nn.constant dense<"0x0000C07F"> : tensor<f32>
  %0 = nn.multiply %x, %a : tensor<2x8xf32>
  // expected-remark @+1 {{the slope is not finite}}
  %y = nn.maximum %x, %0 : tensor<2x8xf32> loc("act")
  func.return %y : tensor<2x8xf32>
}

// -----

// CHECK-LABEL: @slope_is_minus_infinity(
// CHECK: nn.maximum
func.func @slope_is_minus_infinity(%x: tensor<2x8xf32>) -> tensor<2x8xf32> {
  %a = nn.constant dense<"0x000080FF"> : tensor<f32>
  %0 = nn.multiply %x, %a : tensor<2x8xf32>
  // expected-remark @+1 {{the slope is not finite}}
  %y = nn.maximum %x, %0 : tensor<2x8xf32> loc("act")
  func.return %y : tensor<2x8xf32>
}

// -----

// CHECK-LABEL: @wide_float(
// CHECK: nn.maximum
func.func @wide_float(%x: tensor<2x8xf64>) -> tensor<2x8xf64> {
  %a = nn.constant dense<0.1> : tensor<f64>
  %0 = nn.multiply %x, %a : tensor<2x8xf64>
  // expected-remark @+1 {{a float of 32 bits}}
  %y = nn.maximum %x, %0 : tensor<2x8xf64> loc("act")
  func.return %y : tensor<2x8xf64>
}

// -----

// CHECK-LABEL: @integers(
// CHECK: nn.maximum
func.func @integers(%x: tensor<2x8xi32>) -> tensor<2x8xi32> {
  %a = nn.constant dense<1> : tensor<i32>
  %0 = nn.multiply %x, %a : tensor<2x8xi32>
  // expected-remark @+1 {{floats only}}
  %y = nn.maximum %x, %0 : tensor<2x8xi32> loc("act")
  func.return %y : tensor<2x8xi32>
}

// -----

// CHECK-LABEL: @slope_adds_an_axis(
// CHECK: nn.maximum
func.func @slope_adds_an_axis(%x: tensor<2x8xf32>) -> tensor<1x2x8xf32> {
  %a = nn.constant dense<0.1> : tensor<1x1x1xf32>
  %0 = nn.multiply %x, %a : tensor<1x2x8xf32>
  %y = nn.maximum %x, %0 : tensor<1x2x8xf32> loc("act")
  func.return %y : tensor<1x2x8xf32>
}

// -----

// CHECK-LABEL: @slope_for_each_row(
// CHECK: nn.maximum
func.func @slope_for_each_row(%x: tensor<2x8xf32>) -> tensor<2x8xf32> {
  %a = nn.constant dense<[[0.1], [0.2]]> : tensor<2x1xf32>
  %0 = nn.multiply %x, %a : tensor<2x8xf32>
  %y = nn.maximum %x, %0 : tensor<2x8xf32> loc("act")
  func.return %y : tensor<2x8xf32>
}

// -----

// CHECK-LABEL: @product_has_another_user(
// CHECK: %0 = nn.multiply %x, %a
// CHECK-NEXT: %y = nn.leaky_relu %x
func.func @product_has_another_user(%x: tensor<8xf32>) -> (tensor<8xf32>, tensor<8xf32>) {
  %a = nn.constant dense<0.5> : tensor<f32>
  %0 = nn.multiply %x, %a : tensor<8xf32>
  %y = nn.maximum %x, %0 : tensor<8xf32>
  func.return %y, %0 : tensor<8xf32>, tensor<8xf32>
}

// -----

// CHECK-LABEL: @product_of_another_value(
// CHECK: nn.maximum
func.func @product_of_another_value(%x: tensor<8xf32>, %z: tensor<8xf32>) -> tensor<8xf32> {
  %a = nn.constant dense<0.5> : tensor<f32>
  %0 = nn.multiply %z, %a : tensor<8xf32>
  %y = nn.maximum %x, %0 : tensor<8xf32>
  func.return %y : tensor<8xf32>
}

// -----

// CHECK-LABEL: @splat_slope(
// CHECK: nn.leaky_relu %x {negative_slope = 2.500000e-01 : f32}
func.func @splat_slope(%x: tensor<2x4xf32>) -> tensor<2x4xf32> {
  %slope = nn.constant dense<0.25> : tensor<2x4xf32>
  %scaled = nn.multiply %slope, %x : tensor<2x4xf32>
  %y = nn.maximum %scaled, %x : tensor<2x4xf32>
  func.return %y : tensor<2x4xf32>
}

// -----

// CHECK-LABEL: @splat_slope_widens(
// CHECK: nn.maximum
func.func @splat_slope_widens(%x: tensor<1x4xf32>) -> tensor<2x4xf32> {
  %slope = nn.constant dense<0.25> : tensor<2x4xf32>
  %scaled = nn.multiply %slope, %x : tensor<2x4xf32>
  %y = nn.maximum %scaled, %x : tensor<2x4xf32>
  func.return %y : tensor<2x4xf32>
}

// -----

// CHECK-LABEL: @slopes_differ(
// CHECK: nn.maximum
func.func @slopes_differ(%x: tensor<2x4xf32>) -> tensor<2x4xf32> {
  %slope = nn.constant dense<[0.25, 0.5, 0.25, 0.25]> : tensor<4xf32>
  %scaled = nn.multiply %slope, %x : tensor<2x4xf32>
  %y = nn.maximum %scaled, %x : tensor<2x4xf32>
  func.return %y : tensor<2x4xf32>
}
