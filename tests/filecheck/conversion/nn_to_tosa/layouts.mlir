// RUN: planish-opt %s -p convert-nn-to-tosa --split-input-file > %t
// RUN: filecheck %s --input-file %t
// RUN: %if mlir-opt %{ %mlir-opt --split-input-file %t %validate-tosa %}

// CHECK-LABEL: @branches_share_one_transpose(
// CHECK: tosa.transpose
// CHECK-NOT: tosa.transpose
// CHECK: tosa.conv2d
// CHECK-NOT: tosa.transpose
// CHECK: tosa.conv2d
// CHECK: tosa.transpose
// CHECK-NOT: tosa.transpose
func.func @branches_share_one_transpose(%x: tensor<1x2x3x3xf32>) -> tensor<1x2x3x3xf32> {
  %0 = nn.relu %x : tensor<1x2x3x3xf32>
  %1 = nn.constant dense<[[[[5.000000e-01]], [[-5.000000e-01]]], [[[5.000000e-01]], [[-1.000000e+00]]]]> : tensor<2x2x1x1xf32>
  %2 = nn.conv %0, %1 : tensor<1x2x3x3xf32>
  %3 = nn.add %2, %x : tensor<1x2x3x3xf32>
  %4 = nn.constant dense<[0, 1, 0, 0, 0, 0, 0, 0]> : tensor<8xi64>
  %5 = nn.pad %x, %4 : tensor<1x3x3x3xf32>
  %6 = nn.concat %3, %5 {axis = 1 : i64} : tensor<1x5x3x3xf32>
  %7 = nn.constant dense<[[[[2.500000e-01]], [[-2.500000e-01]], [[1.000000e+00]], [[-7.500000e-01]], [[1.000000e+00]]], [[[-1.000000e+00]], [[2.500000e-01]], [[2.500000e-01]], [[1.000000e+00]], [[-5.000000e-01]]]]> : tensor<2x5x1x1xf32>
  %8 = nn.conv %6, %7 : tensor<1x2x3x3xf32>
  func.return %8 : tensor<1x2x3x3xf32>
}

// -----

// The head's weights take the order of the channels-last tensor.
// CHECK-LABEL: @flattened_head(
// CHECK: tosa.transpose
// CHECK-NOT: tosa.transpose
// CHECK: func.return
func.func @flattened_head(%x: tensor<1x2x3x3xf32>) -> tensor<1x2xf32> {
  %0 = nn.constant dense<[[[[1.000000e+00]], [[5.000000e-01]]], [[[1.000000e+00]], [[-7.500000e-01]]]]> : tensor<2x2x1x1xf32>
  %1 = nn.conv %x, %0 : tensor<1x2x3x3xf32>
  %2 = nn.flatten %1 : tensor<1x18xf32>
  %3 = nn.constant dense<[[5.000000e-01, 1.000000e+00, -1.000000e+00, -2.500000e-01, 2.500000e-01, -1.000000e+00, 0.000000e+00, 2.500000e-01, 5.000000e-01, 1.000000e+00, -2.500000e-01, -2.500000e-01, 0.000000e+00, 1.000000e+00, -7.500000e-01, 0.000000e+00, -1.000000e+00, -2.500000e-01], [1.000000e+00, 2.500000e-01, -2.500000e-01, 1.000000e+00, 2.500000e-01, 1.000000e+00, -1.000000e+00, 0.000000e+00, 7.500000e-01, 5.000000e-01, -2.500000e-01, 0.000000e+00, -2.500000e-01, 0.000000e+00, -5.000000e-01, 7.500000e-01, -1.000000e+00, -2.500000e-01]]> : tensor<2x18xf32>
  %4 = nn.gemm %2, %3 {trans_b = true} : tensor<1x2xf32>
  func.return %4 : tensor<1x2xf32>
}

// -----

// CHECK-LABEL: @channels_last_input(
// CHECK-NOT: tosa.transpose
// CHECK: func.return
func.func @channels_last_input(%x: tensor<1x3x3x2xf32>) -> tensor<1x2x1x1xf32> {
  %0 = nn.transpose %x {perm = array<i64: 0, 3, 1, 2>} : tensor<1x2x3x3xf32>
  %1 = nn.constant dense<[[[[-5.000000e-01]], [[5.000000e-01]]], [[[5.000000e-01]], [[5.000000e-01]]]]> : tensor<2x2x1x1xf32>
  %2 = nn.conv %0, %1 : tensor<1x2x3x3xf32>
  %3 = nn.global_average_pool %2 : tensor<1x2x1x1xf32>
  func.return %3 : tensor<1x2x1x1xf32>
}

// -----

