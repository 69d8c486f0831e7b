// RUN: planish-opt %s -p 'nn-fuse-attention-layers{max_opset=23}' --split-input-file --verify-diagnostics --remarks | filecheck %s

// CHECK-LABEL: @cache(
// CHECK-NOT: nn.concat
// CHECK: nn.attention %q, %k, %v, {{.*}}%pk, %pv
func.func @cache(%q: tensor<2x2x1x4xf32>, %k: tensor<2x2x1x4xf32>, %v: tensor<2x2x1x4xf32>, %pk: tensor<2x2x3x4xf32>, %pv: tensor<2x2x3x4xf32>) -> (tensor<2x2x1x4xf32>, tensor<2x2x4x4xf32>, tensor<2x2x4x4xf32>) {
  %v0 = nn.concat %pk, %k {axis = 2 : i64} : tensor<2x2x4x4xf32>
  %v1 = nn.concat %pv, %v {axis = 2 : i64} : tensor<2x2x4x4xf32>
  %v2 = nn.attention %q, %v0, %v1 : tensor<2x2x1x4xf32>
  func.return %v2, %v0, %v1 : tensor<2x2x1x4xf32>, tensor<2x2x4x4xf32>, tensor<2x2x4x4xf32>
}

// -----

// CHECK-LABEL: @cache_with_split_heads(
// CHECK-NOT: nn.concat
// CHECK: nn.attention %x, %x, %x, {{.*}}%pk, %pv {q_num_heads = 2
func.func @cache_with_split_heads(%x: tensor<2x3x8xf32>, %pk: tensor<2x2x3x4xf32>, %pv: tensor<2x2x3x4xf32>) -> (tensor<2x3x8xf32>, tensor<2x2x6x4xf32>, tensor<2x2x6x4xf32>) {
  %v0 = nn.constant dense<[2, 3, 2, 4]> : tensor<4xi64>
  %v1 = nn.reshape %x, %v0 : tensor<2x3x2x4xf32>
  %v2 = nn.transpose %v1 {perm = array<i64: 0, 2, 1, 3>} : tensor<2x2x3x4xf32>
  %v3 = nn.concat %pk, %v2 {axis = 2 : i64} : tensor<2x2x6x4xf32>
  %v4 = nn.concat %pv, %v2 {axis = 2 : i64} : tensor<2x2x6x4xf32>
  %v5 = nn.attention %v2, %v3, %v4 : tensor<2x2x3x4xf32>
  %v6 = nn.transpose %v5 {perm = array<i64: 0, 2, 1, 3>} : tensor<2x3x2x4xf32>
  %v7 = nn.constant dense<[2, 3, 8]> : tensor<3xi64>
  %v8 = nn.reshape %v6, %v7 : tensor<2x3x8xf32>
  func.return %v8, %v3, %v4 : tensor<2x3x8xf32>, tensor<2x2x6x4xf32>, tensor<2x2x6x4xf32>
}

// -----

// CHECK-LABEL: @no_output(
// CHECK: nn.concat
// CHECK: nn.concat
func.func @no_output(%q: tensor<2x2x1x4xf32>, %k: tensor<2x2x1x4xf32>, %v: tensor<2x2x1x4xf32>, %pk: tensor<2x2x3x4xf32>, %pv: tensor<2x2x3x4xf32>) -> tensor<2x2x1x4xf32> {
  %v0 = nn.concat %pk, %k {axis = 2 : i64} : tensor<2x2x4x4xf32>
  %v1 = nn.concat %pv, %v {axis = 2 : i64} : tensor<2x2x4x4xf32>
  %v2 = nn.attention %q, %v0, %v1 : tensor<2x2x1x4xf32>
  func.return %v2 : tensor<2x2x1x4xf32>
}

// -----

