// RUN: planish-opt %s -p nn-simplify-slices --split-input-file --verify-diagnostics --remarks | filecheck %s

// CHECK-LABEL: @everything(
// CHECK-NEXT: func.return %y
func.func @everything(%x: tensor<?x?xf32, ["h", "w"]>, %y: tensor<?x?xf32, ["h", "w"]>) -> tensor<?x?xf32, ["h", "w"]> {
  %v0 = nn.constant dense<0> : tensor<i64>
  %v1 = nn.shape_of %x : tensor<2xi64>
  %v2 = nn.constant dense<0> : tensor<i64>
  %v3 = nn.gather %v1, %v2 : tensor<i64>
  %v4 = nn.constant dense<1> : tensor<i64>
  %v5 = nn.range %v0, %v3, %v4 : tensor<?xi64, ["h"]>
  %v6 = nn.constant dense<1> : tensor<1xi64>
  %v7 = nn.unsqueeze %v5, %v6 : tensor<?x1xi64, ["h"]>
  %v8 = nn.shape_of %v5 {end = 1 : i64} : tensor<1xi64>
  %v9 = nn.constant dense<0> : tensor<i64>
  %v10 = nn.shape_of %x : tensor<2xi64>
  %v11 = nn.constant dense<1> : tensor<i64>
  %v12 = nn.gather %v10, %v11 : tensor<i64>
  %v13 = nn.constant dense<1> : tensor<i64>
  %v14 = nn.range %v9, %v12, %v13 : tensor<?xi64, ["w"]>
  %v15 = nn.shape_of %v14 {end = 1 : i64} : tensor<1xi64>
  %v16 = nn.concat %v8, %v15 {axis = 0 : i64} : tensor<2xi64>
  %v17 = nn.broadcast %v7, %v16 {mode = "bidirectional"} : tensor<?x?xi64, ["h", "w"]>
  %v18 = nn.constant dense<-1> : tensor<1xi64>
  %v19 = nn.unsqueeze %v17, %v18 : tensor<?x?x1xi64, ["h", "w"]>
  %v20 = nn.broadcast %v14, %v16 {mode = "bidirectional"} : tensor<?x?xi64, ["h", "w"]>
  %v21 = nn.constant dense<-1> : tensor<1xi64>
  %v22 = nn.unsqueeze %v20, %v21 : tensor<?x?x1xi64, ["h", "w"]>
  %v23 = nn.concat %v19, %v22 {axis = -1 : i64} : tensor<?x?x2xi64, ["h", "w"]>
  %v24 = nn.scatter_nd %x, %v23, %y : tensor<?x?xf32, ["h", "w"]>
  func.return %v24 : tensor<?x?xf32, ["h", "w"]>
}

// -----

