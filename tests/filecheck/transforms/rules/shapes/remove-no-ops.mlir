// RUN: planish-opt %s -p nn-remove-no-ops --split-input-file --verify-diagnostics --remarks | filecheck %s

// CHECK-LABEL: @identity(
// CHECK-NEXT: %0 = nn.negate %x : tensor<?x4xf32, ["n"]>
// CHECK-NEXT: func.return %0 : tensor<?x4xf32, ["n"]>
func.func @identity(%x: tensor<?x4xf32, ["n"]>) -> tensor<?x4xf32, ["n"]> {
  %0 = nn.identity %x : tensor<?x4xf32, ["n"]>
  %1 = nn.negate %0 : tensor<?x4xf32, ["n"]>
  func.return %1 : tensor<?x4xf32, ["n"]>
}

// -----

// CHECK-LABEL: @one_part(
// CHECK-NEXT: %0 = nn.negate %x : tensor<?x4xf32, ["n"]>
// CHECK-NEXT: func.return %0 : tensor<?x4xf32, ["n"]>
func.func @one_part(%x: tensor<?x4xf32, ["n"]>) -> tensor<?x4xf32, ["n"]> {
  %0 = nn.mean %x : tensor<?x4xf32, ["n"]>
  %1 = nn.concat %0 {axis = 0 : i64} : tensor<?x4xf32, ["n"]>
  %2 = nn.split %1 {axis = 1 : i64} : tensor<?x4xf32, ["n"]>
  %3 = nn.negate %2 : tensor<?x4xf32, ["n"]>
  func.return %3 : tensor<?x4xf32, ["n"]>
}

// -----

// CHECK-LABEL: @marked_identity(
// CHECK: nn.identity
func.func @marked_identity(%x: tensor<?x4xf32, ["n"]>) -> tensor<?x4xf32, ["n"]> {
  // expected-remark @+1 {{it is marked stop_value_propagation}}
  %0 = nn.identity %x {stop_value_propagation} : tensor<?x4xf32, ["n"]>
  func.return %0 : tensor<?x4xf32, ["n"]>
}

// -----

// CHECK-LABEL: @idle_dropout(
// CHECK-NEXT: func.return %x : tensor<?x4xf32, ["n"]>
func.func @idle_dropout(%x: tensor<?x4xf32, ["n"]>) -> tensor<?x4xf32, ["n"]> {
  %0 = nn.constant dense<5.000000e-01> : tensor<f32>
  %1 = nn.constant dense<false> : tensor<i1>
  %2 = nn.dropout %x, %0, %1 : tensor<?x4xf32, ["n"]>
  func.return %2 : tensor<?x4xf32, ["n"]>
}

// -----

// CHECK-LABEL: @dropout_may_train(
// CHECK: nn.dropout
func.func @dropout_may_train(%x: tensor<?x4xf32, ["n"]>, %training: tensor<i1>) -> tensor<?x4xf32, ["n"]> {
  %0 = nn.constant dense<5.000000e-01> : tensor<f32>
  // expected-remark @+1 {{it may be training}}
  %1 = nn.dropout %x, %0, %training : tensor<?x4xf32, ["n"]>
  func.return %1 : tensor<?x4xf32, ["n"]>
}

// -----

// CHECK-LABEL: @dropout_mask_in_use(
// CHECK: nn.dropout
func.func @dropout_mask_in_use(%x: tensor<?x4xf32, ["n"]>) -> (tensor<?x4xf32, ["n"]>, tensor<?x4xi1, ["n"]>) {
  // expected-remark @+1 {{its mask is in use}}
  %0, %1 = nn.dropout %x : tensor<?x4xf32, ["n"]>, tensor<?x4xi1, ["n"]>
  func.return %0, %1 : tensor<?x4xf32, ["n"]>, tensor<?x4xi1, ["n"]>
}

// -----

