// RUN: planish-opt %s -p 'nn-fit-target{target=openvino}' --split-input-file --verify-diagnostics | filecheck %s

// CHECK-LABEL: @condition_of_rank_2(
// CHECK: nn.reshape %c, {{.*}} : tensor<1xi1>
func.func @condition_of_rank_2(%c: tensor<1x1xi1>, %x: tensor<2xf32>) -> tensor<2xf32> {
  %y = nn.if %c ({
    %p = nn.relu %x : tensor<2xf32>
    nn.yield %p
  }, {
    nn.yield %x
  }) : tensor<2xf32>
  func.return %y : tensor<2xf32>
}

// -----

// INPUT: %c = True
// CHECK-LABEL: @only_one_rank_can_go_on(
// CHECK-NOT: nn.if
// CHECK: nn.squeeze
func.func @only_one_rank_can_go_on(%c: tensor<i1>, %x: tensor<2x3x1xf32>) -> tensor<3x2xf32> {
  %last = nn.constant dense<2> : tensor<1xi64>
  %s = nn.if %c ({
    %p = nn.squeeze %x, %last : tensor<2x3xf32>
    nn.yield %p
  }, {
    nn.yield %x
  }) : tensor<*xf32>
  %y = nn.transpose %s {perm = array<i64: 1, 0>} : tensor<3x2xf32>
  func.return %y : tensor<3x2xf32>
}

// -----

// CHECK-LABEL: @both_ranks_can_go_on(
// CHECK: nn.if
// CHECK: nn.reshape
// CHECK: nn.yield
// CHECK: nn.reshape
// CHECK: nn.yield
// CHECK: nn.relu
func.func @both_ranks_can_go_on(%c: tensor<i1>, %a: tensor<2x3xf32>, %b: tensor<6xf32>) -> tensor<3x2xf32> {
  %shape = nn.constant dense<[3, 2]> : tensor<2xi64>
  %s = nn.if %c ({
    nn.yield %a
  }, {
    nn.yield %b
  }) : tensor<*xf32>
  %r = nn.reshape %s, %shape : tensor<3x2xf32>
  %y = nn.relu %r : tensor<3x2xf32>
  func.return %y : tensor<3x2xf32>
}

// -----

// CHECK-LABEL: @squeeze_of_fixed_sizes(
// CHECK: nn.squeeze %x, %
func.func @squeeze_of_fixed_sizes(%x: tensor<1x3xf32>) -> tensor<3xf32> {
  %y = nn.squeeze %x : tensor<3xf32>
  func.return %y : tensor<3xf32>
}

// -----

func.func @rank_of_an_output_is_open(%x: tensor<?x1xf32, ["n", 1]>) -> tensor<*xf32> {
  // expected-error @+1 {{the rank of a later result differs from case to case}}
  %y = nn.squeeze %x : tensor<*xf32>
  func.return %y : tensor<*xf32>
}

// -----

func.func @two_open_sizes(%x: tensor<?x?xf32, ["n", "m"]>) -> tensor<*xf32> {
  // expected-error @+1 {{several open sizes may be 1}}
  %y = nn.squeeze %x : tensor<*xf32>
  func.return %y : tensor<*xf32>
}
