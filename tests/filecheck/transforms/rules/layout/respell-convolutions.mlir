// RUN: planish-opt %s -p nn-respell-convolutions --split-input-file --verify-diagnostics --remarks | filecheck %s

// CHECK-LABEL: @residual_block(
// CHECK: %[[ROW:.*]] = nn.unsqueeze %x
// CHECK: nn.conv %[[ROW]], {{.*}}dilations = array<i64: 1, 2>{{.*}}pads = array<i64: 0, 2, 0, 2>
// CHECK-NOT: nn.squeeze
// CHECK: nn.add
// CHECK-NOT: nn.squeeze
// CHECK: nn.leaky_relu
// CHECK-NOT: nn.squeeze
// CHECK: nn.multiply {{.*}}x16x1x?xf32
// CHECK-NOT: nn.squeeze
// CHECK: nn.conv {{.*}}strides = array<i64: 1, 2>
// CHECK: %y = nn.squeeze
func.func @residual_block(%x: tensor<16x16x?xf32, ["l"]>) -> tensor<16x16x?xf32> {
  %w = nn.constant dense<5.000000e-01> : tensor<16x16x3xf32>
  %b = nn.constant dense<5.000000e-01> : tensor<16xf32>
  %c = nn.constant dense<5.000000e-01> : tensor<16x1xf32>
  %0 = nn.conv %x, %w, %b {dilations = array<i64: 2>, pads = array<i64: 2, 2>} : tensor<16x16x?xf32, ["l"]>
  %1 = nn.add %0, %x : tensor<16x16x?xf32, ["l"]>
  %2 = nn.leaky_relu %1 {negative_slope = 1.250000e-01 : f32} : tensor<16x16x?xf32, ["l"]>
  %3 = nn.multiply %2, %c : tensor<16x16x?xf32, ["l"]>
  %v = nn.constant dense<2.500000e-01> : tensor<16x16x3xf32>
  %y = nn.conv %3, %v {pads = array<i64: 2, 1>, strides = array<i64: 2>} : tensor<16x16x?xf32>
  func.return %y : tensor<16x16x?xf32>
}

// -----

// CHECK-LABEL: @one_signal(
// CHECK-NOT: nn.unsqueeze
// CHECK: %y = nn.conv %x
func.func @one_signal(%x: tensor<?x16x?xf32, ["n", "l"]>) -> tensor<?x16x?xf32> {
  %w = nn.constant dense<5.000000e-01> : tensor<16x16x3xf32>
  // expected-remark @+1 {{several threads could not share one row}}
  %y = nn.conv %x, %w : tensor<?x16x?xf32>
  func.return %y : tensor<?x16x?xf32>
}

// -----

// CHECK-LABEL: @depthwise(
// CHECK: nn.conv {{.*}}auto_pad = "SAME_UPPER"{{.*}}x16x1x?xf32
func.func @depthwise(%x: tensor<?x16x?xf32, ["n", "l"]>) -> tensor<?x16x?xf32, ["n", "l"]> {
  %w = nn.constant dense<5.000000e-01> : tensor<16x1x3xf32>
  %y = nn.conv %x, %w {auto_pad = "SAME_UPPER", group = 16 : i64} : tensor<?x16x?xf32, ["n", "l"]>
  func.return %y : tensor<?x16x?xf32, ["n", "l"]>
}

// -----

// CHECK-LABEL: @groups(
// CHECK-NOT: nn.unsqueeze
// CHECK: %y = nn.conv %x
func.func @groups(%x: tensor<?x16x?xf32, ["n", "l"]>) -> tensor<?x16x?xf32> {
  %w = nn.constant dense<5.000000e-01> : tensor<16x8x3xf32>
  // expected-remark @+1 {{is not depthwise}}
  %y = nn.conv %x, %w {group = 2 : i64} : tensor<?x16x?xf32>
  func.return %y : tensor<?x16x?xf32>
}

// -----

