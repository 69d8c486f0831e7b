// RUN: planish-opt %s -p 'nn-fit-target{target="%S/Inputs/no-layers.toml"}' --split-input-file --verify-diagnostics | filecheck %s

// CHECK-LABEL: @short_product(
// CHECK: nn.gather {{.*}} : tensor<2x1xf32
// CHECK: nn.gather {{.*}} : tensor<2x1xf32
// CHECK: nn.gather {{.*}} : tensor<2x1xf32
// CHECK: nn.multiply {{.*}} : tensor<2x1xf32
// CHECK: nn.multiply {{.*}} : tensor<2x1xf32
func.func @short_product(%x: tensor<2x3xf32>) -> tensor<2x1xf32> {
  %a = nn.constant dense<1> : tensor<1xi64>
  %y = nn.reduce_prod %x, %a : tensor<2x1xf32>
  func.return %y : tensor<2x1xf32>
}

// -----

func.func @long_product(%x: tensor<2x9xf32>) -> tensor<2x1xf32> {
  %a = nn.constant dense<1> : tensor<1xi64>
  // expected-error @+1 {{the profile has no ReduceProd}}
  %y = nn.reduce_prod %x, %a : tensor<2x1xf32>
  func.return %y : tensor<2x1xf32>
}

// -----

// CHECK-LABEL: @equal_integers(
// CHECK: nn.subtract {{.*}} : tensor<3xi32
// CHECK: nn.cast {{.*}} : tensor<3xi1
// CHECK: nn.logical_not {{.*}} : tensor<3xi1
func.func @equal_integers(%a: tensor<3xi32>, %b: tensor<3xi32>) -> tensor<3xi1> {
  %y = nn.equal %a, %b : tensor<3xi1>
  func.return %y : tensor<3xi1>
}

// -----

// Two infinities are equal, but their difference is NaN.
func.func @equal_floats(%a: tensor<3xf32>, %b: tensor<3xf32>) -> tensor<3xi1> {
  // expected-error @+1 {{the profile has no Equal}}
  %y = nn.equal %a, %b : tensor<3xi1>
  func.return %y : tensor<3xi1>
}

// -----

// CHECK-LABEL: @mask_of_infinities(
// CHECK: nn.cast {{.*}} : tensor<2x3xi64
// CHECK: nn.gather {{.*}} : tensor<2x3xf32
func.func @mask_of_infinities(%c: tensor<2x3xi1>) -> tensor<2x3xf32> {
  %z = nn.constant dense<0.0> : tensor<f32>
  %m = nn.constant dense<"0x000080FF"> : tensor<f32>
  %y = nn.where %c, %z, %m : tensor<2x3xf32>
  func.return %y : tensor<2x3xf32>
}

// -----

func.func @choice_of_tensors(%c: tensor<3xi1>, %x: tensor<3xf32>) -> tensor<3xf32> {
  %m = nn.constant dense<"0x000080FF"> : tensor<f32>
  // expected-error @+1 {{the profile has no Where}}
  %y = nn.where %c, %x, %m : tensor<3xf32>
  func.return %y : tensor<3xf32>
}
