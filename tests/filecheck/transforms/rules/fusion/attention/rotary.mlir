// RUN: planish-opt %s -p nn-fuse-attention-layers --split-input-file --verify-diagnostics --remarks | filecheck %s

// CHECK-LABEL: @slices(
// CHECK: nn.cos %t
// CHECK: nn.sin %t
// CHECK: nn.squeeze %{{.*}}, %{{.*}}
// CHECK: nn.squeeze %{{.*}}, %{{.*}}
// CHECK: nn.rotary_embedding %x, %{{.*}}, %{{.*}}
// CHECK-NEXT: func.return
func.func @slices(%x: tensor<1x2x?x4xf32, ["s"]>, %t: tensor<1x1x?x2xf32, ["s"]>) -> tensor<1x2x?x4xf32, ["s"]> {
  %v0 = nn.concat %t, %t {axis = -1 : i64} : tensor<1x1x?x4xf32, ["s"]>
  %v1 = nn.cos %v0 : tensor<1x1x?x4xf32, ["s"]>
  %v2 = nn.sin %v0 : tensor<1x1x?x4xf32, ["s"]>
  %c0 = nn.constant dense<0> : tensor<1xi64>
  %c1 = nn.constant dense<2> : tensor<1xi64>
  %c2 = nn.constant dense<-1> : tensor<1xi64>
  %v3 = nn.slice %x, %c0, %c1, %c2 : tensor<1x2x?x2xf32, ["s"]>
  %c3 = nn.constant dense<2> : tensor<1xi64>
  %c4 = nn.constant dense<4> : tensor<1xi64>
  %c5 = nn.constant dense<-1> : tensor<1xi64>
  %v4 = nn.slice %x, %c3, %c4, %c5 : tensor<1x2x?x2xf32, ["s"]>
  %v5 = nn.multiply %x, %v1 : tensor<1x2x?x4xf32, ["s"]>
  %v6 = nn.negate %v4 : tensor<1x2x?x2xf32, ["s"]>
  %v7 = nn.concat %v6, %v3 {axis = -1 : i64} : tensor<1x2x?x4xf32, ["s"]>
  %v8 = nn.multiply %v7, %v2 : tensor<1x2x?x4xf32, ["s"]>
  %v9 = nn.add %v5, %v8 : tensor<1x2x?x4xf32, ["s"]>
  func.return %v9 : tensor<1x2x?x4xf32, ["s"]>
}

// -----

// CHECK-LABEL: @split(
// CHECK: nn.cos %t
// CHECK: nn.sin %t
// CHECK: nn.squeeze %{{.*}}, %{{.*}}
// CHECK: nn.squeeze %{{.*}}, %{{.*}}
// CHECK: nn.rotary_embedding %x, %{{.*}}, %{{.*}}
// CHECK-NEXT: func.return
func.func @split(%x: tensor<1x2x?x4xf32, ["s"]>, %t: tensor<1x1x?x2xf32, ["s"]>) -> tensor<1x2x?x4xf32, ["s"]> {
  %v0 = nn.concat %t, %t {axis = -1 : i64} : tensor<1x1x?x4xf32, ["s"]>
  %v1 = nn.cos %v0 : tensor<1x1x?x4xf32, ["s"]>
  %v2 = nn.sin %v0 : tensor<1x1x?x4xf32, ["s"]>
  %v3, %v4 = nn.split %x {axis = -1 : i64} : tensor<1x2x?x2xf32, ["s"]>, tensor<1x2x?x2xf32, ["s"]>
  %v5 = nn.multiply %x, %v1 : tensor<1x2x?x4xf32, ["s"]>
  %v6 = nn.negate %v4 : tensor<1x2x?x2xf32, ["s"]>
  %v7 = nn.concat %v6, %v3 {axis = -1 : i64} : tensor<1x2x?x4xf32, ["s"]>
  %v8 = nn.multiply %v7, %v2 : tensor<1x2x?x4xf32, ["s"]>
  %v9 = nn.add %v5, %v8 : tensor<1x2x?x4xf32, ["s"]>
  func.return %v9 : tensor<1x2x?x4xf32, ["s"]>
}

// -----

// CHECK-LABEL: @angles_shared_by_the_batch(
// CHECK: nn.cos %t
// CHECK: nn.sin %t
// CHECK: nn.unsqueeze %{{.*}}, %{{.*}}
// CHECK: nn.concat %{{.*}}, %{{.*}}, %{{.*}} {axis = 0 : i64}
// CHECK: nn.broadcast %{{.*}}, %{{.*}} {mode = "bidirectional"}
// CHECK: nn.unsqueeze %{{.*}}, %{{.*}}
// CHECK: nn.concat %{{.*}}, %{{.*}}, %{{.*}} {axis = 0 : i64}
// CHECK: nn.broadcast %{{.*}}, %{{.*}} {mode = "bidirectional"}
// CHECK: nn.rotary_embedding %x, %{{.*}}, %{{.*}}
// CHECK-NEXT: func.return
func.func @angles_shared_by_the_batch(%x: tensor<2x2x?x4xf32, ["s"]>, %t: tensor<?x2xf32, ["s"]>) -> tensor<2x2x?x4xf32, ["s"]> {
  %v0 = nn.concat %t, %t {axis = -1 : i64} : tensor<?x4xf32, ["s"]>
  %v1 = nn.cos %v0 : tensor<?x4xf32, ["s"]>
  %v2 = nn.sin %v0 : tensor<?x4xf32, ["s"]>
  %c0 = nn.constant dense<0> : tensor<1xi64>
  %c1 = nn.constant dense<2> : tensor<1xi64>
  %c2 = nn.constant dense<-1> : tensor<1xi64>
  %v3 = nn.slice %x, %c0, %c1, %c2 : tensor<2x2x?x2xf32, ["s"]>
  %c3 = nn.constant dense<2> : tensor<1xi64>
  %c4 = nn.constant dense<4> : tensor<1xi64>
  %c5 = nn.constant dense<-1> : tensor<1xi64>
  %v4 = nn.slice %x, %c3, %c4, %c5 : tensor<2x2x?x2xf32, ["s"]>
  %v5 = nn.multiply %x, %v1 : tensor<2x2x?x4xf32, ["s"]>
  %v6 = nn.negate %v4 : tensor<2x2x?x2xf32, ["s"]>
  %v7 = nn.concat %v6, %v3 {axis = -1 : i64} : tensor<2x2x?x4xf32, ["s"]>
  %v8 = nn.multiply %v7, %v2 : tensor<2x2x?x4xf32, ["s"]>
  %v9 = nn.add %v5, %v8 : tensor<2x2x?x4xf32, ["s"]>
  func.return %v9 : tensor<2x2x?x4xf32, ["s"]>
}

