// RUN: planish-opt %s -p nn-simplify-algebra --split-input-file --verify-diagnostics --remarks | filecheck %s

// CHECK-LABEL: @neutral_floats(
// CHECK-NEXT: func.return %x : tensor<?x2xf32, ["n"]>
func.func @neutral_floats(%x: tensor<?x2xf32, ["n"]>) -> tensor<?x2xf32, ["n"]> {
  %0 = nn.constant dense<1.000000e+00> : tensor<2xf32>
  %1 = nn.multiply %0, %x : tensor<?x2xf32, ["n"]>
  %2 = nn.constant dense<1.000000e+00> : tensor<f32>
  %3 = nn.divide %1, %2 : tensor<?x2xf32, ["n"]>
  %4 = nn.constant dense<1.000000e+00> : tensor<f32>
  %5 = nn.power %3, %4 : tensor<?x2xf32, ["n"]>
  %6 = nn.constant dense<"0x000080FF"> : tensor<f32>
  %7 = nn.maximum %5, %6 : tensor<?x2xf32, ["n"]>
  %8 = nn.constant dense<"0x0000807F"> : tensor<f32>
  %9 = nn.minimum %7, %8 : tensor<?x2xf32, ["n"]>
  func.return %9 : tensor<?x2xf32, ["n"]>
}

// -----

// CHECK-LABEL: @neutral_booleans(
// CHECK-NEXT: func.return %x : tensor<?xi1, ["n"]>
func.func @neutral_booleans(%x: tensor<?xi1, ["n"]>) -> tensor<?xi1, ["n"]> {
  %0 = nn.constant dense<true> : tensor<i1>
  %1 = nn.logical_and %0, %x : tensor<?xi1, ["n"]>
  %2 = nn.constant dense<false> : tensor<i1>
  %3 = nn.logical_or %1, %2 : tensor<?xi1, ["n"]>
  %4 = nn.constant dense<false> : tensor<i1>
  %5 = nn.logical_xor %3, %4 : tensor<?xi1, ["n"]>
  func.return %5 : tensor<?xi1, ["n"]>
}

// -----

// CHECK-LABEL: @neutral_on_the_left(
// CHECK: nn.divide
// CHECK: nn.power
// CHECK: nn.subtract
func.func @neutral_on_the_left(%x: tensor<?xf32, ["n"]>) -> (tensor<?xf32, ["n"]>, tensor<?xf32, ["n"]>, tensor<?xf32, ["n"]>) {
  %0 = nn.constant dense<1.000000e+00> : tensor<f32>
  %1 = nn.divide %0, %x : tensor<?xf32, ["n"]>
  %2 = nn.constant dense<1.000000e+00> : tensor<f32>
  %3 = nn.power %2, %x : tensor<?xf32, ["n"]>
  %4 = nn.constant dense<0.000000e+00> : tensor<f32>
  %5 = nn.subtract %4, %x : tensor<?xf32, ["n"]>
  func.return %1, %3, %5 : tensor<?xf32, ["n"]>, tensor<?xf32, ["n"]>, tensor<?xf32, ["n"]>
}

// -----

// CHECK-LABEL: @neutral_widens(
// CHECK: nn.multiply
// CHECK: nn.add
func.func @neutral_widens(%x: tensor<?x1xf32, ["n"]>) -> (tensor<?x3xf32, ["n"]>, tensor<1x?x1xf32, ["n"]>) {
  %0 = nn.constant dense<1.000000e+00> : tensor<3xf32>
  %1 = nn.multiply %x, %0 : tensor<?x3xf32, ["n"]>
  %2 = nn.constant dense<0.000000e+00> : tensor<1x1x1xf32>
  %3 = nn.add %x, %2 : tensor<1x?x1xf32, ["n"]>
  func.return %1, %3 : tensor<?x3xf32, ["n"]>, tensor<1x?x1xf32, ["n"]>
}

// -----

// CHECK-LABEL: @tiny_is_not_zero(
// CHECK: nn.add
func.func @tiny_is_not_zero(%x: tensor<?xf32, ["n"]>) -> tensor<?xf32, ["n"]> {
  %0 = nn.constant dense<1.000000e-10> : tensor<f32>
  %1 = nn.add %x, %0 : tensor<?xf32, ["n"]>
  func.return %1 : tensor<?xf32, ["n"]>
}

// -----

// CHECK-LABEL: @times_zero_stays(
// CHECK: nn.multiply
func.func @times_zero_stays(%x: tensor<?xf32, ["n"]>) -> tensor<?xf32, ["n"]> {
  %0 = nn.constant dense<0.000000e+00> : tensor<f32>
  %1 = nn.multiply %x, %0 : tensor<?xf32, ["n"]>
  func.return %1 : tensor<?xf32, ["n"]>
}

