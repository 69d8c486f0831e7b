// RUN: planish-opt %s -p nn-fuse-for-runtime --split-input-file | filecheck %s
// RUN: planish-opt %s -p 'nn-fuse-for-runtime{standard-ops=true}' --split-input-file | filecheck %s --check-prefix STANDARD

// STANDARD-NOT: nn.microsoft_skip
// STANDARD-LABEL: @after_the_sum(
// STANDARD-NEXT: nn.constant
// STANDARD-NEXT: nn.eltwise_n %x, %skip
// STANDARD-NOT: nn.microsoft_skip

// CHECK-LABEL: @after_the_sum(
// CHECK: %y = nn.microsoft_skip_layer_normalization %x, %skip
// CHECK-NEXT: func.return %y
func.func @after_the_sum(%x: tensor<2x3x4xf32>, %skip: tensor<2x3x4xf32>) -> tensor<2x3x4xf32> {
  %w = nn.constant dense<[1.0, 2.0, 3.0, 4.0]> : tensor<4xf32>
  %s = nn.add %x, %skip : tensor<2x3x4xf32>
  %y = nn.layer_normalization %s, %w, %w : tensor<2x3x4xf32>
  func.return %y : tensor<2x3x4xf32>
}

// -----

// The sum is read before the normalisation, and the scale is defined after both.
// CHECK-LABEL: @sum_is_kept(
// CHECK: %y, {{.*}}, %s = nn.microsoft_skip_simplified_layer_normalization %x, %skip
// CHECK-NEXT: nn.relu %s
func.func @sum_is_kept(%x: tensor<3x4xf32>, %skip: tensor<3x4xf32>) -> (tensor<3x4xf32>, tensor<3x4xf32>) {
  %s = nn.add %x, %skip : tensor<3x4xf32>
  %r = nn.relu %s : tensor<3x4xf32>
  %w = nn.constant dense<[1.0, 2.0, 3.0, 4.0]> : tensor<4xf32>
  %y = nn.rms_normalization %s, %w : tensor<3x4xf32>
  func.return %y, %r : tensor<3x4xf32>, tensor<3x4xf32>
}

// -----

// CHECK-LABEL: @spelled_out(
// CHECK: %y, {{.*}}, %s = nn.microsoft_skip_simplified_layer_normalization %x, %skip
// CHECK-NEXT: func.return %y, %s
func.func @spelled_out(%x: tensor<2x3x4xf32>, %skip: tensor<2x3x4xf32>) -> (tensor<2x3x4xf32>, tensor<2x3x4xf32>) {
  %s = nn.add %x, %skip : tensor<2x3x4xf32>
  %axes = nn.constant dense<[-1]> : tensor<1xi64>
  %e = nn.constant dense<1.0e-03> : tensor<f32>
  %w = nn.constant dense<[1.0, 2.0, 3.0, 4.0]> : tensor<4xf32>
  %squares = nn.multiply %s, %s : tensor<2x3x4xf32>
  %mean = nn.reduce_mean %squares, %axes : tensor<2x3x1xf32>
  %padded = nn.add %mean, %e : tensor<2x3x1xf32>
  %root = nn.sqrt %padded : tensor<2x3x1xf32>
  %n = nn.divide %s, %root : tensor<2x3x4xf32>
  %y = nn.multiply %w, %n : tensor<2x3x4xf32>
  func.return %y, %s : tensor<2x3x4xf32>, tensor<2x3x4xf32>
}

// -----

// CHECK-LABEL: @a_term_broadcasts(
// CHECK-NOT: nn.microsoft
func.func @a_term_broadcasts(%x: tensor<2x1x4xf32>, %skip: tensor<2x3x4xf32>) -> tensor<2x3x4xf32> {
  %w = nn.constant dense<[1.0, 2.0, 3.0, 4.0]> : tensor<4xf32>
  %s = nn.add %x, %skip : tensor<2x3x4xf32>
  %y = nn.rms_normalization %s, %w : tensor<2x3x4xf32>
  func.return %y : tensor<2x3x4xf32>
}

// -----

// CHECK-LABEL: @the_scale_is_computed(
// CHECK-NOT: nn.microsoft
func.func @the_scale_is_computed(%x: tensor<3x4xf32>, %skip: tensor<3x4xf32>, %w: tensor<4xf32>) -> tensor<3x4xf32> {
  %s = nn.add %x, %skip : tensor<3x4xf32>
  %y = nn.rms_normalization %s, %w : tensor<3x4xf32>
  func.return %y : tensor<3x4xf32>
}

// -----

// CHECK-LABEL: @a_merged_product(
// CHECK-NOT: nn.split
// CHECK: nn.microsoft_group_query_attention %x, {{.*}}%last, %total
func.func @a_merged_product(%x: tensor<1x3x32xf32>) -> tensor<1x3x16xf32> {
  %sizes = nn.constant dense<[16, 8, 8]> : tensor<3xi64>
  %last = nn.constant dense<[2]> : tensor<1xi32>
  %total = nn.constant dense<3> : tensor<i32>
  %q, %k, %v = nn.split %x, %sizes {axis = -1} : tensor<1x3x16xf32>, tensor<1x3x8xf32>, tensor<1x3x8xf32>
  %y, %keys, %values = nn.microsoft_group_query_attention %q, %k, %v, none, none, %last, %total {num_heads = 2, kv_num_heads = 1} : tensor<1x3x16xf32>, tensor<1x1x3x8xf32>, tensor<1x1x3x8xf32>
  func.return %y : tensor<1x3x16xf32>
}

