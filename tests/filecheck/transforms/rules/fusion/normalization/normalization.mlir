// RUN: planish-opt %s -p nn-fuse-normalizations --split-input-file --verify-diagnostics --remarks | filecheck %s

// CHECK-LABEL: @layer(
// CHECK: nn.layer_normalization %x, %{{.*}}, %{{.*}}
// CHECK-NEXT: func.return
func.func @layer(%x: tensor<?x3x4xf32, ["n"]>) -> tensor<?x3x4xf32, ["n"]> {
  %c0 = nn.constant dense<-1> : tensor<1xi64>
  %v0 = nn.reduce_mean %x, %c0 : tensor<?x3x1xf32, ["n"]>
  %v1 = nn.subtract %x, %v0 : tensor<?x3x4xf32, ["n"]>
  %c1 = nn.constant dense<2.000000e+00> : tensor<f32>
  %v2 = nn.power %v1, %c1 : tensor<?x3x4xf32, ["n"]>
  %c2 = nn.constant dense<-1> : tensor<1xi64>
  %v3 = nn.reduce_mean %v2, %c2 : tensor<?x3x1xf32, ["n"]>
  %c3 = nn.constant dense<1.000000e-05> : tensor<f32>
  %v4 = nn.add %v3, %c3 : tensor<?x3x1xf32, ["n"]>
  %v5 = nn.sqrt %v4 : tensor<?x3x1xf32, ["n"]>
  %v6 = nn.divide %v1, %v5 : tensor<?x3x4xf32, ["n"]>
  %c4 = nn.constant dense<[1.000000e-01, -2.000000e-01, 3.000000e-01, 4.000000e-01]> : tensor<4xf32>
  %v7 = nn.multiply %v6, %c4 : tensor<?x3x4xf32, ["n"]>
  %c5 = nn.constant dense<[1.000000e+00, 2.000000e+00, 3.000000e+00, 4.000000e+00]> : tensor<4xf32>
  %v8 = nn.add %v7, %c5 : tensor<?x3x4xf32, ["n"]>
  func.return %v8 : tensor<?x3x4xf32, ["n"]>
}

// -----

// CHECK-LABEL: @layer_without_parameters(
// CHECK: nn.layer_normalization %x, %{{.*}}
// CHECK-NEXT: func.return
func.func @layer_without_parameters(%x: tensor<?x3x4xf32, ["n"]>) -> tensor<?x3x4xf32, ["n"]> {
  %c0 = nn.constant dense<-1> : tensor<1xi64>
  %v0 = nn.reduce_mean %x, %c0 : tensor<?x3x1xf32, ["n"]>
  %v1 = nn.subtract %x, %v0 : tensor<?x3x4xf32, ["n"]>
  %c1 = nn.constant dense<2.000000e+00> : tensor<f32>
  %v2 = nn.power %v1, %c1 : tensor<?x3x4xf32, ["n"]>
  %c2 = nn.constant dense<-1> : tensor<1xi64>
  %v3 = nn.reduce_mean %v2, %c2 : tensor<?x3x1xf32, ["n"]>
  %c3 = nn.constant dense<1.000000e-05> : tensor<f32>
  %v4 = nn.add %v3, %c3 : tensor<?x3x1xf32, ["n"]>
  %v5 = nn.sqrt %v4 : tensor<?x3x1xf32, ["n"]>
  %v6 = nn.divide %v1, %v5 : tensor<?x3x4xf32, ["n"]>
  func.return %v6 : tensor<?x3x4xf32, ["n"]>
}

// -----

// CHECK-LABEL: @layer_of_two_axes(
// CHECK: nn.layer_normalization %x, %{{.*}} {axis = -2 : i64}
// CHECK-NEXT: func.return
func.func @layer_of_two_axes(%x: tensor<?x3x4xf32, ["n"]>) -> tensor<?x3x4xf32, ["n"]> {
  %c0 = nn.constant dense<[1, 2]> : tensor<2xi64>
  %v0 = nn.reduce_mean %x, %c0 : tensor<?x1x1xf32, ["n"]>
  %v1 = nn.subtract %x, %v0 : tensor<?x3x4xf32, ["n"]>
  %c1 = nn.constant dense<2.000000e+00> : tensor<f32>
  %v2 = nn.power %v1, %c1 : tensor<?x3x4xf32, ["n"]>
  %c2 = nn.constant dense<[1, 2]> : tensor<2xi64>
  %v3 = nn.reduce_mean %v2, %c2 : tensor<?x1x1xf32, ["n"]>
  %c3 = nn.constant dense<1.000000e-05> : tensor<f32>
  %v4 = nn.add %v3, %c3 : tensor<?x1x1xf32, ["n"]>
  %v5 = nn.sqrt %v4 : tensor<?x1x1xf32, ["n"]>
  %v6 = nn.divide %v1, %v5 : tensor<?x3x4xf32, ["n"]>
  func.return %v6 : tensor<?x3x4xf32, ["n"]>
}

// -----

// CHECK-LABEL: @layer_multiplied_out(
// CHECK: nn.layer_normalization %x, %{{.*}}, %{{.*}} {epsilon = 1.000000e-03 : f32}
// CHECK-NEXT: func.return
func.func @layer_multiplied_out(%x: tensor<?x3x4xf32, ["n"]>) -> tensor<?x3x4xf32, ["n"]> {
  %c0 = nn.constant dense<-1> : tensor<1xi64>
  %v0 = nn.reduce_mean %x, %c0 : tensor<?x3x1xf32, ["n"]>
  %v1 = nn.subtract %x, %v0 : tensor<?x3x4xf32, ["n"]>
  %v2 = nn.multiply %v1, %v1 : tensor<?x3x4xf32, ["n"]>
  %c1 = nn.constant dense<-1> : tensor<1xi64>
  %v3 = nn.reduce_mean %v2, %c1 : tensor<?x3x1xf32, ["n"]>
  %c2 = nn.constant dense<1.000000e-03> : tensor<f32>
  %v4 = nn.add %v3, %c2 : tensor<?x3x1xf32, ["n"]>
  %c3 = nn.constant dense<-5.000000e-01> : tensor<f32>
  %v5 = nn.power %v4, %c3 : tensor<?x3x1xf32, ["n"]>
  %c4 = nn.constant dense<[1.000000e-01, -2.000000e-01, 3.000000e-01, 4.000000e-01]> : tensor<4xf32>
  %v6 = nn.multiply %v5, %c4 : tensor<?x3x4xf32, ["n"]>
  %v7 = nn.multiply %x, %v6 : tensor<?x3x4xf32, ["n"]>
  %c5 = nn.constant dense<[1.000000e+00, 2.000000e+00, 3.000000e+00, 4.000000e+00]> : tensor<4xf32>
  %v8 = nn.multiply %v0, %v6 : tensor<?x3x4xf32, ["n"]>
  %v9 = nn.subtract %c5, %v8 : tensor<?x3x4xf32, ["n"]>
  %v10 = nn.add %v7, %v9 : tensor<?x3x4xf32, ["n"]>
  func.return %v10 : tensor<?x3x4xf32, ["n"]>
}

