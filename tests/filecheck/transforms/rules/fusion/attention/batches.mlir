// RUN: planish-opt %s -p 'nn-fuse-attention-layers{max_opset=23}' --split-input-file --verify-diagnostics --remarks | filecheck %s

// CHECK-LABEL: @heads_flattened_into_the_batch(
// CHECK: nn.attention %q, %k, %v, %{{.*}} {scale = 1.000000e+00 : f32}
func.func @heads_flattened_into_the_batch(%q: tensor<2x3x4x5xf32>, %k: tensor<2x3x4x5xf32>, %v: tensor<2x3x4x5xf32>, %m: tensor<2x1x4x4xf32>) -> tensor<6x4x5xf32> {
  %v0 = nn.constant dense<[6, 4, 5]> : tensor<3xi64>
  %v1 = nn.reshape %q, %v0 : tensor<6x4x5xf32>
  %v2 = nn.constant dense<[6, 4, 5]> : tensor<3xi64>
  %v3 = nn.reshape %k, %v2 : tensor<6x4x5xf32>
  %v4 = nn.transpose %v3 {perm = array<i64: 0, 2, 1>} : tensor<6x5x4xf32>
  %v5 = nn.matmul %v1, %v4 : tensor<6x4x4xf32>
  %v6 = nn.constant dense<[2, 3, 4, 4]> : tensor<4xi64>
  %v7 = nn.reshape %v5, %v6 : tensor<2x3x4x4xf32>
  %v8 = nn.add %v7, %m : tensor<2x3x4x4xf32>
  %v9 = nn.constant dense<[6, 4, 4]> : tensor<3xi64>
  %v10 = nn.reshape %v8, %v9 : tensor<6x4x4xf32>
  %v11 = nn.softmax %v10 : tensor<6x4x4xf32>
  %v12 = nn.constant dense<[6, 4, 5]> : tensor<3xi64>
  %v13 = nn.reshape %v, %v12 : tensor<6x4x5xf32>
  %v14 = nn.matmul %v11, %v13 : tensor<6x4x5xf32>
  func.return %v14 : tensor<6x4x5xf32>
}

// -----

// CHECK-LABEL: @mask_for_each_window(
// CHECK: nn.broadcast %m, {{.*}} tensor<2x3x1x4x4xf32>
// CHECK: nn.reshape {{.*}} tensor<6x1x4x4xf32>
// CHECK: nn.add %bias,
// CHECK: nn.attention %q, %q, %q, %
func.func @mask_for_each_window(%q: tensor<6x2x4x5xf32>, %m: tensor<1x3x1x4x4xf32>, %bias: tensor<1x2x4x4xf32>) -> tensor<6x2x4x5xf32> {
  %v0 = nn.transpose %q {perm = array<i64: 0, 1, 3, 2>} : tensor<6x2x5x4xf32>
  %v1 = nn.matmul %q, %v0 : tensor<6x2x4x4xf32>
  %v2 = nn.add %v1, %bias : tensor<6x2x4x4xf32>
  %v3 = nn.constant dense<[2, 3, 2, 4, 4]> : tensor<5xi64>
  %v4 = nn.reshape %v2, %v3 : tensor<2x3x2x4x4xf32>
  %v5 = nn.add %v4, %m : tensor<2x3x2x4x4xf32>
  %v6 = nn.constant dense<[6, 2, 4, 4]> : tensor<4xi64>
  %v7 = nn.reshape %v5, %v6 : tensor<6x2x4x4xf32>
  %v8 = nn.softmax %v7 : tensor<6x2x4x4xf32>
  %v9 = nn.matmul %v8, %q : tensor<6x2x4x5xf32>
  func.return %v9 : tensor<6x2x4x5xf32>
}

// -----