// CHECK-LABEL: @same_shape(
// CHECK-NEXT: func.return %x : tensor<?x?xf32, ["n", "m"]>
func.func @same_shape(%x: tensor<?x?xf32, ["n", "m"]>) -> tensor<?x?xf32, ["n", "m"]> {
  %0 = nn.shape_of %x : tensor<2xi64>
  %1 = nn.reshape %x, %0 : tensor<?x?xf32, ["n", "m"]>
  %2 = nn.constant dense<1> : tensor<2xi64>
  %3 = nn.broadcast %1, %2 {mode = "bidirectional"} : tensor<?x?xf32, ["n", "m"]>
  %4 = nn.constant dense<1> : tensor<2xi64>
  %5 = nn.tile %3, %4 : tensor<?x?xf32, ["n", "m"]>
  func.return %5 : tensor<?x?xf32, ["n", "m"]>
}

// -----

// CHECK-LABEL: @other_name_is_other_size(
// CHECK: nn.shape_of
// CHECK: nn.broadcast
func.func @other_name_is_other_size(%x: tensor<?x4xf32, ["n"]>, %y: tensor<?x4xf32, ["m"]>) -> tensor<?x4xf32, ["broadcast(m, n)"]> {
  %0 = nn.shape_of %y : tensor<2xi64>
  %1 = nn.broadcast %x, %0 {mode = "bidirectional"} : tensor<?x4xf32, ["broadcast(m, n)"]>
  func.return %1 : tensor<?x4xf32, ["broadcast(m, n)"]>
}

// -----

// CHECK-LABEL: @transpose_of_unit_axes(
// CHECK-NEXT: func.return %x : tensor<1x?x1xf32, ["n"]>
func.func @transpose_of_unit_axes(%x: tensor<1x?x1xf32, ["n"]>) -> tensor<1x?x1xf32, ["n"]> {
  %0 = nn.transpose %x : tensor<1x?x1xf32, ["n"]>
  func.return %0 : tensor<1x?x1xf32, ["n"]>
}

// -----

// CHECK-LABEL: @transpose_of_a_square(
// CHECK: nn.transpose
func.func @transpose_of_a_square(%x: tensor<?x?xf32, ["n", "n"]>) -> tensor<?x?xf32, ["n", "n"]> {
  %0 = nn.transpose %x : tensor<?x?xf32, ["n", "n"]>
  func.return %0 : tensor<?x?xf32, ["n", "n"]>
}

// -----

// CHECK-LABEL: @whole_slice(
// CHECK-NEXT: func.return %x : tensor<?x4xf32, ["n"]>
func.func @whole_slice(%x: tensor<?x4xf32, ["n"]>) -> tensor<?x4xf32, ["n"]> {
  %0 = nn.constant dense<[0, -9]> : tensor<2xi64>
  %1 = nn.constant dense<[9223372036854775807, 4]> : tensor<2xi64>
  %2 = nn.slice %x, %0, %1 : tensor<?x4xf32, ["n"]>
  func.return %2 : tensor<?x4xf32, ["n"]>
}

// -----

// CHECK-LABEL: @slice_to_own_length(
// CHECK-NEXT: func.return %x : tensor<?x4xf32, ["n"]>
func.func @slice_to_own_length(%x: tensor<?x4xf32, ["n"]>) -> tensor<?x4xf32, ["n"]> {
  %0 = nn.shape_of %x : tensor<2xi64>
  %1 = nn.constant dense<0> : tensor<i64>
  %2 = nn.gather %0, %1 : tensor<i64>
  %3 = nn.constant dense<0> : tensor<1xi64>
  %4 = nn.unsqueeze %2, %3 : tensor<1xi64>
  %5 = nn.constant dense<0> : tensor<1xi64>
  %6 = nn.constant dense<0> : tensor<1xi64>
  %7 = nn.slice %x, %5, %4, %6 : tensor<?x4xf32, ["n"]>
  func.return %7 : tensor<?x4xf32, ["n"]>
}