// -----

// CHECK-LABEL: @layer_from_moments(
// CHECK: nn.layer_normalization %x, %{{.*}} {epsilon = 1.000000e-02 : f32}
// CHECK-NEXT: func.return
func.func @layer_from_moments(%x: tensor<?x3x4xf32, ["n"]>) -> tensor<?x3x4xf32, ["n"]> {
  %c0 = nn.constant dense<-1> : tensor<1xi64>
  %v0 = nn.reduce_mean %x, %c0 : tensor<?x3x1xf32, ["n"]>
  %v1 = nn.subtract %x, %v0 : tensor<?x3x4xf32, ["n"]>
  %v2 = nn.multiply %x, %x : tensor<?x3x4xf32, ["n"]>
  %c1 = nn.constant dense<-1> : tensor<1xi64>
  %v3 = nn.reduce_mean %v2, %c1 : tensor<?x3x1xf32, ["n"]>
  %v4 = nn.multiply %v0, %v0 : tensor<?x3x1xf32, ["n"]>
  %v5 = nn.subtract %v3, %v4 : tensor<?x3x1xf32, ["n"]>
  %c2 = nn.constant dense<1.000000e-02> : tensor<f32>
  %v6 = nn.add %v5, %c2 : tensor<?x3x1xf32, ["n"]>
  %v7 = nn.sqrt %v6 : tensor<?x3x1xf32, ["n"]>
  %v8 = nn.divide %v1, %v7 : tensor<?x3x4xf32, ["n"]>
  func.return %v8 : tensor<?x3x4xf32, ["n"]>
}

// -----

// CHECK-LABEL: @layer_unbiased_from_sums(
// CHECK: nn.layer_normalization %x, %{{.*}} {epsilon = 7.500000e-03 : f32}
// CHECK-NEXT: func.return
func.func @layer_unbiased_from_sums(%x: tensor<?x3x4xf32, ["n"]>) -> tensor<?x3x4xf32, ["n"]> {
  %c0 = nn.constant dense<-1> : tensor<1xi64>
  %v0 = nn.reduce_sum %x, %c0 : tensor<?x3x1xf32, ["n"]>
  %c1 = nn.constant dense<4.000000e+00> : tensor<f32>
  %v1 = nn.divide %v0, %c1 : tensor<?x3x1xf32, ["n"]>
  %v2 = nn.subtract %x, %v1 : tensor<?x3x4xf32, ["n"]>
  %v3 = nn.multiply %v2, %v2 : tensor<?x3x4xf32, ["n"]>
  %c2 = nn.constant dense<-1> : tensor<1xi64>
  %v4 = nn.reduce_sum %v3, %c2 : tensor<?x3x1xf32, ["n"]>
  %c3 = nn.constant dense<3.000000e+00> : tensor<f32>
  %v5 = nn.divide %v4, %c3 : tensor<?x3x1xf32, ["n"]>
  %c4 = nn.constant dense<1.000000e-02> : tensor<f32>
  %v6 = nn.add %v5, %c4 : tensor<?x3x1xf32, ["n"]>
  %v7 = nn.sqrt %v6 : tensor<?x3x1xf32, ["n"]>
  %v8 = nn.divide %v2, %v7 : tensor<?x3x4xf32, ["n"]>
  func.return %v8 : tensor<?x3x4xf32, ["n"]>
}

// -----

// CHECK-LABEL: @layer_keeps_shared_mean(
// CHECK: nn.reduce_mean %x, %{{.*}}
// CHECK: nn.subtract %x, %{{.*}}
// CHECK: nn.layer_normalization %x, %{{.*}}
// CHECK-NEXT: func.return
func.func @layer_keeps_shared_mean(%x: tensor<?x3x4xf32, ["n"]>) -> (tensor<?x3x4xf32, ["n"]>, tensor<?x3x4xf32, ["n"]>) {
  %c0 = nn.constant dense<-1> : tensor<1xi64>
  %v0 = nn.reduce_mean %x, %c0 : tensor<?x3x1xf32, ["n"]>
  %v1 = nn.subtract %x, %v0 : tensor<?x3x4xf32, ["n"]>
  %v2 = nn.multiply %v1, %v1 : tensor<?x3x4xf32, ["n"]>
  %c1 = nn.constant dense<-1> : tensor<1xi64>
  %v3 = nn.reduce_mean %v2, %c1 : tensor<?x3x1xf32, ["n"]>
  %c2 = nn.constant dense<1.000000e-05> : tensor<f32>
  %v4 = nn.add %v3, %c2 : tensor<?x3x1xf32, ["n"]>
  %v5 = nn.sqrt %v4 : tensor<?x3x1xf32, ["n"]>
  %v6 = nn.divide %v1, %v5 : tensor<?x3x4xf32, ["n"]>
  func.return %v6, %v1 : tensor<?x3x4xf32, ["n"]>, tensor<?x3x4xf32, ["n"]>
}

// -----

// CHECK-LABEL: @variance_in_use(
// CHECK-NOT: _normalization
func.func @variance_in_use(%x: tensor<?x3x4xf32, ["n"]>) -> (tensor<?x3x4xf32, ["n"]>, tensor<?x3x1xf32, ["n"]>) {
  %c0 = nn.constant dense<-1> : tensor<1xi64>
  %v0 = nn.reduce_mean %x, %c0 : tensor<?x3x1xf32, ["n"]>
  %v1 = nn.subtract %x, %v0 : tensor<?x3x4xf32, ["n"]>
  %v2 = nn.multiply %v1, %v1 : tensor<?x3x4xf32, ["n"]>
  %c1 = nn.constant dense<-1> : tensor<1xi64>
  %v3 = nn.reduce_mean %v2, %c1 : tensor<?x3x1xf32, ["n"]>
  %c2 = nn.constant dense<1.000000e-05> : tensor<f32>
  %v4 = nn.add %v3, %c2 : tensor<?x3x1xf32, ["n"]>
  // expected-remark @below {{is also used by}}
  %v5 = nn.sqrt %v4 : tensor<?x3x1xf32, ["n"]>
  %v6 = nn.divide %v1, %v5 : tensor<?x3x4xf32, ["n"]>
  func.return %v6, %v3 : tensor<?x3x4xf32, ["n"]>, tensor<?x3x1xf32, ["n"]>
}

// -----