// CHECK-LABEL: @corner(
// CHECK-NOT: nn.scatter_nd
// CHECK: nn.less
// CHECK: nn.greater
// CHECK: nn.where
func.func @corner(%x: tensor<?x?xf32, ["h", "w"]>) -> tensor<?x?xf32, ["h", "w"]> {
  %v0 = nn.constant dense<0> : tensor<i64>
  %v1 = nn.shape_of %x : tensor<2xi64>
  %v2 = nn.constant dense<0> : tensor<i64>
  %v3 = nn.gather %v1, %v2 : tensor<i64>
  %v4 = nn.constant dense<1> : tensor<i64>
  %v5 = nn.range %v0, %v3, %v4 : tensor<?xi64, ["h"]>
  %v6 = nn.constant dense<0> : tensor<1xi64>
  %v7 = nn.constant dense<-2> : tensor<1xi64>
  %v8 = nn.constant dense<0> : tensor<1xi64>
  %v9 = nn.constant dense<1> : tensor<1xi64>
  %v10 = nn.slice %v5, %v6, %v7, %v8, %v9 : tensor<?xi64, ["max(0, h - 2)"]>
  %v11 = nn.constant dense<1> : tensor<1xi64>
  %v12 = nn.unsqueeze %v10, %v11 : tensor<?x1xi64, ["max(0, h - 2)"]>
  %v13 = nn.shape_of %v10 {end = 1 : i64} : tensor<1xi64>
  %v14 = nn.constant dense<0> : tensor<i64>
  %v15 = nn.shape_of %x : tensor<2xi64>
  %v16 = nn.constant dense<1> : tensor<i64>
  %v17 = nn.gather %v15, %v16 : tensor<i64>
  %v18 = nn.constant dense<1> : tensor<i64>
  %v19 = nn.range %v14, %v17, %v18 : tensor<?xi64, ["w"]>
  %v20 = nn.constant dense<-3> : tensor<1xi64>
  %v21 = nn.constant dense<9223372036854775807> : tensor<1xi64>
  %v22 = nn.constant dense<0> : tensor<1xi64>
  %v23 = nn.constant dense<1> : tensor<1xi64>
  %v24 = nn.slice %v19, %v20, %v21, %v22, %v23 : tensor<?xi64, ["min(3, w)"]>
  %v25 = nn.shape_of %v24 {end = 1 : i64} : tensor<1xi64>
  %v26 = nn.concat %v13, %v25 {axis = 0 : i64} : tensor<2xi64>
  %v27 = nn.broadcast %v12, %v26 {mode = "bidirectional"} : tensor<?x?xi64, ["max(0, h - 2)", "min(3, w)"]>
  %v28 = nn.constant dense<-1> : tensor<1xi64>
  %v29 = nn.unsqueeze %v27, %v28 : tensor<?x?x1xi64, ["max(0, h - 2)", "min(3, w)"]>
  %v30 = nn.broadcast %v24, %v26 {mode = "bidirectional"} : tensor<?x?xi64, ["max(0, h - 2)", "min(3, w)"]>
  %v31 = nn.constant dense<-1> : tensor<1xi64>
  %v32 = nn.unsqueeze %v30, %v31 : tensor<?x?x1xi64, ["max(0, h - 2)", "min(3, w)"]>
  %v33 = nn.concat %v29, %v32 {axis = -1 : i64} : tensor<?x?x2xi64, ["max(0, h - 2)", "min(3, w)"]>
  %v34 = nn.constant dense<7.000000e+00> : tensor<f32>
  %v35 = nn.broadcast %v34, %v26 : tensor<?x?xf32, ["max(0, h - 2)", "min(3, w)"]>
  %v36 = nn.scatter_nd %x, %v33, %v35 : tensor<?x?xf32, ["h", "w"]>
  func.return %v36 : tensor<?x?xf32, ["h", "w"]>
}

// -----

// CHECK-LABEL: @rows(
// CHECK-NOT: nn.scatter_nd
// CHECK: nn.where
func.func @rows(%x: tensor<?x?xf32, ["h", "w"]>) -> tensor<?x?xf32, ["h", "w"]> {
  %v0 = nn.constant dense<0> : tensor<i64>
  %v1 = nn.shape_of %x : tensor<2xi64>
  %v2 = nn.constant dense<0> : tensor<i64>
  %v3 = nn.gather %v1, %v2 : tensor<i64>
  %v4 = nn.constant dense<1> : tensor<i64>
  %v5 = nn.range %v0, %v3, %v4 : tensor<?xi64, ["h"]>
  %v6 = nn.constant dense<1> : tensor<1xi64>
  %v7 = nn.constant dense<3> : tensor<1xi64>
  %v8 = nn.constant dense<0> : tensor<1xi64>
  %v9 = nn.constant dense<1> : tensor<1xi64>
  %v10 = nn.slice %v5, %v6, %v7, %v8, %v9 : tensor<?xi64, ["max(0, min(3, h) - 1)"]>
  %v11 = nn.constant dense<1> : tensor<1xi64>
  %v12 = nn.unsqueeze %v10, %v11 : tensor<?x1xi64, ["max(0, min(3, h) - 1)"]>
  %v13 = nn.shape_of %v10 {end = 1 : i64} : tensor<1xi64>
  %v14 = nn.constant dense<0> : tensor<i64>
  %v15 = nn.shape_of %x : tensor<2xi64>
  %v16 = nn.constant dense<1> : tensor<i64>
  %v17 = nn.gather %v15, %v16 : tensor<i64>
  %v18 = nn.constant dense<1> : tensor<i64>
  %v19 = nn.range %v14, %v17, %v18 : tensor<?xi64, ["w"]>
  %v20 = nn.shape_of %v19 {end = 1 : i64} : tensor<1xi64>
  %v21 = nn.concat %v13, %v20 {axis = 0 : i64} : tensor<2xi64>
  %v22 = nn.broadcast %v12, %v21 {mode = "bidirectional"} : tensor<?x?xi64, ["max(0, min(3, h) - 1)", "w"]>
  %v23 = nn.constant dense<-1> : tensor<1xi64>
  %v24 = nn.unsqueeze %v22, %v23 : tensor<?x?x1xi64, ["max(0, min(3, h) - 1)", "w"]>
  %v25 = nn.broadcast %v19, %v21 {mode = "bidirectional"} : tensor<?x?xi64, ["max(0, min(3, h) - 1)", "w"]>
  %v26 = nn.constant dense<-1> : tensor<1xi64>
  %v27 = nn.unsqueeze %v25, %v26 : tensor<?x?x1xi64, ["max(0, min(3, h) - 1)", "w"]>
  %v28 = nn.concat %v24, %v27 {axis = -1 : i64} : tensor<?x?x2xi64, ["max(0, min(3, h) - 1)", "w"]>
  %v29 = nn.constant dense<7.000000e+00> : tensor<f32>
  %v30 = nn.broadcast %v29, %v21 : tensor<?x?xf32, ["max(0, min(3, h) - 1)", "w"]>
  %v31 = nn.scatter_nd %x, %v28, %v30 : tensor<?x?xf32, ["h", "w"]>
  func.return %v31 : tensor<?x?xf32, ["h", "w"]>
}