// CHECK-LABEL: @few_filters(
// CHECK-NOT: nn.unsqueeze
// CHECK: %y = nn.conv %x
func.func @few_filters(%x: tensor<?x16x?xf32, ["n", "l"]>) -> tensor<?x1x?xf32> {
  %w = nn.constant dense<5.000000e-01> : tensor<1x16x3xf32>
  // expected-remark @+1 {{do not fill blocks}}
  %y = nn.conv %x, %w : tensor<?x1x?xf32>
  func.return %y : tensor<?x1x?xf32>
}

// -----

// CHECK-LABEL: @pointwise(
// CHECK-NOT: nn.unsqueeze
// CHECK: %y = nn.conv %x
func.func @pointwise(%x: tensor<?x16x?xf32, ["n", "l"]>) -> tensor<?x16x?xf32> {
  %w = nn.constant dense<5.000000e-01> : tensor<16x16x1xf32>
  // expected-remark @+1 {{less copying}}
  %y = nn.conv %x, %w : tensor<?x16x?xf32>
  func.return %y : tensor<?x16x?xf32>
}

// -----

// CHECK-LABEL: @many_filters(
// CHECK-NOT: nn.unsqueeze
// CHECK: %y = nn.conv %x
func.func @many_filters(%x: tensor<?x16x?xf32, ["n", "l"]>) -> tensor<?x64x?xf32> {
  %w = nn.constant dense<5.000000e-01> : tensor<64x16x3xf32>
  // expected-remark @+1 {{less copying}}
  %y = nn.conv %x, %w : tensor<?x64x?xf32>
  func.return %y : tensor<?x64x?xf32>
}

// -----

// CHECK-LABEL: @short(
// CHECK-NOT: nn.unsqueeze
// CHECK: %y = nn.conv %x
func.func @short(%x: tensor<?x16x32xf32, ["n"]>) -> tensor<?x16x?xf32> {
  %w = nn.constant dense<5.000000e-01> : tensor<16x16x3xf32>
  // expected-remark @+1 {{fewer than 128 positions}}
  %y = nn.conv %x, %w : tensor<?x16x?xf32>
  func.return %y : tensor<?x16x?xf32>
}

// -----

// CHECK-LABEL: @computed_weights(
// CHECK-NOT: nn.unsqueeze
// CHECK: %y = nn.conv %x
func.func @computed_weights(%x: tensor<?x16x?xf32, ["n", "l"]>, %w: tensor<16x16x3xf32>) -> tensor<?x16x?xf32> {
  // expected-remark @+1 {{no constants in 32 bits}}
  %y = nn.conv %x, %w : tensor<?x16x?xf32>
  func.return %y : tensor<?x16x?xf32>
}

// -----

// CHECK-LABEL: @quantised(
// CHECK-NOT: nn.unsqueeze
// CHECK: %y = nn.conv %0
func.func @quantised(%x: tensor<?x16x?xui8, ["n", "l"]>) -> tensor<?x16x?xf32> {
  %s = nn.constant dense<5.000000e-01> : tensor<f32>
  %0 = nn.dequantize_linear %x, %s : tensor<?x16x?xf32, ["n", "l"]>
  %w = nn.constant dense<5.000000e-01> : tensor<16x16x3xf32>
  // expected-remark @+1 {{it is quantised}}
  %y = nn.conv %0, %w : tensor<?x16x?xf32>
  func.return %y : tensor<?x16x?xf32>
}

// -----

// CHECK-LABEL: @broadcast_mask(
// CHECK: %[[LINE:.*]] = nn.squeeze
// CHECK: %y = nn.multiply %[[LINE]], %mask
func.func @broadcast_mask(%x: tensor<?x16x?xf32, ["n", "l"]>, %mask: tensor<?x1x?xf32, ["n", "l"]>) -> tensor<?x16x?xf32, ["n", "l"]> {
  %w = nn.constant dense<5.000000e-01> : tensor<16x1x3xf32>
  %0 = nn.conv %x, %w {group = 16 : i64, pads = array<i64: 1, 1>} : tensor<?x16x?xf32, ["n", "l"]>
  // expected-remark @+1 {{it broadcasts a computed operand}}
  %y = nn.multiply %0, %mask : tensor<?x16x?xf32, ["n", "l"]>
  func.return %y : tensor<?x16x?xf32, ["n", "l"]>
}