// -----

// CHECK-LABEL: @reversing_slice(
// CHECK: nn.slice
func.func @reversing_slice(%x: tensor<?x4xf32, ["n"]>) -> tensor<?x4xf32, ["n"]> {
  %0 = nn.constant dense<-1> : tensor<1xi64>
  %1 = nn.constant dense<-9223372036854775807> : tensor<1xi64>
  %2 = nn.constant dense<1> : tensor<1xi64>
  %3 = nn.constant dense<-1> : tensor<1xi64>
  %4 = nn.slice %x, %0, %1, %2, %3 : tensor<?x4xf32, ["n"]>
  func.return %4 : tensor<?x4xf32, ["n"]>
}

// -----

// CHECK-LABEL: @slice_may_clamp(
// CHECK: nn.slice
func.func @slice_may_clamp(%x: tensor<?x4xf32, ["n"]>) -> tensor<?x4xf32, ["min(512, n)"]> {
  %0 = nn.constant dense<0> : tensor<1xi64>
  %1 = nn.constant dense<512> : tensor<1xi64>
  %2 = nn.constant dense<0> : tensor<1xi64>
  %3 = nn.slice %x, %0, %1, %2 : tensor<?x4xf32, ["min(512, n)"]>
  func.return %3 : tensor<?x4xf32, ["min(512, n)"]>
}

// -----

// CHECK-LABEL: @empty_pad(
// CHECK-NEXT: func.return %x : tensor<?x4xf32, ["n"]>
func.func @empty_pad(%x: tensor<?x4xf32, ["n"]>) -> tensor<?x4xf32, ["n"]> {
  %0 = nn.constant dense<0> : tensor<4xi64>
  %1 = nn.pad %x, %0 {mode = "reflect"} : tensor<?x4xf32, ["n"]>
  func.return %1 : tensor<?x4xf32, ["n"]>
}

// -----

// CHECK-LABEL: @pad_that_shifts(
// CHECK: nn.pad
func.func @pad_that_shifts(%x: tensor<?x4xf32, ["n"]>) -> tensor<?x4xf32, ["n"]> {
  %0 = nn.constant dense<[0, 1, 0, -1]> : tensor<4xi64>
  %1 = nn.pad %x, %0 : tensor<?x4xf32, ["n"]>
  func.return %1 : tensor<?x4xf32, ["n"]>
}

// -----

// CHECK-LABEL: @whole_gather(
// CHECK-NEXT: func.return %x : tensor<?x3xf32, ["n"]>
func.func @whole_gather(%x: tensor<?x3xf32, ["n"]>) -> tensor<?x3xf32, ["n"]> {
  %0 = nn.constant dense<[0, 1, 2]> : tensor<3xi64>
  %1 = nn.gather %x, %0 {axis = -1 : i64} : tensor<?x3xf32, ["n"]>
  func.return %1 : tensor<?x3xf32, ["n"]>
}

// -----

// CHECK-LABEL: @gather_by_range(
// CHECK-NEXT: func.return %x : tensor<?x3xf32, ["n"]>
func.func @gather_by_range(%x: tensor<?x3xf32, ["n"]>) -> tensor<?x3xf32, ["n"]> {
  %0 = nn.constant dense<0> : tensor<i64>
  %1 = nn.shape_of %x : tensor<2xi64>
  %2 = nn.constant dense<0> : tensor<i64>
  %3 = nn.gather %1, %2 : tensor<i64>
  %4 = nn.constant dense<1> : tensor<i64>
  %5 = nn.range %0, %3, %4 : tensor<?xi64, ["n"]>
  %6 = nn.gather %x, %5 : tensor<?x3xf32, ["n"]>
  func.return %6 : tensor<?x3xf32, ["n"]>
}

// -----

