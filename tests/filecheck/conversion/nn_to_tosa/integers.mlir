// RUN: planish-opt %s -p convert-nn-to-tosa --split-input-file > %t
// RUN: filecheck %s --input-file %t
// RUN: %if mlir-opt %{ %mlir-opt --split-input-file %t %validate-tosa %}

// CHECK-LABEL: @layer(
// CHECK-NOT: xf32
// CHECK: tosa.conv2d
// CHECK-NOT: xf32
// CHECK: per_channel = true
// CHECK-NOT: xf32
// CHECK: min_val = -5 : i8, max_val = 28 : i8
// CHECK-NOT: xf32
// CHECK: func.return
func.func @layer(%x: tensor<1x2x3x3xi8>) -> tensor<1x2x2x2xi8> {
  %0 = nn.constant dense<2.000000e-02> : tensor<f32>
  %1 = nn.constant dense<3> : tensor<i8>
  %2 = nn.dequantize_linear %x, %0, %1 : tensor<1x2x3x3xf32>
  %3 = nn.constant dense<[[[[-90, 3], [102, 109]], [[-60, -112], [-2, 87]]], [[[31, -111], [38, -40]], [[-71, -18], [95, 119]]]]> : tensor<2x2x2x2xi8>
  %4 = nn.constant dense<[2.000000e-03, 4.000000e-03]> : tensor<2xf32>
  %5 = nn.constant dense<0> : tensor<2xi8>
  %6 = nn.dequantize_linear %3, %4, %5 {axis = 0 : i64} : tensor<2x2x2x2xf32>
  %7 = nn.constant dense<[1.000000e-01, -2.000000e-01]> : tensor<2xf32>
  %8 = nn.conv %2, %6, %7 : tensor<1x2x2x2xf32>
  %9 = nn.constant dense<0.000000e+00> : tensor<f32>
  %10 = nn.constant dense<1.000000e+00> : tensor<f32>
  %11 = nn.clip %8, %9, %10 : tensor<1x2x2x2xf32>
  %12 = nn.constant dense<3.000000e-02> : tensor<f32>
  %13 = nn.constant dense<-5> : tensor<i8>
  %14 = nn.quantize_linear %11, %12, %13 : tensor<1x2x2x2xi8>
  func.return %14 : tensor<1x2x2x2xi8>
}

// -----

// CHECK-LABEL: @relu_is_the_range(
// CHECK-NOT: xf32
// CHECK: tosa.conv2d
// CHECK-NOT: xf32
// CHECK: tosa.rescale
// CHECK-NOT: xf32
// CHECK: tosa.max_pool2d
// CHECK-NOT: xf32
// CHECK: func.return
func.func @relu_is_the_range(%x: tensor<1x2x3x3xi8>) -> tensor<1x2x1x1xi8> {
  %0 = nn.constant dense<2.000000e-02> : tensor<f32>
  %1 = nn.constant dense<3> : tensor<i8>
  %2 = nn.dequantize_linear %x, %0, %1 : tensor<1x2x3x3xf32>
  %3 = nn.constant dense<[[[[-92, 15], [66, -62]], [[-59, -67], [-75, 99]]], [[[-73, -71], [-96, -97]], [[71, -55], [77, 22]]]]> : tensor<2x2x2x2xi8>
  %4 = nn.constant dense<[2.000000e-03, 4.000000e-03]> : tensor<2xf32>
  %5 = nn.constant dense<0> : tensor<2xi8>
  %6 = nn.dequantize_linear %3, %4, %5 {axis = 0 : i64} : tensor<2x2x2x2xf32>
  %7 = nn.constant dense<[1.000000e-01, -2.000000e-01]> : tensor<2xf32>
  %8 = nn.conv %2, %6, %7 : tensor<1x2x2x2xf32>
  %9 = nn.relu %8 : tensor<1x2x2x2xf32>
  %10 = nn.max_pool %9 {kernel_shape = array<i64: 2, 2>} : tensor<1x2x1x1xf32>
  %11 = nn.constant dense<3.000000e-02> : tensor<f32>
  %12 = nn.constant dense<-128> : tensor<i8>
  %13 = nn.quantize_linear %10, %11, %12 : tensor<1x2x1x1xi8>
  func.return %13 : tensor<1x2x1x1xi8>
}

// -----

