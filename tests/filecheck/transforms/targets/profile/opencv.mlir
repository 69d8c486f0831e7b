// RUN: planish-opt %s -p 'nn-fit-target{target=opencv}' --split-input-file --verify-diagnostics | filecheck %s

// CHECK-LABEL: @earlier_addend(
// CHECK: nn.relu {{.*}} : tensor<1x2x1x1xf32
// CHECK: nn.conv {{.*}} : tensor<1x2x3x3xf32
// CHECK: nn.multiply {{.*}} : tensor<1x2x1x1xf32
// CHECK: nn.subtract {{.*}} : tensor<1x2x3x3xf32
func.func @earlier_addend(%x: tensor<1x2x3x3xf32>, %w: tensor<2x2x1x1xf32>, %t: tensor<1x2x1x1xf32>) -> tensor<1x2x3x3xf32> {
  %e = nn.relu %t : tensor<1x2x1x1xf32>
  %c = nn.conv %x, %w : tensor<1x2x3x3xf32>
  %y = nn.add %c, %e : tensor<1x2x3x3xf32>
  func.return %y : tensor<1x2x3x3xf32>
}

// -----

// CHECK-LABEL: @residual(
// CHECK: nn.conv {{.*}} : tensor<1x2x3x3xf32
// CHECK: nn.add {{.*}} : tensor<1x2x3x3xf32
func.func @residual(%x: tensor<1x2x3x3xf32>, %w: tensor<2x2x1x1xf32>) -> tensor<1x2x3x3xf32> {
  %c = nn.conv %x, %w : tensor<1x2x3x3xf32>
  %y = nn.add %c, %x : tensor<1x2x3x3xf32>
  func.return %y : tensor<1x2x3x3xf32>
}

// -----

// CHECK-LABEL: @normalization_of_a_signal(
// CHECK: nn.unsqueeze {{.*}} : tensor<1x2x5x1xf32
// CHECK: nn.instance_normalization {{.*}} : tensor<1x2x5x1xf32
// CHECK: nn.squeeze {{.*}} : tensor<1x2x5xf32
func.func @normalization_of_a_signal(%x: tensor<1x2x5xf32>, %s: tensor<2xf32>) -> tensor<1x2x5xf32> {
  %y = nn.instance_normalization %x, %s, %s : tensor<1x2x5xf32>
  func.return %y : tensor<1x2x5xf32>
}
