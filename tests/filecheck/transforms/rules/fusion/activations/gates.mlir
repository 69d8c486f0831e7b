// RUN: planish-opt %s -p nn-fuse-activations --split-input-file --verify-diagnostics --remarks | filecheck %s

// CHECK-LABEL: @gelu(
// CHECK: nn.gelu %x
// CHECK-NEXT: func.return
func.func @gelu(%x: tensor<?x4xf32, ["n"]>) -> tensor<?x4xf32, ["n"]> {
  %c0 = nn.constant dense<1.4142135e+00> : tensor<f32>
  %v0 = nn.divide %x, %c0 : tensor<?x4xf32, ["n"]>
  %v1 = nn.erf %v0 : tensor<?x4xf32, ["n"]>
  %c1 = nn.constant dense<1.000000e+00> : tensor<f32>
  %v2 = nn.add %v1, %c1 : tensor<?x4xf32, ["n"]>
  %v3 = nn.multiply %x, %v2 : tensor<?x4xf32, ["n"]>
  %c2 = nn.constant dense<5.000000e-01> : tensor<f32>
  %v4 = nn.multiply %v3, %c2 : tensor<?x4xf32, ["n"]>
  func.return %v4 : tensor<?x4xf32, ["n"]>
}

// -----

// CHECK-LABEL: @gelu_half_first(
// CHECK: nn.gelu %x
// CHECK-NEXT: func.return
func.func @gelu_half_first(%x: tensor<?x4xf32, ["n"]>) -> tensor<?x4xf32, ["n"]> {
  %c0 = nn.constant dense<5.000000e-01> : tensor<f32>
  %v0 = nn.multiply %c0, %x : tensor<?x4xf32, ["n"]>
  %c1 = nn.constant dense<7.0710677e-01> : tensor<f32>
  %v1 = nn.multiply %x, %c1 : tensor<?x4xf32, ["n"]>
  %v2 = nn.erf %v1 : tensor<?x4xf32, ["n"]>
  %c2 = nn.constant dense<1.000000e+00> : tensor<f32>
  %v3 = nn.add %c2, %v2 : tensor<?x4xf32, ["n"]>
  %v4 = nn.multiply %v0, %v3 : tensor<?x4xf32, ["n"]>
  func.return %v4 : tensor<?x4xf32, ["n"]>
}

// -----

// CHECK-LABEL: @gelu_multiplied_out(
// CHECK: nn.gelu %x
// CHECK-NEXT: func.return
func.func @gelu_multiplied_out(%x: tensor<?x4xf32, ["n"]>) -> tensor<?x4xf32, ["n"]> {
  %c0 = nn.constant dense<5.000000e-01> : tensor<f32>
  %v0 = nn.multiply %x, %c0 : tensor<?x4xf32, ["n"]>
  %c1 = nn.constant dense<1.4142135e+00> : tensor<f32>
  %v1 = nn.divide %x, %c1 : tensor<?x4xf32, ["n"]>
  %v2 = nn.erf %v1 : tensor<?x4xf32, ["n"]>
  %v3 = nn.multiply %v0, %v2 : tensor<?x4xf32, ["n"]>
  %v4 = nn.add %v0, %v3 : tensor<?x4xf32, ["n"]>
  func.return %v4 : tensor<?x4xf32, ["n"]>
}

// -----

// CHECK-LABEL: @gelu_f16(
// CHECK: nn.gelu %x
// CHECK-NEXT: func.return
func.func @gelu_f16(%x: tensor<?x4xf16, ["n"]>) -> tensor<?x4xf16, ["n"]> {
  %c0 = nn.constant dense<1.414062e+00> : tensor<f16>
  %v0 = nn.divide %x, %c0 : tensor<?x4xf16, ["n"]>
  %v1 = nn.erf %v0 : tensor<?x4xf16, ["n"]>
  %c1 = nn.constant dense<1.000000e+00> : tensor<f16>
  %v2 = nn.add %v1, %c1 : tensor<?x4xf16, ["n"]>
  %c2 = nn.constant dense<5.000000e-01> : tensor<f16>
  %v3 = nn.multiply %v2, %c2 : tensor<?x4xf16, ["n"]>
  %v4 = nn.multiply %x, %v3 : tensor<?x4xf16, ["n"]>
  func.return %v4 : tensor<?x4xf16, ["n"]>
}

