// RUN: planish-opt %s -p nn-simplify-positions --split-input-file --verify-diagnostics --remarks | filecheck %s

// CHECK-LABEL: @flat_index(
// CHECK: nn.unsqueeze %m, %{{.*}}
// CHECK-NEXT: func.return
func.func @flat_index(%m: tensor<?x?xf32, ["b", "s"]>) -> tensor<?x?x1xf32, ["b", "s"]> {
  %v0 = nn.flatten %m {axis = 2 : i64} : tensor<?x1xf32, ["b*s"]>
  %c0 = nn.constant dense<0> : tensor<i64>
  %v1 = nn.shape_of %m : tensor<2xi64>
  %c1 = nn.constant dense<0> : tensor<i64>
  %v2 = nn.gather %v1, %c1 : tensor<i64>
  %c2 = nn.constant dense<1> : tensor<i64>
  %v3 = nn.range %c0, %v2, %c2 : tensor<?xi64, ["b"]>
  %c3 = nn.constant dense<1> : tensor<1xi64>
  %v4 = nn.unsqueeze %v3, %c3 : tensor<?x1xi64, ["b"]>
  %v5 = nn.shape_of %m : tensor<2xi64>
  %c4 = nn.constant dense<1> : tensor<i64>
  %v6 = nn.gather %v5, %c4 : tensor<i64>
  %v7 = nn.multiply %v4, %v6 : tensor<?x1xi64, ["b"]>
  %c5 = nn.constant dense<0> : tensor<i64>
  %v8 = nn.shape_of %m : tensor<2xi64>
  %c6 = nn.constant dense<1> : tensor<i64>
  %v9 = nn.gather %v8, %c6 : tensor<i64>
  %c7 = nn.constant dense<1> : tensor<i64>
  %v10 = nn.range %c5, %v9, %c7 : tensor<?xi64, ["s"]>
  %v11 = nn.add %v7, %v10 : tensor<?x?xi64, ["b", "s"]>
  %v12 = nn.gather %v0, %v11 : tensor<?x?x1xf32, ["b", "s"]>
  func.return %v12 : tensor<?x?x1xf32, ["b", "s"]>
}

// -----

// CHECK-LABEL: @flat_index_of_another_stride(
// CHECK: nn.flatten %m {axis = 2 : i64}
// CHECK: nn.shape_of %m
// CHECK: nn.gather %{{.*}}, %{{.*}}
// CHECK: nn.range %{{.*}}, %{{.*}}, %{{.*}}
// CHECK: nn.unsqueeze %{{.*}}, %{{.*}}
// CHECK: nn.shape_of %m
// CHECK: nn.gather %{{.*}}, %{{.*}}
// CHECK: nn.multiply %{{.*}}, %{{.*}}
// CHECK: nn.shape_of %m
// CHECK: nn.gather %{{.*}}, %{{.*}}
// CHECK: nn.range %{{.*}}, %{{.*}}, %{{.*}}
// CHECK: nn.add %{{.*}}, %{{.*}}
// CHECK: nn.gather %{{.*}}, %{{.*}}
// CHECK-NEXT: func.return
func.func @flat_index_of_another_stride(%m: tensor<?x?xf32, ["b", "s"]>) -> tensor<?x?x1xf32, ["b", "s"]> {
  %v0 = nn.flatten %m {axis = 2 : i64} : tensor<?x1xf32, ["b*s"]>
  %c0 = nn.constant dense<0> : tensor<i64>
  %v1 = nn.shape_of %m : tensor<2xi64>
  %c1 = nn.constant dense<0> : tensor<i64>
  %v2 = nn.gather %v1, %c1 : tensor<i64>
  %c2 = nn.constant dense<1> : tensor<i64>
  %v3 = nn.range %c0, %v2, %c2 : tensor<?xi64, ["b"]>
  %c3 = nn.constant dense<1> : tensor<1xi64>
  %v4 = nn.unsqueeze %v3, %c3 : tensor<?x1xi64, ["b"]>
  %v5 = nn.shape_of %m : tensor<2xi64>
  %c4 = nn.constant dense<0> : tensor<i64>
  %v6 = nn.gather %v5, %c4 : tensor<i64>
  %v7 = nn.multiply %v4, %v6 : tensor<?x1xi64, ["b"]>
  %c5 = nn.constant dense<0> : tensor<i64>
  %v8 = nn.shape_of %m : tensor<2xi64>
  %c6 = nn.constant dense<1> : tensor<i64>
  %v9 = nn.gather %v8, %c6 : tensor<i64>
  %c7 = nn.constant dense<1> : tensor<i64>
  %v10 = nn.range %c5, %v9, %c7 : tensor<?xi64, ["s"]>
  %v11 = nn.add %v7, %v10 : tensor<?x?xi64, ["b", "s"]>
  %v12 = nn.gather %v0, %v11 : tensor<?x?x1xf32, ["b", "s"]>
  func.return %v12 : tensor<?x?x1xf32, ["b", "s"]>
}