// -----

// CHECK-LABEL: @heads_after_the_sequence(
// CHECK: nn.cos %t
// CHECK: nn.sin %t
// CHECK: nn.squeeze %{{.*}}, %{{.*}}
// CHECK: nn.squeeze %{{.*}}, %{{.*}}
// CHECK: nn.reshape %x, %{{.*}}
// CHECK: nn.rotary_embedding %{{.*}}, %{{.*}}, %{{.*}} {num_heads = 2 : i64}
// CHECK: nn.reshape %{{.*}}, %{{.*}}
// CHECK-NEXT: func.return
func.func @heads_after_the_sequence(%x: tensor<1x?x2x4xf32, ["s"]>, %t: tensor<1x?x1x2xf32, ["s"]>) -> tensor<1x?x2x4xf32, ["s"]> {
  %v0 = nn.concat %t, %t {axis = -1 : i64} : tensor<1x?x1x4xf32, ["s"]>
  %v1 = nn.cos %v0 : tensor<1x?x1x4xf32, ["s"]>
  %v2 = nn.sin %v0 : tensor<1x?x1x4xf32, ["s"]>
  %c0 = nn.constant dense<0> : tensor<1xi64>
  %c1 = nn.constant dense<2> : tensor<1xi64>
  %c2 = nn.constant dense<-1> : tensor<1xi64>
  %v3 = nn.slice %x, %c0, %c1, %c2 : tensor<1x?x2x2xf32, ["s"]>
  %c3 = nn.constant dense<2> : tensor<1xi64>
  %c4 = nn.constant dense<4> : tensor<1xi64>
  %c5 = nn.constant dense<-1> : tensor<1xi64>
  %v4 = nn.slice %x, %c3, %c4, %c5 : tensor<1x?x2x2xf32, ["s"]>
  %v5 = nn.multiply %x, %v1 : tensor<1x?x2x4xf32, ["s"]>
  %v6 = nn.negate %v4 : tensor<1x?x2x2xf32, ["s"]>
  %v7 = nn.concat %v6, %v3 {axis = -1 : i64} : tensor<1x?x2x4xf32, ["s"]>
  %v8 = nn.multiply %v7, %v2 : tensor<1x?x2x4xf32, ["s"]>
  %v9 = nn.add %v5, %v8 : tensor<1x?x2x4xf32, ["s"]>
  func.return %v9 : tensor<1x?x2x4xf32, ["s"]>
}

// -----

// CHECK-LABEL: @constant_tables(
// CHECK: nn.gather %{{.*}}, %{{.*}}
// CHECK: nn.rotary_embedding %x, %{{.*}}, %{{.*}}
// CHECK-NEXT: func.return
func.func @constant_tables(%x: tensor<1x2x2x4xf32>) -> tensor<1x2x2x4xf32> {
  %c0 = nn.constant dense<[[1.000000e+00, 2.000000e+00, 1.000000e+00, 2.000000e+00], [3.000000e+00, 4.000000e+00, 3.000000e+00, 4.000000e+00]]> : tensor<2x4xf32>
  %c1 = nn.constant dense<[[1, 0]]> : tensor<1x2xi64>
  %v0 = nn.gather %c0, %c1 : tensor<1x2x4xf32>
  %c2 = nn.constant dense<[[[5.000000e+00, 6.000000e+00, 5.000000e+00, 6.000000e+00], [7.000000e+00, 8.000000e+00, 7.000000e+00, 8.000000e+00]]]> : tensor<1x2x4xf32>
  %c3 = nn.constant dense<0> : tensor<1xi64>
  %c4 = nn.constant dense<2> : tensor<1xi64>
  %c5 = nn.constant dense<-1> : tensor<1xi64>
  %v1 = nn.slice %x, %c3, %c4, %c5 : tensor<1x2x2x2xf32>
  %c6 = nn.constant dense<2> : tensor<1xi64>
  %c7 = nn.constant dense<4> : tensor<1xi64>
  %c8 = nn.constant dense<-1> : tensor<1xi64>
  %v2 = nn.slice %x, %c6, %c7, %c8 : tensor<1x2x2x2xf32>
  %v3 = nn.multiply %x, %v0 : tensor<1x2x2x4xf32>
  %v4 = nn.negate %v2 : tensor<1x2x2x2xf32>
  %v5 = nn.concat %v4, %v1 {axis = -1 : i64} : tensor<1x2x2x4xf32>
  %v6 = nn.multiply %v5, %c2 : tensor<1x2x2x4xf32>
  %v7 = nn.add %v3, %v6 : tensor<1x2x2x4xf32>
  func.return %v7 : tensor<1x2x2x4xf32>
}

// -----

