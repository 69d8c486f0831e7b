// RUN: planish-opt %s --split-input-file -p convert-stablehlo-to-nn,nn-fold-constants | filecheck %s

// The sizes of two inputs may differ, so each is broadcast.
// CHECK-LABEL: @assuming(
// CHECK-NOT: shape.
// CHECK: nn.where
// CHECK: nn.add
func.func @assuming(%a: tensor<?x4xf32>, %b: tensor<?x1xf32>) -> tensor<?x4xf32> {
  %0 = "shape.shape_of"(%a) : (tensor<?x4xf32>) -> tensor<2xindex>
  %1 = "shape.shape_of"(%b) : (tensor<?x1xf32>) -> tensor<2xindex>
  %2 = "shape.cstr_broadcastable"(%0, %1) : (tensor<2xindex>, tensor<2xindex>) -> !shape.witness
  %3 = "shape.assuming"(%2) ({
    %4 = "shape.broadcast"(%0, %1) : (tensor<2xindex>, tensor<2xindex>) -> tensor<2xindex>
    %5 = "stablehlo.dynamic_broadcast_in_dim"(%a, %4) <{broadcast_dimensions = array<i64: 0, 1>}> : (tensor<?x4xf32>, tensor<2xindex>) -> tensor<?x4xf32>
    %6 = "stablehlo.dynamic_broadcast_in_dim"(%b, %4) <{broadcast_dimensions = array<i64: 0, 1>}> : (tensor<?x1xf32>, tensor<2xindex>) -> tensor<?x4xf32>
    %7 = "stablehlo.add"(%5, %6) : (tensor<?x4xf32>, tensor<?x4xf32>) -> tensor<?x4xf32>
    "shape.assuming_yield"(%7) : (tensor<?x4xf32>) -> ()
  }) : (!shape.witness) -> tensor<?x4xf32>
  func.return %3 : tensor<?x4xf32>
}

// -----

// CHECK-LABEL: @sizes(
// CHECK-NOT: {{arith|tensor\.}}
// CHECK: nn.reshape %x
func.func @sizes(%x: tensor<?x4xf32>) -> tensor<?x2xf32> {
  %zero = arith.constant 0 : index
  %two = arith.constant 2 : i64
  %rows = tensor.dim %x, %zero : tensor<?x4xf32>
  %wide = arith.index_cast %rows : index to i64
  %twice = arith.muli %wide, %two : i64
  %shape = "tensor.from_elements"(%twice, %two) : (i64, i64) -> tensor<2xi64>
  %y = "stablehlo.dynamic_reshape"(%x, %shape) : (tensor<?x4xf32>, tensor<2xi64>) -> tensor<?x2xf32>
  func.return %y : tensor<?x2xf32>
}

// -----

// A user from another dialect needs the type `index`.
// CHECK-LABEL: @size_is_returned(
// CHECK: tensor.dim
// NOT-INTERPRETED: it holds an op of another dialect
func.func @size_is_returned(%x: tensor<?xf32>) -> index {
  %zero = arith.constant 0 : index
  %y = "stablehlo.negate"(%x) : (tensor<?xf32>) -> tensor<?xf32>
  %rows = tensor.dim %y, %zero : tensor<?xf32>
  func.return %rows : index
}

// -----

// CHECK-LABEL: @rounded_quotients(
// CHECK: nn.constant dense<[-4, -3, 6]>
func.func @rounded_quotients(%x: tensor<2x3xf32>) -> tensor<3xi64> {
  %one = arith.constant 1 : index
  %pair = arith.constant dense<[7, -7]> : tensor<2xi64>
  %two = arith.constant 2 : i64
  %odd = tensor.extract %pair[%one] : tensor<2xi64>
  %down = arith.floordivsi %odd, %two : i64
  %up = arith.ceildivsi %odd, %two : i64
  %shape = "shape.shape_of"(%x) : (tensor<2x3xf32>) -> tensor<2xindex>
  %count = "shape.num_elements"(%shape) : (tensor<2xindex>) -> index
  %wide = arith.index_cast %count : index to i64
  %all = "tensor.from_elements"(%down, %up, %wide) : (i64, i64, i64) -> tensor<3xi64>
  func.return %all : tensor<3xi64>
}

// -----

// CHECK-LABEL: @without_signs(
// CHECK: nn.constant dense<[127, 254, 1]>
func.func @without_signs() -> tensor<3xi64> {
  %high = arith.constant -2 : i8
  %two = arith.constant 2 : i8
  %half = arith.divui %high, %two : i8
  %is_less = arith.cmpi slt, %high, %two : i8
  %0 = arith.extui %half : i8 to i64
  %1 = arith.extui %high : i8 to i64
  %2 = arith.extui %is_less : i1 to i64
  %all = "tensor.from_elements"(%0, %1, %2) : (i64, i64, i64) -> tensor<3xi64>
  %y = "stablehlo.abs"(%all) : (tensor<3xi64>) -> tensor<3xi64>
  func.return %y : tensor<3xi64>
}
