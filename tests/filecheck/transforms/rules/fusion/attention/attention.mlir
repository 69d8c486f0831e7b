// RUN: planish-opt %s -p nn-fuse-attention-layers --split-input-file --verify-diagnostics --remarks | filecheck %s

// CHECK-LABEL: @scaled_scores(
// CHECK: nn.attention %q, %k, %v {scale = 5.000000e-01 : f32}
// CHECK-NEXT: func.return
func.func @scaled_scores(%q: tensor<2x2x3x4xf32>, %k: tensor<2x2x3x4xf32>, %v: tensor<2x2x3x4xf32>) -> tensor<2x2x3x4xf32> {
  %v0 = nn.transpose %k {perm = array<i64: 0, 1, 3, 2>} : tensor<2x2x4x3xf32>
  %v1 = nn.matmul %q, %v0 : tensor<2x2x3x3xf32>
  %c0 = nn.constant dense<2.000000e+00> : tensor<f32>
  %v2 = nn.divide %v1, %c0 : tensor<2x2x3x3xf32>
  %v3 = nn.softmax %v2 : tensor<2x2x3x3xf32>
  %v4 = nn.matmul %v3, %v : tensor<2x2x3x4xf32>
  func.return %v4 : tensor<2x2x3x4xf32>
}

// -----

// CHECK-LABEL: @scaled_operands(
// CHECK: nn.attention %q, %k, %v {scale = 2.500000e-01 : f32}
// CHECK-NEXT: func.return
func.func @scaled_operands(%q: tensor<2x2x3x4xf32>, %k: tensor<2x2x3x4xf32>, %v: tensor<2x2x3x4xf32>) -> tensor<2x2x3x4xf32> {
  %c0 = nn.constant dense<5.000000e-01> : tensor<f32>
  %v0 = nn.multiply %q, %c0 : tensor<2x2x3x4xf32>
  %v1 = nn.transpose %k {perm = array<i64: 0, 1, 3, 2>} : tensor<2x2x4x3xf32>
  %c1 = nn.constant dense<5.000000e-01> : tensor<f32>
  %v2 = nn.multiply %v1, %c1 : tensor<2x2x4x3xf32>
  %v3 = nn.matmul %v0, %v2 : tensor<2x2x3x3xf32>
  %v4 = nn.softmax %v3 : tensor<2x2x3x3xf32>
  %v5 = nn.is_nan %v4 : tensor<2x2x3x3xi1>
  %c2 = nn.constant dense<0.000000e+00> : tensor<f32>
  %v6 = nn.where %v5, %c2, %v4 : tensor<2x2x3x3xf32>
  %v7 = nn.matmul %v6, %v : tensor<2x2x3x4xf32>
  func.return %v7 : tensor<2x2x3x4xf32>
}

// -----

// CHECK-LABEL: @capped(
// CHECK: nn.attention %q, %k, %v {scale = 5.000000e-01 : f32, softcap = 2.000000e+00 : f32}
// CHECK-NEXT: func.return
func.func @capped(%q: tensor<2x2x3x4xf32>, %k: tensor<2x2x3x4xf32>, %v: tensor<2x2x3x4xf32>) -> tensor<2x2x3x4xf32> {
  %v0 = nn.transpose %k {perm = array<i64: 0, 1, 3, 2>} : tensor<2x2x4x3xf32>
  %v1 = nn.matmul %q, %v0 : tensor<2x2x3x3xf32>
  %c0 = nn.constant dense<4.000000e+00> : tensor<f32>
  %v2 = nn.divide %v1, %c0 : tensor<2x2x3x3xf32>
  %v3 = nn.tanh %v2 : tensor<2x2x3x3xf32>
  %c1 = nn.constant dense<2.000000e+00> : tensor<f32>
  %v4 = nn.multiply %v3, %c1 : tensor<2x2x3x3xf32>
  %v5 = nn.softmax %v4 : tensor<2x2x3x3xf32>
  %v6 = nn.matmul %v5, %v : tensor<2x2x3x4xf32>
  func.return %v6 : tensor<2x2x3x4xf32>
}

