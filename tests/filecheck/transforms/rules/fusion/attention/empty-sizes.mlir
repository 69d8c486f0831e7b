// RUN: planish-opt %s -p 'nn-fuse-attention-layers{max_opset=23}' --split-input-file --verify-diagnostics --remarks | filecheck %s

// CHECK-LABEL: @before_attention(
// CHECK: allowzero = true
func.func @before_attention(%x: tensor<?x2x?x4xf32, ["b", "s"]>) -> tensor<?x?x4xf32> {
  %v0 = nn.constant dense<-1> : tensor<1xi64>
  %v1 = nn.shape_of %x {start = 2 : i64, end = 3 : i64} : tensor<1xi64>
  %v2 = nn.constant dense<4> : tensor<1xi64>
  %v3 = nn.concat %v0, %v1, %v2 {axis = 0 : i64} : tensor<3xi64>
  %v4 = nn.reshape %x, %v3 : tensor<?x?x4xf32>
  %v5 = nn.attention %v4, %v4, %v4 {q_num_heads = 1 : i64, kv_num_heads = 1 : i64} : tensor<?x?x4xf32>
  func.return %v5 : tensor<?x?x4xf32>
}

// -----

// CHECK-LABEL: @after_attention(
// CHECK: allowzero = true
func.func @after_attention(%x: tensor<?x2x?x4xf32, ["b", "s"]>) -> tensor<?x?x4xf32> {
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

// CHECK-LABEL: @no_attention(
// CHECK-NOT: allowzero
func.func @no_attention(%x: tensor<?x2x?x4xf32, ["b", "s"]>) -> tensor<?x?x4xf32> {
  %v0 = nn.constant dense<-1> : tensor<1xi64>
  %v1 = nn.shape_of %x {start = 2 : i64, end = 3 : i64} : tensor<1xi64>
  %v2 = nn.constant dense<4> : tensor<1xi64>
  %v3 = nn.concat %v0, %v1, %v2 {axis = 0 : i64} : tensor<3xi64>
  %v4 = nn.reshape %x, %v3 : tensor<?x?x4xf32>
  %v5 = nn.negate %v4 : tensor<?x?x4xf32>
  func.return %v5 : tensor<?x?x4xf32>
}

// -----

// CHECK-LABEL: @past_may_be_empty(
// CHECK-NOT: allowzero
func.func @past_may_be_empty(%x: tensor<2x1x4xf32>, %p: tensor<?x2x?x4xf32, ["b", "p"]>) -> tensor<2x1x4xf32> {
  %v0 = nn.constant dense<-1> : tensor<1xi64>
  %v1 = nn.shape_of %p {start = 2 : i64, end = 3 : i64} : tensor<1xi64>
  %v2 = nn.constant dense<4> : tensor<1xi64>
  %v3 = nn.concat %v0, %v1, %v2 {axis = 0 : i64} : tensor<3xi64>
  %v4 = nn.reshape %p, %v3 : tensor<?x?x4xf32>
  %v5 = nn.concat %v4, %x {axis = 1 : i64} : tensor<2x?x4xf32>
  %v6 = nn.transpose %v5 {perm = array<i64: 0, 2, 1>} : tensor<2x4x?xf32>
  %v7 = nn.matmul %x, %v6 : tensor<2x1x?xf32>
  %v8 = nn.softmax %v7 : tensor<2x1x?xf32>
  %v9 = nn.matmul %v8, %v5 : tensor<2x1x4xf32>
  func.return %v9 : tensor<2x1x4xf32>
}

// -----

// CHECK-LABEL: @size_of_another_tensor(
// CHECK-NOT: allowzero
func.func @size_of_another_tensor(%x: tensor<?x2x?x4xf32, ["b", "s"]>, %y: tensor<?xf32, ["n"]>) -> tensor<?x?x4xf32> {
  %v0 = nn.attention %x, %x, %x : tensor<?x2x?x4xf32, ["b", "s"]>
  %v1 = nn.constant dense<-1> : tensor<1xi64>
  %v2 = nn.shape_of %y {end = 1 : i64} : tensor<1xi64>
  %v3 = nn.constant dense<4> : tensor<1xi64>
  %v4 = nn.concat %v1, %v2, %v3 {axis = 0 : i64} : tensor<3xi64>
  // expected-remark @below {{where the operand is not empty}}
  %v5 = nn.reshape %v0, %v4 : tensor<?x?x4xf32>
  func.return %v5 : tensor<?x?x4xf32>
}
