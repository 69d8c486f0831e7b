// RUN: planish-opt %s -p convert-nn-to-linalg --split-input-file > %t
// RUN: filecheck %s --input-file %t
// RUN: %if mlir-opt %{ %mlir-opt --split-input-file %t -o /dev/null %}

// CHECK-LABEL: @gather(
// CHECK: ins(%index :
// CHECK: tensor.extract %x
func.func @gather(%x: tensor<?x4x?xf32, ["n", "m"]>, %index: tensor<?x2xi32, ["k"]>)
    -> tensor<?x?x2x?xf32, ["n", "k", "m"]> {
  %r = nn.gather %x, %index {axis = -2} : tensor<?x?x2x?xf32, ["n", "k", "m"]>
  func.return %r : tensor<?x?x2x?xf32, ["n", "k", "m"]>
}

// -----

// CHECK-LABEL: @gather_one(
// CHECK: tensor.extract %x
func.func @gather_one(%x: tensor<?x3xi1, ["n"]>) -> tensor<3xi1> {
  %last = nn.constant dense<-1> : tensor<i64>
  %r = nn.gather %x, %last : tensor<3xi1>
  func.return %r : tensor<3xi1>
}

// -----

// CHECK-LABEL: @gather_elements(
// CHECK: tensor.extract %x
func.func @gather_elements(%x: tensor<?x4xf32, ["n"]>, %index: tensor<?x?xi64, ["n", "k"]>)
    -> tensor<?x?xf32, ["n", "k"]> {
  %r = nn.gather_elements %x, %index {axis = 1} : tensor<?x?xf32, ["n", "k"]>
  func.return %r : tensor<?x?xf32, ["n", "k"]>
}

// -----

// CHECK-LABEL: @gather_nd(
// CHECK: tensor.extract %index
// CHECK: tensor.extract %x
func.func @gather_nd(%x: tensor<?x4x4x2xf32, ["n"]>, %index: tensor<?x?x2xi64, ["n", "k"]>)
    -> tensor<?x?x2xf32, ["n", "k"]> {
  %r = nn.gather_nd %x, %index {batch_dims = 1} : tensor<?x?x2xf32, ["n", "k"]>
  func.return %r : tensor<?x?x2xf32, ["n", "k"]>
}

// -----

// CHECK-LABEL: @scatter_elements(
// CHECK: scf.for
// CHECK: tensor.insert_slice
func.func @scatter_elements(%x: tensor<?x4xf32, ["n"]>, %index: tensor<?x2xi64, ["n"]>, %updates: tensor<?x2xf32, ["n"]>)
    -> (tensor<?x4xf32, ["n"]>, tensor<?x4xf32, ["n"]>, tensor<?x4xf32, ["n"]>) {
  %a = nn.scatter_elements %x, %index, %updates {axis = 1} : tensor<?x4xf32, ["n"]>
  %b = nn.scatter_elements %x, %index, %updates {axis = -1, reduction = "add"} : tensor<?x4xf32, ["n"]>
  %c = nn.scatter_elements %x, %index, %updates {axis = 1, reduction = "max"} : tensor<?x4xf32, ["n"]>
  func.return %a, %b, %c : tensor<?x4xf32, ["n"]>, tensor<?x4xf32, ["n"]>, tensor<?x4xf32, ["n"]>
}

// -----

// CHECK-LABEL: @scatter_nd(
// CHECK: scf.for
// CHECK: tensor.insert_slice
// CHECK: arith.minui
func.func @scatter_nd(%x: tensor<4x4x?xui8, ["n"]>, %index: tensor<?x2xi64, ["k"]>, %updates: tensor<?x?xui8, ["k", "n"]>)
    -> (tensor<4x4x?xui8, ["n"]>, tensor<4x4x?xui8, ["n"]>, tensor<4x4x?xui8, ["n"]>) {
  %a = nn.scatter_nd %x, %index, %updates : tensor<4x4x?xui8, ["n"]>
  %b = nn.scatter_nd %x, %index, %updates {reduction = "mul"} : tensor<4x4x?xui8, ["n"]>
  %c = nn.scatter_nd %x, %index, %updates {reduction = "min"} : tensor<4x4x?xui8, ["n"]>
  func.return %a, %b, %c : tensor<4x4x?xui8, ["n"]>, tensor<4x4x?xui8, ["n"]>, tensor<4x4x?xui8, ["n"]>
}
