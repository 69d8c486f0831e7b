// RUN: planish-opt %s -p 'nn-decompose{enable=subtract-to-add,add-to-subtract,negate-to-multiply,divide-to-reciprocal,reciprocal-to-divide,power-to-products,eltwise-n-to-chain,mean-to-sum,attributed-power-to-steps,eltwise-to-plain,identity-to-operand,abs-to-maximum,sign-to-comparisons,mirror-rounding,tan-to-quotient,exp-to-power,expm1-to-tanh,log1p-to-log}' --split-input-file --verify-diagnostics --remarks | filecheck %s

// CHECK-LABEL: @subtract_to_add_floats(
// CHECK-NEXT: %0 = nn.negate %b
// CHECK-NEXT: %y = nn.add %a, %0
// CHECK-NEXT: func.return %y
func.func @subtract_to_add_floats(%a: tensor<?x4xf32, ["n"]>, %b: tensor<4xf32>) -> tensor<?x4xf32, ["n"]> {
  %y = nn.subtract %a, %b : tensor<?x4xf32, ["n"]>
  func.return %y : tensor<?x4xf32, ["n"]>
}

// -----

// CHECK-LABEL: @subtract_to_add_unsigned(
// CHECK-NEXT: %0 = nn.constant dense<255> : tensor<ui8>
// CHECK-NEXT: %1 = nn.multiply %b, %0
// CHECK-NEXT: %y = nn.add %a, %1
// CHECK-NEXT: func.return %y
func.func @subtract_to_add_unsigned(%a: tensor<8xui8>, %b: tensor<8xui8>) -> tensor<8xui8> {
  %y = nn.subtract %a, %b : tensor<8xui8>
  func.return %y : tensor<8xui8>
}

// -----

// CHECK-LABEL: @add_to_subtract_floats(
// CHECK-NEXT: %0 = nn.negate %b
// CHECK-NEXT: %y = nn.subtract %a, %0
// CHECK-NEXT: func.return %y
func.func @add_to_subtract_floats(%a: tensor<8xf32>, %b: tensor<8xf32>) -> tensor<8xf32> {
  %y = nn.add %a, %b : tensor<8xf32>
  func.return %y : tensor<8xf32>
}

// -----

// CHECK-LABEL: @add_to_subtract_not_unsigned(
// CHECK-NEXT: %y = nn.add %a, %b
// CHECK-NEXT: func.return %y
func.func @add_to_subtract_not_unsigned(%a: tensor<8xui8>, %b: tensor<8xui8>) -> tensor<8xui8> {
  %y = nn.add %a, %b : tensor<8xui8>
  func.return %y : tensor<8xui8>
}

// -----

// CHECK-LABEL: @negate_to_multiply_floats(
// CHECK-NEXT: %0 = nn.constant dense<-1.000000e+00> : tensor<f32>
// CHECK-NEXT: %y = nn.multiply %a, %0
// CHECK-NEXT: func.return %y
func.func @negate_to_multiply_floats(%a: tensor<16xf32>) -> tensor<16xf32> {
  %y = nn.negate %a : tensor<16xf32>
  func.return %y : tensor<16xf32>
}

// -----

// CHECK-LABEL: @divide_to_reciprocal_floats(
// CHECK-NOT: nn.divide
// CHECK: func.return %y
func.func @divide_to_reciprocal_floats(%a: tensor<8xf32>, %b: tensor<8xf32>) -> tensor<8xf32> {
  %y = nn.divide %a, %b : tensor<8xf32>
  func.return %y : tensor<8xf32>
}

// -----

// CHECK-LABEL: @divide_to_reciprocal_half_by_constant(
// CHECK-NEXT: %0 = nn.constant dense<2.500000e-01> : tensor<f16>
// CHECK-NEXT: %y = nn.multiply %a, %0
// CHECK-NEXT: func.return %y
func.func @divide_to_reciprocal_half_by_constant(%a: tensor<8xf16>) -> tensor<8xf16> {
  %0 = nn.constant dense<4.000000e+00> : tensor<f16>
  %y = nn.divide %a, %0 : tensor<8xf16>
  func.return %y : tensor<8xf16>
}

// -----

// CHECK-LABEL: @divide_to_reciprocal_not_integers(
// CHECK-NEXT: %y = nn.divide %a, %b
// CHECK-NEXT: func.return %y
func.func @divide_to_reciprocal_not_integers(%a: tensor<8xi32>, %b: tensor<8xi32>) -> tensor<8xi32> {
  // expected-remark @+1 {{integers have no reciprocal}}
  %y = nn.divide %a, %b : tensor<8xi32>
  func.return %y : tensor<8xi32>
}