// -----

// CHECK-LABEL: @one_head(
// CHECK: nn.multiply %m, %{{.*}}
// CHECK: nn.unsqueeze %{{.*}}, %{{.*}}
// CHECK: nn.attention %q, %k, %v, %{{.*}} {scale = 1.000000e+00 : f32, q_num_heads = 1 : i64, kv_num_heads = 1 : i64}
// CHECK-NEXT: func.return
func.func @one_head(%q: tensor<2x3x4xf32>, %k: tensor<2x5x4xf32>, %v: tensor<2x5x6xf32>, %m: tensor<2x3x5xf32>) -> tensor<2x3x6xf32> {
  %v0 = nn.transpose %k {perm = array<i64: 0, 2, 1>} : tensor<2x4x5xf32>
  %v1 = nn.matmul %q, %v0 : tensor<2x3x5xf32>
  %v2 = nn.add %v1, %m : tensor<2x3x5xf32>
  %v3 = nn.softmax %v2 : tensor<2x3x5xf32>
  %v4 = nn.matmul %v3, %v : tensor<2x3x6xf32>
  func.return %v4 : tensor<2x3x6xf32>
}

// -----

// CHECK-LABEL: @softmax_in_f32(
// CHECK: nn.attention %q, %k, %v {scale = 1.000000e+00 : f32, softmax_precision = f32}
// CHECK-NEXT: func.return
func.func @softmax_in_f32(%q: tensor<2x2x3x4xf16>, %k: tensor<2x2x3x4xf16>, %v: tensor<2x2x3x4xf16>) -> tensor<2x2x3x4xf16> {
  %v0 = nn.transpose %k {perm = array<i64: 0, 1, 3, 2>} : tensor<2x2x4x3xf16>
  %v1 = nn.matmul %q, %v0 : tensor<2x2x3x3xf16>
  %v2 = nn.cast %v1 {to = f32} : tensor<2x2x3x3xf32>
  %v3 = nn.softmax %v2 : tensor<2x2x3x3xf32>
  %v4 = nn.cast %v3 {to = f16} : tensor<2x2x3x3xf16>
  %v5 = nn.matmul %v4, %v : tensor<2x2x3x4xf16>
  func.return %v5 : tensor<2x2x3x4xf16>
}

// -----

// CHECK-LABEL: @weights_in_use(
// CHECK-NOT: nn.attention
func.func @weights_in_use(%q: tensor<2x2x3x4xf32>, %k: tensor<2x2x3x4xf32>, %v: tensor<2x2x3x4xf32>) -> (tensor<2x2x3x4xf32>, tensor<2x2x3x3xf32>) {
  %v0 = nn.transpose %k {perm = array<i64: 0, 1, 3, 2>} : tensor<2x2x4x3xf32>
  %v1 = nn.matmul %q, %v0 : tensor<2x2x3x3xf32>
  %v2 = nn.softmax %v1 : tensor<2x2x3x3xf32>
  // expected-remark @below {{is also used by}}
  %v3 = nn.matmul %v2, %v : tensor<2x2x3x4xf32>
  func.return %v3, %v2 : tensor<2x2x3x4xf32>, tensor<2x2x3x3xf32>
}

// -----

// CHECK-LABEL: @softmax_over_queries(
// CHECK-NOT: nn.attention
func.func @softmax_over_queries(%q: tensor<2x2x3x4xf32>, %k: tensor<2x2x3x4xf32>, %v: tensor<2x2x3x4xf32>) -> tensor<2x2x3x4xf32> {
  %v0 = nn.transpose %k {perm = array<i64: 0, 1, 3, 2>} : tensor<2x2x4x3xf32>
  %v1 = nn.matmul %q, %v0 : tensor<2x2x3x3xf32>
  %v2 = nn.softmax %v1 {axis = 2 : i64} : tensor<2x2x3x3xf32>
  // expected-remark @below {{does not run over the keys}}
  %v3 = nn.matmul %v2, %v : tensor<2x2x3x4xf32>
  func.return %v3 : tensor<2x2x3x4xf32>
}

