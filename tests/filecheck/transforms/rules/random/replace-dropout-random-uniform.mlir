// RUN: planish-opt %s -p nn-replace-dropout-random-uniform --split-input-file --verify-diagnostics --remarks | filecheck %s
// RUN: planish-opt %s -p nn-replace-dropout-random-uniform --split-input-file --print-debuginfo | filecheck %s --check-prefix NAMES

// CHECK-LABEL: @fires(
// CHECK: %shape = nn.shape_of %x
// CHECK-NEXT: %0 = nn.constant dense<5.0{{0*}}e-01> : tensor<f32>
// CHECK-NEXT: %noise = nn.broadcast %0, %shape : tensor<?x4xf32>
// CHECK-NEXT: %scaled = nn.multiply %noise, %spread
// NAMES-LABEL: @fires(
// NAMES: nn.broadcast {{.*}} loc("drop/noise")
func.func @fires(%x: tensor<?x4xf32>) -> tensor<?x4xf32> {
  %spread = nn.constant dense<1.0> : tensor<f32>
  %zero = nn.constant dense<0.0> : tensor<f32>
  %keep = nn.constant dense<0.9> : tensor<f32>
  %shape = nn.shape_of %x : tensor<2xi64>
  %noise = nn.random_uniform %shape : tensor<?x4xf32> loc("drop/noise")
  %scaled = nn.multiply %noise, %spread : tensor<?x4xf32>
  %shifted = nn.add %scaled, %zero : tensor<?x4xf32>
  %raised = nn.add %shifted, %keep : tensor<?x4xf32>
  // expected-warning @+1 {{'drop/noise' is replaced by the constant 0.5, which changes what the model computes; the mask is now 1, but the block's division by the keep probability (0.9) remains}}
  %mask = nn.floor %raised : tensor<?x4xf32>
  func.return %mask : tensor<?x4xf32>
}

// -----

// CHECK-LABEL: @operands_swapped_in_f16(
// CHECK: %noise = nn.broadcast %0, %shape : tensor<?x4xf16>
func.func @operands_swapped_in_f16(%x: tensor<?x4xf16>) -> tensor<?x4xf16> {
  %spread = nn.constant dense<1.0> : tensor<f16>
  %zero = nn.constant dense<0.0> : tensor<f16>
  %keep = nn.constant dense<0.5> : tensor<f16>
  %shape = nn.shape_of %x : tensor<2xi64>
  %noise = nn.random_uniform %shape : tensor<?x4xf16> loc("drop/noise")
  %scaled = nn.multiply %spread, %noise : tensor<?x4xf16>
  %shifted = nn.add %zero, %scaled : tensor<?x4xf16>
  %raised = nn.add %keep, %shifted : tensor<?x4xf16>
  // expected-warning @+1 {{keep probability (0.5) remains}}
  %mask = nn.floor %raised : tensor<?x4xf16>
  func.return %mask : tensor<?x4xf16>
}

// -----

// CHECK-LABEL: @keep_probability_unknown(
// CHECK: nn.broadcast
func.func @keep_probability_unknown(%x: tensor<?x4xf32>, %keep: tensor<f32>) -> tensor<?x4xf32> {
  %spread = nn.constant dense<1.0> : tensor<f32>
  %zero = nn.constant dense<0.0> : tensor<f32>
  %shape = nn.shape_of %x : tensor<2xi64>
  %noise = nn.random_uniform %shape : tensor<?x4xf32> loc("drop/noise")
  %scaled = nn.multiply %noise, %spread : tensor<?x4xf32>
  %shifted = nn.add %scaled, %zero : tensor<?x4xf32>
  %raised = nn.add %shifted, %keep : tensor<?x4xf32>
  // expected-warning @+1 {{is replaced by the constant 0.5}}
  %mask = nn.floor %raised : tensor<?x4xf32>
  func.return %mask : tensor<?x4xf32>
}

// -----

// CHECK-LABEL: @keep_probability_below_half(
// CHECK: nn.random_uniform
func.func @keep_probability_below_half(%x: tensor<?x4xf32>) -> tensor<?x4xf32> {
  %spread = nn.constant dense<1.0> : tensor<f32>
  %zero = nn.constant dense<0.0> : tensor<f32>
  %keep = nn.constant dense<0.3> : tensor<f32>
  %shape = nn.shape_of %x : tensor<2xi64>
  %noise = nn.random_uniform %shape : tensor<?x4xf32> loc("drop/noise")
  %scaled = nn.multiply %noise, %spread : tensor<?x4xf32>
  %shifted = nn.add %scaled, %zero : tensor<?x4xf32>
  %raised = nn.add %shifted, %keep : tensor<?x4xf32>
  // expected-warning @+1 {{with a keep probability of 0.3, freezing nn.random_uniform 'drop/noise' would make the mask 0}}
  %mask = nn.floor %raised : tensor<?x4xf32>
  func.return %mask : tensor<?x4xf32>
}