// CHECK-LABEL: @zero_point_for_each_filter(
// CHECK-NOT: xf32
// CHECK: tosa.conv2d
// CHECK-NOT: xf32
// CHECK: tosa.conv2d
// CHECK-NOT: xf32
// CHECK: tosa.add
// CHECK-NOT: xf32
// CHECK: func.return
func.func @zero_point_for_each_filter(%x: tensor<1x2x3x3xi8>) -> tensor<1x2x2x2xi8> {
  %0 = nn.constant dense<2.000000e-02> : tensor<f32>
  %1 = nn.constant dense<3> : tensor<i8>
  %2 = nn.dequantize_linear %x, %0, %1 : tensor<1x2x3x3xf32>
  %3 = nn.constant dense<[[[[91, 13], [67, 79]], [[-113, 15], [-12, -55]]], [[[-13, -23], [-3, 81]], [[83, 32], [53, 117]]]]> : tensor<2x2x2x2xi8>
  %4 = nn.constant dense<[2.000000e-03, 4.000000e-03]> : tensor<2xf32>
  %5 = nn.constant dense<[-100, 100]> : tensor<2xi8>
  %6 = nn.dequantize_linear %3, %4, %5 {axis = 0 : i64} : tensor<2x2x2x2xf32>
  %7 = nn.constant dense<[1.000000e-01, -2.000000e-01]> : tensor<2xf32>
  %8 = nn.conv %2, %6, %7 : tensor<1x2x2x2xf32>
  %9 = nn.constant dense<3.000000e-02> : tensor<f32>
  %10 = nn.constant dense<-5> : tensor<i8>
  %11 = nn.quantize_linear %8, %9, %10 : tensor<1x2x2x2xi8>
  func.return %11 : tensor<1x2x2x2xi8>
}

// -----

// CHECK-LABEL: @transposed(
// CHECK-NOT: xf32
// CHECK: tosa.transpose_conv2d
// CHECK-NOT: xf32
// CHECK: func.return
func.func @transposed(%x: tensor<1x2x3x3xi8>) -> tensor<1x3x6x6xi8> {
  %0 = nn.constant dense<2.000000e-02> : tensor<f32>
  %1 = nn.constant dense<3> : tensor<i8>
  %2 = nn.dequantize_linear %x, %0, %1 : tensor<1x2x3x3xf32>
  %3 = nn.constant dense<[[[[35, -34], [-107, 13]], [[-69, 24], [-122, 89]], [[113, -91], [81, -24]]], [[[-118, 104], [112, -117]], [[23, 82], [74, -22]], [[92, 84], [-99, -126]]]]> : tensor<2x3x2x2xi8>
  %4 = nn.constant dense<[2.000000e-03, 3.000000e-03, 4.000000e-03]> : tensor<3xf32>
  %5 = nn.constant dense<0> : tensor<3xi8>
  %6 = nn.dequantize_linear %3, %4, %5 : tensor<2x3x2x2xf32>
  %7 = nn.conv_transpose %2, %6 {strides = array<i64: 2, 2>} : tensor<1x3x6x6xf32>
  %8 = nn.constant dense<3.000000e-02> : tensor<f32>
  %9 = nn.constant dense<-5> : tensor<i8>
  %10 = nn.quantize_linear %7, %8, %9 : tensor<1x3x6x6xi8>
  func.return %10 : tensor<1x3x6x6xi8>
}

// -----

// CHECK-LABEL: @dense(
// CHECK-NOT: xf32
// CHECK: tensor<3xi32>
// CHECK-NOT: xf32
// CHECK: tosa.conv2d
// CHECK-NOT: xf32
// CHECK: func.return
func.func @dense(%x: tensor<2x6xi8>) -> tensor<2x3xi8> {
  %0 = nn.constant dense<2.000000e-02> : tensor<f32>
  %1 = nn.constant dense<3> : tensor<i8>
  %2 = nn.dequantize_linear %x, %0, %1 : tensor<2x6xf32>
  %3 = nn.constant dense<[[-102, -35, -100, -108, -62, 39], [6, -58, 115, 51, 34, 113], [73, -96, -119, 93, -24, -113]]> : tensor<3x6xi8>
  %4 = nn.constant dense<[2.000000e-03, 3.000000e-03, 4.000000e-03]> : tensor<3xf32>
  %5 = nn.constant dense<0> : tensor<3xi8>
  %6 = nn.dequantize_linear %3, %4, %5 {axis = 0 : i64} : tensor<3x6xf32>
  %7 = nn.constant dense<[900, 0, -900]> : tensor<3xi32>
  %8 = nn.constant dense<1.000000e-04> : tensor<f32>
  %9 = nn.constant dense<0> : tensor<i32>
  %10 = nn.dequantize_linear %7, %8, %9 : tensor<3xf32>
  %11 = nn.gemm %2, %6, %10 {trans_b = true} : tensor<2x3xf32>
  %12 = nn.constant dense<3.000000e-02> : tensor<f32>
  %13 = nn.constant dense<-5> : tensor<i8>
  %14 = nn.quantize_linear %11, %12, %13 : tensor<2x3xi8>
  func.return %14 : tensor<2x3xi8>
}

