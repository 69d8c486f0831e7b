// RUN: planish-opt %s -p 'nn-fuse-attention-layers{max_opset=23}' --split-input-file --verify-diagnostics --remarks | filecheck %s

// CHECK-LABEL: @any_mask(
// CHECK: nn.multiply %m, %{{.*}}
// CHECK: nn.attention %x, %x, %x, %{{.*}} {scale = 1.000000e+00 : f32}
// CHECK-NEXT: func.return
func.func @any_mask(%x: tensor<?x2x?x4xf32, ["b", "s"]>, %m: tensor<?x?xf32, ["s", "s"]>) -> tensor<?x2x?x4xf32, ["b", "s"]> {
  %v0 = nn.transpose %x {perm = array<i64: 0, 1, 3, 2>} : tensor<?x2x4x?xf32, ["b", "s"]>
  %v1 = nn.matmul %x, %v0 : tensor<?x2x?x?xf32, ["b", "s", "s"]>
  %v2 = nn.add %v1, %m : tensor<?x2x?x?xf32, ["b", "s", "s"]>
  %v3 = nn.softmax %v2 : tensor<?x2x?x?xf32, ["b", "s", "s"]>
  %v4 = nn.matmul %v3, %x : tensor<?x2x?x4xf32, ["b", "s"]>
  func.return %v4 : tensor<?x2x?x4xf32, ["b", "s"]>
}

// -----

// CHECK-LABEL: @lowest_is_raised(
// CHECK: nn.where %m, %{{.*}}, %{{.*}}
// CHECK: nn.attention %x, %x, %x, %{{.*}} {scale = 1.000000e+00 : f32}
// CHECK-NEXT: func.return
func.func @lowest_is_raised(%x: tensor<?x2x?x4xf32, ["b", "s"]>, %m: tensor<?x1x?x?xi1, ["b", "s", "s"]>) -> tensor<?x2x?x4xf32, ["b", "s"]> {
  %c0 = nn.constant dense<0.000000e+00> : tensor<f32>
  %c1 = nn.constant dense<-3.4028235e+38> : tensor<f32>
  %v0 = nn.where %m, %c0, %c1 : tensor<?x1x?x?xf32, ["b", "s", "s"]>
  %v1 = nn.transpose %x {perm = array<i64: 0, 1, 3, 2>} : tensor<?x2x4x?xf32, ["b", "s"]>
  %v2 = nn.matmul %x, %v1 : tensor<?x2x?x?xf32, ["b", "s", "s"]>
  %v3 = nn.add %v2, %v0 : tensor<?x2x?x?xf32, ["b", "s", "s"]>
  %v4 = nn.softmax %v3 : tensor<?x2x?x?xf32, ["b", "s", "s"]>
  %v5 = nn.matmul %v4, %x : tensor<?x2x?x4xf32, ["b", "s"]>
  func.return %v5 : tensor<?x2x?x4xf32, ["b", "s"]>
}

// -----

// CHECK-LABEL: @padding_is_repeated(
// CHECK: nn.multiply %m, %{{.*}}
// CHECK: nn.multiply %{{.*}}, %{{.*}}
// CHECK: nn.shape_of %x
// CHECK: nn.gather %{{.*}}, %{{.*}}
// CHECK: nn.concat %{{.*}}, %{{.*}} {axis = 0 : i64}
// CHECK: nn.broadcast %{{.*}}, %{{.*}} {mode = "bidirectional"}
// CHECK: nn.attention %x, %x, %x, %{{.*}} {scale = 1.000000e+00 : f32}
// CHECK-NEXT: func.return
func.func @padding_is_repeated(%x: tensor<?x2x?x4xf32, ["b", "s"]>, %m: tensor<?x1x1x?xf32, ["b", "s"]>) -> tensor<?x2x?x4xf32, ["b", "s"]> {
  %c0 = nn.constant dense<-1.000000e+04> : tensor<f32>
  %v0 = nn.multiply %m, %c0 : tensor<?x1x1x?xf32, ["b", "s"]>
  %v1 = nn.transpose %x {perm = array<i64: 0, 1, 3, 2>} : tensor<?x2x4x?xf32, ["b", "s"]>
  %v2 = nn.matmul %x, %v1 : tensor<?x2x?x?xf32, ["b", "s", "s"]>
  %v3 = nn.add %v2, %v0 : tensor<?x2x?x?xf32, ["b", "s", "s"]>
  %v4 = nn.softmax %v3 : tensor<?x2x?x?xf32, ["b", "s", "s"]>
  %v5 = nn.matmul %v4, %x : tensor<?x2x?x4xf32, ["b", "s"]>
  func.return %v5 : tensor<?x2x?x4xf32, ["b", "s"]>
}

