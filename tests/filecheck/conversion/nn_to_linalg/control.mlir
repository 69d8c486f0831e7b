// RUN: planish-opt %s -p convert-nn-to-linalg --split-input-file > %t
// RUN: filecheck %s --input-file %t
// RUN: %if mlir-opt %{ %mlir-opt --split-input-file %t -o /dev/null %}

// CHECK-LABEL: @branches(
// CHECK: scf.if
// CHECK: tensor.concat
// CHECK: else
// CHECK: tensor.cast
// CHECK: tensor.dim
func.func @branches(%x: tensor<?xf32, ["n"]>, %c: tensor<i1>)
    -> (tensor<?xf32>, tensor<?xf32, ["n"]>) {
  %r = nn.if %c ({
    %twice = nn.concat %x, %x {axis = 0} : tensor<?xf32>
    nn.yield %twice
  }, {
    %k = nn.constant dense<[1.0, 2.0]> : tensor<2xf32>
    nn.yield %k
  }) : tensor<?xf32>
  %y = nn.exp %r : tensor<?xf32>
  %z = nn.negate %x : tensor<?xf32, ["n"]>
  func.return %y, %z : tensor<?xf32>, tensor<?xf32, ["n"]>
}

// -----

// The ops that follow are copied into each branch, up to where the ranks agree.
// CHECK-LABEL: @branches_of_two_ranks(
// CHECK: scf.if
// CHECK: arith.addf
// CHECK: else
// CHECK: arith.addf
func.func @branches_of_two_ranks(%c: tensor<i1>, %x: tensor<3xf32>, %y: tensor<2x3xf32>) -> tensor<2x3xf32> {
  %a = nn.if %c ({
    nn.yield %x
  }, {
    nn.yield %y
  }) : tensor<*xf32>
  %b = nn.add %a, %y : tensor<*xf32>
  %shape = nn.constant dense<[2, 3]> : tensor<2xi64>
  %r = nn.reshape %b, %shape : tensor<2x3xf32>
  func.return %r : tensor<2x3xf32>
}
