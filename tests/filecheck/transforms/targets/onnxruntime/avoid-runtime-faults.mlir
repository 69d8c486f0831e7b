// RUN: planish-opt %s -p 'nn-avoid-runtime-faults{disable=reshape-after-transpose}' --split-input-file | filecheck %s

// CHECK-LABEL: @batch_transpose_in_16_bits(
// CHECK-NEXT: nn.cast %x {to = f32}
// CHECK-NEXT: nn.transpose {{.*}} : tensor<2x3x4xf32>
// CHECK-NEXT: %t = nn.cast {{.*}} {to = f16}
// CHECK-NEXT: nn.matmul %t, %w
func.func @batch_transpose_in_16_bits(%x: tensor<3x2x4xf16>, %w: tensor<4x4xf16>) -> tensor<2x3x4xf16> {
  %t = nn.transpose %x {perm = array<i64: 1, 0, 2>} : tensor<2x3x4xf16>
  %y = nn.matmul %t, %w : tensor<2x3x4xf16>
  func.return %y : tensor<2x3x4xf16>
}

// -----

// CHECK-LABEL: @cast_after_the_transpose(
// CHECK-NEXT: nn.cast %x {to = f32}
// CHECK-NEXT: %c = nn.transpose
// CHECK-NEXT: nn.matmul %w, %c
func.func @cast_after_the_transpose(%x: tensor<3x2x4xi8>, %w: tensor<4x4xf32>) -> tensor<2x4x3xf32> {
  %t = nn.transpose %x {perm = array<i64: 1, 2, 0>} : tensor<2x4x3xi8>
  %c = nn.cast %t {to = f32} : tensor<2x4x3xf32>
  %y = nn.matmul %w, %c : tensor<2x4x3xf32>
  func.return %y : tensor<2x4x3xf32>
}

// -----

// Operands of one rank, and a transpose that leaves the first axis alone, are safe.
// CHECK-LABEL: @safe(
// CHECK-NOT: nn.cast
func.func @safe(%x: tensor<2x2x2xf16>, %w: tensor<2x2xf16>) -> (tensor<2x2x2xf16>, tensor<2x2x2xf16>) {
  %t = nn.transpose %x {perm = array<i64: 1, 0, 2>} : tensor<2x2x2xf16>
  %y = nn.matmul %t, %x : tensor<2x2x2xf16>
  %u = nn.transpose %x {perm = array<i64: 0, 2, 1>} : tensor<2x2x2xf16>
  %z = nn.matmul %u, %w : tensor<2x2x2xf16>
  func.return %y, %z : tensor<2x2x2xf16>, tensor<2x2x2xf16>
}

// -----

// CHECK-LABEL: @dequantised_weights_in_a_region(
// CHECK: nn.if
// CHECK-NEXT: %[[W:.*]] = nn.transpose %w {perm = array<i64: 0, 1>}
// CHECK-NEXT: %[[S:.*]] = nn.transpose %s
// CHECK-NEXT: %d = nn.dequantize_linear %[[W]], %[[S]]
func.func @dequantised_weights_in_a_region(%c: tensor<i1>, %x: tensor<1x2xf32>, %q: tensor<1x2xi8>, %v: tensor<2x2xi8>) -> tensor<1x2xf32> {
  %w = nn.constant dense<[[1, 2], [3, 4]]> : tensor<2x2xi8>
  %s = nn.constant dense<0.5> : tensor<f32>
  %y = nn.if %c ({
    %d = nn.dequantize_linear %w, %s : tensor<2x2xf32>
    %p = nn.matmul %x, %d : tensor<1x2xf32>
    nn.yield %p
  }, {
    nn.yield %x
  }) : tensor<1x2xf32>
  func.return %y : tensor<1x2xf32>
}

// -----

// CHECK-LABEL: @weights_that_the_region_unpacks(
// CHECK: %u = nn.reshape
// CHECK-NEXT: %[[S:.*]] = nn.transpose %s
// CHECK-NEXT: %d = nn.dequantize_linear %u, %[[S]]
func.func @weights_that_the_region_unpacks(%c: tensor<i1>, %x: tensor<1x2xf32>) -> tensor<1x2xf32> {
  %w = nn.constant dense<[1, 2, 3, 4]> : tensor<4xi8>
  %shape = nn.constant dense<2> : tensor<2xi64>
  %s = nn.constant dense<0.5> : tensor<f32>
  %y = nn.if %c ({
    %u = nn.reshape %w, %shape : tensor<2x2xi8>
    %d = nn.dequantize_linear %u, %s : tensor<2x2xf32>
    %p = nn.matmul %x, %d : tensor<1x2xf32>
    nn.yield %p
  }, {
    nn.yield %x
  }) : tensor<1x2xf32>
  func.return %y : tensor<1x2xf32>
}

