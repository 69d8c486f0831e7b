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
