// RUN: planish-opt %s -p convert-nn-to-linalg --split-input-file > %t
// RUN: filecheck %s --input-file %t
// RUN: %if mlir-opt %{ %mlir-opt --split-input-file %t -o /dev/null %}

// CHECK-LABEL: @conv_1d(
// CHECK: tensor.extract %
// CHECK: linalg.batch_matmul
func.func @conv_1d(%x: tensor<?x2x?xf32, ["n", "m"]>, %w: tensor<3x2x2xf32>, %b: tensor<3xf32>)
    -> tensor<?x3x?xf32, ["n", "((m + 1)//2) + 1"]> {
  %r = nn.conv %x, %w, %b {strides = array<i64: 2>, pads = array<i64: 2, 1>} : tensor<?x3x?xf32, ["n", "((m + 1)//2) + 1"]>
  func.return %r : tensor<?x3x?xf32, ["n", "((m + 1)//2) + 1"]>
}

// -----

// CHECK-LABEL: @conv_2d(
// CHECK: linalg.conv_2d_nhwc_hwcf
func.func @conv_2d(%x: tensor<?x2x?x5xf32, ["n", "m"]>, %w: tensor<3x2x2x3xf32>)
    -> tensor<?x3x?x2xf32, ["n", "m + 1"]> {
  %r = nn.conv %x, %w {strides = array<i64: 1, 2>, dilations = array<i64: 2, 1>, pads = array<i64: 1, 0, 2, 1>} : tensor<?x3x?x2xf32, ["n", "m + 1"]>
  func.return %r : tensor<?x3x?x2xf32, ["n", "m + 1"]>
}

// -----

// CHECK-LABEL: @conv_3d(
// CHECK: linalg.conv_3d_ndhwc_dhwcf
func.func @conv_3d(%x: tensor<?x2x3x3x?xf32, ["n", "m"]>, %w: tensor<2x2x2x1x2xf32>)
    -> tensor<?x2x3x2x?xf32, ["n", "((m + 2)//3)"]> {
  %r = nn.conv %x, %w {auto_pad = "SAME_LOWER", strides = array<i64: 1, 2, 3>} : tensor<?x2x3x2x?xf32, ["n", "((m + 2)//3)"]>
  func.return %r : tensor<?x2x3x2x?xf32, ["n", "((m + 2)//3)"]>
}

// -----

// CHECK-LABEL: @pointwise(
// CHECK: linalg.conv_2d_nhwc_hwcf {{.*}}strides = dense<1>
// CHECK: linalg.conv_2d_nhwc_hwcf {{.*}}strides = dense<2>
func.func @pointwise(%x: tensor<?x2x?x5xf32, ["n", "m"]>, %w: tensor<3x2x1x1xf32>, %b: tensor<3xf32>)
    -> (tensor<?x3x?x5xf32, ["n", "m"]>, tensor<?x3x?x3xf32, ["n", "((m + 1)//2)"]>) {
  %p = nn.conv %x, %w, %b : tensor<?x3x?x5xf32, ["n", "m"]>
  %q = nn.conv %x, %w {strides = array<i64: 2, 2>} : tensor<?x3x?x3xf32, ["n", "((m + 1)//2)"]>
  func.return %p, %q : tensor<?x3x?x5xf32, ["n", "m"]>, tensor<?x3x?x3xf32, ["n", "((m + 1)//2)"]>
}

// -----

// CHECK-LABEL: @pointwise_padded(
// CHECK: tensor.pad
// CHECK: linalg.conv_2d_nhwc_hwcf
func.func @pointwise_padded(%x: tensor<?x2x4x13xf32, ["n"]>, %w: tensor<3x2x1x1xf32>) -> tensor<?x3x2x8xf32, ["n"]> {
  %r = nn.conv %x, %w {strides = array<i64: 3, 2>, pads = array<i64: 1, 2, 0, 1>} : tensor<?x3x2x8xf32, ["n"]>
  func.return %r : tensor<?x3x2x8xf32, ["n"]>
}

// -----

// CHECK-LABEL: @rows_fill_whole_vectors(
// CHECK: linalg.conv_2d_nhwc_hwcf {{.*}} -> tensor<?x2x16x2xf32>
// CHECK: tensor.extract_slice {{.*}} to tensor<?x2x11x2xf32>
func.func @rows_fill_whole_vectors(%x: tensor<?x1x2x22xf32, ["n"]>) -> tensor<?x2x2x11xf32, ["n"]> {
  %w = nn.constant dense<[[[[1.0, 2.0]]], [[[3.0, 4.0]]]]> : tensor<2x1x1x2xf32>
  %r = nn.conv %x, %w {strides = array<i64: 1, 2>} : tensor<?x2x2x11xf32, ["n"]>
  func.return %r : tensor<?x2x2x11xf32, ["n"]>
}

// -----

// CHECK-LABEL: @signal_of_bytes(
// CHECK: linalg.conv_1d_nwc_wcf
func.func @signal_of_bytes(%x: tensor<?x2x5xi8, ["n"]>, %w: tensor<3x2x2xi8>) -> tensor<?x3x4xi32, ["n"]> {
  %r = nn.conv_integer %x, %w : tensor<?x3x4xi32, ["n"]>
  func.return %r : tensor<?x3x4xi32, ["n"]>
}

