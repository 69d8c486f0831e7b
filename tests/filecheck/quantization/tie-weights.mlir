// RUN: planish-opt %s -p nn-tie-weights --split-input-file --verify-diagnostics --remarks | filecheck %s

// CHECK-LABEL: @head(
// CHECK-NOT: nn.constant {{.*}} : tensor<16x64xf32>
// CHECK: %head = nn.transpose
func.func @head(%i: tensor<3xi64>) -> tensor<3x64xf32> {
  %table = nn.constant dense<0.25> : tensor<64x16xf32>
  %x = nn.gather %table, %i : tensor<3x16xf32>
  %head = nn.constant dense<0.25> : tensor<16x64xf32>
  %y = nn.matmul %x, %head : tensor<3x64xf32>
  func.return %y : tensor<3x64xf32>
}

// -----

// CHECK-LABEL: @untied_head(
// CHECK-NOT: nn.transpose
func.func @untied_head(%i: tensor<3xi64>) -> tensor<3x64xf32> {
  %table = nn.constant dense<0.25> : tensor<64x16xf32>
  %x = nn.gather %table, %i : tensor<3x16xf32>
  // expected-remark @+1 {{the table of that shape has other values}}
  %head = nn.constant dense<0.5> : tensor<16x64xf32>
  %y = nn.matmul %x, %head : tensor<3x64xf32>
  func.return %y : tensor<3x64xf32>
}

// -----

// CHECK-LABEL: @branches(
// CHECK-NEXT: %w = nn.constant
// CHECK-NEXT: nn.if
// CHECK-NEXT: nn.matmul %x, %w
// CHECK: %v = nn.constant
func.func @branches(%c: tensor<i1>, %x: tensor<32x32xf32>) -> tensor<32x32xf32> {
  %y = nn.if %c ({
    %w = nn.constant dense<0.5> : tensor<32x32xf32>
    %p = nn.matmul %x, %w : tensor<32x32xf32>
    nn.yield %p
  }, {
    // expected-remark @+1 {{the region yields it}}
    %v = nn.constant dense<0.5> : tensor<32x32xf32>
    nn.yield %v
  }) : tensor<32x32xf32>
  func.return %y : tensor<32x32xf32>
}
