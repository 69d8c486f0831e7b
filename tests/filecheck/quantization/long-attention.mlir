// RUN: planish-opt %s -p 'nn-quantize{target=onnxruntime all-activations=true enable=quantize-long-attention max-opset=23}' --split-input-file | filecheck %s
// RUN: planish-opt %s -p 'nn-quantize{target=onnxruntime all-activations=true enable=quantize-long-attention max-opset=23 standard-ops=true}' --split-input-file | filecheck %s --check-prefix STANDARD

// STANDARD-NOT: nn.scan

// CHECK-LABEL: @long(
// CHECK: nn.scan
// CHECK: nn.dynamic_quantize_linear
// CHECK-COUNT-8: nn.microsoft_matmul_integer_to_float
func.func @long(%q: tensor<1x1024x32xf32>, %k: tensor<1x1024x32xf32>) -> tensor<1x1024x32xf32> {
  %a = nn.attention %q, %k, %k {q_num_heads = 2, kv_num_heads = 2} : tensor<1x1024x32xf32>
  %w = nn.constant dense<5.000000e-01> : tensor<32x32xf32>
  %y = nn.matmul %a, %w : tensor<1x1024x32xf32>
  func.return %y : tensor<1x1024x32xf32>
}

// -----

// CHECK-LABEL: @causal(
// CHECK: nn.attention
func.func @causal(%q: tensor<1x1024x32xf32>, %k: tensor<1x1024x32xf32>) -> tensor<1x1024x32xf32> {
  %a = nn.attention %q, %k, %k {q_num_heads = 2, kv_num_heads = 2, is_causal = true} : tensor<1x1024x32xf32>
  %w = nn.constant dense<5.000000e-01> : tensor<32x32xf32>
  %y = nn.matmul %a, %w : tensor<1x1024x32xf32>
  func.return %y : tensor<1x1024x32xf32>
}

// -----

// CHECK-LABEL: @short(
// CHECK: nn.attention
func.func @short(%q: tensor<1x64x32xf32>, %k: tensor<1x64x32xf32>) -> tensor<1x64x32xf32> {
  %a = nn.attention %q, %k, %k {q_num_heads = 2, kv_num_heads = 2} : tensor<1x64x32xf32>
  %w = nn.constant dense<5.000000e-01> : tensor<32x32xf32>
  %y = nn.matmul %a, %w : tensor<1x64x32xf32>
  func.return %y : tensor<1x64x32xf32>
}
