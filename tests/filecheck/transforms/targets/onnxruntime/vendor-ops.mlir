// RUN: planish-opt %s -p nn-decompose --split-input-file --verify-diagnostics --remarks | filecheck %s

// CHECK-LABEL: @gelu(
// CHECK: nn.add %x, %b
// CHECK: nn.gelu %{{.*}} {approximate = "tanh"}
func.func @gelu(%x: tensor<2x3x4xf32>, %b: tensor<4xf32>) -> tensor<2x3x4xf32> {
  %y = nn.microsoft_fast_gelu %x, %b : tensor<2x3x4xf32>
  func.return %y : tensor<2x3x4xf32>
}

// -----

// CHECK-LABEL: @quick_gelu(
// CHECK: nn.swish %x {alpha = 2.
func.func @quick_gelu(%x: tensor<2x3x4xf32>) -> tensor<2x3x4xf32> {
  %y = nn.microsoft_quick_gelu %x {alpha = 2.0} : tensor<2x3x4xf32>
  func.return %y : tensor<2x3x4xf32>
}

// -----

// CHECK-LABEL: @simplified_layer_norm(
// CHECK: nn.rms_normalization %x, %g
func.func @simplified_layer_norm(%x: tensor<2x3x4xf32>, %g: tensor<4xf32>) -> tensor<2x3x4xf32> {
  %y = nn.microsoft_simplified_layer_normalization %x, %g : tensor<2x3x4xf32>
  func.return %y : tensor<2x3x4xf32>
}

// -----

// CHECK-LABEL: @skip_layer_norm(
// CHECK: nn.add %x, %b
// CHECK: %sum = nn.add %{{.*}}, %skip
// CHECK: %y = nn.layer_normalization %sum
func.func @skip_layer_norm(%x: tensor<2x3x4xf32>, %skip: tensor<2x3x4xf32>, %g: tensor<4xf32>, %b: tensor<4xf32>) -> (tensor<2x3x4xf32>, tensor<2x3x4xf32>) {
  %y, %unused, %also_unused, %sum = nn.microsoft_skip_layer_normalization %x, %skip, %g, %g, %b : tensor<2x3x4xf32>, tensor<2x3x1xf32>, tensor<2x3x1xf32>, tensor<2x3x4xf32>
  func.return %y, %sum : tensor<2x3x4xf32>, tensor<2x3x4xf32>
}

// -----

// CHECK-LABEL: @skip_simplified_layer_norm(
// CHECK: nn.add %x, %b
// CHECK: %sum = nn.add %{{.*}}, %skip
// CHECK: %y = nn.rms_normalization %sum
func.func @skip_simplified_layer_norm(%x: tensor<2x3x4xf32>, %skip: tensor<2x3x4xf32>, %g: tensor<4xf32>, %b: tensor<4xf32>) -> (tensor<2x3x4xf32>, tensor<2x3x4xf32>) {
  %y, %unused, %also_unused, %sum = nn.microsoft_skip_simplified_layer_normalization %x, %skip, %g, %b : tensor<2x3x4xf32>, tensor<2x3x1xf32>, tensor<2x3x1xf32>, tensor<2x3x4xf32>
  func.return %y, %sum : tensor<2x3x4xf32>, tensor<2x3x4xf32>
}

// -----

// CHECK-LABEL: @embed_layer_norm(
// CHECK: nn.gather %words, %ids
// CHECK: nn.gather %places
// CHECK: nn.layer_normalization
// INPUT: %ids = [[0, 8, 2], [1, 1, 5]]
func.func @embed_layer_norm(%ids: tensor<2x3xi32>, %words: tensor<9x4xf32>, %places: tensor<5x4xf32>, %g: tensor<4xf32>) -> tensor<2x3x4xf32> {
  %y = nn.microsoft_embed_layer_normalization %ids, %words, %places, %g, %g {omitted = [1, 4]} : tensor<2x3x4xf32>
  func.return %y : tensor<2x3x4xf32>
}

// -----

// CHECK-LABEL: @fused_matmul(
// CHECK: nn.transpose %b {perm = array<i64: 1, 2, 0>}
// CHECK: nn.matmul %a
// CHECK: nn.multiply
func.func @fused_matmul(%a: tensor<2x3x5xf32>, %b: tensor<4x2x5xf32>) -> tensor<2x3x4xf32> {
  %y = nn.microsoft_fused_matmul %a, %b {alpha = 0.5, trans_b = true, trans_batch_b = true} : tensor<2x3x4xf32>
  func.return %y : tensor<2x3x4xf32>
}