// -----

// CHECK-LABEL: @attention_scores(
// CHECK-NOT: xf32
// CHECK: tosa.matmul
// CHECK-NOT: xf32
// CHECK: tosa.table
// CHECK-NOT: xf32
// CHECK: tosa.intdiv
// CHECK-NOT: xf32
// CHECK: func.return
func.func @attention_scores(%x: tensor<2x6xi8>) -> tensor<2x2xi8> {
  %0 = nn.constant dense<2.000000e-02> : tensor<f32>
  %1 = nn.constant dense<3> : tensor<i8>
  %2 = nn.dequantize_linear %x, %0, %1 : tensor<2x6xf32>
  %3 = nn.constant dense<2.000000e-02> : tensor<f32>
  %4 = nn.constant dense<3> : tensor<i8>
  %5 = nn.dequantize_linear %x, %3, %4 : tensor<2x6xf32>
  %6 = nn.transpose %5 : tensor<6x2xf32>
  %7 = nn.matmul %2, %6 : tensor<2x2xf32>
  %8 = nn.constant dense<1.250000e-01> : tensor<f32>
  %9 = nn.multiply %7, %8 : tensor<2x2xf32>
  %10 = nn.softmax %9 : tensor<2x2xf32>
  %11 = nn.constant dense<3.921569e-03> : tensor<f32>
  %12 = nn.constant dense<-128> : tensor<i8>
  %13 = nn.quantize_linear %10, %11, %12 : tensor<2x2xi8>
  func.return %13 : tensor<2x2xi8>
}

// -----

// CHECK-LABEL: @softmax(
// CHECK-NOT: xf32
// CHECK: tosa.table
// CHECK-NOT: xf32
// CHECK: tosa.intdiv
// CHECK-NOT: xf32
// CHECK: func.return
func.func @softmax(%x: tensor<2x6xi8>) -> tensor<2x6xi8> {
  %0 = nn.constant dense<2.000000e-02> : tensor<f32>
  %1 = nn.constant dense<3> : tensor<i8>
  %2 = nn.dequantize_linear %x, %0, %1 : tensor<2x6xf32>
  %3 = nn.softmax %2 : tensor<2x6xf32>
  %4 = nn.constant dense<3.921569e-03> : tensor<f32>
  %5 = nn.constant dense<-128> : tensor<i8>
  %6 = nn.quantize_linear %3, %4, %5 : tensor<2x6xi8>
  func.return %6 : tensor<2x6xi8>
}

// -----

// CHECK-LABEL: @layer_norm(
// CHECK-NOT: xf32
// CHECK: tosa.reduce_sum
// CHECK-NOT: xf32
// CHECK: tosa.intdiv
// CHECK-NOT: xf32
// CHECK: func.return
func.func @layer_norm(%x: tensor<2x6xi8>) -> tensor<2x6xi8> {
  %0 = nn.constant dense<2.000000e-02> : tensor<f32>
  %1 = nn.constant dense<3> : tensor<i8>
  %2 = nn.dequantize_linear %x, %0, %1 : tensor<2x6xf32>
  %3 = nn.constant dense<[0.000000e+00, -2.500000e-01, -2.500000e-01, -2.500000e-01, -5.000000e-01, 0.000000e+00]> : tensor<6xf32>
  %4 = nn.constant dense<[0.000000e+00, 1.000000e+00, 5.000000e-01, 5.000000e-01, -1.000000e+00, -5.000000e-01]> : tensor<6xf32>
  %5 = nn.layer_normalization %2, %3, %4 : tensor<2x6xf32>
  %6 = nn.constant dense<3.000000e-02> : tensor<f32>
  %7 = nn.constant dense<-5> : tensor<i8>
  %8 = nn.quantize_linear %5, %6, %7 : tensor<2x6xi8>
  func.return %8 : tensor<2x6xi8>
}

