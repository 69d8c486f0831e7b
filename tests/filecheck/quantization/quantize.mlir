// RUN: planish-opt %s -p 'nn-quantize{all-activations=true}' --split-input-file --verify-diagnostics --remarks | filecheck %s

// CHECK-LABEL: @product(
// CHECK: nn.abs %x
// CHECK: nn.reduce_max
// CHECK: nn.reduce_mean %x
// CHECK: %[[PEAK:.*]] = nn.maximum
// CHECK: nn.divide %x, %[[PEAK]]
// CHECK: nn.quantize_linear
// CHECK: nn.constant dense<64> : tensor<32x8xi8>
// CHECK: nn.matmul_integer
// CHECK: %y = nn.multiply %{{.*}}, %[[PEAK]]
func.func @product(%x: tensor<?x32xf32>) -> tensor<?x8xf32> {
  %w = nn.constant dense<0.5> : tensor<32x8xf32>
  // expected-remark @+1 {{it would undo the quantisation}}
  %y = nn.matmul %x, %w : tensor<?x8xf32>
  func.return %y : tensor<?x8xf32>
}

// -----

// CHECK-LABEL: @after_a_rectifier(
// CHECK: nn.reduce_min %r
// CHECK: nn.reduce_max %r
// CHECK: %[[ZERO:.*]] = nn.constant dense<32> : tensor<ui8>
// CHECK: nn.matmul_integer %{{.*}}, %{{.*}}, %[[ZERO]]
func.func @after_a_rectifier(%x: tensor<?x32xf32>) -> tensor<?x8xf32> {
  %r = nn.gelu %x : tensor<?x32xf32>
  %w = nn.constant dense<0.5> : tensor<32x8xf32>
  // expected-remark @+1 {{it would undo the quantisation}}
  %y = nn.matmul %r, %w : tensor<?x8xf32>
  func.return %y : tensor<?x8xf32>
}

// -----

// CHECK-LABEL: @gemm_with_transposed_weights(
// CHECK: nn.constant dense<6.{{0+}}e+00> : tensor<8xf32>
// CHECK: nn.constant {{.*}} : tensor<32x8xi8>
// CHECK: nn.matmul_integer
// CHECK: %y = nn.add
func.func @gemm_with_transposed_weights(%x: tensor<?x32xf32>) -> tensor<?x8xf32> {
  %w = nn.constant dense<0.5> : tensor<8x32xf32>
  %b = nn.constant dense<3.0> : tensor<8xf32>
  // expected-remark @+1 {{it would undo the quantisation}}
  %y = nn.gemm %x, %w, %b {trans_b = true, beta = 2.0 : f32} : tensor<?x8xf32>
  func.return %y : tensor<?x8xf32>
}

// -----

// CHECK-LABEL: @table(
// CHECK: %[[LEVELS:.*]] = nn.constant dense<127> : tensor<16x16xi8>
// CHECK: %[[ROWS:.*]] = nn.gather %[[LEVELS]], %i
// CHECK: nn.cast %[[ROWS]]
// CHECK: %y = nn.multiply
func.func @table(%i: tensor<?xi64>) -> tensor<?x16xf32> {
  %w = nn.constant dense<0.5> : tensor<16x16xf32>
  %y = nn.gather %w, %i : tensor<?x16xf32>
  func.return %y : tensor<?x16xf32>
}

// -----

// CHECK-LABEL: @weights_on_the_left(
// CHECK: nn.constant dense<127> : tensor<64x32xi8>
// CHECK: nn.cast
// CHECK: %[[W:.*]] = nn.multiply
// CHECK: %y = nn.matmul %[[W]], %x
func.func @weights_on_the_left(%x: tensor<32x?xf32>) -> tensor<64x?xf32> {
  %w = nn.constant dense<0.5> : tensor<64x32xf32>
  // expected-remark @+1 {{the file would grow}}
  %y = nn.matmul %w, %x : tensor<64x?xf32>
  func.return %y : tensor<64x?xf32>
}

// -----

// CHECK-LABEL: @left_alone(
// CHECK-NOT: xi8>
func.func @left_alone(%x: tensor<?x32xf32>, %d: tensor<?x32xf64>, %i: tensor<?xi64>) -> (tensor<?x2xf32>, tensor<?x8xf32>, tensor<?x8xf32>, tensor<32x8xf32>, tensor<?x8xf32>, tensor<?x8xf64>, tensor<?x16xf32>) {
  %narrow = nn.constant dense<0.5> : tensor<32x2xf32>
  // expected-remark @+1 {{it is too small to gain}}
  %a = nn.matmul %x, %narrow : tensor<?x2xf32>
  %infinite = nn.constant dense<0x7F800000> : tensor<32x8xf32>
  // expected-remark @+1 {{its weights hold NaN or infinity}}
  %b = nn.matmul %x, %infinite : tensor<?x8xf32>
  %shared = nn.constant dense<0.25> : tensor<32x8xf32>
  // expected-remark @+1 {{needs the same weights as floats}}
  %c = nn.matmul %x, %shared : tensor<?x8xf32>
  %w = nn.constant dense<0.75> : tensor<32x8xf32>
  // expected-remark @+1 {{it is marked stop_value_propagation}}
  %e = nn.matmul %x, %w {stop_value_propagation} : tensor<?x8xf32>
  %double = nn.constant dense<0.5> : tensor<32x8xf64>
  // expected-remark @+1 {{its weights are float64, not float32}}
  %f = nn.matmul %d, %double : tensor<?x8xf64>
  %mask = nn.constant dense<-1.0e9> : tensor<16x16xf32>
  // expected-remark @+1 {{its table holds huge numbers, as a mask does}}
  %g = nn.gather %mask, %i : tensor<?x16xf32>
  func.return %a, %b, %c, %shared, %e, %f, %g : tensor<?x2xf32>, tensor<?x8xf32>, tensor<?x8xf32>, tensor<32x8xf32>, tensor<?x8xf32>, tensor<?x8xf64>, tensor<?x16xf32>
}