// -----

// CHECK-LABEL: @fused_gemm(
// CHECK: nn.gemm %a, %b {trans_b = true}
// CHECK: nn.elu
func.func @fused_gemm(%a: tensor<3x4xf32>, %b: tensor<2x4xf32>) -> tensor<3x2xf32> {
  %y = nn.microsoft_fused_gemm %a, %b {trans_b = true, activation = "Elu", activation_alpha = 0.5} : tensor<3x2xf32>
  func.return %y : tensor<3x2xf32>
}

// -----

// CHECK-LABEL: @fused_conv(
// CHECK: nn.conv %x, %w
// CHECK: nn.add %{{.*}}, %x
// CHECK: nn.clip
func.func @fused_conv(%x: tensor<2x3x4xf32>, %w: tensor<3x3x1xf32>) -> tensor<2x3x4xf32> {
  %y = nn.microsoft_fused_conv %x, %w, %x {omitted = [2], activation = "Clip", activation_params = [0.0, 6.0]} : tensor<2x3x4xf32>
  func.return %y : tensor<2x3x4xf32>
}

// -----

// CHECK-LABEL: @rounding_product(
// CHECK: tensor<16x2xi4>
// CHECK: nn.dequantize_linear
// CHECK: nn.matmul %x
func.func @rounding_product(%x: tensor<3x16xf32>) -> tensor<3x2xf32> {
  %w = nn.constant dense<[[[1, 35, 69, 103, 137, 171, 205, 239]], [[240, 2, 4, 8, 16, 32, 64, 128]]]> : tensor<2x1x8xui8>
  %s = nn.constant dense<[0.5, 0.25]> : tensor<2xf32>
  %y = nn.microsoft_matmul_nbits %x, %w, %s {in_features = 16, out_features = 2, block_size = 16, accuracy_level = 4} : tensor<3x2xf32>
  func.return %y : tensor<3x2xf32>
}

// -----

// CHECK-LABEL: @exact_product(
// CHECK: tensor<1x16x2xi4>
// CHECK: nn.cast
// CHECK: nn.multiply
// CHECK: nn.matmul %x
func.func @exact_product(%x: tensor<3x16xf32>) -> tensor<3x2xf32> {
  %w = nn.constant dense<[[[1, 35, 69, 103, 137, 171, 205, 239]], [[240, 2, 4, 8, 16, 32, 64, 128]]]> : tensor<2x1x8xui8>
  %s = nn.constant dense<[0.5, 0.25]> : tensor<2xf32>
  // expected-remark @+1 {{once fused again it would round more}}
  %y = nn.microsoft_matmul_nbits %x, %w, %s {in_features = 16, out_features = 2, block_size = 16} : tensor<3x2xf32>
  func.return %y : tensor<3x2xf32>
}

// -----

// CHECK-LABEL: @float_zero_points(
// CHECK: tensor<1x16x2xui4>
// CHECK: nn.cast
// CHECK: nn.subtract
// CHECK: nn.matmul %x
func.func @float_zero_points(%x: tensor<3x16xf32>) -> tensor<3x2xf32> {
  %w = nn.constant dense<[[[1, 35, 69, 103, 137, 171, 205, 239]], [[240, 2, 4, 8, 16, 32, 64, 128]]]> : tensor<2x1x8xui8>
  %s = nn.constant dense<[0.5, 0.25]> : tensor<2xf32>
  // expected-remark @+1 {{its zero points are floats}}
  %y = nn.microsoft_matmul_nbits %x, %w, %s, %s {in_features = 16, out_features = 2, block_size = 16, accuracy_level = 4} : tensor<3x2xf32>
  func.return %y : tensor<3x2xf32>
}

// -----

builtin.module attributes {nn.opsets = {"ai.onnx" = 18}} {
// CHECK-LABEL: @before_blocks(
// CHECK: tensor<2x1x8xui8>
// CHECK: nn.bit_shift
// CHECK: nn.cast
// CHECK: nn.matmul %x
func.func @before_blocks(%x: tensor<3x16xf32>) -> tensor<3x2xf32> {
  %w = nn.constant dense<[[[1, 35, 69, 103, 137, 171, 205, 239]], [[240, 2, 4, 8, 16, 32, 64, 128]]]> : tensor<2x1x8xui8>
  %s = nn.constant dense<[0.5, 0.25]> : tensor<2xf32>
  // expected-remark @+1 {{opset 18}}
  %y = nn.microsoft_matmul_nbits %x, %w, %s {in_features = 16, out_features = 2, block_size = 16, accuracy_level = 4} : tensor<3x2xf32>
  func.return %y : tensor<3x2xf32>
}
}

