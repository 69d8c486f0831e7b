// RUN: planish-opt %s -p convert-nn-to-linalg --split-input-file > %t
// RUN: filecheck %s --input-file %t
// RUN: %if mlir-opt %{ %mlir-opt --split-input-file %t -o /dev/null %}

// CHECK-LABEL: @constants(
// CHECK: arith.constant dense<[1.500000e+00, -2.000000e+00]> : tensor<2xf32>
// CHECK: arith.constant dense<[-56, 7]> : tensor<2xi8>
// CHECK: arith.constant dense<[true, false]> : tensor<2xi1>
func.func @constants() -> (tensor<2xf32>, tensor<2xui8>, tensor<2xi1>) {
  %a = nn.constant dense<[1.5, -2.0]> : tensor<2xf32>
  %b = nn.constant dense<[200, 7]> : tensor<2xui8>
  %c = nn.constant dense<[true, false]> : tensor<2xi1>
  func.return %a, %b, %c : tensor<2xf32>, tensor<2xui8>, tensor<2xi1>
}

// -----

// CHECK-LABEL: @blobs(
// CHECK: dense_resource<large> : tensor<101xf32>
// CHECK: dense_resource<special> : tensor<3xf32>
// CHECK: dense_resource<mask> : tensor<101xi8>
// CHECK: special: "0x400000000000000000000080000080ff"
func.func @blobs() -> (tensor<101xf32>, tensor<3xf32>, tensor<101xi1>) {
  %large = nn.constant dense<0.25> : tensor<101xf32>
  %special = nn.constant dense<[0.0, -0.0, 0xFF800000]> : tensor<3xf32>
  %mask = nn.constant dense<true> : tensor<101xi1>
  func.return %large, %special, %mask : tensor<101xf32>, tensor<3xf32>, tensor<101xi1>
}

// -----

// CHECK-LABEL: @shape_arithmetic(
// CHECK-NOT: linalg
// CHECK: arith.muli {{.*}} : index
// CHECK: tensor.from_elements
func.func @shape_arithmetic(%x: tensor<?x3x?xf32, ["n", "m"]>) -> (tensor<2xi64>, tensor<i64>) {
  %s = nn.shape_of %x {start = 1} : tensor<2xi64>
  %k = nn.constant dense<[2, -5]> : tensor<2xi64>
  %t = nn.multiply %s, %k : tensor<2xi64>
  %size = nn.size %x : tensor<i64>
  func.return %t, %size : tensor<2xi64>, tensor<i64>
}

// -----

// CHECK-LABEL: @shape_of_a_computed_size(
// CHECK: tensor.dim
// CHECK: tensor.from_elements
func.func @shape_of_a_computed_size(%x: tensor<?xf32, ["n"]>, %ends: tensor<1xi64>)
    -> (tensor<1xi64>, tensor<i64>) {
  %zero = nn.constant dense<[0]> : tensor<1xi64>
  %part = nn.slice %x, %zero, %ends : tensor<?xf32>
  %s = nn.shape_of %part : tensor<1xi64>
  %size = nn.size %part : tensor<i64>
  func.return %s, %size : tensor<1xi64>, tensor<i64>
}

// -----

// CHECK-LABEL: @sizes_skip_the_shape_tensor(
// CHECK-NOT: tensor.from_elements
// CHECK: tensor.empty(%{{.*}}, %{{.*}})
func.func @sizes_skip_the_shape_tensor(%x: tensor<?x1xf32, ["n"]>, %like: tensor<?x?xf32, ["n", "m"]>)
    -> tensor<?x?xf32, ["n", "m"]> {
  %s = nn.shape_of %like : tensor<2xi64>
  %r = nn.broadcast %x, %s : tensor<?x?xf32, ["n", "m"]>
  func.return %r : tensor<?x?xf32, ["n", "m"]>
}

// -----

// CHECK-LABEL: @fill(
// CHECK: linalg.fill
func.func @fill(%like: tensor<?x?xf32, ["n", "m"]>) -> tensor<?x?xf32, ["n", "m"]> {
  %s = nn.shape_of %like : tensor<2xi64>
  %one = nn.constant dense<1.0> : tensor<f32>
  %r = nn.broadcast %one, %s : tensor<?x?xf32, ["n", "m"]>
  func.return %r : tensor<?x?xf32, ["n", "m"]>
}

// -----

// CHECK-LABEL: @broadcast_both_ways(
// CHECK: tensor.extract %s
func.func @broadcast_both_ways(%x: tensor<?x1xf32, ["n"]>, %s: tensor<2xi64>) -> tensor<?x?xf32> {
  %r = nn.broadcast %x, %s {mode = "bidirectional"} : tensor<?x?xf32>
  func.return %r : tensor<?x?xf32>
}

// -----

// CHECK-LABEL: @range_of_a_size(
// CHECK: arith.divui
// CHECK: linalg.index
func.func @range_of_a_size(%x: tensor<?xf32, ["n"]>) -> tensor<?xi64, ["max(-(n//2) + n, 0)"]> {
  %zero = nn.constant dense<0> : tensor<i64>
  %two = nn.constant dense<2> : tensor<i64>
  %size = nn.size %x : tensor<i64>
  %r = nn.range %zero, %size, %two : tensor<?xi64, ["max(-(n//2) + n, 0)"]>
  func.return %r : tensor<?xi64, ["max(-(n//2) + n, 0)"]>
}

// -----

// CHECK-LABEL: @range_of_inputs(
// CHECK: arith.floordivsi
func.func @range_of_inputs(%start: tensor<i32>, %limit: tensor<i32>) -> tensor<?xi32> {
  %step = nn.constant dense<-2> : tensor<i32>
  %r = nn.range %start, %limit, %step : tensor<?xi32>
  func.return %r : tensor<?xi32>
}

// -----

// CHECK-LABEL: @range_of_floats(
// CHECK: math.ceil
func.func @range_of_floats(%start: tensor<i32>) -> tensor<?xf32> {
  %first = nn.cast %start {to = f32} : tensor<f32>
  %limit = nn.constant dense<2.6> : tensor<f32>
  %step = nn.constant dense<0.75> : tensor<f32>
  %r = nn.range %first, %limit, %step : tensor<?xf32>
  func.return %r : tensor<?xf32>
}

// -----

// CHECK-LABEL: @empty(
// CHECK: tensor.empty
// CHECK-NOT: linalg
func.func @empty(%x: tensor<?x0xf32, ["n"]>) -> tensor<?x0xf32, ["n"]> {
  %r = nn.exp %x : tensor<?x0xf32, ["n"]>
  func.return %r : tensor<?x0xf32, ["n"]>
}

// -----

// CHECK-LABEL: @size_of_a_computed_shape(
// CHECK: tensor.from_elements
func.func @size_of_a_computed_shape(%x: tensor<?xf32, ["n"]>) -> tensor<i64> {
  %size = nn.size %x {stop_value_propagation} : tensor<i64>
  func.return %size : tensor<i64>
}
