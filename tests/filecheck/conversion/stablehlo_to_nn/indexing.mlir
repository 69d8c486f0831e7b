// RUN: planish-opt %s --split-input-file -p convert-stablehlo-to-nn | filecheck %s

// CHECK-LABEL: @slice(
// CHECK: nn.slice
// CHECK-SAME: tensor<3xf32>
func.func @slice(%arg0: tensor<8xf32>) -> tensor<3xf32> {
  %0 = "stablehlo.slice"(%arg0) <{limit_indices = array<i64: 7>, start_indices = array<i64: 1>, strides = array<i64: 2>}> : (tensor<8xf32>) -> tensor<3xf32>
  func.return %0 : tensor<3xf32>
}

// -----

// CHECK-LABEL: @computed_slice(
// CHECK: nn.slice
func.func @computed_slice(%arg0: tensor<8xf32>, %arg1: tensor<1xi32>) -> tensor<?xf32> {
  %0 = "stablehlo.constant"() <{value = dense<1> : tensor<1xi32>}> : () -> tensor<1xi32>
  %1 = "stablehlo.real_dynamic_slice"(%arg0, %0, %arg1, %0) : (tensor<8xf32>, tensor<1xi32>, tensor<1xi32>, tensor<1xi32>) -> tensor<?xf32>
  func.return %1 : tensor<?xf32>
}

// -----

// The start is clamped, so that the whole slice lies inside.
// CHECK-LABEL: @dynamic_slice(
// CHECK: nn.clip
// CHECK: nn.slice
func.func @dynamic_slice(%arg0: tensor<8xf32>, %arg1: tensor<i32>) -> tensor<3xf32> {
  %0 = "stablehlo.dynamic_slice"(%arg0, %arg1) <{slice_sizes = array<i64: 3>}> : (tensor<8xf32>, tensor<i32>) -> tensor<3xf32>
  func.return %0 : tensor<3xf32>
}

// -----

// CHECK-LABEL: @update_slice(
// CHECK: nn.clip
// CHECK: nn.slice
// CHECK: nn.slice
// CHECK: nn.concat
func.func @update_slice(%arg0: tensor<8xf32>, %arg1: tensor<3xf32>, %arg2: tensor<i32>) -> tensor<8xf32> {
  %0 = "stablehlo.dynamic_update_slice"(%arg0, %arg1, %arg2) : (tensor<8xf32>, tensor<3xf32>, tensor<i32>) -> tensor<8xf32>
  func.return %0 : tensor<8xf32>
}

// -----

// ONNX would fail on an index that is out of range.
// CHECK-LABEL: @gather(
// CHECK: nn.clip
// CHECK: nn.gather
func.func @gather(%arg0: tensor<5x3xf32>, %arg1: tensor<2x1xi32>) -> tensor<2x3xf32> {
  %0 = "stablehlo.gather"(%arg0, %arg1) <{dimension_numbers = #stablehlo.gather<offset_dims = [1], collapsed_slice_dims = [0], start_index_map = [0], index_vector_dim = 1>, indices_are_sorted = false, slice_sizes = array<i64: 1, 3>}> : (tensor<5x3xf32>, tensor<2x1xi32>) -> tensor<2x3xf32>
  func.return %0 : tensor<2x3xf32>
}

// -----

// An update that is out of range is dropped.
// CHECK-LABEL: @scatter(
// CHECK: nn.scatter_nd
// CHECK-SAME: add
func.func @scatter(%arg0: tensor<5x3xf32>, %arg1: tensor<2x1xi32>, %arg2: tensor<2x3xf32>) -> tensor<5x3xf32> {
  %0 = "stablehlo.scatter"(%arg0, %arg1, %arg2) <{indices_are_sorted = false, scatter_dimension_numbers = #stablehlo.scatter<update_window_dims = [1], inserted_window_dims = [0], scatter_dims_to_operand_dims = [0], index_vector_dim = 1>, unique_indices = false}> ({
  ^bb0(%arg3: tensor<f32>, %arg4: tensor<f32>):
    %1 = "stablehlo.add"(%arg3, %arg4) : (tensor<f32>, tensor<f32>) -> tensor<f32>
    "stablehlo.return"(%1) : (tensor<f32>) -> ()
  }) : (tensor<5x3xf32>, tensor<2x1xi32>, tensor<2x3xf32>) -> tensor<5x3xf32>
  func.return %0 : tensor<5x3xf32>
}

// -----

// CHECK-LABEL: @sort(
// CHECK: nn.top_k
func.func @sort(%arg0: tensor<2x5xi32>) -> tensor<2x5xi32> {
  %0 = "stablehlo.sort"(%arg0) <{dimension = 1 : i64, is_stable = true}> ({
  ^bb0(%arg1: tensor<i32>, %arg2: tensor<i32>):
    %1 = "stablehlo.compare"(%arg1, %arg2) <{compare_type = #stablehlo<comparison_type SIGNED>, comparison_direction = #stablehlo<comparison_direction LT>}> : (tensor<i32>, tensor<i32>) -> tensor<i1>
    "stablehlo.return"(%1) : (tensor<i1>) -> ()
  }) : (tensor<2x5xi32>) -> tensor<2x5xi32>
  func.return %0 : tensor<2x5xi32>
}

// -----

// CHECK-LABEL: @top_k(
// CHECK: nn.top_k
// CHECK-SAME: tensor<2x2xi32>
func.func @top_k(%arg0: tensor<2x5xi32>) -> (tensor<2x2xi32>, tensor<2x2xi32>) {
  %0:2 = "chlo.top_k"(%arg0) <{k = 2 : i64}> : (tensor<2x5xi32>) -> (tensor<2x2xi32>, tensor<2x2xi32>)
  func.return %0#0, %0#1 : tensor<2x2xi32>, tensor<2x2xi32>
}
