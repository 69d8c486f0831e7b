// RUN: planish-opt %s -p nn-replace-random-uniform --split-input-file --verify-diagnostics --remarks | filecheck %s
// RUN: planish-opt %s -p nn-replace-random-uniform --split-input-file --print-debuginfo | filecheck %s --check-prefix NAMES

// CHECK-LABEL: @fires(
// CHECK: %0 = nn.constant dense<1.0{{.*}}> : tensor<f64>
// CHECK-NEXT: %noise = nn.broadcast %0, %shape : tensor<?x4xf64>
// CHECK-NEXT: %y = nn.multiply %c, %noise
// CHECK-NEXT: func.return %y, %noise
// NAMES-LABEL: @fires(
// NAMES: nn.broadcast {{.*}} loc("jitter/Broadcast")
func.func @fires(%x: tensor<?x4xi32>) -> (tensor<?x4xf64>, tensor<?x4xf64>) {
  %c = nn.constant dense<[1.0, 2.0, 3.0, 4.0]> : tensor<4xf64>
  %shape = nn.shape_of %x : tensor<2xi64>
  %noise = nn.random_uniform %shape : tensor<?x4xf64> loc("jitter")
  // expected-warning @+1 {{nn.random_uniform 'jitter' is replaced by the constant 1}}
  %y = nn.multiply %c, %noise : tensor<?x4xf64>
  func.return %y, %noise : tensor<?x4xf64>, tensor<?x4xf64>
}

// -----

// CHECK-LABEL: @factor_is_no_constant(
// CHECK: nn.random_uniform
func.func @factor_is_no_constant(%x: tensor<4xf32>) -> tensor<4xf32> {
  %shape = nn.shape_of %x : tensor<1xi64>
  %noise = nn.random_uniform %shape : tensor<4xf32>
  %y = nn.multiply %noise, %x : tensor<4xf32>
  func.return %y : tensor<4xf32>
}

// -----

// CHECK-LABEL: @shape_is_no_shape_of(
// CHECK: nn.random_uniform
func.func @shape_is_no_shape_of(%shape: tensor<1xi64>) -> tensor<?xf32> {
  %c = nn.constant dense<2.0> : tensor<f32>
  %noise = nn.random_uniform %shape : tensor<?xf32>
  %y = nn.multiply %noise, %c : tensor<?xf32>
  func.return %y : tensor<?xf32>
}

// -----

// CHECK-LABEL: @dropout_block_that_must_stay(
// CHECK: nn.random_uniform
func.func @dropout_block_that_must_stay(%x: tensor<?x4xf32>) -> tensor<?x4xf32> {
  %spread = nn.constant dense<1.0> : tensor<f32>
  %zero = nn.constant dense<0.0> : tensor<f32>
  %keep = nn.constant dense<0.3> : tensor<f32>
  %shape = nn.shape_of %x : tensor<2xi64>
  %noise = nn.random_uniform %shape : tensor<?x4xf32> loc("drop/noise")
  // expected-warning @+1 {{belongs to a dropout block that must stay}}
  %scaled = nn.multiply %noise, %spread : tensor<?x4xf32>
  %shifted = nn.add %scaled, %zero : tensor<?x4xf32>
  %raised = nn.add %shifted, %keep : tensor<?x4xf32>
  %mask = nn.floor %raised : tensor<?x4xf32>
  func.return %mask : tensor<?x4xf32>
}