// -----

// CHECK-LABEL: @gelu_among_other_factors(
// CHECK: nn.gelu %x
// CHECK: nn.multiply %{{.*}}, %up
// CHECK-NEXT: func.return
func.func @gelu_among_other_factors(%x: tensor<?x4xf32, ["n"]>, %up: tensor<?x4xf32, ["n"]>) -> tensor<?x4xf32, ["n"]> {
  %c0 = nn.constant dense<1.4142135e+00> : tensor<f32>
  %v0 = nn.divide %x, %c0 : tensor<?x4xf32, ["n"]>
  %v1 = nn.erf %v0 : tensor<?x4xf32, ["n"]>
  %c1 = nn.constant dense<1.000000e+00> : tensor<f32>
  %v2 = nn.add %v1, %c1 : tensor<?x4xf32, ["n"]>
  %v3 = nn.multiply %x, %v2 : tensor<?x4xf32, ["n"]>
  %v4 = nn.multiply %v3, %up : tensor<?x4xf32, ["n"]>
  %c2 = nn.constant dense<5.000000e-01> : tensor<f32>
  %v5 = nn.multiply %v4, %c2 : tensor<?x4xf32, ["n"]>
  func.return %v5 : tensor<?x4xf32, ["n"]>
}

// -----

// CHECK-LABEL: @gelu_of_a_product(
// CHECK: nn.multiply %x, %{{.*}}
// CHECK: nn.gelu %{{.*}}
// CHECK-NEXT: func.return
func.func @gelu_of_a_product(%x: tensor<?x4xf32, ["n"]>) -> tensor<?x4xf32, ["n"]> {
  %c0 = nn.constant dense<3.000000e+00> : tensor<f32>
  %v0 = nn.multiply %x, %c0 : tensor<?x4xf32, ["n"]>
  %c1 = nn.constant dense<1.4142135e+00> : tensor<f32>
  %v1 = nn.divide %v0, %c1 : tensor<?x4xf32, ["n"]>
  %v2 = nn.erf %v1 : tensor<?x4xf32, ["n"]>
  %c2 = nn.constant dense<1.000000e+00> : tensor<f32>
  %v3 = nn.add %v2, %c2 : tensor<?x4xf32, ["n"]>
  %v4 = nn.multiply %v0, %v3 : tensor<?x4xf32, ["n"]>
  %c3 = nn.constant dense<5.000000e-01> : tensor<f32>
  %v5 = nn.multiply %v4, %c3 : tensor<?x4xf32, ["n"]>
  func.return %v5 : tensor<?x4xf32, ["n"]>
}

// -----

// CHECK-LABEL: @gelu_tanh(
// CHECK: nn.gelu %x {approximate = "tanh"}
// CHECK-NEXT: func.return
func.func @gelu_tanh(%x: tensor<?x4xf32, ["n"]>) -> tensor<?x4xf32, ["n"]> {
  %c0 = nn.constant dense<5.000000e-01> : tensor<f32>
  %v0 = nn.multiply %x, %c0 : tensor<?x4xf32, ["n"]>
  %c1 = nn.constant dense<3.000000e+00> : tensor<f32>
  %v1 = nn.power %x, %c1 : tensor<?x4xf32, ["n"]>
  %c2 = nn.constant dense<4.471500e-02> : tensor<f32>
  %v2 = nn.multiply %v1, %c2 : tensor<?x4xf32, ["n"]>
  %v3 = nn.add %x, %v2 : tensor<?x4xf32, ["n"]>
  %c3 = nn.constant dense<7.978846e-01> : tensor<f32>
  %v4 = nn.multiply %v3, %c3 : tensor<?x4xf32, ["n"]>
  %v5 = nn.tanh %v4 : tensor<?x4xf32, ["n"]>
  %c4 = nn.constant dense<1.000000e+00> : tensor<f32>
  %v6 = nn.add %v5, %c4 : tensor<?x4xf32, ["n"]>
  %v7 = nn.multiply %v0, %v6 : tensor<?x4xf32, ["n"]>
  func.return %v7 : tensor<?x4xf32, ["n"]>
}