// -----

// CHECK-LABEL: @divide_to_reciprocal_not_half(
// CHECK-NEXT: %y = nn.divide %a, %b
// CHECK-NEXT: func.return %y
func.func @divide_to_reciprocal_not_half(%a: tensor<8xf16>, %b: tensor<8xf16>) -> tensor<8xf16> {
  // expected-remark @+1 {{the reciprocal of a 16-bit float may overflow}}
  %y = nn.divide %a, %b : tensor<8xf16>
  func.return %y : tensor<8xf16>
}

// -----

// CHECK-LABEL: @divide_to_reciprocal_not_tiny(
// CHECK-NEXT: %0 = nn.constant dense<9.999946e-41> : tensor<f32>
// CHECK-NEXT: %y = nn.divide %a, %0
// CHECK-NEXT: func.return %y
func.func @divide_to_reciprocal_not_tiny(%a: tensor<8xf32>) -> tensor<8xf32> {
  %0 = nn.constant dense<9.999946e-41> : tensor<f32>
  // expected-remark @+1 {{the divisor's reciprocal is out of range}}
  %y = nn.divide %a, %0 : tensor<8xf32>
  func.return %y : tensor<8xf32>
}

// -----

// CHECK-LABEL: @reciprocal_to_divide_floats(
// CHECK-NEXT: %0 = nn.constant dense<1.000000e+00> : tensor<f32>
// CHECK-NEXT: %y = nn.divide %0, %a
// CHECK-NEXT: func.return %y
func.func @reciprocal_to_divide_floats(%a: tensor<16xf32>) -> tensor<16xf32> {
  %y = nn.reciprocal %a : tensor<16xf32>
  func.return %y : tensor<16xf32>
}

// -----

// CHECK-LABEL: @power_to_products_cube(
// CHECK-NEXT: %0 = nn.multiply %a, %a
// CHECK-NEXT: %y = nn.multiply %a, %0
// CHECK-NEXT: func.return %y
func.func @power_to_products_cube(%a: tensor<8xf32>) -> tensor<8xf32> {
  %0 = nn.constant dense<3.000000e+00> : tensor<f32>
  %y = nn.power %a, %0 : tensor<8xf32>
  func.return %y : tensor<8xf32>
}

// -----

// CHECK-LABEL: @power_to_products_negative_quarters(
// CHECK-NEXT: %0 = nn.reciprocal %a
// CHECK-NEXT: %1 = nn.sqrt %0
// CHECK-NEXT: %2 = nn.sqrt %1
// CHECK-NEXT: %3 = nn.multiply %2, %1
// CHECK-NEXT: %y = nn.multiply %3, %0
// CHECK-NEXT: func.return %y
func.func @power_to_products_negative_quarters(%a: tensor<8xf32>) -> tensor<8xf32> {
  %0 = nn.constant dense<-1.750000e+00> : tensor<f32>
  %y = nn.power %a, %0 : tensor<8xf32>
  func.return %y : tensor<8xf32>
}

// -----

// CHECK-LABEL: @power_to_products_integers(
// CHECK-NEXT: %y = nn.multiply %a, %a
// CHECK-NEXT: func.return %y
func.func @power_to_products_integers(%a: tensor<8xi32>) -> tensor<8xi32> {
  %0 = nn.constant dense<2> : tensor<i32>
  %y = nn.power %a, %0 : tensor<8xi32>
  func.return %y : tensor<8xi32>
}

// -----

// CHECK-LABEL: @power_to_products_not_variable(
// CHECK-NEXT: %y = nn.power %a, %b
// CHECK-NEXT: func.return %y
func.func @power_to_products_not_variable(%a: tensor<8xf32>, %b: tensor<8xf32>) -> tensor<8xf32> {
  // expected-remark @+1 {{the exponent is not a constant scalar}}
  %y = nn.power %a, %b : tensor<8xf32>
  func.return %y : tensor<8xf32>
}

// -----

// CHECK-LABEL: @power_to_products_not_third(
// CHECK-NEXT: %0 = nn.constant dense<3.000000e-01> : tensor<f32>
// CHECK-NEXT: %y = nn.power %a, %0
// CHECK-NEXT: func.return %y
func.func @power_to_products_not_third(%a: tensor<8xf32>) -> tensor<8xf32> {
  %0 = nn.constant dense<3.000000e-01> : tensor<f32>
  // expected-remark @+1 {{products and roots do not give the power 0.30000001192092896}}
  %y = nn.power %a, %0 : tensor<8xf32>
  func.return %y : tensor<8xf32>
}