// -----

// CHECK-LABEL: @infinity_with_nan_guard(
// CHECK: nn.where %m, %{{.*}}, %{{.*}}
// CHECK: nn.attention %x, %x, %x, %{{.*}} {scale = 1.000000e+00 : f32}
// CHECK-NEXT: func.return
func.func @infinity_with_nan_guard(%x: tensor<?x2x?x4xf32, ["b", "s"]>, %m: tensor<?x1x?x?xi1, ["b", "s", "s"]>) -> tensor<?x2x?x4xf32, ["b", "s"]> {
  %c0 = nn.constant dense<0.000000e+00> : tensor<f32>
  %c1 = nn.constant dense<"0x000080FF"> : tensor<f32>
  %v0 = nn.where %m, %c0, %c1 : tensor<?x1x?x?xf32, ["b", "s", "s"]>
  %v1 = nn.transpose %x {perm = array<i64: 0, 1, 3, 2>} : tensor<?x2x4x?xf32, ["b", "s"]>
  %v2 = nn.matmul %x, %v1 : tensor<?x2x?x?xf32, ["b", "s", "s"]>
  %v3 = nn.add %v2, %v0 : tensor<?x2x?x?xf32, ["b", "s", "s"]>
  %v4 = nn.softmax %v3 : tensor<?x2x?x?xf32, ["b", "s", "s"]>
  %v5 = nn.is_nan %v4 : tensor<?x2x?x?xi1, ["b", "s", "s"]>
  %c2 = nn.constant dense<0.000000e+00> : tensor<f32>
  %v6 = nn.where %v5, %c2, %v4 : tensor<?x2x?x?xf32, ["b", "s", "s"]>
  %v7 = nn.matmul %v6, %x : tensor<?x2x?x4xf32, ["b", "s"]>
  func.return %v7 : tensor<?x2x?x4xf32, ["b", "s"]>
}

// -----

// CHECK-LABEL: @nan_with_nan_guard(
// CHECK-NOT: nn.attention
func.func @nan_with_nan_guard(%x: tensor<?x2x?x4xf32, ["b", "s"]>, %m: tensor<?x1x?x?xi1, ["b", "s", "s"]>) -> tensor<?x2x?x4xf32, ["b", "s"]> {
  %c0 = nn.constant dense<"0x0000C07F"> : tensor<f32>
  %c1 = nn.constant dense<"0x000080FF"> : tensor<f32>
  %v0 = nn.where %m, %c0, %c1 : tensor<?x1x?x?xf32, ["b", "s", "s"]>
  %v1 = nn.transpose %x {perm = array<i64: 0, 1, 3, 2>} : tensor<?x2x4x?xf32, ["b", "s"]>
  %v2 = nn.matmul %x, %v1 : tensor<?x2x?x?xf32, ["b", "s", "s"]>
  %v3 = nn.add %v2, %v0 : tensor<?x2x?x?xf32, ["b", "s", "s"]>
  %v4 = nn.softmax %v3 : tensor<?x2x?x?xf32, ["b", "s", "s"]>
  %v5 = nn.is_nan %v4 : tensor<?x2x?x?xi1, ["b", "s", "s"]>
  %c2 = nn.constant dense<0.000000e+00> : tensor<f32>
  %v6 = nn.where %v5, %c2, %v4 : tensor<?x2x?x?xf32, ["b", "s", "s"]>
  // expected-remark @+1 {{a mask holds NaN}}
  %v7 = nn.matmul %v6, %x : tensor<?x2x?x4xf32, ["b", "s"]>
  func.return %v7 : tensor<?x2x?x4xf32, ["b", "s"]>
}

// -----

// CHECK-LABEL: @infinity_keeps_nan(
// CHECK: nn.where %m, %{{.*}}, %{{.*}}
// CHECK: nn.reduce_max %{{.*}}, %{{.*}}
// CHECK: nn.subtract %{{.*}}, %{{.*}}
// CHECK: nn.attention %x, %x, %x, %{{.*}} {scale = 1.000000e+00 : f32}
// CHECK-NEXT: func.return
func.func @infinity_keeps_nan(%x: tensor<?x2x?x4xf32, ["b", "s"]>, %m: tensor<?x1x?x?xi1, ["b", "s", "s"]>) -> tensor<?x2x?x4xf32, ["b", "s"]> {
  %v0 = nn.transpose %x {perm = array<i64: 0, 1, 3, 2>} : tensor<?x2x4x?xf32, ["b", "s"]>
  %v1 = nn.matmul %x, %v0 : tensor<?x2x?x?xf32, ["b", "s", "s"]>
  %c0 = nn.constant dense<"0x000080FF"> : tensor<f32>
  %v2 = nn.where %m, %v1, %c0 : tensor<?x2x?x?xf32, ["b", "s", "s"]>
  %v3 = nn.softmax %v2 : tensor<?x2x?x?xf32, ["b", "s", "s"]>
  %v4 = nn.matmul %v3, %x : tensor<?x2x?x4xf32, ["b", "s"]>
  func.return %v4 : tensor<?x2x?x4xf32, ["b", "s"]>
}

