// RUN: planish-opt %s -p convert-nn-to-tosa --split-input-file --remarks > %t 2> %t.why
// RUN: filecheck %s --input-file %t
// RUN: %if mlir-opt %{ %mlir-opt --split-input-file %t %validate-tosa %}
// RUN: filecheck %s --input-file %t.why --check-prefix WHY

// CHECK-LABEL: @scales_within_a_filter(
// WHY: the weights have several scales within one filter
// CHECK: tosa.conv2d
// CHECK-SAME: xf32
func.func @scales_within_a_filter(%x: tensor<1x2x3x3xi8>) -> tensor<1x2x3x3xf32> {
  %0 = nn.constant dense<2.000000e-02> : tensor<f32>
  %1 = nn.constant dense<3> : tensor<i8>
  %2 = nn.dequantize_linear %x, %0, %1 : tensor<1x2x3x3xf32>
  %3 = nn.constant dense<[[[[11]], [[69]]], [[[61]], [[122]]]]> : tensor<2x2x1x1xi8>
  %4 = nn.constant dense<[2.000000e-03, 4.000000e-03]> : tensor<2xf32>
  %5 = nn.constant dense<0> : tensor<2xi8>
  %6 = nn.dequantize_linear %3, %4, %5 : tensor<2x2x1x1xf32>
  %7 = nn.conv %2, %6 : tensor<1x2x3x3xf32>
  func.return %7 : tensor<1x2x3x3xf32>
}

// -----

// CHECK-LABEL: @scales_within_a_sum(
// WHY: the scales vary within a sum
// CHECK: tosa.matmul
// CHECK-SAME: xf32
func.func @scales_within_a_sum(%x: tensor<2x6xi8>) -> tensor<2x2xf32> {
  %0 = nn.constant dense<2.000000e-02> : tensor<f32>
  %1 = nn.constant dense<3> : tensor<i8>
  %2 = nn.dequantize_linear %x, %0, %1 : tensor<2x6xf32>
  %3 = nn.constant dense<[[7, 23], [119, -47], [76, -80], [-36, 44], [20, -79], [40, 19]]> : tensor<6x2xi8>
  %4 = nn.constant dense<[2.000000e-03, 2.400000e-03, 2.800000e-03, 3.200000e-03, 3.600000e-03, 4.000000e-03]> : tensor<6xf32>
  %5 = nn.constant dense<0> : tensor<6xi8>
  %6 = nn.dequantize_linear %3, %4, %5 {axis = 0 : i64} : tensor<6x2xf32>
  %7 = nn.matmul %2, %6 : tensor<2x2xf32>
  func.return %7 : tensor<2x2xf32>
}

// -----

// CHECK-LABEL: @no_range_between_layers(
// WHY: its input has no 8-bit range
// CHECK: tosa.matmul
// CHECK-SAME: xf32
func.func @no_range_between_layers(%x: tensor<2x6xi8>) -> tensor<2x2xf32> {
  %0 = nn.constant dense<2.000000e-02> : tensor<f32>
  %1 = nn.constant dense<3> : tensor<i8>
  %2 = nn.dequantize_linear %x, %0, %1 : tensor<2x6xf32>
  %3 = nn.constant dense<[[4, 1], [3, 4], [-4, -4], [0, 0], [0, 2], [-2, -3]]> : tensor<6x2xi8>
  %4 = nn.constant dense<1.000000e-01> : tensor<f32>
  %5 = nn.constant dense<-100> : tensor<i8>
  %6 = nn.dequantize_linear %3, %4, %5 : tensor<6x2xf32>
  %7 = nn.matmul %2, %6 : tensor<2x2xf32>
  %8 = nn.constant dense<[[46, -29], [110, -112]]> : tensor<2x2xi8>
  %9 = nn.constant dense<[2.000000e-03, 4.000000e-03]> : tensor<2xf32>
  %10 = nn.constant dense<0> : tensor<2xi8>
  %11 = nn.dequantize_linear %8, %9, %10 : tensor<2x2xf32>
  %12 = nn.matmul %7, %11 : tensor<2x2xf32>
  %13 = nn.constant dense<[[1.000000e+00, 0.000000e+00], [0.000000e+00, 1.000000e+00]]> : tensor<2x2xf32>
  %14 = nn.matmul %12, %13 : tensor<2x2xf32>
  func.return %14 : tensor<2x2xf32>
}