// CHECK-LABEL: @bias_and_fill_in_other_shapes(
// CHECK: nn.where %c,
// CHECK: nn.attention {{.*}} tensor<2x3x4x5xf32>
func.func @bias_and_fill_in_other_shapes(%q: tensor<6x4x5xf32>, %bias: tensor<6x4x4xf32>, %c: tensor<2x1x4x4xi1>) -> tensor<6x4x5xf32> {
  %v0 = nn.constant dense<-3.4028235e+38> : tensor<f32>
  %v1 = nn.transpose %q {perm = array<i64: 0, 2, 1>} : tensor<6x5x4xf32>
  %v2 = nn.matmul %q, %v1 : tensor<6x4x4xf32>
  %v3 = nn.add %v2, %bias : tensor<6x4x4xf32>
  %v4 = nn.constant dense<[2, 3, 4, 4]> : tensor<4xi64>
  %v5 = nn.reshape %v3, %v4 : tensor<2x3x4x4xf32>
  %v6 = nn.where %c, %v0, %v5 : tensor<2x3x4x4xf32>
  %v7 = nn.softmax %v6 : tensor<2x3x4x4xf32>
  %v8 = nn.constant dense<[6, 4, 4]> : tensor<3xi64>
  %v9 = nn.reshape %v7, %v8 : tensor<6x4x4xf32>
  %v10 = nn.matmul %v9, %q : tensor<6x4x5xf32>
  func.return %v10 : tensor<6x4x5xf32>
}

// -----

// CHECK-LABEL: @mask_that_cuts_across_the_heads(
// CHECK: nn.broadcast {{.*}} tensor<3x2x4x4xf32>
// CHECK: nn.attention %q, %q, %q, %
func.func @mask_that_cuts_across_the_heads(%q: tensor<2x3x4x5xf32>, %m: tensor<3x1x4x4xf32>) -> tensor<2x3x4x5xf32> {
  %v0 = nn.transpose %q {perm = array<i64: 0, 1, 3, 2>} : tensor<2x3x5x4xf32>
  %v1 = nn.matmul %q, %v0 : tensor<2x3x4x4xf32>
  %v2 = nn.constant dense<[3, 2, 4, 4]> : tensor<4xi64>
  %v3 = nn.reshape %v1, %v2 : tensor<3x2x4x4xf32>
  %v4 = nn.add %v3, %m : tensor<3x2x4x4xf32>
  %v5 = nn.constant dense<[2, 3, 4, 4]> : tensor<4xi64>
  %v6 = nn.reshape %v4, %v5 : tensor<2x3x4x4xf32>
  %v7 = nn.softmax %v6 : tensor<2x3x4x4xf32>
  %v8 = nn.matmul %v7, %q : tensor<2x3x4x5xf32>
  func.return %v8 : tensor<2x3x4x5xf32>
}

// -----

// CHECK-LABEL: @groups_of_heads_share_keys(
// CHECK: nn.squeeze %k
// CHECK: nn.attention {{.*}} tensor<2x6x4x5xf32>
func.func @groups_of_heads_share_keys(%q: tensor<2x2x3x4x5xf32>, %k: tensor<2x2x1x6x5xf32>) -> tensor<2x2x3x4x5xf32> {
  %v0 = nn.transpose %k {perm = array<i64: 0, 1, 2, 4, 3>} : tensor<2x2x1x5x6xf32>
  %v1 = nn.matmul %q, %v0 : tensor<2x2x3x4x6xf32>
  %v2 = nn.softmax %v1 : tensor<2x2x3x4x6xf32>
  %v3 = nn.matmul %v2, %k : tensor<2x2x3x4x5xf32>
  func.return %v3 : tensor<2x2x3x4x5xf32>
}

// -----

// CHECK-LABEL: @three_leading_axes(
// CHECK: nn.attention {{.*}} tensor<4x3x4x5xf32>
func.func @three_leading_axes(%q: tensor<2x2x3x4x5xf32>) -> tensor<2x2x3x4x5xf32> {
  %v0 = nn.transpose %q {perm = array<i64: 0, 1, 2, 4, 3>} : tensor<2x2x3x5x4xf32>
  %v1 = nn.matmul %q, %v0 : tensor<2x2x3x4x4xf32>
  %v2 = nn.softmax %v1 : tensor<2x2x3x4x4xf32>
  %v3 = nn.matmul %v2, %q : tensor<2x2x3x4x5xf32>
  func.return %v3 : tensor<2x2x3x4x5xf32>
}

// -----