// -----

// CHECK-LABEL: @infinity_and_bias_keep_nan(
// CHECK: nn.where %m, %bias, %{{.*}}
// CHECK: nn.reduce_max %{{.*}}, %{{.*}}
// CHECK: nn.subtract %{{.*}}, %{{.*}}
// CHECK: nn.add %{{.*}}, %{{.*}}
// CHECK: nn.multiply %{{.*}}, %{{.*}}
// CHECK: nn.attention %x, %x, %x, %{{.*}} {scale = 1.000000e+00 : f32}
// CHECK-NEXT: func.return
func.func @infinity_and_bias_keep_nan(%x: tensor<?x2x?x4xf32, ["b", "s"]>, %m: tensor<?x1x?x?xi1, ["b", "s", "s"]>, %bias: tensor<2x?x?xf32, ["s", "s"]>) -> tensor<?x2x?x4xf32, ["b", "s"]> {
  %v0 = nn.transpose %x {perm = array<i64: 0, 1, 3, 2>} : tensor<?x2x4x?xf32, ["b", "s"]>
  %v1 = nn.matmul %x, %v0 : tensor<?x2x?x?xf32, ["b", "s", "s"]>
  %v2 = nn.add %v1, %bias : tensor<?x2x?x?xf32, ["b", "s", "s"]>
  %c0 = nn.constant dense<"0x000080FF"> : tensor<f32>
  %v3 = nn.where %m, %v2, %c0 : tensor<?x2x?x?xf32, ["b", "s", "s"]>
  %v4 = nn.softmax %v3 : tensor<?x2x?x?xf32, ["b", "s", "s"]>
  %v5 = nn.matmul %v4, %x : tensor<?x2x?x4xf32, ["b", "s"]>
  func.return %v5 : tensor<?x2x?x4xf32, ["b", "s"]>
}

// -----

// CHECK-LABEL: @filled(
// CHECK: nn.where %m, %{{.*}}, %{{.*}}
// CHECK: nn.attention %x, %x, %x, %{{.*}} {scale = 1.000000e+00 : f32}
// CHECK-NEXT: func.return
func.func @filled(%x: tensor<?x2x?x4xf32, ["b", "s"]>, %m: tensor<?x1x?x?xi1, ["b", "s", "s"]>) -> tensor<?x2x?x4xf32, ["b", "s"]> {
  %v0 = nn.transpose %x {perm = array<i64: 0, 1, 3, 2>} : tensor<?x2x4x?xf32, ["b", "s"]>
  %v1 = nn.matmul %x, %v0 : tensor<?x2x?x?xf32, ["b", "s", "s"]>
  %c0 = nn.constant dense<-1.000000e+09> : tensor<f32>
  %v2 = nn.where %m, %c0, %v1 : tensor<?x2x?x?xf32, ["b", "s", "s"]>
  %v3 = nn.softmax %v2 : tensor<?x2x?x?xf32, ["b", "s", "s"]>
  %v4 = nn.matmul %v3, %x : tensor<?x2x?x4xf32, ["b", "s"]>
  func.return %v4 : tensor<?x2x?x4xf32, ["b", "s"]>
}

// -----

// CHECK-LABEL: @filled_with_too_little(
// CHECK-NOT: nn.attention
func.func @filled_with_too_little(%x: tensor<?x2x?x4xf32, ["b", "s"]>, %m: tensor<?x1x?x?xi1, ["b", "s", "s"]>) -> tensor<?x2x?x4xf32, ["b", "s"]> {
  %v0 = nn.transpose %x {perm = array<i64: 0, 1, 3, 2>} : tensor<?x2x4x?xf32, ["b", "s"]>
  %v1 = nn.matmul %x, %v0 : tensor<?x2x?x?xf32, ["b", "s", "s"]>
  %c0 = nn.constant dense<-1.000000e+02> : tensor<f32>
  %v2 = nn.where %m, %c0, %v1 : tensor<?x2x?x?xf32, ["b", "s", "s"]>
  %v3 = nn.softmax %v2 : tensor<?x2x?x?xf32, ["b", "s", "s"]>
  // expected-remark @below {{too near the scores}}
  %v4 = nn.matmul %v3, %x : tensor<?x2x?x4xf32, ["b", "s"]>
  func.return %v4 : tensor<?x2x?x4xf32, ["b", "s"]>
}