// -----

// CHECK-LABEL: @keys_shared_by_the_batch(
// CHECK-NOT: nn.attention
func.func @keys_shared_by_the_batch(%q: tensor<2x2x3x4xf32>, %k: tensor<1x2x3x4xf32>, %v: tensor<1x2x3x4xf32>) -> tensor<2x2x3x4xf32> {
  %v0 = nn.transpose %k {perm = array<i64: 0, 1, 3, 2>} : tensor<1x2x4x3xf32>
  %v1 = nn.matmul %q, %v0 : tensor<2x2x3x3xf32>
  %v2 = nn.softmax %v1 : tensor<2x2x3x3xf32>
  // expected-remark @below {{may differ in batch or heads}}
  %v3 = nn.matmul %v2, %v : tensor<2x2x3x4xf32>
  func.return %v3 : tensor<2x2x3x4xf32>
}

// -----

// CHECK-LABEL: @matrices(
// CHECK-NOT: nn.attention
func.func @matrices(%q: tensor<3x4xf32>, %k: tensor<4x3xf32>, %v: tensor<3x4xf32>) -> tensor<3x4xf32> {
  %v0 = nn.matmul %q, %k : tensor<3x3xf32>
  %v1 = nn.softmax %v0 : tensor<3x3xf32>
  // expected-remark @below {{has no batch axis}}
  %v2 = nn.matmul %v1, %v : tensor<3x4xf32>
  func.return %v2 : tensor<3x4xf32>
}

// -----

// CHECK-LABEL: @negative_scale(
// CHECK-NOT: nn.attention
func.func @negative_scale(%q: tensor<2x2x3x4xf32>, %k: tensor<2x2x3x4xf32>, %v: tensor<2x2x3x4xf32>) -> tensor<2x2x3x4xf32> {
  %v0 = nn.transpose %k {perm = array<i64: 0, 1, 3, 2>} : tensor<2x2x4x3xf32>
  %v1 = nn.matmul %q, %v0 : tensor<2x2x3x3xf32>
  %c0 = nn.constant dense<-5.000000e-01> : tensor<f32>
  %v2 = nn.multiply %v1, %c0 : tensor<2x2x3x3xf32>
  %v3 = nn.softmax %v2 : tensor<2x2x3x3xf32>
  // expected-remark @below {{the pattern is interrupted by nn.multiply}}
  %v4 = nn.matmul %v3, %v : tensor<2x2x3x4xf32>
  func.return %v4 : tensor<2x2x3x4xf32>
}

// -----

// CHECK-LABEL: @may_be_empty(
// CHECK-NOT: nn.attention
func.func @may_be_empty(%q: tensor<2x2x?x4xf32, ["s"]>, %k: tensor<2x2x?x4xf32, ["s"]>, %v: tensor<2x2x?x4xf32, ["s"]>) -> tensor<2x2x?x4xf32, ["s"]> {
  %v0 = nn.transpose %k {perm = array<i64: 0, 1, 3, 2>} : tensor<2x2x4x?xf32, ["s"]>
  %v1 = nn.matmul %q, %v0 : tensor<2x2x?x?xf32, ["s", "s"]>
  %v2 = nn.softmax %v1 : tensor<2x2x?x?xf32, ["s", "s"]>
  // expected-remark @below {{s may be 0}}
  %v3 = nn.matmul %v2, %v : tensor<2x2x?x4xf32, ["s"]>
  func.return %v3 : tensor<2x2x?x4xf32, ["s"]>
}

// -----