// CHECK-LABEL: @halves_of_the_angles_differ(
// CHECK-NOT: nn.rotary_embedding
func.func @halves_of_the_angles_differ(%x: tensor<1x2x?x4xf32, ["s"]>, %t: tensor<1x1x?x2xf32, ["s"]>, %u: tensor<1x1x?x2xf32, ["s"]>) -> tensor<1x2x?x4xf32, ["s"]> {
  %v0 = nn.concat %t, %u {axis = -1 : i64} : tensor<1x1x?x4xf32, ["s"]>
  %v1 = nn.cos %v0 : tensor<1x1x?x4xf32, ["s"]>
  %v2 = nn.sin %v0 : tensor<1x1x?x4xf32, ["s"]>
  %c0 = nn.constant dense<0> : tensor<1xi64>
  %c1 = nn.constant dense<2> : tensor<1xi64>
  %c2 = nn.constant dense<-1> : tensor<1xi64>
  %v3 = nn.slice %x, %c0, %c1, %c2 : tensor<1x2x?x2xf32, ["s"]>
  %c3 = nn.constant dense<2> : tensor<1xi64>
  %c4 = nn.constant dense<4> : tensor<1xi64>
  %c5 = nn.constant dense<-1> : tensor<1xi64>
  %v4 = nn.slice %x, %c3, %c4, %c5 : tensor<1x2x?x2xf32, ["s"]>
  %v5 = nn.multiply %x, %v1 : tensor<1x2x?x4xf32, ["s"]>
  %v6 = nn.negate %v4 : tensor<1x2x?x2xf32, ["s"]>
  %v7 = nn.concat %v6, %v3 {axis = -1 : i64} : tensor<1x2x?x4xf32, ["s"]>
  %v8 = nn.multiply %v7, %v2 : tensor<1x2x?x4xf32, ["s"]>
  // expected-remark @below {{two angles of a pair may differ}}
  %v9 = nn.add %v5, %v8 : tensor<1x2x?x4xf32, ["s"]>
  func.return %v9 : tensor<1x2x?x4xf32, ["s"]>
}

// -----

// CHECK-LABEL: @angles_for_each_head(
// CHECK-NOT: nn.rotary_embedding
func.func @angles_for_each_head(%x: tensor<1x2x3x4xf32>, %t: tensor<1x2x3x2xf32>) -> tensor<1x2x3x4xf32> {
  %v0 = nn.concat %t, %t {axis = -1 : i64} : tensor<1x2x3x4xf32>
  %v1 = nn.cos %v0 : tensor<1x2x3x4xf32>
  %v2 = nn.sin %v0 : tensor<1x2x3x4xf32>
  %c0 = nn.constant dense<0> : tensor<1xi64>
  %c1 = nn.constant dense<2> : tensor<1xi64>
  %c2 = nn.constant dense<-1> : tensor<1xi64>
  %v3 = nn.slice %x, %c0, %c1, %c2 : tensor<1x2x3x2xf32>
  %c3 = nn.constant dense<2> : tensor<1xi64>
  %c4 = nn.constant dense<4> : tensor<1xi64>
  %c5 = nn.constant dense<-1> : tensor<1xi64>
  %v4 = nn.slice %x, %c3, %c4, %c5 : tensor<1x2x3x2xf32>
  %v5 = nn.multiply %x, %v1 : tensor<1x2x3x4xf32>
  %v6 = nn.negate %v4 : tensor<1x2x3x2xf32>
  %v7 = nn.concat %v6, %v3 {axis = -1 : i64} : tensor<1x2x3x4xf32>
  %v8 = nn.multiply %v7, %v2 : tensor<1x2x3x4xf32>
  // expected-remark @below {{differ from head to head}}
  %v9 = nn.add %v5, %v8 : tensor<1x2x3x4xf32>
  func.return %v9 : tensor<1x2x3x4xf32>
}

// -----

// CHECK-LABEL: @angles_widen(
// CHECK-NOT: nn.rotary_embedding
func.func @angles_widen(%x: tensor<1x2x?x4xf32, ["s"]>, %t: tensor<2x1x?x2xf32, ["s"]>) -> tensor<2x2x?x4xf32, ["s"]> {
  %v0 = nn.concat %t, %t {axis = -1 : i64} : tensor<2x1x?x4xf32, ["s"]>
  %v1 = nn.cos %v0 : tensor<2x1x?x4xf32, ["s"]>
  %v2 = nn.sin %v0 : tensor<2x1x?x4xf32, ["s"]>
  %c0 = nn.constant dense<0> : tensor<1xi64>
  %c1 = nn.constant dense<2> : tensor<1xi64>
  %c2 = nn.constant dense<-1> : tensor<1xi64>
  %v3 = nn.slice %x, %c0, %c1, %c2 : tensor<1x2x?x2xf32, ["s"]>
  %c3 = nn.constant dense<2> : tensor<1xi64>
  %c4 = nn.constant dense<4> : tensor<1xi64>
  %c5 = nn.constant dense<-1> : tensor<1xi64>
  %v4 = nn.slice %x, %c3, %c4, %c5 : tensor<1x2x?x2xf32, ["s"]>
  %v5 = nn.multiply %x, %v1 : tensor<2x2x?x4xf32, ["s"]>
  %v6 = nn.negate %v4 : tensor<1x2x?x2xf32, ["s"]>
  %v7 = nn.concat %v6, %v3 {axis = -1 : i64} : tensor<1x2x?x4xf32, ["s"]>
  %v8 = nn.multiply %v7, %v2 : tensor<2x2x?x4xf32, ["s"]>
  // expected-remark @below {{may widen the result}}
  %v9 = nn.add %v5, %v8 : tensor<2x2x?x4xf32, ["s"]>
  func.return %v9 : tensor<2x2x?x4xf32, ["s"]>
}

// -----

