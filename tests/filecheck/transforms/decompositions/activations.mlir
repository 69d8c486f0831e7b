// RUN: planish-opt %s -p 'nn-decompose{enable=relu-to-maximum,leaky-relu-to-where,thresholded-relu-to-where,shrink-to-where,elu-to-exp,selu-to-elu,celu-to-elu,sigmoid-to-exp,tanh-to-sigmoid,hard-sigmoid-to-clip,swish-to-sigmoid,hard-swish-to-hard-sigmoid,softplus-to-log,softsign-to-quotient,mish-to-softplus,gelu-to-gate,gated-to-product,approximate-erf}' --split-input-file --verify-diagnostics --remarks | filecheck %s

// CHECK-LABEL: @relu_to_maximum_floats(
// CHECK-NEXT: %0 = nn.constant dense<0.000000e+00> : tensor<f32>
// CHECK-NEXT: %y = nn.maximum %a, %0
// CHECK-NEXT: func.return %y
func.func @relu_to_maximum_floats(%a: tensor<16xf32>) -> tensor<16xf32> {
  %y = nn.relu %a : tensor<16xf32>
  func.return %y : tensor<16xf32>
}

// -----

// CHECK-LABEL: @leaky_relu_to_where_steep(
// CHECK-NEXT: %0 = nn.constant dense<0.000000e+00> : tensor<f32>
// CHECK-NEXT: %1 = nn.less %a, %0
// CHECK-NEXT: %2 = nn.constant dense<2.000000e+00> : tensor<f32>
// CHECK-NEXT: %3 = nn.multiply %a, %2
// CHECK-NEXT: %y = nn.where %1, %3, %a
// CHECK-NEXT: func.return %y
func.func @leaky_relu_to_where_steep(%a: tensor<16xf32>) -> tensor<16xf32> {
  %y = nn.leaky_relu %a {negative_slope = 2.000000e+00 : f32} : tensor<16xf32>
  func.return %y : tensor<16xf32>
}

// -----

// CHECK-LABEL: @leaky_relu_to_where_prelu(
// CHECK-NEXT: %0 = nn.constant dense<0.000000e+00> : tensor<f32>
// CHECK-NEXT: %1 = nn.less %a, %0
// CHECK-NEXT: %2 = nn.multiply %a, %b
// CHECK-NEXT: %y = nn.where %1, %2, %a
// CHECK-NEXT: func.return %y
func.func @leaky_relu_to_where_prelu(%a: tensor<2x8xf32>, %b: tensor<8xf32>) -> tensor<2x8xf32> {
  %y = nn.prelu %a, %b : tensor<2x8xf32>
  func.return %y : tensor<2x8xf32>
}

// -----

// CHECK-LABEL: @leaky_relu_to_where_not_half(
// CHECK-NEXT: %y = nn.leaky_relu %a {negative_slope = 1.000000e-01 : f32}
// CHECK-NEXT: func.return %y
func.func @leaky_relu_to_where_not_half(%a: tensor<8xf16>) -> tensor<8xf16> {
  // expected-remark @+1 {{the element type does not hold the slope}}
  %y = nn.leaky_relu %a {negative_slope = 1.000000e-01 : f32} : tensor<8xf16>
  func.return %y : tensor<8xf16>
}

// -----

// CHECK-LABEL: @thresholded_relu_to_where_floats(
// CHECK-NEXT: %0 = nn.constant dense<1.000000e+00> : tensor<f32>
// CHECK-NEXT: %1 = nn.less %0, %a
// CHECK-NEXT: %2 = nn.constant dense<0.000000e+00> : tensor<f32>
// CHECK-NEXT: %y = nn.where %1, %a, %2
// CHECK-NEXT: func.return %y
func.func @thresholded_relu_to_where_floats(%a: tensor<16xf32>) -> tensor<16xf32> {
  %y = nn.thresholded_relu %a : tensor<16xf32>
  func.return %y : tensor<16xf32>
}

// -----

// CHECK-LABEL: @thresholded_relu_to_where_not_half(
// CHECK-NEXT: %y = nn.thresholded_relu %a {alpha = 1.000000e-01 : f32}
// CHECK-NEXT: func.return %y
func.func @thresholded_relu_to_where_not_half(%a: tensor<8xf16>) -> tensor<8xf16> {
  // expected-remark @+1 {{the element type does not hold the threshold}}
  %y = nn.thresholded_relu %a {alpha = 1.000000e-01 : f32} : tensor<8xf16>
  func.return %y : tensor<8xf16>
}