// -----

// CHECK-LABEL: @coordinates(
// CHECK-NEXT: func.return
func.func @coordinates(%m: tensor<?x?xf32, ["b", "s"]>) -> tensor<?x?xf32, ["b", "s"]> {
  %c0 = nn.constant dense<0> : tensor<i64>
  %v0 = nn.shape_of %m : tensor<2xi64>
  %c1 = nn.constant dense<0> : tensor<i64>
  %v1 = nn.gather %v0, %c1 : tensor<i64>
  %c2 = nn.constant dense<1> : tensor<i64>
  %v2 = nn.range %c0, %v1, %c2 : tensor<?xi64, ["b"]>
  %c3 = nn.constant dense<1> : tensor<1xi64>
  %v3 = nn.unsqueeze %v2, %c3 : tensor<?x1xi64, ["b"]>
  %c4 = nn.constant dense<0> : tensor<i64>
  %v4 = nn.shape_of %m : tensor<2xi64>
  %c5 = nn.constant dense<1> : tensor<i64>
  %v5 = nn.gather %v4, %c5 : tensor<i64>
  %c6 = nn.constant dense<1> : tensor<i64>
  %v6 = nn.range %c4, %v5, %c6 : tensor<?xi64, ["s"]>
  %v7 = nn.shape_of %m : tensor<2xi64>
  %v8 = nn.broadcast %v3, %v7 {mode = "bidirectional"} : tensor<?x?xi64, ["b", "s"]>
  %c7 = nn.constant dense<-1> : tensor<1xi64>
  %v9 = nn.unsqueeze %v8, %c7 : tensor<?x?x1xi64, ["b", "s"]>
  %v10 = nn.shape_of %m : tensor<2xi64>
  %v11 = nn.broadcast %v6, %v10 {mode = "bidirectional"} : tensor<?x?xi64, ["b", "s"]>
  %c8 = nn.constant dense<-1> : tensor<1xi64>
  %v12 = nn.unsqueeze %v11, %c8 : tensor<?x?x1xi64, ["b", "s"]>
  %v13 = nn.concat %v9, %v12 {axis = -1 : i64} : tensor<?x?x2xi64, ["b", "s"]>
  %v14 = nn.gather_nd %m, %v13 : tensor<?x?xf32, ["b", "s"]>
  func.return %v14 : tensor<?x?xf32, ["b", "s"]>
}

// -----

