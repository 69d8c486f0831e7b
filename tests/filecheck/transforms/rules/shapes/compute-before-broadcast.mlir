// RUN: planish-opt %s -p nn-simplify-shapes --split-input-file --verify-diagnostics --remarks | filecheck %s

// CHECK-LABEL: @fill(
// CHECK-NEXT: %0 = nn.constant dense<5.000000e-01> : tensor<f32>
// CHECK-NEXT: %1 = nn.shape_of %x : tensor<2xi64>
// CHECK-NEXT: %2 = nn.constant dense<7.500000e-01> : tensor<f32>
// CHECK-NEXT: %3 = nn.add %0, %2 : tensor<f32>
// CHECK-NEXT: %4 = nn.broadcast %3, %1 : tensor<?x4xf32, ["n"]>
// CHECK-NEXT: func.return %4 : tensor<?x4xf32, ["n"]>
func.func @fill(%x: tensor<?x4xf32, ["n"]>) -> tensor<?x4xf32, ["n"]> {
  %0 = nn.constant dense<5.000000e-01> : tensor<f32>
  %1 = nn.shape_of %x : tensor<2xi64>
  %2 = nn.broadcast %0, %1 : tensor<?x4xf32, ["n"]>
  %3 = nn.constant dense<7.500000e-01> : tensor<f32>
  %4 = nn.add %2, %3 : tensor<?x4xf32, ["n"]>
  func.return %4 : tensor<?x4xf32, ["n"]>
}

// -----

// CHECK-LABEL: @constant_adds_an_axis(
// CHECK: nn.shape_of
// CHECK: nn.broadcast
// CHECK: nn.add
func.func @constant_adds_an_axis(%x: tensor<?xf32, ["n"]>) -> tensor<1x?xf32, ["n"]> {
  %0 = nn.constant dense<5.000000e-01> : tensor<f32>
  %1 = nn.shape_of %x : tensor<1xi64>
  %2 = nn.broadcast %0, %1 : tensor<?xf32, ["n"]>
  %3 = nn.constant dense<1.000000e+00> : tensor<1x1xf32>
  // expected-remark @+1 {{a constant adds an axis}}
  %4 = nn.add %2, %3 : tensor<1x?xf32, ["n"]>
  func.return %4 : tensor<1x?xf32, ["n"]>
}

// -----

// CHECK-LABEL: @shared_fill(
// CHECK: nn.shape_of
// CHECK: nn.broadcast
// CHECK: nn.add
func.func @shared_fill(%x: tensor<?xf32, ["n"]>) -> (tensor<?xf32, ["n"]>, tensor<?xf32, ["n"]>) {
  %0 = nn.constant dense<5.000000e-01> : tensor<f32>
  %1 = nn.shape_of %x : tensor<1xi64>
  %2 = nn.broadcast %0, %1 : tensor<?xf32, ["n"]>
  %3 = nn.constant dense<1.000000e+00> : tensor<f32>
  // expected-remark @+1 {{is also used by}}
  %4 = nn.add %2, %3 : tensor<?xf32, ["n"]>
  func.return %2, %4 : tensor<?xf32, ["n"]>, tensor<?xf32, ["n"]>
}

// -----

// CHECK-LABEL: @library_function(
// CHECK: nn.shape_of
// CHECK: nn.broadcast
// CHECK: nn.exp
func.func @library_function(%x: tensor<?xf32, ["n"]>) -> tensor<?xf32, ["n"]> {
  %0 = nn.constant dense<5.000000e-01> : tensor<f32>
  %1 = nn.shape_of %x : tensor<1xi64>
  %2 = nn.broadcast %0, %1 : tensor<?xf32, ["n"]>
  %3 = nn.exp %2 : tensor<?xf32, ["n"]>
  func.return %3 : tensor<?xf32, ["n"]>
}
