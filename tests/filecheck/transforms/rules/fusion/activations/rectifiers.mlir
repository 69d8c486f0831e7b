// RUN: planish-opt %s -p nn-fuse-activations --split-input-file --verify-diagnostics --remarks | filecheck %s

// CHECK-LABEL: @selected_slopes(
// CHECK: nn.prelu %x, %{{.*}}
// CHECK-NEXT: func.return
func.func @selected_slopes(%x: tensor<?x4xf32, ["n"]>) -> tensor<?x4xf32, ["n"]> {
  %c0 = nn.constant dense<0.000000e+00> : tensor<f32>
  %v0 = nn.greater %x, %c0 : tensor<?x4xi1, ["n"]>
  %c1 = nn.constant dense<[1.000000e-01, -2.000000e-01, 3.000000e-01, 4.000000e-01]> : tensor<4xf32>
  %v1 = nn.multiply %c1, %x : tensor<?x4xf32, ["n"]>
  %v2 = nn.where %v0, %x, %v1 : tensor<?x4xf32, ["n"]>
  func.return %v2 : tensor<?x4xf32, ["n"]>
}

// -----

// CHECK-LABEL: @selected_slope(
// CHECK: nn.leaky_relu %x {negative_slope = 2.500000e+00 : f32}
// CHECK-NEXT: func.return
func.func @selected_slope(%x: tensor<?x4xf32, ["n"]>) -> tensor<?x4xf32, ["n"]> {
  %c0 = nn.constant dense<0.000000e+00> : tensor<f32>
  %v0 = nn.less %x, %c0 : tensor<?x4xi1, ["n"]>
  %c1 = nn.constant dense<2.500000e+00> : tensor<f32>
  %v1 = nn.multiply %x, %c1 : tensor<?x4xf32, ["n"]>
  %v2 = nn.where %v0, %v1, %x : tensor<?x4xf32, ["n"]>
  func.return %v2 : tensor<?x4xf32, ["n"]>
}

// -----

// CHECK-LABEL: @selected_the_other_way(
// CHECK-NOT: nn.{{prelu|leaky_relu}}
func.func @selected_the_other_way(%x: tensor<?x4xf32, ["n"]>) -> tensor<?x4xf32, ["n"]> {
  %c0 = nn.constant dense<0.000000e+00> : tensor<f32>
  %v0 = nn.less %x, %c0 : tensor<?x4xi1, ["n"]>
  %c1 = nn.constant dense<1.000000e-01> : tensor<f32>
  %v1 = nn.multiply %x, %c1 : tensor<?x4xf32, ["n"]>
  %v2 = nn.where %v0, %x, %v1 : tensor<?x4xf32, ["n"]>
  func.return %v2 : tensor<?x4xf32, ["n"]>
}

// -----

// CHECK-LABEL: @selected_near_zero(
// CHECK-NOT: nn.{{prelu|leaky_relu}}
func.func @selected_near_zero(%x: tensor<?x4xf32, ["n"]>) -> tensor<?x4xf32, ["n"]> {
  %c0 = nn.constant dense<1.000000e-10> : tensor<f32>
  %v0 = nn.greater %x, %c0 : tensor<?x4xi1, ["n"]>
  %c1 = nn.constant dense<1.000000e-01> : tensor<f32>
  %v1 = nn.multiply %x, %c1 : tensor<?x4xf32, ["n"]>
  %v2 = nn.where %v0, %x, %v1 : tensor<?x4xf32, ["n"]>
  func.return %v2 : tensor<?x4xf32, ["n"]>
}

// -----

// CHECK-LABEL: @selected_slope_widens(
// CHECK-NOT: nn.{{prelu|leaky_relu}}
func.func @selected_slope_widens(%x: tensor<?x1xf32, ["n"]>) -> tensor<?x4xf32, ["n"]> {
  %c0 = nn.constant dense<0.000000e+00> : tensor<f32>
  %v0 = nn.greater %x, %c0 : tensor<?x1xi1, ["n"]>
  %c1 = nn.constant dense<[1.000000e-01, -2.000000e-01, 3.000000e-01, 4.000000e-01]> : tensor<4xf32>
  %v1 = nn.multiply %c1, %x : tensor<?x4xf32, ["n"]>
  // expected-remark @below {{the slope would widen}}
  %v2 = nn.where %v0, %x, %v1 : tensor<?x4xf32, ["n"]>
  func.return %v2 : tensor<?x4xf32, ["n"]>
}

