// RUN: planish-opt %s -p convert-nn-to-linalg --split-input-file > %t
// RUN: filecheck %s --input-file %t
// RUN: %if mlir-opt %{ %mlir-opt --split-input-file %t -o /dev/null %}

// INPUT: %s = 0.25
// CHECK-LABEL: @qlinear_matmul(
// CHECK: linalg.matmul ins({{.*}}xi8>, tensor<3x2xi8>)
func.func @qlinear_matmul(%a: tensor<?x3xui8>, %b: tensor<3x2xi8>, %s: tensor<f32>, %za: tensor<ui8>, %zb: tensor<i8>) -> (tensor<?x2xui8>) {
  %y = nn.qlinear_matmul %a, %s, %za, %b, %s, %zb, %s, %za : tensor<?x2xui8>
  func.return %y : tensor<?x2xui8>
}

// -----

// INPUT: %s = 0.25
// CHECK-LABEL: @qlinear_conv(
// CHECK: linalg.conv_2d_nhwc_hwcf {{.*}}xi8>, tensor<2x2x2x2xi8>)
func.func @qlinear_conv(%x: tensor<1x2x4x4xui8>, %w: tensor<2x2x2x2xi8>, %s: tensor<f32>, %zx: tensor<ui8>, %b: tensor<2xi32>) -> (tensor<1x2x4x4xui8>) {
  %zw = nn.constant dense<0> : tensor<i8>
  
  %y = nn.qlinear_conv %x, %s, %zx, %w, %s, %zw, %s, %zx, %b {pads = [1, 0, 0, 1]} : tensor<1x2x4x4xui8>
  func.return %y : tensor<1x2x4x4xui8>
}

// -----

// CHECK-LABEL: @zero_points_for_each(
// CHECK: linalg.batch_matmul ins({{.*}}xi8>
func.func @zero_points_for_each(%a: tensor<2x3x4xui8>, %b: tensor<2x4x2xui8>, %za: tensor<3xui8>, %zb: tensor<2xui8>) -> (tensor<2x3x2xi32>) {
  %y = nn.matmul_integer %a, %b, %za, %zb : tensor<2x3x2xi32>
  func.return %y : tensor<2x3x2xi32>
}

// -----

// CHECK-LABEL: @vector(
// CHECK: linalg.matmul
func.func @vector(%a: tensor<?xi8, ["k"]>, %b: tensor<?x2xui8, ["k"]>, %za: tensor<i8>) -> (tensor<2xi32>) {
  %y = nn.matmul_integer %a, %b, %za : tensor<2xi32>
  func.return %y : tensor<2xi32>
}

// -----

// CHECK-LABEL: @grouped(
// CHECK: xi16>
func.func @grouped(%x: tensor<1x2x5xi8>, %w: tensor<4x1x2xui8>, %zx: tensor<i8>, %zw: tensor<4xui8>) -> (tensor<1x4x6xi32>) {
  %y = nn.conv_integer %x, %w, %zx, %zw {group = 2, pads = [1, 1]} : tensor<1x4x6xi32>
  func.return %y : tensor<1x4x6xi32>
}

// -----

// CHECK-LABEL: @blocks_of_four_bits(
// CHECK: ins({{.*}} : tensor<2x2x2xi4>
func.func @blocks_of_four_bits(%s: tensor<2x2xf32>) -> (tensor<2x4xf32>) {
  %w = nn.constant dense<[[-8, -1, 0, 7], [1, 2, 3, -4]]> : tensor<2x4xi4>
  
  %y = nn.dequantize_linear %w, %s {block_size = 2} : tensor<2x4xf32>
  func.return %y : tensor<2x4xf32>
}

// -----

// CHECK-LABEL: @short_last_block(
// CHECK: arith.uitofp
func.func @short_last_block(%w: tensor<5xui8>, %s: tensor<3xf32>, %z: tensor<3xui8>) -> (tensor<5xf32>) {
  %y = nn.dequantize_linear %w, %s, %z {axis = 0, block_size = 2} : tensor<5xf32>
  func.return %y : tensor<5xf32>
}
