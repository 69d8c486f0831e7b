// RUN: planish-opt %s -p convert-nn-to-tosa --split-input-file > %t
// RUN: filecheck %s --input-file %t
// RUN: %if mlir-opt %{ %mlir-opt --split-input-file %t %validate-tosa %}

// CHECK-LABEL: @slices(
// CHECK: tosa.slice
// CHECK: tosa.reverse
func.func @slices(%x: tensor<4x7xf32>) -> tensor<2x4xf32> {
  %0 = nn.constant dense<[1, -1]> : tensor<2xi64>
  %1 = nn.constant dense<[3, -99]> : tensor<2xi64>
  %2 = nn.constant dense<[0, 1]> : tensor<2xi64>
  %3 = nn.constant dense<[1, -2]> : tensor<2xi64>
  %4 = nn.slice %x, %0, %1, %2, %3 : tensor<2x4xf32>
  func.return %4 : tensor<2x4xf32>
}

// -----

// CHECK-LABEL: @pads(
// CHECK: tosa.pad
// CHECK-NOT: tosa.gather
// CHECK: tosa.concat
func.func @pads(%x: tensor<2x2x3x3xf32>) -> (tensor<3x3x6x3xf32>, tensor<2x2x3x7xf32>) {
  %0 = nn.constant dense<[1, 0, 1, -1, 0, 1, 2, 1]> : tensor<8xi64>
  %1 = nn.constant dense<5.000000e-01> : tensor<f32>
  %2 = nn.pad %x, %0, %1 : tensor<3x3x6x3xf32>
  %3 = nn.constant dense<[0, 0, 0, 2, 0, 0, 0, 2]> : tensor<8xi64>
  %4 = nn.pad %x, %3 {mode = "reflect"} : tensor<2x2x3x7xf32>
  func.return %2, %4 : tensor<3x3x6x3xf32>, tensor<2x2x3x7xf32>
}

// -----

// CHECK-LABEL: @repeats(
// CHECK: tosa.tile
// CHECK: tosa.tile
// CHECK: tosa.concat
func.func @repeats(%x: tensor<2x1xi16>) -> (tensor<4x3xi16>, tensor<3x2x2xi16>, tensor<2x2xi16>) {
  %0 = nn.constant dense<[2, 3]> : tensor<2xi64>
  %1 = nn.tile %x, %0 : tensor<4x3xi16>
  %2 = nn.constant dense<[3, 2, 2]> : tensor<3xi64>
  %3 = nn.broadcast %x, %2 : tensor<3x2x2xi16>
  %4 = nn.concat %x, %x {axis = 1 : i64} : tensor<2x2xi16>
  func.return %1, %3, %4 : tensor<4x3xi16>, tensor<3x2x2xi16>, tensor<2x2xi16>
}

// -----

// CHECK-LABEL: @high_rank(
// CHECK-NOT: 2x2x2x2x2x2x2
func.func @high_rank(%x: tensor<2x2x2x2x2x4xf32>) -> tensor<128xf32> {
  %0 = nn.constant dense<2> : tensor<7xi64>
  %1 = nn.reshape %x, %0 : tensor<2x2x2x2x2x2x2xf32>
  %2 = nn.transpose %1 {perm = array<i64: 6, 5, 4, 3, 2, 1, 0>} : tensor<2x2x2x2x2x2x2xf32>
  %3 = nn.constant dense<128> : tensor<1xi64>
  %4 = nn.reshape %2, %3 : tensor<128xf32>
  func.return %4 : tensor<128xf32>
}

// -----

// INPUT: %i = [[0, -1], [2, 3]]
// CHECK-LABEL: @gathers(
// CHECK: tosa.select
// CHECK: tosa.gather
// CHECK: tosa.gather
// CHECK: tosa.gather
func.func @gathers(%x: tensor<3x4x2xf32>, %i: tensor<2x2xi64>) -> (tensor<3x2x2x2xf32>, tensor<2x2xf32>, tensor<2x2x1xf32>) {
  %0 = nn.gather %x, %i {axis = 1 : i64} : tensor<3x2x2x2xf32>
  %1 = nn.gather_nd %x, %i : tensor<2x2xf32>
  %2 = nn.constant dense<2> : tensor<1xi64>
  %3 = nn.unsqueeze %i, %2 : tensor<2x2x1xi64>
  %4 = nn.gather_elements %x, %3 {axis = 1 : i64} : tensor<2x2x1xf32>
  func.return %0, %1, %4 : tensor<3x2x2x2xf32>, tensor<2x2xf32>, tensor<2x2x1xf32>
}

