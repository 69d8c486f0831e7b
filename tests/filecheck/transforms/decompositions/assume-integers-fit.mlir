// RUN: planish-opt %s -p 'nn-fit-target{target="%S/Inputs/narrow.toml" enable=assume-integers-fit}' | filecheck %s

// INPUT: %x = [0, -3, 7, 40000]
// CHECK-LABEL: @integers_of_an_unknown_range(
// CHECK: nn.multiply {{.*}} : tensor<4xi32
// CHECK: nn.cast {{.*}} : tensor<4xf32
func.func @integers_of_an_unknown_range(%x: tensor<4xi32>) -> tensor<4xf32> {
  %w = nn.cast %x {to = i64} : tensor<4xi64>
  %a = nn.multiply %w, %w : tensor<4xi64>
  %y = nn.cast %a {to = f32} : tensor<4xf32>
  func.return %y : tensor<4xf32>
}
