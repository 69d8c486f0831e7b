// RUN: planish-opt %s -p 'nn-quantize{all-activations=true data="%S/Inputs/rows.npy"}' --split-input-file | filecheck %s

// CHECK-LABEL: @factors_in_the_norm(
// CHECK: %n = nn.rms_normalization
// CHECK-NOT: nn.multiply %n
// CHECK-NOT: nn.reduce_mean
// CHECK: nn.quantize_linear
func.func @factors_in_the_norm(%x: tensor<?x32xf32>) -> (tensor<?x8xf32>) {
  %gain = nn.constant dense<[90.0, 1.0, 1.0, 1.0, 1.0, 1.0, 1.0, 1.0, 1.0, 1.0, 1.0, 1.0, 1.0, 1.0, 1.0, 1.0, 1.0, 1.0, 1.0, 1.0, 1.0, 1.0, 1.0, 1.0, 1.0, 1.0, 1.0, 1.0, 1.0, 1.0, 1.0, 1.0]> : tensor<32xf32>
  %n = nn.rms_normalization %x, %gain : tensor<?x32xf32>
  %w = nn.constant dense<0.5> : tensor<32x8xf32>
  %y = nn.matmul %n, %w : tensor<?x8xf32>
  func.return %y : tensor<?x8xf32>
}

// -----

// CHECK-LABEL: @norm_with_another_reader(
// CHECK: dense<[9.000000e+01, 1.000000e+00,
// CHECK: %n = nn.rms_normalization
// CHECK: nn.multiply %n
func.func @norm_with_another_reader(%x: tensor<?x32xf32>) -> (tensor<?x8xf32>, tensor<?x32xf32>) {
  %gain = nn.constant dense<[90.0, 1.0, 1.0, 1.0, 1.0, 1.0, 1.0, 1.0, 1.0, 1.0, 1.0, 1.0, 1.0, 1.0, 1.0, 1.0, 1.0, 1.0, 1.0, 1.0, 1.0, 1.0, 1.0, 1.0, 1.0, 1.0, 1.0, 1.0, 1.0, 1.0, 1.0, 1.0]> : tensor<32xf32>
  %n = nn.rms_normalization %x, %gain : tensor<?x32xf32>
  %w = nn.constant dense<0.5> : tensor<32x8xf32>
  %y = nn.matmul %n, %w : tensor<?x8xf32>
  func.return %y, %n : tensor<?x8xf32>, tensor<?x32xf32>
}

// -----

// CHECK-LABEL: @one_row(
// CHECK: nn.matmul_integer {{.*}} : tensor<1x24xi32>
// CHECK: nn.split
func.func @one_row(%x: tensor<1x32xf32>) -> (tensor<1x8xf32>, tensor<1x16xf32>) {
  %v = nn.constant dense<0.5> : tensor<32x8xf32>
  %w = nn.constant dense<0.25> : tensor<32x16xf32>
  %y = nn.matmul %x, %v : tensor<1x8xf32>
  %z = nn.matmul %x, %w : tensor<1x16xf32>
  func.return %y, %z : tensor<1x8xf32>, tensor<1x16xf32>
}

// -----

// CHECK-LABEL: @any_rows(
// CHECK: %[[LEVELS:.*]] = nn.quantize_linear
// CHECK: nn.matmul_integer %[[LEVELS]]
// CHECK: nn.matmul_integer %[[LEVELS]]
// CHECK-NOT: nn.split
func.func @any_rows(%x: tensor<?x32xf32>) -> (tensor<?x8xf32>, tensor<?x16xf32>) {
  %v = nn.constant dense<0.5> : tensor<32x8xf32>
  %w = nn.constant dense<0.25> : tensor<32x16xf32>
  %y = nn.matmul %x, %v : tensor<?x8xf32>
  %z = nn.matmul %x, %w : tensor<?x16xf32>
  func.return %y, %z : tensor<?x8xf32>, tensor<?x16xf32>
}

// -----

// CHECK-LABEL: @factors_through_a_gate(
// CHECK-NOT: dense<[9.000000e+01
// CHECK: nn.multiply %gate
// CHECK-NOT: nn.multiply
// CHECK: nn.quantize_linear
func.func @factors_through_a_gate(%x: tensor<?x32xf32>) -> (tensor<?x8xf32>) {
  %gain = nn.constant dense<[90.0, 1.0, 1.0, 1.0, 1.0, 1.0, 1.0, 1.0, 1.0, 1.0, 1.0, 1.0, 1.0, 1.0, 1.0, 1.0, 1.0, 1.0, 1.0, 1.0, 1.0, 1.0, 1.0, 1.0, 1.0, 1.0, 1.0, 1.0, 1.0, 1.0, 1.0, 1.0]> : tensor<32xf32>
  %up = nn.rms_normalization %x, %gain : tensor<?x32xf32>
  %gate = nn.sigmoid %x : tensor<?x32xf32>
  %gated = nn.multiply %gate, %up : tensor<?x32xf32>
  %w = nn.constant dense<0.5> : tensor<32x8xf32>
  %y = nn.matmul %gated, %w : tensor<?x8xf32>
  func.return %y : tensor<?x8xf32>
}

// -----

// CHECK-LABEL: @gated_value_with_another_reader(
// CHECK: dense<[9.000000e+01
// CHECK: %gated = nn.multiply
// CHECK: nn.multiply
// CHECK: nn.quantize_linear
func.func @gated_value_with_another_reader(%x: tensor<?x32xf32>) -> (tensor<?x8xf32>, tensor<?x32xf32>) {
  %gain = nn.constant dense<[90.0, 1.0, 1.0, 1.0, 1.0, 1.0, 1.0, 1.0, 1.0, 1.0, 1.0, 1.0, 1.0, 1.0, 1.0, 1.0, 1.0, 1.0, 1.0, 1.0, 1.0, 1.0, 1.0, 1.0, 1.0, 1.0, 1.0, 1.0, 1.0, 1.0, 1.0, 1.0]> : tensor<32xf32>
  %up = nn.rms_normalization %x, %gain : tensor<?x32xf32>
  %gate = nn.sigmoid %x : tensor<?x32xf32>
  %gated = nn.multiply %gate, %up : tensor<?x32xf32>
  %w = nn.constant dense<0.5> : tensor<32x8xf32>
  %y = nn.matmul %gated, %w : tensor<?x8xf32>
  func.return %y, %up : tensor<?x8xf32>, tensor<?x32xf32>
}