// -----

// CHECK-LABEL: @gelu_tanh_factored(
// CHECK: nn.gelu %x {approximate = "tanh"}
// CHECK-NEXT: func.return
func.func @gelu_tanh_factored(%x: tensor<?x4xf32, ["n"]>) -> tensor<?x4xf32, ["n"]> {
  %c0 = nn.constant dense<5.000000e-01> : tensor<f32>
  %v0 = nn.multiply %x, %c0 : tensor<?x4xf32, ["n"]>
  %c1 = nn.constant dense<7.978846e-01> : tensor<f32>
  %v1 = nn.multiply %x, %c1 : tensor<?x4xf32, ["n"]>
  %c2 = nn.constant dense<4.471500e-02> : tensor<f32>
  %v2 = nn.multiply %x, %c2 : tensor<?x4xf32, ["n"]>
  %v3 = nn.multiply %v2, %x : tensor<?x4xf32, ["n"]>
  %c3 = nn.constant dense<1.000000e+00> : tensor<f32>
  %v4 = nn.add %c3, %v3 : tensor<?x4xf32, ["n"]>
  %v5 = nn.multiply %v1, %v4 : tensor<?x4xf32, ["n"]>
  %v6 = nn.tanh %v5 : tensor<?x4xf32, ["n"]>
  %c4 = nn.constant dense<1.000000e+00> : tensor<f32>
  %v7 = nn.add %c4, %v6 : tensor<?x4xf32, ["n"]>
  %v8 = nn.multiply %v0, %v7 : tensor<?x4xf32, ["n"]>
  func.return %v8 : tensor<?x4xf32, ["n"]>
}

// -----

// CHECK-LABEL: @gelu_near_miss(
// CHECK-NOT: nn.{{gelu|hard_|swish|mish}}
func.func @gelu_near_miss(%x: tensor<?x4xf32, ["n"]>) -> tensor<?x4xf32, ["n"]> {
  %c0 = nn.constant dense<1.414000e+00> : tensor<f32>
  %v0 = nn.divide %x, %c0 : tensor<?x4xf32, ["n"]>
  // expected-remark @below {{its argument is not x / sqrt(2)}}
  %v1 = nn.erf %v0 : tensor<?x4xf32, ["n"]>
  %c1 = nn.constant dense<1.000000e+00> : tensor<f32>
  %v2 = nn.add %v1, %c1 : tensor<?x4xf32, ["n"]>
  %v3 = nn.multiply %x, %v2 : tensor<?x4xf32, ["n"]>
  %c2 = nn.constant dense<5.000000e-01> : tensor<f32>
  %v4 = nn.multiply %v3, %c2 : tensor<?x4xf32, ["n"]>
  func.return %v4 : tensor<?x4xf32, ["n"]>
}

// -----

// CHECK-LABEL: @gelu_of_another_value(
// CHECK-NOT: nn.{{gelu|hard_|swish|mish}}
func.func @gelu_of_another_value(%x: tensor<?x4xf32, ["n"]>, %y: tensor<?x4xf32, ["n"]>) -> tensor<?x4xf32, ["n"]> {
  %c0 = nn.constant dense<1.4142135e+00> : tensor<f32>
  %v0 = nn.divide %x, %c0 : tensor<?x4xf32, ["n"]>
  // expected-remark @below {{do not just add 1 and multiply by x}}
  %v1 = nn.erf %v0 : tensor<?x4xf32, ["n"]>
  %c1 = nn.constant dense<1.000000e+00> : tensor<f32>
  %v2 = nn.add %v1, %c1 : tensor<?x4xf32, ["n"]>
  %v3 = nn.multiply %y, %v2 : tensor<?x4xf32, ["n"]>
  %c2 = nn.constant dense<5.000000e-01> : tensor<f32>
  %v4 = nn.multiply %v3, %c2 : tensor<?x4xf32, ["n"]>
  func.return %v4 : tensor<?x4xf32, ["n"]>
}