// -----

// CHECK-LABEL: @selected_slope_is_infinite(
// CHECK-NOT: nn.{{prelu|leaky_relu}}
func.func @selected_slope_is_infinite(%x: tensor<?x4xf32, ["n"]>) -> tensor<?x4xf32, ["n"]> {
  %c0 = nn.constant dense<0.000000e+00> : tensor<f32>
  %v0 = nn.greater %x, %c0 : tensor<?x4xi1, ["n"]>
  %c1 = nn.constant dense<"0x0000807F"> : tensor<f32>
  %v1 = nn.multiply %x, %c1 : tensor<?x4xf32, ["n"]>
  // expected-remark @below {{the slope is not finite}}
  %v2 = nn.where %v0, %x, %v1 : tensor<?x4xf32, ["n"]>
  func.return %v2 : tensor<?x4xf32, ["n"]>
}

// -----

// CHECK-LABEL: @selected_integers(
// CHECK-NOT: nn.{{prelu|leaky_relu}}
func.func @selected_integers(%x: tensor<?x4xi64, ["n"]>) -> tensor<?x4xi64, ["n"]> {
  %c0 = nn.constant dense<0> : tensor<i64>
  %v0 = nn.greater %x, %c0 : tensor<?x4xi1, ["n"]>
  %c1 = nn.constant dense<2> : tensor<i64>
  %v1 = nn.multiply %x, %c1 : tensor<?x4xi64, ["n"]>
  // expected-remark @below {{not made for i64}}
  %v2 = nn.where %v0, %x, %v1 : tensor<?x4xi64, ["n"]>
  func.return %v2 : tensor<?x4xi64, ["n"]>
}

// -----

// CHECK-LABEL: @selected_zero(
// CHECK: nn.relu %x
// CHECK-NEXT: func.return
func.func @selected_zero(%x: tensor<?x4xf32, ["n"]>) -> tensor<?x4xf32, ["n"]> {
  %c0 = nn.constant dense<0.000000e+00> : tensor<f32>
  %v0 = nn.less %x, %c0 : tensor<?x4xi1, ["n"]>
  %c1 = nn.constant dense<0.000000e+00> : tensor<f32>
  %v1 = nn.where %v0, %c1, %x : tensor<?x4xf32, ["n"]>
  func.return %v1 : tensor<?x4xf32, ["n"]>
}

// -----

// CHECK-LABEL: @selected_positive(
// CHECK: nn.thresholded_relu %x {alpha = 0.000000e+00 : f32}
// CHECK-NEXT: func.return
func.func @selected_positive(%x: tensor<?x4xf32, ["n"]>) -> tensor<?x4xf32, ["n"]> {
  %c0 = nn.constant dense<0.000000e+00> : tensor<f32>
  %v0 = nn.greater %x, %c0 : tensor<?x4xi1, ["n"]>
  %c1 = nn.constant dense<0.000000e+00> : tensor<f32>
  %v1 = nn.where %v0, %x, %c1 : tensor<?x4xf32, ["n"]>
  func.return %v1 : tensor<?x4xf32, ["n"]>
}

// -----

// CHECK-LABEL: @larger(
// CHECK: nn.prelu %x, %{{.*}}
// CHECK-NEXT: func.return
func.func @larger(%x: tensor<?x4xf32, ["n"]>) -> tensor<?x4xf32, ["n"]> {
  %c0 = nn.constant dense<[1.000000e-01, -2.000000e-01, 3.000000e-01, 4.000000e-01]> : tensor<4xf32>
  %v0 = nn.multiply %x, %c0 : tensor<?x4xf32, ["n"]>
  %v1 = nn.maximum %v0, %x : tensor<?x4xf32, ["n"]>
  func.return %v1 : tensor<?x4xf32, ["n"]>
}

// -----

// CHECK-LABEL: @larger_above_one(
// CHECK-NOT: nn.{{prelu|leaky_relu}}
func.func @larger_above_one(%x: tensor<?x4xf32, ["n"]>) -> tensor<?x4xf32, ["n"]> {
  %c0 = nn.constant dense<[1.000000e-01, 2.000000e-01, 3.000000e-01, 1.500000e+00]> : tensor<4xf32>
  %v0 = nn.multiply %x, %c0 : tensor<?x4xf32, ["n"]>
  // expected-remark @below {{a slope is above 1}}
  %v1 = nn.maximum %x, %v0 : tensor<?x4xf32, ["n"]>
  func.return %v1 : tensor<?x4xf32, ["n"]>
}