// -----

// CHECK-LABEL: @marked(
// CHECK: nn.multiply
// CHECK: nn.add
func.func @marked(%x: tensor<?xf32, ["n"]>) -> (tensor<?xf32, ["n"]>, tensor<?xf32, ["n"]>) {
  %0 = nn.constant dense<1.000000e+00> : tensor<f32>
  // expected-remark @+1 {{it is marked stop_value_propagation}}
  %1 = nn.multiply %x, %0 {stop_value_propagation} : tensor<?xf32, ["n"]>
  %2 = nn.constant dense<0.000000e+00> : tensor<f32>
  // expected-remark @+1 {{it is marked stop_value_propagation}}
  %3 = nn.add %x, %2 {stop_value_propagation} : tensor<?xf32, ["n"]>
  func.return %1, %3 : tensor<?xf32, ["n"]>, tensor<?xf32, ["n"]>
}

// -----

// CHECK-LABEL: @zeros_that_keep_the_sign(
// CHECK-NEXT: func.return %x, %i : tensor<?xf32, ["n"]>, tensor<?xi32, ["n"]>
func.func @zeros_that_keep_the_sign(%x: tensor<?xf32, ["n"]>, %i: tensor<?xi32, ["n"]>) -> (tensor<?xf32, ["n"]>, tensor<?xi32, ["n"]>) {
  %0 = nn.constant dense<0.000000e+00> : tensor<f32>
  %1 = nn.subtract %x, %0 : tensor<?xf32, ["n"]>
  %2 = nn.constant dense<-0.000000e+00> : tensor<f32>
  %3 = nn.add %1, %2 : tensor<?xf32, ["n"]>
  %4 = nn.constant dense<0> : tensor<i32>
  %5 = nn.add %i, %4 : tensor<?xi32, ["n"]>
  func.return %3, %5 : tensor<?xf32, ["n"]>, tensor<?xi32, ["n"]>
}

// -----

// CHECK-LABEL: @plus_zero(
// CHECK-NEXT: func.return %x : tensor<?xf32, ["n"]>
func.func @plus_zero(%x: tensor<?xf32, ["n"]>) -> tensor<?xf32, ["n"]> {
  %0 = nn.constant dense<0.000000e+00> : tensor<f32>
  %1 = nn.add %x, %0 : tensor<?xf32, ["n"]>
  func.return %1 : tensor<?xf32, ["n"]>
}

// -----

// CHECK-LABEL: @plus_zero_before_division(
// CHECK: nn.add
// CHECK: nn.divide
func.func @plus_zero_before_division(%x: tensor<?xf32, ["n"]>) -> tensor<?xf32, ["n"]> {
  %0 = nn.constant dense<0.000000e+00> : tensor<f32>
  // expected-remark @+1 {{the sign of a zero divisor matters}}
  %1 = nn.add %x, %0 : tensor<?xf32, ["n"]>
  %2 = nn.constant dense<2.000000e+00> : tensor<f32>
  %3 = nn.divide %2, %1 : tensor<?xf32, ["n"]>
  func.return %3 : tensor<?xf32, ["n"]>
}

// -----

// CHECK-LABEL: @plus_zero_before_a_step(
// CHECK: nn.add
// CHECK: nn.floor
func.func @plus_zero_before_a_step(%x: tensor<?xf32, ["n"]>) -> tensor<?xf32, ["n"]> {
  %0 = nn.constant dense<0.000000e+00> : tensor<f32>
  // expected-remark @+1 {{it may round differently, and the result reaches nn.floor 'floor'}}
  %1 = nn.add %x, %0 : tensor<?xf32, ["n"]>
  %2 = nn.floor %1 : tensor<?xf32, ["n"]>
  func.return %2 : tensor<?xf32, ["n"]>
}

// -----

// CHECK-LABEL: @double_negations(
// CHECK-NEXT: func.return %x, %b : tensor<?xf32, ["n"]>, tensor<?xi1, ["n"]>
func.func @double_negations(%x: tensor<?xf32, ["n"]>, %b: tensor<?xi1, ["n"]>) -> (tensor<?xf32, ["n"]>, tensor<?xi1, ["n"]>) {
  %0 = nn.negate %x : tensor<?xf32, ["n"]>
  %1 = nn.negate %0 : tensor<?xf32, ["n"]>
  %2 = nn.logical_not %b : tensor<?xi1, ["n"]>
  %3 = nn.logical_not %2 : tensor<?xi1, ["n"]>
  func.return %1, %3 : tensor<?xf32, ["n"]>, tensor<?xi1, ["n"]>
}