// -----

// CHECK-LABEL: @gelu_widened(
// CHECK-NOT: nn.{{gelu|hard_|swish|mish}}
func.func @gelu_widened(%x: tensor<?x4xf32, ["n"]>) -> tensor<1x?x4xf32, ["n"]> {
  %c0 = nn.constant dense<1.4142135e+00> : tensor<f32>
  %v0 = nn.divide %x, %c0 : tensor<?x4xf32, ["n"]>
  // expected-remark @below {{do not just add 1 and multiply by x}}
  %v1 = nn.erf %v0 : tensor<?x4xf32, ["n"]>
  %c1 = nn.constant dense<1.000000e+00> : tensor<1x1x1xf32>
  %v2 = nn.add %v1, %c1 : tensor<1x?x4xf32, ["n"]>
  %v3 = nn.multiply %x, %v2 : tensor<1x?x4xf32, ["n"]>
  %c2 = nn.constant dense<5.000000e-01> : tensor<f32>
  %v4 = nn.multiply %v3, %c2 : tensor<1x?x4xf32, ["n"]>
  func.return %v4 : tensor<1x?x4xf32, ["n"]>
}

// -----

// CHECK-LABEL: @gelu_gate_in_use(
// CHECK-NOT: nn.{{gelu|hard_|swish|mish}}
func.func @gelu_gate_in_use(%x: tensor<?x4xf32, ["n"]>) -> (tensor<?x4xf32, ["n"]>, tensor<?x4xf32, ["n"]>) {
  %c0 = nn.constant dense<1.4142135e+00> : tensor<f32>
  %v0 = nn.divide %x, %c0 : tensor<?x4xf32, ["n"]>
  // expected-remark @below {{is also used by}}
  %v1 = nn.erf %v0 : tensor<?x4xf32, ["n"]>
  %c1 = nn.constant dense<1.000000e+00> : tensor<f32>
  %v2 = nn.add %v1, %c1 : tensor<?x4xf32, ["n"]>
  %v3 = nn.multiply %x, %v2 : tensor<?x4xf32, ["n"]>
  %c2 = nn.constant dense<5.000000e-01> : tensor<f32>
  %v4 = nn.multiply %v3, %c2 : tensor<?x4xf32, ["n"]>
  func.return %v4, %v2 : tensor<?x4xf32, ["n"]>, tensor<?x4xf32, ["n"]>
}

// -----

// CHECK-LABEL: @gelu_f64(
// CHECK-NOT: nn.{{gelu|hard_|swish|mish}}
func.func @gelu_f64(%x: tensor<?x4xf64, ["n"]>) -> tensor<?x4xf64, ["n"]> {
  %c0 = nn.constant dense<1.4142135623730951e+00> : tensor<f64>
  %v0 = nn.divide %x, %c0 : tensor<?x4xf64, ["n"]>
  // expected-remark @below {{ONNX Runtime has no Gelu for float64}}
  %v1 = nn.erf %v0 : tensor<?x4xf64, ["n"]>
  %c1 = nn.constant dense<1.000000e+00> : tensor<f64>
  %v2 = nn.add %v1, %c1 : tensor<?x4xf64, ["n"]>
  %v3 = nn.multiply %x, %v2 : tensor<?x4xf64, ["n"]>
  %c2 = nn.constant dense<5.000000e-01> : tensor<f64>
  %v4 = nn.multiply %v3, %c2 : tensor<?x4xf64, ["n"]>
  func.return %v4 : tensor<?x4xf64, ["n"]>
}

