// RUN: planish-opt %s -p 'nn-quantize{bits=4 exclude=kept}' | filecheck %s

// CHECK-LABEL: @main(
// CHECK: %[[PACKED:.*]] = nn.constant {{.*}} : tensor<16x2x16xui8>
// CHECK: nn.gather %[[PACKED]], %i
// CHECK: nn.floor
// CHECK: %[[W:.*]] = nn.dequantize_linear {{.*}}block_size = 32{{.*}} : tensor<64x8xf32>
// CHECK: %y = nn.matmul %x, %[[W]]
// CHECK: %kept = nn.matmul %x, %v
func.func @main(%i: tensor<3xi64>) -> (tensor<3x8xf32>, tensor<3x8xf32>) {
  %table = nn.constant dense<0.25> : tensor<16x64xf32>
  %x = nn.gather %table, %i : tensor<3x64xf32>
  %w = nn.constant dense<0.5> : tensor<64x8xf32>
  %y = nn.matmul %x, %w : tensor<3x8xf32>
  %v = nn.constant dense<0.75> : tensor<64x8xf32>
  %kept = nn.matmul %x, %v : tensor<3x8xf32>
  func.return %y, %kept : tensor<3x8xf32>, tensor<3x8xf32>
}
