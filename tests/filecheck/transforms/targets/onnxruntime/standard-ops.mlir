// RUN: planish-opt %s -p 'nn-pipeline{standard_ops=true}' --split-input-file --verify-diagnostics | filecheck %s

// The middle passes work on what the op becomes.
// CHECK-LABEL: @transposes_cancel(
// CHECK-NEXT: nn.matmul %a, %b
// CHECK-NEXT: func.return
func.func @transposes_cancel(%a: tensor<2x3x4xf32>, %b: tensor<2x4x5xf32>) -> tensor<2x3x5xf32> {
  %t = nn.transpose %b {perm = [0, 2, 1]} : tensor<2x5x4xf32>
  %y = nn.microsoft_fused_matmul %a, %t {trans_b = true} : tensor<2x3x5xf32>
  func.return %y : tensor<2x3x5xf32>
}

// -----

// NOT-INTERPRETED: older text holds these ops as opaque ones
// CHECK-LABEL: @stored_as_opaque(
// CHECK-NEXT: nn.gelu %x
// CHECK-NEXT: nn.swish
// CHECK-NEXT: func.return
func.func @stored_as_opaque(%x: tensor<4xf32>) -> tensor<4xf32> {
  %h = nn.opaque %x {op_type = "Gelu", domain = "com.microsoft"} : tensor<*x!nn.unknown>
  %y = nn.opaque %h {op_type = "QuickGelu", domain = "com.microsoft", attrs = {alpha = 2.0 : f32}, unchecked = true} : tensor<4xf32>
  func.return %y : tensor<4xf32>
}
