// RUN: planish-opt %s -p nn-merge-constant-chains --split-input-file --verify-diagnostics --remarks | filecheck %s

// CHECK-LABEL: @scales(
// CHECK-NEXT: %0 = nn.constant dense<[5.625000e-01, -3.125000e-01]> : tensor<2xf32>
// CHECK-NEXT: %1 = nn.multiply %x, %0 : tensor<?x2xf32, ["n"]>
// CHECK-NEXT: func.return %1 : tensor<?x2xf32, ["n"]>
func.func @scales(%x: tensor<?x2xf32, ["n"]>) -> tensor<?x2xf32, ["n"]> {
  %0 = nn.constant dense<[-2.250000e+00, 1.250000e+00]> : tensor<2xf32>
  %1 = nn.negate %x : tensor<?x2xf32, ["n"]>
  %2 = nn.multiply %0, %1 : tensor<?x2xf32, ["n"]>
  %3 = nn.constant dense<4.000000e+00> : tensor<f32>
  %4 = nn.divide %2, %3 : tensor<?x2xf32, ["n"]>
  func.return %4 : tensor<?x2xf32, ["n"]>
}

// -----

// CHECK-LABEL: @shifts(
// CHECK-NEXT: %0 = nn.constant dense<[5.250000e+00, 1.750000e+00]> : tensor<2xf32>
// CHECK-NEXT: %1 = nn.subtract %0, %x : tensor<?x2xf32, ["n"]>
// CHECK-NEXT: func.return %1 : tensor<?x2xf32, ["n"]>
func.func @shifts(%x: tensor<?x2xf32, ["n"]>) -> tensor<?x2xf32, ["n"]> {
  %0 = nn.constant dense<[-2.250000e+00, 1.250000e+00]> : tensor<2xf32>
  %1 = nn.add %x, %0 : tensor<?x2xf32, ["n"]>
  %2 = nn.constant dense<3.000000e+00> : tensor<f32>
  %3 = nn.subtract %2, %1 : tensor<?x2xf32, ["n"]>
  func.return %3 : tensor<?x2xf32, ["n"]>
}

// -----

// CHECK-LABEL: @scale_shift_scale(
// CHECK-NEXT: %0 = nn.constant dense<6.000000e+00> : tensor<f32>
// CHECK-NEXT: %1 = nn.multiply %x, %0 : tensor<?x2xf32, ["n"]>
// CHECK-NEXT: %2 = nn.constant dense<[-5.750000e+00, 4.750000e+00]> : tensor<2xf32>
// CHECK-NEXT: %3 = nn.add %1, %2 : tensor<?x2xf32, ["n"]>
// CHECK-NEXT: func.return %3 : tensor<?x2xf32, ["n"]>
func.func @scale_shift_scale(%x: tensor<?x2xf32, ["n"]>) -> tensor<?x2xf32, ["n"]> {
  %0 = nn.constant dense<2.000000e+00> : tensor<f32>
  %1 = nn.multiply %x, %0 : tensor<?x2xf32, ["n"]>
  %2 = nn.constant dense<[-2.250000e+00, 1.250000e+00]> : tensor<2xf32>
  %3 = nn.add %1, %2 : tensor<?x2xf32, ["n"]>
  %4 = nn.constant dense<3.000000e+00> : tensor<f32>
  %5 = nn.multiply %3, %4 : tensor<?x2xf32, ["n"]>
  %6 = nn.constant dense<1.000000e+00> : tensor<f32>
  %7 = nn.add %5, %6 : tensor<?x2xf32, ["n"]>
  func.return %7 : tensor<?x2xf32, ["n"]>
}

// -----

// CHECK-LABEL: @already_short(
// CHECK: nn.subtract
// CHECK: nn.multiply
func.func @already_short(%x: tensor<?xf32, ["n"]>) -> tensor<?xf32, ["n"]> {
  %0 = nn.constant dense<1.000000e+00> : tensor<f32>
  %1 = nn.subtract %0, %x : tensor<?xf32, ["n"]>
  %2 = nn.constant dense<-1.000000e+30> : tensor<f32>
  %3 = nn.multiply %1, %2 : tensor<?xf32, ["n"]>
  func.return %3 : tensor<?xf32, ["n"]>
}

// -----