// -----

// CHECK-LABEL: @phases(
// CHECK: dense<5.000000e-01> : tensor<32x16x1x2xf32>
// CHECK: nn.conv {{.*}}pads = array<i64: 0, 1, 0, 1>
// CHECK: nn.transpose {{.*}}array<i64: 0, 1, 3, 2>
// CHECK: %y = nn.slice
func.func @phases(%x: tensor<?x16x?xf32, ["n", "l"]>) -> tensor<?x8x?xf32> {
  %w = nn.constant dense<5.000000e-01> : tensor<16x8x8xf32>
  %b = nn.constant dense<5.000000e-01> : tensor<8xf32>
  %y = nn.conv_transpose %x, %w, %b {pads = array<i64: 2, 2>, strides = array<i64: 4>} : tensor<?x8x?xf32>
  func.return %y : tensor<?x8x?xf32>
}

// -----

// CHECK-LABEL: @causal_phases(
// CHECK: nn.conv {{.*}}pads = array<i64: 0, 2, 0, 0>
// CHECK-NOT: nn.slice
// CHECK: func.return
func.func @causal_phases(%x: tensor<?x16x?xf32, ["n", "l"]>) -> tensor<?x8x?xf32> {
  %w = nn.constant dense<5.000000e-01> : tensor<16x8x6xf32>
  %y = nn.conv_transpose %x, %w {output_padding = array<i64: 1>, pads = array<i64: 0, 5>, strides = array<i64: 2>} : tensor<?x8x?xf32>
  func.return %y : tensor<?x8x?xf32>
}

// -----

// CHECK-LABEL: @transposed_groups(
// CHECK-NOT: nn.unsqueeze
// CHECK: %y = nn.conv_transpose %x
func.func @transposed_groups(%x: tensor<?x16x?xf32, ["n", "l"]>) -> tensor<?x16x?xf32> {
  %w = nn.constant dense<5.000000e-01> : tensor<16x8x4xf32>
  // expected-remark @+1 {{groups or dilations}}
  %y = nn.conv_transpose %x, %w {group = 2 : i64, strides = array<i64: 2>} : tensor<?x16x?xf32>
  func.return %y : tensor<?x16x?xf32>
}

// -----

// CHECK-LABEL: @transposed_dilations(
// CHECK-NOT: nn.unsqueeze
// CHECK: %y = nn.conv_transpose %x
func.func @transposed_dilations(%x: tensor<?x16x?xf32, ["n", "l"]>) -> tensor<?x16x?xf32> {
  %w = nn.constant dense<5.000000e-01> : tensor<16x16x4xf32>
  // expected-remark @+1 {{groups or dilations}}
  %y = nn.conv_transpose %x, %w {dilations = array<i64: 2>, strides = array<i64: 2>} : tensor<?x16x?xf32>
  func.return %y : tensor<?x16x?xf32>
}

// -----

// CHECK-LABEL: @zero_taps(
// CHECK-NOT: nn.unsqueeze
// CHECK: %y = nn.conv_transpose %x
func.func @zero_taps(%x: tensor<?x16x?xf32, ["n", "l"]>) -> tensor<?x16x?xf32> {
  %w = nn.constant dense<5.000000e-01> : tensor<16x16x3xf32>
  // expected-remark @+1 {{a zero tap makes NaN of an infinity}}
  %y = nn.conv_transpose %x, %w {strides = array<i64: 2>} : tensor<?x16x?xf32>
  func.return %y : tensor<?x16x?xf32>
}

// -----

// CHECK-LABEL: @no_overlap(
// CHECK-NOT: nn.unsqueeze
// CHECK: %y = nn.conv_transpose %x
func.func @no_overlap(%x: tensor<?x16x?xf32, ["n", "l"]>) -> tensor<?x16x?xf32> {
  %w = nn.constant dense<5.000000e-01> : tensor<16x16x2xf32>
  // expected-remark @+1 {{do not overlap}}
  %y = nn.conv_transpose %x, %w {strides = array<i64: 2>} : tensor<?x16x?xf32>
  func.return %y : tensor<?x16x?xf32>
}