// -----

// CHECK-LABEL: @power_to_products_not_widens(
// CHECK-NEXT: %0 = nn.constant dense<2.000000e+00> : tensor<1x1xf32>
// CHECK-NEXT: %y = nn.power %a, %0
// CHECK-NEXT: func.return %y
func.func @power_to_products_not_widens(%a: tensor<8xf32>) -> tensor<1x8xf32> {
  %0 = nn.constant dense<2.000000e+00> : tensor<1x1xf32>
  // expected-remark @+1 {{the exponent is not a constant scalar}}
  %y = nn.power %a, %0 : tensor<1x8xf32>
  func.return %y : tensor<1x8xf32>
}

// -----

// CHECK-LABEL: @power_to_products_not_integer_reciprocal(
// CHECK-NEXT: %0 = nn.constant dense<-1> : tensor<i32>
// CHECK-NEXT: %y = nn.power %a, %0
// CHECK-NEXT: func.return %y
func.func @power_to_products_not_integer_reciprocal(%a: tensor<8xi32>) -> tensor<8xi32> {
  %0 = nn.constant dense<-1> : tensor<i32>
  // expected-remark @+1 {{products and roots do not give the power -1}}
  %y = nn.power %a, %0 : tensor<8xi32>
  func.return %y : tensor<8xi32>
}

// -----

// CHECK-LABEL: @eltwise_n_to_chain_weighted(
// CHECK-NEXT: %0 = nn.constant dense<1> : tensor<1xi64>
// CHECK-NEXT: %1 = nn.unsqueeze %b, %0
// CHECK-NEXT: %2 = nn.constant dense<-2.000000e+00> : tensor<f32>
// CHECK-NEXT: %3 = nn.multiply %1, %2
// CHECK-NEXT: %4 = nn.add %a, %3
// CHECK-NEXT: %y = nn.add %4, %c
// CHECK-NEXT: func.return %y
func.func @eltwise_n_to_chain_weighted(%a: tensor<2x3x4xf32>, %b: tensor<3xf32>, %c: tensor<2x3x4xf32>) -> tensor<2x3x4xf32> {
  %y = nn.eltwise_n %a, %b, %c {operation = "sum", axis = 1 : i64, coeff = [1.000000e+00 : f32, -2.000000e+00 : f32, 1.000000e+00 : f32]} : tensor<2x3x4xf32>
  func.return %y : tensor<2x3x4xf32>
}

// -----

// CHECK-LABEL: @mean_to_sum_floats(
// CHECK-NEXT: %0 = nn.add %a, %b
// CHECK-NEXT: %1 = nn.add %0, %c
// CHECK-NEXT: %2 = nn.constant dense<3.000000e+00> : tensor<f32>
// CHECK-NEXT: %y = nn.divide %1, %2
// CHECK-NEXT: func.return %y
func.func @mean_to_sum_floats(%a: tensor<8xf32>, %b: tensor<8xf32>, %c: tensor<8xf32>) -> tensor<8xf32> {
  %y = nn.mean %a, %b, %c : tensor<8xf32>
  func.return %y : tensor<8xf32>
}

// -----

// CHECK-LABEL: @mean_to_sum_half(
// CHECK-NEXT: %0 = nn.constant dense<2.000000e+00> : tensor<f16>
// CHECK-NEXT: %1 = nn.divide %a, %0
// CHECK-NEXT: %2 = nn.constant dense<2.000000e+00> : tensor<f16>
// CHECK-NEXT: %3 = nn.divide %b, %2
// CHECK-NEXT: %y = nn.add %1, %3
// CHECK-NEXT: func.return %y
func.func @mean_to_sum_half(%a: tensor<8xf16>, %b: tensor<8xf16>) -> tensor<8xf16> {
  %y = nn.mean %a, %b : tensor<8xf16>
  func.return %y : tensor<8xf16>
}

// -----

