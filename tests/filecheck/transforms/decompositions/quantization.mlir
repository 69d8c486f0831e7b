// RUN: planish-opt %s -p 'nn-decompose{enable=qlinear-matmul-to-integer,qlinear-conv-to-integer,dequantize-to-arithmetic,quantize-to-arithmetic,dynamic-quantize-to-range,matmul-integer-to-matmul}' --split-input-file --verify-diagnostics --remarks | filecheck %s

// CHECK-LABEL: @dequantize_to_arithmetic_per_axis(
// CHECK-NEXT: %0 = nn.cast %a {to = f32}
// CHECK-NEXT: %1 = nn.cast %z {to = f32}
// CHECK-NEXT: %2 = nn.constant dense<[2, 1]> : tensor<2xi64>
// CHECK-NEXT: %3 = nn.reshape %1, %2
// CHECK-NEXT: %4 = nn.subtract %0, %3
// CHECK-NEXT: %5 = nn.constant dense<[2, 1]> : tensor<2xi64>
// CHECK-NEXT: %6 = nn.reshape %s, %5
// CHECK-NEXT: %y = nn.multiply %4, %6
// CHECK-NEXT: func.return %y
func.func @dequantize_to_arithmetic_per_axis(%a: tensor<2x3xui8>, %s: tensor<2xf32>, %z: tensor<2xui8>) -> tensor<2x3xf32> {
  %y = nn.dequantize_linear %a, %s, %z {axis = 0 : i64} : tensor<2x3xf32>
  func.return %y : tensor<2x3xf32>
}

// -----

// CHECK-LABEL: @dequantize_to_arithmetic_not_wide(
// CHECK-NEXT: %y = nn.dequantize_linear %a, %s, %z
// CHECK-NEXT: func.return %y
func.func @dequantize_to_arithmetic_not_wide(%a: tensor<4xi32>, %s: tensor<f32>, %z: tensor<i32>) -> tensor<4xf32> {
  // expected-remark @+1 {{a float does not hold the difference}}
  %y = nn.dequantize_linear %a, %s, %z : tensor<4xf32>
  func.return %y : tensor<4xf32>
}

// -----

// CHECK-LABEL: @quantize_to_arithmetic_signed(
// CHECK-NEXT: %0 = nn.constant dense<1.000000e-02> : tensor<f32>
// CHECK-NEXT: %1 = nn.divide %a, %0
// CHECK-NEXT: %2 = nn.round %1
// CHECK-NEXT: %3 = nn.constant dense<-3.000000e+00> : tensor<f32>
// CHECK-NEXT: %4 = nn.add %2, %3
// CHECK-NEXT: %5 = nn.constant dense<-1.280000e+02> : tensor<f32>
// CHECK-NEXT: %6 = nn.less %5, %4
// CHECK-NEXT: %7 = nn.constant dense<-1.280000e+02> : tensor<f32>
// CHECK-NEXT: %8 = nn.where %6, %4, %7
// CHECK-NEXT: %9 = nn.constant dense<1.270000e+02> : tensor<f32>
// CHECK-NEXT: %10 = nn.clip %8, none, %9
// CHECK-NEXT: %y = nn.cast %10 {to = i8}
// CHECK-NEXT: func.return %y
func.func @quantize_to_arithmetic_signed(%a: tensor<16xf32>) -> tensor<16xi8> {
  %0 = nn.constant dense<1.000000e-02> : tensor<f32>
  %1 = nn.constant dense<-3> : tensor<i8>
  %y = nn.quantize_linear %a, %0, %1 : tensor<16xi8>
  func.return %y : tensor<16xi8>
}

// -----

// CHECK-LABEL: @quantize_to_arithmetic_half(
// CHECK-NEXT: %0 = nn.divide %a, %s : tensor<4xf16>
// CHECK-NEXT: %1 = nn.cast %0 {to = f32}
// CHECK-NEXT: nn.round %1
func.func @quantize_to_arithmetic_half(%a: tensor<4xf16>, %s: tensor<f16>) -> tensor<4xui8> {
  %y = nn.quantize_linear %a, %s : tensor<4xui8>
  func.return %y : tensor<4xui8>
}

// -----