// -----

// CHECK-LABEL: @transposed_few_filters(
// CHECK-NOT: nn.unsqueeze
// CHECK: %y = nn.conv_transpose %x
func.func @transposed_few_filters(%x: tensor<?x16x?xf32, ["n", "l"]>) -> tensor<?x4x?xf32> {
  %w = nn.constant dense<5.000000e-01> : tensor<16x4x8xf32>
  // expected-remark @+1 {{do not fill blocks}}
  %y = nn.conv_transpose %x, %w {strides = array<i64: 4>} : tensor<?x4x?xf32>
  func.return %y : tensor<?x4x?xf32>
}

// -----

// CHECK-LABEL: @transposed_short(
// CHECK-NOT: nn.unsqueeze
// CHECK: %y = nn.conv_transpose %x
func.func @transposed_short(%x: tensor<?x16x32xf32, ["n"]>) -> tensor<?x16x?xf32> {
  %w = nn.constant dense<5.000000e-01> : tensor<16x16x4xf32>
  // expected-remark @+1 {{fewer than 128 positions}}
  %y = nn.conv_transpose %x, %w {strides = array<i64: 2>} : tensor<?x16x?xf32>
  func.return %y : tensor<?x16x?xf32>
}

// -----

// CHECK-LABEL: @output_shape(
// CHECK-NOT: nn.unsqueeze
// CHECK: %y = nn.conv_transpose %x
func.func @output_shape(%x: tensor<?x16x?xf32, ["n", "l"]>) -> tensor<?x16x?xf32> {
  %w = nn.constant dense<5.000000e-01> : tensor<16x16x4xf32>
  // expected-remark @+1 {{its padding depends on the length}}
  %y = nn.conv_transpose %x, %w {output_shape = array<i64: 300>, strides = array<i64: 2>} : tensor<?x16x?xf32>
  func.return %y : tensor<?x16x?xf32>
}

// -----

// CHECK-LABEL: @output_padding(
// CHECK-NOT: nn.unsqueeze
// CHECK: %y = nn.conv_transpose %x
func.func @output_padding(%x: tensor<?x16x?xf32, ["n", "l"]>) -> tensor<?x16x?xf32> {
  %w = nn.constant dense<5.000000e-01> : tensor<16x16x4xf32>
  // expected-remark @+1 {{ends beyond its windows}}
  %y = nn.conv_transpose %x, %w {output_padding = array<i64: 1>, strides = array<i64: 2>} : tensor<?x16x?xf32>
  func.return %y : tensor<?x16x?xf32>
}

// -----

// CHECK-LABEL: @infinite_weights(
// CHECK-NOT: nn.unsqueeze
// CHECK: %y = nn.conv_transpose %x
func.func @infinite_weights(%x: tensor<?x16x?xf32, ["n", "l"]>) -> tensor<?x16x?xf32> {
  %w = nn.constant dense<0x7F800000> : tensor<16x16x4xf32>
  // expected-remark @+1 {{a weight is not finite}}
  %y = nn.conv_transpose %x, %w {strides = array<i64: 2>} : tensor<?x16x?xf32>
  func.return %y : tensor<?x16x?xf32>
}

// -----

// CHECK-LABEL: @shared_weights(
// CHECK-NOT: nn.unsqueeze
func.func @shared_weights(%x: tensor<?x16x?xf32, ["n", "l"]>) -> (tensor<?x16x?xf32>, tensor<16x16x3xf32>) {
  %w = nn.constant dense<5.000000e-01> : tensor<16x16x3xf32>
  // expected-remark @+1 {{the file would grow}}
  %y = nn.conv %x, %w : tensor<?x16x?xf32>
  func.return %y, %w : tensor<?x16x?xf32>, tensor<16x16x3xf32>
}