// CHECK-LABEL: @values_of_another_type(
// CHECK-NOT: nn.attention
func.func @values_of_another_type(%q: tensor<2x2x3x4xf16>, %k: tensor<2x2x3x4xf16>, %v: tensor<2x2x3x4xf32>) -> tensor<2x2x3x4xf32> {
  %v0 = nn.transpose %k {perm = array<i64: 0, 1, 3, 2>} : tensor<2x2x4x3xf16>
  %v1 = nn.matmul %q, %v0 : tensor<2x2x3x3xf16>
  %v2 = nn.cast %v1 {to = f32} : tensor<2x2x3x3xf32>
  %v3 = nn.softmax %v2 : tensor<2x2x3x3xf32>
  // expected-remark @below {{the values have another type}}
  %v4 = nn.matmul %v3, %v : tensor<2x2x3x4xf32>
  func.return %v4 : tensor<2x2x3x4xf32>
}

// -----

// CHECK-LABEL: @flattened_transpose(
// CHECK: nn.transpose %k {perm = array<i64: 0, 1, 3, 2>}
// CHECK-NEXT: func.return
func.func @flattened_transpose(%k: tensor<?x2x?x4xf32, ["b", "s"]>) -> tensor<?x2x4x?xf32, ["b", "s"]> {
  %c0 = nn.constant dense<-1> : tensor<1xi64>
  %v0 = nn.shape_of %k {start = 2 : i64} : tensor<2xi64>
  %v1 = nn.concat %c0, %v0 {axis = 0 : i64} : tensor<3xi64>
  %v2 = nn.reshape %k, %v1 : tensor<?x?x4xf32>
  %v3 = nn.transpose %v2 {perm = array<i64: 0, 2, 1>} : tensor<?x4x?xf32>
  %v4 = nn.shape_of %k : tensor<4xi64>
  %c1 = nn.constant dense<[0, 1, 3, 2]> : tensor<4xi64>
  %v5 = nn.gather %v4, %c1 : tensor<4xi64>
  %v6 = nn.reshape %v3, %v5 {allowzero = true} : tensor<?x2x4x?xf32, ["b", "s"]>
  func.return %v6 : tensor<?x2x4x?xf32, ["b", "s"]>
}

// -----

// CHECK-LABEL: @flattened_with_the_repeats(
// CHECK: nn.reshape %k, %{{.*}} : tensor<2x6x5x4xf32>
// CHECK-NEXT: nn.transpose %{{.*}} {perm = array<i64: 0, 1, 3, 2>}
// CHECK-NEXT: func.return
func.func @flattened_with_the_repeats(%k: tensor<2x3x2x5x4xf32>) -> tensor<2x6x4x5xf32> {
  %c0 = nn.constant dense<[12, 5, 4]> : tensor<3xi64>
  %v0 = nn.reshape %k, %c0 : tensor<12x5x4xf32>
  %v1 = nn.transpose %v0 {perm = array<i64: 0, 2, 1>} : tensor<12x4x5xf32>
  %c1 = nn.constant dense<[2, 6, 4, 5]> : tensor<4xi64>
  %v2 = nn.reshape %v1, %c1 : tensor<2x6x4x5xf32>
  func.return %v2 : tensor<2x6x4x5xf32>
}

// -----

// CHECK-LABEL: @flattened_otherwise(
// CHECK: nn.reshape %k, %{{.*}}
// CHECK: nn.transpose %{{.*}} {perm = array<i64: 0, 2, 1>}
// CHECK: nn.reshape %{{.*}}, %{{.*}}
// CHECK-NEXT: func.return
func.func @flattened_otherwise(%k: tensor<1x2x3x4xf32>) -> tensor<1x2x4x3xf32> {
  %c0 = nn.constant dense<[2, 4, 3]> : tensor<3xi64>
  %v0 = nn.reshape %k, %c0 : tensor<2x4x3xf32>
  %v1 = nn.transpose %v0 {perm = array<i64: 0, 2, 1>} : tensor<2x3x4xf32>
  %c1 = nn.constant dense<[1, 2, 4, 3]> : tensor<4xi64>
  %v2 = nn.reshape %v1, %c1 : tensor<1x2x4x3xf32>
  func.return %v2 : tensor<1x2x4x3xf32>
}

