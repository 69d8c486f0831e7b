// RUN: planish-opt %s -p 'nn-quantize{static=true data="%S/Inputs/rows.npy"}' | filecheck %s

// CHECK-LABEL: @main(
// CHECK: nn.quantize_linear %x
// CHECK: nn.constant {{.*}} : tensor<32x8xi8>
// CHECK: %[[P:.*]] = nn.matmul
// CHECK: nn.quantize_linear %[[P]]
// CHECK-NOT: nn.dynamic_quantize_linear
func.func @main(%x: tensor<?x32xf32>) -> tensor<?x8xf32> {
  %w = nn.constant dense<0.5> : tensor<32x8xf32>
  %y = nn.matmul %x, %w : tensor<?x8xf32>
  func.return %y : tensor<?x8xf32>
}
