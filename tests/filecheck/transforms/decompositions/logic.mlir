// RUN: planish-opt %s -p 'nn-decompose{enable=mirror-comparison,not-equal-to-not,equal-to-bounds,is-nan-to-not-equal,is-inf-to-equal,de-morgan,where-to-arithmetic,clip-to-bounds,mirror-extreme}' --split-input-file --verify-diagnostics --remarks | filecheck %s

// CHECK-LABEL: @mirror_comparison_less(
// CHECK-NEXT: %y = nn.greater %b, %a
// CHECK-NEXT: func.return %y
func.func @mirror_comparison_less(%a: tensor<16xf32>, %b: tensor<16xf32>) -> tensor<16xi1> {
  %y = nn.less %a, %b : tensor<16xi1>
  func.return %y : tensor<16xi1>
}

// -----

// CHECK-LABEL: @mirror_comparison_greater_equal(
// CHECK-NEXT: %y = nn.less_equal %b, %a
// CHECK-NEXT: func.return %y
func.func @mirror_comparison_greater_equal(%a: tensor<16xf32>, %b: tensor<16xf32>) -> tensor<16xi1> {
  %y = nn.greater_equal %a, %b : tensor<16xi1>
  func.return %y : tensor<16xi1>
}

// -----

// CHECK-LABEL: @not_equal_to_not_floats(
// CHECK-NEXT: %0 = nn.equal %a, %b
// CHECK-NEXT: %y = nn.logical_not %0
// CHECK-NEXT: func.return %y
func.func @not_equal_to_not_floats(%a: tensor<16xf32>, %b: tensor<16xf32>) -> tensor<16xi1> {
  %y = nn.not_equal %a, %b : tensor<16xi1>
  func.return %y : tensor<16xi1>
}

// -----

// CHECK-LABEL: @equal_to_bounds_floats(
// CHECK-NEXT: %0 = nn.less_equal %a, %b
// CHECK-NEXT: %1 = nn.less_equal %b, %a
// CHECK-NEXT: %y = nn.logical_and %0, %1
// CHECK-NEXT: func.return %y
func.func @equal_to_bounds_floats(%a: tensor<16xf32>, %b: tensor<16xf32>) -> tensor<16xi1> {
  %y = nn.equal %a, %b : tensor<16xi1>
  func.return %y : tensor<16xi1>
}

// -----

// CHECK-LABEL: @equal_to_bounds_not_booleans(
// CHECK-NEXT: %y = nn.equal %a, %b
// CHECK-NEXT: func.return %y
func.func @equal_to_bounds_not_booleans(%a: tensor<8xi1>, %b: tensor<8xi1>) -> tensor<8xi1> {
  %y = nn.equal %a, %b : tensor<8xi1>
  func.return %y : tensor<8xi1>
}

// -----

// CHECK-LABEL: @is_nan_to_not_equal_floats(
// CHECK-NEXT: %y = nn.not_equal %a, %a
// CHECK-NEXT: func.return %y
func.func @is_nan_to_not_equal_floats(%a: tensor<16xf32>) -> tensor<16xi1> {
  %y = nn.is_nan %a : tensor<16xi1>
  func.return %y : tensor<16xi1>
}

// -----

// CHECK-LABEL: @is_inf_to_equal_both(
// CHECK-NEXT: %0 = nn.constant dense<"0x0000807F"> : tensor<f32>
// CHECK-NEXT: %1 = nn.equal %a, %0
// CHECK-NEXT: %2 = nn.constant dense<"0x000080FF"> : tensor<f32>
// CHECK-NEXT: %3 = nn.equal %a, %2
// CHECK-NEXT: %y = nn.logical_or %1, %3
// CHECK-NEXT: func.return %y
func.func @is_inf_to_equal_both(%a: tensor<16xf32>) -> tensor<16xi1> {
  %y = nn.is_inf %a : tensor<16xi1>
  func.return %y : tensor<16xi1>
}

