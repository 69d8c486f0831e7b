// RUN: planish-opt %s -p 'nn-fit-target{target="%S/Inputs/relu.toml" best_effort=true}' 2>&1 | filecheck %s

// CHECK-DAG: warning: 1 op is left for the CPU, outside relu.toml:
// CHECK-DAG: Sin 'y': the profile has no Sin
// CHECK-DAG: %n = nn.multiply %x
// CHECK-DAG: %y = nn.sin %n
func.func @what_is_left_is_listed(%x: tensor<4xf32>) -> tensor<4xf32> {
  %n = nn.negate %x : tensor<4xf32>
  %y = nn.sin %n : tensor<4xf32>
  func.return %y : tensor<4xf32>
}