// CHECK-LABEL: @epsilon_outside_the_root(
// CHECK-NOT: _normalization
func.func @epsilon_outside_the_root(%x: tensor<?x3x4xf32, ["n"]>) -> tensor<?x3x4xf32, ["n"]> {
  %c0 = nn.constant dense<-1> : tensor<1xi64>
  %v0 = nn.reduce_mean %x, %c0 : tensor<?x3x1xf32, ["n"]>
  %v1 = nn.subtract %x, %v0 : tensor<?x3x4xf32, ["n"]>
  %v2 = nn.multiply %v1, %v1 : tensor<?x3x4xf32, ["n"]>
  %c1 = nn.constant dense<-1> : tensor<1xi64>
  %v3 = nn.reduce_mean %v2, %c1 : tensor<?x3x1xf32, ["n"]>
  // expected-remark @below {{the ops around it do not compute (x - mean(x))}}
  %v4 = nn.sqrt %v3 : tensor<?x3x1xf32, ["n"]>
  %c2 = nn.constant dense<1.000000e-02> : tensor<f32>
  %v5 = nn.add %v4, %c2 : tensor<?x3x1xf32, ["n"]>
  %v6 = nn.divide %v1, %v5 : tensor<?x3x4xf32, ["n"]>
  func.return %v6 : tensor<?x3x4xf32, ["n"]>
}

// -----

// CHECK-LABEL: @negative_epsilon(
// CHECK-NOT: _normalization
func.func @negative_epsilon(%x: tensor<?x3x4xf32, ["n"]>) -> tensor<?x3x4xf32, ["n"]> {
  %c0 = nn.constant dense<-1> : tensor<1xi64>
  %v0 = nn.reduce_mean %x, %c0 : tensor<?x3x1xf32, ["n"]>
  %v1 = nn.subtract %x, %v0 : tensor<?x3x4xf32, ["n"]>
  %c1 = nn.constant dense<2.000000e+00> : tensor<f32>
  %v2 = nn.power %v1, %c1 : tensor<?x3x4xf32, ["n"]>
  %c2 = nn.constant dense<-1> : tensor<1xi64>
  %v3 = nn.reduce_mean %v2, %c2 : tensor<?x3x1xf32, ["n"]>
  %c3 = nn.constant dense<-1.000000e-02> : tensor<f32>
  %v4 = nn.add %v3, %c3 : tensor<?x3x1xf32, ["n"]>
  // expected-remark @below {{the ops around it do not compute (x - mean(x))}}
  %v5 = nn.sqrt %v4 : tensor<?x3x1xf32, ["n"]>
  %v6 = nn.divide %v1, %v5 : tensor<?x3x4xf32, ["n"]>
  func.return %v6 : tensor<?x3x4xf32, ["n"]>
}

// -----

// CHECK-LABEL: @middle_axis(
// CHECK-NOT: _normalization
func.func @middle_axis(%x: tensor<?x3x4xf32, ["n"]>) -> tensor<?x3x4xf32, ["n"]> {
  %c0 = nn.constant dense<1> : tensor<1xi64>
  %v0 = nn.reduce_mean %x, %c0 : tensor<?x1x4xf32, ["n"]>
  %v1 = nn.subtract %x, %v0 : tensor<?x3x4xf32, ["n"]>
  %c1 = nn.constant dense<2.000000e+00> : tensor<f32>
  %v2 = nn.power %v1, %c1 : tensor<?x3x4xf32, ["n"]>
  %c2 = nn.constant dense<1> : tensor<1xi64>
  %v3 = nn.reduce_mean %v2, %c2 : tensor<?x1x4xf32, ["n"]>
  %c3 = nn.constant dense<1.000000e-05> : tensor<f32>
  %v4 = nn.add %v3, %c3 : tensor<?x1x4xf32, ["n"]>
  // expected-remark @below {{does not normalise the last axes}}
  %v5 = nn.sqrt %v4 : tensor<?x1x4xf32, ["n"]>
  %v6 = nn.divide %v1, %v5 : tensor<?x3x4xf32, ["n"]>
  func.return %v6 : tensor<?x3x4xf32, ["n"]>
}

// -----

// CHECK-LABEL: @dynamic_axis(
// CHECK-NOT: _normalization
func.func @dynamic_axis(%x: tensor<?x?xf32, ["n", "m"]>) -> tensor<?x?xf32, ["n", "m"]> {
  %c0 = nn.constant dense<-1> : tensor<1xi64>
  %v0 = nn.reduce_mean %x, %c0 : tensor<?x1xf32, ["n"]>
  %v1 = nn.subtract %x, %v0 : tensor<?x?xf32, ["n", "m"]>
  %c1 = nn.constant dense<2.000000e+00> : tensor<f32>
  %v2 = nn.power %v1, %c1 : tensor<?x?xf32, ["n", "m"]>
  %c2 = nn.constant dense<-1> : tensor<1xi64>
  %v3 = nn.reduce_mean %v2, %c2 : tensor<?x1xf32, ["n"]>
  %c3 = nn.constant dense<1.000000e-05> : tensor<f32>
  %v4 = nn.add %v3, %c3 : tensor<?x1xf32, ["n"]>
  // expected-remark @below {{there can be no scale}}
  %v5 = nn.sqrt %v4 : tensor<?x1xf32, ["n"]>
  %v6 = nn.divide %v1, %v5 : tensor<?x?xf32, ["n", "m"]>
  func.return %v6 : tensor<?x?xf32, ["n", "m"]>
}

// -----

// CHECK-LABEL: @double(
// CHECK-NOT: _normalization
func.func @double(%x: tensor<?x4xf64, ["n"]>) -> tensor<?x4xf64, ["n"]> {
  %c0 = nn.constant dense<-1> : tensor<1xi64>
  %v0 = nn.reduce_mean %x, %c0 : tensor<?x1xf64, ["n"]>
  %v1 = nn.subtract %x, %v0 : tensor<?x4xf64, ["n"]>
  %c1 = nn.constant dense<2.000000e+00> : tensor<f64>
  %v2 = nn.power %v1, %c1 : tensor<?x4xf64, ["n"]>
  %c2 = nn.constant dense<-1> : tensor<1xi64>
  %v3 = nn.reduce_mean %v2, %c2 : tensor<?x1xf64, ["n"]>
  %c3 = nn.constant dense<1.000000e-05> : tensor<f64>
  %v4 = nn.add %v3, %c3 : tensor<?x1xf64, ["n"]>
  // expected-remark @below {{not made for f64}}
  %v5 = nn.sqrt %v4 : tensor<?x1xf64, ["n"]>
  %v6 = nn.divide %v1, %v5 : tensor<?x4xf64, ["n"]>
  func.return %v6 : tensor<?x4xf64, ["n"]>
}

// -----

