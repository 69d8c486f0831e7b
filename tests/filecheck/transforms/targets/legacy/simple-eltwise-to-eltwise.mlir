// RUN: planish-opt %s -p nn-simple-eltwise-to-eltwise --split-input-file --verify-diagnostics --remarks | filecheck %s
// RUN: planish-opt %s -p nn-simple-eltwise-to-eltwise --split-input-file --print-debuginfo | filecheck %s --check-prefix NAMES

// CHECK-LABEL: @arithmetic(
// CHECK-NEXT: %power = nn.eltwise %a, %b {operation = "pow"} : tensor<2x8xf32>
// CHECK-NEXT: %add = nn.eltwise %a, %b {operation = "sum"} : tensor<2x8xf32>
// CHECK-NEXT: %multiply = nn.eltwise %a, %b {operation = "mul"} : tensor<2x8xf32>
// CHECK-NEXT: %maximum = nn.eltwise %a, %b {operation = "max"} : tensor<2x8xf32>
// CHECK-NEXT: %floor_mod = nn.eltwise %a, %b {operation = "floor_mod"} : tensor<2x8xf32>
func.func @arithmetic(%a: tensor<2x8xf32>, %b: tensor<8xf32>) -> (tensor<2x8xf32>, tensor<2x8xf32>, tensor<2x8xf32>, tensor<2x8xf32>, tensor<2x8xf32>) {
  %power = nn.power %a, %b : tensor<2x8xf32>
  %add = nn.add %a, %b : tensor<2x8xf32>
  %multiply = nn.multiply %a, %b : tensor<2x8xf32>
  %maximum = nn.maximum %a, %b : tensor<2x8xf32>
  %floor_mod = nn.floor_mod %a, %b : tensor<2x8xf32>
  func.return %power, %add, %multiply, %maximum, %floor_mod : tensor<2x8xf32>, tensor<2x8xf32>, tensor<2x8xf32>, tensor<2x8xf32>, tensor<2x8xf32>
}

// -----

// CHECK-LABEL: @orders(
// CHECK-NEXT: %less = nn.eltwise %a, %b {operation = "less"} : tensor<2x8xi1>
// CHECK-NEXT: %less_equal = nn.eltwise %a, %b {operation = "less_equal"} : tensor<2x8xi1>
// CHECK-NEXT: %greater = nn.eltwise %a, %b {operation = "greater"} : tensor<2x8xi1>
// CHECK-NEXT: %greater_equal = nn.eltwise %a, %b {operation = "greater_equal"} : tensor<2x8xi1>
func.func @orders(%a: tensor<2x8xf32>, %b: tensor<8xf32>) -> (tensor<2x8xi1>, tensor<2x8xi1>, tensor<2x8xi1>, tensor<2x8xi1>) {
  %less = nn.less %a, %b : tensor<2x8xi1>
  %less_equal = nn.less_equal %a, %b : tensor<2x8xi1>
  %greater = nn.greater %a, %b : tensor<2x8xi1>
  %greater_equal = nn.greater_equal %a, %b : tensor<2x8xi1>
  func.return %less, %less_equal, %greater, %greater_equal : tensor<2x8xi1>, tensor<2x8xi1>, tensor<2x8xi1>, tensor<2x8xi1>
}

// -----

// CHECK-LABEL: @equalities(
// CHECK-NEXT: %equal = nn.eltwise %a, %b {operation = "equal"} : tensor<2x8xi1>
// CHECK-NEXT: %not_equal = nn.eltwise %a, %b {operation = "not_equal"} : tensor<2x8xi1>
func.func @equalities(%a: tensor<2x8xi32>, %b: tensor<8xi32>) -> (tensor<2x8xi1>, tensor<2x8xi1>) {
  %equal = nn.equal %a, %b : tensor<2x8xi1>
  %not_equal = nn.not_equal %a, %b : tensor<2x8xi1>
  func.return %equal, %not_equal : tensor<2x8xi1>, tensor<2x8xi1>
}

// -----

// CHECK-LABEL: @logic(
// CHECK-NEXT: %logical_and = nn.eltwise %a, %b {operation = "logical_and"} : tensor<2x8xi1>
// CHECK-NEXT: %logical_or = nn.eltwise %a, %b {operation = "logical_or"} : tensor<2x8xi1>
// CHECK-NEXT: %logical_xor = nn.eltwise %a, %b {operation = "logical_xor"} : tensor<2x8xi1>
func.func @logic(%a: tensor<2x8xi1>, %b: tensor<8xi1>) -> (tensor<2x8xi1>, tensor<2x8xi1>, tensor<2x8xi1>) {
  %logical_and = nn.logical_and %a, %b : tensor<2x8xi1>
  %logical_or = nn.logical_or %a, %b : tensor<2x8xi1>
  %logical_xor = nn.logical_xor %a, %b : tensor<2x8xi1>
  func.return %logical_and, %logical_or, %logical_xor : tensor<2x8xi1>, tensor<2x8xi1>, tensor<2x8xi1>
}

// -----

// CHECK-LABEL: @exponent_of_another_type(
// CHECK-NEXT: nn.eltwise %a, %b {operation = "pow"} : tensor<8xf32>
// NAMES-LABEL: @exponent_of_another_type(
// NAMES-NEXT: nn.eltwise {{.*}} loc("raise")
func.func @exponent_of_another_type(%a: tensor<8xf32>, %b: tensor<8xi32>) -> tensor<8xf32> {
  %y = nn.power %a, %b : tensor<8xf32> loc("raise")
  func.return %y : tensor<8xf32>
}

// -----

// CHECK-LABEL: @no_layer(
// CHECK-NOT: nn.eltwise
// CHECK: func.return
func.func @no_layer(%a: tensor<8xf32>, %b: tensor<8xf32>) -> tensor<8xf32> {
  %0 = nn.minimum %a, %b : tensor<8xf32>
  %1 = nn.subtract %0, %b : tensor<8xf32>
  %y = nn.divide %1, %b : tensor<8xf32>
  func.return %y : tensor<8xf32>
}