// -----

// CHECK-LABEL: @gather_block_quantized(
// CHECK: nn.clip %i
// CHECK: nn.gather %t
// CHECK: nn.bit_shift
// CHECK: nn.where
// INPUT: %i = [2, -3, 3]
func.func @gather_block_quantized(%t: tensor<3x8xui8>, %i: tensor<3xi64>, %s: tensor<3x1xf32>) -> tensor<3x16xf32> {
  %y = nn.microsoft_gather_block_quantized %t, %i, %s {block_size = 16} : tensor<3x16xf32>
  func.return %y : tensor<3x16xf32>
}

// -----

// CHECK-LABEL: @dynamic_quantize_matmul(
// CHECK: nn.dynamic_quantize_linear %x
// CHECK: nn.matmul_integer
// CHECK: nn.cast
func.func @dynamic_quantize_matmul(%x: tensor<2x3x4xf32>, %w: tensor<4x4xi8>, %s: tensor<4xf32>) -> tensor<2x3x4xf32> {
  %y = nn.microsoft_dynamic_quantize_matmul %x, %w, %s : tensor<2x3x4xf32>
  func.return %y : tensor<2x3x4xf32>
}

// -----

// CHECK-LABEL: @attention(
// CHECK: nn.matmul %x, %w
// CHECK: nn.split
// CHECK: nn.less
// CHECK: nn.attention
// INPUT: %ends = [3, 1]
func.func @attention(%x: tensor<2x3x4xf32>, %w: tensor<4x12xf32>, %ends: tensor<2xi32>) -> tensor<2x3x4xf32> {
  %y = nn.microsoft_attention %x, %w, %ends {omitted = [2], num_heads = 2} : tensor<2x3x4xf32>
  func.return %y : tensor<2x3x4xf32>
}

// -----

// CHECK-LABEL: @multi_head_attention(
// CHECK: nn.attention %{{.*}} {is_causal = true}
func.func @multi_head_attention(%q: tensor<2x3x4xf32>, %k: tensor<2x3x4xf32>, %v: tensor<2x3x4xf32>) -> tensor<2x3x4xf32> {
  %y = nn.microsoft_multi_head_attention %q, %k, %v {num_heads = 2, unidirectional = true} : tensor<2x3x4xf32>
  func.return %y : tensor<2x3x4xf32>
}

// -----

// CHECK-LABEL: @rotary_embedding(
// CHECK: nn.rotary_embedding %x, %cos, %sin, %{{.*}} {num_heads = 2
// INPUT: %first = [4]
func.func @rotary_embedding(%x: tensor<2x3x4xf32>, %first: tensor<1xi64>, %cos: tensor<9x1xf32>, %sin: tensor<9x1xf32>) -> tensor<2x3x4xf32> {
  %y = nn.microsoft_rotary_embedding %x, %first, %cos, %sin : tensor<2x3x4xf32>
  func.return %y : tensor<2x3x4xf32>
}

// -----

// CHECK-LABEL: @group_query_attention(
// CHECK: nn.split %qkv
// CHECK: %k = nn.gather_nd
// CHECK: %v = nn.gather_nd
// CHECK: nn.attention %{{.*}}, %k, %v
// INPUT: %last = [3, 1]
func.func @group_query_attention(%qkv: tensor<2x1x8xf32>, %past: tensor<2x1x3x2xf32>, %last: tensor<2xi32>) -> (tensor<2x1x4xf32>, tensor<2x1x4x2xf32>, tensor<2x1x4x2xf32>) {
  %total = nn.constant dense<4> : tensor<i32>
  %y, %k, %v = nn.microsoft_group_query_attention %qkv, %past, %past, %last, %total {omitted = [1, 2], num_heads = 2, kv_num_heads = 1} : tensor<2x1x4xf32>, tensor<2x1x4x2xf32>, tensor<2x1x4x2xf32>
  func.return %y, %k, %v : tensor<2x1x4xf32>, tensor<2x1x4x2xf32>, tensor<2x1x4x2xf32>
}