// -----

// CHECK-LABEL: @mask(
// WHY: a huge constant, such as a mask
// CHECK: tosa.add
// CHECK-SAME: xf32
func.func @mask(%x: tensor<2x6xi8>) -> tensor<2x6xi8> {
  %0 = nn.constant dense<2.000000e-02> : tensor<f32>
  %1 = nn.constant dense<3> : tensor<i8>
  %2 = nn.dequantize_linear %x, %0, %1 : tensor<2x6xf32>
  %3 = nn.constant dense<[0.000000e+00, 0.000000e+00, 0.000000e+00, 0.000000e+00, 0.000000e+00, -1.000000e+09]> : tensor<6xf32>
  %4 = nn.add %2, %3 : tensor<2x6xf32>
  %scale = nn.constant dense<2.000000e-02> : tensor<f32>
  %y = nn.quantize_linear %4, %scale, %1 : tensor<2x6xi8>
  func.return %y : tensor<2x6xi8>
}

// -----

// CHECK-LABEL: @product_of_sums(
// WHY: the product would not fit 32 bits
// CHECK: tosa.cast
// CHECK-SAME: xf32
func.func @product_of_sums(%x: tensor<1x2x3x3xi8>) -> tensor<1x2x2x2xi8> {
  %0 = nn.constant dense<2.000000e-02> : tensor<f32>
  %1 = nn.constant dense<3> : tensor<i8>
  %2 = nn.dequantize_linear %x, %0, %1 : tensor<1x2x3x3xf32>
  %3 = nn.constant dense<[[[[53, 57], [-59, -106]], [[-47, -27], [122, 95]]], [[[-69, -8], [25, 105]], [[-94, 68], [108, 106]]]]> : tensor<2x2x2x2xi8>
  %4 = nn.constant dense<[2.000000e-03, 4.000000e-03]> : tensor<2xf32>
  %5 = nn.constant dense<0> : tensor<2xi8>
  %6 = nn.dequantize_linear %3, %4, %5 {axis = 0 : i64} : tensor<2x2x2x2xf32>
  %7 = nn.constant dense<[1.000000e-01, -2.000000e-01]> : tensor<2xf32>
  %8 = nn.conv %2, %6, %7 : tensor<1x2x2x2xf32>
  %9 = nn.constant dense<0> : tensor<2xi64>
  %10 = nn.constant dense<2> : tensor<2xi64>
  %11 = nn.constant dense<[2, 3]> : tensor<2xi64>
  %12 = nn.slice %x, %9, %10, %11 : tensor<1x2x2x2xi8>
  %13 = nn.constant dense<2.000000e-02> : tensor<f32>
  %14 = nn.constant dense<3> : tensor<i8>
  %15 = nn.dequantize_linear %12, %13, %14 : tensor<1x2x2x2xf32>
  %16 = nn.add %8, %15 : tensor<1x2x2x2xf32>
  %17 = nn.multiply %8, %16 : tensor<1x2x2x2xf32>
  %scale = nn.constant dense<5.000000e-02> : tensor<f32>
  %y = nn.quantize_linear %17, %scale, %1 : tensor<1x2x2x2xi8>
  func.return %y : tensor<1x2x2x2xi8>
}

// -----