// CHECK-LABEL: @halves_swapped(
// CHECK-NOT: nn.rotary_embedding
func.func @halves_swapped(%x: tensor<1x2x?x4xf32, ["s"]>, %t: tensor<1x1x?x2xf32, ["s"]>) -> tensor<1x2x?x4xf32, ["s"]> {
  %v0 = nn.concat %t, %t {axis = -1 : i64} : tensor<1x1x?x4xf32, ["s"]>
  %v1 = nn.cos %v0 : tensor<1x1x?x4xf32, ["s"]>
  %v2 = nn.sin %v0 : tensor<1x1x?x4xf32, ["s"]>
  %c0 = nn.constant dense<2> : tensor<1xi64>
  %c1 = nn.constant dense<4> : tensor<1xi64>
  %c2 = nn.constant dense<-1> : tensor<1xi64>
  %v3 = nn.slice %x, %c0, %c1, %c2 : tensor<1x2x?x2xf32, ["s"]>
  %c3 = nn.constant dense<0> : tensor<1xi64>
  %c4 = nn.constant dense<2> : tensor<1xi64>
  %c5 = nn.constant dense<-1> : tensor<1xi64>
  %v4 = nn.slice %x, %c3, %c4, %c5 : tensor<1x2x?x2xf32, ["s"]>
  %v5 = nn.multiply %x, %v1 : tensor<1x2x?x4xf32, ["s"]>
  %v6 = nn.negate %v4 : tensor<1x2x?x2xf32, ["s"]>
  %v7 = nn.concat %v6, %v3 {axis = -1 : i64} : tensor<1x2x?x4xf32, ["s"]>
  %v8 = nn.multiply %v7, %v2 : tensor<1x2x?x4xf32, ["s"]>
  %v9 = nn.add %v5, %v8 : tensor<1x2x?x4xf32, ["s"]>
  func.return %v9 : tensor<1x2x?x4xf32, ["s"]>
}

// -----

// CHECK-LABEL: @matrix(
// CHECK-NOT: nn.rotary_embedding
func.func @matrix(%x: tensor<?x4xf32, ["s"]>, %t: tensor<?x2xf32, ["s"]>) -> tensor<?x4xf32, ["s"]> {
  %v0 = nn.concat %t, %t {axis = -1 : i64} : tensor<?x4xf32, ["s"]>
  %v1 = nn.cos %v0 : tensor<?x4xf32, ["s"]>
  %v2 = nn.sin %v0 : tensor<?x4xf32, ["s"]>
  %c0 = nn.constant dense<0> : tensor<1xi64>
  %c1 = nn.constant dense<2> : tensor<1xi64>
  %c2 = nn.constant dense<-1> : tensor<1xi64>
  %v3 = nn.slice %x, %c0, %c1, %c2 : tensor<?x2xf32, ["s"]>
  %c3 = nn.constant dense<2> : tensor<1xi64>
  %c4 = nn.constant dense<4> : tensor<1xi64>
  %c5 = nn.constant dense<-1> : tensor<1xi64>
  %v4 = nn.slice %x, %c3, %c4, %c5 : tensor<?x2xf32, ["s"]>
  %v5 = nn.multiply %x, %v1 : tensor<?x4xf32, ["s"]>
  %v6 = nn.negate %v4 : tensor<?x2xf32, ["s"]>
  %v7 = nn.concat %v6, %v3 {axis = -1 : i64} : tensor<?x4xf32, ["s"]>
  %v8 = nn.multiply %v7, %v2 : tensor<?x4xf32, ["s"]>
  // expected-remark @below {{must have rank 3 or 4}}
  %v9 = nn.add %v5, %v8 : tensor<?x4xf32, ["s"]>
  func.return %v9 : tensor<?x4xf32, ["s"]>
}

// -----

// CHECK-LABEL: @pair(
// CHECK: nn.rotary_embedding %x, %cos, %sin
// CHECK-NEXT: func.return
func.func @pair(%x: tensor<1x2x?x4xf32, ["s"]>, %cos: tensor<1x?x2xf32, ["s"]>, %sin: tensor<1x?x2xf32, ["s"]>) -> tensor<1x2x?x4xf32, ["s"]> {
  %c0 = nn.constant dense<0> : tensor<1xi64>
  %c1 = nn.constant dense<2> : tensor<1xi64>
  %c2 = nn.constant dense<-1> : tensor<1xi64>
  %v0 = nn.slice %x, %c0, %c1, %c2 : tensor<1x2x?x2xf32, ["s"]>
  %c3 = nn.constant dense<2> : tensor<1xi64>
  %c4 = nn.constant dense<4> : tensor<1xi64>
  %c5 = nn.constant dense<-1> : tensor<1xi64>
  %v1 = nn.slice %x, %c3, %c4, %c5 : tensor<1x2x?x2xf32, ["s"]>
  %v2 = nn.multiply %v0, %cos : tensor<1x2x?x2xf32, ["s"]>
  %v3 = nn.multiply %v1, %sin : tensor<1x2x?x2xf32, ["s"]>
  %v4 = nn.subtract %v2, %v3 : tensor<1x2x?x2xf32, ["s"]>
  %v5 = nn.multiply %v0, %sin : tensor<1x2x?x2xf32, ["s"]>
  %v6 = nn.multiply %v1, %cos : tensor<1x2x?x2xf32, ["s"]>
  %v7 = nn.add %v5, %v6 : tensor<1x2x?x2xf32, ["s"]>
  %v8 = nn.concat %v4, %v7 {axis = 3 : i64} : tensor<1x2x?x4xf32, ["s"]>
  func.return %v8 : tensor<1x2x?x4xf32, ["s"]>
}

// -----