// -----

// CHECK-LABEL: @keep_probability_not_folded_yet(
// CHECK: nn.random_uniform
func.func @keep_probability_not_folded_yet(%x: tensor<?x4xf32>) -> tensor<?x4xf32> {
  %one = nn.constant dense<1.0> : tensor<f32>
  %rate = nn.constant dense<0.75> : tensor<f32>
  %keep = nn.subtract %one, %rate : tensor<f32>
  %spread = nn.constant dense<1.0> : tensor<f32>
  %zero = nn.constant dense<0.0> : tensor<f32>
  %shape = nn.shape_of %x : tensor<2xi64>
  %noise = nn.random_uniform %shape : tensor<?x4xf32> loc("drop/noise")
  %scaled = nn.multiply %noise, %spread : tensor<?x4xf32>
  %shifted = nn.add %scaled, %zero : tensor<?x4xf32>
  %raised = nn.add %shifted, %keep : tensor<?x4xf32>
  // expected-warning @+1 {{with a keep probability of 0.25}}
  %mask = nn.floor %raised : tensor<?x4xf32>
  func.return %mask : tensor<?x4xf32>
}

// -----

// CHECK-LABEL: @narrow_spread_makes_the_mask_zero(
// CHECK: nn.random_uniform
func.func @narrow_spread_makes_the_mask_zero(%x: tensor<?x4xf32>) -> tensor<?x4xf32> {
  %spread = nn.constant dense<0.5> : tensor<f32>
  %zero = nn.constant dense<0.0> : tensor<f32>
  %keep = nn.constant dense<0.6> : tensor<f32>
  %shape = nn.shape_of %x : tensor<2xi64>
  %noise = nn.random_uniform %shape : tensor<?x4xf32> loc("drop/noise")
  %scaled = nn.multiply %noise, %spread : tensor<?x4xf32>
  %shifted = nn.add %scaled, %zero : tensor<?x4xf32>
  %raised = nn.add %shifted, %keep : tensor<?x4xf32>
  // expected-warning @+1 {{would make the mask 0}}
  %mask = nn.floor %raised : tensor<?x4xf32>
  func.return %mask : tensor<?x4xf32>
}

// -----

// CHECK-LABEL: @almost_zero(
// CHECK: nn.random_uniform
func.func @almost_zero(%x: tensor<?x4xf32>) -> tensor<?x4xf32> {
  %spread = nn.constant dense<1.0> : tensor<f32>
  %zero = nn.constant dense<1.0e-10> : tensor<f32>
  %keep = nn.constant dense<0.9> : tensor<f32>
  %shape = nn.shape_of %x : tensor<2xi64>
  %noise = nn.random_uniform %shape : tensor<?x4xf32> loc("drop/noise")
  %scaled = nn.multiply %noise, %spread : tensor<?x4xf32>
  %shifted = nn.add %scaled, %zero : tensor<?x4xf32>
  %raised = nn.add %shifted, %keep : tensor<?x4xf32>
  %mask = nn.floor %raised : tensor<?x4xf32>
  func.return %mask : tensor<?x4xf32>
}

// -----

// CHECK-LABEL: @shape_is_no_shape_of(
// CHECK: nn.random_uniform
func.func @shape_is_no_shape_of(%x: tensor<?x4xf32>) -> tensor<?x4xf32> {
  %spread = nn.constant dense<1.0> : tensor<f32>
  %zero = nn.constant dense<0.0> : tensor<f32>
  %keep = nn.constant dense<0.9> : tensor<f32>
  %shape = nn.constant dense<[2, 4]> : tensor<2xi64>
  %noise = nn.random_uniform %shape : tensor<?x4xf32> loc("drop/noise")
  %scaled = nn.multiply %noise, %spread : tensor<?x4xf32>
  %shifted = nn.add %scaled, %zero : tensor<?x4xf32>
  %raised = nn.add %shifted, %keep : tensor<?x4xf32>
  %mask = nn.floor %raised : tensor<?x4xf32>
  func.return %mask : tensor<?x4xf32>
}