// TOO-LARGE: to run
// NOT-INTERPRETED: it is too large
// CHECK-LABEL: @long_sum(
// WHY: the sum would not fit 32 bits
// CHECK: tosa.reduce_sum
// CHECK-SAME: xf32
func.func @long_sum(%x: tensor<1x8xi8>) -> tensor<1x1xi8> {
  %0 = nn.constant dense<[1048576, 1]> : tensor<2xi64>
  %1 = nn.tile %x, %0 : tensor<1048576x8xi8>
  %2 = nn.constant dense<2.000000e-02> : tensor<f32>
  %3 = nn.constant dense<3> : tensor<i8>
  %4 = nn.dequantize_linear %1, %2, %3 : tensor<1048576x8xf32>
  %5 = nn.reduce_sum %4 : tensor<1x1xf32>
  %scale = nn.constant dense<1.000000e+05> : tensor<f32>
  %y = nn.quantize_linear %5, %scale, %3 : tensor<1x1xi8>
  func.return %y : tensor<1x1xi8>
}

// -----

// CHECK-LABEL: @softmax_at_the_end(
// WHY: its result is not quantised
// CHECK: tosa.exp
// CHECK-SAME: xf32
func.func @softmax_at_the_end(%x: tensor<2x6xi8>) -> tensor<2x6xf32> {
  %0 = nn.constant dense<2.000000e-02> : tensor<f32>
  %1 = nn.constant dense<3> : tensor<i8>
  %2 = nn.dequantize_linear %x, %0, %1 : tensor<2x6xf32>
  %3 = nn.softmax %2 : tensor<2x6xf32>
  func.return %3 : tensor<2x6xf32>
}

// -----

// TOO-LARGE: to run
// CHECK-LABEL: @long_softmax(
// WHY: its sums would not fit 32 bits
// CHECK: tosa.exp
// CHECK-SAME: xf32
func.func @long_softmax(%x: tensor<1x8xi8>) -> tensor<1x131072xi8> {
  %0 = nn.constant dense<[1, 16384]> : tensor<2xi64>
  %1 = nn.tile %x, %0 : tensor<1x131072xi8>
  %2 = nn.constant dense<2.000000e-02> : tensor<f32>
  %3 = nn.constant dense<3> : tensor<i8>
  %4 = nn.dequantize_linear %1, %2, %3 : tensor<1x131072xf32>
  %5 = nn.softmax %4 : tensor<1x131072xf32>
  %6 = nn.constant dense<3.000000e-02> : tensor<f32>
  %7 = nn.constant dense<-5> : tensor<i8>
  %8 = nn.quantize_linear %5, %6, %7 : tensor<1x131072xi8>
  func.return %8 : tensor<1x131072xi8>
}

// -----

// CHECK-LABEL: @wiggly_function(
// WHY: lines between 256 points do not follow
// CHECK: tosa.sin
// CHECK-SAME: xf32
func.func @wiggly_function(%x: tensor<1x2x3x3xi8>) -> tensor<1x2x2x2xi8> {
  %0 = nn.constant dense<2.000000e-02> : tensor<f32>
  %1 = nn.constant dense<3> : tensor<i8>
  %2 = nn.dequantize_linear %x, %0, %1 : tensor<1x2x3x3xf32>
  %3 = nn.constant dense<[[[[-58, -96], [24, -110]], [[-95, -110], [-75, 94]]], [[[44, 34], [124, -1]], [[-118, -87], [-62, 44]]]]> : tensor<2x2x2x2xi8>
  %4 = nn.constant dense<[2.000000e-03, 4.000000e-03]> : tensor<2xf32>
  %5 = nn.constant dense<0> : tensor<2xi8>
  %6 = nn.dequantize_linear %3, %4, %5 {axis = 0 : i64} : tensor<2x2x2x2xf32>
  %7 = nn.constant dense<[1.000000e-01, -2.000000e-01]> : tensor<2xf32>
  %8 = nn.conv %2, %6, %7 : tensor<1x2x2x2xf32>
  %9 = nn.constant dense<4.000000e+01> : tensor<f32>
  %10 = nn.multiply %8, %9 : tensor<1x2x2x2xf32>
  %11 = nn.sin %10 : tensor<1x2x2x2xf32>
  %12 = nn.constant dense<1.000000e-02> : tensor<f32>
  %13 = nn.constant dense<-5> : tensor<i8>
  %14 = nn.quantize_linear %11, %12, %13 : tensor<1x2x2x2xi8>
  func.return %14 : tensor<1x2x2x2xi8>
}