// CHECK-LABEL: @coordinates_swapped(
// CHECK-NOT: nn.reshape
func.func @coordinates_swapped(%m: tensor<?x?xf32, ["s", "s"]>) -> tensor<?x?xf32, ["s", "s"]> {
  %c0 = nn.constant dense<0> : tensor<i64>
  %v0 = nn.shape_of %m : tensor<2xi64>
  %c1 = nn.constant dense<0> : tensor<i64>
  %v1 = nn.gather %v0, %c1 : tensor<i64>
  %c2 = nn.constant dense<1> : tensor<i64>
  %v2 = nn.range %c0, %v1, %c2 : tensor<?xi64, ["s"]>
  %c3 = nn.constant dense<1> : tensor<1xi64>
  %v3 = nn.unsqueeze %v2, %c3 : tensor<?x1xi64, ["s"]>
  %c4 = nn.constant dense<0> : tensor<i64>
  %v4 = nn.shape_of %m : tensor<2xi64>
  %c5 = nn.constant dense<1> : tensor<i64>
  %v5 = nn.gather %v4, %c5 : tensor<i64>
  %c6 = nn.constant dense<1> : tensor<i64>
  %v6 = nn.range %c4, %v5, %c6 : tensor<?xi64, ["s"]>
  %v7 = nn.shape_of %m : tensor<2xi64>
  %v8 = nn.broadcast %v3, %v7 {mode = "bidirectional"} : tensor<?x?xi64, ["s", "s"]>
  %c7 = nn.constant dense<-1> : tensor<1xi64>
  %v9 = nn.unsqueeze %v8, %c7 : tensor<?x?x1xi64, ["s", "s"]>
  %v10 = nn.shape_of %m : tensor<2xi64>
  %v11 = nn.broadcast %v6, %v10 {mode = "bidirectional"} : tensor<?x?xi64, ["s", "s"]>
  %c8 = nn.constant dense<-1> : tensor<1xi64>
  %v12 = nn.unsqueeze %v11, %c8 : tensor<?x?x1xi64, ["s", "s"]>
  %v13 = nn.concat %v12, %v9 {axis = -1 : i64} : tensor<?x?x2xi64, ["s", "s"]>
  %v14 = nn.gather_nd %m, %v13 : tensor<?x?xf32, ["s", "s"]>
  func.return %v14 : tensor<?x?xf32, ["s", "s"]>
}

// -----

// CHECK-LABEL: @never_negative(
// CHECK: nn.shape_of %x
// CHECK: nn.gather %{{.*}}, %{{.*}}
// CHECK: nn.concat %{{.*}} {axis = 0 : i64}
// CHECK: nn.broadcast %m, %{{.*}} {mode = "bidirectional"}
// CHECK-NEXT: func.return
func.func @never_negative(%m: tensor<?x1xi1, ["b"]>, %x: tensor<?x2xf32, ["s"]>) -> tensor<?x?xi1, ["b", "s"]> {
  %c0 = nn.constant dense<0> : tensor<i64>
  %v0 = nn.shape_of %x : tensor<2xi64>
  %c1 = nn.constant dense<0> : tensor<i64>
  %v1 = nn.gather %v0, %c1 : tensor<i64>
  %c2 = nn.constant dense<1> : tensor<i64>
  %v2 = nn.range %c0, %v1, %c2 : tensor<?xi64, ["s"]>
  %c3 = nn.constant dense<0> : tensor<i64>
  %v3 = nn.greater_equal %v2, %c3 : tensor<?xi1, ["s"]>
  %v4 = nn.logical_and %v3, %m : tensor<?x?xi1, ["b", "s"]>
  func.return %v4 : tensor<?x?xi1, ["b", "s"]>
}

// -----

// CHECK-LABEL: @starts_below_zero(
// CHECK-NOT: nn.broadcast
func.func @starts_below_zero(%m: tensor<?x1xi1, ["b"]>, %x: tensor<?x2xf32, ["s"]>) -> tensor<?x?xi1, ["b", "s + 1"]> {
  %c0 = nn.constant dense<-1> : tensor<i64>
  %v0 = nn.shape_of %x : tensor<2xi64>
  %c1 = nn.constant dense<0> : tensor<i64>
  %v1 = nn.gather %v0, %c1 : tensor<i64>
  %c2 = nn.constant dense<1> : tensor<i64>
  %v2 = nn.range %c0, %v1, %c2 : tensor<?xi64, ["s + 1"]>
  %c3 = nn.constant dense<0> : tensor<i64>
  %v3 = nn.greater_equal %v2, %c3 : tensor<?xi1, ["s + 1"]>
  %v4 = nn.logical_and %v3, %m : tensor<?x?xi1, ["b", "s + 1"]>
  func.return %v4 : tensor<?x?xi1, ["b", "s + 1"]>
}