// -----

// CHECK-LABEL: @both_operands_dequantised(
// CHECK-NOT: nn.transpose
func.func @both_operands_dequantised(%c: tensor<i1>, %x: tensor<1x2xf32>, %q: tensor<1x2xi8>, %v: tensor<2x2xi8>) -> tensor<1x2xf32> {
  %w = nn.constant dense<[[1, 2], [3, 4]]> : tensor<2x2xi8>
  %s = nn.constant dense<0.5> : tensor<f32>
  %y = nn.if %c ({
    %d = nn.dequantize_linear %w, %s : tensor<2x2xf32>
    %a = nn.dequantize_linear %q, %s : tensor<1x2xf32>
    %p = nn.matmul %a, %d : tensor<1x2xf32>
    nn.yield %p
  }, {
    nn.yield %x
  }) : tensor<1x2xf32>
  func.return %y : tensor<1x2xf32>
}

// -----

// CHECK-LABEL: @weights_that_are_an_input(
// CHECK-NOT: nn.transpose
func.func @weights_that_are_an_input(%c: tensor<i1>, %x: tensor<1x2xf32>, %q: tensor<1x2xi8>, %v: tensor<2x2xi8>) -> tensor<1x2xf32> {
  %w = nn.constant dense<[[1, 2], [3, 4]]> : tensor<2x2xi8>
  %s = nn.constant dense<0.5> : tensor<f32>
  %y = nn.if %c ({
    %d = nn.dequantize_linear %v, %s : tensor<2x2xf32>
    %p = nn.matmul %x, %d : tensor<1x2xf32>
    nn.yield %p
  }, {
    nn.yield %x
  }) : tensor<1x2xf32>
  func.return %y : tensor<1x2xf32>
}

// -----

// CHECK-LABEL: @clip_of_integers(
// CHECK: nn.relu
func.func @clip_of_integers(%c: tensor<i1>, %x: tensor<4xi32>, %q: tensor<4xui8>) -> tensor<4xui8> {
  %s = nn.constant dense<2> : tensor<i32>
  %y = nn.if %c ({
    %r = nn.relu %x : tensor<4xi32>
    %a = nn.quantize_linear %r, %s : tensor<4xui8>
    nn.yield %a
  }, {
    nn.yield %q
  }) : tensor<4xui8>
  func.return %y : tensor<4xui8>
}

// -----

// A bound within the levels, or one that is not known, has to stay.
// CHECK-LABEL: @clips_that_change_no_level(
// CHECK: nn.if
// CHECK-NOT: nn.relu
// CHECK: %a = nn.quantize_linear %x
// CHECK-NEXT: %b = nn.quantize_linear %x
// CHECK: %d = nn.quantize_linear %narrow
// CHECK: %e = nn.quantize_linear %open
func.func @clips_that_change_no_level(%c: tensor<i1>, %x: tensor<4xf32>, %q: tensor<16xui8>, %top: tensor<f32>) -> tensor<16xui8> {
  %s = nn.constant dense<0.02> : tensor<f32>
  %z = nn.constant dense<0> : tensor<ui8>
  %zero = nn.constant dense<0.0> : tensor<f32>
  %one = nn.constant dense<1.0> : tensor<f32>
  %six = nn.constant dense<6.0> : tensor<f32>
  %y = nn.if %c ({
    %r = nn.relu %x : tensor<4xf32>
    %a = nn.quantize_linear %r, %s, %z : tensor<4xui8>
    %wide = nn.clip %x, %zero, %six : tensor<4xf32>
    %b = nn.quantize_linear %wide, %s : tensor<4xui8>
    %narrow = nn.clip %x, %zero, %one : tensor<4xf32>
    %d = nn.quantize_linear %narrow, %s, %z : tensor<4xui8>
    %open = nn.clip %x, %zero, %top : tensor<4xf32>
    %e = nn.quantize_linear %open, %s, %z : tensor<4xui8>
    %all = nn.concat %a, %b, %d, %e {axis = 0} : tensor<16xui8>
    nn.yield %all
  }, {
    nn.yield %q
  }) : tensor<16xui8>
  func.return %y : tensor<16xui8>
}