// CHECK-LABEL: @gather_reorders(
// CHECK: nn.gather
func.func @gather_reorders(%x: tensor<?x3xf32, ["n"]>) -> tensor<?x3xf32, ["n"]> {
  %0 = nn.constant dense<[0, 2, 1]> : tensor<3xi64>
  %1 = nn.gather %x, %0 {axis = 1 : i64} : tensor<?x3xf32, ["n"]>
  func.return %1 : tensor<?x3xf32, ["n"]>
}

// -----

// CHECK-LABEL: @decided_where(
// CHECK-NEXT: func.return %x, %y : tensor<?x2xf32, ["n"]>, tensor<?x2xf32, ["n"]>
func.func @decided_where(%x: tensor<?x2xf32, ["n"]>, %y: tensor<?x2xf32, ["n"]>) -> (tensor<?x2xf32, ["n"]>, tensor<?x2xf32, ["n"]>) {
  %0 = nn.constant dense<true> : tensor<2xi1>
  %1 = nn.where %0, %x, %y : tensor<?x2xf32, ["n"]>
  %2 = nn.constant dense<false> : tensor<i1>
  %3 = nn.where %2, %x, %y : tensor<?x2xf32, ["n"]>
  func.return %1, %3 : tensor<?x2xf32, ["n"]>, tensor<?x2xf32, ["n"]>
}

// -----

// CHECK-LABEL: @where_with_equal_branches(
// CHECK-NEXT: func.return %x : tensor<?x2xf32, ["n"]>
func.func @where_with_equal_branches(%x: tensor<?x2xf32, ["n"]>, %c: tensor<?x1xi1, ["n"]>) -> tensor<?x2xf32, ["n"]> {
  %0 = nn.where %c, %x, %x : tensor<?x2xf32, ["n"]>
  func.return %0 : tensor<?x2xf32, ["n"]>
}

// -----

// CHECK-LABEL: @where_widens(
// CHECK: nn.where
func.func @where_widens(%x: tensor<2xf32>, %y: tensor<?x2xf32, ["n"]>) -> tensor<?x2xf32, ["n"]> {
  %0 = nn.constant dense<true> : tensor<i1>
  // expected-remark @+1 {{the other operands may widen the result}}
  %1 = nn.where %0, %x, %y : tensor<?x2xf32, ["n"]>
  func.return %1 : tensor<?x2xf32, ["n"]>
}

// -----

// CHECK-LABEL: @same_cast(
// CHECK-NEXT: func.return %x : tensor<?xf32, ["n"]>
func.func @same_cast(%x: tensor<?xf32, ["n"]>) -> tensor<?xf32, ["n"]> {
  %0 = nn.cast %x {to = f32} : tensor<?xf32, ["n"]>
  func.return %0 : tensor<?xf32, ["n"]>
}

// -----

// CHECK-LABEL: @cast_of_8_bit_float_saturates(
// CHECK: nn.cast
func.func @cast_of_8_bit_float_saturates(%x: tensor<?xf8E5M2, ["n"]>) -> tensor<?xf8E5M2, ["n"]> {
  %0 = nn.cast %x {to = f8E5M2} : tensor<?xf8E5M2, ["n"]>
  func.return %0 : tensor<?xf8E5M2, ["n"]>
}

// -----

// CHECK-LABEL: @round_trip_through_wider(
// CHECK-NEXT: %0 = nn.cast %b {to = f32} : tensor<?xf32, ["n"]>
// CHECK-NEXT: func.return %x, %0 : tensor<?xf16, ["n"]>, tensor<?xf32, ["n"]>
func.func @round_trip_through_wider(%x: tensor<?xf16, ["n"]>, %b: tensor<?xi1, ["n"]>) -> (tensor<?xf16, ["n"]>, tensor<?xf32, ["n"]>) {
  %0 = nn.cast %x {to = f32} : tensor<?xf32, ["n"]>
  %1 = nn.cast %0 {to = f16} : tensor<?xf16, ["n"]>
  %2 = nn.cast %b {to = i64} : tensor<?xi64, ["n"]>
  %3 = nn.cast %2 {to = f32} : tensor<?xf32, ["n"]>
  func.return %1, %3 : tensor<?xf16, ["n"]>, tensor<?xf32, ["n"]>
}

