// RUN: planish-opt %s -p 'nn-fit-target{target=onnxruntime-cuda},nn-avoid-runtime-faults{target=onnxruntime-cuda}' --split-input-file --verify-diagnostics | filecheck %s

// CHECK-LABEL: @uneven_pads(
// CHECK: nn.conv_transpose %x, %w {{.*}}pads = array<i64: 1, 0, 1, 0>
// CHECK: nn.slice
// CHECK: %y = nn.slice
func.func @uneven_pads(%x: tensor<1x2x3x3xf32>, %w: tensor<2x2x3x3xf32>) -> tensor<1x2x4x6xf32> {
  %y = nn.conv_transpose %x, %w {pads = array<i64: 2, 0, 1, 1>, strides = array<i64: 2, 2>} : tensor<1x2x4x6xf32>
  func.return %y : tensor<1x2x4x6xf32>
}

// -----

func.func @lengthened(%x: tensor<1x2x3xf32>, %w: tensor<2x2x3xf32>) -> tensor<1x2x8xf32> {
  // expected-error @+1 {{no fixed padding gives its result's size}}
  %y = nn.conv_transpose %x, %w {output_shape = array<i64: 8>, strides = array<i64: 2>} : tensor<1x2x8xf32>
  func.return %y : tensor<1x2x8xf32>
}

// -----

// CHECK-LABEL: @last_index(
// CHECK: %[[BACKWARDS:.*]] = nn.slice %x
// CHECK: nn.arg_max %[[BACKWARDS]]
// CHECK-NOT: select_last_index
// CHECK: %y = nn.subtract
func.func @last_index(%x: tensor<4x2xf32>) -> tensor<1x2xi64> {
  %y = nn.arg_max %x {select_last_index = true} : tensor<1x2xi64>
  func.return %y : tensor<1x2xi64>
}

// -----

// CHECK-LABEL: @index_of_integers(
// CHECK: nn.top_k %x, {{.*}}largest = false
func.func @index_of_integers(%x: tensor<4x2xi64>) -> tensor<2xi64> {
  %y = nn.arg_min %x {keepdims = false} : tensor<2xi64>
  func.return %y : tensor<2xi64>
}

// -----

// CHECK-LABEL: @padded_integers(
// CHECK: nn.cast %x {to = f64}
// CHECK: nn.pad {{.*}}xf64>
// CHECK-COUNT-2: nn.pad {{.*}}xf64>
// CHECK: %z = nn.add
// INPUT: %pads = [2, -1]
func.func @padded_integers(%x: tensor<4xi32>, %ids: tensor<4xi64>, %pads: tensor<2xi64>) -> (tensor<?xi32>, tensor<?xi64>) {
  %y = nn.pad %x, %pads : tensor<?xi32>
  %z = nn.pad %ids, %pads : tensor<?xi64>
  func.return %y, %z : tensor<?xi32>, tensor<?xi64>
}

// -----

// CHECK-LABEL: @bias_on_dequantized(
// CHECK: %[[ROW:.*]] = nn.unsqueeze %c
// CHECK-NEXT: %y = nn.gemm %0, %w, %[[ROW]]
func.func @bias_on_dequantized(%x: tensor<2x3xui8>, %w: tensor<3x4xf32>, %c: tensor<4xf32>) -> tensor<2x4xf32> {
  %s = nn.constant dense<5.000000e-01> : tensor<f32>
  %0 = nn.dequantize_linear %x, %s : tensor<2x3xf32>
  %y = nn.gemm %0, %w, %c : tensor<2x4xf32>
  func.return %y : tensor<2x4xf32>
}

// -----

// CHECK-LABEL: @batch_transpose_in_16_bits(
// CHECK-NOT: nn.cast
// CHECK: %t = nn.reshape
// CHECK-NEXT: nn.matmul %t, %w
func.func @batch_transpose_in_16_bits(%x: tensor<3x2x4xf16>, %w: tensor<4x4xf16>) -> tensor<2x3x4xf16> {
  %t = nn.transpose %x {perm = array<i64: 1, 0, 2>} : tensor<2x3x4xf16>
  %y = nn.matmul %t, %w : tensor<2x3x4xf16>
  func.return %y : tensor<2x3x4xf16>
}
