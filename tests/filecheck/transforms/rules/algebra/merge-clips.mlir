// RUN: planish-opt %s -p nn-merge-clips --split-input-file --verify-diagnostics --remarks | filecheck %s

// CHECK-LABEL: @min_of_max(
// CHECK-NEXT: %0 = nn.constant dense<-1.000000e+00> : tensor<f32>
// CHECK-NEXT: %1 = nn.constant dense<2.000000e+00> : tensor<f32>
// CHECK-NEXT: %2 = nn.clip %x, %0, %1 : tensor<?xf32, ["n"]>
// CHECK-NEXT: func.return %2 : tensor<?xf32, ["n"]>
func.func @min_of_max(%x: tensor<?xf32, ["n"]>) -> tensor<?xf32, ["n"]> {
  %0 = nn.constant dense<-1.000000e+00> : tensor<f32>
  %1 = nn.maximum %x, %0 : tensor<?xf32, ["n"]>
  %2 = nn.constant dense<2.000000e+00> : tensor<f32>
  %3 = nn.minimum %2, %1 : tensor<?xf32, ["n"]>
  func.return %3 : tensor<?xf32, ["n"]>
}

// -----

// CHECK-LABEL: @max_of_min(
// CHECK-NEXT: %0 = nn.constant dense<-1> : tensor<i32>
// CHECK-NEXT: %1 = nn.constant dense<2> : tensor<i32>
// CHECK-NEXT: %2 = nn.clip %x, %0, %1 : tensor<?xi32, ["n"]>
// CHECK-NEXT: func.return %2 : tensor<?xi32, ["n"]>
func.func @max_of_min(%x: tensor<?xi32, ["n"]>) -> tensor<?xi32, ["n"]> {
  %0 = nn.constant dense<2> : tensor<i32>
  %1 = nn.minimum %x, %0 : tensor<?xi32, ["n"]>
  %2 = nn.constant dense<-1> : tensor<i32>
  %3 = nn.maximum %1, %2 : tensor<?xi32, ["n"]>
  func.return %3 : tensor<?xi32, ["n"]>
}

// -----

// CHECK-LABEL: @relu6(
// CHECK-NEXT: %0 = nn.constant dense<0.000000e+00> : tensor<f32>
// CHECK-NEXT: %1 = nn.constant dense<6.000000e+00> : tensor<f32>
// CHECK-NEXT: %2 = nn.clip %x, %0, %1 : tensor<?xf32, ["n"]>
// CHECK-NEXT: func.return %2 : tensor<?xf32, ["n"]>
func.func @relu6(%x: tensor<?xf32, ["n"]>) -> tensor<?xf32, ["n"]> {
  %0 = nn.relu %x : tensor<?xf32, ["n"]>
  %1 = nn.constant dense<6.000000e+00> : tensor<f32>
  %2 = nn.clip %0, none, %1 : tensor<?xf32, ["n"]>
  func.return %2 : tensor<?xf32, ["n"]>
}

// -----

// CHECK-LABEL: @outer_is_looser(
// CHECK-NEXT: %0 = nn.constant dense<1.000000e+00> : tensor<f32>
// CHECK-NEXT: %1 = nn.constant dense<2.000000e+00> : tensor<f32>
// CHECK-NEXT: %2 = nn.clip %x, %0, %1 : tensor<?xf32, ["n"]>
// CHECK-NEXT: func.return %2 : tensor<?xf32, ["n"]>
func.func @outer_is_looser(%x: tensor<?xf32, ["n"]>) -> tensor<?xf32, ["n"]> {
  %0 = nn.constant dense<1.000000e+00> : tensor<f32>
  %1 = nn.constant dense<2.000000e+00> : tensor<f32>
  %2 = nn.clip %x, %0, %1 : tensor<?xf32, ["n"]>
  %3 = nn.relu %2 : tensor<?xf32, ["n"]>
  func.return %3 : tensor<?xf32, ["n"]>
}

// -----

// CHECK-LABEL: @one_side(
// CHECK-NEXT: %0 = nn.constant dense<2.000000e+00> : tensor<f32>
// CHECK-NEXT: %1 = nn.maximum %x, %0 : tensor<?xf32, ["n"]>
// CHECK-NEXT: func.return %1 : tensor<?xf32, ["n"]>
func.func @one_side(%x: tensor<?xf32, ["n"]>) -> tensor<?xf32, ["n"]> {
  %0 = nn.constant dense<1.000000e+00> : tensor<f32>
  %1 = nn.maximum %x, %0 : tensor<?xf32, ["n"]>
  %2 = nn.constant dense<2.000000e+00> : tensor<f32>
  %3 = nn.maximum %1, %2 : tensor<?xf32, ["n"]>
  func.return %3 : tensor<?xf32, ["n"]>
}