// -----

// CHECK-LABEL: @between_layers(
// WHY: warning: floats are left between the 8-bit layers, in nn.log_softmax
// CHECK: tosa.log
func.func @between_layers(%x: tensor<2x6xi8>) -> tensor<2x2xf32> {
  %0 = nn.constant dense<2.000000e-02> : tensor<f32>
  %1 = nn.constant dense<3> : tensor<i8>
  %2 = nn.dequantize_linear %x, %0, %1 : tensor<2x6xf32>
  %3 = nn.constant dense<[[-37, -47], [-100, 53], [-122, -11], [62, 1], [47, 74], [-71, -105]]> : tensor<6x2xi8>
  %4 = nn.constant dense<[2.000000e-03, 4.000000e-03]> : tensor<2xf32>
  %5 = nn.constant dense<0> : tensor<2xi8>
  %6 = nn.dequantize_linear %3, %4, %5 : tensor<6x2xf32>
  %7 = nn.matmul %2, %6 : tensor<2x2xf32>
  %8 = nn.log_softmax %7 : tensor<2x2xf32>
  %9 = nn.constant dense<3.000000e-02> : tensor<f32>
  %10 = nn.constant dense<-5> : tensor<i8>
  %11 = nn.quantize_linear %8, %9, %10 : tensor<2x2xi8>
  %12 = nn.constant dense<2.000000e-02> : tensor<f32>
  %13 = nn.constant dense<3> : tensor<i8>
  %14 = nn.dequantize_linear %11, %12, %13 : tensor<2x2xf32>
  %15 = nn.constant dense<[[-114, 20], [-61, -78]]> : tensor<2x2xi8>
  %16 = nn.constant dense<[2.000000e-03, 4.000000e-03]> : tensor<2xf32>
  %17 = nn.constant dense<0> : tensor<2xi8>
  %18 = nn.dequantize_linear %15, %16, %17 : tensor<2x2xf32>
  %19 = nn.matmul %14, %18 : tensor<2x2xf32>
  func.return %19 : tensor<2x2xf32>
}

// -----

// TOO-LARGE: to run
// NOT-INTERPRETED: it is too large
// CHECK-LABEL: @one_huge_filter(
// WHY: its sums may not fit 32 bits, and have no channels to split
// CHECK: tosa.conv2d
// CHECK-SAME: xf32
func.func @one_huge_filter(%x: tensor<1x1x400x400xi8>, %w: tensor<1x1x400x400xi8>) -> tensor<1x1x1x1xf32> {
  %0 = nn.constant dense<2.000000e-02> : tensor<f32>
  %1 = nn.dequantize_linear %x, %0 : tensor<1x1x400x400xf32>
  %2 = nn.dequantize_linear %w, %0 : tensor<1x1x400x400xf32>
  %3 = nn.conv %1, %2 : tensor<1x1x1x1xf32>
  func.return %3 : tensor<1x1x1x1xf32>
}

// -----

// CHECK-LABEL: @far_dilated_pool(
// WHY: its window is too large for a convolution of bytes
// CHECK-NOT: conv2d
// CHECK: func.return
func.func @far_dilated_pool(%x: tensor<1x1x5002xi8>) -> tensor<1x1x2xf32> {
  %0 = nn.constant dense<2.000000e-02> : tensor<f32>
  %1 = nn.dequantize_linear %x, %0 : tensor<1x1x5002xf32>
  %2 = nn.average_pool %1 {kernel_shape = array<i64: 2>, dilations = array<i64: 5000>} : tensor<1x1x2xf32>
  func.return %2 : tensor<1x1x2xf32>
}