// -----

// CHECK-LABEL: @shrink_to_where_floats(
// CHECK-NEXT: %0 = nn.constant dense<1.000000e+00> : tensor<f32>
// CHECK-NEXT: %1 = nn.less %0, %a
// CHECK-NEXT: %2 = nn.constant dense<2.500000e-01> : tensor<f32>
// CHECK-NEXT: %3 = nn.subtract %a, %2
// CHECK-NEXT: %4 = nn.constant dense<0.000000e+00> : tensor<f32>
// CHECK-NEXT: %5 = nn.where %1, %3, %4
// CHECK-NEXT: %6 = nn.constant dense<-1.000000e+00> : tensor<f32>
// CHECK-NEXT: %7 = nn.less %a, %6
// CHECK-NEXT: %8 = nn.constant dense<2.500000e-01> : tensor<f32>
// CHECK-NEXT: %9 = nn.add %a, %8
// CHECK-NEXT: %y = nn.where %7, %9, %5
// CHECK-NEXT: func.return %y
func.func @shrink_to_where_floats(%a: tensor<16xf32>) -> tensor<16xf32> {
  %y = nn.shrink %a {bias = 2.500000e-01 : f32, lambd = 1.000000e+00 : f32} : tensor<16xf32>
  func.return %y : tensor<16xf32>
}

// -----

// CHECK-LABEL: @shrink_to_where_not_integers(
// CHECK-NEXT: %y = nn.shrink %a
// CHECK-NEXT: func.return %y
func.func @shrink_to_where_not_integers(%a: tensor<8xi32>) -> tensor<8xi32> {
  // expected-remark @+1 {{the element type does not hold the threshold}}
  %y = nn.shrink %a : tensor<8xi32>
  func.return %y : tensor<8xi32>
}

// -----

// CHECK-LABEL: @elu_to_exp_floats(
// CHECK-NEXT: %0 = nn.negate %a
// CHECK-NEXT: %1 = nn.relu %0
// CHECK-NEXT: %2 = nn.negate %1
// CHECK-NEXT: %3 = nn.exp %2
// CHECK-NEXT: %4 = nn.relu %a
// CHECK-NEXT: %5 = nn.constant dense<-1.000000e+00> : tensor<f32>
// CHECK-NEXT: %6 = nn.add %3, %5
// CHECK-NEXT: %7 = nn.constant dense<2.000000e+00> : tensor<f32>
// CHECK-NEXT: %8 = nn.multiply %6, %7
// CHECK-NEXT: %y = nn.add %4, %8
// CHECK-NEXT: func.return %y
func.func @elu_to_exp_floats(%a: tensor<8xf32>) -> tensor<8xf32> {
  %y = nn.elu %a {alpha = 2.000000e+00 : f32} : tensor<8xf32>
  func.return %y : tensor<8xf32>
}

// -----

// CHECK-LABEL: @selu_to_elu_floats(
// CHECK-NEXT: %0 = nn.elu %a {alpha = 1.67326319 : f32}
// CHECK-NEXT: %1 = nn.constant dense<1.050701e+00> : tensor<f32>
// CHECK-NEXT: %y = nn.multiply %0, %1
// CHECK-NEXT: func.return %y
func.func @selu_to_elu_floats(%a: tensor<8xf32>) -> tensor<8xf32> {
  %y = nn.selu %a : tensor<8xf32>
  func.return %y : tensor<8xf32>
}

// -----

// CHECK-LABEL: @celu_to_elu_floats(
// CHECK-NEXT: %0 = nn.constant dense<5.000000e-01> : tensor<f32>
// CHECK-NEXT: %1 = nn.multiply %a, %0
// CHECK-NEXT: %2 = nn.elu %1
// CHECK-NEXT: %3 = nn.constant dense<2.000000e+00> : tensor<f32>
// CHECK-NEXT: %y = nn.multiply %2, %3
// CHECK-NEXT: func.return %y
func.func @celu_to_elu_floats(%a: tensor<8xf32>) -> tensor<8xf32> {
  %y = nn.celu %a {alpha = 2.000000e+00 : f32} : tensor<8xf32>
  func.return %y : tensor<8xf32>
}

