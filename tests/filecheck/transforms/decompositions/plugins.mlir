// RUN: planish-opt %s --load-plugin %S/../../../../examples/plugin/planish_example.py -p 'nn-fit-target{standard-ops=true}' | filecheck %s

// CHECK-LABEL: @decomposed(
// CHECK: nn.conv %x, %w {{.*}}strides = array<i64: 2, 2>
// CHECK-NEXT: %y = nn.relu
func.func @decomposed(%x: tensor<1x1x4x4xf32>, %w: tensor<2x1x2x2xf32>) -> tensor<1x2x2x2xf32> {
  %y = example.conv_relu %x, %w {strides = [2, 2]} : tensor<1x2x2x2xf32>
  func.return %y : tensor<1x2x2x2xf32>
}