// -----

// CHECK-LABEL: @hard_sigmoid(
// CHECK: nn.hard_sigmoid %x {alpha = 0.166666672 : f32}
// CHECK-NEXT: func.return
func.func @hard_sigmoid(%x: tensor<?x4xf32, ["n"]>) -> tensor<?x4xf32, ["n"]> {
  %c0 = nn.constant dense<3.000000e+00> : tensor<f32>
  %v0 = nn.add %x, %c0 : tensor<?x4xf32, ["n"]>
  %c1 = nn.constant dense<0.000000e+00> : tensor<f32>
  %c2 = nn.constant dense<6.000000e+00> : tensor<f32>
  %v1 = nn.clip %v0, %c1, %c2 : tensor<?x4xf32, ["n"]>
  %c3 = nn.constant dense<6.000000e+00> : tensor<f32>
  %v2 = nn.divide %v1, %c3 : tensor<?x4xf32, ["n"]>
  func.return %v2 : tensor<?x4xf32, ["n"]>
}

// -----

// CHECK-LABEL: @hard_sigmoid_clipped_last(
// CHECK: nn.hard_sigmoid %x {alpha = 2.500000e-01 : f32}
// CHECK-NEXT: func.return
func.func @hard_sigmoid_clipped_last(%x: tensor<?x4xf32, ["n"]>) -> tensor<?x4xf32, ["n"]> {
  %c0 = nn.constant dense<2.500000e-01> : tensor<f32>
  %v0 = nn.multiply %x, %c0 : tensor<?x4xf32, ["n"]>
  %c1 = nn.constant dense<5.000000e-01> : tensor<f32>
  %v1 = nn.add %v0, %c1 : tensor<?x4xf32, ["n"]>
  %c2 = nn.constant dense<0.000000e+00> : tensor<f32>
  %c3 = nn.constant dense<1.000000e+00> : tensor<f32>
  %v2 = nn.clip %v1, %c2, %c3 : tensor<?x4xf32, ["n"]>
  func.return %v2 : tensor<?x4xf32, ["n"]>
}

// -----

// CHECK-LABEL: @hard_sigmoid_keeps_shared_sum(
// CHECK: nn.add %x, %{{.*}}
// CHECK: nn.hard_sigmoid %{{.*}} {alpha = 0.166666672 : f32, beta = 0.000000e+00 : f32}
// CHECK-NEXT: func.return
func.func @hard_sigmoid_keeps_shared_sum(%x: tensor<?x4xf32, ["n"]>) -> (tensor<?x4xf32, ["n"]>, tensor<?x4xf32, ["n"]>) {
  %c0 = nn.constant dense<3.000000e+00> : tensor<f32>
  %v0 = nn.add %x, %c0 : tensor<?x4xf32, ["n"]>
  %c1 = nn.constant dense<0.000000e+00> : tensor<f32>
  %c2 = nn.constant dense<6.000000e+00> : tensor<f32>
  %v1 = nn.clip %v0, %c1, %c2 : tensor<?x4xf32, ["n"]>
  %c3 = nn.constant dense<6.000000e+00> : tensor<f32>
  %v2 = nn.divide %v1, %c3 : tensor<?x4xf32, ["n"]>
  func.return %v2, %v0 : tensor<?x4xf32, ["n"]>, tensor<?x4xf32, ["n"]>
}

// -----

// CHECK-LABEL: @clip_alone(
// CHECK-NOT: nn.{{gelu|hard_|swish|mish}}
func.func @clip_alone(%x: tensor<?x4xf32, ["n"]>) -> tensor<?x4xf32, ["n"]> {
  %c0 = nn.constant dense<0.000000e+00> : tensor<f32>
  %c1 = nn.constant dense<1.000000e+00> : tensor<f32>
  %v0 = nn.clip %x, %c0, %c1 : tensor<?x4xf32, ["n"]>
  func.return %v0 : tensor<?x4xf32, ["n"]>
}