// CHECK-LABEL: @partial(
// CHECK: nn.cos %t
// CHECK: nn.sin %t
// CHECK: nn.squeeze %{{.*}}, %{{.*}}
// CHECK: nn.squeeze %{{.*}}, %{{.*}}
// CHECK: nn.rotary_embedding %x, %{{.*}}, %{{.*}} {rotary_embedding_dim = 4 : i64}
// CHECK-NEXT: func.return
func.func @partial(%x: tensor<1x2x?x6xf32, ["s"]>, %t: tensor<1x1x?x2xf32, ["s"]>) -> tensor<1x2x?x6xf32, ["s"]> {
  %c0 = nn.constant dense<0> : tensor<1xi64>
  %c1 = nn.constant dense<4> : tensor<1xi64>
  %c2 = nn.constant dense<-1> : tensor<1xi64>
  %v0 = nn.slice %x, %c0, %c1, %c2 : tensor<1x2x?x4xf32, ["s"]>
  %v1 = nn.concat %t, %t {axis = -1 : i64} : tensor<1x1x?x4xf32, ["s"]>
  %v2 = nn.cos %v1 : tensor<1x1x?x4xf32, ["s"]>
  %v3 = nn.sin %v1 : tensor<1x1x?x4xf32, ["s"]>
  %c3 = nn.constant dense<0> : tensor<1xi64>
  %c4 = nn.constant dense<2> : tensor<1xi64>
  %c5 = nn.constant dense<-1> : tensor<1xi64>
  %v4 = nn.slice %v0, %c3, %c4, %c5 : tensor<1x2x?x2xf32, ["s"]>
  %c6 = nn.constant dense<2> : tensor<1xi64>
  %c7 = nn.constant dense<4> : tensor<1xi64>
  %c8 = nn.constant dense<-1> : tensor<1xi64>
  %v5 = nn.slice %v0, %c6, %c7, %c8 : tensor<1x2x?x2xf32, ["s"]>
  %v6 = nn.multiply %v0, %v2 : tensor<1x2x?x4xf32, ["s"]>
  %v7 = nn.negate %v5 : tensor<1x2x?x2xf32, ["s"]>
  %v8 = nn.concat %v7, %v4 {axis = -1 : i64} : tensor<1x2x?x4xf32, ["s"]>
  %v9 = nn.multiply %v8, %v3 : tensor<1x2x?x4xf32, ["s"]>
  %v10 = nn.add %v6, %v9 : tensor<1x2x?x4xf32, ["s"]>
  %c9 = nn.constant dense<4> : tensor<1xi64>
  %c10 = nn.constant dense<6> : tensor<1xi64>
  %c11 = nn.constant dense<-1> : tensor<1xi64>
  %v11 = nn.slice %x, %c9, %c10, %c11 : tensor<1x2x?x2xf32, ["s"]>
  %v12 = nn.concat %v10, %v11 {axis = -1 : i64} : tensor<1x2x?x6xf32, ["s"]>
  func.return %v12 : tensor<1x2x?x6xf32, ["s"]>
}

// -----

// CHECK-LABEL: @partial_with_a_gap(
// CHECK: nn.slice %x, %{{.*}}, %{{.*}}, %{{.*}}
// CHECK: nn.cos %t
// CHECK: nn.sin %t
// CHECK: nn.squeeze %{{.*}}, %{{.*}}
// CHECK: nn.squeeze %{{.*}}, %{{.*}}
// CHECK: nn.rotary_embedding %{{.*}}, %{{.*}}, %{{.*}}
// CHECK: nn.slice %x, %{{.*}}, %{{.*}}, %{{.*}}
// CHECK: nn.concat %{{.*}}, %{{.*}} {axis = -1 : i64}
// CHECK-NEXT: func.return
func.func @partial_with_a_gap(%x: tensor<1x2x?x6xf32, ["s"]>, %t: tensor<1x1x?x2xf32, ["s"]>) -> tensor<1x2x?x5xf32, ["s"]> {
  %c0 = nn.constant dense<0> : tensor<1xi64>
  %c1 = nn.constant dense<4> : tensor<1xi64>
  %c2 = nn.constant dense<-1> : tensor<1xi64>
  %v0 = nn.slice %x, %c0, %c1, %c2 : tensor<1x2x?x4xf32, ["s"]>
  %v1 = nn.concat %t, %t {axis = -1 : i64} : tensor<1x1x?x4xf32, ["s"]>
  %v2 = nn.cos %v1 : tensor<1x1x?x4xf32, ["s"]>
  %v3 = nn.sin %v1 : tensor<1x1x?x4xf32, ["s"]>
  %c3 = nn.constant dense<0> : tensor<1xi64>
  %c4 = nn.constant dense<2> : tensor<1xi64>
  %c5 = nn.constant dense<-1> : tensor<1xi64>
  %v4 = nn.slice %v0, %c3, %c4, %c5 : tensor<1x2x?x2xf32, ["s"]>
  %c6 = nn.constant dense<2> : tensor<1xi64>
  %c7 = nn.constant dense<4> : tensor<1xi64>
  %c8 = nn.constant dense<-1> : tensor<1xi64>
  %v5 = nn.slice %v0, %c6, %c7, %c8 : tensor<1x2x?x2xf32, ["s"]>
  %v6 = nn.multiply %v0, %v2 : tensor<1x2x?x4xf32, ["s"]>
  %v7 = nn.negate %v5 : tensor<1x2x?x2xf32, ["s"]>
  %v8 = nn.concat %v7, %v4 {axis = -1 : i64} : tensor<1x2x?x4xf32, ["s"]>
  %v9 = nn.multiply %v8, %v3 : tensor<1x2x?x4xf32, ["s"]>
  %v10 = nn.add %v6, %v9 : tensor<1x2x?x4xf32, ["s"]>
  %c9 = nn.constant dense<5> : tensor<1xi64>
  %c10 = nn.constant dense<6> : tensor<1xi64>
  %c11 = nn.constant dense<-1> : tensor<1xi64>
  %v11 = nn.slice %x, %c9, %c10, %c11 : tensor<1x2x?x1xf32, ["s"]>
  %v12 = nn.concat %v10, %v11 {axis = -1 : i64} : tensor<1x2x?x5xf32, ["s"]>
  func.return %v12 : tensor<1x2x?x5xf32, ["s"]>
}

// -----

