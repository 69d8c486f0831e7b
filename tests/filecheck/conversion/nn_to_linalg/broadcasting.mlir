// RUN: planish-opt %s -p convert-nn-to-linalg --split-input-file > %t
// RUN: filecheck %s --input-file %t
// RUN: %if mlir-opt %{ %mlir-opt --split-input-file %t -o /dev/null %}

// CHECK-LABEL: @equal_names_cost_nothing(
// CHECK-NOT: arith.select
// CHECK: affine_map<(d0, d1) -> (d1)>
// CHECK-NOT: tensor.extract
func.func @equal_names_cost_nothing(%a: tensor<?x?xf32, ["n", "m"]>, %b: tensor<?xf32, ["m"]>)
    -> tensor<?x?xf32, ["n", "m"]> {
  %r = nn.add %a, %b : tensor<?x?xf32, ["n", "m"]>
  func.return %r : tensor<?x?xf32, ["n", "m"]>
}

// -----

// CHECK-LABEL: @fixed_unit_axes(
// CHECK: affine_map<(d0, d1) -> (d0, 0)>, affine_map<(d0, d1) -> (0, d1)>
func.func @fixed_unit_axes(%a: tensor<?x1xf32, ["n"]>, %b: tensor<1x?xf32, ["m"]>)
    -> tensor<?x?xf32, ["n", "m"]> {
  %r = nn.multiply %a, %b : tensor<?x?xf32, ["n", "m"]>
  func.return %r : tensor<?x?xf32, ["n", "m"]>
}

// -----

// CHECK-LABEL: @either_may_be_one(
// CHECK: arith.select
// CHECK: linalg.generic
// CHECK: tensor.extract %a
// CHECK: tensor.extract %b
func.func @either_may_be_one(%a: tensor<?xf32, ["n"]>, %b: tensor<?xf32, ["m"]>)
    -> tensor<?xf32, ["broadcast(m, n)"]> {
  %r = nn.subtract %a, %b : tensor<?xf32, ["broadcast(m, n)"]>
  func.return %r : tensor<?xf32, ["broadcast(m, n)"]>
}

// -----

// CHECK-LABEL: @anonymous_sizes_differ(
// CHECK: tensor.extract %a
func.func @anonymous_sizes_differ(%a: tensor<?x?xi32>, %b: tensor<?xi32>, %c: tensor<?x1xi32>)
    -> tensor<?x?xi32> {
  %s = nn.add %a, %b : tensor<?x?xi32>
  %r = nn.multiply %s, %c : tensor<?x?xi32>
  func.return %r : tensor<?x?xi32>
}

// -----

// CHECK-LABEL: @dynamic_against_fixed(
// CHECK: ins(%b :
// CHECK: tensor.extract %a
func.func @dynamic_against_fixed(%a: tensor<?xf32, ["n"]>, %b: tensor<3xf32>) -> tensor<3xf32> {
  %r = nn.add %a, %b : tensor<3xf32>
  func.return %r : tensor<3xf32>
}

// -----

// CHECK-LABEL: @three_operands(
// CHECK: arith.select
func.func @three_operands(%a: tensor<?x1xf32, ["n"]>, %c: tensor<?xi1, ["m"]>, %b: tensor<?xf32, ["k"]>)
    -> tensor<?x?xf32, ["n", "broadcast(k, m)"]> {
  %r = nn.where %c, %a, %b : tensor<?x?xf32, ["n", "broadcast(k, m)"]>
  func.return %r : tensor<?x?xf32, ["n", "broadcast(k, m)"]>
}

// -----

// CHECK-LABEL: @scalars_move_into_the_body(
// CHECK-NOT: dense
// CHECK: ins(%x : tensor<?xf32>)
// CHECK: arith.constant 0x{{ff800000|FF800000}} : f32
func.func @scalars_move_into_the_body(%x: tensor<?xf32, ["n"]>) -> tensor<?xf32, ["n"]> {
  %k = nn.constant dense<0xFF800000> : tensor<f32>
  %r = nn.maximum %x, %k : tensor<?xf32, ["n"]>
  func.return %r : tensor<?xf32, ["n"]>
}

// -----

// CHECK-LABEL: @scalar_raises_the_rank(
// CHECK: -> tensor<1x1xf32>
func.func @scalar_raises_the_rank(%x: tensor<f32>) -> tensor<1x1xf32> {
  %k = nn.constant dense<[[2.0]]> : tensor<1x1xf32>
  %r = nn.multiply %x, %k : tensor<1x1xf32>
  func.return %r : tensor<1x1xf32>
}