// -----

// CHECK-LABEL: @repeated_heads(
// CHECK: nn.attention %q, %k, %v
// CHECK-NEXT: func.return
func.func @repeated_heads(%q: tensor<1x4x3x4xf32>, %k: tensor<1x2x3x4xf32>, %v: tensor<1x2x3x4xf32>) -> tensor<1x4x3x4xf32> {
  %c0 = nn.constant dense<2> : tensor<1xi64>
  %v0 = nn.unsqueeze %k, %c0 : tensor<1x2x1x3x4xf32>
  %c1 = nn.constant dense<[1, 1, 2, 1, 1]> : tensor<5xi64>
  %v1 = nn.broadcast %v0, %c1 {mode = "bidirectional"} : tensor<1x2x2x3x4xf32>
  %c2 = nn.constant dense<[1, 4, 3, 4]> : tensor<4xi64>
  %v2 = nn.reshape %v1, %c2 : tensor<1x4x3x4xf32>
  %c3 = nn.constant dense<2> : tensor<1xi64>
  %v3 = nn.unsqueeze %v, %c3 : tensor<1x2x1x3x4xf32>
  %c4 = nn.constant dense<[1, 1, 2, 1, 1]> : tensor<5xi64>
  %v4 = nn.broadcast %v3, %c4 {mode = "bidirectional"} : tensor<1x2x2x3x4xf32>
  %c5 = nn.constant dense<[1, 4, 3, 4]> : tensor<4xi64>
  %v5 = nn.reshape %v4, %c5 : tensor<1x4x3x4xf32>
  %v6 = nn.attention %q, %v2, %v5 : tensor<1x4x3x4xf32>
  func.return %v6 : tensor<1x4x3x4xf32>
}

// -----

// CHECK-LABEL: @heads_repeated_in_turn(
// CHECK: nn.unsqueeze %k, %{{.*}}
// CHECK: nn.broadcast %{{.*}}, %{{.*}} {mode = "bidirectional"}
// CHECK: nn.reshape %{{.*}}, %{{.*}}
// CHECK: nn.unsqueeze %v, %{{.*}}
// CHECK: nn.broadcast %{{.*}}, %{{.*}} {mode = "bidirectional"}
// CHECK: nn.reshape %{{.*}}, %{{.*}}
// CHECK: nn.attention %q, %{{.*}}, %{{.*}}
// CHECK-NEXT: func.return
func.func @heads_repeated_in_turn(%q: tensor<1x4x3x4xf32>, %k: tensor<1x2x3x4xf32>, %v: tensor<1x2x3x4xf32>) -> tensor<1x4x3x4xf32> {
  %c0 = nn.constant dense<1> : tensor<1xi64>
  %v0 = nn.unsqueeze %k, %c0 : tensor<1x1x2x3x4xf32>
  %c1 = nn.constant dense<[1, 2, 1, 1, 1]> : tensor<5xi64>
  %v1 = nn.broadcast %v0, %c1 {mode = "bidirectional"} : tensor<1x2x2x3x4xf32>
  %c2 = nn.constant dense<[1, 4, 3, 4]> : tensor<4xi64>
  %v2 = nn.reshape %v1, %c2 : tensor<1x4x3x4xf32>
  %c3 = nn.constant dense<2> : tensor<1xi64>
  %v3 = nn.unsqueeze %v, %c3 : tensor<1x2x1x3x4xf32>
  %c4 = nn.constant dense<[1, 1, 2, 1, 1]> : tensor<5xi64>
  %v4 = nn.broadcast %v3, %c4 {mode = "bidirectional"} : tensor<1x2x2x3x4xf32>
  %c5 = nn.constant dense<[1, 4, 3, 4]> : tensor<4xi64>
  %v5 = nn.reshape %v4, %c5 : tensor<1x4x3x4xf32>
  %v6 = nn.attention %q, %v2, %v5 : tensor<1x4x3x4xf32>
  func.return %v6 : tensor<1x4x3x4xf32>
}

