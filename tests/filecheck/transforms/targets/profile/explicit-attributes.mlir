// RUN: planish-opt %s -p 'nn-fit-target{target="%S/Inputs/explicit.toml"}' | filecheck %s

// CHECK-LABEL: @defaults_that_follow_from_operands(
// CHECK: nn.conv {{.*}}kernel_shape = array<i64: 3>
// CHECK: nn.transpose {{.*}}perm = array<i64: 2, 1, 0>
func.func @defaults_that_follow_from_operands(%x: tensor<1x2x5xf32>, %w: tensor<4x2x3xf32>) -> tensor<3x4x1xf32> {
  %c = nn.conv %x, %w : tensor<1x4x3xf32>
  %y = nn.transpose %c : tensor<3x4x1xf32>
  func.return %y : tensor<3x4x1xf32>
}