// -----

// CHECK-LABEL: @rms_norm(
// CHECK-NOT: xf32
// CHECK: tosa.intdiv
// CHECK-NOT: xf32
// CHECK: func.return
func.func @rms_norm(%x: tensor<2x6xi8>) -> tensor<2x6xi8> {
  %0 = nn.constant dense<2.000000e-02> : tensor<f32>
  %1 = nn.constant dense<3> : tensor<i8>
  %2 = nn.dequantize_linear %x, %0, %1 : tensor<2x6xf32>
  %3 = nn.constant dense<[1.000000e+00, -5.000000e-01, 0.000000e+00, 7.500000e-01, 2.500000e-01, 7.500000e-01]> : tensor<6xf32>
  %4 = nn.rms_normalization %2, %3 {epsilon = 1.000000e-02 : f32} : tensor<2x6xf32>
  %5 = nn.constant dense<3.000000e-02> : tensor<f32>
  %6 = nn.constant dense<-5> : tensor<i8>
  %7 = nn.quantize_linear %4, %5, %6 : tensor<2x6xi8>
  func.return %7 : tensor<2x6xi8>
}

// -----

// CHECK-LABEL: @activation(
// CHECK-NOT: xf32
// CHECK: tosa.table
// CHECK-NOT: xf32
// CHECK: func.return
func.func @activation(%x: tensor<2x6xi8>) -> tensor<2x6xi8> {
  %0 = nn.constant dense<2.000000e-02> : tensor<f32>
  %1 = nn.constant dense<3> : tensor<i8>
  %2 = nn.dequantize_linear %x, %0, %1 : tensor<2x6xf32>
  %3 = nn.sigmoid %2 : tensor<2x6xf32>
  %4 = nn.multiply %2, %3 : tensor<2x6xf32>
  %5 = nn.constant dense<3.000000e-02> : tensor<f32>
  %6 = nn.constant dense<-5> : tensor<i8>
  %7 = nn.quantize_linear %4, %5, %6 : tensor<2x6xi8>
  func.return %7 : tensor<2x6xi8>
}

// -----

// CHECK-LABEL: @activation_of_sums(
// CHECK-NOT: xf32
// CHECK: tosa.conv2d
// CHECK-NOT: xf32
// CHECK: tosa.table
// CHECK-NOT: xf32
// CHECK: func.return
func.func @activation_of_sums(%x: tensor<1x2x3x3xi8>) -> tensor<1x2x2x2xi8> {
  %0 = nn.constant dense<2.000000e-02> : tensor<f32>
  %1 = nn.constant dense<3> : tensor<i8>
  %2 = nn.dequantize_linear %x, %0, %1 : tensor<1x2x3x3xf32>
  %3 = nn.constant dense<[[[[-86, 2], [34, -40]], [[18, 126], [60, -48]]], [[[-112, -82], [-59, 97]], [[-59, 79], [-58, 42]]]]> : tensor<2x2x2x2xi8>
  %4 = nn.constant dense<[2.000000e-03, 4.000000e-03]> : tensor<2xf32>
  %5 = nn.constant dense<0> : tensor<2xi8>
  %6 = nn.dequantize_linear %3, %4, %5 {axis = 0 : i64} : tensor<2x2x2x2xf32>
  %7 = nn.constant dense<[1.000000e-01, -2.000000e-01]> : tensor<2xf32>
  %8 = nn.conv %2, %6, %7 : tensor<1x2x2x2xf32>
  %9 = nn.hard_swish %8 : tensor<1x2x2x2xf32>
  %10 = nn.constant dense<3.000000e-02> : tensor<f32>
  %11 = nn.constant dense<-5> : tensor<i8>
  %12 = nn.quantize_linear %9, %10, %11 : tensor<1x2x2x2xi8>
  func.return %12 : tensor<1x2x2x2xi8>
}

// -----