// CHECK-LABEL: @mean_along_another_axis(
// CHECK: nn.reduce_mean %x, %{{.*}}
// CHECK: nn.subtract %x, %{{.*}}
// CHECK: nn.rms_normalization %{{.*}}, %{{.*}}
// CHECK-NEXT: func.return
func.func @mean_along_another_axis(%x: tensor<?x3x4xf32, ["n"]>) -> tensor<?x3x4xf32, ["n"]> {
  %c0 = nn.constant dense<1> : tensor<1xi64>
  %v0 = nn.reduce_mean %x, %c0 : tensor<?x1x4xf32, ["n"]>
  %v1 = nn.subtract %x, %v0 : tensor<?x3x4xf32, ["n"]>
  %c1 = nn.constant dense<2.000000e+00> : tensor<f32>
  %v2 = nn.power %v1, %c1 : tensor<?x3x4xf32, ["n"]>
  %c2 = nn.constant dense<2> : tensor<1xi64>
  %v3 = nn.reduce_mean %v2, %c2 : tensor<?x3x1xf32, ["n"]>
  %c3 = nn.constant dense<1.000000e-05> : tensor<f32>
  %v4 = nn.add %v3, %c3 : tensor<?x3x1xf32, ["n"]>
  %v5 = nn.sqrt %v4 : tensor<?x3x1xf32, ["n"]>
  %v6 = nn.divide %v1, %v5 : tensor<?x3x4xf32, ["n"]>
  func.return %v6 : tensor<?x3x4xf32, ["n"]>
}

// -----

// CHECK-LABEL: @rms(
// CHECK: nn.rms_normalization %x, %{{.*}} {epsilon = 1.000000e-06 : f32}
// CHECK-NEXT: func.return
func.func @rms(%x: tensor<?x3x4xf32, ["n"]>) -> tensor<?x3x4xf32, ["n"]> {
  %c0 = nn.constant dense<[1.000000e-01, -2.000000e-01, 3.000000e-01, 4.000000e-01]> : tensor<4xf32>
  %c1 = nn.constant dense<2.000000e+00> : tensor<f32>
  %v0 = nn.power %x, %c1 : tensor<?x3x4xf32, ["n"]>
  %c2 = nn.constant dense<-1> : tensor<1xi64>
  %v1 = nn.reduce_mean %v0, %c2 : tensor<?x3x1xf32, ["n"]>
  %c3 = nn.constant dense<1.000000e-06> : tensor<f32>
  %v2 = nn.add %v1, %c3 : tensor<?x3x1xf32, ["n"]>
  %v3 = nn.sqrt %v2 : tensor<?x3x1xf32, ["n"]>
  %v4 = nn.reciprocal %v3 : tensor<?x3x1xf32, ["n"]>
  %v5 = nn.multiply %x, %v4 : tensor<?x3x4xf32, ["n"]>
  %v6 = nn.multiply %c0, %v5 : tensor<?x3x4xf32, ["n"]>
  func.return %v6 : tensor<?x3x4xf32, ["n"]>
}

// -----

// CHECK-LABEL: @rms_between_casts(
// CHECK: nn.rms_normalization %x, %{{.*}} {epsilon = 1.000000e-06 : f32}
// CHECK-NEXT: func.return
func.func @rms_between_casts(%x: tensor<?x4xf16, ["n"]>) -> tensor<?x4xf16, ["n"]> {
  %c0 = nn.constant dense<[1.000000e+00, 2.000000e+00, 3.000000e+00, 4.000000e+00]> : tensor<4xf16>
  %v0 = nn.cast %x {to = f32} : tensor<?x4xf32, ["n"]>
  %c1 = nn.constant dense<2.000000e+00> : tensor<f32>
  %v1 = nn.power %v0, %c1 : tensor<?x4xf32, ["n"]>
  %c2 = nn.constant dense<-1> : tensor<1xi64>
  %v2 = nn.reduce_mean %v1, %c2 : tensor<?x1xf32, ["n"]>
  %c3 = nn.constant dense<1.000000e-06> : tensor<f32>
  %v3 = nn.add %v2, %c3 : tensor<?x1xf32, ["n"]>
  %v4 = nn.sqrt %v3 : tensor<?x1xf32, ["n"]>
  %v5 = nn.reciprocal %v4 : tensor<?x1xf32, ["n"]>
  %v6 = nn.multiply %v0, %v5 : tensor<?x4xf32, ["n"]>
  %v7 = nn.cast %v6 {to = f16} : tensor<?x4xf16, ["n"]>
  %v8 = nn.multiply %c0, %v7 : tensor<?x4xf16, ["n"]>
  func.return %v8 : tensor<?x4xf16, ["n"]>
}

// -----

// CHECK-LABEL: @rms_scaled_between_casts(
// CHECK: nn.cast %x {to = f32}
// CHECK: nn.rms_normalization %{{.*}}, %{{.*}} {epsilon = 1.000000e-06 : f32}
// CHECK: nn.cast %{{.*}} {to = f16}
// CHECK-NEXT: func.return
func.func @rms_scaled_between_casts(%x: tensor<?x4xf16, ["n"]>) -> tensor<?x4xf16, ["n"]> {
  %v0 = nn.cast %x {to = f32} : tensor<?x4xf32, ["n"]>
  %c0 = nn.constant dense<2.000000e+00> : tensor<f32>
  %v1 = nn.power %v0, %c0 : tensor<?x4xf32, ["n"]>
  %c1 = nn.constant dense<-1> : tensor<1xi64>
  %v2 = nn.reduce_mean %v1, %c1 : tensor<?x1xf32, ["n"]>
  %c2 = nn.constant dense<1.000000e-06> : tensor<f32>
  %v3 = nn.add %v2, %c2 : tensor<?x1xf32, ["n"]>
  %v4 = nn.sqrt %v3 : tensor<?x1xf32, ["n"]>
  %v5 = nn.reciprocal %v4 : tensor<?x1xf32, ["n"]>
  %v6 = nn.multiply %v0, %v5 : tensor<?x4xf32, ["n"]>
  %c3 = nn.constant dense<[1.000000e-01, -2.000000e-01, 3.000000e-01, 4.000000e-01]> : tensor<4xf32>
  %v7 = nn.multiply %v6, %c3 : tensor<?x4xf32, ["n"]>
  // expected-remark @below {{the scale would lose precision}}
  %v8 = nn.cast %v7 {to = f16} : tensor<?x4xf16, ["n"]>
  func.return %v8 : tensor<?x4xf16, ["n"]>
}

// -----

