// RUN: planish-opt %s -p convert-nn-to-tosa --split-input-file > %t
// RUN: filecheck %s --input-file %t
// RUN: %if mlir-opt %{ %mlir-opt --split-input-file %t %validate-tosa %}

// CHECK-LABEL: @stride_that_does_not_divide(
// CHECK: tosa.conv2d
// CHECK-SAME: pad = array<i64: 1, 0, 1, 0>
func.func @stride_that_does_not_divide(%x: tensor<1x2x8x8xf32>) -> tensor<1x2x4x4xf32> {
  %0 = nn.constant dense<[[[[7.500000e-01, 2.500000e-01, 0.000000e+00], [-5.000000e-01, -5.000000e-01, -1.000000e+00], [-1.000000e+00, -1.000000e+00, -7.500000e-01]], [[7.500000e-01, 2.500000e-01, 1.000000e+00], [0.000000e+00, 2.500000e-01, 1.000000e+00], [5.000000e-01, 2.500000e-01, 0.000000e+00]]], [[[2.500000e-01, 1.000000e+00, -5.000000e-01], [7.500000e-01, 5.000000e-01, -1.000000e+00], [-2.500000e-01, 7.500000e-01, 0.000000e+00]], [[-1.000000e+00, 5.000000e-01, 5.000000e-01], [7.500000e-01, -7.500000e-01, -1.000000e+00], [7.500000e-01, -1.000000e+00, 0.000000e+00]]]]> : tensor<2x2x3x3xf32>
  %1 = nn.conv %x, %0 {pads = array<i64: 1, 1, 1, 1>, strides = array<i64: 2, 2>} : tensor<1x2x4x4xf32>
  func.return %1 : tensor<1x2x4x4xf32>
}

// -----

// CHECK-LABEL: @groups(
// CHECK: tosa.depthwise_conv2d
// CHECK: tosa.conv2d
// CHECK: tosa.conv2d
// CHECK: tosa.concat
func.func @groups(%x: tensor<1x4x3x3xf32>) -> (tensor<1x8x2x2xf32>, tensor<1x2x3x3xf32>) {
  %0 = nn.constant dense<[[[[-1.000000e+00, -5.000000e-01], [0.000000e+00, -2.500000e-01]]], [[[-2.500000e-01, -1.000000e+00], [-1.000000e+00, -7.500000e-01]]], [[[-1.000000e+00, 5.000000e-01], [0.000000e+00, 2.500000e-01]]], [[[-5.000000e-01, 2.500000e-01], [5.000000e-01, -2.500000e-01]]], [[[0.000000e+00, 1.000000e+00], [7.500000e-01, 1.000000e+00]]], [[[-2.500000e-01, 5.000000e-01], [1.000000e+00, 2.500000e-01]]], [[[7.500000e-01, 5.000000e-01], [5.000000e-01, -2.500000e-01]]], [[[7.500000e-01, -7.500000e-01], [2.500000e-01, 5.000000e-01]]]]> : tensor<8x1x2x2xf32>
  %1 = nn.conv %x, %0 {group = 4 : i64} : tensor<1x8x2x2xf32>
  %2 = nn.constant dense<[[[[7.500000e-01]], [[0.000000e+00]]], [[[-2.500000e-01]], [[-5.000000e-01]]]]> : tensor<2x2x1x1xf32>
  %3 = nn.conv %x, %2 {group = 2 : i64} : tensor<1x2x3x3xf32>
  func.return %1, %3 : tensor<1x8x2x2xf32>, tensor<1x2x3x3xf32>
}

// -----

// CHECK-LABEL: @other_ranks(
// CHECK: tosa.conv2d
// CHECK: tosa.conv3d
// CHECK-SAME: acc_type = f32
func.func @other_ranks(%x: tensor<1x2x6xf32>, %y: tensor<1x1x3x3x3xf16>) -> (tensor<1x2x4xf32>, tensor<1x2x2x2x2xf16>) {
  %0 = nn.constant dense<[[[-2.500000e-01, 0.000000e+00], [5.000000e-01, 1.000000e+00]], [[-1.000000e+00, 1.000000e+00], [0.000000e+00, -2.500000e-01]]]> : tensor<2x2x2xf32>
  %1 = nn.constant dense<[5.000000e-01, 2.500000e-01]> : tensor<2xf32>
  %2 = nn.conv %x, %0, %1 {dilations = array<i64: 2>} : tensor<1x2x4xf32>
  %3 = nn.constant dense<[[[[[-5.000000e-01, -5.000000e-01], [5.000000e-01, 2.500000e-01]], [[0.000000e+00, -2.500000e-01], [5.000000e-01, -2.500000e-01]]]], [[[[-5.000000e-01, 1.000000e+00], [-5.000000e-01, -5.000000e-01]], [[5.000000e-01, 2.500000e-01], [-1.000000e+00, -1.000000e+00]]]]]> : tensor<2x1x2x2x2xf16>
  %4 = nn.conv %y, %3 : tensor<1x2x2x2x2xf16>
  func.return %2, %4 : tensor<1x2x4xf32>, tensor<1x2x2x2x2xf16>
}

// -----