// -----

// CHECK-LABEL: @negated_terms(
// CHECK-NEXT: %0 = nn.subtract %x, %y : tensor<?xf32, ["n"]>
// CHECK-NEXT: %1 = nn.add %x, %y : tensor<?xf32, ["n"]>
// CHECK-NEXT: func.return %0, %1 : tensor<?xf32, ["n"]>, tensor<?xf32, ["n"]>
func.func @negated_terms(%x: tensor<?xf32, ["n"]>, %y: tensor<?xf32, ["n"]>) -> (tensor<?xf32, ["n"]>, tensor<?xf32, ["n"]>) {
  %0 = nn.negate %y : tensor<?xf32, ["n"]>
  %1 = nn.add %0, %x : tensor<?xf32, ["n"]>
  %2 = nn.negate %y : tensor<?xf32, ["n"]>
  %3 = nn.subtract %x, %2 : tensor<?xf32, ["n"]>
  func.return %1, %3 : tensor<?xf32, ["n"]>, tensor<?xf32, ["n"]>
}

// -----

// CHECK-LABEL: @shared_negation(
// CHECK: nn.negate
// CHECK: nn.add
func.func @shared_negation(%x: tensor<?xf32, ["n"]>, %y: tensor<?xf32, ["n"]>) -> (tensor<?xf32, ["n"]>, tensor<?xf32, ["n"]>) {
  %0 = nn.negate %y : tensor<?xf32, ["n"]>
  // expected-remark @+1 {{is also used by}}
  %1 = nn.add %x, %0 : tensor<?xf32, ["n"]>
  func.return %0, %1 : tensor<?xf32, ["n"]>, tensor<?xf32, ["n"]>
}

// -----

// CHECK-LABEL: @negated_condition(
// CHECK-NEXT: %0 = nn.where %c, %y, %x : tensor<?xf32, ["n"]>
// CHECK-NEXT: func.return %0 : tensor<?xf32, ["n"]>
func.func @negated_condition(%c: tensor<?xi1, ["n"]>, %x: tensor<?xf32, ["n"]>, %y: tensor<?xf32, ["n"]>) -> tensor<?xf32, ["n"]> {
  %0 = nn.logical_not %c : tensor<?xi1, ["n"]>
  %1 = nn.where %0, %x, %y : tensor<?xf32, ["n"]>
  func.return %1 : tensor<?xf32, ["n"]>
}

// -----

// CHECK-LABEL: @repeated(
// CHECK-NEXT: %0 = nn.abs %x : tensor<?xf32, ["n"]>
// CHECK-NEXT: %1 = nn.relu %x : tensor<?xf32, ["n"]>
// CHECK-NEXT: %2 = nn.floor %x : tensor<?xf32, ["n"]>
// CHECK-NEXT: func.return %0, %1, %2 : tensor<?xf32, ["n"]>, tensor<?xf32, ["n"]>, tensor<?xf32, ["n"]>
func.func @repeated(%x: tensor<?xf32, ["n"]>) -> (tensor<?xf32, ["n"]>, tensor<?xf32, ["n"]>, tensor<?xf32, ["n"]>) {
  %0 = nn.abs %x : tensor<?xf32, ["n"]>
  %1 = nn.abs %0 : tensor<?xf32, ["n"]>
  %2 = nn.relu %x : tensor<?xf32, ["n"]>
  %3 = nn.relu %2 : tensor<?xf32, ["n"]>
  %4 = nn.floor %x : tensor<?xf32, ["n"]>
  %5 = nn.round %4 : tensor<?xf32, ["n"]>
  func.return %1, %3, %5 : tensor<?xf32, ["n"]>, tensor<?xf32, ["n"]>, tensor<?xf32, ["n"]>
}

// -----

// CHECK-LABEL: @repeated_mask(
// CHECK-NEXT: %0 = nn.cast %b {to = f32} : tensor<?x1xf32, ["n"]>
// CHECK-NEXT: %1 = nn.multiply %0, %x : tensor<?x2xf32, ["n"]>
// CHECK-NEXT: func.return %1 : tensor<?x2xf32, ["n"]>
func.func @repeated_mask(%x: tensor<?x2xf32, ["n"]>, %b: tensor<?x1xi1, ["n"]>) -> tensor<?x2xf32, ["n"]> {
  %0 = nn.cast %b {to = f32} : tensor<?x1xf32, ["n"]>
  %1 = nn.multiply %0, %x : tensor<?x2xf32, ["n"]>
  %2 = nn.multiply %1, %0 : tensor<?x2xf32, ["n"]>
  func.return %2 : tensor<?x2xf32, ["n"]>
}

