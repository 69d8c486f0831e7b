// RUN: planish-opt %s -p nn-infer-shapes --split-input-file --verify-diagnostics --remarks | filecheck %s

// CHECK-LABEL: @refines(
// CHECK-NEXT: %y = nn.add %a, %b : tensor<?x4xf32, ["n"]>
func.func @refines(%a: tensor<?x1xf32, ["n"]>, %b: tensor<4xf32>) -> tensor<*xf32> {
  %y = nn.add %a, %b : tensor<*xf32>
  func.return %y : tensor<*xf32>
}

// -----

// CHECK-LABEL: @foreign_user_keeps_its_type(
// CHECK-NEXT: nn.floor %a : tensor<?xf32>
func.func @foreign_user_keeps_its_type(%a: tensor<4xf32>) -> tensor<?xf32> {
  %0 = nn.floor %a : tensor<?xf32>
  %y = arith.negf %0 : tensor<?xf32>
  func.return %y : tensor<?xf32>
}