// CHECK-LABEL: @neighbours(
// CHECK: nn.cos %t
// CHECK: nn.sin %t
// CHECK: nn.squeeze %{{.*}}, %{{.*}}
// CHECK: nn.squeeze %{{.*}}, %{{.*}}
// CHECK: nn.rotary_embedding %x, %{{.*}}, %{{.*}} {interleaved = true}
// CHECK-NEXT: func.return
func.func @neighbours(%x: tensor<1x2x?x4xf32, ["s"]>, %t: tensor<1x1x?x2xf32, ["s"]>) -> tensor<1x2x?x4xf32, ["s"]> {
  %c0 = nn.constant dense<-1> : tensor<1xi64>
  %v0 = nn.unsqueeze %t, %c0 : tensor<1x1x?x2x1xf32, ["s"]>
  %c1 = nn.constant dense<[1, 1, 1, 1, 2]> : tensor<5xi64>
  %v1 = nn.tile %v0, %c1 : tensor<1x1x?x2x2xf32, ["s"]>
  %c2 = nn.constant dense<[0, 0, 0, 4]> : tensor<4xi64>
  %v2 = nn.reshape %v1, %c2 : tensor<1x1x?x4xf32, ["s"]>
  %c3 = nn.constant dense<0> : tensor<1xi64>
  %c4 = nn.constant dense<4> : tensor<1xi64>
  %c5 = nn.constant dense<-1> : tensor<1xi64>
  %c6 = nn.constant dense<2> : tensor<1xi64>
  %v3 = nn.slice %x, %c3, %c4, %c5, %c6 : tensor<1x2x?x2xf32, ["s"]>
  %c7 = nn.constant dense<1> : tensor<1xi64>
  %c8 = nn.constant dense<4> : tensor<1xi64>
  %c9 = nn.constant dense<-1> : tensor<1xi64>
  %c10 = nn.constant dense<2> : tensor<1xi64>
  %v4 = nn.slice %x, %c7, %c8, %c9, %c10 : tensor<1x2x?x2xf32, ["s"]>
  %v5 = nn.negate %v4 : tensor<1x2x?x2xf32, ["s"]>
  %c11 = nn.constant dense<-1> : tensor<1xi64>
  %v6 = nn.unsqueeze %v5, %c11 : tensor<1x2x?x2x1xf32, ["s"]>
  %c12 = nn.constant dense<-1> : tensor<1xi64>
  %v7 = nn.unsqueeze %v3, %c12 : tensor<1x2x?x2x1xf32, ["s"]>
  %v8 = nn.concat %v6, %v7 {axis = -1 : i64} : tensor<1x2x?x2x2xf32, ["s"]>
  %c13 = nn.constant dense<[0, 0, 0, 4]> : tensor<4xi64>
  %v9 = nn.reshape %v8, %c13 : tensor<1x2x?x4xf32, ["s"]>
  %v10 = nn.cos %v2 : tensor<1x1x?x4xf32, ["s"]>
  %v11 = nn.multiply %x, %v10 : tensor<1x2x?x4xf32, ["s"]>
  %v12 = nn.sin %v2 : tensor<1x1x?x4xf32, ["s"]>
  %v13 = nn.multiply %v9, %v12 : tensor<1x2x?x4xf32, ["s"]>
  %v14 = nn.add %v11, %v13 : tensor<1x2x?x4xf32, ["s"]>
  func.return %v14 : tensor<1x2x?x4xf32, ["s"]>
}

// -----

// CHECK-LABEL: @neighbours_with_constant_angles(
// CHECK: nn.cos %{{.*}}
// CHECK: nn.sin %{{.*}}
// CHECK: nn.rotary_embedding %x, %{{.*}}, %{{.*}} {interleaved = true}
// CHECK-NEXT: func.return
func.func @neighbours_with_constant_angles(%x: tensor<1x2x1x4xf32>) -> tensor<1x2x1x4xf32> {
  %c0 = nn.constant dense<[[[1.000000e+00, 1.000000e+00, 2.000000e+00, 2.000000e+00]]]> : tensor<1x1x4xf32>
  %c1 = nn.constant dense<0> : tensor<1xi64>
  %c2 = nn.constant dense<4> : tensor<1xi64>
  %c3 = nn.constant dense<-1> : tensor<1xi64>
  %c4 = nn.constant dense<2> : tensor<1xi64>
  %v0 = nn.slice %x, %c1, %c2, %c3, %c4 : tensor<1x2x1x2xf32>
  %c5 = nn.constant dense<1> : tensor<1xi64>
  %c6 = nn.constant dense<4> : tensor<1xi64>
  %c7 = nn.constant dense<-1> : tensor<1xi64>
  %c8 = nn.constant dense<2> : tensor<1xi64>
  %v1 = nn.slice %x, %c5, %c6, %c7, %c8 : tensor<1x2x1x2xf32>
  %v2 = nn.negate %v1 : tensor<1x2x1x2xf32>
  %c9 = nn.constant dense<-1> : tensor<1xi64>
  %v3 = nn.unsqueeze %v2, %c9 : tensor<1x2x1x2x1xf32>
  %c10 = nn.constant dense<-1> : tensor<1xi64>
  %v4 = nn.unsqueeze %v0, %c10 : tensor<1x2x1x2x1xf32>
  %v5 = nn.concat %v3, %v4 {axis = -1 : i64} : tensor<1x2x1x2x2xf32>
  %c11 = nn.constant dense<[0, 0, 0, 4]> : tensor<4xi64>
  %v6 = nn.reshape %v5, %c11 : tensor<1x2x1x4xf32>
  %v7 = nn.cos %c0 : tensor<1x1x4xf32>
  %v8 = nn.multiply %x, %v7 : tensor<1x2x1x4xf32>
  %v9 = nn.sin %c0 : tensor<1x1x4xf32>
  %v10 = nn.multiply %v6, %v9 : tensor<1x2x1x4xf32>
  %v11 = nn.add %v8, %v10 : tensor<1x2x1x4xf32>
  func.return %v11 : tensor<1x2x1x4xf32>
}

// -----