// -----

// CHECK-LABEL: @bias_and_fill(
// CHECK: nn.where %m, %bias, %{{.*}}
// CHECK: nn.multiply %{{.*}}, %{{.*}}
// CHECK: nn.attention %x, %x, %x, %{{.*}} {scale = 1.000000e+00 : f32}
// CHECK-NEXT: func.return
func.func @bias_and_fill(%x: tensor<?x2x?x4xf32, ["b", "s"]>, %m: tensor<?x1x?x?xi1, ["b", "s", "s"]>, %bias: tensor<2x?x?xf32, ["s", "s"]>) -> tensor<?x2x?x4xf32, ["b", "s"]> {
  %v0 = nn.transpose %x {perm = array<i64: 0, 1, 3, 2>} : tensor<?x2x4x?xf32, ["b", "s"]>
  %v1 = nn.matmul %x, %v0 : tensor<?x2x?x?xf32, ["b", "s", "s"]>
  %v2 = nn.add %v1, %bias : tensor<?x2x?x?xf32, ["b", "s", "s"]>
  %c0 = nn.constant dense<-3.4028235e+38> : tensor<f32>
  %v3 = nn.where %m, %v2, %c0 : tensor<?x2x?x?xf32, ["b", "s", "s"]>
  %v4 = nn.softmax %v3 : tensor<?x2x?x?xf32, ["b", "s", "s"]>
  %v5 = nn.matmul %v4, %x : tensor<?x2x?x4xf32, ["b", "s"]>
  func.return %v5 : tensor<?x2x?x4xf32, ["b", "s"]>
}

// -----

// CHECK-LABEL: @half_precision(
// CHECK: nn.reduce_max %m, %{{.*}}
// CHECK: nn.maximum %{{.*}}, %{{.*}}
// CHECK: nn.subtract %m, %{{.*}}
// CHECK: nn.attention %x, %x, %x, %{{.*}} {scale = 1.000000e+00 : f32}
// CHECK-NEXT: func.return
func.func @half_precision(%x: tensor<?x2x?x4xf16, ["b", "s"]>, %m: tensor<?x?xf16, ["s", "s"]>) -> tensor<?x2x?x4xf16, ["b", "s"]> {
  %v0 = nn.transpose %x {perm = array<i64: 0, 1, 3, 2>} : tensor<?x2x4x?xf16, ["b", "s"]>
  %v1 = nn.matmul %x, %v0 : tensor<?x2x?x?xf16, ["b", "s", "s"]>
  %v2 = nn.add %v1, %m : tensor<?x2x?x?xf16, ["b", "s", "s"]>
  %v3 = nn.softmax %v2 : tensor<?x2x?x?xf16, ["b", "s", "s"]>
  %v4 = nn.matmul %v3, %x : tensor<?x2x?x4xf16, ["b", "s"]>
  func.return %v4 : tensor<?x2x?x4xf16, ["b", "s"]>
}

// -----

// CHECK-LABEL: @mask_of_another_type(
// CHECK-NOT: nn.attention
func.func @mask_of_another_type(%x: tensor<?x2x?x4xf16, ["b", "s"]>, %m: tensor<?x?xf32, ["s", "s"]>) -> tensor<?x2x?x4xf16, ["b", "s"]> {
  %v0 = nn.transpose %x {perm = array<i64: 0, 1, 3, 2>} : tensor<?x2x4x?xf16, ["b", "s"]>
  %v1 = nn.matmul %x, %v0 : tensor<?x2x?x?xf16, ["b", "s", "s"]>
  %v2 = nn.cast %v1 {to = f32} : tensor<?x2x?x?xf32, ["b", "s", "s"]>
  %v3 = nn.add %v2, %m : tensor<?x2x?x?xf32, ["b", "s", "s"]>
  %v4 = nn.softmax %v3 : tensor<?x2x?x?xf32, ["b", "s", "s"]>
  %v5 = nn.cast %v4 {to = f16} : tensor<?x2x?x?xf16, ["b", "s", "s"]>
  // expected-remark @below {{a mask has another type}}
  %v6 = nn.matmul %v5, %x : tensor<?x2x?x4xf16, ["b", "s"]>
  func.return %v6 : tensor<?x2x?x4xf16, ["b", "s"]>
}