// -----

// CHECK-LABEL: @heads_repeated_differently(
// CHECK: nn.unsqueeze %k, %{{.*}}
// CHECK: nn.broadcast %{{.*}}, %{{.*}} {mode = "bidirectional"}
// CHECK: nn.reshape %{{.*}}, %{{.*}}
// CHECK: nn.tile %v, %{{.*}}
// CHECK: nn.attention %q, %{{.*}}, %{{.*}}
// CHECK-NEXT: func.return
func.func @heads_repeated_differently(%q: tensor<1x4x3x4xf32>, %k: tensor<1x2x3x4xf32>, %v: tensor<1x1x3x4xf32>) -> tensor<1x4x3x4xf32> {
  %c0 = nn.constant dense<2> : tensor<1xi64>
  %v0 = nn.unsqueeze %k, %c0 : tensor<1x2x1x3x4xf32>
  %c1 = nn.constant dense<[1, 1, 2, 1, 1]> : tensor<5xi64>
  %v1 = nn.broadcast %v0, %c1 {mode = "bidirectional"} : tensor<1x2x2x3x4xf32>
  %c2 = nn.constant dense<[1, 4, 3, 4]> : tensor<4xi64>
  %v2 = nn.reshape %v1, %c2 : tensor<1x4x3x4xf32>
  %c3 = nn.constant dense<[1, 4, 1, 1]> : tensor<4xi64>
  %v3 = nn.tile %v, %c3 : tensor<1x4x3x4xf32>
  // expected-remark @below {{repeated differently}}
  %v4 = nn.attention %q, %v2, %v3 : tensor<1x4x3x4xf32>
  func.return %v4 : tensor<1x4x3x4xf32>
}

// -----

// CHECK-LABEL: @split_heads(
// CHECK: nn.rotary_embedding %x, %cos, %cos {num_heads = 2 : i64}
// CHECK: nn.attention %{{.*}}, %x, %x {q_num_heads = 2 : i64, kv_num_heads = 2 : i64}
// CHECK: nn.reshape %{{.*}}, %{{.*}}
// CHECK-NEXT: func.return
func.func @split_heads(%x: tensor<?x?x8xf32, ["b", "s"]>, %cos: tensor<?x?x2xf32, ["b", "s"]>) -> tensor<?x?x2x4xf32, ["b", "s"]> {
  %c0 = nn.constant dense<[0, 0, 2, 4]> : tensor<4xi64>
  %v0 = nn.reshape %x, %c0 : tensor<?x?x2x4xf32, ["b", "s"]>
  %v1 = nn.transpose %v0 {perm = array<i64: 0, 2, 1, 3>} : tensor<?x2x?x4xf32, ["b", "s"]>
  %v2 = nn.rotary_embedding %v1, %cos, %cos : tensor<?x2x?x4xf32, ["b", "s"]>
  %v3 = nn.attention %v2, %v1, %v1 : tensor<?x2x?x4xf32, ["b", "s"]>
  %v4 = nn.transpose %v3 {perm = array<i64: 0, 2, 1, 3>} : tensor<?x?x2x4xf32, ["b", "s"]>
  func.return %v4 : tensor<?x?x2x4xf32, ["b", "s"]>
}

// -----