// -----

// CHECK-LABEL: @long_attention(
// CHECK-NEXT: nn.microsoft_multi_head_attention %q, %k, %k {{.*}}scale = 
func.func @long_attention(%q: tensor<1x1024x16xf32>, %k: tensor<1x1024x16xf32>) -> tensor<1x1024x16xf32> {
  %y = nn.attention %q, %k, %k {q_num_heads = 2, kv_num_heads = 2, scale = 0.5} : tensor<1x1024x16xf32>
  func.return %y : tensor<1x1024x16xf32>
}

// -----

// CHECK-LABEL: @short_attention(
// CHECK-NEXT: nn.attention
func.func @short_attention(%q: tensor<1x512x16xf32>, %k: tensor<1x512x16xf32>) -> tensor<1x512x16xf32> {
  %y = nn.attention %q, %k, %k {q_num_heads = 2, kv_num_heads = 2} : tensor<1x512x16xf32>
  func.return %y : tensor<1x512x16xf32>
}

// -----

// CHECK-LABEL: @few_keys(
// CHECK-NEXT: nn.attention
func.func @few_keys(%q: tensor<1x1024x16xf32>, %k: tensor<1x8x16xf32>) -> tensor<1x1024x16xf32> {
  %y = nn.attention %q, %k, %k {q_num_heads = 2, kv_num_heads = 2} : tensor<1x1024x16xf32>
  func.return %y : tensor<1x1024x16xf32>
}

// -----

// CHECK-LABEL: @masked_attention(
// CHECK-NEXT: nn.attention
func.func @masked_attention(%q: tensor<1x1024x16xf32>, %k: tensor<1x1024x16xf32>, %mask: tensor<1024x1024xi1>) -> tensor<1x1024x16xf32> {
  %y = nn.attention %q, %k, %k, %mask {q_num_heads = 2, kv_num_heads = 2} : tensor<1x1024x16xf32>
  func.return %y : tensor<1x1024x16xf32>
}

// -----

// CHECK-LABEL: @causal_attention(
// CHECK-NEXT: nn.attention
func.func @causal_attention(%q: tensor<1x1024x16xf32>, %k: tensor<1x1024x16xf32>) -> tensor<1x1024x16xf32> {
  %y = nn.attention %q, %k, %k {q_num_heads = 2, kv_num_heads = 2, is_causal = true} : tensor<1x1024x16xf32>
  func.return %y : tensor<1x1024x16xf32>
}

// -----

// CHECK-LABEL: @capped_attention(
// CHECK-NEXT: nn.attention
func.func @capped_attention(%q: tensor<1x1024x16xf32>, %k: tensor<1x1024x16xf32>) -> tensor<1x1024x16xf32> {
  %y = nn.attention %q, %k, %k {q_num_heads = 2, kv_num_heads = 2, softcap = 2.0} : tensor<1x1024x16xf32>
  func.return %y : tensor<1x1024x16xf32>
}

// -----

// CHECK-LABEL: @attention_in_16_bits(
// CHECK-NEXT: nn.attention
func.func @attention_in_16_bits(%q: tensor<1x1024x16xf16>, %k: tensor<1x1024x16xf16>) -> tensor<1x1024x16xf16> {
  %y = nn.attention %q, %k, %k {q_num_heads = 2, kv_num_heads = 2} : tensor<1x1024x16xf16>
  func.return %y : tensor<1x1024x16xf16>
}

// -----

// CHECK-LABEL: @scale_of_zero(
// CHECK-NEXT: nn.attention
func.func @scale_of_zero(%q: tensor<1x1024x16xf32>, %k: tensor<1x1024x16xf32>) -> tensor<1x1024x16xf32> {
  %y = nn.attention %q, %k, %k {q_num_heads = 2, kv_num_heads = 2, scale = 0.0} : tensor<1x1024x16xf32>
  func.return %y : tensor<1x1024x16xf32>
}

// -----

// CHECK-LABEL: @bias_before_gelu(
// CHECK: %[[NEGATED:.*]] = nn.constant dense<[-1.000000e+00, 2.000000e+00]>
// CHECK: nn.subtract %m, %[[NEGATED]]
// CHECK-NEXT: nn.gelu
func.func @bias_before_gelu(%x: tensor<3x2xf32>, %scale: tensor<3x1xf32>) -> tensor<3x2xf32> {
  %b = nn.constant dense<[1.0, -2.0]> : tensor<2xf32>
  %m = nn.multiply %x, %scale : tensor<3x2xf32>
  %s = nn.add %b, %m : tensor<3x2xf32>
  %y = nn.gelu %s : tensor<3x2xf32>
  func.return %y : tensor<3x2xf32>
}

// -----

// CHECK-LABEL: @bias_of_a_product(
// CHECK: nn.add
// CHECK-NEXT: nn.gelu
func.func @bias_of_a_product(%x: tensor<3x2xf32>, %w: tensor<2x2xf32>) -> tensor<3x2xf32> {
  %b = nn.constant dense<[1.0, -2.0]> : tensor<2xf32>
  %m = nn.matmul %x, %w : tensor<3x2xf32>
  %s = nn.add %m, %b : tensor<3x2xf32>
  %y = nn.gelu %s : tensor<3x2xf32>
  func.return %y : tensor<3x2xf32>
}