// -----

// CHECK-LABEL: @celu_to_elu_not_negative(
// CHECK-NEXT: %y = nn.celu %a {alpha = -2.000000e+00 : f32}
// CHECK-NEXT: func.return %y
func.func @celu_to_elu_not_negative(%a: tensor<8xf32>) -> tensor<8xf32> {
  // expected-remark @+1 {{alpha is not positive}}
  %y = nn.celu %a {alpha = -2.000000e+00 : f32} : tensor<8xf32>
  func.return %y : tensor<8xf32>
}

// -----

// CHECK-LABEL: @sigmoid_to_exp_large(
// CHECK-NEXT: %0 = nn.negate %a
// CHECK-NEXT: %1 = nn.exp %0
// CHECK-NEXT: %2 = nn.constant dense<1.000000e+00> : tensor<f32>
// CHECK-NEXT: %3 = nn.add %1, %2
// CHECK-NEXT: %y = nn.reciprocal %3
// CHECK-NEXT: func.return %y
// INPUT: %a = [-1000, -1, 2, 1000]
func.func @sigmoid_to_exp_large(%a: tensor<4xf32>) -> tensor<4xf32> {
  %y = nn.sigmoid %a : tensor<4xf32>
  func.return %y : tensor<4xf32>
}

// -----

// CHECK-LABEL: @tanh_to_sigmoid_floats(
// CHECK-NEXT: %0 = nn.constant dense<2.000000e+00> : tensor<f32>
// CHECK-NEXT: %1 = nn.multiply %a, %0
// CHECK-NEXT: %2 = nn.sigmoid %1
// CHECK-NEXT: %3 = nn.constant dense<2.000000e+00> : tensor<f32>
// CHECK-NEXT: %4 = nn.multiply %2, %3
// CHECK-NEXT: %5 = nn.constant dense<-1.000000e+00> : tensor<f32>
// CHECK-NEXT: %y = nn.add %4, %5
// CHECK-NEXT: func.return %y
func.func @tanh_to_sigmoid_floats(%a: tensor<8xf32>) -> tensor<8xf32> {
  %y = nn.tanh %a : tensor<8xf32>
  func.return %y : tensor<8xf32>
}

// -----

// CHECK-LABEL: @hard_sigmoid_to_clip_floats(
// CHECK-NEXT: %0 = nn.constant dense<2.000000e-01> : tensor<f32>
// CHECK-NEXT: %1 = nn.multiply %a, %0
// CHECK-NEXT: %2 = nn.constant dense<5.000000e-01> : tensor<f32>
// CHECK-NEXT: %3 = nn.add %1, %2
// CHECK-NEXT: %4 = nn.constant dense<0.000000e+00> : tensor<f32>
// CHECK-NEXT: %5 = nn.constant dense<1.000000e+00> : tensor<f32>
// CHECK-NEXT: %y = nn.clip %3, %4, %5
// CHECK-NEXT: func.return %y
func.func @hard_sigmoid_to_clip_floats(%a: tensor<8xf32>) -> tensor<8xf32> {
  %y = nn.hard_sigmoid %a : tensor<8xf32>
  func.return %y : tensor<8xf32>
}

// -----

// CHECK-LABEL: @swish_to_sigmoid_floats(
// CHECK-NEXT: %0 = nn.constant dense<2.000000e+00> : tensor<f32>
// CHECK-NEXT: %1 = nn.multiply %a, %0
// CHECK-NEXT: %2 = nn.sigmoid %1
// CHECK-NEXT: %y = nn.multiply %a, %2
// CHECK-NEXT: func.return %y
func.func @swish_to_sigmoid_floats(%a: tensor<8xf32>) -> tensor<8xf32> {
  %y = nn.swish %a {alpha = 2.000000e+00 : f32} : tensor<8xf32>
  func.return %y : tensor<8xf32>
}

// -----

// CHECK-LABEL: @hard_swish_to_hard_sigmoid_floats(
// CHECK-NEXT: %0 = nn.hard_sigmoid %a {alpha = 0.166666672 : f32}
// CHECK-NEXT: %y = nn.multiply %a, %0
// CHECK-NEXT: func.return %y
func.func @hard_swish_to_hard_sigmoid_floats(%a: tensor<8xf32>) -> tensor<8xf32> {
  %y = nn.hard_swish %a : tensor<8xf32>
  func.return %y : tensor<8xf32>
}

