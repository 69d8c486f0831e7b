// RUN: planish-opt %s -p 'nn-quantize{static=true data="%S/Inputs/rows.npy"}' | filecheck %s
// RUN: planish-opt %s -p 'nn-quantize{static=true convert_interface=true data="%S/Inputs/rows.npy"}' | filecheck %s --check-prefix PORTS

// CHECK-LABEL: @main(
// CHECK: nn.quantize_linear %x
// CHECK: nn.constant {{.*}} : tensor<32x8xi8>
// CHECK: %y = nn.matmul
// CHECK-NEXT: func.return %y

// PORTS: %[[P:.*]] = nn.matmul
// PORTS: nn.quantize_linear %[[P]]
func.func @main(%x: tensor<?x32xf32>) -> tensor<?x8xf32> {
  %w = nn.constant dense<0.5> : tensor<32x8xf32>
  %y = nn.matmul %x, %w : tensor<?x8xf32>
  func.return %y : tensor<?x8xf32>
}