// -----

// CHECK-LABEL: @factor_is_no_mask(
// CHECK: nn.cast
// CHECK: nn.multiply
// CHECK: nn.multiply
func.func @factor_is_no_mask(%x: tensor<?xf32, ["n"]>, %i: tensor<?xi32, ["n"]>) -> tensor<?xf32, ["n"]> {
  %0 = nn.cast %i {to = f32} : tensor<?xf32, ["n"]>
  %1 = nn.multiply %x, %0 : tensor<?xf32, ["n"]>
  // expected-remark @+1 {{the factor may be other than 0 or 1}}
  %2 = nn.multiply %1, %0 : tensor<?xf32, ["n"]>
  func.return %2 : tensor<?xf32, ["n"]>
}

// -----

// CHECK-LABEL: @reciprocals(
// CHECK-NEXT: %0 = nn.divide %x, %y : tensor<?x2xf32, ["n"]>
// CHECK-NEXT: %1 = nn.multiply %x, %y : tensor<?x2xf32, ["n"]>
// CHECK-NEXT: func.return %0, %1 : tensor<?x2xf32, ["n"]>, tensor<?x2xf32, ["n"]>
func.func @reciprocals(%x: tensor<?x2xf32, ["n"]>, %y: tensor<?x1xf32, ["n"]>) -> (tensor<?x2xf32, ["n"]>, tensor<?x2xf32, ["n"]>) {
  %0 = nn.constant dense<1.000000e+00> : tensor<f32>
  %1 = nn.divide %0, %y : tensor<?x1xf32, ["n"]>
  %2 = nn.multiply %1, %x : tensor<?x2xf32, ["n"]>
  %3 = nn.reciprocal %y : tensor<?x1xf32, ["n"]>
  %4 = nn.divide %x, %3 : tensor<?x2xf32, ["n"]>
  func.return %2, %4 : tensor<?x2xf32, ["n"]>, tensor<?x2xf32, ["n"]>
}

// -----

// CHECK-LABEL: @integer_reciprocal(
// CHECK: nn.divide
// CHECK: nn.multiply
func.func @integer_reciprocal(%x: tensor<?xi32, ["n"]>, %y: tensor<?xi32, ["n"]>) -> tensor<?xi32, ["n"]> {
  %0 = nn.constant dense<1> : tensor<i32>
  %1 = nn.divide %0, %y : tensor<?xi32, ["n"]>
  // expected-remark @+1 {{integer division truncates}}
  %2 = nn.multiply %x, %1 : tensor<?xi32, ["n"]>
  func.return %2 : tensor<?xi32, ["n"]>
}

// -----

// CHECK-LABEL: @shared_reciprocal(
// CHECK: nn.reciprocal
// CHECK: nn.multiply
func.func @shared_reciprocal(%x: tensor<?xf32, ["n"]>, %y: tensor<?xf32, ["n"]>) -> (tensor<?xf32, ["n"]>, tensor<?xf32, ["n"]>) {
  %0 = nn.reciprocal %y : tensor<?xf32, ["n"]>
  // expected-remark @+1 {{is also used by}}
  %1 = nn.multiply %x, %0 : tensor<?xf32, ["n"]>
  func.return %0, %1 : tensor<?xf32, ["n"]>, tensor<?xf32, ["n"]>
}

// -----

// CHECK-LABEL: @silenced_noise(
// CHECK-NOT: nn.random_normal
func.func @silenced_noise(%x: tensor<2xf32>) -> (tensor<2xf32>) {
  %s = nn.constant dense<2> : tensor<1xi64>
  %scale = nn.constant dense<0.0> : tensor<f32>
  %noise = nn.random_normal %s : tensor<2xf32>
  %spread = nn.multiply %noise, %x : tensor<2xf32>
  %y = nn.multiply %spread, %scale : tensor<2xf32>
  func.return %y : tensor<2xf32>
}

// -----

// CHECK-LABEL: @audible_noise(
// CHECK: nn.random_normal
func.func @audible_noise(%x: tensor<2xf32>) -> (tensor<2xf32>) {
  %s = nn.constant dense<2> : tensor<1xi64>
  %scale = nn.constant dense<0.5> : tensor<f32>
  %noise = nn.random_normal %s : tensor<2xf32>
  %spread = nn.multiply %noise, %x : tensor<2xf32>
  %y = nn.multiply %spread, %scale : tensor<2xf32>
  func.return %y : tensor<2xf32>
}