// CHECK-LABEL: @shared_link(
// CHECK: nn.multiply
// CHECK: nn.multiply
func.func @shared_link(%x: tensor<?xf32, ["n"]>) -> (tensor<?xf32, ["n"]>, tensor<?xf32, ["n"]>) {
  %0 = nn.constant dense<2.000000e+00> : tensor<f32>
  %1 = nn.multiply %x, %0 : tensor<?xf32, ["n"]>
  %2 = nn.constant dense<3.000000e+00> : tensor<f32>
  // expected-remark @+2 {{is also used by}}
  // expected-remark @+1 {{is also used by}}
  %3 = nn.multiply %1, %2 : tensor<?xf32, ["n"]>
  func.return %1, %3 : tensor<?xf32, ["n"]>, tensor<?xf32, ["n"]>
}

// -----

// CHECK-LABEL: @overflow(
// CHECK: nn.multiply
// CHECK: nn.multiply
func.func @overflow(%x: tensor<?xf32, ["n"]>) -> tensor<?xf32, ["n"]> {
  %0 = nn.constant dense<1.000000e+30> : tensor<f32>
  %1 = nn.multiply %x, %0 : tensor<?xf32, ["n"]>
  %2 = nn.constant dense<1.000000e+30> : tensor<f32>
  // expected-remark @+1 {{a merged constant is out of the range of f32}}
  %3 = nn.multiply %1, %2 : tensor<?xf32, ["n"]>
  func.return %3 : tensor<?xf32, ["n"]>
}

// -----

// CHECK-LABEL: @underflow(
// CHECK: nn.multiply
// CHECK: nn.multiply
func.func @underflow(%x: tensor<?xf16, ["n"]>) -> tensor<?xf16, ["n"]> {
  %0 = nn.constant dense<1.000166e-04> : tensor<f16>
  %1 = nn.multiply %x, %0 : tensor<?xf16, ["n"]>
  %2 = nn.constant dense<1.000166e-04> : tensor<f16>
  // expected-remark @+1 {{a merged constant is out of the range of f16}}
  %3 = nn.multiply %1, %2 : tensor<?xf16, ["n"]>
  func.return %3 : tensor<?xf16, ["n"]>
}

// -----

// CHECK-LABEL: @division_by_zero(
// CHECK: nn.divide
// CHECK: nn.multiply
func.func @division_by_zero(%x: tensor<?xf32, ["n"]>) -> tensor<?xf32, ["n"]> {
  %0 = nn.constant dense<0.000000e+00> : tensor<f32>
  %1 = nn.divide %x, %0 : tensor<?xf32, ["n"]>
  %2 = nn.constant dense<2.000000e+00> : tensor<f32>
  %3 = nn.multiply %1, %2 : tensor<?xf32, ["n"]>
  func.return %3 : tensor<?xf32, ["n"]>
}

// -----

// CHECK-LABEL: @rounding_by_a_large_shift(
// CHECK: nn.add
// CHECK: nn.subtract
func.func @rounding_by_a_large_shift(%x: tensor<?xf32, ["n"]>) -> tensor<?xf32, ["n"]> {
  %0 = nn.constant dense<1.2582912e+07> : tensor<f32>
  %1 = nn.add %x, %0 : tensor<?xf32, ["n"]>
  %2 = nn.constant dense<1.2582912e+07> : tensor<f32>
  // expected-remark @+1 {{large shifts cancel, which rounds the value on purpose}}
  %3 = nn.subtract %1, %2 : tensor<?xf32, ["n"]>
  func.return %3 : tensor<?xf32, ["n"]>
}

// -----

// CHECK-LABEL: @before_a_step(
// CHECK: nn.multiply
// CHECK: nn.divide
// CHECK: nn.floor
func.func @before_a_step(%x: tensor<?xf32, ["n"]>) -> tensor<?xf32, ["n"]> {
  %0 = nn.constant dense<3.000000e+00> : tensor<f32>
  %1 = nn.multiply %x, %0 : tensor<?xf32, ["n"]>
  %2 = nn.constant dense<4.100000e+01> : tensor<f32>
  // expected-remark @+1 {{it may round differently, and the result reaches nn.floor 'floor'}}
  %3 = nn.divide %1, %2 : tensor<?xf32, ["n"]>
  %4 = nn.floor %3 : tensor<?xf32, ["n"]>
  func.return %4 : tensor<?xf32, ["n"]>
}

// -----

// CHECK-LABEL: @outer_product_grows(
// CHECK: nn.add
// CHECK: nn.add
func.func @outer_product_grows(%x: tensor<40x40xf32>) -> tensor<40x40xf32> {
  %0 = nn.constant dense<5.000000e-01> : tensor<40x1xf32>
  %1 = nn.add %x, %0 : tensor<40x40xf32>
  %2 = nn.constant dense<5.000000e-01> : tensor<1x40xf32>
  // expected-remark @+1 {{the file would grow by 6080 bytes}}
  %3 = nn.add %1, %2 : tensor<40x40xf32>
  func.return %3 : tensor<40x40xf32>
}