// -----

// CHECK-LABEL: @is_inf_to_equal_negative(
// CHECK-NEXT: %0 = nn.constant dense<"0x0000807F"> : tensor<f32>
// CHECK-NEXT: %1 = nn.less %0, %a
// CHECK-NEXT: %2 = nn.constant dense<"0x000080FF"> : tensor<f32>
// CHECK-NEXT: %3 = nn.equal %a, %2
// CHECK-NEXT: %y = nn.logical_or %1, %3
// CHECK-NEXT: func.return %y
func.func @is_inf_to_equal_negative(%a: tensor<16xf32>) -> tensor<16xi1> {
  %y = nn.is_inf %a {detect_positive = false} : tensor<16xi1>
  func.return %y : tensor<16xi1>
}

// -----

// CHECK-LABEL: @is_inf_to_equal_not_narrow(
// CHECK-NEXT: %y = nn.is_inf %a
// CHECK-NEXT: func.return %y
func.func @is_inf_to_equal_not_narrow(%a: tensor<8xf8E4M3FN>) -> tensor<8xi1> {
  // expected-remark @+1 {{the element type may have no infinity}}
  %y = nn.is_inf %a : tensor<8xi1>
  func.return %y : tensor<8xi1>
}

// -----

// CHECK-LABEL: @de_morgan_and(
// CHECK-NEXT: %0 = nn.logical_not %a
// CHECK-NEXT: %1 = nn.logical_not %b
// CHECK-NEXT: %2 = nn.logical_or %0, %1
// CHECK-NEXT: %y = nn.logical_not %2
// CHECK-NEXT: func.return %y
func.func @de_morgan_and(%a: tensor<8xi1>, %b: tensor<8xi1>) -> tensor<8xi1> {
  %y = nn.logical_and %a, %b : tensor<8xi1>
  func.return %y : tensor<8xi1>
}

// -----

// CHECK-LABEL: @where_to_arithmetic_mask(
// CHECK-NEXT: %0 = nn.constant dense<0.000000e+00> : tensor<f32>
// CHECK-NEXT: %1 = nn.constant dense<-3.000000e+38> : tensor<f32>
// CHECK-NEXT: %2 = nn.cast %c {to = f32}
// CHECK-NEXT: %3 = nn.multiply %2, %0
// CHECK-NEXT: %4 = nn.constant dense<1.000000e+00> : tensor<f32>
// CHECK-NEXT: %5 = nn.subtract %4, %2
// CHECK-NEXT: %6 = nn.multiply %5, %1
// CHECK-NEXT: %y = nn.add %3, %6
// CHECK-NEXT: func.return %y
func.func @where_to_arithmetic_mask(%c: tensor<8xi1>) -> tensor<8xf32> {
  %0 = nn.constant dense<0.000000e+00> : tensor<f32>
  %1 = nn.constant dense<-3.000000e+38> : tensor<f32>
  %y = nn.where %c, %0, %1 : tensor<8xf32>
  func.return %y : tensor<8xf32>
}

// -----

// CHECK-LABEL: @where_to_arithmetic_integers(
// CHECK-NEXT: %0 = nn.cast %c {to = i32}
// CHECK-NEXT: %1 = nn.multiply %0, %a
// CHECK-NEXT: %2 = nn.constant dense<1> : tensor<i32>
// CHECK-NEXT: %3 = nn.subtract %2, %0
// CHECK-NEXT: %4 = nn.multiply %3, %b
// CHECK-NEXT: %y = nn.add %1, %4
// CHECK-NEXT: func.return %y
func.func @where_to_arithmetic_integers(%c: tensor<8xi1>, %a: tensor<8xi32>, %b: tensor<8xi32>) -> tensor<8xi32> {
  %y = nn.where %c, %a, %b : tensor<8xi32>
  func.return %y : tensor<8xi32>
}

// -----