// -----

// CHECK-LABEL: @mask_of_another_length(
// CHECK-NOT: nn.attention
func.func @mask_of_another_length(%x: tensor<?x2x?x4xf32, ["b", "s"]>, %m: tensor<?x?xf32, ["t", "t"]>) -> tensor<?x2x?x4xf32, ["b", "broadcast(s, t)"]> {
  %v0 = nn.transpose %x {perm = array<i64: 0, 1, 3, 2>} : tensor<?x2x4x?xf32, ["b", "s"]>
  %v1 = nn.matmul %x, %v0 : tensor<?x2x?x?xf32, ["b", "s", "s"]>
  %v2 = nn.add %v1, %m : tensor<?x2x?x?xf32, ["b", "broadcast(s, t)", "broadcast(s, t)"]>
  %v3 = nn.softmax %v2 : tensor<?x2x?x?xf32, ["b", "broadcast(s, t)", "broadcast(s, t)"]>
  // expected-remark @below {{a mask may widen the scores}}
  %v4 = nn.matmul %v3, %x : tensor<?x2x?x4xf32, ["b", "broadcast(s, t)"]>
  func.return %v4 : tensor<?x2x?x4xf32, ["b", "broadcast(s, t)"]>
}

// -----

// CHECK-LABEL: @scaled_after_the_mask(
// CHECK: nn.multiply %m,
// CHECK: nn.attention %x, %x, %x, %{{.*}} {scale = 5.000000e-01 : f32}
func.func @scaled_after_the_mask(%x: tensor<?x2x?x4xf32, ["b", "s"]>, %m: tensor<?x?xf32, ["s", "s"]>) -> tensor<?x2x?x4xf32, ["b", "s"]> {
  %v0 = nn.transpose %x {perm = array<i64: 0, 1, 3, 2>} : tensor<?x2x4x?xf32, ["b", "s"]>
  %v1 = nn.matmul %x, %v0 : tensor<?x2x?x?xf32, ["b", "s", "s"]>
  %v2 = nn.add %v1, %m : tensor<?x2x?x?xf32, ["b", "s", "s"]>
  %c0 = nn.constant dense<5.000000e-01> : tensor<f32>
  %v3 = nn.multiply %v2, %c0 : tensor<?x2x?x?xf32, ["b", "s", "s"]>
  %v4 = nn.softmax %v3 : tensor<?x2x?x?xf32, ["b", "s", "s"]>
  %v5 = nn.matmul %v4, %x : tensor<?x2x?x4xf32, ["b", "s"]>
  func.return %v5 : tensor<?x2x?x4xf32, ["b", "s"]>
}

// -----

// CHECK-LABEL: @causal_from_positions(
// CHECK: nn.attention %x, %x, %x {is_causal = true, scale = 1.000000e+00 : f32}
// CHECK-NEXT: func.return
func.func @causal_from_positions(%x: tensor<?x2x?x4xf32, ["b", "s"]>) -> tensor<?x2x?x4xf32, ["b", "s"]> {
  %c0 = nn.constant dense<0> : tensor<i64>
  %v0 = nn.shape_of %x : tensor<4xi64>
  %c1 = nn.constant dense<2> : tensor<i64>
  %v1 = nn.gather %v0, %c1 : tensor<i64>
  %c2 = nn.constant dense<1> : tensor<i64>
  %v2 = nn.range %c0, %v1, %c2 : tensor<?xi64, ["s"]>
  %c3 = nn.constant dense<1> : tensor<1xi64>
  %v3 = nn.unsqueeze %v2, %c3 : tensor<?x1xi64, ["s"]>
  %v4 = nn.less_equal %v2, %v3 : tensor<?x?xi1, ["s", "s"]>
  %c4 = nn.constant dense<0.000000e+00> : tensor<f32>
  %c5 = nn.constant dense<-3.4028235e+38> : tensor<f32>
  %v5 = nn.where %v4, %c4, %c5 : tensor<?x?xf32, ["s", "s"]>
  %v6 = nn.transpose %x {perm = array<i64: 0, 1, 3, 2>} : tensor<?x2x4x?xf32, ["b", "s"]>
  %v7 = nn.matmul %x, %v6 : tensor<?x2x?x?xf32, ["b", "s", "s"]>
  %v8 = nn.add %v7, %v5 : tensor<?x2x?x?xf32, ["b", "s", "s"]>
  %v9 = nn.softmax %v8 : tensor<?x2x?x?xf32, ["b", "s", "s"]>
  %v10 = nn.matmul %v9, %x : tensor<?x2x?x4xf32, ["b", "s"]>
  func.return %v10 : tensor<?x2x?x4xf32, ["b", "s"]>
}