// CHECK-LABEL: @heads_split_through_several_layouts(
// CHECK-NOT: nn.transpose
// CHECK: nn.attention %x, %x, %x {scale = 1.000000e+00 : f32, q_num_heads = 3 : i64, kv_num_heads = 3 : i64}
// CHECK-NOT: nn.transpose
func.func @heads_split_through_several_layouts(%x: tensor<2x4x15xf32>) -> tensor<2x4x15xf32> {
  %v0 = nn.constant dense<[2, 4, 3, 5, 1]> : tensor<5xi64>
  %v1 = nn.reshape %x, %v0 : tensor<2x4x3x5x1xf32>
  %v2 = nn.transpose %v1 {perm = array<i64: 0, 2, 1, 3, 4>} : tensor<2x3x4x5x1xf32>
  %v3 = nn.constant dense<[6, 4, 5]> : tensor<3xi64>
  %v4 = nn.reshape %v2, %v3 : tensor<6x4x5xf32>
  %v5 = nn.transpose %v4 {perm = array<i64: 0, 2, 1>} : tensor<6x5x4xf32>
  %v6 = nn.matmul %v4, %v5 : tensor<6x4x4xf32>
  %v7 = nn.constant dense<[2, 3, 4, 4]> : tensor<4xi64>
  %v8 = nn.reshape %v6, %v7 : tensor<2x3x4x4xf32>
  %v9 = nn.softmax %v8 : tensor<2x3x4x4xf32>
  %v10 = nn.constant dense<[6, 4, 4]> : tensor<3xi64>
  %v11 = nn.reshape %v9, %v10 : tensor<6x4x4xf32>
  %v12 = nn.transpose %v1 {perm = array<i64: 0, 2, 4, 3, 1>} : tensor<2x3x1x5x4xf32>
  %v13 = nn.constant dense<[6, 5, 4]> : tensor<3xi64>
  %v14 = nn.reshape %v12, %v13 : tensor<6x5x4xf32>
  %v15 = nn.transpose %v14 {perm = array<i64: 0, 2, 1>} : tensor<6x4x5xf32>
  %v16 = nn.matmul %v11, %v15 : tensor<6x4x5xf32>
  %v17 = nn.constant dense<[2, 3, 4, 5, 1]> : tensor<5xi64>
  %v18 = nn.reshape %v16, %v17 : tensor<2x3x4x5x1xf32>
  %v19 = nn.transpose %v18 {perm = array<i64: 0, 2, 4, 1, 3>} : tensor<2x4x1x3x5xf32>
  %v20 = nn.constant dense<[2, 4, 15]> : tensor<3xi64>
  %v21 = nn.reshape %v19, %v20 : tensor<2x4x15xf32>
  func.return %v21 : tensor<2x4x15xf32>
}

// -----

// CHECK-LABEL: @heads_used_apart(
// CHECK-NOT: q_num_heads
func.func @heads_used_apart(%x: tensor<2x4x3x5xf32>) -> (tensor<2x4x3x5xf32>, tensor<2x3x4x5xf32>) {
  %v0 = nn.transpose %x {perm = array<i64: 0, 2, 1, 3>} : tensor<2x3x4x5xf32>
  %v1 = nn.attention %v0, %v0, %v0 : tensor<2x3x4x5xf32>
  // expected-remark @below {{with its heads apart}}
  %v2 = nn.transpose %v1 {perm = array<i64: 0, 2, 1, 3>} : tensor<2x4x3x5xf32>
  func.return %v2, %v1 : tensor<2x4x3x5xf32>, tensor<2x3x4x5xf32>
}

// -----

// CHECK-LABEL: @batch_and_sequence_swapped(
// CHECK-NOT: q_num_heads
func.func @batch_and_sequence_swapped(%x: tensor<2x2x3x5xf32>) -> tensor<2x2x3x5xf32> {
  %v0 = nn.transpose %x {perm = array<i64: 1, 2, 0, 3>} : tensor<2x3x2x5xf32>
  %v1 = nn.attention %v0, %v0, %v0 : tensor<2x3x2x5xf32>
  %v2 = nn.transpose %v1 {perm = array<i64: 0, 2, 1, 3>} : tensor<2x2x3x5xf32>
  func.return %v2 : tensor<2x2x3x5xf32>
}

// -----