// -----

// CHECK-LABEL: @depthwise(
// CHECK: linalg.depthwise_conv_2d_nhwc_hwc
// CHECK: linalg.depthwise_conv_1d_nwc_wc
func.func @depthwise(%x: tensor<?x3x4x?xf32, ["n", "m"]>, %w: tensor<3x1x2x2xf32>, %y: tensor<?x3x?xf16, ["n", "m"]>, %v: tensor<3x1x3xf16>)
    -> (tensor<?x3x4x?xf32, ["n", "m"]>, tensor<?x3x?xf16, ["n", "m"]>) {
  %p = nn.conv %x, %w {group = 3, auto_pad = "SAME_UPPER"} : tensor<?x3x4x?xf32, ["n", "m"]>
  %q = nn.conv %y, %v {group = 3, pads = array<i64: 1, 1>} : tensor<?x3x?xf16, ["n", "m"]>
  func.return %p, %q : tensor<?x3x4x?xf32, ["n", "m"]>, tensor<?x3x?xf16, ["n", "m"]>
}

// -----

// CHECK-LABEL: @grouped(
// CHECK-COUNT-3: linalg.generic {{.*}}"reduction"
func.func @grouped(%x: tensor<?x4x3x3xf32, ["n"]>, %w: tensor<6x2x2x2xf32>, %y: tensor<?x2x?xf32, ["n", "m"]>, %v: tensor<4x1x2xf32>, %z: tensor<?x4x2x2x2xf32, ["n"]>, %u: tensor<2x2x1x2x1xf32>)
    -> (tensor<?x6x2x2xf32, ["n"]>, tensor<?x4x?xf32, ["n", "m + 1"]>, tensor<?x2x2x1x2xf32, ["n"]>) {
  %p = nn.conv %x, %w {group = 2} : tensor<?x6x2x2xf32, ["n"]>
  %q = nn.conv %y, %v {group = 2, pads = array<i64: 1, 1>} : tensor<?x4x?xf32, ["n", "m + 1"]>
  %r = nn.conv %z, %u {group = 2} : tensor<?x2x2x1x2xf32, ["n"]>
  func.return %p, %q, %r : tensor<?x6x2x2xf32, ["n"]>, tensor<?x4x?xf32, ["n", "m + 1"]>, tensor<?x2x2x1x2xf32, ["n"]>
}

// -----

// CHECK-LABEL: @wide_groups(
// CHECK-COUNT-2: linalg.conv_2d_nhwc_hwcf
// CHECK: tensor.concat
func.func @wide_groups(%x: tensor<?x4x2x2xf32, ["n"]>, %w: tensor<32x2x1x2xf32>) -> tensor<?x32x2x1xf32, ["n"]> {
  %r = nn.conv %x, %w {group = 2} : tensor<?x32x2x1xf32, ["n"]>
  func.return %r : tensor<?x32x2x1xf32, ["n"]>
}

// -----

// CHECK-LABEL: @dynamic_width(
// CHECK: tensor.extract %
// CHECK: linalg.batch_matmul
func.func @dynamic_width(%x: tensor<?x2x3x?xf32, ["n", "m"]>, %w: tensor<3x2x2x3xf32>) -> tensor<?x3x2x?xf32, ["n", "m"]> {
  %r = nn.conv %x, %w {pads = array<i64: 0, 1, 0, 1>} : tensor<?x3x2x?xf32, ["n", "m"]>
  func.return %r : tensor<?x3x2x?xf32, ["n", "m"]>
}

// -----

// CHECK-LABEL: @transposed(
// CHECK: arith.remsi
// CHECK: linalg.generic {{.*}}"reduction"
func.func @transposed(%x: tensor<?x4x?x2xf32, ["n", "m"]>, %w: tensor<4x3x2x3xf32>, %b: tensor<6xf32>)
    -> tensor<?x6x?x3xf32, ["n", "2*m + 1"]> {
  %r = nn.conv_transpose %x, %w, %b {group = 2, strides = array<i64: 2, 3>, dilations = array<i64: 2, 1>, pads = array<i64: 0, 3, 1, 0>, output_padding = array<i64: 1, 0>} : tensor<?x6x?x3xf32, ["n", "2*m + 1"]>
  func.return %r : tensor<?x6x?x3xf32, ["n", "2*m + 1"]>
}

// -----

// CHECK-LABEL: @transposed_constant_filters(
// CHECK: linalg.batch_matmul
func.func @transposed_constant_filters(%x: tensor<?x1x?xf32, ["n", "m"]>)
    -> tensor<?x2x?xf32, ["n", "2*m"]> {
  %w = nn.constant dense<[[[1.0, 2.0, 3.0], [4.0, 5.0, 6.0]]]> : tensor<1x2x3xf32>
  %r = nn.conv_transpose %x, %w {strides = array<i64: 2>, auto_pad = "SAME_UPPER"} : tensor<?x2x?xf32, ["n", "2*m"]>
  func.return %r : tensor<?x2x?xf32, ["n", "2*m"]>
}
