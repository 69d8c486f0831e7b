// RUN: planish-opt %s -p nn-remove-dead-ops --split-input-file --verify-diagnostics --remarks | filecheck %s

// CHECK-LABEL: @chain(
// CHECK-NEXT: func.return %x
func.func @chain(%x: tensor<4xf32>) -> tensor<4xf32> {
  %shape = nn.shape_of %x : tensor<1xi64>
  %noise = nn.random_uniform %shape : tensor<4xf32>
  %sum = nn.add %x, %noise : tensor<4xf32>
  func.return %x : tensor<4xf32>
}

// -----

// CHECK-LABEL: @inside_a_region(
// CHECK-NEXT: %captured = nn.floor
// CHECK-NEXT: nn.if
// CHECK-NEXT: nn.yield %captured
func.func @inside_a_region(%c: tensor<i1>, %x: tensor<4xf32>) -> tensor<4xf32> {
  %captured = nn.floor %x : tensor<4xf32>
  %y = nn.if %c ({
    %dead = nn.add %x, %x : tensor<4xf32>
    nn.yield %captured
  }, {
    nn.yield %x
  }) : tensor<4xf32>
  func.return %y : tensor<4xf32>
}

// -----

// CHECK-LABEL: @foreign_effects_stay(
// CHECK-NEXT: arith.negf
// CHECK-NEXT: nn.if
// CHECK-NEXT: "test.op"
func.func @foreign_effects_stay(%c: tensor<i1>, %x: tensor<4xf32>) -> tensor<4xf32> {
  %unused = arith.negf %x : tensor<4xf32>
  %y = nn.if %c ({
    "test.op"(%x) : (tensor<4xf32>) -> ()
    nn.yield %x
  }, {
    nn.yield %x
  }) : tensor<4xf32>
  func.return %x : tensor<4xf32>
}