// -----

// CHECK-LABEL: @every_other_row(
// CHECK: nn.scatter_nd
func.func @every_other_row(%x: tensor<?x?xf32, ["h", "w"]>) -> tensor<?x?xf32, ["h", "w"]> {
  %v0 = nn.constant dense<0> : tensor<i64>
  %v1 = nn.shape_of %x : tensor<2xi64>
  %v2 = nn.constant dense<0> : tensor<i64>
  %v3 = nn.gather %v1, %v2 : tensor<i64>
  %v4 = nn.constant dense<1> : tensor<i64>
  %v5 = nn.range %v0, %v3, %v4 : tensor<?xi64, ["h"]>
  %v6 = nn.constant dense<0> : tensor<1xi64>
  %v7 = nn.constant dense<9223372036854775807> : tensor<1xi64>
  %v8 = nn.constant dense<0> : tensor<1xi64>
  %v9 = nn.constant dense<2> : tensor<1xi64>
  %v10 = nn.slice %v5, %v6, %v7, %v8, %v9 : tensor<?xi64, ["((h + 1)//2)"]>
  %v11 = nn.constant dense<1> : tensor<1xi64>
  %v12 = nn.unsqueeze %v10, %v11 : tensor<?x1xi64, ["((h + 1)//2)"]>
  %v13 = nn.shape_of %v10 {end = 1 : i64} : tensor<1xi64>
  %v14 = nn.constant dense<0> : tensor<i64>
  %v15 = nn.shape_of %x : tensor<2xi64>
  %v16 = nn.constant dense<1> : tensor<i64>
  %v17 = nn.gather %v15, %v16 : tensor<i64>
  %v18 = nn.constant dense<1> : tensor<i64>
  %v19 = nn.range %v14, %v17, %v18 : tensor<?xi64, ["w"]>
  %v20 = nn.shape_of %v19 {end = 1 : i64} : tensor<1xi64>
  %v21 = nn.concat %v13, %v20 {axis = 0 : i64} : tensor<2xi64>
  %v22 = nn.broadcast %v12, %v21 {mode = "bidirectional"} : tensor<?x?xi64, ["((h + 1)//2)", "w"]>
  %v23 = nn.constant dense<-1> : tensor<1xi64>
  %v24 = nn.unsqueeze %v22, %v23 : tensor<?x?x1xi64, ["((h + 1)//2)", "w"]>
  %v25 = nn.broadcast %v19, %v21 {mode = "bidirectional"} : tensor<?x?xi64, ["((h + 1)//2)", "w"]>
  %v26 = nn.constant dense<-1> : tensor<1xi64>
  %v27 = nn.unsqueeze %v25, %v26 : tensor<?x?x1xi64, ["((h + 1)//2)", "w"]>
  %v28 = nn.concat %v24, %v27 {axis = -1 : i64} : tensor<?x?x2xi64, ["((h + 1)//2)", "w"]>
  %v29 = nn.constant dense<7.000000e+00> : tensor<f32>
  %v30 = nn.broadcast %v29, %v21 : tensor<?x?xf32, ["((h + 1)//2)", "w"]>
  // expected-remark @below {{step of 1}}
  %v31 = nn.scatter_nd %x, %v28, %v30 : tensor<?x?xf32, ["h", "w"]>
  func.return %v31 : tensor<?x?xf32, ["h", "w"]>
}