// -----

// CHECK-LABEL: @hard_swish_keeps_64_bits(
// CHECK-NOT: nn.hard_sigmoid
// CHECK: nn.divide %a
// CHECK: nn.clip
func.func @hard_swish_keeps_64_bits(%a: tensor<8xf64>) -> tensor<8xf64> {
  %y = nn.hard_swish %a : tensor<8xf64>
  func.return %y : tensor<8xf64>
}

// -----

// CHECK-LABEL: @softplus_to_log_large(
// CHECK-NEXT: %0 = nn.relu %a
// CHECK-NEXT: %1 = nn.abs %a
// CHECK-NEXT: %2 = nn.negate %1
// CHECK-NEXT: %3 = nn.exp %2
// CHECK-NEXT: %4 = nn.constant dense<1.000000e+00> : tensor<f32>
// CHECK-NEXT: %5 = nn.add %3, %4
// CHECK-NEXT: %6 = nn.log %5
// CHECK-NEXT: %y = nn.add %0, %6
// CHECK-NEXT: func.return %y
// INPUT: %a = [-1000, -1, 2, 1000]
func.func @softplus_to_log_large(%a: tensor<4xf32>) -> tensor<4xf32> {
  %y = nn.softplus %a : tensor<4xf32>
  func.return %y : tensor<4xf32>
}

// -----

// CHECK-LABEL: @softsign_to_quotient_floats(
// CHECK-NEXT: %0 = nn.abs %a
// CHECK-NEXT: %1 = nn.constant dense<1.000000e+00> : tensor<f32>
// CHECK-NEXT: %2 = nn.add %0, %1
// CHECK-NEXT: %3 = nn.reciprocal %2
// CHECK-NEXT: %y = nn.multiply %a, %3
// CHECK-NEXT: func.return %y
func.func @softsign_to_quotient_floats(%a: tensor<8xf32>) -> tensor<8xf32> {
  %y = nn.softsign %a : tensor<8xf32>
  func.return %y : tensor<8xf32>
}

// -----

// CHECK-LABEL: @mish_to_softplus_floats(
// CHECK-NEXT: %0 = nn.softplus %a
// CHECK-NEXT: %1 = nn.tanh %0
// CHECK-NEXT: %y = nn.multiply %a, %1
// CHECK-NEXT: func.return %y
func.func @mish_to_softplus_floats(%a: tensor<8xf32>) -> tensor<8xf32> {
  %y = nn.mish %a : tensor<8xf32>
  func.return %y : tensor<8xf32>
}

// -----

// CHECK-LABEL: @gelu_to_gate_erf(
// CHECK-NEXT: %0 = nn.constant dense<1.4142135e+00> : tensor<f32>
// CHECK-NEXT: %1 = nn.divide %a, %0
// CHECK-NEXT: %2 = nn.erf %1
// CHECK-NEXT: %3 = nn.constant dense<5.000000e-01> : tensor<f32>
// CHECK-NEXT: %4 = nn.multiply %a, %3
// CHECK-NEXT: %5 = nn.constant dense<1.000000e+00> : tensor<f32>
// CHECK-NEXT: %6 = nn.add %2, %5
// CHECK-NEXT: %y = nn.multiply %4, %6
// CHECK-NEXT: func.return %y
func.func @gelu_to_gate_erf(%a: tensor<8xf32>) -> tensor<8xf32> {
  %y = nn.gelu %a : tensor<8xf32>
  func.return %y : tensor<8xf32>
}

// -----