// -----

// CHECK-LABEL: @constant_indices(
// CHECK-NOT: tosa.gather
// CHECK: tosa.concat
func.func @constant_indices(%x: tensor<3x4xf32>) -> tensor<3x3xf32> {
  %0 = nn.constant dense<[3, 0, 1]> : tensor<3xi64>
  %1 = nn.gather %x, %0 {axis = 1 : i64} : tensor<3x3xf32>
  func.return %1 : tensor<3x3xf32>
}

// -----

// INPUT: %i = [[-1], [0]]
// CHECK-LABEL: @scatters(
// CHECK: tosa.scatter
// CHECK: tosa.scatter
func.func @scatters(%x: tensor<3x4xf32>, %i: tensor<2x1xi64>, %u: tensor<2x4xf32>) -> (tensor<3x4xf32>, tensor<3x4xf32>) {
  %0 = nn.scatter_nd %x, %i, %u : tensor<3x4xf32>
  %1 = nn.constant dense<[[1, 0, 2, 0], [0, 2, 1, -1]]> : tensor<2x4xi64>
  %2 = nn.scatter_elements %x, %1, %u : tensor<3x4xf32>
  func.return %0, %2 : tensor<3x4xf32>, tensor<3x4xf32>
}

// -----

// CHECK-LABEL: @reductions(
// CHECK: tosa.reduce_sum
// CHECK: tosa.reduce_product
// CHECK: tosa.reduce_max
// CHECK: tosa.reduce_min
func.func @reductions(%x: tensor<2x3x4xf32>) -> (tensor<3xf32>, tensor<3xf32>, tensor<3xf32>, tensor<3xf32>, tensor<3xf32>) {
  %0 = nn.constant dense<[0, 2]> : tensor<2xi64>
  %1 = nn.reduce_sum %x, %0 {keepdims = false} : tensor<3xf32>
  %2 = nn.constant dense<[0, 2]> : tensor<2xi64>
  %3 = nn.reduce_mean %x, %2 {keepdims = false} : tensor<3xf32>
  %4 = nn.constant dense<[0, 2]> : tensor<2xi64>
  %5 = nn.reduce_prod %x, %4 {keepdims = false} : tensor<3xf32>
  %6 = nn.constant dense<[0, 2]> : tensor<2xi64>
  %7 = nn.reduce_max %x, %6 {keepdims = false} : tensor<3xf32>
  %8 = nn.constant dense<[0, 2]> : tensor<2xi64>
  %9 = nn.reduce_min %x, %8 {keepdims = false} : tensor<3xf32>
  func.return %1, %3, %5, %7, %9 : tensor<3xf32>, tensor<3xf32>, tensor<3xf32>, tensor<3xf32>, tensor<3xf32>
}

// -----

// CHECK-LABEL: @places(
// CHECK: tosa.argmax
// CHECK: tosa.argmax
// CHECK: tosa.argmax
func.func @places(%x: tensor<2x3xf32>, %y: tensor<2x5xi32>) -> (tensor<2x1xi64>, tensor<1x3xi64>, tensor<2x1xi64>) {
  %0 = nn.arg_max %x {axis = 1 : i64} : tensor<2x1xi64>
  %1 = nn.arg_min %x : tensor<1x3xi64>
  %2 = nn.arg_min %y {axis = 1 : i64, select_last_index = true} : tensor<2x1xi64>
  func.return %0, %1, %2 : tensor<2x1xi64>, tensor<1x3xi64>, tensor<2x1xi64>
}

// -----

// CHECK-LABEL: @running(
// CHECK: tosa.pad
// CHECK: tosa.add
// CHECK: tosa.mul
func.func @running(%lengths: tensor<2x5xi64>, %y: tensor<2x3xf32>) -> (tensor<2x5xi64>, tensor<2x3xf32>) {
  %0 = nn.constant dense<1> : tensor<i64>
  %1 = nn.cum_sum %lengths, %0 : tensor<2x5xi64>
  %2 = nn.constant dense<1> : tensor<i64>
  %3 = nn.cum_prod %y, %2 {exclusive = true, reverse = true} : tensor<2x3xf32>
  func.return %1, %3 : tensor<2x5xi64>, tensor<2x3xf32>
}