// -----

// CHECK-LABEL: @broadcast_true(
// CHECK: nn.shape_of %x
// CHECK: nn.broadcast %m, %{{.*}} {mode = "bidirectional"}
// CHECK-NEXT: func.return
func.func @broadcast_true(%m: tensor<?x1xi1, ["b"]>, %x: tensor<?xf32, ["s"]>) -> tensor<?x?xi1, ["b", "s"]> {
  %c0 = nn.constant dense<true> : tensor<i1>
  %v0 = nn.shape_of %x : tensor<1xi64>
  %v1 = nn.broadcast %c0, %v0 : tensor<?xi1, ["s"]>
  %v2 = nn.logical_and %v1, %m : tensor<?x?xi1, ["b", "s"]>
  func.return %v2 : tensor<?x?xi1, ["b", "s"]>
}

// -----

// CHECK-LABEL: @broadcast_false(
// CHECK: nn.shape_of %x
// CHECK: nn.broadcast %{{.*}}, %{{.*}}
// CHECK: nn.logical_and %{{.*}}, %m
// CHECK-NEXT: func.return
func.func @broadcast_false(%m: tensor<?x1xi1, ["b"]>, %x: tensor<?xf32, ["s"]>) -> tensor<?x?xi1, ["b", "s"]> {
  %c0 = nn.constant dense<false> : tensor<i1>
  %v0 = nn.shape_of %x : tensor<1xi64>
  %v1 = nn.broadcast %c0, %v0 : tensor<?xi1, ["s"]>
  %v2 = nn.logical_and %v1, %m : tensor<?x?xi1, ["b", "s"]>
  func.return %v2 : tensor<?x?xi1, ["b", "s"]>
}

// -----

// CHECK-LABEL: @last_position(
// CHECK: nn.subtract %n, {{.*}} : tensor<i64>
// CHECK: nn.gather
// INPUT: %n = 5
func.func @last_position(%n: tensor<i64>) -> (tensor<i64>, tensor<i64>) {
  %zero = nn.constant dense<0> : tensor<i64>
  %one = nn.constant dense<1> : tensor<i64>
  %two = nn.constant dense<2> : tensor<i64>
  %last = nn.constant dense<-1> : tensor<i64>
  %0 = nn.range %zero, %n, %one : tensor<?xi64>
  %1 = nn.gather %0, %last : tensor<i64>
  %2 = nn.range %one, %n, %two : tensor<?xi64>
  %3 = nn.gather %2, %last : tensor<i64>
  func.return %1, %3 : tensor<i64>, tensor<i64>
}

// -----

// CHECK-LABEL: @listed_coordinates(
// CHECK-NOT: nn.gather_nd
// CHECK: nn.unsqueeze %m
func.func @listed_coordinates(%m: tensor<2x2xf32>) -> tensor<2x1x2xf32> {
  %at = nn.constant dense<[[[[0, 0], [0, 1]]], [[[1, 0], [1, 1]]]]> : tensor<2x1x2x2xi64>
  %y = nn.gather_nd %m, %at : tensor<2x1x2xf32>
  func.return %y : tensor<2x1x2xf32>
}

// -----

// CHECK-LABEL: @listed_out_of_order(
// CHECK: nn.gather_nd
func.func @listed_out_of_order(%m: tensor<2x2xf32>) -> tensor<2x1x2xf32> {
  %at = nn.constant dense<[[[[0, 0], [1, 0]]], [[[0, 1], [1, 1]]]]> : tensor<2x1x2x2xi64>
  %y = nn.gather_nd %m, %at : tensor<2x1x2xf32>
  func.return %y : tensor<2x1x2xf32>
}