// CHECK-LABEL: @instance(
// CHECK: nn.instance_normalization %x, %{{.*}}, %{{.*}}
// CHECK-NEXT: func.return
func.func @instance(%x: tensor<?x3x4xf32, ["n"]>) -> tensor<?x3x4xf32, ["n"]> {
  %c0 = nn.constant dense<-1> : tensor<1xi64>
  %v0 = nn.reduce_mean %x, %c0 : tensor<?x3x1xf32, ["n"]>
  %v1 = nn.subtract %x, %v0 : tensor<?x3x4xf32, ["n"]>
  %c1 = nn.constant dense<2.000000e+00> : tensor<f32>
  %v2 = nn.power %v1, %c1 : tensor<?x3x4xf32, ["n"]>
  %c2 = nn.constant dense<-1> : tensor<1xi64>
  %v3 = nn.reduce_mean %v2, %c2 : tensor<?x3x1xf32, ["n"]>
  %c3 = nn.constant dense<1.000000e-05> : tensor<f32>
  %v4 = nn.add %v3, %c3 : tensor<?x3x1xf32, ["n"]>
  %v5 = nn.sqrt %v4 : tensor<?x3x1xf32, ["n"]>
  %v6 = nn.divide %v1, %v5 : tensor<?x3x4xf32, ["n"]>
  %c4 = nn.constant dense<[[1.500000e+00], [2.000000e+00], [-3.000000e+00]]> : tensor<3x1xf32>
  %v7 = nn.multiply %v6, %c4 : tensor<?x3x4xf32, ["n"]>
  %c5 = nn.constant dense<[[1.500000e+00], [2.000000e+00], [-3.000000e+00]]> : tensor<3x1xf32>
  %v8 = nn.add %v7, %c5 : tensor<?x3x4xf32, ["n"]>
  func.return %v8 : tensor<?x3x4xf32, ["n"]>
}

// -----

// CHECK-LABEL: @instance_of_dynamic_size(
// CHECK: nn.instance_normalization %x, %{{.*}}, %{{.*}}
// CHECK-NEXT: func.return
func.func @instance_of_dynamic_size(%x: tensor<?x3x?x?xf32, ["n", "h", "w"]>) -> tensor<?x3x?x?xf32, ["n", "h", "w"]> {
  %c0 = nn.constant dense<[2, 3]> : tensor<2xi64>
  %v0 = nn.reduce_mean %x, %c0 : tensor<?x3x1x1xf32, ["n"]>
  %v1 = nn.subtract %x, %v0 : tensor<?x3x?x?xf32, ["n", "h", "w"]>
  %c1 = nn.constant dense<2.000000e+00> : tensor<f32>
  %v2 = nn.power %v1, %c1 : tensor<?x3x?x?xf32, ["n", "h", "w"]>
  %c2 = nn.constant dense<[2, 3]> : tensor<2xi64>
  %v3 = nn.reduce_mean %v2, %c2 : tensor<?x3x1x1xf32, ["n"]>
  %c3 = nn.constant dense<1.000000e-05> : tensor<f32>
  %v4 = nn.add %v3, %c3 : tensor<?x3x1x1xf32, ["n"]>
  %v5 = nn.sqrt %v4 : tensor<?x3x1x1xf32, ["n"]>
  %v6 = nn.divide %v1, %v5 : tensor<?x3x?x?xf32, ["n", "h", "w"]>
  func.return %v6 : tensor<?x3x?x?xf32, ["n", "h", "w"]>
}

// -----

// Merging duplicates then leaves one reshape and one split.
// CHECK-LABEL: @instance_with_computed_parameters(
// CHECK: nn.reshape %h, %{{.*}}
// CHECK: nn.split %{{.*}}, %{{.*}}
// CHECK: nn.add %{{.*}}, %{{.*}}
// CHECK: nn.reshape %h, %{{.*}}
// CHECK: nn.split %{{.*}}, %{{.*}}
// CHECK: nn.instance_normalization %x, %{{.*}}, %{{.*}}
// CHECK-NEXT: func.return
func.func @instance_with_computed_parameters(%x: tensor<?x3x?xf32, ["n", "t"]>, %h: tensor<1x6xf32>) -> tensor<?x3x?xf32, ["n", "t"]> {
  %c0 = nn.constant dense<2> : tensor<1xi64>
  %v0 = nn.unsqueeze %h, %c0 : tensor<1x6x1xf32>
  %c1 = nn.constant dense<3> : tensor<2xi64>
  %v1, %v2 = nn.split %v0, %c1 {axis = 1 : i64} : tensor<1x3x1xf32>, tensor<1x3x1xf32>
  %c2 = nn.constant dense<1.000000e+00> : tensor<f32>
  %v3 = nn.add %v1, %c2 : tensor<1x3x1xf32>
  %c3 = nn.constant dense<-1> : tensor<1xi64>
  %v4 = nn.reduce_mean %x, %c3 : tensor<?x3x1xf32, ["n"]>
  %v5 = nn.subtract %x, %v4 : tensor<?x3x?xf32, ["n", "t"]>
  %c4 = nn.constant dense<2.000000e+00> : tensor<f32>
  %v6 = nn.power %v5, %c4 : tensor<?x3x?xf32, ["n", "t"]>
  %c5 = nn.constant dense<-1> : tensor<1xi64>
  %v7 = nn.reduce_mean %v6, %c5 : tensor<?x3x1xf32, ["n"]>
  %c6 = nn.constant dense<1.000000e-05> : tensor<f32>
  %v8 = nn.add %v7, %c6 : tensor<?x3x1xf32, ["n"]>
  %v9 = nn.sqrt %v8 : tensor<?x3x1xf32, ["n"]>
  %v10 = nn.divide %v5, %v9 : tensor<?x3x?xf32, ["n", "t"]>
  %v11 = nn.multiply %v3, %v10 : tensor<?x3x?xf32, ["n", "t"]>
  %v12 = nn.add %v11, %v2 : tensor<?x3x?xf32, ["n", "t"]>
  func.return %v12 : tensor<?x3x?xf32, ["n", "t"]>
}

// -----

// CHECK-LABEL: @instance_times_a_mask(
// CHECK: nn.instance_normalization %x, %{{.*}}, %{{.*}}
// CHECK: nn.multiply %{{.*}}, %mask
// CHECK-NEXT: func.return
func.func @instance_times_a_mask(%x: tensor<?x3x?xf32, ["n", "t"]>, %mask: tensor<?x1x?xf32, ["n", "t"]>) -> tensor<?x3x?xf32, ["n", "t"]> {
  %c0 = nn.constant dense<-1> : tensor<1xi64>
  %v0 = nn.reduce_mean %x, %c0 : tensor<?x3x1xf32, ["n"]>
  %v1 = nn.subtract %x, %v0 : tensor<?x3x?xf32, ["n", "t"]>
  %c1 = nn.constant dense<2.000000e+00> : tensor<f32>
  %v2 = nn.power %v1, %c1 : tensor<?x3x?xf32, ["n", "t"]>
  %c2 = nn.constant dense<-1> : tensor<1xi64>
  %v3 = nn.reduce_mean %v2, %c2 : tensor<?x3x1xf32, ["n"]>
  %c3 = nn.constant dense<1.000000e-05> : tensor<f32>
  %v4 = nn.add %v3, %c3 : tensor<?x3x1xf32, ["n"]>
  %v5 = nn.sqrt %v4 : tensor<?x3x1xf32, ["n"]>
  %v6 = nn.divide %v1, %v5 : tensor<?x3x?xf32, ["n", "t"]>
  %v7 = nn.multiply %v6, %mask : tensor<?x3x?xf32, ["n", "t"]>
  func.return %v7 : tensor<?x3x?xf32, ["n", "t"]>
}

// -----