// CHECK-LABEL: @attributed_power_to_steps_all(
// CHECK-NEXT: %0 = nn.constant dense<2.000000e+00> : tensor<f32>
// CHECK-NEXT: %1 = nn.multiply %a, %0
// CHECK-NEXT: %2 = nn.constant dense<3.000000e+00> : tensor<f32>
// CHECK-NEXT: %3 = nn.add %1, %2
// CHECK-NEXT: %4 = nn.constant dense<2.000000e+00> : tensor<f32>
// CHECK-NEXT: %y = nn.power %3, %4
// CHECK-NEXT: func.return %y
func.func @attributed_power_to_steps_all(%a: tensor<16xf32>) -> tensor<16xf32> {
  %y = nn.attributed_power %a {scale = 2.000000e+00 : f32, shift = 3.000000e+00 : f32, power = 2.000000e+00 : f32} : tensor<16xf32>
  func.return %y : tensor<16xf32>
}

// -----

// CHECK-LABEL: @eltwise_to_plain_less(
// CHECK-NEXT: %y = nn.less %a, %b
// CHECK-NEXT: func.return %y
func.func @eltwise_to_plain_less(%a: tensor<8xf32>, %b: tensor<8xf32>) -> tensor<8xi1> {
  %y = nn.eltwise %a, %b {operation = "less"} : tensor<8xi1>
  func.return %y : tensor<8xi1>
}

// -----

// CHECK-LABEL: @identity_to_operand_dropout(
// CHECK-NEXT: func.return %a
func.func @identity_to_operand_dropout(%a: tensor<8xf32>) -> tensor<8xf32> {
  %y = nn.dropout %a : tensor<8xf32>
  func.return %y : tensor<8xf32>
}

// -----

// CHECK-LABEL: @identity_to_operand_not_training(
// CHECK-NEXT: %0 = nn.constant dense<5.000000e-01> : tensor<f32>
// CHECK-NEXT: %1 = nn.constant dense<true> : tensor<i1>
// CHECK-NEXT: %y = nn.dropout %a, %0, %1
// CHECK-NEXT: func.return %y
func.func @identity_to_operand_not_training(%a: tensor<8xf32>) -> tensor<8xf32> {
  %0 = nn.constant dense<5.000000e-01> : tensor<f32>
  %1 = nn.constant dense<true> : tensor<i1>
  %y = nn.dropout %a, %0, %1 : tensor<8xf32>
  func.return %y : tensor<8xf32>
}

// -----

// CHECK-LABEL: @abs_to_maximum_floats(
// CHECK-NEXT: %0 = nn.negate %a
// CHECK-NEXT: %y = nn.maximum %a, %0
// CHECK-NEXT: func.return %y
func.func @abs_to_maximum_floats(%a: tensor<8xf32>) -> tensor<8xf32> {
  %y = nn.abs %a : tensor<8xf32>
  func.return %y : tensor<8xf32>
}

// -----

// CHECK-LABEL: @abs_to_maximum_unsigned(
// CHECK-NEXT: func.return %a
func.func @abs_to_maximum_unsigned(%a: tensor<8xui8>) -> tensor<8xui8> {
  %y = nn.abs %a : tensor<8xui8>
  func.return %y : tensor<8xui8>
}

// -----

// CHECK-LABEL: @sign_to_comparisons_floats(
// CHECK-NEXT: %0 = nn.constant dense<0.000000e+00> : tensor<f32>
// CHECK-NEXT: %1 = nn.less %0, %a
// CHECK-NEXT: %2 = nn.cast %1 {to = f32}
// CHECK-NEXT: %3 = nn.constant dense<0.000000e+00> : tensor<f32>
// CHECK-NEXT: %4 = nn.less %a, %3
// CHECK-NEXT: %5 = nn.cast %4 {to = f32}
// CHECK-NEXT: %y = nn.subtract %2, %5
// CHECK-NEXT: func.return %y
func.func @sign_to_comparisons_floats(%a: tensor<8xf32>) -> tensor<8xf32> {
  %y = nn.sign %a : tensor<8xf32>
  func.return %y : tensor<8xf32>
}

// -----

// CHECK-LABEL: @mirror_rounding_ceil(
// CHECK-NEXT: %0 = nn.negate %a
// CHECK-NEXT: %1 = nn.floor %0
// CHECK-NEXT: %y = nn.negate %1
// CHECK-NEXT: func.return %y
func.func @mirror_rounding_ceil(%a: tensor<16xf32>) -> tensor<16xf32> {
  %y = nn.ceil %a : tensor<16xf32>
  func.return %y : tensor<16xf32>
}

// -----

// CHECK-LABEL: @mirror_rounding_floor(
// CHECK-NEXT: %0 = nn.negate %a
// CHECK-NEXT: %1 = nn.ceil %0
// CHECK-NEXT: %y = nn.negate %1
// CHECK-NEXT: func.return %y
func.func @mirror_rounding_floor(%a: tensor<16xf32>) -> tensor<16xf32> {
  %y = nn.floor %a : tensor<16xf32>
  func.return %y : tensor<16xf32>
}

