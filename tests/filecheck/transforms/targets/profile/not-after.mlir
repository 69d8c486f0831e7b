// RUN: planish-opt %s -p 'nn-fit-target{target="%S/Inputs/not-after.toml"}' | filecheck %s
// RUN: planish-opt %s -p 'nn-fit-target{target="%S/Inputs/without-rules.toml"}' | filecheck %s --check-prefix=OTHER

// CHECK: nn.relu %x
// CHECK: %[[T:.*]] = nn.tanh
// CHECK: %[[M:.*]] = nn.maximum %[[T]], %[[T]]
// CHECK: nn.relu %[[M]]
// OTHER: %[[M:.*]] = nn.multiply
// OTHER: nn.relu %[[M]]
func.func @only_the_pair_is_kept_apart(%x: tensor<4xf32>) -> tensor<4xf32> {
  %r = nn.relu %x : tensor<4xf32>
  %t = nn.tanh %r : tensor<4xf32>
  %y = nn.relu %t : tensor<4xf32>
  func.return %y : tensor<4xf32>
}