// -----

// CHECK-LABEL: @summed(
// CHECK: nn.prelu %x, %{{.*}}
// CHECK-NEXT: func.return
func.func @summed(%x: tensor<?x4xf32, ["n"]>) -> tensor<?x4xf32, ["n"]> {
  %c0 = nn.constant dense<0.000000e+00> : tensor<f32>
  %v0 = nn.maximum %c0, %x : tensor<?x4xf32, ["n"]>
  %c1 = nn.constant dense<[1.000000e-01, -2.000000e-01, 3.000000e-01, 4.000000e-01]> : tensor<4xf32>
  %c2 = nn.constant dense<0.000000e+00> : tensor<f32>
  %v1 = nn.minimum %c2, %x : tensor<?x4xf32, ["n"]>
  %v2 = nn.multiply %c1, %v1 : tensor<?x4xf32, ["n"]>
  %v3 = nn.add %v0, %v2 : tensor<?x4xf32, ["n"]>
  func.return %v3 : tensor<?x4xf32, ["n"]>
}

// -----

// CHECK-LABEL: @summed_relus(
// CHECK: nn.leaky_relu %x {negative_slope = 2.000000e-01 : f32}
// CHECK-NEXT: func.return
func.func @summed_relus(%x: tensor<?x4xf32, ["n"]>) -> tensor<?x4xf32, ["n"]> {
  %v0 = nn.relu %x : tensor<?x4xf32, ["n"]>
  %v1 = nn.negate %x : tensor<?x4xf32, ["n"]>
  %v2 = nn.relu %v1 : tensor<?x4xf32, ["n"]>
  %c0 = nn.constant dense<2.000000e-01> : tensor<f32>
  %v3 = nn.multiply %v2, %c0 : tensor<?x4xf32, ["n"]>
  %v4 = nn.subtract %v0, %v3 : tensor<?x4xf32, ["n"]>
  func.return %v4 : tensor<?x4xf32, ["n"]>
}

// -----

// CHECK-LABEL: @summed_with_abs(
// CHECK: nn.prelu %x, %{{.*}}
// CHECK-NEXT: func.return
func.func @summed_with_abs(%x: tensor<?x4xf32, ["n"]>) -> tensor<?x4xf32, ["n"]> {
  %v0 = nn.relu %x : tensor<?x4xf32, ["n"]>
  %c0 = nn.constant dense<[1.000000e-01, -2.000000e-01, 3.000000e-01, 4.000000e-01]> : tensor<4xf32>
  %v1 = nn.abs %x : tensor<?x4xf32, ["n"]>
  %v2 = nn.subtract %x, %v1 : tensor<?x4xf32, ["n"]>
  %v3 = nn.multiply %c0, %v2 : tensor<?x4xf32, ["n"]>
  %c1 = nn.constant dense<5.000000e-01> : tensor<f32>
  %v4 = nn.multiply %v3, %c1 : tensor<?x4xf32, ["n"]>
  %v5 = nn.add %v0, %v4 : tensor<?x4xf32, ["n"]>
  func.return %v5 : tensor<?x4xf32, ["n"]>
}

// -----

// CHECK-LABEL: @summed_part_in_use(
// CHECK-NOT: nn.{{prelu|leaky_relu}}
func.func @summed_part_in_use(%x: tensor<?x4xf32, ["n"]>) -> (tensor<?x4xf32, ["n"]>, tensor<?x4xf32, ["n"]>) {
  // expected-remark @below {{is also used by}}
  %v0 = nn.relu %x : tensor<?x4xf32, ["n"]>
  %c0 = nn.constant dense<[1.000000e-01, -2.000000e-01, 3.000000e-01, 4.000000e-01]> : tensor<4xf32>
  %c1 = nn.constant dense<0.000000e+00> : tensor<f32>
  %v1 = nn.minimum %x, %c1 : tensor<?x4xf32, ["n"]>
  %v2 = nn.multiply %c0, %v1 : tensor<?x4xf32, ["n"]>
  %v3 = nn.add %v0, %v2 : tensor<?x4xf32, ["n"]>
  func.return %v3, %v1 : tensor<?x4xf32, ["n"]>, tensor<?x4xf32, ["n"]>
}