// -----

// CHECK-LABEL: @integers_wrap(
// CHECK-NEXT: %0 = nn.constant dense<44> : tensor<ui8>
// CHECK-NEXT: %1 = nn.add %x, %0 : tensor<?xui8, ["n"]>
// CHECK-NEXT: %2 = nn.constant dense<44> : tensor<ui8>
// CHECK-NEXT: %3 = nn.multiply %x, %2 : tensor<?xui8, ["n"]>
// CHECK-NEXT: func.return %1, %3 : tensor<?xui8, ["n"]>, tensor<?xui8, ["n"]>
func.func @integers_wrap(%x: tensor<?xui8, ["n"]>) -> (tensor<?xui8, ["n"]>, tensor<?xui8, ["n"]>) {
  %0 = nn.constant dense<200> : tensor<ui8>
  %1 = nn.add %x, %0 : tensor<?xui8, ["n"]>
  %2 = nn.constant dense<100> : tensor<ui8>
  %3 = nn.add %1, %2 : tensor<?xui8, ["n"]>
  %4 = nn.constant dense<100> : tensor<ui8>
  %5 = nn.multiply %x, %4 : tensor<?xui8, ["n"]>
  %6 = nn.constant dense<3> : tensor<ui8>
  %7 = nn.multiply %6, %5 : tensor<?xui8, ["n"]>
  func.return %3, %7 : tensor<?xui8, ["n"]>, tensor<?xui8, ["n"]>
}

// -----

// CHECK-LABEL: @integer_division_truncates(
// CHECK: nn.divide
// CHECK: nn.multiply
func.func @integer_division_truncates(%x: tensor<?xi32, ["n"]>) -> tensor<?xi32, ["n"]> {
  %0 = nn.constant dense<4> : tensor<i32>
  %1 = nn.divide %x, %0 : tensor<?xi32, ["n"]>
  %2 = nn.constant dense<4> : tensor<i32>
  %3 = nn.multiply %1, %2 : tensor<?xi32, ["n"]>
  func.return %3 : tensor<?xi32, ["n"]>
}

// -----

// CHECK-LABEL: @integer_outer_product_grows(
// CHECK: nn.add
// CHECK: nn.add
func.func @integer_outer_product_grows(%x: tensor<40x40xi32>) -> tensor<40x40xi32> {
  %0 = nn.constant dense<1> : tensor<40x1xi32>
  %1 = nn.add %x, %0 : tensor<40x40xi32>
  %2 = nn.constant dense<2> : tensor<1x40xi32>
  // expected-remark @+1 {{the file would grow by 6080 bytes}}
  %3 = nn.add %1, %2 : tensor<40x40xi32>
  func.return %3 : tensor<40x40xi32>
}

// -----

// Where the mask is 1 the huge term is 0, and the bias survives.
// CHECK-LABEL: @bias_after_a_mask(
// CHECK: nn.subtract
// CHECK: nn.multiply
// CHECK: nn.add
func.func @bias_after_a_mask(%mask: tensor<3xf32>) -> tensor<3xf32> {
  %one = nn.constant dense<1.0> : tensor<f32>
  %lowest = nn.constant dense<-3.4028235e38> : tensor<f32>
  %bias = nn.constant dense<[0.5, 2.0, -1.0]> : tensor<3xf32>
  %hidden = nn.subtract %one, %mask : tensor<3xf32>
  %penalty = nn.multiply %hidden, %lowest : tensor<3xf32>
  // expected-remark @+1 {{a large constant would absorb a small one}}
  %y = nn.add %penalty, %bias : tensor<3xf32>
  func.return %y : tensor<3xf32>
}

// -----

// CHECK-LABEL: @epsilon_after_a_difference(
// CHECK: nn.subtract
// CHECK: nn.add
func.func @epsilon_after_a_difference(%p: tensor<3xf32>) -> tensor<3xf32> {
  %one = nn.constant dense<1.0> : tensor<f32>
  %epsilon = nn.constant dense<1.0e-10> : tensor<f32>
  %rest = nn.subtract %one, %p : tensor<3xf32>
  // expected-remark @+1 {{a large constant would absorb a small one}}
  %y = nn.add %rest, %epsilon : tensor<3xf32>
  func.return %y : tensor<3xf32>
}