// CHECK-LABEL: @scale_for_each_sample(
// CHECK: nn.instance_normalization %x, %{{.*}}, %{{.*}}
// CHECK: nn.multiply %{{.*}}, %g
// CHECK-NEXT: func.return
func.func @scale_for_each_sample(%x: tensor<2x3x?xf32, ["t"]>, %g: tensor<2x3x1xf32>) -> tensor<2x3x?xf32, ["t"]> {
  %c0 = nn.constant dense<-1> : tensor<1xi64>
  %v0 = nn.reduce_mean %x, %c0 : tensor<2x3x1xf32>
  %v1 = nn.subtract %x, %v0 : tensor<2x3x?xf32, ["t"]>
  %c1 = nn.constant dense<2.000000e+00> : tensor<f32>
  %v2 = nn.power %v1, %c1 : tensor<2x3x?xf32, ["t"]>
  %c2 = nn.constant dense<-1> : tensor<1xi64>
  %v3 = nn.reduce_mean %v2, %c2 : tensor<2x3x1xf32>
  %c3 = nn.constant dense<1.000000e-05> : tensor<f32>
  %v4 = nn.add %v3, %c3 : tensor<2x3x1xf32>
  %v5 = nn.sqrt %v4 : tensor<2x3x1xf32>
  %v6 = nn.divide %v1, %v5 : tensor<2x3x?xf32, ["t"]>
  %v7 = nn.multiply %v6, %g : tensor<2x3x?xf32, ["t"]>
  func.return %v7 : tensor<2x3x?xf32, ["t"]>
}

// -----

// CHECK-LABEL: @bias_for_each_row(
// CHECK: nn.layer_normalization %x, %{{.*}}
// CHECK: nn.add %{{.*}}, %y
// CHECK-NEXT: func.return
func.func @bias_for_each_row(%x: tensor<?x4xf32, ["n"]>, %y: tensor<?x1xf32, ["n"]>) -> tensor<?x4xf32, ["n"]> {
  %c0 = nn.constant dense<-1> : tensor<1xi64>
  %v0 = nn.reduce_mean %x, %c0 : tensor<?x1xf32, ["n"]>
  %v1 = nn.subtract %x, %v0 : tensor<?x4xf32, ["n"]>
  %c1 = nn.constant dense<2.000000e+00> : tensor<f32>
  %v2 = nn.power %v1, %c1 : tensor<?x4xf32, ["n"]>
  %c2 = nn.constant dense<-1> : tensor<1xi64>
  %v3 = nn.reduce_mean %v2, %c2 : tensor<?x1xf32, ["n"]>
  %c3 = nn.constant dense<1.000000e-05> : tensor<f32>
  %v4 = nn.add %v3, %c3 : tensor<?x1xf32, ["n"]>
  %v5 = nn.sqrt %v4 : tensor<?x1xf32, ["n"]>
  %v6 = nn.divide %v1, %v5 : tensor<?x4xf32, ["n"]>
  %v7 = nn.add %v6, %y : tensor<?x4xf32, ["n"]>
  func.return %v7 : tensor<?x4xf32, ["n"]>
}

// -----

// CHECK-LABEL: @second_scale(
// CHECK: nn.layer_normalization %x, %{{.*}}, %{{.*}}
// CHECK-NEXT: func.return
func.func @second_scale(%x: tensor<?x4xf32, ["n"]>) -> tensor<?x4xf32, ["n"]> {
  %c0 = nn.constant dense<[1.000000e-01, -2.000000e-01, 3.000000e-01, 4.000000e-01]> : tensor<4xf32>
  %c1 = nn.constant dense<[1.000000e+00, 2.000000e+00, 3.000000e+00, 4.000000e+00]> : tensor<4xf32>
  %v0 = nn.layer_normalization %x, %c0, %c1 : tensor<?x4xf32, ["n"]>
  %c2 = nn.constant dense<2.000000e+00> : tensor<f32>
  %v1 = nn.multiply %v0, %c2 : tensor<?x4xf32, ["n"]>
  func.return %v1 : tensor<?x4xf32, ["n"]>
}

// -----

// CHECK-LABEL: @scale_of_shared_result(
// CHECK: nn.layer_normalization %x, %{{.*}}, %{{.*}}
// CHECK: nn.multiply %{{.*}}, %{{.*}}
// CHECK-NEXT: func.return
func.func @scale_of_shared_result(%x: tensor<?x4xf32, ["n"]>) -> (tensor<?x4xf32, ["n"]>, tensor<?x4xf32, ["n"]>) {
  %c0 = nn.constant dense<[1.000000e-01, -2.000000e-01, 3.000000e-01, 4.000000e-01]> : tensor<4xf32>
  %c1 = nn.constant dense<[1.000000e+00, 2.000000e+00, 3.000000e+00, 4.000000e+00]> : tensor<4xf32>
  %v0 = nn.layer_normalization %x, %c0, %c1 : tensor<?x4xf32, ["n"]>
  %c2 = nn.constant dense<2.000000e+00> : tensor<f32>
  // expected-remark @below {{is also used by}}
  %v1 = nn.multiply %v0, %c2 : tensor<?x4xf32, ["n"]>
  func.return %v1, %v0 : tensor<?x4xf32, ["n"]>, tensor<?x4xf32, ["n"]>
}

// -----

// CHECK-LABEL: @scale_overflows(
// CHECK: nn.layer_normalization %x, %{{.*}}
// CHECK: nn.multiply %{{.*}}, %{{.*}}
// CHECK-NEXT: func.return
func.func @scale_overflows(%x: tensor<?x4xf32, ["n"]>) -> tensor<?x4xf32, ["n"]> {
  %c0 = nn.constant dense<[1.000000e+00, 2.000000e+00, 3.000000e+00, 4.000000e+00]> : tensor<4xf32>
  %v0 = nn.layer_normalization %x, %c0 : tensor<?x4xf32, ["n"]>
  %c1 = nn.constant dense<3.000000e+38> : tensor<f32>
  // expected-remark @below {{would not be finite}}
  %v1 = nn.multiply %v0, %c1 : tensor<?x4xf32, ["n"]>
  func.return %v1 : tensor<?x4xf32, ["n"]>
}

// -----

// CHECK-LABEL: @group(
// CHECK: nn.group_normalization %x, %{{.*}}, %{{.*}} {num_groups = 2 : i64}
// CHECK-NEXT: func.return
func.func @group(%x: tensor<2x4x3xf32>) -> tensor<2x4x3xf32> {
  %c0 = nn.constant dense<[2, 2, -1]> : tensor<3xi64>
  %v0 = nn.reshape %x, %c0 : tensor<2x2x6xf32>
  %c1 = nn.constant dense<1.000000e+00> : tensor<2xf32>
  %c2 = nn.constant dense<0.000000e+00> : tensor<2xf32>
  %v1 = nn.instance_normalization %v0, %c1, %c2 : tensor<2x2x6xf32>
  %c3 = nn.constant dense<[2, 4, 3]> : tensor<3xi64>
  %v2 = nn.reshape %v1, %c3 : tensor<2x4x3xf32>
  %c4 = nn.constant dense<[[1.000000e+00], [2.000000e+00], [3.000000e+00], [4.000000e+00]]> : tensor<4x1xf32>
  %v3 = nn.multiply %v2, %c4 : tensor<2x4x3xf32>
  func.return %v3 : tensor<2x4x3xf32>
}