// -----

// CHECK-LABEL: @tan_to_quotient_floats(
// CHECK-NEXT: %0 = nn.sin %a
// CHECK-NEXT: %1 = nn.cos %a
// CHECK-NEXT: %y = nn.divide %0, %1
// CHECK-NEXT: func.return %y
func.func @tan_to_quotient_floats(%a: tensor<8xf32>) -> tensor<8xf32> {
  %y = nn.tan %a : tensor<8xf32>
  func.return %y : tensor<8xf32>
}

// -----

// CHECK-LABEL: @exp_to_power_floats(
// CHECK-NEXT: %0 = nn.constant dense<2.000000e+00> : tensor<f32>
// CHECK-NEXT: %1 = nn.constant dense<1.442695e+00> : tensor<f32>
// CHECK-NEXT: %2 = nn.multiply %a, %1
// CHECK-NEXT: %y = nn.power %0, %2
// CHECK-NEXT: func.return %y
func.func @exp_to_power_floats(%a: tensor<8xf32>) -> tensor<8xf32> {
  %y = nn.exp %a : tensor<8xf32>
  func.return %y : tensor<8xf32>
}

// -----

// CHECK-LABEL: @exp_to_power_not_half(
// CHECK-NEXT: %y = nn.exp %a
// CHECK-NEXT: func.return %y
func.func @exp_to_power_not_half(%a: tensor<8xf16>) -> tensor<8xf16> {
  // expected-remark @+1 {{the product is too coarse in 16 bits}}
  %y = nn.exp %a : tensor<8xf16>
  func.return %y : tensor<8xf16>
}

// -----

// CHECK-LABEL: @expm1_to_tanh_floats(
// CHECK-NEXT: %0 = nn.constant dense<5.000000e-01> : tensor<f32>
// CHECK-NEXT: %1 = nn.multiply %a, %0
// CHECK-NEXT: %2 = nn.tanh %1
// CHECK-NEXT: %3 = nn.exp %a
// CHECK-NEXT: %4 = nn.constant dense<1.000000e+00> : tensor<f32>
// CHECK-NEXT: %5 = nn.add %3, %4
// CHECK-NEXT: %y = nn.multiply %2, %5
// CHECK-NEXT: func.return %y
func.func @expm1_to_tanh_floats(%a: tensor<8xf32>) -> tensor<8xf32> {
  %y = nn.expm1 %a : tensor<8xf32>
  func.return %y : tensor<8xf32>
}

// -----

// CHECK-LABEL: @log1p_to_log_floats(
// CHECK-NEXT: %0 = nn.constant dense<1.000000e+00> : tensor<f32>
// CHECK-NEXT: %1 = nn.add %a, %0
// CHECK-NEXT: %2 = nn.constant dense<1.000000e+00> : tensor<f32>
// CHECK-NEXT: %3 = nn.subtract %1, %2
// CHECK-NEXT: %4 = nn.subtract %a, %3
// CHECK-NEXT: %5 = nn.log %1
// CHECK-NEXT: %6 = nn.abs %4
// CHECK-NEXT: %7 = nn.constant dense<0.000000e+00> : tensor<f32>
// CHECK-NEXT: %8 = nn.less %7, %6
// CHECK-NEXT: %9 = nn.divide %4, %1
// CHECK-NEXT: %10 = nn.constant dense<0.000000e+00> : tensor<f32>
// CHECK-NEXT: %11 = nn.where %8, %9, %10
// CHECK-NEXT: %y = nn.add %5, %11
// CHECK-NEXT: func.return %y
func.func @log1p_to_log_floats(%a: tensor<8xf32>) -> tensor<8xf32> {
  %y = nn.log1p %a : tensor<8xf32>
  func.return %y : tensor<8xf32>
}

// -----

// CHECK-LABEL: @divide_to_reciprocal_never_subnormal(
// CHECK-NEXT: %root = nn.sqrt %b
// CHECK-NEXT: %0 = nn.reciprocal %root
// CHECK-NEXT: %y = nn.multiply %a, %0
func.func @divide_to_reciprocal_never_subnormal(%a: tensor<8xf32>, %b: tensor<8xf32>) -> tensor<8xf32> {
  %root = nn.sqrt %b : tensor<8xf32>
  %y = nn.divide %a, %root : tensor<8xf32>
  func.return %y : tensor<8xf32>
}