// -----

// CHECK-LABEL: @diagonal_hidden(
// CHECK: nn.shape_of %x
// CHECK: nn.gather %{{.*}}, %{{.*}}
// CHECK: nn.range %{{.*}}, %{{.*}}, %{{.*}}
// CHECK: nn.unsqueeze %{{.*}}, %{{.*}}
// CHECK: nn.less %{{.*}}, %{{.*}}
// CHECK: nn.where %{{.*}}, %{{.*}}, %{{.*}}
// CHECK: nn.attention %x, %x, %x, %{{.*}} {scale = 1.000000e+00 : f32}
// CHECK-NEXT: func.return
func.func @diagonal_hidden(%x: tensor<?x2x?x4xf32, ["b", "s"]>) -> tensor<?x2x?x4xf32, ["b", "s"]> {
  %c0 = nn.constant dense<0> : tensor<i64>
  %v0 = nn.shape_of %x : tensor<4xi64>
  %c1 = nn.constant dense<2> : tensor<i64>
  %v1 = nn.gather %v0, %c1 : tensor<i64>
  %c2 = nn.constant dense<1> : tensor<i64>
  %v2 = nn.range %c0, %v1, %c2 : tensor<?xi64, ["s"]>
  %c3 = nn.constant dense<1> : tensor<1xi64>
  %v3 = nn.unsqueeze %v2, %c3 : tensor<?x1xi64, ["s"]>
  %v4 = nn.less %v2, %v3 : tensor<?x?xi1, ["s", "s"]>
  %c4 = nn.constant dense<0.000000e+00> : tensor<f32>
  %c5 = nn.constant dense<-3.4028235e+38> : tensor<f32>
  %v5 = nn.where %v4, %c4, %c5 : tensor<?x?xf32, ["s", "s"]>
  %v6 = nn.transpose %x {perm = array<i64: 0, 1, 3, 2>} : tensor<?x2x4x?xf32, ["b", "s"]>
  %v7 = nn.matmul %x, %v6 : tensor<?x2x?x?xf32, ["b", "s", "s"]>
  %v8 = nn.add %v7, %v5 : tensor<?x2x?x?xf32, ["b", "s", "s"]>
  %v9 = nn.softmax %v8 : tensor<?x2x?x?xf32, ["b", "s", "s"]>
  %v10 = nn.matmul %v9, %x : tensor<?x2x?x4xf32, ["b", "s"]>
  func.return %v10 : tensor<?x2x?x4xf32, ["b", "s"]>
}

// -----

// CHECK-LABEL: @causal_from_trilu(
// CHECK: nn.attention %x, %x, %x {is_causal = true, scale = 1.000000e+00 : f32}
// CHECK-NEXT: func.return
func.func @causal_from_trilu(%x: tensor<?x2x?x4xf32, ["b", "s"]>) -> tensor<?x2x?x4xf32, ["b", "s"]> {
  %c0 = nn.constant dense<"0x000080FF"> : tensor<f32>
  %v0 = nn.shape_of %x : tensor<4xi64>
  %c1 = nn.constant dense<2> : tensor<2xi64>
  %v1 = nn.gather %v0, %c1 : tensor<2xi64>
  %v2 = nn.broadcast %c0, %v1 : tensor<?x?xf32, ["s", "s"]>
  %c2 = nn.constant dense<1> : tensor<i64>
  %v3 = nn.trilu %v2, %c2 : tensor<?x?xf32, ["s", "s"]>
  %v4 = nn.transpose %x {perm = array<i64: 0, 1, 3, 2>} : tensor<?x2x4x?xf32, ["b", "s"]>
  %v5 = nn.matmul %x, %v4 : tensor<?x2x?x?xf32, ["b", "s", "s"]>
  %v6 = nn.add %v5, %v3 : tensor<?x2x?x?xf32, ["b", "s", "s"]>
  %v7 = nn.softmax %v6 : tensor<?x2x?x?xf32, ["b", "s", "s"]>
  %v8 = nn.matmul %v7, %x : tensor<?x2x?x4xf32, ["b", "s"]>
  func.return %v8 : tensor<?x2x?x4xf32, ["b", "s"]>
}

// -----