// CHECK-LABEL: @gelu_to_gate_tanh(
// CHECK-NEXT: %0 = nn.multiply %a, %a
// CHECK-NEXT: %1 = nn.constant dense<3.5677407e-02> : tensor<f32>
// CHECK-NEXT: %2 = nn.multiply %0, %1
// CHECK-NEXT: %3 = nn.constant dense<7.978846e-01> : tensor<f32>
// CHECK-NEXT: %4 = nn.add %2, %3
// CHECK-NEXT: %5 = nn.multiply %a, %4
// CHECK-NEXT: %6 = nn.tanh %5
// CHECK-NEXT: %7 = nn.constant dense<5.000000e-01> : tensor<f32>
// CHECK-NEXT: %8 = nn.multiply %a, %7
// CHECK-NEXT: %9 = nn.constant dense<1.000000e+00> : tensor<f32>
// CHECK-NEXT: %10 = nn.add %6, %9
// CHECK-NEXT: %y = nn.multiply %8, %10
// CHECK-NEXT: func.return %y
func.func @gelu_to_gate_tanh(%a: tensor<8xf32>) -> tensor<8xf32> {
  %y = nn.gelu %a {approximate = "tanh"} : tensor<8xf32>
  func.return %y : tensor<8xf32>
}

// -----

// CHECK-LABEL: @gated_to_product_swiglu(
// CHECK-NEXT: %0 = nn.swish %a {alpha = 2.000000e+00 : f32}
// CHECK-NEXT: %y = nn.multiply %0, %b
// CHECK-NEXT: func.return %y
func.func @gated_to_product_swiglu(%a: tensor<8xf32>, %b: tensor<8xf32>) -> tensor<8xf32> {
  %y = nn.swiglu %a, %b {alpha = 2.000000e+00 : f32} : tensor<8xf32>
  func.return %y : tensor<8xf32>
}

// -----

// CHECK-LABEL: @gated_to_product_geglu(
// CHECK-NEXT: %0 = nn.gelu %a
// CHECK-NEXT: %y = nn.multiply %0, %b
// CHECK-NEXT: func.return %y
func.func @gated_to_product_geglu(%a: tensor<8xf32>, %b: tensor<8xf32>) -> tensor<8xf32> {
  %y = nn.geglu %a, %b : tensor<8xf32>
  func.return %y : tensor<8xf32>
}

// -----

// CHECK-LABEL: @approximate_erf_floats(
// CHECK-NEXT: %0 = nn.multiply %a, %a
// CHECK-NEXT: %1 = nn.constant dense<1.5896113e-07> : tensor<f32>
// CHECK-NEXT: %2 = nn.multiply %0, %1
// CHECK-NEXT: %3 = nn.constant dense<-5.9857057e-06> : tensor<f32>
// CHECK-NEXT: %4 = nn.add %2, %3
// CHECK-NEXT: %5 = nn.multiply %0, %4
// CHECK-NEXT: %6 = nn.constant dense<8.9712674e-05> : tensor<f32>
// CHECK-NEXT: %7 = nn.add %5, %6
// CHECK-NEXT: %8 = nn.multiply %0, %7
// CHECK-NEXT: %9 = nn.constant dense<-6.257198e-04> : tensor<f32>
// CHECK-NEXT: %10 = nn.add %8, %9
// CHECK-NEXT: %11 = nn.multiply %0, %10
// CHECK-NEXT: %12 = nn.constant dense<-1.8438346e-04> : tensor<f32>
// CHECK-NEXT: %13 = nn.add %11, %12
// CHECK-NEXT: %14 = nn.multiply %0, %13
// CHECK-NEXT: %15 = nn.constant dense<1.0276548e-01> : tensor<f32>
// CHECK-NEXT: %16 = nn.add %14, %15
// CHECK-NEXT: %17 = nn.multiply %0, %16
// CHECK-NEXT: %18 = nn.constant dense<1.1283797e+00> : tensor<f32>
// CHECK-NEXT: %19 = nn.add %17, %18
// CHECK-NEXT: %20 = nn.multiply %a, %19
// CHECK-NEXT: %y = nn.tanh %20
// CHECK-NEXT: func.return %y
func.func @approximate_erf_floats(%a: tensor<8xf32>) -> tensor<8xf32> {
  %y = nn.erf %a : tensor<8xf32>
  func.return %y : tensor<8xf32>
}

// -----

// CHECK-LABEL: @approximate_erf_not_doubles(
// CHECK-NEXT: %y = nn.erf %a
// CHECK-NEXT: func.return %y
func.func @approximate_erf_not_doubles(%a: tensor<8xf64>) -> tensor<8xf64> {
  // expected-remark @+1 {{the polynomial is fitted for 32 bits}}
  %y = nn.erf %a : tensor<8xf64>
  func.return %y : tensor<8xf64>
}
