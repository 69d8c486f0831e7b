// RUN: planish-opt %s -p 'nn-fit-target{target=openvino}' --split-input-file --verify-diagnostics | filecheck %s

// CHECK-LABEL: @empty_constant_in_a_branch(
// CHECK: nn.relu
// CHECK: nn.broadcast
func.func @empty_constant_in_a_branch(%c: tensor<i1>, %a: tensor<?x2xf32, ["n"]>) -> tensor<?x2xf32> {
  %y = nn.if %c ({
    %p = nn.relu %a : tensor<?x2xf32, ["n"]>
    nn.yield %p
  }, {
    %q = nn.constant dense<> : tensor<0x2xf32>
    nn.yield %q
  }) : tensor<?x2xf32>
  func.return %y : tensor<?x2xf32>
}

// -----

// CHECK-LABEL: @even_parts_of_an_open_size(
// CHECK-COUNT-2: nn.slice
// CHECK-NOT: nn.split
func.func @even_parts_of_an_open_size(%x: tensor<?xf32, ["n"]>) -> (tensor<?xf32, ["((n + 1)//2)"]>, tensor<?xf32, ["-((n + 1)//2) + n"]>) {
  %y, %z = nn.split %x : tensor<?xf32, ["((n + 1)//2)"]>, tensor<?xf32, ["-((n + 1)//2) + n"]> loc(""("y"("z")))
  func.return %y, %z : tensor<?xf32, ["((n + 1)//2)"]>, tensor<?xf32, ["-((n + 1)//2) + n"]>
}