// -----

// CHECK-LABEL: @other_values(
// CHECK: nn.scatter_nd
func.func @other_values(%x: tensor<4x?xf32, ["w"]>, %y: tensor<2x?xf32, ["w"]>) -> tensor<4x?xf32, ["w"]> {
  %v0 = nn.constant dense<0> : tensor<i64>
  %v1 = nn.shape_of %x : tensor<2xi64>
  %v2 = nn.constant dense<0> : tensor<i64>
  %v3 = nn.gather %v1, %v2 : tensor<i64>
  %v4 = nn.constant dense<1> : tensor<i64>
  %v5 = nn.range %v0, %v3, %v4 : tensor<4xi64>
  %v6 = nn.constant dense<1> : tensor<1xi64>
  %v7 = nn.constant dense<3> : tensor<1xi64>
  %v8 = nn.constant dense<0> : tensor<1xi64>
  %v9 = nn.constant dense<1> : tensor<1xi64>
  %v10 = nn.slice %v5, %v6, %v7, %v8, %v9 : tensor<2xi64>
  %v11 = nn.constant dense<1> : tensor<1xi64>
  %v12 = nn.unsqueeze %v10, %v11 : tensor<2x1xi64>
  %v13 = nn.shape_of %v10 {end = 1 : i64} : tensor<1xi64>
  %v14 = nn.constant dense<0> : tensor<i64>
  %v15 = nn.shape_of %x : tensor<2xi64>
  %v16 = nn.constant dense<1> : tensor<i64>
  %v17 = nn.gather %v15, %v16 : tensor<i64>
  %v18 = nn.constant dense<1> : tensor<i64>
  %v19 = nn.range %v14, %v17, %v18 : tensor<?xi64, ["w"]>
  %v20 = nn.shape_of %v19 {end = 1 : i64} : tensor<1xi64>
  %v21 = nn.concat %v13, %v20 {axis = 0 : i64} : tensor<2xi64>
  %v22 = nn.broadcast %v12, %v21 {mode = "bidirectional"} : tensor<2x?xi64, ["w"]>
  %v23 = nn.constant dense<-1> : tensor<1xi64>
  %v24 = nn.unsqueeze %v22, %v23 : tensor<2x?x1xi64, ["w"]>
  %v25 = nn.broadcast %v19, %v21 {mode = "bidirectional"} : tensor<2x?xi64, ["w"]>
  %v26 = nn.constant dense<-1> : tensor<1xi64>
  %v27 = nn.unsqueeze %v25, %v26 : tensor<2x?x1xi64, ["w"]>
  %v28 = nn.concat %v24, %v27 {axis = -1 : i64} : tensor<2x?x2xi64, ["w"]>
  // expected-remark @below {{not all one number}}
  %v29 = nn.scatter_nd %x, %v28, %y : tensor<4x?xf32, ["w"]>
  func.return %v29 : tensor<4x?xf32, ["w"]>
}

// -----

// CHECK-LABEL: @added(
// CHECK: nn.scatter_nd
func.func @added(%x: tensor<?x?xf32, ["h", "w"]>, %y: tensor<?x?xf32, ["h", "w"]>) -> tensor<?x?xf32, ["h", "w"]> {
  %v0 = nn.constant dense<0> : tensor<i64>
  %v1 = nn.shape_of %x : tensor<2xi64>
  %v2 = nn.constant dense<0> : tensor<i64>
  %v3 = nn.gather %v1, %v2 : tensor<i64>
  %v4 = nn.constant dense<1> : tensor<i64>
  %v5 = nn.range %v0, %v3, %v4 : tensor<?xi64, ["h"]>
  %v6 = nn.constant dense<1> : tensor<1xi64>
  %v7 = nn.unsqueeze %v5, %v6 : tensor<?x1xi64, ["h"]>
  %v8 = nn.shape_of %v5 {end = 1 : i64} : tensor<1xi64>
  %v9 = nn.constant dense<0> : tensor<i64>
  %v10 = nn.shape_of %x : tensor<2xi64>
  %v11 = nn.constant dense<1> : tensor<i64>
  %v12 = nn.gather %v10, %v11 : tensor<i64>
  %v13 = nn.constant dense<1> : tensor<i64>
  %v14 = nn.range %v9, %v12, %v13 : tensor<?xi64, ["w"]>
  %v15 = nn.shape_of %v14 {end = 1 : i64} : tensor<1xi64>
  %v16 = nn.concat %v8, %v15 {axis = 0 : i64} : tensor<2xi64>
  %v17 = nn.broadcast %v7, %v16 {mode = "bidirectional"} : tensor<?x?xi64, ["h", "w"]>
  %v18 = nn.constant dense<-1> : tensor<1xi64>
  %v19 = nn.unsqueeze %v17, %v18 : tensor<?x?x1xi64, ["h", "w"]>
  %v20 = nn.broadcast %v14, %v16 {mode = "bidirectional"} : tensor<?x?xi64, ["h", "w"]>
  %v21 = nn.constant dense<-1> : tensor<1xi64>
  %v22 = nn.unsqueeze %v20, %v21 : tensor<?x?x1xi64, ["h", "w"]>
  %v23 = nn.concat %v19, %v22 {axis = -1 : i64} : tensor<?x?x2xi64, ["h", "w"]>
  %v24 = nn.scatter_nd %x, %v23, %y {reduction = "add"} : tensor<?x?xf32, ["h", "w"]>
  func.return %v24 : tensor<?x?xf32, ["h", "w"]>
}