// CHECK-LABEL: @causal_constant(
// CHECK: nn.attention %x, %x, %x {is_causal = true, scale = 1.000000e+00 : f32}
// CHECK-NEXT: func.return
func.func @causal_constant(%x: tensor<?x2x3x4xf32, ["b"]>) -> tensor<?x2x3x4xf32, ["b"]> {
  %c0 = nn.constant dense<[[0.000000e+00, -1.000000e+09, -1.000000e+09], [0.000000e+00, 0.000000e+00, -1.000000e+09], [0.000000e+00, 0.000000e+00, 0.000000e+00]]> : tensor<3x3xf32>
  %v0 = nn.transpose %x {perm = array<i64: 0, 1, 3, 2>} : tensor<?x2x4x3xf32, ["b"]>
  %v1 = nn.matmul %x, %v0 : tensor<?x2x3x3xf32, ["b"]>
  %v2 = nn.add %v1, %c0 : tensor<?x2x3x3xf32, ["b"]>
  %v3 = nn.softmax %v2 : tensor<?x2x3x3xf32, ["b"]>
  %v4 = nn.matmul %v3, %x : tensor<?x2x3x4xf32, ["b"]>
  func.return %v4 : tensor<?x2x3x4xf32, ["b"]>
}

// -----

// CHECK-LABEL: @triangle_of_small_numbers(
// CHECK: nn.attention %x, %x, %x, %{{.*}} {scale = 1.000000e+00 : f32}
// CHECK-NEXT: func.return
func.func @triangle_of_small_numbers(%x: tensor<?x2x3x4xf32, ["b"]>) -> tensor<?x2x3x4xf32, ["b"]> {
  %c0 = nn.constant dense<[[0.000000e+00, -2.000000e+00, -2.000000e+00], [0.000000e+00, 0.000000e+00, -2.000000e+00], [0.000000e+00, 0.000000e+00, 0.000000e+00]]> : tensor<3x3xf32>
  %v0 = nn.transpose %x {perm = array<i64: 0, 1, 3, 2>} : tensor<?x2x4x3xf32, ["b"]>
  %v1 = nn.matmul %x, %v0 : tensor<?x2x3x3xf32, ["b"]>
  %v2 = nn.add %v1, %c0 : tensor<?x2x3x3xf32, ["b"]>
  %v3 = nn.softmax %v2 : tensor<?x2x3x3xf32, ["b"]>
  %v4 = nn.matmul %v3, %x : tensor<?x2x3x4xf32, ["b"]>
  func.return %v4 : tensor<?x2x3x4xf32, ["b"]>
}

// -----

// CHECK-LABEL: @causal_buffer(
// CHECK: nn.attention %x, %x, %x {is_causal = true, scale = 1.000000e+00 : f32}
// CHECK-NEXT: func.return
func.func @causal_buffer(%x: tensor<?x2x?x4xf32, ["b", "s"]>) -> tensor<?x2x?x4xf32, ["b", "s"]> {
  %v0 = nn.shape_of %x : tensor<4xi64>
  %c0 = nn.constant dense<2> : tensor<2xi64>
  %v1 = nn.gather %v0, %c0 : tensor<2xi64>
  %c1 = nn.constant dense<[[1.000000e+00, 0.000000e+00, 0.000000e+00, 0.000000e+00, 0.000000e+00, 0.000000e+00], [1.000000e+00, 1.000000e+00, 0.000000e+00, 0.000000e+00, 0.000000e+00, 0.000000e+00], [1.000000e+00, 1.000000e+00, 1.000000e+00, 0.000000e+00, 0.000000e+00, 0.000000e+00], [1.000000e+00, 1.000000e+00, 1.000000e+00, 1.000000e+00, 0.000000e+00, 0.000000e+00], [1.000000e+00, 1.000000e+00, 1.000000e+00, 1.000000e+00, 1.000000e+00, 0.000000e+00], [1.000000e+00, 1.000000e+00, 1.000000e+00, 1.000000e+00, 1.000000e+00, 1.000000e+00]]> : tensor<6x6xf32>
  %c2 = nn.constant dense<0> : tensor<2xi64>
  %v2 = nn.slice %c1, %c2, %v1 : tensor<?x?xf32, ["min(6, s)", "min(6, s)"]>
  %c3 = nn.constant dense<0.000000e+00> : tensor<f32>
  %v3 = nn.equal %v2, %c3 : tensor<?x?xi1, ["min(6, s)", "min(6, s)"]>
  %v4 = nn.transpose %x {perm = array<i64: 0, 1, 3, 2>} : tensor<?x2x4x?xf32, ["b", "s"]>
  %v5 = nn.matmul %x, %v4 : tensor<?x2x?x?xf32, ["b", "s", "s"]>
  %c4 = nn.constant dense<"0x000080FF"> : tensor<f32>
  %v6 = nn.where %v3, %c4, %v5 : tensor<?x2x?x?xf32, ["b", "s", "s"]>
  %v7 = nn.softmax %v6 : tensor<?x2x?x?xf32, ["b", "s", "s"]>
  %v8 = nn.matmul %v7, %x : tensor<?x2x?x4xf32, ["b", "s"]>
  func.return %v8 : tensor<?x2x?x4xf32, ["b", "s"]>
}