// CHECK-LABEL: @read_elsewhere(
// CHECK: nn.concat
// CHECK: nn.concat
func.func @read_elsewhere(%q: tensor<2x2x1x4xf32>, %k: tensor<2x2x1x4xf32>, %v: tensor<2x2x1x4xf32>, %pk: tensor<2x2x3x4xf32>, %pv: tensor<2x2x3x4xf32>) -> (tensor<2x2x4x4xf32>, tensor<2x2x1x4xf32>, tensor<2x2x4x4xf32>, tensor<2x2x4x4xf32>) {
  %v0 = nn.concat %pk, %k {axis = 2 : i64} : tensor<2x2x4x4xf32>
  %v1 = nn.negate %v0 : tensor<2x2x4x4xf32>
  %v2 = nn.concat %pv, %v {axis = 2 : i64} : tensor<2x2x4x4xf32>
  // expected-remark @below {{is also used by}}
  %v3 = nn.attention %q, %v0, %v2 : tensor<2x2x1x4xf32>
  func.return %v1, %v3, %v0, %v2 : tensor<2x2x4x4xf32>, tensor<2x2x1x4xf32>, tensor<2x2x4x4xf32>, tensor<2x2x4x4xf32>
}

// -----

// CHECK-LABEL: @causal(
// CHECK: nn.concat
// CHECK: nn.concat
func.func @causal(%q: tensor<2x2x1x4xf32>, %k: tensor<2x2x1x4xf32>, %v: tensor<2x2x1x4xf32>, %pk: tensor<2x2x3x4xf32>, %pv: tensor<2x2x3x4xf32>) -> (tensor<2x2x1x4xf32>, tensor<2x2x4x4xf32>, tensor<2x2x4x4xf32>) {
  %v0 = nn.concat %pk, %k {axis = 2 : i64} : tensor<2x2x4x4xf32>
  %v1 = nn.concat %pv, %v {axis = 2 : i64} : tensor<2x2x4x4xf32>
  // expected-remark @below {{would move the positions}}
  %v2 = nn.attention %q, %v0, %v1 {is_causal = true} : tensor<2x2x1x4xf32>
  func.return %v2, %v0, %v1 : tensor<2x2x1x4xf32>, tensor<2x2x4x4xf32>, tensor<2x2x4x4xf32>
}

// -----

// CHECK-LABEL: @other_pasts(
// CHECK: nn.concat
// CHECK: nn.concat
func.func @other_pasts(%q: tensor<2x2x1x4xf32>, %k: tensor<2x2x1x4xf32>, %v: tensor<2x2x3x4xf32>, %pk: tensor<2x2x3x4xf32>, %pv: tensor<2x2x1x4xf32>) -> (tensor<2x2x1x4xf32>, tensor<2x2x4x4xf32>, tensor<2x2x4x4xf32>) {
  %v0 = nn.concat %pk, %k {axis = 2 : i64} : tensor<2x2x4x4xf32>
  %v1 = nn.concat %pv, %v {axis = 2 : i64} : tensor<2x2x4x4xf32>
  // expected-remark @below {{may differ in length}}
  %v2 = nn.attention %q, %v0, %v1 : tensor<2x2x1x4xf32>
  func.return %v2, %v0, %v1 : tensor<2x2x1x4xf32>, tensor<2x2x4x4xf32>, tensor<2x2x4x4xf32>
}

// -----

// CHECK-LABEL: @joined_heads(
// CHECK: nn.concat
// CHECK: nn.concat
func.func @joined_heads(%q: tensor<2x4x1x4xf32>, %k: tensor<2x2x1x4xf32>, %v: tensor<2x2x1x4xf32>) -> (tensor<2x4x1x4xf32>, tensor<2x4x1x4xf32>, tensor<2x4x1x4xf32>) {
  %v0 = nn.concat %k, %v {axis = 1 : i64} : tensor<2x4x1x4xf32>
  %v1 = nn.concat %v, %k {axis = 1 : i64} : tensor<2x4x1x4xf32>
  %v2 = nn.attention %q, %v0, %v1 : tensor<2x4x1x4xf32>
  func.return %v2, %v0, %v1 : tensor<2x4x1x4xf32>, tensor<2x4x1x4xf32>, tensor<2x4x1x4xf32>
}