// -----

// CHECK-LABEL: @through_narrower(
// CHECK: nn.cast
// CHECK: nn.cast
func.func @through_narrower(%x: tensor<?xf32, ["n"]>) -> tensor<?xf32, ["n"]> {
  %0 = nn.cast %x {to = f16} : tensor<?xf16, ["n"]>
  // expected-remark @+1 {{f16 does not hold every value of f32}}
  %1 = nn.cast %0 {to = f32} : tensor<?xf32, ["n"]>
  func.return %1 : tensor<?xf32, ["n"]>
}

// -----

// CHECK-LABEL: @float_lacks_digits(
// CHECK: nn.cast
// CHECK: nn.cast
func.func @float_lacks_digits(%x: tensor<?xi32, ["n"]>) -> tensor<?xi32, ["n"]> {
  %0 = nn.cast %x {to = f32} : tensor<?xf32, ["n"]>
  // expected-remark @+1 {{f32 does not hold every value of i32}}
  %1 = nn.cast %0 {to = i32} : tensor<?xi32, ["n"]>
  func.return %1 : tensor<?xi32, ["n"]>
}

// -----

// CHECK-LABEL: @unsigned_lacks_sign(
// CHECK: nn.cast
// CHECK: nn.cast
func.func @unsigned_lacks_sign(%x: tensor<?xi8, ["n"]>) -> tensor<?xi64, ["n"]> {
  %0 = nn.cast %x {to = ui32} : tensor<?xui32, ["n"]>
  // expected-remark @+1 {{ui32 does not hold every value of i8}}
  %1 = nn.cast %0 {to = i64} : tensor<?xi64, ["n"]>
  func.return %1 : tensor<?xi64, ["n"]>
}

// -----

// CHECK-LABEL: @narrowest_types(
// CHECK: nn.cast
// CHECK: nn.cast
func.func @narrowest_types(%x: tensor<?xi4, ["n"]>) -> tensor<?xi64, ["n"]> {
  %0 = nn.cast %x {to = i32} : tensor<?xi32, ["n"]>
  // expected-remark @+1 {{runtimes cast the narrowest types only to and from a few others}}
  %1 = nn.cast %0 {to = i64} : tensor<?xi64, ["n"]>
  func.return %1 : tensor<?xi64, ["n"]>
}

// -----

// CHECK-LABEL: @zero_state(
// CHECK-NOT: nn.broadcast
// CHECK: nn.lstm %x, %w, %w :
func.func @zero_state(%x: tensor<3x2x1xf32>, %w: tensor<1x4x1xf32>) -> tensor<3x1x2x1xf32> {
  %0 = nn.constant dense<0.0> : tensor<f32>
  %1 = nn.constant dense<[2, 2, 1]> : tensor<3xi64>
  %2 = nn.broadcast %0, %1 : tensor<2x2x1xf32>
  %3, %4 = nn.split %2 : tensor<1x2x1xf32>, tensor<1x2x1xf32>
  %5 = nn.lstm %x, %w, %w, %3, %4 {omitted = array<i64: 3, 4>} : tensor<3x1x2x1xf32>
  func.return %5 : tensor<3x1x2x1xf32>
}

// -----

// CHECK-LABEL: @other_state(
// CHECK: nn.lstm {{.*}}%0, %h
func.func @other_state(%x: tensor<3x2x1xf32>, %w: tensor<1x4x1xf32>, %h: tensor<1x2x1xf32>) -> tensor<3x1x2x1xf32> {
  %0 = nn.constant dense<[[[0.0], [1.0]]]> : tensor<1x2x1xf32>
  %1 = nn.lstm %x, %w, %w, %0, %h {omitted = array<i64: 3, 4>} : tensor<3x1x2x1xf32>
  func.return %1 : tensor<3x1x2x1xf32>
}