// CHECK-LABEL: @keys_not_split(
// CHECK: nn.reshape %x, %{{.*}}
// CHECK: nn.transpose %{{.*}} {perm = array<i64: 0, 2, 1, 3>}
// CHECK: nn.attention %{{.*}}, %k, %k
// CHECK: nn.transpose %{{.*}} {perm = array<i64: 0, 2, 1, 3>}
// CHECK-NEXT: func.return
func.func @keys_not_split(%x: tensor<?x?x8xf32, ["b", "s"]>, %k: tensor<?x2x?x4xf32, ["b", "s"]>) -> tensor<?x?x2x4xf32, ["b", "s"]> {
  %c0 = nn.constant dense<[0, 0, 2, 4]> : tensor<4xi64>
  %v0 = nn.reshape %x, %c0 : tensor<?x?x2x4xf32, ["b", "s"]>
  %v1 = nn.transpose %v0 {perm = array<i64: 0, 2, 1, 3>} : tensor<?x2x?x4xf32, ["b", "s"]>
  %v2 = nn.attention %v1, %k, %k : tensor<?x2x?x4xf32, ["b", "s"]>
  %v3 = nn.transpose %v2 {perm = array<i64: 0, 2, 1, 3>} : tensor<?x?x2x4xf32, ["b", "s"]>
  func.return %v3 : tensor<?x?x2x4xf32, ["b", "s"]>
}

// -----

// CHECK-LABEL: @half_precision_model
// CHECK: nn.softmax
builtin.module attributes {nn.opsets = {ai.onnx = 23}} {
  func.func @half_precision_model(%x: tensor<1x2x3x3xf16>) -> tensor<1x2x3x3xf16> {
    %scores = nn.matmul %x, %x : tensor<1x2x3x3xf16>
    %weights = nn.softmax %scores : tensor<1x2x3x3xf16>
    // expected-remark @+1 {{in 16 bits its other rounding shows}}
    %y = nn.matmul %weights, %x : tensor<1x2x3x3xf16>
    func.return %y : tensor<1x2x3x3xf16>
  }
}

// -----

// CHECK-LABEL: @scale_with_an_open_head_size(
// CHECK: nn.multiply
func.func @scale_with_an_open_head_size(%x: tensor<1x2x3x?xf32, ["d"]>) -> tensor<1x2x3x?xf32, ["d"]> {
  %two = nn.constant dense<2.0> : tensor<f32>
  %q = nn.multiply %x, %two : tensor<1x2x3x?xf32, ["d"]>
  // expected-remark @+1 {{the head size is not known}}
  %y = nn.attention %q, %x, %x : tensor<1x2x3x?xf32, ["d"]>
  func.return %y : tensor<1x2x3x?xf32, ["d"]>
}

// -----

// CHECK-LABEL: @zeros_stay_without_max_opset(
// CHECK-NOT: allowzero
func.func @zeros_stay_without_max_opset(%x: tensor<?x2x?x4xf32, ["b", "s"]>) -> tensor<?x?x4xf32> {
  %v0 = nn.attention %x, %x, %x : tensor<?x2x?x4xf32, ["b", "s"]>
  %v1 = nn.negate %v0 : tensor<?x2x?x4xf32, ["b", "s"]>
  %v2 = nn.constant dense<-1> : tensor<1xi64>
  %v3 = nn.shape_of %x {start = 2 : i64, end = 3 : i64} : tensor<1xi64>
  %v4 = nn.constant dense<4> : tensor<1xi64>
  %v5 = nn.concat %v2, %v3, %v4 {axis = 0 : i64} : tensor<3xi64>
  %v6 = nn.reshape %v1, %v5 : tensor<?x?x4xf32>
  func.return %v6 : tensor<?x?x4xf32>
}

// -----

// CHECK-LABEL: @product_of_a_vendor(
// CHECK-NOT: nn.attention
func.func @product_of_a_vendor(%q: tensor<2x2x3x4xf32>, %k: tensor<2x2x3x4xf32>, %v: tensor<2x2x3x4xf32>) -> tensor<2x2x3x4xf32> {
  %s = nn.microsoft_fused_matmul %q, %k {alpha = 0.5 : f32, trans_b = true} : tensor<2x2x3x3xf32>
  %w = nn.softmax %s : tensor<2x2x3x3xf32>
  // expected-remark @below {{a vendor's op stays as it is}}
  %y = nn.matmul %w, %v : tensor<2x2x3x4xf32>
  func.return %y : tensor<2x2x3x4xf32>
}