// CHECK-LABEL: @groups_of_channels(
// CHECK: tosa.transpose
// CHECK-NOT: tosa.transpose
// CHECK: tosa.conv2d
// CHECK-NOT: tosa.transpose
// CHECK: tosa.conv2d
// CHECK: tosa.transpose
// CHECK-NOT: tosa.transpose
func.func @groups_of_channels(%x: tensor<1x2x3x3xf32>) -> tensor<1x2x3x3xf32> {
  %0 = nn.constant dense<[[[[1.000000e+00]], [[1.000000e+00]]], [[[-7.500000e-01]], [[-7.500000e-01]]], [[[-7.500000e-01]], [[5.000000e-01]]], [[[1.000000e+00]], [[1.000000e+00]]]]> : tensor<4x2x1x1xf32>
  %1 = nn.conv %x, %0 : tensor<1x4x3x3xf32>
  %2 = nn.constant dense<[5.000000e-01, 1.000000e+00, 7.500000e-01, -1.000000e+00]> : tensor<4xf32>
  %3 = nn.constant dense<[-7.500000e-01, 7.500000e-01, -1.000000e+00, 1.000000e+00]> : tensor<4xf32>
  %4 = nn.group_normalization %1, %2, %3 {num_groups = 2 : i64} : tensor<1x4x3x3xf32>
  %5 = nn.constant dense<[[[[7.500000e-01]], [[1.000000e+00]], [[-2.500000e-01]], [[-7.500000e-01]]], [[[0.000000e+00]], [[1.000000e+00]], [[-2.500000e-01]], [[1.000000e+00]]]]> : tensor<2x4x1x1xf32>
  %6 = nn.conv %4, %5 : tensor<1x2x3x3xf32>
  func.return %6 : tensor<1x2x3x3xf32>
}

// -----

// CHECK-LABEL: @squeeze_and_excite(
// CHECK: tosa.transpose
// CHECK-NOT: tosa.transpose
// CHECK: tosa.conv2d
// CHECK-NOT: tosa.transpose
// CHECK: tosa.conv2d
// CHECK: tosa.transpose
// CHECK-NOT: tosa.transpose
func.func @squeeze_and_excite(%x: tensor<1x2x3x3xf32>) -> tensor<1x2x3x3xf32> {
  %0 = nn.constant dense<[[[[-2.500000e-01]], [[7.500000e-01]]], [[[-5.000000e-01]], [[0.000000e+00]]]]> : tensor<2x2x1x1xf32>
  %1 = nn.conv %x, %0 : tensor<1x2x3x3xf32>
  %2 = nn.constant dense<[2, 3]> : tensor<2xi64>
  %3 = nn.reduce_mean %1, %2 {keepdims = false} : tensor<1x2xf32>
  %4 = nn.constant dense<[[-5.000000e-01, -5.000000e-01], [1.000000e+00, 7.500000e-01]]> : tensor<2x2xf32>
  %5 = nn.matmul %3, %4 : tensor<1x2xf32>
  %6 = nn.sigmoid %5 : tensor<1x2xf32>
  %7 = nn.constant dense<[1, 2, 1, 1]> : tensor<4xi64>
  %8 = nn.reshape %6, %7 : tensor<1x2x1x1xf32>
  %9 = nn.multiply %1, %8 : tensor<1x2x3x3xf32>
  %10 = nn.constant dense<[[[[-7.500000e-01]], [[1.000000e+00]]], [[[1.000000e+00]], [[-5.000000e-01]]]]> : tensor<2x2x1x1xf32>
  %11 = nn.conv %9, %10 : tensor<1x2x3x3xf32>
  func.return %11 : tensor<1x2x3x3xf32>
}

// -----

// CHECK-LABEL: @image_from_one_pixel(
// CHECK-NOT: tosa.transpose
// CHECK: tosa.conv2d
func.func @image_from_one_pixel(%x: tensor<1x2x1x1xf32>) -> tensor<1x2x3x3xf32> {
  %0 = nn.constant dense<[1, 2, 3, 3]> : tensor<4xi64>
  %1 = nn.broadcast %x, %0 : tensor<1x2x3x3xf32>
  %2 = nn.constant dense<[[[[-2.500000e-01]], [[0.000000e+00]]], [[[2.500000e-01]], [[-2.500000e-01]]]]> : tensor<2x2x1x1xf32>
  %3 = nn.conv %1, %2 : tensor<1x2x3x3xf32>
  func.return %3 : tensor<1x2x3x3xf32>
}

// -----

// It moves channels, which takes one transpose in any layout.
// CHECK-LABEL: @channel_shuffle(
// CHECK: tosa.conv2d
// CHECK: tosa.transpose
// CHECK-NOT: tosa.transpose
// CHECK: tosa.conv2d
func.func @channel_shuffle(%x: tensor<1x2x3x3xf32>) -> tensor<1x2x3x3xf32> {
  %0 = nn.constant dense<[[[[-7.500000e-01]], [[1.000000e+00]]], [[[5.000000e-01]], [[-1.000000e+00]]], [[[7.500000e-01]], [[5.000000e-01]]], [[[-7.500000e-01]], [[2.500000e-01]]]]> : tensor<4x2x1x1xf32>
  %1 = nn.conv %x, %0 : tensor<1x4x3x3xf32>
  %2 = nn.constant dense<[1, 2, 2, 3, 3]> : tensor<5xi64>
  %3 = nn.reshape %1, %2 : tensor<1x2x2x3x3xf32>
  %4 = nn.transpose %3 {perm = array<i64: 0, 2, 1, 3, 4>} : tensor<1x2x2x3x3xf32>
  %5 = nn.constant dense<[1, 4, 3, 3]> : tensor<4xi64>
  %6 = nn.reshape %4, %5 : tensor<1x4x3x3xf32>
  %7 = nn.constant dense<[[[[0.000000e+00]], [[-1.000000e+00]], [[1.000000e+00]], [[5.000000e-01]]], [[[-5.000000e-01]], [[-1.000000e+00]], [[-1.000000e+00]], [[5.000000e-01]]]]> : tensor<2x4x1x1xf32>
  %8 = nn.conv %6, %7 : tensor<1x2x3x3xf32>
  func.return %8 : tensor<1x2x3x3xf32>
}