// CHECK-LABEL: @neighbours_swapped(
// CHECK-NOT: nn.rotary_embedding
func.func @neighbours_swapped(%x: tensor<1x2x?x4xf32, ["s"]>, %t: tensor<1x1x?x2xf32, ["s"]>) -> tensor<1x2x?x4xf32, ["s"]> {
  %c0 = nn.constant dense<-1> : tensor<1xi64>
  %v0 = nn.unsqueeze %t, %c0 : tensor<1x1x?x2x1xf32, ["s"]>
  %c1 = nn.constant dense<[1, 1, 1, 1, 2]> : tensor<5xi64>
  %v1 = nn.tile %v0, %c1 : tensor<1x1x?x2x2xf32, ["s"]>
  %c2 = nn.constant dense<[0, 0, 0, 4]> : tensor<4xi64>
  %v2 = nn.reshape %v1, %c2 : tensor<1x1x?x4xf32, ["s"]>
  %c3 = nn.constant dense<1> : tensor<1xi64>
  %c4 = nn.constant dense<4> : tensor<1xi64>
  %c5 = nn.constant dense<-1> : tensor<1xi64>
  %c6 = nn.constant dense<2> : tensor<1xi64>
  %v3 = nn.slice %x, %c3, %c4, %c5, %c6 : tensor<1x2x?x2xf32, ["s"]>
  %c7 = nn.constant dense<0> : tensor<1xi64>
  %c8 = nn.constant dense<4> : tensor<1xi64>
  %c9 = nn.constant dense<-1> : tensor<1xi64>
  %c10 = nn.constant dense<2> : tensor<1xi64>
  %v4 = nn.slice %x, %c7, %c8, %c9, %c10 : tensor<1x2x?x2xf32, ["s"]>
  %v5 = nn.negate %v4 : tensor<1x2x?x2xf32, ["s"]>
  %c11 = nn.constant dense<-1> : tensor<1xi64>
  %v6 = nn.unsqueeze %v5, %c11 : tensor<1x2x?x2x1xf32, ["s"]>
  %c12 = nn.constant dense<-1> : tensor<1xi64>
  %v7 = nn.unsqueeze %v3, %c12 : tensor<1x2x?x2x1xf32, ["s"]>
  %v8 = nn.concat %v6, %v7 {axis = -1 : i64} : tensor<1x2x?x2x2xf32, ["s"]>
  %c13 = nn.constant dense<[0, 0, 0, 4]> : tensor<4xi64>
  %v9 = nn.reshape %v8, %c13 : tensor<1x2x?x4xf32, ["s"]>
  %v10 = nn.cos %v2 : tensor<1x1x?x4xf32, ["s"]>
  %v11 = nn.multiply %x, %v10 : tensor<1x2x?x4xf32, ["s"]>
  %v12 = nn.sin %v2 : tensor<1x1x?x4xf32, ["s"]>
  %v13 = nn.multiply %v9, %v12 : tensor<1x2x?x4xf32, ["s"]>
  %v14 = nn.add %v11, %v13 : tensor<1x2x?x4xf32, ["s"]>
  func.return %v14 : tensor<1x2x?x4xf32, ["s"]>
}

// -----

// CHECK-LABEL: @neighbours_with_angles_by_half(
// CHECK-NOT: nn.rotary_embedding
func.func @neighbours_with_angles_by_half(%x: tensor<1x2x?x4xf32, ["s"]>, %t: tensor<1x1x?x2xf32, ["s"]>) -> tensor<1x2x?x4xf32, ["s"]> {
  %v0 = nn.concat %t, %t {axis = -1 : i64} : tensor<1x1x?x4xf32, ["s"]>
  %c0 = nn.constant dense<0> : tensor<1xi64>
  %c1 = nn.constant dense<4> : tensor<1xi64>
  %c2 = nn.constant dense<-1> : tensor<1xi64>
  %c3 = nn.constant dense<2> : tensor<1xi64>
  %v1 = nn.slice %x, %c0, %c1, %c2, %c3 : tensor<1x2x?x2xf32, ["s"]>
  %c4 = nn.constant dense<1> : tensor<1xi64>
  %c5 = nn.constant dense<4> : tensor<1xi64>
  %c6 = nn.constant dense<-1> : tensor<1xi64>
  %c7 = nn.constant dense<2> : tensor<1xi64>
  %v2 = nn.slice %x, %c4, %c5, %c6, %c7 : tensor<1x2x?x2xf32, ["s"]>
  %v3 = nn.negate %v2 : tensor<1x2x?x2xf32, ["s"]>
  %c8 = nn.constant dense<-1> : tensor<1xi64>
  %v4 = nn.unsqueeze %v3, %c8 : tensor<1x2x?x2x1xf32, ["s"]>
  %c9 = nn.constant dense<-1> : tensor<1xi64>
  %v5 = nn.unsqueeze %v1, %c9 : tensor<1x2x?x2x1xf32, ["s"]>
  %v6 = nn.concat %v4, %v5 {axis = -1 : i64} : tensor<1x2x?x2x2xf32, ["s"]>
  %c10 = nn.constant dense<[0, 0, 0, 4]> : tensor<4xi64>
  %v7 = nn.reshape %v6, %c10 : tensor<1x2x?x4xf32, ["s"]>
  %v8 = nn.cos %v0 : tensor<1x1x?x4xf32, ["s"]>
  %v9 = nn.multiply %x, %v8 : tensor<1x2x?x4xf32, ["s"]>
  %v10 = nn.sin %v0 : tensor<1x1x?x4xf32, ["s"]>
  %v11 = nn.multiply %v7, %v10 : tensor<1x2x?x4xf32, ["s"]>
  // expected-remark @below {{two angles of a pair may differ}}
  %v12 = nn.add %v9, %v11 : tensor<1x2x?x4xf32, ["s"]>
  func.return %v12 : tensor<1x2x?x4xf32, ["s"]>
}

// -----

