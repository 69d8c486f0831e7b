// RUN: planish-opt %s -p 'nn-avoid-runtime-faults{enable=reshape-before-region}' --split-input-file | filecheck %s
// RUN: planish-opt %s -p 'nn-decompose{enable=cast-from-packed-bytes,cast-by-dequantizing}' --split-input-file | filecheck %s --check-prefix CAST

// CHECK-LABEL: @read_by_a_region(
// CHECK: %p = nn.conv %x, %w
// CHECK: nn.reshape %p,
// CHECK-NEXT: %q = nn.conv %x, %w
// CHECK-NEXT: nn.if
func.func @read_by_a_region(%c: tensor<i1>, %x: tensor<1x2x3xf32>, %w: tensor<2x2x1xf32>) -> (tensor<1x2x3xf32>, tensor<1x2x3xf32>) {
  %p = nn.conv %x, %w : tensor<1x2x3xf32>
  %q = nn.conv %x, %w : tensor<1x2x3xf32>
  %y = nn.if %c ({
    %t = nn.add %p, %q : tensor<1x2x3xf32>
    nn.yield %t
  }, {
    nn.yield %x
  }) : tensor<1x2x3xf32>
  func.return %y, %q : tensor<1x2x3xf32>, tensor<1x2x3xf32>
}

// -----

// CAST-LABEL: @weights_in_4_bits(
// CAST-NOT: i4>
// CAST: nn.bit_shift
func.func @weights_in_4_bits() -> (tensor<1x3xi8>, tensor<2xf32>) {
  %signed = nn.constant dense<[[-8, 7, -1]]> : tensor<1x3xi4>
  %unsigned = nn.constant dense<[15, 2]> : tensor<2xui4>
  %a = nn.cast %signed {to = i8} : tensor<1x3xi8>
  %b = nn.cast %unsigned {to = f32} : tensor<2xf32>
  func.return %a, %b : tensor<1x3xi8>, tensor<2xf32>
}

// -----

// CAST-LABEL: @computed_4_bits(
// CAST: nn.dequantize_linear %x
// CAST-NEXT: nn.cast {{.*}} {to = i32}
// CAST-NEXT: nn.cast {{.*}} {to = ui8}
func.func @computed_4_bits(%x: tensor<4xi4>) -> tensor<4xui8> {
  %y = nn.cast %x {to = ui8} : tensor<4xui8>
  func.return %y : tensor<4xui8>
}