// CHECK-LABEL: @dynamic_quantize_to_range_floats(
// CHECK-NEXT: %0 = nn.reduce_min %a {keepdims = false}
// CHECK-NEXT: %1 = nn.constant dense<0.000000e+00> : tensor<f32>
// CHECK-NEXT: %2 = nn.minimum %0, %1
// CHECK-NEXT: %3 = nn.reduce_max %a {keepdims = false}
// CHECK-NEXT: %4 = nn.constant dense<0.000000e+00> : tensor<f32>
// CHECK-NEXT: %5 = nn.maximum %3, %4
// CHECK-NEXT: %6 = nn.subtract %5, %2
// CHECK-NEXT: %7 = nn.constant dense<0.000000e+00> : tensor<f32>
// CHECK-NEXT: %8 = nn.equal %6, %7
// CHECK-NEXT: %9 = nn.constant dense<2.550000e+02> : tensor<f32>
// CHECK-NEXT: %10 = nn.divide %6, %9
// CHECK-NEXT: %11 = nn.constant dense<1.000000e+00> : tensor<f32>
// CHECK-NEXT: %z = nn.where %8, %11, %10
// CHECK-NEXT: %12 = nn.negate %2
// CHECK-NEXT: %13 = nn.divide %12, %z
// CHECK-NEXT: %14 = nn.round %13
// CHECK-NEXT: %15 = nn.constant dense<0.000000e+00> : tensor<f32>
// CHECK-NEXT: %16 = nn.less %15, %14
// CHECK-NEXT: %17 = nn.constant dense<0.000000e+00> : tensor<f32>
// CHECK-NEXT: %18 = nn.where %16, %14, %17
// CHECK-NEXT: %19 = nn.constant dense<2.550000e+02> : tensor<f32>
// CHECK-NEXT: %20 = nn.clip %18, none, %19
// CHECK-NEXT: %u = nn.cast %20 {to = ui8}
// CHECK-NEXT: %y = nn.quantize_linear %a, %z, %u
// CHECK-NEXT: func.return %y, %z, %u
func.func @dynamic_quantize_to_range_floats(%a: tensor<8xf32>) -> (tensor<8xui8>, tensor<f32>, tensor<ui8>) {
  %y, %z, %u = nn.dynamic_quantize_linear %a : tensor<8xui8>, tensor<f32>, tensor<ui8>
  func.return %y, %z, %u : tensor<8xui8>, tensor<f32>, tensor<ui8>
}

// -----

// CHECK-LABEL: @matmul_integer_to_matmul_per_row(
// CHECK-NEXT: %0 = nn.cast %a {to = i32}
// CHECK-NEXT: %1 = nn.cast %b {to = i32}
// CHECK-NEXT: %2 = nn.constant dense<[2, 1]> : tensor<2xi64>
// CHECK-NEXT: %3 = nn.reshape %z, %2
// CHECK-NEXT: %4 = nn.cast %3 {to = i32}
// CHECK-NEXT: %5 = nn.subtract %0, %4
// CHECK-NEXT: %6 = nn.cast %w {to = i32}
// CHECK-NEXT: %7 = nn.subtract %1, %6
// CHECK-NEXT: %y = nn.matmul %5, %7
// CHECK-NEXT: func.return %y
func.func @matmul_integer_to_matmul_per_row(%a: tensor<2x3xui8>, %b: tensor<3x4xi8>, %z: tensor<2xui8>, %w: tensor<i8>) -> tensor<2x4xi32> {
  %y = nn.matmul_integer %a, %b, %z, %w : tensor<2x4xi32>
  func.return %y : tensor<2x4xi32>
}

// -----

// INPUT: %s = 0.25
// CHECK-LABEL: @qlinear_matmul(
// CHECK: nn.matmul_integer
func.func @qlinear_matmul(%a: tensor<?x3xui8>, %b: tensor<3x2xi8>, %s: tensor<f32>, %za: tensor<ui8>, %zb: tensor<i8>) -> (tensor<?x2xui8>) {
  %y = nn.qlinear_matmul %a, %s, %za, %b, %s, %zb, %s, %za : tensor<?x2xui8>
  func.return %y : tensor<?x2xui8>
}

// -----

// INPUT: %s = 0.25
// CHECK-LABEL: @qlinear_conv(
// CHECK: nn.conv_integer
func.func @qlinear_conv(%x: tensor<1x2x4x4xui8>, %w: tensor<2x2x2x2xi8>, %s: tensor<f32>, %zx: tensor<ui8>, %b: tensor<2xi32>) -> (tensor<1x2x4x4xui8>) {
  %zw = nn.constant dense<0> : tensor<i8>
  
  %y = nn.qlinear_conv %x, %s, %zx, %w, %s, %zw, %s, %zx, %b {pads = [1, 0, 0, 1]} : tensor<1x2x4x4xui8>
  func.return %y : tensor<1x2x4x4xui8>
}

// -----

// CHECK-LABEL: @quantize_to_arithmetic_precision(
// CHECK: nn.divide %{{.*}} : tensor<4xf16>
func.func @quantize_to_arithmetic_precision(%a: tensor<4xf32>, %s: tensor<f32>) -> tensor<4xui8> {
  %y = nn.quantize_linear %a, %s {precision = f16} : tensor<4xui8>
  func.return %y : tensor<4xui8>
}

// -----

// CHECK-LABEL: @dequantize_to_arithmetic_double(
// CHECK: nn.multiply %{{.*}} : tensor<4xf64>
func.func @dequantize_to_arithmetic_double(%a: tensor<4xi8>) -> tensor<4xf64> {
  %s = nn.constant dense<0.1> : tensor<f64>
  %y = nn.dequantize_linear %a, %s : tensor<4xf64>
  func.return %y : tensor<4xf64>
}
