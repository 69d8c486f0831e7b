// RUN: planish-opt %s -p 'nn-fit-target{target=linalg enable=fix-random-numbers}' --split-input-file | filecheck %s

// CHECK-LABEL: @without_a_seed(
// CHECK: nn.random_normal %s {seed =
func.func @without_a_seed(%s: tensor<1xi64>) -> (tensor<?xf32>) {
  %y = nn.random_normal %s : tensor<?xf32>
  func.return %y : tensor<?xf32>
}

// -----

// NOT-INTERPRETED: the op is opaque
// CHECK-LABEL: @passed_through(
// CHECK-NOT: nn.opaque
func.func @passed_through(%x: tensor<?x2x3x4xf32, ["n"]>, %g: tensor<?x2x2x2xf32, ["n"]>) -> (tensor<?x2x2x2xf32, ["n"]>) {
  %y = nn.opaque %x, %g {op_type = "GridSample", version = 16} : tensor<?x2x2x2xf32, ["n"]>
  func.return %y : tensor<?x2x2x2xf32, ["n"]>
}