// -----

// CHECK-LABEL: @group_spelled_out(
// CHECK: nn.group_normalization %x, %{{.*}}, %{{.*}} {num_groups = 2 : i64}
// CHECK-NEXT: func.return
func.func @group_spelled_out(%x: tensor<2x4x3xf32>) -> tensor<2x4x3xf32> {
  %c0 = nn.constant dense<[2, 2, 6]> : tensor<3xi64>
  %v0 = nn.reshape %x, %c0 : tensor<2x2x6xf32>
  %c1 = nn.constant dense<-1> : tensor<1xi64>
  %v1 = nn.reduce_mean %v0, %c1 : tensor<2x2x1xf32>
  %v2 = nn.subtract %v0, %v1 : tensor<2x2x6xf32>
  %c2 = nn.constant dense<2.000000e+00> : tensor<f32>
  %v3 = nn.power %v2, %c2 : tensor<2x2x6xf32>
  %c3 = nn.constant dense<-1> : tensor<1xi64>
  %v4 = nn.reduce_mean %v3, %c3 : tensor<2x2x1xf32>
  %c4 = nn.constant dense<1.000000e-05> : tensor<f32>
  %v5 = nn.add %v4, %c4 : tensor<2x2x1xf32>
  %v6 = nn.sqrt %v5 : tensor<2x2x1xf32>
  %v7 = nn.divide %v2, %v6 : tensor<2x2x6xf32>
  %c5 = nn.constant dense<[2, 4, 3]> : tensor<3xi64>
  %v8 = nn.reshape %v7, %c5 : tensor<2x4x3xf32>
  func.return %v8 : tensor<2x4x3xf32>
}

// -----

// CHECK-LABEL: @group_of_one_channel(
// CHECK: nn.instance_normalization %x, %{{.*}}, %{{.*}}
// CHECK-NEXT: func.return
func.func @group_of_one_channel(%x: tensor<2x4x3xf32>) -> tensor<2x4x3xf32> {
  %c0 = nn.constant dense<[2, 4, -1]> : tensor<3xi64>
  %v0 = nn.reshape %x, %c0 : tensor<2x4x3xf32>
  %c1 = nn.constant dense<1.000000e+00> : tensor<4xf32>
  %c2 = nn.constant dense<0.000000e+00> : tensor<4xf32>
  %v1 = nn.instance_normalization %v0, %c1, %c2 : tensor<2x4x3xf32>
  %c3 = nn.constant dense<[2, 4, 3]> : tensor<3xi64>
  %v2 = nn.reshape %v1, %c3 : tensor<2x4x3xf32>
  func.return %v2 : tensor<2x4x3xf32>
}

// -----

// CHECK-LABEL: @group_across_samples(
// CHECK-NOT: nn.group_normalization
func.func @group_across_samples(%x: tensor<2x4x3xf32>) -> tensor<2x4x3xf32> {
  %c0 = nn.constant dense<[1, 2, -1]> : tensor<3xi64>
  %v0 = nn.reshape %x, %c0 : tensor<1x2x12xf32>
  %c1 = nn.constant dense<1.000000e+00> : tensor<2xf32>
  %c2 = nn.constant dense<0.000000e+00> : tensor<2xf32>
  %v1 = nn.instance_normalization %v0, %c1, %c2 : tensor<1x2x12xf32>
  %c3 = nn.constant dense<[2, 4, 3]> : tensor<3xi64>
  %v2 = nn.reshape %v1, %c3 : tensor<2x4x3xf32>
  func.return %v2 : tensor<2x4x3xf32>
}

// -----

// CHECK-LABEL: @group_splits_a_channel(
// CHECK-NOT: nn.group_normalization
func.func @group_splits_a_channel(%x: tensor<2x4x3xf32>) -> tensor<2x4x3xf32> {
  %c0 = nn.constant dense<[2, 3, -1]> : tensor<3xi64>
  %v0 = nn.reshape %x, %c0 : tensor<2x3x4xf32>
  %c1 = nn.constant dense<1.000000e+00> : tensor<3xf32>
  %c2 = nn.constant dense<0.000000e+00> : tensor<3xf32>
  %v1 = nn.instance_normalization %v0, %c1, %c2 : tensor<2x3x4xf32>
  %c3 = nn.constant dense<[2, 4, 3]> : tensor<3xi64>
  %v2 = nn.reshape %v1, %c3 : tensor<2x4x3xf32>
  func.return %v2 : tensor<2x4x3xf32>
}

// -----

// CHECK-LABEL: @group_may_be_empty(
// CHECK-NOT: nn.group_normalization
func.func @group_may_be_empty(%x: tensor<?x4x3xf32, ["n"]>) -> tensor<?x4x3xf32, ["n"]> {
  %c0 = nn.constant dense<[0, 2, 6]> : tensor<3xi64>
  %v0 = nn.reshape %x, %c0 : tensor<?x2x6xf32, ["n"]>
  %c1 = nn.constant dense<1.000000e+00> : tensor<2xf32>
  %c2 = nn.constant dense<0.000000e+00> : tensor<2xf32>
  %v1 = nn.instance_normalization %v0, %c1, %c2 : tensor<?x2x6xf32, ["n"]>
  %c3 = nn.constant dense<[0, 4, 3]> : tensor<3xi64>
  // expected-remark @below {{n may be 0}}
  %v2 = nn.reshape %v1, %c3 : tensor<?x4x3xf32, ["n"]>
  func.return %v2 : tensor<?x4x3xf32, ["n"]>
}

// -----

// CHECK-LABEL: @means_by_pooling(
// CHECK: nn.layer_normalization %x
// CHECK-NEXT: func.return
func.func @means_by_pooling(%x: tensor<?x?x4xf32, ["b", "s"]>) -> tensor<?x?x4xf32, ["b", "s"]> {
  %v0 = nn.global_average_pool %x : tensor<?x?x1xf32, ["b", "s"]>
  %v1 = nn.subtract %x, %v0 : tensor<?x?x4xf32, ["b", "s"]>
  %v2 = nn.multiply %v1, %v1 : tensor<?x?x4xf32, ["b", "s"]>
  %v3 = nn.global_average_pool %v2 : tensor<?x?x1xf32, ["b", "s"]>
  %v4 = nn.constant dense<1.000000e-03> : tensor<f32>
  %v5 = nn.add %v3, %v4 : tensor<?x?x1xf32, ["b", "s"]>
  %v6 = nn.sqrt %v5 : tensor<?x?x1xf32, ["b", "s"]>
  %v7 = nn.divide %v1, %v6 : tensor<?x?x4xf32, ["b", "s"]>
  func.return %v7 : tensor<?x?x4xf32, ["b", "s"]>
}