// CHECK-LABEL: @transposed(
// CHECK: tosa.transpose_conv2d
// CHECK-SAME: out_pad = array<i64: 0, 1, 0, 0>
// CHECK: tosa.slice
func.func @transposed(%x: tensor<1x2x3x3xf32>) -> tensor<1x2x6x7xf32> {
  %0 = nn.constant dense<[[[[-2.500000e-01, 7.500000e-01], [-2.500000e-01, 7.500000e-01]], [[-5.000000e-01, -5.000000e-01], [7.500000e-01, 7.500000e-01]]], [[[-1.000000e+00, -1.000000e+00], [5.000000e-01, -2.500000e-01]], [[2.500000e-01, -7.500000e-01], [7.500000e-01, 0.000000e+00]]]]> : tensor<2x2x2x2xf32>
  %1 = nn.constant dense<[1.000000e+00, 7.500000e-01]> : tensor<2xf32>
  %2 = nn.conv_transpose %x, %0, %1 {strides = array<i64: 2, 2>, dilations = array<i64: 1, 2>, pads = array<i64: 1, 0, 0, 0>, output_padding = array<i64: 1, 0>} : tensor<1x2x6x7xf32>
  func.return %2 : tensor<1x2x6x7xf32>
}

// -----

// CHECK-LABEL: @pools(
// CHECK: tosa.max_pool2d
// CHECK-SAME: pad = array<i64: 0, 1, 0, 1>
// CHECK: tosa.avg_pool2d
// CHECK: tosa.mul
func.func @pools(%x: tensor<1x2x5x5xf32>) -> (tensor<1x2x3x3xf32>, tensor<1x2x5x5xf32>) {
  %0 = nn.max_pool %x {kernel_shape = array<i64: 2, 2>, strides = array<i64: 2, 2>, ceil_mode = true} : tensor<1x2x3x3xf32>
  %1 = nn.average_pool %x {kernel_shape = array<i64: 3, 3>, pads = array<i64: 1, 1, 1, 1>, count_include_pad = true} : tensor<1x2x5x5xf32>
  func.return %0, %1 : tensor<1x2x3x3xf32>, tensor<1x2x5x5xf32>
}

// -----

// CHECK-LABEL: @dilated_pool(
// CHECK-NOT: tosa.max_pool2d
// CHECK: tosa.maximum
func.func @dilated_pool(%x: tensor<1x2x5xf32>) -> tensor<1x2x3xf32> {
  %0 = nn.max_pool %x {kernel_shape = array<i64: 2>, dilations = array<i64: 2>} : tensor<1x2x3xf32>
  func.return %0 : tensor<1x2x3xf32>
}

// -----

// CHECK-LABEL: @resizes(
// CHECK: NEAREST_NEIGHBOR
// CHECK: BILINEAR
func.func @resizes(%x: tensor<1x2x3x3xf32>) -> (tensor<1x2x6x6xf32>, tensor<1x2x6x9xf32>) {
  %0 = nn.constant dense<[1.000000e+00, 1.000000e+00, 2.000000e+00, 2.000000e+00]> : tensor<4xf32>
  %1 = nn.resize %x, none, %0 {coordinate_transformation_mode = "asymmetric", nearest_mode = "floor"} : tensor<1x2x6x6xf32>
  %2 = nn.constant dense<[1.000000e+00, 1.000000e+00, 2.000000e+00, 3.000000e+00]> : tensor<4xf32>
  %3 = nn.resize %x, none, %2 {mode = "linear"} : tensor<1x2x6x9xf32>
  func.return %1, %3 : tensor<1x2x6x6xf32>, tensor<1x2x6x9xf32>
}

// -----

// CHECK-LABEL: @cubic_resize(
// CHECK-NOT: tosa.resize
// CHECK: tosa.matmul
func.func @cubic_resize(%x: tensor<1x1x3x3xf32>) -> tensor<1x1x6x6xf32> {
  %0 = nn.constant dense<[1.000000e+00, 1.000000e+00, 2.000000e+00, 2.000000e+00]> : tensor<4xf32>
  %1 = nn.resize %x, none, %0 {mode = "cubic"} : tensor<1x1x6x6xf32>
  func.return %1 : tensor<1x1x6x6xf32>
}

// -----

// CHECK-LABEL: @products(
// CHECK: tosa.tile
// CHECK: tosa.matmul
// CHECK-SAME: -> tensor<4x3x2xf32>
// CHECK: tosa.matmul
func.func @products(%x: tensor<2x1x3x4xf32>, %y: tensor<2x4x2xf32>, %v: tensor<4xf32>) -> (tensor<2x2x3x2xf32>, tensor<2x1x3xf32>) {
  %0 = nn.matmul %x, %y : tensor<2x2x3x2xf32>
  %1 = nn.matmul %x, %v : tensor<2x1x3xf32>
  func.return %0, %1 : tensor<2x2x3x2xf32>, tensor<2x1x3xf32>
}

// -----

// CHECK-LABEL: @integer_products(
// CHECK: tosa.matmul
// CHECK: tosa.reduce_sum
func.func @integer_products(%x: tensor<2x3xui8>, %y: tensor<3x2xi8>, %a: tensor<ui8>, %b: tensor<2xi8>, %w: tensor<2x2xi32>) -> (tensor<2x2xi32>, tensor<2x2xi32>) {
  %0 = nn.matmul_integer %x, %y, %a, %b : tensor<2x2xi32>
  %1 = nn.matmul %w, %w : tensor<2x2xi32>
  func.return %0, %1 : tensor<2x2xi32>, tensor<2x2xi32>
}