// CHECK-LABEL: @activation_before_a_sum(
// CHECK-NOT: xf32
// CHECK: tosa.table
// CHECK-NOT: xf32
// CHECK: tosa.add
// CHECK-NOT: xf32
// CHECK: func.return
func.func @activation_before_a_sum(%x: tensor<2x6xi8>, %y: tensor<2x6xi8>) -> tensor<2x6xi8> {
  %0 = nn.constant dense<2.000000e-02> : tensor<f32>
  %1 = nn.constant dense<3> : tensor<i8>
  %2 = nn.dequantize_linear %x, %0, %1 : tensor<2x6xf32>
  %3 = nn.gelu %2 : tensor<2x6xf32>
  %4 = nn.constant dense<2.000000e-02> : tensor<f32>
  %5 = nn.constant dense<3> : tensor<i8>
  %6 = nn.dequantize_linear %y, %4, %5 : tensor<2x6xf32>
  %7 = nn.add %3, %6 : tensor<2x6xf32>
  %8 = nn.constant dense<3.000000e-02> : tensor<f32>
  %9 = nn.constant dense<-5> : tensor<i8>
  %10 = nn.quantize_linear %7, %8, %9 : tensor<2x6xi8>
  func.return %10 : tensor<2x6xi8>
}

// -----

// CHECK-LABEL: @slopes(
// CHECK-NOT: xf32
// CHECK: tosa.maximum
// CHECK-NOT: xf32
// CHECK: tosa.minimum
// CHECK-NOT: xf32
// CHECK: func.return
func.func @slopes(%x: tensor<1x2x3x3xi8>) -> tensor<1x2x2x2xi8> {
  %0 = nn.constant dense<2.000000e-02> : tensor<f32>
  %1 = nn.constant dense<3> : tensor<i8>
  %2 = nn.dequantize_linear %x, %0, %1 : tensor<1x2x3x3xf32>
  %3 = nn.constant dense<[[[[6, 117], [16, 108]], [[118, 63], [32, 92]]], [[[127, -65], [16, -92]], [[-102, 43], [-116, 54]]]]> : tensor<2x2x2x2xi8>
  %4 = nn.constant dense<[2.000000e-03, 4.000000e-03]> : tensor<2xf32>
  %5 = nn.constant dense<0> : tensor<2xi8>
  %6 = nn.dequantize_linear %3, %4, %5 {axis = 0 : i64} : tensor<2x2x2x2xf32>
  %7 = nn.constant dense<[1.000000e-01, -2.000000e-01]> : tensor<2xf32>
  %8 = nn.conv %2, %6, %7 : tensor<1x2x2x2xf32>
  %9 = nn.constant dense<[[[2.500000e-01]], [[-5.000000e-01]]]> : tensor<2x1x1xf32>
  %10 = nn.prelu %8, %9 : tensor<1x2x2x2xf32>
  %11 = nn.constant dense<3.000000e-02> : tensor<f32>
  %12 = nn.constant dense<-5> : tensor<i8>
  %13 = nn.quantize_linear %10, %11, %12 : tensor<1x2x2x2xi8>
  func.return %13 : tensor<1x2x2x2xi8>
}

// -----

// CHECK-LABEL: @product_and_sum(
// CHECK-NOT: xf32
// CHECK: tosa.mul
// CHECK-NOT: xf32
// CHECK: tosa.sub
// CHECK-NOT: xf32
// CHECK: func.return
func.func @product_and_sum(%x: tensor<2x6xi8>, %y: tensor<6xui8>) -> tensor<2x6xi8> {
  %0 = nn.constant dense<2.000000e-02> : tensor<f32>
  %1 = nn.constant dense<3> : tensor<i8>
  %2 = nn.dequantize_linear %x, %0, %1 : tensor<2x6xf32>
  %3 = nn.constant dense<4.000000e-03> : tensor<f32>
  %4 = nn.constant dense<0> : tensor<ui8>
  %5 = nn.dequantize_linear %y, %3, %4 : tensor<6xf32>
  %6 = nn.multiply %2, %5 : tensor<2x6xf32>
  %7 = nn.constant dense<[[7.500000e-01, -7.500000e-01, 5.000000e-01, -2.500000e-01, 1.000000e+00, 1.000000e+00], [2.500000e-01, 2.500000e-01, 5.000000e-01, 2.500000e-01, 5.000000e-01, -7.500000e-01]]> : tensor<2x6xf32>
  %8 = nn.subtract %6, %7 : tensor<2x6xf32>
  %9 = nn.constant dense<3.000000e-02> : tensor<f32>
  %10 = nn.constant dense<-5> : tensor<i8>
  %11 = nn.quantize_linear %8, %9, %10 : tensor<2x6xi8>
  func.return %11 : tensor<2x6xi8>
}