// -----

// CHECK-LABEL: @transposed(
// CHECK: nn.scatter_nd
func.func @transposed(%x: tensor<?x?xf32, ["n", "n"]>, %y: tensor<?x?xf32, ["n", "n"]>) -> tensor<?x?xf32, ["n", "n"]> {
  %v0 = nn.constant dense<0> : tensor<i64>
  %v1 = nn.shape_of %x : tensor<2xi64>
  %v2 = nn.constant dense<0> : tensor<i64>
  %v3 = nn.gather %v1, %v2 : tensor<i64>
  %v4 = nn.constant dense<1> : tensor<i64>
  %v5 = nn.range %v0, %v3, %v4 : tensor<?xi64, ["n"]>
  %v6 = nn.shape_of %v5 {end = 1 : i64} : tensor<1xi64>
  %v7 = nn.shape_of %v5 {end = 1 : i64} : tensor<1xi64>
  %v8 = nn.concat %v6, %v7 {axis = 0 : i64} : tensor<2xi64>
  %v9 = nn.broadcast %v5, %v8 {mode = "bidirectional"} : tensor<?x?xi64, ["n", "n"]>
  %v10 = nn.constant dense<-1> : tensor<1xi64>
  %v11 = nn.unsqueeze %v9, %v10 : tensor<?x?x1xi64, ["n", "n"]>
  %v12 = nn.constant dense<1> : tensor<1xi64>
  %v13 = nn.unsqueeze %v5, %v12 : tensor<?x1xi64, ["n"]>
  %v14 = nn.broadcast %v13, %v8 {mode = "bidirectional"} : tensor<?x?xi64, ["n", "n"]>
  %v15 = nn.constant dense<-1> : tensor<1xi64>
  %v16 = nn.unsqueeze %v14, %v15 : tensor<?x?x1xi64, ["n", "n"]>
  %v17 = nn.concat %v11, %v16 {axis = -1 : i64} : tensor<?x?x2xi64, ["n", "n"]>
  %v18 = nn.scatter_nd %x, %v17, %y : tensor<?x?xf32, ["n", "n"]>
  func.return %v18 : tensor<?x?xf32, ["n", "n"]>
}

// -----

// CHECK-LABEL: @every_row(
// CHECK: %[[SWAPPED:.*]] = nn.scatter_nd
// CHECK: %[[SUMS:.*]] = nn.scatter_nd
// CHECK-NEXT: func.return %y, %[[SWAPPED]], %[[SUMS]]
func.func @every_row(%x: tensor<2x3xf32>, %y: tensor<2x3xf32>) -> (tensor<2x3xf32>, tensor<2x3xf32>, tensor<2x3xf32>) {
  %rows = nn.constant dense<[[0], [1]]> : tensor<2x1xi64>
  %swapped = nn.constant dense<[[1], [0]]> : tensor<2x1xi64>
  %0 = nn.scatter_nd %x, %rows, %y : tensor<2x3xf32>
  %1 = nn.scatter_nd %x, %swapped, %y : tensor<2x3xf32>
  %2 = nn.scatter_nd %x, %rows, %y {reduction = "add"} : tensor<2x3xf32>
  func.return %0, %1, %2 : tensor<2x3xf32>, tensor<2x3xf32>, tensor<2x3xf32>
}