// -----

// The scores are declared not to grow, but nothing shows that the mask fits them.
// CHECK-LABEL: @mask_of_unknown_length(
// CHECK-NOT: nn.attention
func.func @mask_of_unknown_length(%x: tensor<1x2x?x4xf32, ["s"]>, %m: tensor<?x?xf32>) -> tensor<1x2x?x4xf32, ["s"]> {
  %v0 = nn.transpose %x {perm = array<i64: 0, 1, 3, 2>} : tensor<1x2x4x?xf32, ["s"]>
  %v1 = nn.matmul %x, %v0 : tensor<1x2x?x?xf32, ["s", "s"]>
  %v2 = nn.add %v1, %m : tensor<1x2x?x?xf32, ["s", "s"]>
  %v3 = nn.softmax %v2 : tensor<1x2x?x?xf32, ["s", "s"]>
  // expected-remark @below {{a mask may widen the scores}}
  %v4 = nn.matmul %v3, %x : tensor<1x2x?x4xf32, ["s"]>
  func.return %v4 : tensor<1x2x?x4xf32, ["s"]>
}

// -----

// CHECK-LABEL: @hidden_rows_are_zeroed(
// CHECK-NEXT: nn.attention %x, %x, %x {
// CHECK-NEXT: func.return
func.func @hidden_rows_are_zeroed(%x: tensor<1x2x3x4xf32>) -> tensor<1x2x3x4xf32> {
  %zero = nn.constant dense<0.000000e+00> : tensor<f32>
  %lowest = nn.constant dense<"0x000080FF"> : tensor<f32>
  %none = nn.constant dense<0> : tensor<i32>
  %axes = nn.constant dense<3> : tensor<1xi64>
  %keys = nn.transpose %x {perm = array<i64: 0, 1, 3, 2>} : tensor<1x2x4x3xf32>
  %scores = nn.matmul %x, %keys : tensor<1x2x3x3xf32>
  %weights = nn.softmax %scores : tensor<1x2x3x3xf32>
  %hidden = nn.equal %scores, %lowest : tensor<1x2x3x3xi1>
  %flags = nn.cast %hidden {to = i32} : tensor<1x2x3x3xi32>
  %least = nn.reduce_min %flags, %axes : tensor<1x2x3x1xi32>
  %all = nn.greater %least, %none : tensor<1x2x3x1xi1>
  %safe = nn.where %all, %zero, %weights : tensor<1x2x3x3xf32>
  %y = nn.matmul %safe, %x : tensor<1x2x3x4xf32>
  func.return %y : tensor<1x2x3x4xf32>
}

// -----

// CHECK-LABEL: @hidden_columns_are_zeroed(
// CHECK-NOT: nn.attention
// CHECK: func.return
func.func @hidden_columns_are_zeroed(%x: tensor<1x2x3x4xf32>) -> tensor<1x2x3x4xf32> {
  %zero = nn.constant dense<0.000000e+00> : tensor<f32>
  %lowest = nn.constant dense<"0x000080FF"> : tensor<f32>
  %none = nn.constant dense<0> : tensor<i32>
  %axes = nn.constant dense<2> : tensor<1xi64>
  %keys = nn.transpose %x {perm = array<i64: 0, 1, 3, 2>} : tensor<1x2x4x3xf32>
  %scores = nn.matmul %x, %keys : tensor<1x2x3x3xf32>
  %weights = nn.softmax %scores : tensor<1x2x3x3xf32>
  %hidden = nn.equal %scores, %lowest : tensor<1x2x3x3xi1>
  %flags = nn.cast %hidden {to = i32} : tensor<1x2x3x3xi32>
  %least = nn.reduce_min %flags, %axes : tensor<1x2x1x3xi32>
  %all = nn.greater %least, %none : tensor<1x2x1x3xi1>
  %safe = nn.where %all, %zero, %weights : tensor<1x2x3x3xf32>
  // expected-remark @below {{the pattern is interrupted by nn.where}}
  %y = nn.matmul %safe, %x : tensor<1x2x3x4xf32>
  func.return %y : tensor<1x2x3x4xf32>
}