// -----

// CHECK-LABEL: @clamped_moments(
// CHECK: nn.layer_normalization %x
// CHECK-NEXT: func.return
func.func @clamped_moments(%x: tensor<?x?x4xf32, ["b", "s"]>) -> tensor<?x?x4xf32, ["b", "s"]> {
  %v0 = nn.constant dense<-1> : tensor<1xi64>
  %v1 = nn.reduce_mean %x, %v0 : tensor<?x?x1xf32, ["b", "s"]>
  %v2 = nn.subtract %x, %v1 : tensor<?x?x4xf32, ["b", "s"]>
  %v3 = nn.multiply %x, %x : tensor<?x?x4xf32, ["b", "s"]>
  %v4 = nn.constant dense<-1> : tensor<1xi64>
  %v5 = nn.reduce_mean %v3, %v4 : tensor<?x?x1xf32, ["b", "s"]>
  %v6 = nn.multiply %v1, %v1 : tensor<?x?x1xf32, ["b", "s"]>
  %v7 = nn.subtract %v5, %v6 : tensor<?x?x1xf32, ["b", "s"]>
  %v8 = nn.constant dense<0.000000e+00> : tensor<f32>
  %v9 = nn.maximum %v7, %v8 : tensor<?x?x1xf32, ["b", "s"]>
  %v10 = nn.constant dense<1.000000e-03> : tensor<f32>
  %v11 = nn.add %v9, %v10 : tensor<?x?x1xf32, ["b", "s"]>
  %v12 = nn.sqrt %v11 : tensor<?x?x1xf32, ["b", "s"]>
  %v13 = nn.divide %v2, %v12 : tensor<?x?x4xf32, ["b", "s"]>
  func.return %v13 : tensor<?x?x4xf32, ["b", "s"]>
}

// -----

// CHECK-LABEL: @clamped_moments_of_the_centred(
// CHECK: nn.layer_normalization %x
// CHECK-NEXT: func.return
func.func @clamped_moments_of_the_centred(%x: tensor<?x?x4xf32, ["b", "s"]>) -> tensor<?x?x4xf32, ["b", "s"]> {
  %v0 = nn.global_average_pool %x : tensor<?x?x1xf32, ["b", "s"]>
  %v1 = nn.subtract %x, %v0 : tensor<?x?x4xf32, ["b", "s"]>
  %v2 = nn.multiply %v1, %v1 : tensor<?x?x4xf32, ["b", "s"]>
  %v3 = nn.global_average_pool %v2 : tensor<?x?x1xf32, ["b", "s"]>
  %v4 = nn.global_average_pool %v1 : tensor<?x?x1xf32, ["b", "s"]>
  %v5 = nn.multiply %v4, %v4 : tensor<?x?x1xf32, ["b", "s"]>
  %v6 = nn.subtract %v3, %v5 : tensor<?x?x1xf32, ["b", "s"]>
  %v7 = nn.relu %v6 : tensor<?x?x1xf32, ["b", "s"]>
  %v8 = nn.constant dense<1.000000e-03> : tensor<f32>
  %v9 = nn.add %v7, %v8 : tensor<?x?x1xf32, ["b", "s"]>
  %v10 = nn.sqrt %v9 : tensor<?x?x1xf32, ["b", "s"]>
  %v11 = nn.divide %v1, %v10 : tensor<?x?x4xf32, ["b", "s"]>
  func.return %v11 : tensor<?x?x4xf32, ["b", "s"]>
}

// -----

// CHECK-LABEL: @variance_clamped_above_zero(
// CHECK-NOT: normalization
func.func @variance_clamped_above_zero(%x: tensor<?x?x4xf32, ["b", "s"]>) -> tensor<?x?x4xf32, ["b", "s"]> {
  %v0 = nn.constant dense<-1> : tensor<1xi64>
  %v1 = nn.reduce_mean %x, %v0 : tensor<?x?x1xf32, ["b", "s"]>
  %v2 = nn.subtract %x, %v1 : tensor<?x?x4xf32, ["b", "s"]>
  %v3 = nn.multiply %v2, %v2 : tensor<?x?x4xf32, ["b", "s"]>
  %v4 = nn.constant dense<-1> : tensor<1xi64>
  %v5 = nn.reduce_mean %v3, %v4 : tensor<?x?x1xf32, ["b", "s"]>
  %v6 = nn.constant dense<5.000000e-01> : tensor<f32>
  %v7 = nn.maximum %v5, %v6 : tensor<?x?x1xf32, ["b", "s"]>
  %v8 = nn.constant dense<1.000000e-03> : tensor<f32>
  %v9 = nn.add %v7, %v8 : tensor<?x?x1xf32, ["b", "s"]>
  %v10 = nn.sqrt %v9 : tensor<?x?x1xf32, ["b", "s"]>
  %v11 = nn.divide %v2, %v10 : tensor<?x?x4xf32, ["b", "s"]>
  func.return %v11 : tensor<?x?x4xf32, ["b", "s"]>
}

// -----

// CHECK-LABEL: @variance_shifted_in_the_clamp(
// CHECK-NOT: normalization
func.func @variance_shifted_in_the_clamp(%x: tensor<?x?x4xf32, ["b", "s"]>) -> tensor<?x?x4xf32, ["b", "s"]> {
  %v0 = nn.constant dense<-1> : tensor<1xi64>
  %v1 = nn.reduce_mean %x, %v0 : tensor<?x?x1xf32, ["b", "s"]>
  %v2 = nn.subtract %x, %v1 : tensor<?x?x4xf32, ["b", "s"]>
  %v3 = nn.multiply %v2, %v2 : tensor<?x?x4xf32, ["b", "s"]>
  %v4 = nn.constant dense<-1> : tensor<1xi64>
  %v5 = nn.reduce_mean %v3, %v4 : tensor<?x?x1xf32, ["b", "s"]>
  %v6 = nn.constant dense<5.000000e-04> : tensor<f32>
  %v7 = nn.subtract %v5, %v6 : tensor<?x?x1xf32, ["b", "s"]>
  %v8 = nn.relu %v7 : tensor<?x?x1xf32, ["b", "s"]>
  %v9 = nn.constant dense<1.000000e-03> : tensor<f32>
  %v10 = nn.add %v8, %v9 : tensor<?x?x1xf32, ["b", "s"]>
  %v11 = nn.sqrt %v10 : tensor<?x?x1xf32, ["b", "s"]>
  %v12 = nn.divide %v2, %v11 : tensor<?x?x4xf32, ["b", "s"]>
  func.return %v12 : tensor<?x?x4xf32, ["b", "s"]>
}