// -----

// CHECK-LABEL: @concat(
// CHECK-NOT: xf32
// CHECK: "tosa.rescale"(%y
// CHECK-NOT: xf32
// CHECK: "tosa.concat"(%x
// CHECK-NOT: xf32
// CHECK: func.return
func.func @concat(%x: tensor<2x6xi8>, %y: tensor<2x6xi8>) -> tensor<4x6xi8> {
  %0 = nn.constant dense<3.000000e-02> : tensor<f32>
  %1 = nn.constant dense<-5> : tensor<i8>
  %2 = nn.dequantize_linear %x, %0, %1 : tensor<2x6xf32>
  %3 = nn.constant dense<2.000000e-02> : tensor<f32>
  %4 = nn.constant dense<3> : tensor<i8>
  %5 = nn.dequantize_linear %y, %3, %4 : tensor<2x6xf32>
  %6 = nn.concat %2, %5 {axis = 0 : i64} : tensor<4x6xf32>
  %7 = nn.constant dense<3.000000e-02> : tensor<f32>
  %8 = nn.constant dense<-5> : tensor<i8>
  %9 = nn.quantize_linear %6, %7, %8 : tensor<4x6xi8>
  func.return %9 : tensor<4x6xi8>
}

// -----

// CHECK-LABEL: @average_pool(
// CHECK-NOT: xf32
// CHECK: tosa.depthwise_conv2d
// CHECK-NOT: xf32
// CHECK: func.return
func.func @average_pool(%x: tensor<1x2x3x3xi8>) -> tensor<1x2x3x3xi8> {
  %0 = nn.constant dense<2.000000e-02> : tensor<f32>
  %1 = nn.constant dense<3> : tensor<i8>
  %2 = nn.dequantize_linear %x, %0, %1 : tensor<1x2x3x3xf32>
  %3 = nn.average_pool %2 {kernel_shape = array<i64: 2, 2>, pads = array<i64: 1, 0, 0, 1>} : tensor<1x2x3x3xf32>
  %4 = nn.constant dense<1.000000e-02> : tensor<f32>
  %5 = nn.constant dense<-5> : tensor<i8>
  %6 = nn.quantize_linear %3, %4, %5 : tensor<1x2x3x3xi8>
  func.return %6 : tensor<1x2x3x3xi8>
}

// -----

// CHECK-LABEL: @pooled_head(
// CHECK-NOT: xf32
// CHECK: tosa.reduce_sum
// CHECK-NOT: xf32
// CHECK: tosa.conv2d
// CHECK-NOT: xf32
// CHECK: tosa.conv2d
// CHECK-NOT: xf32
// CHECK: func.return
func.func @pooled_head(%x: tensor<1x2x3x3xi8>) -> tensor<1x3xi8> {
  %0 = nn.constant dense<2.000000e-02> : tensor<f32>
  %1 = nn.constant dense<3> : tensor<i8>
  %2 = nn.dequantize_linear %x, %0, %1 : tensor<1x2x3x3xf32>
  %3 = nn.global_average_pool %2 : tensor<1x2x1x1xf32>
  %4 = nn.flatten %3 : tensor<1x2xf32>
  %5 = nn.constant dense<[[72, 6, 64], [5, -50, -106]]> : tensor<2x3xi8>
  %6 = nn.constant dense<[2.000000e-03, 3.000000e-03, 4.000000e-03]> : tensor<3xf32>
  %7 = nn.constant dense<0> : tensor<3xi8>
  %8 = nn.dequantize_linear %5, %6, %7 : tensor<2x3xf32>
  %9 = nn.matmul %4, %8 : tensor<1x3xf32>
  %10 = nn.constant dense<5.000000e-03> : tensor<f32>
  %11 = nn.constant dense<-5> : tensor<i8>
  %12 = nn.quantize_linear %9, %10, %11 : tensor<1x3xi8>
  func.return %12 : tensor<1x3xi8>
}

// -----

