// RUN: not planish-opt %s -p convert-nn-to-tosa --split-input-file 2>&1 | filecheck %s
// NOT-INTERPRETED: nothing here is lowered

// CHECK: 3 ops have no form for TOSA
// CHECK: TOSA has no nn.atan
// CHECK: TOSA has no nn.eye_like
// CHECK: TOSA has no f64 tensors
func.func @all_are_listed(%x: tensor<2x2xf32>) -> (tensor<2x2xf32>, tensor<2x2xf32>, tensor<2x2xf64>) {
  %0 = nn.atan %x : tensor<2x2xf32>
  %1 = nn.eye_like %x : tensor<2x2xf32>
  %2 = nn.cast %x {to = f64} : tensor<2x2xf64>
  func.return %0, %1, %2 : tensor<2x2xf32>, tensor<2x2xf32>, tensor<2x2xf64>
}

// -----

// CHECK: TOSA needs static shapes
// CHECK: fix the sizes with `planish optimize --dim batch=N`
func.func @dynamic(%x: tensor<?x2xf32, ["batch"]>) -> tensor<?x2xf32, ["batch"]> {
  %0 = nn.exp %x : tensor<?x2xf32, ["batch"]>
  func.return %0 : tensor<?x2xf32, ["batch"]>
}

// -----

// CHECK: its result may reach 1.1e+12, which does not fit int32
func.func @wide_constant(%x: tensor<2xi64>) -> tensor<2xi64> {
  %0 = nn.constant dense<1099511627776> : tensor<i64>
  %1 = nn.add %x, %0 : tensor<2xi64>
  func.return %1 : tensor<2xi64>
}

// -----

// CHECK: TOSA has no empty tensors
func.func @empty(%x: tensor<0x2xf32>) -> tensor<0x2xf32> {
  %0 = nn.exp %x : tensor<0x2xf32>
  func.return %0 : tensor<0x2xf32>
}

// -----

// CHECK: TOSA's scatter has no reduction
func.func @scatter_with_sums(%x: tensor<4xf32>, %i: tensor<2xi64>, %u: tensor<2xf32>) -> tensor<4xf32> {
  %0 = nn.scatter_elements %x, %i, %u {reduction = "add"} : tensor<4xf32>
  func.return %0 : tensor<4xf32>
}

// -----

// CHECK: TOSA's pool gives no indices
func.func @places_of_maxima(%x: tensor<1x1x4xf32>) -> tensor<1x1x3xi64> {
  %0, %1 = nn.max_pool %x {kernel_shape = array<i64: 2>} : tensor<1x1x3xf32>, tensor<1x1x3xi64>
  func.return %1 : tensor<1x1x3xi64>
}
