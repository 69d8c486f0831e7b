// RUN: planish-opt %s -p convert-nn-to-linalg --split-input-file > %t
// RUN: filecheck %s --input-file %t
// RUN: %if mlir-opt %{ %mlir-opt --split-input-file %t -o /dev/null %}

// CHECK-LABEL: @matrices(
// CHECK: linalg.fill
// CHECK: linalg.matmul
func.func @matrices(%a: tensor<?x?xf32, ["n", "k"]>, %b: tensor<?x3xf32, ["k"]>)
    -> tensor<?x3xf32, ["n"]> {
  %r = nn.matmul %a, %b : tensor<?x3xf32, ["n"]>
  func.return %r : tensor<?x3xf32, ["n"]>
}

// -----

// CHECK-LABEL: @dynamic_sizes_stay_apart(
// CHECK-NOT: _shape
// CHECK: linalg.batch_matmul indexing_maps = [{{.*}} -> (d3, d2)>, {{.*}}] ins(%a, %b
func.func @dynamic_sizes_stay_apart(%a: tensor<?x?x4xf32, ["n", "m"]>, %b: tensor<4x3xf32>)
    -> tensor<?x?x3xf32, ["n", "m"]> {
  %r = nn.matmul %a, %b : tensor<?x?x3xf32, ["n", "m"]>
  func.return %r : tensor<?x?x3xf32, ["n", "m"]>
}

// -----

// CHECK-LABEL: @batch_joins_the_rows(
// CHECK: tensor.collapse_shape %a
// CHECK: linalg.matmul
// CHECK: tensor.expand_shape
func.func @batch_joins_the_rows(%a: tensor<?x2x4xf32, ["n"]>, %b: tensor<4x3xf32>)
    -> tensor<?x2x3xf32, ["n"]> {
  %r = nn.matmul %a, %b : tensor<?x2x3xf32, ["n"]>
  func.return %r : tensor<?x2x3xf32, ["n"]>
}

// -----

// CHECK-LABEL: @batches(
// CHECK-NOT: linalg.generic
// CHECK: linalg.batch_matmul
func.func @batches(%a: tensor<?x2x?x4xf32, ["n", "m"]>, %b: tensor<?x2x4x?xf32, ["n", "m"]>)
    -> tensor<?x2x?x?xf32, ["n", "m", "m"]> {
  %r = nn.matmul %a, %b : tensor<?x2x?x?xf32, ["n", "m", "m"]>
  func.return %r : tensor<?x2x?x?xf32, ["n", "m", "m"]>
}

// -----

// CHECK-LABEL: @broadcast_batches(
// CHECK: linalg.batch_matmul
func.func @broadcast_batches(%a: tensor<?x1x2x4xf32, ["n"]>, %b: tensor<?x4x3xf32, ["m"]>, %c: tensor<?x1x3x2xf32, ["k"]>)
    -> tensor<?x?x2x2xf32, ["broadcast(k, n)", "m"]> {
  %p = nn.matmul %a, %b : tensor<?x?x2x3xf32, ["n", "m"]>
  %r = nn.matmul %p, %c : tensor<?x?x2x2xf32, ["broadcast(k, n)", "m"]>
  func.return %r : tensor<?x?x2x2xf32, ["broadcast(k, n)", "m"]>
}

// -----

// CHECK-LABEL: @vectors(
// CHECK: linalg.batch_matmul
// CHECK: linalg.matmul
func.func @vectors(%v: tensor<4xi32>, %b: tensor<?x4x4xi32, ["n"]>)
    -> (tensor<?x4xi32, ["n"]>, tensor<?x4xi32, ["n"]>, tensor<i32>) {
  %p = nn.matmul %v, %b : tensor<?x4xi32, ["n"]>
  %q = nn.matmul %b, %v : tensor<?x4xi32, ["n"]>
  %r = nn.matmul %v, %v : tensor<i32>
  func.return %p, %q, %r : tensor<?x4xi32, ["n"]>, tensor<?x4xi32, ["n"]>, tensor<i32>
}

// -----

// CHECK-LABEL: @narrow_floats_add_up_wide(
// CHECK: linalg.matmul {{.*}} -> tensor<?x2xf32>
func.func @narrow_floats_add_up_wide(%a: tensor<?x4xf16, ["n"]>, %b: tensor<4x2xf16>)
    -> tensor<?x2xf16, ["n"]> {
  %r = nn.matmul %a, %b : tensor<?x2xf16, ["n"]>
  func.return %r : tensor<?x2xf16, ["n"]>
}

// -----

// CHECK-LABEL: @einsum(
// CHECK: iterator_types = ["parallel", "parallel", "parallel", "reduction"]
func.func @einsum(%a: tensor<?x3x4xf32, ["n"]>, %b: tensor<1x4x2xf32>, %c: tensor<?x?xf32, ["m", "m"]>)
    -> (tensor<?x2x3xf32, ["n"]>, tensor<f32>) {
  %p = nn.einsum %a, %b {equation = "...ij,...jk->...ki"} : tensor<?x2x3xf32, ["n"]>
  %q = nn.einsum %c {equation = "ii"} : tensor<f32>
  func.return %p, %q : tensor<?x2x3xf32, ["n"]>, tensor<f32>
}
