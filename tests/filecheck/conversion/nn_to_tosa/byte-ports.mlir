// RUN: planish-opt %s -p 'convert-nn-to-tosa{convert-interface=true}' --split-input-file > %t 2> %t.why
// RUN: filecheck %s --input-file %t
// RUN: %if mlir-opt %{ %mlir-opt --split-input-file %t %validate-tosa %}
// RUN: filecheck %s --input-file %t.why --check-prefix WHY

// CHECK-LABEL: @both_ends(
// CHECK-SAME: tensor<1x2x3x3xi8> {planish.name = "x", planish.scale = 2.000000e-02 : f32, planish.zero_point = 3 : i32}
// CHECK-SAME: tensor<1x2x2x2xi8> {planish.name = "output_0", planish.scale = 5.000000e-01 : f32, planish.zero_point = -28 : i32}
// CHECK-NOT: xf32
// CHECK-NOT: unsigned = true
func.func @both_ends(%x: tensor<1x2x3x3xf32>) -> tensor<1x2x2x2xf32> {
  %0 = nn.constant dense<2.000000e-02> : tensor<f32>
  %1 = nn.constant dense<3> : tensor<i8>
  %2 = nn.quantize_linear %x, %0, %1 : tensor<1x2x3x3xi8>
  %3 = nn.constant dense<2.000000e-02> : tensor<f32>
  %4 = nn.constant dense<3> : tensor<i8>
  %5 = nn.dequantize_linear %2, %3, %4 : tensor<1x2x3x3xf32>
  %6 = nn.constant dense<[[[[60, 78], [116, -3]], [[5, 125], [0, -82]]], [[[-63, 118], [-117, 77]], [[37, -5], [85, 80]]]]> : tensor<2x2x2x2xi8>
  %7 = nn.constant dense<[2.000000e-03, 4.000000e-03]> : tensor<2xf32>
  %8 = nn.constant dense<0> : tensor<2xi8>
  %9 = nn.dequantize_linear %6, %7, %8 {axis = 0 : i64} : tensor<2x2x2x2xf32>
  %10 = nn.constant dense<[1.000000e-01, -2.000000e-01]> : tensor<2xf32>
  %11 = nn.conv %5, %9, %10 : tensor<1x2x2x2xf32>
  %12 = nn.constant dense<5.000000e-01> : tensor<f32>
  %13 = nn.constant dense<100> : tensor<ui8>
  %14 = nn.quantize_linear %11, %12, %13 : tensor<1x2x2x2xui8>
  %15 = nn.constant dense<5.000000e-01> : tensor<f32>
  %16 = nn.constant dense<100> : tensor<ui8>
  %17 = nn.dequantize_linear %14, %15, %16 : tensor<1x2x2x2xf32>
  func.return %17 : tensor<1x2x2x2xf32>
}

// -----

// CHECK-LABEL: @no_range(
// CHECK-SAME: tensor<1x2x2x2xf32> {planish.name = "output_0"}
// WHY: warning: the model gives no 8-bit range for 'output_0'
func.func @no_range(%x: tensor<1x2x3x3xf32>) -> tensor<1x2x2x2xf32> {
  %0 = nn.constant dense<2.000000e-02> : tensor<f32>
  %1 = nn.constant dense<3> : tensor<i8>
  %2 = nn.quantize_linear %x, %0, %1 : tensor<1x2x3x3xi8>
  %3 = nn.constant dense<2.000000e-02> : tensor<f32>
  %4 = nn.constant dense<3> : tensor<i8>
  %5 = nn.dequantize_linear %2, %3, %4 : tensor<1x2x3x3xf32>
  %6 = nn.constant dense<[[[[-16, 26], [67, 39]], [[-4, 105], [97, -112]]], [[[12, 85], [-107, -31]], [[2, -45], [50, 126]]]]> : tensor<2x2x2x2xi8>
  %7 = nn.constant dense<[2.000000e-03, 4.000000e-03]> : tensor<2xf32>
  %8 = nn.constant dense<0> : tensor<2xi8>
  %9 = nn.dequantize_linear %6, %7, %8 {axis = 0 : i64} : tensor<2x2x2x2xf32>
  %10 = nn.constant dense<[1.000000e-01, -2.000000e-01]> : tensor<2xf32>
  %11 = nn.conv %5, %9, %10 : tensor<1x2x2x2xf32>
  func.return %11 : tensor<1x2x2x2xf32>
}
