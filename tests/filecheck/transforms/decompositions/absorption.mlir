// RUN: planish-opt %s -p 'nn-fit-target{target="%S/Inputs/relu.toml"}' --split-input-file --verify-diagnostics | filecheck %s

// CHECK-LABEL: @way_through_a_fusion(
// CHECK: nn.relu {{.*}} : tensor<4xf32
// CHECK: nn.multiply {{.*}} : tensor<4xf32
// CHECK: nn.relu {{.*}} : tensor<4xf32
// CHECK: nn.multiply {{.*}} : tensor<4xf32
// CHECK: nn.add {{.*}} : tensor<4xf32
func.func @way_through_a_fusion(%x: tensor<4xf32>) -> tensor<4xf32> {
  %a = nn.constant dense<0.25> : tensor<f32>
  %p = nn.multiply %x, %a : tensor<4xf32>
  %y = nn.maximum %x, %p : tensor<4xf32>
  func.return %y : tensor<4xf32>
}

// -----

func.func @no_fusion(%x: tensor<4xf32>, %p: tensor<4xf32>) -> tensor<4xf32> {
  // expected-error @+1 {{the profile has no Max}}
  %y = nn.maximum %x, %p : tensor<4xf32>
  func.return %y : tensor<4xf32>
}