// CHECK-LABEL: @softmax_over_two_rows(
// CHECK-NOT: nn.attention
func.func @softmax_over_two_rows(%q: tensor<2x3x4x5xf32>) -> tensor<2x3x4x5xf32> {
  %v0 = nn.transpose %q {perm = array<i64: 0, 1, 3, 2>} : tensor<2x3x5x4xf32>
  %v1 = nn.matmul %q, %v0 : tensor<2x3x4x4xf32>
  %v2 = nn.constant dense<[2, 3, 2, 8]> : tensor<4xi64>
  %v3 = nn.reshape %v1, %v2 : tensor<2x3x2x8xf32>
  %v4 = nn.softmax %v3 : tensor<2x3x2x8xf32>
  %v5 = nn.constant dense<[2, 3, 4, 4]> : tensor<4xi64>
  %v6 = nn.reshape %v4, %v5 : tensor<2x3x4x4xf32>
  // expected-remark @below {{may mix the queries or the keys}}
  %v7 = nn.matmul %v6, %q : tensor<2x3x4x5xf32>
  func.return %v7 : tensor<2x3x4x5xf32>
}

// -----

// CHECK-LABEL: @enlarged_after_the_mask(
// CHECK-NOT: nn.attention
func.func @enlarged_after_the_mask(%q: tensor<2x3x4x5xf32>, %m: tensor<4x4xf32>) -> tensor<2x3x4x5xf32> {
  %v0 = nn.transpose %q {perm = array<i64: 0, 1, 3, 2>} : tensor<2x3x5x4xf32>
  %v1 = nn.matmul %q, %v0 : tensor<2x3x4x4xf32>
  %v2 = nn.add %v1, %m : tensor<2x3x4x4xf32>
  %v3 = nn.constant dense<2.000000e+00> : tensor<f32>
  %v4 = nn.multiply %v2, %v3 : tensor<2x3x4x4xf32>
  %v5 = nn.softmax %v4 : tensor<2x3x4x4xf32>
  // expected-remark @below {{the pattern is interrupted by nn.multiply}}
  %v6 = nn.matmul %v5, %q : tensor<2x3x4x5xf32>
  func.return %v6 : tensor<2x3x4x5xf32>
}

// -----

// CHECK-LABEL: @mask_that_hides_nothing(
// CHECK-NOT: nn.multiply
// CHECK: nn.attention
func.func @mask_that_hides_nothing(%q: tensor<2x3x4x5xf32>, %c: tensor<2x1x4x4xi1>) -> tensor<2x3x4x5xf32> {
  %v0 = nn.transpose %q {perm = array<i64: 0, 1, 3, 2>} : tensor<2x3x5x4xf32>
  %v1 = nn.matmul %q, %v0 : tensor<2x3x4x4xf32>
  %v2 = nn.constant dense<0.000000e+00> : tensor<f32>
  %v3 = nn.constant dense<-1.000000e+02> : tensor<f32>
  %v4 = nn.where %c, %v2, %v3 : tensor<2x1x4x4xf32>
  %v5 = nn.constant dense<5.000000e-01> : tensor<f32>
  %v6 = nn.add %v4, %v5 : tensor<2x1x4x4xf32>
  %v7 = nn.add %v1, %v6 : tensor<2x3x4x4xf32>
  %v8 = nn.softmax %v7 : tensor<2x3x4x4xf32>
  %v9 = nn.matmul %v8, %q : tensor<2x3x4x5xf32>
  func.return %v9 : tensor<2x3x4x5xf32>
}

// -----

// CHECK-LABEL: @product_of_a_vendor(
// CHECK: nn.attention %q, %k, %v {scale = 5.000000e-01 : f32}
func.func @product_of_a_vendor(%q: tensor<2x2x3x4xf32>, %k: tensor<2x2x3x4xf32>, %v: tensor<2x2x3x4xf32>) -> tensor<2x2x3x4xf32> {
  %s = nn.microsoft_fused_matmul %q, %k {alpha = 0.5 : f32, trans_b = true} : tensor<2x2x3x3xf32>
  %w = nn.softmax %s : tensor<2x2x3x3xf32>
  %y = nn.matmul %w, %v : tensor<2x2x3x4xf32>
  func.return %y : tensor<2x2x3x4xf32>
}