// -----

// CHECK-LABEL: @clip_not_scaled_to_one(
// CHECK-NOT: nn.{{gelu|hard_|swish|mish}}
func.func @clip_not_scaled_to_one(%x: tensor<?x4xf32, ["n"]>) -> tensor<?x4xf32, ["n"]> {
  %c0 = nn.constant dense<3.000000e+00> : tensor<f32>
  %v0 = nn.add %x, %c0 : tensor<?x4xf32, ["n"]>
  %c1 = nn.constant dense<0.000000e+00> : tensor<f32>
  %c2 = nn.constant dense<6.000000e+00> : tensor<f32>
  %v1 = nn.clip %v0, %c1, %c2 : tensor<?x4xf32, ["n"]>
  %c3 = nn.constant dense<5.000000e+00> : tensor<f32>
  %v2 = nn.divide %v1, %c3 : tensor<?x4xf32, ["n"]>
  func.return %v2 : tensor<?x4xf32, ["n"]>
}

// -----

// CHECK-LABEL: @hard_swish(
// CHECK: nn.hard_swish %x
// CHECK-NEXT: func.return
func.func @hard_swish(%x: tensor<?x4xf32, ["n"]>) -> tensor<?x4xf32, ["n"]> {
  %c0 = nn.constant dense<3.000000e+00> : tensor<f32>
  %v0 = nn.add %x, %c0 : tensor<?x4xf32, ["n"]>
  %c1 = nn.constant dense<0.000000e+00> : tensor<f32>
  %c2 = nn.constant dense<6.000000e+00> : tensor<f32>
  %v1 = nn.clip %v0, %c1, %c2 : tensor<?x4xf32, ["n"]>
  %v2 = nn.multiply %x, %v1 : tensor<?x4xf32, ["n"]>
  %c3 = nn.constant dense<6.000000e+00> : tensor<f32>
  %v3 = nn.divide %v2, %c3 : tensor<?x4xf32, ["n"]>
  func.return %v3 : tensor<?x4xf32, ["n"]>
}

// -----

// CHECK-LABEL: @swish(
// CHECK: nn.swish %x
// CHECK-NEXT: func.return
func.func @swish(%x: tensor<?x4xf32, ["n"]>) -> tensor<?x4xf32, ["n"]> {
  %v0 = nn.sigmoid %x : tensor<?x4xf32, ["n"]>
  %v1 = nn.multiply %v0, %x : tensor<?x4xf32, ["n"]>
  func.return %v1 : tensor<?x4xf32, ["n"]>
}

// -----

// CHECK-LABEL: @swish_with_alpha(
// CHECK: nn.swish %x {alpha = 1.702000e+00 : f32}
// CHECK-NEXT: func.return
func.func @swish_with_alpha(%x: tensor<?x4xf32, ["n"]>) -> tensor<?x4xf32, ["n"]> {
  %c0 = nn.constant dense<1.702000e+00> : tensor<f32>
  %v0 = nn.multiply %x, %c0 : tensor<?x4xf32, ["n"]>
  %v1 = nn.sigmoid %v0 : tensor<?x4xf32, ["n"]>
  %v2 = nn.multiply %x, %v1 : tensor<?x4xf32, ["n"]>
  func.return %v2 : tensor<?x4xf32, ["n"]>
}

// -----

// CHECK-LABEL: @swish_shifted(
// CHECK-NOT: nn.{{gelu|hard_|swish|mish}}
func.func @swish_shifted(%x: tensor<?x4xf32, ["n"]>) -> tensor<?x4xf32, ["n"]> {
  %c0 = nn.constant dense<1.000000e+00> : tensor<f32>
  %v0 = nn.add %x, %c0 : tensor<?x4xf32, ["n"]>
  %v1 = nn.sigmoid %v0 : tensor<?x4xf32, ["n"]>
  %v2 = nn.multiply %x, %v1 : tensor<?x4xf32, ["n"]>
  func.return %v2 : tensor<?x4xf32, ["n"]>
}