// CHECK-LABEL: @partial_with_heads_after_the_sequence(
// CHECK: nn.cos %t
// CHECK: nn.sin %t
// CHECK: nn.squeeze %{{.*}}, %{{.*}}
// CHECK: nn.squeeze %{{.*}}, %{{.*}}
// CHECK: nn.reshape %x, %{{.*}}
// CHECK: nn.rotary_embedding %{{.*}}, %{{.*}}, %{{.*}} {num_heads = 2 : i64, rotary_embedding_dim = 4 : i64}
// CHECK: nn.reshape %{{.*}}, %{{.*}}
// CHECK-NEXT: func.return
func.func @partial_with_heads_after_the_sequence(%x: tensor<1x?x2x6xf32, ["s"]>, %t: tensor<1x?x1x2xf32, ["s"]>) -> tensor<1x?x2x6xf32, ["s"]> {
  %c0 = nn.constant dense<0> : tensor<1xi64>
  %c1 = nn.constant dense<4> : tensor<1xi64>
  %c2 = nn.constant dense<-1> : tensor<1xi64>
  %v0 = nn.slice %x, %c0, %c1, %c2 : tensor<1x?x2x4xf32, ["s"]>
  %v1 = nn.concat %t, %t {axis = -1 : i64} : tensor<1x?x1x4xf32, ["s"]>
  %v2 = nn.cos %v1 : tensor<1x?x1x4xf32, ["s"]>
  %v3 = nn.sin %v1 : tensor<1x?x1x4xf32, ["s"]>
  %c3 = nn.constant dense<0> : tensor<1xi64>
  %c4 = nn.constant dense<2> : tensor<1xi64>
  %c5 = nn.constant dense<-1> : tensor<1xi64>
  %v4 = nn.slice %v0, %c3, %c4, %c5 : tensor<1x?x2x2xf32, ["s"]>
  %c6 = nn.constant dense<2> : tensor<1xi64>
  %c7 = nn.constant dense<4> : tensor<1xi64>
  %c8 = nn.constant dense<-1> : tensor<1xi64>
  %v5 = nn.slice %v0, %c6, %c7, %c8 : tensor<1x?x2x2xf32, ["s"]>
  %v6 = nn.multiply %v0, %v2 : tensor<1x?x2x4xf32, ["s"]>
  %v7 = nn.negate %v5 : tensor<1x?x2x2xf32, ["s"]>
  %v8 = nn.concat %v7, %v4 {axis = -1 : i64} : tensor<1x?x2x4xf32, ["s"]>
  %v9 = nn.multiply %v8, %v3 : tensor<1x?x2x4xf32, ["s"]>
  %v10 = nn.add %v6, %v9 : tensor<1x?x2x4xf32, ["s"]>
  %c9 = nn.constant dense<4> : tensor<1xi64>
  %c10 = nn.constant dense<6> : tensor<1xi64>
  %c11 = nn.constant dense<-1> : tensor<1xi64>
  %v11 = nn.slice %x, %c9, %c10, %c11 : tensor<1x?x2x2xf32, ["s"]>
  %v12 = nn.concat %v10, %v11 {axis = -1 : i64} : tensor<1x?x2x6xf32, ["s"]>
  func.return %v12 : tensor<1x?x2x6xf32, ["s"]>
}

// -----

// CHECK-LABEL: @open_number_of_heads(
// CHECK-NOT: nn.rotary_embedding
func.func @open_number_of_heads(%x: tensor<1x3x?x4xf32, ["h"]>, %cos: tensor<3x1x2xf32>, %sin: tensor<3x1x2xf32>) -> tensor<1x3x?x4xf32, ["h"]> {
  %a, %b = nn.split %x {axis = -1} : tensor<1x3x?x2xf32, ["h"]>, tensor<1x3x?x2xf32, ["h"]>
  %ac = nn.multiply %a, %cos : tensor<1x3x?x2xf32, ["h"]>
  %bs = nn.multiply %b, %sin : tensor<1x3x?x2xf32, ["h"]>
  %bc = nn.multiply %b, %cos : tensor<1x3x?x2xf32, ["h"]>
  %as = nn.multiply %a, %sin : tensor<1x3x?x2xf32, ["h"]>
  %first = nn.subtract %ac, %bs : tensor<1x3x?x2xf32, ["h"]>
  %second = nn.add %bc, %as : tensor<1x3x?x2xf32, ["h"]>
  // expected-remark @+1 {{the number of heads is not known}}
  %y = nn.concat %first, %second {axis = -1} : tensor<1x3x?x4xf32, ["h"]>
  func.return %y : tensor<1x3x?x4xf32, ["h"]>
}

// -----

// CHECK-LABEL: @angles_transposed_last(
// CHECK: nn.transpose %t
// CHECK: nn.rotary_embedding %x
func.func @angles_transposed_last(%x: tensor<1x2x3x4xf32>, %t: tensor<1x2x3xf32>) -> tensor<1x2x3x4xf32> {
  %both = nn.concat %t, %t {axis = 1} : tensor<1x4x3xf32>
  %angles = nn.transpose %both {perm = array<i64: 0, 2, 1>} : tensor<1x3x4xf32>
  %cos = nn.cos %angles : tensor<1x3x4xf32>
  %s = nn.sin %angles : tensor<1x3x4xf32>
  %c0 = nn.constant dense<[0]> : tensor<1xi64>
  %c1 = nn.constant dense<[2]> : tensor<1xi64>
  %c2 = nn.constant dense<[-1]> : tensor<1xi64>
  %a = nn.slice %x, %c0, %c1, %c2 : tensor<1x2x3x2xf32>
  %c3 = nn.constant dense<[2]> : tensor<1xi64>
  %c4 = nn.constant dense<[4]> : tensor<1xi64>
  %c5 = nn.constant dense<[-1]> : tensor<1xi64>
  %b = nn.slice %x, %c3, %c4, %c5 : tensor<1x2x3x2xf32>
  %n = nn.negate %b : tensor<1x2x3x2xf32>
  %r = nn.concat %n, %a {axis = -1} : tensor<1x2x3x4xf32>
  %p = nn.multiply %x, %cos : tensor<1x2x3x4xf32>
  %q = nn.multiply %r, %s : tensor<1x2x3x4xf32>
  %y = nn.add %p, %q : tensor<1x2x3x4xf32>
  func.return %y : tensor<1x2x3x4xf32>
}