// CHECK-LABEL: @bilinear(
// CHECK-NOT: xf32
// CHECK: BILINEAR
// CHECK-NOT: xf32
// CHECK: func.return
func.func @bilinear(%x: tensor<1x2x3x3xi8>) -> tensor<1x2x6x6xi8> {
  %0 = nn.constant dense<2.000000e-02> : tensor<f32>
  %1 = nn.constant dense<3> : tensor<i8>
  %2 = nn.dequantize_linear %x, %0, %1 : tensor<1x2x3x3xf32>
  %3 = nn.constant dense<[1.000000e+00, 1.000000e+00, 2.000000e+00, 2.000000e+00]> : tensor<4xf32>
  %4 = nn.resize %2, none, %3 {mode = "linear"} : tensor<1x2x6x6xf32>
  %5 = nn.constant dense<3.000000e-02> : tensor<f32>
  %6 = nn.constant dense<-5> : tensor<i8>
  %7 = nn.quantize_linear %4, %5, %6 : tensor<1x2x6x6xi8>
  func.return %7 : tensor<1x2x6x6xi8>
}

// -----

// CHECK-LABEL: @pixels(
// CHECK-NOT: xf32
// CHECK: tosa.sub
// CHECK-NOT: xf32
// CHECK: tosa.rescale
// CHECK-NOT: xf32
// CHECK: func.return
func.func @pixels(%x: tensor<2x3xui8>) -> tensor<2x3xi8> {
  %0 = nn.cast %x {to = f32} : tensor<2x3xf32>
  %1 = nn.constant dense<[1.200000e+02, 1.100000e+02, 1.000000e+02]> : tensor<3xf32>
  %2 = nn.subtract %0, %1 : tensor<2x3xf32>
  %3 = nn.constant dense<[5.000000e+01, 5.500000e+01, 6.000000e+01]> : tensor<3xf32>
  %4 = nn.divide %2, %3 : tensor<2x3xf32>
  %5 = nn.constant dense<3.000000e-02> : tensor<f32>
  %6 = nn.constant dense<-5> : tensor<i8>
  %7 = nn.quantize_linear %4, %5, %6 : tensor<2x3xi8>
  func.return %7 : tensor<2x3xi8>
}

// -----

// CHECK-LABEL: @operator_form(
// CHECK-NOT: xf32
// CHECK: tosa.conv2d
// CHECK-NOT: xf32
// CHECK: func.return
func.func @operator_form(%x: tensor<2x3xui8>) -> tensor<2x2xui8> {
  %0 = nn.constant dense<2.000000e-02> : tensor<f32>
  %1 = nn.constant dense<120> : tensor<ui8>
  %2 = nn.constant dense<[[0, 4], [-4, 1], [0, -4]]> : tensor<3x2xi8>
  %3 = nn.constant dense<1.000000e-01> : tensor<f32>
  %4 = nn.constant dense<0> : tensor<i8>
  %5 = nn.constant dense<3.000000e-02> : tensor<f32>
  %6 = nn.constant dense<128> : tensor<ui8>
  %7 = nn.qlinear_matmul %x, %0, %1, %2, %3, %4, %5, %6 : tensor<2x2xui8>
  func.return %7 : tensor<2x2xui8>
}

// -----

// INPUT: %x = [[0.1, -1, 9], [0, 2.2, -9]]
// CHECK-LABEL: @float_ends(
// CHECK: tosa.cast
// CHECK: tosa.rescale
// CHECK: tosa.cast
func.func @float_ends(%x: tensor<2x3xf32>) -> (tensor<2x3xf32>, tensor<2x3xui8>) {
  %0 = nn.constant dense<3.000000e-02> : tensor<f32>
  %1 = nn.constant dense<-5> : tensor<i8>
  %2 = nn.quantize_linear %x, %0, %1 : tensor<2x3xi8>
  %3 = nn.constant dense<3.000000e-02> : tensor<f32>
  %4 = nn.constant dense<-5> : tensor<i8>
  %5 = nn.dequantize_linear %2, %3, %4 : tensor<2x3xf32>
  %6 = nn.constant dense<3.000000e-02> : tensor<f32>
  %7 = nn.constant dense<128> : tensor<ui8>
  %8 = nn.quantize_linear %x, %6, %7 : tensor<2x3xui8>
  func.return %5, %8 : tensor<2x3xf32>, tensor<2x3xui8>
}