// -----

// CHECK-LABEL: @crossed(
// CHECK: nn.maximum
// CHECK: nn.minimum
func.func @crossed(%x: tensor<?xf32, ["n"]>) -> tensor<?xf32, ["n"]> {
  %0 = nn.constant dense<2.000000e+00> : tensor<f32>
  %1 = nn.maximum %x, %0 : tensor<?xf32, ["n"]>
  %2 = nn.constant dense<-1.000000e+00> : tensor<f32>
  // expected-remark @+1 {{the bounds cross}}
  %3 = nn.minimum %1, %2 : tensor<?xf32, ["n"]>
  func.return %3 : tensor<?xf32, ["n"]>
}

// -----

// CHECK-LABEL: @nan_bound(
// CHECK: nn.maximum
// CHECK: nn.minimum
func.func @nan_bound(%x: tensor<?xf32, ["n"]>) -> tensor<?xf32, ["n"]> {
  %0 = nn.constant dense<"0x0000C07F"> : tensor<f32>
  %1 = nn.maximum %x, %0 : tensor<?xf32, ["n"]>
  %2 = nn.constant dense<1.000000e+00> : tensor<f32>
  // expected-remark @+1 {{a bound is NaN}}
  %3 = nn.minimum %1, %2 : tensor<?xf32, ["n"]>
  func.return %3 : tensor<?xf32, ["n"]>
}

// -----

// CHECK-LABEL: @no_kernel(
// CHECK: nn.maximum
// CHECK: nn.minimum
func.func @no_kernel(%x: tensor<?xi16, ["n"]>) -> tensor<?xi16, ["n"]> {
  %0 = nn.constant dense<0> : tensor<i16>
  %1 = nn.maximum %x, %0 : tensor<?xi16, ["n"]>
  %2 = nn.constant dense<1> : tensor<i16>
  // expected-remark @+1 {{ONNX Runtime has no Clip for int16}}
  %3 = nn.minimum %1, %2 : tensor<?xi16, ["n"]>
  func.return %3 : tensor<?xi16, ["n"]>
}

// -----

// CHECK-LABEL: @shared(
// CHECK: nn.maximum
// CHECK: nn.minimum
func.func @shared(%x: tensor<?xf32, ["n"]>) -> (tensor<?xf32, ["n"]>, tensor<?xf32, ["n"]>) {
  %0 = nn.constant dense<0.000000e+00> : tensor<f32>
  %1 = nn.maximum %x, %0 : tensor<?xf32, ["n"]>
  %2 = nn.constant dense<1.000000e+00> : tensor<f32>
  // expected-remark @+1 {{is also used by}}
  %3 = nn.minimum %1, %2 : tensor<?xf32, ["n"]>
  func.return %1, %3 : tensor<?xf32, ["n"]>, tensor<?xf32, ["n"]>
}

// -----

// CHECK-LABEL: @bound_adds_an_axis(
// CHECK: nn.maximum
// CHECK: nn.minimum
func.func @bound_adds_an_axis(%x: tensor<?xf32, ["n"]>) -> tensor<1x?xf32, ["n"]> {
  %0 = nn.constant dense<0.000000e+00> : tensor<1x1xf32>
  %1 = nn.maximum %x, %0 : tensor<1x?xf32, ["n"]>
  %2 = nn.constant dense<1.000000e+00> : tensor<f32>
  %3 = nn.minimum %1, %2 : tensor<1x?xf32, ["n"]>
  func.return %3 : tensor<1x?xf32, ["n"]>
}

// -----

// A clip without an upper bound still turns infinity into the largest float.
// CHECK-LABEL: @omitted_bound_clips_infinity(
// CHECK: nn.constant dense<3.4028235e+38>
// CHECK-NEXT: %y = nn.clip %x
func.func @omitted_bound_clips_infinity(%x: tensor<3xf32>) -> tensor<3xf32> {
  %zero = nn.constant dense<0.0> : tensor<f32>
  %r = nn.relu %x : tensor<3xf32>
  %y = nn.clip %r, %zero : tensor<3xf32>
  func.return %y : tensor<3xf32>
}