// CHECK-LABEL: @where_to_arithmetic_not_variable(
// CHECK-NEXT: %0 = nn.constant dense<0.000000e+00> : tensor<f32>
// CHECK-NEXT: %y = nn.where %c, %a, %0
// CHECK-NEXT: func.return %y
func.func @where_to_arithmetic_not_variable(%c: tensor<8xi1>, %a: tensor<8xf32>) -> tensor<8xf32> {
  %0 = nn.constant dense<0.000000e+00> : tensor<f32>
  // expected-remark @+1 {{an infinity or a NaN on the other side would leak through}}
  %y = nn.where %c, %a, %0 : tensor<8xf32>
  func.return %y : tensor<8xf32>
}

// -----

// CHECK-LABEL: @where_to_arithmetic_not_infinite(
// CHECK-NEXT: %0 = nn.constant dense<0.000000e+00> : tensor<f32>
// CHECK-NEXT: %1 = nn.constant dense<"0x000080FF"> : tensor<f32>
// CHECK-NEXT: %y = nn.where %c, %0, %1
// CHECK-NEXT: func.return %y
func.func @where_to_arithmetic_not_infinite(%c: tensor<8xi1>) -> tensor<8xf32> {
  %0 = nn.constant dense<0.000000e+00> : tensor<f32>
  %1 = nn.constant dense<"0x000080FF"> : tensor<f32>
  // expected-remark @+1 {{an infinity or a NaN on the other side would leak through}}
  %y = nn.where %c, %0, %1 : tensor<8xf32>
  func.return %y : tensor<8xf32>
}

// -----

// CHECK-LABEL: @clip_to_bounds_both(
// CHECK-NEXT: %0 = nn.constant dense<-1.000000e+00> : tensor<f32>
// CHECK-NEXT: %1 = nn.constant dense<2.000000e+00> : tensor<f32>
// CHECK-NEXT: %2 = nn.maximum %a, %0
// CHECK-NEXT: %y = nn.minimum %2, %1
// CHECK-NEXT: func.return %y
func.func @clip_to_bounds_both(%a: tensor<8xf32>) -> tensor<8xf32> {
  %0 = nn.constant dense<-1.000000e+00> : tensor<f32>
  %1 = nn.constant dense<2.000000e+00> : tensor<1xf32>
  %y = nn.clip %a, %0, %1 : tensor<8xf32>
  func.return %y : tensor<8xf32>
}

// -----

// CHECK-LABEL: @mirror_extreme_floats(
// CHECK-NEXT: %0 = nn.negate %a
// CHECK-NEXT: %1 = nn.negate %b
// CHECK-NEXT: %2 = nn.maximum %0, %1
// CHECK-NEXT: %y = nn.negate %2
// CHECK-NEXT: func.return %y
func.func @mirror_extreme_floats(%a: tensor<8xf32>, %b: tensor<8xf32>) -> tensor<8xf32> {
  %y = nn.minimum %a, %b : tensor<8xf32>
  func.return %y : tensor<8xf32>
}

// -----

// CHECK-LABEL: @mirror_extreme_not_integers(
// CHECK-NEXT: %y = nn.minimum %a, %b
// CHECK-NEXT: func.return %y
func.func @mirror_extreme_not_integers(%a: tensor<8xi32>, %b: tensor<8xi32>) -> tensor<8xi32> {
  %y = nn.minimum %a, %b : tensor<8xi32>
  func.return %y : tensor<8xi32>
}

// -----

// CHECK-LABEL: @clip_to_bounds_omitted(
// CHECK: %[[LARGEST:.*]] = nn.constant dense<3.40282{{.*}}e+38>
// CHECK: %y = nn.minimum %{{.*}}, %[[LARGEST]]
func.func @clip_to_bounds_omitted(%a: tensor<8xf32>, %low: tensor<f32>) -> tensor<8xf32> {
  %y = nn.clip %a, %low : tensor<8xf32>
  func.return %y : tensor<8xf32>
}