// -----

// CHECK-LABEL: @requantized(
// CHECK: func.return %x,
func.func @requantized(%x: tensor<4xi8>, %scale: tensor<f32>) -> (tensor<4xi8>, tensor<4xi8>) {
  %0 = nn.constant dense<0.1> : tensor<f32>
  %1 = nn.constant dense<3> : tensor<i8>
  %2 = nn.dequantize_linear %x, %0, %1 : tensor<4xf32>
  %3 = nn.quantize_linear %2, %0, %1 : tensor<4xi8>
  %4 = nn.dequantize_linear %x, %scale, %1 : tensor<4xf32>
  // expected-remark @+1 {{the round trip may not be exact}}
  %5 = nn.quantize_linear %4, %scale, %1 : tensor<4xi8>
  func.return %3, %5 : tensor<4xi8>, tensor<4xi8>
}

// -----

// CHECK-LABEL: @requantized_in_16_bits(
// CHECK: nn.quantize_linear
func.func @requantized_in_16_bits(%x: tensor<4xi8>) -> tensor<4xi8> {
  %0 = nn.constant dense<0.1> : tensor<f16>
  %1 = nn.constant dense<3> : tensor<i8>
  %2 = nn.dequantize_linear %x, %0, %1 : tensor<4xf16>
  // expected-remark @+1 {{it is not computed in f32}}
  %3 = nn.quantize_linear %2, %0, %1 : tensor<4xi8>
  func.return %3 : tensor<4xi8>
}

// -----

// A rule may not look through a marked op either, though the op itself would stay.
// CHECK-LABEL: @through_a_pinned_op(
// CHECK: %narrow = nn.cast %wide
func.func @through_a_pinned_op(%x: tensor<4xf32>) -> (tensor<4xf64>, tensor<4xf32>) {
  %wide = nn.cast %x {to = f64, stop_value_propagation} : tensor<4xf64>
  // expected-remark @+1 {{nn.cast 'wide' is marked stop_value_propagation}}
  %narrow = nn.cast %wide {to = f32} : tensor<4xf32>
  func.return %wide, %narrow : tensor<4xf64>, tensor<4xf32>
}

// -----

// CHECK-LABEL: @repeated_where(
// CHECK-NEXT: nn.where %c, %x, %z
func.func @repeated_where(%c: tensor<3xi1>, %x: tensor<3xf32>, %y: tensor<3xf32>, %z: tensor<3xf32>) -> tensor<3xf32> {
  %v0 = nn.where %c, %y, %z : tensor<3xf32>
  %v1 = nn.where %c, %x, %v0 : tensor<3xf32>
  func.return %v1 : tensor<3xf32>
}

// -----

// CHECK-LABEL: @repeated_negated_where(
// CHECK-NEXT: nn.where %c, %y, %z
func.func @repeated_negated_where(%c: tensor<3xi1>, %x: tensor<3xf32>, %y: tensor<3xf32>, %z: tensor<3xf32>) -> tensor<3xf32> {
  %v0 = nn.logical_not %c : tensor<3xi1>
  %v1 = nn.where %v0, %x, %y : tensor<3xf32>
  %v2 = nn.where %c, %v1, %z : tensor<3xf32>
  func.return %v2 : tensor<3xf32>
}

// -----

// CHECK-LABEL: @repeated_where_widens(
// CHECK: nn.where
// CHECK: nn.where
func.func @repeated_where_widens(%c: tensor<3xi1>, %x: tensor<3xf32>, %y: tensor<2x3xf32>, %z: tensor<3xf32>) -> tensor<2x3xf32> {
  %v0 = nn.where %c, %y, %z : tensor<2x3xf32>
  // expected-remark @below {{unused side may widen}}
  %v1 = nn.where %c, %x, %v0 : tensor<2x3xf32>
  func.return %v1 : tensor<2x3xf32>
}