// -----

// CHECK-LABEL: @mish(
// CHECK: nn.mish %x
// CHECK-NEXT: func.return
func.func @mish(%x: tensor<?x4xf32, ["n"]>) -> tensor<?x4xf32, ["n"]> {
  %v0 = nn.exp %x : tensor<?x4xf32, ["n"]>
  %c0 = nn.constant dense<1.000000e+00> : tensor<f32>
  %v1 = nn.add %v0, %c0 : tensor<?x4xf32, ["n"]>
  %v2 = nn.log %v1 : tensor<?x4xf32, ["n"]>
  %v3 = nn.tanh %v2 : tensor<?x4xf32, ["n"]>
  %v4 = nn.multiply %x, %v3 : tensor<?x4xf32, ["n"]>
  func.return %v4 : tensor<?x4xf32, ["n"]>
}

// -----

// CHECK-LABEL: @mish_with_threshold(
// CHECK: nn.mish %x
// CHECK-NEXT: func.return
func.func @mish_with_threshold(%x: tensor<?x4xf32, ["n"]>) -> tensor<?x4xf32, ["n"]> {
  %c0 = nn.constant dense<2.000000e+01> : tensor<f32>
  %v0 = nn.greater %x, %c0 : tensor<?x4xi1, ["n"]>
  %v1 = nn.softplus %x : tensor<?x4xf32, ["n"]>
  %v2 = nn.where %v0, %x, %v1 : tensor<?x4xf32, ["n"]>
  %v3 = nn.tanh %v2 : tensor<?x4xf32, ["n"]>
  %v4 = nn.multiply %x, %v3 : tensor<?x4xf32, ["n"]>
  func.return %v4 : tensor<?x4xf32, ["n"]>
}

// -----

// CHECK-LABEL: @mish_with_low_threshold(
// CHECK-NOT: nn.{{gelu|hard_|swish|mish}}
func.func @mish_with_low_threshold(%x: tensor<?x4xf32, ["n"]>) -> tensor<?x4xf32, ["n"]> {
  %c0 = nn.constant dense<2.000000e+00> : tensor<f32>
  %v0 = nn.greater %x, %c0 : tensor<?x4xi1, ["n"]>
  %v1 = nn.softplus %x : tensor<?x4xf32, ["n"]>
  %v2 = nn.where %v0, %x, %v1 : tensor<?x4xf32, ["n"]>
  %v3 = nn.tanh %v2 : tensor<?x4xf32, ["n"]>
  %v4 = nn.multiply %x, %v3 : tensor<?x4xf32, ["n"]>
  func.return %v4 : tensor<?x4xf32, ["n"]>
}

// -----

// CHECK-LABEL: @hard_swish_of_another_slope(
// CHECK-NOT: nn.hard_swish
func.func @hard_swish_of_another_slope(%x: tensor<?x4xf32, ["n"]>) -> tensor<?x4xf32, ["n"]> {
  %v0 = nn.hard_sigmoid %x : tensor<?x4xf32, ["n"]>
  %v1 = nn.multiply %x, %v0 : tensor<?x4xf32, ["n"]>
  func.return %v1 : tensor<?x4xf32, ["n"]>
}

// -----

// CHECK-LABEL: @swish_past_its_opset
// CHECK: nn.sigmoid
builtin.module attributes {nn.opsets = {ai.onnx = 25}} {
  func.func @swish_past_its_opset(%x: tensor<4xf32>) -> tensor<4xf32> {
    // expected-remark @+1 {{ONNX Runtime has no Swish at opset 25}}
    %gate = nn.sigmoid %x : tensor<4xf32>
    %y = nn.multiply %x, %gate : tensor<4xf32>
    func.return %y : tensor<4xf32>
  }
}
